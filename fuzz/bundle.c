#include "bundle.h"

#include "base/file.h"
#include "formats/otf2/wire.h"
#include "formats/tmill/codec/block.h"
#include "formats/tmill/container/section.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MARK_SIZE = sizeof FUZZ_MARK - 1, LONGEST_NAME = 80 };
enum { REPEATED_SIZE = 66 << 10, MOST_PADDINGS = 12, MOST_REPEATS = 2 };

typedef struct {
    char name[LONGEST_NAME + 1];
    tmill__buffer bytes, index;
    size_t section; /* where the open one's payload starts; 0 if there is none */
    uint32_t tag;
    size_t piece; /* where the last one starts */
} file;

static void end_section(file *self) {
    if (!self->section || !self->bytes.at) return;
    tmill__unpack in = tmill__unpack_of(self->bytes.at + self->section, self->bytes.count - self->section);
    const uint8_t *start = in.at;
    tmill__segment segment = {0};
    tmill__buffer_varint(&self->index, self->tag);
    tmill__buffer_varint(&self->index, tmill__unpack_left(&in));
    for (size_t left = self->tag == TMILL_TAG_BLOCK ? tmill__take_count(&in) : 0; left && !in.bad; left--)
        tmill__take_segment(&in, &segment);
    tmill__buffer_add(&self->index, start, (size_t)(in.at - start));
    tmill__end_section(&self->bytes, self->section, self->tag);
    self->section = 0;
}

static void begin_section(file *self, uint32_t tag) {
    end_section(self);
    if (!self->bytes.count) tmill__add_file_header(&self->bytes);
    self->section = tmill__begin_section(&self->bytes);
    self->tag = tag;
}

static void add_packed(file *self, const void *bytes, size_t size, int level) {
    struct ZSTD_CCtx_s *context = NULL;
    tmill__add_packed(&self->bytes, &(tmill__buffer){.at = (char *)bytes, .count = size}, level, &context);
    tmill__free_packer(context);
}

static void add_index(file *self, const uint8_t *more, size_t size) {
    uint8_t offset[8];
    begin_section(self, TMILL_TAG_INDEX);
    tmill__store_le64(offset, self->section - TMILL_SECTION_HEADER);
    tmill__buffer_add(&self->index, more, size);
    add_packed(self, self->index.at, self->index.count, 0);
    begin_section(self, TMILL_TAG_TAIL);
    tmill__buffer_add(&self->bytes, offset, sizeof offset);
    end_section(self);
    self->index.count = 0;
}

static void add_deflated(file *self, const uint8_t *bytes, size_t size) {
    uLongf stored = compressBound(size);
    char *room = tmill__buffer_room(&self->bytes, stored);
    if (room && compress2((Bytef *)room, &stored, bytes, size, 1) == Z_OK) self->bytes.count += stored;
}

static void add_flushed(file *self, const uint8_t *bytes, size_t size) {
    uint8_t head[5] = {0};
    size = TMILL_MIN(size, UINT16_MAX);
    tmill__store_le32(head + 1, (uint32_t)(size | ~size << 16));
    tmill__buffer_add(&self->bytes, head, sizeof head);
    tmill__buffer_add(&self->bytes, bytes, size);
    tmill__buffer_add(&self->bytes, "\0\0\0\xff\xff", 5);
}

static void pad(file *self) {
    size_t end = (self->bytes.count / OTF2_MIN_CHUNK + 1) * OTF2_MIN_CHUNK;
    if (!TMILL_EXTEND(self->bytes, end)) abort();
}

static void repeat(file *self) {
    size_t size = self->bytes.count - self->piece;
    while (size && self->bytes.count - self->piece < REPEATED_SIZE && tmill__buffer_room(&self->bytes, size))
        tmill__buffer_add(&self->bytes, self->bytes.at + self->piece, size);
}

/* A name cannot leave the folder: no part of it is empty or starts with a dot. */
static void begin_file(file *self, const uint8_t *name, size_t size) {
    *self = (file){0};
    for (size_t i = 0; i < TMILL_MIN(size, LONGEST_NAME); i++) {
        bool inside = i && self->name[i - 1] != '/';
        self->name[i] =
            (char)(isalnum(name[i]) || (inside && (name[i] == '.' || name[i] == '-' || name[i] == '/')) ? name[i]
                                                                                                        : '_');
    }
}

/* A file is left out if it has no piece, or if its name clashes with a folder's. */
static void end_file(file *self) {
    end_section(self);
    if (!self->bytes.at) return;
    for (char *slash = self->name; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(self->name, 0700);
    }
    int fd = open(self->name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && tmill__write_all(fd, self->name, self->bytes.at, self->bytes.count, NULL) != TMILL_OK) abort();
    tmill__close_output(&fd, self->name, NULL);
    free(self->bytes.at);
    free(self->index.at);
}

static void add_piece(file *self, int kind, const uint8_t *bytes, size_t size) {
    self->piece = self->bytes.count;
    switch (kind) {
    case FUZZ_FILE: end_file(self), begin_file(self, bytes, size); break;
    case FUZZ_DEFLATED: add_deflated(self, bytes, size); break;
    case FUZZ_FLUSHED: add_flushed(self, bytes, size); break;
    case FUZZ_SECTION: begin_section(self, size >= 4 ? tmill__load_le32(bytes) : TMILL_TAG_BLOCK); break;
    case FUZZ_SIZED: tmill__buffer_sized(&self->bytes, bytes, size); break;
    case FUZZ_PACKED:
    case FUZZ_ZSTD: add_packed(self, bytes, size, kind == FUZZ_ZSTD); break;
    case FUZZ_INDEX: add_index(self, bytes, size); break;
    default: tmill__buffer_add(&self->bytes, bytes, size);
    }
}

void fuzz_unbundle(const uint8_t *bytes, size_t size, const char *main, bool grows) {
    const uint8_t *start = bytes, *end = bytes + size;
    unsigned paddings = 0, repeats = 0;
    file self;
    begin_file(&self, (const uint8_t *)main, strlen(main));
    for (int kind = FUZZ_RAW;; kind = bytes[-1]) {
        const uint8_t *mark = memmem(bytes, (size_t)(end - bytes), FUZZ_MARK, MARK_SIZE);
        if (grows && kind == FUZZ_PADDED && paddings++ < MOST_PADDINGS) pad(&self);
        if (grows && kind == FUZZ_REPEATED && repeats++ < MOST_REPEATS) repeat(&self);
        if (mark != start) add_piece(&self, kind, bytes, (size_t)((mark ? mark : end) - bytes));
        if (!mark || mark + MARK_SIZE == end) break;
        bytes = mark + MARK_SIZE + 1;
    }
    end_file(&self);
}
