// The two markers, for a benchmark that is built as a native program.
//
// Each tells the worker, over the socket that ETALON_MARKERS names, and waits for its answer. The
// clocks are read here, so that the exchange is not timed. With no worker they do nothing.
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { START = 1, END = 2 };

static int channel = -1;
static uint64_t wall_start, cpu_start;

__attribute__((constructor)) static void find_worker(void) {
    const char *number = getenv("ETALON_MARKERS");
    if (number != NULL) {
        channel = (int)strtol(number, NULL, 10);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
}

static uint64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void tell(uint64_t marker, uint64_t wall, uint64_t cpu) {
    uint64_t message[] = {marker, wall, cpu};
    if (channel >= 0 && (write(channel, message, sizeof message) != sizeof message ||
                         read(channel, message, 1) != 1)) {
        _exit(EXIT_FAILURE);
    }
}

// All are weak, since a recipe may give the linker its flags twice.
__attribute__((weak)) void bench_start(void) {
    tell(START, 0, 0);
    cpu_start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    wall_start = nanoseconds(CLOCK_MONOTONIC);
}

__attribute__((weak)) void bench_end(void) {
    uint64_t wall = nanoseconds(CLOCK_MONOTONIC) - wall_start;
    tell(END, wall, nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start);
}

// Rust links its imports from the module `bench` by these names.
__attribute__((weak)) void start(void) {
    bench_start();
}

__attribute__((weak)) void end(void) {
    bench_end();
}
