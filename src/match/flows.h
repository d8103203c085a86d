/* Which send goes with which receive, for outputs that draw messages. The whole trace is matched, whatever is selected.
 */
#ifndef TMILL_MATCH_FLOWS_H
#define TMILL_MATCH_FLOWS_H

#include "engine/scan.h"

typedef struct tmill__flows tmill__flows;

/* Whether events of this kind are the ends of messages. */
static inline bool tmill__is_send(unsigned kind) { return kind == TMILL_EV_MPI_SEND || kind == TMILL_EV_MPI_ISEND; }
static inline bool tmill__is_receive(unsigned kind) {
    return kind == TMILL_EV_MPI_RECV || kind == TMILL_EV_MPI_IRECV || kind == TMILL_EV_MPI_MRECV ||
           kind == TMILL_EV_MPI_IMRECV;
}

/* Reads the trace once, unless it defines no communicator. It keeps 8 bytes for each end. */
tmill_status tmill__find_flows(const tmill__run *run, tmill__flows **out, tmill_error *err);
void tmill__flows_free(tmill__flows *flows); /* accepts NULL */

typedef enum {
    TMILL_FORWARD_FLOW,
    TMILL_BACKWARD_FLOW, /* received before it was sent, by the clocks */
    TMILL_TIED_FLOW      /* received at the time of its send, on the same location or an earlier one */
} tmill__flow_direction;

typedef struct tmill__flow {
    uint64_t number; /* from 1, the same at both ends; 0 unless both are selected */
    tmill__flow_direction direction;
} tmill__flow;

/* That of a location's send or receive that has `n` such events before it in the selection. Safe from any thread. */
tmill__flow tmill__flow_of(const tmill__flows *flows, const tmill__location *location, uint64_t n);

#endif
