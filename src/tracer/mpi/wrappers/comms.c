/* Communicators and groups. */
#include "tracer/mpi/wrappers/wrappers.h"

static mpi_handles comms;
static const mpi_comm *world;
static MPI_Group world_group;
static uint32_t process_of_rank_0;

/* Returns the group's id, and the world's rank of its first member. One with a process from outside the world, as after
 * MPI_Comm_spawn, has no id. */
static uint32_t define_group(MPI_Group group, int *first) {
    int size = 0;
    PMPI_Group_size(group, &size);
    size_t count = (size_t)size;
    tmill__def_group *record = calloc(1, sizeof *record + count * sizeof(uint64_t));
    int *ranks = calloc(2 * count + 1, sizeof *ranks);
    bool known = record && ranks;
    for (int i = 0; known && i < size; i++) ranks[count + (size_t)i] = i;
    if (known && size) PMPI_Group_translate_ranks(group, size, ranks + count, world_group, ranks);
    for (size_t i = 0; known && i < count; i++) {
        known = ranks[i] != MPI_UNDEFINED;
        record->items[i] = process_of_rank_0 + (uint32_t)ranks[i];
    }
    uint32_t id = TMILL_NONE32;
    if (known) {
        *first = ranks[0];
        record->name = tmill__tracer_string("");
        record->count = count;
        record->group_type = TMILL_GROUP_TYPE_COMM_GROUP;
        record->paradigm = TMILL_PARADIGM_MPI;
        id = tmill__tracer_define(TMILL_DEF_GROUP, record);
    }
    free(record);
    free(ranks);
    return id;
}

uint32_t mpi_define_group(MPI_Group group) { return define_group(group, &(int){0}); }

static uint32_t define_side(MPI_Comm handle, int (*get)(MPI_Comm, MPI_Group *), int *first) {
    MPI_Group group = MPI_GROUP_NULL;
    get(handle, &group);
    uint32_t id = define_group(group, first);
    PMPI_Group_free(&group);
    return id;
}

static mpi_comm describe(MPI_Comm handle, const mpi_comm *parent) {
    mpi_comm comm = {.groups = {TMILL_NONE32, TMILL_NONE32}, .parent = parent ? parent->id : TMILL_NONE32};
    int is_inter = 0, first[2] = {0};
    PMPI_Comm_test_inter(handle, &is_inter);
    PMPI_Comm_rank(handle, &comm.rank);
    PMPI_Comm_size(handle, &comm.size);
    comm.is_inter = is_inter;
    comm.peers = comm.size;
    comm.groups[0] = define_side(handle, PMPI_Comm_group, &first[0]);
    if (!is_inter) return comm;
    PMPI_Comm_remote_size(handle, &comm.peers);
    uint32_t remote = define_side(handle, PMPI_Comm_remote_group, &first[1]);
    bool remote_leads = first[1] < first[0]; /* both sides must list the groups in one order */
    comm.groups[1] = remote_leads ? comm.groups[0] : remote;
    if (remote_leads) comm.groups[0] = remote;
    return comm;
}

static uint32_t define(const mpi_comm *comm, uint32_t name, bool again) {
    tmill__def_comm plain = {comm->id, name, comm->groups[0], comm->parent, 0};
    tmill__def_inter_comm inter = {comm->id, name, comm->groups[0], comm->groups[1], TMILL_NONE32, 0};
    unsigned kind = comm->is_inter ? TMILL_DEF_INTER_COMM : TMILL_DEF_COMM;
    void *record = comm->is_inter ? (void *)&inter : &plain;
    if (!again) return tmill__tracer_define(kind, record);
    tmill__tracer_rename(kind, record);
    return comm->id;
}

static const mpi_comm *traced(const mpi_comm *comm) { return comm && comm->id != TMILL_NONE32 ? comm : NULL; }

static const mpi_comm *keep(MPI_Comm handle, mpi_comm comm, uint32_t name) {
    bool known = comm.groups[0] != TMILL_NONE32 && (!comm.is_inter || comm.groups[1] != TMILL_NONE32);
    comm.id = known ? define(&comm, name, false) : TMILL_NONE32;
    mpi_comm *copy = malloc(sizeof *copy);
    if (copy) *copy = comm;
    return traced(mpi_keep_handle(&comms, KEY(handle), copy));
}

/* An inter-communicator's definition has no parent, so that must not count in its name. */
static const mpi_comm *keep_numbered(MPI_Comm handle, mpi_comm comm, const char *function) {
    uint32_t parent = comm.is_inter ? TMILL_NONE32 : comm.parent;
    return keep(handle, comm, mpi_numbered_name(function, parent, comm.groups[0], comm.groups[1]));
}

void mpi_start_comms(uint32_t first_process) {
    process_of_rank_0 = first_process;
    PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
    world = keep(MPI_COMM_WORLD, describe(MPI_COMM_WORLD, NULL), tmill__tracer_string("MPI_COMM_WORLD"));
}

const mpi_comm *mpi_comm_of(MPI_Comm handle) {
    if (handle == MPI_COMM_WORLD) return world;
    if (!mpi_is_running || !handle || handle == MPI_COMM_NULL) return NULL;
    const mpi_comm *comm = mpi_find_handle(&comms, KEY(handle));
    if (comm) return traced(comm);
    /* Ranks need not meet these in the same order, so they are not numbered. */
    return keep(handle, describe(handle, NULL),
                tmill__tracer_string(handle == MPI_COMM_SELF ? "MPI_COMM_SELF" : "communicator"));
}

void mpi_comm_created(mpi_call *c, const char *function, MPI_Comm parent, MPI_Comm created) {
    if (created == MPI_COMM_NULL || !mpi_is_running) return;
    const mpi_comm *comm = keep_numbered(created, describe(created, mpi_comm_of(parent)), function);
    if (comm) TRACER_EVENT(c->thread, c->end, COMM_CREATE, comm->id);
}

/* Only the members of the new communicator make these calls, so the operation counts as its first. */
void mpi_comm_founded(mpi_call *c, const char *function, MPI_Comm parent, MPI_Comm created) {
    if (created == MPI_COMM_NULL || !mpi_is_running) return;
    const mpi_comm *comm = keep_numbered(created, describe(created, mpi_comm_of(parent)), function);
    if (!comm) return;
    mpi_begin_collective(c, TMILL_COLLECTIVE_CREATE_HANDLE, created);
    TRACER_EVENT(c->thread, c->end, COMM_CREATE, comm->id);
}

/* The duplicate may not be asked anything until the request is complete. */
void mpi_comm_idup(mpi_call *c, MPI_Comm parent, MPI_Comm created, MPI_Request request) {
    mpi_describe_collective(c, TMILL_COLLECTIVE_CREATE_HANDLE, parent);
    mpi_post_collective(c, request);
    if (!c->comm) return;
    mpi_comm copy = *c->comm;
    copy.parent = copy.id;
    const mpi_comm *comm = keep_numbered(created, copy, "MPI_Comm_idup");
    if (comm) TRACER_EVENT(c->thread, c->end, COMM_CREATE, comm->id);
}

void mpi_comm_named(MPI_Comm handle, const char *name) {
    const mpi_comm *comm = mpi_comm_of(handle);
    if (comm && *name) define(comm, tmill__tracer_string(name), true);
}

void mpi_forget_comm(const MPI_Comm *handle) {
    if (handle && *handle != MPI_COMM_WORLD) mpi_drop_handle(&comms, KEY(*handle));
}

/* It is forgotten first, since another thread may get the same handle as soon as MPI has freed it. */
void mpi_before_comm_free(mpi_call *c, const MPI_Comm *handle) {
    if (!handle || *handle == MPI_COMM_WORLD || *handle == MPI_COMM_SELF) return;
    mpi_begin_collective(c, TMILL_COLLECTIVE_DESTROY_HANDLE, *handle);
    if (c->comm) TRACER_EVENT(c->thread, c->start, COMM_DESTROY, c->comm->id);
    mpi_forget_comm(handle);
}
