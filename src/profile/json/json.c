/* otf-profiler's JSON, and our summary after it. */
#include "profile/json/parts.h"

#include "model/names.h"
#include "profile/json/accumulators.h"

#include <strings.h>

static bool names_job_id(const char *name) {
    return name && strcasestr(name, "job") && !strcasecmp(name + strlen(name) - 2, "id");
}

uint64_t tmill__job_id(const tmill__defs *defs) {
    for (size_t place = 0; place < defs->list.count; place++) {
        unsigned kind = defs->list.at[place].kind;
        const tmill__def_archive_property *own = tmill__defs_at(defs, place);
        const tmill__def_location_property *property = tmill__defs_at(defs, place); /* the three have one layout */
        const char *text = NULL;
        if (kind == TMILL_DEF_ARCHIVE_PROPERTY && names_job_id(tmill__defs_text(defs, own->name)))
            text = tmill__defs_text(defs, own->value);
        if ((kind == TMILL_DEF_SYSTEM_TREE_NODE_PROPERTY || kind == TMILL_DEF_LOCATION_GROUP_PROPERTY ||
             kind == TMILL_DEF_LOCATION_PROPERTY) &&
            names_job_id(tmill__defs_string(defs, property->name))) {
            if (property->type < TMILL_VALUE_TYPE_FLOAT) return property->value;
            if (property->type == TMILL_VALUE_TYPE_STRING) text = tmill__defs_string(defs, property->value);
        }
        if (text && *text >= '0' && *text <= '9') return strtoull(text, NULL, 10);
    }
    return 0;
}

static void add_system(tmill__json *json, const tmill__profile_view *view) {
    const tmill__trace *trace = view->profile->trace;
    const tmill__defs *defs = &trace->defs;
    const tmill__locations *chosen = &view->selection->locations;
    const tmill__def_system_tree_node *node = NULL;
    tmill__map groups = {0};
    size_t next = 0, nodes = 0, threads = 0;
    const tmill__def_archive *archive = tmill__defs_next(defs, TMILL_DEF_ARCHIVE, &next);
    for (next = 0; (node = tmill__defs_next_distinct(defs, TMILL_DEF_SYSTEM_TREE_NODE, &next));) {
        const char *class_name = tmill__defs_string(defs, node->class_name);
        nodes += class_name && (!strcmp(class_name, "node") || !strcmp(class_name, "nodecard"));
    }
    const tmill__def_location_group *group = NULL;
    for (next = 0;
         chosen->count == trace->locations.count && (group = tmill__defs_next(defs, TMILL_DEF_LOCATION_GROUP, &next));)
        json->sink->text.failed |= !tmill__map_put(&groups, group->self, 0);
    for (size_t i = 0; i < chosen->count; i++) {
        threads += tmill__is_in_system_tree(defs, chosen->at[i]);
        if (tmill__defs_find(defs, TMILL_DEF_LOCATION_GROUP, chosen->at[i]->def->location_group))
            json->sink->text.failed |= !tmill__map_put(&groups, chosen->at[i]->def->location_group, 0);
    }
    tmill__json_open(json, "Trace", '{');
    tmill__json_text(json, "FileName", view->file_name);
    tmill__json_unsigned(json, "Id", archive ? archive->trace_id : 0);
    tmill__json_close(json, '}');
    tmill__json_unsigned(json, "JobId", tmill__job_id(defs));
    tmill__json_unsigned(json, "NodeCount", nodes);
    tmill__json_unsigned(json, "ProcessCount", groups.count);
    tmill__json_unsigned(json, "ThreadCount", threads);
    tmill__json_unsigned(json, "TimerResolution", trace->clock.resolution);
    tmill__map_free(&groups);
}

static void add_counters(tmill__json *json, const tmill__profile *profile, const tmill__counter_totals *totals) {
    tmill__named_sums accumulators = {0};
    for (size_t i = 0; i < profile->counters.count; i++) {
        const tmill__counter *counter = &profile->counters.at[i];
        tmill__spare spare;
        if (totals[i].seen[TMILL_TOTAL] && !counter->absolute && counter->type == TMILL_VALUE_TYPE_UINT64)
            *tmill__accumulator_row(&accumulators, tmill__name(&profile->trace->defs, TMILL_IS_METRIC_MEMBER,
                                                               counter->member->self, spare)) +=
                totals[i].values[TMILL_TOTAL];
    }
    tmill__accumulators_sort(&accumulators);
    tmill__json_open(json, "HardwareCounters", '[');
    for (size_t i = 0; i < accumulators.rows.count; i++) {
        tmill__json_text(json, NULL, tmill__pool_text(&accumulators.names, accumulators.rows.at[i].name));
        tmill__json_unsigned(json, NULL, accumulators.rows.at[i].values[0]);
    }
    tmill__json_close(json, ']');
    tmill__accumulators_end(&accumulators, json);
}

typedef struct {
    uint64_t parallel, serial, calls;
} region_times;

static region_times add_paradigms(tmill__json *json, const tmill__profile *profile) {
    enum { VISITS, TIME, MESSAGE_BYTES, MESSAGES, COLLECTIVE_BYTES, COLLECTIVES };
    static const uint8_t columns[] = {MESSAGES,    MESSAGES,    MESSAGE_BYTES,    MESSAGE_BYTES,
                                      COLLECTIVES, COLLECTIVES, COLLECTIVE_BYTES, COLLECTIVE_BYTES};
    static const char *const time_names[] = {"Count", "Time", NULL}, *const byte_names[] = {"Bytes", "Count", NULL};
    tmill__named_sums accumulators = {0};
    region_times times = {0};
    tmill__totals *all = tmill__total_nodes(profile, NULL);
    json->sink->text.failed |= !all;
    for (size_t node = 0; all && node < profile->tree.nodes.count; node++) {
        size_t first = profile->first_measure[node], end = profile->first_measure[node + 1];
        while (!node && first < end && profile->measures[first]->measure >= TMILL_COUNT(columns)) first++;
        if (!node && first == end) continue;
        tmill__totals totals = all[node];
        uint64_t *row = tmill__accumulator_row(&accumulators, tmill__node_paradigm(profile, node)),
                 *time = totals.locations > 1 ? &times.parallel : &times.serial;
        row[VISITS] += totals.calls;
        row[TIME] = tmill__add_ticks(row[TIME], totals.exclusive.max);
        *time = tmill__add_ticks(*time, totals.exclusive.max);
        times.calls += totals.calls;
        for (size_t i = first; i < end; i++)
            if (profile->measures[i]->measure < TMILL_COUNT(columns))
                row[columns[profile->measures[i]->measure]] += profile->measures[i]->value;
    }
    tmill__accumulators_sort(&accumulators);
    tmill__add_sums(json, "Functions", &accumulators, VISITS, time_names, true);
    tmill__add_sums(json, "Messages", &accumulators, MESSAGE_BYTES, byte_names, false);
    tmill__add_sums(json, "CollectiveOperations", &accumulators, COLLECTIVE_BYTES, byte_names, false);
    tmill__accumulators_end(&accumulators, json);
    free(all);
    return times;
}

void tmill__write_profile_json(const tmill__profile_view *view, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    tmill__json json = {.sink = sink};
    tmill__counter_totals *counters = tmill__total_counters(profile, NULL);
    sink->text.failed |= !counters;
    if (!counters) return;
    tmill__json_open(&json, NULL, '{');
    add_system(&json, view);
    add_counters(&json, profile, counters);
    region_times times = add_paradigms(&json, profile);
    tmill__add_io_json(&json, profile);
    tmill__json_unsigned(&json, "ParallelRegionTime", times.parallel);
    tmill__json_unsigned(&json, "SerialRegionTime", times.serial);
    tmill__json_unsigned(&json, "TotalFunctions", profile->tree.nodes.count - 1);
    tmill__json_unsigned(&json, "TotalCalls", times.calls);
    tmill__add_summary_json(&json, view, counters);
    tmill__json_close(&json, '}');
    free(counters);
}
