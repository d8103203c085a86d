#include "engine/selection.h"

#include "base/text.h"
#include "model/counter_rule.h"
#include "model/names.h"

enum { NAMES_SHOWN = 40 };

void tmill__filter_free(tmill__filter *filter) {
    tmill__pool_free(&filter->processes);
    tmill__pool_free(&filter->metrics);
    tmill__pool_free(&filter->exclusions);
    free(filter->step_function);
    tmill__pool_free(&filter->units);
}

const char *tmill__shown_pattern(const char *pattern) {
    return !strcmp(pattern, TMILL_MPI_PATTERN) ? "mpi*" : !strcmp(pattern, TMILL_HIP_PATTERN) ? "hip*" : pattern;
}

static bool holds(const tmill__pool *pool, const char *name) {
    return tmill__pool_find(pool, name, strlen(name)) != TMILL_ABSENT;
}

bool tmill__metric_is_chosen(const tmill__selection *selection, const char *name) {
    const tmill__pool *wanted = &selection->filter->metrics;
    for (uint32_t i = 0; selection->filter->metric_patterns && i < tmill__pool_count(wanted); i++)
        if (tmill__name_matches(tmill__pool_text(wanted, i), name)) return true;
    return !tmill__filters_metrics(selection) || holds(wanted, name);
}

static bool warn(tmill__selection *selection, const char *what, const char *wanted, const tmill__pool *names) {
    tmill__buffer line = {0};
    uint32_t count = tmill__pool_count(names);
    tmill__buffer_format(&line, "no %s matches ", what);
    tmill__add_quoted(&line, wanted);
    tmill__buffer_text(&line, count ? "; the trace has " : "; the trace has none");
    for (uint32_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        if (i) tmill__buffer_text(&line, ", ");
        tmill__add_quoted(&line, tmill__pool_text(names, i));
    }
    if (count > NAMES_SHOWN) tmill__buffer_format(&line, " and %u more", count - NAMES_SHOWN);
    bool ok = tmill__pool_add_text(&selection->warnings, tmill__buffer_string(&line)) != TMILL_ABSENT && !line.failed;
    free(line.at);
    return ok;
}

static bool warn_of_absent(tmill__selection *selection, const char *what, const tmill__pool *wanted,
                           const tmill__pool *names) {
    for (uint32_t i = 0; i < tmill__pool_count(wanted); i++)
        if (!holds(names, tmill__pool_text(wanted, i)) && !warn(selection, what, tmill__pool_text(wanted, i), names))
            return false;
    return true;
}

static bool select_locations(tmill__selection *selection, tmill__pool *names) {
    const tmill__pool *wanted = &selection->filter->processes;
    for (size_t i = 0; i < selection->trace->locations.count; i++) {
        const tmill__location *location = &selection->trace->locations.at[i];
        if (tmill__pool_count(wanted)) {
            tmill__spare spare;
            const char *name = tmill__group_name(selection->trace, location, spare);
            if (tmill__pool_add_text(names, name) == TMILL_ABSENT) return false;
            if (!holds(wanted, name)) continue;
        }
        if (!TMILL_PUSH(selection->locations, location)) return false;
    }
    return warn_of_absent(selection, "process", wanted, names);
}

static bool narrow_locations(tmill__selection *selection, tmill__pool *names) {
    const tmill__format *format = selection->trace->format;
    if (selection->trace->has_stacks) return true; /* no chunk holds what unwinding has to know */
    if (!format->narrow || (!selection->filter->has_from && !selection->filter->has_until)) return true;
    selection->narrowed = calloc(selection->locations.count + 1, sizeof *selection->narrowed);
    for (size_t i = 0; selection->narrowed && i < selection->locations.count; i++) {
        selection->narrowed[i] = *selection->locations.at[i];
        format->narrow(selection->trace, selection->from, selection->until, &selection->narrowed[i]);
        selection->locations.at[i] = &selection->narrowed[i];
    }
    return selection->narrowed;
}

static bool select_metrics(tmill__selection *selection, tmill__pool *names) {
    const tmill__defs *defs = &selection->trace->defs;
    for (size_t place = 0; tmill__filters_metrics(selection) && place < defs->list.count; place++) {
        if (tmill__record_space(&tmill__definitions[defs->list.at[place].kind]) != TMILL_IS_METRIC) continue;
        uint64_t metric = *(const uint64_t *)tmill__defs_at(defs, place);
        const tmill__def_metric_class *members = tmill__defs_metric_class(defs, metric);
        for (uint64_t i = 0; members && i < members->count; i++) {
            tmill__spare spare;
            const char *name = tmill__sample_name(defs, metric, i, spare);
            if (tmill__pool_add_text(names, name) == TMILL_ABSENT) return false;
            if (tmill__metric_is_chosen(selection, name) && !tmill__id_map_put(&selection->metrics, metric, 0))
                return false;
        }
    }
    for (uint32_t i = 0; i < tmill__pool_count(&selection->filter->metrics); i++) {
        const char *wanted = tmill__pool_text(&selection->filter->metrics, i);
        bool matched = holds(names, wanted);
        for (uint32_t k = 0; selection->filter->metric_patterns && !matched && k < tmill__pool_count(names); k++)
            matched = tmill__name_matches(wanted, tmill__pool_text(names, k));
        if (!matched && !warn(selection, "metric", wanted, names)) return false;
    }
    return true;
}

static bool exclude_regions(tmill__selection *selection, tmill__pool *names) {
    const tmill__defs *defs = &selection->trace->defs;
    const tmill__pool *patterns = &selection->filter->exclusions;
    for (uint32_t i = 0; i < tmill__pool_count(patterns); i++) {
        const char *pattern = tmill__pool_text(patterns, i);
        const tmill__def_region *region = NULL;
        bool matched = false;
        for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
            tmill__spare spare;
            const char *name = tmill__name(defs, TMILL_IS_REGION, region->self, spare);
            if (tmill__pool_add_text(names, name) == TMILL_ABSENT) return false;
            /* C++ names are full of [ and *, so a name also matches itself. */
            if (!tmill__name_matches(pattern, name)) continue;
            if (!tmill__id_map_put(&selection->excluded, region->self, 0)) return false;
            matched = selection->cuts_calls = true;
        }
        if (!matched && !warn(selection, "region", tmill__shown_pattern(pattern), names)) return false;
    }
    return true;
}

tmill_status tmill__select(tmill__selection *selection, tmill__trace *trace, const tmill__filter *filter,
                           tmill_error *err) {
    static bool (*const phases[])(tmill__selection *, tmill__pool *) = {select_locations, narrow_locations,
                                                                        select_metrics, exclude_regions};
    *selection = (tmill__selection){.trace = trace, .filter = filter, .until = UINT64_MAX};
    selection->cuts_calls = filter->has_from || filter->has_until;
    if (filter->has_from) selection->from = tmill__first_tick_at(&trace->clock, filter->from_ns);
    if (filter->has_until) {
        uint64_t after = tmill__first_tick_at(&trace->clock, filter->until_ns + 1);
        if (after) selection->until = after - 1;
        if (!after) selection->from = UINT64_MAX, selection->until = 0;
    }
    for (size_t i = 0; i < TMILL_COUNT(phases); i++) {
        tmill__pool names = {0};
        bool ok = phases[i](selection, &names);
        tmill__pool_free(&names);
        if (!ok) return tmill__no_memory(err);
    }
    return TMILL_OK;
}

tmill__selection tmill__select_whole(tmill__trace *trace) {
    static const tmill__filter none;
    return (tmill__selection){.trace = trace, .filter = &none, .until = UINT64_MAX};
}

void tmill__keep_attributes(tmill__selection *selection) {
    selection->keeps_attributes = tmill__defs_next(&selection->trace->defs, TMILL_DEF_ATTRIBUTE, &(size_t){0});
}

static int by_location_id(const void *id, const void *location) {
    return TMILL_ORDER(*(const uint64_t *)id, (*(const tmill__location *const *)location)->id);
}

bool tmill__selects_location(const tmill__selection *selection, uint64_t id) {
    const tmill__locations *all = &selection->locations;
    return all->count && bsearch(&id, all->at, all->count, sizeof(const tmill__location *), by_location_id);
}

void tmill__selection_free(tmill__selection *selection) {
    free(selection->locations.at);
    free(selection->narrowed);
    tmill__id_map_free(&selection->excluded);
    tmill__id_map_free(&selection->metrics);
    tmill__pool_free(&selection->warnings);
}
