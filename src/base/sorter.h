/* A stable sort of any number of small records in bounded memory: sorted runs spill to a scratch file. */
#ifndef TMILL_BASE_SORTER_H
#define TMILL_BASE_SORTER_H

#include "base/stage.h"

/* Records are ordered by key[0], then key[1], then key[2]. */
typedef struct tmill__sortable {
    uint64_t key[3], payload;
} tmill__sortable;

/* Set `stage` and `keys`, and zero the rest. */
typedef struct tmill__sorter {
    const tmill__stage *stage;
    unsigned keys; /* how many words of each key are compared */
    TMILL_ARRAY(tmill__sortable) held;
    uint64_t spilled; /* records in the scratch file, which is open if there are any */
    int scratch;
} tmill__sorter;

tmill_status tmill__sorter_add(tmill__sorter *sorter, const tmill__sortable *records, size_t count, tmill_error *err);

/* Gives all records to `take`, in order and some at a time. The sorter is then empty. */
typedef tmill_status tmill__take_sorted(void *context, const tmill__sortable *records, size_t count);
tmill_status tmill__sorter_drain(tmill__sorter *sorter, tmill__take_sorted *take, void *context, tmill_error *err);
void tmill__sorter_free(tmill__sorter *sorter);

#endif
