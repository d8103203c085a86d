/* The rules for a leave that does not name the innermost call.
 *
 * If it names an outer call, it ends that call and all inside it, which are "cut short". If it names a call that was
 * cut short, it is that call's late leave, and is ignored. It is also ignored if no call is open, or if events were
 * lost before it. Any other leave is taken to be misnamed, and ends the innermost call.
 *
 * Kernels on a GPU stream may overlap, so there a leave that names an outer call can end that call alone. */
#include "engine/pairing.h"

#include <assert.h>
#include <inttypes.h>

bool tmill__pairer_start(tmill__pairer *pairer, tmill__trace *trace, const tmill__location *location) {
    tmill__pairer fresh = {.trace = trace, .location = location};
    fresh.frames.at = pairer->frames.at;
    fresh.frames.capacity = pairer->frames.capacity;
    pairer->frames.at = NULL;
    tmill__pairer_free(pairer);
    *pairer = fresh;
    return TMILL_PUSH(pairer->frames, (tmill__frame){.ordinal = TMILL_NONE64, .region = TMILL_NONE32});
}

void tmill__pairer_free(tmill__pairer *pairer) {
    free(pairer->frames.at);
    free(pairer->contexts.at);
    free(pairer->counted.at);
    tmill__map_free(&pairer->open);
    tmill__map_free(&pairer->cut);
}

static void warn_about(tmill__pairer *pairer, tmill__warning_kind kind, const tmill__first_case *cases) {
    uint64_t id = pairer->location->id;
    tmill__warn(&pairer->trace->diagnostics, kind, cases->count, id, cases->record,
                "location %" PRIu64 ", record %" PRIu64, id, cases->record);
}

void tmill__pairer_finish(tmill__pairer *pairer) {
    uint64_t id = pairer->location->id;
    warn_about(pairer, TMILL_WARN_CUT_SHORT, &pairer->cut_short);
    warn_about(pairer, TMILL_WARN_MISNAMED_LEAVE, &pairer->misnamed);
    warn_about(pairer, TMILL_WARN_STRAY_LEAVE, &pairer->stray);
    tmill__warn(&pairer->trace->diagnostics, TMILL_WARN_NEVER_LEFT, tmill__pairer_depth(pairer), id, 0,
                "location %" PRIu64, id);
}

static uint32_t count_of(const tmill__map *counts, uint32_t region) {
    return tmill__map_get(counts, region) + 1; /* stored less one, so that absent is 0 */
}

static void change_count(tmill__pairer *pairer, tmill__map *counts, uint32_t region, int change) {
    uint32_t count = count_of(counts, region) + (uint32_t)change;
    if (count)
        pairer->failed |= !tmill__map_put(counts, region, count - 1);
    else
        tmill__map_remove(counts, region);
}

/* Each call is counted and uncounted once at most, so a deep stack is never searched again and again. */
static void count_open_calls(tmill__pairer *pairer) {
    const tmill__frame *frames = pairer->frames.at + 1;
    size_t depth = tmill__pairer_depth(pairer);
    for (; pairer->counted.count; pairer->counted.count--) {
        size_t last = pairer->counted.count - 1;
        if (last < depth && pairer->counted.at[last].ordinal == frames[last].ordinal) break;
        change_count(pairer, &pairer->open, pairer->counted.at[last].region, -1);
    }
    for (size_t i = pairer->counted.count; i < depth && !pairer->failed; i++) {
        change_count(pairer, &pairer->open, frames[i].region, 1);
        pairer->failed |= !TMILL_PUSH(pairer->counted, frames[i]);
    }
}

static void add_cases(tmill__first_case *cases, uint64_t count, uint64_t record) {
    if (!cases->count) cases->record = record;
    cases->count += count;
}

/* A shallow stack is quicker to search than to count. */
static bool is_open(tmill__pairer *pairer, uint32_t region) {
    enum { SHALLOW = 32 };
    size_t depth = tmill__pairer_depth(pairer);
    if (depth > SHALLOW) {
        count_open_calls(pairer);
        return count_of(&pairer->open, region);
    }
    while (depth && pairer->frames.at[depth].region != region) depth--;
    return depth;
}

/* Returns how many later kernels outlast the one that this leave ends, or 0 if the usual rules apply. The time that
 * they share with it will count for the parent when they end, so it is taken off here. */
size_t tmill__pairer_outlasting(tmill__pairer *pairer, uint32_t region, uint64_t time) {
    const size_t depth = tmill__pairer_depth(pairer);
    for (size_t later = 1; tmill__may_overlap(pairer) && later < depth && later <= TMILL_MOST_OVERLAPPING; later++) {
        tmill__frame *frame = &pairer->frames.at[depth - later];
        if (frame->region != region) continue;
        frame[-1].children -= time - frame[1].start;
        return later;
    }
    return 0;
}

void tmill__pairer_close_gap(tmill__pairer *pairer, tmill__frame *gap, size_t count) {
    for (size_t i = 0; i < count; i++) {
        gap[i] = gap[i + 1];
        if (pairer->on_move) pairer->on_move(pairer->move_context, &gap[i]);
    }
}

/* Returns how many calls a leave ends that does not name the innermost one. */
size_t tmill__pairer_mismatch(tmill__pairer *pairer, uint32_t region, uint64_t record) {
    size_t depth = tmill__pairer_depth(pairer);
    const bool names_outer_call = is_open(pairer, region);
    if (pairer->failed) return 0;
    if (names_outer_call) {
        size_t inside = 0;
        for (; pairer->frames.at[depth - inside].region != region; inside++)
            change_count(pairer, &pairer->cut, pairer->frames.at[depth - inside].region, 1);
        assert(inside > 0 && inside < depth);
        add_cases(&pairer->cut_short, inside, record);
        return inside + 1;
    }
    bool was_cut = count_of(&pairer->cut, region);
    if (was_cut) change_count(pairer, &pairer->cut, region, -1);
    bool ignored = was_cut || !depth || pairer->after_gap;
    add_cases(ignored ? &pairer->stray : &pairer->misnamed, 1, record);
    return !ignored;
}

/* Plays the batch on a stack of regions alone, and copies the result to the frames only if every leave matched. The
 * loop has no branch, since the kinds follow no pattern that a processor learns. */
bool tmill__pair_if_tidy(tmill__pairer *pairer, const tmill__batch *batch) {
    static const int16_t changes[TMILL_KINDS] = {[TMILL_EV_ENTER] = 1, [TMILL_EV_LEAVE] = -1};
    const size_t count = batch->count, known = TMILL_MIN(tmill__pairer_depth(pairer), count);
    const uint8_t *const kinds = batch->kind;
    uint8_t contexts = 0;
    for (size_t i = 0; i < count; i++) contexts |= (kinds[i] | 1) == TMILL_EV_CALLING_CONTEXT_LEAVE;
    if (contexts || pairer->contexts.count || batch->after_gap || count > TMILL_BATCH_EVENTS ||
        pairer->frames.count + count > TMILL_MAX_DEPTH || !TMILL_RESERVE(pairer->frames, count))
        return false;
    /* Below the open calls, the stack is padded with a value that no region has, as deep as the leaves can reach. */
    uint64_t stack[2 * TMILL_BATCH_EVENTS + 2], *top = stack + count, *const first = top + 1 - known, wrong = 0;
    tmill__frame *const frames = pairer->frames.at + pairer->frames.count - known;
    memset(stack, 0xff, (count + 1) * sizeof *stack);
    for (size_t i = 0; i < known; i++) first[i] = frames[i].region;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const int64_t change = changes[kinds[i]];
        top[1] = batch->ref[i];
        wrong |= (top[0] ^ top[1]) & (uint64_t)(change >> 1);
        top += change;
    }
    if (wrong) return false;
    size_t depth = 0, open = (size_t)(top + 1 - first);
    while (depth < known && depth < open && frames[depth].region == first[depth]) depth++;
    for (; depth < open; depth++)
        frames[depth] = (tmill__frame){.ordinal = pairer->entered++, .region = (uint32_t)first[depth]};
    pairer->frames.count += open - known;
    pairer->records += count;
    return true;
}

uint32_t tmill__pairer_context_region(tmill__pairer *pairer, uint64_t context) {
    const tmill__def_calling_context *def = tmill__defs_find(&pairer->trace->defs, TMILL_DEF_CALLING_CONTEXT, context);
    if (!def) tmill__warn_undefined(&pairer->trace->diagnostics, TMILL_IS_CALLING_CONTEXT, context);
    return def ? (uint32_t)def->region : TMILL_NONE32;
}

void tmill__pairer_enter_context(tmill__pairer *pairer, size_t depth, uint64_t ordinal, uint64_t context) {
    while (pairer->contexts.count <= depth && !pairer->failed)
        pairer->failed = !TMILL_PUSH(pairer->contexts, (tmill__frame){.ordinal = TMILL_NONE64});
    if (!pairer->failed) pairer->contexts.at[depth] = (tmill__frame){.ordinal = ordinal, .region = (uint32_t)context};
}

tmill_status tmill__pairer_failure(const tmill__pairer *pairer, tmill_error *err) {
    if (pairer->failed) return tmill__no_memory(err);
    return tmill__fail(err, TMILL_ERR_LIMIT, pairer->trace->path, TMILL_NO_OFFSET,
                       "location %" PRIu64 " has more than %d calls open at once, which is the limit",
                       pairer->location->id, TMILL_MAX_DEPTH);
}
