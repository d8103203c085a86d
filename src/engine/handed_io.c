/* Reads all locations merged by time. An end takes its own location's latest begin with the same handle and matching
 * id, or else the latest of any location. Only the latter kind of pair is kept, under a key for each of its two
 * records. An end that finds no begin is tried again after the other events of its time, since a coarse or rounded
 * clock may give both the same. */
#include "engine/handed_io.h"

#include "engine/pending.h"
#include "engine/stream.h"

struct tmill__handed_io {
    TMILL_ARRAY(tmill__handed_operation) operations;
    tmill__map by_record;
};

typedef struct {
    const tmill__location *location;
    uint64_t time, handle, id, bytes;
    bool cancelled;
} io_end;

typedef struct {
    const tmill__trace *trace;
    tmill__handed_io *found;
    tmill__pending begun;
    tmill__map began_on;           /* handle and id -> the index of the location that began it last */
    TMILL_ARRAY(io_end) unmatched; /* at the present time */
} io_reader;

static uint64_t key_on(uint64_t location, uint64_t handle, uint64_t id) {
    return tmill__hash(tmill__pending_key(0, handle, id)) + location;
}

static uint64_t key_of(tmill__io_record record) {
    return tmill__hash(key_on(record.location, record.handle, record.matching_id)) + 2 * (uint64_t)record.ns +
           record.begins;
}

static bool begin(io_reader *self, const tmill__location *location, const tmill__event *event) {
    const tmill__ev_io_operation_begin *fields = (const void *)event->words;
    size_t forgotten = 0;
    if (self->begun.count == TMILL_MAX_PENDING) {
        tmill__pending_drain(&self->begun, &forgotten);
        tmill__map_free(&self->began_on);
    }
    return tmill__pending_add(&self->begun, key_on(location->id, fields->handle, fields->matching_id),
                              &(tmill__operation){.start = event->time, .words = {fields->mode}}) &&
           tmill__map_put(&self->began_on, tmill__pending_key(0, fields->handle, fields->matching_id),
                          (uint32_t)location->index);
}

static io_end end_of(const tmill__location *location, const tmill__event *event) {
    const bool cancelled = event->kind == TMILL_EV_IO_OPERATION_CANCELLED;
    return (io_end){location,        event->time, event->words[0], event->words[cancelled ? 1 : 2],
                    event->words[1], cancelled};
}

static bool end(io_reader *self, io_end event, bool is_retry) {
    const tmill__location *location = event.location;
    const uint64_t handle = event.handle, id = event.id;
    const uint32_t index = tmill__map_get(&self->began_on, tmill__pending_key(0, handle, id));
    if (is_retry && index == location->index) return true;
    const bool is_own = !is_retry && tmill__pending_take(&self->begun, key_on(location->id, handle, id));
    if (!is_own || index == location->index) tmill__map_remove(&self->began_on, tmill__pending_key(0, handle, id));
    if (is_own) return true;
    if (index == TMILL_ABSENT)
        return is_retry || self->unmatched.count == TMILL_MAX_PENDING || TMILL_PUSH(self->unmatched, event);
    const uint64_t other = self->trace->locations.at[index].id;
    const tmill__operation *begun = tmill__pending_take(&self->begun, key_on(other, handle, id));
    if (!begun) return true;
    const tmill__clock *clock = &self->trace->clock;
    const tmill__io_record first = {other, handle, id, tmill__time_ns(clock, begun->start), true},
                           last = {location->id, handle, id, tmill__time_ns(clock, event.time), false};
    const uint32_t place = (uint32_t)self->found->operations.count;
    return TMILL_PUSH(self->found->operations,
                      (tmill__handed_operation){other, location->id, begun->start, TMILL_MAX(event.time, begun->start),
                                                begun->words[0], event.bytes, event.cancelled}) &&
           tmill__map_put(&self->found->by_record, key_of(first), place) &&
           tmill__map_put(&self->found->by_record, key_of(last), place);
}

static bool retry_unmatched(io_reader *self) {
    bool ok = true;
    for (size_t i = 0; ok && i < self->unmatched.count; i++) ok = end(self, self->unmatched.at[i], true);
    self->unmatched.count = 0;
    return ok;
}

/* It stops at damage, which the job's own reading reports if it matters. False when memory runs out. */
static bool read_trace(tmill__trace *trace) {
    tmill_error unused, *err = &unused;
    const tmill__selection whole = tmill__select_whole(trace);
    io_reader self = {.trace = trace, .found = calloc(1, sizeof *self.found)};
    tmill__locations all = {0};
    tmill__stream *stream = NULL;
    bool ok = self.found;
    for (size_t i = 0; ok && i < trace->locations.count; i++) ok = TMILL_PUSH(all, &trace->locations.at[i]);
    tmill_status status = ok ? tmill__stream_open(&whole, all.at, all.count, TMILL_AS_STORED, &stream, err) : TMILL_OK;
    while (ok && status == TMILL_OK) {
        const tmill__location *location = NULL;
        tmill__event event;
        status = tmill__stream_next(stream, &location, &event, err);
        if (self.unmatched.count && (!location || event.time != self.unmatched.at[0].time)) ok = retry_unmatched(&self);
        if (!ok || !location) break;
        if (event.kind == TMILL_EV_IO_OPERATION_BEGIN) ok = begin(&self, location, &event);
        if (event.kind == TMILL_EV_IO_OPERATION_COMPLETE || event.kind == TMILL_EV_IO_OPERATION_CANCELLED)
            ok = end(&self, end_of(location, &event), false);
    }
    tmill__stream_close(stream);
    tmill__pending_free(&self.begun);
    tmill__map_free(&self.began_on);
    free(self.unmatched.at);
    free(all.at);
    ok &= status != TMILL_ERR_NOMEM;
    if (ok && status != TMILL_ERR_CANCELLED)
        trace->handed_io = self.found;
    else
        tmill__handed_io_free(self.found);
    return ok;
}

const tmill__handed_operation *tmill__find_handed_io(const tmill__selection *selection, tmill__io_record record,
                                                     bool *failed) {
    tmill__trace *trace = selection->trace;
    if (selection->locations.count < 2) return NULL;
    pthread_mutex_lock(&trace->lock);
    if (!trace->handed_io && !*failed) *failed = !read_trace(trace);
    const tmill__handed_io *handed = trace->handed_io;
    pthread_mutex_unlock(&trace->lock);
    const uint32_t place = handed ? tmill__map_get(&handed->by_record, key_of(record)) : TMILL_ABSENT;
    if (place == TMILL_ABSENT) return NULL;
    const tmill__handed_operation *found = &handed->operations.at[place];
    const bool selected = found->start >= selection->from && found->end <= selection->until &&
                          tmill__selects_location(selection, record.begins ? found->ended_on : found->began_on);
    return selected ? found : NULL;
}

void tmill__handed_io_free(tmill__handed_io *handed) {
    if (!handed) return;
    free(handed->operations.at);
    tmill__map_free(&handed->by_record);
    free(handed);
}
