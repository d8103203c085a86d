/* What the parts of the writing API share. */
#ifndef TMILL_API_WRITER_H
#define TMILL_API_WRITER_H

#include <tracemill/writer.h>

#include "commands/session.h"
#include "record/recorder.h"

#include <pthread.h>

struct tmill_process {
    tmill__recorder *recorder;
    uint32_t number;
    pthread_mutex_t lock; /* guards `threads`; never taken in a forked child */
    tmill_thread *threads;
};

struct tmill_thread {
    tmill__track *track;
    TMILL_ARRAY(tmill__attribute) attached;
    tmill_process *process;
    tmill_thread *next, **link; /* `link` points to this one */
};

/* Whether a value is within its field's width. "Undefined" is narrowed to that. */
static inline bool tmill__fit_field(const tmill__field *field, uint64_t *value) {
    uint64_t most = field->width == TMILL_U8 ? UINT8_MAX : field->width == TMILL_C32 ? UINT32_MAX : UINT64_MAX;
    if (*value == UINT64_MAX) *value = most;
    return *value <= most;
}

#endif
