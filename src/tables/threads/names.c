#include "tables/threads/names.h"

#include "base/text.h"
#include "model/classify.h"
#include "model/names.h"

#include <inttypes.h>

enum { LONGEST = NAME_MAX - sizeof "_callgraph.parquet" + 1, LONGEST_BEFORE_ID = 180 };

static void replace(tmill__buffer *text, size_t from, char unwanted) {
    for (size_t i = from; i < text->count; i++)
        if (text->at[i] == unwanted) text->at[i] = '_';
}

/* Adds the stem in `name` and its ending, with the id between them if that is needed to make a new file name. */
static uint32_t add_file(tmill__pool *files, tmill__buffer *name, uint64_t id, const char *ending) {
    replace(name, 0, '/');
    size_t stem = name->count;
    for (unsigned attempt = stem > LONGEST; !name->failed; attempt++) {
        name->count = attempt ? TMILL_MIN(stem, LONGEST_BEFORE_ID) : stem;
        if (name->count < stem) name->count = tmill__utf8_prefix(name->at, name->count);
        if (attempt) stem = name->count;
        if (attempt) tmill__buffer_format(name, "_%" PRIu64, id);
        if (attempt > 1) tmill__buffer_format(name, "_%u", attempt);
        tmill__buffer_text(name, ending);
        if (tmill__pool_find(files, name->at, name->count) == TMILL_ABSENT) break;
    }
    return name->failed ? TMILL_ABSENT : tmill__pool_add(files, name->at, name->count);
}

static bool name_files(tmill__thread_names *names, const tmill__trace *trace, const tmill__location *location,
                       tmill__pool *groups, tmill__map *metrics, tmill__buffer *name) {
    tmill__spare group_spare, thread_spare;
    uint64_t process = tmill__process_of(&trace->defs, location->def);
    const char *group = tmill__name(&trace->defs, TMILL_IS_LOCATION_GROUP, process, group_spare);
    uint32_t number = names->of[location->index].group = tmill__pool_add_text(groups, group);
    if (number == TMILL_ABSENT) return false;
    if (tmill__map_get(metrics, number) == TMILL_ABSENT) {
        name->count = 0;
        tmill__add_utf8(name, group);
        uint32_t file = add_file(&names->files, name, process, "_metrics");
        if (file == TMILL_ABSENT || !tmill__map_put(metrics, number, file)) return false;
    }
    names->of[location->index].metrics = tmill__map_get(metrics, number);
    name->count = 0;
    tmill__add_utf8(name, group);
    tmill__buffer_byte(name, '_');
    size_t thread = name->count;
    tmill__add_utf8(name, tmill__name(&trace->defs, TMILL_IS_LOCATION, location->id, thread_spare));
    replace(name, thread, ' ');
    names->of[location->index].calls = add_file(&names->files, name, location->id, "_callgraph");
    return names->of[location->index].calls != TMILL_ABSENT;
}

static int by_group(const void *left, const void *right, void *context) {
    const tmill__thread_names *names = context;
    size_t a = (*(const tmill__location *const *)left)->index, b = (*(const tmill__location *const *)right)->index;
    int order = TMILL_ORDER(names->of[a].group, names->of[b].group);
    return order ? order : TMILL_ORDER(a, b);
}

static bool plan_groups(tmill__thread_names *names, const tmill__locations *chosen, tmill__plan *plan) {
    tmill__locations sorted = {0};
    bool ok = TMILL_RESERVE(sorted, chosen->count);
    for (size_t i = 0; ok && i < chosen->count; i++) sorted.at[i] = chosen->at[i];
    if (ok) qsort_r(sorted.at, chosen->count, sizeof(const tmill__location *), by_group, names);
    for (size_t first = 0, end = 1; ok && end <= chosen->count; end++) {
        if (end < chosen->count && names->of[sorted.at[end]->index].group == names->of[sorted.at[first]->index].group)
            continue;
        ok = tmill__plan_add_partition(plan, sorted.at + first, end - first, true);
        first = end;
    }
    free(sorted.at);
    return ok;
}

bool tmill__name_threads(tmill__thread_names *names, const tmill__selection *selection, tmill__plan *plan) {
    const tmill__trace *trace = selection->trace;
    tmill__pool groups = {0};
    tmill__map metrics = {0};
    tmill__buffer name = {0};
    names->of = calloc(trace->locations.count + 1, sizeof *names->of);
    bool ok = names->of;
    /* Locations that hold only samples come last, so that they take no thread's plain name. */
    for (int last = 0; last < 2; last++)
        for (size_t i = 0; ok && i < trace->locations.count; i++)
            if ((tmill__kind_of_location(trace->locations.at[i].def) == TMILL_METRICS_LOCATION) == last)
                ok = name_files(names, trace, &trace->locations.at[i], &groups, &metrics, &name);
    tmill__pool_free(&groups);
    tmill__map_free(&metrics);
    free(name.at);
    return ok && plan_groups(names, &selection->locations, plan);
}

void tmill__thread_names_free(tmill__thread_names *names) {
    tmill__pool_free(&names->files);
    free(names->of);
}
