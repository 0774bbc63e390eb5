// A JavaScript shell that bundle.sh has put inside this library, running shim.js as a child
// process.
#ifndef ETALON_SHELL_H
#define ETALON_SHELL_H

#include <stdio.h>
#include <sys/types.h>

#include "runtime.h"

enum { MOST_OPTIONS = 8 };

// One of an engine's compilers. The options must have it compile every function at once, and never
// again.
typedef struct {
    // What chooses it in `--engine-flags`.
    const char *flag;
    const char *description;
    const char *options[MOST_OPTIONS];
} Tier;

// Each engine defines these: its optimising tier, which is the default, and its baseline tier.
extern const Tier TIERS[2];

typedef struct {
    pid_t process;
    int socket;
    FILE *replies;
    char *line;
    size_t capacity;
    // A file that both processes have open under this number.
    int shared_file;
} Shell;

bool shell_start(Shell *shell, const Tier *tier);

// Sends one line. If the shell has died, the next `shell_receive` says so.
__attribute__((format(printf, 2, 3))) void shell_send(Shell *shell, const char *format, ...);

// Gives its next line, which lasts until the one after, or null if it has died.
char *shell_receive(Shell *shell);

void shell_stop(Shell *shell);

bool write_all(int file, const uint8_t *bytes, size_t length);

#endif
