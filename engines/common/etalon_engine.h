// The interface through which Etalon measures a WebAssembly runtime. The five required functions
// are Sightglass's. `etalon engine check LIBRARY` tests the rules that are stated here.
//
// The host calls create and compile, then instantiate and execute in turn any number of times, and
// then free, all from one thread. Zero means success. On failure, print the cause on the process's
// standard error.
#ifndef ETALON_ENGINE_H
#define ETALON_ENGINE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ETALON_EXPORT __attribute__((visibility("default")))

// If the process has this variable, the guest must see it too. It gets no other.
#define ETALON_SMALL_WORKLOAD "WASM_BENCH_USE_SMALL_WORKLOAD"

// UTF-8 with no terminating zero. It lasts only until `wasm_bench_create` returns.
typedef struct {
    const char *pointer;
    size_t length;
} EtalonText;

// In each call of its phase, call `start(opaque)` and then `end(opaque)`, once each.
typedef struct {
    void *opaque;
    void (*start)(void *opaque);
    void (*end)(void *opaque);
} EtalonTimer;

typedef struct {
    // The guest gets this folder as `.`.
    EtalonText working_dir;
    // Each instantiation empties these two files, and the guest writes to them.
    EtalonText stdout_path;
    EtalonText stderr_path;
    // With a null pointer, the guest's input is empty.
    EtalonText stdin_path;
    EtalonTimer compilation;
    EtalonTimer instantiation;
    // The guest's imports `bench.start` and `bench.end` call this one, and nothing else does.
    EtalonTimer execution;
    // The words of `--engine-flags`, or a null pointer. Refuse those that you do not know.
    EtalonText flags;
} EtalonConfig;

// Writes the state that the other functions are given.
ETALON_EXPORT int wasm_bench_create(EtalonConfig config, void **state);

// Compiles every function, between the timer's calls. It must reuse no earlier compilation. Failing
// on a feature that the runtime lacks makes Etalon skip the benchmark.
ETALON_EXPORT int wasm_bench_compile(void *state, const uint8_t *bytes, size_t length);

// Makes a fresh instance and runs its start function, between the timer's calls. The instance
// imports WASI 0.1 and the two markers. Open the guest's files before the timer starts.
ETALON_EXPORT int wasm_bench_instantiate(void *state);

// Calls `_start`, and flushes the guest's output. A trap or a non-zero exit is a failure.
ETALON_EXPORT int wasm_bench_execute(void *state);

ETALON_EXPORT void wasm_bench_free(void *state);

// The rest are optional.

// Writes how many bytes of machine code the last compilation gave, or fails if that is unknown.
ETALON_EXPORT int wasm_bench_code_size(void *state, size_t *bytes);

// Names the compiler or interpreter that this state runs, for reports. The text ends with a zero,
// and lasts as long as the state.
ETALON_EXPORT const char *wasm_bench_tier(void *state);

// For a runtime that is slow to reach the timers, as from a child process: writes how long the last
// timed region took by its own clock. That must be no longer than the timer itself ran.
ETALON_EXPORT int wasm_bench_elapsed(void *state, uint64_t *nanoseconds);

#ifdef __cplusplus
}
#endif

#endif
