#include "view/index/paths.h"

#include "match/launches.h"
#include "model/names.h"

const char *const tmill__category_keys[] = {"user", "mpi", "openmp", "threads", "communication", "io", "gpu"};

/* Until the paths are finished, a function's number is that of its name. The first region of a name gives its category.
 */
static uint32_t add_function(tmill__view_paths *paths, const char *text, tmill__category category) {
    uint32_t name = tmill__pool_add_text(&paths->names, text);
    bool ok = name < paths->functions.count ||
              (name == paths->functions.count &&
               TMILL_PUSH(paths->functions, (tmill__view_function){name, (uint8_t)category, 0}));
    return ok ? name : TMILL_ABSENT;
}

/* PyTorch projects a range of the host on a stream, under the same name. As one function they would count twice. */
static bool is_projection(const tmill__view_paths *paths, const tmill__def_region *region, const char *name) {
    return region->region_role == TMILL_ROLE_ARTIFICIAL && region->paradigm == TMILL_PARADIGM_USER &&
           tmill__pool_find(&paths->names, name, strlen(name)) != TMILL_ABSENT;
}

static bool add_regions(tmill__view_paths *paths, bool artificial) {
    const tmill__defs *defs = &paths->trace->defs;
    const tmill__def_region *region = NULL;
    const bool has_streams = tmill__has_streams(paths->trace);
    tmill__buffer text = {0};
    bool ok = true;
    for (size_t next = 0; ok && (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        if ((region->region_role == TMILL_ROLE_ARTIFICIAL) != artificial) continue;
        tmill__spare spare;
        const char *name = tmill__name(defs, TMILL_IS_REGION, region->self, spare);
        const bool projects = has_streams && is_projection(paths, region, name);
        text.count = 0;
        if (projects) tmill__buffer_format(&text, "%s (on the GPU)", name);
        const uint32_t function = add_function(paths, projects ? tmill__buffer_string(&text) : name,
                                               tmill__classify_region(defs, region->self).category);
        ok = function != TMILL_ABSENT && !text.failed &&
             (!projects || tmill__id_map_put(&paths->projections, region->self, function));
    }
    free(text.at);
    return ok;
}

bool tmill__view_paths_init(tmill__view_paths *paths, tmill__trace *trace) {
    *paths = (tmill__view_paths){.trace = trace};
    pthread_mutex_init(&paths->lock, NULL);
    return add_regions(paths, false) && add_regions(paths, true) && tmill__call_tree_init(&paths->tree);
}

void tmill__view_paths_free(tmill__view_paths *paths) {
    if (!paths->trace) return;
    tmill__call_tree_free(&paths->tree);
    free(paths->functions.at);
    free(paths->preorder);
    tmill__pool_free(&paths->names);
    tmill__map_free(&paths->by_region);
    tmill__id_map_free(&paths->projections);
    pthread_mutex_destroy(&paths->lock);
}

static uint32_t add_child(tmill__view_paths *paths, uint32_t parent, uint32_t region) {
    tmill__spare spare;
    const char *name = tmill__trace_name(paths->trace, TMILL_IS_REGION, region, spare);
    uint32_t function = tmill__id_map_get(&paths->projections, region);
    if (function == TMILL_ABSENT) function = add_function(paths, name, TMILL_CATEGORY_USER);
    const uint32_t node = function == TMILL_ABSENT ? 0 : tmill__call_tree_child(&paths->tree, parent, function);
    if (!node || node >= TMILL_MAX_PATHS) return 0;
    return tmill__map_put(&paths->by_region, tmill__child_key(parent, region), node) ? node : 0;
}

uint32_t tmill__view_paths_child(tmill__view_paths *paths, uint32_t parent, uint32_t region) {
    pthread_mutex_lock(&paths->lock);
    uint32_t node = tmill__map_get(&paths->by_region, tmill__child_key(parent, region));
    if (node == TMILL_ABSENT) node = add_child(paths, parent, region);
    pthread_mutex_unlock(&paths->lock);
    return node;
}

static int by_name(const void *a, const void *b, void *names) {
    return strcmp(tmill__pool_text(names, ((const tmill__view_function *)a)->name),
                  tmill__pool_text(names, ((const tmill__view_function *)b)->name));
}

/* Drops the functions that are never called, and numbers the rest by name. `numbers` has a zero for each name. */
static void number_functions(tmill__view_paths *paths, uint32_t *numbers) {
    size_t kept = 0;
    for (size_t i = 1; i < paths->tree.nodes.count; i++) numbers[paths->tree.nodes.at[i].function] = 1;
    for (size_t i = 0; i < paths->functions.count; i++)
        if (numbers[i]) paths->functions.at[kept++] = paths->functions.at[i];
    paths->functions.count = kept;
    if (kept) qsort_r(paths->functions.at, kept, sizeof *paths->functions.at, by_name, &paths->names);
    for (uint32_t i = 0; i < kept; i++) numbers[paths->functions.at[i].name] = i;
    for (size_t i = 1; i < paths->tree.nodes.count; i++)
        paths->tree.nodes.at[i].function = numbers[paths->tree.nodes.at[i].function];
}

bool tmill__view_paths_finish(tmill__view_paths *paths) {
    uint32_t *numbers = calloc(paths->functions.count + 1, sizeof *numbers);
    if (!numbers) return false;
    tmill__map_free(&paths->tree.children); /* its keys hold the functions' old numbers */
    number_functions(paths, numbers);
    free(numbers);
    paths->preorder = tmill__call_tree_order(&paths->tree);
    return paths->preorder != NULL;
}

uint32_t tmill__find_function(const tmill__view_paths *paths, const char *name) {
    const uint32_t number = tmill__pool_find(&paths->names, name, strlen(name));
    for (uint32_t i = 0; i < paths->functions.count; i++)
        if (paths->functions.at[i].name == number) return i;
    return TMILL_ABSENT;
}
