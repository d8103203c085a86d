/* What the parts of the writing API share. */
#ifndef TMILL_API_WRITER_H
#define TMILL_API_WRITER_H

#include <tracemill/writer.h>

#include "commands/session.h"
#include "record/recorder.h"

#include <pthread.h>

/* The first id in an event that the process had not given. */
typedef struct tmill__wrong_id {
    bool found;
    tmill__meaning space;
    uint64_t id;
} tmill__wrong_id;

struct tmill_process {
    tmill__recorder *recorder;
    uint32_t number;
    pthread_mutex_t lock; /* guards what follows; never taken in a forked child */
    tmill_thread *threads;
    tmill__wrong_id wrong_id;
};

struct tmill_thread {
    tmill__track *track;
    TMILL_ARRAY(tmill__attribute) attached;
    tmill_process *process;
    tmill_thread *next, **link;        /* `link` points to this one */
    uint32_t given[TMILL_SPACE_COUNT]; /* the process has given at least this many ids */
    tmill__wrong_id wrong_id;
};

/* writer_ids.c. An id that was never given is noted, and replaced with one that reads as undefined. */
uint64_t tmill__check_new_id(tmill_thread *thread, tmill__meaning space, uint64_t id);
void tmill__check_event_ids(tmill_thread *thread, unsigned kind, uint64_t *words);
tmill_status tmill__report_wrong_id(tmill__wrong_id wrong, uint32_t process, tmill_error *err);

/* `space` is TMILL_SPACE_COUNT for a number that is no id. */
static inline uint64_t tmill__checked_id(tmill_thread *thread, tmill__meaning space, uint64_t id) {
    const bool known = space == (tmill__meaning)TMILL_SPACE_COUNT || id < thread->given[space];
    return TMILL_LIKELY(known) ? id : tmill__check_new_id(thread, space, id);
}

/* Whether a value is within its field's width. "Undefined" is narrowed to that. */
static inline bool tmill__fit_field(const tmill__field *field, uint64_t *value) {
    uint64_t most = field->width == TMILL_U8 ? UINT8_MAX : field->width == TMILL_C32 ? UINT32_MAX : UINT64_MAX;
    if (*value == UINT64_MAX) *value = most;
    return *value <= most;
}

#endif
