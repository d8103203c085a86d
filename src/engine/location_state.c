/* Applies a selection to one location's batches.
 *
 * A window or an exclusion cannot simply drop events, or a job would see leaves without enters. So the events go
 * through a pairing of their own, the cutter, which copies what is selected to the batch `kept`. Calls that are open
 * when the window starts get an enter there, and those open at its end get a leave. The job then sees a tidy location.
 */
#include "engine/location_state.h"

#include "engine/late_attributes.h"
#include "engine/task_stacks.h"

#include <assert.h>
#include <inttypes.h>

bool tmill__location_start(tmill__location_state *location_state, const tmill__selection *selection,
                           const tmill__location *location, tmill__event_form form) {
    tmill__open_attributes_free(&location_state->attributes);
    *location_state = (tmill__location_state){
        .selection = selection,
        .location = location,
        .form = form,
        .as_stored = form == TMILL_AS_STORED && !selection->cuts_calls,
        .over = selection->from > selection->until,
        .cutter = location_state->cutter,
        .kept = location_state->kept,
        .edited = location_state->edited,
        .nested = location_state->nested,
        .unwinder = location_state->unwinder,
        .pairer = location_state->pairer,
        .job_state = location_state->job_state,
    };
    const bool ok = tmill__pairer_start(&location_state->cutter, selection->trace, location) &&
                    tmill__pairer_start(&location_state->pairer, selection->trace, location) &&
                    tmill__unwinder_start(&location_state->unwinder, selection->trace, location);
    location_state->cutter.keeps_overlaps = true;
    return ok;
}

void tmill__location_state_free(tmill__location_state *location_state) {
    tmill__pairer_free(&location_state->cutter);
    tmill__pairer_free(&location_state->pairer);
    tmill__unwinder_free(&location_state->unwinder);
    tmill__open_attributes_free(&location_state->attributes);
    tmill__batch_free(&location_state->kept);
    tmill__batch_free(&location_state->edited);
    tmill__batch_free(&location_state->nested);
}

/* Of all locations, the warning names the first event after the window, or else the last one before it. */
void tmill__warn_missed_window(tmill__diagnostics *diagnostics, bool is_next, int64_t ns) {
    tmill__warn(diagnostics, TMILL_WARN_WINDOW_MISSED, 1, !is_next, (uint64_t)(TMILL_MAX_NS + (is_next ? ns : -ns)),
                "the %s event is at %.9g s", is_next ? "next" : "last", (double)ns / TMILL_NS_PER_SECOND);
}

static void warn_about_window(const tmill__location_state *location_state) {
    const tmill__selection *selection = location_state->selection;
    tmill__trace *trace = selection->trace;
    if (!location_state->records || selection->from > selection->until ||
        !(selection->filter->has_from || selection->filter->has_until))
        return;
    if (location_state->window_met)
        tmill__warn(&trace->diagnostics, TMILL_WARN_WINDOW_MET, 1, 0, 0, "%s", "");
    else
        tmill__warn_missed_window(
            &trace->diagnostics, location_state->over,
            tmill__time_ns(&trace->clock, location_state->over ? location_state->next_event : location_state->latest));
}

void tmill__location_finish(tmill__location_state *location_state) {
    tmill__diagnostics *diagnostics = &location_state->selection->trace->diagnostics;
    uint64_t id = location_state->location->id;
    if (location_state->selection->is_quiet) return;
    tmill__warn(diagnostics, TMILL_WARN_BACKWARDS, location_state->backwards.count, id, 0,
                "location %" PRIu64 ", record %" PRIu64, id, location_state->backwards.record);
    tmill__warn(diagnostics, TMILL_WARN_STRAY_TIME, location_state->stray_times.count, id, 0,
                "location %" PRIu64 ", record %" PRIu64, id, location_state->stray_times.record);
    tmill__warn(diagnostics, TMILL_WARN_OUT_OF_RANGE, location_state->out_of_range, id, 0, "location %" PRIu64, id);
    warn_about_window(location_state);
    location_state->cutter.frames.count = 1; /* what stays open shows in the job's own pairing */
    tmill__pairer_finish(&location_state->cutter);
    tmill__pairer_finish(&location_state->pairer);
}

/* The time for stray events at the start of a location: that of the first sound one. If that too is nearer to 0 than to
 * the clock's offset, the location has a clock of its own, on which 0 is sound. If it is further from the offset than 0
 * is, a call that starts at 0 changes less by starting at the offset. */
static uint64_t first_sound_time(const tmill__trace *trace, const tmill__batch *batch) {
    const uint64_t offset = trace->clock.offset;
    for (uint32_t i = 0; i < batch->count; i++) {
        const uint64_t time = batch->time[i];
        if (tmill__is_stray_time(trace, time)) continue;
        return batch->time[0] ? time : time < offset / 2 ? 0 : time / 2 > offset ? offset : time;
    }
    return offset;
}

/* Whether a location starts with a stray 0 on a clock that declares no later start. No run is silent for months, so it
 * is one if the events after it lie that far away, and close to each other. */
static bool starts_with_far_zero(const tmill__trace *trace, const tmill__batch *batch) {
    enum { MONTH_IN_SECONDS = 30 * 24 * 3600, CLOSE = 1000 };
    const uint64_t *time = batch->time;
    return !trace->clock.offset && batch->count > 2 && !time[0] &&
           time[1] / MONTH_IN_SECONDS > trace->clock.resolution && time[2] > time[1] &&
           time[2] - time[1] < time[1] / CLOSE && !tmill__is_stray_time(trace, time[1]);
}

/* Gives each stray time the time before it. */
static void replace_stray_times(tmill__location_state *location_state, tmill__batch *batch, uint64_t records) {
    const tmill__selection *selection = location_state->selection;
    const bool far_zero = !records && starts_with_far_zero(selection->trace, batch);
    uint64_t before = records    ? location_state->latest
                      : far_zero ? batch->time[1]
                                 : first_sound_time(selection->trace, batch);
    for (uint32_t i = 0; i < batch->count; i++) {
        const bool is_stray = (far_zero && !i) || tmill__is_stray_time(selection->trace, batch->time[i]);
        if (!is_stray || batch->time[i] == before) {
            before = batch->time[i];
            continue;
        }
        if (before >= selection->from && before <= selection->until && !location_state->stray_times.count++)
            location_state->stray_times.record = records + i + 1;
        batch->time[i] = before;
    }
}

/* Raises each time that runs backwards to the time before it. `records` counts the events before the batch. */
static void clamp_times(tmill__location_state *location_state, tmill__batch *batch, uint64_t records) {
    assert(batch->count);
    uint64_t *time = batch->time;
    size_t count = batch->count;
    const bool in_order = time[0] && time[0] >= location_state->latest && tmill__surely_in_order(time, count);
    if (!in_order) replace_stray_times(location_state, batch, records);
    for (size_t i = in_order ? count : 0; i < count; i++) {
        uint64_t before = i ? time[i - 1] : location_state->latest;
        if (time[i] >= before) continue;
        if (before >= location_state->selection->from && before <= location_state->selection->until &&
            !location_state->backwards.count++)
            location_state->backwards.record = records + i + 1;
        time[i] = before;
    }
    location_state->latest = time[count - 1];
}

void tmill__location_clamp(tmill__location_state *location_state, tmill__batch *batch) {
    if (location_state->as_stored) clamp_times(location_state, batch, location_state->clamped);
    location_state->clamped += batch->count;
}

/* Applies the edits to the batch that was read last, which is still whole. */
static tmill_status edit(tmill__location_state *location_state, bool follows_tasks, tmill__batch **batch,
                         tmill_error *err) {
    const tmill__selection *selection = location_state->selection;
    const tmill__location *location = location_state->location;
    const uint64_t first = tmill__record_id(location->index, location_state->records - (*batch)->count);
    const tmill__edits *calls = NULL;
    const tmill_status status = follows_tasks && tmill__switches_tasks(*batch)
                                    ? tmill__task_edits(selection->trace, location, &calls, err)
                                    : TMILL_OK;
    location_state->switches_tasks |= calls != NULL;
    return tmill__apply_edits(calls, selection->left_out, first, batch, &location_state->edited)
               ? status
               : tmill__no_memory(err);
}

/* A copy of part of a trace may lack the thread on which a task began, so it gets calls that nest. */
static bool selects_with_tasks(const tmill__location_state *location_state) {
    return location_state->form == TMILL_AS_CALLS || location_state->selection->cuts_calls ||
           location_state->selection->left_out;
}

static tmill_status unwind(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err) {
    tmill__unwinder *unwinder = &location_state->unwinder;
    if (!unwinder->active || (*batch && !(*batch)->count)) return TMILL_OK;
    return tmill__unwind(unwinder, batch) ? TMILL_OK : tmill__no_memory(err);
}

tmill_status tmill__location_to_calls(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err) {
    const bool done = selects_with_tasks(location_state) || tmill__filters_metrics(location_state->selection);
    const tmill_status status = done || !*batch ? TMILL_OK : edit(location_state, true, batch, err);
    return status == TMILL_OK ? unwind(location_state, batch, err) : status;
}

typedef struct {
    tmill__location_state *location_state;
    const tmill__batch *batch;
    size_t list;
    bool failed;
} cutting;

static void keep(cutting *cut, const tmill__event *event) {
    cut->failed |= !tmill__batch_add(&cut->location_state->kept, event);
}

static inline bool is_shown(const cutting *cut, const tmill__frame *frame) {
    return tmill__id_map_get(&cut->location_state->selection->excluded, frame->region) == TMILL_ABSENT;
}

/* Keeps an enter or leave of the kind that `frame` was entered with. */
static void keep_edge(cutting *cut, const tmill__frame *frame, bool enters, tmill__event event) {
    const tmill__pairer *cutter = &cut->location_state->cutter;
    enum { ONE_NEW_FRAME = 2 }; /* as an unwind distance */
    const uint64_t context[] = {tmill__pairer_context(cutter, (size_t)(frame - cutter->frames.at)), ONE_NEW_FRAME};
    if (!is_shown(cut, frame)) return;
    event.kind = (uint8_t)((context[0] == TMILL_NONE32 ? TMILL_EV_ENTER : TMILL_EV_CALLING_CONTEXT_ENTER) + !enters);
    event.region = frame->region;
    event.words = context;
    keep(cut, &event);
}

/* The tuned path, for an enter or leave with no more to it. False if it does not apply. */
static inline bool keep_plain(cutting *cut, const tmill__frame *frame, unsigned kind, uint64_t time) {
    tmill__batch *kept = &cut->location_state->kept;
    if (cut->batch->lists.count || cut->location_state->cutter.contexts.count || kept->count == kept->capacity)
        return false;
    kept->kind[kept->count] = (uint8_t)kind;
    kept->time[kept->count] = time;
    kept->ref[kept->count] = frame->region;
    kept->count += is_shown(cut, frame);
    return true;
}

TMILL_INLINE void keep_enter(void *job, tmill__frame *frame, uint32_t i) {
    cutting *cut = job;
    if (keep_plain(cut, frame, TMILL_EV_ENTER, frame->start) || !is_shown(cut, frame)) return;
    tmill__event event = tmill__batch_event(cut->batch, i, &cut->list);
    keep(cut, &event);
}

TMILL_INLINE void keep_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    cutting *cut = job;
    if (!keep_plain(cut, frame, TMILL_EV_LEAVE, time))
        keep_edge(cut, frame, false,
                  last ? tmill__batch_event(cut->batch, i, &cut->list) : (tmill__event){.time = time});
}

static void keep_other(void *job, tmill__frame *frame, uint32_t i) {
    cutting *cut = job;
    const tmill__selection *selection = cut->location_state->selection;
    tmill__event event = tmill__batch_event(cut->batch, i, &cut->list);
    if (event.kind != TMILL_EV_METRIC || !tmill__filters_metrics(selection) ||
        tmill__id_map_get(&selection->metrics, tmill__event_fields(&event)[0]) != TMILL_ABSENT)
        keep(cut, &event);
}

static tmill_status cut_events(cutting *cut, uint32_t begin, uint32_t end, tmill_error *err) {
    tmill__pairer *cutter = &cut->location_state->cutter;
    const uint64_t entered = cutter->entered;
    if (cut->location_state->in_window)
        return tmill__pair(cutter, cut->batch, begin, end, cut, keep_enter, keep_leave, keep_other, err);
    const tmill_status status =
        tmill__pair(cutter, cut->batch, begin, end, cut, tmill__skip_event, tmill__skip_leave, tmill__skip_event, err);
    cut->failed |= !tmill__open_attributes_update(&cut->location_state->attributes, cutter, cut->batch, end, entered);
    return status;
}

/* Enters the calls that are open when the window starts. */
static void enter_open_calls(cutting *cut) {
    const tmill__location_state *location_state = cut->location_state;
    const tmill__open_attributes *held = &location_state->attributes;
    for (size_t depth = 1, next = 0; depth < location_state->cutter.frames.count; depth++) {
        tmill__event event = {.time = location_state->selection->from};
        if (next < held->calls.count && held->calls.at[next].depth == depth) {
            event.attributes = held->items.at + held->calls.at[next].first;
            event.attribute_count = held->calls.at[next++].count;
        }
        keep_edge(cut, &location_state->cutter.frames.at[depth], true, event);
    }
}

/* Leaves the calls that are open when the window ends. */
static tmill_status leave_open_calls(cutting *cut, tmill_error *err) {
    const tmill__location_state *location_state = cut->location_state;
    const tmill__pairer *cutter = &location_state->cutter;
    tmill__open_attributes late = {0};
    size_t shown = 0;
    for (size_t depth = 1; depth < cutter->frames.count; depth++) shown += is_shown(cut, &cutter->frames.at[depth]);
    const tmill_status status = tmill__find_late_attributes(location_state, shown, &late, err);
    for (size_t depth = tmill__pairer_depth(cutter); depth; depth--) {
        tmill__event event = {.time = location_state->selection->until};
        if (!is_shown(cut, &cutter->frames.at[depth])) continue;
        if (--shown < late.calls.count && late.calls.at[shown].count) {
            event.attributes = late.items.at + late.calls.at[shown].first;
            event.attribute_count = late.calls.at[shown].count;
        }
        keep_edge(cut, &cutter->frames.at[depth], false, event);
    }
    tmill__open_attributes_free(&late);
    return status;
}

static tmill_status cut_calls(cutting *cut, tmill_error *err) {
    tmill__location_state *location_state = cut->location_state;
    const tmill__selection *selection = location_state->selection;
    const tmill__batch *batch = cut->batch;
    uint32_t begin = 0, end = batch->count;
    if (batch->time[end - 1] < selection->from) begin = end;
    while (begin < end && batch->time[begin] < selection->from) begin++;
    while (end > begin && batch->time[end - 1] > selection->until) end--;
    tmill_status status = cut_events(cut, 0, begin, err);
    /* Only what is untidy inside the window gets a warning. */
    if (!location_state->in_window)
        location_state->cutter.cut_short.count = location_state->cutter.misnamed.count =
            location_state->cutter.stray.count = 0;
    if (status != TMILL_OK || begin == batch->count) return status;
    if (!location_state->in_window) {
        location_state->in_window = true;
        location_state->window_met = begin < end || tmill__pairer_depth(&location_state->cutter);
        enter_open_calls(cut);
        tmill__open_attributes_free(&location_state->attributes);
    }
    status = cut_events(cut, begin, end, err);
    location_state->over = end < batch->count;
    if (location_state->over) location_state->next_event = batch->time[end];
    return status == TMILL_OK && location_state->over ? leave_open_calls(cut, err) : status;
}

/* Most batches lie wholly before a window or wholly in it, and need no cutting. */
static bool passes_whole(tmill__location_state *location_state, const tmill__batch *batch) {
    const tmill__selection *selection = location_state->selection;
    const uint64_t last = batch->time[batch->count - 1];
    bool alike = location_state->in_window
                     ? last <= selection->until && !tmill__pool_count(&selection->filter->exclusions) &&
                           !tmill__filters_metrics(selection)
                     : last < selection->from && !batch->lists.count && !location_state->attributes.calls.count;
    return alike && tmill__pair_if_tidy(&location_state->cutter, batch);
}

static tmill_status apply_filters(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err) {
    tmill__batch *in = *batch;
    tmill_status status = TMILL_OK;
    if (!in->count) return TMILL_OK;
    if (!location_state->selection->cuts_calls && !tmill__filters_metrics(location_state->selection)) return TMILL_OK;
    if (location_state->selection->cuts_calls && passes_whole(location_state, in)) {
        if (!location_state->in_window) in->count = 0;
        return TMILL_OK;
    }
    cutting cut = {
        .location_state = location_state, .batch = in, .failed = !tmill__batch_reset(&location_state->kept, in->count)};
    if (location_state->selection->cuts_calls) {
        status = cut_calls(&cut, err);
    } else {
        location_state->kept.after_gap = in->after_gap;
        for (uint32_t i = 0; i < in->count; i++) keep_other(&cut, NULL, i);
        location_state->pairer.after_gap |= in->after_gap;
    }
    *batch = &location_state->kept;
    return cut.failed ? tmill__no_memory(err) : status;
}

tmill_status tmill__location_select(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err) {
    tmill__batch *in = *batch;
    if (location_state->over) in->count = 0;
    if (!in->count) return TMILL_OK;
    if (!location_state->as_stored) clamp_times(location_state, in, location_state->records);
    location_state->records += in->count;
    tmill_status status = edit(location_state, selects_with_tasks(location_state), batch, err);
    if (status == TMILL_OK && location_state->form == TMILL_AS_CALLS) status = unwind(location_state, batch, err);
    return status == TMILL_OK ? apply_filters(location_state, batch, err) : status;
}

tmill_status tmill__location_drain(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err) {
    *batch = NULL;
    if (location_state->over || location_state->form != TMILL_AS_CALLS) return TMILL_OK;
    tmill_status status = unwind(location_state, batch, err);
    if (status == TMILL_OK && *batch) status = apply_filters(location_state, batch, err);
    if (status != TMILL_OK || (*batch && !(*batch)->count)) *batch = NULL;
    return status;
}
