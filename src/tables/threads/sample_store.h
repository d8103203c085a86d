/* A group's samples, kept until all its locations have been read, and then given back by name and time. */
#ifndef TMILL_TABLES_THREADS_SAMPLE_STORE_H
#define TMILL_TABLES_THREADS_SAMPLE_STORE_H

#include "base/sorter.h"
#include "model/records.h"

#include <pthread.h>

enum { TMILL_MOST_BLOCK_SAMPLES = 2048 };

/* At least one sample, all of one name and kind, in the order of time. */
typedef struct tmill__sample_block {
    uint64_t name; /* names are ordered as these numbers are */
    tmill__number_kind kind;
    size_t count; /* at most TMILL_MOST_BLOCK_SAMPLES */
    /* Each is a column of 64-bit words, unless it is narrow. A value has the bits of an int64, a double or a uint64, as
     * `kind` says. */
    const void *times, *values;
    bool narrow_times, narrow_values;
} tmill__sample_block;

/* Writes the block's columns as 64-bit words. */
void tmill__unpack_samples(const tmill__sample_block *block, uint64_t *times, uint64_t *values);

/* Blocks on their way from one thread to a store. All zeros is empty. */
typedef struct tmill__packed_samples {
    tmill__buffer bytes;
    TMILL_ARRAY(tmill__sortable) index;
} tmill__packed_samples;

/* The block has no narrow column. A failure shows in packed->bytes.failed. */
void tmill__pack_samples(tmill__packed_samples *packed, const tmill__sample_block *block);

typedef struct tmill__sample_store {
    pthread_mutex_t lock; /* held while blocks are added */
    tmill__sorter index;
    uint64_t time_bias; /* an exclusive or with it makes a time an unsigned key */
    size_t most_held;   /* bytes in memory */
    tmill__buffer held; /* the first blocks */
    size_t touched;     /* bytes of `held` that have their pages, once it is in huge ones; before that 0 */
    uint64_t spilled;   /* bytes of later blocks, in the scratch file, which is open if there are any */
    int scratch;
} tmill__sample_store;

static inline tmill__sample_store tmill__sample_store_make(const tmill__stage *stage, uint64_t time_bias,
                                                           size_t most_held) {
    return (tmill__sample_store){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .index = {.stage = stage, .keys = 3},
                                 .time_bias = time_bias,
                                 .most_held = most_held};
}

static inline uint64_t tmill__sample_store_size(const tmill__sample_store *store) {
    return store->held.count + store->spilled;
}

/* Moves the blocks into the store. Threads may do that side by side. Samples with the same name and time go by their
 * `source`, and then keep the order in which they are added. One source's blocks of a name come in the order of time.
 */
tmill_status tmill__sample_store_add(tmill__sample_store *store, tmill__packed_samples *packed, size_t source,
                                     tmill_error *err);

/* Gives all samples to `take`, in order. */
typedef tmill_status tmill__take_samples(void *context, const tmill__sample_block *block);
tmill_status tmill__sample_store_drain(tmill__sample_store *store, tmill__take_samples *take, void *context,
                                       tmill_error *err);
void tmill__sample_store_free(tmill__sample_store *store); /* leaves it empty */

/* The same, but a small store's memory goes to `packed`, which is empty, so that the next group need not grow its own.
 */
void tmill__sample_store_recycle(tmill__sample_store *store, tmill__packed_samples *packed);

#endif
