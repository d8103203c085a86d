#include "view/summary.h"

/* A call is an outlier if it is this many times as long as all but a few, and at most one in so many, of its lane. */
enum { OUTLIER_FACTOR = 8, RARITY = 16 };

void tmill__summariser_free(tmill__summariser *self) {
    tmill__tally_free(&self->tally);
    free(self->parts.at);
    free(self->entries.at);
    free(self->starts.at);
}

static int64_t length_of(const tmill__shown_call *call) { return call->end - call->start; }

static __attribute__((noinline)) void list_call(tmill__longest *lane, tmill__shown_call call) {
    size_t at = TMILL_MAX_OUTLIERS;
    for (; at && length_of(&lane->calls[at - 1]) < length_of(&call); at--) lane->calls[at] = lane->calls[at - 1];
    lane->calls[at] = call;
    lane->bar = length_of(&lane->calls[TMILL_MAX_OUTLIERS]);
}

static inline void rank_call(tmill__longest *lane, int64_t start, int64_t end, uint32_t node) {
    lane->seen++;
    if (TMILL_UNLIKELY(end - start > lane->bar) && node) list_call(lane, (tmill__shown_call){start, end, node});
}

static bool keep_outliers(tmill__summariser *self, tmill__row_section *section) {
    bool ok = true;
    for (tmill__longest *lane = self->lanes; lane <= self->lanes + TMILL_MIN(section->deepest, TMILL_MAX_LANES);
         lane++) {
        const size_t few = (size_t)TMILL_MIN(lane->seen / RARITY, TMILL_MAX_OUTLIERS);
        const int64_t usual = TMILL_MAX(length_of(&lane->calls[few]), 1);
        for (size_t i = 0; ok && i < few && length_of(&lane->calls[i]) / OUTLIER_FACTOR >= usual; i++)
            ok = TMILL_PUSH(section->outliers, lane->calls[i]);
        *lane = (tmill__longest){0};
    }
    TMILL_FIT(section->outliers);
    return ok;
}

static bool keep_entries(tmill__summariser *self, tmill__row_section *section) {
    tmill__path_tally *tally = &self->tally;
    if (!TMILL_RESERVE(section->entries, tally->touched.count + 1)) return false;
    for (size_t i = 0; i < tally->touched.count; i++) {
        tmill__entry *entry = &self->entries.at[tally->touched.at[i]];
        entry->node = tally->touched.at[i];
        section->entries.at[section->entries.count++] = *entry;
        *entry = (tmill__entry){0};
    }
    tmill__tally_clear(tally);
    TMILL_FIT(section->entries);
    return true;
}

static void add_to_overview(tmill__summariser *self, const tmill__row_section *section, const tmill__steps *steps) {
    tmill__overview *overview = &self->overview;
    tmill__overview_cover(overview, section->span);
    const int64_t length = (int64_t)1 << overview->shift;
    int64_t now = section->span.from, edge = ((now >> overview->shift) + 1) * length;
    size_t cell = (size_t)((now >> overview->shift) - (overview->span.from >> overview->shift));
    uint32_t node = section->node;
    for (size_t i = 0; i < steps->times.count; node = steps->nodes.at[i++]) {
        const uint8_t kind = self->tally.nodes.at[node].path.kind;
        for (; steps->times.at[i] > edge; now = edge, edge += length)
            overview->cells[cell++][kind] += node ? (uint64_t)(edge - now) : 0;
        overview->cells[cell][kind] += node ? (uint64_t)(steps->times.at[i] - now) : 0;
        now = steps->times.at[i];
    }
}

bool tmill__sum_calls(tmill__summariser *self, tmill__row_section *section, const tmill__steps *steps) {
    uint32_t node = section->node, depth = (uint32_t)section->open.count;
    if (!TMILL_EXTEND(self->entries, self->tally.nodes.count) ||
        !TMILL_RESERVE(self->starts, depth + steps->times.count + 1))
        return false;
    int64_t *starts = self->starts.at, now = section->span.from;
    for (size_t i = 0; i < depth; i++) starts[i + 1] = section->open.at[i].from;
    for (size_t i = 0; i < steps->times.count; i++) {
        const int64_t time = steps->times.at[i];
        const uint32_t next = steps->nodes.at[i];
        tmill__entry *entry = &self->entries.at[node];
        tmill__tally_add(&self->tally, node, 1);
        entry->exclusive += (uint64_t)(time - now);
        rank_call(&self->lanes[0], now, time, node);
        if (next > node) {
            tmill__entry *entered = &self->entries.at[next];
            entered->first = entered->calls++ ? entered->first : time;
            entered->last = time;
            starts[++depth] = time;
            section->deepest = TMILL_MAX(section->deepest, depth);
        } else {
            entry->longest = TMILL_MAX(entry->longest, (uint64_t)(time - starts[depth]));
            if (depth <= TMILL_MAX_LANES) rank_call(&self->lanes[depth], starts[depth], time, node);
            if (TMILL_UNLIKELY(--depth < section->floor)) section->open.at[section->floor = depth].until = time;
        }
        now = time;
        node = next;
    }
    tmill__tally_add(&self->tally, node, 1);
    add_to_overview(self, section, steps);
    return keep_entries(self, section) && keep_outliers(self, section);
}
