/* A call-tree profile: one tree of call paths for all locations, and each location's numbers for the paths it entered.
 * Times are ticks. It is filled from events (profiler.h) or from a stored copy, and then finished. */
#ifndef TMILL_CALLTREE_PROFILE_H
#define TMILL_CALLTREE_PROFILE_H

#include "base/arena.h"
#include "calltree/tree.h"
#include "engine/trace.h"
#include "model/classify.h"
#include "model/counter_rule.h"

/* One location's calls of one call path. Node 0 has no visits. */
typedef struct tmill__visits {
    uint32_t node, location; /* the location's index in the trace */
    uint64_t count, inclusive, exclusive;
    uint64_t min, max; /* inclusive, of one call; both 0 if that is not known */
} tmill__visits;

/* What happened directly in a call path, and not in its children. */
enum {
    TMILL_SENDS,
    TMILL_RECEIVES,
    TMILL_BYTES_SENT,
    TMILL_BYTES_RECEIVED,
    TMILL_COLLECTIVE_SENDS, /* operations that sent more than 0 bytes */
    TMILL_COLLECTIVE_RECEIVES,
    TMILL_COLLECTIVE_BYTES_SENT,
    TMILL_COLLECTIVE_BYTES_RECEIVED,
    TMILL_IO_OPERATIONS,
    TMILL_IO_BYTES_READ,
    TMILL_IO_BYTES_WRITTEN,
    TMILL_FIRST_COUNTER
};

/* Each counter has these measures. One that adds up has only the total, in the counter's own type. An absolute one has
 * all four, and all but the number of samples are doubles; its total serves only to give the mean. */
enum { TMILL_TOTAL, TMILL_SAMPLES, TMILL_LEAST, TMILL_GREATEST, TMILL_COUNTER_MEASURES };
enum { TMILL_FALLS = TMILL_SAMPLES }; /* of an accumulated counter, which shows that it is none */

static inline uint32_t tmill__counter_measure(size_t counter, unsigned which) {
    return (uint32_t)(TMILL_FIRST_COUNTER + counter * TMILL_COUNTER_MEASURES + which);
}

typedef struct tmill__measure {
    uint32_t node, location, measure;
    uint64_t value;
} tmill__measure;

/* Seconds that an analysis adds to a profile. */
typedef struct tmill__derived_time {
    const char *name, *unique_name, *description;
} tmill__derived_time;

/* A member of a strictly synchronous metric class that is not abstract. counters.h adds others. */
typedef struct tmill__counter {
    const tmill__def_metric_member *member;
    uint64_t type;                             /* TMILL_VALUE_TYPE_UINT64, _INT64 or _DOUBLE */
    bool absolute, relative;                   /* otherwise it is accumulated */
    const struct tmill__derived_time *derived; /* in place of a member */
    tmill__counter_unit unit;                  /* the measures are not scaled yet */
    const char *ending;                        /* of its name, or NULL */
} tmill__counter;

typedef struct tmill__location_profile {
    TMILL_ARRAY(tmill__visits) visits; /* with a capacity of 0, in the profile's arena and complete */
    TMILL_ARRAY(tmill__measure) measures;
    tmill__buffer busy; /* its outermost calls, as profiler_wall_times.c stores them */
} tmill__location_profile;

typedef struct tmill__io_totals {
    uint64_t count, bytes, transfer_time, meta_time;
} tmill__io_totals;

enum { TMILL_READ = 1, TMILL_SEARCH = 2, TMILL_WRITE = 4, TMILL_EXECUTE = 8, TMILL_IO_PARADIGMS = 256 };

typedef struct tmill__profile {
    tmill__trace *trace;
    tmill__call_tree tree;                   /* of regions; when finished, numbered in preorder */
    tmill__location_profile *locations;      /* by index, and an empty one after the last */
    TMILL_ARRAY(tmill__counter) counters;    /* in the order of their members' definitions */
    tmill__io_totals io[TMILL_IO_PARADIGMS]; /* by paradigm id */
    tmill__map access;                       /* I/O handle -> the TMILL_READ ... bits that events showed */
    unsigned threads;                        /* that may merge the busy intervals side by side; 0 counts as 1 */
    bool has_wall_times;
    uint64_t one_active, several_active; /* wall time with that many locations inside a call */

    /* When finished: node n has measures[first_measure[n]] to before measures[first_measure[n + 1]], by location and
     * then measure. `first_visits` says where its visits would stand in such a list. */
    const tmill__measure **measures;
    size_t *first_visits, *first_measure;

    tmill__id_map aliases; /* see tmill__find_region_aliases() */
    tmill__arena arena;
    bool failed; /* memory ran out outside the tree */
} tmill__profile;

/* Whether a profile reads this location. */
static inline bool tmill__has_calls(const tmill__location *location) {
    return tmill__kind_of_location(location->def) != TMILL_METRICS_LOCATION;
}

static inline const tmill__counter *tmill__measured_counter(const tmill__profile *profile, uint32_t measure) {
    return &profile->counters.at[(measure - TMILL_FIRST_COUNTER) / TMILL_COUNTER_MEASURES];
}

/* The number that a counter's total or extreme holds. */
static inline double tmill__counted_value(const tmill__counter *counter, uint64_t bits) {
    if (counter->absolute || counter->type == TMILL_VALUE_TYPE_DOUBLE) return tmill__real(bits);
    return counter->type == TMILL_VALUE_TYPE_INT64 ? (double)(int64_t)bits : (double)bits;
}

bool tmill__is_counter_class(const tmill__def_metric_class *members);

/* Starts an empty profile. Free it even if this is false, which means that memory ran out. */
bool tmill__profile_init(tmill__profile *profile, tmill__trace *trace);
void tmill__profile_free(tmill__profile *profile);

/* The id that stands for a region in profiles. */
static inline uint32_t tmill__profile_region(const tmill__profile *profile, uint32_t region) {
    return tmill__canonical_region(&profile->aliases, region);
}

/* Finds or adds a node. The caller then appends visits and measures to a location's arrays. Entries for the same node
 * and measure are combined when the profile is ordered. */
uint32_t tmill__profile_child(tmill__profile *profile, uint32_t parent, uint32_t region);
void tmill__profile_add_access(tmill__profile *profile, uint64_t handle, unsigned bits);

/* The TMILL_READ ... bits of a TMILL_ACCESS_ mode. */
unsigned tmill__access_bits(uint64_t mode);

/* Adds `value` to *total as its measure demands. */
void tmill__measure_add(const tmill__profile *profile, uint32_t measure, uint64_t *total, uint64_t value);

/* Merges the locations' busy intervals, and drops them. False when memory runs out. */
bool tmill__profile_find_wall_times(tmill__profile *profile);

/* Renumbers the nodes and combines entries, so that the profile does not depend on the order in which it was filled. */
tmill_status tmill__profile_order(tmill__profile *profile, tmill_error *err);

/* Orders the profile, and indexes its measures by node. */
tmill_status tmill__profile_finish(tmill__profile *profile, tmill_error *err);

#endif
