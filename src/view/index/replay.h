/* The steps and calls of single sections, of which those used last are kept. For one thread. */
#ifndef TMILL_VIEW_INDEX_REPLAY_H
#define TMILL_VIEW_INDEX_REPLAY_H

#include "view/index/reread.h"

enum { TMILL_MAX_REREADERS = 8 };

typedef struct tmill__kept_steps {
    tmill__steps steps; /* in one block, which `times` points to */
    size_t bytes;       /* 0 if they are not kept */
    bool has_values;
    struct tmill__kept_steps *newer, *older; /* in a ring */
} tmill__kept_steps;

typedef struct tmill__replay {
    tmill__index *index;
    tmill__kept_steps *kept; /* by section */
    tmill__kept_steps ring;  /* its `older` is the newest */
    size_t bytes;
    unsigned threads;
    tmill__rereader readers[TMILL_MAX_REREADERS];
    TMILL_ARRAY(const tmill__row_section *) wanted;
    size_t wanted_bytes;
    atomic_size_t taken; /* of those */
    TMILL_ARRAY(int64_t) starts;
} tmill__replay;

/* *replay starts as all zeros. False when memory runs out; free it even then. */
bool tmill__replay_start(tmill__replay *replay, tmill__index *index, unsigned threads);
void tmill__replay_free(tmill__replay *replay);

/* A hint: names distinct sections whose steps will be needed, and then reads them side by side. */
void tmill__replay_want(tmill__replay *replay, const tmill__row_section *section);
void tmill__replay_fetch(tmill__replay *replay);

/* *steps are valid until the next call. Only the second is sure to give the counters' values. */
tmill_status tmill__replay_steps(tmill__replay *replay, const tmill__row_section *section, const tmill__steps **steps,
                                 tmill_error *err);
tmill_status tmill__replay_values(tmill__replay *replay, const tmill__row_section *section, const tmill__steps **steps,
                                  tmill_error *err);

/* Visits the calls that begin in a section, and before them those that are open at its start if `open_too`. Calls of
 * one depth come in order. */
typedef void tmill__call_visitor(void *context, const tmill__shown_call *call);
tmill_status tmill__replay_calls(tmill__replay *replay, const tmill__row_section *section, bool open_too,
                                 tmill__call_visitor *visit, void *context, tmill_error *err);

/* The number of steps up to and including `time`. */
size_t tmill__steps_until(const tmill__steps *steps, int64_t time);

#endif
