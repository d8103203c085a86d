#include "base/file.h"

#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

tmill_status tmill__make_path(tmill__path out, tmill_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(out, PATH_MAX, format, arguments);
    va_end(arguments);
    if (size >= 0 && size < PATH_MAX) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_LIMIT, out, TMILL_NO_OFFSET, "the path is longer than %d bytes", PATH_MAX - 1);
}

bool tmill__ends_with(const char *text, const char *ending) {
    size_t size = strlen(text), tail = strlen(ending);
    return size >= tail && !strcasecmp(text + size - tail, ending);
}

int tmill__open_quickly(int folder, const char *name) {
    return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a named pipe must not hang us */
}

/* The time of the last change of status would also count a new link, or a move to tape. */
static tmill__stamp stamp_of(const struct stat *about, uint64_t *size) {
    const uint64_t facts[] = {about->st_ino, (uint64_t)about->st_size, (uint64_t)about->st_mtim.tv_sec,
                              (uint64_t)about->st_mtim.tv_nsec};
    uint64_t hash = 0;
    for (size_t i = 0; i < TMILL_COUNT(facts); i++) hash = tmill__hash(hash ^ facts[i]);
    if (size) *size = S_ISREG(about->st_mode) ? (uint64_t)about->st_size : 0;
    return S_ISREG(about->st_mode) ? TMILL_MAX(hash, TMILL_NO_FILE + 1) : TMILL_NO_FILE;
}

tmill__stamp tmill__stamp_at(int folder, const char *name, uint64_t *size) {
    struct stat about;
    return stamp_of(fstatat(folder, name, &about, 0) ? &(struct stat){0} : &about, size);
}

tmill_status tmill__check_stamp(tmill__stamp *stamp, tmill__stamp found, const char *path, tmill_error *err) {
    tmill__stamp known = 0;
    if (__atomic_compare_exchange_n(stamp, &known, found, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED) || known == found)
        return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_IO, path, TMILL_NO_OFFSET, "the file %s since the trace was opened",
                       found == TMILL_NO_FILE ? "has been removed" : "has changed");
}

tmill_status tmill__open_input(const char *path, tmill__stamp *stamp, int *fd, uint64_t *size, tmill_error *err) {
    struct stat about = {0};
    *fd = tmill__open_quickly(AT_FDCWD, path);
    if (*fd >= 0 && !size) return TMILL_OK;
    if (*fd < 0 && errno != ENOENT && errno != ENOTDIR) return tmill__fail_system(err, path, "cannot open");
    tmill_status status = *fd >= 0 && fstat(*fd, &about) ? tmill__fail_system(err, path, "cannot open")
                                                         : tmill__check_stamp(stamp, stamp_of(&about, size), path, err);
    if (status == TMILL_OK && S_ISREG(about.st_mode)) return TMILL_OK;
    if (status == TMILL_OK)
        status = tmill__fail(err, TMILL_ERR_DAMAGED, path, 0, *fd < 0 ? "the file is missing" : "not a regular file");
    if (*fd >= 0) close(*fd);
    *fd = -1;
    return status;
}

tmill_status tmill__read_at(int fd, const char *path, void *out, size_t size, uint64_t offset, tmill_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR) return tmill__fail_system(err, path, "cannot read");
        if (got == 0) return tmill__fail(err, TMILL_ERR_DAMAGED, path, offset + done, "the file ends too early");
        if (got > 0) done += (size_t)got;
    }
    return TMILL_OK;
}

/* POSIX_FADV_WILLNEED could reach further ahead, but Linux fills the cache page by page for it, which costs more than
 * it gains. Its own read-ahead takes large folios. */
void tmill__expect_sequential(int fd) { (void)posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL); }

/* The bytes are really read. sendfile() to /dev/null would copy nothing, but in a virtual machine the first touch of a
 * fresh page is slow too, and that would be left to the thread that computes. */
void tmill__prefetch(int folder, const char *name, uint64_t offset, uint64_t size) {
    enum { PIECE = 128 << 10, CACHE_LINE = 64 };
    const int fd = tmill__open_quickly(folder, name);
    if (fd < 0) return;
    void *piece = aligned_alloc(CACHE_LINE, PIECE);
    tmill__expect_sequential(fd);
    for (uint64_t done = 0; piece && done < size; done += PIECE)
        if (pread(fd, piece, TMILL_MIN(size - done, PIECE), (off_t)(offset + done)) < PIECE) break;
    free(piece);
    close(fd);
}

/* A write sets the time before it changes a byte, so looking afterwards leaves no gap. */
tmill_status tmill__read_input(int fd, const char *path, tmill__stamp stamp, void *out, size_t size, uint64_t offset,
                               tmill_error *err) {
    struct stat about;
    tmill_status status = tmill__read_at(fd, path, out, size, offset, err);
    if (fstat(fd, &about)) return tmill__fail_system(err, path, "cannot read");
    tmill_status same = tmill__check_stamp(&stamp, stamp_of(&about, NULL), path, err);
    return same == TMILL_OK ? status : same;
}

tmill_status tmill__read_file(const char *path, size_t most, tmill__buffer *out, tmill_error *err) {
    return tmill__read_stamped_file(path, &(tmill__stamp){0}, most, out, err);
}

tmill_status tmill__read_stamped_file(const char *path, tmill__stamp *stamp, size_t most, tmill__buffer *out,
                                      tmill_error *err) {
    int fd = -1;
    uint64_t size = 0;
    out->count = 0;
    tmill_status status = tmill__open_input(path, stamp, &fd, &size, err);
    if (status != TMILL_OK) return status;
    size = TMILL_MIN(size, most);
    char *room = tmill__buffer_room(out, size);
    const tmill__stamp known = __atomic_load_n(stamp, __ATOMIC_RELAXED);
    status = room ? tmill__read_input(fd, path, known, room, size, 0, err) : tmill__no_memory(err);
    if (status == TMILL_OK) out->count = size;
    close(fd);
    return status;
}

tmill_status tmill__write_all(int fd, const char *path, const void *bytes, size_t size, tmill_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t put = write(fd, (const char *)bytes + done, size - done);
        if (put < 0 && errno != EINTR) return tmill__fail_system(err, path, "cannot write");
        if (put > 0) done += (size_t)put;
    }
    return TMILL_OK;
}

tmill_status tmill__close_output(int *fd, const char *path, tmill_error *err) {
    int closing = *fd;
    *fd = -1;
    return closing >= 0 && close(closing) ? tmill__fail_system(err, path, "cannot write") : TMILL_OK;
}
