/* Parallel regions and their teams.
 *
 * A team's first record names a communicator that lists its threads, and no runtime tells those beforehand. But both
 * keep the threads of an outermost team for the next one of its size. So only the threads of any other team wait for
 * each other as they begin, and the last to come looks up the roster.
 *
 * Neither runtime tells a worker when the barrier at the end of the region is over: it sleeps on until the next region.
 * So the thread that forked the team writes the workers' last records when it joins. A worker is inside the runtime
 * until then, and writes nothing itself. If it exits or gets new work first, it writes them, and its seat's state
 * decides who does. */
#include "tracer/openmp/openmp.h"

#include "base/map.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The threads of a team, in the order of their numbers in it. Rosters last as long as the process. */
typedef struct openmp_roster {
    struct openmp_roster *next; /* in its bucket */
    uint32_t comm, size;
    atomic_bool is_outdated; /* the runtime has not kept the threads after all */
    uint32_t threads[];
} roster;

enum { SEAT_EMPTY, SEAT_TAKEN, SEAT_CLOSING, SEAT_CLOSED };

typedef struct {
    tracer_thread *thread;
    atomic_int state;
    uint32_t number, comm;
    bool in_last_barrier;
} seat;

struct openmp_team {
    const void *place;
    roster *expected, *_Atomic found;
    atomic_uint references, arrived, is_complete;
    uint32_t capacity;
    bool is_outermost;
    seat seats[];
};

TRACER_THREAD_LOCAL openmp_thread openmp_self;

const void *openmp_place_of(const openmp_team *team) { return team->place; }

static void release_team(openmp_team *team) {
    if (atomic_fetch_sub(&team->references, 1) == 1) free(team);
}

static void close_seat(seat *own, uint64_t time) {
    int state = SEAT_TAKEN;
    if (!atomic_compare_exchange_strong(&own->state, &state, SEAT_CLOSING)) return;
    if (own->in_last_barrier) tmill__tracer_leave(own->thread, time);
    tmill__tracer_leave(own->thread, time);
    TRACER_EVENT(own->thread, time, THREAD_TEAM_END, own->comm);
    own->state = SEAT_CLOSED;
}

/* The seat of a worker that is in its implicit task, or NULL. */
static seat *worker_seat(void) {
    const openmp_frame *top = openmp_top();
    return top && top->is_implicit && top->index ? &top->team->seats[top->index] : NULL;
}

void openmp_leave_past_team(void) {
    seat *own = worker_seat();
    if (!own) return;
    if (own->state == SEAT_TAKEN) close_seat(own, tracer_now());
    while (own->state == SEAT_CLOSING) sched_yield();
    release_team(openmp_self.frames.at[--openmp_self.frames.count].team);
}

static void at_thread_exit(void) {
    openmp_leave_past_team();
    free(openmp_self.frames.at);
    openmp_self = (openmp_thread){0};
}

bool openmp_push(tracer_thread *thread, openmp_frame frame) {
    int saved = errno;
    if (!openmp_self.frames.at) tmill__tracer_at_thread_exit(thread, at_thread_exit);
    bool pushed = TMILL_PUSH(openmp_self.frames, frame);
    errno = saved;
    return pushed;
}

tracer_thread *openmp_enter_runtime(void) {
    const seat *own = worker_seat();
    if (own && own->state != SEAT_TAKEN) openmp_leave_past_team();
    if (!openmp_self.in_runtime) openmp_self.in_runtime = tmill__tracer_begin();
    return openmp_self.in_runtime;
}

void openmp_leave_runtime(void) {
    if (openmp_self.in_runtime) tmill__tracer_end(openmp_self.in_runtime);
    openmp_self.in_runtime = NULL;
}

openmp_team *openmp_fork(unsigned requested, const void *place, tracer_caller caller) {
    tracer_thread *thread = openmp_enter_runtime();
    int saved = errno;
    openmp_team *team = thread ? calloc(1, sizeof *team + requested * sizeof(seat)) : NULL;
    errno = saved;
    const bool is_outermost = !openmp_top() || !openmp_top()->team;
    if (!team || !openmp_push(thread, (openmp_frame){team, TMILL_NONE32, .is_implicit = true})) {
        free(team);
        openmp_leave_runtime();
        return NULL;
    }
    roster *last = openmp_self.last_roster;
    team->place = place;
    team->expected = is_outermost && last && !last->is_outdated ? last : NULL;
    team->references = 1;
    team->capacity = requested;
    team->is_outermost = is_outermost;
    /* A fork has no call stack of its own, so an empty call before it shows where the thread is. */
    const uint32_t region = openmp_region(OPENMP_FORK, NULL);
    const uint64_t now = tracer_now();
    tmill__tracer_enter(thread, now, region, caller);
    tmill__tracer_leave(thread, now);
    TRACER_EVENT(thread, now, THREAD_FORK, TMILL_PARADIGM_OPENMP, requested);
    return team;
}

/* Two teams that meet the same threads at the same moment cannot exist, so no roster is added twice. */
static roster *find_roster(const seat *seats, uint32_t size) {
    static roster *_Atomic buckets[1 << 12];
    uint64_t hash = 0;
    for (uint32_t i = 0; i < size; i++) hash = tmill__hash(hash + seats[i].number + 1);
    roster *_Atomic *bucket = &buckets[hash % TMILL_COUNT(buckets)];
    for (roster *known = *bucket; known; known = known->next) {
        uint32_t same = 0;
        while (known->size == size && same < size && known->threads[same] == seats[same].number) same++;
        if (same < size) continue;
        known->is_outdated = false;
        return known;
    }
    roster *added = calloc(1, sizeof *added + size * sizeof *added->threads);
    if (!added) return NULL;
    added->size = size;
    for (uint32_t i = 0; i < size; i++) added->threads[i] = seats[i].number;
    added->comm = tracer_define_threads(TMILL_PARADIGM_OPENMP, added->threads, size);
    added->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &added->next, added)) continue;
    return added;
}

/* The wait is bounded, so that a runtime which holds a thread back cannot make the program hang. */
static roster *meet(openmp_team *team, uint32_t size, bool is_recorded) {
    enum { PATIENCE_SECONDS = 2 };
    if (atomic_fetch_add(&team->arrived, 1) + 1 == size) {
        if (is_recorded) team->found = find_roster(team->seats, size);
        team->is_complete = true;
        if (size > 1) syscall(SYS_futex, &team->is_complete, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    }
    const uint64_t last = tracer_now() + (uint64_t)PATIENCE_SECONDS * 1000000000;
    while (!team->is_complete && tracer_now() < last)
        syscall(SYS_futex, &team->is_complete, FUTEX_WAIT_PRIVATE, false, &(struct timespec){1, 0}, NULL, 0);
    return team->found;
}

void openmp_begin_team(openmp_team *team, unsigned index, unsigned size, tracer_caller caller) {
    if (index) openmp_leave_past_team();
    if (size > team->capacity || index >= size) {
        openmp_leave_runtime();
        return;
    }
    int saved = errno;
    tracer_thread *thread = openmp_enter_runtime();
    seat *own = &team->seats[index];
    if (thread && team->is_outermost) tmill__tracer_name_thread(thread, "OMP thread", index);
    own->number = thread ? tmill__tracer_thread_number(thread) : TMILL_NONE32 - 1;
    roster *members = team->expected && team->expected->size == size ? team->expected : meet(team, size, thread);
    if (members && members->threads[index] != own->number) members->is_outdated = true;
    if (!index && size > 1 && team->is_outermost) openmp_self.last_roster = members;
    if (thread && members && (!index || openmp_push(thread, (openmp_frame){team, .is_implicit = true}))) {
        openmp_frame *frame = openmp_top();
        const uint32_t region = openmp_region(OPENMP_PARALLEL, team->place);
        const uint64_t now = tracer_now();
        if (index) team->references++;
        frame->index = frame->task.creator = index;
        frame->comm = own->comm = members->comm;
        own->thread = thread;
        own->state = SEAT_TAKEN;
        TRACER_EVENT(thread, now, THREAD_TEAM_BEGIN, members->comm);
        tmill__tracer_enter(thread, now, region, index ? TRACER_NO_CALLER : caller);
    }
    openmp_leave_runtime();
    errno = saved;
}

void openmp_reach_last_barrier(openmp_team *team, unsigned index) {
    if (index >= team->capacity || team->seats[index].state != SEAT_TAKEN) return;
    openmp_begin_wait(OPENMP_IMPLICIT_BARRIER, team->place, TRACER_NO_CALLER);
    team->seats[index].in_last_barrier = true;
}

void openmp_join(openmp_team *team) {
    tracer_thread *thread = openmp_enter_runtime();
    const uint64_t now = tracer_now();
    for (uint32_t i = 0; thread && i < team->capacity; i++) close_seat(&team->seats[i], now);
    if (thread) TRACER_EVENT(thread, now, THREAD_JOIN, TMILL_PARADIGM_OPENMP);
    while (openmp_self.frames.count) {
        const openmp_frame *ended = &openmp_self.frames.at[--openmp_self.frames.count];
        if (ended->is_implicit) break;
    }
    release_team(team);
    openmp_leave_runtime();
}
