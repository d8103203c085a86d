/* Defining allocates, so nothing is defined within a signal handler: a file that is opened there has no handle. */
#include "tracer/posixio/handles.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MPI_IO_PARADIGM, POSIX_PARADIGM };
enum { UNKNOWN, NO_FILE, FIRST_HANDLE };

static atomic_uint states[1 << 20]; /* by descriptor: one of the above, or FIRST_HANDLE plus the handle */
static atomic_uint most_used;

static unsigned state_of(int fd) { return (size_t)fd < TMILL_COUNT(states) ? states[fd] : NO_FILE; }

static void set_state(int fd, unsigned state) {
    if ((size_t)fd >= TMILL_COUNT(states)) return;
    states[fd] = state;
    for (unsigned most = most_used;
         most < (unsigned)fd && !atomic_compare_exchange_weak(&most_used, &most, (unsigned)fd);)
        continue;
}

static bool holds_data(int fd) {
    struct stat file;
    int saved = errno;
    const bool holds = !fstat(fd, &file) && (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode));
    errno = saved;
    return holds;
}

bool io_is_file(int fd) { return state_of(fd) == UNKNOWN ? holds_data(fd) : state_of(fd) != NO_FILE; }

static uint32_t define_file(const char *path) {
    return tmill__tracer_define(TMILL_DEF_IO_REGULAR_FILE,
                                &(tmill__def_io_regular_file){0, tmill__tracer_string(path), TMILL_NONE32});
}

typedef struct {
    uint32_t handle, access, status;
} description;

static unsigned flag_if(int flags, int bits, unsigned flag) { return (flags & bits) == bits ? flag : 0; }

/* The kernel knows the file's whole path, however it was opened. */
static description define_handle(int fd, const char *name, bool was_open) {
    char link[32], path[PATH_MAX];
    int saved = errno;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    const ssize_t size = holds_data(fd) ? readlink(link, path, sizeof path - 1) : 0;
    const int flags = fcntl(fd, F_GETFL);
    path[TMILL_MAX(size, 0)] = '\0';
    errno = saved;
    tmill__def_io_handle record = {.name = tmill__tracer_string(name ? name : path),
                                   .file = *path || name ? define_file(*path ? path : name) : TMILL_NONE32,
                                   .io_paradigm = POSIX_PARADIGM,
                                   .io_handle_flags = was_open ? TMILL_HANDLE_FLAG_PRE_CREATED : 0,
                                   .comm = TMILL_NONE32,
                                   .parent = TMILL_NONE32};
    const description made = {tmill__tracer_define(TMILL_DEF_IO_HANDLE, &record),
                              (flags & O_ACCMODE) == O_RDONLY   ? TMILL_ACCESS_READ_ONLY
                              : (flags & O_ACCMODE) == O_WRONLY ? TMILL_ACCESS_WRITE_ONLY
                                                                : TMILL_ACCESS_READ_WRITE,
                              flag_if(flags, O_APPEND, TMILL_STATUS_FLAG_APPEND) |
                                  flag_if(flags, O_NONBLOCK, TMILL_STATUS_FLAG_NON_BLOCKING) |
                                  flag_if(flags, O_SYNC, TMILL_STATUS_FLAG_SYNC) |
                                  flag_if(flags, O_DSYNC, TMILL_STATUS_FLAG_DATA_SYNC) |
                                  flag_if(flags, O_DIRECT, TMILL_STATUS_FLAG_AVOID_CACHING)};
    if (made.handle == TMILL_NONE32) return made;
    if (was_open)
        tmill__tracer_define(TMILL_DEF_IO_PRE_CREATED_HANDLE_STATE,
                             &(tmill__def_io_pre_created_handle_state){made.handle, made.access, made.status});
    set_state(fd, FIRST_HANDLE + made.handle);
    return made;
}

void io_start_handles(void) {
    static const char *const streams[] = {"STDIN_FILENO", "STDOUT_FILENO", "STDERR_FILENO"};
    tmill__def_io_paradigm paradigm = {
        POSIX_PARADIGM,        tmill__tracer_string("POSIX"), tmill__tracer_string("POSIX I/O"),
        TMILL_IO_CLASS_SERIAL, TMILL_IO_PARADIGM_FLAG_OS,     0};
    int saved = errno;
    /* OTF2 wants ids from 0 and in order, so this one comes first whether or not the MPI module defines it too. */
    const uint32_t mpi_io = tmill__tracer_string("MPI-IO");
    tmill__tracer_define(TMILL_DEF_IO_PARADIGM,
                         &(tmill__def_io_paradigm){MPI_IO_PARADIGM, mpi_io, mpi_io, TMILL_IO_CLASS_PARALLEL, 0, 0});
    tmill__tracer_define(TMILL_DEF_IO_PARADIGM, &paradigm);
    for (int fd = 0; fd < (int)TMILL_COUNT(streams); fd++)
        if (fcntl(fd, F_GETFD) >= 0) define_handle(fd, streams[fd], true);
    errno = saved;
}

uint32_t io_handle_of(tracer_thread *thread, int fd) {
    if (state_of(fd) == UNKNOWN) {
        if (!holds_data(fd))
            set_state(fd, NO_FILE);
        else if (!tmill__tracer_in_signal_handler(thread))
            define_handle(fd, NULL, true);
    }
    const unsigned state = state_of(fd);
    return state >= FIRST_HANDLE ? state - FIRST_HANDLE : TMILL_NONE32;
}

/* After vfork(), a child's descriptors are its own, and the table is still its parent's. */
static bool forget(int fd) {
    if (fd < 0 || !tmill__tracer_in_program()) return false;
    if (state_of(fd) != UNKNOWN) set_state(fd, UNKNOWN);
    return true;
}

void io_forget(unsigned first, unsigned last) {
    if (!tmill__tracer_in_program()) return;
    for (unsigned fd = first; fd <= TMILL_MIN(last, most_used); fd++) states[fd] = UNKNOWN;
}

void io_opened(tracer_thread *thread, int fd, int flags) {
    if (!forget(fd) || !thread || !holds_data(fd) || tmill__tracer_in_signal_handler(thread)) return;
    const description made = define_handle(fd, NULL, false);
    if (made.handle == TMILL_NONE32) return;
    TRACER_EVENT(thread, tracer_now(), IO_CREATE_HANDLE, made.handle, made.access,
                 flag_if(flags, O_CREAT, TMILL_CREATION_FLAG_CREATE) |
                     flag_if(flags, O_TRUNC, TMILL_CREATION_FLAG_TRUNCATE) |
                     flag_if(flags, O_EXCL, TMILL_CREATION_FLAG_EXCLUSIVE),
                 made.status | flag_if(flags, O_CLOEXEC, TMILL_STATUS_FLAG_CLOSE_ON_EXEC));
}

void io_duplicated(tracer_thread *thread, int from, int to) {
    if (from == to || to < 0 || !tmill__tracer_in_program()) return;
    io_closing(thread, to);
    const uint32_t original = thread ? io_handle_of(thread, from) : TMILL_NONE32;
    if (original == TMILL_NONE32 || !holds_data(to) || tmill__tracer_in_signal_handler(thread)) return;
    const description made = define_handle(to, NULL, false);
    if (made.handle != TMILL_NONE32)
        TRACER_EVENT(thread, tracer_now(), IO_DUPLICATE_HANDLE, original, made.handle, made.status);
}

void io_closing(tracer_thread *thread, int fd) {
    const unsigned state = state_of(fd);
    if (forget(fd) && thread && state >= FIRST_HANDLE)
        TRACER_EVENT(thread, tracer_now(), IO_DESTROY_HANDLE, state - FIRST_HANDLE);
}
