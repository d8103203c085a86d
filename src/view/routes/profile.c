/* The route profile: the function table and the flame graph of a window.
 *
 * Sections inside the window are added up from their entries, and those across its edges are read again. If that would
 * take too long, an even sample of them stands for all. */
#include "view/routes/resumed.h"

#include <assert.h>
#include <math.h>

enum { MOST_NODES = 8000 };

/* The page can sort the table by these, in either direction. Functions are numbered by name. */
enum { BY_NAME, BY_INCLUSIVE, BY_CALLS, BY_TIME_PER_CALL, BY_EXCLUSIVE, ORDERS };

/* Of more than MOST_FUNCTIONS, the answer has those that come first or last in any order. */
enum { FIRST_FUNCTIONS = 500, MOST_FUNCTIONS = FIRST_FUNCTIONS * ORDERS * 2 };

typedef struct {
    double calls;
    uint64_t inclusive, exclusive;
    uint32_t function;
    bool is_listed;
} sums;

typedef struct {
    tmill__answer *answer;
    sums *paths, *sampled; /* by node */
    uint64_t *resumed;     /* by function: the pieces that are no new call */
    TMILL_ARRAY(const tmill__row_section *) edges;
} window_profile;

static void add_time(uint64_t *sum, uint64_t time) { *sum = tmill__add_ticks(*sum, time); }

static bool add_row(window_profile *self, const tmill__row *row) {
    const tmill__span window = self->answer->window;
    const bool to_the_end = window.until >= self->answer->index->span.until;
    for (const tmill__row_section *section = tmill__section_at(row, window.from);
         section < row->end && section->span.from < window.until + to_the_end; section++) {
        if (!section->transitions) continue;
        /* Calls that are open at the window's start are counted by the one section that is across it. */
        if ((section->span.from <= window.from && (section->node || section->span.from < window.from)) ||
            section->span.until >= window.until + to_the_end) {
            if (!TMILL_PUSH(self->edges, section)) return false;
            continue;
        }
        for (const tmill__path_summary *entry = section->entries.at;
             entry < section->entries.at + section->entries.count; entry++) {
            self->paths[entry->node].calls += entry->calls;
            add_time(&self->paths[entry->node].exclusive, entry->exclusive);
        }
    }
    return true;
}

static tmill_status add_edge(window_profile *self, const tmill__row_section *section) {
    tmill__answer *answer = self->answer;
    const tmill__span window = answer->window;
    const int64_t end = window.until + (window.until >= answer->index->span.until);
    const tmill__transitions *transitions = NULL;
    tmill_status status = tmill__replay_transitions(&answer->viewer->replay, section, &transitions, answer->err);
    if (status != TMILL_OK) return status;
    size_t i = tmill__transitions_until(transitions, window.from - 1);
    uint32_t node = tmill__node_before(section, transitions, i), open = node;
    /* Of the calls open before the window, those that end just as it starts are not in it. */
    for (size_t k = i, last = tmill__transitions_until(transitions, window.from); k < last; k++)
        open = TMILL_MIN(open, transitions->nodes.at[k]);
    for (; open && section->span.from < window.from; open = answer->index->paths.tree.nodes.at[open].parent)
        self->sampled[open].calls++;
    for (int64_t now = TMILL_MAX(section->span.from, window.from); i < transitions->times.count;
         node = transitions->nodes.at[i++]) {
        const int64_t time = transitions->times.at[i];
        add_time(&self->sampled[node].exclusive, (uint64_t)(TMILL_MIN(time, window.until) - now));
        if (time >= end) break;
        self->sampled[transitions->nodes.at[i]].calls += transitions->nodes.at[i] > node;
        now = time;
    }
    return TMILL_OK;
}

/* The sample goes by the golden ratio, so that it follows no pattern of threads and ranks. */
static bool is_chosen(size_t edge, double cost) {
    return fmod((double)edge * 0.6180339887498949, 1) * cost < TMILL_MAX_EVENTS_READ;
}

static tmill_status add_edges(window_profile *self, bool *exact) {
    const tmill__answer *answer = self->answer;
    double cost = 0, all = 0, read = 0;
    for (size_t i = 0; i < self->edges.count; i++) cost += (double)(self->edges.at[i]->events + TMILL_OPENING_COST);
    for (size_t i = 0; i < self->edges.count; i++)
        if (is_chosen(i, cost)) tmill__replay_want(&answer->viewer->replay, self->edges.at[i]);
    tmill__replay_fetch(&answer->viewer->replay);
    *exact = true;
    for (size_t i = 0; i < self->edges.count; i++) {
        const double length = (double)tmill__overlap(self->edges.at[i]->span, answer->window);
        const bool chosen = is_chosen(i, cost);
        tmill_status status = chosen ? add_edge(self, self->edges.at[i]) : TMILL_OK;
        if (status != TMILL_OK) return status;
        all += length;
        read += chosen ? length : 0;
        *exact &= chosen;
    }
    const double scale = read > 0 ? all / read : 1;
    for (size_t node = 1; node < answer->index->paths.tree.nodes.count; node++) {
        const uint64_t time = self->sampled[node].exclusive;
        self->paths[node].calls += ceil(self->sampled[node].calls * scale);
        add_time(&self->paths[node].exclusive, *exact ? time : (uint64_t)TMILL_MIN((double)time * scale, 1.8e19));
    }
    return TMILL_OK;
}

static double time_per_call(const sums *sum) { return (double)sum->inclusive / TMILL_MAX(sum->calls, 1); }

static int in_order(const void *left, const void *right, void *context) {
    const sums *a = left, *b = right;
    const int orders[ORDERS] = {[BY_INCLUSIVE] = TMILL_ORDER(b->inclusive, a->inclusive),
                                [BY_CALLS] = TMILL_ORDER(b->calls, a->calls),
                                [BY_TIME_PER_CALL] = TMILL_ORDER(time_per_call(b), time_per_call(a)),
                                [BY_EXCLUSIVE] = TMILL_ORDER(b->exclusive, a->exclusive)};
    const int order = orders[*(const int *)context];
    return order ? order : TMILL_ORDER(a->function, b->function);
}

static int by_inclusive(const void *left, const void *right) {
    return TMILL_ORDER(((const sums *)right)->inclusive, ((const sums *)left)->inclusive);
}

/* `functions` has a zero for each node, which is enough. */
static void write_functions(tmill__answer *self, const sums *paths, const uint64_t *resumed, sums *functions) {
    const tmill__call_tree *tree = &self->index->paths.tree;
    size_t count = 0;
    for (size_t node = 1; node < tree->nodes.count; node++) {
        sums *sum = &functions[tree->nodes.at[node].function];
        sum->function = tree->nodes.at[node].function;
        sum->calls += paths[node].calls;
        add_time(&sum->exclusive, paths[node].exclusive);
        add_time(&sum->inclusive, tree->nodes.at[node].recursive ? 0 : paths[node].inclusive);
    }
    for (size_t i = 0; i < self->index->paths.functions.count; i++) {
        if (resumed[i]) functions[i].calls = fmax(functions[i].calls - (double)resumed[i], functions[i].calls > 0);
        if (functions[i].calls > 0 || functions[i].inclusive) functions[count++] = functions[i];
    }
    const size_t listed = count > MOST_FUNCTIONS ? FIRST_FUNCTIONS : count;
    for (int order = listed < count ? 0 : BY_EXCLUSIVE; order < ORDERS; order++) {
        qsort_r(functions, count, sizeof *functions, in_order, &order);
        for (size_t i = 0; i < listed; i++) functions[i].is_listed = functions[count - 1 - i].is_listed = true;
    }
    tmill__json_unsigned(&self->json, "function_count", count);
    tmill__json_unsigned(&self->json, "listed", listed);
    tmill__json_open(&self->json, "functions", '[');
    for (size_t i = 0; i < count; i++) {
        if (!functions[i].is_listed) continue;
        tmill__json_open(&self->json, NULL, '{');
        tmill__write_function(self, "function", functions[i].function);
        tmill__json_signed(&self->json, "calls", llround(functions[i].calls));
        tmill__json_unsigned(&self->json, "inclusive", functions[i].inclusive);
        tmill__json_unsigned(&self->json, "exclusive", functions[i].exclusive);
        tmill__json_close(&self->json, '}');
    }
    tmill__json_close(&self->json, ']');
}

/* Of the paths that tie for the last places, the first in preorder are taken, so that none lacks its parent. */
static void write_flame(tmill__answer *self, const sums *paths, sums *sorted) {
    const tmill__call_tree *tree = &self->index->paths.tree;
    uint32_t places[MOST_NODES];
    size_t count = 0, ties = 0, written = 0;
    for (size_t node = 1; node < tree->nodes.count; node++)
        if (paths[node].inclusive) sorted[count++] = paths[node];
    if (count > MOST_NODES) qsort(sorted, count, sizeof *sorted, by_inclusive);
    const uint64_t threshold = count > MOST_NODES ? sorted[MOST_NODES].inclusive : 0;
    for (size_t i = 0; threshold && i < MOST_NODES; i++) ties += sorted[i].inclusive == threshold;
    tmill__json_open(&self->json, "flame", '[');
    for (size_t place = 1; place < tree->nodes.count; place++) {
        const uint32_t node = self->index->paths.preorder[place];
        if (paths[node].inclusive < threshold || (paths[node].inclusive == threshold && !ties)) continue;
        ties -= paths[node].inclusive == threshold;
        assert(written < MOST_NODES);
        places[written++] = (uint32_t)place;
        tmill__json_signed(&self->json, NULL, tree->nodes.at[node].depth);
        tmill__write_function(self, NULL, tree->nodes.at[node].function);
        tmill__json_unsigned(&self->json, NULL, paths[node].inclusive);
        tmill__json_unsigned(&self->json, NULL, paths[node].exclusive);
    }
    tmill__json_close(&self->json, ']');
    tmill__json_open(&self->json, "paths", '[');
    for (size_t i = 0; !self->excerpt && i < written; i++) tmill__json_unsigned(&self->json, NULL, places[i]);
    tmill__json_close(&self->json, ']');
}

static void write_profile(window_profile *self, bool exact) {
    tmill__answer *answer = self->answer;
    const tmill__call_tree *tree = &answer->index->paths.tree;
    for (size_t node = tree->nodes.count - 1; node; node--) {
        add_time(&self->paths[node].inclusive, self->paths[node].exclusive);
        add_time(&self->paths[tree->nodes.at[node].parent].inclusive, self->paths[node].inclusive);
    }
    tmill__write_window(answer, false);
    tmill__json_flag(&answer->json, "exact", exact);
    tmill__json_unsigned(&answer->json, "total", self->paths[0].inclusive);
    memset(self->sampled, 0, tree->nodes.count * sizeof *self->sampled);
    write_functions(answer, self->paths, self->resumed, self->sampled);
    write_flame(answer, self->paths, self->sampled);
    tmill__json_close(&answer->json, '}');
}

tmill_status tmill__answer_profile(tmill__answer *self) {
    const size_t nodes = self->index->paths.tree.nodes.count;
    window_profile work = {.answer = self,
                           .paths = calloc(nodes, sizeof(sums)),
                           .sampled = calloc(nodes, sizeof(sums)),
                           .resumed = calloc(nodes, sizeof(uint64_t))};
    bool ok = work.paths && work.sampled && work.resumed, exact = true;
    for (size_t i = 0; ok && i < self->rows.count; i++) ok = add_row(&work, &self->index->rows.at[self->rows.at[i]]);
    tmill_status status = ok ? add_edges(&work, &exact) : tmill__no_memory(self->err);
    if (status == TMILL_OK)
        status = tmill__count_resumed(self, self->window, self->has_row, &(uint64_t){0}, work.resumed);
    if (status == TMILL_OK) write_profile(&work, exact);
    free(work.paths);
    free(work.sampled);
    free(work.resumed);
    free(work.edges.at);
    return status;
}
