#include "model/call_role.h"

#include "model/names.h"
#include "model/region_kind.h"

#include <strings.h>

/* `name` is what follows MPI_, in any letter case, and with Fortran's underscores or none. */
static tmill__call_role mpi_role(const char *name) {
    static const struct {
        const char *name;
        bool is_prefix;
        tmill__call_role role;
    } known[] = {
        {"init", false, TMILL_CALL_INIT},
        {"init_thread", false, TMILL_CALL_INIT},
        {"finalize", false, TMILL_CALL_FINALIZE},
        {"test", true, TMILL_CALL_POLLS},
        {"iprobe", false, TMILL_CALL_POLLS},
        {"improbe", false, TMILL_CALL_POLLS},
        {"request_", true, TMILL_CALL_POLLS},
        {"send", true, TMILL_CALL_TRANSFERS},
        {"ssend", true, TMILL_CALL_TRANSFERS},
        {"bsend", true, TMILL_CALL_POSTS},
        {"rsend", true, TMILL_CALL_TRANSFERS},
        {"isend", true, TMILL_CALL_POSTS},
        {"recv", true, TMILL_CALL_TRANSFERS},
        {"irecv", true, TMILL_CALL_POSTS},
        {"start", true, TMILL_CALL_POSTS},
        {"issend", true, TMILL_CALL_POSTS},
        {"ibsend", true, TMILL_CALL_POSTS},
        {"irsend", true, TMILL_CALL_POSTS},
        {"barrier", true, TMILL_CALL_TRANSFERS},
        {"bcast", true, TMILL_CALL_TRANSFERS},
        {"gather", true, TMILL_CALL_TRANSFERS},
        {"scatter", true, TMILL_CALL_TRANSFERS},
        {"allgather", true, TMILL_CALL_TRANSFERS},
        {"alltoall", true, TMILL_CALL_TRANSFERS},
        {"allreduce", true, TMILL_CALL_TRANSFERS},
        {"reduce", false, TMILL_CALL_TRANSFERS},
        {"reduce_scatter", true, TMILL_CALL_TRANSFERS},
        {"scan", true, TMILL_CALL_TRANSFERS},
        {"exscan", true, TMILL_CALL_TRANSFERS},
        {"neighbor_", true, TMILL_CALL_TRANSFERS},
    };
    for (size_t i = 0; i < TMILL_COUNT(known); i++) {
        size_t size = strlen(known[i].name);
        if (strncasecmp(name, known[i].name, size) != 0) continue;
        if (!known[i].is_prefix && name[size + strspn(name + size, "_")]) continue;
        /* A persistent request is only made here. */
        return strcasestr(name, "_init") ? TMILL_CALL_BLOCKS : known[i].role;
    }
    return TMILL_CALL_BLOCKS;
}

/* A condition's mutex is taken again when it is signalled, which is no contention. */
static tmill__call_role threading_role(const char *name) {
    static const char *const polling[] = {"_cond_", "_try", "omp_test_", "Test "};
    static const char *const meeting[] = {"mutex_lock",        "_join",      "barrier_wait", "omp_set_lock",
                                          "omp_set_nest_lock", "OpenMP Set "};
    for (size_t i = 0; i < TMILL_COUNT(polling); i++)
        if (strstr(name, polling[i])) return TMILL_CALL_POLLS;
    for (size_t i = 0; i < TMILL_COUNT(meeting); i++)
        if (strstr(name, meeting[i])) return TMILL_CALL_TRANSFERS;
    return TMILL_CALL_BLOCKS;
}

static tmill__call_role openmp_role(const tmill__def_region *region, const char *name) {
    const char *place = strchrnul(name, '@'), *barrier = strcasestr(name, "barrier"); /* a file's name may follow */
    if (region->region_role == TMILL_ROLE_IMPLICIT_BARRIER) return TMILL_CALL_IMPLICIT_BARRIER;
    if (region->region_role != TMILL_ROLE_BARRIER && (!barrier || barrier > place))
        return *place ? TMILL_CALL_BLOCKS : threading_role(name);
    return strcasestr(name, "implicit barrier") || strstr(name, " ibarrier") ? TMILL_CALL_IMPLICIT_BARRIER
                                                                             : TMILL_CALL_BARRIER;
}

tmill__call_role tmill__role_of_call(const tmill__defs *defs, uint64_t region) {
    tmill__spare spare;
    const char *name = tmill__name(defs, TMILL_IS_REGION, region, spare), *rest = strchr(name, '_');
    switch (tmill__kind_of_region(defs, region)) {
    case TMILL_IN_MPI: return mpi_role(rest ? rest + 1 : name);
    case TMILL_IN_OPENMP: return openmp_role(tmill__defs_find(defs, TMILL_DEF_REGION, region), name);
    case TMILL_IN_THREADS: return threading_role(name);
    case TMILL_IN_MPI_IO:
    case TMILL_IN_OTHER_COMMUNICATION: return TMILL_CALL_BLOCKS;
    default: return TMILL_CALL_PLAIN;
    }
}
