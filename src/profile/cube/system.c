/* The system tree of anchor.xml. */
#include "profile/cube/cube.h"

#include "model/names.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEEPEST_SYSTEM = 16 }; /* further outer levels are cut off */

/* A location, with what it sorts by. A group's rank is that of its process. */
typedef struct {
    uint64_t group, rank;
    uint32_t path[DEEPEST_SYSTEM]; /* the places of its system nodes plus 1, outermost first, and then zeros */
    const tmill__location *location;
} system_member;

static int by_place(const void *left, const void *right) {
    const system_member *a = left, *b = right;
    for (size_t i = 0; i < DEEPEST_SYSTEM && (a->path[i] || b->path[i]); i++)
        if (a->path[i] != b->path[i]) return TMILL_ORDER(a->path[i], b->path[i]); /* groups before inner nodes */
    if (a->rank != b->rank) return TMILL_ORDER(a->rank, b->rank);
    return a->group != b->group ? TMILL_ORDER(a->group, b->group) : TMILL_ORDER(a->location->index, b->location->index);
}

/* The rank of each process: its place among MPI's locations, or else after those by id. */
static bool find_ranks(const tmill__trace *trace, tmill__map *ranks) {
    const tmill__def_group *world = NULL;
    const tmill__def_location_group *group = NULL;
    size_t next = 0;
    bool ok = true;
    do world = tmill__defs_next(&trace->defs, TMILL_DEF_GROUP, &next);
    while (world && (world->group_type != TMILL_GROUP_TYPE_COMM_LOCATIONS || world->paradigm != TMILL_PARADIGM_MPI));
    uint32_t rank = 0;
    for (; ok && world && rank < world->count; rank++) {
        const tmill__location *location = tmill__trace_location(trace, world->items[rank]);
        if (location && tmill__map_get(ranks, location->def->location_group) == TMILL_ABSENT)
            ok = tmill__map_put(ranks, location->def->location_group, rank);
    }
    for (next = 0; ok && (group = tmill__defs_next(&trace->defs, TMILL_DEF_LOCATION_GROUP, &next));)
        if (tmill__map_get(ranks, group->self) == TMILL_ABSENT && group->creating_location_group == TMILL_NONE32)
            ok = tmill__map_put(ranks, group->self, rank++);
    return ok;
}

static system_member make_member(const tmill__defs *defs, const tmill__map *ranks, const tmill__location *location) {
    system_member made = {
        location->def->location_group, tmill__map_get(ranks, tmill__process_of(defs, location->def)), {0}, location};
    const tmill__def_location_group *group = tmill__defs_find(defs, TMILL_DEF_LOCATION_GROUP, made.group);
    uint64_t node = group ? group->system_tree_parent : TMILL_NONE32;
    for (size_t depth = 0; depth < DEEPEST_SYSTEM && tmill__defs_place(defs, TMILL_IS_NODE, node) != TMILL_ABSENT;
         depth++) {
        for (size_t i = 0; i < depth; i++)
            if (made.path[i] == tmill__defs_place(defs, TMILL_IS_NODE, node) + 1) return made;
        memmove(made.path + 1, made.path, depth * sizeof *made.path);
        made.path[0] = tmill__defs_place(defs, TMILL_IS_NODE, node) + 1;
        node = ((const tmill__def_system_tree_node *)tmill__defs_at(defs, made.path[0] - 1))->parent;
    }
    return made;
}

/* Closes and opens system nodes to get from one path to another. */
static void move(tmill__cube_xml *self, const uint32_t *from, const uint32_t *to, size_t *next_id) {
    const tmill__defs *defs = &self->trace->defs;
    size_t shared = 0;
    while (shared < DEEPEST_SYSTEM && from[shared] && from[shared] == to[shared]) shared++;
    for (size_t i = shared; i < DEEPEST_SYSTEM && from[i]; i++) tmill__buffer_text(self->out, "</systemtreenode>\n");
    for (size_t i = shared; i < DEEPEST_SYSTEM && to[i]; i++) {
        const tmill__def_system_tree_node *node = tmill__defs_at(defs, to[i] - 1);
        tmill__xml_number(self, "<systemtreenode Id=\"", (*next_id)++, "\">\n");
        tmill__xml_element(self, "name", tmill__defs_string(defs, node->name));
        tmill__xml_element(self, "class", tmill__defs_string(defs, node->class_name));
    }
}

static void add_group(tmill__cube_xml *self, const system_member *members, size_t count, size_t id) {
    static const char *const types[] = {"thread", "thread", "accelerator stream", "metric"};
    const tmill__defs *defs = &self->trace->defs;
    const tmill__def_location_group *group = tmill__defs_find(defs, TMILL_DEF_LOCATION_GROUP, members->group);
    tmill__spare spare;
    tmill__xml_number(self, "<locationgroup Id=\"", id, "\">\n");
    tmill__xml_element(self, "name", tmill__trace_name(self->trace, TMILL_IS_LOCATION_GROUP, members->group, spare));
    tmill__xml_number(self, "<rank>", members->rank == TMILL_ABSENT ? id : members->rank, "</rank>\n");
    tmill__xml_element(self, "type",
                       group && group->location_group_type == TMILL_LOCATION_GROUP_TYPE_ACCELERATOR ? "accelerator"
                                                                                                    : "process");
    for (size_t i = 0; i < count; i++) {
        const tmill__location *location = members[i].location;
        const char *name = tmill__stored_name(defs, TMILL_IS_LOCATION, location->id);
        uint64_t type = location->def->location_type;
        const bool is_gpu = tmill__kind_of_location(location->def) == TMILL_GPU_LOCATION;
        if (!name || !*name) snprintf(spare, sizeof spare, "%sThread %" PRIu64, is_gpu ? "GPU_" : "", location->id);
        self->cube->column_of[location->index] = (uint32_t)self->cube->columns;
        tmill__xml_number(self, "<location Id=\"", self->cube->columns++, "\">\n");
        tmill__xml_element(self, "name", name && *name ? name : spare);
        tmill__xml_number(self, "<rank>", i, "</rank>\n");
        tmill__xml_element(self, "type", types[type < TMILL_COUNT(types) ? type : 0]);
        tmill__buffer_text(self->out, "</location>\n");
    }
    tmill__buffer_text(self->out, "</locationgroup>\n");
}

void tmill__cube_system(tmill__cube_xml *self) {
    const tmill__locations *chosen = &self->cube->view->selection->locations;
    const tmill__defs *defs = &self->trace->defs;
    system_member *members = calloc(chosen->count + 1, sizeof *members);
    tmill__map ranks = {0};
    static const uint32_t outside[DEEPEST_SYSTEM];
    const uint32_t *open = outside;
    size_t count = 0, nodes = 0;
    self->out->failed |= !members || !find_ranks(self->trace, &ranks);
    for (size_t i = 0; members && i < chosen->count; i++)
        if (tmill__has_calls(chosen->at[i]) || tmill__is_in_system_tree(defs, chosen->at[i]))
            members[count++] = make_member(defs, &ranks, chosen->at[i]);
    if (count) qsort(members, count, sizeof *members, by_place);
    bool rooted = count && members[0].path[0] && members[0].path[0] == members[count - 1].path[0];
    tmill__buffer_text(self->out, "<system>\n");
    if (!rooted)
        tmill__xml_number(self, "<systemtreenode Id=\"", nodes++, "\">\n<name>(all)</name>\n<class>machine</class>\n");
    for (size_t first = 0, end = 1, groups = 0; end <= count; end++) {
        if (end < count && members[end].group == members[first].group) continue;
        move(self, open, members[first].path, &nodes);
        open = members[first].path;
        add_group(self, members + first, end - first, groups++);
        first = end;
    }
    move(self, open, outside, &nodes);
    if (!rooted) tmill__buffer_text(self->out, "</systemtreenode>\n");
    tmill__buffer_text(self->out, "<topologies>\n</topologies>\n</system>\n");
    tmill__map_free(&ranks);
    free(members);
}
