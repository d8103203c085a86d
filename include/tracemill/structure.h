/* tracemill/structure.h: walk the sequences and loops of a trace of any supported format.
 *
 * A location is a list of items. A sequence is a whole call or the body of a loop, and holds items; a loop holds its
 * iterations. Entering every item gives exactly the location's events, but with their times as stored, even where they
 * run backwards. Structure is found within blocks of events: a call that crosses a block's edge shows as its enter, its
 * items and its leave, and a loop as two loops. Which sequences and loops are found may change between releases. */
#ifndef TRACEMILL_STRUCTURE_H
#define TRACEMILL_STRUCTURE_H

#include <tracemill/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tmill_item_type { TMILL_ITEM_EVENT = 0, TMILL_ITEM_SEQUENCE = 1, TMILL_ITEM_LOOP = 2 } tmill_item_type;

/* It belongs to the library, and later releases may add members at its end. */
typedef struct tmill_item {
    const tmill_location *location;
    tmill_item_type type;
    uint64_t depth;      /* 1, and one more inside each item that was entered */
    uint64_t iterations; /* 1 unless it is a loop */
    uint64_t events;     /* in all of it */

    /* For a loop, the rest describes its body. */
    const char *kind;   /* of an event, as in tmill_event; NULL for a sequence */
    const char *region; /* that an event enters or leaves, or that a sequence is a call to; otherwise NULL */

    /* All 0 for an event. The statistics cover each occurrence of the sequence in its block, which may hold other
     * locations too. Within one cursor, items with the same `sequence` share them, so add them up once. */
    uint64_t sequence, count;
    int64_t total, min, max; /* from an occurrence's first event to its last, and at least 0 */
} tmill_item;

/* The items of one location, or of all, one location after another. */
typedef struct tmill_structure tmill_structure;
TMILL_API tmill_status tmill_structure_open(tmill_reader *reader, size_t location, tmill_structure **out,
                                            tmill_error *err);

/* Skips all that the latest item holds, unless it was entered. *item is NULL after the last one, and after a failure.
 * It is valid until this is called again. */
TMILL_API tmill_status tmill_structure_next(tmill_structure *structure, const tmill_item **item, tmill_error *err);

/* Makes the items inside the latest one come next. Does nothing if it is an event. */
TMILL_API void tmill_structure_enter(tmill_structure *structure);

/* One of the latest item's events, from 0 to before `events`. In a .tmill, only this decodes times and values, once for
 * each block. *event is NULL after a failure. It is valid until the next event or item is asked for. */
TMILL_API tmill_status tmill_structure_event(tmill_structure *structure, uint64_t number, const tmill_event **event,
                                             tmill_error *err);
TMILL_API void tmill_structure_close(tmill_structure *structure); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
