/* Ordering uses no recursion, since a trace's calls may nest to any depth. One backward pass adds up the size of each
 * subtree. The nodes are then sorted by parent and function, which puts each node after its parent, and siblings side
 * by side. So one forward pass gives each node its place: right after its parent, or after the subtree of the sibling
 * before it. A last pass in preorder finds recursion: a node is recursive if it lies within the subtree of the latest
 * outermost call of its function. */
#include "calltree/tree.h"

#include "base/pool.h"
#include "model/devices.h"
#include "model/names.h"

#include <assert.h>

bool tmill__call_tree_init(tmill__call_tree *tree) {
    *tree = (tmill__call_tree){0};
    return TMILL_PUSH(tree->nodes, (tmill__node){.region = TMILL_NONE32});
}

void tmill__call_tree_free(tmill__call_tree *tree) {
    free(tree->nodes.at);
    tmill__map_free(&tree->children);
}

uint32_t tmill__call_tree_child(tmill__call_tree *tree, uint32_t parent, uint32_t function) {
    const uint64_t key = tmill__child_key(parent, function);
    uint32_t node = tmill__map_get(&tree->children, key);
    if (node != TMILL_ABSENT) return node;
    assert(parent < tree->nodes.count);
    const tmill__node child = {.parent = parent, .function = function, .depth = tree->nodes.at[parent].depth + 1};
    node = (uint32_t)tree->nodes.count;
    tree->failed = tree->failed || node == TMILL_ABSENT || !TMILL_PUSH(tree->nodes, child) ||
                   !tmill__map_put(&tree->children, key, node);
    return tree->failed ? 0 : node;
}

static int by_parent(const void *left, const void *right, void *nodes) {
    const tmill__node *a = (const tmill__node *)nodes + *(const uint32_t *)left,
                      *b = (const tmill__node *)nodes + *(const uint32_t *)right;
    return a->parent != b->parent ? TMILL_ORDER(a->parent, b->parent) : TMILL_ORDER(a->function, b->function);
}

static bool find_recursion(tmill__call_tree *tree, const uint32_t *preorder) {
    tmill__id_map open_until = {0}; /* function -> the `end` of its latest outermost call */
    bool ok = true;
    for (uint32_t place = 1; ok && place < tree->nodes.count; place++) {
        tmill__node *node = &tree->nodes.at[preorder[place]];
        const uint32_t end = tmill__id_map_get(&open_until, node->function);
        node->recursive = end != TMILL_ABSENT && place < end;
        ok = node->recursive || tmill__id_map_put(&open_until, node->function, node->end);
    }
    tmill__id_map_free(&open_until);
    return ok;
}

/* Sets each node's `end`, and fills in two arrays of zeros as each other's inverse. */
static void find_places(tmill__call_tree *tree, uint32_t *preorder, uint32_t *places) {
    const uint32_t count = (uint32_t)tree->nodes.count;
    tmill__node *nodes = tree->nodes.at;
    uint32_t *sorted = preorder; /* borrowed until the places are known */
    for (uint32_t i = 0; i < count; i++) sorted[i] = i, nodes[i].end = 1;
    for (uint32_t i = count - 1; i > 0; i--) nodes[nodes[i].parent].end += nodes[i].end; /* the subtrees' sizes */
    qsort_r(sorted + 1, count - 1, sizeof *sorted, by_parent, nodes);
    for (uint32_t i = 1, next = 1; i < count; i++) {
        tmill__node *node = &nodes[sorted[i]];
        if (node->parent != nodes[sorted[i - 1]].parent) next = places[node->parent] + 1;
        places[sorted[i]] = next;
        next = node->end += next;
        assert(node->end <= nodes[node->parent].end);
    }
    for (uint32_t i = 0; i < count; i++) preorder[places[i]] = i;
}

/* Both arrays are for the caller to free, even if memory runs out. */
static bool order(tmill__call_tree *tree, uint32_t **preorder, uint32_t **places) {
    assert(tree->nodes.count > 0);
    *preorder = calloc(tree->nodes.count, sizeof **preorder);
    *places = calloc(tree->nodes.count, sizeof **places);
    if (tree->failed || !*preorder || !*places) return false;
    find_places(tree, *preorder, *places);
    return find_recursion(tree, *preorder);
}

uint32_t *tmill__call_tree_order(tmill__call_tree *tree) {
    uint32_t *preorder = NULL, *places = NULL;
    const bool ok = order(tree, &preorder, &places);
    free(places);
    if (!ok) free(preorder);
    return ok ? preorder : NULL;
}

uint32_t *tmill__call_tree_renumber(tmill__call_tree *tree) {
    uint32_t *preorder = NULL, *places = NULL;
    tmill__map_free(&tree->children);
    tmill__node *ordered = order(tree, &preorder, &places) ? calloc(tree->nodes.count, sizeof *ordered) : NULL;
    free(preorder);
    if (!ordered) {
        free(places);
        return NULL;
    }
    for (size_t i = 0; i < tree->nodes.count; i++) {
        ordered[places[i]] = tree->nodes.at[i];
        ordered[places[i]].parent = places[tree->nodes.at[i].parent];
    }
    free(tree->nodes.at);
    tree->nodes.at = ordered;
    tree->nodes.capacity = tree->nodes.count;
    return places;
}

/* The first pass finds the lowest id of each name, file and line, and the second maps the other ids to it. */
bool tmill__find_region_aliases(const tmill__defs *defs, tmill__id_map *aliases) {
    const tmill__def_region *region = NULL;
    tmill__pool keys = {0};
    tmill__buffer key = {0};
    TMILL_ARRAY(uint32_t) lowest = {0};
    bool ok = true;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t next = 0; ok && (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
            tmill__spare spare;
            const char *file = tmill__defs_string(defs, region->source_file),
                       *name = tmill__name(defs, TMILL_IS_REGION, region->self, spare);
            key.count = 0;
            tmill__buffer_byte(&key, tmill__work_kind_of(defs, region->self));
            tmill__buffer_add(&key, name, strlen(name) + 1);
            tmill__buffer_add(&key, &region->begin_line_number, sizeof region->begin_line_number);
            tmill__buffer_text(&key, file ? file : "");
            uint32_t number = tmill__pool_add(&keys, key.at, key.count), id = (uint32_t)region->self;
            ok = !key.failed && number != TMILL_ABSENT && (number < lowest.count || TMILL_PUSH(lowest, id));
            if (ok && id < lowest.at[number]) lowest.at[number] = id;
            if (ok && pass && id != lowest.at[number]) ok = tmill__id_map_put(aliases, id, lowest.at[number]);
        }
    }
    tmill__pool_free(&keys);
    free(key.at);
    free(lowest.at);
    return ok;
}
