/* A trace being shown. One thread loads it while another answers requests, which look only at what is ready. */
#ifndef TMILL_VIEW_VIEWER_H
#define TMILL_VIEW_VIEWER_H

#include "view/http/request.h"
#include "view/index/accumulator.h"
#include "view/index/insights.h"
#include "view/index/replay.h"

typedef enum { TMILL_LOADING, TMILL_READY, TMILL_FAILED } tmill__readiness;

/* Fill in `run`, `path`, `keep_warnings` and `context`. The rest starts as zeros. */
typedef struct tmill__viewer {
    const tmill__run *run;
    const char *path; /* as the user gave it */

    /* Called when the index is built, unless it is NULL. Read the trace's diagnostics here: later requests read events
     * again, and would count the same faults twice. */
    void (*loaded)(void *context);
    tmill_status (*keep_warnings)(void *context, tmill__pool *lines); /* for the page; called just before that */
    void *context;

    _Atomic(tmill__readiness) state, messages_state, findings_state;
    atomic_uint progress;     /* in thousandths */
    atomic_bool told_failure; /* a page has been told that loading failed */
    unsigned pass, passes;
    char error[TMILL_ERROR_TEXT];

    /* A temporary .tmill, for an input that cannot be entered in the middle, or whose calls are filtered. */
    tmill__path folder;
    tmill__trace *copy;

    /* With --exclude, the same without the exclusions, which gives the kinds of time. It is only an index. */
    struct tmill__viewer *unexcluded;
    bool *is_excluded;    /* by its functions */
    uint32_t *every_node; /* its nodes' own numbers, for painting it with none hidden */

    tmill__index index;
    tmill__pool warnings;
    tmill__pool coverage; /* the lines of tmill__describe_coverage() */
    bool is_partial;      /* Filters or damage leave out some of the run. */
    tmill__insights insights;

    /* Only the thread that answers requests uses these. */
    tmill__replay replay;
    tmill__path_accumulator accumulator;
} tmill__viewer;

/* Builds the index, which is all that the timeline needs. */
tmill_status tmill__viewer_load(tmill__viewer *viewer, tmill_error *err);

/* Finds the messages and the findings of a trace that is loaded. */
tmill_status tmill__viewer_analyze(tmill__viewer *viewer, tmill_error *err);
void tmill__viewer_free(tmill__viewer *viewer);

/* Appends the JSON for a route's request, and returns the HTTP status. For any but 200, the cause is in *err. */
unsigned tmill__viewer_answer(tmill__viewer *viewer, const tmill__request *request, tmill__buffer *out,
                              tmill_error *err);

/* Appends the page with its data, once the trace is loaded and analyzed. */
tmill_status tmill__viewer_report(tmill__viewer *viewer, tmill__buffer *out, tmill_error *err);

#endif
