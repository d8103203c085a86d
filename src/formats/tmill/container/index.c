/* Finding a file's sections: from its index, or one by one when that is lost. */
#include "formats/tmill/archive.h"

#include "formats/tmill/container/parity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { SEARCHED = 1 << 16 }; /* bytes at a time, for the next sound header */
enum { LEAST_SEGMENT = 5 };  /* bytes in a list of segments */

static tmill__section_source source_of(const tmill__file *file, int fd) {
    return (tmill__section_source){fd, file->path, file->growing ? 0 : file->stamp, file->patch};
}

tmill_status tmill__read_file_section(const tmill__file *file, const tmill__section *section, tmill__buffer *bytes,
                                      tmill__unpack *payload, tmill_error *err) {
    int fd = -1;
    tmill_status status = tmill__open_input(file->path, &(tmill__stamp){file->stamp}, &fd, NULL, err);
    if (status != TMILL_OK) return status;
    status = tmill__read_section(source_of(file, fd), section, bytes, payload, err);
    close(fd);
    if (status == TMILL_ERR_DAMAGED && file->growing) /* it was sound at the opening */
        return tmill__fail(err, TMILL_ERR_IO, file->path, TMILL_NO_OFFSET,
                           "the file has changed since the trace was opened");
    return status;
}

tmill_status tmill__read_packed_section(const tmill__file *file, const tmill__section *section, tmill__buffer *bytes,
                                        tmill__buffer *scratch, tmill__unpack *payload, tmill_error *err) {
    tmill__unpack stored;
    tmill_status status = tmill__read_file_section(file, section, bytes, &stored, err);
    if (status != TMILL_OK) return status;
    if (tmill__expands_too_far(stored))
        return tmill__fail(
            err, TMILL_ERR_DAMAGED, file->path, section->offset,
            "the section that starts here expands past 64 MiB plus 1024 times its size, which is the limit");
    *payload = tmill__take_packed(&stored, scratch);
    if (scratch->failed) return tmill__no_memory(err);
    return stored.bad ? tmill__fail(err, TMILL_ERR_DAMAGED, file->path, section->offset,
                                    "the section that starts here is corrupt")
                      : TMILL_OK;
}

typedef struct {
    tmill__trace *trace;
    tmill__archive *archive;
    tmill__file *file;
    int fd;
    tmill__buffer bytes, scratch;
    bool failed;
} indexing;

/* For a block, `segments` is at its list of them. */
static void add_section(indexing *self, const tmill__section *section, tmill__unpack *segments) {
    tmill__archive *archive = self->archive;
    tmill__block_place place = {.file = (uint32_t)archive->files.count - 1,
                                .section = (uint32_t)self->file->sections.count};
    tmill__segment segment = {0};
    size_t before = archive->chunks.count;
    self->failed |= !TMILL_PUSH(self->file->sections, *section);
    if (section->tag != TMILL_TAG_BLOCK) return;
    size_t count = tmill__take_at_most(segments, section->size / LEAST_SEGMENT); /* the block repeats the list */
    for (uint32_t i = 0; i < count && !segments->bad; i++) {
        tmill__take_segment(segments, &segment);
        self->failed |= !TMILL_PUSH(
            archive->chunks, (tmill__chunk){segment.location, segment.least_time, segment.greatest_time, segment.events,
                                            segment.pairing_version, (uint32_t)archive->blocks.count, i});
    }
    if (segments->bad) archive->chunks.count = before;
    place.segments = (uint32_t)(archive->chunks.count - before);
    self->failed |= !TMILL_PUSH(archive->blocks, place);
}

static tmill_status read_header(const indexing *self, uint64_t offset, tmill__section *section, bool *sound,
                                tmill_error *err) {
    uint8_t bytes[TMILL_SECTION_HEADER];
    uint64_t size = self->file->size;
    *sound = offset >= TMILL_FILE_HEADER && offset <= size && size - offset >= sizeof bytes;
    tmill_status status =
        *sound ? tmill__read_patched(source_of(self->file, self->fd), bytes, sizeof bytes, offset, err) : TMILL_OK;
    *sound = *sound && status == TMILL_OK && tmill__parse_section_header(bytes, offset, section) &&
             section->size <= size - offset - sizeof bytes;
    return status;
}

/* A part with no tail may still be recorded into, which only ever appends. What it held at the opening is read. */
static void allow_growth(indexing *self) {
    tmill__file *file = self->file;
    tmill__section tail;
    uint64_t size = 0;
    bool sound = false;
    file->growing = true;
    read_header(self, file->size - TMILL_TAIL_SIZE, &tail, &sound, NULL);
    file->growing = !(sound && tail.tag == TMILL_TAG_TAIL) &&
                    (tmill__stamp_at(AT_FDCWD, file->path, &size) == file->stamp || size > file->size);
}

static tmill_status use_index(indexing *self, tmill_error *err) {
    const char *path = self->file->path;
    uint64_t tail_at = self->file->size - TMILL_TAIL_SIZE, offset = TMILL_FILE_HEADER;
    tmill__section tail, index;
    tmill__unpack in;
    bool sound = false;
    tmill_status status = read_header(self, tail_at, &tail, &sound, err);
    if (status != TMILL_OK) return status;
    if (!sound || tail.tag != TMILL_TAG_TAIL || tail.size != 8)
        return tmill__fail(err, TMILL_ERR_DAMAGED, path, self->file->size,
                           "the file ends without its index: it is cut short, or its writer did not finish");
    status = tmill__read_section(source_of(self->file, self->fd), &tail, &self->bytes, &in, err);
    if (status == TMILL_OK) status = read_header(self, tmill__load_le64(in.at), &index, &sound, err);
    if (status != TMILL_OK) return status;
    if (!sound || index.tag != TMILL_TAG_INDEX || index.offset + TMILL_SECTION_HEADER + index.size != tail_at)
        return tmill__fail(err, TMILL_ERR_DAMAGED, path, tail_at, "the index is not where the tail says");
    status = tmill__read_packed_section(self->file, &index, &self->bytes, &self->scratch, &in, err);
    while (status == TMILL_OK && !in.bad && in.at < in.end && offset < index.offset) {
        tmill__section section = {.tag = (uint32_t)tmill__take_at_most(&in, UINT32_MAX), .offset = offset};
        section.size = tmill__take_at_most(&in, TMILL_MAX_SECTION);
        offset += TMILL_SECTION_HEADER + section.size;
        if (offset <= index.offset) add_section(self, &section, &in);
    }
    if (status != TMILL_OK || (!in.bad && in.at == in.end && offset == index.offset)) return status;
    return tmill__fail(err, TMILL_ERR_DAMAGED, path, index.offset, "the index does not match the file%s",
                       in.bad ? ", or gives a block more than 2097152 events, which is the limit" : "");
}

/* Moves *offset on to the next sound header, or to the end of the file. */
static tmill_status find_header(indexing *self, uint64_t *offset, tmill_error *err) {
    tmill__section section;
    self->bytes.count = 0;
    uint8_t *bytes = (uint8_t *)tmill__buffer_room(&self->bytes, SEARCHED);
    if (!bytes) return tmill__no_memory(err);
    for (++*offset; *offset + TMILL_SECTION_HEADER <= self->file->size;) {
        size_t size = (size_t)TMILL_MIN(self->file->size - *offset, SEARCHED);
        tmill_status status = tmill__read_patched(source_of(self->file, self->fd), bytes, size, *offset, err);
        for (size_t at = 0; at + TMILL_SECTION_HEADER <= size; at++, ++*offset)
            if (status != TMILL_OK || tmill__parse_section_header(bytes + at, *offset, &section)) return status;
    }
    *offset = self->file->size;
    return TMILL_OK;
}

static tmill_status walk_sections(indexing *self, tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (uint64_t offset = TMILL_FILE_HEADER; status == TMILL_OK && offset < self->file->size;) {
        tmill__section section;
        tmill__unpack payload;
        uint64_t start = offset;
        bool sound = false;
        status = read_header(self, offset, &section, &sound, err);
        if (status == TMILL_OK && !sound) status = find_header(self, &offset, err);
        if (status == TMILL_OK && !sound)
            status = tmill__fail(err, TMILL_ERR_DAMAGED, self->file->path, start,
                                 "%" PRIu64 " bytes hold no whole section, and are lost", offset - start);
        if (status == TMILL_OK) {
            offset += TMILL_SECTION_HEADER + section.size;
            status = tmill__read_section(source_of(self->file, self->fd), &section, &self->bytes, &payload, err);
            if (status == TMILL_OK) add_section(self, &section, &payload);
        }
        status = tmill__salvage(self->trace, status, err);
    }
    return status;
}

static tmill_status check_header(indexing *self, tmill_error *err) {
    const char *path = self->file->path;
    uint8_t header[TMILL_FILE_HEADER];
    tmill_status status = tmill__read_patched(source_of(self->file, self->fd), header, sizeof header, 0, err);
    if (status != TMILL_OK) return status;
    if (memcmp(header, TMILL_MAGIC, TMILL_MAGIC_SIZE) != 0 ||
        tmill__load_le32(header + 12) != tmill__checksum(header, 12))
        return tmill__fail(err, TMILL_ERR_DAMAGED, path, 0, "the header is not that of a .tmill file");
    uint32_t version = tmill__load_le32(header + TMILL_MAGIC_SIZE);
    if (version == TMILL_FORMAT_VERSION) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_FORMAT, path, TMILL_MAGIC_SIZE,
                       "format version %u needs a newer Tracemill; this one reads version %d", version,
                       TMILL_FORMAT_VERSION);
}

static void forget_sections(indexing *self, size_t blocks, size_t chunks) {
    self->file->sections.count = 0;
    self->archive->blocks.count = blocks;
    self->archive->chunks.count = chunks;
}

static const tmill__section *parity_of(const tmill__file *file) {
    for (size_t i = file->sections.count; i--;)
        if (file->sections.at[i].tag == TMILL_TAG_PARITY) return &file->sections.at[i];
    return NULL;
}

/* The index says where the parity is. If the one damaged place is in the index, the events need no repair. */
static tmill_status repair(indexing *self, tmill_error *err) {
    tmill__file *file = self->file;
    const tmill__section *parity = use_index(self, err) == TMILL_OK ? parity_of(file) : NULL;
    uint64_t offset = 0;
    const tmill_status status =
        parity ? tmill__find_repair(self->fd, file->path, parity, &file->patch, &offset, err) : TMILL_OK;
    if (!file->patch.size) return status;
    return tmill__fail(err, TMILL_ERR_DAMAGED, file->path, offset,
                       "the file is damaged here, and its parity repairs that with no loss");
}

tmill_status tmill__read_index(tmill__trace *trace, tmill_error *err) {
    tmill__archive *archive = trace->state;
    indexing self = {.trace = trace, .archive = archive, .file = &archive->files.at[archive->files.count - 1]};
    size_t blocks = archive->blocks.count, chunks = archive->chunks.count;
    tmill_status status = tmill__open_input(self.file->path, &self.file->stamp, &self.fd, &self.file->size, err);
    if (status != TMILL_OK) return status;
    if (trace->options.salvage && tmill__ends_with(self.file->path, TMILL_PART_EXTENSION)) allow_growth(&self);
    if (trace->options.salvage) status = tmill__salvage(trace, repair(&self, err), err);
    forget_sections(&self, blocks, chunks);
    if (status == TMILL_OK) status = tmill__salvage(trace, check_header(&self, err), err);
    if (status == TMILL_OK) status = use_index(&self, err);
    if (status == TMILL_ERR_DAMAGED && tmill__salvage(trace, status, err) == TMILL_OK) {
        forget_sections(&self, blocks, chunks);
        status = walk_sections(&self, err);
    }
    self.file->has_unused_parity = !trace->options.salvage && parity_of(self.file);
    close(self.fd);
    free(self.bytes.at);
    free(self.scratch.at);
    return self.failed ? tmill__no_memory(err) : status;
}
