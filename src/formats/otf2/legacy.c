#include "formats/otf2/legacy.h"

#include "base/buffer.h"
#include "model/records.h"

typedef struct {
    uint8_t type, paradigm, flags;
} meaning;

/* What each region_type of OTF2 1.0 stands for: a role, a paradigm and flags. */
#define OLD(role, paradigm, flags)                                                                                     \
    { TMILL_ROLE_##role, TMILL_PARADIGM_##paradigm, flags }
static const meaning region_types[] = {
    OLD(UNKNOWN, UNKNOWN, 0),
    OLD(FUNCTION, UNKNOWN, 0),
    OLD(LOOP, USER, 0),
    OLD(FUNCTION, UNKNOWN, 0),
    OLD(FILE_IO, USER, 0),
    OLD(PARALLEL, OPENMP, 0),
    OLD(LOOP, OPENMP, 0),
    OLD(SECTIONS, OPENMP, 0),
    OLD(SECTION, OPENMP, 0),
    OLD(WORKSHARE, OPENMP, 0),
    OLD(SINGLE, OPENMP, 0),
    OLD(MASTER, OPENMP, 0),
    OLD(CRITICAL, OPENMP, 0),
    OLD(ATOMIC, OPENMP, 0),
    OLD(BARRIER, OPENMP, 0),
    OLD(IMPLICIT_BARRIER, OPENMP, 0),
    OLD(FLUSH, OPENMP, 0),
    OLD(CRITICAL_SBLOCK, OPENMP, 0),
    OLD(SINGLE_SBLOCK, OPENMP, 0),
    OLD(WRAPPER, OPENMP, 0),
    OLD(TASK, OPENMP, 0),
    OLD(TASK_WAIT, OPENMP, 0),
    OLD(BARRIER, MPI, 0),
    OLD(COLL_ONE2ALL, MPI, 0),
    OLD(COLL_ALL2ONE, MPI, 0),
    OLD(COLL_ALL2ALL, MPI, 0),
    OLD(COLL_OTHER, MPI, 0),
    OLD(CODE, USER, 0),
    OLD(CODE, USER, 1),
    OLD(CODE, USER, 3),
    OLD(LOOP, USER, 1),
    OLD(FUNCTION, USER, 1),
    OLD(LOOP, USER, 3),
    OLD(TASK_CREATE, OPENMP, 0),
    OLD(ORDERED, OPENMP, 0),
    OLD(ORDERED_SBLOCK, OPENMP, 0),
};

/* Likewise for group_type_pre12. libotf2 reads the old group of metrics, 3, as one of regions. */
static const meaning group_types[] = {
    {TMILL_GROUP_TYPE_UNKNOWN, TMILL_PARADIGM_UNKNOWN, 0},    {TMILL_GROUP_TYPE_LOCATIONS, TMILL_PARADIGM_UNKNOWN, 0},
    {TMILL_GROUP_TYPE_REGIONS, TMILL_PARADIGM_UNKNOWN, 0},    {TMILL_GROUP_TYPE_REGIONS, TMILL_PARADIGM_UNKNOWN, 0},
    {TMILL_GROUP_TYPE_COMM_GROUP, TMILL_PARADIGM_MPI, 0},     {TMILL_GROUP_TYPE_COMM_SELF, TMILL_PARADIGM_MPI, 0},
    {TMILL_GROUP_TYPE_COMM_LOCATIONS, TMILL_PARADIGM_MPI, 0},
};

unsigned tmill__otf2_first_optional(unsigned kind) {
    unsigned fields = tmill__definitions[kind].field_count;
    switch (kind) {
    case TMILL_DEF_CLOCK_PROPERTIES:
    case TMILL_DEF_ATTRIBUTE:
    case TMILL_DEF_LOCATION_GROUP:
    case TMILL_DEF_METRIC_CLASS:
    case TMILL_DEF_COMM:
    case TMILL_DEF_RMA_WIN: return fields - 1;
    case TMILL_DEF_SYSTEM_TREE_NODE_PROPERTY:
    case TMILL_DEF_LOCATION_GROUP_PROPERTY:
    case TMILL_DEF_LOCATION_PROPERTY: return fields - 2;
    case TMILL_DEF_GROUP: return fields - 3;
    case TMILL_DEF_REGION: return fields - 4;
    default: return TMILL_MAX_FIELDS;
    }
}

static void complete_region(tmill__def_region *region, unsigned present) {
    meaning old = region_types[region->region_type < TMILL_COUNT(region_types) ? region->region_type : 0];
    if (present == tmill__otf2_first_optional(TMILL_DEF_REGION)) region->canonical_name = region->name;
    region->region_role = old.type;
    region->paradigm = old.paradigm;
    region->region_flags = old.flags;
}

static void complete_group(tmill__def_group *group) {
    meaning old = group_types[group->group_type_pre12 < TMILL_COUNT(group_types) ? group->group_type_pre12 : 0];
    group->group_type = old.type;
    group->paradigm = old.paradigm;
    group->group_flags = old.flags;
}

static void complete_property(tmill__def_location_property *property) {
    property->type = TMILL_VALUE_TYPE_STRING;
    property->value = property->string_value;
}

void tmill__otf2_complete(unsigned kind, void *record, unsigned present) {
    uint64_t *last = (uint64_t *)record + tmill__definitions[kind].plain - 1;
    switch (kind) {
    case TMILL_DEF_REGION: complete_region(record, present); break;
    case TMILL_DEF_GROUP: complete_group(record); break;
    case TMILL_DEF_SYSTEM_TREE_NODE_PROPERTY: /* the three have one layout */
    case TMILL_DEF_LOCATION_GROUP_PROPERTY:
    case TMILL_DEF_LOCATION_PROPERTY: complete_property(record); break;
    case TMILL_DEF_CLOCK_PROPERTIES: *last = TMILL_NONE64; break;
    case TMILL_DEF_ATTRIBUTE:
    case TMILL_DEF_LOCATION_GROUP: *last = TMILL_NONE32; break;
    case TMILL_DEF_RMA_WIN: *last = TMILL_COMM_FLAG_CREATE_DESTROY_EVENTS; break;
    default: *last = 0;
    }
}

/* 0, which is unknown, if no old type means this. */
static uint64_t find(const meaning *types, size_t count, uint64_t type, uint64_t paradigm, uint64_t flags) {
    for (size_t i = 0; i < count; i++)
        if (types[i].type == type && types[i].paradigm == paradigm && types[i].flags == flags) return i;
    return 0;
}

static uint64_t old_region_type(const tmill__def_region *region) {
    enum { FUNCTION = 1, USER_REGION = 3, PHASE = 27 }; /* which libotf2 does not read back as it wrote them */
    uint64_t role = region->region_role, flags = 0;
    if (region->paradigm == TMILL_PARADIGM_COMPILER && role == TMILL_ROLE_FUNCTION) return FUNCTION;
    if (region->paradigm == TMILL_PARADIGM_USER && role != TMILL_ROLE_FILE_IO) {
        flags = region->region_flags & TMILL_REGION_FLAG_DYNAMIC;
        if (role != TMILL_ROLE_FUNCTION) flags |= region->region_flags & TMILL_REGION_FLAG_PHASE;
        if (role == TMILL_ROLE_FUNCTION && !flags) return USER_REGION;
        if (role == TMILL_ROLE_CODE && !(flags & TMILL_REGION_FLAG_DYNAMIC)) return flags ? PHASE : FUNCTION;
    }
    return find(region_types, TMILL_COUNT(region_types), role, region->paradigm, flags);
}

static uint64_t old_group_type(const tmill__def_group *group) {
    enum { METRICS = 3 };
    if (group->group_type == TMILL_GROUP_TYPE_METRIC && !group->paradigm && !group->group_flags) return METRICS;
    return find(group_types, TMILL_COUNT(group_types), group->group_type, group->paradigm, group->group_flags);
}

static void derive_property(tmill__def_location_property *property) {
    property->string_value = property->type == TMILL_VALUE_TYPE_STRING ? property->value : TMILL_NONE32;
}

void tmill__otf2_derive_legacy(unsigned kind, void *record) {
    switch (kind) {
    case TMILL_DEF_REGION: ((tmill__def_region *)record)->region_type = old_region_type(record); break;
    case TMILL_DEF_GROUP: ((tmill__def_group *)record)->group_type_pre12 = old_group_type(record); break;
    case TMILL_DEF_SYSTEM_TREE_NODE_PROPERTY:
    case TMILL_DEF_LOCATION_GROUP_PROPERTY:
    case TMILL_DEF_LOCATION_PROPERTY: derive_property(record); break;
    default: break;
    }
}
