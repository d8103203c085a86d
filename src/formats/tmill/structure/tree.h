/* One location's structure as a tree, walked from the top. What is not entered is stepped over at no cost. */
#ifndef TMILL_FORMATS_TMILL_STRUCTURE_TREE_H
#define TMILL_FORMATS_TMILL_STRUCTURE_TREE_H

#include "formats/tmill/structure/structure.h"

/* An event, a sequence, or with a count above 1 a loop of either. */
typedef struct tmill__structure_node {
    uint32_t symbol, count;
    uint32_t first_event, events; /* within the segment */
    size_t depth;                 /* from 1; 0 after the last node */
    bool last;                    /* in its sequence or loop */
} tmill__structure_node;

typedef struct tmill__structure_level {
    const tmill__grammar_item *next; /* NULL in a loop, whose body is `symbol` */
    uint32_t left, symbol;
} tmill__structure_level;

/* All zeros, with blocks.selection filled in. */
typedef struct tmill__tree {
    tmill__structure blocks;
    tmill__structure_node node;
    bool entered;
    TMILL_ARRAY(tmill__structure_level) levels;
} tmill__tree;

tmill_status tmill__tree_seek(tmill__tree *tree, const tmill__location *location, tmill_error *err);

/* Goes to the first node inside this one if it was entered, and otherwise to the one after it. */
tmill_status tmill__tree_next(tmill__tree *tree, tmill_error *err);

/* Does nothing at an event. */
static inline void tmill__tree_enter(tmill__tree *tree) { tree->entered = tree->node.events > 1; }

void tmill__tree_free(tmill__tree *tree);

#endif
