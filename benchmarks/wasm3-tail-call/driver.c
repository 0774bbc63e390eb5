// Has Wasm3 load program.c's module, and run it on the workload.
#include <bench.h>
#include <wasm3.h>

#include "driver.h"

enum { STACK_BYTES = 1 << 16 };

static void check(M3Result error) {
    if (error) {
        fail("Wasm3 failed: %s", error);
    }
}

// Both of the program's functions take the text's length.
static uint32_t call(IM3Runtime runtime, const char *name, uint32_t length) {
    IM3Function function = NULL;
    uint32_t result = 0;
    check(m3_FindFunction(&function, runtime, name));
    check(m3_CallV(function, length));
    check(m3_GetResultsV(function, &result));
    return result;
}

int main(void) {
    Input program = read_file("program.bin");
    Input input = read_workload();

    bench_start();
    IM3Environment environment = m3_NewEnvironment();
    IM3Runtime runtime = m3_NewRuntime(environment, STACK_BYTES, NULL);
    IM3Module module = NULL;
    check(m3_ParseModule(environment, &module, (const uint8_t *)program.bytes, program.size));
    check(m3_LoadModule(runtime, module));
    uint32_t address = call(runtime, "text", input.size);
    if (address == 0) {
        fail("the workload is too large for program.c");
    }
    uint32_t memory_bytes = 0;
    memcpy(m3_GetMemory(runtime, &memory_bytes, 0) + address, input.bytes, input.size);
    uint32_t sum = call(runtime, "rank", input.size);
    bench_end();

    printf("%zu bytes, checksum %08" PRIx32 "\n", input.size, sum);
    m3_FreeRuntime(runtime);
    m3_FreeEnvironment(environment);
    free(input.bytes);
    free(program.bytes);
    return EXIT_SUCCESS;
}
