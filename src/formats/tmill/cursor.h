/* A cursor. A block of one segment is its own, and the numbers go from their columns straight to the batches. Others
 * are shared, and come whole from the cache. */
#ifndef TMILL_FORMATS_TMILL_CURSOR_H
#define TMILL_FORMATS_TMILL_CURSOR_H

#include "formats/tmill/archive.h"

/* All that the events of one context need. */
typedef struct {
    const uint64_t *gap; /* the next */
    uint32_t ref;
    uint8_t kind;
    bool plain, rare;
} tmill__context_reader;

typedef struct {
    tmill__trace *trace;
    tmill__archive *archive;
    tmill__block_loader loader;
    const tmill__mapping *mapping;
    const tmill__chunk *chunks, *next, *end;
    bool lean, after_gap;
    tmill__loaded *loaded, *own;
    TMILL_ARRAY(tmill__context_reader) context_readers; /* of its own block */
    uint64_t time;
    const tmill__segment *segment;
    uint32_t event, last_event, value; /* the next ones, in the block */
} tmill__cursor;

/* fill.c. The first follows the loading of its own block's columns. The second fills an empty batch from the open
 * chunk, which has events left. Each is false when memory runs out. */
bool tmill__open_context_readers(tmill__cursor *self);
bool tmill__fill_batch(tmill__cursor *self, tmill__batch *batch);

#endif
