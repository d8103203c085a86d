/* The names of references and enumerated values. Text comes as the trace stores it, so it may not be UTF-8. */
#ifndef TMILL_MODEL_NAMES_H
#define TMILL_MODEL_NAMES_H

#include "model/defs.h"

/* Room for a name that has to be made up. A returned name may point into it. */
typedef char tmill__spare[64];

/* The name that the trace gives, which may be empty; NULL if the reference, or its name, is not defined. */
const char *tmill__stored_name(const tmill__defs *defs, tmill__meaning space, uint64_t id);

/* The name to show. An undefined one is like "UnknownRegion 17". An empty one is like "UnknownRegion" for regions,
 * locations, location groups and metric members, and otherwise stays empty. */
const char *tmill__name(const tmill__defs *defs, tmill__meaning space, uint64_t id, tmill__spare spare);

/* The name of the value at `position` in a sample of `metric`. */
const char *tmill__sample_name(const tmill__defs *defs, uint64_t metric, uint64_t position, tmill__spare spare);

/* An enumerated value in lower case, or its number if it has no name. */
const char *tmill__enum_name(tmill__meaning meaning, uint64_t value, tmill__spare spare);
bool tmill__is_enum(tmill__meaning meaning);
bool tmill__is_flags(tmill__meaning meaning);

/* The location group of a location's process. For a GPU stream, it is the process that created the stream's group. */
uint64_t tmill__process_of(const tmill__defs *defs, const tmill__def_location *location);

#endif
