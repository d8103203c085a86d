/* Files are written under `new/` in a hidden folder on the same file system as their destination. If the destination
 * folder does not exist, the commit is one rename. Otherwise it first moves the earlier output aside into the hidden
 * folder, and then moves each new file into place. If a move fails, those before it are undone in reverse order.
 * Output for a pipe or a device is staged in the temporary folder, and the commit copies it there. */
#include "base/stage.h"

#include "base/scratch.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static bool is_dot(const char *name) { return !strcmp(name, ".") || !strcmp(name, ".."); }

tmill_status tmill__stage_open(tmill__stage *stage, const char *folder, bool force, tmill_error *err) {
    tmill__path nearest, path;
    struct stat about;
    *stage = (tmill__stage){.force = force};
    tmill_status status = tmill__make_path(stage->folder, err, "%s", folder);
    if (status != TMILL_OK) return status;
    /* The nearest folder that exists is on the right file system for a rename. */
    const char *home = memcpy(nearest, stage->folder, sizeof nearest);
    while (stat(home, &about)) {
        if (errno != ENOENT || is_dot(home)) return tmill__fail_system(err, folder, "cannot write there");
        home = dirname(nearest);
    }
    if (!S_ISDIR(about.st_mode))
        return tmill__fail(err, TMILL_ERR_IO, home, TMILL_NO_OFFSET, "this is a file, and the output needs a folder");
    if (!tmill__make_scratch_folder(home, ".tracemill-", stage->hidden))
        return tmill__fail_system(err, folder, "cannot write there");
    status = tmill__make_path(path, err, "%s/new", stage->hidden);
    if (status == TMILL_OK && mkdir(path, 0777)) status = tmill__fail_system(err, folder, "cannot write there");
    return status;
}

static bool is_standard_output(const char *path) {
    struct stat link, target, out;
    return !lstat(path, &link) && S_ISLNK(link.st_mode) && !stat(path, &target) && !fstat(STDOUT_FILENO, &out) &&
           target.st_dev == out.st_dev && target.st_ino == out.st_ino;
}

bool tmill__is_stream(const char *path) {
    struct stat about;
    return !stat(path, &about) && (S_ISFIFO(about.st_mode) || S_ISCHR(about.st_mode) || is_standard_output(path));
}

tmill_status tmill__stage_open_stream(tmill__stage *stage, const char *folder, const char *name, tmill_error *err) {
    tmill_status status = tmill__stage_open(stage, tmill__tmpdir(), false, err);
    if (status == TMILL_OK) status = tmill__make_path(stage->folder, err, "%s", folder);
    snprintf(stage->stream, sizeof stage->stream, "%s", name);
    return status;
}

tmill_status tmill__stage_claim(tmill__stage *stage, const char *name, tmill_error *err) {
    tmill__path path;
    struct stat about;
    tmill_status status = tmill__make_path(path, err, "%s/%s", stage->folder, name);
    if (status != TMILL_OK || lstat(path, &about)) return status;
    if (S_ISLNK(about.st_mode) ? !stat(path, &about) && (!S_ISREG(about.st_mode) || is_standard_output(path))
                               : !S_ISREG(about.st_mode))
        return tmill__fail(err, TMILL_ERR_IO, path, TMILL_NO_OFFSET, "this is in the way, and is not a regular file");
    if (!stage->force) return tmill__fail(err, TMILL_ERR_EXISTS, path, TMILL_NO_OFFSET, "it already exists");
    return tmill__pool_add_text(&stage->earlier, name) == TMILL_ABSENT ? tmill__no_memory(err) : TMILL_OK;
}

tmill_status tmill__stage_claim_all(tmill__stage *stage, const char *subfolder, bool (*is_ours)(const char *name),
                                    tmill_error *err) {
    tmill__path path;
    tmill_status status = tmill__make_path(path, err, "%s/%s", stage->folder, subfolder);
    DIR *listing = status == TMILL_OK ? opendir(path) : NULL;
    if (!listing) return status;
    for (struct dirent *entry; status == TMILL_OK && (entry = readdir(listing));) {
        if (!is_ours(entry->d_name)) continue;
        status = tmill__make_path(path, err, "%s/%s", subfolder, entry->d_name);
        if (status == TMILL_OK) status = tmill__stage_claim(stage, path, err);
    }
    closedir(listing);
    return status;
}

/* Creates the folders above `path`; a failure shows when the path is used. */
static void make_parents(char *path) {
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        if (!slash[strspn(slash, "/")]) break;
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

tmill_status tmill__stage_create(const tmill__stage *stage, const char *name, tmill__output *out, tmill_error *err) {
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    tmill__path path;
    out->fd = -1;
    out->size = 0;
    tmill_status status = tmill__make_path(out->shown, err, "%s/%s", stage->folder, name);
    if (status == TMILL_OK) status = tmill__make_path(path, err, "%s/new/%s", stage->hidden, name);
    if (status != TMILL_OK) return status;
    out->fd = open(path, flags, 0666);
    if (out->fd < 0 && errno == ENOENT) {
        char *slash = strrchr(path, '/');
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
        out->fd = open(path, flags, 0666);
    }
    return out->fd < 0 ? tmill__fail_system(err, out->shown, "cannot create") : TMILL_OK;
}

tmill_status tmill__output_write_pieces(tmill__output *output, tmill__buffer *pieces, size_t count, tmill_error *err) {
    assert(count <= TMILL_MAX_PIECES);
    struct iovec vectors[TMILL_MAX_PIECES];
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].failed) return tmill__no_memory(err);
        vectors[i] = (struct iovec){pieces[i].at, pieces[i].count};
        output->size += pieces[i].count;
        pieces[i].count = 0;
    }
    ssize_t written = writev(output->fd, vectors, (int)count);
    size_t done = written < 0 ? 0 : (size_t)written;
    tmill_status status = TMILL_OK;
    /* Writing whatever is left either works or meets the error again. */
    for (size_t i = 0; status == TMILL_OK && i < count; done -= TMILL_MIN(done, vectors[i].iov_len), i++)
        if (done < vectors[i].iov_len)
            status = tmill__write_all(output->fd, output->shown, pieces[i].at + done, vectors[i].iov_len - done, err);
    return status;
}

tmill_status tmill__output_write(tmill__output *output, tmill__buffer *bytes, tmill_error *err) {
    return tmill__output_write_pieces(output, bytes, 1, err);
}

tmill_status tmill__output_close(tmill__output *output, tmill_error *err) {
    return tmill__close_output(&output->fd, output->shown, err);
}

tmill_status tmill__stage_write(const tmill__stage *stage, const char *name, tmill__buffer *bytes, tmill_error *err) {
    tmill__output output;
    tmill_status status = tmill__stage_create(stage, name, &output, err);
    if (status == TMILL_OK) status = tmill__output_write(&output, bytes, err);
    tmill_status closed = tmill__output_close(&output, status == TMILL_OK ? err : NULL);
    return status == TMILL_OK ? closed : status;
}

tmill_status tmill__stage_scratch(const tmill__stage *stage, int *fd, tmill_error *err) {
    *fd = tmill__open_scratch_file(stage->hidden);
    return *fd < 0 ? tmill__fail_system(err, stage->folder, "cannot create a scratch file") : TMILL_OK;
}

tmill_status tmill__stage_rename(const tmill__stage *stage, const char *from, const char *to, size_t *renamed,
                                 tmill_error *err) {
    tmill__path old_path, new_path;
    tmill_status status = tmill__make_path(old_path, err, "%s/new/%s", stage->hidden, from);
    if (status == TMILL_OK) status = tmill__make_path(new_path, err, "%s/new/%s", stage->hidden, to);
    if (status != TMILL_OK) return status;
    if (rename(old_path, new_path))
        return errno == ENOENT ? TMILL_OK : tmill__fail_system(err, stage->folder, "cannot write there");
    ++*renamed;
    return TMILL_OK;
}

/* A file that replaces another is open to the same people. If it cannot have the same group, its group gets nothing. */
static tmill_status keep_permissions(int folder, const char *name, const char *earlier, tmill_error *err) {
    struct stat about;
    if (stat(earlier, &about)) return TMILL_OK;
    const mode_t mode = about.st_mode & (fchownat(folder, name, (uid_t)-1, about.st_gid, 0) ? 0707 : 0777);
    const bool kept = !fchmodat(folder, name, mode, 0) || errno == EPERM || errno == ENOTSUP; /* as on FAT */
    return kept ? TMILL_OK : tmill__fail_system(err, earlier, "cannot keep the permissions");
}

/* Lists what has to move: each staged entry under `prefix`, or its contents where its folder exists already. */
static tmill_status list_moves(tmill__stage *stage, const char *prefix, tmill__pool *moves, tmill_error *err) {
    tmill__path name, path;
    tmill_status status = tmill__make_path(path, err, "%s/new/%s", stage->hidden, prefix);
    if (status != TMILL_OK) return status;
    DIR *listing = opendir(path);
    if (!listing) return tmill__fail_system(err, path, "cannot list");
    for (struct dirent *entry; status == TMILL_OK && (entry = readdir(listing));) {
        struct stat staged, present;
        if (is_dot(entry->d_name)) continue;
        bool folder = !fstatat(dirfd(listing), entry->d_name, &staged, 0) && S_ISDIR(staged.st_mode);
        status = tmill__make_path(name, err, "%s%s%s", prefix, entry->d_name, folder ? "/" : "");
        if (status == TMILL_OK) status = tmill__make_path(path, err, "%s/%s", stage->folder, name);
        if (status != TMILL_OK) break;
        if (folder && !stat(path, &present)) {
            status = list_moves(stage, name, moves, err);
            continue;
        }
        if (!folder) status = tmill__stage_claim(stage, name, err);
        if (!folder && status == TMILL_OK) status = keep_permissions(dirfd(listing), entry->d_name, path, err);
        if (status == TMILL_OK && tmill__pool_add_text(moves, name) == TMILL_ABSENT) status = tmill__no_memory(err);
    }
    closedir(listing);
    return status;
}

/* Moves file `i` of `names` out of the way if they are the earlier ones, and otherwise into place; or back. */
static tmill_status move(const tmill__stage *stage, const tmill__pool *names, uint32_t i, bool undo, tmill_error *err) {
    tmill__path inside, outside;
    const char *name = tmill__pool_text(names, i), *leaf = strrchr(name, '/');
    bool earlier = names == &stage->earlier;
    tmill_status status =
        earlier ? tmill__make_path(inside, err, "%s/old-%u-%.200s", stage->hidden, i, leaf ? leaf + 1 : name)
                : tmill__make_path(inside, err, "%s/new/%s", stage->hidden, name);
    if (status == TMILL_OK) status = tmill__make_path(outside, err, "%s/%s", stage->folder, name);
    if (status != TMILL_OK) return status;
    if (earlier != undo ? rename(outside, inside) : rename(inside, outside))
        return tmill__fail_system(err, outside, "cannot replace");
    return TMILL_OK;
}

/* Moves all of `names` and then all of `then`, which may be NULL; or none. */
static tmill_status move_all(tmill__stage *stage, const tmill__pool *names, const tmill__pool *then, tmill_error *err) {
    tmill_status status = TMILL_OK;
    uint32_t done = 0;
    while (done < tmill__pool_count(names) && (status = move(stage, names, done, false, err)) == TMILL_OK) done++;
    if (status == TMILL_OK && then) status = move_all(stage, then, NULL, err);
    while (status != TMILL_OK && done)
        if (move(stage, names, --done, true, NULL) != TMILL_OK && names == &stage->earlier) stage->holds_earlier = true;
    if (!stage->holds_earlier) return status;
    return tmill__fail(err, TMILL_ERR_IO, stage->hidden, TMILL_NO_OFFSET,
                       "the output could not be replaced, nor the earlier one put back; its files are kept here");
}

/* Waits only a while for a pipe's reader, since nothing could interrupt a plain open(). */
static int open_stream(const char *path) {
    enum { NAPS = 1000, NAP_MICROSECONDS = 10000 };
    if (is_standard_output(path)) return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    for (int naps = 0;; naps++, usleep(NAP_MICROSECONDS)) {
        const int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (fd >= 0) fcntl(fd, F_SETFL, 0);
        if (fd >= 0 || errno != ENXIO || naps == NAPS) return fd;
    }
}

static tmill_status copy_to_stream(const tmill__stage *stage, tmill_error *err) {
    tmill__path staged, path;
    char bytes[1 << 16];
    int from = -1;
    uint64_t size = 0;
    tmill_status status = tmill__make_path(staged, err, "%s/new/%s", stage->hidden, stage->stream);
    if (status == TMILL_OK) status = tmill__make_path(path, err, "%s/%s", stage->folder, stage->stream);
    if (status == TMILL_OK) status = tmill__open_input(staged, &(tmill__stamp){0}, &from, &size, err);
    if (status != TMILL_OK) return status;
    const int to = open_stream(path);
    if (to < 0) status = tmill__fail_system(err, path, "cannot write");
    for (uint64_t done = 0; status == TMILL_OK && done < size; done += sizeof bytes) {
        const size_t count = TMILL_MIN(size - done, sizeof bytes);
        status = tmill__read_at(from, staged, bytes, count, done, err);
        if (status == TMILL_OK) status = tmill__write_all(to, path, bytes, count, err);
    }
    if (to >= 0) close(to);
    close(from);
    return status;
}

/* Removes the subfolders that held nothing but earlier output. */
static void remove_emptied(const tmill__stage *stage) {
    tmill__path path;
    for (uint32_t i = 0; i < tmill__pool_count(&stage->earlier); i++) {
        const char *name = tmill__pool_text(&stage->earlier, i);
        if (strchr(name, '/') && tmill__make_path(path, NULL, "%s/%s", stage->folder, name) == TMILL_OK)
            rmdir(dirname(path));
    }
}

tmill_status tmill__stage_commit(tmill__stage *stage, tmill_error *err) {
    assert(stage->hidden[0]);
    if (stage->stream[0]) return copy_to_stream(stage, err);
    tmill__path staged;
    struct stat about;
    tmill_status status = tmill__make_path(staged, err, "%s/new", stage->hidden);
    if (status != TMILL_OK) return status;
    make_parents(stage->folder);
    if (stat(stage->folder, &about))
        return rename(staged, stage->folder) ? tmill__fail_system(err, stage->folder, "cannot create") : TMILL_OK;
    tmill__pool moves = {0};
    status = list_moves(stage, "", &moves, err);
    if (status == TMILL_OK) status = move_all(stage, &stage->earlier, &moves, err);
    if (status == TMILL_OK) remove_emptied(stage);
    tmill__pool_free(&moves);
    return status;
}

void tmill__stage_close(tmill__stage *stage) {
    if (!stage->borrowed && !stage->holds_earlier) tmill__remove_scratch_folder(stage->hidden);
    stage->hidden[0] = '\0';
    tmill__pool_free(&stage->earlier);
}
