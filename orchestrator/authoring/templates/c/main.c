#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <bench.h>

static int compare(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

int main(void) {
    // Input comes through I/O, so that the compiler cannot do the work ahead of time.
    const char *path = getenv("WASM_BENCH_USE_SMALL_WORKLOAD") ? "small.input" : "default.input";
    FILE *file = fopen(path, "r");
    char line[32];
    size_t count = file && fgets(line, sizeof line, file) ? strtoul(line, NULL, 10) : 0;
    uint32_t *numbers = count > 0 ? calloc(count, sizeof *numbers) : NULL;
    if (numbers == NULL) {
        fprintf(stderr, "%s must hold a count that fits in memory\n", path);
        return EXIT_FAILURE;
    }
    fclose(file);
    for (size_t i = 1; i < count; i++) {
        numbers[i] = numbers[i - 1] * 1664525 + 1013904223;
    }

    bench_start();
    qsort(numbers, count, sizeof *numbers, compare);
    bench_end();

    // The output depends on all the work, so that an engine's mistake shows.
    uint32_t checksum = 0;
    for (size_t i = 0; i < count; i++) {
        checksum = checksum * 31 + numbers[i];
    }
    printf("%zu numbers, checksum %08" PRIx32 "\n", count, checksum);
    free(numbers);
    return EXIT_SUCCESS;
}
