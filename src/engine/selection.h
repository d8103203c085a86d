/* The part of a trace that a job reads. */
#ifndef TMILL_ENGINE_SELECTION_H
#define TMILL_ENGINE_SELECTION_H

#include "engine/trace.h"

/* What the user asked for. All zeros is everything. */
typedef struct tmill__filter {
    tmill__pool processes, metrics; /* names */
    tmill__pool exclusions;         /* shell patterns for region names */
    bool metric_patterns;           /* the names of metrics are also shell patterns */
    tmill__pool units;              /* PATTERN=UNIT, for counters */
    bool has_from, has_until;
    int64_t from_ns, until_ns;

    /* A range of the main loop's steps, which iterations/ turns into the window before anything is selected. */
    bool has_steps;
    uint64_t first_step, last_step; /* The last may be UINT64_MAX until then. */
    uint32_t step_location;         /* the index of the location whose clock gave that window */
    char *step_function;            /* a shell pattern for the calls that start steps; NULL to infer them */
} tmill__filter;

#define TMILL_MPI_PATTERN "[Mm][Pp][Ii]*"
#define TMILL_HIP_PATTERN "[Hh][Ii][Pp]*"

/* Those two as messages give them, and any other as it is. */
const char *tmill__shown_pattern(const char *pattern);

void tmill__filter_free(tmill__filter *filter);

typedef TMILL_ARRAY(const tmill__location *) tmill__locations;

typedef struct tmill__selection {
    tmill__trace *trace;
    const tmill__filter *filter;
    tmill__locations locations;   /* by id */
    tmill__location *narrowed;    /* what those point to, if the format can skip to a window */
    tmill__id_map excluded;       /* regions */
    tmill__id_map metrics;        /* classes and instances with a chosen member, when metrics are filtered */
    uint64_t from, until;         /* ticks, both included */
    bool cuts_calls;              /* there is a window or an excluded region */
    tmill__pool warnings;         /* about filters that match nothing */
    const tmill__edits *left_out; /* set for writing a copy of part of the trace: see cut_operations.h */
    bool keeps_attributes;        /* see tmill__keep_attributes() */
    bool is_quiet;                /* Another pass over the same events warns about what is untidy in them. */
} tmill__selection;

/* No filter at all, for a caller that names the locations itself. It needs no freeing. */
tmill__selection tmill__select_whole(tmill__trace *trace);

bool tmill__selects_location(const tmill__selection *selection, uint64_t id);

/* Keeps `trace` and `filter`. Free the selection even if this fails. */
tmill_status tmill__select(tmill__selection *selection, tmill__trace *trace, const tmill__filter *filter,
                           tmill_error *err);
void tmill__selection_free(tmill__selection *selection);

/* For a job that uses attributes. A call that the window's end cuts then has those of its leave too. That takes reading
 * on until the call ends, so other jobs do without. */
void tmill__keep_attributes(tmill__selection *selection);

static inline bool tmill__filters_metrics(const tmill__selection *selection) {
    return tmill__pool_count(&selection->filter->metrics) > 0;
}

static inline bool tmill__selects_all(const tmill__selection *selection) {
    return selection->locations.count == selection->trace->locations.count && !selection->cuts_calls &&
           !tmill__filters_metrics(selection);
}

/* An event stays if any of its samples is chosen; outputs that split it ask about each name. */
bool tmill__metric_is_chosen(const tmill__selection *selection, const char *name);

#endif
