/* Which column each time and value of a block goes to. It follows from the tokens alone, so it is not stored. */
#ifndef TMILL_FORMATS_TMILL_ARRANGEMENT_H
#define TMILL_FORMATS_TMILL_ARRANGEMENT_H

#include "formats/tmill/block.h"

enum { TMILL_LEAST_CONTEXT = 24 }; /* times; rarer contexts share one column */

/* The times between two events of these shapes. */
typedef struct tmill__context {
    uint32_t before, after, count;
} tmill__context;

/* All zeros to start with; it can serve one block after another. */
typedef struct tmill__arrangement {
    TMILL_ARRAY(tmill__context) contexts; /* 0 is the shared column; the others are in order of appearance */
    TMILL_ARRAY(uint32_t) places;         /* by event: its context, and then the place of its time in `numbers` */
    TMILL_ARRAY(uint32_t) ranks, counts;  /* scratch, by event and by context */
    tmill__words with_values;             /* a bit for each event that has any */
    struct tmill__shape_columns {
        uint32_t count, next; /* of its events; place in `numbers` of the next one's first value */
    } * shapes;
    TMILL_ARRAY(uint32_t) by_pair; /* with few shapes: the context of each pair; all 0 between blocks */
    size_t time_count, value_count;
    tmill__words numbers; /* all columns of times, then each shape's columns of values */
} tmill__arrangement;

/* False if memory runs out or the block is past the limits. */
bool tmill__arrange(tmill__arrangement *self, const tmill__block *block);
void tmill__arrangement_free(tmill__arrangement *self);

/* From the block's times and values to `numbers`, and back. `first_times` has one for each segment. */
void tmill__scatter(tmill__arrangement *self, const tmill__block *block);
bool tmill__gather(tmill__arrangement *self, tmill__block *block, const uint64_t *first_times);

#endif
