/* A trace being shown. One thread loads it while another answers requests, which look only at what is ready. */
#ifndef TMILL_VIEW_VIEWER_H
#define TMILL_VIEW_VIEWER_H

#include "view/http/request.h"
#include "view/index/accumulator.h"
#include "view/index/insights.h"
#include "view/index/replay.h"

typedef enum { TMILL_LOADING, TMILL_READY, TMILL_FAILED } tmill__readiness;

/* All zeros, with the first two filled in. */
typedef struct tmill__viewer {
    const tmill__run *run;
    const char *path; /* as the user gave it */

    /* May be NULL. The last moment to read the trace's diagnostics: from then on, requests note the same again. */
    void (*loaded)(void *context);
    void *context;

    _Atomic(tmill__readiness) state, messages_state, findings_state;
    atomic_uint progress;     /* in thousandths */
    atomic_bool told_failure; /* to a page */
    unsigned pass, passes;
    char error[TMILL_ERROR_TEXT];

    /* A temporary .tmill, for an input that cannot be entered in the middle, or whose calls are filtered. */
    tmill__path folder;
    tmill__trace *copy;

    tmill__index index;
    tmill__pool warnings;
    tmill__insights insights;

    /* The answering thread's. */
    tmill__replay replay;
    tmill__path_accumulator accumulator;
} tmill__viewer;

/* In this order. The first gives the timeline, and the second the messages and findings. */
tmill_status tmill__viewer_load(tmill__viewer *viewer, tmill_error *err);
tmill_status tmill__viewer_analyze(tmill__viewer *viewer, tmill_error *err);
void tmill__viewer_free(tmill__viewer *viewer);

/* Appends the JSON for a route's request, and returns the HTTP status. For any but 200, the cause is in *err. */
unsigned tmill__viewer_answer(tmill__viewer *viewer, const tmill__request *request, tmill__buffer *out,
                              tmill_error *err);

/* Appends the page with its data, after both steps. */
tmill_status tmill__viewer_report(tmill__viewer *viewer, tmill__buffer *out, tmill_error *err);

#endif
