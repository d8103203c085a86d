/* What a result covers, in the words that every form of it carries: filters, lossy times and salvage, also those
 * under which the trace itself was copied. */
#ifndef TMILL_ENGINE_COVERAGE_H
#define TMILL_ENGINE_COVERAGE_H

#include "base/stage.h"
#include "engine/selection.h"

/* The name of the entry in formats that have metadata. */
#define TMILL_COVERAGE_KEY "tracemill.coverage"

/* These two append one line without its end, or nothing if there is nothing to say. */
void tmill__list_filters(const tmill__selection *selection, const char *opening, tmill__buffer *out);
void tmill__describe_lossy_times(const tmill__trace *trace, tmill__buffer *out);

/* Fills an empty buffer with printable lines that have a newline between them. It stays empty for all of a sound and
 * exact trace. Damage shows as the events are read. An output that is written before `all_read` therefore says that
 * it was salvaging, whether or not there is any damage. */
void tmill__describe_coverage(const tmill__selection *selection, bool all_read, tmill__buffer *out);

/* For a format with no place for those lines: once the events are read, writes them to a file of their own, unless
 * there are none. */
tmill_status tmill__stage_coverage(const tmill__stage *stage, const char *name, const tmill__selection *selection,
                                   tmill_error *err);

/* That file in a folder of CSV files. Readers of such folders pass over names that start with an underscore. */
#define TMILL_COVERAGE_FILE "_coverage.txt"

#endif
