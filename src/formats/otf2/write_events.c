/* Encodes each location's events into its file. The open file is part of the location's state, which passes from slice
 * to slice, so the chunk boundaries do not depend on how the location was sliced. While one thread encodes a slice,
 * others decode the slices that follow. */
#include "formats/otf2/write.h"

#include "formats/otf2/write_chunks.h"
#include "formats/otf2/write_records.h"

#include <inttypes.h>

enum {
    TIME_SIZE = 9,
    FEW_SAMPLES = 24, /* with at most so many, a metric record's length fits one byte */
    COMMON_ROOM = TIME_SIZE + 2 + OTF2_ALL_ONES + OTF2_VALUE_ROOM
};

typedef struct {
    tmill__chunks chunks;
    uint64_t time; /* of the last event */
    tmill__otf2_written written;
} event_file;

typedef struct {
    tmill__otf2_writing *writing;
    tmill__buffer record;
    size_t needed_chunk;
    uint64_t lost[TMILL_KINDS];
} encoder;

static bool start(void *worker, void *context) {
    ((encoder *)worker)->writing = context;
    return true;
}

static void stop(void *worker) {
    encoder *self = worker;
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++) self->writing->lost_events[kind] += self->lost[kind];
    self->writing->event_chunk = TMILL_MAX(self->writing->event_chunk, self->needed_chunk);
    free(self->record.at);
}

static void free_file(void *file) { tmill__chunks_free(&((event_file *)file)->chunks); }

static tmill_status open_file(const tmill__otf2_writing *writing, tmill__chunks *chunks, uint64_t location,
                              const char *ending, tmill_error *err) {
    tmill__path name;
    if (chunks->is_open) return TMILL_OK;
    tmill_status status = tmill__make_path(name, err, "%s/%" PRIu64 "%s", writing->stem, location, ending);
    return status == TMILL_OK ? tmill__chunks_open(chunks, &writing->stage, name, writing->event_chunk, err) : status;
}

static uint8_t *put_metric(uint8_t *at, const tmill__ev_metric *metric, const uint64_t *samples) {
    uint8_t *length = at++;
    at = tmill__otf2_put_compressed(at, metric->metric, TMILL_NONE32);
    *at++ = (uint8_t)metric->count;
    for (size_t i = 0, count = metric->count; i < count; i++) {
        *at++ = (uint8_t)samples[2 * i];
        at = tmill__otf2_put_compressed(at, samples[2 * i + 1], TMILL_NONE64);
    }
    *length = (uint8_t)(at - length - 1);
    return at;
}

/* The tuned path: enters, leaves and short metric records, from `first` up to `end` and with no attributes. It stops at
 * any other record, or near either end of a chunk. Returns the first event that is left. */
static uint32_t encode_common(event_file *file, const tmill__batch *batch, uint32_t first, uint32_t end) {
    tmill__chunks *chunks = &file->chunks;
    if (chunks->events == chunks->earlier || tmill__chunks_room(chunks) <= COMMON_ROOM) return first;
    uint8_t *at = (uint8_t *)chunks->bytes.at + chunks->bytes.count;
    const uint8_t *const last = at + tmill__chunks_room(chunks) - COMMON_ROOM, *const kinds = batch->kind;
    const uint64_t *const times = batch->time, *const words = batch->words.at;
    const uint32_t *const refs = batch->ref;
    uint64_t time = file->time;
    uint32_t i = first;
    for (; i < end && at < last; i++) {
        const uint8_t kind = kinds[i];
        const bool is_edge = tmill__is_call_edge(kind);
        if (!is_edge && (kind != TMILL_EV_METRIC || words[refs[i] + 1] > FEW_SAMPLES)) break;
        const uint64_t before = time;
        time = times[i];
        tmill__otf2_put_time(at, time);
        at += time != before ? TIME_SIZE : 0;
        *at++ = kind;
        at = TMILL_LIKELY(is_edge) ? tmill__otf2_put_compressed(at, refs[i], TMILL_NONE32)
                                   : put_metric(at, (const tmill__ev_metric *)(words + refs[i]), words + refs[i] + 2);
    }
    chunks->bytes.count = (size_t)((char *)at - chunks->bytes.at);
    chunks->events += i - first;
    file->time = time;
    return i;
}

/* The general path, for one event of any kind. */
static tmill_status encode(encoder *self, event_file *file, const tmill__event *event, tmill_error *err) {
    tmill__chunks *chunks = &file->chunks;
    self->record.count = 0;
    if (event->kind <= OTF2_LAST_EVENT) tmill__otf2_add_event(&self->record, event);
    if (self->record.failed) return tmill__no_memory(err);
    size_t size = TIME_SIZE + self->record.count, needed = self->record.count ? tmill__chunk_size_for(size) : 0;
    if (!needed) {
        self->lost[event->kind]++;
        file->written.has_losses = true;
        return TMILL_OK;
    }
    if (needed > chunks->size) {
        self->needed_chunk = needed;
        return tmill__fail(err, TMILL_ERR_LIMIT, chunks->output.shown, TMILL_NO_OFFSET, "an event exceeds a chunk");
    }
    tmill_status status = size > tmill__chunks_room(chunks) ? tmill__chunks_next(chunks, err) : TMILL_OK;
    if (status != TMILL_OK) return status;
    if (chunks->events == chunks->earlier || event->time != file->time) {
        tmill__otf2_put_time((uint8_t *)chunks->bytes.at + chunks->bytes.count, event->time);
        chunks->bytes.count += TIME_SIZE;
    }
    tmill__buffer_add(&chunks->bytes, self->record.at, self->record.count);
    chunks->events++;
    file->time = event->time;
    return TMILL_OK;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    encoder *self = worker;
    event_file *file = location_state->job_state;
    size_t list = 0;
    if (self->writing->from_otf1) tmill__mapping_apply(&self->writing->ids, batch);
    tmill_status status = open_file(self->writing, &file->chunks, location_state->location->id, ".evt", task->err);
    for (uint32_t i = 0; status == TMILL_OK && i < batch->count; i++) {
        i = encode_common(file, batch, i, list < batch->lists.count ? batch->lists.at[list].event : batch->count);
        if (i == batch->count) break;
        tmill__event event = tmill__batch_event(batch, i, &list);
        list += event.attributes != NULL;
        status = encode(self, file, &event, task->err);
    }
    file->written.latest = TMILL_MAX(file->written.latest, batch->time[batch->count - 1]);
    return status;
}

/* Events hold global ids and corrected times, so the local definitions are empty; but readers expect the file. */
static tmill_status close_location(tmill__otf2_writing *writing, event_file *file, const tmill__location *location,
                                   tmill_error *err) {
    tmill_status status = open_file(writing, &file->chunks, location->id, ".evt", err);
    if (status == TMILL_OK) status = tmill__chunks_close(&file->chunks, err);
    file->written.events = file->chunks.events;
    writing->locations[location->index] = file->written;
    file->written = (tmill__otf2_written){0};
    if (status == TMILL_OK) status = open_file(writing, &file->chunks, location->id, ".def", err);
    return status == TMILL_OK ? tmill__chunks_close(&file->chunks, err) : status;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    return close_location(((encoder *)worker)->writing, location_state->job_state, location_state->location, task->err);
}

static tmill_status write_unselected(tmill__otf2_writing *writing, tmill_error *err) {
    const tmill__selection *selection = writing->run->selection;
    event_file file = {0};
    tmill_status status = TMILL_OK;
    for (size_t i = 0, next = 0; status == TMILL_OK && i < selection->trace->locations.count; i++) {
        const tmill__location *location = &selection->trace->locations.at[i];
        if (next < selection->locations.count && selection->locations.at[next]->index == i)
            next++;
        else if ((status = tmill__run_check(writing->run, err)) == TMILL_OK)
            status = close_location(writing, &file, location, err);
    }
    free_file(&file);
    return status;
}

tmill_status tmill__otf2_write_events(tmill__otf2_writing *writing, tmill_error *err) {
    static const tmill__job job = {.as_stored = true,
                                   .keeps_state = true,
                                   .worker_size = sizeof(encoder),
                                   .state_size = sizeof(event_file),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_file,
                                   .feed = feed,
                                   .finish = finish};
    tmill_status status = tmill__scan_all(writing->run, &job, writing, err);
    return status == TMILL_OK ? write_unselected(writing, err) : status;
}
