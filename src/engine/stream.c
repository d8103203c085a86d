#include "engine/stream.h"

#include "base/heap.h"

enum { FEW_SOURCES = 32, LEAN_EVENTS = 128 };

typedef struct {
    void *cursor;
    tmill__location_state location_state;
    tmill__batch read, *batch;
    uint32_t next;
    size_t list;
    uint64_t key; /* the time of its next event, never less than the one before */
    bool drained; /* the cursor has ended */
} stream_source;

struct tmill__stream {
    const tmill__trace *trace;
    stream_source *sources;
    void **heap;
    size_t count, live;
    uint32_t batch_events;
    bool started;
};

static bool comes_first(const void *left, const void *right) {
    const stream_source *a = left, *b = right;
    return a->key < b->key || (a->key == b->key && a < b);
}

static void release(const tmill__stream *stream, stream_source *from) {
    if (from->cursor) stream->trace->format->close_cursor(from->cursor);
    tmill__location_state_free(&from->location_state);
    tmill__batch_free(&from->read);
    memset(from, 0, sizeof *from);
}

/* Makes an event ready, or releases the source at its end. */
static tmill_status fill(tmill__stream *stream, stream_source *from, tmill_error *err) {
    while (!from->batch || from->next == from->batch->count) {
        from->batch = &from->read;
        from->list = from->next = 0;
        if (!tmill__batch_reset(&from->read, stream->batch_events)) return tmill__no_memory(err);
        tmill_status status = tmill__check_cancel(stream->trace->cancel, err);
        if (status == TMILL_OK && !from->location_state.over && !from->drained)
            status = stream->trace->format->next(from->cursor, &from->read, err);
        if (status == TMILL_OK && !from->read.count) {
            from->drained = true;
            status = tmill__location_drain(&from->location_state, &from->batch, err);
            if (from->batch) break;
            tmill__location_finish(&from->location_state);
            release(stream, from);
            return status;
        }
        if (status == TMILL_OK) status = tmill__location_select(&from->location_state, &from->batch, err);
        if (status != TMILL_OK) return status;
    }
    from->key = TMILL_MAX(from->key, from->batch->time[from->next]);
    return TMILL_OK;
}

tmill_status tmill__stream_open(const tmill__selection *selection, const tmill__location *const *locations,
                                size_t count, tmill__event_form form, tmill__stream **out, tmill_error *err) {
    tmill_status status = TMILL_OK;
    tmill__stream *stream = calloc(1, sizeof *stream);
    *out = NULL;
    if (!stream) return tmill__no_memory(err);
    stream->trace = selection->trace;
    stream->batch_events = count > FEW_SOURCES ? LEAN_EVENTS : TMILL_BATCH_EVENTS;
    stream->sources = calloc(count + 1, sizeof *stream->sources);
    stream->heap = calloc(count + 1, sizeof *stream->heap);
    if (!stream->sources || !stream->heap) status = tmill__no_memory(err);
    while (status == TMILL_OK && stream->count < count) {
        const tmill__location *location = locations[stream->count];
        stream_source *from = &stream->sources[stream->count++];
        tmill__range range = {location, location->first_chunk, location->chunks, count > FEW_SOURCES};
        if (!tmill__location_start(&from->location_state, selection, location, form)) status = tmill__no_memory(err);
        if (status == TMILL_OK) status = stream->trace->format->seek(selection->trace, &range, &from->cursor, err);
        if (status == TMILL_OK) status = tmill__location_resume(&from->location_state, from->cursor, err);
        if (status == TMILL_OK) status = fill(stream, from, err);
        if (from->batch) stream->heap[stream->live++] = from;
    }
    if (status != TMILL_OK) {
        tmill__stream_close(stream);
        return status;
    }
    tmill__heap_build(stream->heap, stream->live, comes_first);
    *out = stream;
    return TMILL_OK;
}

tmill_status tmill__stream_next(tmill__stream *stream, const tmill__location **location, tmill__event *event,
                                tmill_error *err) {
    *location = NULL;
    if (stream->started && stream->live) {
        stream_source *last = stream->heap[0];
        tmill_status status = fill(stream, last, err);
        if (status != TMILL_OK) {
            stream->live = 0;
            return status;
        }
        if (!last->batch) stream->heap[0] = stream->heap[--stream->live];
        tmill__heap_sink(stream->heap, stream->live, 0, comes_first);
    }
    stream->started = true;
    if (!stream->live) return TMILL_OK;
    stream_source *from = stream->heap[0];
    *location = from->location_state.location;
    *event = tmill__batch_event(from->batch, from->next++, &from->list);
    return TMILL_OK;
}

bool tmill__stream_after_gap(const tmill__stream *stream) {
    return ((const stream_source *)stream->heap[0])->batch->after_gap;
}

void tmill__stream_close(tmill__stream *stream) {
    if (!stream) return;
    for (size_t i = 0; i < stream->count; i++) release(stream, &stream->sources[i]);
    free(stream->sources);
    free(stream->heap);
    free(stream);
}
