/* Collective operations. A rank's sizes count a block once for each rank that it goes to or comes from, itself
 * included, also with MPI_IN_PLACE. */
#include "tracer/mpi/wrappers/wrappers.h"

/* OTF2's roots on the root's side of an inter-communicator. */
#define ROOT_IS_SELF (TMILL_NONE32 - 1)
#define ROOT_IS_IN_THIS_GROUP (TMILL_NONE32 - 2)

void mpi_describe_collective(mpi_call *c, unsigned operation, MPI_Comm comm) {
    c->comm = mpi_comm_of(comm);
    if (c->comm) c->collective = (mpi_collective){operation, c->comm->id, TMILL_NONE32, 0, 0};
}

void mpi_begin_collective(mpi_call *c, unsigned operation, MPI_Comm comm) {
    mpi_describe_collective(c, operation, comm);
    if (!c->comm) return;
    c->in_collective = true;
    TRACER_BARE_EVENT(c->thread, c->start, MPI_COLLECTIVE_BEGIN);
    tmill__tracer_awaits(c->thread, TRACER_AWAITS_COLLECTIVE, c->comm->id, TMILL_NONE32, TMILL_NONE32);
}

void mpi_end_collective(mpi_call *c) {
    const mpi_collective *it = &c->collective;
    TRACER_EVENT(c->thread, c->end, MPI_COLLECTIVE_END, it->operation, it->comm, it->root, it->sent, it->received);
}

void mpi_post_collective(mpi_call *c, MPI_Request request) {
    if (!c->comm) return;
    mpi_request added = {REQUEST_COLLECTIVE, .is_active = true, .id = mpi_new_id(), .collective = c->collective};
    TRACER_EVENT(c->thread, c->start, NON_BLOCKING_COLLECTIVE_REQUEST, added.id);
    mpi_add_request(request, &added);
}

static uint64_t block(const mpi_blocks *blocks, int rank) {
    MPI_Count count = blocks->count;
    if (blocks->counts)
        count = blocks->count_size == sizeof(int) ? ((const int *)blocks->counts)[rank]
                                                  : ((const MPI_Count *)blocks->counts)[rank];
    return mpi_bytes(count, blocks->types ? blocks->types[rank] : blocks->type);
}

static uint64_t total(const mpi_blocks *blocks, int ranks) {
    if (!blocks->counts) return ranks > 0 ? (uint64_t)ranks * block(blocks, 0) : 0;
    uint64_t sum = 0;
    for (int rank = 0; rank < ranks; rank++) sum += block(blocks, rank);
    return sum;
}

/* The root has `all` the blocks, and each rank its `own`, in `buffer`. */
static void with_root(mpi_call *c, int root, const mpi_blocks *all, const void *buffer, const mpi_blocks *own,
                      uint64_t *of_root, uint64_t *of_each) {
    const mpi_comm *comm = c->comm;
    if (!comm) return;
    bool is_root = comm->is_inter ? root == MPI_ROOT : root == comm->rank;
    c->collective.root = root >= 0 ? (uint32_t)root : is_root ? ROOT_IS_SELF : ROOT_IS_IN_THIS_GROUP;
    if (is_root) *of_root = total(all, comm->peers);
    if (root >= 0) *of_each = is_root && buffer == MPI_IN_PLACE ? block(all, root) : block(own, 0);
}

void mpi_scatter(mpi_call *c, mpi_blocks out, const void *received, mpi_blocks in, int root) {
    with_root(c, root, &out, received, &in, &c->collective.sent, &c->collective.received);
}

void mpi_gather(mpi_call *c, const void *sent, mpi_blocks out, mpi_blocks in, int root) {
    with_root(c, root, &in, sent, &out, &c->collective.received, &c->collective.sent);
}

void mpi_allgather(mpi_call *c, const void *sent, mpi_blocks out, mpi_blocks in) {
    if (!c->comm) return;
    c->collective.sent = (uint64_t)c->comm->peers * (sent == MPI_IN_PLACE ? block(&in, c->comm->rank) : block(&out, 0));
    c->collective.received = total(&in, c->comm->peers);
}

void mpi_alltoall(mpi_call *c, const void *sent, mpi_blocks out, mpi_blocks in) {
    if (!c->comm) return;
    c->collective.received = total(&in, c->comm->peers);
    c->collective.sent = sent == MPI_IN_PLACE ? c->collective.received : total(&out, c->comm->peers);
}

void mpi_reduce_scatter(mpi_call *c, mpi_blocks parts) {
    if (!c->comm) return;
    c->collective.sent = total(&parts, c->comm->size);
    c->collective.received = (uint64_t)c->comm->peers * block(&parts, c->comm->rank);
}

void mpi_scan(mpi_call *c, mpi_blocks each, bool is_inclusive) {
    if (!c->comm) return;
    c->collective.sent = total(&each, c->comm->size - c->comm->rank - 1 + is_inclusive);
    c->collective.received = total(&each, c->comm->rank + is_inclusive);
}

void mpi_neighbors(mpi_call *c, MPI_Comm comm, mpi_blocks out, mpi_blocks in) {
    int topology = MPI_UNDEFINED, sources = 0, targets = 0, is_weighted = 0;
    if (!c->comm) return;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &sources);
        targets = sources *= 2;
    } else if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(comm, c->comm->rank, &sources);
        targets = sources;
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &sources, &targets, &is_weighted);
    }
    c->collective.sent = total(&out, targets);
    c->collective.received = total(&in, sources);
}
