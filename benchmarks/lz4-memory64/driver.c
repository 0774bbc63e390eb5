// Compresses the workload with LZ4's quick and thorough modes, and restores each result.
//
// It calls WASI itself. WASI 0.1 takes 32-bit addresses, and all of this program lies below 4 GiB.
#include <stdint.h>

#include <bench.h>
#include <lz4hc.h>

#define WASI(name) __attribute__((import_module("wasi_snapshot_preview1"), import_name(#name))) name

uint32_t WASI(environ_sizes_get)(uint32_t count, uint32_t bytes);
uint32_t WASI(fd_read)(uint32_t file, uint32_t buffers, uint32_t count, uint32_t done);
uint32_t WASI(fd_write)(uint32_t file, uint32_t buffers, uint32_t count, uint32_t done);
uint32_t WASI(path_open)(uint32_t folder, uint32_t lookup, uint32_t path, uint32_t length,
                         uint32_t flags, uint64_t rights, uint64_t inherited, uint32_t file_flags,
                         uint32_t file);
void WASI(proc_exit)(uint32_t status);

enum { STDOUT = 1, STDERR = 2, WORKING_DIR = 3, RIGHT_TO_READ = 2, MOST_BYTES = 4 << 20 };

static char input[MOST_BYTES];
static char packed[2][LZ4_COMPRESSBOUND(MOST_BYTES)];
static char restored[2][MOST_BYTES];
static LZ4_stream_t quick;
static LZ4_streamHC_t thorough;

static uint32_t address(const void *pointer) {
    return (uint32_t)(uintptr_t)pointer;
}

static uint32_t length_of(const char *text) {
    uint32_t length = 0;
    while (text[length] != '\0') {
        length++;
    }
    return length;
}

static void print(uint32_t file, const char *text) {
    uint32_t buffer[] = {address(text), length_of(text)};
    uint32_t done = 0;
    fd_write(file, address(buffer), 1, address(&done));
}

static void require(int holds, const char *message) {
    if (!holds) {
        print(STDERR, message);
        proc_exit(1);
    }
}

static int read_workload(void) {
    // The small workload's variable is the only one that a guest is ever given.
    uint32_t variables = 0;
    uint32_t bytes = 0;
    environ_sizes_get(address(&variables), address(&bytes));
    const char *path = variables > 0 ? "small.input" : "default.input";
    uint32_t file = 0;
    uint32_t error = path_open(WORKING_DIR, 0, address(path), length_of(path), 0, RIGHT_TO_READ, 0,
                               0, address(&file));
    require(error == 0, "cannot open the workload; run in the folder that holds benchmark.wasm\n");
    uint32_t size = 0;
    for (uint32_t done = 1; done > 0; size += done) {
        uint32_t buffer[] = {address(input + size), MOST_BYTES - size};
        error = fd_read(file, address(buffer), 1, address(&done));
        require(error == 0 && size + done < MOST_BYTES, "cannot read the whole workload\n");
    }
    return (int)size;
}

// 64-bit FNV-1a.
static void print_checksum(const char *bytes, int size) {
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (int i = 0; i < size; i++) {
        sum = (sum ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    }
    char line[] = "checksum 0000000000000000\n";
    for (int digit = 0; digit < 16; digit++) {
        line[sizeof line - 3 - digit] = "0123456789abcdef"[(sum >> (4 * digit)) & 15];
    }
    print(STDOUT, line);
}

__attribute__((export_name("_start"))) void run(void) {
    int size = read_workload();
    // First-touch faults then fall outside the measured region.
    __builtin_memset(packed, 1, sizeof packed);
    __builtin_memset(restored, 1, sizeof restored);

    bench_start();
    int sizes[] = {
        LZ4_compress_fast_extState(&quick, input, packed[0], size, sizeof packed[0], 1),
        LZ4_compress_HC_extStateHC(&thorough, input, packed[1], size, sizeof packed[1],
                                   LZ4HC_CLEVEL_DEFAULT),
    };
    for (int mode = 0; mode < 2; mode++) {
        int length = LZ4_decompress_safe(packed[mode], restored[mode], sizes[mode], MOST_BYTES);
        require(length == size, "LZ4 cannot restore the workload\n");
    }
    bench_end();

    for (int mode = 0; mode < 2; mode++) {
        for (int i = 0; i < size; i++) {
            require(restored[mode][i] == input[i], "the restored bytes differ from the workload\n");
        }
        print_checksum(packed[mode], sizes[mode]);
    }
}
