/* The warnings that reading the events would give, as both summaries hold them. docs/format.md has the layout. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_STORED_WARNINGS_H
#define TMILL_FORMATS_TMILL_CONTAINER_STORED_WARNINGS_H

#include "engine/diagnostics.h"

/* Counting events finds only times that run backwards. With `paired`, this also adds the warnings of pairing enters
 * with leaves, and the undefined references. */
void tmill__add_stored_warnings(const tmill__diagnostics *diagnostics, bool paired, tmill__buffer *out);

/* Adds them to the diagnostics. A fault shows in in->bad. */
void tmill__take_stored_warnings(tmill__unpack *in, tmill__diagnostics *diagnostics);

#endif
