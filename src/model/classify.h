/* What a region's time counts as, and what a location is. Every output asks here, so that all of them agree. */
#ifndef TMILL_MODEL_CLASSIFY_H
#define TMILL_MODEL_CLASSIFY_H

#include "model/defs.h"

/* The library that a region belongs to, as a profile splits its time. */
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

/* The coarser groups by which timelines colour their calls. */
typedef enum {
    TMILL_CATEGORY_USER,
    TMILL_CATEGORY_MPI, /* with MPI-IO */
    TMILL_CATEGORY_OPENMP,
    TMILL_CATEGORY_THREADS,
    TMILL_CATEGORY_COMMUNICATION, /* SHMEM, GASPI and UPC */
    TMILL_CATEGORY_IO,
    TMILL_CATEGORY_GPU,
    TMILL_CATEGORIES
} tmill__category;

/* What time counts as in the POP efficiencies. TMILL_UNUSED is a thread's idle time, and never a region's.
 * Offload is the time in a GPU's runtime, which model/devices.h knows. */
typedef enum {
    TMILL_USEFUL,
    TMILL_USED_BY_MPI,
    TMILL_USED_BY_THREADING,
    TMILL_UNUSED,
    TMILL_USED_BY_OFFLOAD,
    TMILL_USES
} tmill__use;

/* The part that a call plays in waiting for other ranks or threads. */
typedef enum {
    TMILL_CALL_PLAIN,     /* It is no call of a parallel runtime, so its start says nothing of when a wait began. */
    TMILL_CALL_BLOCKS,    /* It may wait. */
    TMILL_CALL_TRANSFERS, /* It may wait, and should hold an event that names its partners, as MPI_Recv. */
    TMILL_CALL_POSTS,     /* It should hold such an event but never waits, as MPI_Isend and MPI_Bsend. */
    TMILL_CALL_POLLS,     /* It never waits, as MPI_Test. */
    TMILL_CALL_INIT,
    TMILL_CALL_FINALIZE,
    TMILL_CALL_BARRIER, /* of OpenMP */
    TMILL_CALL_IMPLICIT_BARRIER
} tmill__call_role;

typedef struct tmill__region_class {
    tmill__region_kind kind;
    tmill__category category;
    tmill__use use;
    tmill__call_role role;
} tmill__region_class;

/* This compares names, so ask once for each region and not for each event. An undefined region is computation. */
tmill__region_class tmill__classify_region(const tmill__defs *defs, uint64_t id);

/* A trace that defines a region of this name gets calls of it where a sampled thread long has no sample. */
#define TMILL_SILENCE_NAME "(no samples)"

typedef enum { TMILL_CPU_LOCATION, TMILL_GPU_LOCATION, TMILL_METRICS_LOCATION } tmill__location_kind;

/* A location of unknown type is taken as a CPU thread. */
static inline tmill__location_kind tmill__kind_of_location(const tmill__def_location *location) {
    switch (location->location_type) {
    case TMILL_LOCATION_TYPE_ACCELERATOR_STREAM: return TMILL_GPU_LOCATION;
    case TMILL_LOCATION_TYPE_METRIC: return TMILL_METRICS_LOCATION;
    default: return TMILL_CPU_LOCATION;
    }
}

#endif
