/* Locations as CPUs, and communicators as lists of those. */
#include "formats/vtf3/conversion.h"

#include "model/names.h"

/* Places in the tree of locations count from 1 in the order of the trace's locations; 0 is the root, and also none. */
typedef struct {
    uint32_t parent, first_child, last_child, next_sibling;
    bool linked;
} cpu_node;

static uint32_t place_of(const tmill__trace *trace, uint64_t id) {
    const tmill__location *location = tmill__trace_location(trace, id);
    return location ? (uint32_t)location->index + 1 : 0;
}

static void add_child(cpu_node *nodes, uint32_t parent, uint32_t own) {
    cpu_node *above = &nodes[parent];
    if (!own || nodes[own].linked) return;
    nodes[own].linked = true;
    nodes[own].parent = parent;
    *(above->last_child ? &nodes[above->last_child].next_sibling : &above->first_child) = own;
    above->last_child = own;
}

/* OTF 1 names a location's parent. Elsewhere it is the first location that its process defines. */
static bool grow_tree(const tmill__vtf_catalog *catalog, cpu_node *nodes) {
    const tmill__trace *trace = catalog->trace;
    const tmill__def_location *def = NULL;
    tmill__map first_of = {0};
    bool ok = true;
    for (size_t i = 0; i < catalog->processes.count; i++) {
        const tmill__vtf_process *process = &catalog->processes.at[i];
        add_child(nodes, process->parent ? place_of(trace, process->parent) : 0, place_of(trace, process->id));
    }
    for (size_t next = 0; ok && (def = tmill__defs_next_distinct(&trace->defs, TMILL_DEF_LOCATION, &next));) {
        uint64_t process = tmill__process_of(&trace->defs, def);
        uint32_t own = place_of(trace, def->self), first = tmill__map_get(&first_of, process);
        add_child(nodes, first == TMILL_ABSENT ? 0 : first, own);
        if (first == TMILL_ABSENT && process != TMILL_NONE32) ok = tmill__map_put(&first_of, process, own);
    }
    tmill__map_free(&first_of);
    return ok;
}

static void add_cpu(tmill__vtf_catalog *catalog, size_t index) {
    catalog->cpus[index] = (int32_t)catalog->by_cpu.count;
    catalog->by_cpu.at[catalog->by_cpu.count++] = &catalog->trace->locations.at[index];
}

/* CPUs are numbered depth first in the tree of locations, with siblings in the order of their definitions. Locations
 * whose parents form a cycle come last. */
void tmill__vtf_number_cpus(tmill__vtf_catalog *catalog) {
    size_t count = catalog->trace->locations.count;
    cpu_node *nodes = calloc(count + 1, sizeof *nodes);
    catalog->cpus = calloc(count + 1, sizeof *catalog->cpus);
    if (nodes && catalog->cpus && TMILL_RESERVE(catalog->by_cpu, count + 1) && grow_tree(catalog, nodes)) {
        memset(catalog->cpus, 0xff, count * sizeof *catalog->cpus);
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
    if (catalog->otf1.native) {
        uint32_t name = tmill__map_get(&catalog->process_names, location->id);
        if (name != TMILL_ABSENT) tmill__buffer_text(out, tmill__pool_text(&catalog->texts, name));
        return;
    }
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

/* VTF3 lists a communicator's members as triplets, and each member gets one of its own. */
static void add_members(tmill__vtf_catalog *catalog, uint64_t group_id) {
    const tmill__trace *trace = catalog->trace;
    const tmill__def_group *group = tmill__defs_find(&trace->defs, TMILL_DEF_GROUP, group_id);
    for (uint64_t i = 0; group && group->group_type != TMILL_GROUP_TYPE_COMM_SELF && i < group->count; i++) {
        uint32_t place = place_of(trace, tmill__member_location(&trace->ranks, group, i));
        if (place) add_three(catalog, catalog->cpus[place - 1], catalog->cpus[place - 1], 1);
    }
}

void tmill__vtf_add_communicator(tmill__vtf_catalog *catalog, uint64_t comm) {
    const tmill__def_comm *plain = tmill__defs_find(&catalog->trace->defs, TMILL_DEF_COMM, comm);
    const tmill__def_inter_comm *inter = tmill__defs_find(&catalog->trace->defs, TMILL_DEF_INTER_COMM, comm);
    tmill__vtf_numbers *numbers = &catalog->communicator_records;
    size_t start = numbers->count;
    if (tmill__vtf_communicator(catalog, comm) != VTF_NO_COMMUNICATOR) return;
    if (catalog->otf1.native && tmill__map_get(&catalog->otf1.groups, comm) == TMILL_ABSENT)
        return; /* our reader made it up */
    add_three(catalog, (int32_t)comm, 0, 0);
    if (plain) add_members(catalog, plain->group);
    if (inter) add_members(catalog, inter->group_a), add_members(catalog, inter->group_b);
    if (catalog->failed || numbers->count == start + 3) {
        numbers->count = start;
        return;
    }
    numbers->at[start + 1] = numbers->at[start + 2] = (int32_t)((numbers->count - start) / 3 - 1);
    catalog->failed |= !tmill__map_put(&catalog->communicators, comm, 0);
}
