/* The transitions and calls of single sections, read again on demand. The most recently used are cached. Only one
 * thread may call these functions. */
#ifndef TMILL_VIEW_INDEX_REPLAY_H
#define TMILL_VIEW_INDEX_REPLAY_H

#include "view/index/reread.h"

enum { TMILL_MAX_REREADERS = 8 };

typedef struct tmill__kept_transitions {
    tmill__transitions transitions; /* in one block, which `times` points to */
    size_t bytes;                   /* 0 if they are not kept */
    bool has_values;
    struct tmill__kept_transitions *newer, *older; /* in a ring */
} tmill__kept_transitions;

typedef struct tmill__replay {
    tmill__index *index;
    tmill__kept_transitions *kept; /* by section */
    tmill__kept_transitions ring;  /* its `older` is the newest */
    size_t bytes;
    unsigned threads;
    tmill__rereader readers[TMILL_MAX_REREADERS];
    TMILL_ARRAY(const tmill__row_section *) wanted;
    size_t wanted_bytes;
    atomic_size_t taken; /* how many of `wanted` the threads have taken */
    TMILL_ARRAY(int64_t) starts;
} tmill__replay;

/* *replay starts as all zeros. False when memory runs out; free it even then. */
bool tmill__replay_start(tmill__replay *replay, tmill__index *index, unsigned threads);
void tmill__replay_free(tmill__replay *replay);

/* Prefetching: name each section that will be needed once, and then fetch them all in parallel. */
void tmill__replay_want(tmill__replay *replay, const tmill__row_section *section);
void tmill__replay_fetch(tmill__replay *replay);

/* *transitions are valid until the next call. Only tmill__replay_values() is sure to fill in their `values`. */
tmill_status tmill__replay_transitions(tmill__replay *replay, const tmill__row_section *section,
                                       const tmill__transitions **transitions, tmill_error *err);
tmill_status tmill__replay_values(tmill__replay *replay, const tmill__row_section *section,
                                  const tmill__transitions **transitions, tmill_error *err);

/* Visits the calls that begin in a section, and before them those that are open at its start if `open_too`. Calls of
 * one depth come in order. */
typedef void tmill__call_visitor(void *context, const tmill__shown_call *call);
tmill_status tmill__replay_calls(tmill__replay *replay, const tmill__row_section *section, bool open_too,
                                 tmill__call_visitor *visit, void *context, tmill_error *err);

/* The number of transitions up to and including `time`. */
size_t tmill__transitions_until(const tmill__transitions *transitions, int64_t time);

#endif
