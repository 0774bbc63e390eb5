// Adds the product of two square matrices to a third: streams of multiplications and additions.
#include "kernel.h"

int main(void) {
    size_t size = read_size("gemm");
    double *a = fractions(size * size);
    double *b = fractions(size * size);
    double *c = fractions(size * size);

    bench_start();
    for (size_t row = 0; row < size; row++) {
        for (size_t inner = 0; inner < size; inner++) {
            double factor = 1.5 * a[row * size + inner];
            for (size_t column = 0; column < size; column++) {
                c[row * size + column] += factor * b[inner * size + column];
            }
        }
    }
    bench_end();

    print_result(size, c, size * size * sizeof *c);
    free(c);
    free(b);
    free(a);
    return EXIT_SUCCESS;
}
