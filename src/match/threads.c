/* Matches what has no order but that of time: the barriers, teams and locks of a process's threads, which share a
 * clock, and the locks of windows.
 *
 * An acquisition comes at the time when it began to wait, so it is already listed when the release that it waits for
 * comes. All threads reach a barrier before any leaves it, so a barrier is whole once the time is past its first leave.
 */
#include "match/matcher.h"

static void settle(tmill__matcher *self, tmill__op_ref ref) {
    tmill__op(self->queue, ref)->outcome |= TMILL_IS_SETTLED;
}

static void add_member(tmill__match_group *group, tmill__op_ref ref, tmill__matched_op *matched) {
    matched->next = group->latest;
    *group = (tmill__match_group){ref, group->count + 1};
}

/* Each member awaits the one that came last. */
static void settle_group(tmill__matcher *self, tmill__match_group group) {
    if (!group.count) return;
    tmill__matched_op *late = tmill__op(self->queue, group.latest);
    late->outcome |= TMILL_IS_SETTLED;
    for (tmill__op_ref ref = late->next; ref;) {
        tmill__matched_op *own = tmill__op(self->queue, ref);
        tmill__await(self, own, ref, late, group.latest, late->op.enter,
                     own->op.kind == TMILL_TEAM_END ? TMILL_OMP_IMPLICIT_BARRIER : own->op.operation);
        own->outcome |= TMILL_IS_SETTLED;
        ref = own->next;
    }
}

static void stop_gathering(tmill__matcher *self, tmill__forked_team *team) {
    if (team->is_gathering) settle(self, team->fork);
    team->is_gathering = false;
}

static void close_barrier(tmill__matcher *self, tmill__matched_process *process, size_t place) {
    const tmill__open_barrier barrier = process->barriers.at[place];
    process->barriers.at[place] = process->barriers.at[--process->barriers.count];
    settle_group(self, barrier.group);
    for (size_t i = 0; i < process->teams.count; i++) {
        tmill__forked_team *team = &process->teams.at[i];
        if (team->comm == barrier.comm && team->fork_time < barrier.first_leave) stop_gathering(self, team);
    }
}

static void reach_barrier(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                          tmill__matched_op *matched) {
    tmill__matched_thread *thread = &self->threads[tmill__op_location(ref)];
    size_t place = 0;
    while (place < process->barriers.count && process->barriers.at[place].comm != matched->op.comm) place++;
    if (place < process->barriers.count && process->barriers.at[place].serial == thread->barrier) {
        close_barrier(self, process, place);
        place = process->barriers.count;
    }
    const tmill__open_barrier fresh = {.serial = ++self->serial, .first_leave = INT64_MAX, .comm = matched->op.comm};
    if (place == process->barriers.count && !tmill__matcher_check(self, TMILL_PUSH(process->barriers, fresh))) return;
    tmill__open_barrier *barrier = &process->barriers.at[place];
    thread->barrier = barrier->serial;
    barrier->first_leave = TMILL_MIN(barrier->first_leave, matched->op.leave);
    add_member(&barrier->group, ref, matched);
}

/* The team's threads are held until `join`, or without one until the last of them ends. */
static void close_team(tmill__matcher *self, tmill__matched_process *process, size_t place,
                       const tmill__sync_op *join) {
    tmill__forked_team *team = &process->teams.at[place];
    int64_t until = join ? join->time : INT64_MIN;
    stop_gathering(self, team);
    for (tmill__op_ref ref = team->ends.latest; ref;) {
        tmill__matched_op *own = tmill__op(self->queue, ref);
        until = TMILL_MAX(until, own->op.time);
        if (join || !(own->op.flags & TMILL_IS_ROOT)) own->op.leave = until;
        self->threads[tmill__op_location(ref)].idle_since = until;
        ref = own->next;
    }
    settle_group(self, team->ends);
    memmove(team, team + 1, (--process->teams.count - place) * sizeof *team);
}

static void close_teams_of(tmill__matcher *self, tmill__matched_process *process, uint32_t location,
                           const tmill__sync_op *join) {
    for (size_t i = process->teams.count; i--;)
        if (process->teams.at[i].is_over && tmill__op_location(process->teams.at[i].fork) == location)
            close_team(self, process, i, join);
}

static void fork_team(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                      const tmill__sync_op *op) {
    const uint32_t location = tmill__op_location(ref);
    const tmill__forked_team team = {.fork = ref,
                                     .serial = ++self->serial,
                                     .fork_time = op->time,
                                     .comm = op->comm,
                                     .node = op->node,
                                     .missing = op->team_size - 1,
                                     .is_gathering = true,
                                     .is_last = op->flags & TMILL_IS_LAST};
    close_teams_of(self, process, location, NULL);
    tmill__matcher_check(self,
                         TMILL_PUSH(process->teams, team) && TMILL_PUSH(self->threads[location].teams, team.serial));
}

/* The latest fork of this team, or NULL. */
static tmill__forked_team *find_fork(const tmill__matched_process *process, const tmill__sync_op *op) {
    for (size_t i = process->teams.count; i--;) {
        tmill__forked_team *team = &process->teams.at[i];
        if (op->flags & TMILL_IS_LAST ? team->is_last : team->comm == op->comm && !team->is_last) return team;
    }
    return NULL;
}

static void begin_team(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                       tmill__matched_op *matched) {
    tmill__matched_thread *thread = &self->threads[tmill__op_location(ref)];
    tmill__forked_team *team = find_fork(process, &matched->op);
    tmill__sync_op *op = &matched->op;
    tmill__matcher_check(self, TMILL_PUSH(thread->teams, team ? team->serial : 0));
    matched->outcome |= TMILL_IS_SETTLED;
    if (op->flags & TMILL_IS_LAST) op->leave = team ? TMILL_MAX(team->fork_time, thread->idle_since) : op->enter;
    if (!team) return;
    op->enter = TMILL_MIN(thread->idle_since, op->leave);
    op->forking_node = team->node;
    matched->awaited = team->fork;
    matched->due = team->fork_time;
    if (!team->is_gathering) return;
    tmill__await(self, matched, ref, tmill__op(self->queue, team->fork), team->fork, team->fork_time,
                 TMILL_IDLE_THREADS);
    if (!--team->missing) stop_gathering(self, team);
}

static void end_team(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                     tmill__matched_op *matched) {
    tmill__matched_thread *thread = &self->threads[tmill__op_location(ref)];
    const uint64_t serial = thread->teams.count ? thread->teams.at[--thread->teams.count] : 0;
    thread->idle_since = matched->op.time;
    for (size_t i = process->teams.count; i--;) {
        tmill__forked_team *team = &process->teams.at[i];
        if (team->serial != serial) continue;
        team->is_over |= (matched->op.flags & TMILL_IS_ROOT) != 0;
        add_member(&team->ends, ref, matched);
        return;
    }
    matched->outcome |= TMILL_IS_SETTLED;
}

static int64_t deadline_of(const tmill__sync_op *op) {
    return op->flags & TMILL_ON_WINDOW ? tmill__latest_cause(op) : op->leave;
}

static void acquire(tmill__matcher *self, tmill__lock_waiters *waiters, tmill__op_ref ref, const tmill__sync_op *op) {
    if (!waiters->ops.count || deadline_of(op) < waiters->first_deadline) waiters->first_deadline = deadline_of(op);
    tmill__matcher_check(self, TMILL_PUSH(waiters->ops, ref));
}

/* A thread's lock goes to the next in the order of acquisition. Two shared locks of a window do not conflict, and an
 * origin that locks all targets names none. */
static bool is_held_up_by(const tmill__sync_op *waiter, const tmill__sync_op *release) {
    if (waiter->comm != release->comm || waiter->operation != release->operation) return false;
    if (!(release->flags & TMILL_ON_WINDOW)) return waiter->peer == release->peer && waiter->tag - release->tag <= 1;
    return !(waiter->flags & release->flags & TMILL_IS_SHARED) &&
           (waiter->peer == release->peer || waiter->peer == TMILL_NONE32 || release->peer == TMILL_NONE32);
}

/* The lock goes to the waiter that gets on first, and if that takes it shared, to all others that do. */
static void release(tmill__matcher *self, tmill__lock_waiters *waiters, tmill__op_ref ref, tmill__matched_op *matched) {
    const tmill__matched_op *first = NULL;
    size_t kept = 0;
    matched->outcome |= TMILL_IS_SETTLED;
    for (size_t i = 0; i < waiters->ops.count; i++) {
        const tmill__matched_op *own = tmill__op(self->queue, waiters->ops.at[i]);
        if (tmill__op_location(waiters->ops.at[i]) != tmill__op_location(ref) &&
            is_held_up_by(&own->op, &matched->op) && (!first || own->op.leave < first->op.leave))
            first = own;
    }
    if (!first) return;
    for (size_t i = 0; i < waiters->ops.count; i++) {
        const tmill__op_ref own_ref = waiters->ops.at[i];
        tmill__matched_op *own = tmill__op(self->queue, own_ref);
        if (own == first ||
            (own->op.flags & first->op.flags & TMILL_IS_SHARED && is_held_up_by(&own->op, &matched->op))) {
            tmill__await(self, own, own_ref, matched, ref, matched->op.time, own->op.operation);
            own->outcome |= TMILL_IS_SETTLED;
        } else {
            waiters->ops.at[kept++] = own_ref;
        }
    }
    waiters->ops.count = kept;
}

/* An acquisition that ends without a release has found its lock free. */
static void expire(tmill__matcher *self, tmill__lock_waiters *waiters, int64_t time) {
    size_t kept = 0;
    if (!waiters->ops.count || time <= waiters->first_deadline) return;
    waiters->first_deadline = INT64_MAX;
    for (size_t i = 0; i < waiters->ops.count; i++) {
        tmill__matched_op *own = tmill__op(self->queue, waiters->ops.at[i]);
        if (deadline_of(&own->op) < time) {
            own->outcome |= TMILL_IS_SETTLED;
            continue;
        }
        waiters->first_deadline = TMILL_MIN(waiters->first_deadline, deadline_of(&own->op));
        waiters->ops.at[kept++] = waiters->ops.at[i];
    }
    waiters->ops.count = kept;
}

void tmill__pass_deadlines(tmill__matcher *self, tmill__matched_process *process, int64_t time) {
    for (size_t i = process->barriers.count; i--;)
        if (process->barriers.at[i].first_leave < time) close_barrier(self, process, i);
    expire(self, &process->lock_waiters, time);
    expire(self, &self->window_waiters, time);
}

static void take_device_link(tmill__matcher *self, tmill__matched_op *matched) {
    matched->awaited = matched->op.partner;
    matched->due = matched->op.time + (int64_t)matched->op.overrun;
    matched->waiters = matched->op.waiters;
    matched->state = matched->op.operation;
    matched->outcome = TMILL_IS_SETTLED | (matched->awaited ? TMILL_WAITED : 0);
    self->counts->links_threads = true;
}

void tmill__match_thread_op(tmill__matcher *self, tmill__matched_process *process, tmill__op_ref ref,
                            tmill__matched_op *matched) {
    const tmill__sync_op *op = &matched->op;
    tmill__lock_waiters *waiters = op->flags & TMILL_ON_WINDOW ? &self->window_waiters : &process->lock_waiters;
    switch (op->kind) {
    case TMILL_ACQUIRE: acquire(self, waiters, ref, op); break;
    case TMILL_RELEASE: release(self, waiters, ref, matched); break;
    case TMILL_THREAD_BARRIER: reach_barrier(self, process, ref, matched); break;
    case TMILL_DEVICE_LINK: take_device_link(self, matched); break;
    case TMILL_FORK: fork_team(self, process, ref, op); break;
    case TMILL_TEAM_BEGIN: begin_team(self, process, ref, matched); break;
    case TMILL_TEAM_END: end_team(self, process, ref, matched); break;
    default: close_teams_of(self, process, tmill__op_location(ref), op); matched->outcome |= TMILL_IS_SETTLED;
    }
}

void tmill__end_threads(tmill__matcher *self, tmill__matched_process *process) {
    while (process->barriers.count) close_barrier(self, process, 0);
    while (process->teams.count) close_team(self, process, process->teams.count - 1, NULL);
    expire(self, &process->lock_waiters, INT64_MAX);
}

void tmill__end_window_locks(tmill__matcher *self) { expire(self, &self->window_waiters, INT64_MAX); }
