/* Events and definitions to rows, once for every encoder. */
#ifndef TMILL_TABLES_EXTRACT_H
#define TMILL_TABLES_EXTRACT_H

#include "engine/pending.h"
#include "engine/scan.h"
#include "tables/calls.h"
#include "tables/samples.h"
#include "tables/schema.h"

/* What a rank in a communicator meant on a location. */
typedef struct tmill__known_peer {
    uint64_t key; /* the communicator << 32 | the rank */
    const tmill__location *location;
    uint64_t peer;         /* a location id, or TMILL_NONE64 */
    uint64_t communicator; /* its name among the texts, or TMILL_NONE64 */
} tmill__known_peer;

enum {
    TMILL_WORD_SEND,
    TMILL_WORD_RECV,
    TMILL_WORD_BLOCKING,
    TMILL_WORD_NON_BLOCKING,
    TMILL_WORD_RMA,
    TMILL_WORD_PUT,
    TMILL_WORD_GET,
    TMILL_WORD_ATOMIC,
    TMILL_TABLE_WORDS
};

enum { TMILL_KNOWN_PEER_BITS = 10 };

/* One thread's rows. */
typedef struct tmill__extractor {
    tmill__rows rows[TMILL_TABLES];
    tmill__texts texts;
    bool with_ids, failed;
    bool keeps_cycles;          /* set by an owner whose encoder reads them */
    tmill__kind_set operations; /* the events that give messages, collectives, transfers and I/O */

    /* Texts and peers that many rows need, so that each is looked up once. */
    uint32_t words[TMILL_TABLE_WORDS];
    uint32_t collective_texts[UINT8_MAX + 1];            /* by operation: its name's number plus 1, or 0 */
    uint32_t record_texts[TMILL_KINDS];                  /* by kind: its name's number plus 1, or 0 */
    tmill__id_map first_member;                          /* metric -> its place in `member_texts` */
    TMILL_ARRAY(uint32_t) member_texts;                  /* for each metric, a count and then that many names */
    tmill__known_peer peers[1 << TMILL_KNOWN_PEER_BITS]; /* by the key's hash; a newer one replaces an older */

    /* During a batch. */
    tmill__trace *trace;
    const tmill__location *location;
    tmill__pending *pending;
    uint64_t huge_values;
    tmill__event_places places; /* of the events that the pass at hand takes */
    tmill__words call_ids;      /* by event, if the tables have ids */
    TMILL_ARRAY(const tmill__operation *) ending;
} tmill__extractor;

void tmill__extractor_init(tmill__extractor *self, const tmill__selection *selection, bool with_ids);
void tmill__extractor_free(tmill__extractor *self);

/* Adds the rows of a selected batch, whose times become nanoseconds. The job state is a tmill__pending. */
tmill_status tmill__extract(tmill__extractor *self, tmill__location_state *location_state, tmill__batch *batch,
                            tmill_error *err);

/* A job's `finish`, for a worker that starts with its extractor: adds the rows of what is still open. */
tmill_status tmill__extract_end(void *extractor, const tmill__task *task, tmill__location_state *location_state);

/* Fills the tables of definitions. */
tmill_status tmill__extract_definitions(tmill__extractor *self, tmill_error *err);

/* The rest is shared by the extractor's own files. */
bool tmill__is_table_operation(unsigned kind);
void tmill__extract_operations(tmill__extractor *self, const tmill__batch *batch);
void tmill__extract_samples(tmill__extractor *self, const tmill__batch *batch);

/* Adds the rows of all pending operations, and returns how many of them have no end. */
size_t tmill__extract_unfinished(tmill__extractor *self);
tmill_status tmill__extractor_status(const tmill__extractor *self, tmill_error *err);

/* The id of the call that an event of the batch belongs to, or TMILL_NONE64. */
static inline uint64_t tmill__enclosing_call(const tmill__extractor *self, uint32_t event) {
    return self->with_ids ? self->call_ids.at[event] : TMILL_NONE64;
}

/* Makes a typed value an int64 or a double, and returns whether it is a double. */
TMILL_INLINE bool tmill__to_int_or_real(tmill__extractor *self, uint64_t type, uint64_t *bits) {
    const tmill__number_kind kind = tmill__normalize_number(type, bits);
    if (TMILL_UNLIKELY(kind == TMILL_NUMBER_HUGE)) {
        *bits = tmill__real_bits((double)*bits);
        self->huge_values++;
    }
    return kind != TMILL_NUMBER_INTEGER;
}

/* Null where the trace says "undefined". */
static inline tmill__cell tmill__cell_64(uint64_t value) { return tmill__cell_if(value != TMILL_NONE64, value); }
static inline tmill__cell tmill__cell_32(uint64_t value) { return tmill__cell_if(value != TMILL_NONE32, value); }

#endif
