/* How a run ended that did not finish: where each process was, and whether some wait for each other for ever. */
#ifndef TMILL_ANALYSIS_ENDING_H
#define TMILL_ANALYSIS_ENDING_H

#include "analysis/analysis.h"
#include "base/json_writer.h"

typedef enum { TMILL_AWAITS_SENDER, TMILL_AWAITS_RECEIVER, TMILL_AWAITS_COLLECTIVE, TMILL_AWAITS_KINDS } tmill__awaits;

/* Something that an open call waits for. What is a wildcard or does not apply is TMILL_NONE32. */
typedef struct tmill__open_wait {
    tmill__awaits kind;
    uint32_t comm, peer, tag; /* `peer` is a rank in `comm` */
    uint32_t process;         /* the peer's, or that of a member who has not come to a collective */
    bool is_met;              /* The trace has the other side's part, so this is not what holds the call up. */
} tmill__open_wait;

/* How many messages a location has sent to a peer or got from it, or how many collectives it has completed. */
typedef struct tmill__channel_count {
    tmill__awaits kind; /* what the location waited for in them */
    uint32_t comm, peer, tag;
    uint32_t count; /* modulo 2^32 */
} tmill__channel_count;

/* A location as its last event left it. */
typedef struct tmill__last_state {
    TMILL_ARRAY(uint32_t) path; /* regions, the outermost first */
    uint32_t source;            /* the source code location of the innermost call, or TMILL_NONE32 */
    int64_t since;              /* the last enter or leave */
    bool has_begun, has_ended;  /* the program, by its records */
    bool is_in_call;            /* The path ends with a recorded call, and not with a sampled or calling function. */
    bool is_in_collective, is_finalizing;
    int64_t open_receives; /* that are posted and not complete */
    TMILL_ARRAY(tmill__open_wait) waits;
    TMILL_ARRAY(tmill__channel_count) channels;
    tmill__map channel_places;
} tmill__last_state;

typedef struct tmill__cycle_step {
    uint32_t location;
    tmill__open_wait wait; /* for the next step's process */
} tmill__cycle_step;

typedef struct tmill__ending {
    tmill__last_state *states;            /* by location */
    TMILL_ARRAY(uint32_t) unfinished;     /* the locations to report, in order */
    TMILL_ARRAY(uint32_t) deadlocked;     /* processes that can never go on */
    TMILL_ARRAY(tmill__cycle_step) cycle; /* one among those */
} tmill__ending;

/* ending.c. Sets the analysis's `ending`, which only its reports need. That stays NULL for a run that finished or that
 * another tracer recorded. Free it before the analysis, even if this fails. */
tmill_status tmill__find_ending(const tmill__run *run, tmill__analysis *analysis, tmill_error *err);
void tmill__ending_free(tmill__analysis *analysis);

/* deadlock.c. Fills in `deadlocked`, `cycle`, and the last two fields of each wait. False when memory runs out. */
bool tmill__find_deadlock(const tmill__analysis *analysis, tmill__ending *ending);

/* ending_report.c. A failure shows in the output. */
bool tmill__add_ending_text(const tmill__analysis *analysis, tmill__buffer *out); /* true after a deadlock */
void tmill__add_ending_json(const tmill__analysis *analysis, tmill__json *json);

#endif
