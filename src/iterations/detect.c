/* Finds the main loop of one location, without markers.
 *
 * A loop shows as calls that recur under one caller, the host. One pass keeps a few sums for each call path: how often
 * it was entered, and how alike the intervals between those enters were. Nothing below a path that recurs is looked at,
 * since a loop in there is not the outermost. A host's recurring calls are grouped by their counts, and a group that
 * recurs steadily through much of the run is a candidate. Of several, the rarest gives the steps, because a step may
 * call a function many times, unless it looks like an extra that only some steps have, such as a checkpoint.
 *
 * A program that reads commands has a loop over those, and its real one inside a single long call. So unless the loop
 * that was found is convincing, another pass looks below each recurring path that has such a call. */
#include "iterations/loop.h"

#include "calltree/tree.h"

#include <math.h>

enum {
    LEAST_STEPS = 4,
    MOST_PATHS = 1 << 16,
    LEAST_EXTRA_PERIOD = 5, /* What comes every 2 to 4 calls is taken as the end of a step with as many stages. */
    LEAST_RICH_CALLS = 5,   /* in a step, for a loose likeness of the times to be enough */
    LEAST_CONVINCING_STEPS = 10,
    INNER_LOOP_FACTOR = 10, /* A loop inside a long call must have this many times the steps of the one around it. */
    MOST_PASSES = 4,
    IGNORED = UINT32_MAX
};
static const double least_typical = 0.6;
static const double least_coverage = 1.0 / 3; /* of the run, from a loop's first call to its last */

/* An interval lasts from one enter of a call path to the next. */
typedef struct {
    uint64_t count;
    int64_t time, longest_call;      /* inclusive */
    int64_t first, last, left;       /* the first and the last enter, and the last leave */
    uint64_t first_ordinal, ordinal; /* of the first and the last call */
    int64_t interval, longest;       /* the latest interval, and the longest */
    uint64_t calls, earlier_calls;   /* entered in the latest interval, and in the one before */
    uint64_t close, alike;           /* intervals within a quarter of the one before, and within a factor of 2 */
    int64_t steady_time;             /* of the latter */
    double log_sum;                  /* of the intervals' logarithms */
    uint64_t changes;                /* intervals with another number of calls than both of the two before */
    uint32_t node, parent, region;   /* These and the next are set when the pass is over. */
    bool is_in_loop, is_generic, is_in_long_call;
    bool is_background; /* Nothing calls it, so if it takes next to no time it is a timer or a daemon. */
} path_sums;

typedef struct {
    tmill__call_tree tree;
    TMILL_ARRAY(path_sums) paths; /* by node */
    TMILL_ARRAY(bool) is_opened;  /* by node: it is looked into although it recurs. This lasts over the passes. */
    int64_t first, last;          /* of the calls */
    bool is_stream, failed;
} detector;

static void add_interval(path_sums *path, int64_t interval, uint64_t calls) {
    if (path->count > 1) {
        const int64_t shorter = TMILL_MIN(interval, path->interval), longer = TMILL_MAX(interval, path->interval);
        path->close += longer - shorter <= shorter / 4;
        path->changes += calls != path->calls && calls != path->earlier_calls;
        if (longer - shorter <= shorter)
            path->alike++, path->steady_time += interval + (path->count == 2 ? path->interval : 0);
    }
    path->interval = interval;
    path->log_sum += log2f((float)interval + 1);
    path->longest = TMILL_MAX(path->longest, interval);
    path->earlier_calls = path->calls;
    path->calls = calls;
}

static bool hides_children(const detector *self, uint32_t node) {
    return self->paths.at[node].count >= LEAST_STEPS && !self->is_opened.at[node];
}

static void enter(void *job, tmill__frame *frame, uint32_t i) {
    detector *self = job;
    const uint32_t parent = frame[-1].user;
    frame->user = IGNORED;
    if (parent == IGNORED || hides_children(self, parent)) return;
    uint32_t node = tmill__map_get(&self->tree.children, tmill__child_key(parent, frame->region));
    if (node == TMILL_ABSENT) {
        if (self->paths.count >= MOST_PATHS) return;
        node = tmill__call_tree_child(&self->tree, parent, frame->region);
        self->failed |=
            !node || !TMILL_EXTEND(self->paths, (size_t)node + 1) || !TMILL_EXTEND(self->is_opened, (size_t)node + 1);
        if (self->failed) return;
    }
    path_sums *path = &self->paths.at[frame->user = node];
    if (!path->count) path->first = (int64_t)frame->start, path->first_ordinal = frame->ordinal;
    if (path->count) add_interval(path, (int64_t)frame->start - path->last, frame->ordinal - path->ordinal);
    path->count++;
    path->last = path->left = (int64_t)frame->start;
    path->ordinal = frame->ordinal;
}

static void leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    if (frame->user == IGNORED) return;
    path_sums *path = &((detector *)job)->paths.at[frame->user];
    path->time += (int64_t)(time - frame->start);
    path->longest_call = TMILL_MAX(path->longest_call, (int64_t)(time - frame->start));
    path->left = (int64_t)time;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *state, tmill__batch *batch) {
    detector *self = *(detector **)worker;
    if (!batch->count) return TMILL_OK;
    tmill__location_to_ns(state, batch);
    state->pairer.frames.at[0].user = 0;
    const tmill_status status =
        tmill__pair(&state->pairer, batch, 0, batch->count, self, enter, leave, tmill__skip_event, task->err);
    if (self->paths.count > 1)
        self->first = self->paths.at[1].first, self->last = (int64_t)batch->time[batch->count - 1];
    return self->failed ? tmill__no_memory(task->err) : status;
}

/* Paths of one host whose counts are about equal. */
typedef struct {
    const path_sums *marker; /* NULL for no group */
    int64_t first, last, time;
    unsigned functions; /* that are not generic */
} call_group;

static int64_t span(const path_sums *path) { return path->left - path->first; }

/* Whether this many are most of the intervals that had one before them. One odd step spoils two comparisons. */
static bool is_most(const path_sums *path, uint64_t count) {
    const uint64_t compared = path->count - 2;
    return count * 3 >= compared * 2 || (count >= 2 && count + 2 >= compared);
}

static bool has_same_calls(const path_sums *path) { return is_most(path, path->count - 2 - path->changes); }

/* Calls that come in bursts are not. One very slow step does not count against a loop. */
static bool is_evenly_spaced(const path_sums *path) {
    return is_most(path, path->close) && path->steady_time >= (path->last - path->first - path->longest) / 2;
}

/* Whether ordinary intervals, by the geometric mean, make up most of the time. If not, these are bursts or odd jobs. */
static bool has_typical_interval(const path_sums *path) {
    const double intervals = (double)path->count - 2, log_sum = path->log_sum - log2((double)path->longest + 1);
    return exp2(log_sum / intervals) * intervals >= least_typical * (double)(path->last - path->first - path->longest);
}

/* Steps show by their rhythm, by making the same calls, or as calls that fill the run with similar work. */
static bool is_candidate(const call_group *group, int64_t run_time) {
    const path_sums *path = group->marker;
    const uint64_t calls = (path->ordinal - path->first_ordinal) / (path->count - 1);
    const bool fills_span = group->time >= span(path) / 5 * 4;
    if (path->is_background && group->time < span(path) / 100) return false;
    if (group->functions > 1 && path->changes <= path->count / 20 && group->time >= span(path) / 2) return true;
    if (!has_typical_interval(path)) /* which a few very slow steps may also cause */
        return group->functions && fills_span && has_same_calls(path) && is_most(path, path->close);
    if (is_evenly_spaced(path) && path->steady_time >= run_time / 20) return true;
    if (!group->functions) return false;
    if (calls > 1 && has_same_calls(path) && (group->time >= span(path) / 2 || path->steady_time >= span(path) / 4))
        return true;
    return fills_span && is_most(path, calls >= LEAST_RICH_CALLS ? path->alike : path->close);
}

/* Whether the rare calls are extras in some steps of the frequent ones, and not the steps of an outer loop. */
static bool are_extras(const call_group *rare, const call_group *frequent) {
    const path_sums *few = rare->marker, *many = frequent->marker;
    if (!frequent->functions || (!is_evenly_spaced(many) && frequent->time < span(many) / 2)) return false;
    if (frequent->functions > 2 * rare->functions + 1) return true;
    if (few->count >= many->count - many->count / 10) return true; /* Only a few steps skip them. */
    const bool opens = rare->first<frequent->first, closes = rare->last> frequent->last;
    if (frequent->functions < rare->functions || (opens && closes)) return false;
    if (!has_same_calls(few)) return !opens && !closes; /* An inner loop of varying length has them at one end. */
    return (many->count + few->count / 2) / few->count >= LEAST_EXTRA_PERIOD;
}

/* Takes the group that starts at *next, and moves past it. Its marker is the first to be called of those with the
 * commonest count, so that a call which also comes before or after the loop is none. */
static call_group next_group(const path_sums *paths, size_t *next, size_t end) {
    const uint64_t least = paths[*next].count;
    call_group group = {.marker = &paths[*next], .first = INT64_MAX, .last = INT64_MIN};
    for (size_t same = 0, most = 0; *next < end && paths[*next].count <= least + 2 + least / 50; ++*next) {
        const path_sums *path = &paths[*next];
        same = same && path[-1].count == path->count ? same + 1 : 1;
        if (same > most) most = same, group.marker = path + 1 - same;
        group.first = TMILL_MIN(group.first, path->first);
        group.last = TMILL_MAX(group.last, path->last);
        group.time += path->time;
        group.functions += !path->is_generic;
    }
    return group;
}

/* A call that each step makes once, among the recurring calls of one host; or NULL. */
static const path_sums *choose_among(const path_sums *paths, size_t first, size_t end, int64_t run_time) {
    call_group chosen = {0};
    while (first < end) {
        const call_group group = next_group(paths, &first, end);
        if (is_candidate(&group, run_time) && (!chosen.marker || are_extras(&chosen, &group))) chosen = group;
    }
    return chosen.marker;
}

/* A step may begin with a function that it calls several times, as when it posts a receive for each neighbour. */
static const path_sums *opening_call(const path_sums *paths, size_t count, const path_sums *once) {
    const path_sums *best = once;
    for (const path_sums *path = paths; path < paths + count; path++)
        if (path->parent == once->parent && path->count % once->count == 0 && path->first < best->first &&
            has_same_calls(once))
            best = path;
    return best;
}

static int by_host_and_count(const void *left, const void *right) {
    const path_sums *a = left, *b = right;
    if (a->parent != b->parent) return TMILL_ORDER(a->parent, b->parent);
    return a->count != b->count ? TMILL_ORDER(a->count, b->count) : TMILL_ORDER(a->node, b->node);
}

/* Starting and ending MPI is no part of the run, since it can take longer than all steps of a short one. */
static void describe_paths(detector *self, const tmill__defs *defs, int64_t *run_time) {
    path_sums *paths = self->paths.at;
    int64_t own_time = self->last - self->first;
    for (uint32_t node = 1; node < self->paths.count; node++) {
        path_sums *path = &paths[node];
        path->node = node, path->parent = self->tree.nodes.at[node].parent,
        path->region = self->tree.nodes.at[node].region;
        path->is_in_loop = paths[path->parent].is_in_loop || hides_children(self, path->parent);
        path->is_in_long_call = paths[path->parent].is_in_long_call || self->is_opened.at[path->parent];
        const tmill__region_class class = tmill__classify_region(defs, path->region);
        if (class.role == TMILL_CALL_INIT || class.role == TMILL_CALL_FINALIZE) own_time -= path->time;
        const tmill__def_region *region = tmill__defs_find(defs, TMILL_DEF_REGION, path->region);
        /* A step has such a call for each neighbour or kernel, so their repeating says little. */
        path->is_generic = class.role == TMILL_CALL_POSTS ||
                           (class.category == TMILL_CATEGORY_GPU && !self->is_stream) ||
                           (class.kind == TMILL_IN_MPI && region && region->region_role == TMILL_ROLE_POINT2POINT);
        path->is_background = !path->parent && class.category == TMILL_CATEGORY_USER;
        path->is_in_loop |= class.role == TMILL_CALL_POLLS; /* Spinning is no main loop. */
    }
    *run_time = TMILL_MAX(*run_time, own_time);
}

/* False if no recurring path has a call that is long enough to hold the main loop. */
static bool open_long_calls(detector *self, int64_t run_time) {
    bool any = false;
    for (uint32_t node = 1; node < self->paths.count; node++) {
        const path_sums *path = &self->paths.at[node];
        if (!path->is_in_loop && hides_children(self, node) &&
            (double)path->longest_call >= (double)run_time * least_coverage)
            any = self->is_opened.at[node] = true;
    }
    return any;
}

/* Leaves only the paths that recur through much of the run, in order of their hosts. */
static void keep_recurring(detector *self, int64_t run_time, bool only_in_long_calls) {
    path_sums *paths = self->paths.at;
    size_t kept = 0;
    for (uint32_t node = 1; node < self->paths.count; node++) {
        const path_sums *path = &paths[node];
        if (path->count >= LEAST_STEPS && !path->is_in_loop && (path->is_in_long_call || !only_in_long_calls) &&
            span(path) > 0 && (double)span(path) >= (double)run_time * least_coverage)
            paths[kept++] = *path;
    }
    self->paths.count = kept;
    qsort(paths, kept, sizeof *paths, by_host_and_count);
}

/* A call that each step makes once, or NULL. */
static const path_sums *choose_loop(const detector *self, int64_t run_time) {
    const path_sums *paths = self->paths.at, *best = NULL;
    for (size_t first = 0, end = 0; first < self->paths.count; first = end) {
        while (end < self->paths.count && paths[end].parent == paths[first].parent) end++;
        const path_sums *found = choose_among(paths, first, end, run_time);
        if (found && (!best || span(found) > span(best))) best = found;
    }
    return best;
}

/* False when memory runs out. */
static bool describe_loop(const detector *self, const path_sums *best, tmill__loop *loop) {
    const path_sums *opening = opening_call(self->paths.at, self->paths.count, best);
    const tmill__node *nodes = self->tree.nodes.at;
    loop->host_path.count = 0;
    if (!TMILL_EXTEND(loop->host_path, (size_t)nodes[best->parent].depth)) return false;
    for (uint32_t node = best->parent; node; node = nodes[node].parent)
        loop->host_path.at[nodes[node].depth - 1] = nodes[node].region;
    loop->marker = opening->region;
    loop->stride = opening->count / best->count;
    return true;
}

static bool is_convincing(const path_sums *path) {
    return path->count >= LEAST_CONVINCING_STEPS && is_evenly_spaced(path);
}

static bool is_one_long_step(const path_sums *path) {
    return !is_convincing(path) && TMILL_MAX(path->longest, path->longest_call) >= span(path) / 10 * 9;
}

tmill_status tmill__detect_loop(const tmill__run *run, const tmill__location *location, int64_t *run_time,
                                tmill__loop *loop, tmill_error *err) {
    detector self = {.is_stream = tmill__kind_of_location(location->def) == TMILL_GPU_LOCATION};
    tmill_status status =
        tmill__call_tree_init(&self.tree) && TMILL_EXTEND(self.is_opened, 1) ? TMILL_OK : tmill__no_memory(err);
    const tmill__job job = {.skips_samples = loop->skips_samples, .feed = feed};
    uint64_t steps = 0;
    for (unsigned pass = 0; status == TMILL_OK && pass < MOST_PASSES; pass++) {
        self.paths.count = 0;
        status = TMILL_EXTEND(self.paths, self.is_opened.count)
                     ? tmill__scan_quietly(run, &location, 1, job, &self, err)
                     : tmill__no_memory(err);
        if (status != TMILL_OK) break;
        describe_paths(&self, &run->selection->trace->defs, run_time);
        bool looks_deeper = open_long_calls(&self, *run_time);
        keep_recurring(&self, *run_time, pass);
        const path_sums *found = choose_loop(&self, *run_time);
        if (found && !is_one_long_step(found) && found->count / INNER_LOOP_FACTOR >= steps) {
            steps = found->count;
            looks_deeper &= !is_convincing(found);
            if (!describe_loop(&self, found, loop)) status = tmill__no_memory(err);
        }
        if (!looks_deeper) break;
    }
    free(self.is_opened.at);
    tmill__call_tree_free(&self.tree);
    free(self.paths.at);
    return status;
}
