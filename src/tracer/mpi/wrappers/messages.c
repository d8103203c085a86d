/* Sends, receives and probes. Those with MPI_PROC_NULL are calls without a message. */
#include "tracer/mpi/wrappers/wrappers.h"

static mpi_handles probed_messages; /* the id of each that a matching probe has found */

static uint32_t or_any(int number) { return number < 0 ? TMILL_NONE32 : (uint32_t)number; }

/* It is recorded before the call, so that a send which never returns is in the trace. */
void mpi_send(mpi_call *c, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    const mpi_comm *in = mpi_comm_of(comm);
    if (!in || peer < 0 || peer >= in->peers || tag < 0 || count < 0) return;
    TRACER_EVENT(c->thread, c->start, MPI_SEND, (uint32_t)peer, in->id, (uint32_t)tag, mpi_bytes(count, type));
    tmill__tracer_awaits(c->thread, TRACER_AWAITS_RECEIVER, in->id, (uint32_t)peer, (uint32_t)tag);
}

static void add_request(mpi_call *c, mpi_pending kind, uint64_t bytes, int peer, int tag, MPI_Comm comm,
                        MPI_Request handle, bool is_persistent) {
    const mpi_comm *in = mpi_comm_of(comm);
    if (!in || peer == MPI_PROC_NULL) return;
    mpi_request request = {kind,          is_persistent, .comm = in->id, .peer = or_any(peer), .tag = or_any(tag),
                           .bytes = bytes};
    if (!is_persistent) mpi_post(c, &request);
    mpi_add_request(handle, &request);
}

void mpi_isend(mpi_call *c, MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request request,
               bool is_persistent) {
    add_request(c, REQUEST_SEND, mpi_bytes(count, type), peer, tag, comm, request, is_persistent);
}

void mpi_irecv(mpi_call *c, int peer, int tag, MPI_Comm comm, MPI_Request request, bool is_persistent) {
    add_request(c, REQUEST_RECEIVE, 0, peer, tag, comm, request, is_persistent);
}

MPI_Status *mpi_await_message(mpi_call *c, int peer, int tag, MPI_Comm comm, MPI_Status *status) {
    c->comm = peer == MPI_PROC_NULL ? NULL : mpi_comm_of(comm);
    if (!c->comm) return status;
    c->handle = c->comm->id;
    tmill__tracer_awaits(c->thread, TRACER_AWAITS_SENDER, c->handle, or_any(peer), or_any(tag));
    return mpi_status(c, status);
}

void mpi_received(mpi_call *c, const MPI_Status *status) {
    if (!c->comm) return;
    TRACER_EVENT(c->thread, c->end, MPI_RECV, (uint32_t)status->MPI_SOURCE, c->handle, (uint32_t)status->MPI_TAG,
                 mpi_bytes_in(status));
}

void mpi_probed(mpi_call *c, const MPI_Status *status, const MPI_Message *message) {
    if (!c->comm) return;
    uint64_t id = message ? mpi_new_id() : TMILL_NONE64;
    TRACER_EVENT(c->thread, c->end, MPI_PROBE, (uint32_t)status->MPI_SOURCE, c->handle, (uint32_t)status->MPI_TAG, id);
    if (!message) return;
    uint64_t *kept = malloc(sizeof *kept);
    if (kept) *kept = id;
    mpi_keep_handle(&probed_messages, KEY(*message), kept);
}

void mpi_polled(mpi_call *c, int peer, int tag, MPI_Comm comm, bool found, const MPI_Status *status,
                const MPI_Message *message) {
    if (mpi_report_poll(c, found) || found) mpi_await_message(c, peer, tag, comm, NULL);
    if (found) mpi_probed(c, status, message);
}

void mpi_take_message(mpi_call *c, const MPI_Message *message) {
    const uint64_t *id = message ? mpi_find_handle(&probed_messages, KEY(*message)) : NULL;
    c->id = id ? *id : TMILL_NONE64;
    if (id) mpi_drop_handle(&probed_messages, KEY(*message));
}

void mpi_mrecv(mpi_call *c, const MPI_Status *status) {
    if (c->id != TMILL_NONE64) TRACER_EVENT(c->thread, c->end, MPI_MRECV, c->id, mpi_bytes_in(status));
}

void mpi_imrecv(mpi_call *c, MPI_Request request) {
    if (c->id == TMILL_NONE64) return;
    mpi_request added = {REQUEST_MESSAGE, .is_active = true, .id = mpi_new_id()};
    TRACER_EVENT(c->thread, c->start, MPI_IMRECV_REQUEST, c->id, added.id);
    mpi_add_request(request, &added);
}
