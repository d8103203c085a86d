/* Finds the pieces from the events as jobs see them, in which the calls of tasks nest on each thread. That is also how
 * a filtered copy stores them, so one rule serves both.
 *
 * A task is suspended if all its calls are left directly before a switch, at the time of that switch. Its calls resume
 * if they are entered again, in their order, directly after a switch to it and at the time of that switch. A task that
 * stands on one thread's stack may also resume on another thread. */
#include "engine/task_pieces.h"

#include "engine/stream.h"
#include "engine/task_stacks.h"

#include <assert.h>

typedef struct {
    uint64_t start, task; /* the key of its task, if `in_task` */
    uint32_t region, piece;
    bool in_task;
} task_call;

typedef struct {
    tmill__pairer pairer;
    TMILL_ARRAY(task_call) open; /* outermost first */
    TMILL_ARRAY(task_call) left; /* by the latest events, at the time `now`; innermost first */
    uint64_t now, task;
    bool in_task;
    bool is_resuming; /* Only enters have followed the latest switch, and at its time. */
    tmill__task_pieces found;
} task_thread;

typedef struct {
    task_thread *thread;          /* that ran it last */
    size_t base;                  /* Its calls there are deeper than this. */
    TMILL_ARRAY(uint32_t) pieces; /* that wait to be resumed, innermost first */
} followed_task;

typedef struct {
    TMILL_ARRAY(tmill__task_piece) pieces;
    TMILL_ARRAY(followed_task) tasks;
    TMILL_ARRAY(uint32_t) free_tasks;
    tmill__map task_of; /* key -> place in `tasks`, until the task completes */
    bool failed;
} piece_finder;

static followed_task *find_task(const piece_finder *self, uint64_t key) {
    const uint32_t place = tmill__map_get(&self->task_of, key);
    return place == TMILL_ABSENT ? NULL : &self->tasks.at[place];
}

static uint32_t add_piece(piece_finder *self, const task_thread *thread, const task_call *call, uint32_t previous) {
    const uint32_t number = (uint32_t)self->pieces.count;
    const tmill__task_piece piece = {.start = call->start,
                                     .region = call->region,
                                     .location = (uint32_t)thread->pairer.location->index,
                                     .first = previous == TMILL_ABSENT ? number : self->pieces.at[previous].first,
                                     .previous = previous,
                                     .next = TMILL_ABSENT};
    self->failed |= number == TMILL_ABSENT || !TMILL_PUSH(self->pieces, piece);
    if (self->failed) return TMILL_ABSENT;
    if (previous != TMILL_ABSENT) self->pieces.at[previous].next = number;
    return number;
}

static void suspend_call(piece_finder *self, const task_thread *thread, followed_task *task, task_call *call) {
    if (call->piece == TMILL_ABSENT) call->piece = add_piece(self, thread, call, TMILL_ABSENT);
    self->failed |= !TMILL_PUSH(task->pieces, call->piece);
    call->in_task = false;
}

/* Deals with the calls that were left last, once it is known whether a switch follows them. */
static void settle_leaves(piece_finder *self, task_thread *thread, bool switches) {
    for (size_t i = 0; i < thread->left.count; i++) {
        task_call *call = &thread->left.at[i];
        followed_task *task = switches && call->in_task ? find_task(self, call->task) : NULL;
        if (task && task->thread == thread && thread->open.count <= task->base) suspend_call(self, thread, task, call);
        if (call->piece == TMILL_ABSENT) continue;
        assert(self->pieces.at);
        self->pieces.at[call->piece].end = thread->now;
        self->failed |= !TMILL_PUSH(thread->found.ended, call->piece);
    }
    thread->left.count = 0;
}

static void enter_call(piece_finder *self, task_thread *thread, uint32_t region) {
    task_call call = {thread->now, thread->task, region, TMILL_ABSENT, thread->in_task};
    followed_task *task = thread->in_task ? find_task(self, thread->task) : NULL;
    if (task && task->pieces.count) {
        const uint32_t previous = task->pieces.at[--task->pieces.count];
        if (thread->is_resuming && self->pieces.at[previous].region == region)
            call.piece = add_piece(self, thread, &call, previous);
        else
            task->pieces.count = 0;
    }
    tmill__pairer_push(&thread->pairer, region);
    self->failed |= !TMILL_PUSH(thread->open, call);
}

static void leave_calls(piece_finder *self, task_thread *thread, size_t depth) {
    for (; thread->open.count > depth; thread->open.count--)
        self->failed |= !TMILL_PUSH(thread->left, thread->open.at[thread->open.count - 1]);
}

static bool is_of_task(const task_thread *thread, size_t place, uint64_t key) {
    return place < thread->open.count && thread->open.at[place].in_task && thread->open.at[place].task == key;
}

static followed_task *add_task(piece_finder *self, uint64_t key) {
    const uint32_t place =
        self->free_tasks.count ? self->free_tasks.at[--self->free_tasks.count] : (uint32_t)self->tasks.count;
    self->failed |= !TMILL_EXTEND(self->tasks, (size_t)place + 1) || !tmill__map_put(&self->task_of, key, place);
    return self->failed ? NULL : &self->tasks.at[place];
}

static void switch_to(piece_finder *self, task_thread *thread, uint64_t key) {
    followed_task *task = find_task(self, key);
    if (!task && !(task = add_task(self, key))) return;
    task_thread *before = task->thread;
    size_t end = task->base;
    while (before && is_of_task(before, end, key)) end++;
    if (before == thread && end > task->base) return; /* It goes on where it stands. */
    while (end > task->base) suspend_call(self, before, task, &before->open.at[--end]);
    task->thread = thread;
    task->base = thread->open.count;
}

static void complete(piece_finder *self, uint64_t key) {
    followed_task *task = find_task(self, key);
    if (!task) return;
    *task = (followed_task){.pieces = {task->pieces.at, 0, task->pieces.capacity}};
    self->failed |= !TMILL_PUSH(self->free_tasks, (uint32_t)(task - self->tasks.at));
    tmill__map_remove(&self->task_of, key);
}

static void take_event(piece_finder *self, task_thread *thread, const tmill__event *event) {
    const unsigned kind = event->kind;
    const bool enters = kind == TMILL_EV_ENTER || kind == TMILL_EV_CALLING_CONTEXT_ENTER,
               leaves = kind == TMILL_EV_LEAVE || kind == TMILL_EV_CALLING_CONTEXT_LEAVE,
               switches = kind == TMILL_EV_THREAD_TASK_SWITCH || kind == TMILL_EV_OMP_TASK_SWITCH,
               same_time = event->time == thread->now;
    if (!leaves || !same_time) settle_leaves(self, thread, switches && same_time);
    thread->is_resuming = switches || (thread->is_resuming && enters && same_time);
    thread->now = event->time;
    if (enters || leaves) {
        const uint32_t region = tmill__is_call_edge(kind)
                                    ? (uint32_t)event->region
                                    : tmill__pairer_context_region(&thread->pairer, event->words[0]);
        if (enters) enter_call(self, thread, region);
        if (leaves) tmill__pairer_pop(&thread->pairer, region);
        leave_calls(self, thread, tmill__pairer_depth(&thread->pairer));
    } else if (switches) {
        thread->task = tmill__task_key(event);
        thread->in_task = !tmill__names_implicit_task(event);
        if (thread->in_task) switch_to(self, thread, thread->task);
    } else if (kind == TMILL_EV_THREAD_TASK_COMPLETE || kind == TMILL_EV_OMP_TASK_COMPLETE) {
        complete(self, tmill__task_key(event));
    }
}

static tmill_status read_threads(piece_finder *self, tmill__trace *trace, const tmill__locations *members,
                                 task_thread *threads, tmill_error *err) {
    static const tmill__edits nothing;
    tmill__selection whole = tmill__select_whole(trace);
    tmill__id_map thread_of = {0};
    tmill__stream *stream = NULL;
    whole.left_out = &nothing; /* as for a copy, whose calls nest but are not unwound */
    whole.is_quiet = true;
    for (size_t i = 0; i < members->count; i++)
        self->failed |= !tmill__pairer_start(&threads[i].pairer, trace, members->at[i]) ||
                        !tmill__id_map_put(&thread_of, members->at[i]->index, (uint32_t)i);
    tmill_status status = tmill__stream_open(&whole, members->at, members->count, TMILL_AS_RECORDS, &stream, err);
    while (status == TMILL_OK && !self->failed) {
        const tmill__location *location = NULL;
        tmill__event event;
        status = tmill__stream_next(stream, &location, &event, err);
        if (!location) break;
        task_thread *thread = &threads[tmill__id_map_get(&thread_of, location->index)];
        take_event(self, thread, &event);
        status = tmill__pairer_status(&thread->pairer, err);
    }
    for (size_t i = 0; i < members->count; i++) {
        leave_calls(self, &threads[i], 0);
        settle_leaves(self, &threads[i], false);
    }
    tmill__stream_close(stream);
    tmill__id_map_free(&thread_of);
    return self->failed ? tmill__no_memory(err) : status;
}

/* Two threads may read one process at the same time. They find the same pieces, and the first to finish stores them. */
static bool store_pieces(piece_finder *self, tmill__trace *trace, const tmill__locations *members,
                         task_thread *threads) {
    pthread_mutex_lock(&trace->lock);
    if (!trace->task_pieces) trace->task_pieces = calloc(trace->locations.count, sizeof *trace->task_pieces);
    const bool ok = trace->task_pieces, is_first = ok && !trace->task_pieces[members->at[0]->index].is_known;
    for (size_t i = 0; is_first && i < members->count; i++) {
        tmill__task_pieces *stored = &trace->task_pieces[members->at[i]->index];
        *stored = (tmill__task_pieces){self->pieces.at, threads[i].found.ended, .is_known = true, .owns_all = !i};
        threads[i].found.ended.at = NULL;
    }
    if (is_first) self->pieces.at = NULL;
    pthread_mutex_unlock(&trace->lock);
    return ok;
}

static tmill_status read_process(tmill__trace *trace, const tmill__locations *members, tmill_error *err) {
    piece_finder self = {0};
    task_thread *threads = calloc(members->count + 1, sizeof *threads);
    if (!threads) return tmill__no_memory(err);
    /* The edits of all threads were stored together, and never change. */
    bool suspends = trace->origin.is_filtered;
    for (size_t i = 0; i < members->count; i++) suspends |= trace->task_edits[members->at[i]->index].count > 0;
    tmill_status status = suspends ? read_threads(&self, trace, members, threads, err) : TMILL_OK;
    if (status == TMILL_OK && !store_pieces(&self, trace, members, threads)) status = tmill__no_memory(err);
    for (size_t i = 0; i < members->count; i++) {
        tmill__pairer_free(&threads[i].pairer);
        free(threads[i].open.at);
        free(threads[i].left.at);
        free(threads[i].found.ended.at);
    }
    for (size_t i = 0; i < self.tasks.count; i++) free(self.tasks.at[i].pieces.at);
    free(threads);
    free(self.pieces.at);
    free(self.tasks.at);
    free(self.free_tasks.at);
    tmill__map_free(&self.task_of);
    return status;
}

tmill_status tmill__find_task_pieces(tmill__trace *trace, const tmill__location *location,
                                     const tmill__task_pieces **out, tmill_error *err) {
    const tmill__edits *edits = NULL;
    tmill__locations members = {0};
    pthread_mutex_lock(&trace->lock);
    const bool known = trace->task_pieces && trace->task_pieces[location->index].is_known;
    pthread_mutex_unlock(&trace->lock);
    tmill_status status = known ? TMILL_OK : tmill__task_edits(trace, location, &edits, err);
    if (status == TMILL_OK && !known)
        status = tmill__list_task_threads(trace, location, &members) ? read_process(trace, &members, err)
                                                                     : tmill__no_memory(err);
    free(members.at);
    if (status == TMILL_OK) *out = &trace->task_pieces[location->index];
    return status;
}

void tmill__free_task_pieces(tmill__trace *trace) {
    for (size_t i = 0; trace->task_pieces && i < trace->locations.count; i++) {
        if (trace->task_pieces[i].owns_all) free(trace->task_pieces[i].all);
        free(trace->task_pieces[i].ended.at);
    }
    free(trace->task_pieces);
}

bool tmill__may_have_task_pieces(tmill__trace *trace) {
    pthread_mutex_lock(&trace->lock);
    bool may = trace->task_edits && trace->origin.is_filtered;
    for (size_t i = 0; trace->task_edits && i < trace->locations.count; i++) may |= trace->task_edits[i].count > 0;
    pthread_mutex_unlock(&trace->lock);
    return may;
}

static const tmill__task_piece *piece_at(const tmill__task_pieces *pieces, uint32_t number) {
    return number == TMILL_ABSENT ? NULL : &pieces->all[number];
}

bool tmill__selects_piece(const tmill__selection *selection, const tmill__task_piece *piece) {
    return piece->end >= selection->from && piece->start <= selection->until &&
           tmill__id_map_get(&selection->excluded, piece->region) == TMILL_ABSENT &&
           tmill__selects_location(selection, selection->trace->locations.at[piece->location].id);
}

bool tmill__piece_resumes_call(const tmill__selection *selection, const tmill__task_pieces *pieces,
                               const tmill__task_piece *piece) {
    while ((piece = piece_at(pieces, piece->previous)))
        if (tmill__selects_piece(selection, piece)) return true;
    return false;
}

uint64_t tmill__time_of_pieces(const tmill__selection *selection, const tmill__task_pieces *pieces,
                               const tmill__task_piece *piece) {
    uint64_t time = 0;
    for (; piece && piece->start <= selection->until; piece = piece_at(pieces, piece->next))
        if (tmill__selects_piece(selection, piece))
            time += TMILL_MIN(piece->end, selection->until) - TMILL_MAX(piece->start, selection->from);
    return time;
}

static uint64_t as_given(const tmill__selection *selection, uint64_t ticks, bool in_ns) {
    ticks = TMILL_MIN(TMILL_MAX(ticks, selection->from), selection->until);
    return in_ns ? (uint64_t)tmill__time_ns(&selection->trace->clock, ticks) : ticks;
}

const tmill__task_piece *tmill__take_piece(tmill__piece_cursor *cursor, const tmill__selection *selection,
                                           uint32_t region, uint64_t start, uint64_t end, bool in_ns) {
    for (; cursor->pieces && cursor->next < cursor->pieces->ended.count; cursor->next++) {
        const tmill__task_piece *piece = piece_at(cursor->pieces, cursor->pieces->ended.at[cursor->next]);
        const uint64_t own_end = as_given(selection, piece->end, in_ns);
        const bool has_passed = in_ns ? (int64_t)own_end < (int64_t)end : own_end < end;
        if (has_passed || !tmill__selects_piece(selection, piece)) continue;
        if (own_end != end || piece->region != region || as_given(selection, piece->start, in_ns) != start) break;
        cursor->next++;
        return piece;
    }
    return NULL;
}
