/* One location's events to contacts. For traffic.c alone. */
#ifndef TMILL_MATCH_CONTACTS_H
#define TMILL_MATCH_CONTACTS_H

#include "match/traffic.h"
#include "model/classify.h"

typedef struct tmill__known_call {
    uint32_t region;
    tmill__call_role role;
    bool is_mpi;
    atomic_bool heard;            /* some call of it held a record */
    atomic_uint_least64_t silent; /* calls that held none, until then */
} tmill__known_call;

/* The regions that are not plain. */
typedef struct tmill__known_calls {
    TMILL_ARRAY(tmill__known_call) list;
    tmill__id_map places;
} tmill__known_calls;

typedef struct tmill__recent_peer {
    uint32_t comm, rank, process;
    bool is_set;
} tmill__recent_peer;

/* The state of a location state: all zeros, with the first two filled in. */
typedef struct tmill__contact_reader {
    tmill__traffic *traffic;
    tmill__known_calls *calls;
    tmill__map known_paths;

    tmill__location_ops lane;
    TMILL_ARRAY(size_t) open;    /* contacts whose call has not ended; meanwhile `leave` is its depth */
    TMILL_ARRAY(uint32_t) teams; /* that the thread is in */
    uint64_t heard_in;           /* the ordinal, plus 1, of the last call that held a record */
    uint64_t unseen_collectives;
    int64_t collective_begin, fork, idle_since, barrier_inside;
    uint32_t records;
    bool in_collective, forks, failed;
    tmill__recent_peer peers[16];

    /* During a batch. */
    const tmill__batch *batch;
    const tmill__frame *base;
    const tmill__location *location;
    uint32_t first_selected, end_selected;
} tmill__contact_reader;

tmill_status tmill__contacts_feed(tmill__contact_reader *self, tmill__location_state *location_state,
                                  tmill__batch *batch, tmill_error *err);

/* Moves the location's contacts to its lane in the traffic, and makes the reader ready for the next. */
void tmill__contacts_end(tmill__contact_reader *self, tmill__location_state *location_state);
void tmill__contact_reader_free(void *state);

#endif
