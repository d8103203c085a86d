/* Call stacks.
 *
 * The compiler's unwinder follows a stack. It is linked statically, so this copy knows of no frames that the program
 * has registered and takes no lock for them, which makes it safe in a signal handler. It needs microseconds, though,
 * and a program makes its calls from few stacks. So each thread remembers, for each stack that it has met, where on the
 * stack the return addresses lay. A call from the same place at the same depth has that stack again if those words
 * still hold the same addresses, and comparing them takes about a nanosecond for each frame. */
#include "tracer/core/core.h"

#include <unwind.h>

enum { BUCKETS = 1 << 12, CACHE_WORDS = 1 << 18, MOST_COMPARED = 64, MOST_STACKS = 1 << 16 };

typedef struct {
    const uintptr_t *place;
    uintptr_t address;
} return_slot;

typedef struct known_stack {
    const struct known_stack *next; /* in its bucket */
    tracer_caller caller;
    uint32_t number, count;
    return_slot slots[];
} known_stack;

struct tracer_stack_cache {
    const known_stack *buckets[BUCKETS];
    size_t used;
    uint32_t next_number;
    uint64_t words[CACHE_WORDS];
};

const size_t tracer_stack_cache_size = sizeof(struct tracer_stack_cache);

typedef struct {
    uintptr_t above;  /* frames up to this address are the tracer's */
    bool interrupted; /* the frames before the one that a signal interrupted are the tracer's */
    uintptr_t last_frame;
    uint64_t *addresses;
    return_slot *slots; /* NULL if they are not wanted, or one was not found */
    size_t count;
} walk;

/* The word of the frame from `low` to `high` that holds its return address, or NULL. */
static const uintptr_t *find_slot(uintptr_t low, uintptr_t high, uintptr_t address) {
    /* NOLINTBEGIN(performance-no-int-to-ptr): the unwinder gives addresses as numbers */
#ifdef __x86_64__
    low = high - sizeof address; /* a call pushes it; other processors save it near the bottom of the frame */
#endif
    enum { MOST_SEARCHED = 64 };
    const uintptr_t *word = (const uintptr_t *)low;
    for (int i = 0; low && i < MOST_SEARCHED && (uintptr_t)word < high; i++, word++)
        if (*word == address) return word;
    /* NOLINTEND(performance-no-int-to-ptr) */
    return NULL;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument) {
    walk *self = argument;
    int is_exact = 0; /* and not the address after a call */
    uintptr_t address = _Unwind_GetIPInfo(context, &is_exact), low = self->last_frame;
    self->last_frame = _Unwind_GetCFA(context);
    if (!address) return _URC_END_OF_STACK;
    if (!self->count && (self->interrupted ? !is_exact : self->last_frame <= self->above)) return _URC_NO_REASON;
    if (self->slots) {
        const uintptr_t *place = is_exact ? NULL : find_slot(low, self->last_frame, address);
        self->slots[self->count] = (return_slot){place, address};
        if (!place) self->slots = NULL;
    }
    self->addresses[self->count++] = address - !is_exact;
    return self->count < TRACER_MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Hand-written code may describe its frames wrongly. The stack then ends where following it faults. */
static __attribute__((noinline)) void follow(tracer_thread *thread, walk *self) {
    sigjmp_buf escape;
    if (!sigsetjmp(escape, 0)) {
        thread->unwinding = &escape;
        _Unwind_Backtrace(visit, self);
    } else {
        self->slots = NULL;
    }
    thread->unwinding = NULL;
}

size_t tracer_interrupted_stack(tracer_thread *thread, uint64_t addresses[TRACER_MOST_FRAMES]) {
    walk self = {.interrupted = true, .addresses = addresses};
    follow(thread, &self);
    return self.count;
}

static __attribute__((noinline)) uint32_t add_stack(tracer_thread *thread, tracer_caller caller, size_t bucket) {
    enum { LARGEST = (sizeof(known_stack) + TRACER_MOST_FRAMES * sizeof(return_slot)) / sizeof(uint64_t) };
    struct tracer_stack_cache *cache = thread->stacks;
    if (cache->used + LARGEST > CACHE_WORDS || cache->next_number == MOST_STACKS) {
        memset(cache->buckets, 0, sizeof cache->buckets);
        cache->used = cache->next_number = 0;
    }
    known_stack *stack = (known_stack *)&cache->words[cache->used];
    uint32_t number = cache->next_number++;
    tracer_raw *raw = tracer_reserve(thread, TRACER_RAW_STACK, number, 0, 0);
    if (!raw) return 0;
    walk self = {.above = (uintptr_t)caller.frame, .addresses = raw->words, .slots = stack->slots};
    follow(thread, &self);
    raw->count = (uint16_t)self.count;
    tracer_publish(thread, self.count);
    if (self.slots) {
        *stack = (known_stack){cache->buckets[bucket], caller, number, (uint32_t)self.count};
        cache->buckets[bucket] = stack;
        cache->used += (sizeof *stack + self.count * sizeof(return_slot)) / sizeof(uint64_t);
    }
    return number;
}

uint32_t tracer_stack_number(tracer_thread *thread, tracer_caller caller) {
    size_t bucket = tmill__hash((uintptr_t)caller.frame * 31 + (uintptr_t)caller.return_address) % BUCKETS;
    const known_stack *stack = thread->stacks->buckets[bucket];
    for (int compared = 0; stack && compared < MOST_COMPARED; stack = stack->next, compared++) {
        if (stack->caller.frame != caller.frame || stack->caller.return_address != caller.return_address) continue;
        /* From the inside out, so that a word is read only if all frames within it are as they were. */
        const return_slot *slot = stack->slots, *end = slot + stack->count;
        while (slot < end && *slot->place == slot->address) slot++;
        if (slot == end) return stack->number;
    }
    return add_stack(thread, caller, bucket);
}
