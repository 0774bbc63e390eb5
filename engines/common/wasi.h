// WASI 0.1, for runtimes that have none to speak of. It has what programs need to read and write
// files, tell the time and sleep, but cannot list or change folders.
#ifndef ETALON_WASI_H
#define ETALON_WASI_H

#include "runtime.h"

#define WASI_MODULE "wasi_snapshot_preview1"

enum { WASI_MOST_ARGUMENTS = 9, WASI_MOST_FILES = 64, WASI_CHUNK_BYTES = 1 << 16 };

// The guest's memory, which may be in another process. No access is longer than a chunk, and each
// gives false if it is out of bounds.
typedef struct {
    void *context;
    bool (*load)(void *context, uint32_t address, void *bytes, uint32_t length);
    bool (*store)(void *context, uint32_t address, const void *bytes, uint32_t length);
} GuestMemory;

typedef struct {
    GuestMemory memory;
    const char *variable;
    // The host's descriptor for each of the guest's, or -1.
    int files[WASI_MOST_FILES];
} Wasi;

// Gives WASI's error number. An `i32` argument is widened with zeros.
typedef uint32_t (*WasiFunction)(Wasi *wasi, const uint64_t *arguments);

bool wasi_open(Wasi *wasi, const Guest *guest, GuestMemory memory);

// Does nothing to one that is all zeros.
void wasi_close(Wasi *wasi);

// Gives null for a function that is not here. `proc_exit` is one, since only the runtime can
// unwind.
WasiFunction wasi_find(const char *name);

// Says that the guest has called such a function, and gives false.
bool wasi_lacks(const char *name);

#endif
