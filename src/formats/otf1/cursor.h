/* The state of translating one process's records into the model's events. */
#ifndef TMILL_FORMATS_OTF1_CURSOR_H
#define TMILL_FORMATS_OTF1_CURSOR_H

#include "engine/pairing.h"
#include "engine/pending.h"
#include "formats/otf1/input.h"
#include "formats/otf1/model.h"

/* The end of an operation that has a duration. It comes when its time does, or when the call that it is in ends. */
typedef struct otf1_ending {
    uint64_t time, words[6];
    size_t depth;
    uint8_t kind;
} otf1_ending;

enum { OTF1_MOST_ENDINGS = 16, OTF1_DROPPED = 0 };

typedef struct otf1_cursor {
    otf1_input in;
    const otf1_model *model;
    bool has_record, failed;
    bool in_collective; /* a blocking one is open, so another would overlap it */
    uint64_t made_up_ids;
    tmill__pairer calls;                      /* the call stack, for leaves that name no function */
    TMILL_ARRAY(tmill__attribute) attributes; /* for the next event */
    TMILL_ARRAY(otf1_ending) endings;         /* the latest first */
    tmill__pending collectives;
    tmill__buffer line;

    /* Only its end says what a file operation is, so events are held back from its begin, which is then rewritten or
     * becomes OTF1_DROPPED. */
    tmill__batch held;
    uint32_t served;
    size_t list;
    tmill__pending file_operations;
} otf1_cursor;

/* operations.c. Adds at most one event for the cursor's record, which is no enter, leave or counter. */
void tmill__otf1_translate(otf1_cursor *self, tmill__batch *batch);

/* Adds an event at the record's time, with the attributes that have gathered. */
void tmill__otf1_emit(otf1_cursor *self, tmill__batch *batch, unsigned kind, const uint64_t *words);
void tmill__otf1_add_extra(otf1_cursor *self, unsigned extra, uint64_t value);

#endif
