/* Definitions and mappings as the payloads of sections. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_DEFINITIONS_H
#define TMILL_FORMATS_TMILL_CONTAINER_DEFINITIONS_H

#include "engine/trace.h"
#include "formats/tmill/container/layout.h"
#include "model/mapping.h"

/* The definitions from place `first` on. `resolution`, if not 0, replaces that of the clock. */
void tmill__add_definitions(const tmill__defs *defs, size_t first, uint64_t resolution, tmill__buffer *out);

/* Adds to `defs`, counting the records of unknown kinds in *skipped. False if the bytes are not sound. */
bool tmill__take_definitions(tmill__unpack *in, const tmill__layouts *layouts, tmill__defs *defs, uint64_t *skipped);

/* What follows the location's id in a mapping section. */
bool tmill__take_mapping(tmill__unpack *in, tmill__mapping *mapping);

#endif
