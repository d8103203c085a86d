#include "engine/check.h"

#include <inttypes.h>

typedef struct {
    atomic_uint_least64_t events;
    bool opened_damaged; /* so any location may have lost events */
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
    (*(checking **)worker)->events += batch->count;
    tmill__location_to_ns(location_state, batch);
    return tmill__pair(&location_state->pairer, batch, 0, batch->count, NULL, tmill__skip_event, tmill__skip_leave,
                       tmill__skip_event, task->err);
}

static tmill_status check_count(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    uint64_t id = location_state->location->id, declared = location_state->location->def->number_of_events;
    bool wrong = !(*(checking **)worker)->opened_damaged && !location_state->selection->cuts_calls &&
                 !tmill__diagnostics_has_skips(&location_state->selection->trace->diagnostics, id) &&
                 declared != location_state->records && declared != TMILL_NONE64;
    tmill__warn(&location_state->selection->trace->diagnostics, TMILL_WARN_WRONG_COUNT, wrong, id, 0,
                "location %" PRIu64 " declares %" PRIu64 " and has %" PRIu64, id, declared, location_state->records);
    return TMILL_OK;
}

static bool start(void *worker, void *all) {
    *(checking **)worker = all;
    return true;
}

tmill_status tmill__check_trace(const tmill__run *run, uint64_t *events, tmill_error *err) {
    static const tmill__job job = {
        .worker_size = sizeof(void *), .start = start, .feed = check_batch, .finish = check_count};
    tmill__trace *trace = run->selection->trace;
    checking all = {.opened_damaged = tmill__pool_count(&trace->diagnostics.damage) > 0};
    for (size_t i = 0; i < trace->defs.list.count; i++)
        check_record(trace, &tmill__definitions[trace->defs.list.at[i].kind], tmill__defs_at(&trace->defs, i));
    tmill_status status = tmill__scan_all(run, &job, &all, err);
    *events = all.events;
    return status;
}
