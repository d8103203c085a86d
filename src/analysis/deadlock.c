/* Finds the processes that wait for each other for ever.
 *
 * The open calls make a graph of what needs what. A process can go on if any of its MPI threads can. A call needs all
 * that it waits for, or any one if it is like MPI_Waitany. A wait needs its peer, any member if it is for a wildcard,
 * and every absent member if it is a collective. Whatever needs nothing can go on, and that is passed along the edges.
 * What is left is deadlocked, and following its needs leads into a cycle.
 *
 * A healthy run that is killed has open calls too. So a wait whose other side is in the trace needs nothing: a receive
 * whose message was sent, or a send that the receiver may have posted a receive for. A run of polls needs nothing
 * either, since the program may give up. Waits of one kind on one communicator share a node, which keeps the graph
 * linear. */
#include "analysis/ending.h"

#include "model/classify.h"
#include "model/names.h"

#include <assert.h>

typedef struct {
    uint32_t missing;          /* how many more of its needs must be able to go on before it can */
    uint32_t needs, needed_by; /* lists of edges */
    uint32_t step;             /* of a process, one more than its place on the way to the cycle */
} waiting_node;

typedef struct {
    uint32_t from, to, next_need, next_needed_by;
    tmill__open_wait *wait; /* of an edge from a thread */
} edge;

/* The nodes are the processes, then the locations, then the shared waits. */
typedef struct {
    const tmill__analysis *analysis;
    const tmill__processes *processes;
    tmill__ending *ending;
    TMILL_ARRAY(waiting_node) nodes;
    TMILL_ARRAY(edge) edges; /* the first stands for none */
    tmill__map counts;       /* see the keys */
    tmill__map shared;
    bool failed;
} wait_graph;

/* What is counted. The unreceived messages are also counted under a wildcard for the sender, the tag and both. */
enum { UNRECEIVED, AWAITED, COMPLETED, ENTERED, POSTED };

static uint64_t key_of(unsigned what, uint32_t comm, uint32_t from, uint32_t to, uint32_t tag) {
    return tmill__hash_bytes((uint32_t[]){what, comm, from, to, tag}, 5 * sizeof(uint32_t));
}

/* A count is kept with a bias, so that a negative one is not taken for TMILL_ABSENT. */
static const uint32_t bias = 1U << 31;

static int32_t count_of(const wait_graph *self, uint64_t key) {
    const uint32_t stored = tmill__map_get(&self->counts, key);
    return stored == TMILL_ABSENT ? 0 : (int32_t)(stored - bias);
}

static void add_count(wait_graph *self, uint64_t key, uint32_t more) {
    const uint32_t sum = (uint32_t)count_of(self, key) + more + bias;
    self->failed |= !tmill__map_put(&self->counts, key, sum - (sum == TMILL_ABSENT));
}

static uint32_t process_of(const wait_graph *self, uint32_t location, uint32_t comm, uint32_t rank) {
    const tmill__trace *trace = self->analysis->trace;
    return tmill__rank_process(self->processes, trace, comm, rank, trace->locations.at[location].id);
}

static uint32_t innermost(const tmill__last_state *state) {
    return state->path.count ? state->path.at[state->path.count - 1] : TMILL_NONE32;
}

static void count_location(wait_graph *self, uint32_t location) {
    tmill__last_state *state = &self->ending->states[location];
    const uint32_t own = self->processes->of[location];
    add_count(self, key_of(POSTED, 0, own, 0, 0), (uint32_t)state->open_receives);
    for (size_t i = 0; i < state->channels.count; i++) {
        const tmill__channel_count *channel = &state->channels.at[i];
        const uint32_t peer = process_of(self, location, channel->comm, channel->peer);
        const bool sent = channel->kind == TMILL_AWAITS_RECEIVER;
        if (channel->kind == TMILL_AWAITS_COLLECTIVE)
            add_count(self, key_of(COMPLETED, channel->comm, own, 0, 0), channel->count);
        for (unsigned any = 0; any < 4 && peer != TMILL_NONE32; any++)
            add_count(self,
                      key_of(UNRECEIVED, channel->comm,
                             any & 1 ? TMILL_NONE32
                             : sent  ? own
                                     : peer,
                             sent ? peer : own, any & 2 ? TMILL_NONE32 : channel->tag),
                      sent ? channel->count : -channel->count);
    }
    const bool is_for_requests =
        tmill__classify_region(&self->analysis->trace->defs, innermost(state)).role != TMILL_CALL_TRANSFERS;
    for (size_t i = 0; i < state->waits.count; i++) {
        tmill__open_wait *wait = &state->waits.at[i];
        wait->process = process_of(self, location, wait->comm, wait->peer);
        if (wait->kind == TMILL_AWAITS_SENDER) {
            add_count(self, key_of(AWAITED, wait->comm, wait->process, own, wait->tag), 1);
            if (is_for_requests && count_of(self, key_of(POSTED, 0, own, 0, 0)) > 0)
                add_count(self, key_of(POSTED, 0, own, 0, 0), UINT32_MAX);
        } else if (wait->kind == TMILL_AWAITS_COLLECTIVE) {
            add_count(self,
                      key_of(ENTERED, wait->comm, own, 0, state->is_in_collective ? innermost(state) : TMILL_NONE32),
                      1);
        }
    }
}

static void add_need(wait_graph *self, uint32_t from, uint32_t to, bool needs_all, tmill__open_wait *wait) {
    waiting_node *nodes = self->nodes.at;
    self->failed |= !TMILL_PUSH(self->edges, (edge){from, to, nodes[from].needs, nodes[to].needed_by, wait});
    if (self->failed) return;
    nodes[from].needs = nodes[to].needed_by = (uint32_t)self->edges.count - 1;
    nodes[from].missing = needs_all ? nodes[from].missing + 1 : 1;
}

/* Returns whether the node is new, and has yet to get its needs. */
static bool find_shared(wait_graph *self, uint64_t key, uint32_t *found) {
    *found = tmill__map_get(&self->shared, key);
    if (*found != TMILL_ABSENT) return false;
    *found = (uint32_t)self->nodes.count;
    self->failed |= !TMILL_PUSH(self->nodes, (waiting_node){0}) || !tmill__map_put(&self->shared, key, *found);
    return !self->failed;
}

/* The members that a location's ranks in a communicator name, of which some may be absent from the trace. */
static uint32_t size_of(const wait_graph *self, uint32_t location, uint32_t comm) {
    const tmill__trace *trace = self->analysis->trace;
    const tmill__def_comm *plain = tmill__defs_find(&trace->defs, TMILL_DEF_COMM, comm);
    const tmill__def_group *group = plain ? tmill__defs_find(&trace->defs, TMILL_DEF_GROUP, plain->group) : NULL;
    uint32_t size = group ? (uint32_t)group->count : 0;
    while (!group && size < self->processes->list.count && process_of(self, location, comm, size) != TMILL_NONE32)
        size++;
    return size;
}

/* A member has come to a collective if it is past it, or in it. One that is in another kind of collective has not. */
static uint32_t node_of_members(wait_graph *self, uint32_t location, const tmill__open_wait *wait) {
    const tmill__last_state *state = &self->ending->states[location];
    const bool is_collective = wait->kind == TMILL_AWAITS_COLLECTIVE;
    const uint32_t comm = wait->comm, call = is_collective && state->is_in_collective ? innermost(state) : TMILL_NONE32;
    const int32_t done =
        is_collective ? count_of(self, key_of(COMPLETED, comm, self->processes->of[location], 0, 0)) : 0;
    uint32_t found = 0;
    if (!find_shared(self, key_of(wait->kind, comm, process_of(self, location, comm, 0), (uint32_t)done, call), &found))
        return found;
    for (uint32_t rank = 0, size = size_of(self, location, comm); rank < size; rank++) {
        const uint32_t member = process_of(self, location, comm, rank);
        if (member == TMILL_NONE32 && !is_collective) {
            self->nodes.at[found].missing = 0; /* it may yet send */
            break;
        }
        const int32_t member_done = count_of(self, key_of(COMPLETED, comm, member, 0, 0));
        const bool has_come =
            is_collective && member_done + (count_of(self, key_of(ENTERED, comm, member, 0, call)) > 0) > done;
        if (member != TMILL_NONE32 && !has_come) add_need(self, found, member, is_collective, NULL);
    }
    return found;
}

/* MPI_Finalize waits for every rank that has not reached it. */
static uint32_t node_of_finalize(wait_graph *self) {
    uint32_t found = 0;
    if (!find_shared(self, key_of(TMILL_AWAITS_KINDS, 0, 0, 0, 0), &found)) return found;
    for (uint32_t process = 0; process < self->processes->list.count; process++) {
        const size_t first = tmill__main_thread(self->processes, process)->index;
        const tmill__location_ops *ops = &self->analysis->index.locations[first];
        if (ops->has_init && !ops->has_finalize && !self->ending->states[first].is_finalizing)
            add_need(self, found, process, true, NULL);
    }
    return found;
}

static bool is_met(const wait_graph *self, uint32_t own, const tmill__open_wait *wait) {
    if (wait->kind == TMILL_AWAITS_COLLECTIVE) return false;
    if (wait->kind == TMILL_AWAITS_SENDER)
        return count_of(self, key_of(UNRECEIVED, wait->comm, wait->process, own, wait->tag)) > 0;
    for (unsigned any = 0; any < 4; any++)
        if (count_of(self, key_of(AWAITED, wait->comm, any & 1 ? TMILL_NONE32 : own, wait->process,
                                  any & 2 ? TMILL_NONE32 : wait->tag)))
            return true;
    return count_of(self, key_of(UNRECEIVED, wait->comm, own, wait->process, wait->tag)) <= 0;
}

static void add_thread(wait_graph *self, uint32_t location) {
    const tmill__defs *defs = &self->analysis->trace->defs;
    tmill__last_state *state = &self->ending->states[location];
    const uint32_t own = self->processes->of[location], thread = (uint32_t)self->processes->list.count + location;
    const char *name = tmill__stored_name(defs, TMILL_IS_REGION, innermost(state));
    const bool needs_all = !name || !(strstr(name, "any") || strstr(name, "some"));
    bool can_go_on = tmill__classify_region(defs, innermost(state)).role == TMILL_CALL_POLLS, lacks_message = false;
    if (state->is_finalizing && !state->waits.count)
        self->failed |= !TMILL_PUSH(state->waits, (tmill__open_wait){TMILL_AWAITS_COLLECTIVE, TMILL_NONE32,
                                                                     TMILL_NONE32, TMILL_NONE32, TMILL_NONE32, false});
    for (size_t i = 0; i < state->waits.count; i++) {
        tmill__open_wait *wait = &state->waits.at[i];
        const bool is_unknown = wait->peer != TMILL_NONE32 && wait->process == TMILL_NONE32;
        wait->is_met = !is_unknown && is_met(self, own, wait);
        lacks_message |= wait->kind == TMILL_AWAITS_SENDER && !wait->is_met;
    }
    for (size_t i = 0; i < state->waits.count && !self->failed; i++) {
        tmill__open_wait *wait = &state->waits.at[i];
        uint32_t needed = wait->process;
        if (wait->peer == TMILL_NONE32 && !wait->is_met)
            needed = state->is_finalizing ? node_of_finalize(self) : node_of_members(self, location, wait);
        if (self->failed) return;
        if (wait->kind == TMILL_AWAITS_COLLECTIVE && self->nodes.at[needed].needs)
            wait->process = self->edges.at[self->nodes.at[needed].needs].to;
        /* MPI may have completed a small send by itself, so beside a missing message it proves nothing. */
        const bool may_be_over = wait->kind == TMILL_AWAITS_RECEIVER &&
                                 (lacks_message || count_of(self, key_of(POSTED, 0, wait->process, 0, 0)) > 0);
        if (wait->is_met || may_be_over || needed == TMILL_NONE32)
            can_go_on |= !needs_all;
        else
            add_need(self, thread, needed, needs_all, wait);
    }
    if (can_go_on) self->nodes.at[thread].missing = 0;
    /* A worker that is between two teams does nothing by itself. */
    if (tmill__is_main_thread(&self->analysis->index, location) ||
        (self->analysis->index.locations[location].calls_mpi && state->path.count))
        add_need(self, own, thread, false, NULL);
}

static void pass_on_progress(wait_graph *self) {
    TMILL_ARRAY(uint32_t) ready = {0};
    if (!TMILL_RESERVE(ready, self->nodes.count)) {
        self->failed = true;
        return;
    }
    for (uint32_t i = 0; i < self->nodes.count; i++)
        if (!self->nodes.at[i].missing) ready.at[ready.count++] = i;
    while (ready.count)
        for (uint32_t at = self->nodes.at[ready.at[--ready.count]].needed_by; at;
             at = self->edges.at[at].next_needed_by) {
            waiting_node *waiting = &self->nodes.at[self->edges.at[at].from];
            if (waiting->missing && !--waiting->missing) ready.at[ready.count++] = self->edges.at[at].from;
        }
    free(ready.at);
}

/* The earliest need of a deadlocked node that is deadlocked too, and if possible is not `avoided`. */
static const edge *stuck_need(const wait_graph *self, uint32_t from, uint32_t avoided) {
    const edge *found = NULL;
    for (uint32_t at = self->nodes.at[from].needs; at; at = self->edges.at[at].next_need) {
        const edge *need = &self->edges.at[at];
        if (self->nodes.at[need->to].missing && (!found || need->to != avoided)) found = need;
    }
    assert(found);
    return found;
}

static void find_cycle(wait_graph *self, uint32_t process) {
    const uint32_t processes = (uint32_t)self->processes->list.count;
    tmill__ending *ending = self->ending;
    while (!self->nodes.at[process].step) {
        const uint32_t thread = stuck_need(self, process, TMILL_NONE32)->to;
        const edge *need = stuck_need(self, thread, process);
        tmill__cycle_step step = {thread - processes, *need->wait};
        step.wait.process = need->to < processes ? need->to : stuck_need(self, need->to, process)->to;
        self->failed |= !TMILL_PUSH(ending->cycle, step);
        if (self->failed) return;
        self->nodes.at[process].step = (uint32_t)ending->cycle.count;
        process = step.wait.process;
    }
    const uint32_t lead_in = self->nodes.at[process].step - 1;
    ending->cycle.count -= lead_in;
    memmove(ending->cycle.at, ending->cycle.at + lead_in, ending->cycle.count * sizeof *ending->cycle.at);
}

bool tmill__find_deadlock(const tmill__analysis *analysis, tmill__ending *ending) {
    wait_graph self = {analysis, &analysis->index.processes, ending, .failed = false};
    const size_t processes = self.processes->list.count, locations = analysis->trace->locations.count;
    self.failed = !TMILL_EXTEND(self.nodes, processes + locations + 1) || !TMILL_PUSH(self.edges, (edge){0});
    for (uint32_t i = 0; !self.failed && i < locations; i++) count_location(&self, i);
    for (uint32_t i = 0; !self.failed && i < locations; i++) add_thread(&self, i);
    if (!self.failed) pass_on_progress(&self);
    for (uint32_t i = 0; !self.failed && i < processes; i++)
        if (self.nodes.at[i].missing) self.failed = !TMILL_PUSH(ending->deadlocked, i);
    if (!self.failed && ending->deadlocked.count) find_cycle(&self, ending->deadlocked.at[0]);
    free(self.nodes.at);
    free(self.edges.at);
    tmill__map_free(&self.counts);
    tmill__map_free(&self.shared);
    return !self.failed;
}
