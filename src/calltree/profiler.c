/* Fills a profile from events.
 *
 * Each thread counts one location at a time in a call tree of its own, so the pairing loop takes no lock. A node
 * remembers which child was entered first and which sibling came next, so most enters need no search. At the end of a
 * location its numbers move to the shared profile, and the thread keeps the emptied tree for its next location. */
#include "calltree/profiler.h"

#include "calltree/profile_pack.h"
#include "model/names.h"

#include <assert.h>

bool tmill__profiler_init(tmill__profiler *profiler, tmill__profile *profile, const tmill__selection *selection,
                          tmill__profile_options options) {
    *profiler = (tmill__profiler){.profile = profile, .selection = selection, .options = options};
    pthread_mutex_init(&profiler->lock, NULL);
    for (size_t i = 0; i < profile->counters.count && !options.no_counters; i++) {
        tmill__spare spare;
        uint64_t member = profile->counters.at[i].member->self;
        if (tmill__metric_is_chosen(selection,
                                    tmill__name(&profile->trace->defs, TMILL_IS_METRIC_MEMBER, member, spare)) &&
            !tmill__id_map_put(&profiler->counter_of, member, (uint32_t)i))
            return false;
    }
    return true;
}

void tmill__profiler_free(tmill__profiler *profiler) {
    tmill__id_map_free(&profiler->counter_of);
    free(profiler->cover.lists.at);
    free(profiler->cover.intervals.at);
    pthread_mutex_destroy(&profiler->lock);
}

void tmill__local_profile_free(void *state) {
    tmill__local_profile *local = state;
    free(local->nodes.at);
    free(local->entered.at);
    free(local->measures.at);
    free(local->counters);
    free(local->held.at);
    free(local->resumed.at);
    free(local->transfers.at);
    free(local->busy.bytes.at);
    free(local->busy.waiting.at);
    tmill__call_tree_free(&local->tree);
    tmill__map_free(&local->measure_places);
    tmill__pending_free(&local->io);
}

/* make_room() has reserved a node for each event of the batch. */
static __attribute__((noinline)) uint32_t find_child(const tmill__profile *profile, tmill__local_profile *local,
                                                     uint32_t parent, uint32_t region) {
    uint32_t node = tmill__call_tree_child(&local->tree, parent, tmill__profile_region(profile, region));
    if (node == local->nodes.count) local->nodes.at[local->nodes.count++] = (tmill__local_node){.min = UINT64_MAX};
    local->failed |= !node;
    return node;
}

typedef struct {
    tmill__profiler *profiler;
    tmill__local_profile *local;
    const tmill__batch *batch;
    const uint8_t *kinds; /* the batch's, as copies that the stores cannot alias */
    const uint32_t *refs;
    tmill__local_node *nodes;
    uint32_t *guesses;          /* the two children that came next when we were here before */
    tmill__busy_interval *busy; /* where the next outermost call goes */
    bool has_counters;
} visiting;

TMILL_INLINE bool is_node_of(const visiting *self, uint32_t guess, const tmill__frame *frame) {
    return guess && self->nodes[guess].region == frame->region;
}

/* Programs repeat themselves, so a guess mostly saves the search. A call in a loop has two usual successors, itself and
 * what follows the loop, so there are two guesses. A node keeps the id it was last entered by. */
TMILL_INLINE void on_enter(void *job, tmill__frame *frame, uint32_t i) {
    visiting *self = job;
    uint32_t *const guesses = self->guesses, number = guesses[0];
    if (TMILL_UNLIKELY(!is_node_of(self, number, frame)) &&
        TMILL_UNLIKELY(!is_node_of(self, number = guesses[1], frame))) {
        guesses[1] = guesses[0];
        number = guesses[0] = find_child(self->profiler->profile, self->local, frame[-1].user, frame->region);
        self->nodes[number].region = frame->region;
    }
    tmill__local_node *node = &self->nodes[number];
    frame->user = number;
    self->guesses = node->first_guesses;
    if (TMILL_UNLIKELY(!node->count++)) self->local->entered.at[self->local->entered.count++] = number;
    if (self->has_counters && self->local->held.count) tmill__profile_held_samples(self->profiler, self->local, number);
}

TMILL_INLINE void on_leave(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    visiting *self = job;
    tmill__local_node *node = &self->nodes[frame->user];
    uint64_t duration = time - frame->start;
    node->inclusive += duration;
    node->exclusive += duration - frame->children;
    node->min = TMILL_MIN(node->min, duration);
    node->max = TMILL_MAX(node->max, duration);
    self->guesses = node->next_guesses;
    if (self->has_counters && self->local->held.count)
        tmill__profile_held_samples(self->profiler, self->local, frame->user);
    if (depth == 1 && duration) *self->busy++ = (tmill__busy_interval){frame->start, time};
}

/* The pieces of a suspended task's call each bring their own time. The first counts as the call, with all their time as
 * its length. */
static void on_leave_of_piece(void *job, tmill__frame *frame, size_t depth, uint64_t time, uint32_t i, bool last) {
    visiting *self = job;
    tmill__local_profile *local = self->local;
    const tmill__selection *selection = self->profiler->selection;
    tmill__local_node *node = &self->nodes[frame->user];
    const uint64_t min = node->min, max = node->max;
    on_leave(job, frame, depth, time, i, last);
    const tmill__task_piece *piece =
        local->pieces ? tmill__take_piece(local->pieces, selection, frame->region, frame->start, time, false) : NULL;
    if (!piece) return;
    const bool resumes = tmill__piece_resumes_call(selection, local->pieces->pieces, piece);
    const uint64_t length = resumes ? 0 : tmill__time_of_pieces(selection, local->pieces->pieces, piece);
    node->min = resumes ? min : TMILL_MIN(min, length);
    node->max = TMILL_MAX(max, length);
    if (resumes) local->failed |= !TMILL_PUSH(local->resumed, frame->user);
}

static __attribute__((noinline)) bool start_transfers(tmill__local_profile *local, uint32_t node) {
    local->failed |= !TMILL_PUSH(local->transfers, (tmill__transfers){.node = node});
    if (!local->failed) local->nodes.at[node].transfers = (uint32_t)local->transfers.count;
    return !local->failed;
}

/* `measure` counts the transfers. The measure of their bytes comes two after it. */
TMILL_INLINE void add_transfer(const visiting *self, uint32_t node, unsigned measure, uint64_t bytes) {
    if (TMILL_UNLIKELY(!self->nodes[node].transfers) && !start_transfers(self->local, node)) return;
    uint64_t *values = self->local->transfers.at[self->nodes[node].transfers - 1].values;
    values[measure]++;
    values[measure + 2] += bytes == TMILL_NONE64 ? 0 : bytes;
}

TMILL_INLINE void on_other(void *job, tmill__frame *frame, uint32_t i) {
    const visiting *self = job;
    const unsigned kind = self->kinds[i];
    const void *fields = self->batch->words.at + self->refs[i];
    if (kind == TMILL_EV_MPI_SEND || kind == TMILL_EV_MPI_ISEND) {
        add_transfer(self, frame->user, TMILL_SENDS, ((const tmill__ev_mpi_send *)fields)->msg_length);
    } else if (kind == TMILL_EV_MPI_RECV || kind == TMILL_EV_MPI_IRECV) {
        add_transfer(self, frame->user, TMILL_RECEIVES, ((const tmill__ev_mpi_recv *)fields)->msg_length);
    } else if (kind == TMILL_EV_MPI_COLLECTIVE_END) {
        const tmill__ev_mpi_collective_end *end = fields;
        if (end->size_sent) add_transfer(self, frame->user, TMILL_COLLECTIVE_SENDS, end->size_sent);
        if (end->size_received) add_transfer(self, frame->user, TMILL_COLLECTIVE_RECEIVES, end->size_received);
    } else if (TMILL_UNLIKELY(kind == TMILL_EV_MPI_MRECV || kind == TMILL_EV_MPI_IMRECV)) {
        add_transfer(self, frame->user, TMILL_RECEIVES, ((const tmill__ev_mpi_mrecv *)fields)->msg_length);
    } else if (kind >= TMILL_EV_IO_CREATE_HANDLE || (kind == TMILL_EV_METRIC && self->has_counters)) {
        tmill__profile_event(self->profiler, self->local, frame->user, self->batch, i);
    }
}

/* A kernel that outlasts the one below it was no child of that, so its visit moves to the path of its new parent. */
static void move_kernel(void *context, tmill__frame *frame) {
    tmill__local_profile *local = context;
    if (!--local->nodes.at[frame->user].count) {
        size_t place = local->entered.count;
        while (local->entered.at[--place] != frame->user) continue;
        memmove(local->entered.at + place, local->entered.at + place + 1,
                (--local->entered.count - place) * sizeof *local->entered.at);
    }
    frame->user = find_child(local->profiler->profile, local, frame[-1].user, frame->region);
    local->nodes.at[frame->user].region = frame->region;
    if (!local->nodes.at[frame->user].count++) local->entered.at[local->entered.count++] = frame->user;
}

static bool make_room(const tmill__profiler *profiler, tmill__local_profile *local, size_t events) {
    if (!local->counters) local->counters = calloc(profiler->profile->counters.count + 1, sizeof *local->counters);
    return local->counters &&
           (local->nodes.count ||
            (tmill__call_tree_init(&local->tree) && TMILL_PUSH(local->nodes, (tmill__local_node){0}))) &&
           TMILL_RESERVE(local->nodes, events) && TMILL_RESERVE(local->entered, events);
}

/* Takes the outermost calls that were added before `end`, and drops them if no one wants wall times. */
static void keep_busy(const tmill__profiler *profiler, tmill__busy_list *list, const tmill__busy_interval *end,
                      bool ends_location) {
    if (!profiler->options.wall_times) return;
    const size_t first = list->waiting.count;
    list->waiting.count = (size_t)(end - list->waiting.at);
    tmill__cover_drop_intervals(&profiler->cover, list, first);
    tmill__busy_list_flush(list, ends_location);
}

TMILL_INLINE tmill_status visit(tmill__profiler *profiler, tmill__local_profile *local, tmill__pairer *pairer,
                                const tmill__batch *batch, bool has_counters, tmill__on_leave *leave,
                                tmill_error *err) {
    visiting self = {.profiler = profiler,
                     .local = local,
                     .batch = batch,
                     .kinds = batch->kind,
                     .refs = batch->ref,
                     .nodes = local->nodes.at,
                     .guesses = local->nodes.at[tmill__pairer_top(pairer)->user].first_guesses,
                     .busy = local->busy.waiting.at + local->busy.waiting.count,
                     .has_counters = has_counters};
    const tmill_status status = tmill__pair(pairer, batch, 0, batch->count, &self, on_enter, leave, on_other, err);
    keep_busy(profiler, &local->busy, self.busy, false);
    return status;
}

static __attribute__((noinline)) tmill_status visit_pieces(tmill__profiler *profiler, tmill__local_profile *local,
                                                           tmill__pairer *pairer, const tmill__batch *batch,
                                                           bool has_counters, tmill_error *err) {
    return visit(profiler, local, pairer, batch, has_counters, on_leave_of_piece, err);
}

tmill_status tmill__profiler_feed(tmill__profiler *profiler, tmill__local_profile *local, tmill__pairer *pairer,
                                  const tmill__batch *batch, tmill_error *err) {
    assert(batch->count);
    const size_t moves = tmill__may_overlap(pairer) ? TMILL_MOST_OVERLAPPING : 0; /* for each event, at most */
    if (!make_room(profiler, local, batch->count * (1 + moves)) || !TMILL_RESERVE(local->busy.waiting, batch->count))
        return tmill__no_memory(err);
    local->profiler = profiler;
    local->location = pairer->location;
    pairer->keeps_overlaps = true;
    pairer->on_move = move_kernel;
    pairer->move_context = local;
    local->last_time = batch->time[batch->count - 1];
    const bool has_counters = profiler->counter_of.small_count || profiler->counter_of.large.count;
    tmill_status status = TMILL_OK;
    if (local->pieces)
        status = visit_pieces(profiler, local, pairer, batch, has_counters, err);
    else if (has_counters)
        status = visit(profiler, local, pairer, batch, true, on_leave, err);
    else
        status = visit(profiler, local, pairer, batch, false, on_leave, err);
    return local->failed ? tmill__no_memory(err) : status;
}

/* Appends the measures of the transfers that took place to the location's others. */
static void list_transfers(tmill__local_profile *local) {
    for (size_t i = 0; i < local->transfers.count; i++) {
        const tmill__transfers *transfers = &local->transfers.at[i];
        for (uint32_t measure = 0; measure < TMILL_COUNT(transfers->values); measure++)
            if (transfers->values[measure & ~2U]) /* the count that goes with this measure */
                local->failed |= !TMILL_PUSH(local->measures,
                                             (tmill__measure){transfers->node, 0, measure, transfers->values[measure]});
        local->nodes.at[transfers->node].transfers = 0;
    }
    local->transfers.count = 0;
}

/* A node's parent has its number already, unless move_kernel() took that parent's only visit. */
static void share_node(tmill__profile *profile, tmill__local_profile *local, uint32_t number) {
    tmill__local_node *nodes = local->nodes.at;
    const tmill__node *paths = local->tree.nodes.at;
    while (number && !nodes[number].shared) {
        uint32_t next = number;
        while (paths[next].parent && !nodes[paths[next].parent].shared) next = paths[next].parent;
        nodes[next].shared = tmill__profile_child(profile, nodes[paths[next].parent].shared, paths[next].region);
        if (!nodes[next].shared) break; /* memory ran out */
    }
}

/* Moves the location's numbers to the profile, and leaves the tree empty for the next. */
static bool hand_over(tmill__profiler *profiler, tmill__local_profile *local, uint32_t location) {
    tmill__location_profile *own = &profiler->profile->locations[location];
    tmill__local_node *nodes = local->nodes.at;
    pthread_mutex_lock(&profiler->lock);
    own->visits.at = tmill__arena_take(&profiler->profile->arena, local->entered.count * sizeof *own->visits.at);
    for (size_t i = 0; i < local->entered.count; i++) share_node(profiler->profile, local, local->entered.at[i]);
    for (size_t i = 0; i < local->measures.count; i++) share_node(profiler->profile, local, local->measures.at[i].node);
    pthread_mutex_unlock(&profiler->lock);
    bool ok = own->visits.at && TMILL_RESERVE(own->measures, local->measures.count);
    uint64_t busy_time = 0;
    while (local->resumed.count) nodes[local->resumed.at[--local->resumed.count]].count--;
    for (size_t i = 0; ok && i < local->entered.count; i++) {
        tmill__local_node *node = &nodes[local->entered.at[i]];
        own->visits.at[own->visits.count++] = (tmill__visits){node->shared,    location,  node->count, node->inclusive,
                                                              node->exclusive, node->min, node->max};
        busy_time += node->exclusive;
        node->count = node->inclusive = node->exclusive = node->max = 0;
        node->min = UINT64_MAX;
    }
    for (size_t i = 0; ok && i < local->measures.count; i++) {
        const tmill__measure *measure = &local->measures.at[i];
        own->measures.at[own->measures.count++] =
            (tmill__measure){nodes[measure->node].shared, location, measure->measure, measure->value};
        tmill__map_remove(&local->measure_places, (uint64_t)measure->node << 32 | measure->measure);
    }
    own->busy = local->busy.bytes;
    ok = ok && !own->busy.failed;
    if (ok && own->busy.count)
        tmill__cover_add_list(profiler, &own->busy, (tmill__busy_interval){local->busy.start, local->busy.end},
                              busy_time);
    local->busy = (tmill__busy_list){.waiting = local->busy.waiting};
    return ok;
}

tmill_status tmill__profiler_feed_whole_calls(tmill__profiler *profiler, tmill__local_profile *local,
                                              tmill__location_state *location_state, const tmill__batch *batch,
                                              tmill_error *err) {
    const tmill_status status = tmill__location_follow_pieces(location_state, err);
    if (status != TMILL_OK) return status;
    if (location_state->pieces.pieces && location_state->pieces.pieces->ended.count)
        local->pieces = &location_state->pieces;
    return tmill__profiler_feed(profiler, local, &location_state->pairer, batch, err);
}

tmill_status tmill__profiler_end(tmill__profiler *profiler, tmill__local_profile *local, tmill__pairer *pairer,
                                 tmill_error *err) {
    size_t unfinished = 0;
    if (!make_room(profiler, local, 0) || !TMILL_RESERVE(local->busy.waiting, 1)) return tmill__no_memory(err);
    visiting self = {.profiler = profiler,
                     .local = local,
                     .nodes = local->nodes.at,
                     .busy = local->busy.waiting.at + local->busy.waiting.count,
                     .has_counters = true};
    for (size_t depth = tmill__pairer_depth(pairer); depth; depth--) {
        tmill__frame *frame = &pairer->frames.at[depth];
        frame[-1].children += local->last_time - frame->start;
        on_leave_of_piece(&self, frame, depth, local->last_time, 0, true);
    }
    keep_busy(profiler, &local->busy, self.busy, true);
    list_transfers(local);
    bool ok = !local->failed && hand_over(profiler, local, (uint32_t)pairer->location->index);
    local->pieces = NULL;
    local->entered.count = local->measures.count = local->held.count = 0;
    memset(local->counters, 0, profiler->profile->counters.count * sizeof *local->counters);
    tmill__pending_drain(&local->io, &unfinished);
    return ok ? TMILL_OK : tmill__no_memory(err);
}

typedef struct {
    tmill__profiler *profiler;
    tmill__event_counts event_counts;
} reader;

static bool start(void *worker, void *profiler) {
    *(reader *)worker = (reader){profiler, {.first = UINT64_MAX}};
    return true;
}

static void stop(void *worker) {
    const reader *self = worker;
    if (self->profiler->options.event_counts)
        tmill__event_counts_merge(self->profiler->options.event_counts, &self->event_counts);
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    reader *self = worker;
    if (self->profiler->options.event_counts) tmill__event_counts_add(&self->event_counts, batch);
    if (!tmill__has_calls(location_state->location)) return TMILL_OK;
    return tmill__profiler_feed_whole_calls(self->profiler, location_state->job_state, location_state, batch,
                                            task->err);
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    if (!tmill__has_calls(location_state->location)) return TMILL_OK;
    ((tmill__local_profile *)location_state->job_state)->last_time =
        TMILL_MIN(location_state->latest, location_state->selection->until); /* filtered or not */
    return tmill__profiler_end(((reader *)worker)->profiler, location_state->job_state, &location_state->pairer,
                               task->err);
}

static void pack(void *profile, tmill__buffer *out) { tmill__profile_pack(profile, out); }

static bool merge(void *profile, const tmill__buffer *packed) {
    return tmill__profile_merge(profile, packed->at, packed->count);
}

static tmill_status read_events(const tmill__run *run, tmill__profile_options options, tmill__profile *profile,
                                tmill_error *err) {
    static const tmill__job job = {.keeps_state = true,
                                   .worker_size = sizeof(reader),
                                   .state_size = sizeof(tmill__local_profile),
                                   .start = start,
                                   .stop = stop,
                                   .free_state = tmill__local_profile_free,
                                   .feed = feed,
                                   .finish = finish};
    const tmill__locations *chosen = &run->selection->locations;
    tmill__locations locations = {0};
    tmill__profiler profiler;
    tmill__plan plan = {0};
    if (options.event_counts) *options.event_counts = (tmill__event_counts){.first = UINT64_MAX};
    bool ok = tmill__profiler_init(&profiler, profile, run->selection, options);
    for (size_t i = 0; ok && i < chosen->count; i++)
        if (tmill__has_calls(chosen->at[i]) || options.event_counts) ok = TMILL_PUSH(locations, chosen->at[i]);
    ok = ok && tmill__plan_shares(&plan, &locations, run->rank_group ? run->rank_group->size : 1);
    free(locations.at);
    tmill_status status = tmill__ranks_agree(run->rank_group, ok ? TMILL_OK : tmill__no_memory(err), err);
    if (status == TMILL_OK) status = tmill__scan(run, &plan, &job, &profiler, err);
    profile->threads = run->threads;
    if (status == TMILL_OK)
        status =
            tmill__ranks_agree(run->rank_group, tmill__ranks_reduce(run->rank_group, profile, pack, merge, err), err);
    if (status == TMILL_OK && options.wall_times && tmill__is_leader(run->rank_group) &&
        !tmill__profile_find_wall_times(profile))
        status = tmill__no_memory(err);
    tmill__plan_free(&plan);
    tmill__profiler_free(&profiler);
    return status;
}

static tmill_status read_stored(const tmill__run *run, tmill__event_counts *event_counts, tmill__profile *profile,
                                bool *found, tmill_error *err) {
    tmill__trace *trace = profile->trace;
    tmill_status status = event_counts ? tmill__count_events(run, false, event_counts, err) : TMILL_OK;
    if (event_counts)
        tmill__diagnostics_forget(&trace->diagnostics, TMILL_PAIRING_WARNINGS); /* the profile brings them again */
    return status == TMILL_OK ? trace->format->stored_profile(trace, profile, found, err) : status;
}

static void drop_counters(tmill__profile *profile) {
    for (size_t at = 0; at < profile->trace->locations.count; at++) {
        tmill__location_profile *own = &profile->locations[at];
        size_t kept = 0;
        for (size_t i = 0; i < own->measures.count; i++)
            if (own->measures.at[i].measure < TMILL_FIRST_COUNTER) own->measures.at[kept++] = own->measures.at[i];
        own->measures.count = kept;
    }
    profile->counters.count = 0;
}

tmill_status tmill__profile_fill(const tmill__run *run, tmill__profile_options options, tmill__profile *profile,
                                 tmill_error *err) {
    tmill__trace *trace = run->selection->trace;
    bool stored = false;
    tmill_status status = tmill__profile_init(profile, trace) ? TMILL_OK : tmill__no_memory(err);
    if (status == TMILL_OK && trace->format->stored_profile && tmill__selects_all(run->selection))
        status = read_stored(run, options.event_counts, profile, &stored, err);
    status = tmill__ranks_agree(run->rank_group, status, err);
    if (status == TMILL_OK && !stored) status = read_events(run, options, profile, err);
    if (status == TMILL_OK && options.no_counters) drop_counters(profile);
    return status;
}

tmill_status tmill__profile_trace(const tmill__run *run, tmill__profile_options options, tmill__profile *profile,
                                  tmill_error *err) {
    tmill_status status = tmill__profile_fill(run, options, profile, err);
    return status == TMILL_OK && tmill__is_leader(run->rank_group) ? tmill__profile_finish(profile, err) : status;
}
