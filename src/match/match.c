/* What each member of a meeting awaited. */
#include "match/waits.h"

typedef struct {
    tmill__traffic *traffic;
    const tmill__trace *trace;
    uint64_t *marks, mark; /* by location: the last barrier that it was in */
    tmill__map ranks;      /* communicator << 32 | process -> rank, for those with scans */
    size_t ranks_in_all;
    int64_t violation; /* the worst in this meeting */
} matching;

static void await(tmill__contact *waiter, const tmill__contact *awaited, tmill__wait_state state) {
    if (!waiter || !awaited || waiter == awaited) return;
    waiter->awaited = awaited;
    waiter->begins = (uint8_t)state;
}

static void meet_message(matching *self, tmill__contact **members, size_t count) {
    uint64_t *gaps = self->traffic->gaps;
    tmill__contact *send = NULL, *receive = NULL;
    for (size_t i = 0; i < count; i++) {
        if (members[i]->kind == TMILL_SEND) send = members[i];
        if (members[i]->kind == TMILL_RECEIVE) receive = members[i];
    }
    for (size_t i = 0; i < count; i++) /* a probe that blocks waits as a receive does */
        if (members[i]->kind == TMILL_PROBE || members[i]->flags & TMILL_BY_MESSAGE)
            await(members[i], send, TMILL_LATE_SENDER);
    gaps[TMILL_GAP_UNMATCHED_SENDS] += send && !receive;
    gaps[TMILL_GAP_UNMATCHED_RECEIVES] += receive && !send;
    if (!send || !receive) return;
    self->traffic->matched++;
    await(send->done, receive, TMILL_LATE_RECEIVER);
    if (!receive->done) return;
    await(receive->done, send, TMILL_LATE_SENDER);
    self->violation = send->time - receive->done->time;
    gaps[TMILL_GAP_OUTSIDE_CALLS] += (receive->done->flags & TMILL_NOT_IN_CALL) != 0;
}

static void await_member(matching *self, tmill__contact *member, const tmill__contact *awaited,
                         tmill__wait_state state) {
    if (!awaited || awaited == member) return;
    await(member->done, awaited, state);
    self->violation = TMILL_MAX(self->violation, awaited->enter - member->done->leave);
}

static uint64_t group_size(const tmill__defs *defs, uint64_t id) {
    const tmill__def_group *group = tmill__defs_find(defs, TMILL_DEF_GROUP, id);
    return !group ? 0 : group->group_type == TMILL_GROUP_TYPE_COMM_SELF ? 1 : group->count;
}

/* Members of one side of an inter-communicator mean the same location by rank 0. */
static uint64_t side_of(const matching *self, uint32_t comm, const tmill__contact *member) {
    return tmill__rank_location(&self->trace->ranks, comm, 0, self->trace->locations.at[member->location].id);
}

/* Those with all of the flags `waiting` await the last to enter of those with `awaited`, on the other side if there are
 * two. */
static void await_latest(matching *self, uint32_t comm, tmill__contact **members, size_t count, unsigned waiting,
                         unsigned awaited, tmill__wait_state state) {
    const bool two_sides =
        state != TMILL_WAIT_FINALIZE && tmill__defs_find(&self->trace->defs, TMILL_DEF_INTER_COMM, comm);
    const uint64_t first_side = two_sides ? side_of(self, comm, members[0]) : 0;
    const tmill__contact *latest[2] = {NULL, NULL};
    for (size_t i = 0; i < count; i++) {
        const tmill__contact **own = &latest[two_sides && side_of(self, comm, members[i]) != first_side];
        if ((members[i]->flags & awaited) == awaited && (!*own || members[i]->enter > (*own)->enter)) *own = members[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (count >= self->ranks_in_all && !((waiting | awaited) & TMILL_IS_ROOT))
            members[i]->done->flags |= TMILL_JOINS_ALL;
        if ((members[i]->flags & waiting) == waiting)
            await_member(self, members[i], latest[two_sides && side_of(self, comm, members[i]) == first_side], state);
    }
}

typedef struct {
    const matching *matching;
    uint64_t comm;
} ranking;

static int by_rank(const void *left, const void *right, void *context) {
    const ranking *self = context;
    const uint32_t *process_of = self->matching->traffic->processes.of;
    uint32_t a = process_of[(*(tmill__contact *const *)left)->location],
             b = process_of[(*(tmill__contact *const *)right)->location];
    int order = TMILL_ORDER(tmill__map_get(&self->matching->ranks, self->comm << 32 | a),
                            tmill__map_get(&self->matching->ranks, self->comm << 32 | b));
    return order ? order : TMILL_ORDER(a, b);
}

static bool meet_scan(matching *self, uint32_t id, tmill__contact **members, size_t count) {
    const tmill__def_comm *comm = tmill__defs_find(&self->trace->defs, TMILL_DEF_COMM, id);
    const tmill__def_group *group = comm ? tmill__defs_find(&self->trace->defs, TMILL_DEF_GROUP, comm->group) : NULL;
    const uint64_t key = (uint64_t)id << 32;
    if (group && tmill__map_get(&self->ranks, key | TMILL_NONE32) == TMILL_ABSENT) {
        for (uint32_t rank = 0; rank < group->count; rank++) {
            uint64_t named = group->group_flags & TMILL_GROUP_FLAG_GLOBAL_MEMBERS ? group->items[rank] : rank;
            if (!tmill__map_put(
                    &self->ranks,
                    key | tmill__rank_process(&self->traffic->processes, self->trace, id, named, TMILL_NONE64), rank))
                return false;
        }
        if (!tmill__map_put(&self->ranks, key | TMILL_NONE32, 0)) return false;
    }
    qsort_r(members, count, sizeof(tmill__contact *), by_rank, &(ranking){self, id});
    const tmill__contact *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        await_member(self, members[i], latest, TMILL_EARLY_SCAN);
        if (members[i]->flags & TMILL_GIVES && (!latest || members[i]->enter > latest->enter)) latest = members[i];
    }
    return true;
}

static bool meet_collective(matching *self, uint32_t id, tmill__contact **members, size_t count) {
    const tmill__defs *defs = &self->trace->defs;
    const tmill__def_comm *comm = tmill__defs_find(defs, TMILL_DEF_COMM, id);
    const tmill__def_inter_comm *inter = tmill__defs_find(defs, TMILL_DEF_INTER_COMM, id);
    const uint64_t size = comm    ? group_size(defs, comm->group)
                          : inter ? group_size(defs, inter->group_a) + group_size(defs, inter->group_b)
                                  : 0;
    const unsigned operation = members[0]->operation;
    bool agree = true;
    for (size_t i = 0; i < count; i++) {
        agree &= members[i]->operation == operation;
        self->traffic->gaps[TMILL_GAP_OUTSIDE_CALLS] += (members[i]->done->flags & TMILL_NOT_IN_CALL) != 0;
    }
    self->traffic->gaps[TMILL_GAP_INCOMPLETE_COLLECTIVES] += !agree || count < size;
    switch (agree ? operation : TMILL_COLLECTIVE_CREATE_HANDLE) {
    case TMILL_COLLECTIVE_BARRIER: await_latest(self, id, members, count, 0, 0, TMILL_WAIT_BARRIER); break;
    case TMILL_COLLECTIVE_BCAST:
    case TMILL_COLLECTIVE_SCATTER:
    case TMILL_COLLECTIVE_SCATTERV:
        await_latest(self, id, members, count, TMILL_TAKES, TMILL_IS_ROOT, TMILL_LATE_BROADCAST);
        break;
    case TMILL_COLLECTIVE_REDUCE:
    case TMILL_COLLECTIVE_GATHER:
    case TMILL_COLLECTIVE_GATHERV:
        await_latest(self, id, members, count, TMILL_IS_ROOT, TMILL_GIVES, TMILL_EARLY_REDUCE);
        break;
    case TMILL_COLLECTIVE_ALLGATHER:
    case TMILL_COLLECTIVE_ALLGATHERV:
    case TMILL_COLLECTIVE_ALLTOALL:
    case TMILL_COLLECTIVE_ALLTOALLV:
    case TMILL_COLLECTIVE_ALLTOALLW:
    case TMILL_COLLECTIVE_ALLREDUCE:
    case TMILL_COLLECTIVE_REDUCE_SCATTER:
    case TMILL_COLLECTIVE_REDUCE_SCATTER_BLOCK:
        await_latest(self, id, members, count, TMILL_TAKES, TMILL_GIVES, TMILL_WAIT_NXN);
        break;
    case TMILL_COLLECTIVE_SCAN:
    case TMILL_COLLECTIVE_EXSCAN: return meet_scan(self, id, members, count);
    default: break;
    }
    return true;
}

/* The order in which a process's threads came. A fork comes before the threads that it starts. */
static int by_arrival(const void *left, const void *right) {
    const tmill__contact *a = *(tmill__contact *const *)left, *b = *(tmill__contact *const *)right;
    const bool is_lock = a->kind == TMILL_ACQUIRE || a->kind == TMILL_RELEASE;
    const bool a_leads = a->kind == TMILL_THREAD_BARRIER || a->flags & TMILL_IS_ROOT,
               b_leads = b->kind == TMILL_THREAD_BARRIER || b->flags & TMILL_IS_ROOT;
    int order = is_lock ? TMILL_ORDER(a->ordinal, b->ordinal) : 0;
    if (!order) order = TMILL_ORDER(a_leads ? a->enter : a->time, b_leads ? b->enter : b->time);
    if (!order) order = TMILL_ORDER(b_leads, a_leads);
    if (!order) order = TMILL_ORDER(a->location, b->location);
    return order ? order : TMILL_ORDER(a, b);
}

/* Threads share a clock, and all enter a barrier before any leaves it. So this holds for teams of changing sizes too.
 */
static void meet_barriers(matching *self, tmill__contact **members, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        int64_t first_leave = INT64_MAX;
        for (self->mark++;
             end < count && members[end]->enter <= first_leave && self->marks[members[end]->location] != self->mark;
             end++) {
            self->marks[members[end]->location] = self->mark;
            first_leave = TMILL_MIN(first_leave, members[end]->leave);
        }
        for (size_t i = first; i < end; i++)
            await(members[i], members[end - 1],
                  members[i]->flags & TMILL_IS_IMPLICIT ? TMILL_OMP_IMPLICIT_BARRIER : TMILL_OMP_BARRIER);
    }
}

/* Each awaits the last release, fork or end before it, if that was another thread's. */
static void meet_in_turn(tmill__contact **members, size_t count) {
    const tmill__contact *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        tmill__contact *member = members[i];
        if (member->kind == TMILL_RELEASE || member->kind == TMILL_THREAD_END || member->flags & TMILL_IS_ROOT)
            latest = member;
        else if (latest && latest->location != member->location)
            await(member, latest, member->kind == TMILL_ACQUIRE ? TMILL_LOCK_CONTENTION : TMILL_IDLE);
    }
}

static bool meet(void *context, const tmill__channel *channel, tmill__contact **members, size_t count) {
    matching *self = context;
    bool ok = true;
    self->violation = 0;
    if (channel->kind > TMILL_FINALIZE) {
        if (members[0]->location == members[count - 1]->location) return true; /* a thread on its own */
        qsort(members, count, sizeof(tmill__contact *), by_arrival);
    }
    switch (channel->kind) {
    case TMILL_SEND: meet_message(self, members, count); break;
    case TMILL_COLLECTIVE: ok = meet_collective(self, channel->comm, members, count); break;
    case TMILL_FINALIZE:
        await_latest(self, 0, members, count, 0, 0, TMILL_WAIT_FINALIZE);
        return true; /* which need not hold the ranks together, so leaving early violates nothing */
    case TMILL_THREAD_BARRIER: meet_barriers(self, members, count); break;
    default: meet_in_turn(members, count);
    }
    self->traffic->gaps[TMILL_GAP_CLOCK_VIOLATIONS] += self->violation > 0;
    self->traffic->worst_violation = TMILL_MAX(self->traffic->worst_violation, self->violation);
    return ok;
}

bool tmill__match(tmill__traffic *traffic) {
    const tmill__trace *trace = traffic->selection->trace;
    matching self = {
        .traffic = traffic, .trace = trace, .marks = calloc(trace->locations.count + 1, sizeof *self.marks)};
    for (uint32_t i = 0; i < traffic->processes.list.count; i++) {
        if (traffic->processes.list.at[i].rank == TMILL_NONE32) continue;
        const bool has_events = traffic->lanes[tmill__main_thread(&traffic->processes, i)->index].has_events;
        self.ranks_in_all += has_events;
        traffic->gaps[TMILL_GAP_ABSENT_RANKS] += !has_events;
    }
    if (!self.ranks_in_all) traffic->gaps[TMILL_GAP_ABSENT_RANKS] = 0; /* since then nobody waits for them */
    bool ok = self.marks && tmill__traffic_meet(traffic, meet, &self);
    tmill__map_free(&self.ranks);
    free(self.marks);
    return ok;
}
