/* Matches the members of collectives, and finds whom each awaited.
 *
 * The n-th collective of each process in a channel belongs to the channel's n-th match group. A group is settled as
 * soon as all members that have events are in it. Collectives without records have one channel for each name, over all
 * ranks. They match only if all ranks made equally many such calls, and each group's calls overlap in time. */
#include "match/matcher.h"

typedef tmill__group_member member;

typedef struct {
    tmill__matcher *matcher;
    const tmill__collective_channel *channel;
    member *members;
    size_t count;
    int64_t violation; /* the worst */
} settling;

static void count_members(const tmill__matcher *self, tmill__collective_channel *channel, uint64_t id) {
    const tmill__trace *trace = self->index->selection->trace;
    const tmill__def_group *group = tmill__defs_find(&trace->defs, TMILL_DEF_GROUP, id);
    if (group && group->group_type == TMILL_GROUP_TYPE_COMM_SELF) channel->size++, channel->present++;
    for (uint64_t i = 0; group && group->group_type != TMILL_GROUP_TYPE_COMM_SELF && i < group->count; i++) {
        const tmill__location *location = tmill__trace_location(trace, tmill__member_location(&trace->ranks, group, i));
        channel->size++;
        channel->present += !location || self->processes[self->index->processes.of[location->index]].has_events;
    }
}

static bool have_equal_counts(const tmill__matcher *self, uint32_t name) {
    const tmill__processes *processes = &self->index->processes;
    uint64_t common = 0;
    for (size_t at = 0; at < processes->list.count; at++) {
        const tmill__process *process = &processes->list.at[at];
        uint64_t count = 0;
        for (uint32_t i = 0; i < process->count; i++) {
            const uint64_t *counts =
                self->index->locations[processes->members[process->first + i]->index].calls_by_name;
            count += counts ? counts[name] : 0;
        }
        const bool takes_part = process->rank != TMILL_NONE32 && self->processes[at].has_events;
        if (takes_part && !common) common = count;
        if (takes_part ? !count || count != common : count) return false;
    }
    return true;
}

/* A channel whose members are not defined has a size of 0, and its groups stay open to the end. */
static tmill__collective_channel describe_channel(const tmill__matcher *self, const tmill__sync_op *op) {
    const tmill__defs *defs = &self->index->selection->trace->defs;
    tmill__collective_channel channel = {
        .comm = op->flags & TMILL_ON_WINDOW ? (uint32_t)tmill__window_comm(defs, op->comm) : op->comm};
    const tmill__def_comm *comm = tmill__defs_find(defs, TMILL_DEF_COMM, channel.comm);
    const tmill__def_inter_comm *inter = tmill__defs_find(defs, TMILL_DEF_INTER_COMM, channel.comm);
    if (op->flags & TMILL_BY_NAME || op->tag >= TMILL_COLLECTIVE_INIT) {
        channel.present = (uint32_t)self->rank_count;
        channel.is_ambiguous = op->flags & TMILL_BY_NAME && !have_equal_counts(self, op->tag);
    } else if (comm) {
        count_members(self, &channel, comm->group);
    } else if (inter) {
        count_members(self, &channel, inter->group_a);
        count_members(self, &channel, inter->group_b);
        channel.has_two_sides = true;
    }
    return channel;
}

static void await_member(settling *group, member *waiter, const member *late, unsigned state, unsigned outcome) {
    if (!late || late == waiter || !waiter->done) return;
    tmill__await(group->matcher, waiter->done, waiter->posting->done, late->posting, late->ref, late->posting->op.enter,
                 state);
    waiter->done->outcome |= (uint8_t)outcome;
    if (outcome & TMILL_IS_CAUSAL)
        group->violation = TMILL_MAX(group->violation, late->posting->op.enter - waiter->done->op.leave);
}

static bool is_later(const member *a, const member *b) {
    return !b || a->posting->op.enter > b->posting->op.enter ||
           (a->posting->op.enter == b->posting->op.enter && a->ref < b->ref);
}

/* After a collective in which all wait for all, all are in step. What remains of each call once the last has come and
 * the first has left is its completion time. */
static void put_in_step(settling *group, unsigned state) {
    int64_t last_enter = INT64_MIN, first_leave = INT64_MAX;
    for (size_t i = 0; i < group->count; i++) {
        const member *own = &group->members[i];
        last_enter = TMILL_MAX(last_enter, own->posting->op.enter);
        if (own->done) first_leave = TMILL_MIN(first_leave, own->done->op.leave);
    }
    for (size_t i = 0; group->count > 1 && i < group->count; i++) {
        tmill__matched_op *done = group->members[i].done;
        if (!done) continue;
        done->released = TMILL_MAX(TMILL_MAX(first_leave, done->op.enter), TMILL_MIN(last_enter, done->op.leave));
        done->state = (uint8_t)state;
        done->op.comm = group->channel->comm;
        done->outcome |= TMILL_MEETS_GROUP | (group->count >= group->matcher->rank_count ? TMILL_MEETS_ALL : 0);
    }
}

/* Each member that has all of the flags `waiting` awaits the last to enter of those that have `awaited`. On an
 * inter-communicator that is the last on the other side. */
static void await_latest(settling *group, unsigned waiting, unsigned awaited, unsigned state, unsigned outcome) {
    const tmill__trace *trace = group->matcher->index->selection->trace;
    const bool has_two_sides = group->channel->has_two_sides;
    const member *latest[2] = {NULL, NULL};
    uint64_t first_side = 0;
    for (size_t i = 0; i < group->count; i++) {
        member *own = &group->members[i];
        if (has_two_sides) { /* The members of one side mean the same location by rank 0. */
            const uint64_t side = tmill__rank_location(&trace->ranks, group->channel->comm, 0,
                                                       trace->locations.at[tmill__op_location(own->ref)].id);
            if (!i) first_side = side;
            own->rank = side != first_side;
        }
        if ((own->posting->op.flags & awaited) == awaited && is_later(own, latest[own->rank])) latest[own->rank] = own;
    }
    for (size_t i = 0; i < group->count; i++) {
        member *own = &group->members[i];
        if ((own->posting->op.flags & waiting) == waiting)
            await_member(group, own, latest[has_two_sides && !own->rank], state, outcome);
    }
    if (!((waiting | awaited) & TMILL_IS_ROOT) && (latest[0] || latest[1])) put_in_step(group, state);
}

static int by_rank(const void *left, const void *right) {
    const member *a = left, *b = right;
    return a->rank != b->rank ? TMILL_ORDER(a->rank, b->rank) : TMILL_ORDER(a->ref, b->ref);
}

static void learn_ranks(tmill__matcher *self, uint32_t id) {
    const tmill__trace *trace = self->index->selection->trace;
    const tmill__def_comm *comm = tmill__defs_find(&trace->defs, TMILL_DEF_COMM, id);
    const tmill__def_group *group = comm ? tmill__defs_find(&trace->defs, TMILL_DEF_GROUP, comm->group) : NULL;
    const uint64_t key = (uint64_t)id << 32;
    if (!group || tmill__map_get(&self->ranks, key | TMILL_NONE32) != TMILL_ABSENT) return;
    for (uint32_t rank = 0; rank < group->count; rank++) {
        const uint64_t named = group->group_flags & TMILL_GROUP_FLAG_GLOBAL_MEMBERS ? group->items[rank] : rank;
        const uint32_t process = tmill__rank_process(&self->index->processes, trace, id, named, TMILL_NONE64);
        tmill__matcher_check(self, tmill__map_put(&self->ranks, key | process, rank));
    }
    tmill__matcher_check(self, tmill__map_put(&self->ranks, key | TMILL_NONE32, 0));
}

static void settle_scan(settling *group) {
    tmill__matcher *self = group->matcher;
    const uint64_t key = (uint64_t)group->channel->comm << 32;
    const member *latest = NULL;
    learn_ranks(self, group->channel->comm);
    for (size_t i = 0; i < group->count; i++)
        group->members[i].rank = tmill__map_get(&self->ranks, key | tmill__process_of_op(self, group->members[i].ref));
    qsort(group->members, group->count, sizeof(member), by_rank);
    for (size_t i = 0; i < group->count; i++) {
        member *own = &group->members[i];
        await_member(group, own, latest, TMILL_EARLY_SCAN, TMILL_IS_CAUSAL);
        if (own->posting->op.flags & TMILL_GIVES && is_later(own, latest)) latest = own;
    }
}

static int by_entry(const void *a, const void *b) { return is_later(a, b) - is_later(b, a); }

/* For a collective that MPI does not require to hold all members together. If all calls overlap, each awaited the last
 * to enter. Otherwise each is taken to have awaited the last that entered before it left. False if even that is too
 * much to infer, because the members themselves are inferred. */
static bool settle_by_overlap(settling *group, unsigned state) {
    const bool by_name = group->members[0].posting->op.flags & TMILL_BY_NAME;
    int64_t last_enter = INT64_MIN, first_leave = INT64_MAX, longest = 0;
    for (size_t i = 0; i < group->count; i++) {
        const member *own = &group->members[i];
        last_enter = TMILL_MAX(last_enter, own->posting->op.enter);
        if (!own->done) continue;
        first_leave = TMILL_MIN(first_leave, own->done->op.leave);
        longest = TMILL_MAX(longest, own->done->op.leave - own->done->op.enter);
    }
    if (last_enter - longest / 100 <= first_leave) {
        await_latest(group, 0, 0, state, by_name || state == TMILL_WAIT_NEIGHBORS ? TMILL_IS_INFERRED : 0);
        return true;
    }
    if (by_name && state != TMILL_WAIT_NEIGHBORS) return false;
    qsort(group->members, group->count, sizeof(member), by_entry);
    for (size_t i = 0; i < group->count; i++) {
        member *own = &group->members[i];
        size_t low = i;
        for (size_t end = group->count; own->done && end - low > 1;) {
            const size_t middle = low + (end - low) / 2;
            *(group->members[middle].posting->op.enter <= tmill__latest_cause(&own->done->op) ? &low : &end) = middle;
        }
        await_member(group, own, &group->members[low], state, TMILL_IS_INFERRED);
    }
    return true;
}

/* False if its waits cannot be told. */
static bool find_awaited(settling *group, unsigned operation) {
    switch (operation) {
    case TMILL_COLLECTIVE_BARRIER: await_latest(group, 0, 0, TMILL_WAIT_BARRIER, TMILL_IS_CAUSAL); break;
    case TMILL_COLLECTIVE_BCAST:
    case TMILL_COLLECTIVE_SCATTER:
    case TMILL_COLLECTIVE_SCATTERV:
        await_latest(group, TMILL_TAKES, TMILL_IS_ROOT, TMILL_LATE_BROADCAST, TMILL_IS_CAUSAL);
        break;
    case TMILL_COLLECTIVE_REDUCE:
    case TMILL_COLLECTIVE_GATHER:
    case TMILL_COLLECTIVE_GATHERV:
        await_latest(group, TMILL_IS_ROOT, TMILL_GIVES, TMILL_EARLY_REDUCE, TMILL_IS_CAUSAL);
        break;
    case TMILL_COLLECTIVE_ALLGATHER:
    case TMILL_COLLECTIVE_ALLGATHERV:
    case TMILL_COLLECTIVE_ALLTOALL:
    case TMILL_COLLECTIVE_ALLTOALLV:
    case TMILL_COLLECTIVE_ALLTOALLW:
    case TMILL_COLLECTIVE_ALLREDUCE:
    case TMILL_COLLECTIVE_REDUCE_SCATTER:
    case TMILL_COLLECTIVE_REDUCE_SCATTER_BLOCK:
        await_latest(group, TMILL_TAKES, TMILL_GIVES, TMILL_WAIT_NXN, TMILL_IS_CAUSAL);
        break;
    case TMILL_COLLECTIVE_SCAN:
    case TMILL_COLLECTIVE_EXSCAN: settle_scan(group); break;
    case TMILL_COLLECTIVE_CREATE_HANDLE:
    case TMILL_COLLECTIVE_ALLOCATE:
    case TMILL_COLLECTIVE_CREATE_HANDLE_AND_ALLOCATE: return settle_by_overlap(group, TMILL_WAIT_CREATE);
    case TMILL_COLLECTIVE_INIT: put_in_step(group, TMILL_WAIT_STATES); break;
    /* MPI_Finalize need not hold the ranks together, so leaving it early violates nothing. */
    case TMILL_COLLECTIVE_FINALIZE: await_latest(group, 0, 0, TMILL_WAIT_FINALIZE, 0); break;
    default:
        if (operation >= TMILL_COLLECTIVE_BY_STATE)
            return settle_by_overlap(group, operation - TMILL_COLLECTIVE_BY_STATE);
    }
    return true;
}

static void settle(tmill__matcher *self, const tmill__collective_channel *channel, tmill__match_group found) {
    if (!found.count || !tmill__matcher_check(self, TMILL_RESERVE(self->members, found.count))) return;
    settling group = {self, channel, self->members.at, found.count, 0};
    tmill__op_ref ref = found.latest;
    for (size_t i = group.count; i--;) {
        tmill__matched_op *posting = tmill__op(self->queue, ref);
        if (!tmill__store_is_sound(&self->index->store)) return;
        group.members[i] = (member){ref, posting,
                                    posting->done == ref ? posting
                                    : posting->done      ? tmill__op(self->queue, posting->done)
                                                         : NULL,
                                    0};
        ref = posting->next;
    }
    const tmill__sync_op *first = &group.members[0].posting->op;
    bool agree = true;
    for (size_t i = 1; i < group.count; i++) agree &= group.members[i].posting->op.operation == first->operation;
    const bool is_whole = agree && group.count >= channel->size;
    const bool is_known = agree && !channel->is_ambiguous && find_awaited(&group, first->operation);
    self->counts->gaps[TMILL_GAP_INCOMPLETE_COLLECTIVES] += !is_whole;
    if (is_known && first->flags & TMILL_BY_NAME) self->matched_by_name[first->tag] += group.count;
    tmill__count_violation(self, group.violation);
    const uint8_t outcome = TMILL_IS_SETTLED | (is_whole && is_known ? 0 : TMILL_IS_UNMATCHED);
    for (size_t i = 0; i < group.count; i++) {
        const member *own = &group.members[i];
        own->posting->outcome |= outcome;
        if (!own->done) continue;
        own->done->outcome |= outcome;
        self->counts->gaps[TMILL_GAP_OUTSIDE_CALLS] += (own->done->op.flags & TMILL_NOT_IN_CALL) != 0;
    }
}

/* Looks up the channel of an operation and the process's count in it. False when memory runs out. */
static bool find_channel(tmill__matcher *self, tmill__matched_process *process, const tmill__sync_op *op,
                         uint64_t key) {
    uint32_t place = tmill__map_get(&self->collective_places, key);
    if (place == TMILL_ABSENT &&
        !(tmill__map_put(&self->collective_places, key, place = (uint32_t)self->collectives.count) &&
          TMILL_PUSH(self->collectives, describe_channel(self, op))))
        return false;
    const uint64_t own_key = (uint64_t)place << 32 | process->number;
    uint32_t ordinal = tmill__map_get(&self->ordinal_places, own_key);
    if (ordinal == TMILL_ABSENT &&
        !(tmill__map_put(&self->ordinal_places, own_key, ordinal = (uint32_t)self->ordinals.count) &&
          TMILL_PUSH(self->ordinals, 0)))
        return false;
    process->recent_key = key + 1;
    process->recent_channel = place;
    process->recent_ordinal = ordinal;
    return true;
}

void tmill__match_collective(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                             tmill__matched_op *matched) {
    const tmill__sync_op *op = &matched->op;
    const uint64_t key =
        (uint64_t)(op->flags & (TMILL_ON_WINDOW | TMILL_BY_NAME)) << 40 | (uint64_t)op->tag << 32 | op->comm;
    if (self->matching->on_collective)
        self->matching->on_collective(self->matching->context, tmill__op_location(ref), op);
    if (process->recent_key != key + 1 && !tmill__matcher_check(self, find_channel(self, process, op, key))) return;
    tmill__collective_channel *channel = &self->collectives.at[process->recent_channel];
    const uint64_t ordinal = self->ordinals.at[process->recent_ordinal]++;
    /* One definition of MPI_COMM_SELF serves all ranks. A process that is no member may also come after the rest. */
    if (channel->present == 1 || channel->is_ambiguous || ordinal < channel->base + channel->first) {
        settle(self, channel, (tmill__match_group){ref, 1});
        return;
    }
    const size_t place = ordinal - channel->base;
    if (!tmill__matcher_check(self, TMILL_EXTEND(channel->groups, place + 1))) return;
    tmill__match_group *group = &channel->groups.at[place];
    matched->next = group->latest;
    group->latest = ref;
    if (++group->count != channel->present) return;
    settle(self, channel, *group);
    channel->first++;
    if (channel->first < channel->groups.count - channel->first) return;
    channel->groups.count -= channel->first;
    memmove(channel->groups.at, channel->groups.at + channel->first, channel->groups.count * sizeof *group);
    channel->base += channel->first;
    channel->first = 0;
}

void tmill__end_collectives(tmill__matcher *self) {
    for (size_t at = 0; at < self->collectives.count; at++) {
        const tmill__collective_channel *channel = &self->collectives.at[at];
        for (size_t i = channel->first; i < channel->groups.count; i++) {
            settle(self, channel, channel->groups.at[i]);
            tmill__op_queue_trim(self->queue);
        }
    }
}
