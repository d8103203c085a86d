/* otf-profiler's words for things. */
#include "profile/outputs.h"

#include "model/names.h"

const char *tmill__paradigm_label(const tmill__defs *defs, uint64_t paradigm) {
    static const char *const labels[] = {
        "UNKNOWN", "USER", "COMPILER", "OPENMP",   "MPI",   "CUDA", "MEASUREMENT_SYSTEM",
        "PTHREAD", "HMPP", "OMPSS",    "HARDWARE", "GASPI", "UPC",  "SHMEM"};
    const char *name = paradigm < TMILL_COUNT(defs->paradigm_names) && defs->paradigm_names[paradigm]
                           ? tmill__defs_string(defs, defs->paradigm_names[paradigm] - 1)
                           : NULL;
    if (name) return name;
    return paradigm < TMILL_COUNT(labels) ? labels[paradigm] : paradigm < TMILL_PARADIGM_NONE ? "UNKNOWN" : "COMPUTE";
}

const char *tmill__node_paradigm(const tmill__profile *profile, size_t node) {
    const tmill__defs *defs = &profile->trace->defs;
    const tmill__def_region *region = tmill__defs_find(defs, TMILL_DEF_REGION, profile->tree.nodes.at[node].region);
    return tmill__paradigm_label(defs, !node ? TMILL_PARADIGM_MPI : region ? region->paradigm : TMILL_PARADIGM_UNKNOWN);
}

bool tmill__is_in_system_tree(const tmill__defs *defs, const tmill__location *location) {
    const char *name = tmill__stored_name(defs, TMILL_IS_LOCATION, location->id);
    uint64_t type = location->def->location_type;
    return (name && *name) || type == TMILL_LOCATION_TYPE_CPU_THREAD || type == TMILL_LOCATION_TYPE_ACCELERATOR_STREAM;
}
