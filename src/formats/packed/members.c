#include "formats/packed/members.h"

#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a file or a folder costs even when it is empty, and how deep members may lie. */
enum { ENTRY_BYTES = 4096, MOST_LEVELS = 64 };

tmill_status tmill__charge_unpacked(tmill__unpacking *self, uint64_t bytes, tmill_error *err) {
    if (bytes > self->allowance)
        return tmill__fail(err, TMILL_ERR_LIMIT, self->copy->root, TMILL_NO_OFFSET,
                           "it unpacks to more than 256 MiB plus 1024 times its size, which is the limit; if that is "
                           "as it should be, unpack it yourself");
    self->allowance -= bytes;
    return TMILL_OK;
}

tmill_status tmill__member_path(const char *root, const char *name, tmill__path out, tmill_error *err) {
    tmill__path parts;
    tmill_status status = tmill__make_path(out, err, "%s/%s", root, name);
    if (status != TMILL_OK) return status;
    char *const top = out + strlen(root), *end = top, *rest = memcpy(parts, name, strlen(name) + 1);
    unsigned levels = 0;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (!strcmp(part, "__MACOSX") || !strcmp(part, ".DS_Store") || !strncmp(part, "._", 2)) {
            end = top;
            break;
        }
        if (!strcmp(part, "..")) {
            end = top;
            levels = 0;
        } else if (*part && strcmp(part, ".") != 0) {
            end = stpcpy(stpcpy(end, "/"), part);
            levels++;
        }
    }
    if (end == top) out[0] = '\0';
    if (levels <= MOST_LEVELS) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_LIMIT, root, TMILL_NO_OFFSET,
                       "a member lies more than %d levels deep, which is the limit", MOST_LEVELS);
}

static tmill_status cannot_write(const char *path, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_IO, path, TMILL_NO_OFFSET, "cannot unpack it in %s (TMPDIR names another): %s",
                       tmill__tmpdir(), strerror(errno));
}

/* A failure to make a folder shows when the path is used. */
static tmill_status make_room(tmill__unpacking *self, char *path, tmill_error *err) {
    uint64_t entries = 1;
    if (unlink(path) && errno == ENOENT) {
        for (char *slash = path + strlen(self->copy->folder); (slash = strchr(slash + 1, '/'));) {
            *slash = '\0';
            entries += !mkdir(path, 0700);
            *slash = '/';
        }
    }
    return tmill__charge_unpacked(self, entries * ENTRY_BYTES, err);
}

tmill_status tmill__create_member(tmill__unpacking *self, char *path, int *fd, tmill_error *err) {
    tmill_status status = make_room(self, path, err);
    *fd = status == TMILL_OK ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    return status == TMILL_OK && *fd < 0 ? cannot_write(path, err) : status;
}

/* If the target is not there, whichever reader needs the file says that it is missing. */
tmill_status tmill__link_member(tmill__unpacking *self, char *path, const char *target, tmill_error *err) {
    if (!strcmp(path, target)) return TMILL_OK; /* tar stores a file that it is given twice as a link to itself */
    tmill_status status = make_room(self, path, err);
    return status == TMILL_OK && link(target, path) && errno != ENOENT ? cannot_write(path, err) : status;
}

tmill_status tmill__write_member(int fd, const char *path, const void *bytes, size_t size, tmill_error *err) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0) return cannot_write(path, err);
        done += (size_t)written;
    }
    return TMILL_OK;
}
