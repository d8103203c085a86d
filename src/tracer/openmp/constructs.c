/* The regions of OpenMP's constructs, and the records of waits, locks and tasks. */
#include "tracer/openmp/openmp.h"

#include <stdio.h>

#define AS_ROW(name, text, role) {text, TMILL_ROLE_##role},
static const struct {
    const char *name;
    unsigned role;
} constructs[] = {OPENMP_CONSTRUCTS(AS_ROW)};

bool openmp_is_ours(const void *address) {
    /* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char __etext[] __attribute__((visibility("hidden")));
    /* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)__etext;
}

/* Without debug information, the function stands for the file and line. */
static __attribute__((noinline)) uint32_t define_region(openmp_construct construct, const void *place) {
    tracer_place found = {0};
    char name[sizeof found.function + 64];
    const char *kind = constructs[construct].name;
    if (place) tmill__tracer_place(place, &found);
    if (*found.file)
        snprintf(name, sizeof name, "%s @%s:%u", kind, basename(found.file), (unsigned)found.line);
    else
        snprintf(name, sizeof name, "%s%s%s", kind, place ? " @" : "", found.function);
    const uint32_t text = tmill__tracer_string(name);
    tmill__def_region region = {.name = text,
                                .canonical_name = text,
                                .description = TMILL_NONE32,
                                .source_file = *found.file ? tmill__tracer_string(found.file) : TMILL_NONE32,
                                .begin_line_number = found.line,
                                .region_role = constructs[construct].role,
                                .paradigm = TMILL_PARADIGM_OPENMP};
    return tmill__tracer_define(TMILL_DEF_REGION, &region);
}

uint32_t openmp_region(openmp_construct construct, const void *place) {
    static tracer_slot unplaced[TMILL_COUNT(constructs)];
    const openmp_frame *top = openmp_top();
    /* A construct that ends its parallel region may be jumped to, and then returns straight to us. */
    if (!place || openmp_is_ours(place)) place = top && top->team ? openmp_place_of(top->team) : NULL;
    tracer_slot *slot =
        place && construct <= OPENMP_TASKGROUP ? tracer_slot_of((uintptr_t)place ^ (construct + 1ULL) << 58) : NULL;
    if (!slot) {
        slot = &unplaced[construct];
        place = NULL;
    }
    if (!slot->region) slot->region = define_region(construct, place) + 1;
    return slot->region - 1;
}

void openmp_begin_wait(openmp_construct construct, const void *place, tracer_caller caller) {
    tracer_thread *thread = openmp_enter_runtime();
    if (!thread) return;
    const uint32_t region = openmp_region(construct, place);
    tmill__tracer_enter(thread, tracer_now(), region, caller);
}

void openmp_end_wait(void) { openmp_end_acquiring(NULL); }

void openmp_end_acquiring(const void *lock) {
    tracer_thread *thread = openmp_self.in_runtime;
    if (!thread) return;
    const uint64_t now = tracer_now();
    if (lock) tracer_lock_acquired(thread, now, TMILL_PARADIGM_OPENMP, lock);
    tmill__tracer_leave(thread, now);
    openmp_leave_runtime();
}

void openmp_release(openmp_construct construct, const void *lock, tracer_caller caller) {
    tracer_thread *thread = openmp_enter_runtime();
    if (!thread) return;
    const uint64_t now = tracer_now();
    tmill__tracer_enter(thread, now, openmp_region(construct, NULL), caller);
    tracer_lock_released(thread, now, TMILL_PARADIGM_OPENMP, lock);
    tmill__tracer_leave(thread, now);
    openmp_leave_runtime();
}

void openmp_begin_section(openmp_construct block, const void *place, const void *lock) {
    tracer_thread *thread = openmp_self.in_runtime;
    if (!thread) return;
    const uint64_t now = tracer_now();
    tracer_lock_acquired(thread, now, TMILL_PARADIGM_OPENMP, lock);
    tmill__tracer_enter(thread, now, openmp_region(block, place), TRACER_NO_CALLER);
    openmp_leave_runtime();
}

void openmp_end_section(const void *lock) {
    tracer_thread *thread = openmp_enter_runtime();
    if (!thread) return;
    const uint64_t now = tracer_now();
    tmill__tracer_leave(thread, now);
    tracer_lock_released(thread, now, TMILL_PARADIGM_OPENMP, lock);
    tmill__tracer_leave(thread, now);
    openmp_leave_runtime();
}

/* OTF2 names a task within a team, so one outside any parallel region has only its calls. */
static void record_task(uint64_t time, unsigned kind, openmp_task task) {
    const openmp_frame *top = openmp_top();
    if (top && top->comm != TMILL_NONE32 && openmp_self.in_runtime)
        tmill__tracer_event(openmp_self.in_runtime, time, kind, (uint64_t[]){top->comm, task.creator, task.generation},
                            3);
}

openmp_task openmp_create_task(void) {
    if (!++openmp_self.generation) openmp_self.generation = 1;
    const openmp_task task = {openmp_top() ? openmp_top()->index : 0, openmp_self.generation};
    record_task(0, TMILL_EV_THREAD_TASK_CREATE, task);
    return task;
}

bool openmp_begin_task(openmp_task task, uint32_t region) {
    const bool was_in_runtime = openmp_self.in_runtime;
    tracer_thread *thread = openmp_enter_runtime();
    const openmp_frame outer = openmp_top() ? *openmp_top() : (openmp_frame){.comm = TMILL_NONE32};
    if (!thread) return false;
    if (!openmp_push(thread,
                     (openmp_frame){outer.team, outer.comm, outer.index, task, false, was_in_runtime, NULL, NULL})) {
        if (!was_in_runtime) openmp_leave_runtime();
        return false;
    }
    const uint64_t now = tracer_now();
    record_task(now, TMILL_EV_THREAD_TASK_SWITCH, task);
    tmill__tracer_enter(thread, now, region, TRACER_NO_CALLER);
    openmp_leave_runtime();
    return true;
}

void openmp_end_task(bool is_complete) {
    tracer_thread *thread = openmp_enter_runtime();
    const openmp_frame ended = openmp_self.frames.at[--openmp_self.frames.count];
    const uint64_t now = tracer_now();
    if (thread) tmill__tracer_leave(thread, now);
    if (is_complete) record_task(now, TMILL_EV_THREAD_TASK_COMPLETE, ended.task);
    if (openmp_top()) record_task(now, TMILL_EV_THREAD_TASK_SWITCH, openmp_top()->task);
    if (!ended.was_in_runtime) openmp_leave_runtime();
}

__attribute__((constructor)) static void hide_runtimes(void) {
    static const char *const libraries[] = {"libgomp", "libomp.", "libomp-", "libiomp5"};
    for (size_t i = 0; i < TMILL_COUNT(libraries); i++) tmill__tracer_hide_library(libraries[i]);
}
