/* Locations as CPUs, and communicators as lists of those. */
#include "formats/vtf3/conversion.h"

#include "model/names.h"

/* Places in the tree of locations count from 1 in the order of the trace's locations; 0 is the root, and also none. */
typedef struct {
    uint32_t parent, first_child, last_child, next_sibling;
} node;

static uint32_t place_of(const tmill__trace *trace, uint64_t id) {
    const tmill__location *location = tmill__trace_location(trace, id);
    return location ? (uint32_t)location->index + 1 : 0;
}

/* The parent of a location is the first that its process defines. */
static bool find_parents(const tmill__trace *trace, node *nodes) {
    const tmill__def_location *def = NULL;
    tmill__map first_of = {0};
    bool ok = true;
    for (size_t next = 0; ok && (def = tmill__defs_next_distinct(&trace->defs, TMILL_DEF_LOCATION, &next));) {
        uint64_t process = tmill__process_of(&trace->defs, def);
        uint32_t own = place_of(trace, def->self), first = tmill__map_get(&first_of, process);
        if (first != TMILL_ABSENT)
            nodes[own].parent = first;
        else if (process != TMILL_NONE32)
            ok = tmill__map_put(&first_of, process, own);
    }
    tmill__map_free(&first_of);
    return ok;
}

static void link_children(const tmill__trace *trace, node *nodes) {
    const tmill__def_location *def = NULL;
    for (size_t next = 0; (def = tmill__defs_next_distinct(&trace->defs, TMILL_DEF_LOCATION, &next));) {
        uint32_t own = place_of(trace, def->self);
        node *parent = &nodes[nodes[own].parent];
        if (!own) continue;
        *(parent->last_child ? &nodes[parent->last_child].next_sibling : &parent->first_child) = own;
        parent->last_child = own;
    }
}

static void add_cpu(tmill__vtf_catalog *catalog, size_t index) {
    catalog->cpus[index] = (int32_t)catalog->by_cpu.count;
    catalog->by_cpu.at[catalog->by_cpu.count++] = &catalog->trace->locations.at[index];
}

/* Depth first, with siblings in the order of their definitions. Those whose parents form a circle come last. */
void tmill__vtf_number_cpus(tmill__vtf_catalog *catalog) {
    size_t count = catalog->trace->locations.count;
    node *nodes = calloc(count + 1, sizeof *nodes);
    catalog->cpus = calloc(count + 1, sizeof *catalog->cpus);
    if (nodes && catalog->cpus && TMILL_RESERVE(catalog->by_cpu, count + 1) && find_parents(catalog->trace, nodes)) {
        memset(catalog->cpus, 0xff, count * sizeof *catalog->cpus);
        link_children(catalog->trace, nodes);
        for (uint32_t at = nodes[0].first_child; at;) {
            add_cpu(catalog, at - 1);
            uint32_t next = nodes[at].first_child;
            for (; !next && at; at = nodes[at].parent) next = nodes[at].next_sibling;
            at = next;
        }
        for (size_t i = 0; i < count; i++)
            if (catalog->cpus[i] < 0) add_cpu(catalog, i);
    } else {
        catalog->failed = true;
    }
    free(nodes);
}

void tmill__vtf_cpu_name(const tmill__vtf_catalog *catalog, const tmill__location *location, tmill__buffer *out) {
    const tmill__defs *defs = &catalog->trace->defs;
    const char *own = tmill__stored_name(defs, TMILL_IS_LOCATION, location->id);
    const char *process = tmill__stored_name(defs, TMILL_IS_LOCATION_GROUP, tmill__process_of(defs, location->def));
    if (!own) own = "";
    if (process && *process && strcmp(process, own) != 0) tmill__buffer_format(out, "%s%s", process, *own ? ": " : "");
    tmill__buffer_text(out, own);
}

int32_t tmill__vtf_cpu(const tmill__vtf_catalog *catalog, uint64_t comm, uint64_t rank, uint64_t own) {
    uint32_t place = place_of(catalog->trace, tmill__rank_location(&catalog->trace->ranks, comm, rank, own));
    return place ? catalog->cpus[place - 1] : -1;
}

static void add_three(tmill__vtf_catalog *catalog, int32_t a, int32_t b, int32_t c) {
    tmill__vtf_numbers *numbers = &catalog->communicator_records;
    catalog->failed |= !TMILL_PUSH(*numbers, a) || !TMILL_PUSH(*numbers, b) || !TMILL_PUSH(*numbers, c);
}

/* Adds a triplet for each member of the group, which is the side of `comm` that `own` sees. Returns one of them. */
static uint64_t add_side(tmill__vtf_catalog *catalog, uint64_t comm, uint64_t group_id, uint64_t own) {
    const tmill__def_group *group = tmill__defs_find(&catalog->trace->defs, TMILL_DEF_GROUP, group_id);
    uint64_t member = TMILL_NONE64;
    if (!group || group->group_type == TMILL_GROUP_TYPE_COMM_SELF) return member;
    bool global =
        group->group_type == TMILL_GROUP_TYPE_COMM_GROUP && group->group_flags & TMILL_GROUP_FLAG_GLOBAL_MEMBERS;
    for (uint64_t i = 0; i < group->count; i++) {
        int32_t cpu = tmill__vtf_cpu(catalog, comm, global ? group->items[i] : i, own);
        if (cpu < 0) continue;
        member = catalog->by_cpu.at[cpu]->id;
        add_three(catalog, cpu, cpu, 1);
    }
    return member;
}

void tmill__vtf_add_communicator(tmill__vtf_catalog *catalog, uint64_t comm) {
    const tmill__def_comm *plain = tmill__defs_find(&catalog->trace->defs, TMILL_DEF_COMM, comm);
    const tmill__def_inter_comm *inter = tmill__defs_find(&catalog->trace->defs, TMILL_DEF_INTER_COMM, comm);
    tmill__vtf_numbers *numbers = &catalog->communicator_records;
    size_t start = numbers->count;
    if (tmill__vtf_communicator(catalog, comm) != VTF_NO_COMMUNICATOR) return;
    add_three(catalog, (int32_t)comm, 0, 0);
    if (plain) add_side(catalog, comm, plain->group, TMILL_NONE64);
    uint64_t in_a = inter ? add_side(catalog, comm, inter->group_a, TMILL_NONE64) : TMILL_NONE64;
    if (inter && in_a != TMILL_NONE64) add_side(catalog, comm, inter->group_b, in_a);
    if (catalog->failed || numbers->count == start + 3) {
        numbers->count = start;
        return;
    }
    numbers->at[start + 1] = numbers->at[start + 2] = (int32_t)((numbers->count - start) / 3 - 1);
    catalog->failed |= !tmill__map_put(&catalog->communicators, comm, 0);
}
