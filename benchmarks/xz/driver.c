// Compresses the workload and restores it.
#include <bench.h>
#include <lzma.h>

#include "driver.h"

static void check(const char *action, lzma_ret status) {
    if (status != LZMA_OK) {
        fail("xz cannot %s the workload: status %d", action, status);
    }
}

int main(void) {
    Input input = read_workload();
    size_t capacity = lzma_stream_buffer_bound(input.size);
    char *packed = allocate(capacity);
    char *restored = allocate(input.size);
    size_t packed_size = 0;
    size_t consumed = 0;
    size_t restored_size = 0;
    uint64_t memory_limit = UINT64_MAX;

    lzma_options_lzma options;
    lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
    // With the preset's dictionary, most of the time would go to clearing its tables.
    options.dict_size = 1 << 18;
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};

    bench_start();
    check("compress",
          lzma_stream_buffer_encode(filters, LZMA_CHECK_CRC64, NULL, (uint8_t *)input.bytes,
                                    input.size, (uint8_t *)packed, &packed_size, capacity));
    check("restore",
          lzma_stream_buffer_decode(&memory_limit, 0, NULL, (uint8_t *)packed, &consumed,
                                    packed_size, (uint8_t *)restored, &restored_size, input.size));
    bench_end();

    check_restored(input, restored, restored_size);
    print_packed(input, packed, packed_size);
    free(restored);
    free(packed);
    free(input.bytes);
    return EXIT_SUCCESS;
}
