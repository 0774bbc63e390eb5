// The required functions of `etalon_engine.h`, over those of `runtime.h`.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"

enum { SUCCESS = 0, FAILURE = -1 };

typedef struct {
    EtalonTimer compilation;
    EtalonTimer instantiation;
    EtalonTimer execution;
    char *flags;
    char *working_dir;
    char *variable;
    // In the order of the guest's descriptors.
    char *paths[3];
    Runtime *runtime;
    uint8_t *bytes;
    Guest guest;
    bool is_compiled;
    bool has_instance;
} Session;

bool fail(const char *what, const char *cause) {
    fprintf(stderr, "%s: %s\n", what, cause);
    return false;
}

bool refuse_flags(const char *flags) {
    return flags[0] == '\0' || fail("invalid flags", "this engine takes none; remove them");
}

Runtime *runtime_of(void *state) {
    return ((Session *)state)->runtime;
}

static int refuse(const char *what, const char *cause) {
    fail(what, cause);
    return FAILURE;
}

static char *copy(EtalonText text, const char *if_absent) {
    return text.pointer ? strndup(text.pointer, text.length) : strdup(if_absent);
}

static void drop_instance(Session *session) {
    if (session->has_instance) {
        runtime_drop_instance(session->runtime);
        session->has_instance = false;
    }
    for (int stream = 0; stream < 3; stream++) {
        if (session->guest.streams[stream] >= 0) {
            close(session->guest.streams[stream]);
            session->guest.streams[stream] = -1;
        }
    }
}

static void drop_runtime(Session *session) {
    drop_instance(session);
    if (session->runtime) {
        runtime_free(session->runtime);
        session->runtime = NULL;
    }
    free(session->bytes);
    session->bytes = NULL;
    session->is_compiled = false;
}

void wasm_bench_free(void *state) {
    Session *session = state;
    drop_runtime(session);
    for (int stream = 0; stream < 3; stream++) {
        free(session->paths[stream]);
    }
    free(session->flags);
    free(session->working_dir);
    free(session->variable);
    free(session);
}

int wasm_bench_create(EtalonConfig config, void **state) {
    Session *session = malloc(sizeof *session);
    if (!session) {
        return refuse("cannot start", strerror(errno));
    }
    *session = (Session){
        .compilation = config.compilation,
        .instantiation = config.instantiation,
        .execution = config.execution,
        .flags = copy(config.flags, ""),
        .working_dir = copy(config.working_dir, "."),
        .paths = {copy(config.stdin_path, "/dev/null"), copy(config.stdout_path, "/dev/null"),
                  copy(config.stderr_path, "/dev/null")},
        .guest.streams = {-1, -1, -1},
    };
    const char *small = getenv(ETALON_SMALL_WORKLOAD);
    size_t size = small ? sizeof ETALON_SMALL_WORKLOAD + strlen(small) + 1 : 0;
    session->variable = small ? malloc(size) : NULL;
    if (!session->flags || !session->working_dir || !session->paths[0] || !session->paths[1] ||
        !session->paths[2] || (small && !session->variable)) {
        wasm_bench_free(session);
        return refuse("cannot start", strerror(ENOMEM));
    }
    if (small) {
        snprintf(session->variable, size, "%s=%s", ETALON_SMALL_WORKLOAD, small);
    }
    session->guest.working_dir = session->working_dir;
    session->guest.variable = session->variable;
    session->runtime = runtime_create(session->flags, &session->execution);
    if (!session->runtime) {
        wasm_bench_free(session);
        return FAILURE;
    }
    *state = session;
    return SUCCESS;
}

int wasm_bench_compile(void *state, const uint8_t *bytes, size_t length) {
    Session *session = state;
    // A runtime that has compiled before may remember the code.
    if (session->bytes || !session->runtime) {
        drop_runtime(session);
        session->runtime = runtime_create(session->flags, &session->execution);
    }
    if (!session->runtime) {
        return FAILURE;
    }
    session->bytes = length < UINT32_MAX ? malloc(length + 1) : NULL;
    if (!session->bytes) {
        return refuse("cannot compile the benchmark", "it is too large");
    }
    memcpy(session->bytes, bytes, length);
    session->is_compiled =
        runtime_compile(session->runtime, session->bytes, length, &session->compilation);
    return session->is_compiled ? SUCCESS : FAILURE;
}

int wasm_bench_instantiate(void *state) {
    Session *session = state;
    if (!session->is_compiled) {
        return refuse("cannot instantiate the benchmark", "it has not been compiled");
    }
    drop_instance(session);
    for (int stream = 0; stream < 3; stream++) {
        int mode = stream == 0 ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
        session->guest.streams[stream] = open(session->paths[stream], mode | O_CLOEXEC, 0666);
        if (session->guest.streams[stream] < 0) {
            return refuse(session->paths[stream], strerror(errno));
        }
    }
    session->has_instance = true;
    if (!runtime_instantiate(session->runtime, &session->guest, &session->instantiation)) {
        drop_instance(session);
        return FAILURE;
    }
    return SUCCESS;
}

int wasm_bench_execute(void *state) {
    Session *session = state;
    if (!session->has_instance) {
        return refuse("cannot execute the benchmark", "it has not been instantiated");
    }
    uint32_t status = 0;
    bool has_run = runtime_execute(session->runtime, &status);
    drop_instance(session);
    if (has_run && status != 0) {
        fprintf(stderr, "the guest exited with status %u\n", status);
    }
    return has_run && status == 0 ? SUCCESS : FAILURE;
}
