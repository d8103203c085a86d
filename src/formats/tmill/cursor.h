/* A cursor over one location's events. It decodes a block of one segment for itself, and fills batches straight from
 * the columns. A block of several segments comes from the cache, with its events already gathered. */
#ifndef TMILL_FORMATS_TMILL_CURSOR_H
#define TMILL_FORMATS_TMILL_CURSOR_H

#include "formats/tmill/archive.h"

/* What filling a batch needs to know of an event, by the event's context. */
typedef struct {
    const uint64_t *gap; /* the next in the context's column */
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

/* Follows the loading of the columns of the cursor's own block. False when memory runs out. */
bool tmill__open_context_readers(tmill__cursor *self);

/* Fills an empty batch from the open chunk, which has events left. False when memory runs out. */
bool tmill__fill_batch(tmill__cursor *self, tmill__batch *batch);

#endif
