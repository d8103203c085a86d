/* The sequences and loops of all blocks, merged by content. Events are told apart by kind and by region name. */
#ifndef TMILL_FORMATS_TMILL_STRUCTURE_CATALOG_H
#define TMILL_FORMATS_TMILL_STRUCTURE_CATALOG_H

#include "formats/tmill/structure/structure.h"

/* An event or a sequence, and the loops whose body it is. Times are ticks. */
typedef struct tmill__catalog_entry {
    uint8_t kind;    /* of an event; 0 for a sequence */
    uint32_t region; /* among the names: what it enters, leaves or calls; or TMILL_ABSENT */
    uint32_t length, events;
    uint64_t count, total, min, max; /* of a sequence */

    uint64_t loops, iterations, loop_time;
    uint32_t fewest, most; /* iterations of one loop */
    bool estimated;        /* some block has it both in and out of loops, so `loop_time` is a share of its total */
} tmill__catalog_entry;

/* All zeros is empty. */
typedef struct tmill__catalog {
    TMILL_ARRAY(tmill__catalog_entry) entries;
    tmill__pool contents; /* of each entry */
    tmill__pool names;
    uint64_t events, blocks;
} tmill__catalog;

tmill_status tmill__catalog_fill(tmill__catalog *catalog, const tmill__selection *selection, tmill_error *err);
void tmill__catalog_free(tmill__catalog *catalog);

typedef struct tmill__block_symbol {
    uint32_t entry;
    uint64_t iterations; /* 0, for the caller to count */
} tmill__block_symbol;
typedef TMILL_ARRAY(tmill__block_symbol) tmill__block_symbols;

/* Finds or adds the entry of each symbol of the present block, without statistics. False when memory runs out. */
bool tmill__catalog_symbols(tmill__catalog *catalog, const tmill__structure *blocks, tmill__block_symbols *symbols);

/* An item of a sequence. Its symbol is the number of an entry. */
static inline tmill__grammar_item tmill__catalog_item(const tmill__catalog *catalog, uint32_t entry, uint32_t place) {
    tmill__grammar_item item;
    memcpy(&item, tmill__pool_text(&catalog->contents, entry) + place * sizeof item, sizeof item);
    return item;
}

#endif
