/* The messages, and the findings with their waits. They are found after the timeline is ready. */
#ifndef TMILL_VIEW_INDEX_INSIGHTS_H
#define TMILL_VIEW_INDEX_INSIGHTS_H

#include "view/index/index.h"

/* If the trace lacks one end of a message, that end is put on its process's main thread at the time of the other. */
typedef struct tmill__shown_message {
    int64_t sent, received;
    int64_t reach; /* the latest time of this message and all before it */
    uint64_t bytes;
    uint32_t from, to : 31, matched : 1; /* rows */
} tmill__shown_message;

typedef struct tmill__shown_wait {
    tmill__span span;
    uint32_t row;
} tmill__shown_wait;

typedef struct tmill__shown_finding {
    tmill__finding finding;
    tmill__buffer text;
    uint32_t function; /* or TMILL_ABSENT */
    TMILL_ARRAY(tmill__shown_wait) waits;
} tmill__shown_finding;

typedef struct tmill__insights {
    TMILL_ARRAY(tmill__shown_message) messages; /* by the time of sending */
    TMILL_ARRAY(tmill__shown_finding) findings;
    const char *why_none;
    tmill__pool notes;
    tmill__efficiency efficiency;
} tmill__insights;

/* The index is of the same selection. *insights starts as all zeros; free it even if these fail. */
tmill_status tmill__find_messages(const tmill__run *run, const tmill__index *index, tmill__insights *insights,
                                  tmill_error *err);
tmill_status tmill__find_findings(const tmill__run *run, const tmill__index *index, tmill__insights *insights,
                                  tmill_error *err);
void tmill__insights_free(tmill__insights *insights);

#endif
