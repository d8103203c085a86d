/* Sums up a section's calls in one pass over its transitions.
 *
 * The time between two transitions is exclusive time of the path that the row was in. A transition to a higher node
 * number enters a call and one to a lower number leaves it, because parents are numbered before their children. Each
 * stack level keeps its few longest calls, from which the outliers are picked at the end. */
#include "view/index/summary.h"

#include "view/index/levels.h"

#include <assert.h>

/* An outlier lasts OUTLIER_FACTOR times as long as the usual calls of its stack level. All calls count as usual but for
 * the longest one in RARITY, and at most TMILL_MAX_LONG_CALLS. */
enum { OUTLIER_FACTOR = 8, RARITY = 16 };

void tmill__summarizer_free(tmill__summarizer *self) {
    tmill__accumulator_free(&self->accumulator);
    free(self->parts.at);
    free(self->ends.at);
    free(self->used.at);
    free(self->entries.at);
    free(self->starts.at);
}

static int64_t length_of(const tmill__shown_call *call) { return call->end - call->start; }

static __attribute__((noinline)) void list_call(tmill__longest_calls *longest, tmill__shown_call call) {
    size_t at = TMILL_MAX_LONG_CALLS;
    for (; at && length_of(&longest->calls[at - 1]) < length_of(&call); at--)
        longest->calls[at] = longest->calls[at - 1];
    longest->calls[at] = call;
    longest->threshold = length_of(&longest->calls[TMILL_MAX_LONG_CALLS]);
}

static inline void rank_call(tmill__longest_calls *longest, int64_t start, int64_t end, uint32_t node) {
    longest->seen++;
    if (TMILL_UNLIKELY(end - start > longest->threshold) && node)
        list_call(longest, (tmill__shown_call){start, end, node});
}

static bool keep_outliers(tmill__summarizer *self, tmill__row_section *section) {
    bool ok = true;
    for (tmill__longest_calls *longest = self->longest;
         longest <= self->longest + TMILL_MIN(section->deepest, TMILL_MAX_STACK_LEVELS); longest++) {
        const size_t few = (size_t)TMILL_MIN(longest->seen / RARITY, TMILL_MAX_LONG_CALLS);
        const int64_t usual = TMILL_MAX(length_of(&longest->calls[few]), 1);
        for (size_t i = 0; ok && i < few && length_of(&longest->calls[i]) / OUTLIER_FACTOR >= usual; i++)
            ok = TMILL_PUSH(section->outliers, longest->calls[i]);
        *longest = (tmill__longest_calls){0};
    }
    TMILL_FIT(section->outliers);
    return ok;
}

/* A path is listed as `used` when its entry is first asked for. */
static inline tmill__path_summary *entry_of(tmill__summarizer *self, uint32_t node) {
    tmill__path_summary *entry = &self->entries.at[node];
    if (TMILL_UNLIKELY(entry->node != node)) self->used.at[self->used.count++] = entry->node = node;
    return entry;
}

static bool keep_entries(tmill__summarizer *self, tmill__row_section *section) {
    if (!TMILL_RESERVE(section->entries, self->used.count + 1)) return false;
    for (; self->used.count; self->used.count--) {
        tmill__path_summary *entry = &self->entries.at[self->used.at[self->used.count - 1]];
        section->entries.at[section->entries.count++] = *entry;
        *entry = (tmill__path_summary){0};
    }
    return true;
}

static void add_to_cells(tmill__overview *overview, tmill__span span, uint8_t category) {
    const tmill__zoom_level level = {.span = overview->span, .shift = overview->shift};
    for (size_t cell = tmill__bin_at(&level, span.from); span.from < span.until; cell++) {
        const int64_t end = TMILL_MIN(tmill__bin_span(&level, cell).until, span.until);
        overview->cells[cell][category] += (uint64_t)(end - span.from);
        span.from = end;
    }
}

static void add_to_overview(tmill__summarizer *self, const tmill__row_section *section,
                            const tmill__transitions *transitions) {
    const tmill__accumulator_node *nodes = self->accumulator.nodes.at;
    int64_t since = section->span.from;
    uint8_t category = nodes[section->node].category;
    tmill__overview_cover(&self->overview, section->span);
    for (size_t i = 0, last = transitions->nodes.count - 1; i <= last; i++) {
        if (nodes[transitions->nodes.at[i]].category == category && i < last) continue;
        if (category < TMILL_CATEGORIES)
            add_to_cells(&self->overview, (tmill__span){since, transitions->times.at[i]}, category);
        since = transitions->times.at[i];
        category = nodes[transitions->nodes.at[i]].category;
    }
}

bool tmill__sum_calls(tmill__summarizer *self, tmill__row_section *section, const tmill__transitions *transitions) {
    uint32_t node = section->node, depth = (uint32_t)section->open.count, deepest = depth;
    if (!TMILL_EXTEND(self->entries, self->accumulator.nodes.count) ||
        !TMILL_RESERVE(self->used, self->entries.count) ||
        !TMILL_RESERVE(self->starts, depth + transitions->times.count + 1))
        return false;
    const int64_t *const times = transitions->times.at;
    const uint32_t *const nodes = transitions->nodes.at;
    int64_t *const starts = self->starts.at, now = section->span.from;
    tmill__path_summary *entry = entry_of(self, node);
    for (size_t i = 0; i < depth; i++) starts[i + 1] = section->open.at[i].from;
    for (size_t i = 0, count = transitions->times.count; i < count; now = times[i], node = nodes[i++]) {
        const int64_t time = times[i];
        tmill__path_summary *next = entry_of(self, nodes[i]);
        entry->exclusive += (uint64_t)(time - now);
        rank_call(&self->longest[0], now, time, node);
        if (nodes[i] > node) {
            if (!next->calls++) next->first = time;
            next->last = starts[++depth] = time;
            deepest = TMILL_MAX(deepest, depth);
        } else {
            entry->longest = TMILL_MAX(entry->longest, (uint64_t)(time - starts[depth]));
            if (depth <= TMILL_MAX_STACK_LEVELS) rank_call(&self->longest[depth], starts[depth], time, node);
            if (TMILL_UNLIKELY(--depth < section->floor)) section->open.at[section->floor = depth].until = time;
        }
        entry = next;
    }
    assert(section->floor <= depth && depth <= deepest);
    section->deepest = deepest;
    add_to_overview(self, section, transitions);
    return keep_entries(self, section) && keep_outliers(self, section);
}
