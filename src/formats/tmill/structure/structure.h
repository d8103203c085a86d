/* The structure of one location of any trace, block by block.
 *
 * A .tmill's blocks are read without their times and values. For other input, and under a filter, blocks are made from
 * the events. Times are as stored, even where they run backwards, unless the filter cuts calls. */
#ifndef TMILL_FORMATS_TMILL_STRUCTURE_STRUCTURE_H
#define TMILL_FORMATS_TMILL_STRUCTURE_STRUCTURE_H

#include "formats/tmill/archive.h"
#include "model/names.h"

/* All zeros, with the first two members filled in. */
typedef struct tmill__structure {
    const tmill__selection *selection;
    bool only_statistics; /* no event will be asked for, and a block that locations share comes only once */

    const tmill__location *location;
    const tmill__block *block;     /* its statistics cover all its segments */
    const tmill__segment *segment; /* the location's; NULL after the last */
    uint64_t serial;               /* the same only for the same block */

    const tmill__chunk *chunks;
    size_t next_chunk, chunk_count;
    tmill__block_loader loader;
    tmill__loaded *loaded;
    bool loaded_holds;
    tmill__map loads; /* by block, less one, so that absent is 0 */

    void *cursor;
    bool building;
    tmill__location_state location_state;
    tmill__batch read;
    tmill__block built;
    tmill__words scratch; /* for finding its grammar */
    uint64_t built_count;
    tmill__batch events; /* of the segment; none until they are needed */
} tmill__structure;

/* `err` is never NULL here. A seek goes to before the first segment of one of the selection's locations. */
tmill_status tmill__structure_seek(tmill__structure *self, const tmill__location *location, tmill_error *err);
tmill_status tmill__structure_next(tmill__structure *self, tmill_error *err);
void tmill__structure_free(tmill__structure *self);

/* The segment's event of this number, valid until the next segment. Only this decodes a stored block. */
tmill_status tmill__structure_event(tmill__structure *self, uint32_t number, tmill__event *event, tmill_error *err);

/* The region that a symbol enters, leaves or is a call to; NULL if there is none. */
const char *tmill__structure_region(const tmill__structure *self, uint32_t symbol, tmill__spare spare);

/* NULL if the symbol is a shape. */
static inline const tmill__sequence *tmill__symbol_sequence(const tmill__block *block, uint32_t symbol) {
    return symbol < block->shapes.count ? NULL : &block->sequences.at[symbol - block->shapes.count];
}

#endif
