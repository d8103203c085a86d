/* Spools of small records in the order of time, and their merge. A record is an even number of values, the same for all
 * of a spool. The first is a signed time, of which only the change is stored. */
#ifndef TMILL_MATCH_TIMED_SPOOL_H
#define TMILL_MATCH_TIMED_SPOOL_H

#include "base/heap.h"
#include "match/spool.h"

enum { TMILL_MOST_TIMED_VALUES = 8 };

/* All zeros is an empty one. It is closed and freed through `bytes`. */
typedef struct tmill__timed_spool {
    tmill__match_spool bytes;
    uint64_t count;
    int64_t latest; /* the time of the last record */
} tmill__timed_spool;

/* It changes the first of the values. */
TMILL_INLINE void tmill__write_timed(tmill__match_store *store, tmill__timed_spool *spool, uint64_t *values,
                                     unsigned count) {
    char *room = tmill__match_spool_room(store, &spool->bytes, (size_t)count * TMILL_PACKED_VALUE);
    if (!room) return;
    const int64_t time = (int64_t)values[0];
    values[0] -= (uint64_t)spool->latest;
    spool->latest = time;
    spool->count++;
    spool->bytes.tail.count += (size_t)(tmill__pack_values(room, values, count) - room);
}

/* It starts as all zeros. */
typedef struct tmill__timed_reader {
    tmill__match_spool_reader chunk;
    uint64_t time;
} tmill__timed_reader;

static inline void tmill__timed_reader_free(tmill__timed_reader *reader) {
    free(reader->chunk.loaded.at);
    *reader = (tmill__timed_reader){0};
}

/* The spool must be closed. False at its end, and after a failure, which its store keeps. */
TMILL_INLINE bool tmill__read_timed(const tmill__timed_spool *spool, tmill__timed_reader *reader, uint64_t *values,
                                    unsigned count) {
    if (reader->chunk.start == reader->chunk.end &&
        !tmill__match_spool_read(spool->bytes.store, &spool->bytes, &reader->chunk, false))
        return false;
    reader->chunk.start = tmill__unpack_values(reader->chunk.start, values, count);
    values[0] = reader->time += values[0];
    return true;
}

typedef struct tmill__timed_run {
    uint64_t values[TMILL_MOST_TIMED_VALUES]; /* of its next record */
    uint32_t label;                           /* the caller's */
    const tmill__timed_spool *spool;
    tmill__timed_reader reader;
} tmill__timed_run;

/* Starts as all zeros. Add the spools, and then call tmill__merge_next() until it returns NULL. */
typedef struct tmill__timed_merge {
    TMILL_ARRAY(tmill__timed_run) runs;
    TMILL_ARRAY(void *) heap;
    bool has_started;
} tmill__timed_merge;

/* False when memory runs out. */
static inline bool tmill__merge_add(tmill__timed_merge *merge, const tmill__timed_spool *spool, uint32_t label) {
    return !spool->count || (TMILL_RESERVE(merge->heap, merge->runs.count + 1) &&
                             TMILL_PUSH(merge->runs, (tmill__timed_run){.label = label, .spool = spool}));
}

/* Of records with the same time, that of the spool that was added first comes first. */
static inline bool tmill__run_comes_first(const void *left, const void *right) {
    const tmill__timed_run *a = left, *b = right;
    return a->values[0] != b->values[0] ? (int64_t)a->values[0] < (int64_t)b->values[0] : a < b;
}

/* The run that holds the next record. */
TMILL_INLINE const tmill__timed_run *tmill__merge_next(tmill__timed_merge *merge, unsigned count) {
    if (TMILL_UNLIKELY(!merge->has_started)) {
        merge->has_started = true;
        for (size_t i = 0; i < merge->runs.count; i++) {
            tmill__timed_run *run = &merge->runs.at[i];
            if (tmill__read_timed(run->spool, &run->reader, run->values, count))
                merge->heap.at[merge->heap.count++] = run;
        }
        tmill__heap_build(merge->heap.at, merge->heap.count, tmill__run_comes_first);
    } else if (merge->heap.count) {
        tmill__timed_run *run = merge->heap.at[0];
        if (!tmill__read_timed(run->spool, &run->reader, run->values, count))
            merge->heap.at[0] = merge->heap.at[--merge->heap.count];
        if (merge->heap.count > 1) tmill__heap_sink(merge->heap.at, merge->heap.count, 0, tmill__run_comes_first);
    }
    return merge->heap.count ? merge->heap.at[0] : NULL;
}

static inline void tmill__merge_free(tmill__timed_merge *merge) {
    for (size_t i = 0; i < merge->runs.count; i++) tmill__timed_reader_free(&merge->runs.at[i].reader);
    free(merge->runs.at);
    free((void *)merge->heap.at);
    *merge = (tmill__timed_merge){0};
}

#endif
