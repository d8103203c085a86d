/* The pthread module: threads, their locks, and the other calls in which they wait.
 *
 * A thread that a library starts within a recorded call, such as one of MPI's own, is no location, and stays none here.
 */
#include "tracer/common/next.h"
#include "tracer/common/slots.h"

#include <pthread.h>
#include <semaphore.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(pthread_create, THREAD_CREATE) X(pthread_join, THREAD_WAIT) \
    X(pthread_mutex_lock, WRAPPER) X(pthread_mutex_trylock, WRAPPER) X(pthread_mutex_timedlock, WRAPPER) \
    X(pthread_mutex_clocklock, WRAPPER) X(pthread_mutex_unlock, WRAPPER) X(pthread_spin_lock, WRAPPER) \
    X(pthread_spin_trylock, WRAPPER) X(pthread_spin_unlock, WRAPPER) X(pthread_rwlock_rdlock, WRAPPER) \
    X(pthread_rwlock_wrlock, WRAPPER) X(pthread_rwlock_unlock, WRAPPER) X(pthread_cond_wait, WRAPPER) \
    X(pthread_cond_timedwait, WRAPPER) X(pthread_cond_clockwait, WRAPPER) X(pthread_cond_signal, WRAPPER) \
    X(pthread_cond_broadcast, WRAPPER) X(pthread_barrier_wait, WRAPPER) X(sem_wait, WRAPPER) \
    X(sem_timedwait, WRAPPER) X(sem_post, WRAPPER)
/* clang-format on */
enum { FUNCTIONS(TRACER_AS_NUMBER) };
static tracer_wrapped functions[] = {FUNCTIONS(TRACER_AS_WRAPPED)};
#define NEXT(name) ((__typeof__(&(name)))tracer_next(&functions[CALL_##name]))

static atomic_bool is_ready;

__attribute__((constructor)) static void start(void) {
    is_ready = tracer_prepare(functions, TMILL_COUNT(functions), TMILL_PARADIGM_PTHREAD);
}

static tracer_thread *enter(unsigned function, tracer_caller caller) {
    tracer_thread *thread = is_ready ? tmill__tracer_begin_quietly() : NULL;
    if (thread) tmill__tracer_enter(thread, tracer_now(), functions[function].region, caller);
    return thread;
}

/* `acquired` is a lock that the call has got, or NULL. */
static void leave(tracer_thread *thread, const volatile void *acquired) {
    if (!thread) return;
    const uint64_t now = tracer_now();
    if (acquired) tracer_lock_acquired(thread, now, TMILL_PARADIGM_PTHREAD, acquired);
    tmill__tracer_leave(thread, now);
    tmill__tracer_end(thread);
}

static void release(tracer_thread *thread, const volatile void *lock) {
    if (thread && lock) tracer_lock_released(thread, tracer_now(), TMILL_PARADIGM_PTHREAD, lock);
}

/* A robust mutex is also taken when its owner has died. */
static bool has_lock(int result) { return !result || result == EOWNERDEAD; }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */

#define WRAP(name, parameters, arguments, released, acquired)                                                          \
    TRACER_EXPORT int name parameters {                                                                                \
        tracer_thread *thread = enter(CALL_##name, TRACER_CALLER);                                                     \
        release(thread, released);                                                                                     \
        const int result = NEXT(name) arguments;                                                                       \
        leave(thread, acquired);                                                                                       \
        return result;                                                                                                 \
    }
#define LOCKS(name, parameters, arguments) WRAP(name, parameters, arguments, NULL, has_lock(result) ? lock : NULL)
#define UNLOCKS(name, type) WRAP(name, (type * lock), (lock), lock, NULL)
#define AWAITS_SIGNAL(name, parameters, arguments)                                                                     \
    WRAP(name, parameters, arguments, lock, has_lock(result) || result == ETIMEDOUT ? lock : NULL)
#define PLAIN(name, parameters, arguments) WRAP(name, parameters, arguments, NULL, NULL)

/* A try that fails is left out, since programs spin on it. */
#define TRIES(name, parameters)                                                                                        \
    TRACER_EXPORT int name parameters {                                                                                \
        const int result = NEXT(name)(lock);                                                                           \
        if (has_lock(result)) leave(enter(CALL_##name, TRACER_CALLER), lock);                                          \
        return result;                                                                                                 \
    }

LOCKS(pthread_mutex_lock, (pthread_mutex_t * lock), (lock))
LOCKS(pthread_mutex_timedlock, (pthread_mutex_t * lock, const struct timespec *until), (lock, until))
LOCKS(pthread_mutex_clocklock, (pthread_mutex_t * lock, clockid_t clock, const struct timespec *until),
      (lock, clock, until))
LOCKS(pthread_spin_lock, (pthread_spinlock_t * lock), (lock))
LOCKS(pthread_rwlock_wrlock, (pthread_rwlock_t * lock), (lock))
TRIES(pthread_mutex_trylock, (pthread_mutex_t * lock))
TRIES(pthread_spin_trylock, (pthread_spinlock_t * lock))
UNLOCKS(pthread_mutex_unlock, pthread_mutex_t)
UNLOCKS(pthread_spin_unlock, pthread_spinlock_t)
UNLOCKS(pthread_rwlock_unlock, pthread_rwlock_t)
AWAITS_SIGNAL(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *lock), (condition, lock))
AWAITS_SIGNAL(pthread_cond_timedwait, (pthread_cond_t * condition, pthread_mutex_t *lock, const struct timespec *until),
              (condition, lock, until))
AWAITS_SIGNAL(pthread_cond_clockwait,
              (pthread_cond_t * condition, pthread_mutex_t *lock, clockid_t clock, const struct timespec *until),
              (condition, lock, clock, until))
PLAIN(pthread_rwlock_rdlock, (pthread_rwlock_t * lock), (lock)) /* OTF2 has no record of a thread's shared lock */
PLAIN(pthread_cond_signal, (pthread_cond_t * condition), (condition))
PLAIN(pthread_cond_broadcast, (pthread_cond_t * condition), (condition))
PLAIN(pthread_barrier_wait, (pthread_barrier_t * barrier), (barrier))
PLAIN(sem_wait, (sem_t * semaphore), (semaphore))
PLAIN(sem_timedwait, (sem_t * semaphore, const struct timespec *until), (semaphore, until))
PLAIN(sem_post, (sem_t * semaphore), (semaphore))

/* OTF2 names a thread by a communicator of all the process's threads, and its place in the order of their creation. */
static uint32_t contingent, thread_region;
static atomic_uint created;

static void define_contingent(void) {
    contingent = tracer_define_threads(TMILL_PARADIGM_PTHREAD, (uint32_t[]){TMILL_NONE32}, 1);
    thread_region = tmill__tracer_region("thread", TMILL_ROLE_ARTIFICIAL, TMILL_PARADIGM_USER);
}

/* Its count is the number of the thread that has the handle, or 0. The C library reuses a handle as soon as it is
 * joined, so the number is taken beforehand, if the thread has started by then. */
static tracer_slot *slot_of_thread(pthread_t handle) { return tracer_slot_of((uint64_t)handle | 1ULL << 63); }

typedef struct {
    void *(*function)(void *);
    void *argument;
    tracer_thread *thread;
    uint32_t number;
} new_thread;

/* A thread that is cancelled within a call is still between that call's begin and end. */
static void end_thread(void *argument) {
    const new_thread *self = argument;
    if (!self->thread || !tmill__tracer_in_program()) return;
    const bool was_in_call = !tmill__tracer_begin();
    const uint64_t now = tracer_now();
    if (was_in_call) tmill__tracer_leave(self->thread, now);
    tmill__tracer_leave(self->thread, now);
    TRACER_EVENT(self->thread, now, THREAD_END, contingent, self->number);
    /* It stays so, and thus nothing follows its end, not even what the destructors of its data do. */
}

static void *run_thread(void *argument) {
    new_thread self = *(new_thread *)argument;
    void *result = NULL;
    tracer_slot *slot = slot_of_thread(pthread_self());
    if (slot) slot->count = self.number;
    self.thread = tmill__tracer_begin();
    free(argument);
    if (self.thread) {
        const uint64_t now = tracer_now();
        tmill__tracer_name_thread(self.thread, "Pthread", self.number);
        TRACER_EVENT(self.thread, now, THREAD_BEGIN, contingent, self.number);
        tmill__tracer_enter(self.thread, now, thread_region, TRACER_NO_CALLER);
        tmill__tracer_end(self.thread);
    }
    pthread_cleanup_push(end_thread, &self);
    result = self.function(self.argument);
    pthread_cleanup_pop(true);
    return result;
}

TRACER_EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*function)(void *),
                                 void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    tracer_thread *thread = enter(CALL_pthread_create, TRACER_CALLER);
    new_thread *start = thread ? malloc(sizeof *start) : NULL;
    const uint32_t number = start ? ++created : 0;
    const uint64_t time = tracer_now();
    if (start) {
        pthread_once(&once, define_contingent);
        *start = (new_thread){function, argument, NULL, number};
    }
    const int result =
        NEXT(pthread_create)(handle, attributes, start ? run_thread : function, start ? start : argument);
    if (result)
        free(start);
    else if (number)
        TRACER_EVENT(thread, time, THREAD_CREATE, contingent, number);
    leave(thread, NULL);
    return result;
}

TRACER_EXPORT int pthread_join(pthread_t handle, void **value) {
    tracer_thread *thread = enter(CALL_pthread_join, TRACER_CALLER);
    tracer_slot *slot = thread ? slot_of_thread(handle) : NULL;
    uint32_t number = slot ? atomic_exchange(&slot->count, 0) : 0;
    const int result = NEXT(pthread_join)(handle, value);
    if (slot && !result && !number) number = atomic_exchange(&slot->count, 0);
    if (number && !result) TRACER_EVENT(thread, tracer_now(), THREAD_WAIT, contingent, number);
    leave(thread, NULL);
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
