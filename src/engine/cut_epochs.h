/* The epochs of post, start, complete and wait that a selection cuts in two. */
#ifndef TMILL_ENGINE_CUT_EPOCHS_H
#define TMILL_ENGINE_CUT_EPOCHS_H

#include "engine/edits.h"
#include "engine/processes.h"

/* The record of one of those calls. */
typedef struct tmill__epoch_call {
    uint64_t record, region, win, group;
    uint32_t process;
    bool early;    /* it lies before the window */
    bool selected; /* it lies in the window, on a thread that is selected */
} tmill__epoch_call;

typedef struct tmill__epoch_record {
    uint64_t id;
    uint32_t parent; /* in its set */
    bool selected, spoiled;
} tmill__epoch_record;

/* A record's part in the epoch of one origin and one target. */
typedef struct tmill__epoch_link {
    uint64_t channel;
    uint32_t ordinal, record;
} tmill__epoch_link;

/* All zeros is empty. */
typedef struct tmill__epochs {
    tmill__map calls; /* channel and step -> how many there have been */
    tmill__map early; /* channel -> how many epochs began before the window */
    TMILL_ARRAY(tmill__epoch_record) records;
    TMILL_ARRAY(tmill__epoch_link) links;
} tmill__epochs;

/* Takes the calls of each process in their order, up to the window's end. False when memory runs out. */
bool tmill__epochs_add(tmill__epochs *epochs, const tmill__trace *trace, const tmill__processes *processes,
                       const tmill__epoch_call *call);

/* Appends the records that a copy must leave out. False when memory runs out. */
bool tmill__epochs_drop(tmill__epochs *epochs, tmill__edits *drops);
void tmill__epochs_free(tmill__epochs *epochs);

#endif
