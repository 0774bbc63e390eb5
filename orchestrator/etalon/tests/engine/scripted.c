// An engine that ignores its module and does what its flags say, for the faults and the known
// timings that no real engine can be made to show. Each flag is NAME=VALUE:
//
//   compile-us, execute-us  spin for this long
//   work-us, sleep-us       use this much CPU time, and sleep this long, in each execution
//   untimed-us              use this much CPU time in each execution, before the timer starts
//   child-us                have a child use this much in each; with `orphan`, an unreaped one
//   threads                 start this many threads in each execution, each touching 256 pages
//   log                     append a line to this file in each execution
//   crash-at, hang-at       fail in the execution that writes this line of the log
//   meet                    wait in each execution until the log has this many lines
//   scribble                fail unless the guest's folder is as it was, and then change it
//   crash-on-free           crash while unloading
//   chatter                 print on the process's own standard output
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    const char *bytes;
    size_t length;
} Text;

typedef struct {
    void *opaque;
    void (*start)(void *);
    void (*end)(void *);
} Timer;

typedef struct {
    Text working_dir, stdout_path, stderr_path, stdin_path;
    Timer compilation, instantiation, execution;
    Text flags;
} Config;

typedef struct {
    Config config;
    char *flags;
    char *stdout_path;
    int folder;
} State;

static const char *flag(const State *state, const char *name) {
    const char *found = strstr(state->flags, name);
    return found ? found + strlen(name) : NULL;
}

static long number(const State *state, const char *name) {
    const char *value = flag(state, name);
    return value ? strtol(value, NULL, 10) : 0;
}

static long microseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *touch_pages(void *unused) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 256 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 1, 256 * page);
    munmap(pages, 256 * page);
    return unused;
}

// A test may link its own, to give each phase work in functions of known names.
__attribute__((weak)) void work(void) {
}

static void spin(clockid_t clock, long length) {
    for (long end = microseconds(clock) + length; microseconds(clock) < end;) {
    }
}

typedef struct {
    long spin, work, sleep, threads, child, orphan;
} Cost;

static void work_in_child(Cost cost) {
    int ends[2];
    if (pipe(ends) != 0) {
        abort();
    }
    pid_t child = fork();
    if (child == 0) {
        if (!cost.orphan || fork() == 0) {
            spin(CLOCK_THREAD_CPUTIME_ID, cost.child);
        }
        _exit(0);
    }
    close(ends[1]);
    char byte;
    while (read(ends[0], &byte, 1) > 0) {
    }
    close(ends[0]);
    waitpid(child, NULL, 0);
}

static void timed(Timer timer, Cost cost) {
    timer.start(timer.opaque);
    work();
    spin(CLOCK_MONOTONIC, cost.spin);
    if (cost.work) {
        spin(CLOCK_THREAD_CPUTIME_ID, cost.work);
    }
    if (cost.child) {
        work_in_child(cost);
    }
    if (cost.sleep) {
        usleep(cost.sleep);
    }
    for (long index = 0; index < cost.threads; index++) {
        pthread_t thread;
        pthread_create(&thread, NULL, touch_pages, NULL);
        pthread_join(thread, NULL);
    }
    timer.end(timer.opaque);
}

static FILE *open_log(const State *state) {
    const char *value = flag(state, "log=");
    char *path = strndup(value, strcspn(value, " "));
    FILE *log = fopen(path, "a+");
    free(path);
    return log;
}

static long count_lines(const State *state) {
    FILE *log = open_log(state);
    long lines = 0;
    for (int byte = fgetc(log); byte != EOF; byte = fgetc(log)) {
        lines += byte == '\n';
    }
    fclose(log);
    return lines;
}

// Logs "PID CPU_COUNT CPU", and gives the number of lines so far.
static long log_execution(const State *state) {
    if (!flag(state, "log=")) {
        return -1;
    }
    FILE *log = open_log(state);
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    fprintf(log, "%d %d %d\n", getpid(), CPU_COUNT(&allowed), sched_getcpu());
    fclose(log);
    return count_lines(state);
}

// Changes the folder in each way that a guest can. It fails unless "state" holds "0", "inputs/gone"
// exists, and "new" does not.
static int scribble(int folder) {
    char value = 0;
    int file = openat(folder, "state", O_RDWR);
    int is_fresh = read(file, &value, 1) == 1 && value == '0' && pwrite(file, "1", 1, 0) == 1;
    close(file);
    return is_fresh && mkdirat(folder, "new", 0700) == 0 &&
           renameat(folder, "inputs/gone", folder, "new/moved") == 0 &&
           unlinkat(folder, "inputs", AT_REMOVEDIR) == 0 && symlinkat("new", folder, "inputs") == 0;
}

int wasm_bench_create(Config config, State **created) {
    State *state = malloc(sizeof *state);
    state->config = config;
    state->flags = strndup(config.flags.bytes ? config.flags.bytes : "", config.flags.length);
    state->stdout_path = strndup(config.stdout_path.bytes, config.stdout_path.length);
    char *folder = strndup(config.working_dir.bytes, config.working_dir.length);
    state->folder = open(folder, O_RDONLY | O_DIRECTORY);
    free(folder);
    *created = state;
    return 0;
}

int wasm_bench_compile(State *state, const void *module, size_t length) {
    (void)module;
    (void)length;
    timed(state->config.compilation, (Cost){.spin = number(state, "compile-us=")});
    return 0;
}

int wasm_bench_instantiate(State *state) {
    timed(state->config.instantiation, (Cost){.spin = 20});
    return 0;
}

int wasm_bench_execute(State *state) {
    long line = log_execution(state);
    if (line == number(state, "crash-at=")) {
        abort();
    }
    while (line == number(state, "hang-at=")) {
        pause();
    }
    while (number(state, "meet=") && count_lines(state) < number(state, "meet=")) {
        usleep(1000);
    }
    if (number(state, "scribble=") && !scribble(state->folder)) {
        return 1;
    }
    if (number(state, "chatter=")) {
        puts("{\"chatter\": ");
        fflush(stdout);
    }
    if (number(state, "untimed-us=")) {
        spin(CLOCK_THREAD_CPUTIME_ID, number(state, "untimed-us="));
    }
    timed(state->config.execution, (Cost){number(state, "execute-us="), number(state, "work-us="),
                                          number(state, "sleep-us="), number(state, "threads="),
                                          number(state, "child-us="), number(state, "orphan=")});
    FILE *output = fopen(state->stdout_path, "w");
    fputs(getenv("WASM_BENCH_USE_SMALL_WORKLOAD") ? "small\n" : "ok\n", output);
    return fclose(output);
}

void wasm_bench_free(State *state) {
    if (number(state, "crash-on-free=")) {
        abort();
    }
    close(state->folder);
    free(state->flags);
    free(state->stdout_path);
    free(state);
}
