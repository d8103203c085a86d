#include "formats/tmill/container/attachments.h"

#include "formats/tmill/archive.h"

enum { LARGEST_CHUNK = 16 << 20 }; /* that OTF2 allows */

void tmill__add_attachment_counts(const tmill__attachments *attachments, tmill__buffer *out) {
    tmill__buffer_varint(out, attachments->snapshots);
    tmill__buffer_varint(out, attachments->thumbnails);
    tmill__buffer_varint(out, attachments->chunk_size);
}

bool tmill__take_attachment_counts(tmill__unpack *in, tmill__attachments *attachments) {
    tmill__attachments found = {0};
    found.snapshots = (uint32_t)tmill__take_at_most(in, UINT32_MAX);
    found.thumbnails = (uint32_t)tmill__take_at_most(in, UINT32_MAX);
    found.chunk_size = tmill__take_at_most(in, LARGEST_CHUNK);
    if (!in->bad) *attachments = found;
    return !in->bad;
}

void tmill__add_attachment_piece(const tmill__attachment_piece *piece, tmill__buffer *out) {
    tmill__buffer_varint(out, piece->is_thumbnail);
    tmill__buffer_varint(out, piece->id);
    tmill__buffer_sized(out, piece->bytes, piece->size);
}

static bool take_piece(tmill__unpack *in, uint64_t chunk_size, tmill__attachment_piece *piece) {
    piece->is_thumbnail = tmill__take_at_most(in, 1);
    piece->id = tmill__take_varint(in);
    tmill__unpack bytes = tmill__take_sized(in);
    piece->bytes = bytes.at;
    piece->size = tmill__unpack_left(&bytes);
    return !in->bad && piece->size <= chunk_size;
}

tmill_status tmill__tmill_read_attachments(tmill__trace *trace, tmill__attachment_callback *callback, void *context,
                                           tmill_error *err) {
    const tmill__file *file = ((const tmill__archive *)trace->state)->files.at;
    tmill__buffer bytes = {0}, scratch = {0};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < file->sections.count; i++) {
        const tmill__section *section = &file->sections.at[i];
        tmill__attachment_piece piece;
        tmill__unpack in;
        if (section->tag != TMILL_TAG_ATTACHMENT) continue;
        status = tmill__read_packed_section(file, section, &bytes, &scratch, &in, err);
        if (status != TMILL_OK) break;
        if (take_piece(&in, trace->attachments.chunk_size, &piece))
            status = callback(context, &piece, err);
        else
            status = tmill__fail(err, TMILL_ERR_DAMAGED, file->path, section->offset,
                                 "the section that starts here is corrupt");
    }
    free(bytes.at);
    free(scratch.at);
    return status;
}
