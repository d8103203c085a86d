/* The selected events of one location, or of all merged by time, pulled one at a time on the caller's thread. */
#ifndef TMILL_ENGINE_STREAM_H
#define TMILL_ENGINE_STREAM_H

#include "engine/location_state.h"

typedef struct tmill__stream tmill__stream;

/* Merges `count` locations, in whose order equal times come. Any number of them needs few open files. */
tmill_status tmill__stream_open(const tmill__selection *selection, const tmill__location *const *locations,
                                size_t count, tmill__event_form form, tmill__stream **out, tmill_error *err);

/* *location is NULL after the last event. The event is valid until the next call. `err` is not NULL. */
tmill_status tmill__stream_next(tmill__stream *stream, const tmill__location **location, tmill__event *event,
                                tmill_error *err);

/* Whether damaged events were skipped just before the batch of the event last given. */
bool tmill__stream_after_gap(const tmill__stream *stream);
void tmill__stream_close(tmill__stream *stream); /* accepts NULL */

#endif
