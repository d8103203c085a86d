/* Processes that share a job, such as the ranks of an MPI launch. NULL stands for a process on its own.
 * All members make the calls below in the same order. */
#ifndef TMILL_ENGINE_RANK_GROUP_H
#define TMILL_ENGINE_RANK_GROUP_H

#include "base/stage.h"

typedef struct tmill__rank_group tmill__rank_group;
struct tmill__rank_group {
    unsigned rank, size;

    /* A buffer's `failed` flag travels with it. Receiving replaces the contents. */
    void (*send)(tmill__rank_group *rank_group, unsigned to, const tmill__buffer *bytes);
    void (*receive)(tmill__rank_group *rank_group, unsigned from, tmill__buffer *bytes);
    void (*broadcast)(tmill__rank_group *rank_group, tmill__buffer *bytes); /* from the leader */

    /* One member tells the others that they need not go on; they ask now and then, from any one thread at a time. */
    void (*raise_alarm)(tmill__rank_group *rank_group);
    bool (*hears_alarm)(tmill__rank_group *rank_group);
};

static inline bool tmill__is_leader(const tmill__rank_group *rank_group) {
    return !rank_group || rank_group->rank == 0;
}

/* Merges in a tree, so that the leader ends with everything. `merge` is false if it could not. */
typedef void tmill__pack_state(void *state, tmill__buffer *out);
typedef bool tmill__merge_state(void *state, const tmill__buffer *packed);
tmill_status tmill__ranks_reduce(tmill__rank_group *rank_group, void *state, tmill__pack_state *pack,
                                 tmill__merge_state *merge, tmill_error *err);

/* Every member gets the failure of the first member that has one, or TMILL_OK. `err` is not NULL. */
tmill_status tmill__ranks_agree(tmill__rank_group *rank_group, tmill_status status, tmill_error *err);

/* Agrees on the status of the leader's stage. If it is open, the others then borrow it. */
tmill_status tmill__ranks_share_stage(tmill__rank_group *rank_group, tmill__stage *stage, tmill_status status,
                                      tmill_error *err);

#endif
