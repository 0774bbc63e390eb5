// Passes every call to the engine at REAL, and makes each execution a tenth longer.
#include <dlfcn.h>
#include <stddef.h>
#include <time.h>

typedef struct {
    void *opaque;
    void (*start)(void *);
    void (*end)(void *);
} Timer;

typedef struct {
    size_t paths[8];
    Timer compilation, instantiation, execution;
    size_t flags[2];
} Config;

#ifndef REAL
#define REAL "libengine.so"
#endif
#define CALL(name) ((__typeof__(&(name)))dlsym(dlopen(REAL, RTLD_NOW), #name))

static Timer outer;
static double began;

// CPU time, so that the slowdown is the same in a duet.
static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void start(void *opaque) {
    outer.start(opaque);
    began = seconds();
}

static void end(void *opaque) {
    for (double until = began + 1.1 * (seconds() - began); seconds() < until;) {
    }
    outer.end(opaque);
}

int wasm_bench_create(Config config, void **state) {
    outer = config.execution;
    config.execution = (Timer){outer.opaque, start, end};
    return CALL(wasm_bench_create)(config, state);
}

int wasm_bench_compile(void *state, const void *module, size_t length) {
    return CALL(wasm_bench_compile)(state, module, length);
}

int wasm_bench_instantiate(void *state) {
    return CALL(wasm_bench_instantiate)(state);
}

int wasm_bench_execute(void *state) {
    return CALL(wasm_bench_execute)(state);
}

void wasm_bench_free(void *state) {
    CALL(wasm_bench_free)(state);
}
