#include "engine/processes.h"

#include "model/classify.h"
#include "model/names.h"

static bool is_thread(const tmill__location *location) {
    return tmill__kind_of_location(location->def) == TMILL_CPU_LOCATION;
}

/* The group of MPI_COMM_WORLD, or NULL. Without it ranks follow MPI's list of locations, which the reader of OTF 1 has
 * to make up from all processes and threads by id. */
static const tmill__def_group *find_world(const tmill__defs *defs) {
    const tmill__def_comm *comm = NULL;
    const tmill__def_group *world = NULL;
    for (size_t next = 0; (comm = tmill__defs_next(defs, TMILL_DEF_COMM, &next));) {
        const char *name = tmill__defs_string(defs, comm->name);
        if (!name || strcmp(name, "MPI_COMM_WORLD") != 0) continue;
        if (world) return NULL; /* programs that were started apart have one each */
        world = tmill__defs_find(defs, TMILL_DEF_GROUP, comm->group);
    }
    return world && world->count && world->group_type == TMILL_GROUP_TYPE_COMM_GROUP ? world : NULL;
}

static void find_ranks(tmill__processes *processes, const tmill__trace *trace) {
    const tmill__def_group *world = find_world(&trace->defs), *group = NULL;
    for (size_t next = 0; !world && (group = tmill__defs_next(&trace->defs, TMILL_DEF_GROUP, &next));)
        if (group->group_type == TMILL_GROUP_TYPE_COMM_LOCATIONS && group->paradigm == TMILL_PARADIGM_MPI)
            world = group;
    for (uint32_t i = 0, rank = 0; world && i < world->count; i++) {
        const tmill__location *location = tmill__trace_location(trace, tmill__member_location(&trace->ranks, world, i));
        tmill__process *process = location ? &processes->list.at[processes->of[location->index]] : NULL;
        if (process && process->rank != TMILL_NONE32) continue; /* a further thread */
        if (process) process->rank = rank;
        rank++;
    }
}

/* Numbers the processes, and counts their members. A location without a group is a process of its own. */
static bool number(tmill__processes *processes, const tmill__trace *trace) {
    tmill__map numbers = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < trace->locations.count; i++) {
        uint64_t group = tmill__process_of(&trace->defs, trace->locations.at[i].def);
        uint32_t process = group == TMILL_NONE32 ? TMILL_ABSENT : tmill__map_get(&numbers, group);
        if (process == TMILL_ABSENT) {
            process = (uint32_t)processes->list.count;
            ok = TMILL_PUSH(processes->list, (tmill__process){.rank = TMILL_NONE32}) &&
                 tmill__map_put(&numbers, group, process);
        }
        if (ok) processes->list.at[processes->of[i] = process].count++;
    }
    tmill__map_free(&numbers);
    return ok;
}

bool tmill__processes_find(tmill__processes *processes, const tmill__trace *trace) {
    *processes = (tmill__processes){.members = calloc(trace->locations.count + 1, sizeof(const tmill__location *)),
                                    .of = calloc(trace->locations.count + 1, sizeof *processes->of)};
    if (!processes->members || !processes->of || !TMILL_RESERVE(processes->list, 1) || !number(processes, trace))
        return false;
    for (uint32_t i = 0, first = 0; i < processes->list.count; i++) {
        processes->list.at[i].first = first;
        first += processes->list.at[i].count;
        processes->list.at[i].count = 0;
    }
    for (int threads = 1; threads >= 0; threads--) {
        for (size_t i = 0; i < trace->locations.count; i++) {
            tmill__process *process = &processes->list.at[processes->of[i]];
            if (is_thread(&trace->locations.at[i]) == threads)
                processes->members[process->first + process->count++] = &trace->locations.at[i];
        }
    }
    find_ranks(processes, trace);
    return true;
}

void tmill__processes_free(tmill__processes *processes) {
    free(processes->list.at);
    free(processes->members);
    free(processes->of);
}
