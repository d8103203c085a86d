/* The messages and launches, the findings with their waits, and the critical path. They are found after the timeline is
 * ready. */
#ifndef TMILL_VIEW_INDEX_INSIGHTS_H
#define TMILL_VIEW_INDEX_INSIGHTS_H

#include "view/index/index.h"
#include "view/index/steps.h"

/* A message with at least one end on a row. If the trace lacks an end, that is put on its process's main thread at the
 * time of the other. A launch has the same form: it goes from the start of the call to that of its kernel or copy. */
typedef struct tmill__shown_message {
    int64_t sent, received;
    int64_t reach; /* the latest time of this message and all before it */
    uint64_t bytes;
    uint32_t from, to : 31, matched : 1; /* locations' indexes */
} tmill__shown_message;
typedef TMILL_ARRAY(tmill__shown_message) tmill__shown_messages;

/* A process on the axes of the communication matrix: one that is selected, or the partner of one that is. */
typedef struct tmill__party {
    const tmill__location *main_thread;
    uint32_t number; /* its rank, or else its place among the trace's processes */
    uint32_t row;    /* its first, or TMILL_ABSENT */
    bool is_rank;
} tmill__party;

/* Here and below, a row is TMILL_ABSENT if its location is not selected, and a text is a place in `texts`. */
typedef struct tmill__shown_wait {
    tmill__span span;
    uint32_t row, late_row;
} tmill__shown_wait;

typedef struct tmill__shown_cause {
    uint32_t text, row;
    uint32_t function; /* or TMILL_ABSENT */
    uint64_t time;
    double share;
} tmill__shown_cause;
typedef TMILL_ARRAY(tmill__shown_cause) tmill__shown_causes;

typedef struct tmill__shown_finding {
    tmill__finding finding;
    uint32_t text, advice; /* The latter may be TMILL_ABSENT. */
    uint32_t function;     /* or TMILL_ABSENT */
    tmill__shown_wait worst;
    tmill__shown_causes causes; /* with their shares of the finding */
    TMILL_ARRAY(tmill__shown_wait) waits;
} tmill__shown_finding;

/* Its shares are of the analysis's window, with the device's streams merged. */
typedef struct tmill__shown_device {
    uint32_t text, row;
    double kernels, communication, copies, idle;
} tmill__shown_device;

typedef struct tmill__row_stretch {
    tmill__span span;
    uint32_t row;
} tmill__row_stretch;

typedef struct tmill__insights {
    tmill__shown_messages messages, launches; /* by the time of sending */
    TMILL_ARRAY(tmill__party) parties;        /* the ranks in order, and then the others */
    uint32_t *party_of;                       /* by a location's index */

    tmill__pool texts;
    tmill__buffer verdict; /* empty unless the trace cannot explain its losses */
    tmill__pool notes, proportions;
    TMILL_ARRAY(tmill__shown_finding) findings;
    const char *why_none;
    tmill__shown_causes root_causes; /* with their shares of all waiting */

    tmill__efficiency efficiency;
    double lost[TMILL_LOSS_KINDS]; /* shares of the time in `measured` */
    tmill__span measured;
    const char *measured_name;
    double device_efficiency;
    TMILL_ARRAY(tmill__shown_device) devices;

    TMILL_ARRAY(tmill__row_stretch) critical_path; /* in the order in which it is run */
    tmill__shown_steps steps;
} tmill__insights;

/* The index is of the same selection. *insights starts as all zeros; free it even if these fail. */
tmill_status tmill__find_messages(const tmill__run *run, const tmill__index *index, tmill__insights *insights,
                                  tmill_error *err);
tmill_status tmill__find_findings(const tmill__run *run, const tmill__index *index, tmill__insights *insights,
                                  tmill_error *err);
void tmill__insights_free(tmill__insights *insights);

/* Returns the first message that was sent at `time` or later, or if `lasting`, the first that ends then or later. */
size_t tmill__first_message(const tmill__shown_messages *messages, int64_t time, bool lasting);

#endif
