#include "engine/census.h"

#include <inttypes.h>

typedef struct {
    tmill__census own, *total;
} counter;

static bool start_counter(void *worker, void *total) {
    *(counter *)worker = (counter){.own.first = UINT64_MAX, .total = total};
    return true;
}

void tmill__census_merge(tmill__census *census, const tmill__census *other) {
    census->events += other->events;
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++) census->kinds[kind] += other->kinds[kind];
    census->first = TMILL_MIN(census->first, other->first);
    census->last = TMILL_MAX(census->last, other->last);
}

static void stop_counter(void *worker) { tmill__census_merge(((counter *)worker)->total, &((counter *)worker)->own); }

/* Adds the events of one kind. In blocks whose counts fit a byte, this becomes vector code. */
static uint32_t count_kind(tmill__census *census, const tmill__batch *batch, uint8_t kind) {
    enum { BLOCK = 128 };
    const uint8_t *kinds = batch->kind;
    uint32_t count = 0, i = 0;
    for (; i + BLOCK <= batch->count; i += BLOCK, kinds += BLOCK) {
        uint8_t in_block = 0;
        for (unsigned k = 0; k < BLOCK; k++) in_block = (uint8_t)(in_block + (kinds[k] == kind));
        count += in_block;
    }
    for (; i < batch->count; i++) count += batch->kind[i] == kind;
    census->kinds[kind] += count;
    return count;
}

void tmill__census_add(tmill__census *census, const tmill__batch *batch) {
    bool seen[TMILL_KINDS] = {false};
    census->events += batch->count;
    census->first = TMILL_MIN(census->first, batch->time[0]);
    census->last = TMILL_MAX(census->last, batch->time[batch->count - 1]);
    /* A batch has few kinds, and they show early. */
    for (uint32_t i = 0, left = batch->count; left; i++) {
        if (seen[batch->kind[i]]) continue;
        seen[batch->kind[i]] = true;
        left -= count_kind(census, batch, batch->kind[i]);
    }
}

static tmill_status count_batch(void *worker, const tmill__task *task, tmill__walk *walk, tmill__batch *batch) {
    tmill__census_add(&((counter *)worker)->own, batch);
    return TMILL_OK;
}

tmill_status tmill__count_events(const tmill__run *run, bool recount, tmill__census *census, tmill_error *err) {
    static const tmill__job job = {
        .worker_size = sizeof(counter), .start = start_counter, .stop = stop_counter, .feed = count_batch};
    tmill__trace *trace = run->selection->trace;
    tmill_status status = TMILL_OK;
    bool stored = false;
    if (!recount && trace->format->stored_census && tmill__selects_all(run->selection))
        status = trace->format->stored_census(trace, census, &stored, err);
    if (!stored) *census = (tmill__census){.first = UINT64_MAX};
    if (status == TMILL_OK && !stored) status = tmill__scan_all(run, &job, census, err);
    if (!census->events) census->first = census->last = run->selection->trace->clock.offset;
    return status;
}

static void check_reference(tmill__trace *trace, tmill__meaning space, uint64_t id) {
    if (space != (tmill__meaning)TMILL_SPACE_COUNT && id != tmill__no_id(space) &&
        tmill__defs_place(&trace->defs, space, id) == TMILL_ABSENT)
        tmill__note_undefined(&trace->notes, space, id);
}

static void check_record(tmill__trace *trace, const tmill__record *record, const uint64_t *words) {
    for (tmill__fields at = tmill__fields_of(record, words); tmill__next_field(&at);)
        check_reference(trace, tmill__field_space(&at), words[at.word]);
}

static tmill_status check_batch(void *worker, const tmill__task *task, tmill__walk *walk, tmill__batch *batch) {
    tmill__trace *trace = walk->selection->trace;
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
    count_batch(worker, task, walk, batch);
    tmill__walk_to_ns(walk, batch);
    return tmill__pair(&walk->pairer, batch, 0, batch->count, NULL, tmill__skip_event, tmill__skip_leave,
                       tmill__skip_event, task->err);
}

static tmill_status check_count(void *worker, const tmill__task *task, tmill__walk *walk) {
    uint64_t id = walk->location->id, declared = walk->location->def->number_of_events;
    bool wrong = !walk->selection->cuts_calls && !tmill__notes_has_skips(&walk->selection->trace->notes, id) &&
                 declared != walk->records && declared != TMILL_NONE64;
    tmill__note(&walk->selection->trace->notes, TMILL_NOTE_WRONG_COUNT, wrong, id, 0,
                "location %" PRIu64 " declares %" PRIu64 " and has %" PRIu64, id, declared, walk->records);
    return TMILL_OK;
}

tmill_status tmill__check_trace(const tmill__run *run, uint64_t *events, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(counter),
                                   .start = start_counter,
                                   .stop = stop_counter,
                                   .feed = check_batch,
                                   .finish = check_count};
    tmill__trace *trace = run->selection->trace;
    tmill__census census = {0};
    for (size_t i = 0; i < trace->defs.list.count; i++)
        check_record(trace, &tmill__definitions[trace->defs.list.at[i].kind], tmill__defs_at(&trace->defs, i));
    tmill_status status = tmill__scan_all(run, &job, &census, err);
    *events = census.events;
    return status;
}
