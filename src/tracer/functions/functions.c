/* The hooks that -finstrument-functions makes a program call at the start and end of each function.
 *
 * A function is muted once it has been short many times, and seldom long, as an interrupt or a page fault makes it. Its
 * time then counts for its caller, or for itself where samples find it. A `muted` parameter in its last recorded call
 * names it. */
#include "tracer/common/slots.h"

#include <dlfcn.h>

enum { SHORT_CALL = 2000, CALLS_TO_MUTE = 1000, WEIGHT_OF_LONG_CALL = 20, MOST_OPEN = 96 };

typedef struct {
    const void *function, *call_site;
    uintptr_t frame;
    uint64_t start;
    uint32_t slot;
    uint32_t unrecorded; /* open calls of the function from within this one */
} open_function;

static TRACER_THREAD_LOCAL open_function calls[MOST_OPEN];
static TRACER_THREAD_LOCAL unsigned depth;

/* Those of another tool that the program is linked with, or the C library's, which do nothing. */
typedef void (*hook)(void *function, void *call_site);
static hook next_enter, next_exit;

__attribute__((constructor)) static void find_next_hooks(void) {
    next_enter = (hook)dlsym(RTLD_NEXT, "__cyg_profile_func_enter");
    next_exit = (hook)dlsym(RTLD_NEXT, "__cyg_profile_func_exit");
}

static bool is_muted(const tracer_slot *slot) {
    return atomic_load_explicit(&slot->count, memory_order_relaxed) >= CALLS_TO_MUTE;
}

static void count_call(tracer_thread *thread, const open_function *call, uint64_t now) {
    tracer_slot *slot = &tracer_slots[call->slot];
    if (is_muted(slot)) return;
    if (now - call->start >= SHORT_CALL) {
        const unsigned count = atomic_load_explicit(&slot->count, memory_order_relaxed);
        if (count)
            atomic_store_explicit(&slot->count, count - TMILL_MIN(count, WEIGHT_OF_LONG_CALL), memory_order_relaxed);
    } else if (++slot->count == CALLS_TO_MUTE && !tmill__tracer_in_signal_handler(thread)) {
        tracer_place place;
        tmill__tracer_place(call->function, &place);
        tmill__def_parameter parameter = {0, tmill__tracer_string("muted"), TMILL_PARAMETER_TYPE_STRING};
        TRACER_EVENT(thread, now, PARAMETER_STRING, tmill__tracer_define(TMILL_DEF_PARAMETER, &parameter),
                     tmill__tracer_string(place.function));
    }
}

static void leave(void) {
    tracer_thread *thread = tmill__tracer_begin();
    const open_function call = calls[--depth];
    if (!thread) return;
    const uint64_t now = tracer_now();
    count_call(thread, &call, now);
    tmill__tracer_leave(thread, now);
    tmill__tracer_end(thread);
}

/* longjmp() and some compilers' exceptions skip the hooks of the functions that they leave. */
static bool is_top_abandoned(const void *frame) { return depth && calls[depth - 1].frame < (uintptr_t)frame; }

/* A function that was inlined has the frame and the call site of the one around it. */
static bool is_top_replaced(const void *frame, const void *call_site) {
    return depth && calls[depth - 1].frame == (uintptr_t)frame && calls[depth - 1].call_site != call_site;
}

static bool enter(void *function, void *call_site, tracer_caller caller) {
    tracer_slot *slot = tracer_slot_of((uintptr_t)function);
    if (!slot || is_muted(slot)) return false;
    while (is_top_abandoned(caller.frame) || is_top_replaced(caller.frame, call_site)) leave();
    tracer_thread *thread = depth < MOST_OPEN ? tmill__tracer_begin() : NULL;
    if (!thread) return false;
    if (!slot->region && !tmill__tracer_in_signal_handler(thread)) slot->region = tmill__tracer_function(function) + 1;
    const uint32_t region = slot->region - 1;
    if (region != TMILL_NONE32) {
        const uint64_t now = tracer_now();
        calls[depth++] =
            (open_function){function, call_site, (uintptr_t)caller.frame, now, (uint32_t)(slot - tracer_slots), 0};
        tmill__tracer_enter(thread, now, region, caller);
    }
    tmill__tracer_end(thread);
    return region != TMILL_NONE32;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
TRACER_EXPORT void __cyg_profile_func_enter(void *function, void *call_site);
TRACER_EXPORT void __cyg_profile_func_exit(void *function, void *call_site);

void __cyg_profile_func_enter(void *function, void *call_site) {
    if (!enter(function, call_site, TRACER_CALLER) && depth && calls[depth - 1].function == function)
        calls[depth - 1].unrecorded++;
    if (next_enter) next_enter(function, call_site);
}

/* A function may jump here after it has given up its frame, so its own call can look abandoned too. */
void __cyg_profile_func_exit(void *function, void *call_site) {
    if (next_exit) next_exit(function, call_site);
    while (is_top_abandoned(__builtin_frame_address(0)) && calls[depth - 1].function != function) leave();
    if (!depth || calls[depth - 1].function != function) return;
    if (calls[depth - 1].unrecorded)
        calls[depth - 1].unrecorded--;
    else
        leave();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
