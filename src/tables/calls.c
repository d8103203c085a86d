/* One pass pairs the enters and leaves, and stores what it has at hand for each call. Names and durations follow in
 * passes of their own over whole columns, so that the pairing loop calls nothing and keeps its pointers in registers.
 */
#include "tables/calls.h"

#include "base/cpu.h"

enum { DEPTH, NAME, START, END, DURATION, EXCLUSIVE, CALL_ID, PARENT_ID, REGION };

typedef struct {
    uint64_t *depth, *name, *start, *end, *children;
    size_t row;
} filling;

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    filling *fill = job;
    size_t row = fill->row++;
    fill->start[row] = frame->start;
    fill->children[row] = frame->children;
    fill->name[row] = frame->region;
    fill->depth[row] = depth;
    fill->end[row] = time;
}

static void name_regions(tmill__texts *texts, uint64_t *next, const uint64_t *end) {
    while (next < end) {
        const tmill__id_map known = texts->known[TMILL_IS_REGION]; /* a copy, which the stores cannot alias */
#pragma GCC unroll 4
        for (; next < end; next++) {
            const uint32_t name = tmill__id_map_get(&known, *next);
            if (TMILL_UNLIKELY(name == TMILL_ABSENT)) break;
            *next = name;
        }
        if (next < end) *next = tmill__name_text(texts, TMILL_IS_REGION, *next), next++;
    }
}

/* `exclusive` comes with the time in children, or is NULL. */
TMILL_INLINE void subtract(const uint64_t *start, const uint64_t *end, uint64_t *restrict duration,
                           uint64_t *restrict exclusive, size_t count) {
    for (size_t i = 0; i < count; i++) {
        duration[i] = end[i] - start[i];
        if (exclusive) exclusive[i] = duration[i] - exclusive[i];
    }
}
TMILL_TWINS(find_durations, subtract,
            (const uint64_t *start, const uint64_t *end, uint64_t *duration, uint64_t *exclusive, size_t count),
            (start, end, duration, exclusive, count))

/* False when memory runs out. */
TMILL_INLINE bool start_filling(filling *fill, tmill__rows *rows, unsigned first, const tmill__pairer *pairer,
                                const tmill__batch *batch) {
    if (!tmill__rows_reserve(rows, batch->count + pairer->frames.count)) return false;
    uint64_t *const *columns = rows->values + first;
    *fill = (filling){.depth = columns[DEPTH],
                      .name = columns[NAME],
                      .start = columns[START],
                      .end = columns[END],
                      .children = columns[first + EXCLUSIVE < rows->schema.count ? EXCLUSIVE : DURATION],
                      .row = rows->count};
    return true;
}

/* Completes the new rows, which end before `end`. */
static void complete_rows(tmill__rows *rows, unsigned first, tmill__texts *texts, size_t end) {
    uint64_t *const *columns = rows->values + first;
    const size_t begin = rows->count;
    name_regions(texts, columns[NAME] + begin, columns[NAME] + end);
    find_durations(tmill__has_avx2(), columns[START] + begin, columns[END] + begin, columns[DURATION] + begin,
                   first + EXCLUSIVE < rows->schema.count ? columns[EXCLUSIVE] + begin : NULL, end - begin);
    rows->count = end;
}

/* A location that records only samples has nothing to pair. Passes over a whole batch of them, or returns false. */
static bool skip_samples(tmill__pairer *pairer, const tmill__batch *batch) {
    const uint32_t count = batch->count;
    if (!count || batch->after_gap || batch->kind[0] != TMILL_EV_METRIC ||
        memcmp(batch->kind, batch->kind + 1, count - 1) != 0)
        return false;
    pairer->records += count;
    return true;
}

tmill_status tmill__add_calls(tmill__rows *rows, unsigned first, tmill__texts *texts, tmill__pairer *pairer,
                              const tmill__batch *batch, tmill_error *err) {
    if (skip_samples(pairer, batch)) return TMILL_OK;
    filling fill;
    if (!start_filling(&fill, rows, first, pairer, batch)) return tmill__no_memory(err);
    tmill_status status =
        tmill__pair(pairer, batch, 0, batch->count, &fill, tmill__skip_event, on_leave, tmill__skip_event, err);
    complete_rows(rows, first, texts, fill.row);
    return status;
}

typedef struct {
    filling fill;
    tmill__rows *rows;
    unsigned first;
    const tmill__pairer *pairer;
    uint64_t *call_ids;
} filling_with_ids;

TMILL_INLINE void note_call(void *job, tmill__frame *frame, uint32_t i) {
    filling_with_ids *self = job;
    self->call_ids[i] = tmill__call_id(self->pairer, frame);
}

/* Of the calls that one leave ends, the outermost is noted last, and so the leave belongs to that. */
TMILL_INLINE void on_leave_with_ids(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i,
                                    bool last) {
    filling_with_ids *self = job;
    uint64_t *const *columns = self->rows->values + self->first;
    const size_t row = self->fill.row;
    const uint64_t parent = tmill__call_id(self->pairer, frame - 1);
    note_call(job, frame, i);
    columns[CALL_ID][row] = self->call_ids[i];
    columns[PARENT_ID][row] = parent;
    columns[REGION][row] = frame->region;
    if (parent == TMILL_NONE64) tmill__rows_set_null(self->rows, self->first + PARENT_ID, row);
    on_leave(&self->fill, frame, depth, time, i, last);
}

tmill_status tmill__add_calls_with_ids(tmill__rows *rows, unsigned first, tmill__texts *texts, tmill__pairer *pairer,
                                       const tmill__batch *batch, uint64_t *call_ids, tmill_error *err) {
    filling_with_ids self = {.rows = rows, .first = first, .pairer = pairer, .call_ids = call_ids};
    if (!start_filling(&self.fill, rows, first, pairer, batch)) return tmill__no_memory(err);
    for (uint32_t i = 0; i < batch->count; i++) call_ids[i] = TMILL_STRAY_LEAVE;
    tmill_status status =
        tmill__pair(pairer, batch, 0, batch->count, &self, note_call, on_leave_with_ids, note_call, err);
    complete_rows(rows, first, texts, self.fill.row);
    return status;
}
