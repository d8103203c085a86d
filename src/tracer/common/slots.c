#include "tracer/common/slots.h"

#include "base/map.h"
#include "model/own_threads.h"

tracer_slot tracer_slots[1 << TRACER_SLOT_BITS];

tracer_slot *tracer_slot_of(uint64_t key) {
    enum { MOST_PROBES = 32 };
    for (uint64_t at = tmill__hash(key), end = at + MOST_PROBES; at != end; at++) {
        tracer_slot *slot = &tracer_slots[at % TMILL_COUNT(tracer_slots)];
        uint64_t found = atomic_load_explicit(&slot->key, memory_order_relaxed);
        if ((!found && atomic_compare_exchange_strong(&slot->key, &found, key)) || found == key) return slot;
    }
    return NULL;
}

void tracer_lock_acquired(tracer_thread *thread, uint64_t time, unsigned paradigm, const volatile void *lock) {
    tracer_slot *slot = tracer_slot_of((uintptr_t)lock);
    if (!slot || (slot->holder == thread && slot->depth++)) return;
    slot->holder = thread;
    slot->depth = 1;
    const uint32_t order = ++slot->count;
    TRACER_EVENT(thread, time, THREAD_ACQUIRE_LOCK, paradigm, (uint64_t)(slot - tracer_slots), order);
}

void tracer_lock_released(tracer_thread *thread, uint64_t time, unsigned paradigm, const volatile void *lock) {
    tracer_slot *slot = tracer_slot_of((uintptr_t)lock);
    if (!slot || slot->holder != thread || --slot->depth) return;
    slot->holder = NULL;
    TRACER_EVENT(thread, time, THREAD_RELEASE_LOCK, paradigm, (uint64_t)(slot - tracer_slots), slot->count);
}

uint32_t tracer_define_threads(unsigned paradigm, const uint32_t *numbers, size_t count) {
    const bool is_openmp = paradigm == TMILL_PARADIGM_OPENMP;
    tmill__def_group *group = calloc(1, sizeof *group + count * sizeof *group->items);
    if (!group) return TMILL_NONE32;
    tmill__tracer_define(TMILL_DEF_PARADIGM,
                         &(tmill__def_paradigm){paradigm, tmill__tracer_string(is_openmp ? "OpenMP" : "Pthread"),
                                                is_openmp ? TMILL_PARADIGM_CLASS_THREAD_FORK_JOIN
                                                          : TMILL_PARADIGM_CLASS_THREAD_CREATE_WAIT});
    group->name = tmill__tracer_string("");
    group->group_type = TMILL_GROUP_TYPE_COMM_GROUP;
    group->paradigm = paradigm;
    group->group_flags = TMILL_GROUP_OF_OWN_THREADS;
    group->count = count;
    for (size_t i = 0; i < count; i++) group->items[i] = numbers[i];
    tmill__def_comm comm = {0, group->name, tmill__tracer_define(TMILL_DEF_GROUP, group), TMILL_NONE32, 0};
    free(group);
    return tmill__tracer_define(TMILL_DEF_COMM, &comm);
}
