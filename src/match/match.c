/* The order in which operations are matched.
 *
 * A process's threads are merged by time. The process that is furthest behind then takes a turn of a few operations, so
 * that about as many are in flight as were during the run. The order depends on the trace alone. */
#include "match/matcher.h"

#include "base/heap.h"
#include "model/names.h"

enum { OPS_IN_TURN = 32, OPS_BETWEEN_DRAINS = 512 };

/* At one time, a fork comes before the threads that it starts, and a join after those that it ends. */
static int precedence(const tmill__sync_op *op) { return (op->kind == TMILL_JOIN) - (op->kind == TMILL_FORK); }

static bool thread_comes_first(const void *left, const void *right) {
    const tmill__thread_cursor *a = left, *b = right;
    if (a->next.time != b->next.time) return a->next.time < b->next.time;
    return precedence(&a->next) != precedence(&b->next) ? precedence(&a->next) < precedence(&b->next) : a < b;
}

static int64_t next_time(const tmill__matched_process *process) {
    return ((const tmill__thread_cursor *)process->cursor.heap[0])->next.time;
}

static bool process_comes_first(const void *a, const void *b) {
    return next_time(a) != next_time(b) ? next_time(a) < next_time(b) : a < b;
}

TMILL_INLINE bool read_next(tmill__matcher *self, tmill__thread_cursor *thread) {
    tmill__sync_op *op = &thread->next;
    if (!tmill__read_op(self->index, thread->location, &thread->reader, op)) return false;
    if (TMILL_UNLIKELY(self->matching->corrections) && !(op->flags & TMILL_IS_LAST)) {
        const tmill__correction *correction = &self->matching->corrections[thread->location];
        op->time = tmill__corrected(correction, op->time);
        op->enter = tmill__corrected(correction, op->enter);
        op->leave = tmill__corrected(correction, op->leave);
    }
    return true;
}

bool tmill__process_cursor_open(tmill__matcher *self, uint32_t process, tmill__process_cursor *cursor) {
    const tmill__processes *processes = &self->index->processes;
    const tmill__process *members = &processes->list.at[process];
    *cursor = (tmill__process_cursor){.threads = calloc(members->count, sizeof *cursor->threads),
                                      .heap = calloc(members->count, sizeof *cursor->heap)};
    if (!tmill__matcher_check(self, cursor->threads && cursor->heap)) return false;
    for (; cursor->count < members->count; cursor->count++) {
        tmill__thread_cursor *thread = &cursor->threads[cursor->count];
        thread->location = (uint32_t)processes->members[members->first + cursor->count]->index;
        if (read_next(self, thread)) cursor->heap[cursor->live++] = thread;
    }
    tmill__heap_build(cursor->heap, cursor->live, thread_comes_first);
    return true;
}

TMILL_INLINE void advance(tmill__matcher *self, tmill__process_cursor *cursor) {
    tmill__thread_cursor *thread = cursor->heap[0];
    thread->index++;
    if (!read_next(self, thread)) cursor->heap[0] = cursor->heap[--cursor->live];
    if (cursor->live > 1) tmill__heap_sink(cursor->heap, cursor->live, 0, thread_comes_first);
}

void tmill__process_cursor_advance(tmill__matcher *self, tmill__process_cursor *cursor) { advance(self, cursor); }

void tmill__process_cursor_close(tmill__process_cursor *cursor) {
    for (size_t i = 0; i < cursor->count; i++) free(cursor->threads[i].reader.chunk.loaded.at);
    free(cursor->threads);
    free(cursor->heap);
    *cursor = (tmill__process_cursor){0};
}

/* The operations of a process's turn, in their order. */
typedef struct {
    size_t count;
    tmill__op_ref refs[OPS_IN_TURN];
    tmill__matched_op *ops[OPS_IN_TURN];
} process_turn;

TMILL_INLINE tmill__matched_op *add_to_turn(process_turn *turn, tmill__op_ref ref, tmill__matched_op *matched) {
    memset(&matched->done, 0, sizeof *matched - offsetof(tmill__matched_op, done));
    turn->refs[turn->count] = ref;
    return turn->ops[turn->count++] = matched;
}

/* Where one thread is left, nothing needs merging, and its operations are decoded where they will stay. */
static void read_lone_thread(tmill__matcher *self, tmill__process_cursor *cursor, size_t length, process_turn *turn) {
    tmill__thread_cursor *thread = cursor->heap[0];
    const size_t count = TMILL_MIN(length, self->index->locations[thread->location].op_count - thread->index);
    tmill__op_ref ref = tmill__op_ref_of(thread->location, thread->index);
    tmill__matched_op *matched = add_to_turn(turn, ref, tmill__op(self->queue, ref));
    matched->op = thread->next;
    while (turn->count < count && tmill__store_is_sound(&self->index->store)) {
        matched = ++ref % TMILL_PAGE_OPS ? matched + 1 : tmill__op(self->queue, ref);
        tmill__read_op(self->index, thread->location, &thread->reader, &add_to_turn(turn, ref, matched)->op);
    }
    self->queue->locations[thread->location].count += turn->count;
    thread->index += turn->count - 1;
    advance(self, cursor);
}

static void merge_threads(tmill__matcher *self, tmill__process_cursor *cursor, size_t length, process_turn *turn) {
    for (; turn->count < length && cursor->live; advance(self, cursor)) {
        const tmill__thread_cursor *thread = cursor->heap[0];
        const tmill__op_ref ref = tmill__op_ref_of(thread->location, thread->index);
        tmill__matched_op *matched = tmill__op(self->queue, ref);
        if (TMILL_LIKELY(!self->placed_early.count) || tmill__map_get(&self->placed_early, ref) == TMILL_ABSENT) {
            add_to_turn(turn, ref, matched)->op = thread->next;
        } else {
            turn->refs[turn->count] = ref;
            turn->ops[turn->count++] = matched;
        }
        self->queue->locations[thread->location].count++;
    }
}

static void take_turn(tmill__matcher *self, tmill__matched_process *process, size_t length) {
    process_turn turn;
    turn.count = 0;
    if (process->cursor.live == 1 && !self->placed_early.count && !self->matching->corrections)
        read_lone_thread(self, &process->cursor, length, &turn);
    else
        merge_threads(self, &process->cursor, length, &turn);
    if (!tmill__store_is_sound(&self->index->store)) return;
    const uint64_t evictions = self->queue->evictions;
    for (size_t i = 0; i < turn.count; i++) {
        const tmill__op_ref ref = turn.refs[i];
        tmill__matched_op *matched =
            TMILL_LIKELY(self->queue->evictions == evictions) ? turn.ops[i] : tmill__op(self->queue, ref);
        if (process->barriers.count | process->lock_waiters.ops.count | self->window_waiters.ops.count)
            tmill__pass_deadlines(self, process, matched->op.time);
        if (matched->op.kind < TMILL_ACQUIRE)
            tmill__match_request(self, process, ref, matched);
        else
            tmill__match_thread_op(self, process, ref, matched);
    }
    tmill__op_queue_trim(self->queue);
}

static tmill_status take_turns(tmill__matcher *self, const tmill__run *run, void **heap, size_t live,
                               tmill_error *err) {
    tmill__matching *matching = self->matching;
    const size_t locations = self->queue->location_count;
    size_t turn = OPS_IN_TURN, undrained = 0;
    for (size_t i = 0; i < locations; i++)
        if (self->index->locations[i].locks_windows) turn = 1; /* They match by time over all processes. */
    tmill__heap_build(heap, live, process_comes_first);
    while (live && tmill__store_is_sound(&self->index->store)) {
        tmill__matched_process *process = heap[0];
        take_turn(self, process, turn);
        if (!process->cursor.live) {
            tmill__end_requests(self, process);
            tmill__end_threads(self, process);
            tmill__process_cursor_close(&process->cursor);
            heap[0] = heap[--live];
        }
        if (live) tmill__heap_sink(heap, live, 0, process_comes_first);
        if ((undrained += turn) < OPS_BETWEEN_DRAINS + 8 * locations) continue;
        undrained = 0;
        if (matching->drain) matching->drain(matching->context, false);
        const tmill_status status = tmill__run_check(run, err);
        if (status != TMILL_OK) return status;
    }
    return tmill__store_status(&self->index->store, err);
}

static void describe_processes(tmill__matcher *self) {
    const tmill__comm_index *index = self->index;
    uint64_t *gaps = self->counts->gaps;
    for (size_t at = 0; at < self->queue->location_count; at++) {
        const uint32_t process = index->processes.of[at];
        const size_t main = tmill__main_thread(&index->processes, process)->index;
        self->processes[process].number = process;
        self->processes[process].receives |= index->locations[at].receives;
        self->processes[process].has_events |=
            index->locations[at].op_count || (at == main && index->locations[at].has_events);
        self->threads[at].idle_since = index->locations[index->locations[main].has_events ? main : at].first;
        gaps[TMILL_GAP_UNSEEN_COLLECTIVES] += index->locations[at].unseen_collectives;
    }
    for (size_t i = 0; i < index->processes.list.count; i++) {
        if (index->processes.list.at[i].rank == TMILL_NONE32) continue;
        self->rank_count += self->processes[i].has_events;
        gaps[TMILL_GAP_ABSENT_RANKS] += !self->processes[i].has_events;
    }
    if (!self->rank_count) gaps[TMILL_GAP_ABSENT_RANKS] = 0; /* since then nobody waits for them */
}

/* A call to MPI_PROC_NULL has no record either, so only functions that have none on any rank count. */
static void count_silent_calls(tmill__matcher *self) {
    const tmill__known_calls *calls = &self->index->calls;
    uint64_t *gaps = self->counts->gaps, most = 0;
    tmill__pool heard = {0};
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < calls->list.count; i++) {
            const tmill__known_call *call = &calls->list.at[i];
            tmill__spare spare;
            const char *name = tmill__name(&self->index->selection->trace->defs, TMILL_IS_REGION, call->region, spare);
            if (call->heard) tmill__matcher_check(self, tmill__pool_add_text(&heard, name) != TMILL_ABSENT);
            if (!pass || tmill__pool_find(&heard, name, strlen(name)) != TMILL_ABSENT) continue;
            if (gaps[TMILL_GAP_UNSEEN_POSTS] && strcasestr(name, "_irecv")) continue; /* They are counted there. */
            const uint64_t inferred = TMILL_MIN(self->matched_by_name[call->name], call->silent);
            self->matched_by_name[call->name] -= inferred;
            gaps[TMILL_GAP_SILENT_CALLS] += call->silent - inferred;
            if (call->silent - inferred > most)
                most = call->silent - inferred, self->counts->silent_region = call->region;
        }
    }
    tmill__pool_free(&heard);
}

static void free_matcher(tmill__matcher *self) {
    for (size_t i = 0; self->processes && i < self->index->processes.list.count; i++) {
        tmill__matched_process *process = &self->processes[i];
        tmill__process_cursor_close(&process->cursor);
        tmill__requests_free(&process->requests);
        tmill__map_free(&process->distant_ends);
        free(process->posted.at);
        free(process->lock_waiters.ops.at);
        free(process->barriers.at);
        free(process->teams.at);
    }
    for (size_t i = 0; self->threads && i < self->queue->location_count; i++) free(self->threads[i].teams.at);
    for (size_t i = 0; i < self->collectives.count; i++) free(self->collectives.at[i].groups.at);
    tmill__map *const maps[] = {&self->placed_early, &self->channels, &self->collective_places, &self->ordinal_places,
                                &self->ranks};
    for (size_t i = 0; i < TMILL_COUNT(maps); i++) tmill__map_free(maps[i]);
    void *const arrays[] = {self->processes,      self->threads,     self->links.at,   self->distant_ends.at,
                            self->collectives.at, self->ordinals.at, self->members.at, self->window_waiters.ops.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
}

tmill_status tmill__match(const tmill__run *run, tmill__matching *matching, tmill_error *err) {
    tmill__comm_index *index = matching->index;
    const size_t locations = index->selection->trace->locations.count, processes = index->processes.list.count;
    tmill__matcher self = {.matching = matching,
                           .index = index,
                           .queue = &matching->queue,
                           .counts = &matching->counts,
                           .processes = calloc(processes + 1, sizeof *self.processes),
                           .threads = calloc(locations + 1, sizeof *self.threads)};
    void **heap = calloc(processes + 1, sizeof *heap);
    size_t live = 0;
    matching->counts = (tmill__match_counts){0};
    bool ok = tmill__op_queue_init(&matching->queue, &index->store, locations) && self.processes && self.threads &&
              heap && TMILL_EXTEND(self.links, 1);
    if (ok) describe_processes(&self);
    for (uint32_t i = 0; ok && i < processes; i++) {
        ok = tmill__process_cursor_open(&self, i, &self.processes[i].cursor);
        if (self.processes[i].cursor.live) heap[live++] = &self.processes[i];
    }
    const tmill_status status = ok ? take_turns(&self, run, heap, live, err) : tmill__no_memory(err);
    if (status == TMILL_OK) {
        tmill__end_messages(&self);
        tmill__end_collectives(&self);
        tmill__end_window_locks(&self);
        count_silent_calls(&self);
    }
    free_matcher(&self);
    free(heap);
    if (status != TMILL_OK) return status;
    if (matching->drain && tmill__store_is_sound(&index->store)) matching->drain(matching->context, true);
    return tmill__store_status(&index->store, err);
}

void tmill__drop_settled_ops(void *matching, bool is_last) {
    tmill__op_queue *queue = &((tmill__matching *)matching)->queue;
    for (uint32_t at = 0; !is_last && at < queue->location_count; at++) {
        const tmill__location_queue *own = &queue->locations[at];
        uint64_t index = own->freed_pages * TMILL_PAGE_OPS;
        while (index < own->count && tmill__op(queue, tmill__op_ref_of(at, index))->outcome & TMILL_IS_SETTLED)
            if (++index % TMILL_PAGE_OPS == 0) tmill__op_queue_pass(queue, at, index);
        tmill__op_queue_trim(queue);
    }
}

tmill__wait tmill__wait_of_call(tmill__op_queue *queue, tmill__op_ref first, tmill__op_ref *end) {
    const tmill__matched_op *chosen = NULL, *matched = NULL;
    tmill__wait wait = {0};
    do {
        matched = tmill__op(queue, first);
        if (matched->outcome & TMILL_WAITED && (!chosen || tmill__outweighs(matched, chosen)))
            chosen = matched, wait.waiter = first;
        first++;
    } while (!(matched->op.flags & TMILL_ENDS_CALL));
    *end = first;
    if (chosen) tmill__describe_wait(&wait, chosen, wait.waiter);
    return wait;
}
