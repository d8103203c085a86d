/* Writing the files of snapshots and thumbnails that the input carries. */
#include "formats/otf2/write.h"

#include "formats/otf2/wire.h"

#include <inttypes.h>

typedef struct {
    const tmill__otf2_writing *writing;
    tmill__output output;
    bool is_open, is_thumbnail;
    uint64_t id;
    tmill__buffer bytes;
} attachment_writer;

static tmill_status close_file(attachment_writer *self, tmill_error *err) {
    if (!self->is_open) return TMILL_OK;
    self->is_open = false;
    return tmill__output_close(&self->output, err);
}

static tmill_status open_file(attachment_writer *self, const tmill__attachment_piece *piece, tmill_error *err) {
    tmill__path name;
    const char *stem = self->writing->stem;
    tmill_status status = close_file(self, err);
    if (status != TMILL_OK) return status;
    status = piece->is_thumbnail ? tmill__make_path(name, err, "%s.%" PRIu64 ".thumb", stem, piece->id)
                                 : tmill__make_path(name, err, "%s/%" PRIu64 ".snap", stem, piece->id);
    if (status == TMILL_OK) status = tmill__stage_create(&self->writing->stage, name, &self->output, err);
    self->is_open = status == TMILL_OK;
    self->is_thumbnail = piece->is_thumbnail;
    self->id = piece->id;
    return status;
}

/* Snapshots have the chunk size of the events, which may be larger here than in the input. */
static void fill_last_chunk(attachment_writer *self) {
    const size_t chunk = self->writing->event_chunk, missing = (chunk - self->output.size % chunk) % chunk;
    char *room = missing ? tmill__buffer_room(&self->bytes, missing) : NULL;
    if (!room) return;
    memset(room, OTF2_END_OF_CHUNK, missing);
    self->bytes.count += missing;
}

static tmill_status write_piece(void *context, const tmill__attachment_piece *piece, tmill_error *err) {
    attachment_writer *self = context;
    const bool continues = self->is_open && self->is_thumbnail == piece->is_thumbnail && self->id == piece->id;
    const tmill_status status = continues ? TMILL_OK : open_file(self, piece, err);
    if (status != TMILL_OK) return status;
    if (!piece->is_thumbnail) fill_last_chunk(self);
    tmill__buffer_add(&self->bytes, piece->bytes, piece->size);
    return tmill__output_write(&self->output, &self->bytes, err);
}

tmill_status tmill__otf2_write_attachments(tmill__otf2_writing *writing, tmill_error *err) {
    tmill__trace *trace = writing->run->selection->trace;
    attachment_writer self = {.writing = writing};
    if (!tmill__keeps_attachments(writing->run->selection)) return TMILL_OK;
    writing->attachments = trace->attachments;
    const tmill_status status = trace->format->read_attachments(trace, write_piece, &self, err);
    const tmill_status closed = close_file(&self, status == TMILL_OK ? err : NULL);
    free(self.bytes.at);
    return status == TMILL_OK ? closed : status;
}
