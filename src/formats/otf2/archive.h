/* The parts of the OTF2 reader. */
#ifndef TMILL_FORMATS_OTF2_ARCHIVE_H
#define TMILL_FORMATS_OTF2_ARCHIVE_H

#include "base/digits.h"
#include "engine/trace.h"
#include "model/mapping.h"

typedef struct tmill__otf2_stamps {
    tmill__stamp events, definitions; /* the second is TMILL_NO_FILE also if it is found to hold no mapping */
    atomic_bool lacks_definitions;
} tmill__otf2_stamps;

typedef struct tmill__otf2_archive {
    tmill__path stem; /* the anchor's path without its extension */
    int folder;       /* of that name, or -1; with many locations, finding it each time would show */
    uint64_t event_chunk, definition_chunk;
    tmill__otf2_stamps *stamps; /* by a location's index */
    atomic_int maps;            /* whether some location's definitions are not empty: 1, -1, or 0 until that is asked */
} tmill__otf2_archive;

/* The name of a location's file in the folder. `extension` has its dot and three letters. */
typedef char tmill__otf2_name[TMILL_INTEGER_ROOM];
static inline const char *tmill__otf2_file(tmill__otf2_name name, uint64_t location, const char *extension) {
    memcpy(tmill__put_unsigned(name, location), extension, 5);
    return name;
}

/* definitions.c. The first two add to the trace's definitions. `file` is scratch memory. */
tmill_status tmill__otf2_read_definitions(tmill__trace *trace, tmill__buffer *file, tmill_error *err);
tmill_status tmill__otf2_read_markers(tmill__trace *trace, tmill__buffer *file, tmill_error *err);
tmill_status tmill__otf2_read_mapping(tmill__trace *trace, const tmill__range *range, tmill__mapping *mapping,
                                      tmill_error *err);

/* attachments.c. The first takes the anchor's counts. Thumbnails count only as far as their files are there. */
void tmill__otf2_count_attachments(tmill__trace *trace, uint32_t snapshots, uint32_t thumbnails);
tmill_status tmill__otf2_read_attachments(tmill__trace *trace, tmill__attachment_callback *callback, void *context,
                                          tmill_error *err);

/* events.c */
tmill_status tmill__otf2_seek(tmill__trace *trace, const tmill__range *range, void **cursor, tmill_error *err);
tmill_status tmill__otf2_next(void *cursor, tmill__batch *batch, tmill_error *err);
void tmill__otf2_close_cursor(void *cursor);

#endif
