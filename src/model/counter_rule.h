/* What a counter's samples mean: the one rule for totals and gauges, and for scales and units. */
#ifndef TMILL_MODEL_COUNTER_RULE_H
#define TMILL_MODEL_COUNTER_RULE_H

#include "base/pool.h"
#include "model/defs.h"

typedef enum {
    TMILL_RUNNING_TOTAL, /* such as cycles or energy: the difference of two samples is what happened between them */
    TMILL_GAUGE,         /* such as power or memory in use: a sample is the present level */
    TMILL_INCREMENTS     /* a total whose samples are the changes */
} tmill__counter_kind;

/* The interval that a sample speaks for, as the upper half of a metric's mode numbers them. */
typedef enum { TMILL_SINCE_START, TMILL_AT_POINT, TMILL_SINCE_LAST, TMILL_UNTIL_NEXT } tmill__sample_timing;

/* What a counter's samples did over the whole trace. */
typedef struct tmill__counter_behaviour {
    uint64_t steps, rises, falls; /* from one sample to the next on the same location */
} tmill__counter_behaviour;

typedef struct tmill__counter_unit {
    const char *name;    /* of scaled values. Power is always "W", and energy "J" */
    double scale;        /* from a recorded value to a scaled one */
    const char *assumed; /* the unit that was taken for recorded values because the trace gives none; or NULL */
} tmill__counter_unit;

/* `given` holds the user's PATTERN=UNIT settings, and may be NULL. The result points into it or into `defs`. */
tmill__counter_unit tmill__unit_of_counter(const tmill__defs *defs, const tmill__def_metric_member *member,
                                           const tmill__pool *given);

static inline bool tmill__is_power(const tmill__counter_unit *unit) { return !strcmp(unit->name, "W"); }
static inline bool tmill__is_energy(const tmill__counter_unit *unit) { return !strcmp(unit->name, "J"); }

tmill__counter_kind tmill__declared_kind(const tmill__def_metric_member *member);
tmill__counter_kind tmill__kind_of_counter(const tmill__def_metric_member *member, const tmill__counter_unit *unit,
                                           const tmill__counter_behaviour *behaviour);

/* For a gauge or for increments. A gauge that was declared a total has samples at points. */
static inline tmill__sample_timing tmill__timing_of(const tmill__def_metric_member *member) {
    const uint64_t timing = member->metric_mode >> 4;
    const bool declared = tmill__declared_kind(member) != TMILL_RUNNING_TOTAL && timing <= TMILL_UNTIL_NEXT;
    return declared && timing ? (tmill__sample_timing)timing : TMILL_AT_POINT;
}

/* Whether a name is the pattern itself, or matches it as a shell pattern. */
bool tmill__name_matches(const char *pattern, const char *name);

#endif
