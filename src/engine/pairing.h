/* Pairs one location's enters and leaves into calls, by the rules for untidy traces.
 *
 * The loop is inlined into each job together with that job's three callbacks, so a tidy event costs no call. */
#ifndef TMILL_ENGINE_PAIRING_H
#define TMILL_ENGINE_PAIRING_H

#include "engine/trace.h"
#include "model/classify.h"
#include "model/mapping.h"

enum { TMILL_MAX_DEPTH = 1 << 22 };

/* Stored with whatever follows from the rules, and raised whenever they, or what a profile counts, change. */
enum { TMILL_PAIRING_VERSION = 2 };

/* An open call. Times are in the unit of the batches. */
typedef struct tmill__frame {
    uint64_t start;
    uint64_t children; /* time in the calls directly inside it that have ended */
    uint64_t ordinal;  /* calls entered before it on this location */
    uint32_t region;
    uint32_t user; /* the job's own */
} tmill__frame;

typedef struct tmill__first_case {
    uint64_t count, record;
} tmill__first_case;

/* All zeros, then tmill__pairer_start(). */
typedef struct tmill__pairer {
    tmill__trace *trace;
    const tmill__location *location;
    TMILL_ARRAY(tmill__frame) frames; /* the first stands for "no call"; the depth is count - 1 */
    uint64_t entered, records;

    /* For each depth, the calling context that was last entered there, in `region`, and that call's `ordinal`. */
    TMILL_ARRAY(tmill__frame) contexts;

    /* For leaves that do not match. `counted` is the stack when `open` was last brought up to date. */
    TMILL_ARRAY(tmill__frame) counted;
    tmill__map open, cut; /* region -> calls open; calls cut short whose own leave has not come */
    tmill__first_case cut_short, misnamed, stray;
    bool after_gap, failed;

    /* Set by a job that takes kernels which overlap on a GPU stream: a leave then ends its own call alone, and the
     * later ones move down the stack. `on_move` may be NULL, and is called for each of them, outermost first. */
    bool keeps_overlaps;
    void (*on_move)(void *context, tmill__frame *frame);
    void *move_context;
} tmill__pairer;

/* False when memory runs out. The memory of an earlier use is kept. */
bool tmill__pairer_start(tmill__pairer *pairer, tmill__trace *trace, const tmill__location *location);
void tmill__pairer_free(tmill__pairer *pairer);

/* Warns about what was untidy, counting the calls that are still open as never left. */
void tmill__pairer_finish(tmill__pairer *pairer);

static inline size_t tmill__pairer_depth(const tmill__pairer *pairer) { return pairer->frames.count - 1; }

/* The innermost open call, or the frame that stands for none. */
static inline const tmill__frame *tmill__pairer_top(const tmill__pairer *pairer) {
    return &pairer->frames.at[tmill__pairer_depth(pairer)];
}

/* The calling context that the call at `depth` was entered with, or TMILL_NONE32. */
static inline uint32_t tmill__pairer_context(const tmill__pairer *pairer, size_t depth) {
    bool has = depth < pairer->contexts.count && pairer->contexts.at[depth].ordinal == pairer->frames.at[depth].ordinal;
    return has ? pairer->contexts.at[depth].region : TMILL_NONE32;
}

/* Calls on a GPU stream need not nest, as long as no more than this many outlast an earlier one. */
enum { TMILL_MOST_OVERLAPPING = 128 };

static inline bool tmill__may_overlap(const tmill__pairer *pairer) {
    return tmill__kind_of_location(pairer->location->def) == TMILL_GPU_LOCATION && !pairer->contexts.count;
}

/* A job's callbacks. `i` is the event's place in the batch, and the parent of a frame is frame[-1]. One leave may end
 * several calls, innermost first; `last` marks the final one. */
typedef void tmill__on_event(void *job, tmill__frame *frame, uint32_t i);
typedef void tmill__on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last);

/* For the inline functions below. */
size_t tmill__pairer_outlasting(tmill__pairer *pairer, uint32_t region, uint64_t time);
void tmill__pairer_close_gap(tmill__pairer *pairer, tmill__frame *gap, size_t count);
size_t tmill__pairer_mismatch(tmill__pairer *pairer, uint32_t region, uint64_t record);
uint32_t tmill__pairer_context_region(tmill__pairer *pairer, uint64_t context);
void tmill__pairer_enter_context(tmill__pairer *pairer, size_t depth, uint64_t ordinal, uint64_t context);
tmill_status tmill__pairer_failure(const tmill__pairer *pairer, tmill_error *err);

static inline tmill_status tmill__pairer_status(const tmill__pairer *pairer, tmill_error *err) {
    return pairer->failed || tmill__pairer_depth(pairer) > TMILL_MAX_DEPTH ? tmill__pairer_failure(pairer, err)
                                                                           : TMILL_OK;
}

/* Runs the events from `begin` to before `end`, whose times never decrease. They end at most `end - begin` calls
 * more than were open before. `other` gets the innermost frame. */
TMILL_INLINE tmill_status tmill__pair(tmill__pairer *pairer, const tmill__batch *batch, uint32_t begin, uint32_t end,
                                      void *job, tmill__on_event *enter, tmill__on_leave *leave, tmill__on_event *other,
                                      tmill_error *err) {
    if (!TMILL_RESERVE(pairer->frames, end - begin)) return tmill__no_memory(err);
    const uint8_t *const kinds = batch->kind;
    const uint64_t *const times = batch->time;
    const uint32_t *const refs = batch->ref;
    tmill__frame *const base = pairer->frames.at, *top = base + pairer->frames.count - 1;
    uint64_t entered = pairer->entered;
    pairer->after_gap |= batch->after_gap;
    for (uint32_t i = begin; i < end; i++) {
        unsigned kind = kinds[i];
        uint32_t region = refs[i];
        if (kind != TMILL_EV_ENTER && kind != TMILL_EV_LEAVE) {
            if (TMILL_LIKELY((kind | 1) != TMILL_EV_CALLING_CONTEXT_LEAVE)) {
                other(job, top, i);
                continue;
            }
            if (!(kind & 1))
                tmill__pairer_enter_context(pairer, (size_t)(top - base) + 1, entered, batch->words.at[region]);
            region = tmill__pairer_context_region(pairer, batch->words.at[region]);
        }
        uint64_t time = times[i];
        if (!(kind & 1)) { /* both kinds of enter have even numbers */
            top++;
            top->start = time;
            top->children = 0;
            top->ordinal = entered++;
            top->region = region;
            enter(job, top, i);
        } else if (TMILL_LIKELY(top->region == region && top != base)) {
            top[-1].children += time - top->start;
            leave(job, top, (size_t)(top - base), time, i, true);
            top--;
        } else {
            pairer->frames.count = (size_t)(top - base) + 1;
            const size_t later = pairer->keeps_overlaps ? tmill__pairer_outlasting(pairer, region, time) : 0;
            size_t ending = later ? 1 : tmill__pairer_mismatch(pairer, region, pairer->records + i - begin + 1);
            for (top -= later; ending; top--) {
                top[-1].children += time - top->start;
                leave(job, top, (size_t)(top - base), time, i, --ending == 0);
            }
            if (later) tmill__pairer_close_gap(pairer, top + 1, later);
            top += later;
        }
    }
    pairer->frames.count = (size_t)(top - base) + 1;
    pairer->entered = entered;
    pairer->records += end - begin;
    return tmill__pairer_status(pairer, err);
}

/* One event at a time, for a reader that must itself know the open calls. It then looks at tmill__pairer_status(). */
static inline void tmill__pairer_push(tmill__pairer *pairer, uint32_t region) {
    pairer->failed |= !TMILL_PUSH(pairer->frames, (tmill__frame){.ordinal = pairer->entered++, .region = region});
}

static inline void tmill__pairer_pop(tmill__pairer *pairer, uint32_t region) {
    const bool tidy = tmill__pairer_top(pairer)->region == region && tmill__pairer_depth(pairer);
    pairer->frames.count -= TMILL_LIKELY(tidy) ? 1 : tmill__pairer_mismatch(pairer, region, 0);
}

/* Takes a whole batch at once, for a caller that needs only the regions of the open calls. False, with nothing changed,
 * unless each leave names the innermost call and there are no calling contexts. */
bool tmill__pair_if_tidy(tmill__pairer *pairer, const tmill__batch *batch);

/* Callbacks that do nothing. */
static inline void tmill__skip_event(void *job, tmill__frame *frame, uint32_t i) {}
static inline void tmill__skip_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i,
                                     bool last) {}

#endif
