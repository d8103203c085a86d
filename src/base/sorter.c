/* An external merge sort. Records gather in memory. When there are RUN_RECORDS of them, they are sorted and appended to
 * a scratch file. At the end the runs are merged through a heap, reading READ_RECORDS records of each at a time. If
 * nothing was spilled, there is no file. Sorting in memory is a natural merge sort, which is stable and fast on nearly
 * sorted input. */
#include "base/sorter.h"

#include "base/heap.h"

#include <assert.h>
#include <unistd.h>

enum { RUN_RECORDS = 1 << 18, READ_RECORDS = 1 << 10 }; /* records in a spilled run, and in a read from one */

static inline int compare(const tmill__sortable *a, const tmill__sortable *b, unsigned keys) {
    for (unsigned i = 0; i < keys; i++)
        if (a->key[i] != b->key[i]) return a->key[i] < b->key[i] ? -1 : 1;
    return 0;
}

static size_t run_end(const tmill__sortable *records, size_t at, size_t count, unsigned keys) {
    while (++at < count && compare(&records[at - 1], &records[at], keys) <= 0) continue;
    return TMILL_MIN(at, count);
}

/* Merges neighbouring ascending runs until one is left. In a trace they are few and long. */
static bool sort_held(tmill__sorter *sorter) {
    size_t count = sorter->held.count, merges = 2;
    tmill__sortable *from = sorter->held.at;
    if (run_end(from, 0, count, sorter->keys) == count) return true;
    tmill__sortable *to = malloc(sorter->held.capacity * sizeof *to);
    if (!to) return false;
    while (merges > 1) {
        merges = 0;
        for (size_t at = 0; at < count; merges++) {
            size_t a = at, middle = run_end(from, a, count, sorter->keys);
            size_t b = middle, end = run_end(from, b, count, sorter->keys);
            while (at < end)
                to[at++] =
                    b == end || (a < middle && compare(&from[a], &from[b], sorter->keys) <= 0) ? from[a++] : from[b++];
        }
        sorter->held.at = to;
        to = from;
        from = sorter->held.at;
    }
    free(to);
    return true;
}

static tmill_status spill(tmill__sorter *sorter, tmill_error *err) {
    size_t count = sorter->held.count;
    assert(sorter->spilled % RUN_RECORDS == 0); /* Only the last run may be short. */
    if (!sort_held(sorter)) return tmill__no_memory(err);
    tmill_status status = sorter->spilled ? TMILL_OK : tmill__stage_scratch(sorter->stage, &sorter->scratch, err);
    if (status != TMILL_OK) return status;
    sorter->spilled += count;
    sorter->held.count = 0;
    return tmill__write_all(sorter->scratch, sorter->stage->folder, sorter->held.at, count * sizeof(tmill__sortable),
                            err);
}

tmill_status tmill__sorter_add(tmill__sorter *sorter, const tmill__sortable *records, size_t count, tmill_error *err) {
    while (count) {
        tmill_status status = sorter->held.count == RUN_RECORDS ? spill(sorter, err) : TMILL_OK;
        if (status != TMILL_OK) return status;
        size_t some = TMILL_MIN(count, RUN_RECORDS - sorter->held.count);
        if (!TMILL_RESERVE(sorter->held, some)) return tmill__no_memory(err);
        memcpy(sorter->held.at + sorter->held.count, records, some * sizeof *records);
        sorter->held.count += some;
        records += some;
        count -= some;
    }
    return TMILL_OK;
}

typedef struct {
    tmill__sortable block[READ_RECORDS];
    size_t next, count; /* in the block */
    uint64_t read, end; /* in the file */
    unsigned keys;
} run;

static bool comes_first(const void *left, const void *right) {
    const run *a = left, *b = right;
    int order = compare(&a->block[a->next], &b->block[b->next], a->keys);
    return order < 0 || (order == 0 && a < b);
}

static tmill_status refill(const tmill__sorter *sorter, run *from, tmill_error *err) {
    uint64_t offset = from->read * sizeof(tmill__sortable);
    from->next = 0;
    from->count = TMILL_MIN(from->end - from->read, READ_RECORDS);
    from->read += from->count;
    return tmill__read_at(sorter->scratch, sorter->stage->folder, from->block, from->count * sizeof(tmill__sortable),
                          offset, err);
}

static tmill_status merge_runs(tmill__sorter *sorter, tmill__take_sorted *take, void *context, tmill_error *err) {
    size_t live = (sorter->spilled + RUN_RECORDS - 1) / RUN_RECORDS;
    run *runs = calloc(live, sizeof *runs);
    void **heap = calloc(live, sizeof *heap);
    tmill_status status = runs && heap && TMILL_RESERVE(sorter->held, READ_RECORDS) ? TMILL_OK : tmill__no_memory(err);
    for (size_t i = 0; status == TMILL_OK && i < live; i++) {
        runs[i].read = (uint64_t)i * RUN_RECORDS;
        runs[i].end = TMILL_MIN(runs[i].read + RUN_RECORDS, sorter->spilled);
        runs[i].keys = sorter->keys;
        heap[i] = &runs[i];
        status = refill(sorter, &runs[i], err);
    }
    if (status == TMILL_OK) tmill__heap_build(heap, live, comes_first);
    for (size_t merged = 0; status == TMILL_OK && live;) {
        run *from = heap[0];
        sorter->held.at[merged++] = from->block[from->next++];
        if (from->next == from->count) status = refill(sorter, from, err);
        if (!from->count) heap[0] = heap[--live];
        tmill__heap_sink(heap, live, 0, comes_first);
        if (status != TMILL_OK || (merged < READ_RECORDS && live)) continue;
        status = take(context, sorter->held.at, merged);
        merged = 0;
    }
    free(runs);
    free(heap);
    return status;
}

static void empty(tmill__sorter *sorter) {
    if (sorter->spilled) close(sorter->scratch);
    sorter->spilled = sorter->held.count = 0;
}

tmill_status tmill__sorter_drain(tmill__sorter *sorter, tmill__take_sorted *take, void *context, tmill_error *err) {
    tmill_status status = TMILL_OK;
    if (sorter->spilled) {
        status = spill(sorter, err);
        if (status == TMILL_OK) status = merge_runs(sorter, take, context, err);
    } else if (!sort_held(sorter)) {
        status = tmill__no_memory(err);
    }
    for (size_t at = 0; status == TMILL_OK && at < sorter->held.count; at += READ_RECORDS)
        status = take(context, sorter->held.at + at, TMILL_MIN(sorter->held.count - at, READ_RECORDS));
    empty(sorter);
    return status;
}

void tmill__sorter_free(tmill__sorter *sorter) {
    empty(sorter);
    free(sorter->held.at);
    sorter->held.at = NULL;
    sorter->held.capacity = 0;
}
