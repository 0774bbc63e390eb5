// Finds the shortest paths between all pairs of a dense graph: integer loads, selects and stores.
#include "kernel.h"

int main(void) {
    size_t size = read_size("floyd-warshall");
    uint32_t *path = (uint32_t *)allocate(size * size * sizeof *path);
    for (size_t i = 0; i < size * size; i++) {
        path[i] = 1 + (uint32_t)(next_fraction() * 10000);
    }

    bench_start();
    for (size_t via = 0; via < size; via++) {
        for (size_t from = 0; from < size; from++) {
            uint32_t *row = path + from * size;
            for (size_t to = 0; to < size; to++) {
                uint32_t detour = row[via] + path[via * size + to];
                row[to] = detour < row[to] ? detour : row[to];
            }
        }
    }
    bench_end();

    print_result(size, path, size * size * sizeof *path);
    free(path);
    return EXIT_SUCCESS;
}
