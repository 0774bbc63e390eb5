// What the kernels share. A workload is a line for each kernel, with its name and its size.
#ifndef ETALON_KERNEL_H
#define ETALON_KERNEL_H

#include <bench.h>

#include "driver.h"

static inline size_t read_size(const char *kernel) {
    Input input = read_workload();
    const char *line = strstr(input.bytes, kernel);
    size_t size = line == NULL ? 0 : strtoul(line + strlen(kernel), NULL, 10);
    if (size < 4) {
        fail("the workload gives %s no size of 4 or more; build the benchmark again", kernel);
    }
    free(input.bytes);
    return size;
}

// The next of a fixed sequence of numbers from 0 to 1, by Knuth's 64-bit linear congruence.
static inline double next_fraction(void) {
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(state >> 40) / (1 << 24);
}

static inline double *fractions(size_t count) {
    double *values = (double *)allocate(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = next_fraction();
    }
    return values;
}

static inline void print_result(size_t size, const void *data, size_t bytes) {
    printf("size %zu, checksum %016" PRIx64 "\n", size, checksum(CHECKSUM_START, data, bytes));
}

#endif
