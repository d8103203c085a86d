/* Writing the selection of a trace as another trace. Events are kept as they are, unless filters cut calls. All
 * definitions stay, so a location that is not selected has no events. */
#ifndef TMILL_FORMATS_COMMON_WRITERS_H
#define TMILL_FORMATS_COMMON_WRITERS_H

#include "engine/scan.h"
#include "settings/settings.h"

typedef struct tmill__write_options {
    const char *path; /* the output's main file */
    bool force;
    tmill__settings settings; /* for .tmill */
    bool long_form;           /* for OTF 1 */
    int zlib_level;           /* for OTF 1; 0 writes plain files */
    bool binary;              /* for VTF3 */
} tmill__write_options;

/* A writer runs in one process, so run->rank_group is NULL. */
typedef tmill_status tmill__trace_writer(const tmill__run *run, const tmill__write_options *options, tmill_error *err);
tmill__trace_writer tmill__write_otf2, tmill__write_tmill, tmill__write_otf1, tmill__write_vtf3, tmill__write_perfetto,
    tmill__write_nvprof;

/* Whether there are snapshots or thumbnails that a copy in OTF2 or .tmill keeps. They describe all of the events, so
 * they would be untrue of a filtered or salvaged one. */
bool tmill__keeps_attachments(const tmill__selection *selection);

/* Writes a copy whose reader will pair its messages anew. If it holds only part of the trace, it leaves out what would
 * make them pair wrongly. */
tmill_status tmill__write_copy(tmill__trace_writer *write, const tmill__run *run, const tmill__write_options *options,
                               tmill_error *err);

#endif
