/* Changes to a location's events that were worked out beforehand, by looking at other locations too. They name records
 * by number, so reading may start at any chunk. */
#ifndef TMILL_ENGINE_EDITS_H
#define TMILL_ENGINE_EDITS_H

#include "model/batch.h"

/* A location's index, and the number of one of its records, from 0. These sort by location and then by record. */
enum { TMILL_RECORD_BITS = 40 };
static inline uint64_t tmill__record_id(size_t location, uint64_t record) {
    return (uint64_t)location << TMILL_RECORD_BITS | record;
}

typedef enum { TMILL_LEAVE_BEFORE, TMILL_DROP, TMILL_ENTER_AFTER } tmill__edit_kind;

typedef struct tmill__edit {
    uint64_t record; /* a tmill__record_id() */
    uint32_t kind;   /* a tmill__edit_kind */
    uint32_t region; /* that is left or entered, at the record's time */
} tmill__edit;

/* Sorted by record, and then in the order in which they apply. */
typedef TMILL_ARRAY(tmill__edit) tmill__edits;

/* Appends an enter or a leave. False when memory runs out. */
static inline bool tmill__batch_add_edge(tmill__batch *batch, uint8_t kind, uint64_t time, uint32_t region) {
    return tmill__batch_add(batch, &(tmill__event){.kind = kind, .time = time, .region = region});
}

/* Applies two lists, either of which may be NULL, to a batch whose first event is the record `first`. If any edit falls
 * in it, *batch becomes `edited`. False when memory runs out. */
bool tmill__apply_edits(const tmill__edits *calls, const tmill__edits *drops, uint64_t first, tmill__batch **batch,
                        tmill__batch *edited);

#endif
