/* The one pass over the trace. Each task is a section. A row's sections are turned into transitions one after the
 * other, since each needs the stack that the one before left. Threads then sum them up in parallel. */
#include "view/index/summary.h"

#include "engine/overlaps.h"
#include "formats/tmill/container/opening.h"

#include <inttypes.h>

typedef struct {
    tmill__sampled sampled;
    int64_t last_transition;
    bool begun;
} row_state;

typedef struct {
    tmill__index *index;
    tmill__map known;
    tmill__transitions transitions;
    tmill__summarizer summarizer;
    bool in_section;
} index_worker;

static bool start(void *opaque, void *index) {
    ((index_worker *)opaque)->index = index;
    return true;
}

static void stop(void *opaque) {
    index_worker *self = opaque;
    if (self->index) tmill__overview_merge(&self->index->overview, &self->summarizer.overview);
    tmill__map_free(&self->known);
    tmill__transitions_free(&self->transitions);
    tmill__summarizer_free(&self->summarizer);
}

static void free_state(void *state) { tmill__sampled_free(&((row_state *)state)->sampled); }

/* Saves how far the row was read before the section, which its first batch changes before `feed` sees it. */
static tmill_status take_over(void *opaque, const tmill__task *task, tmill__location_state *location_state) {
    tmill__row_section *section = &((index_worker *)opaque)->index->sections.at[task->planned];
    section->latest_tick = location_state->latest;
    section->records = location_state->records;
    if (!location_state->unwinder.active) return TMILL_OK;
    section->unwinder = calloc(1, sizeof *section->unwinder);
    return section->unwinder && tmill__unwinder_copy(section->unwinder, &location_state->unwinder)
               ? TMILL_OK
               : tmill__no_memory(task->err);
}

/* Saves the row's state at the start of the section, once for each section. */
static bool begin_section(index_worker *self, tmill__row_section *section,
                          const tmill__location_state *location_state) {
    const row_state *state = location_state->job_state;
    const tmill__pairer *pairer = &location_state->pairer;
    const size_t depth = tmill__pairer_depth(pairer);
    if (self->in_section) return true;
    self->in_section = true;
    section->span = (tmill__span){state->last_transition, state->last_transition};
    section->node = pairer->frames.at[depth].user;
    section->floor = section->deepest = (uint32_t)depth;
    section->after_gap = pairer->after_gap;
    if (depth || pairer->cut.count) tmill__add_opening(pairer, &section->pairing);
    for (size_t i = 1; i <= depth; i++)
        if (!TMILL_PUSH(section->open, (tmill__span){(int64_t)pairer->frames.at[i].start, 0})) return false;
    for (size_t i = 0; i < state->sampled.samples.count; i++)
        if (!TMILL_PUSH(section->samples, state->sampled.samples.at[i])) return false;
    return !section->pairing.failed;
}

static tmill_status feed(void *opaque, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    index_worker *self = opaque;
    row_state *state = location_state->job_state;
    tmill__row_section *section = &self->index->sections.at[task->planned];
    tmill__row *row = &self->index->rows.at[section->row];
    tmill__location_to_ns(location_state, batch);
    if (!state->begun) row->span.from = state->last_transition = (int64_t)batch->time[0];
    state->begun = true;
    if (!begin_section(self, section, location_state)) return tmill__no_memory(task->err);
    if (!tmill__nest_overlaps(&location_state->pairer, &batch, &location_state->nested))
        return tmill__no_memory(task->err);
    section->events += batch->count;
    row->span.until = (int64_t)batch->time[batch->count - 1];
    tmill_status status = tmill__add_transitions(
        &(tmill__transition_builder){self->index, &self->known, &state->sampled, &self->transitions},
        &location_state->pairer, batch, task->err);
    if (self->transitions.times.count)
        state->last_transition = self->transitions.times.at[self->transitions.times.count - 1];
    if (status != TMILL_OK || tmill__pairer_depth(&location_state->pairer) <= TMILL_MAX_VIEW_DEPTH) return status;
    return tmill__fail(task->err, TMILL_ERR_LIMIT, self->index->trace->path, TMILL_NO_OFFSET,
                       "location %" PRIu64 " has more than %d calls open at once, which is the viewer's limit",
                       location_state->location->id, TMILL_MAX_VIEW_DEPTH);
}

static tmill_status finish(void *opaque, const tmill__task *task, tmill__location_state *location_state) {
    index_worker *self = opaque;
    row_state *state = location_state->job_state;
    tmill__row_section *section = &self->index->sections.at[task->planned];
    tmill__row *row = &self->index->rows.at[section->row];
    if (!begin_section(self, section, location_state) ||
        !tmill__end_transitions(&self->transitions, &location_state->pairer, row->span.until))
        return tmill__no_memory(task->err);
    row->unfinished = tmill__pairer_top(&location_state->pairer)->user;
    row->samples = state->sampled.samples;
    state->sampled.samples = (tmill__counter_samples){0};
    return TMILL_OK;
}

static tmill_status flush(void *opaque, const tmill__task *task) {
    index_worker *self = opaque;
    tmill__row_section *section = &self->index->sections.at[task->planned];
    const uint64_t bins = section->events / self->index->grain;
    bool ok = tmill__bin_counters(section, &self->transitions,
                                  TMILL_MAX(bins, self->transitions.values.count / self->index->grain));
    section->transitions = self->transitions.times.count;
    if (section->transitions) {
        section->span.until = self->transitions.times.at[section->transitions - 1];
        ok = ok && tmill__accumulator_update(&self->summarizer.accumulator, &self->index->paths) &&
             tmill__sum_calls(&self->summarizer, section, &self->transitions) &&
             tmill__bin_calls(&self->summarizer, section, &self->transitions, bins);
    }
    tmill__transitions_clear(&self->transitions);
    self->in_section = false;
    return ok ? TMILL_OK : tmill__no_memory(task->err);
}

tmill_status tmill__index_fill(const tmill__run *run, const tmill__plan *plan, tmill__index *index, tmill_error *err) {
    static const tmill__job job = {.worker_size = sizeof(index_worker),
                                   .state_size = sizeof(row_state),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = free_state,
                                   .take_over = take_over,
                                   .feed = feed,
                                   .finish = finish,
                                   .flush = flush};
    return tmill__scan(run, plan, &job, index, err);
}
