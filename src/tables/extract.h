/* Events and definitions to rows, once for every encoder. */
#ifndef TMILL_TABLES_EXTRACT_H
#define TMILL_TABLES_EXTRACT_H

#include "engine/pending.h"
#include "engine/scan.h"
#include "tables/calls.h"
#include "tables/schema.h"

/* One thread's rows. */
typedef struct tmill__extractor {
    tmill__rows rows[TMILL_TABLES];
    tmill__texts texts;
    bool with_ids, failed;

    /* During a batch. */
    tmill__trace *trace;
    const tmill__location *location;
    tmill__pending *pending;
    uint64_t huge_values;
    tmill__places others;
    TMILL_ARRAY(const tmill__operation *) ending;
} tmill__extractor;

void tmill__extractor_init(tmill__extractor *self, const tmill__selection *selection, bool with_ids);
void tmill__extractor_free(tmill__extractor *self);

/* Adds the rows of a selected batch, whose times become nanoseconds. The location state's state is a tmill__pending. */
tmill_status tmill__extract(tmill__extractor *self, tmill__location_state *location_state, tmill__batch *batch,
                            tmill_error *err);

/* A job's `finish`, for a worker that starts with its extractor: adds the rows of what is still open. */
tmill_status tmill__extract_end(void *extractor, const tmill__task *task, tmill__location_state *location_state);

/* Fills the tables of definitions. */
tmill_status tmill__extract_definitions(tmill__extractor *self, tmill_error *err);

/* Between the parts of the extractor. `call` is the enclosing call's id, or TMILL_NONE64. */
void tmill__extract_operation(tmill__extractor *self, const tmill__event *event, uint64_t call);
void tmill__extract_unfinished(tmill__extractor *self);
tmill_status tmill__extractor_status(const tmill__extractor *self, tmill_error *err);

/* Null where the trace says "undefined". */
static inline tmill__cell tmill__cell_64(uint64_t value) { return tmill__cell_if(value != TMILL_NONE64, value); }
static inline tmill__cell tmill__cell_32(uint64_t value) { return tmill__cell_if(value != TMILL_NONE32, value); }

#endif
