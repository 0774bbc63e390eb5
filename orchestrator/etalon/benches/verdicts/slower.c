// Passes every call to the engine at REAL, and makes each compilation and execution longer by the
// share EXTRA. PADDING is a number of bytes, as a string, by which its code is moved.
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
#ifndef EXTRA
#define EXTRA 0.1
#endif
#ifdef PADDING
__asm__(".text\n.skip " PADDING "\n.bss\n.skip 1000 * " PADDING "\n.text");
#endif
#define CALL(name) ((__typeof__(&(name)))dlsym(dlopen(REAL, RTLD_NOW), #name))

static Timer compilation, execution;
static double began;

// CPU time, so that the slowdown is the same on a shared core. Engines compile in other threads.
static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void start(void *timer) {
    const Timer *outer = timer;
    outer->start(outer->opaque);
    began = seconds();
}

static void end(void *timer) {
    const Timer *outer = timer;
    for (double until = began + (1 + EXTRA) * (seconds() - began); seconds() < until;) {
    }
    outer->end(outer->opaque);
}

int wasm_bench_create(Config config, void **state) {
    compilation = config.compilation;
    execution = config.execution;
    config.compilation = (Timer){&compilation, start, end};
    config.execution = (Timer){&execution, start, end};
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
