/* The part that a call plays in waiting for others. Tracers do not all mark their regions, so names count too. */
#ifndef TMILL_MODEL_CALL_ROLE_H
#define TMILL_MODEL_CALL_ROLE_H

#include "model/defs.h"

typedef enum {
    TMILL_CALL_PLAIN,     /* none: a record inside it says nothing of when a wait began */
    TMILL_CALL_BLOCKS,    /* of a parallel runtime */
    TMILL_CALL_TRANSFERS, /* the same, and it should hold a record of whom it deals with */
    TMILL_CALL_POSTS,     /* should hold one too, but never waits, as MPI_Isend and MPI_Bsend */
    TMILL_CALL_POLLS,     /* never waits, as MPI_Test */
    TMILL_CALL_INIT,
    TMILL_CALL_FINALIZE,
    TMILL_CALL_BARRIER, /* of OpenMP */
    TMILL_CALL_IMPLICIT_BARRIER
} tmill__call_role;

tmill__call_role tmill__role_of_call(const tmill__defs *defs, uint64_t region);

#endif
