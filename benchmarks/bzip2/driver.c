// Compresses the workload and restores it.
#include <bench.h>
#include <bzlib.h>

#include "driver.h"

// In units of 100 kB, as `bzip2 -9`.
enum { BLOCK_SIZE = 9 };

// Built without stdio, the library reports a failed assertion through this function.
void bz_internal_error(int code) {
    fail("bzip2 failed its internal check %d", code);
}

static void check(const char *action, int status) {
    if (status != BZ_OK) {
        fail("bzip2 cannot %s the workload: status %d", action, status);
    }
}

int main(void) {
    Input input = read_workload();
    unsigned size = (unsigned)input.size;
    // The worst case, according to the library's manual.
    unsigned packed_size = size + size / 100 + 600;
    unsigned restored_size = size;
    char *packed = allocate(packed_size);
    char *restored = allocate(restored_size);

    bench_start();
    check("compress",
          BZ2_bzBuffToBuffCompress(packed, &packed_size, input.bytes, size, BLOCK_SIZE, 0, 0));
    check("restore",
          BZ2_bzBuffToBuffDecompress(restored, &restored_size, packed, packed_size, 0, 0));
    bench_end();

    check_restored(input, restored, restored_size);
    print_packed(input, packed, packed_size);
    free(restored);
    free(packed);
    free(input.bytes);
    return EXIT_SUCCESS;
}
