#include "base/file.h"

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
    return size >= tail && !strcmp(text + size - tail, ending);
}

int tmill__open_quickly(int folder, const char *name) {
    return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a named pipe must not hang us */
}

tmill_status tmill__open_input(const char *path, int *fd, uint64_t *size, tmill_error *err) {
    struct stat about;
    *fd = tmill__open_quickly(AT_FDCWD, path);
    if (*fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return tmill__fail(err, TMILL_ERR_DAMAGED, path, 0, "the file is missing");
    if (*fd < 0) return tmill__fail_system(err, path, "cannot open");
    if (fstat(*fd, &about) || !S_ISREG(about.st_mode)) {
        close(*fd);
        *fd = -1;
        return tmill__fail(err, TMILL_ERR_DAMAGED, path, 0, "not a regular file");
    }
    if (size) *size = (uint64_t)about.st_size;
    return TMILL_OK;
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

tmill_status tmill__read_file(const char *path, size_t most, tmill__buffer *out, tmill_error *err) {
    int fd = -1;
    uint64_t size = 0;
    out->count = 0;
    tmill_status status = tmill__open_input(path, &fd, &size, err);
    if (status != TMILL_OK) return status;
    size = TMILL_MIN(size, most);
    char *room = tmill__buffer_room(out, size);
    status = room ? tmill__read_at(fd, path, room, size, 0, err) : tmill__no_memory(err);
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
