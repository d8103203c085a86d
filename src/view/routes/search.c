/* The route search: the next, previous or longest call of the matching functions.
 *
 * Calls are ordered by start, row and depth. Each row's sections are scanned from the given time on, until they lie
 * beyond the best call so far. Their entries mostly settle the matter, so few sections have to be read again. */
#include "view/routes/answer.h"

typedef struct {
    int64_t start, row, depth;
} search_position;

typedef struct {
    tmill__answer *answer;
    bool *matches; /* by node */
    int direction; /* 1, -1, or 0 for the longest */
    search_position from, best;
    const tmill__row_section *section; /* of the best; NULL if there is none yet */
    tmill__shown_call found;
} search_state;

static int order_of(search_position a, search_position b) {
    if (a.start != b.start) return TMILL_ORDER(a.start, b.start);
    return a.row != b.row ? TMILL_ORDER(a.row, b.row) : TMILL_ORDER(a.depth, b.depth);
}

static uint32_t depth_of(const search_state *self, uint32_t node) {
    return self->answer->index->paths.tree.nodes.at[node].depth;
}

static bool is_past_best(const search_state *self, int64_t time) {
    return self->section && TMILL_ORDER(time, self->best.start) == self->direction;
}

static void consider(search_state *self, const tmill__row_section *section, int64_t start, uint32_t node) {
    const search_position here = {start, section->row, depth_of(self, node)};
    if (order_of(here, self->from) == self->direction &&
        (!self->section || order_of(self->best, here) == self->direction))
        self->best = here, self->section = section;
}

/* The section's entries give each path's first and last start. It is read only if a call between those may be better.
 */
static tmill_status search_section(search_state *self, const tmill__row_section *section) {
    const tmill__transitions *transitions = NULL;
    bool between = false;
    for (const tmill__path_summary *entry = section->entries.at; entry < section->entries.at + section->entries.count;
         entry++) {
        if (!self->matches[entry->node] || !entry->calls) continue;
        consider(self, section, entry->first, entry->node);
        consider(self, section, entry->last, entry->node);
        between |= entry->calls > 2 && entry->first <= self->from.start && self->from.start <= entry->last;
    }
    if (!between) return TMILL_OK;
    tmill_status status =
        tmill__replay_transitions(&self->answer->viewer->replay, section, &transitions, self->answer->err);
    if (status != TMILL_OK) return status;
    for (size_t i =
             tmill__transitions_until(transitions, self->from.start - (self->direction > 0)) - (self->direction < 0);
         i < transitions->times.count && !is_past_best(self, transitions->times.at[i]); i += (size_t)self->direction)
        if (self->matches[transitions->nodes.at[i]] &&
            transitions->nodes.at[i] > tmill__node_before(section, transitions, i))
            consider(self, section, transitions->times.at[i], transitions->nodes.at[i]);
    return TMILL_OK;
}

static tmill_status find_neighbour(search_state *self) {
    const tmill__index *index = self->answer->index;
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < index->rows.count; i++) {
        const tmill__row *row = &index->rows.at[i];
        const ptrdiff_t count = row->end - row->first;
        ptrdiff_t at = tmill__section_at(row, self->from.start + (self->direction < 0)) - row->first;
        for (at = TMILL_MIN(at, count - 1); status == TMILL_OK && at >= 0 && at < count; at += self->direction) {
            const tmill__row_section *section = row->first + at;
            if (!section->transitions) continue;
            if (is_past_best(self, self->direction > 0 ? section->span.from : section->span.until)) break;
            status = search_section(self, section);
        }
    }
    return status;
}

/* The longest of the matching calls, or of those at the best position. */
static void take(void *context, const tmill__shown_call *call) {
    search_state *self = context;
    if (self->matches[call->node] &&
        (!self->direction || (call->start == self->best.start && depth_of(self, call->node) == self->best.depth)) &&
        (!self->found.node || call->end - call->start > self->found.end - self->found.start))
        self->found = *call;
}

/* Counts the matching calls, and finds the first section in which one of the longest ends. */
static uint64_t count_calls(const search_state *self, const tmill__row_section **best) {
    const tmill__index *index = self->answer->index;
    uint64_t count = 0, longest = 0;
    for (size_t at = 0; at < index->sections.count; at++) {
        const tmill__row_section *section = &index->sections.at[at];
        for (size_t i = 0; i < section->entries.count; i++) {
            const tmill__path_summary *entry = &section->entries.at[i];
            if (!self->matches[entry->node]) continue;
            count += entry->calls;
            if (entry->longest >= longest) longest = entry->longest + 1, *best = section;
        }
    }
    return count;
}

static tmill_status write_match(search_state *self) {
    tmill__answer *answer = self->answer;
    const tmill__row_section *longest = NULL;
    const uint64_t count = count_calls(self, &longest);
    if (!self->direction) self->section = longest;
    tmill_status status = count && self->direction ? find_neighbour(self) : TMILL_OK;
    const bool wraps = status == TMILL_OK && count && !self->section;
    self->from.start = -self->direction * (TMILL_MAX_NS + 1);
    if (wraps) status = find_neighbour(self);
    if (status == TMILL_OK && self->section)
        status = tmill__replay_calls(&answer->viewer->replay, self->section, true, take, self, answer->err);
    tmill__json_unsigned(&answer->json, "count", count);
    if (!self->section || !self->found.node) return tmill__json_null(&answer->json, "match"), status;
    tmill__json_open(&answer->json, "match", '{');
    tmill__json_signed(&answer->json, "row", self->section->row);
    tmill__write_call(answer, &self->found);
    tmill__json_close(&answer->json, '}');
    return status;
}

tmill_status tmill__find_matching_nodes(tmill__answer *self, bool **matches) {
    const char *const *given = self->request->given;
    const int64_t *numbers = self->request->numbers;
    const tmill__view_paths *paths = &self->index->paths;
    const size_t nodes = paths->tree.nodes.count;
    if (!!given[TMILL_ASK_TEXT] + !!given[TMILL_ASK_FUNCTION] + !!given[TMILL_ASK_PATH] != 1)
        return TMILL_REFUSE(self, "give either text or function or path");
    if ((size_t)numbers[TMILL_ASK_PATH] >= nodes) return TMILL_REFUSE(self, "path takes numbers below %zu", nodes);
    if (!(*matches = calloc(nodes + paths->functions.count, sizeof(bool)))) return tmill__no_memory(self->err);
    if (given[TMILL_ASK_PATH]) {
        (*matches)[paths->preorder[numbers[TMILL_ASK_PATH]]] = true;
        return TMILL_OK;
    }
    bool *by_function = *matches + nodes;
    for (uint32_t i = 0; i < paths->functions.count; i++)
        by_function[i] = given[TMILL_ASK_TEXT]
                             ? strcasestr(tmill__function_name(paths, i), given[TMILL_ASK_TEXT]) != NULL
                             : i == numbers[TMILL_ASK_FUNCTION];
    for (size_t i = 1; i < nodes; i++) (*matches)[i] = by_function[paths->tree.nodes.at[i].function];
    return TMILL_OK;
}

tmill_status tmill__answer_search(tmill__answer *self) {
    const char *const *given = self->request->given, *go = given[TMILL_ASK_GO] ? given[TMILL_ASK_GO] : "next";
    const int64_t *numbers = self->request->numbers;
    const int direction = !strcmp(go, "next") - !strcmp(go, "previous");
    if (!direction && strcmp(go, "longest") != 0) return TMILL_REFUSE(self, "go takes next, previous or longest");
    search_state search = {.answer = self,
                           .direction = direction,
                           .from = {given[TMILL_ASK_TIME] ? self->time : -direction * (TMILL_MAX_NS + 1),
                                    given[TMILL_ASK_ROW] ? numbers[TMILL_ASK_ROW] : -1, numbers[TMILL_ASK_DEPTH]}};
    tmill_status status = tmill__find_matching_nodes(self, &search.matches);
    tmill__json_open(&self->json, NULL, '{');
    if (status == TMILL_OK) status = write_match(&search);
    tmill__json_close(&self->json, '}');
    free(search.matches);
    return status;
}
