/* The wrappers themselves, made from the table, and what every one of them does. */
#include "tracer/mpi/wrappers/wrappers.h"

#include "tracer/mpi/functions.h"

#include <sched.h>

bool mpi_is_running, mpi_has_threads;

static mpi_function real[FUNCTION_COUNT];
static _Atomic uint32_t regions[FUNCTION_COUNT]; /* each id plus 1, once it is defined */
static atomic_flag lock = ATOMIC_FLAG_INIT;
static _Atomic uint64_t last_id;

#define AS_DESCRIPTION(name, role, ...) {"MPI_" #name, TMILL_ROLE_##role},
static const struct {
    const char *name;
    unsigned role;
} descriptions[FUNCTION_COUNT] = {MPI_FUNCTIONS(AS_DESCRIPTION)};

void mpi_take_lock(void) {
    while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire)) sched_yield();
}

void mpi_release_lock(void) { atomic_flag_clear_explicit(&lock, memory_order_release); }

uint64_t mpi_new_id(void) {
    if (mpi_has_threads) return ++last_id;
    uint64_t id = atomic_load_explicit(&last_id, memory_order_relaxed) + 1;
    atomic_store_explicit(&last_id, id, memory_order_relaxed);
    return id;
}

uint64_t mpi_bytes(MPI_Count count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count <= 0 || !type || type == MPI_DATATYPE_NULL) return 0;
    PMPI_Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

uint64_t mpi_bytes_in(const MPI_Status *status) {
    int count = 0;
    PMPI_Get_count(status, MPI_BYTE, &count);
    MPI_Count bytes = count;
    if (count == MPI_UNDEFINED) PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

void mpi_before_init(void) { tmill__tracer_expect_rank(true); }

void mpi_after_init(void) {
    int rank = 0, ranks = 1, level = MPI_THREAD_SINGLE;
    if (mpi_is_running) return;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    PMPI_Query_thread(&level);
    mpi_has_threads = level == MPI_THREAD_MULTIPLE;
    mpi_is_running = true;
    mpi_start_comms(tmill__tracer_set_rank((uint32_t)rank, (uint32_t)ranks));
    mpi_start_clocks(rank, ranks);
}

void mpi_before_finalize(void) {
    mpi_end_clocks();
    mpi_is_running = false;
}

/* The twin with large counts has the region of the plain function. */
static __attribute__((noinline)) uint32_t define_region(unsigned number) {
    char name[64] = "";
    size_t size = strlen(descriptions[number].name);
    memcpy(name, descriptions[number].name, size - (strcmp(descriptions[number].name + size - 2, "_c") ? 0 : 2));
    uint32_t region = tmill__tracer_region(name, descriptions[number].role, TMILL_PARADIGM_MPI);
    regions[number] = region + 1;
    return region;
}

enum { START_CALL, START_POLL };

static inline void begin(mpi_call *c, unsigned number, bool is_poll, tracer_caller caller) {
    uint32_t known = atomic_load_explicit(&regions[number], memory_order_relaxed);
    c->region = known ? known - 1 : define_region(number);
    c->caller = caller;
    c->is_poll = is_poll;
    c->is_entered = !is_poll;
    c->in_collective = false;
    c->claimed_count = 0;
    c->start = tmill__tracer_time(c->thread);
    if (!is_poll) tmill__tracer_enter(c->thread, c->start, c->region, caller);
}

/* A receive whose buffer was too short has still taken its message. */
static inline bool took_effect(mpi_call *c, int result) {
    int kind = c->result = result;
    if (c->thread) c->end = tmill__tracer_time(c->thread);
    if (TMILL_LIKELY(result == MPI_SUCCESS)) return true;
    if (mpi_is_running) PMPI_Error_class(result, &kind);
    return kind == MPI_ERR_IN_STATUS || kind == MPI_ERR_TRUNCATE;
}

bool mpi_report_poll(mpi_call *c, bool fruitful) {
    c->is_entered = fruitful;
    return tmill__tracer_poll(c->thread, c->start, c->end, c->region, c->caller, fruitful);
}

static inline int end(mpi_call *c) {
    if (c->claimed_count) mpi_release_claims(c);
    if (c->in_collective) mpi_end_collective(c);
    if (c->is_entered) tmill__tracer_leave(c->thread, c->end);
    tmill__tracer_end(c->thread);
    return c->result;
}

/* The ranks measure their clocks together, so each takes part even if its own recording has stopped. */
TMILL_INLINE bool concerns_all_ranks(unsigned number) {
    return number == FUNCTION_Init || number == FUNCTION_Init_thread || number == FUNCTION_Finalize;
}

#define AS_PARAMETER(type, name) type name
#define AS_WRAPPER(name, role, start, before, after, ...)                                                              \
    static int wrap_##name(MAP(AS_PARAMETER, __VA_ARGS__)) {                                                           \
        __typeof__(&wrap_##name) function = (__typeof__(&wrap_##name))real[FUNCTION_##name];                           \
        mpi_call call, *const c = &call;                                                                               \
        c->thread = tmill__tracer_begin();                                                                             \
        if (c->thread)                                                                                                 \
            begin(c, FUNCTION_##name, START_##start, TRACER_CALLER);                                                   \
        else if (!concerns_all_ranks(FUNCTION_##name))                                                                 \
            return function(MAP(AS_ARGUMENT, __VA_ARGS__));                                                            \
        before;                                                                                                        \
        if (took_effect(c, function(MAP(AS_ARGUMENT, __VA_ARGS__)))) after;                                            \
        if (concerns_all_ranks(FUNCTION_##name)) c->end = tracer_now();                                                \
        return c->thread ? end(c) : c->result;                                                                         \
    }
MPI_FUNCTIONS(AS_WRAPPER)

/* A callback within another MPI call is not recorded, but may free a communicator whose handle is then used again. */
static int free_comm(MPI_Comm *handle) {
    tracer_thread *thread = tmill__tracer_begin();
    if (thread)
        tmill__tracer_end(thread);
    else
        mpi_forget_comm(handle);
    return wrap_Comm_free(handle);
}

#define AS_ADDRESS(name, ...) (mpi_function) wrap_##name,
TRACER_EXPORT mpi_wrap_all tmill__tracer_wrap_mpi;
TRACER_EXPORT void tmill__tracer_wrap_mpi(mpi_function functions[FUNCTION_COUNT]) {
    static const mpi_function wrappers[FUNCTION_COUNT] = {MPI_FUNCTIONS(AS_ADDRESS)};
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        real[i] = functions[i];
        if (real[i]) functions[i] = i == FUNCTION_Comm_free ? (mpi_function)free_comm : wrappers[i];
    }
}
