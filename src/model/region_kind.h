/* What a function's time counts as. Tracers do not all mark their regions, so names count too. */
#ifndef TMILL_MODEL_REGION_KIND_H
#define TMILL_MODEL_REGION_KIND_H

#include "model/defs.h"

typedef enum {
    TMILL_COMPUTATION,
    TMILL_IN_MPI,
    TMILL_IN_OPENMP,
    TMILL_IN_THREADS,
    TMILL_IN_OTHER_COMMUNICATION,
    TMILL_IN_ISO_C,
    TMILL_IN_POSIX,
    TMILL_IN_MPI_IO,
    TMILL_IN_NETCDF,
    TMILL_IN_HDF5,
    TMILL_IN_OTHER_IO,
    TMILL_REGION_KINDS
} tmill__region_kind;
enum { TMILL_FIRST_COMMUNICATION = TMILL_IN_MPI, TMILL_FIRST_IO = TMILL_IN_ISO_C };

tmill__region_kind tmill__kind_of_region(const tmill__defs *defs, uint64_t region);

#endif
