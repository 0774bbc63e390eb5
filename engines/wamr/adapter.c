// WAMR as an Etalon engine, for WASI 0.1 modules.

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wasm_export.h"

#define EXPORT __attribute__((visibility("default")))
#define SMALL_WORKLOAD "WASM_BENCH_USE_SMALL_WORKLOAD"

// The interpreter keeps the guest's frames on a stack of its own.
enum { STACK_BYTES = 8 << 20, MESSAGE_BYTES = 256 };

typedef struct {
    const char *pointer;
    size_t length;
} Text;

typedef struct {
    void *opaque;
    void (*start)(void *);
    void (*end)(void *);
} Timer;

typedef struct {
    Text working_dir;
    Text stdout_path;
    Text stderr_path;
    Text stdin_path;
    Timer compilation;
    Timer instantiation;
    Timer execution;
    Text flags;
} Config;

typedef struct {
    Timer compilation;
    Timer instantiation;
    Timer execution;
    // The working directory, as WAMR's `GUEST::HOST`.
    char *mapping;
    char *small_workload;
    // These two are in the order of the guest's descriptors.
    char *paths[3];
    int streams[3];
    // WAMR edits the module's bytes, and refers to them until it is unloaded.
    uint8_t *bytes;
    wasm_module_t module;
    wasm_module_inst_t instance;
} State;

static int fail(const char *what, const char *cause) {
    fprintf(stderr, "wamr: %s: %s\n", what, cause);
    return -1;
}

// Gives null if there is no memory.
static char *join(const char *prefix, const char *text, size_t length) {
    char *joined = NULL;
    return asprintf(&joined, "%s%.*s", prefix, (int)length, text) < 0 ? NULL : joined;
}

// Gives null in a module's start function, which runs before there is an instance to time.
static const Timer *execution_timer(wasm_exec_env_t environment) {
    return wasm_runtime_get_custom_data(wasm_runtime_get_module_inst(environment));
}

static void bench_start(wasm_exec_env_t environment) {
    const Timer *timer = execution_timer(environment);
    if (timer) {
        timer->start(timer->opaque);
    }
}

static void bench_end(wasm_exec_env_t environment) {
    const Timer *timer = execution_timer(environment);
    if (timer) {
        timer->end(timer->opaque);
    }
}

static bool start_runtime(void) {
    static NativeSymbol markers[] = {{"start", bench_start, "()", NULL},
                                     {"end", bench_end, "()", NULL}};
    static bool is_started;
    if (!is_started) {
        is_started = wasm_runtime_init() && wasm_runtime_register_natives("bench", markers, 2);
    }
    return is_started;
}

static void drop_instance(State *state) {
    if (state->instance) {
        wasm_runtime_deinstantiate(state->instance);
        state->instance = NULL;
    }
    for (int stream = 0; stream < 3; stream++) {
        if (state->streams[stream] >= 0) {
            close(state->streams[stream]);
            state->streams[stream] = -1;
        }
    }
}

static void drop_module(State *state) {
    drop_instance(state);
    if (state->module) {
        wasm_runtime_unload(state->module);
        state->module = NULL;
    }
    free(state->bytes);
    state->bytes = NULL;
}

EXPORT void wasm_bench_free(State *state) {
    drop_module(state);
    for (int stream = 0; stream < 3; stream++) {
        free(state->paths[stream]);
    }
    free(state->mapping);
    free(state->small_workload);
    free(state);
}

EXPORT int wasm_bench_create(Config config, State **created) {
    if (config.flags.pointer && config.flags.length > 0) {
        return fail("invalid flags", "this engine takes none; remove them");
    }
    if (!start_runtime()) {
        return fail("cannot start", "the runtime did not initialise");
    }
    State *state = malloc(sizeof *state);
    if (!state) {
        return fail("cannot start", strerror(errno));
    }
    const char *small = getenv(SMALL_WORKLOAD);
    Text input = config.stdin_path.pointer ? config.stdin_path : (Text){"/dev/null", 9};
    *state = (State){
        .compilation = config.compilation,
        .instantiation = config.instantiation,
        .execution = config.execution,
        .mapping = join(".::", config.working_dir.pointer, config.working_dir.length),
        .small_workload = small ? join(SMALL_WORKLOAD "=", small, strlen(small)) : NULL,
        .paths = {strndup(input.pointer, input.length),
                  strndup(config.stdout_path.pointer, config.stdout_path.length),
                  strndup(config.stderr_path.pointer, config.stderr_path.length)},
        .streams = {-1, -1, -1},
    };
    if (!state->mapping || (small && !state->small_workload) || !state->paths[0] ||
        !state->paths[1] || !state->paths[2]) {
        wasm_bench_free(state);
        return fail("cannot start", strerror(ENOMEM));
    }
    *created = state;
    return 0;
}

EXPORT int wasm_bench_compile(State *state, const uint8_t *bytes, size_t length) {
    drop_module(state);
    state->bytes = length <= UINT32_MAX ? malloc(length) : NULL;
    if (!state->bytes) {
        return fail("cannot compile the benchmark", "it is too large");
    }
    memcpy(state->bytes, bytes, length);
    char message[MESSAGE_BYTES];
    state->compilation.start(state->compilation.opaque);
    state->module = wasm_runtime_load(state->bytes, length, message, sizeof message);
    state->compilation.end(state->compilation.opaque);
    return state->module ? 0 : fail("cannot compile the benchmark", message);
}

EXPORT int wasm_bench_instantiate(State *state) {
    if (!state->module) {
        return fail("cannot instantiate the benchmark", "it has not been compiled");
    }
    drop_instance(state);
    int *streams = state->streams;
    for (int stream = 0; stream < 3; stream++) {
        int mode = stream == 0 ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
        streams[stream] = open(state->paths[stream], mode | O_CLOEXEC, 0666);
        if (streams[stream] < 0) {
            return fail(state->paths[stream], strerror(errno));
        }
    }
    wasm_runtime_set_wasi_args_ex(state->module, NULL, 0, (const char **)&state->mapping, 1,
                                  (const char **)&state->small_workload,
                                  state->small_workload ? 1 : 0, NULL, 0, streams[0], streams[1],
                                  streams[2]);
    char message[MESSAGE_BYTES];
    state->instantiation.start(state->instantiation.opaque);
    state->instance =
        wasm_runtime_instantiate(state->module, STACK_BYTES, 0, message, sizeof message);
    state->instantiation.end(state->instantiation.opaque);
    if (!state->instance) {
        return fail("cannot instantiate the benchmark", message);
    }
    wasm_runtime_set_custom_data(state->instance, &state->execution);
    return 0;
}

EXPORT int wasm_bench_execute(State *state) {
    if (!state->instance) {
        return fail("cannot execute the benchmark", "it has not been instantiated");
    }
    int status = 0;
    if (!wasm_application_execute_main(state->instance, 0, NULL)) {
        status = fail("the guest trapped", wasm_runtime_get_exception(state->instance));
    } else if (wasm_runtime_get_wasi_exit_code(state->instance) != 0) {
        fprintf(stderr, "wamr: the guest exited with status %u\n",
                wasm_runtime_get_wasi_exit_code(state->instance));
        status = -1;
    }
    drop_instance(state);
    return status;
}
