/* What is known of a location between its batches. On the way from the reader to a job, times are clamped and the
 * selection is applied. */
#ifndef TMILL_ENGINE_LOCATION_STATE_H
#define TMILL_ENGINE_LOCATION_STATE_H

#include "engine/open_attributes.h"
#include "engine/pairing.h"
#include "engine/selection.h"
#include "engine/task_pieces.h"
#include "engine/unwinder.h"

/* The form in which a job gets a location's events. */
typedef enum {
    TMILL_AS_CALLS,   /* Times never decrease, and tasks, calling contexts and samples become nested calls. */
    TMILL_AS_RECORDS, /* Times never decrease. */
    TMILL_AS_STORED   /* Nothing changes but what the selection asks for. */
} tmill__event_form;

/* All zeros, then tmill__location_start(). */
typedef struct tmill__location_state {
    const tmill__selection *selection;
    const tmill__location *location;
    tmill__event_form form;
    bool as_stored;   /* leave times that run backwards alone, unless calls have to be cut */
    bool over;        /* the window has ended, so the rest need not be read */
    uint64_t records; /* how many events have been read */
    uint64_t clamped; /* how many went through tmill__location_clamp() */
    uint64_t latest;  /* the greatest time so far */
    tmill__first_case backwards, stray_times;
    tmill__batch edited, nested; /* see edits.h and overlaps.h */
    tmill__unwinder unwinder;
    bool switches_tasks;        /* in the batches so far */
    tmill__piece_cursor pieces; /* see tmill__location_follow_pieces() */

    /* Calls are cut after pairing, so that the rules see the whole location. The result is tidy. */
    tmill__pairer cutter;
    tmill__open_attributes attributes; /* of the cutter's calls until the window starts; then the job's to use */
    tmill__batch kept;
    bool in_window;
    bool window_met;     /* by an event or an open call */
    uint64_t next_event; /* after the window, once that is over */

    tmill__pairer pairer; /* for the job */
    void *job_state;      /* the job's own */
    bool out_of_range;
} tmill__location_state;

/* False when memory runs out. The memory of an earlier use is kept, and so is `job_state`. */
bool tmill__location_start(tmill__location_state *location_state, const tmill__selection *selection,
                           const tmill__location *location, tmill__event_form form);

/* After a seek to the location's first chunk, catches up with the chunks before it. */
static inline tmill_status tmill__location_resume(tmill__location_state *location_state, void *cursor,
                                                  tmill_error *err) {
    return location_state->location->first_chunk
               ? location_state->selection->trace->format->resume(cursor, location_state, err)
               : TMILL_OK;
}

/* Takes the location's next batch, and replaces *batch with what is selected of it, which may be nothing. */
tmill_status tmill__location_select(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err);

/* At the location's end, sets *batch to the selected events that were held back, or to NULL if there are none. */
tmill_status tmill__location_drain(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err);

/* For a job that took a batch as stored, and now wants times that never decrease. */
void tmill__location_clamp(tmill__location_state *location_state, tmill__batch *batch);

/* For such a job when it also wants nested calls. This may replace *batch, with an empty one too. At the location's end
 * the job calls it once more with a *batch of NULL, which may stay NULL. */
tmill_status tmill__location_to_calls(tmill__location_state *location_state, tmill__batch **batch, tmill_error *err);

/* For a job that counts calls, before each batch. It makes `pieces` ready once the location has switched tasks. */
static inline tmill_status tmill__location_follow_pieces(tmill__location_state *location_state, tmill_error *err) {
    if (TMILL_LIKELY(!location_state->switches_tasks) || location_state->pieces.pieces) return TMILL_OK;
    return tmill__find_task_pieces(location_state->selection->trace, location_state->location,
                                   &location_state->pieces.pieces, err);
}

/* Converts the times of a selected batch to nanoseconds. */
static inline void tmill__location_to_ns(tmill__location_state *location_state, tmill__batch *batch) {
    location_state->out_of_range |=
        !tmill__times_to_ns(&location_state->selection->trace->clock, batch->time, batch->count);
}

/* Warns that a window holds nothing of a location. `ns` is the time of its next event, or else of its last. */
void tmill__warn_missed_window(tmill__diagnostics *diagnostics, bool is_next, int64_t ns);

/* Warns about what was untidy. */
void tmill__location_finish(tmill__location_state *location_state);
void tmill__location_state_free(tmill__location_state *location_state);

#endif
