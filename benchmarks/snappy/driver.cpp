// Compresses the workload block by block, as a database does, and restores each block.
#include <algorithm>
#include <array>

#include <bench.h>
#include <snappy.h>

#include "driver.h"

namespace {

constexpr std::array<size_t, 4> BLOCK_SIZES = {1024, 4096, 16384, 65536};

struct RoundTrip {
    char *packed = nullptr;
    size_t packed_size = 0;
    char *restored = nullptr;

    void run(Input input, size_t block_size) {
        for (size_t offset = 0; offset < input.size; offset += block_size) {
            char *block = packed + packed_size;
            size_t size = 0;
            snappy::RawCompress(input.bytes + offset, std::min(block_size, input.size - offset),
                                block, &size);
            if (!snappy::RawUncompress(block, size, restored + offset)) {
                fail("Snappy cannot restore the block at byte %zu", offset);
            }
            packed_size += size;
        }
    }
};

} // namespace

int main() {
    Input input = read_workload();
    std::array<RoundTrip, BLOCK_SIZES.size()> trips;
    for (size_t i = 0; i < trips.size(); i++) {
        size_t blocks = input.size / BLOCK_SIZES[i] + 1;
        trips[i].packed = allocate(blocks * snappy::MaxCompressedLength(BLOCK_SIZES[i]));
        trips[i].restored = allocate(input.size);
    }

    bench_start();
    for (size_t i = 0; i < trips.size(); i++) {
        trips[i].run(input, BLOCK_SIZES[i]);
    }
    bench_end();

    for (size_t i = 0; i < trips.size(); i++) {
        check_restored(input, trips[i].restored, input.size);
        printf("blocks of %zu: ", BLOCK_SIZES[i]);
        print_packed(input, trips[i].packed, trips[i].packed_size);
        free(trips[i].restored);
        free(trips[i].packed);
    }
    free(input.bytes);
    return EXIT_SUCCESS;
}
