/* Finds each counter's figures for the functions.
 *
 * The profiler has already counted the totals that are read at every enter and leave, exactly and at no extra cost. Its
 * measures serve unless such a counter fell, or a window cuts the time between two samples. Every other counter is
 * swept, and what the sweep finds for single locations replaces the profile's measures, so that CUBE has it too. */
#include "calltree/counter_sweep.h"

#include "model/names.h"

static bool add_counter(const tmill__selection *selection, tmill__counters *counters,
                        const tmill__def_metric_member *member, bool synchronous) {
    const tmill__defs *defs = &selection->trace->defs;
    tmill__spare spare;
    const char *name = tmill__name(defs, TMILL_IS_METRIC_MEMBER, member->self, spare);
    if (!tmill__metric_is_chosen(selection, name)) return true;
    const uint32_t number = tmill__pool_add_text(&counters->names, name);
    if (number == TMILL_ABSENT || !tmill__id_map_put(&counters->of_member, member->self, number)) return false;
    return number < counters->list.count ||
           TMILL_PUSH(counters->list,
                      (tmill__named_counter){.member = member,
                                             .unit = tmill__unit_of_counter(defs, member, &selection->filter->units),
                                             .synchronous = synchronous,
                                             .kind = tmill__declared_kind(member),
                                             .whole = TMILL_NO_FIGURES});
}

bool tmill__list_counters(const tmill__selection *selection, tmill__counters *counters) {
    const tmill__defs *defs = &selection->trace->defs;
    const tmill__def_metric_instance *instance = NULL;
    const tmill__def_metric_class *members = NULL;
    const tmill__def_metric_member *member = NULL;
    tmill__map instantiated = {0}, synchronous = {0}; /* the second says it of each member of a class */
    bool ok = true;
    for (size_t next = 0; ok && (instance = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_INSTANCE, &next));)
        ok = tmill__map_put(&instantiated, instance->metric_class, 0);
    for (size_t next = 0; ok && (members = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_CLASS, &next));) {
        const bool at_edges = members->metric_occurrence != TMILL_OCCURRENCE_ASYNCHRONOUS &&
                              members->recorder_kind != TMILL_RECORDER_ABSTRACT &&
                              tmill__map_get(&instantiated, members->self) == TMILL_ABSENT;
        for (uint64_t i = 0; ok && i < members->count; i++)
            if (tmill__map_get(&synchronous, members->items[i]) != true)
                ok = tmill__map_put(&synchronous, members->items[i], at_edges);
    }
    for (size_t next = 0; ok && (member = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_MEMBER, &next));) {
        const uint32_t at_edges = tmill__map_get(&synchronous, member->self);
        if (at_edges != TMILL_ABSENT) ok = add_counter(selection, counters, member, at_edges);
    }
    tmill__map_free(&instantiated);
    tmill__map_free(&synchronous);
    return ok;
}

void tmill__counters_free(tmill__counters *counters) {
    for (size_t i = 0; i < counters->list.count; i++) free(counters->list.at[i].by_function.at);
    free(counters->list.at);
    tmill__pool_free(&counters->names);
    tmill__id_map_free(&counters->of_member);
    tmill__id_map_free(&counters->function_of);
}

const tmill__figures *tmill__function_figures(const tmill__counters *counters, const tmill__named_counter *counter,
                                              uint32_t region) {
    const uint32_t number = tmill__id_map_get(&counters->function_of, region);
    const tmill__figures *figures = number < counter->by_function.count ? &counter->by_function.at[number] : NULL;
    return figures && figures->least <= figures->most ? figures : NULL;
}

static void judge_counters(const tmill__trace *trace, const tmill__sweep *sweep, tmill__counters *counters) {
    for (size_t at = 0; at < sweep->location_count; at++) {
        for (size_t i = 0; i < sweep->locations[at].series.count; i++) {
            const tmill__swept_series *swept = sweep->locations[at].series.at[i];
            const tmill__series *series = &swept->series;
            tmill__named_counter *counter = &counters->list.at[swept->counter];
            counter->has_samples |= series->has_samples;
            counter->shared |= swept->shared;
            counter->behaviour.steps += series->behaviour.steps;
            counter->behaviour.rises += series->behaviour.rises;
            counter->behaviour.falls += series->behaviour.falls;
            counter->sampled_seconds +=
                (double)(series->last_time - series->first_time) / (double)trace->clock.resolution;
            counter->kind = tmill__kind_of_counter(counter->member, &counter->unit, &counter->behaviour);
        }
    }
}

typedef struct {
    tmill__profile *profile;
    tmill__counters *counters;
    tmill__figures **by_node; /* for each counter, the exclusive figures by node of the present tree; or NULL */
    bool failed;
} folding;

static tmill__figures scaled(const folding *self, const tmill__named_counter *counter, const tmill__figures *raw) {
    const double scale = counter->unit.scale, resolution = (double)self->profile->trace->clock.resolution;
    const bool any = raw->least <= raw->most;
    return (tmill__figures){raw->increase * scale, raw->integral * scale / resolution, raw->time / resolution,
                            any ? raw->least * scale : raw->least, any ? raw->most * scale : raw->most};
}

static void add_to_function(folding *self, tmill__named_counter *counter, uint32_t region,
                            const tmill__figures *figures) {
    tmill__counters *counters = self->counters;
    uint32_t number = tmill__id_map_get(&counters->function_of, region);
    if (number == TMILL_ABSENT)
        self->failed |= !tmill__id_map_put(&counters->function_of, region, number = counters->functions++);
    while (!self->failed && counter->by_function.count <= number)
        self->failed = !TMILL_PUSH(counter->by_function, TMILL_NO_FIGURES);
    if (!self->failed) tmill__add_figures(&counter->by_function.at[number], figures);
}

static void add_to_node(folding *self, const tmill__call_tree *tree, uint32_t counter, uint32_t node,
                        const tmill__figures *figures) {
    if (!self->by_node[counter]) {
        self->by_node[counter] = reallocarray(NULL, tree->nodes.count, sizeof(tmill__figures));
        for (size_t i = 0; self->by_node[counter] && i < tree->nodes.count; i++)
            self->by_node[counter][i] = TMILL_NO_FIGURES;
    }
    self->failed |= !self->by_node[counter];
    if (!self->failed) tmill__add_figures(&self->by_node[counter][node], figures);
}

/* Adds the nodes' figures up the tree and to their functions, in an order that no timing of threads changes. */
static void fold_nodes(folding *self, tmill__call_tree *tree) {
    uint32_t *preorder = tmill__call_tree_order(tree);
    self->failed |= !preorder;
    for (size_t number = 0; number < self->counters->list.count; number++) {
        tmill__figures *figures = self->by_node[number];
        for (size_t place = tree->nodes.count; figures && preorder && --place;) {
            const tmill__node *node = &tree->nodes.at[preorder[place]];
            const tmill__figures *inclusive = &figures[preorder[place]];
            tmill__add_figures(&figures[node->parent], inclusive);
            if (!node->recursive && inclusive->least <= inclusive->most)
                add_to_function(self, &self->counters->list.at[number], node->region, inclusive);
        }
        free(figures);
        self->by_node[number] = NULL;
    }
    free(preorder);
}

/* The named counter that a measure belongs to, or TMILL_ABSENT. */
static uint32_t counter_of_measure(const folding *self, uint32_t measure) {
    if (measure < TMILL_FIRST_COUNTER) return TMILL_ABSENT;
    return tmill__id_map_get(&self->counters->of_member, tmill__measured_counter(self->profile, measure)->member->self);
}

static unsigned part_of_measure(uint32_t measure) { return (measure - TMILL_FIRST_COUNTER) % TMILL_COUNTER_MEASURES; }

/* Marks the counters for which the profile's measures do not serve. True if there is one. */
static bool choose_swept(const folding *self, const tmill__selection *selection) {
    const tmill__profile *profile = self->profile;
    tmill__named_counter *list = self->counters->list.at;
    const bool has_window = selection->filter->has_from || selection->filter->has_until;
    for (size_t i = 0; i < self->counters->list.count; i++)
        list[i].swept = list[i].synchronous || tmill__filters_metrics(selection);
    for (size_t i = 0; !has_window && i < profile->counters.count; i++) {
        const uint32_t number = counter_of_measure(self, tmill__counter_measure(i, TMILL_TOTAL));
        if (number != TMILL_ABSENT && list[number].synchronous &&
            tmill__kind_of_counter(list[number].member, &list[number].unit, &list[number].behaviour) != TMILL_GAUGE)
            list[number].swept = false;
    }
    for (size_t at = 0; at < profile->trace->locations.count; at++) {
        for (size_t i = 0; i < profile->locations[at].measures.count; i++) {
            const uint32_t measure = profile->locations[at].measures.at[i].measure,
                           number = counter_of_measure(self, measure);
            if (number != TMILL_ABSENT && part_of_measure(measure) == TMILL_FALLS) list[number].swept = true;
        }
    }
    bool any = false;
    for (size_t i = 0; i < self->counters->list.count; i++) any |= list[i].swept;
    return any;
}

/* Takes the figures of the counters that are not swept from the profile, and drops the measures of the others. */
static void take_measures(folding *self, const tmill__location *only) {
    tmill__profile *profile = self->profile;
    for (size_t at = 0; at < profile->trace->locations.count; at++) {
        tmill__location_profile *own = &profile->locations[at];
        size_t kept = 0;
        for (size_t i = 0; i < own->measures.count; i++) {
            const tmill__measure measure = own->measures.at[i];
            const uint32_t number = counter_of_measure(self, measure.measure);
            tmill__named_counter *counter = number == TMILL_ABSENT ? NULL : &self->counters->list.at[number];
            if (!counter || !counter->swept) own->measures.at[kept++] = measure;
            if (!counter || counter->swept || (only && only->index != at)) continue;
            const double value = tmill__counted_value(tmill__measured_counter(profile, measure.measure), measure.value);
            const tmill__figures figures = {.increase = value * counter->unit.scale};
            counter->has_samples = true;
            tmill__add_figures(&counter->whole, &figures);
            add_to_node(self, &profile->tree, number, measure.node, &figures);
        }
        own->measures.count = kept;
    }
    for (size_t i = 0; i < self->counters->list.count; i++)
        if (self->by_node[i]) fold_nodes(self, &profile->tree); /* which empties all of them */
}

/* Gives each swept counter an entry among the profile's, and a gauge of power a second one after it for its energy. A
 * total that the profiler counts keeps its entry, and so its type. Returns the entries' numbers, or NULL. */
static uint32_t *list_in_profile(folding *self) {
    tmill__profile *profile = self->profile;
    uint32_t *entries = calloc(self->counters->list.count, sizeof *entries);
    const size_t counted = profile->counters.count;
    for (size_t number = 0; entries && number < self->counters->list.count; number++) {
        const tmill__named_counter *counter = &self->counters->list.at[number];
        tmill__counter entry = {counter->member, TMILL_VALUE_TYPE_DOUBLE, counter->kind == TMILL_GAUGE,
                                .unit = counter->unit};
        size_t place = 0;
        while (place < counted && profile->counters.at[place].member != counter->member) place++;
        if (place < counted) profile->counters.at[place].unit = counter->unit;
        const bool keeps = place < counted && !entry.absolute && !profile->counters.at[place].absolute;
        entries[number] = (uint32_t)(keeps ? place : profile->counters.count);
        if (keeps || !counter->swept) continue;
        self->failed |= !TMILL_PUSH(profile->counters, entry);
        entry =
            (tmill__counter){counter->member, TMILL_VALUE_TYPE_DOUBLE, .unit = {"J", 1, NULL}, .ending = " (energy)"};
        if (counter->kind == TMILL_GAUGE && tmill__is_power(&counter->unit))
            self->failed |= !TMILL_PUSH(profile->counters, entry);
    }
    self->failed |= !entries;
    return entries;
}

/* The profile's node for one of the sweep's. `found` caches them, and `way` has room for the deepest path. */
static uint32_t profile_node(tmill__profile *profile, const tmill__node *nodes, uint32_t node, uint32_t *found,
                             uint32_t *way) {
    size_t count = 0;
    for (uint32_t above = node; above && !found[above]; above = nodes[above].parent) way[count++] = above;
    while (count--)
        found[way[count]] = tmill__profile_child(profile, found[nodes[way[count]].parent], nodes[way[count]].region);
    return found[node];
}

static void add_measures(folding *self, const tmill__swept_series *swept, uint32_t entry, uint32_t location,
                         uint32_t node, const tmill__figures *raw) {
    const tmill__named_counter *counter = &self->counters->list.at[swept->counter];
    tmill__location_profile *own = &self->profile->locations[location];
    const bool is_real = self->profile->counters.at[entry].type == TMILL_VALUE_TYPE_DOUBLE;
    /* In the order of the entry's measures, and then the total of the entry after it. */
    const uint64_t values[] = {
        is_real ? tmill__real_bits(counter->kind == TMILL_GAUGE ? tmill__mean_level(raw) : raw->increase)
                : (uint64_t)llrint(raw->increase),
        1, tmill__real_bits(raw->least), tmill__real_bits(raw->most),
        tmill__real_bits(scaled(self, counter, raw).integral)};
    const unsigned count = counter->kind != TMILL_GAUGE ? 1 : TMILL_COUNTER_MEASURES + tmill__is_power(&counter->unit);
    for (unsigned which = 0; which < count; which++)
        self->failed |= !TMILL_PUSH(
            own->measures, (tmill__measure){node, location, tmill__counter_measure(entry, which), values[which]});
}

/* False if the figures say nothing. A total may have risen at an instant, and then has no extremes. */
static bool settle(const tmill__named_counter *counter, tmill__figures *raw) {
    if (raw->least <= raw->most) return true;
    raw->least = raw->most = 0;
    return counter->kind != TMILL_GAUGE && raw->increase != 0;
}

/* A cell gets its share of a total or an integral, and the extremes that the sensor showed while it ran. */
static void take_cells(folding *self, const tmill__sweep *sweep, const tmill__swept_series *swept, uint32_t entry,
                       uint32_t *found) {
    for (size_t i = 0; i < swept->cells.count && !self->failed; i++) {
        const tmill__path_figures *cell = &swept->cells.at[i];
        tmill__figures raw = cell->figures;
        if (!settle(&self->counters->list.at[swept->counter], &raw)) continue;
        const uint32_t node =
            profile_node(self->profile, sweep->tree.nodes.at, cell->node, found, found + sweep->tree.nodes.count);
        add_measures(self, swept, entry, cell->location, node, &raw);
    }
}

static void take_series(folding *self, const tmill__sweep *sweep, const tmill__swept_series *swept, uint32_t entry,
                        uint32_t *found) {
    tmill__named_counter *counter = &self->counters->list.at[swept->counter];
    const tmill__node *nodes = sweep->tree.nodes.at;
    const bool in_calls = swept->is_own && counter->synchronous; /* as the profiler counts it */
    if (!swept->series.has_samples) return;
    tmill__figures figures = scaled(self, counter, &swept->series.whole);
    if (!in_calls) tmill__add_figures(&counter->whole, &figures);
    for (size_t i = 0; i < swept->series.paths.count && !self->failed; i++) {
        const tmill__path_figures *path = &swept->series.paths.at[i];
        tmill__figures raw = path->figures;
        if (!settle(counter, &raw)) continue;
        figures = scaled(self, counter, &raw);
        if (in_calls) tmill__add_figures(&counter->whole, &figures);
        if (!swept->location) {
            add_to_function(self, counter, nodes[path->node].region, &figures);
            continue;
        }
        add_to_node(self, &sweep->tree, swept->counter, path->node, &figures);
        add_measures(self, swept, entry, (uint32_t)swept->location->index,
                     profile_node(self->profile, nodes, path->node, found, found + sweep->tree.nodes.count), &raw);
    }
}

static void take_sweep(folding *self, tmill__sweep *sweep) {
    judge_counters(self->profile->trace, sweep, self->counters);
    uint32_t *entries = list_in_profile(self), *found = calloc(2 * sweep->tree.nodes.count + 1, sizeof *found);
    self->failed |= !found;
    for (size_t at = 0; entries && found && at < sweep->location_count; at++) {
        const tmill__swept_location *own = &sweep->locations[at];
        for (size_t i = 0; i < own->series.count && !self->failed; i++) {
            const tmill__swept_series *swept = own->series.at[i];
            take_series(self, sweep, swept, entries[swept->counter], found);
            take_cells(self, sweep, swept, entries[swept->counter], found);
        }
    }
    if (sweep->location_count) fold_nodes(self, &sweep->tree);
    free(entries);
    free(found);
}

/* Whether it is known beforehand which counters are swept, and the profile is of the very calls that the sweep reads.
 */
static bool takes_one_scan(const tmill__run *run, tmill__profile_options options, const tmill__location *only,
                           const tmill__counters *counters) {
    for (size_t i = 0; i < counters->list.count; i++)
        if (counters->list.at[i].synchronous) return false;
    return counters->list.count && tmill__filters_metrics(run->selection) && !run->selection->cuts_calls &&
           !run->rank_group && !only && !options.event_counts;
}

/* With a profiler, this also fills the profile. */
static tmill_status add_counters(const tmill__run *run, const tmill__location *only, tmill__profiler *profiler,
                                 folding *self, tmill_error *err) {
    const tmill__selection *selection = run->selection;
    tmill__profile *profile = self->profile;
    self->by_node = calloc(self->counters->list.count, sizeof(tmill__figures *));
    if (!self->by_node) return tmill__no_memory(err);
    const bool sweeps = choose_swept(self, selection);
    tmill__locations calling = {0};
    for (size_t i = 0; sweeps && i < selection->locations.count; i++) {
        const tmill__location *whole = &profile->trace->locations.at[selection->locations.at[i]->index];
        if (tmill__has_calls(whole) && (!only || only == whole)) self->failed |= !TMILL_PUSH(calling, whole);
    }
    tmill__sweep sweep = {0};
    const tmill_status status =
        sweeps && !self->failed && selection->from <= selection->until
            ? tmill__sweep_counters(run, self->counters, &calling, &profile->aliases, profiler, &sweep, err)
            : TMILL_OK;
    if (status == TMILL_OK) {
        take_measures(self, only);
        take_sweep(self, &sweep);
    }
    tmill__sweep_free(&sweep);
    free(calling.at);
    free(self->by_node);
    return status == TMILL_OK && self->failed ? tmill__no_memory(err) : status;
}

tmill_status tmill__profile_with_counters(const tmill__run *run, tmill__profile_options options,
                                          const tmill__location *only, tmill__profile *profile,
                                          tmill__counters *counters, tmill_error *err) {
    folding self = {.profile = profile, .counters = counters};
    const bool leads = tmill__is_leader(run->rank_group),
               listed = !leads || tmill__list_counters(run->selection, counters);
    if (!listed || !takes_one_scan(run, options, only, counters)) {
        const tmill_status status = tmill__profile_fill(run, options, profile, err);
        if (status == TMILL_OK && !listed) return tmill__no_memory(err);
        return status == TMILL_OK && counters->list.count ? add_counters(run, only, NULL, &self, err) : status;
    }
    if (!tmill__profile_init(profile, run->selection->trace)) return tmill__no_memory(err);
    profile->threads = run->threads;
    tmill__profiler profiler;
    tmill_status status = tmill__profiler_init(&profiler, profile, run->selection, options)
                              ? add_counters(run, NULL, &profiler, &self, err)
                              : tmill__no_memory(err);
    if (status == TMILL_OK && options.wall_times && !tmill__profile_find_wall_times(profile))
        status = tmill__no_memory(err);
    tmill__profiler_free(&profiler);
    return status;
}
