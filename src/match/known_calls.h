/* What matching needs to know of the calls of parallel runtimes, found once from their names. */
#ifndef TMILL_MATCH_KNOWN_CALLS_H
#define TMILL_MATCH_KNOWN_CALLS_H

#include "model/classify.h"

#include <stdatomic.h>

typedef enum {
    TMILL_ORDINARY_CALL,
    TMILL_PROBING_CALL,
    TMILL_WAITING_CALL,     /* for requests */
    TMILL_EAGER_CALL,       /* whose send never counts as waiting for its receiver */
    TMILL_COLLECTIVE_CALL,  /* that can be matched by name if it has no record */
    TMILL_ICOLLECTIVE_CALL, /* the same, and a later call completes it */
    TMILL_WIN_POST,
    TMILL_WIN_START,
    TMILL_WIN_COMPLETE,
    TMILL_WIN_WAIT,
    TMILL_IMPLICIT_TASK /* EZTrace's only sign of a team under OMPT */
} tmill__call_purpose;

/* What the time in a call counts as, before any of it is found to be waiting. */
typedef enum { TMILL_IS_OVERHEAD, TMILL_IS_TRANSFER, TMILL_MAY_HIDE_WAITS } tmill__call_cost;

enum { TMILL_CALL_NAMES = 96 }; /* at most so many are told apart */

typedef struct tmill__known_call {
    uint32_t region;
    tmill__call_role role;
    tmill__call_purpose purpose;
    tmill__call_cost cost;
    uint8_t name;  /* of a collective: a number that all its regions share */
    uint8_t state; /* of a wait in that collective */
    bool is_mpi;
    atomic_bool heard;            /* some call of it held a record */
    atomic_uint_least64_t silent; /* calls that held none, until then */
} tmill__known_call;

typedef struct tmill__known_calls {
    TMILL_ARRAY(tmill__known_call) list;
    tmill__id_map places;
    bool is_eztrace, has_implicit_tasks;
} tmill__known_calls;

/* False when memory runs out; free them even then. */
bool tmill__find_known_calls(tmill__known_calls *calls, const tmill__defs *defs);
void tmill__known_calls_free(tmill__known_calls *calls);

/* NULL for a region of the program's own. */
static inline tmill__known_call *tmill__known_call_of(const tmill__known_calls *calls, uint32_t region) {
    const uint32_t place = tmill__id_map_get(&calls->places, region);
    return place == TMILL_ABSENT ? NULL : &calls->list.at[place];
}

static inline bool tmill__is_thread_barrier(const tmill__known_call *call) {
    return call && (call->role == TMILL_CALL_BARRIER || call->role == TMILL_CALL_IMPLICIT_BARRIER);
}

#endif
