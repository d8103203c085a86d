#include "formats/tmill/container/file_writer.h"

#include "formats/tmill/codec/block.h"
#include "formats/tmill/container/layout.h"

#include <assert.h>

static void add_to_parity(tmill__file_writer *file, size_t start) {
    tmill__buffer *text = &file->sink.text;
    text->failed = text->failed || !tmill__parity_add(&file->parity, text->at + start, text->count - start);
}

static void list_section(tmill__file_writer *file, uint32_t tag, uint64_t size) {
    tmill__buffer_varint(&file->index, tag);
    tmill__buffer_varint(&file->index, size);
}

/* Moves past a block's list of segments, and returns its number of events. */
static uint64_t take_events(tmill__unpack *in) {
    tmill__segment segment = {0};
    for (size_t left = tmill__take_count(in); left; left--) tmill__take_segment(in, &segment);
    return (uint64_t)segment.first_event + segment.events;
}

/* Definitions are numbers and then texts. Other sections have one part. */
static size_t first_part_size(const tmill__buffer *plain, uint32_t tag) {
    if (tag != TMILL_TAG_DEFINITIONS || plain->failed) return 0;
    tmill__unpack in = tmill__unpack_of(plain->at, plain->count);
    tmill__take_sized(&in);
    return plain->count - tmill__unpack_left(&in);
}

void tmill__file_add_packed(tmill__file_writer *file, uint32_t tag) {
    const int level = tmill__packing_level(file->level, file->thorough || tag == TMILL_TAG_LAYOUTS, &file->plain);
    const size_t boundary = first_part_size(&file->plain, tag);
    tmill__buffer *out = &file->sink.text;
    size_t start = tmill__begin_section(out);
    tmill__add_packed_parts(out, &file->plain, &boundary, 1, level, &file->zstd);
    tmill__end_section(out, start, tag);
    file->plain.count = 0;
    tmill__file_list_sections(file, start - TMILL_SECTION_HEADER);
}

void tmill__file_begin(tmill__file_writer *file, uint64_t max_error_ns) {
    file->sink.text.failed |= !tmill__parity_start(&file->parity);
    tmill__add_file_header(&file->sink.text);
    add_to_parity(file, 0);
    tmill__add_layouts(file->used, &file->plain);
    tmill__file_add_packed(file, TMILL_TAG_LAYOUTS);
    if (!max_error_ns) return;
    tmill__buffer_varint(&file->plain, max_error_ns);
    tmill__file_add_packed(file, TMILL_TAG_LOSSY);
}

void tmill__file_list_sections(tmill__file_writer *file, size_t start) {
    const tmill__buffer *text = &file->sink.text;
    tmill__section section;
    for (size_t at = start; !text->failed && at < text->count; at += TMILL_SECTION_HEADER + section.size) {
        const uint8_t *payload = (const uint8_t *)text->at + at + TMILL_SECTION_HEADER;
        tmill__parse_section_header(payload - TMILL_SECTION_HEADER, at, &section);
        list_section(file, section.tag, section.size);
        if (section.tag != TMILL_TAG_BLOCK) continue;
        tmill__unpack in = tmill__unpack_of(payload, section.size);
        file->events += take_events(&in);
        tmill__buffer_add(&file->index, payload, (size_t)(in.at - payload));
    }
    add_to_parity(file, start);
    tmill__sink_pass(&file->sink);
}

void tmill__file_add_blocks(tmill__file_writer *file, const tmill__buffer *sections) {
    const size_t start = file->sink.text.count;
    file->sink.text.failed |= sections->failed;
    tmill__buffer_add(&file->sink.text, sections->at, sections->count);
    tmill__file_list_sections(file, start);
}

static uint64_t size_so_far(const tmill__file_writer *file) { return file->sink.output->size + file->sink.text.count; }

/* The offset from which the file may be lost. What follows it is optional sections, and blocks that hold at most an
 * eighth of the events. */
static uint64_t needed_bytes(const tmill__file_writer *file) {
    uint64_t offset = TMILL_FILE_HEADER, needed = offset, events_left = file->events;
    for (tmill__unpack in = tmill__unpack_of(file->index.at, file->index.count); !in.bad && in.at < in.end;) {
        const uint32_t tag = (uint32_t)tmill__take_varint(&in);
        offset += TMILL_SECTION_HEADER + tmill__take_varint(&in);
        if (tag == TMILL_TAG_BLOCK ? events_left > file->events / 8 : !tmill__is_optional(tag)) needed = offset;
        if (tag == TMILL_TAG_BLOCK) events_left -= take_events(&in);
    }
    return needed;
}

/* The next sections will add a few entries to the index, and its header and the tail are left out as a margin. */
static size_t least_index_size(tmill__file_writer *file) {
    file->plain.count = 0;
    tmill__add_packed(&file->plain, &file->index, file->level, &file->zstd);
    return file->plain.count;
}

/* Ends one of the sections that the parity does not cover. */
static void end_last_section(tmill__file_writer *file, size_t start, uint32_t tag) {
    tmill__end_section(&file->sink.text, start, tag);
    list_section(file, tag, file->sink.text.count - start);
}

static void pad_to(tmill__file_writer *file, uint64_t size) {
    enum { MOST_PADDING = 2 << 20 }; /* in one section, which is made in memory */
    tmill__buffer *out = &file->sink.text;
    while (tmill__sink_pass(&file->sink) && size_so_far(file) < size) {
        const size_t start = tmill__begin_section(out);
        const size_t end = start + TMILL_MIN(size - TMILL_MIN(size, size_so_far(file)), MOST_PADDING);
        out->failed = out->failed || !TMILL_EXTEND(*out, end);
        end_last_section(file, start, TMILL_TAG_PADDING);
    }
}

/* The parity repairs damage inside the file. It is also made wide enough, and then padded, for the last hundredth of
 * the file to hold nothing that is needed. */
static void protect(tmill__file_writer *file) {
    tmill__buffer *out = &file->sink.text;
    const uint64_t needed = needed_bytes(file), least = needed + needed / 99 + 1;
    const uint64_t index_offset = least - TMILL_MIN(least, least_index_size(file));
    const uint64_t room = index_offset - TMILL_MIN(index_offset, size_so_far(file));
    assert(size_so_far(file) == file->parity.size);
    out->failed |= !tmill__parity_finish(&file->parity, room);
    if (out->failed) return;
    const size_t start = tmill__begin_section(out);
    tmill__add_parity_payload(&file->parity, out);
    end_last_section(file, start, TMILL_TAG_PARITY);
    pad_to(file, index_offset);
}

static void add_index_and_tail(tmill__file_writer *file) {
    tmill__buffer *out = &file->sink.text;
    uint8_t offset[8];
    tmill__store_le64(offset, size_so_far(file));
    size_t start = tmill__begin_section(out);
    tmill__add_packed(out, &file->index, file->level, &file->zstd);
    tmill__end_section(out, start, TMILL_TAG_INDEX);
    start = tmill__begin_section(out);
    tmill__buffer_add(out, offset, sizeof offset);
    tmill__end_section(out, start, TMILL_TAG_TAIL);
}

tmill_status tmill__file_end(tmill__file_writer *file, bool whole) {
    if (whole && file->protects && tmill__sink_pass(&file->sink)) protect(file);
    if (whole) add_index_and_tail(file);
    tmill__parity_free(&file->parity);
    free(file->plain.at);
    free(file->index.at);
    tmill__free_packer(file->zstd);
    return tmill__sink_end(&file->sink);
}
