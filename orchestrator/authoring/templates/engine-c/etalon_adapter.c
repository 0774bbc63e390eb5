// Your runtime as an Etalon engine. Replace each TODO with a call of the runtime.
//
// ../common/runtime.h says what each function must do. For a runtime with no WASI of its own,
// ../common/wasi.h has one.
#include <stdlib.h>

#include "runtime.h"

struct Runtime {
    // Have the imports `bench.start` and `bench.end` call `execution->start(execution->opaque)`
    // and `execution->end(execution->opaque)`.
    const EtalonTimer *execution;
    void *module;
    void *instance;
};

Runtime *runtime_create(const char *flags, const EtalonTimer *execution) {
    Runtime *runtime = refuse_flags(flags) ? calloc(1, sizeof *runtime) : NULL;
    if (runtime) {
        runtime->execution = execution;
    }
    return runtime;
}

bool runtime_compile(Runtime *runtime, uint8_t *bytes, size_t length, const EtalonTimer *timer) {
    (void)bytes, (void)length;
    timer->start(timer->opaque);
    runtime->module = NULL; // TODO: compile every function.
    timer->end(timer->opaque);
    return runtime->module || fail("cannot compile", "write runtime_compile in etalon_adapter.c");
}

bool runtime_instantiate(Runtime *runtime, const Guest *guest, const EtalonTimer *timer) {
    (void)guest; // TODO: give WASI the guest's folder, streams and variable.
    timer->start(timer->opaque);
    runtime->instance = NULL; // TODO: make an instance, and run its start function.
    timer->end(timer->opaque);
    return runtime->instance ||
           fail("cannot instantiate", "write runtime_instantiate in etalon_adapter.c");
}

bool runtime_execute(Runtime *runtime, uint32_t *status) {
    (void)runtime;
    *status = 0; // TODO: call `_start`, and keep the status that it gives to `proc_exit`.
    return fail("cannot execute", "write runtime_execute in etalon_adapter.c");
}

void runtime_drop_instance(Runtime *runtime) {
    runtime->instance = NULL; // TODO: free it.
}

void runtime_free(Runtime *runtime) {
    free(runtime); // TODO: free the module first.
}
