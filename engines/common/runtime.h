// What an adapter in C implements. session.c does the rest of `etalon_engine.h`: it keeps the
// phases in order, opens the guest's files and reports exit codes.
#ifndef ETALON_RUNTIME_H
#define ETALON_RUNTIME_H

#include <stdbool.h>

#include "etalon_engine.h"

// Everything that one instance may touch. It lasts until the instance is dropped.
typedef struct {
    // To be preopened as `.`.
    const char *working_dir;
    // Standard input, output and error. They are closed for you.
    int streams[3];
    // The guest's only environment variable, as `NAME=VALUE`, or null.
    const char *variable;
} Guest;

typedef struct Runtime Runtime;

// Gives null on failure. `flags` may be empty, but is never null. Every call of `bench.start` and
// `bench.end` must reach `execution`, which outlives the runtime.
Runtime *runtime_create(const char *flags, const EtalonTimer *execution);

// Called once for each runtime. The bytes are its own, and last until it is freed.
bool runtime_compile(Runtime *runtime, uint8_t *bytes, size_t length, const EtalonTimer *timer);

bool runtime_instantiate(Runtime *runtime, const Guest *guest, const EtalonTimer *timer);

// Calls `_start`. A guest that calls `proc_exit` has not failed: write its status.
bool runtime_execute(Runtime *runtime, uint32_t *status);

// Called once after each `runtime_instantiate`, even one that failed.
void runtime_drop_instance(Runtime *runtime);

void runtime_free(Runtime *runtime);

// Prints "WHAT: CAUSE", and gives false.
bool fail(const char *what, const char *cause);

// Fails unless `flags` is empty.
bool refuse_flags(const char *flags);

// For the optional functions of `etalon_engine.h`.
Runtime *runtime_of(void *state);

#endif
