#include "tables/calls.h"

#include "base/cpu.h"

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

static void name_regions(tmill__texts *texts, uint64_t *next, const uint64_t *end) {
    while (next < end) {
        const tmill__id_map known = texts->known[TMILL_IS_REGION]; /* a copy, which the stores cannot alias */
        for (uint32_t name; next < end && (name = tmill__id_map_get(&known, *next)) != TMILL_ABSENT;) *next++ = name;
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
    name_regions(texts, fill.name + begin, fill.name + end);
    find_durations(tmill__has_avx2(), fill.start + begin, fill.end + begin, duration + begin,
                   has_exclusive ? fill.children + begin : NULL, end - begin);
    rows->count = end;
    others->count = (size_t)(fill.next_other - others->at);
    return status;
}
