/* Preloaded, it numbers the steps that a program takes with its files, so that a test can step in at any of them.
 *
 *   FAULT_LOG=FILE   gets a line for each step: its kind and its path
 *   FAULT_ONLY=TEXT  counts only the steps whose line has this in it
 *   FAULT_AT=N       before step N, the process gets
 *   FAULT_SIGNAL=S   this signal
 *   FAULT_FULL=N     the disk is full from step N on
 *
 * The program sees one core, so the steps are the same in each run unless it is told to use more threads. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for RTLD_NEXT */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : LONG_MAX;
}

/* The file is `name` in the folder `fd`, or without a name `fd` itself. Gives the steps since the disk filled up. */
static long step(const char *kind, int fd, const char *name) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static long steps, log = -1;
    char link[32], path[PATH_MAX] = "", line[2 * PATH_MAX];
    snprintf(link, sizeof link, fd == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", fd);
    if (*name != '/' && readlink(link, path, sizeof path - 1) < 0) *path = '\0';
    int size = snprintf(line, sizeof line, "%s %s%s%s\n", kind, path, *path && *name ? "/" : "", name);
    const char *only = getenv("FAULT_ONLY");
    if (only && !strstr(line, only)) return -1;
    pthread_mutex_lock(&lock);
    long number = steps++;
    if (!number) log = syscall(SYS_openat, AT_FDCWD, getenv("FAULT_LOG"), O_WRONLY | O_CREAT | O_TRUNC, 0666);
    syscall(SYS_write, log, line, size);
    if (number == setting("FAULT_AT")) raise((int)setting("FAULT_SIGNAL"));
    pthread_mutex_unlock(&lock);
    return number - setting("FAULT_FULL");
}

static bool no_room(bool full) {
    if (full) errno = ENOSPC;
    return full;
}

static bool cannot_create(const char *path) {
    return access(path, F_OK) && no_room(step("create", AT_FDCWD, path) >= 0);
}

/* Bytes that a file has already can be written again. */
static bool cannot_grow(int fd, off64_t end) {
    struct stat64 about;
    return fd > STDERR_FILENO && !REAL(fstat64)(fd, &about) && S_ISREG(about.st_mode) && end > about.st_size &&
           no_room(step("write", fd, "") >= 0);
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cores) {
    CPU_ZERO_S(size, cores);
    CPU_SET_S(0, size, cores);
    return 0;
}

int openat64(int folder, const char *name, int flags, ...) {
    step("open", folder, name);
    return REAL(openat64)(folder, name, flags, 0666);
}

int fstat64(int fd, struct stat64 *about) { return step("look", fd, ""), REAL(fstat64)(fd, about); }

int fstatat64(int folder, const char *name, struct stat64 *about, int flags) {
    return step("look", folder, name), REAL(fstatat64)(folder, name, about, flags);
}

ssize_t pread64(int fd, void *out, size_t size, off64_t at) {
    return step("read", fd, ""), REAL(pread64)(fd, out, size, at);
}

int open64(const char *path, int flags, ...) {
    return flags & O_CREAT && cannot_create(path) ? -1 : REAL(open64)(path, flags, 0666);
}

int mkdir(const char *path, mode_t mode) { return cannot_create(path) ? -1 : REAL(mkdir)(path, mode); }
char *mkdtemp(char *path) { return cannot_create(path) ? NULL : REAL(mkdtemp)(path); }
int mkostemp64(char *path, int flags) { return cannot_create(path) ? -1 : REAL(mkostemp64)(path, flags); }

ssize_t write(int fd, const void *bytes, size_t size) {
    return size && cannot_grow(fd, LONG_MAX) ? -1 : REAL(write)(fd, bytes, size);
}

ssize_t writev(int fd, const struct iovec *pieces, int count) {
    return pieces->iov_len && cannot_grow(fd, LONG_MAX) ? -1 : REAL(writev)(fd, pieces, count);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t at) {
    return cannot_grow(fd, at + (off64_t)size) ? -1 : REAL(pwrite64)(fd, bytes, size, at);
}

/* Only one fails, since a name that moves back has its room. */
int rename(const char *from, const char *to) {
    return !access(from, F_OK) && no_room(step("rename", AT_FDCWD, to) == 0) ? -1 : REAL(rename)(from, to);
}

/* A network file system may tell of a full disk only here. */
int close(int fd) {
    bool full = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY && step("close", fd, "") >= 0;
    return REAL(close)(fd) || no_room(full) ? -1 : 0;
}
