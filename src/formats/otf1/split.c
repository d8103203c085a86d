/* The engine reads one process at a time, and a stream may interleave thousands. So such a file is read once, and its
 * lines are sorted by process into the spool. */
#include "formats/otf1/input.h"
#include "formats/otf1/lines.h"

enum { LEAST_HELD = 2 << 20, HELD_PER_MEMBER = 1 << 10 };

typedef struct {
    otf1_lines lines;
    uint64_t gaps; /* that its part has marked */
} bucket;

static tmill_status spill(const otf1_input *in, bucket *buckets, size_t held, tmill_error *err) {
    const otf1_stream *stream = &in->archive->streams.at[in->stream];
    tmill_status status = TMILL_OK;
    for (uint32_t i = 0; status == TMILL_OK && i < stream->count; i++) {
        tmill__buffer *text = &buckets[i].lines.text;
        tmill__extents *part = &in->archive->members.at[stream->first + i].parts[in->file];
        status = tmill__spool_write(&in->archive->spool, text, part, err);
        if (text->capacity <= 4 * held / stream->count) continue;
        free(text->at); /* or each process would keep the room of its busiest spell */
        *text = (tmill__buffer){0};
    }
    return status;
}

static tmill_status sort_lines(otf1_input *in, bucket *buckets, tmill_error *err) {
    const otf1_stream *stream = &in->archive->streams.at[in->stream];
    size_t held = 0, most = LEAST_HELD + (size_t)HELD_PER_MEMBER * stream->count;
    tmill_status status = TMILL_OK;
    while (status == TMILL_OK && (status = otf1_next(in, err)) == TMILL_OK && in->record.kind) {
        bucket *to = &buckets[in->member - stream->first];
        size_t before = to->lines.text.count;
        if (to->gaps != in->damaged) tmill__buffer_text(&to->lines.text, OTF1_GAP_LINE);
        to->gaps = in->damaged;
        otf1_copy_record(&to->lines, in, in->time);
        held += to->lines.text.count - before;
        if (held < most && !to->lines.text.failed) continue;
        status = spill(in, buckets, held, err);
        held = 0;
    }
    return status == TMILL_OK && held ? spill(in, buckets, held, err) : status;
}

static tmill_status split(otf1_archive *archive, uint32_t place, otf1_file file, tmill_error *err) {
    const otf1_stream *stream = &archive->streams.at[place];
    otf1_input in = {0};
    bucket *buckets = calloc(stream->count, sizeof *buckets);
    if (!buckets) return tmill__no_memory(err);
    for (uint32_t i = 0; i < stream->count; i++) archive->members.at[stream->first + i].parts[file].count = 0;
    tmill_status status = tmill__otf1_open_file(&in, archive, place, file, OTF1_WINDOW, err);
    if (status == TMILL_OK) status = sort_lines(&in, buckets, err);
    tmill__otf1_close_input(&in);
    for (uint32_t i = 0; i < stream->count; i++) free(buckets[i].lines.text.at);
    free(buckets);
    return status;
}

tmill_status tmill__otf1_split(otf1_archive *archive, uint32_t stream, otf1_file file, tmill_error *err) {
    pthread_mutex_t *lock = &archive->split_locks[stream % OTF1_SPLIT_LOCKS];
    bool *done = &archive->streams.at[stream].split[file];
    pthread_mutex_lock(lock);
    tmill_status status = *done ? TMILL_OK : split(archive, stream, file, err);
    *done = status == TMILL_OK;
    pthread_mutex_unlock(lock);
    return status;
}
