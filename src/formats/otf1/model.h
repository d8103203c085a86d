/* An OTF 1 trace in the model's terms. Ids carry over: a process is the location of its id, a process group is a
 * group, a communicator and a window, a counter is a metric, and a file is also its one handle. */
#ifndef TMILL_FORMATS_OTF1_MODEL_H
#define TMILL_FORMATS_OTF1_MODEL_H

#include "formats/common/builder.h"
#include "formats/common/otf1_lines/codes.h"
#include "formats/otf1/archive.h"

typedef struct otf1_process {
    uint32_t id, parent, name;
    uint32_t root; /* the id of its first ancestor, which may be its own */
} otf1_process;

typedef struct otf1_model {
    otf1_archive *archive;
    tmill__defs *defs;
    uint64_t name_bytes;    /* the total size of the names looked up, which bounds the work */
    tmill__builder builder; /* freed once the definitions are built */
    otf1_codes codes;
    TMILL_ARRAY(otf1_process) processes; /* those without a parent first, and each kind by id */
    tmill__id_map place_of;              /* a process's place there, which is its rank in the world */
    tmill__map ranks;                    /* by group << 32 | process */
    uint32_t world;                      /* the communicator of all, for events that name no fitting group */
    uint32_t last_group;                 /* the last id given to a group that the trace does not define */
    uint32_t extras[OTF1_EXTRAS];        /* the ids of their attributes */
} otf1_model;

/* definitions.c. False when memory runs out. */
bool tmill__otf1_build_model(otf1_archive *archive);
tmill_status tmill__otf1_add_summaries(otf1_archive *archive, tmill_error *err);
void tmill__otf1_free_model(otf1_model *model); /* accepts NULL */

/* The next id after *last that the trace does not use in a space. */
uint32_t tmill__otf1_unused_id(const otf1_model *model, otf1_type space, uint32_t *last);

/* Finds the next line of this kind that is the first to define its id, and moves *line past it. False at the end. */
bool tmill__otf1_next_defining(const otf1_archive *archive, unsigned kind, size_t *line, otf1_record *record);

/* processes.c. Defines the locations and the communicators. A failure shows in the definitions. */
void tmill__otf1_add_processes(otf1_model *model);

/* The rank in a group of a process, or else of its first ancestor; or TMILL_NONE32. */
uint32_t tmill__otf1_rank(const otf1_model *model, uint32_t group, uint32_t process, uint32_t own);

/* events.c */
tmill_status tmill__otf1_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err);
tmill_status tmill__otf1_next(void *opaque, tmill__batch *batch, tmill_error *err);
void tmill__otf1_close_cursor(void *opaque);

#endif
