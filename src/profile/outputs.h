/* The forms in which a finished profile is written. */
#ifndef TMILL_PROFILE_OUTPUTS_H
#define TMILL_PROFILE_OUTPUTS_H

#include "base/sink.h"
#include "calltree/counters.h"
#include "engine/selection.h"
#include "profile/kernel_names.h"

typedef struct tmill__profile_view {
    const tmill__profile *profile;
    const tmill__profile *unexcluded;   /* the same without --exclude, for the kinds of time; NULL if there is none */
    const tmill__counters *counters;    /* NULL to show the counters as otf-profiler reads them */
    const tmill__location *counters_of; /* the one location whose calls those cover; NULL for all */
    bool has_cube; /* A CUBE file is written, which needs every counter by call path and location. */
    const tmill__selection *selection;
    const char *file_name;       /* the input, as the user typed it */
    bool tree;                   /* on the terminal, the call tree in place of the functions */
    double filter;               /* percent of the time that a call path must exceed; 0 and 100 are no filter */
    uint64_t top;                /* how many of the heaviest; 0 for the default */
    const tmill__location *only; /* whose numbers to show; NULL for all */
    bool as_otf_profiler;        /* CUBE's metrics have that tool's names */

    /* See gpu_view.h. Without it, names are as stored and kernels are outermost calls. */
    bool links_launches;
    tmill__kernel_names names;
    tmill__profile *by_launch;
} tmill__profile_view;

/* A failure shows in the sink. */
typedef void tmill__profile_writer(const tmill__profile_view *view, tmill__sink *sink);
tmill__profile_writer tmill__write_profile_text, tmill__write_profile_json, tmill__write_dot, tmill__write_cube,
    tmill__write_folded;

/* otf-profiler's name for a paradigm. */
const char *tmill__paradigm_label(const tmill__defs *defs, uint64_t paradigm);

/* The same for a call path. What happens outside any call is MPI's. */
const char *tmill__node_paradigm(const tmill__profile *profile, size_t node);

/* The batch system's number for the run, or 0. */
uint64_t tmill__job_id(const tmill__defs *defs);

/* Whether otf-profiler's system tree has this location: it leaves out unnamed ones that are neither CPU nor GPU. */
bool tmill__is_in_system_tree(const tmill__defs *defs, const tmill__location *location);

#endif
