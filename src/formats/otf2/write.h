/* The parts of the OTF2 writer. */
#ifndef TMILL_FORMATS_OTF2_WRITE_H
#define TMILL_FORMATS_OTF2_WRITE_H

#include "formats/common/writers.h"
#include "model/mapping.h"

/* What became of one location's events. */
typedef struct tmill__otf2_written {
    uint64_t events, latest;
    bool has_losses;
} tmill__otf2_written;

typedef struct tmill__otf2_writing {
    const tmill__run *run;
    tmill__stage stage;
    const char *anchor;                                               /* its name, without the folder */
    tmill__path stem;                                                 /* the anchor's name without its extension */
    size_t event_chunk;                                               /* grows when an event does not fit */
    tmill__otf2_written *locations;                                   /* by index */
    uint64_t lost_events[TMILL_KINDS], lost_definitions[TMILL_KINDS]; /* which OTF2 cannot hold */
    bool from_otf1;
    tmill__mapping ids;
    tmill__attachments attachments; /* that were written */
} tmill__otf2_writing;

/* write_ids.c. The first fills in `from_otf1` and `ids`, or returns false when memory runs out. The second renumbers a
 * definition with those ids. */
bool tmill__otf2_choose_ids(tmill__otf2_writing *writing);
void tmill__otf2_renumber(const tmill__otf2_writing *writing, unsigned kind, uint64_t *words);

/* write_place.c. Opens the stage and sets the names, once it is sure that the archive may be written there. */
tmill_status tmill__otf2_claim_place(tmill__otf2_writing *writing, const tmill__write_options *options,
                                     tmill_error *err);

/* write_events.c. Writes the files of each location. If it fails and `event_chunk` has grown, start over. */
tmill_status tmill__otf2_write_events(tmill__otf2_writing *writing, tmill_error *err);

/* write_attachments.c. Copies the snapshots and thumbnails, if they are true of the events that were written. */
tmill_status tmill__otf2_write_attachments(tmill__otf2_writing *writing, tmill_error *err);

/* write_definitions.c. Writes the global definitions, the markers and the anchor. */
tmill_status tmill__otf2_write_definitions(tmill__otf2_writing *writing, tmill_error *err);

#endif
