#include "engine/check.h"

#include <inttypes.h>

typedef struct {
    atomic_uint_least64_t events;
    atomic_uint_least64_t first, last; /* ticks */
    bool opened_damaged;               /* so any location may have lost events */
} checking;

static void check_reference(tmill__trace *trace, tmill__meaning space, uint64_t id) {
    if (space != (tmill__meaning)TMILL_SPACE_COUNT && id != tmill__no_id(space) &&
        tmill__defs_place(&trace->defs, space, id) == TMILL_ABSENT)
        tmill__warn_undefined(&trace->diagnostics, space, id);
}

static void check_record(tmill__trace *trace, const tmill__record *record, const uint64_t *words) {
    for (tmill__fields at = tmill__fields_of(record, words); tmill__next_field(&at);)
        check_reference(trace, tmill__field_space(&at), words[at.word]);
}

static void widen(checking *all, uint64_t first, uint64_t last) {
    uint_least64_t seen = all->first;
    while (first < seen && !atomic_compare_exchange_weak(&all->first, &seen, first)) continue;
    seen = all->last;
    while (last > seen && !atomic_compare_exchange_weak(&all->last, &seen, last)) continue;
}

/* Times count from the clock's offset, and other viewers show the whole declared length. */
static void check_length(tmill__trace *trace, uint64_t covered) {
    enum { TIMES_LONGER = 10, LEAST_SECONDS = 60 };
    const double second = (double)trace->clock.resolution;
    const bool wrong = trace->declared_ticks / TIMES_LONGER > covered &&
                       trace->declared_ticks / LEAST_SECONDS > trace->clock.resolution;
    const double declared = (double)trace->declared_ticks / second;
    const bool in_hours = declared >= 2 * 3600;
    tmill__warn(&trace->diagnostics, TMILL_WARN_WRONG_LENGTH, wrong, 0, 0, "%.0f %s for %.6g s of events",
                in_hours ? declared / 3600 : declared, in_hours ? "hours" : "s", (double)covered / second);
}

/* A `batch` of NULL ends the location. */
static tmill_status pair_calls(const tmill__task *task, tmill__location_state *location_state, tmill__batch *batch) {
    const tmill_status status = tmill__location_to_calls(location_state, &batch, task->err);
    if (status != TMILL_OK || !batch || !batch->count) return status;
    tmill__location_to_ns(location_state, batch);
    location_state->pairer.keeps_overlaps = true;
    return tmill__pair(&location_state->pairer, batch, 0, batch->count, NULL, tmill__skip_event, tmill__skip_leave,
                       tmill__skip_event, task->err);
}

static tmill_status check_batch(void *worker, const tmill__task *task, tmill__location_state *location_state,
                                tmill__batch *batch) {
    tmill__trace *trace = location_state->selection->trace;
    size_t list = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        tmill__event event = tmill__batch_event(batch, i, &list);
        if (!tmill__is_call_edge(event.kind))
            check_record(trace, &tmill__events[event.kind], event.words);
        else
            check_reference(trace, TMILL_IS_REGION, event.region);
        for (uint32_t k = 0; k < event.attribute_count; k++) {
            check_reference(trace, TMILL_IS_ATTRIBUTE, event.attributes[k].attribute);
            check_reference(trace, tmill__value_space(event.attributes[k].type), event.attributes[k].value);
        }
    }
    checking *all = *(checking **)worker;
    all->events += batch->count;
    tmill__location_clamp(location_state, batch);
    widen(all, batch->time[0], batch->time[batch->count - 1]);
    return pair_calls(task, location_state, batch);
}

static tmill_status check_count(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    uint64_t id = location_state->location->id, declared = location_state->location->def->number_of_events;
    bool wrong = !(*(checking **)worker)->opened_damaged && !location_state->selection->cuts_calls &&
                 !tmill__diagnostics_has_skips(&location_state->selection->trace->diagnostics, id) &&
                 declared != location_state->records && declared != TMILL_NONE64;
    tmill__warn(&location_state->selection->trace->diagnostics, TMILL_WARN_WRONG_COUNT, wrong, id, 0,
                "location %" PRIu64 " declares %" PRIu64 " and has %" PRIu64, id, declared, location_state->records);
    return pair_calls(task, location_state, NULL);
}

static bool start(void *worker, void *all) {
    *(checking **)worker = all;
    return true;
}

tmill_status tmill__check_trace(const tmill__run *run, uint64_t *events, tmill_error *err) {
    static const tmill__job job = {
        .as_stored = true, .worker_size = sizeof(void *), .start = start, .feed = check_batch, .finish = check_count};
    tmill__trace *trace = run->selection->trace;
    checking all = {.first = UINT64_MAX, .opened_damaged = tmill__pool_count(&trace->diagnostics.damage) > 0};
    for (size_t i = 0; i < trace->defs.list.count; i++)
        check_record(trace, &tmill__definitions[trace->defs.list.at[i].kind], tmill__defs_at(&trace->defs, i));
    tmill_status status = tmill__scan_all(run, &job, &all, err);
    *events = all.events;
    if (*events && tmill__selects_all(run->selection) && !tmill__pool_count(&trace->diagnostics.damage))
        check_length(trace, all.last - all.first);
    return status;
}
