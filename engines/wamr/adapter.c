// WAMR as an Etalon engine, for WASI 0.1 modules.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"
#include "wasm_export.h"

// The interpreter keeps the guest's frames on a stack of its own.
enum { STACK_BYTES = 8 << 20, MESSAGE_BYTES = 256 };

struct Runtime {
    const EtalonTimer *execution;
    wasm_module_t module;
    wasm_module_inst_t instance;
    // WAMR refers to these two while there is an instance. The first is its `GUEST::HOST`.
    char *mapping;
    const char *variable;
};

// Gives null in a module's start function, which runs before there is an instance to time.
static const EtalonTimer *execution_timer(wasm_exec_env_t environment) {
    return wasm_runtime_get_custom_data(wasm_runtime_get_module_inst(environment));
}

static void bench_start(wasm_exec_env_t environment) {
    const EtalonTimer *timer = execution_timer(environment);
    if (timer) {
        timer->start(timer->opaque);
    }
}

static void bench_end(wasm_exec_env_t environment) {
    const EtalonTimer *timer = execution_timer(environment);
    if (timer) {
        timer->end(timer->opaque);
    }
}

static bool start_wamr(void) {
    static NativeSymbol markers[] = {{"start", bench_start, "()", NULL},
                                     {"end", bench_end, "()", NULL}};
    static bool is_started;
    if (!is_started) {
        is_started = wasm_runtime_init() && wasm_runtime_register_natives("bench", markers, 2);
    }
    return is_started || fail("cannot start", "the runtime did not initialise");
}

const char *wasm_bench_tier(void *state) {
    (void)state;
    return "fast interpreter";
}

Runtime *runtime_create(const char *flags, const EtalonTimer *execution) {
    Runtime *runtime = refuse_flags(flags) && start_wamr() ? calloc(1, sizeof *runtime) : NULL;
    if (runtime) {
        runtime->execution = execution;
    }
    return runtime;
}

bool runtime_compile(Runtime *runtime, uint8_t *bytes, size_t length, const EtalonTimer *timer) {
    char message[MESSAGE_BYTES];
    timer->start(timer->opaque);
    runtime->module = wasm_runtime_load(bytes, length, message, sizeof message);
    timer->end(timer->opaque);
    return runtime->module || fail("cannot compile the benchmark", message);
}

bool runtime_instantiate(Runtime *runtime, const Guest *guest, const EtalonTimer *timer) {
    if (asprintf(&runtime->mapping, ".::%s", guest->working_dir) < 0) {
        runtime->mapping = NULL;
        return fail("cannot instantiate the benchmark", strerror(errno));
    }
    runtime->variable = guest->variable;
    wasm_runtime_set_wasi_args_ex(runtime->module, NULL, 0, (const char **)&runtime->mapping, 1,
                                  &runtime->variable, runtime->variable ? 1 : 0, NULL, 0,
                                  guest->streams[0], guest->streams[1], guest->streams[2]);
    char message[MESSAGE_BYTES];
    timer->start(timer->opaque);
    runtime->instance =
        wasm_runtime_instantiate(runtime->module, STACK_BYTES, 0, message, sizeof message);
    timer->end(timer->opaque);
    if (!runtime->instance) {
        return fail("cannot instantiate the benchmark", message);
    }
    wasm_runtime_set_custom_data(runtime->instance, (void *)runtime->execution);
    return true;
}

bool runtime_execute(Runtime *runtime, uint32_t *status) {
    if (!wasm_application_execute_main(runtime->instance, 0, NULL)) {
        return fail("the guest trapped", wasm_runtime_get_exception(runtime->instance));
    }
    *status = wasm_runtime_get_wasi_exit_code(runtime->instance);
    return true;
}

void runtime_drop_instance(Runtime *runtime) {
    if (runtime->instance) {
        wasm_runtime_deinstantiate(runtime->instance);
        runtime->instance = NULL;
    }
    free(runtime->mapping);
    runtime->mapping = NULL;
}

void runtime_free(Runtime *runtime) {
    if (runtime->module) {
        wasm_runtime_unload(runtime->module);
    }
    free(runtime);
}
