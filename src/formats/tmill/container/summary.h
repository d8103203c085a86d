/* The stored summaries, which answer `info` and an unfiltered `profile` without any block. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_SUMMARY_H
#define TMILL_FORMATS_TMILL_CONTAINER_SUMMARY_H

#include "calltree/profile.h"
#include "engine/event_counts.h"

/* The payloads of the two sections. Both start with the version of the pairing rules and the warnings that a reading of
 * the events would give. `estimated_bytes` has one for each location. */
void tmill__add_event_counts(const tmill__trace *trace, const tmill__event_counts *event_counts,
                             const uint64_t *estimated_bytes, tmill__buffer *out);
void tmill__add_profile(const tmill__profile *profile, tmill__buffer *out);

/* The hooks of the format. */
tmill_status tmill__stored_event_counts(tmill__trace *trace, tmill__event_counts *event_counts, bool *found,
                                        tmill_error *err);
tmill_status tmill__stored_profile(tmill__trace *trace, tmill__profile *profile, bool *found, tmill_error *err);

/* Reads the estimated sizes that the locations had in the source, so that tables fall into the same parts, and sets the
 * summaries aside if they count events that we skip. */
tmill_status tmill__open_summaries(tmill__trace *trace, tmill_error *err);

#endif
