#include "engine/location_state.h"

#include <inttypes.h>

bool tmill__walk_start(tmill__walk *walk, const tmill__selection *selection, const tmill__location *location,
                       bool as_stored) {
    *walk = (tmill__walk){
        .selection = selection,
        .location = location,
        .as_stored = as_stored && !selection->cuts_calls,
        .over = selection->from > selection->until,
        .cutter = walk->cutter,
        .kept = walk->kept,
        .pairer = walk->pairer,
        .state = walk->state,
    };
    return tmill__pairer_start(&walk->cutter, selection->trace, location) &&
           tmill__pairer_start(&walk->pairer, selection->trace, location);
}

void tmill__walk_free(tmill__walk *walk) {
    tmill__pairer_free(&walk->cutter);
    tmill__pairer_free(&walk->pairer);
    tmill__batch_free(&walk->kept);
}

/* The nearest of the next events is named, or else the latest of the last ones. */
void tmill__note_missed_window(tmill__notes *notes, bool is_next, int64_t ns) {
    tmill__note(notes, TMILL_NOTE_WINDOW_MISSED, 1, !is_next, (uint64_t)(TMILL_MAX_NS + (is_next ? ns : -ns)),
                "the %s event is at %.9g s", is_next ? "next" : "last", (double)ns / TMILL_NS_PER_SECOND);
}

static void note_window(const tmill__walk *walk) {
    const tmill__selection *selection = walk->selection;
    tmill__trace *trace = selection->trace;
    if (!walk->records || selection->from > selection->until ||
        !(selection->filter->has_from || selection->filter->has_until))
        return;
    if (walk->window_met)
        tmill__note(&trace->notes, TMILL_NOTE_WINDOW_MET, 1, 0, 0, "%s", "");
    else
        tmill__note_missed_window(&trace->notes, walk->over,
                                  tmill__time_ns(&trace->clock, walk->over ? walk->next_event : walk->latest));
}

void tmill__walk_finish(tmill__walk *walk) {
    tmill__notes *notes = &walk->selection->trace->notes;
    uint64_t id = walk->location->id;
    tmill__note(notes, TMILL_NOTE_BACKWARDS, walk->backwards.count, id, 0, "location %" PRIu64 ", record %" PRIu64, id,
                walk->backwards.record);
    tmill__note(notes, TMILL_NOTE_OUT_OF_RANGE, walk->out_of_range, id, 0, "location %" PRIu64, id);
    note_window(walk);
    walk->cutter.frames.count = 1; /* what stays open shows in the job's own pairing */
    tmill__pairer_finish(&walk->cutter);
    tmill__pairer_finish(&walk->pairer);
}

/* `records` have come before the batch. */
static void clamp_times(tmill__walk *walk, tmill__batch *batch, uint64_t records) {
    uint64_t *time = batch->time;
    size_t count = batch->count;
    for (size_t i = time[0] >= walk->latest && tmill__surely_in_order(time, count) ? count : 0; i < count; i++) {
        uint64_t before = i ? time[i - 1] : walk->latest;
        if (time[i] >= before) continue;
        if (before >= walk->selection->from && before <= walk->selection->until && !walk->backwards.count++)
            walk->backwards.record = records + i + 1;
        time[i] = before;
    }
    walk->latest = time[count - 1];
}

void tmill__walk_clamp(tmill__walk *walk, tmill__batch *batch) {
    if (walk->as_stored) clamp_times(walk, batch, walk->pairer.records);
}

typedef struct {
    tmill__walk *walk;
    const tmill__batch *batch;
    size_t list;
    bool failed;
} cutting;

static void keep(cutting *cut, const tmill__event *event) { cut->failed |= !tmill__batch_add(&cut->walk->kept, event); }

static inline bool is_shown(const cutting *cut, const tmill__frame *frame) {
    return tmill__id_map_get(&cut->walk->selection->excluded, frame->region) == TMILL_ABSENT;
}

/* Keeps an enter or leave of the kind that `frame` was entered with. */
static void keep_edge(cutting *cut, const tmill__frame *frame, bool enters, tmill__event event) {
    const tmill__pairer *cutter = &cut->walk->cutter;
    const uint64_t context[] = {tmill__pairer_context(cutter, (size_t)(frame - cutter->frames.at)),
                                2}; /* 2 is one new frame */
    if (!is_shown(cut, frame)) return;
    event.kind = (uint8_t)((context[0] == TMILL_NONE32 ? TMILL_EV_ENTER : TMILL_EV_CALLING_CONTEXT_ENTER) + !enters);
    event.region = frame->region;
    event.words = context;
    keep(cut, &event);
}

/* The tuned path, for an enter or leave with no more to it. False if it does not apply. */
static inline bool keep_plain(cutting *cut, const tmill__frame *frame, unsigned kind, uint64_t time) {
    tmill__batch *kept = &cut->walk->kept;
    if (cut->batch->lists.count || cut->walk->cutter.contexts.count || kept->count == kept->capacity) return false;
    kept->kind[kept->count] = (uint8_t)kind;
    kept->time[kept->count] = time;
    kept->ref[kept->count] = frame->region;
    kept->count += is_shown(cut, frame);
    return true;
}

TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    cutting *cut = job;
    if (keep_plain(cut, frame, TMILL_EV_ENTER, frame->start) || !is_shown(cut, frame)) return;
    tmill__event event = tmill__batch_event(cut->batch, i, &cut->list);
    keep(cut, &event);
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    cutting *cut = job;
    if (!keep_plain(cut, frame, TMILL_EV_LEAVE, time))
        keep_edge(cut, frame, false,
                  last ? tmill__batch_event(cut->batch, i, &cut->list) : (tmill__event){.time = time});
}

static void on_other(void *job, tmill__frame *frame, uint32_t i) {
    cutting *cut = job;
    const tmill__selection *selection = cut->walk->selection;
    tmill__event event = tmill__batch_event(cut->batch, i, &cut->list);
    if (event.kind != TMILL_EV_METRIC || !tmill__filters_metrics(selection) ||
        tmill__id_map_get(&selection->metrics, tmill__event_fields(&event)[0]) != TMILL_ABSENT)
        keep(cut, &event);
}

static tmill_status cut_events(cutting *cut, uint32_t begin, uint32_t end, tmill_error *err) {
    if (!cut->walk->in_window)
        return tmill__pair(&cut->walk->cutter, cut->batch, begin, end, cut, tmill__skip_event, tmill__skip_leave,
                           tmill__skip_event, err);
    return tmill__pair(&cut->walk->cutter, cut->batch, begin, end, cut, on_enter, on_leave, on_other, err);
}

static tmill_status cut_calls(cutting *cut, tmill_error *err) {
    tmill__walk *walk = cut->walk;
    const tmill__selection *selection = walk->selection;
    const tmill__batch *batch = cut->batch;
    uint32_t begin = 0, end = batch->count;
    if (batch->time[end - 1] < selection->from) begin = end;
    while (begin < end && batch->time[begin] < selection->from) begin++;
    while (end > begin && batch->time[end - 1] > selection->until) end--;
    tmill_status status = cut_events(cut, 0, begin, err);
    /* What was untidy before the window is not its concern. */
    if (!walk->in_window) walk->cutter.cut_short.count = walk->cutter.misnamed.count = walk->cutter.stray.count = 0;
    if (status != TMILL_OK || begin == batch->count) return status;
    if (!walk->in_window) {
        walk->in_window = true;
        walk->window_met = begin < end || tmill__pairer_depth(&walk->cutter);
        for (size_t depth = 1; depth < walk->cutter.frames.count; depth++)
            keep_edge(cut, &walk->cutter.frames.at[depth], true, (tmill__event){.time = selection->from});
    }
    status = cut_events(cut, begin, end, err);
    walk->over = end < batch->count;
    if (walk->over) walk->next_event = batch->time[end];
    for (size_t depth = tmill__pairer_depth(&walk->cutter); walk->over && depth; depth--)
        keep_edge(cut, &walk->cutter.frames.at[depth], false, (tmill__event){.time = selection->until});
    return status;
}

/* Most batches lie wholly before a window or wholly in it, and need no cutting. */
static bool passes_whole(tmill__walk *walk, const tmill__batch *batch) {
    const tmill__selection *selection = walk->selection;
    const uint64_t last = batch->time[batch->count - 1];
    bool alike = walk->in_window ? last <= selection->until && !tmill__pool_count(&selection->filter->exclusions) &&
                                       !tmill__filters_metrics(selection)
                                 : last < selection->from;
    return alike && tmill__pair_if_tidy(&walk->cutter, batch);
}

tmill_status tmill__walk_step(tmill__walk *walk, tmill__batch **batch, tmill_error *err) {
    tmill__batch *in = *batch;
    if (walk->over) in->count = 0;
    if (!in->count) return TMILL_OK;
    if (!walk->as_stored) clamp_times(walk, in, walk->records);
    walk->records += in->count;
    if (!walk->selection->cuts_calls && !tmill__filters_metrics(walk->selection)) return TMILL_OK;
    if (walk->selection->cuts_calls && passes_whole(walk, in)) {
        if (!walk->in_window) in->count = 0;
        return TMILL_OK;
    }
    cutting cut = {.walk = walk, .batch = in, .failed = !tmill__batch_reset(&walk->kept, in->count)};
    tmill_status status = TMILL_OK;
    if (walk->selection->cuts_calls) {
        status = cut_calls(&cut, err);
    } else {
        walk->kept.after_gap = in->after_gap;
        for (uint32_t i = 0; i < in->count; i++) on_other(&cut, NULL, i);
        walk->pairer.after_gap |= in->after_gap;
    }
    *batch = &walk->kept;
    return cut.failed ? tmill__no_memory(err) : status;
}
