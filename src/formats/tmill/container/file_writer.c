#include "formats/tmill/container/file_writer.h"

#include "formats/tmill/codec/block.h"
#include "formats/tmill/container/layout.h"

static void list_section(tmill__file_writer *file, uint32_t tag, uint64_t size) {
    tmill__buffer_varint(&file->index, tag);
    tmill__buffer_varint(&file->index, size);
}

/* A thorough search in the few kilobytes of the layouts takes little time, and they are half of a small file. */
enum { LAYOUTS_LEVEL = 12 };

void tmill__file_add_packed(tmill__file_writer *file, uint32_t tag) {
    const int level = tag == TMILL_TAG_LAYOUTS && file->level > 0 ? TMILL_MAX(file->level, LAYOUTS_LEVEL) : file->level;
    tmill__buffer *out = &file->sink.text;
    size_t start = tmill__begin_section(out);
    tmill__add_packed(out, &file->plain, level, &file->zstd);
    tmill__end_section(out, start, tag);
    list_section(file, tag, out->count - start);
    file->plain.count = 0;
    tmill__sink_pass(&file->sink);
}

void tmill__file_begin(tmill__file_writer *file, uint64_t max_error_ns) {
    tmill__add_file_header(&file->sink.text);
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
        tmill__segment segment = {0};
        tmill__parse_section_header(payload - TMILL_SECTION_HEADER, at, &section);
        list_section(file, section.tag, section.size);
        if (section.tag != TMILL_TAG_BLOCK) continue;
        tmill__unpack in = tmill__unpack_of(payload, section.size);
        for (size_t left = tmill__take_count(&in); left; left--) tmill__take_segment(&in, &segment);
        tmill__buffer_add(&file->index, payload, (size_t)(in.at - payload));
    }
    tmill__sink_pass(&file->sink);
}

void tmill__file_add_blocks(tmill__file_writer *file, const tmill__buffer *sections) {
    const size_t start = file->sink.text.count;
    file->sink.text.failed |= sections->failed;
    tmill__buffer_add(&file->sink.text, sections->at, sections->count);
    tmill__file_list_sections(file, start);
}

void tmill__file_add_parity(tmill__file_writer *file, const tmill__parity *parity) {
    tmill__buffer *out = &file->sink.text;
    const size_t start = tmill__begin_section(out);
    tmill__add_parity_payload(parity, out);
    tmill__end_section(out, start, TMILL_TAG_PARITY);
    list_section(file, TMILL_TAG_PARITY, out->count - start);
}

tmill_status tmill__file_end(tmill__file_writer *file, bool whole) {
    tmill__buffer *out = &file->sink.text;
    uint8_t offset[8];
    if (whole) {
        tmill__store_le64(offset, file->sink.output->size + out->count);
        file->plain.count = 0;
        tmill__buffer_add(&file->plain, file->index.at, file->index.count);
        file->plain.failed |= file->index.failed;
        tmill__file_add_packed(file, TMILL_TAG_INDEX);
        size_t start = tmill__begin_section(out);
        tmill__buffer_add(out, offset, sizeof offset);
        tmill__end_section(out, start, TMILL_TAG_TAIL);
    }
    free(file->plain.at);
    free(file->index.at);
    tmill__free_packer(file->zstd);
    return tmill__sink_end(&file->sink);
}
