/* Which column each time and value of a block goes to. It follows from the grammar alone, so it is not stored. */
#ifndef TMILL_FORMATS_TMILL_CODEC_ARRANGEMENT_H
#define TMILL_FORMATS_TMILL_CODEC_ARRANGEMENT_H

#include "formats/tmill/codec/block.h"

enum { TMILL_LEAST_CONTEXT = 24 }; /* gaps; rarer contexts share one column */

/* The gaps between two events of these shapes. */
typedef struct tmill__context {
    uint32_t before, after, count;
} tmill__context;

/* The next place in `numbers` for a context's gap, or for a shape's first value. */
typedef struct tmill__column_cursor {
    uint64_t *next;
    uint32_t values; /* of the shape; for a context, of the one after */
    union {
        uint32_t count; /* for a shape: its events, which is the distance between the columns of its values */
        uint32_t rare;  /* for a context: 1 if it uses the cursor of context 0 */
    };
} tmill__column_cursor;

/* All zeros to start with; it can serve one block after another. */
typedef struct tmill__arrangement {
    TMILL_ARRAY(tmill__context) contexts;           /* 0 is the shared column; the others are in order of appearance */
    TMILL_ARRAY(uint32_t) context_of;               /* by event; for the first of a segment, its shape */
    TMILL_ARRAY(tmill__column_cursor) gaps, shapes; /* by context, and by shape */
    size_t gap_count, value_count;
    tmill__words numbers; /* all columns of gaps, then each shape's columns of values */
} tmill__arrangement;

/* For a block with its grammar. False if memory runs out or the block is past the limits. */
bool tmill__arrange(tmill__arrangement *self, const tmill__block *block);
void tmill__arrangement_free(tmill__arrangement *self);

/* Moves the block's gaps and values to `numbers`. */
void tmill__scatter(tmill__arrangement *self, const tmill__block *block);

/* Gives the block its tokens, times and values from `numbers`. `first_times` has one for each segment. False when
 * memory runs out. */
bool tmill__gather(tmill__arrangement *self, tmill__block *block, const uint64_t *first_times);

#endif
