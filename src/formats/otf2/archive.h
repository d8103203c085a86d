/* The parts of the OTF2 reader. */
#ifndef TMILL_FORMATS_OTF2_ARCHIVE_H
#define TMILL_FORMATS_OTF2_ARCHIVE_H

#include "engine/trace.h"
#include "model/mapping.h"

typedef struct tmill__otf2_archive {
    tmill__path stem; /* the anchor's path without its extension */
    uint64_t event_chunk, definition_chunk;
} tmill__otf2_archive;

/* definitions.c. The first two add to the trace's definitions. `file` is scratch memory. */
tmill_status tmill__otf2_read_definitions(tmill__trace *trace, tmill__buffer *file, tmill_error *err);
tmill_status tmill__otf2_read_markers(tmill__trace *trace, tmill__buffer *file, tmill_error *err);
tmill_status tmill__otf2_read_mapping(tmill__trace *trace, const tmill__range *range, tmill__mapping *mapping,
                                      tmill_error *err);

/* events.c */
tmill_status tmill__otf2_seek(tmill__trace *trace, const tmill__range *range, void **cursor, tmill_error *err);
tmill_status tmill__otf2_next(void *cursor, tmill__batch *batch, tmill_error *err);
void tmill__otf2_close_cursor(void *cursor);

#endif
