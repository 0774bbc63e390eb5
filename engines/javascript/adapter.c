// A JavaScript engine as an Etalon engine, for WASI 0.1 modules. shim.js describes the messages.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "shell.h"
#include "wasi.h"

struct Runtime {
    const Tier *tier;
    const EtalonTimer *execution;
    Shell shell;
    Wasi wasi;
    // The last region's length, by the shell's clock.
    uint64_t elapsed;
    uint32_t status;
};

// Gives what follows `word` in the line, or null if it does not begin so.
static char *after(char *line, const char *word) {
    return line && strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : NULL;
}

// A byte travels as two letters from `a` to `p`, the high half first.

static bool load(void *context, uint32_t address, void *bytes, uint32_t length) {
    Shell *shell = &((Runtime *)context)->shell;
    shell_send(shell, "load %u %u", address, length);
    const char *letters = after(shell_receive(shell), "bytes ");
    if (!letters || strlen(letters) != 2 * (size_t)length) {
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        ((uint8_t *)bytes)[i] = (letters[2 * i] - 'a') << 4 | (letters[2 * i + 1] - 'a');
    }
    return true;
}

static bool store(void *context, uint32_t address, const void *bytes, uint32_t length) {
    static char letters[2 * WASI_CHUNK_BYTES];
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        letters[2 * i] = (char)('a' + (byte >> 4));
        letters[2 * i + 1] = (char)('a' + (byte & 15));
    }
    Shell *shell = &((Runtime *)context)->shell;
    shell_send(shell, "store %u %.*s", address, (int)(2 * length), letters);
    return after(shell_receive(shell), "bytes ") != NULL;
}

// `call` is a function's name and its arguments.
static void call_wasi(Runtime *runtime, char *call) {
    const char *name = strsep(&call, " ");
    uint64_t arguments[WASI_MOST_ARGUMENTS] = {0};
    for (int i = 0; call && i < WASI_MOST_ARGUMENTS; i++) {
        arguments[i] = strtoull(strsep(&call, " "), NULL, 10);
    }
    WasiFunction function = wasi_find(name);
    if (function) {
        shell_send(&runtime->shell, "return %u", function(&runtime->wasi, arguments));
    } else {
        wasi_lacks(name);
        shell_send(&runtime->shell, "trap");
    }
}

// Answers the shell until it has done what it was last told. `timer` is that of the phase.
static bool serve(Runtime *runtime, const EtalonTimer *timer, const char *what) {
    for (char *line; (line = shell_receive(&runtime->shell));) {
        // The first word of a region's two messages says whose it is.
        char *mark = after(line, "guest ");
        const EtalonTimer *marked = mark ? runtime->execution : timer;
        mark = mark ? mark : after(line, "phase ");
        char *rest = NULL;
        if (marked && after(mark, "start")) {
            marked->start(marked->opaque);
            shell_send(&runtime->shell, "return 0");
        } else if (marked && (rest = after(mark, "end "))) {
            marked->end(marked->opaque);
            runtime->elapsed = strtoull(rest, NULL, 10);
            shell_send(&runtime->shell, "return 0");
        } else if ((rest = after(line, "wasi "))) {
            call_wasi(runtime, rest);
        } else if ((rest = after(line, "done "))) {
            runtime->status = strtoul(rest, NULL, 10);
            return true;
        } else {
            rest = after(line, "failed ");
            return fail(what, rest ? rest : line);
        }
    }
    return false;
}

const char *wasm_bench_tier(void *state) {
    return runtime_of(state)->tier->description;
}

int wasm_bench_elapsed(void *state, uint64_t *nanoseconds) {
    *nanoseconds = runtime_of(state)->elapsed;
    return 0;
}

Runtime *runtime_create(const char *flags, const EtalonTimer *execution) {
    const Tier *tier = &TIERS[strcmp(flags, TIERS[1].flag) == 0];
    if (flags[0] != '\0' && strcmp(flags, tier->flag) != 0) {
        fprintf(stderr, "invalid flags `%s`; give %s or %s\n", flags, TIERS[0].flag, TIERS[1].flag);
        return NULL;
    }
    Runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) {
        return NULL;
    }
    runtime->tier = tier;
    runtime->execution = execution;
    if (!shell_start(&runtime->shell, tier) || !serve(runtime, NULL, "cannot start")) {
        runtime_free(runtime);
        return NULL;
    }
    return runtime;
}

bool runtime_compile(Runtime *runtime, uint8_t *bytes, size_t length, const EtalonTimer *timer) {
    if (!write_all(runtime->shell.shared_file, bytes, length)) {
        return fail("cannot hand over the benchmark", strerror(errno));
    }
    shell_send(&runtime->shell, "compile /proc/self/fd/%d", runtime->shell.shared_file);
    return serve(runtime, timer, "cannot compile the benchmark");
}

bool runtime_instantiate(Runtime *runtime, const Guest *guest, const EtalonTimer *timer) {
    if (!wasi_open(&runtime->wasi, guest, (GuestMemory){runtime, load, store})) {
        return false;
    }
    shell_send(&runtime->shell, "instantiate");
    return serve(runtime, timer, "cannot instantiate the benchmark");
}

bool runtime_execute(Runtime *runtime, uint32_t *status) {
    shell_send(&runtime->shell, "execute");
    bool has_run = serve(runtime, NULL, "the guest trapped");
    *status = runtime->status;
    return has_run;
}

void runtime_drop_instance(Runtime *runtime) {
    wasi_close(&runtime->wasi);
    shell_send(&runtime->shell, "drop");
    serve(runtime, NULL, "cannot drop the instance");
}

void runtime_free(Runtime *runtime) {
    shell_stop(&runtime->shell);
    free(runtime);
}
