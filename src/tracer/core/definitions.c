/* Definitions, from any thread. They wait in the recorder until the writer has a file and a block to write. */
#include "tracer/core/core.h"

tracer_shelter tracer_take_shelter(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE}; /* one that is blocked kills at once */
    tracer_shelter shelter = {.saved_errno = errno};
    sigset_t blocked;
    if (tracer_is_writer) return shelter;
    sigfillset(&blocked);
    for (size_t i = 0; i < TMILL_COUNT(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter.cancel_state);
    pthread_sigmask(SIG_BLOCK, &blocked, &shelter.mask);
    return shelter;
}

void tracer_leave_shelter(const tracer_shelter *shelter) {
    if (tracer_is_writer) return;
    pthread_sigmask(SIG_SETMASK, &shelter->mask, NULL);
    pthread_setcancelstate(shelter->cancel_state, NULL);
    errno = shelter->saved_errno;
}

static tmill__builder *begin(tracer_shelter *shelter) {
    if (!tracer.recording && !tracer_is_writer) return NULL;
    *shelter = tracer_take_shelter();
    tmill__builder *builder = tmill__recorder_begin_definitions(tracer.recorder);
    if (!builder) tracer_leave_shelter(shelter);
    return builder;
}

static uint32_t end(const tracer_shelter *shelter, uint64_t id) {
    bool stored = tmill__recorder_end_definitions(tracer.recorder);
    tracer_leave_shelter(shelter);
    return stored ? (uint32_t)id : TMILL_NONE32;
}

uint32_t tmill__tracer_string(const char *text) {
    tracer_shelter shelter;
    tmill__builder *builder = begin(&shelter);
    return builder ? end(&shelter, tmill__define_string(builder, text)) : TMILL_NONE32;
}

uint32_t tmill__tracer_region(const char *name, unsigned role, unsigned paradigm) {
    tracer_shelter shelter;
    tmill__builder *builder = begin(&shelter);
    return builder ? end(&shelter, tmill__define_region(builder, name, NULL, role, paradigm)) : TMILL_NONE32;
}

uint32_t tmill__tracer_define(unsigned kind, void *record) {
    tracer_shelter shelter;
    tmill__builder *builder = begin(&shelter);
    return builder ? end(&shelter, tmill__define(builder, kind, record, NULL)) : TMILL_NONE32;
}

void tmill__tracer_rename(unsigned kind, const void *record) {
    tracer_shelter shelter;
    tmill__builder *builder = begin(&shelter);
    if (!builder) return;
    tmill__define_as_is(builder, kind, record, NULL);
    end(&shelter, 0);
}

void tmill__tracer_clock_offset(uint64_t time, int64_t offset) {
    if (!tracer.recording) return;
    tracer_shelter shelter = tracer_take_shelter();
    tmill__recorder_clock_offset(tracer.recorder, tracer.number, (tmill__clock_offset){time, offset});
    tracer_leave_shelter(&shelter);
}
