#include "view/index/reread.h"

#include "engine/overlaps.h"
#include "formats/tmill/container/opening.h"

void tmill__rereader_free(tmill__rereader *self) {
    if (self->cursor) self->index->trace->format->close_cursor(self->cursor);
    tmill__transitions_free(&self->transitions);
    tmill__location_state_free(&self->location_state);
    tmill__batch_free(&self->batch);
}

static bool resume(tmill__rereader *self, const tmill__selection *whole, const tmill__row_section *section) {
    const tmill__index *index = self->index;
    tmill__pairer *pairer = &self->location_state.pairer;
    tmill__unpack saved = tmill__unpack_of(section->pairing.at, section->pairing.count);
    if (!tmill__location_start(&self->location_state, whole, index->rows.at[section->row].location, TMILL_AS_CALLS) ||
        (section->unwinder && !tmill__unwinder_copy(&self->location_state.unwinder, section->unwinder)) ||
        (section->pairing.count && !tmill__take_opening(pairer, &saved, NULL)))
        return false;
    self->location_state.latest = section->latest_tick;
    self->location_state.records = section->records;
    pairer->after_gap = section->after_gap;
    for (uint32_t node = section->node; node; node = index->paths.tree.nodes.at[node].parent) {
        const uint32_t depth = index->paths.tree.nodes.at[node].depth;
        pairer->frames.at[depth].user = node;
        pairer->frames.at[depth].start = (uint64_t)section->open.at[depth - 1].from;
    }
    return true;
}

tmill_status tmill__reread_events(tmill__rereader *self, const tmill__row_section *section, tmill__batch_taker *take,
                                  void *context, tmill_error *err) {
    tmill__trace *trace = self->index->trace;
    const tmill__selection whole = tmill__select_whole(trace);
    const tmill__range range = {self->index->rows.at[section->row].location, section->first_chunk, section->end_chunk,
                                false};
    tmill_status status =
        resume(self, &whole, section) ? trace->format->seek(trace, &range, &self->cursor, err) : tmill__no_memory(err);
    for (bool more = true; status == TMILL_OK && more;) {
        tmill__batch *batch = &self->batch;
        status = tmill__batch_reset(batch, TMILL_BATCH_EVENTS) ? trace->format->next(self->cursor, batch, err)
                                                               : tmill__no_memory(err);
        more = batch->count;
        if (status == TMILL_OK && more)
            status = tmill__location_select(&self->location_state, &batch, err);
        else if (status == TMILL_OK && section + 1 == self->index->rows.at[section->row].end)
            status = tmill__location_drain(&self->location_state, &batch, err);
        if (status != TMILL_OK || !batch || !batch->count) continue;
        tmill__location_to_ns(&self->location_state, batch);
        status = tmill__nest_overlaps(&self->location_state.pairer, &batch, &self->location_state.nested)
                     ? take(context, &self->location_state.pairer, batch, err)
                     : tmill__no_memory(err);
    }
    self->location_state.selection = NULL;
    if (status != TMILL_OK && self->cursor) trace->format->close_cursor(self->cursor), self->cursor = NULL;
    return status;
}

static tmill_status take_transitions(void *builder, tmill__pairer *pairer, const tmill__batch *batch,
                                     tmill_error *err) {
    return tmill__add_transitions(builder, pairer, batch, err);
}

/* Callers rely on the transitions fitting the index, so those of a file that was replaced must not pass. */
static bool is_unchanged(const tmill__row *row, const tmill__row_section *section,
                         const tmill__transitions *transitions) {
    const size_t count = transitions->times.count;
    return count == section->transitions && tmill__time_before(section, transitions, count) == section->span.until &&
           (!count || transitions->times.at[0] >= section->span.from) &&
           tmill__node_before(section, transitions, count) == (section + 1 < row->end ? section[1].node : 0);
}

tmill_status tmill__reread_transitions(tmill__rereader *self, const tmill__row_section *section, bool with_values,
                                       tmill_error *err) {
    tmill__transitions *transitions = &self->transitions;
    tmill__index *index = self->index;
    const tmill__row *row = &index->rows.at[section->row];
    tmill__sampled sampled = {0};
    bool ok = true;
    tmill__transitions_clear(transitions);
    for (uint32_t i = 0; ok && with_values && i < section->samples.count; i++)
        ok = TMILL_PUSH(sampled.samples, section->samples.at[i]) &&
             tmill__map_put(&sampled.places, section->samples.at[i].counter, i);
    tmill__transition_builder builder = {index, &index->paths.by_region, with_values ? &sampled : NULL, transitions};
    tmill_status status =
        ok ? tmill__reread_events(self, section, take_transitions, &builder, err) : tmill__no_memory(err);
    tmill__sampled_free(&sampled);
    if (status != TMILL_OK) return status;
    if (section + 1 == row->end && !tmill__end_transitions(transitions, &self->location_state.pairer, row->span.until))
        return tmill__no_memory(err);
    if (is_unchanged(row, section, transitions)) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_IO, index->trace->path, TMILL_NO_OFFSET,
                       "the trace has changed since it was opened");
}
