// Smooths a square grid with a five-point stencil, as many times as it has rows.
#include "kernel.h"

static void smooth(const double *from, double *to, size_t size) {
    for (size_t row = 1; row + 1 < size; row++) {
        for (size_t at = row * size + 1; at + 1 < (row + 1) * size; at++) {
            to[at] =
                0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - size] + from[at + size]);
        }
    }
}

int main(void) {
    size_t size = read_size("jacobi-2d");
    double *grid = fractions(size * size);
    double *spare = fractions(size * size);

    bench_start();
    for (size_t step = 0; step < size; step += 2) {
        smooth(grid, spare, size);
        smooth(spare, grid, size);
    }
    bench_end();

    print_result(size, grid, size * size * sizeof *grid);
    free(spare);
    free(grid);
    return EXIT_SUCCESS;
}
