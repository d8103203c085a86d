/* Which column each time and value of a block goes to. It follows from the grammar alone, so it is not stored. */
#ifndef TMILL_FORMATS_TMILL_CODEC_ARRANGEMENT_H
#define TMILL_FORMATS_TMILL_CODEC_ARRANGEMENT_H

#include "formats/tmill/codec/block.h"

enum { TMILL_LEAST_CONTEXT = 24 }; /* times; rarer contexts share one column */

/* The times between two events of these shapes. */
typedef struct tmill__context {
    uint32_t before, after, count;
} tmill__context;

/* The next place in `numbers` for a context's time, or for a shape's first value. */
typedef struct tmill__column_cursor {
    uint64_t *next;
    uint32_t values; /* of the shape; for a context, of the one after */
    uint32_t count;  /* of the shape's events; for a context, 1 if it is rare and so uses the cursor of context 0 */
} tmill__column_cursor;

/* All zeros to start with; it can serve one block after another. */
typedef struct tmill__arrangement {
    TMILL_ARRAY(tmill__context) contexts; /* 0 is the shared column; the others are in order of appearance */
    TMILL_ARRAY(uint32_t) context_of;     /* by event; for the first of a segment, its shape */
    TMILL_ARRAY(tmill__column_cursor) times, shapes;
    size_t time_count, value_count;
    tmill__words numbers; /* all columns of times, then each shape's columns of values */
} tmill__arrangement;

/* For a block with its grammar. False if memory runs out or the block is past the limits. */
bool tmill__arrange(tmill__arrangement *self, const tmill__block *block);
void tmill__arrangement_free(tmill__arrangement *self);

/* From the block's times and values to `numbers`, and back, with the tokens. `first_times` has one for each segment. */
void tmill__scatter(tmill__arrangement *self, const tmill__block *block);
bool tmill__gather(tmill__arrangement *self, tmill__block *block, const uint64_t *first_times);

#endif
