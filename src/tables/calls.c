#include "tables/calls.h"

enum { DEPTH, NAME, START, END, DURATION, EXCLUSIVE };

/* The loop calls nothing and leaves to later passes what it can, so that its pointers stay in registers. */
typedef struct {
    uint64_t *depth, *name, *start, *end, *children;
    size_t row;
    uint32_t *next_other;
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

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) { *((filling *)job)->next_other++ = i; }

tmill_status tmill__add_calls(tmill__rows *rows, unsigned first, tmill__texts *texts, tmill__pairer *pairer,
                              const tmill__batch *batch, tmill__places *others, tmill_error *err) {
    if (!tmill__rows_reserve(rows, batch->count + pairer->frames.count) || !TMILL_RESERVE(*others, batch->count))
        return tmill__no_memory(err);
    uint64_t *const *columns = rows->values + first, *const duration = columns[DURATION];
    bool has_exclusive = first + EXCLUSIVE < rows->schema.count;
    filling fill = {columns[DEPTH],
                    columns[NAME],
                    columns[START],
                    columns[END],
                    has_exclusive ? columns[EXCLUSIVE] : duration,
                    rows->count,
                    others->at + others->count};
    tmill_status status =
        tmill__pair(pairer, batch, 0, batch->count, &fill, tmill__skip_event, on_leave, on_other, err);
    const size_t begin = rows->count, end = fill.row;
    for (size_t row = begin; row < end; row++)
        fill.name[row] = tmill__name_text(texts, TMILL_IS_REGION, fill.name[row]);
    for (size_t row = begin; row < end; row++) duration[row] = fill.end[row] - fill.start[row];
    for (size_t row = begin; has_exclusive && row < end; row++) fill.children[row] = duration[row] - fill.children[row];
    rows->count = end;
    others->count = (size_t)(fill.next_other - others->at);
    return status;
}
