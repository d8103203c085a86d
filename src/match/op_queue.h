/* The matched operations of all locations, from when they are read until their user has passed them.
 *
 * Usually only those in flight are here. A partner that never comes holds up all that follow, so they lie in pages
 * that go to the scratch file when there are too many. */
#ifndef TMILL_MATCH_OP_QUEUE_H
#define TMILL_MATCH_OP_QUEUE_H

#include "match/spool.h"
#include "match/sync_op.h"

enum { TMILL_PAGE_OPS = 32 };

typedef struct tmill__op_page {
    tmill__matched_op *ops; /* NULL if it is not in memory */
    uint64_t stored_at;     /* its offset in the scratch file plus 1, or 0 */
} tmill__op_page;

typedef struct tmill__location_queue {
    TMILL_ARRAY(tmill__op_page) pages;
    uint64_t first_page;  /* the number of pages.at[0] */
    uint64_t freed_pages; /* all before this one have been passed */
    uint64_t count;       /* of the operations that have been read */
} tmill__location_queue;

typedef struct tmill__op_queue {
    tmill__match_store *store;
    tmill__location_queue *locations;
    size_t location_count, most_pages;
    uint64_t evictions;                  /* An operation stays in place for as long as this does not change. */
    TMILL_ARRAY(tmill__op_ref) resident; /* the first operation of each page that was brought into memory */
    TMILL_ARRAY(tmill__matched_op *) spare_pages;
    tmill__matched_op failed; /* stands in for any operation after a failure */
} tmill__op_queue;

/* False when memory runs out; free it even then. */
bool tmill__op_queue_init(tmill__op_queue *queue, tmill__match_store *store, size_t locations);
void tmill__op_queue_free(tmill__op_queue *queue);

tmill__matched_op *tmill__op_queue_fetch(tmill__op_queue *queue, tmill__op_ref ref);
void tmill__op_queue_evict(tmill__op_queue *queue);

/* The operation stays in place until the next tmill__op_queue_trim(). */
TMILL_INLINE tmill__matched_op *tmill__op(tmill__op_queue *queue, tmill__op_ref ref) {
    const tmill__location_queue *own = &queue->locations[tmill__op_location(ref)];
    const uint64_t page = tmill__op_index(ref) / TMILL_PAGE_OPS - own->first_page;
    if (TMILL_LIKELY(page < own->pages.count && own->pages.at[page].ops))
        return &own->pages.at[page].ops[ref % TMILL_PAGE_OPS];
    return tmill__op_queue_fetch(queue, ref);
}

/* Keeps the queue within its memory. Call it often, whenever no pointer to an operation is held. */
static inline void tmill__op_queue_trim(tmill__op_queue *queue) {
    if (TMILL_UNLIKELY(queue->resident.count > queue->most_pages)) tmill__op_queue_evict(queue);
}

/* Lets go of a location's operations before `index`, all of which are settled. */
void tmill__op_queue_pass(tmill__op_queue *queue, uint32_t location, uint64_t index);

#endif
