/* What a copy of a trace records about its own making, so that results made from it can say what they cover.
 *
 * A note is NAME=TEXT. OTF2 and .tmill hold it as a property of the archive, and OTF 1 and VTF3 as a comment. */
#ifndef TMILL_ENGINE_COPY_NOTES_H
#define TMILL_ENGINE_COPY_NOTES_H

#include "engine/scan.h"

/* Fills in the trace's `origin`, and its bound on lossy times if a comment holds that. False when memory runs out. */
bool tmill__read_copy_notes(tmill__trace *trace);

/* These two are for a writer that has read the events, and that copies the trace's own definitions and comments. The
 * first fills an empty set with the properties to add, and the second an empty pool with the comments to add. Each is
 * false when memory runs out. */
bool tmill__notes_as_properties(const tmill__run *run, tmill__defs *out);
bool tmill__notes_as_comments(const tmill__run *run, tmill__pool *out);

#endif
