#include "match/known_calls.h"

#include "match/sync_op.h"
#include "model/devices.h"
#include "model/names.h"

#include <strings.h>

/* MPI's functions without their prefix. */
static const struct {
    const char *name;
    uint8_t purpose, state;
} mpi_calls[] = {
    {"probe", TMILL_PROBING_CALL, 0},
    {"mprobe", TMILL_PROBING_CALL, 0},
    {"wait", TMILL_WAITING_CALL, 0},
    {"waitall", TMILL_WAITING_CALL, 0},
    {"waitany", TMILL_WAITING_CALL, 0},
    {"waitsome", TMILL_WAITING_CALL, 0},
    {"rsend", TMILL_EAGER_CALL, 0},
    {"sendrecv", TMILL_EAGER_CALL, 0},
    {"sendrecv_replace", TMILL_EAGER_CALL, 0},
    {"win_post", TMILL_WIN_POST, 0},
    {"win_start", TMILL_WIN_START, 0},
    {"win_complete", TMILL_WIN_COMPLETE, 0},
    {"win_wait", TMILL_WIN_WAIT, 0},
    {"win_test", TMILL_WIN_WAIT, 0},
    {"barrier", TMILL_COLLECTIVE_CALL, TMILL_WAIT_BARRIER},
    {"ibarrier", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_BARRIER},
    {"allreduce", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"allgather", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"allgatherv", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"alltoall", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"alltoallv", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"alltoallw", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"reduce_scatter", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"reduce_scatter_block", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"iallreduce", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"iallgather", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"iallgatherv", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"ialltoall", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"ialltoallv", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"ialltoallw", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"ireduce_scatter", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"ireduce_scatter_block", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NXN},
    {"neighbor_allgather", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"neighbor_allgatherv", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"neighbor_alltoall", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"neighbor_alltoallv", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"neighbor_alltoallw", TMILL_COLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"ineighbor_allgather", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"ineighbor_allgatherv", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"ineighbor_alltoall", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"ineighbor_alltoallv", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"ineighbor_alltoallw", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_NEIGHBORS},
    {"comm_split", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"comm_split_type", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"comm_dup", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"comm_dup_with_info", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"comm_create", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"cart_create", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"cart_sub", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"graph_create", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"dist_graph_create", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"dist_graph_create_adjacent", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"intercomm_create", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"intercomm_merge", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"win_create", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"win_create_dynamic", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"win_allocate", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"win_allocate_shared", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"win_free", TMILL_COLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"comm_idup", TMILL_ICOLLECTIVE_CALL, TMILL_WAIT_CREATE},
    {"win_fence", TMILL_COLLECTIVE_CALL, TMILL_WAIT_FENCE},
    {"file_open", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_close", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_set_view", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_set_size", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_preallocate", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_sync", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_read_all", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_read_at_all", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_read_ordered", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_write_all", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_write_at_all", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_write_ordered", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_read_all_begin", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_read_at_all_begin", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_write_all_begin", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
    {"file_write_at_all_begin", TMILL_COLLECTIVE_CALL, TMILL_WAIT_IO},
};
_Static_assert(TMILL_COUNT(mpi_calls) <= TMILL_CALL_NAMES, "each name needs a count of its own");

/* A name may be in any letter case, and may end with Fortran's underscores or with the _c of large counts. */
static void find_purpose(tmill__known_call *call, const char *name) {
    const char *underscore = strchr(name, '_');
    if (underscore) name = underscore + 1;
    for (size_t i = 0; i < TMILL_COUNT(mpi_calls); i++) {
        const size_t size = strlen(mpi_calls[i].name);
        if (strncasecmp(name, mpi_calls[i].name, size) != 0) continue;
        if (name[size + strspn(name + size, "_")] && strcasecmp(name + size, "_c") != 0) continue;
        call->purpose = mpi_calls[i].purpose;
        call->state = mpi_calls[i].state;
        call->name = (uint8_t)i;
    }
}

static tmill__call_cost cost_of(const tmill__known_call *call, tmill__region_kind kind, const char *name) {
    if (call->purpose == TMILL_ICOLLECTIVE_CALL || call->role == TMILL_CALL_POSTS) return TMILL_IS_TRANSFER;
    if (call->purpose == TMILL_WIN_POST) return TMILL_IS_OVERHEAD;
    if (call->purpose || call->role == TMILL_CALL_TRANSFERS || call->role == TMILL_CALL_POLLS ||
        kind == TMILL_IN_OTHER_COMMUNICATION)
        return TMILL_MAY_HIDE_WAITS;
    if (kind == TMILL_IN_MPI_IO) return TMILL_IS_TRANSFER;
    static const char *const blocking[] = {"_win_lock", "_win_unlock", "_win_flush", "_mrecv",        "_comm_spawn",
                                           "_accept",   "_connect",    "taskwait",   "rwlock_wrlock", "rwlock_rdlock"};
    static const char *const moving[] = {"_put", "_rput", "_rget", "accumulate", "_fetch_and_op", "_compare_and_swap"};
    for (size_t i = 0; i < TMILL_COUNT(blocking); i++)
        if (strcasestr(name, blocking[i])) return TMILL_MAY_HIDE_WAITS;
    for (size_t i = 0; call->is_mpi && i < TMILL_COUNT(moving); i++)
        if (strcasestr(name, moving[i])) return TMILL_IS_TRANSFER;
    return strcasecmp(name, "MPI_Get") ? TMILL_IS_OVERHEAD : TMILL_IS_TRANSFER;
}

bool tmill__find_known_calls(tmill__known_calls *calls, const tmill__defs *defs) {
    const tmill__def_region *region = NULL;
    const tmill__def_location *location = NULL;
    bool has_streams = false;
    for (size_t next = 0; (location = tmill__defs_next(defs, TMILL_DEF_LOCATION, &next));)
        has_streams |= tmill__is_gpu_stream(location);
    for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const tmill__region_class class = tmill__classify_region(defs, region->self);
        const char *name = tmill__stored_name(defs, TMILL_IS_REGION, region->self);
        if (!name) name = "";
        const bool is_task = !strcmp(name, "OpenMP implicit task");
        calls->is_eztrace |= !strcmp(name, "EZTrace finalize"); /* EZTrace signs a trace only with this region. */
        calls->has_implicit_tasks |= is_task;
        const tmill__gpu_call_role on_gpu = tmill__gpu_call_role_of(defs, region->self);
        if (class.role == TMILL_CALL_PLAIN && !on_gpu && !is_task) continue;
        tmill__known_call call = {.region = (uint32_t)region->self,
                                  .role = class.role,
                                  .is_mpi = class.kind == TMILL_IN_MPI || class.kind == TMILL_IN_MPI_IO};
        if (call.is_mpi) find_purpose(&call, name);
        call.cost = cost_of(&call, class.kind, name);
        if (tmill__waits_for_gpu(on_gpu) && !has_streams) call.cost = TMILL_MAY_HIDE_WAITS;
        if (is_task) call.purpose = TMILL_IMPLICIT_TASK;
        if (!tmill__id_map_put(&calls->places, region->self, (uint32_t)calls->list.count) ||
            !TMILL_PUSH(calls->list, call))
            return false;
    }
    calls->has_implicit_tasks &= calls->is_eztrace;
    return true;
}

void tmill__known_calls_free(tmill__known_calls *calls) {
    tmill__id_map_free(&calls->places);
    free(calls->list.at);
}
