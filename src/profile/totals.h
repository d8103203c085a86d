/* A profile's numbers added up by call path, by function and by kind. */
#ifndef TMILL_PROFILE_TOTALS_H
#define TMILL_PROFILE_TOTALS_H

#include "model/devices.h"
#include "profile/outputs.h"

/* Over the totals of the locations that have any. The sum stops at the largest number. */
typedef struct tmill__spread {
    uint64_t sum, min, max;
} tmill__spread;

typedef struct tmill__totals {
    uint64_t calls, locations;
    tmill__spread inclusive, exclusive;
    uint64_t shortest, longest; /* call */
} tmill__totals;

/* One for each node, for the caller to free; NULL when memory runs out. Of one location, or of all if `only` is NULL.
 */
tmill__totals *tmill__total_nodes(const tmill__profile *profile, const tmill__location *only);

typedef struct tmill__counter_totals {
    uint64_t values[TMILL_COUNTER_MEASURES];
    bool seen[TMILL_COUNTER_MEASURES];
} tmill__counter_totals;

/* Likewise for each counter. */
tmill__counter_totals *tmill__total_counters(const tmill__profile *profile, const tmill__location *only);

/* For each node: the tmill__work_kind that it has on a stream, with this bit if on a host it is or lies in a call that
 * waits for a device. For the caller to free; NULL when memory runs out. */
enum { TMILL_IN_GPU_WAIT = 4 };
uint8_t *tmill__gpu_classes(const tmill__profile *profile);

/* By node: whether a stream has visits there. For the caller to free; NULL when memory runs out. */
bool *tmill__nodes_on_gpus(const tmill__profile *profile);

/* A region that runs both on hosts and on streams is two functions. */
typedef struct tmill__function_totals {
    uint32_t region;
    tmill__region_kind kind;
    bool on_gpu, waits_for_gpu;
    tmill__work_kind work; /* if it is on a GPU */
    tmill__totals totals;  /* inclusive time counts only the outermost of recursive calls */
    uint32_t heaviest;     /* the location with most exclusive time */
} tmill__function_totals;

/* All zeros to start with; release with free(functions.at). */
typedef struct tmill__flat_profile {
    TMILL_ARRAY(tmill__function_totals) functions;        /* by falling exclusive time */
    uint64_t total, by_kind[TMILL_REGION_KINDS], waiting; /* on hosts; the kinds leave out the waiting for GPUs */
    uint64_t gpu_total, by_work[TMILL_WORK_KINDS];        /* on streams */
    bool has_gpus;
    size_t locations; /* with calls */
} tmill__flat_profile;

/* False when memory runs out. */
bool tmill__flatten(const tmill__profile *profile, const tmill__location *only, tmill__flat_profile *flat);

/* The same for a view, whose exclusions do not change the kinds of time. */
bool tmill__flatten_view(const tmill__profile_view *view, const tmill__location *only, tmill__flat_profile *flat);

/* How each call path is shown under a view's filter and top. */
enum { TMILL_HIDDEN, TMILL_NAME_ONLY, TMILL_IN_FULL };
typedef struct tmill__chosen_paths {
    tmill__totals *totals; /* by node */
    uint8_t *shown;
    uint32_t *by_time; /* all nodes but 0: the heaviest first if there is a top, else in tree order */
    uint64_t total;
} tmill__chosen_paths;

bool tmill__choose_paths(const tmill__profile_view *view, tmill__chosen_paths *chosen);
void tmill__chosen_paths_free(tmill__chosen_paths *chosen);

static inline bool tmill__passes_filter(const tmill__profile_view *view, uint64_t weight, uint64_t total) {
    return view->filter <= 0 || view->filter >= 100 || (long double)weight * 100 > (long double)total * view->filter;
}

#endif
