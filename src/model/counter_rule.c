/* Tracers' declarations of counters are often wrong: Score-P's PAPI plugins call every value an accumulated count
 * without a unit, be it power or a percentage, and other plugins call a running total of energy absolute. So the
 * samples decide what a counter is, and its name gives the unit where the trace has none. */
#include "model/counter_rule.h"

#include "model/names.h"

#include <fnmatch.h>
#include <math.h>

/* The units in which these sources report, by PAPI's components, Linux's hwmon and Cray's pm_counters. */
static const struct {
    const char *pattern, *unit;
} usual_units[] = {
    {"*percent*", "%"},
    {"*rocm_smi*energy*", "uJ"},
    {"*rocm_smi*power*", "uW"},
    {"*nvml*energy*", "mJ"},
    {"*nvml*power", "mW"},
    {"*hwmon*power[0-9]*_input", "uW"},
    {"*hwmon*energy[0-9]*_input", "uJ"},
    {"*hwmon*freq[0-9]*_input", "Hz"},
    {"*rapl:::*_ENERGY:*", "nJ"},
    {"*powercap:::ENERGY_UJ*", "uJ"},
    {"*energy", "J"},
    {"*power", "W"},
};

static const struct {
    const char *written, *name;
    double scale;
} conversions[] = {
    {"nJ", "J", 1e-9}, {"uJ", "J", 1e-6},   {"µJ", "J", 1e-6},  {"mJ", "J", 1e-3}, {"kJ", "J", 1e3},
    {"Wh", "J", 3600}, {"kWh", "J", 3.6e6}, {"Joules", "J", 1}, {"uW", "W", 1e-6}, {"µW", "W", 1e-6},
    {"mW", "W", 1e-3}, {"kW", "W", 1e3},    {"Watts", "W", 1},
};

bool tmill__name_matches(const char *pattern, const char *name) {
    return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

/* The last setting that matches wins. A name may hold "=", and a unit does not. */
static const char *given_unit(const tmill__pool *given, const char *name) {
    for (uint32_t i = given ? tmill__pool_count(given) : 0; i--;) {
        const char *setting = tmill__pool_text(given, i), *equals = strrchr(setting, '=');
        char *pattern = equals ? strndup(setting, (size_t)(equals - setting)) : NULL;
        const bool matches = pattern && tmill__name_matches(pattern, name);
        free(pattern);
        if (matches) return equals + 1;
    }
    return NULL;
}

static bool is_bare(const char *unit) { return !*unit || !strcmp(unit, "#") || !strcmp(unit, "count"); }

tmill__counter_unit tmill__unit_of_counter(const tmill__defs *defs, const tmill__def_metric_member *member,
                                           const tmill__pool *given) {
    tmill__spare spare;
    const char *name = tmill__name(defs, TMILL_IS_METRIC_MEMBER, member->self, spare);
    const char *declared = tmill__defs_string(defs, member->unit), *chosen = given_unit(given, name);
    tmill__counter_unit unit = {chosen ? chosen : declared ? declared : "", 1, NULL};
    if (!chosen) unit.scale = pow(member->base == TMILL_BASE_BINARY ? 2 : 10, (double)(int64_t)member->exponent);
    for (size_t i = 0; !chosen && is_bare(unit.name) && i < TMILL_COUNT(usual_units); i++)
        if (!fnmatch(usual_units[i].pattern, name, FNM_CASEFOLD)) unit.name = unit.assumed = usual_units[i].unit;
    for (size_t i = 0; i < TMILL_COUNT(conversions); i++) {
        if (strcmp(unit.name, conversions[i].written) != 0) continue;
        unit.name = conversions[i].name;
        unit.scale *= conversions[i].scale;
    }
    return unit;
}

tmill__counter_kind tmill__declared_kind(const tmill__def_metric_member *member) {
    const uint64_t property = member->metric_mode & 0xf;
    return property == 1 ? TMILL_GAUGE : property == 2 ? TMILL_INCREMENTS : TMILL_RUNNING_TOTAL;
}

static bool is_level(const tmill__counter_unit *unit) {
    return tmill__is_power(unit) || !strcmp(unit->name, "%") || !strcmp(unit->name, "Hz");
}

tmill__counter_kind tmill__kind_of_counter(const tmill__def_metric_member *member, const tmill__counter_unit *unit,
                                           const tmill__counter_behaviour *behaviour) {
    enum { CONVINCING_STEPS = 16 };
    const tmill__counter_kind declared = tmill__declared_kind(member);
    if (declared == TMILL_INCREMENTS) return declared;
    if (behaviour->falls || is_level(unit)) return TMILL_GAUGE;
    if (declared == TMILL_RUNNING_TOTAL) return declared;
    /* Memory in use may also grow throughout, so a count has to be without a unit, and rise at nearly every sample. */
    const bool counts = is_bare(unit->name) && behaviour->steps >= CONVINCING_STEPS &&
                        behaviour->rises >= behaviour->steps - behaviour->steps / 10;
    return counts || (tmill__is_energy(unit) && behaviour->rises) ? TMILL_RUNNING_TOTAL : TMILL_GAUGE;
}
