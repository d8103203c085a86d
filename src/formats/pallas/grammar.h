/* One thread's thread.pallas: its events, and the sequences and loops that put them in order. Attributes and times stay
 * in their files. */
#ifndef TMILL_FORMATS_PALLAS_GRAMMAR_H
#define TMILL_FORMATS_PALLAS_GRAMMAR_H

#include "formats/pallas/blocks.h"

/* The low two bits of a token. The rest is an id. */
enum { PALLAS_NO_TOKEN, PALLAS_EVENT, PALLAS_SEQUENCE, PALLAS_LOOP, PALLAS_TOKEN_TYPES };

typedef struct tmill__pallas_event {
    uint8_t kind;       /* the model's */
    size_t word, block; /* where its fields and its blocks start */
    uint64_t count;     /* of its times */
    uint64_t attributes_at, attributes_end;
} tmill__pallas_event;

/* A sequence or a loop: a run of tokens, and how often it repeats. */
typedef struct tmill__pallas_rule {
    size_t first, count;
    uint64_t repeats;
    uint64_t offset; /* of its first token in the file */
} tmill__pallas_rule;

/* A zeroed struct is an empty grammar. */
typedef struct tmill__pallas_grammar {
    tmill__pallas_file file, times;
    TMILL_ARRAY(tmill__pallas_event) events;
    TMILL_ARRAY(tmill__pallas_block) blocks;
    TMILL_ARRAY(tmill__pallas_rule) rules;
    TMILL_ARRAY(uint32_t) tokens;
    tmill__words words;
    TMILL_ARRAY(uint32_t) places[PALLAS_TOKEN_TYPES]; /* id -> place in `events` or `rules`, or TMILL_ABSENT */
    tmill__pallas_rule start;                         /* holds the root alone */
} tmill__pallas_grammar;

/* Leaves both files open. Free the grammar even if this fails. */
tmill_status tmill__pallas_load_grammar(tmill__pallas_grammar *grammar, const tmill__pallas_trace *pallas,
                                        const tmill__pallas_thread *thread, tmill_error *err);
void tmill__pallas_grammar_free(tmill__pallas_grammar *grammar);

/* Fills in the thread's counts. A failure is not reported here, but when the thread is read. */
void tmill__pallas_survey(const tmill__pallas_trace *pallas, tmill__pallas_thread *thread);

static inline uint32_t tmill__pallas_place(const tmill__pallas_grammar *grammar, uint32_t token) {
    unsigned type = token & 3;
    return token >> 2 < grammar->places[type].count ? grammar->places[type].at[token >> 2] : TMILL_ABSENT;
}

#endif
