/* Ranking the changes, and judging them. */
#include "diff/diff.h"

enum { LEAST_NOISE_NS = 1000000, NOISES_IN_A_RUN = 100 };

typedef struct {
    const tmill__diff_item *items;
    const tmill__pool *names;
} diff_ranking;

static int by_change(const void *left, const void *right, void *context) {
    const diff_ranking *self = context;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const tmill__diff_item *a = &self->items[first], *b = &self->items[second];
    int order = TMILL_ORDER(llabs(tmill__diff_change(b)), llabs(tmill__diff_change(a)));
    if (!order && a->name != b->name)
        order = strcmp(tmill__pool_text(self->names, a->name), tmill__pool_text(self->names, b->name));
    return order ? order : TMILL_ORDER(first, second);
}

static bool rank(tmill__diff_items *items, const tmill__pool *names) {
    size_t count = items->count;
    uint32_t *order = calloc(count + 1, sizeof *order), *place = calloc(count + 1, sizeof *place);
    tmill__diff_item *ranked = calloc(count + 1, sizeof *ranked);
    bool ok = order && place && ranked;
    if (ok) {
        for (uint32_t i = 0; i < count; i++) order[i] = i;
        qsort_r(order, count, sizeof *order, by_change, &(diff_ranking){items->at, names});
        for (uint32_t i = 0; i < count; i++) place[order[i]] = i;
        for (uint32_t i = 0; i < count; i++) {
            ranked[i] = items->at[order[i]];
            if (ranked[i].parent != TMILL_ABSENT) ranked[i].parent = place[ranked[i].parent];
        }
    }
    free(ok ? items->at : ranked);
    if (ok) *items = (tmill__diff_items){ranked, count, count};
    free(order);
    free(place);
    return ok;
}

tmill_status tmill__diff_finish(tmill__diff *diff, tmill_error *err) {
    for (unsigned side = 0; diff->rule.checks && side < TMILL_SIDES; side++)
        if (!diff->runs[side].calls) /* it would pass or fail for the wrong reason */
            return tmill__fail(err, TMILL_ERR_ARGUMENT, diff->runs[side].trace->path, TMILL_NO_OFFSET,
                               "there are no calls to check for regressions");
    return rank(&diff->functions, &diff->names) && rank(&diff->paths, &diff->names) ? TMILL_OK : tmill__no_memory(err);
}

void tmill__diff_free(tmill__diff *diff) {
    for (unsigned side = 0; side < TMILL_SIDES; side++) {
        tmill__counters_free(&diff->runs[side].counters);
        free(diff->runs[side].regions.at);
    }
    tmill__wait_diff_free(&diff->waits);
    tmill__pool_free(&diff->names);
    tmill__pool_free(&diff->labels);
    tmill__call_tree_free(&diff->tree);
    free(diff->functions.at);
    free(diff->paths.at);
}

int64_t tmill__diff_noise(const tmill__diff *diff) {
    if (diff->rule.has_noise) return diff->rule.noise;
    return TMILL_MAX(LEAST_NOISE_NS, diff->runs[TMILL_A].duration / NOISES_IN_A_RUN);
}

static bool grew(const tmill__diff_rule *rule, int64_t before, int64_t after, int64_t noise) {
    return rule->checks && after - before > noise && (double)(after - before) * 100 > (double)before * rule->percent;
}

bool tmill__run_time_regressed(const tmill__diff *diff) {
    return grew(&diff->rule, diff->runs[TMILL_A].duration, diff->runs[TMILL_B].duration,
                diff->rule.has_noise ? diff->rule.noise : LEAST_NOISE_NS);
}

bool tmill__function_regressed(const tmill__diff *diff, const tmill__diff_item *function) {
    tmill__diff_time a = function->in[TMILL_A].exclusive, b = function->in[TMILL_B].exclusive;
    int64_t noise = tmill__diff_noise(diff);
    /* The mean of what one rank does alone rises when there are fewer ranks, though nothing got slower. */
    return grew(&diff->rule, a.mean, b.mean, noise) &&
           (diff->runs[TMILL_A].processes == diff->runs[TMILL_B].processes || grew(&diff->rule, a.max, b.max, noise));
}

size_t tmill__count_regressions(const tmill__diff *diff) {
    size_t count = tmill__run_time_regressed(diff);
    for (size_t i = 0; i < diff->functions.count; i++) count += tmill__function_regressed(diff, &diff->functions.at[i]);
    return count;
}
