/* A block: the events of one location, or of several small ones, that are coded together.
 *
 * Each event is a shape, a time and some values. The shape is what repeats: the kind, and the fields that say what
 * happened. The values are the fields that change, such as sizes, ids and samples. */
#ifndef TMILL_FORMATS_TMILL_CODEC_BLOCK_H
#define TMILL_FORMATS_TMILL_CODEC_BLOCK_H

#include "base/map.h"
#include "base/unpack.h"
#include "model/batch.h"

/* What a reader accepts. A writer ends a block well before, so that one more batch always fits. */
enum { TMILL_MAX_BLOCK_EVENTS = 1 << 21, TMILL_MAX_BLOCK_WORDS = 1 << 25 };

/* Where a writer ends one: a location's blocks are short, so that a window reads little beyond itself. */
enum { TMILL_SEGMENT_EVENTS = 112 << 10, TMILL_BLOCK_WORDS = 1 << 22 };

/* Makes room for `size` items in an array whose content is not needed, without the copy that growing it would make. */
#define TMILL_RESERVE_SCRATCH(array, size)                                                                             \
    ((size) > (array).capacity ? (free((array).at), (void)memset(&(array), 0, sizeof(array))) : (void)0,               \
     TMILL_RESERVE(array, size))

#define TMILL_VARIES UINT64_MAX /* in a shape's words, the place of a value */

typedef struct tmill__shape {
    uint8_t kind;
    uint32_t fields, attributes; /* it has `fields` words, and three for each attribute */
    uint32_t first_word, values;
} tmill__shape;

static inline size_t tmill__shape_words(const tmill__shape *shape) {
    return shape->fields + (size_t)3 * shape->attributes;
}

/* A symbol is a shape or, after those, a sequence. With a count above 1 it is a loop. */
typedef struct tmill__grammar_item {
    uint32_t symbol, count;
} tmill__grammar_item;

typedef struct tmill__sequence {
    uint32_t first_item, length;
    uint32_t events;                 /* in one occurrence */
    uint64_t count, total, min, max; /* occurrences, and the ticks from their first event to their last */
} tmill__sequence;

/* The events of one location in a block. */
typedef struct tmill__segment {
    uint64_t location, least_time, greatest_time;
    uint32_t events;
    uint32_t pairing_version; /* of the rules that its opening follows; 0 if it has no opening */
    uint32_t first_event, first_value;
    uint32_t first_item, length;    /* its root sequence */
    uint32_t opening, opening_size; /* in the block's openings */
    bool may_run_backwards;         /* for the writer, which then has to search for the least and the greatest time */
} tmill__segment;

/* Where the fields of a kind of event stand. The kind is short if it has no list and its fields fit these arrays. */
typedef struct tmill__kind_layout {
    bool known, is_short;
    uint8_t fields, value_count;
    uint8_t pattern;             /* if the kind is short: a bit for each field that is a value, and a bit above those */
    uint8_t fixed[2], values[4]; /* places among the fields; the unused ones are 0 */
    uint64_t fixed_masks[2];     /* all ones for the places of `fixed` that are used */
} tmill__kind_layout;

/* The shape of the last enter or leave with attributes, for one region. */
typedef struct tmill__call_guess {
    uint32_t shape, attributes;
    uint32_t first_word; /* of the attributes, among the block's shape words */
} tmill__call_guess;

/* The tables that find an event's shape while a block is filled. shapes.c describes them. */
typedef struct tmill__shape_index {
    tmill__id_map by_region;
    TMILL_ARRAY(tmill__call_guess) calls;
    tmill__map by_key, guesses, by_hash;
    TMILL_ARRAY(tmill__map_slot) recent; /* a cache of `by_key`; no key is 0 */
    TMILL_ARRAY(tmill__kind_layout) kinds;
} tmill__shape_index;

/* All zeros is empty. */
typedef struct tmill__block {
    TMILL_ARRAY(tmill__segment) segments;
    tmill__buffer openings;
    TMILL_ARRAY(tmill__shape) shapes;
    tmill__words shape_words;
    TMILL_ARRAY(uint32_t) tokens; /* each event's shape */
    tmill__words times, values;
    TMILL_ARRAY(tmill__sequence) sequences;
    TMILL_ARRAY(tmill__grammar_item) items;

    tmill__shape_index index;
    size_t words; /* of all events, values or not */
    bool avx2;
    bool failed; /* memory ran out */
} tmill__block;

void tmill__block_clear(tmill__block *block); /* keeps most of its memory */
void tmill__block_free(tmill__block *block);

/* The events that follow are of this location. Its opening state is what is added to `openings` until they come. */
void tmill__block_start_segment(tmill__block *block, uint64_t location, uint32_t pairing_version);
void tmill__block_add_batch(tmill__block *block, const tmill__batch *batch);

/* Works out the segments' sizes and time ranges, once all events are in. */
void tmill__block_close_segments(tmill__block *block);

static inline size_t tmill__block_events(const tmill__block *block) {
    const tmill__segment *last = &block->segments.at[block->segments.count - 1];
    return (size_t)last->first_event + last->events;
}

/* The list of segments, which opens a block and is repeated in the index. */
void tmill__add_segments(const tmill__segment *segments, size_t count, tmill__buffer *out);

/* Reads the next of them; `segment` holds the one before, or zeros. */
void tmill__take_segment(tmill__unpack *in, tmill__segment *segment);

#endif
