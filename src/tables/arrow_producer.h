/* One table as Arrow batches, handed in order to whoever takes them. */
#ifndef TMILL_TABLES_ARROW_PRODUCER_H
#define TMILL_TABLES_ARROW_PRODUCER_H

#include "engine/scan.h"
#include "formats/common/texts.h"
#include "tables/arrow.h"
#include "tables/schema.h"

enum { TMILL_BATCH_ROWS = 1 << 14 }; /* about the most in a batch of events, which then stays in the cache */

typedef struct tmill__arrow_producer {
    const tmill__run *run; /* of a process on its own */
    tmill__table_kind table;
    bool with_ids;
    /* Called by one thread at a time. It owns the batch, even if it fails. */
    tmill_status (*take)(void *context, struct ArrowArray *batch, tmill_error *err);
    void *context;
} tmill__arrow_producer;

tmill_status tmill__produce_table(const tmill__arrow_producer *producer, tmill_error *err);
tmill_status tmill__produce_matches(const tmill__arrow_producer *producer,
                                    tmill_error *err); /* whatever `table` says */

/* A table that one thread fills row by row, without a scan. */
typedef struct tmill__arrow_table {
    const tmill__arrow_producer *producer;
    tmill__rows rows;
    tmill__texts texts;
    tmill__arrow_encoder encoder;
} tmill__arrow_table;

static inline tmill__arrow_table tmill__arrow_table_make(const tmill__arrow_producer *producer, tmill__schema schema) {
    return (tmill__arrow_table){
        .producer = producer, .rows.schema = schema, .texts.selection = producer->run->selection};
}

/* Hands the rows over if they fill a batch. Call it now and then while adding them. */
tmill_status tmill__arrow_table_offer(void *table, tmill_error *err);

/* Hands over the rest unless `status` is a failure, and frees the table. */
tmill_status tmill__arrow_table_end(tmill__arrow_table *table, tmill_status status, tmill_error *err);

#endif
