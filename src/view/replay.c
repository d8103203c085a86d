#include "view/replay.h"

enum { KEPT_BYTES = 208 << 20 };

void tmill__replay_free(tmill__replay *replay) {
    for (size_t i = 0; replay->kept && i < replay->index->sections.count; i++)
        if (replay->kept[i].bytes) free(replay->kept[i].steps.times.at);
    if (replay->cursor) replay->index->trace->format->close_cursor(replay->cursor);
    tmill__steps_free(&replay->ring.steps);
    tmill__walk_free(&replay->walk);
    tmill__batch_free(&replay->batch);
    free(replay->kept);
    free(replay->starts.at);
}

static bool resume(tmill__replay *replay, const tmill__selection *whole, const tmill__row_section *section) {
    const tmill__index *index = replay->index;
    tmill__pairer *pairer = &replay->walk.pairer;
    tmill__unpack saved = tmill__unpack_of(section->pairing.at, section->pairing.count);
    if (!tmill__walk_start(&replay->walk, whole, index->rows.at[section->row].location, false) ||
        (section->pairing.count && !tmill__pairer_restore(pairer, &saved, NULL)))
        return false;
    replay->walk.latest = section->latest_tick;
    pairer->after_gap = section->after_gap;
    for (uint32_t node = section->node; node; node = index->tree.nodes.at[node].parent) {
        const uint32_t depth = index->tree.nodes.at[node].depth;
        pairer->frames.at[depth].user = node;
        pairer->frames.at[depth].start = (uint64_t)section->open.at[depth - 1].from;
    }
    return true;
}

tmill_status tmill__replay_events(tmill__replay *replay, const tmill__row_section *section, tmill__batch_taker *take,
                                  void *context, tmill_error *err) {
    static const tmill__filter none;
    tmill__trace *trace = replay->index->trace;
    const tmill__selection whole = {.trace = trace, .filter = &none, .until = UINT64_MAX};
    const tmill__range range = {replay->index->rows.at[section->row].location, section->first_piece, section->end_piece,
                                false};
    tmill__batch *batch = &replay->batch;
    tmill_status status = resume(replay, &whole, section) ? trace->format->seek(trace, &range, &replay->cursor, err)
                                                          : tmill__no_memory(err);
    while (status == TMILL_OK) {
        status = tmill__batch_reset(batch, TMILL_BATCH_EVENTS) ? trace->format->next(replay->cursor, batch, err)
                                                               : tmill__no_memory(err);
        if (status == TMILL_OK) status = tmill__walk_step(&replay->walk, &batch, err);
        if (status != TMILL_OK || !batch->count) break;
        tmill__walk_to_ns(&replay->walk, batch);
        status = take(context, &replay->walk.pairer, batch, err);
    }
    replay->walk.selection = NULL;
    if (status != TMILL_OK && replay->cursor) trace->format->close_cursor(replay->cursor), replay->cursor = NULL;
    return status;
}

static tmill_status take_steps(void *stepper, tmill__pairer *pairer, const tmill__batch *batch, tmill_error *err) {
    return tmill__add_steps(stepper, pairer, batch, err);
}

/* Callers rely on the steps fitting the index, so those of a file that was replaced must not pass. */
static bool is_unchanged(const tmill__row *row, const tmill__row_section *section, const tmill__steps *steps) {
    const size_t count = steps->times.count;
    return count == section->steps && tmill__time_before(section, steps, count) == section->span.until &&
           (!count || steps->times.at[0] >= section->span.from) &&
           tmill__node_before(section, steps, count) == (section + 1 < row->end ? section[1].node : 0);
}

static tmill_status read_steps(tmill__replay *replay, const tmill__row_section *section, tmill__steps *steps,
                               tmill_error *err) {
    tmill__index *index = replay->index;
    const tmill__row *row = &index->rows.at[section->row];
    tmill__sampled sampled = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < section->samples.count; i++)
        ok = TMILL_PUSH(sampled.samples, section->samples.at[i]) &&
             tmill__map_put(&sampled.places, section->samples.at[i].counter, i);
    tmill__stepper stepper = {index, &index->tree.by_region, &sampled, steps};
    tmill_status status = ok ? tmill__replay_events(replay, section, take_steps, &stepper, err) : tmill__no_memory(err);
    tmill__sampled_free(&sampled);
    if (status != TMILL_OK) return status;
    if (section + 1 == row->end && !tmill__end_steps(steps, &replay->walk.pairer, row->span.until))
        return tmill__no_memory(err);
    if (is_unchanged(row, section, steps)) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_IO, index->trace->path, TMILL_NO_OFFSET,
                       "the trace has changed since it was opened");
}

static void unlink_kept(tmill__kept_steps *kept) {
    kept->newer->older = kept->older;
    kept->older->newer = kept->newer;
}

/* Copies the three arrays into one block. */
static bool keep(tmill__kept_steps *kept, const tmill__steps *steps) {
    const size_t count = steps->times.count, values = steps->values.count,
                 bytes = count * (sizeof(int64_t) + sizeof(uint32_t)) + values * sizeof *steps->values.at + 1;
    tmill__steps copy = {.times = {malloc(bytes), count, 0}};
    if (!copy.times.at) return false;
    copy.values.at = (tmill__counter_value *)(copy.times.at + count);
    copy.nodes.at = (uint32_t *)(copy.values.at + values);
    copy.values.count = values;
    copy.nodes.count = count;
    if (count) memcpy(copy.times.at, steps->times.at, count * sizeof(int64_t));
    if (count) memcpy(copy.nodes.at, steps->nodes.at, count * sizeof(uint32_t));
    if (values) memcpy(copy.values.at, steps->values.at, values * sizeof *steps->values.at);
    *kept = (tmill__kept_steps){.steps = copy, .bytes = bytes};
    return true;
}

static void make_room(tmill__replay *replay) {
    while (replay->bytes > KEPT_BYTES) {
        tmill__kept_steps *oldest = replay->ring.newer;
        unlink_kept(oldest);
        replay->bytes -= oldest->bytes;
        oldest->bytes = 0;
        free(oldest->steps.times.at);
    }
}

tmill_status tmill__replay_steps(tmill__replay *replay, const tmill__row_section *section, const tmill__steps **steps,
                                 tmill_error *err) {
    if (!replay->kept) {
        if (!(replay->kept = calloc(replay->index->sections.count, sizeof *replay->kept))) return tmill__no_memory(err);
        replay->ring.newer = replay->ring.older = &replay->ring;
    }
    tmill__kept_steps *kept = &replay->kept[section - replay->index->sections.at];
    if (kept->bytes) {
        unlink_kept(kept);
    } else {
        make_room(replay);
        tmill__steps *fresh = &replay->ring.steps;
        tmill__steps_clear(fresh);
        tmill_status status = read_steps(replay, section, fresh, err);
        if (status != TMILL_OK) return status;
        if (!keep(kept, fresh)) return tmill__no_memory(err);
        replay->bytes += kept->bytes;
    }
    kept->newer = &replay->ring;
    kept->older = replay->ring.older;
    kept->newer->older = kept->older->newer = kept;
    *steps = &kept->steps;
    return TMILL_OK;
}

tmill_status tmill__replay_calls(tmill__replay *replay, const tmill__row_section *section, bool open_too,
                                 tmill__call_visitor *visit, void *context, tmill_error *err) {
    const tmill__call_path *nodes = replay->index->tree.nodes.at;
    const tmill__steps *steps = NULL;
    tmill_status status = tmill__replay_steps(replay, section, &steps, err);
    if (status != TMILL_OK) return status;
    if (!TMILL_RESERVE(replay->starts, steps->times.count + 1)) return tmill__no_memory(err);
    for (uint32_t node = section->node; open_too && node; node = nodes[node].parent) {
        const tmill__span open = section->open.at[nodes[node].depth - 1];
        visit(context, &(tmill__shown_call){open.from, open.until, node});
    }
    int64_t *const base = replay->starts.at, *top = base;
    uint32_t node = section->node;
    for (size_t i = 0; i < steps->times.count; node = steps->nodes.at[i++]) {
        if (steps->nodes.at[i] > node)
            *top++ = steps->times.at[i];
        else if (top > base)
            visit(context, &(tmill__shown_call){*--top, steps->times.at[i], node});
    }
    for (; top > base; node = nodes[node].parent)
        visit(context, &(tmill__shown_call){*--top, section[1].open.at[nodes[node].depth - 1].until, node});
    return TMILL_OK;
}

size_t tmill__steps_until(const tmill__steps *steps, int64_t time) {
    size_t low = 0, high = steps->times.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (steps->times.at[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
