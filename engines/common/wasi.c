// Layouts and numbers are those of WASI's `legacy/preview1/docs.md`. Hosts are little-endian, as
// Wasm is.
#include "wasi.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    OK = 0,
    ACCESS = 2,
    BAD_FILE = 8,
    EXISTS = 20,
    FAULT = 21,
    INVALID = 28,
    IO = 29,
    IS_FOLDER = 31,
    TOO_MANY_FILES = 33,
    NAME_TOO_LONG = 37,
    NO_ENTRY = 44,
    NO_SPACE = 51,
    NOT_FOLDER = 54,
    UNSUPPORTED = 58,
    NOT_CAPABLE = 76,
};
enum { WORKING_DIR = 3 };
enum { RIGHT_TO_READ = 1 << 1, RIGHT_TO_WRITE = 1 << 6, ALL_RIGHTS = (1 << 29) - 1 };

static const uint64_t SECOND = 1000000000;
static const char PROGRAM[] = "benchmark";

static uint32_t last_error(void) {
    static const int numbers[][2] = {
        {EACCES, ACCESS},     {EBADF, BAD_FILE},        {EEXIST, EXISTS},
        {EINVAL, INVALID},    {EISDIR, IS_FOLDER},      {ENAMETOOLONG, NAME_TOO_LONG},
        {ENOENT, NO_ENTRY},   {ENOSPC, NO_SPACE},       {ENOTDIR, NOT_FOLDER},
        {EXDEV, NOT_CAPABLE}, {EMFILE, TOO_MANY_FILES}, {EFAULT, FAULT},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        if (numbers[i][0] == errno) {
            return numbers[i][1];
        }
    }
    return IO;
}

static bool load(Wasi *wasi, uint64_t address, void *bytes, size_t length) {
    return address <= UINT32_MAX && wasi->memory.load(wasi->memory.context, address, bytes, length);
}

static uint32_t store(Wasi *wasi, uint64_t address, const void *bytes, size_t length) {
    bool is_stored =
        address <= UINT32_MAX && wasi->memory.store(wasi->memory.context, address, bytes, length);
    return is_stored ? OK : FAULT;
}

static uint32_t store32(Wasi *wasi, uint64_t address, uint32_t value) {
    return store(wasi, address, &value, sizeof value);
}

static uint32_t store64(Wasi *wasi, uint64_t address, uint64_t value) {
    return store(wasi, address, &value, sizeof value);
}

static int file(const Wasi *wasi, uint64_t number) {
    return number < WASI_MOST_FILES ? wasi->files[number] : -1;
}

static size_t chunk(uint64_t length) {
    return length < WASI_CHUNK_BYTES ? length : WASI_CHUNK_BYTES;
}

// The arguments and the environment are each a list of at most one text.

static uint32_t list_sizes(Wasi *wasi, const uint64_t *args, const char *text) {
    uint32_t error = store32(wasi, args[0], text != NULL);
    return error ? error : store32(wasi, args[1], text ? strlen(text) + 1 : 0);
}

static uint32_t list(Wasi *wasi, const uint64_t *args, const char *text) {
    if (!text) {
        return OK;
    }
    uint32_t error = store32(wasi, args[0], args[1]);
    return error ? error : store(wasi, args[1], text, chunk(strlen(text) + 1));
}

static uint32_t args_sizes_get(Wasi *wasi, const uint64_t *args) {
    return list_sizes(wasi, args, PROGRAM);
}

static uint32_t args_get(Wasi *wasi, const uint64_t *args) {
    return list(wasi, args, PROGRAM);
}

static uint32_t environ_sizes_get(Wasi *wasi, const uint64_t *args) {
    return list_sizes(wasi, args, wasi->variable);
}

static uint32_t environ_get(Wasi *wasi, const uint64_t *args) {
    return list(wasi, args, wasi->variable);
}

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * SECOND + time.tv_nsec;
}

// WASI's four clocks have the numbers of Linux's first four.
static uint32_t clock_res_get(Wasi *wasi, const uint64_t *args) {
    struct timespec step;
    bool is_read = args[0] < 4 && clock_getres((clockid_t)args[0], &step) == 0;
    return is_read ? store64(wasi, args[1], nanoseconds(step)) : INVALID;
}

static uint32_t clock_time_get(Wasi *wasi, const uint64_t *args) {
    struct timespec now;
    bool is_read = args[0] < 4 && clock_gettime((clockid_t)args[0], &now) == 0;
    return is_read ? store64(wasi, args[2], nanoseconds(now)) : INVALID;
}

// Files are always ready, so the only use of this is to sleep for a while.
static uint32_t poll_oneoff(Wasi *wasi, const uint64_t *args) {
    struct {
        uint64_t user_data, kind, clock, timeout, precision, flags;
    } wanted;
    if (!load(wasi, args[0], &wanted, sizeof wanted)) {
        return FAULT;
    }
    if (args[2] != 1 || (uint8_t)wanted.kind != 0 || (uint16_t)wanted.flags != 0) {
        return UNSUPPORTED;
    }
    struct timespec pause = {(time_t)(wanted.timeout / SECOND), (long)(wanted.timeout % SECOND)};
    nanosleep(&pause, NULL);
    uint64_t event[4] = {wanted.user_data};
    uint32_t error = store(wasi, args[1], event, sizeof event);
    return error ? error : store32(wasi, args[3], 1);
}

static uint32_t random_get(Wasi *wasi, const uint64_t *args) {
    uint8_t bytes[WASI_CHUNK_BYTES];
    for (uint64_t done = 0; done < args[1];) {
        ssize_t count = getrandom(bytes, chunk(args[1] - done), 0);
        uint32_t error = count < 0 ? last_error() : store(wasi, args[0] + done, bytes, count);
        if (error) {
            return error;
        }
        done += count;
    }
    return OK;
}

static uint32_t yield(Wasi *wasi, const uint64_t *args) {
    (void)wasi;
    (void)args;
    return OK;
}

static uint32_t fd_prestat_get(Wasi *wasi, const uint64_t *args) {
    const uint32_t folder_with_name_length[] = {0, 1};
    return args[0] == WORKING_DIR ? store(wasi, args[1], folder_with_name_length, 8) : BAD_FILE;
}

static uint32_t fd_prestat_dir_name(Wasi *wasi, const uint64_t *args) {
    return args[0] == WORKING_DIR && args[2] > 0 ? store(wasi, args[1], ".", 1) : BAD_FILE;
}

static uint64_t file_type(const struct stat *status) {
    enum { UNKNOWN = 0, FOLDER = 3, REGULAR = 4 };
    if (S_ISDIR(status->st_mode)) {
        return FOLDER;
    }
    return S_ISREG(status->st_mode) ? REGULAR : UNKNOWN;
}

static uint32_t fd_fdstat_get(Wasi *wasi, const uint64_t *args) {
    struct stat status;
    if (fstat(file(wasi, args[0]), &status) != 0) {
        return last_error();
    }
    uint64_t fields[] = {file_type(&status), ALL_RIGHTS, ALL_RIGHTS};
    return store(wasi, args[1], fields, sizeof fields);
}

static uint32_t fd_fdstat_set_flags(Wasi *wasi, const uint64_t *args) {
    return file(wasi, args[0]) < 0 ? BAD_FILE : UNSUPPORTED;
}

static uint32_t store_status(Wasi *wasi, int descriptor, uint64_t address) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return last_error();
    }
    uint64_t fields[] = {status.st_dev,
                         status.st_ino,
                         file_type(&status),
                         status.st_nlink,
                         status.st_size,
                         nanoseconds(status.st_atim),
                         nanoseconds(status.st_mtim),
                         nanoseconds(status.st_ctim)};
    return store(wasi, address, fields, sizeof fields);
}

static uint32_t fd_filestat_get(Wasi *wasi, const uint64_t *args) {
    return store_status(wasi, file(wasi, args[0]), args[1]);
}

// Moves one chunk, and gives its length or -1. A negative offset stands for the file's own.
static ssize_t move(Wasi *wasi, int descriptor, bool is_write, uint64_t address, size_t length,
                    off_t offset) {
    uint8_t bytes[WASI_CHUNK_BYTES];
    if (is_write) {
        errno = EFAULT;
        return load(wasi, address, bytes, length) ? write(descriptor, bytes, length) : -1;
    }
    ssize_t count =
        offset < 0 ? read(descriptor, bytes, length) : pread(descriptor, bytes, length, offset);
    if (count > 0 && store(wasi, address, bytes, count) != OK) {
        errno = EFAULT;
        return -1;
    }
    return count;
}

// The first three arguments are the file, its buffers, and how many those are.
static uint32_t transfer(Wasi *wasi, const uint64_t *args, bool is_write, off_t offset,
                         uint64_t result) {
    uint32_t total = 0;
    for (uint64_t index = 0; index < args[2]; index++) {
        struct {
            uint32_t address, length;
        } buffer;
        if (!load(wasi, args[1] + index * sizeof buffer, &buffer, sizeof buffer)) {
            return FAULT;
        }
        for (uint64_t done = 0; done < buffer.length;) {
            ssize_t count = move(wasi, file(wasi, args[0]), is_write, buffer.address + done,
                                 chunk(buffer.length - done), offset < 0 ? -1 : offset + total);
            if (count <= 0) {
                return count < 0 ? last_error() : store32(wasi, result, total);
            }
            done += count;
            total += count;
        }
    }
    return store32(wasi, result, total);
}

static uint32_t fd_read(Wasi *wasi, const uint64_t *args) {
    return transfer(wasi, args, false, -1, args[3]);
}

static uint32_t fd_pread(Wasi *wasi, const uint64_t *args) {
    return args[3] > INT64_MAX / 2 ? INVALID : transfer(wasi, args, false, (off_t)args[3], args[4]);
}

static uint32_t fd_write(Wasi *wasi, const uint64_t *args) {
    return transfer(wasi, args, true, -1, args[3]);
}

// WASI's three starting points have Linux's numbers.
static uint32_t fd_seek(Wasi *wasi, const uint64_t *args) {
    if (args[2] > SEEK_END) {
        return INVALID;
    }
    off_t offset = lseek(file(wasi, args[0]), (off_t)args[1], (int)args[2]);
    return offset < 0 ? last_error() : store64(wasi, args[3], offset);
}

static uint32_t fd_tell(Wasi *wasi, const uint64_t *args) {
    return fd_seek(wasi, (uint64_t[]){args[0], 0, SEEK_CUR, args[1]});
}

static uint32_t fd_close(Wasi *wasi, const uint64_t *args) {
    if (file(wasi, args[0]) < 0) {
        return BAD_FILE;
    }
    close(wasi->files[args[0]]);
    wasi->files[args[0]] = -1;
    return OK;
}

// The first four arguments are a folder, whether to follow a link, and a path with its length. To
// stay inside that folder, it takes no absolute path, `..` or link.
static int open_beneath(Wasi *wasi, const uint64_t *args, int flags) {
    char path[PATH_MAX];
    if (args[3] >= sizeof path || !load(wasi, args[2], path, args[3])) {
        errno = args[3] >= sizeof path ? ENAMETOOLONG : EFAULT;
        return -1;
    }
    path[args[3]] = '\0';
    // `openat2` would do this in one call, but Valgrind 3.19 does not know it.
    int folder = file(wasi, args[0]);
    int opened = -1;
    for (char *rest = path; rest;) {
        const char *name = strsep(&rest, "/");
        bool leaves = strcmp(name, "..") == 0 || (name == path && name[0] == '\0');
        int mode = (rest ? O_PATH | O_DIRECTORY : flags) | O_NOFOLLOW | O_CLOEXEC;
        int next = leaves ? -1 : openat(folder, name[0] ? name : ".", mode, 0666);
        int error = leaves ? EXDEV : errno;
        if (opened >= 0) {
            close(opened);
        }
        if (next < 0) {
            errno = error;
            return -1;
        }
        folder = opened = next;
    }
    return opened;
}

static uint32_t path_open(Wasi *wasi, const uint64_t *args) {
    uint32_t number = WORKING_DIR + 1;
    while (file(wasi, number) >= 0) {
        number++;
    }
    if (number == WASI_MOST_FILES) {
        return TOO_MANY_FILES;
    }
    int flags = (args[4] & 1 ? O_CREAT : 0) | (args[4] & 2 ? O_DIRECTORY : 0) |
                (args[4] & 4 ? O_EXCL : 0) | (args[4] & 8 ? O_TRUNC : 0) |
                (args[7] & 1 ? O_APPEND : 0);
    if (args[5] & RIGHT_TO_WRITE && !(flags & O_DIRECTORY)) {
        flags |= args[5] & RIGHT_TO_READ ? O_RDWR : O_WRONLY;
    }
    wasi->files[number] = open_beneath(wasi, args, flags);
    return wasi->files[number] < 0 ? last_error() : store32(wasi, args[8], number);
}

static uint32_t path_filestat_get(Wasi *wasi, const uint64_t *args) {
    int descriptor = open_beneath(wasi, args, O_PATH);
    if (descriptor < 0) {
        return last_error();
    }
    uint32_t error = store_status(wasi, descriptor, args[4]);
    close(descriptor);
    return error;
}

WasiFunction wasi_find(const char *name) {
#define ENTRY(function)                                                                            \
    { #function, function }
    static const struct {
        const char *name;
        WasiFunction function;
    } all[] = {
        ENTRY(args_get),        ENTRY(args_sizes_get), ENTRY(clock_res_get),
        ENTRY(clock_time_get),  ENTRY(environ_get),    ENTRY(environ_sizes_get),
        ENTRY(fd_close),        ENTRY(fd_fdstat_get),  ENTRY(fd_fdstat_set_flags),
        ENTRY(fd_filestat_get), ENTRY(fd_pread),       ENTRY(fd_prestat_dir_name),
        ENTRY(fd_prestat_get),  ENTRY(fd_read),        ENTRY(fd_seek),
        ENTRY(fd_tell),         ENTRY(fd_write),       ENTRY(path_filestat_get),
        ENTRY(path_open),       ENTRY(poll_oneoff),    ENTRY(random_get),
        {"sched_yield", yield},
    };
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        if (strcmp(all[i].name, name) == 0) {
            return all[i].function;
        }
    }
    return NULL;
}

bool wasi_lacks(const char *name) {
    return fail(name, "the guest calls this, and the adapter's WASI lacks it; use another engine");
}

bool wasi_open(Wasi *wasi, const Guest *guest, GuestMemory memory) {
    wasi->memory = memory;
    wasi->variable = guest->variable;
    for (int number = 0; number < WASI_MOST_FILES; number++) {
        bool is_stream = number < WORKING_DIR;
        wasi->files[number] = is_stream ? fcntl(guest->streams[number], F_DUPFD_CLOEXEC, 0) : -1;
    }
    wasi->files[WORKING_DIR] = open(guest->working_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return wasi->files[WORKING_DIR] >= 0 || fail(guest->working_dir, strerror(errno));
}

void wasi_close(Wasi *wasi) {
    for (uint64_t number = 0; wasi->memory.load && number < WASI_MOST_FILES; number++) {
        fd_close(wasi, &number);
    }
}
