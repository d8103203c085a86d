/* Processes that share a job, such as the ranks of an MPI launch. NULL stands for a process on its own.
 * All members make the calls below in the same order. */
#ifndef TMILL_ENGINE_RANK_GROUP_H
#define TMILL_ENGINE_RANK_GROUP_H

#include "base/stage.h"

typedef struct tmill__team tmill__team;
struct tmill__team {
    unsigned rank, size;

    /* A buffer's `failed` flag travels with it. Receiving replaces the contents. */
    void (*send)(tmill__team *team, unsigned to, const tmill__buffer *bytes);
    void (*receive)(tmill__team *team, unsigned from, tmill__buffer *bytes);
    void (*broadcast)(tmill__team *team, tmill__buffer *bytes); /* from the leader */

    /* One member tells the others that they need not go on; they ask now and then, from any one thread at a time. */
    void (*raise_alarm)(tmill__team *team);
    bool (*hears_alarm)(tmill__team *team);
};

static inline bool tmill__is_leader(const tmill__team *team) { return !team || team->rank == 0; }

/* Merges in a tree, so that the leader ends with everything. `merge` is false if it could not. */
typedef void tmill__pack_state(void *state, tmill__buffer *out);
typedef bool tmill__merge_state(void *state, const tmill__buffer *packed);
tmill_status tmill__team_reduce(tmill__team *team, void *state, tmill__pack_state *pack, tmill__merge_state *merge,
                                tmill_error *err);

/* Gives all the failure of the first member that has one, or TMILL_OK. `err` is not NULL. */
tmill_status tmill__team_agree(tmill__team *team, tmill_status status, tmill_error *err);

/* Agrees on the status of the leader's stage. If it is open, the others then borrow it. */
tmill_status tmill__team_share_stage(tmill__team *team, tmill__stage *stage, tmill_status status, tmill_error *err);

#endif
