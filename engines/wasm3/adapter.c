// Wasm3 as an Etalon engine, for WASI 0.1 modules.
//
// Wasm3 translates a function at its first call, for one instance alone. So compilation is timed as
// parsing, loading and translating every function. Each instance is then parsed and translated
// again with no timer running, and only its loading counts as instantiation.
#include <stdlib.h>
#include <string.h>

#include "m3_env.h"
#include "wasi.h"

enum { STACK_BYTES = 8 << 20 };

struct Runtime {
    const EtalonTimer *execution;
    const uint8_t *bytes;
    size_t length;
    IM3Environment environment;
    // Parsed for the next instance, which then owns it.
    IM3Module parsed;
    IM3Module module;
    IM3Runtime instance;
    Wasi wasi;
    uint32_t status;
};

static uint8_t *in_memory(Runtime *runtime, uint32_t address, uint32_t length) {
    uint32_t size = 0;
    uint8_t *memory = m3_GetMemory(runtime->instance, &size, 0);
    return memory && (uint64_t)address + length <= size ? memory + address : NULL;
}

static bool load(void *runtime, uint32_t address, void *bytes, uint32_t length) {
    const uint8_t *source = in_memory(runtime, address, length);
    return source && memcpy(bytes, source, length);
}

static bool store(void *runtime, uint32_t address, const void *bytes, uint32_t length) {
    uint8_t *target = in_memory(runtime, address, length);
    return target && memcpy(target, bytes, length);
}

// These have the parameters of `M3RawCall`. A function's result and arguments lie on `stack`.

static const void *bench_start(IM3Runtime instance, IM3ImportContext import, uint64_t *stack,
                               void *memory) {
    (void)instance, (void)stack, (void)memory;
    const EtalonTimer *timer = import->userdata;
    timer->start(timer->opaque);
    return m3Err_none;
}

static const void *bench_end(IM3Runtime instance, IM3ImportContext import, uint64_t *stack,
                             void *memory) {
    (void)instance, (void)stack, (void)memory;
    const EtalonTimer *timer = import->userdata;
    timer->end(timer->opaque);
    return m3Err_none;
}

static const void *call_wasi(IM3Runtime instance, IM3ImportContext import, uint64_t *stack,
                             void *memory) {
    (void)memory;
    Runtime *runtime = m3_GetUserData(instance);
    IM3Function function = import->function;
    uint32_t results = m3_GetRetCount(function);
    uint64_t arguments[WASI_MOST_ARGUMENTS] = {0};
    for (uint32_t i = 0; i < m3_GetArgCount(function) && i < WASI_MOST_ARGUMENTS; i++) {
        uint64_t slot = stack[results + i];
        arguments[i] = m3_GetArgType(function, i) == c_m3Type_i64 ? slot : (uint32_t)slot;
    }
    WasiFunction found = (WasiFunction)import->userdata;
    if (found && results == 1) {
        stack[0] = found(&runtime->wasi, arguments);
        return m3Err_none;
    }
    if (strcmp(function->import.fieldUtf8, "proc_exit") == 0) {
        runtime->status = arguments[0];
        return m3Err_trapExit;
    }
    wasi_lacks(function->import.fieldUtf8);
    return m3Err_functionImportMissing;
}

static M3Result link_import(const Runtime *runtime, const M3ImportInfo *import) {
    const char *module = import->moduleUtf8;
    const char *name = import->fieldUtf8;
    if (strcmp(module, WASI_MODULE) == 0) {
        return m3_LinkRawFunctionEx(runtime->module, module, name, NULL, call_wasi,
                                    (void *)wasi_find(name));
    }
    bool is_start = strcmp(name, "start") == 0;
    if (strcmp(module, "bench") == 0 && (is_start || strcmp(name, "end") == 0)) {
        M3RawCall marker = is_start ? bench_start : bench_end;
        return m3_LinkRawFunctionEx(runtime->module, module, name, "v()", marker,
                                    runtime->execution);
    }
    fail(name, "no such import");
    return m3Err_functionImportMissing;
}

static M3Result parse(Runtime *runtime) {
    return m3_ParseModule(runtime->environment, &runtime->parsed, runtime->bytes, runtime->length);
}

// Makes an instance of the parsed module.
static M3Result load_module(Runtime *runtime) {
    runtime->instance = m3_NewRuntime(runtime->environment, STACK_BYTES, runtime);
    if (!runtime->instance || !runtime->parsed) {
        return m3Err_mallocFailed;
    }
    M3Result error = m3_LoadModule(runtime->instance, runtime->parsed);
    if (error) {
        return error;
    }
    runtime->module = runtime->parsed;
    runtime->parsed = NULL;
    for (uint32_t i = 0; !error && i < runtime->module->numFunctions; i++) {
        const M3ImportInfo *import = &runtime->module->functions[i].import;
        error = import->moduleUtf8 ? link_import(runtime, import) : m3Err_none;
    }
    return error;
}

const char *wasm_bench_tier(void *state) {
    (void)state;
    return "interpreter, translated eagerly";
}

Runtime *runtime_create(const char *flags, const EtalonTimer *execution) {
    Runtime *runtime = refuse_flags(flags) ? calloc(1, sizeof *runtime) : NULL;
    if (runtime) {
        runtime->execution = execution;
        runtime->environment = m3_NewEnvironment();
    }
    return runtime;
}

bool runtime_compile(Runtime *runtime, uint8_t *bytes, size_t length, const EtalonTimer *timer) {
    runtime->bytes = bytes;
    runtime->length = length;
    timer->start(timer->opaque);
    M3Result error = parse(runtime);
    error = error ? error : load_module(runtime);
    error = error ? error : m3_CompileModule(runtime->module);
    timer->end(timer->opaque);
    if (error) {
        return fail("cannot compile the benchmark", error);
    }
    runtime_drop_instance(runtime);
    return true;
}

bool runtime_instantiate(Runtime *runtime, const Guest *guest, const EtalonTimer *timer) {
    if (!wasi_open(&runtime->wasi, guest, (GuestMemory){runtime, load, store})) {
        return false;
    }
    timer->start(timer->opaque);
    M3Result error = load_module(runtime);
    error = error ? error : m3_RunStart(runtime->module);
    timer->end(timer->opaque);
    return !error || fail("cannot instantiate the benchmark", error);
}

bool runtime_execute(Runtime *runtime, uint32_t *status) {
    IM3Function start = NULL;
    M3Result error = m3_CompileModule(runtime->module);
    error = error ? error : m3_FindFunction(&start, runtime->instance, "_start");
    if (error) {
        return fail("cannot call `_start`", error);
    }
    error = m3_CallV(start);
    *status = error == m3Err_trapExit ? runtime->status : 0;
    return !error || error == m3Err_trapExit || fail("the guest trapped", error);
}

void runtime_drop_instance(Runtime *runtime) {
    wasi_close(&runtime->wasi);
    m3_FreeRuntime(runtime->instance);
    runtime->instance = NULL;
    if (!runtime->parsed) {
        // It has parsed before, so only a lack of memory can fail it, which `load_module` reports.
        parse(runtime);
    }
}

void runtime_free(Runtime *runtime) {
    m3_FreeRuntime(runtime->instance);
    m3_FreeModule(runtime->parsed);
    m3_FreeEnvironment(runtime->environment);
    free(runtime);
}
