/* The calls for events. */
#include "api/writer.h"

#include "model/clock.h"

#include <inttypes.h>
#include <time.h>

_Static_assert((int)TMILL_REDUCE_SCATTER_BLOCK == TMILL_COLLECTIVE_REDUCE_SCATTER_BLOCK &&
                   (int)TMILL_UNSIGNED == TMILL_VALUE_TYPE_UINT64 && (int)TMILL_SIGNED == TMILL_VALUE_TYPE_INT64 &&
                   (int)TMILL_REAL == TMILL_VALUE_TYPE_DOUBLE && (int)TMILL_STRING == TMILL_VALUE_TYPE_STRING,
               "the public numbers are the model's");

enum { FEW_FIELDS = 32 };

static inline uint64_t now(void) {
    struct timespec time = {0};
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * TMILL_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t tmill_now(void) { return now(); }

static void add(tmill_thread *thread, uint64_t time, unsigned kind, uint64_t *fields) {
    if (!thread) return;
    tmill__check_event_ids(thread, kind, fields);
    tmill__event event = {.kind = (uint8_t)kind,
                          .attribute_count = (uint32_t)TMILL_MIN(thread->attached.count, UINT32_MAX),
                          .time = time == TMILL_NOW ? now() : time,
                          .region = tmill__is_call_edge(kind) ? fields[0] : 0,
                          .words = fields,
                          .attributes = thread->attached.at};
    thread->attached.count = 0;
    tmill__track_add(thread->track, &event);
}

TMILL_INLINE void add_edge(tmill_thread *thread, uint64_t time, uint8_t kind, tmill_id region) {
    if (TMILL_LIKELY(thread && !thread->attached.count && region < thread->given[TMILL_IS_REGION]))
        tmill__track_edge(thread->track, kind, time == TMILL_NOW ? now() : time, region);
    else
        add(thread, time, kind, (uint64_t[]){region});
}

void tmill_attach(tmill_thread *thread, tmill_id attribute, tmill_typed value) {
    if (!thread) return;
    attribute = (tmill_id)tmill__checked_id(thread, TMILL_IS_ATTRIBUTE, attribute);
    value.bits = tmill__checked_id(thread, tmill__value_space((uint8_t)value.type), value.bits);
    if (!TMILL_PUSH(thread->attached, (tmill__attribute){attribute, (uint8_t)value.type, value.bits}))
        tmill__recorder_no_memory(thread->process->recorder);
}

void tmill_enter(tmill_thread *thread, uint64_t time, tmill_id region) {
    add_edge(thread, time, TMILL_EV_ENTER, region);
}

void tmill_leave(tmill_thread *thread, uint64_t time, tmill_id region) {
    add_edge(thread, time, TMILL_EV_LEAVE, region);
}

void tmill_sample(tmill_thread *thread, uint64_t time, tmill_id metric, tmill_typed value) {
    add(thread, time, TMILL_EV_METRIC, (uint64_t[]){metric, 1, (uint8_t)value.type, value.bits});
}

void tmill_generic(tmill_thread *thread, uint64_t time, tmill_id name) {
    add(thread, time, TMILL_EV_GENERIC, (uint64_t[]){name});
}

void tmill_send(tmill_thread *thread, uint64_t time, uint32_t receiver, tmill_id communicator, uint32_t tag,
                uint64_t bytes) {
    add(thread, time, TMILL_EV_MPI_SEND, (uint64_t[]){receiver, communicator, tag, bytes});
}

void tmill_receive(tmill_thread *thread, uint64_t time, uint32_t sender, tmill_id communicator, uint32_t tag,
                   uint64_t bytes) {
    add(thread, time, TMILL_EV_MPI_RECV, (uint64_t[]){sender, communicator, tag, bytes});
}

void tmill_collective_begin(tmill_thread *thread, uint64_t time) {
    add(thread, time, TMILL_EV_MPI_COLLECTIVE_BEGIN, (uint64_t[]){0});
}

void tmill_collective_end(tmill_thread *thread, uint64_t time, tmill_collective operation, tmill_id communicator,
                          uint32_t root, uint64_t sent, uint64_t received) {
    add(thread, time, TMILL_EV_MPI_COLLECTIVE_END,
        (uint64_t[]){(uint8_t)operation, communicator, root, sent, received});
}

void tmill_task_create(tmill_thread *thread, uint64_t time, uint64_t task) {
    add(thread, time, TMILL_EV_OMP_TASK_CREATE, &task);
}

void tmill_task_switch(tmill_thread *thread, uint64_t time, uint64_t task) {
    add(thread, time, TMILL_EV_OMP_TASK_SWITCH, &task);
}

void tmill_task_complete(tmill_thread *thread, uint64_t time, uint64_t task) {
    add(thread, time, TMILL_EV_OMP_TASK_COMPLETE, &task);
}

unsigned tmill_event_kind(const char *name) {
    for (unsigned kind = 0; name && kind < TMILL_KINDS; kind++)
        if (tmill__events[kind].name && !strcmp(tmill__events[kind].name, name)) return kind;
    return 0;
}

/* An event's list comes last. */
static tmill_status copy_fields(unsigned kind, const uint64_t *fields, size_t count, uint64_t *words,
                                tmill_error *err) {
    if (kind >= TMILL_KINDS || !tmill__events[kind].name) return tmill__refuse(err, "%u is no kind of event", kind);
    const tmill__record *record = &tmill__events[kind];
    bool has_list = record->plain < record->field_count;
    if (count < record->plain || (!has_list && count > record->plain))
        return tmill__refuse(err, "%s has %s%d fields, not %zu", record->name, has_list ? "at least " : "",
                             record->plain, count);
    for (size_t i = 0, field = 0; i < count; i++, field = field + 1 < record->field_count ? field + 1 : record->plain) {
        words[i] = fields[i];
        if (!tmill__fit_field(&record->fields[field], &words[i]))
            return tmill__refuse(err, "%" PRIu64 " is too large for %s of %s", fields[i], record->fields[field].name,
                                 record->name);
    }
    if (!has_list || tmill__record_words(record, words) == count) return TMILL_OK;
    return tmill__refuse(err, "the count in %s calls for %zu fields, not %zu", record->name,
                         tmill__record_words(record, words), count);
}

tmill_status tmill_record(tmill_thread *thread, uint64_t time, unsigned kind, const uint64_t *fields, size_t count,
                          tmill_error *err) {
    uint64_t few[FEW_FIELDS], *words = count <= FEW_FIELDS ? few : calloc(count, sizeof *words);
    few[0] = 0;
    tmill_status status = words ? copy_fields(kind, fields, count, words, err) : tmill__no_memory(err);
    if (status == TMILL_OK)
        add(thread, time, kind, words);
    else if (thread)
        thread->attached.count = 0;
    if (words != few) free(words);
    return status;
}
