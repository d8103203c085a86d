/* A dump's `system_tree`: system nodes, location groups and locations in one tree. */
#include "compat/otf_profiler/dump_parts.h"

#include "model/names.h"
#include "profile/outputs.h"

#include <inttypes.h>

enum { OTHER, LOCATION, GROUP, NODE, BLADE, CAGE, CABINET, CABINET_ROW, MACHINE };

/* A name comes before any that it starts with. */
static const struct {
    const char *name;
    unsigned id;
} classes[] = {{"machine", MACHINE}, {"cabinet row", CABINET_ROW},
               {"cabinet", CABINET}, {"rack", CABINET},
               {"cage", CAGE},       {"midplane", CAGE},
               {"blade", BLADE},     {"nodeboard", BLADE},
               {"nodecard", NODE},   {"node", NODE}};

/* Indexed by the definition's place, with one more after the last: the root of a system that has several, or none. */
typedef struct {
    uint32_t number, parent, first_child, next_sibling;
    bool listed;
} branch;

static bool is_listed(const tmill__trace *trace, size_t place) {
    unsigned kind = trace->defs.list.at[place].kind;
    const uint64_t *record = tmill__defs_at(&trace->defs, place);
    if (kind != TMILL_DEF_SYSTEM_TREE_NODE && kind != TMILL_DEF_LOCATION_GROUP && kind != TMILL_DEF_LOCATION)
        return false;
    return tmill__defs_find(&trace->defs, kind, record[0]) == record &&
           (kind != TMILL_DEF_LOCATION ||
            tmill__is_in_system_tree(&trace->defs, tmill__trace_location(trace, record[0])));
}

/* A node counts as a parent of nodes only once it is defined, which rules out cycles. */
static uint32_t parent_place(const tmill__defs *defs, size_t place) {
    const void *record = tmill__defs_at(defs, place);
    if (defs->list.at[place].kind == TMILL_DEF_LOCATION)
        return tmill__defs_place(defs, TMILL_IS_LOCATION_GROUP, ((const tmill__def_location *)record)->location_group);
    if (defs->list.at[place].kind == TMILL_DEF_LOCATION_GROUP)
        return tmill__defs_place(defs, TMILL_IS_NODE, ((const tmill__def_location_group *)record)->system_tree_parent);
    uint32_t parent = tmill__defs_place(defs, TMILL_IS_NODE, ((const tmill__def_system_tree_node *)record)->parent);
    return parent < place ? parent : TMILL_ABSENT;
}

/* Returns the root. */
static uint32_t link_branches(const tmill__trace *trace, branch *tree) {
    uint32_t added = (uint32_t)trace->defs.list.count, number = 0;
    for (uint32_t place = 0; place <= added; place++) {
        tree[place] =
            (branch){number, TMILL_ABSENT, TMILL_ABSENT, TMILL_ABSENT, place < added && is_listed(trace, place)};
        number += tree[place].listed;
    }
    for (uint32_t place = added; place--;) {
        if (!tree[place].listed) continue;
        uint32_t parent = parent_place(&trace->defs, place);
        tree[place].parent = parent = TMILL_MIN(parent, added);
        tree[place].next_sibling = tree[parent].first_child;
        tree[parent].first_child = place;
    }
    uint32_t first = tree[added].first_child;
    bool is_root = first != TMILL_ABSENT && tree[first].next_sibling == TMILL_ABSENT &&
                   trace->defs.list.at[first].kind == TMILL_DEF_SYSTEM_TREE_NODE;
    return is_root ? first : added;
}

/* Appends the name, and returns the class. */
static unsigned describe(const tmill__defs *defs, size_t place, tmill__buffer *name) {
    tmill__spare spare;
    if (place == defs->list.count) return tmill__buffer_text(name, "machine (all)"), MACHINE;
    const void *record = tmill__defs_at(defs, place);
    uint64_t id = *(const uint64_t *)record;
    if (defs->list.at[place].kind == TMILL_DEF_LOCATION_GROUP)
        return tmill__buffer_text(name, tmill__name(defs, TMILL_IS_LOCATION_GROUP, id, spare)), GROUP;
    if (defs->list.at[place].kind == TMILL_DEF_LOCATION) {
        const char *stored = tmill__stored_name(defs, TMILL_IS_LOCATION, id);
        bool is_gpu = tmill__kind_of_location(record) == TMILL_GPU_LOCATION;
        if (stored && *stored)
            tmill__buffer_text(name, stored);
        else
            tmill__buffer_format(name, "%sThread %" PRIu64, is_gpu ? "GPU_" : "", id);
        return LOCATION;
    }
    const char *class_name = tmill__defs_string(defs, ((const tmill__def_system_tree_node *)record)->class_name);
    tmill__buffer_format(name, "%s %s", class_name ? class_name : "", tmill__name(defs, TMILL_IS_NODE, id, spare));
    for (size_t i = 0; class_name && i < TMILL_COUNT(classes); i++)
        if (!strcmp(class_name, classes[i].name)) return classes[i].id;
    return OTHER;
}

static void open_branch(tmill__json *json, const tmill__defs *defs, const branch *tree, uint32_t place, size_t level) {
    tmill__buffer name = {0};
    unsigned class_id = describe(defs, place, &name);
    tmill__json_open(json, level ? NULL : "system_nodes", '{');
    tmill__json_unsigned(json, "parent", level ? tree[tree[place].parent].number : TMILL_NONE32);
    tmill__json_open(json, "data", '{');
    tmill__json_unsigned(json, "node_id", tree[place].number);
    tmill__json_text(json, "name", tmill__buffer_string(&name));
    tmill__json_unsigned(json, "class_id", class_id);
    tmill__json_unsigned(json, "location_id",
                         tree[place].listed ? *(const uint64_t *)tmill__defs_at(defs, place) : TMILL_NONE32);
    tmill__json_unsigned(json, "level", level);
    tmill__json_close(json, '}');
    tmill__json_open(json, "children", '[');
    json->sink->text.failed |= name.failed;
    free(name.at);
}

static void write_tree(tmill__json *json, const tmill__trace *trace, branch *tree, uint32_t *per_level) {
    uint32_t root = link_branches(trace, tree), size = 0;
    tmill__json_open(json, "system_tree", '{');
    for (uint32_t place = root, level = 0; place != TMILL_ABSENT && tmill__sink_pass(json->sink); size++) {
        open_branch(json, &trace->defs, tree, place, level);
        per_level[level++]++;
        uint32_t next = tree[place].first_child;
        for (; next == TMILL_ABSENT && level; level--, place = tree[place].parent) {
            tmill__json_close(json, ']');
            tmill__json_close(json, '}');
            next = tree[place].next_sibling;
        }
        place = next;
    }
    tmill__json_unsigned(json, "_size", size);
    tmill__json_open(json, "num_nodes_per_level", '[');
    for (size_t level = 0; per_level[level]; level++) tmill__json_unsigned(json, NULL, per_level[level]);
    tmill__json_close(json, ']');
    tmill__json_close(json, '}');
}

void tmill__dump_write_system(tmill__json *json, const tmill__trace *trace) {
    branch *tree = calloc(trace->defs.list.count + 1, sizeof *tree);
    uint32_t *per_level = calloc(trace->defs.list.count + 2, sizeof *per_level);
    if (tree && per_level)
        write_tree(json, trace, tree, per_level);
    else
        json->sink->text.failed = true;
    free(tree);
    free(per_level);
}

/* The original names a class's second node "CLASS FIRST SECOND", of no known class, and so on for later ones. `seen`
 * finds an earlier node by its name in the dump. Returns the size of what comes before the node's own name. */
static size_t find_class(tmill__dump *dump, const tmill__map *seen, const char *name, uint64_t class_id,
                         uint64_t *class_name) {
    enum { MOST_WORDS = 8 };
    const char *space = name + strlen(name);
    for (unsigned words = 0; class_id == OTHER && words < MOST_WORDS; words++) {
        space = memrchr(name, ' ', (size_t)(space - name));
        if (!space) break;
        *class_name = tmill__map_get(seen, tmill__hash_bytes(name, (size_t)(space - name)));
        if (*class_name != TMILL_ABSENT) return (size_t)(space - name) + 1;
    }
    const char *known = NULL;
    for (size_t i = 0; i < TMILL_COUNT(classes); i++) {
        if (classes[i].id != class_id) continue;
        known = classes[i].name;
        size_t size = strlen(known);
        if (!strncmp(name, known, size) && name[size] == ' ')
            return *class_name = tmill__dump_string(dump, known, size), size + 1;
    }
    space = known ? NULL : strrchr(name, ' ');
    *class_name = known ? tmill__dump_string(dump, known, strlen(known))
                        : tmill__dump_string(dump, name, space ? (size_t)(space - name) : 0);
    return space ? (size_t)(space - name) + 1 : 0;
}

/* The parser's limit on nesting bounds the recursion. */
static void read_branch(const tmill__dump_value *item, tmill__map *seen, uint64_t node, uint64_t group) {
    tmill__dump *dump = item->dump;
    tmill__dump_value data = tmill__item_member(item, "data"), children = tmill__item_member(item, "children");
    uint64_t class_id = tmill__item_unsigned(&data, "class_id", MACHINE);
    uint64_t id = tmill__item_unsigned(&data, "location_id", class_id == LOCATION ? UINT64_MAX : UINT32_MAX);
    if (class_id == LOCATION) {
        tmill__def_location def = {id, tmill__item_string(&data, "name"), TMILL_LOCATION_TYPE_CPU_THREAD, 0, group};
        tmill__item_define(&data, TMILL_DEF_LOCATION, &def);
    } else if (class_id == GROUP) {
        tmill__def_location_group def = {id, tmill__item_string(&data, "name"), TMILL_LOCATION_GROUP_TYPE_PROCESS, node,
                                         TMILL_NONE32};
        tmill__item_define(&data, TMILL_DEF_LOCATION_GROUP, &def);
        group = id;
    } else {
        const char *name = tmill__item_text(&data, "name");
        tmill__def_system_tree_node def = {.self = id, .parent = node};
        const char *own = name + find_class(dump, seen, name, class_id, &def.class_name);
        def.name = tmill__dump_string(dump, own, strlen(own));
        tmill__item_define(&data, TMILL_DEF_SYSTEM_TREE_NODE, &def);
        if (dump->status == TMILL_OK)
            tmill__dump_allocated(
                dump, tmill__map_put(seen, tmill__hash_bytes(name, strlen(name)), (uint32_t)def.class_name));
        node = id;
    }
    for (tmill__dump_value each = {0}; tmill__item_next(&children, &each);) read_branch(&each, seen, node, group);
}

void tmill__dump_read_system(const tmill__dump_value *top) {
    tmill__dump_value system = tmill__item_member(top, "system_tree"),
                      root = tmill__item_member(&system, "system_nodes");
    tmill__map seen = {0};
    read_branch(&root, &seen, TMILL_NONE32, TMILL_NONE32);
    tmill__map_free(&seen);
}
