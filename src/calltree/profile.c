#include "calltree/profile.h"

bool tmill__is_counter_class(const tmill__def_metric_class *members) {
    return members && members->metric_occurrence == TMILL_OCCURRENCE_SYNCHRONOUS_STRICT &&
           members->recorder_kind != TMILL_RECORDER_ABSTRACT;
}

static bool find_counters(tmill__profile *profile) {
    const tmill__defs *defs = &profile->trace->defs;
    const tmill__def_metric_class *members = NULL;
    const tmill__def_metric_member *member = NULL;
    tmill__map counted = {0};
    bool ok = true;
    for (size_t next = 0; (members = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_CLASS, &next));)
        for (uint64_t i = 0; ok && tmill__is_counter_class(members) && i < members->count; i++)
            ok = tmill__map_put(&counted, members->items[i], 0);
    for (size_t next = 0; ok && (member = tmill__defs_next_distinct(defs, TMILL_DEF_METRIC_MEMBER, &next));) {
        if (tmill__map_get(&counted, member->self) == TMILL_ABSENT) continue;
        bool plain = member->value_type == TMILL_VALUE_TYPE_INT64 || member->value_type == TMILL_VALUE_TYPE_DOUBLE;
        uint64_t property = member->metric_mode & 0xf; /* the rest says which interval a sample belongs to */
        ok = TMILL_PUSH(profile->counters,
                        (tmill__counter){member, plain ? member->value_type : TMILL_VALUE_TYPE_UINT64, property == 1,
                                         property == 2, .unit = tmill__unit_of_counter(defs, member, NULL)});
    }
    tmill__map_free(&counted);
    return ok;
}

bool tmill__profile_init(tmill__profile *profile, tmill__trace *trace) {
    *profile = (tmill__profile){.trace = trace};
    profile->locations = calloc(trace->locations.count + 1, sizeof *profile->locations);
    return profile->locations && tmill__call_tree_init(&profile->tree) &&
           tmill__find_region_aliases(&trace->defs, &profile->aliases) && find_counters(profile);
}

void tmill__profile_free(tmill__profile *profile) {
    for (size_t i = 0; profile->locations && i < profile->trace->locations.count; i++) {
        if (profile->locations[i].visits.capacity) free(profile->locations[i].visits.at);
        free(profile->locations[i].measures.at);
        free(profile->locations[i].busy.at);
    }
    free(profile->locations);
    tmill__call_tree_free(&profile->tree);
    free(profile->counters.at);
    tmill__arena_free(&profile->arena);
    free(profile->first_visits);
    free(profile->first_measure);
    tmill__map_free(&profile->access);
    tmill__id_map_free(&profile->aliases);
}

uint32_t tmill__profile_child(tmill__profile *profile, uint32_t parent, uint32_t region) {
    return tmill__call_tree_child(&profile->tree, parent, tmill__profile_region(profile, region));
}

void tmill__profile_add_access(tmill__profile *profile, uint64_t handle, unsigned bits) {
    uint32_t before = tmill__map_get(&profile->access, handle);
    profile->failed |= !tmill__map_put(&profile->access, handle, (before == TMILL_ABSENT ? 0 : before) | (bits & 0xf));
}

unsigned tmill__access_bits(uint64_t mode) {
    static const uint8_t bits[] = {TMILL_READ, TMILL_WRITE, TMILL_READ | TMILL_WRITE, TMILL_EXECUTE, TMILL_SEARCH};
    return mode < TMILL_COUNT(bits) ? bits[mode] : 0;
}

void tmill__measure_add(const tmill__profile *profile, uint32_t measure, uint64_t *total, uint64_t value) {
    unsigned which = (measure - TMILL_FIRST_COUNTER) % TMILL_COUNTER_MEASURES;
    const tmill__counter *counter =
        measure < TMILL_FIRST_COUNTER ? NULL
                                      : &profile->counters.at[(measure - TMILL_FIRST_COUNTER) / TMILL_COUNTER_MEASURES];
    if (!counter || which == TMILL_SAMPLES || (!counter->absolute && counter->type != TMILL_VALUE_TYPE_DOUBLE))
        *total += value;
    else if (which == TMILL_TOTAL)
        *total = tmill__real_bits(tmill__real(*total) + tmill__real(value));
    else if (which == TMILL_LEAST ? tmill__real(value) < tmill__real(*total) : tmill__real(value) > tmill__real(*total))
        *total = value;
}
