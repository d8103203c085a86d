#include "engine/rank_group.h"

tmill_status tmill__ranks_reduce(tmill__rank_group *rank_group, void *state, tmill__pack_state *pack,
                                 tmill__merge_state *merge, tmill_error *err) {
    tmill__buffer bytes = {0};
    bool ok = true;
    for (unsigned distance = 1; rank_group && distance < rank_group->size; distance *= 2) {
        if (rank_group->rank & distance) {
            bytes.count = 0;
            bytes.failed = !ok;
            pack(state, &bytes);
            rank_group->send(rank_group, rank_group->rank - distance, &bytes);
            break;
        }
        if (rank_group->rank + distance >= rank_group->size) continue;
        rank_group->receive(rank_group, rank_group->rank + distance, &bytes);
        ok = ok && !bytes.failed && merge(state, &bytes);
    }
    free(bytes.at);
    return ok ? TMILL_OK : tmill__no_memory(err);
}

typedef struct {
    tmill_status status;
    tmill_error err;
} outcome;

static void pack_outcome(void *state, tmill__buffer *out) {
    if (((const outcome *)state)->status != TMILL_OK) tmill__buffer_add(out, state, sizeof(outcome));
}

/* Keeps the first real failure. A member that was cancelled gives way, since another's failure may be the cause. */
static bool merge_outcome(void *state, const tmill__buffer *packed) {
    outcome *own = state;
    if (packed->count == sizeof *own && (own->status == TMILL_OK || own->status == TMILL_ERR_CANCELLED))
        memcpy(own, packed->at, sizeof *own);
    return true;
}

tmill_status tmill__ranks_agree(tmill__rank_group *rank_group, tmill_status status, tmill_error *err) {
    if (!rank_group) return status;
    outcome all = {.status = status};
    tmill__buffer bytes = {0};
    if (status != TMILL_OK) all.err = *err;
    if (tmill__ranks_reduce(rank_group, &all, pack_outcome, merge_outcome, NULL) != TMILL_OK)
        all.status = tmill__no_memory(&all.err);
    if (tmill__is_leader(rank_group)) pack_outcome(&all, &bytes);
    rank_group->broadcast(rank_group, &bytes);
    all.status = TMILL_OK;
    merge_outcome(&all, &bytes);
    free(bytes.at);
    if (bytes.failed) return tmill__no_memory(err);
    if (all.status != TMILL_OK) *err = all.err;
    return all.status;
}

tmill_status tmill__ranks_share_stage(tmill__rank_group *rank_group, tmill__stage *stage, tmill_status status,
                                      tmill_error *err) {
    status = tmill__ranks_agree(rank_group, status, err);
    if (!rank_group || status != TMILL_OK) return status;
    tmill__buffer paths = {0};
    if (tmill__is_leader(rank_group)) {
        tmill__buffer_add(&paths, stage->folder, sizeof stage->folder);
        tmill__buffer_add(&paths, stage->hidden, sizeof stage->hidden);
    }
    rank_group->broadcast(rank_group, &paths);
    if (!tmill__is_leader(rank_group) && !paths.failed) {
        memcpy(stage->folder, paths.at, sizeof stage->folder);
        memcpy(stage->hidden, paths.at + sizeof stage->folder, sizeof stage->hidden);
        stage->borrowed = true;
    }
    free(paths.at);
    return tmill__ranks_agree(rank_group, paths.failed ? tmill__no_memory(err) : TMILL_OK, err);
}
