/* From a rank within a communicator to a location. Once built, any thread may use it. */
#ifndef TMILL_MODEL_RANKS_H
#define TMILL_MODEL_RANKS_H

#include "model/defs.h"

#define TMILL_ROOT_SELF (TMILL_NONE32 - 1)

typedef struct tmill__ranks {
    const tmill__defs *defs;
    tmill__map world_of; /* group id -> place of its paradigm's COMM_LOCATIONS group */
    tmill__map sides;    /* group id << 32 | location group, for each member of an inter-communicator's groups */
} tmill__ranks;

bool tmill__ranks_build(tmill__ranks *ranks, const tmill__defs *defs);
void tmill__ranks_free(tmill__ranks *ranks);

/* The location that `rank` in `comm` means to an event on location `own`, or TMILL_NONE64. */
uint64_t tmill__rank_location(const tmill__ranks *ranks, uint64_t comm, uint64_t rank, uint64_t own);

/* The location at a position in a group of locations or ranks, or TMILL_NONE64. */
uint64_t tmill__member_location(const tmill__ranks *ranks, const tmill__def_group *group, uint64_t position);

/* The communicator of an RMA window, or TMILL_NONE32. */
uint64_t tmill__window_comm(const tmill__defs *defs, uint64_t window);

#endif
