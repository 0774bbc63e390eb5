// Passes every call to the engine at REAL, but for the one fault that its flags name.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "etalon_engine.h"

#ifndef REAL
#define REAL "libengine.so"
#endif
#define CALL(name) ((__typeof__(&(name)))dlsym(dlopen(REAL, RTLD_NOW), #name))

static char *fault;
static EtalonConfig given;

static bool has(const char *name) {
    return strcmp(fault, name) == 0;
}

static void ignore(void *opaque) {
    (void)opaque;
}

static void fire(EtalonTimer timer) {
    timer.start(timer.opaque);
    timer.end(timer.opaque);
}

static void fire_at_once(void *timer) {
    fire(*(const EtalonTimer *)timer);
}

int wasm_bench_create(EtalonConfig config, void **state) {
    free(fault);
    fault = strndup(config.flags.pointer ? config.flags.pointer : "", config.flags.length);
    given = config;
    if (!strstr(fault, "--") || strstr(fault, "takes-any-flag")) {
        config.flags = (EtalonText){0};
    }
    if (has("never") || has("around-all")) {
        config.execution = (EtalonTimer){NULL, ignore, ignore};
    } else if (has("empty-compilation")) {
        config.compilation = (EtalonTimer){&given.compilation, fire_at_once, ignore};
    } else if (has("empty-instantiation")) {
        config.instantiation = (EtalonTimer){&given.instantiation, fire_at_once, ignore};
    } else if (has("empty-execution")) {
        config.execution = (EtalonTimer){&given.execution, fire_at_once, ignore};
    } else if (has("loses-stderr")) {
        config.stderr_path = (EtalonText){"/dev/null", strlen("/dev/null")};
    } else if (has("loses-stdin")) {
        config.stdin_path = (EtalonText){0};
    } else if (has("loses-folder")) {
        config.working_dir = (EtalonText){"/", 1};
    } else if (has("loses-variable")) {
        unsetenv(ETALON_SMALL_WORKLOAD);
    }
    return CALL(wasm_bench_create)(config, state);
}

int wasm_bench_compile(void *state, const uint8_t *bytes, size_t length) {
    if (has("twice")) {
        fire(given.compilation);
    }
    return CALL(wasm_bench_compile)(state, bytes, length);
}

int wasm_bench_instantiate(void *state) {
    return CALL(wasm_bench_instantiate)(state);
}

int wasm_bench_execute(void *state) {
    if (has("inert")) {
        fire(given.execution);
        return 0;
    }
    if (has("around-all")) {
        given.execution.start(given.execution.opaque);
    }
    int status = CALL(wasm_bench_execute)(state);
    if (has("around-all")) {
        given.execution.end(given.execution.opaque);
    }
    return has("swallows") ? 0 : status;
}

void wasm_bench_free(void *state) {
    CALL(wasm_bench_free)(state);
}
