/* Reading the files of snapshots and thumbnails, as bytes. Unlike events they hold global ids and corrected times, and
 * a snapshot says where to go on by an event's number. So they stay true in any copy that has all events. */
#include "formats/otf2/archive.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    tmill__attachment_callback *callback;
    void *context;
    char *chunk;
    size_t chunk_size;
} attachment_reader;

static tmill_status pass_file(const attachment_reader *self, const char *path, bool is_thumbnail, uint64_t id,
                              tmill_error *err) {
    tmill__stamp stamp = 0;
    uint64_t size = 0;
    int fd = -1;
    tmill_status status = tmill__open_input(path, &stamp, &fd, &size, err);
    if (status != TMILL_OK) return status;
    for (uint64_t offset = 0; status == TMILL_OK && offset < size; offset += self->chunk_size) {
        const tmill__attachment_piece piece = {is_thumbnail, id, self->chunk,
                                               TMILL_MIN(size - offset, self->chunk_size)};
        status = tmill__read_input(fd, path, stamp, self->chunk, piece.size, offset, err);
        if (status == TMILL_OK) status = self->callback(self->context, &piece, err);
    }
    close(fd);
    return status;
}

tmill_status tmill__otf2_read_attachments(tmill__trace *trace, tmill__attachment_callback *callback, void *context,
                                          tmill_error *err) {
    const char *stem = ((const tmill__otf2_archive *)trace->state)->stem;
    const attachment_reader self = {callback, context, malloc(trace->attachments.chunk_size),
                                    trace->attachments.chunk_size};
    tmill__path path;
    tmill_status status = self.chunk ? TMILL_OK : tmill__no_memory(err);
    for (size_t i = 0; status == TMILL_OK && trace->attachments.snapshots && i < trace->locations.count; i++) {
        const uint64_t id = trace->locations.at[i].id;
        status = tmill__make_path(path, err, "%s/%" PRIu64 ".snap", stem, id);
        if (status == TMILL_OK && !access(path, F_OK)) status = pass_file(&self, path, false, id, err);
    }
    for (uint32_t i = 0; status == TMILL_OK && i < trace->attachments.thumbnails; i++) {
        status = tmill__make_path(path, err, "%s.%" PRIu32 ".thumb", stem, i);
        if (status == TMILL_OK) status = pass_file(&self, path, true, i, err);
    }
    free(self.chunk);
    return status;
}

static bool has_file(const tmill__otf2_archive *archive, uint32_t thumbnail) {
    tmill__path path;
    return tmill__make_path(path, NULL, "%s.%" PRIu32 ".thumb", archive->stem, thumbnail) == TMILL_OK &&
           !access(path, F_OK);
}

void tmill__otf2_count_attachments(tmill__trace *trace, uint32_t snapshots, uint32_t thumbnails) {
    const tmill__otf2_archive *archive = trace->state;
    tmill__attachments *found = &trace->attachments;
    *found = (tmill__attachments){.snapshots = snapshots, .chunk_size = archive->event_chunk};
    while (found->thumbnails < thumbnails && has_file(archive, found->thumbnails)) found->thumbnails++;
}
