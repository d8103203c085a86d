#include "formats/common/otf1_lines/codes.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

enum { UNKNOWN, BARRIER, ONE_TO_ALL, ALL_TO_ONE, ALL_TO_ALL };
enum { ABSOLUTE = 1, KIND_BITS = 3, SCOPE_BITS = 0xc, TYPE_BITS = 0x1e0 };
enum { I64 = 0x20, I32 = 0x60, I16 = 0xa0, FLOAT = 0x100, DOUBLE = 0x120 };

const char *const tmill__otf1_extra_names[OTF1_EXTRAS] = {"OTF1::source", "OTF1::collective", "OTF1::group",
                                                          "OTF1::handle", "OTF1::origin"};

/* The collectives, indexed by the model's operation. */
/* clang-format off */
static const struct {
    const char *name;
    uint8_t type;
} collectives[] = {
    {"Barrier", BARRIER}, {"Bcast", ONE_TO_ALL}, {"Gather", ALL_TO_ONE}, {"Gatherv", ALL_TO_ONE},
    {"Scatter", ONE_TO_ALL}, {"Scatterv", ONE_TO_ALL}, {"Allgather", ALL_TO_ALL}, {"Allgatherv", ALL_TO_ALL},
    {"Alltoall", ALL_TO_ALL}, {"Alltoallv", ALL_TO_ALL}, {"Alltoallw", ALL_TO_ALL}, {"Allreduce", ALL_TO_ALL},
    {"Reduce", ALL_TO_ONE}, {"Reduce_scatter", ALL_TO_ALL}, {"Scan", UNKNOWN}, {"Exscan", UNKNOWN},
    {"Reduce_scatter_block", ALL_TO_ALL}, {"Comm_create", BARRIER}, {"Comm_free", BARRIER}, {"Allocate", BARRIER},
    {"Deallocate", BARRIER}, {"Win_allocate", BARRIER}, {"Win_deallocate", BARRIER},
};
/* clang-format on */

static bool is_word(const char *text, size_t size, const char *word) {
    return size == strlen(word) && !strncasecmp(text, word, size);
}

static unsigned code_by_name(const char *name, size_t size) {
    if (size < 5 || strncasecmp(name, "MPI_", 4) != 0) return OTF1_COLLECTIVE_CODES;
    for (unsigned i = 0; i < TMILL_COUNT(collectives); i++) {
        if (is_word(name + 4, size - 4, collectives[i].name)) return i;
        if ((name[4] | ' ') == 'i' && is_word(name + 5, size - 5, collectives[i].name)) return i + OTF1_NON_BLOCKING;
    }
    return OTF1_COLLECTIVE_CODES;
}

bool tmill__otf1_learn(otf1_codes *codes, const otf1_record *definition) {
    static const uint8_t by_type[] = {TMILL_COLLECTIVE_BARRIER, TMILL_COLLECTIVE_BARRIER, TMILL_COLLECTIVE_BCAST,
                                      TMILL_COLLECTIVE_GATHER, TMILL_COLLECTIVE_ALLTOALL};
    const uint64_t *value = definition->value;
    if (definition->kind == OTF1_DEF_COUNTER && tmill__id_map_get(&codes->counters, value[0]) == TMILL_ABSENT)
        return tmill__id_map_put(&codes->counters, value[0], (uint32_t)value[3] & (TYPE_BITS | SCOPE_BITS | KIND_BITS));
    if (definition->kind != OTF1_DEF_COLLECTIVE || tmill__id_map_get(&codes->collectives, value[0]) != TMILL_ABSENT)
        return true;
    unsigned code = code_by_name(definition->text[1], value[1]);
    uint8_t fit = code < OTF1_COLLECTIVE_CODES ? 2 : 1;
    if (fit == 1) code = by_type[value[2] < TMILL_COUNT(by_type) ? value[2] : UNKNOWN];
    if (codes->usual[code].fit < fit) {
        codes->usual[code].id = (uint32_t)value[0];
        codes->usual[code].fit = fit;
    }
    return tmill__id_map_put(&codes->collectives, value[0], code);
}

void tmill__otf1_free_codes(otf1_codes *codes) {
    tmill__id_map_free(&codes->collectives);
    tmill__id_map_free(&codes->counters);
}

uint64_t tmill__otf1_name_collective(unsigned code, tmill__spare name) {
    unsigned operation = code % OTF1_NON_BLOCKING;
    bool known = operation < TMILL_COUNT(collectives), waits = code < OTF1_NON_BLOCKING;
    const char *word = known ? collectives[operation].name : "Unknown";
    snprintf(name, sizeof(tmill__spare), "MPI_%s%c%s", waits ? "" : "I", waits ? *word : *word | ' ', word + 1);
    return known ? collectives[operation].type : UNKNOWN;
}

/* VampirTrace's function groups, by how their names start. */
static const struct {
    const char *name;
    uint8_t paradigm;
} groups[] = {{"MPI", TMILL_PARADIGM_MPI},         {"OMP", TMILL_PARADIGM_OPENMP},
              {"PTHREAD", TMILL_PARADIGM_PTHREAD}, {"CUDA", TMILL_PARADIGM_CUDA},
              {"OPENCL", TMILL_PARADIGM_OPENCL},   {"VT_API", TMILL_PARADIGM_MEASUREMENT_SYSTEM}};

const char *tmill__otf1_paradigm_group(uint64_t paradigm) {
    for (size_t i = 0; i < TMILL_COUNT(groups); i++)
        if (groups[i].paradigm == paradigm) return groups[i].name;
    return "Application";
}

static uint64_t mpi_role(const char *name) {
    static const uint8_t by_type[] = {TMILL_ROLE_COLL_OTHER, TMILL_ROLE_BARRIER, TMILL_ROLE_COLL_ONE2ALL,
                                      TMILL_ROLE_COLL_ALL2ONE, TMILL_ROLE_COLL_ALL2ALL};
    unsigned operation = code_by_name(name, strlen(name));
    if (operation < OTF1_COLLECTIVE_CODES && operation % OTF1_NON_BLOCKING < TMILL_COLLECTIVE_CREATE_HANDLE)
        return by_type[collectives[operation % OTF1_NON_BLOCKING].type];
    if (!strncasecmp(name, "MPI_File_", 9)) return TMILL_ROLE_FILE_IO;
    return strcasestr(name, "send") || strcasestr(name, "recv") ? TMILL_ROLE_POINT2POINT : TMILL_ROLE_FUNCTION;
}

static uint64_t openmp_role(const char *name) {
    static const struct {
        const char *start;
        uint8_t role;
    } roles[] = {{"!$omp ibarrier", TMILL_ROLE_IMPLICIT_BARRIER},
                 {"!$omp implicit barrier", TMILL_ROLE_IMPLICIT_BARRIER},
                 {"!$omp barrier", TMILL_ROLE_BARRIER},
                 {"!$omp parallel", TMILL_ROLE_PARALLEL},
                 {"!$omp critical sblock", TMILL_ROLE_CRITICAL_SBLOCK},
                 {"!$omp critical", TMILL_ROLE_CRITICAL},
                 {"!$omp atomic", TMILL_ROLE_ATOMIC},
                 {"!$omp flush", TMILL_ROLE_FLUSH},
                 {"!$omp taskwait", TMILL_ROLE_TASK_WAIT},
                 {"!$omp for", TMILL_ROLE_LOOP},
                 {"!$omp do", TMILL_ROLE_LOOP}};
    for (size_t i = 0; i < TMILL_COUNT(roles); i++)
        if (!strncmp(name, roles[i].start, strlen(roles[i].start))) return roles[i].role;
    return TMILL_ROLE_FUNCTION;
}

void tmill__otf1_classify(const char *name, const char *group, tmill__def_region *region) {
    region->paradigm = strncmp(name, "MPI_", 4) ? TMILL_PARADIGM_USER : TMILL_PARADIGM_MPI;
    for (size_t i = 0; region->paradigm == TMILL_PARADIGM_USER && i < TMILL_COUNT(groups); i++) {
        size_t size = strlen(groups[i].name);
        if (!strncasecmp(group, groups[i].name, size) &&
            (strchr("-_ ", group[size]) || !strncmp(group + size, "RT", 2)))
            region->paradigm = groups[i].paradigm;
    }
    region->region_role = region->paradigm == TMILL_PARADIGM_MPI                ? mpi_role(name)
                          : region->paradigm == TMILL_PARADIGM_OPENMP           ? openmp_role(name)
                          : !strcmp(group, "I/O") || !strcmp(group, "LIBC-I/O") ? TMILL_ROLE_FILE_IO
                                                                                : TMILL_ROLE_FUNCTION;
}

/* A mode has its timing in the high four bits, in the order of the scopes. OTF2 has no absolute value since the start.
 */
void tmill__otf1_describe_counter(uint64_t properties, tmill__def_metric_member *member) {
    uint64_t bits = 0;
    member->metric_mode = (properties & SCOPE_BITS) << 2 | ((properties & KIND_BITS) == ABSOLUTE);
    if (member->metric_mode == ABSOLUTE) member->metric_mode = TMILL_METRIC_MODE_ABSOLUTE_POINT;
    member->value_type = tmill__otf1_to_sample((uint32_t)properties, &bits);
}

uint32_t tmill__otf1_counter_properties(const tmill__def_metric_member *member) {
    uint64_t type = member->value_type;
    bool real = type == TMILL_VALUE_TYPE_DOUBLE || type == TMILL_VALUE_TYPE_FLOAT;
    bool is_signed = type >= TMILL_VALUE_TYPE_INT8 && type <= TMILL_VALUE_TYPE_INT64;
    return (uint32_t)(member->metric_mode >> 2 & SCOPE_BITS) | (member->metric_mode & KIND_BITS ? ABSOLUTE : 0U) |
           (real        ? DOUBLE
            : is_signed ? I64
                        : 0U);
}

uint64_t tmill__otf1_to_sample(uint32_t properties, uint64_t *bits) {
    int64_t integer = 0;
    double real = 0;
    switch (properties & TYPE_BITS) {
    case I16: *bits = (uint64_t)(int16_t)*bits; return TMILL_VALUE_TYPE_INT64;
    case I32: *bits = (uint64_t)(int32_t)*bits; return TMILL_VALUE_TYPE_INT64;
    case I64: return TMILL_VALUE_TYPE_INT64;
    case FLOAT:
        tmill__value_number(TMILL_VALUE_TYPE_FLOAT, *bits, &integer, &real);
        *bits = tmill__real_bits(real);
        return TMILL_VALUE_TYPE_DOUBLE;
    case DOUBLE: return TMILL_VALUE_TYPE_DOUBLE;
    default: return TMILL_VALUE_TYPE_UINT64;
    }
}

uint64_t tmill__otf1_from_sample(uint32_t properties, uint64_t type, uint64_t bits) {
    int64_t integer = 0;
    double real = 0;
    tmill__number_kind kind = tmill__value_number(type, bits, &integer, &real);
    if ((properties & TYPE_BITS) == DOUBLE) return tmill__real_bits(real);
    if ((properties & TYPE_BITS) == FLOAT) {
        float single = (float)real;
        uint32_t pattern = 0;
        memcpy(&pattern, &single, sizeof pattern);
        return pattern;
    }
    return kind == TMILL_NUMBER_HUGE ? bits : (uint64_t)(kind == TMILL_NUMBER_REAL ? llrint(real) : integer);
}

static const uint8_t attribute_types[] = {TMILL_VALUE_TYPE_INT8,   TMILL_VALUE_TYPE_INT8,   TMILL_VALUE_TYPE_UINT8,
                                          TMILL_VALUE_TYPE_INT16,  TMILL_VALUE_TYPE_UINT16, TMILL_VALUE_TYPE_INT32,
                                          TMILL_VALUE_TYPE_UINT32, TMILL_VALUE_TYPE_INT64,  TMILL_VALUE_TYPE_UINT64,
                                          TMILL_VALUE_TYPE_FLOAT,  TMILL_VALUE_TYPE_DOUBLE};

uint64_t tmill__otf1_attribute_type(uint64_t key_type) {
    return key_type < TMILL_COUNT(attribute_types) ? attribute_types[key_type] : TMILL_VALUE_TYPE_NONE;
}

uint64_t tmill__otf1_key_type(uint64_t attribute_type) {
    for (unsigned type = 1; type < TMILL_COUNT(attribute_types); type++)
        if (attribute_types[type] == attribute_type) return type;
    return attribute_type == TMILL_VALUE_TYPE_STRING ? OTF1_BYTES_TYPE : tmill__otf1_key_type(TMILL_VALUE_TYPE_UINT64);
}
