#include "view/index/tree.h"

#include "model/names.h"
#include "model/region_kind.h"

enum { USER, MPI, OPENMP, THREADS, COMMUNICATION, IO, GPU };

const char *const tmill__function_kinds[] = {"user", "mpi", "openmp", "threads", "communication", "io", "gpu"};

static uint8_t kind_of(const tmill__defs *defs, const tmill__def_region *region) {
    switch (tmill__kind_of_region(defs, region->self)) {
    case TMILL_COMPUTATION: break;
    case TMILL_IN_MPI:
    case TMILL_IN_MPI_IO: return MPI;
    case TMILL_IN_OPENMP: return OPENMP;
    case TMILL_IN_THREADS: return THREADS;
    case TMILL_IN_OTHER_COMMUNICATION: return COMMUNICATION;
    default: return IO;
    }
    switch (region->paradigm) {
    case TMILL_PARADIGM_CUDA:
    case TMILL_PARADIGM_OPENCL:
    case TMILL_PARADIGM_OPENACC:
    case TMILL_PARADIGM_HIP: return GPU;
    default: return USER;
    }
}

/* Until the tree is finished, a function's number is that of its name. */
static uint32_t add_function(tmill__call_tree *tree, const char *text, uint8_t kind) {
    uint32_t name = tmill__pool_add_text(&tree->names, text);
    bool ok = name < tree->functions.count ||
              (name == tree->functions.count && TMILL_PUSH(tree->functions, (tmill__view_function){name, kind, 0}));
    return ok ? name : TMILL_ABSENT;
}

bool tmill__call_tree_init(tmill__call_tree *tree, tmill__trace *trace) {
    const tmill__def_region *region = NULL;
    *tree = (tmill__call_tree){.trace = trace};
    pthread_mutex_init(&tree->lock, NULL);
    for (size_t next = 0; (region = tmill__defs_next_distinct(&trace->defs, TMILL_DEF_REGION, &next));) {
        tmill__spare spare;
        const char *name = tmill__name(&trace->defs, TMILL_IS_REGION, region->self, spare);
        if (add_function(tree, name, kind_of(&trace->defs, region)) == TMILL_ABSENT) return false;
    }
    return TMILL_PUSH(tree->nodes, (tmill__call_path){.function = TMILL_ABSENT});
}

void tmill__call_tree_free(tmill__call_tree *tree) {
    if (!tree->trace) return;
    free(tree->nodes.at);
    free(tree->functions.at);
    free(tree->preorder);
    tmill__pool_free(&tree->names);
    tmill__map_free(&tree->by_region);
    tmill__map_free(&tree->by_name);
    pthread_mutex_destroy(&tree->lock);
}

static uint32_t add_child(tmill__call_tree *tree, uint32_t parent, uint32_t region) {
    tmill__spare spare;
    const uint64_t key = (uint64_t)parent << 32;
    uint32_t name = add_function(tree, tmill__trace_name(tree->trace, TMILL_IS_REGION, region, spare), USER);
    if (name == TMILL_ABSENT) return 0;
    uint32_t node = tmill__map_get(&tree->by_name, key | name);
    if (node == TMILL_ABSENT) {
        const tmill__call_path fresh = {parent, name, tree->nodes.at[parent].depth + 1, tree->functions.at[name].kind,
                                        false};
        node = (uint32_t)tree->nodes.count;
        if (node == TMILL_MAX_PATHS || !TMILL_PUSH(tree->nodes, fresh) ||
            !tmill__map_put(&tree->by_name, key | name, node))
            return 0;
    }
    return tmill__map_put(&tree->by_region, key | region, node) ? node : 0;
}

uint32_t tmill__call_tree_child(tmill__call_tree *tree, uint32_t parent, uint32_t region) {
    pthread_mutex_lock(&tree->lock);
    uint32_t node = tmill__map_get(&tree->by_region, (uint64_t)parent << 32 | region);
    if (node == TMILL_ABSENT) node = add_child(tree, parent, region);
    pthread_mutex_unlock(&tree->lock);
    return node;
}

static int by_name(const void *a, const void *b, void *names) {
    return strcmp(tmill__pool_text(names, ((const tmill__view_function *)a)->name),
                  tmill__pool_text(names, ((const tmill__view_function *)b)->name));
}

/* `numbers` has a zero for each name. */
static void number_functions(tmill__call_tree *tree, uint32_t *numbers) {
    size_t kept = 0;
    for (size_t i = 1; i < tree->nodes.count; i++) numbers[tree->nodes.at[i].function] = 1;
    for (size_t i = 0; i < tree->functions.count; i++)
        if (numbers[i]) tree->functions.at[kept++] = tree->functions.at[i];
    tree->functions.count = kept;
    if (kept) qsort_r(tree->functions.at, kept, sizeof *tree->functions.at, by_name, &tree->names);
    for (uint32_t i = 0; i < kept; i++) numbers[tree->functions.at[i].name] = i;
    for (size_t i = 1; i < tree->nodes.count; i++) tree->nodes.at[i].function = numbers[tree->nodes.at[i].function];
}

static int by_parent(const void *left, const void *right, void *nodes) {
    const tmill__call_path *a = (tmill__call_path *)nodes + *(const uint32_t *)left,
                           *b = (tmill__call_path *)nodes + *(const uint32_t *)right;
    return a->parent != b->parent ? TMILL_ORDER(a->parent, b->parent) : TMILL_ORDER(a->function, b->function);
}

/* `work` has three zeros for each node, and `open_until` is by function. */
static void order_nodes(tmill__call_tree *tree, uint32_t *work, uint32_t *open_until) {
    const uint32_t count = (uint32_t)tree->nodes.count;
    tmill__call_path *nodes = tree->nodes.at;
    uint32_t *sorted = work, *below = sorted + count, *last = below + count; /* the last place given out under it */
    for (uint32_t i = count - 1; i; i--) sorted[i] = i, below[nodes[i].parent] += below[i] + 1;
    qsort_r(sorted + 1, count - 1, sizeof *sorted, by_parent, nodes);
    for (uint32_t i = 1; i < count; i++) {
        const uint32_t node = sorted[i];
        tree->preorder[last[node] = last[nodes[node].parent] + 1] = node;
        last[nodes[node].parent] += below[node] + 1;
    }
    memset(open_until, 0, tree->functions.count * sizeof *open_until);
    for (uint32_t place = 1; place < count; place++) {
        tmill__call_path *node = &nodes[tree->preorder[place]];
        node->recursive = place <= open_until[node->function];
        if (!node->recursive) open_until[node->function] = place + below[tree->preorder[place]];
    }
}

bool tmill__call_tree_finish(tmill__call_tree *tree) {
    uint32_t *by_function = calloc(tree->functions.count + 1, sizeof *by_function),
             *work = calloc(3 * tree->nodes.count, sizeof *work);
    tree->preorder = calloc(tree->nodes.count, sizeof *tree->preorder);
    const bool ok = by_function && work && tree->preorder;
    tmill__map_free(&tree->by_name);
    if (ok) number_functions(tree, by_function), order_nodes(tree, work, by_function);
    free(by_function);
    free(work);
    return ok;
}

uint32_t tmill__find_function(const tmill__call_tree *tree, const char *name) {
    const uint32_t number = tmill__pool_find(&tree->names, name, strlen(name));
    for (uint32_t i = 0; i < tree->functions.count; i++)
        if (tree->functions.at[i].name == number) return i;
    return TMILL_ABSENT;
}
