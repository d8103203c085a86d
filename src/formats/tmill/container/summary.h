/* The stored summaries, which answer `info` and an unfiltered `profile` without any block. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_SUMMARY_H
#define TMILL_FORMATS_TMILL_CONTAINER_SUMMARY_H

#include "engine/event_counts.h"
#include "calltree/profile.h"

/* The payloads of the two sections. Both start with the version of the pairing rules and the notes that a reading of
 * the events would give. `weights` has one for each location. */
void tmill__add_census(const tmill__trace *trace, const tmill__census *census, const uint64_t *weights,
                       tmill__buffer *out);
void tmill__add_profile(const tmill__profile *profile, tmill__buffer *out);

/* The hooks of the format. */
tmill_status tmill__stored_census(tmill__trace *trace, tmill__census *census, bool *found, tmill_error *err);
tmill_status tmill__stored_profile(tmill__trace *trace, tmill__profile *profile, bool *found, tmill_error *err);

/* Reads the weights that the locations had in the source, so that tables fall into the same parts, and sets the
 * summaries aside if they count events that we skip. */
tmill_status tmill__open_summaries(tmill__trace *trace, tmill_error *err);

#endif
