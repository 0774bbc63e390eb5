// Compresses the workload at several levels, and restores each result.
#include <bench.h>
#include <zstd.h>

#include "driver.h"

// Each of these levels finds its matches by a different algorithm.
static const int LEVELS[] = {1, 3, 7};
enum { LEVEL_COUNT = sizeof LEVELS / sizeof LEVELS[0] };

typedef struct {
    char *packed;
    size_t packed_size;
    char *restored;
    size_t restored_size;
} RoundTrip;

static size_t check(const char *action, size_t result) {
    if (ZSTD_isError(result)) {
        fail("zstd cannot %s the workload: %s", action, ZSTD_getErrorName(result));
    }
    return result;
}

int main(void) {
    Input input = read_workload();
    size_t capacity = ZSTD_compressBound(input.size);
    RoundTrip trips[LEVEL_COUNT];
    for (int i = 0; i < LEVEL_COUNT; i++) {
        trips[i].packed = allocate(capacity);
        trips[i].restored = allocate(input.size);
    }

    bench_start();
    for (int i = 0; i < LEVEL_COUNT; i++) {
        RoundTrip *trip = &trips[i];
        trip->packed_size = check(
            "compress", ZSTD_compress(trip->packed, capacity, input.bytes, input.size, LEVELS[i]));
        trip->restored_size = check("restore", ZSTD_decompress(trip->restored, input.size,
                                                               trip->packed, trip->packed_size));
    }
    bench_end();

    for (int i = 0; i < LEVEL_COUNT; i++) {
        RoundTrip *trip = &trips[i];
        check_restored(input, trip->restored, trip->restored_size);
        printf("level %d: ", LEVELS[i]);
        print_packed(input, trip->packed, trip->packed_size);
        free(trip->restored);
        free(trip->packed);
    }
    free(input.bytes);
    return EXIT_SUCCESS;
}
