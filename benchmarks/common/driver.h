// What every C and C++ driver needs: its input, a checksum and a way to fail.
#ifndef ETALON_DRIVER_H
#define ETALON_DRIVER_H

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noreturn, format(printf, 1, 2))) static inline void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

// Writes to every page, so that first-touch faults fall outside the measured region.
static inline char *allocate(size_t size) {
    char *memory = (char *)malloc(size);
    if (memory == NULL) {
        fail("cannot allocate %zu bytes", size);
    }
    // Not zero, or the compiler would turn the pair into a lazy `calloc`.
    memset(memory, 0xff, size);
    return memory;
}

// A file's contents, followed by a zero byte that `size` does not count.
typedef struct {
    char *bytes;
    size_t size;
} Input;

static inline Input read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        fail("cannot open %s: %s; run in the folder that holds benchmark.wasm", path,
             strerror(errno));
    }
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (size <= 0 || fseek(file, 0, SEEK_SET) != 0) {
        fail("%s is empty or not a plain file; build the benchmark again", path);
    }
    Input input = {allocate((size_t)size + 1), (size_t)size};
    if (fread(input.bytes, 1, input.size, file) != input.size) {
        fail("cannot read %s: %s", path, strerror(errno));
    }
    input.bytes[input.size] = '\0';
    fclose(file);
    return input;
}

static inline Input read_workload(void) {
    return read_file(getenv("WASM_BENCH_USE_SMALL_WORKLOAD") ? "small.input" : "default.input");
}

static inline void check_restored(Input input, const char *restored, size_t size) {
    if (size != input.size || memcmp(restored, input.bytes, size) != 0) {
        fail("the restored bytes differ from the workload");
    }
}

#define CHECKSUM_START UINT64_C(0xcbf29ce484222325)

// 64-bit FNV-1a, continuing from `sum`.
static inline uint64_t checksum(uint64_t sum, const void *data, size_t size) {
    const unsigned char *bytes = (const unsigned char *)data;
    for (size_t i = 0; i < size; i++) {
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    }
    return sum;
}

static inline void print_packed(Input input, const char *packed, size_t size) {
    printf("%zu bytes to %zu, checksum %016" PRIx64 "\n", input.size, size,
           checksum(CHECKSUM_START, packed, size));
}

#endif
