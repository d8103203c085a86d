/* Links each kernel and copy to its launch.
 *
 * Work with a correlation id belongs to the call that has the same id. Calls and ids are spread over buckets by a hash,
 * so that one bucket at a time is joined in memory. Its launches are then stored in the order of its work.
 *
 * The rest is linked by order: launches stand in a queue for the stream that they name, or in a common one if they name
 * none, with kernels and copies apart. If a queue has as many launches as there is work for it, the Nth belongs to the
 * Nth. Otherwise the trace lacks some of either, and time decides: work takes no launch that began after it, and passes
 * over those that the host has waited for. */
#include "match/launches.h"

enum { JOINED_CALL_BYTES = 128, LEAST_BUCKET = 64 /* calls */, ID_VALUES = 2 };

typedef struct {
    tmill__timed_spool calls, ids;
} id_bucket;

typedef struct {
    tmill__launches *launches;
    tmill__gpu_activity *activity;
    const tmill__location *const *members;
    uint32_t member_count;
    TMILL_ARRAY(id_bucket) buckets; /* none if no call has an id */
    tmill__map queue_places;
    bool needs_queues;
} call_sorter;

typedef struct tmill__queue_reader {
    tmill__timed_reader launches, syncs;
    tmill__gpu_call first, second; /* the oldest launches that are not taken */
    tmill__gpu_call sync;          /* the latest that was read */
} queue_reader;

tmill__gpu_call tmill__read_gpu_call(const tmill__timed_spool *spool, tmill__timed_reader *reader) {
    uint64_t values[TMILL_CALL_VALUES];
    return tmill__read_timed(spool, reader, values, TMILL_CALL_VALUES) ? tmill__gpu_call_from(values)
                                                                       : (tmill__gpu_call){0};
}

/* The map of a bucket goes by the low bits of the same hash. */
static size_t bucket_of(uint64_t id, size_t buckets) { return (size_t)((tmill__hash(id) >> 32) * buckets >> 32); }

static uint64_t queue_key(bool of_copies, uint32_t stream) { return (uint64_t)of_copies << 32 | stream; }

static tmill__gpu_location *member(const call_sorter *self, uint32_t i) {
    return &self->launches->locations.at[self->members[i]->index];
}

static uint64_t work_without_ids(const call_sorter *self, const tmill__gpu_location *stream, bool of_copies) {
    return stream->counts[of_copies][false] + (self->buckets.count ? 0 : stream->counts[of_copies][true]);
}

static void enqueue(call_sorter *self, const tmill__gpu_call *call) {
    tmill__match_store *store = &self->launches->store;
    const uint64_t key = queue_key(call->role != TMILL_KERNEL_LAUNCH, call->stream);
    uint32_t place = tmill__map_get(&self->queue_places, key);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)self->activity->queues.count;
        if (!tmill__store_check(store,
                                TMILL_PUSH(self->activity->queues, (tmill__launch_queue){.stream = call->stream}) &&
                                    tmill__map_put(&self->queue_places, key, place)))
            return;
    }
    tmill__write_gpu_call(store, &self->activity->queues.at[place].launches, call);
}

static void sort_calls(call_sorter *self, const tmill__paths *paths) {
    tmill__match_store *store = &self->launches->store;
    tmill__timed_merge threads = {0};
    for (uint32_t i = 0; i < self->member_count; i++)
        tmill__store_check(store, tmill__merge_add(&threads, &member(self, i)->calls, 0));
    const tmill__timed_run *run = NULL;
    for (uint64_t place = 0; tmill__store_is_sound(store) && (run = tmill__merge_next(&threads, TMILL_CALL_VALUES));
         place++) {
        tmill__gpu_call call = tmill__gpu_call_from(run->values);
        call.place = place;
        call.is_in_mpi = paths && paths->facts.at[call.node].use == TMILL_USED_BY_MPI;
        if (tmill__waits_for_gpu(call.role)) tmill__write_gpu_call(store, &self->activity->syncs, &call);
        if (self->needs_queues && call.role >= TMILL_KERNEL_LAUNCH && call.role <= TMILL_BLOCKING_COPY)
            enqueue(self, &call);
        if (call.correlation != TMILL_NONE64)
            tmill__write_gpu_call(store, &self->buckets.at[bucket_of(call.correlation, self->buckets.count)].calls,
                                  &call);
    }
    tmill__merge_free(&threads);
    tmill__match_spool_close(store, &self->activity->syncs.bytes);
    for (size_t i = 0; i < self->activity->queues.count; i++)
        tmill__match_spool_close(store, &self->activity->queues.at[i].launches.bytes);
    for (size_t i = 0; i < self->buckets.count; i++) tmill__match_spool_close(store, &self->buckets.at[i].calls.bytes);
    for (uint32_t i = 0; i < self->member_count; i++) tmill__match_spool_free(&member(self, i)->calls.bytes);
}

static void choose_queues(call_sorter *self, uint32_t i) {
    tmill__gpu_location *stream = member(self, i);
    for (int of_copies = 0; of_copies < 2; of_copies++) {
        uint32_t place = tmill__map_get(&self->queue_places, queue_key(of_copies, (uint32_t)self->members[i]->index));
        if (place == TMILL_ABSENT) place = tmill__map_get(&self->queue_places, queue_key(of_copies, TMILL_ABSENT));
        if (place != TMILL_ABSENT) self->activity->queues.at[place].work += work_without_ids(self, stream, of_copies);
        stream->queues[of_copies] = place;
    }
}

static void sort_ids(call_sorter *self, uint32_t process) {
    tmill__match_store *store = &self->launches->store;
    tmill__work_reader reader;
    tmill__device_work work;
    tmill__open_work(self->launches, process, &reader);
    while (tmill__read_work(&reader, &work))
        if (work.correlation != TMILL_NONE64)
            tmill__write_timed(store, &self->buckets.at[bucket_of(work.correlation, self->buckets.count)].ids,
                               (uint64_t[ID_VALUES]){(uint64_t)work.start, work.correlation}, ID_VALUES);
    tmill__close_work(&reader);
    for (size_t i = 0; i < self->buckets.count; i++) tmill__match_spool_close(store, &self->buckets.at[i].ids.bytes);
}

/* Of calls with the same id, such as nested ones, the first is the launch. Work without one gets a call of all zeros.
 */
static void join(tmill__match_store *store, const id_bucket *bucket, tmill__timed_spool *out) {
    TMILL_ARRAY(tmill__gpu_call) calls = {0};
    tmill__map places = {0};
    tmill__timed_reader reader = {0};
    bool ok = TMILL_PUSH(calls, (tmill__gpu_call){0});
    for (tmill__gpu_call call; ok && (call = tmill__read_gpu_call(&bucket->calls, &reader)).role;)
        if (tmill__map_get(&places, call.correlation) == TMILL_ABSENT)
            ok = tmill__map_put(&places, call.correlation, (uint32_t)calls.count) && TMILL_PUSH(calls, call);
    tmill__timed_reader_free(&reader);
    for (uint64_t id[ID_VALUES]; ok && tmill__read_timed(&bucket->ids, &reader, id, ID_VALUES);) {
        const uint32_t place = tmill__map_get(&places, id[1]);
        tmill__write_gpu_call(store, out, &calls.at[place == TMILL_ABSENT ? 0 : place]);
    }
    tmill__store_check(store, ok);
    tmill__match_spool_close(store, &out->bytes);
    tmill__timed_reader_free(&reader);
    tmill__map_free(&places);
    free(calls.at);
}

void tmill__sort_launches(tmill__launches *launches, const tmill__paths *paths, uint32_t process) {
    const tmill__process *own = &launches->all.list.at[process];
    tmill__match_store *store = &launches->store;
    call_sorter self = {launches, &launches->processes.at[process], launches->all.members + own->first,
                        .member_count = own->count};
    const uint64_t bucket_size = TMILL_MAX(store->budget / JOINED_CALL_BYTES, LEAST_BUCKET);
    uint64_t with_ids = 0;
    for (uint32_t i = 0; i < own->count; i++) with_ids += member(&self, i)->with_ids;
    if (!tmill__store_check(store, TMILL_EXTEND(self.buckets, (with_ids + bucket_size - 1) / bucket_size))) return;
    for (uint32_t i = 0; i < own->count; i++)
        self.needs_queues |=
            work_without_ids(&self, member(&self, i), false) || work_without_ids(&self, member(&self, i), true);
    sort_calls(&self, paths);
    for (uint32_t i = 0; i < own->count; i++) choose_queues(&self, i);
    if (self.buckets.count) sort_ids(&self, process);
    const bool ok = tmill__store_check(store, TMILL_EXTEND(self.activity->by_id, self.buckets.count));
    for (size_t i = 0; i < self.buckets.count; i++) {
        if (ok) join(store, &self.buckets.at[i], &self.activity->by_id.at[i]);
        tmill__match_spool_free(&self.buckets.at[i].calls.bytes);
        tmill__match_spool_free(&self.buckets.at[i].ids.bytes);
    }
    tmill__map_free(&self.queue_places);
    free(self.buckets.at);
}

static void drop_first(const tmill__launch_queue *queue, queue_reader *reader) {
    reader->first = reader->second;
    reader->second = tmill__read_gpu_call(&queue->launches, &reader->launches);
}

void tmill__open_work(tmill__launches *launches, uint32_t process, tmill__work_reader *self) {
    const tmill__process *own = &launches->all.list.at[process];
    const tmill__gpu_activity *activity = &launches->processes.at[process];
    *self = (tmill__work_reader){launches, activity, .queues = calloc(activity->queues.count + 1, sizeof *self->queues),
                                 .by_id = calloc(activity->by_id.count + 1, sizeof *self->by_id)};
    bool ok = self->queues && self->by_id;
    for (uint32_t i = 0; ok && i < own->count; i++) {
        const uint32_t location = (uint32_t)launches->all.members[own->first + i]->index;
        ok = tmill__merge_add(&self->streams, &launches->locations.at[location].work, location);
    }
    for (size_t i = 0; ok && i < activity->queues.count; i++) {
        self->queues[i].second = tmill__read_gpu_call(&activity->queues.at[i].launches, &self->queues[i].launches);
        drop_first(&activity->queues.at[i], &self->queues[i]);
    }
    tmill__store_check(&launches->store, ok);
}

void tmill__close_work(tmill__work_reader *self) {
    for (size_t i = 0; self->queues && i < self->activity->queues.count; i++) {
        tmill__timed_reader_free(&self->queues[i].launches);
        tmill__timed_reader_free(&self->queues[i].syncs);
    }
    for (size_t i = 0; self->by_id && i < self->activity->by_id.count; i++) tmill__timed_reader_free(&self->by_id[i]);
    tmill__merge_free(&self->streams);
    free(self->queues);
    free(self->by_id);
}

/* A blocking copy on the default stream waits for the whole device too. */
static bool waits_for_queue(const tmill__gpu_call *sync, const tmill__launch_queue *queue) {
    return sync->role == TMILL_STREAM_SYNC ? sync->stream != TMILL_ABSENT && sync->stream == queue->stream
                                           : sync->role != TMILL_NO_GPU_CALL;
}

/* Whether, by `time`, the host has waited for the work of the queue's first launch. */
static bool is_first_over(const tmill__gpu_activity *activity, const tmill__launch_queue *queue, queue_reader *reader,
                          int64_t time) {
    while (reader->sync.place < reader->first.place || !waits_for_queue(&reader->sync, queue))
        if (!(reader->sync = tmill__read_gpu_call(&activity->syncs, &reader->syncs)).role) return false;
    return reader->sync.end <= time;
}

tmill__gpu_call *tmill__launch_of(tmill__work_reader *self, const tmill__device_work *work) {
    const tmill__gpu_activity *activity = self->activity;
    if (work->correlation != TMILL_NONE64 && activity->by_id.count) {
        const size_t bucket = bucket_of(work->correlation, activity->by_id.count);
        self->launch = tmill__read_gpu_call(&activity->by_id.at[bucket], &self->by_id[bucket]);
        return self->launch.role ? &self->launch : NULL;
    }
    const uint32_t place = self->launches->locations.at[work->location].queues[work->kind == TMILL_COPY_WORK];
    if (place == TMILL_ABSENT || !self->queues[place].first.role) return NULL;
    const tmill__launch_queue *queue = &activity->queues.at[place];
    queue_reader *reader = &self->queues[place];
    if (queue->work != queue->launches.count) {
        if (reader->first.start > work->start) return NULL;
        while (reader->second.role && reader->second.start <= work->start &&
               is_first_over(activity, queue, reader, work->start))
            drop_first(queue, reader);
    }
    self->launch = reader->first;
    drop_first(queue, reader);
    return &self->launch;
}
