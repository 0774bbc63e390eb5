#include "shell.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum Part { LOADER, PROGRAM, SHIM, FIRST_LIBRARY };
enum { MOST_PARTS = 64, PATH_BYTES = 32 };

extern const struct { uint8_t *start, *end; } BUNDLE[];

// The parts are unpacked once in each process, into files in memory that the shell inherits.
static char paths[MOST_PARTS][PATH_BYTES];
static char libraries[MOST_PARTS * PATH_BYTES];

bool write_all(int file, const uint8_t *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(file, bytes + done, length - done);
        if (count < 0) {
            return false;
        }
        done += count;
    }
    return true;
}

static bool unpack(void) {
    static int unpacked;
    for (; unpacked < MOST_PARTS && BUNDLE[unpacked].start; unpacked++) {
        uint8_t *start = BUNDLE[unpacked].start;
        size_t length = BUNDLE[unpacked].end - start;
        int file = memfd_create("shell", 0);
        if (file < 0 || !write_all(file, start, length)) {
            return false;
        }
        // These pages would otherwise count as the engine's memory.
        madvise(start, length, MADV_DONTNEED);
        snprintf(paths[unpacked], PATH_BYTES, "/proc/self/fd/%d", file);
        if (unpacked >= FIRST_LIBRARY) {
            snprintf(strchr(libraries, '\0'), PATH_BYTES, "%s ", paths[unpacked]);
        }
    }
    return true;
}

// The loader takes a preloaded library for any that is needed under its soname, so it opens none of
// the host's.
static int spawn(pid_t *process, const Tier *tier, int socket) {
    const char *words[MOST_OPTIONS + 6] = {paths[LOADER], "--preload", libraries, paths[PROGRAM]};
    int count = 4;
    for (int i = 0; i < MOST_OPTIONS && tier->options[i]; i++) {
        words[count++] = tier->options[i];
    }
    words[count] = paths[SHIM];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    int error = posix_spawn(process, words[0], &actions, NULL, (char **)words, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool shell_start(Shell *shell, const Tier *tier) {
    *shell = (Shell){.shared_file = memfd_create("module", 0)};
    int ends[2];
    if (shell->shared_file < 0 || !unpack() ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return fail("cannot unpack the JavaScript shell", strerror(errno));
    }
    int error = spawn(&shell->process, tier, ends[1]);
    close(ends[1]);
    shell->socket = ends[0];
    shell->replies = fdopen(ends[0], "r");
    return (!error && shell->replies) ||
           fail("cannot start the JavaScript shell", strerror(error ? error : errno));
}

void shell_send(Shell *shell, const char *format, ...) {
    char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0) {
        shutdown(shell->socket, SHUT_RDWR);
        return;
    }
    line[length++] = '\n';
    for (ssize_t done = 0, count = 0; done < length && count >= 0; done += count) {
        count = send(shell->socket, line + done, length - done, MSG_NOSIGNAL);
    }
    free(line);
}

char *shell_receive(Shell *shell) {
    ssize_t length = getline(&shell->line, &shell->capacity, shell->replies);
    if (length <= 0) {
        fail("the JavaScript shell has ended", "it crashed, or said why above");
        return NULL;
    }
    shell->line[length - 1] = '\0';
    return shell->line;
}

void shell_stop(Shell *shell) {
    if (shell->process > 0) {
        kill(shell->process, SIGKILL);
        waitpid(shell->process, NULL, 0);
    }
    if (shell->replies) {
        fclose(shell->replies);
    }
    close(shell->shared_file);
    free(shell->line);
}
