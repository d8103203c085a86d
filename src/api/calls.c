#include "api/reader.h"

#include "engine/location_state.h"
#include "model/names.h"

typedef struct {
    tmill_call call;
    uint32_t region;
} ended_call;

struct tmill_calls {
    tmill_reader *reader;
    size_t next_location, end_location;
    bool reading;
    void *cursor;
    tmill__location_state location_state;
    tmill__batch batch;
    TMILL_ARRAY(ended_call) ended;
    size_t next;
    tmill__spare name;
    tmill_error unseen;
};

tmill_status tmill_calls_open(tmill_reader *reader, size_t location, tmill_calls **out, tmill_error *err) {
    size_t first = 0, count = 0;
    *out = NULL;
    tmill_status status = tmill__reader_range(reader, location, &first, &count, err);
    if (status != TMILL_OK) return status;
    if (!(*out = calloc(1, sizeof **out))) return tmill__no_memory(err);
    (*out)->reader = reader;
    (*out)->next_location = first;
    (*out)->end_location = first + count;
    return TMILL_OK;
}

static void add_call(tmill_calls *calls, const tmill__frame *frame, size_t depth, uint64_t end, uint64_t children,
                     bool left) {
    tmill_call call = {&calls->reader->locations[calls->location_state.location->index],
                       NULL,
                       depth,
                       (int64_t)frame->start,
                       (int64_t)end,
                       (int64_t)(end - frame->start - children),
                       left};
    calls->ended.at[calls->ended.count++] = (ended_call){call, frame->region};
}

static void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    add_call(job, frame, depth, time, frame->children, true);
}

static void add_open_calls(tmill_calls *calls) {
    const tmill__pairer *pairer = &calls->location_state.pairer;
    uint64_t end = (uint64_t)tmill__time_ns(&calls->reader->trace->clock, calls->location_state.latest);
    for (size_t depth = 1; depth < pairer->frames.count; depth++) {
        const tmill__frame *frame = &pairer->frames.at[depth];
        uint64_t open_child = depth + 1 < pairer->frames.count ? end - frame[1].start : 0;
        add_call(calls, frame, depth, end, frame->children + open_child, false);
    }
}

static tmill_status read_more(tmill_calls *calls, tmill_error *err) {
    tmill__trace *trace = calls->reader->trace;
    tmill__batch *batch = &calls->batch;
    calls->next = calls->ended.count = 0;
    if (!calls->reading) {
        const tmill__location *location = &trace->locations.at[calls->next_location++];
        calls->reading = true;
        if (!tmill__location_start(&calls->location_state, &calls->reader->selection, location, TMILL_AS_CALLS))
            return tmill__no_memory(err);
        return trace->format->seek(trace, &(tmill__range){location, 0, location->chunks, false}, &calls->cursor, err);
    }
    if (!tmill__batch_reset(batch, TMILL_BATCH_EVENTS) ||
        !TMILL_RESERVE(calls->ended, calls->location_state.pairer.frames.count))
        return tmill__no_memory(err);
    tmill_status status = trace->format->next(calls->cursor, batch, err);
    if (status == TMILL_OK)
        status = batch->count ? tmill__location_select(&calls->location_state, &batch, err)
                              : tmill__location_drain(&calls->location_state, &batch, err);
    if (status != TMILL_OK) return status;
    if (!batch) {
        add_open_calls(calls);
        tmill__location_finish(&calls->location_state);
        calls->reading = false;
        return TMILL_OK;
    }
    if (!TMILL_RESERVE(calls->ended, batch->count + calls->location_state.pairer.frames.count))
        return tmill__no_memory(err);
    calls->location_state.pairer.keeps_overlaps = true;
    tmill__location_to_ns(&calls->location_state, batch);
    return tmill__pair(&calls->location_state.pairer, batch, 0, batch->count, calls, tmill__skip_event, on_leave,
                       tmill__skip_event, err);
}

tmill_status tmill_calls_next(tmill_calls *calls, const tmill_call **call, tmill_error *err) {
    *call = NULL;
    while (calls->next == calls->ended.count) {
        if (!calls->reading && calls->next_location == calls->end_location) return TMILL_OK;
        tmill_status status = read_more(calls, err ? err : &calls->unseen);
        if (status == TMILL_OK) continue;
        calls->reading = false;
        calls->next_location = calls->end_location;
        calls->next = calls->ended.count;
        return status;
    }
    ended_call *ended = &calls->ended.at[calls->next++];
    ended->call.name = tmill__trace_name(calls->reader->trace, TMILL_IS_REGION, ended->region, calls->name);
    *call = &ended->call;
    return TMILL_OK;
}

void tmill_calls_close(tmill_calls *calls) {
    if (!calls) return;
    if (calls->cursor) calls->reader->trace->format->close_cursor(calls->cursor);
    tmill__location_state_free(&calls->location_state);
    tmill__batch_free(&calls->batch);
    free(calls->ended.at);
    free(calls);
}
