/* A packed file has up to two layers. The outer one, gzip, xz, zstd or bzip2, yields a stream of blocks. If those are a
 * tar file, libarchive reads its members from them, and otherwise they are the one file. The layers are kept apart so
 * that the stream is read up to its checksum, which lies past the end of the tar file. gzip goes through zlib, because
 * libarchive does not compare its checksum. */
#include "formats/packed/libarchive.h"
#include "formats/packed/members.h"
#include "model/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_BYTES = 128 << 10, HEAD_BYTES = TMILL_PACKED_HEAD_BYTES, TAR_MAGIC_AT = 257, MOST_DAMAGE_NOTED = 100 };
typedef enum { PLAIN, TAR, ZIP, GZIP, XZ, ZSTD, BZIP2 } packing;

static bool holds(const char *head, ssize_t size, size_t at, const char *magic) {
    return size >= (ssize_t)(at + strlen(magic)) && !memcmp(head + at, magic, strlen(magic));
}

static packing packing_of(const char *head, ssize_t size) {
    if (holds(head, size, TAR_MAGIC_AT, "ustar") && memchr(head, '\0', TAR_MAGIC_AT)) return TAR;
    if (holds(head, size, 0, "PK\3\4") || holds(head, size, 0, "PK\5\6")) return ZIP;
    if (holds(head, size, 0, "\x1f\x8b")) return GZIP;
    if (holds(head, size, 0, "\3757zXZ")) return XZ;
    /* pzstd starts with a skippable frame. */
    if (holds(head, size, 0, "\x28\xb5\x2f\xfd") || holds(head, size, 0, "P*M\x18")) return ZSTD;
    return holds(head, size, 0, "BZh") && holds(head, size, 4, "1AY&SY") ? BZIP2 : PLAIN;
}

static packing packing_of_file(int fd) {
    char head[HEAD_BYTES];
    return packing_of(head, pread(fd, head, sizeof head, 0));
}

bool tmill__starts_packed(const char *head, size_t size) { return packing_of(head, (ssize_t)size) != PLAIN; }

bool tmill__is_piped(const char *path) {
    struct stat about;
    if (!strcmp(path, "-")) return true;
    if (strcmp(path, "/dev/stdin") != 0 && strstr(path, "/dev/fd/") != path && strstr(path, "/proc/self/fd/") != path)
        return false;
    return !stat(path, &about) && S_ISFIFO(about.st_mode);
}

bool tmill__is_packed(const char *path, bool (*reads_gzip)(const char *head, size_t size)) {
    char text[HEAD_BYTES];
    int fd = -1;
    if (tmill__stamp_at(AT_FDCWD, path, NULL) == TMILL_NO_FILE || (fd = tmill__open_quickly(AT_FDCWD, path)) < 0)
        return false;
    const packing kind = packing_of_file(fd);
    gzFile gzip = kind == GZIP ? gzdopen(fd, "rb") : NULL;
    if (!gzip) return close(fd), kind != PLAIN;
    const int size = gzread(gzip, text, sizeof text);
    gzclose(gzip);
    return size > 0 && (packing_of(text, size) != PLAIN || !reads_gzip(text, (size_t)size));
}

typedef struct {
    tmill__unpacking *unpacking;
    tmill__path root; /* what the packed file becomes */
    tmill__libarchive lib;
    gzFile gzip;                /* the outer layer is this, */
    struct archive *compressed; /* or this, or absent */
    struct archive *members;
    bool is_zip, stream_failed;
    ssize_t held; /* the bytes in `block` that have not been passed on */
    char block[BLOCK_BYTES], data[BLOCK_BYTES];
    tmill_error *err;
} unpacker;

static const char *archive_error(const unpacker *self, struct archive *archive) {
    const char *text = self->lib.error_string(archive);
    return text ? text : "the data is corrupt or cut short";
}

static const char *stream_error(const unpacker *self) {
    int code = Z_OK;
    if (!self->gzip) return archive_error(self, self->compressed);
    gzerror(self->gzip, &code);
    if (code == Z_BUF_ERROR) return "the file ends too early";
    return code == Z_DATA_ERROR ? "the compressed data is corrupt, or fails its checksum" : "the file cannot be read";
}

/* Reports that `path` is damaged. When salvaging, that is noted and yields TMILL_OK. */
static tmill_status damage(unpacker *self, const char *path) {
    tmill__unpacking *unpacking = self->unpacking;
    const char *cause = self->stream_failed ? stream_error(self) : archive_error(self, self->members);
    tmill__set_error(self->err, path, TMILL_NO_OFFSET, "cannot unpack: %.*s", (int)strcspn(cause, "\n"), cause);
    if (!unpacking->salvage) return TMILL_ERR_DAMAGED;
    if (unpacking->damage.count == MOST_DAMAGE_NOTED || TMILL_PUSH(unpacking->damage, *self->err)) return TMILL_OK;
    return tmill__no_memory(self->err);
}

/* The size of the stream's next block: 0 at its end, and -1 if it is damaged. */
static ssize_t next_block(unpacker *self) {
    ssize_t size = self->held;
    int code = Z_OK;
    self->held = 0;
    if (size) return size;
    size = self->gzip ? gzread(self->gzip, self->block, BLOCK_BYTES)
                      : self->lib.read_data(self->compressed, self->block, BLOCK_BYTES);
    if (self->gzip && !size) gzerror(self->gzip, &code);
    self->stream_failed = size < 0 || code != Z_OK;
    return self->stream_failed ? -1 : size;
}

static la_ssize_t supply_block(struct archive *members, void *context, const void **block) {
    unpacker *self = context;
    *block = self->block;
    return next_block(self);
}

/* Reads the rest of the stream, into `fd` unless that is -1. */
static tmill_status finish_stream(unpacker *self, int fd) {
    tmill_status status = TMILL_OK;
    for (ssize_t size; status == TMILL_OK && (size = next_block(self));) {
        if (size < 0) return damage(self, self->root);
        status = tmill__charge_unpacked(self->unpacking, (uint64_t)size, self->err);
        if (status == TMILL_OK && fd >= 0)
            status = tmill__write_member(fd, self->root, self->block, (size_t)size, self->err);
    }
    return status;
}

static tmill_status close_member(int fd, const char *path, tmill_status status, tmill_error *err) {
    const tmill_status closed = fd < 0 ? TMILL_OK : tmill__close_output(&fd, path, status == TMILL_OK ? err : NULL);
    return status == TMILL_OK ? closed : status;
}

/* `paid` is the size that the member declares, which has been charged. Sets *ended if no member can follow. */
static tmill_status write_data(unpacker *self, char *path, uint64_t paid, bool *ended) {
    int fd = -1;
    ssize_t size = 0;
    tmill_status status = tmill__create_member(self->unpacking, path, &fd, self->err);
    while (status == TMILL_OK && (size = self->lib.read_data(self->members, self->data, BLOCK_BYTES)) > 0) {
        const uint64_t covered = TMILL_MIN(paid, (uint64_t)size);
        paid -= covered;
        status = tmill__charge_unpacked(self->unpacking, (uint64_t)size - covered, self->err);
        if (status == TMILL_OK) status = tmill__write_member(fd, path, self->data, (size_t)size, self->err);
    }
    if (status == TMILL_OK && size < 0) {
        *ended = !self->is_zip || size == ARCHIVE_FATAL;
        if (self->is_zip) unlink(path); /* it has failed its checksum, or never reached it */
        status = damage(self, path);
    }
    return close_member(fd, path, status, self->err);
}

/* Folders are made as they are needed. Symbolic links, devices and pipes are left out. */
static tmill_status unpack_member(unpacker *self, struct archive_entry *entry, bool *ended) {
    const char *name = self->lib.entry_pathname(entry), *linked = self->lib.entry_hardlink(entry);
    const uint64_t size = (uint64_t)TMILL_MAX(self->lib.entry_size(entry), 0);
    tmill__path path, target;
    if (!name) return damage(self, self->root);
    tmill_status status = tmill__charge_unpacked(self->unpacking, TMILL_MAX(size, HEAD_BYTES), self->err);
    if (status == TMILL_OK) status = tmill__member_path(self->root, name, path, self->err);
    if (status != TMILL_OK || !path[0]) return status;
    if (linked) {
        status = tmill__member_path(self->root, linked, target, self->err);
        return status == TMILL_OK ? tmill__link_member(self->unpacking, path, target, self->err) : status;
    }
    if (self->lib.entry_filetype(entry) != AE_IFREG) return TMILL_OK;
    if (self->lib.entry_is_encrypted(entry))
        return tmill__fail(self->err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET, "it is encrypted; unpack it yourself");
    return write_data(self, path, size, ended);
}

/* Reads from the stream if there is one, and otherwise from `fd`. */
static tmill_status unpack_members(unpacker *self, int fd) {
    const tmill__libarchive *lib = &self->lib;
    const bool streamed = self->gzip || self->compressed;
    if (!(self->members = lib->read_new())) return tmill__no_memory(self->err);
    (self->is_zip ? lib->read_support_format_zip : lib->read_support_format_tar)(self->members);
    if ((streamed ? lib->read_open(self->members, self, NULL, supply_block, NULL)
                  : lib->read_open_fd(self->members, fd, BLOCK_BYTES)) != ARCHIVE_OK)
        return damage(self, self->root);
    for (bool ended = false; !ended;) {
        struct archive_entry *entry = NULL;
        const int result = lib->read_next_header(self->members, &entry);
        if (result == ARCHIVE_EOF) return streamed ? finish_stream(self, -1) : TMILL_OK;
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return damage(self, self->root);
        const tmill_status status = unpack_member(self, entry, &ended);
        if (status != TMILL_OK) return status;
    }
    return TMILL_OK;
}

static tmill_status open_stream(unpacker *self, packing kind, int fd) {
    const tmill__libarchive *lib = &self->lib;
    struct archive_entry *entry = NULL;
    if (kind == GZIP) {
        const int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        if (own < 0) return tmill__fail_system(self->err, self->root, "cannot open");
        return (self->gzip = gzdopen(own, "rb")) ? TMILL_OK : (close(own), tmill__no_memory(self->err));
    }
    const tmill_status status = tmill__libarchive_load(&self->lib, self->root, self->err);
    if (status != TMILL_OK) return status;
    if (!(self->compressed = lib->read_new())) return tmill__no_memory(self->err);
    if (kind == XZ) lib->read_support_filter_xz(self->compressed);
    if (kind == ZSTD) lib->read_support_filter_zstd(self->compressed);
    if (kind == BZIP2) lib->read_support_filter_bzip2(self->compressed);
    lib->read_support_format_raw(self->compressed);
    self->stream_failed = lib->read_open_fd(self->compressed, fd, BLOCK_BYTES) != ARCHIVE_OK ||
                          lib->read_next_header(self->compressed, &entry) != ARCHIVE_OK;
    return TMILL_OK;
}

static tmill_status unpack_layers(unpacker *self, int fd) {
    const packing kind = packing_of_file(fd);
    tmill_status status = TMILL_OK;
    self->is_zip = kind == ZIP;
    if (kind != TAR && kind != ZIP) {
        if ((status = open_stream(self, kind, fd)) != TMILL_OK) return status;
        if (self->stream_failed || (self->held = next_block(self)) < 0) return damage(self, self->root);
        if (packing_of(self->block, self->held) != TAR) {
            int single = -1;
            status = tmill__create_member(self->unpacking, self->root, &single, self->err);
            if (status == TMILL_OK) status = finish_stream(self, single);
            return close_member(single, self->root, status, self->err);
        }
    }
    status = tmill__libarchive_load(&self->lib, self->root, self->err);
    return status == TMILL_OK ? unpack_members(self, fd) : status;
}

static tmill_status unpack(tmill__unpacking *unpacking, int fd, const char *root, tmill_error *err) {
    unpacker *self = calloc(1, sizeof *self);
    if (!self) return tmill__no_memory(err);
    self->unpacking = unpacking;
    self->err = err;
    /* libarchive converts names to the thread's locale, and has none to give for those that it cannot. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    tmill_status status = tmill__make_path(self->root, err, "%s", root);
    if (status == TMILL_OK) status = unpack_layers(self, fd);
    if (status == TMILL_OK && access(root, F_OK))
        status = tmill__fail(err, TMILL_ERR_FORMAT, root, TMILL_NO_OFFSET,
                             unpacking->damage.count ? "it is damaged beyond --salvage" : "the archive holds no file");
    if (self->members) self->lib.read_free(self->members);
    if (self->compressed) self->lib.read_free(self->compressed);
    if (self->gzip) gzclose(self->gzip);
    uselocale(before);
    if (utf8) freelocale(utf8);
    free(self);
    return status;
}

static tmill_status copy_pipe(tmill__unpacking *self, int from, tmill_error *err) {
    char *const root = self->copy->root, bytes[1 << 16];
    uint64_t total = 0;
    int to = -1;
    tmill_status status = tmill__create_member(self, root, &to, err);
    for (ssize_t size; status == TMILL_OK && (size = TEMP_FAILURE_RETRY(read(from, bytes, sizeof bytes)));) {
        status = size < 0 ? tmill__fail_system(err, root, "cannot read")
                          : tmill__write_member(to, root, bytes, (size_t)size, err);
        total += (uint64_t)size;
    }
    if (status == TMILL_OK && !total) status = tmill__fail(err, TMILL_ERR_FORMAT, root, TMILL_NO_OFFSET, "it is empty");
    self->allowance = tmill__most_held(total);
    return close_member(to, root, status, err);
}

tmill_status tmill__unpack_input(tmill__unpacking *self, const char *path, tmill_error *err) {
    const bool is_standard = !strcmp(path, "-"), is_piped = tmill__is_piped(path);
    const char *name = is_standard ? "standard input" : path;
    uint64_t size = 0;
    if (is_standard && isatty(STDIN_FILENO))
        return tmill__fail(err, TMILL_ERR_ARGUMENT, name, TMILL_NO_OFFSET, "it is a terminal; pipe a trace into it");
    const int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : tmill__open_quickly(AT_FDCWD, path);
    if (fd < 0) return tmill__fail_system(err, name, "cannot open");
    if (!is_standard) fcntl(fd, F_SETFL, 0); /* reads wait for the pipe's writer */
    if (!is_piped) tmill__stamp_at(AT_FDCWD, path, &size);
    self->allowance = tmill__most_held(size);
    tmill_status status = tmill__input_copy_open(name, fd, &self->copy, err);
    if (status == TMILL_OK) status = is_piped ? copy_pipe(self, fd, err) : unpack(self, fd, self->copy->root, err);
    close(fd);
    return status;
}

tmill_status tmill__unpack_in_place(tmill__unpacking *self, const char *path, tmill_error *err) {
    const int fd = tmill__open_quickly(AT_FDCWD, path);
    const tmill_status status =
        fd < 0 || unlink(path) ? tmill__fail_system(err, path, "cannot open") : unpack(self, fd, path, err);
    if (fd >= 0) close(fd);
    return status;
}
