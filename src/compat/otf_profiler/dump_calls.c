/* A dump's `call_tree`, and the `visits` and `measures` that complete it. Those name a call path by its place in the
 * tree, from 1; 0 is outside any call. */
#include "compat/otf_profiler/dump_parts.h"

#include <inttypes.h>

/* The measures before TMILL_IO_OPERATIONS, in their order. */
static const char *const traffic_groups[] = {"m_data", "c_data"};
static const char *const traffic_keys[] = {"count_send", "count_recv", "bytes_send", "bytes_recv"};
enum { GROUP_SIZE = TMILL_COUNT(traffic_keys), MEASURE_NAMES = TMILL_FIRST_COUNTER + TMILL_COUNTER_MEASURES };

static const char *const measure_names[MEASURE_NAMES] = {
    [TMILL_SENDS] = "sends",
    [TMILL_RECEIVES] = "receives",
    [TMILL_BYTES_SENT] = "bytes_sent",
    [TMILL_BYTES_RECEIVED] = "bytes_received",
    [TMILL_COLLECTIVE_SENDS] = "collective_sends",
    [TMILL_COLLECTIVE_RECEIVES] = "collective_receives",
    [TMILL_COLLECTIVE_BYTES_SENT] = "collective_bytes_sent",
    [TMILL_COLLECTIVE_BYTES_RECEIVED] = "collective_bytes_received",
    [TMILL_IO_OPERATIONS] = "io_operations",
    [TMILL_IO_BYTES_READ] = "io_bytes_read",
    [TMILL_IO_BYTES_WRITTEN] = "io_bytes_written",
    [TMILL_FIRST_COUNTER + TMILL_TOTAL] = "total",
    [TMILL_FIRST_COUNTER + TMILL_SAMPLES] = "samples",
    [TMILL_FIRST_COUNTER + TMILL_LEAST] = "least",
    [TMILL_FIRST_COUNTER + TMILL_GREATEST] = "greatest",
};

/* All visits, by node and then location, and NULL after them; for the caller to free. NULL without memory. */
static const tmill__visits **visits_by_node(const tmill__profile *profile) {
    const tmill__visits **all = calloc(profile->first_visits[profile->tree.nodes.count] + 1, sizeof(void *));
    size_t *placed = all ? calloc(profile->tree.nodes.count, sizeof *placed) : NULL;
    if (!placed) return free(all), NULL;
    for (size_t at = 0; at < profile->trace->locations.count; at++)
        for (size_t i = 0; i < profile->locations[at].visits.count; i++) {
            const tmill__visits *visits = &profile->locations[at].visits.at[i];
            all[profile->first_visits[visits->node] + placed[visits->node]++] = visits;
        }
    free(placed);
    return all;
}

static int visits_order(const void *location, const void *entry) {
    return TMILL_ORDER(*(const uint32_t *)location, (*(const tmill__visits *const *)entry)->location);
}

static int measure_order(const void *key, const void *entry) {
    const tmill__measure *a = key, *b = *(const tmill__measure *const *)entry;
    return a->location != b->location ? TMILL_ORDER(a->location, b->location) : TMILL_ORDER(a->measure, b->measure);
}

/* Both searches return NULL if the location has no such entry. */
static const tmill__visits **find_visits(const tmill__profile *profile, const tmill__visits **all, uint32_t node,
                                         uint32_t location) {
    size_t first = profile->first_visits[node], count = profile->first_visits[node + 1] - first;
    return count ? bsearch(&location, all + first, count, sizeof(void *), visits_order) : NULL;
}

static const tmill__measure *find_measure(const tmill__profile *profile, const tmill__visits *visits,
                                          uint32_t measure) {
    size_t first = profile->first_measure[visits->node], count = profile->first_measure[visits->node + 1] - first;
    tmill__measure key = {.location = visits->location, .measure = measure};
    const tmill__measure **found =
        count ? bsearch(&key, profile->measures + first, count, sizeof(void *), measure_order) : NULL;
    return found ? *found : NULL;
}

/* The counters' totals with the children's included: a row for each of the profile's visits. NULL without memory. */
static uint64_t *inclusive_totals(const tmill__profile *profile, const tmill__visits **all) {
    size_t rows = profile->first_visits[profile->tree.nodes.count], width = profile->counters.count;
    uint64_t *totals = calloc(rows * width + 1, sizeof *totals);
    for (size_t row = totals && width ? rows : 0; row--;) {
        const tmill__visits *visits = all[row];
        const tmill__visits **parent =
            find_visits(profile, all, profile->tree.nodes.at[visits->node].parent, visits->location);
        for (size_t i = 0; i < width; i++) {
            uint32_t measure = tmill__counter_measure(i, TMILL_TOTAL);
            const tmill__measure *own = find_measure(profile, visits, measure);
            uint64_t *total = &totals[row * width + i];
            if (own) tmill__measure_add(profile, measure, total, own->value);
            if (parent) tmill__measure_add(profile, measure, &totals[(size_t)(parent - all) * width + i], *total);
        }
    }
    return totals;
}

static void write_bits(tmill__json *json, const char *key, uint64_t bits) {
    tmill__json_open(json, key, '{');
    tmill__json_unsigned(json, "u", bits);
    tmill__json_signed(json, "s", (int64_t)bits);
    tmill__json_real(json, "d", tmill__real(bits));
    tmill__json_close(json, '}');
}

static void write_counters(tmill__json *json, const tmill__profile *profile, const tmill__visits *visits,
                           const uint64_t *inclusive) {
    tmill__id_key key;
    tmill__json_open(json, "metrics", '[');
    for (size_t i = 0; i < profile->counters.count; i++) {
        const tmill__counter *counter = &profile->counters.at[i];
        const tmill__measure *own = find_measure(profile, visits, tmill__counter_measure(i, TMILL_TOTAL));
        if (counter->absolute || (!own && !inclusive[i])) continue;
        tmill__json_open(json, tmill__dump_open_id(json, counter->member->self, key), '{');
        tmill__json_unsigned(json, "MetricDataType", tmill__dump_type(counter->type));
        write_bits(json, "data_incl", inclusive[i]);
        write_bits(json, "data_excl", own ? own->value : 0);
        tmill__json_close(json, '}');
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

static void write_node_data(tmill__json *json, const tmill__profile *profile, const tmill__visits *visits,
                            const uint64_t *inclusive) {
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "location_id", profile->trace->locations.at[visits->location].id);
    tmill__json_open(json, "f_data", '{');
    tmill__json_unsigned(json, "count", visits->count);
    tmill__json_unsigned(json, "incl_time", visits->inclusive);
    tmill__json_unsigned(json, "excl_time", visits->exclusive);
    tmill__json_close(json, '}');
    for (uint32_t group = 0; group < TMILL_COUNT(traffic_groups); group++) {
        tmill__json_open(json, traffic_groups[group], '{');
        for (uint32_t i = 0; i < GROUP_SIZE; i++) {
            const tmill__measure *measure = find_measure(profile, visits, group * GROUP_SIZE + i);
            tmill__json_unsigned(json, traffic_keys[i], measure ? measure->value : 0);
        }
        tmill__json_close(json, '}');
    }
    write_counters(json, profile, visits, inclusive);
    tmill__json_close(json, '}');
}

static void open_node(tmill__json *json, const tmill__profile *profile, const tmill__visits **all, uint32_t node,
                      const uint64_t *inclusive) {
    uint32_t parent = profile->tree.nodes.at[node].parent;
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "region_id", profile->tree.nodes.at[node].region);
    if (parent)
        tmill__json_unsigned(json, "parent", profile->tree.nodes.at[parent].region);
    else
        tmill__json_null(json, "parent");
    tmill__json_open(json, "node_data", '[');
    for (size_t i = profile->first_visits[node]; i < profile->first_visits[node + 1] && tmill__sink_pass(json->sink);
         i++)
        write_node_data(json, profile, all[i], inclusive + i * profile->counters.count);
    tmill__json_close(json, ']');
    tmill__json_open(json, "children", '[');
}

static void close_node(tmill__json *json, const tmill__profile *profile, uint32_t node) {
    bool has[TMILL_COUNT(traffic_groups)] = {0};
    for (size_t i = profile->first_measure[node]; i < profile->first_measure[node + 1]; i++)
        if (profile->measures[i]->measure < TMILL_IO_OPERATIONS) has[profile->measures[i]->measure / GROUP_SIZE] = true;
    tmill__json_close(json, ']');
    tmill__json_flag(json, "has_p2p", has[0]);
    tmill__json_flag(json, "has_collop", has[1]);
    tmill__json_close(json, '}');
}

void tmill__dump_write_calls(tmill__json *json, const tmill__profile *profile) {
    const tmill__node *nodes = profile->tree.nodes.at;
    const tmill__visits **all = visits_by_node(profile);
    uint64_t *inclusive = all ? inclusive_totals(profile, all) : NULL;
    json->sink->text.failed |= !inclusive;
    tmill__json_open(json, "call_tree", '{');
    tmill__json_open(json, "root_nodes", '[');
    for (uint32_t node = 1; inclusive && node < profile->tree.nodes.count && tmill__sink_pass(json->sink); node++) {
        open_node(json, profile, all, node, inclusive);
        for (uint32_t at = node; at && nodes[at].end == node + 1 && tmill__sink_pass(json->sink); at = nodes[at].parent)
            close_node(json, profile, at);
    }
    tmill__json_close(json, ']');
    tmill__json_close(json, '}');
    free(inclusive);
    free(all);
}

/* NULL for a measure that is no counter's. */
static const tmill__counter *counter_of(const tmill__profile *profile, uint32_t measure) {
    if (measure < TMILL_FIRST_COUNTER) return NULL;
    return &profile->counters.at[(measure - TMILL_FIRST_COUNTER) / TMILL_COUNTER_MEASURES];
}

/* In the call tree, 0 means that there is no such measure. */
static bool is_in_call_tree(const tmill__profile *profile, const tmill__visits **all, const tmill__measure *measure) {
    const tmill__counter *counter = counter_of(profile, measure->measure);
    return measure->value && (counter ? !counter->absolute : measure->measure < TMILL_IO_OPERATIONS) &&
           find_visits(profile, all, measure->node, measure->location);
}

static void open_detail(tmill__json *json, const tmill__profile *profile, uint32_t node, uint32_t location) {
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "call_path", node);
    tmill__json_unsigned(json, "location_id", profile->trace->locations.at[location].id);
}

void tmill__dump_write_call_details(tmill__json *json, const tmill__profile *profile) {
    const tmill__visits **all = visits_by_node(profile);
    json->sink->text.failed |= !all;
    if (!all) return;
    tmill__json_open(json, "visits", '[');
    for (size_t i = 0; all[i] && tmill__sink_pass(json->sink); i++) {
        const tmill__visits *visits = all[i];
        open_detail(json, profile, visits->node, visits->location);
        tmill__json_unsigned(json, "min_time", visits->min);
        tmill__json_unsigned(json, "max_time", visits->max);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_open(json, "measures", '[');
    for (size_t i = 0; i < profile->first_measure[profile->tree.nodes.count] && tmill__sink_pass(json->sink); i++) {
        const tmill__measure *measure = profile->measures[i];
        const tmill__counter *counter = counter_of(profile, measure->measure);
        size_t name =
            measure->measure - (counter ? (size_t)(counter - profile->counters.at) * TMILL_COUNTER_MEASURES : 0);
        if (is_in_call_tree(profile, all, measure)) continue;
        open_detail(json, profile, measure->node, measure->location);
        if (counter) tmill__json_unsigned(json, "metric_id", counter->member->self);
        tmill__json_text(json, "measure", measure_names[name]);
        tmill__json_unsigned(json, "bits", measure->value);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    free(all);
}

typedef struct {
    tmill__dump *dump;
    tmill__profile *profile;
    TMILL_ARRAY(uint32_t) nodes; /* by call path */
    tmill__map visits;           /* call path << 32 | location -> the place in that location's visits */
} call_reader;

static bool read_location(const call_reader *self, const tmill__dump_value *item, uint32_t *index) {
    uint64_t id = tmill__item_unsigned(item, "location_id", UINT64_MAX);
    const tmill__location *location = tmill__trace_location(self->dump->trace, id);
    if (location)
        *index = (uint32_t)location->index;
    else
        tmill__item_fail(item, "location_id", "the system has no location %" PRIu64, id);
    return self->dump->status == TMILL_OK;
}

/* TMILL_ABSENT for a metric that is not one of the profile's counters. */
static uint32_t counter_total(const call_reader *self, const tmill__dump_value *item, uint64_t id) {
    for (size_t i = 0; i < self->profile->counters.count; i++)
        if (self->profile->counters.at[i].member->self == id) return tmill__counter_measure(i, TMILL_TOTAL);
    if (!tmill__defs_find(&self->dump->trace->defs, TMILL_DEF_METRIC_MEMBER, id))
        tmill__item_fail(item, NULL, "Definitions has no metric %" PRIu64, id);
    return TMILL_ABSENT;
}

static void add_measure(call_reader *self, tmill__measure measure) {
    tmill__dump_allocated(self->dump, TMILL_PUSH(self->profile->locations[measure.location].measures, measure));
}

static void read_counters(call_reader *self, const tmill__dump_value *item, const tmill__visits *visits) {
    tmill__dump_value list = tmill__item_member(item, "metrics");
    for (tmill__dump_value each = {0}; tmill__item_next(&list, &each);) {
        uint64_t id = 0;
        tmill__dump_value values = tmill__item_by_id(&each, UINT32_MAX, &id),
                          own = tmill__item_member(&values, "data_excl");
        uint64_t bits = tmill__item_unsigned(&own, "u", UINT64_MAX);
        uint32_t measure = counter_total(self, &values, id);
        /* The original differences even an absolute counter, which leaves nothing of use. */
        if (bits && measure != TMILL_ABSENT && !counter_of(self->profile, measure)->absolute)
            add_measure(self, (tmill__measure){visits->node, visits->location, measure, bits});
    }
}

static void read_node_data(call_reader *self, const tmill__dump_value *item, uint64_t path) {
    tmill__visits visits = {.node = self->nodes.at[path]};
    if (!read_location(self, item, &visits.location)) return;
    tmill__location_profile *location = &self->profile->locations[visits.location];
    tmill__dump_value times = tmill__item_member(item, "f_data");
    visits.count = tmill__item_unsigned(&times, "count", UINT64_MAX);
    visits.inclusive = tmill__item_unsigned(&times, "incl_time", UINT64_MAX);
    visits.exclusive = tmill__item_unsigned(&times, "excl_time", UINT64_MAX);
    tmill__dump_allocated(
        self->dump, tmill__map_put(&self->visits, path << 32 | visits.location, (uint32_t)location->visits.count) &&
                        TMILL_PUSH(location->visits, visits));
    for (uint32_t group = 0; group < TMILL_COUNT(traffic_groups); group++) {
        tmill__dump_value traffic = tmill__item_member(item, traffic_groups[group]);
        for (uint32_t i = 0; i < GROUP_SIZE; i++) {
            uint64_t value = tmill__item_unsigned(&traffic, traffic_keys[i], UINT64_MAX);
            if (value) add_measure(self, (tmill__measure){visits.node, visits.location, group * GROUP_SIZE + i, value});
        }
    }
    read_counters(self, item, &visits);
}

/* The parser's limit on nesting bounds the recursion. */
static void read_nodes(call_reader *self, const tmill__dump_value *list, uint32_t parent) {
    for (tmill__dump_value each = {0}; tmill__item_next(list, &each);) {
        uint32_t region = (uint32_t)tmill__item_unsigned(&each, "region_id", UINT32_MAX);
        uint32_t node = tmill__profile_child(self->profile, parent, tmill__profile_region(self->profile, region));
        if (!tmill__dump_allocated(self->dump, !self->profile->failed && TMILL_PUSH(self->nodes, node))) return;
        tmill__dump_value data = tmill__item_member(&each, "node_data"),
                          children = tmill__item_member(&each, "children");
        for (tmill__dump_value entry = {0}; tmill__item_next(&data, &entry);)
            read_node_data(self, &entry, self->nodes.count - 1);
        read_nodes(self, &children, node);
    }
}

static void read_extremes(call_reader *self, const tmill__dump_value *item) {
    uint64_t path = tmill__item_unsigned(item, "call_path", self->nodes.count - 1);
    uint32_t location = 0;
    if (!read_location(self, item, &location)) return;
    uint32_t place = tmill__map_get(&self->visits, path << 32 | location);
    if (place == TMILL_ABSENT) {
        tmill__item_fail(item, NULL, "call_tree has no such visits");
        return;
    }
    tmill__visits *visits = &self->profile->locations[location].visits.at[place];
    visits->min = tmill__item_unsigned(item, "min_time", UINT64_MAX);
    visits->max = tmill__item_unsigned(item, "max_time", UINT64_MAX);
}

static void read_measure(call_reader *self, const tmill__dump_value *item) {
    tmill__measure measure = {.node = self->nodes.at[tmill__item_unsigned(item, "call_path", self->nodes.count - 1)]};
    const char *name = tmill__item_text(item, "measure");
    while (measure.measure < MEASURE_NAMES && strcmp(name, measure_names[measure.measure]) != 0) measure.measure++;
    if (measure.measure == MEASURE_NAMES) tmill__item_fail(item, "measure", "no measure has this name");
    measure.value = tmill__item_unsigned(item, "bits", UINT64_MAX);
    if (!read_location(self, item, &measure.location)) return;
    if (measure.measure >= TMILL_FIRST_COUNTER) {
        uint32_t total = counter_total(self, item, tmill__item_unsigned(item, "metric_id", UINT32_MAX));
        if (total == TMILL_ABSENT) return;
        measure.measure += total - TMILL_FIRST_COUNTER;
    }
    add_measure(self, measure);
}

void tmill__dump_read_calls(const tmill__dump_value *top, const tmill__dump_value *own, tmill__profile *profile) {
    call_reader self = {.dump = top->dump, .profile = profile};
    tmill__dump_value tree = tmill__item_member(top, "call_tree"), roots = tmill__item_member(&tree, "root_nodes");
    if (!tmill__dump_allocated(self.dump, TMILL_PUSH(self.nodes, 0))) return;
    read_nodes(&self, &roots, 0);
    if (own) {
        tmill__dump_value visits = tmill__item_member(own, "visits"), measures = tmill__item_member(own, "measures");
        for (tmill__dump_value each = {0}; tmill__item_next(&visits, &each);) read_extremes(&self, &each);
        for (tmill__dump_value each = {0}; tmill__item_next(&measures, &each);) read_measure(&self, &each);
    }
    free(self.nodes.at);
    tmill__map_free(&self.visits);
}
