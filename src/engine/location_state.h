/* One location's way from its reader to a job: times are clamped, and the selection is applied. */
#ifndef TMILL_ENGINE_LOCATION_STATE_H
#define TMILL_ENGINE_LOCATION_STATE_H

#include "engine/pairing.h"
#include "engine/selection.h"

/* All zeros, then tmill__walk_start(). */
typedef struct tmill__walk {
    const tmill__selection *selection;
    const tmill__location *location;
    bool as_stored; /* leave times that run backwards alone, unless calls have to be cut */
    bool over;      /* the window has ended, so the rest need not be read */
    uint64_t records, latest;
    tmill__first_case backwards;

    /* Calls are cut after pairing, so that the rules see the whole location. The result is tidy. */
    tmill__pairer cutter;
    tmill__batch kept;
    bool in_window;
    bool window_met;     /* by an event or an open call */
    uint64_t next_event; /* after the window, once that is over */

    tmill__pairer pairer; /* for the job */
    void *state;          /* the job's own */
    bool out_of_range;
} tmill__walk;

/* False when memory runs out. The memory of an earlier use is kept, and so is `state`. */
bool tmill__walk_start(tmill__walk *walk, const tmill__selection *selection, const tmill__location *location,
                       bool as_stored);

/* After a seek to the location's first piece, catches up with the pieces before it. */
static inline tmill_status tmill__walk_resume(tmill__walk *walk, void *cursor, tmill_error *err) {
    return walk->location->first_piece ? walk->selection->trace->format->resume(cursor, walk, err) : TMILL_OK;
}

/* Takes the location's next batch, and replaces *batch with what is selected of it, which may be nothing. */
tmill_status tmill__walk_step(tmill__walk *walk, tmill__batch **batch, tmill_error *err);

/* For a job that took a batch as stored, and now wants times that never decrease. */
void tmill__walk_clamp(tmill__walk *walk, tmill__batch *batch);

/* Converts the times of a selected batch to nanoseconds. */
static inline void tmill__walk_to_ns(tmill__walk *walk, tmill__batch *batch) {
    walk->out_of_range |= !tmill__times_to_ns(&walk->selection->trace->clock, batch->time, batch->count);
}

/* Notes that a window holds nothing of a location. `ns` is the time of its next event, or else of its last. */
void tmill__note_missed_window(tmill__notes *notes, bool is_next, int64_t ns);

/* Notes what was untidy. */
void tmill__walk_finish(tmill__walk *walk);
void tmill__walk_free(tmill__walk *walk);

#endif
