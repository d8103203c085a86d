/* Links each kernel and copy to its launch.
 *
 * Work with a correlation id belongs to the call that has the same id. The rest is linked by order: launches stand in a
 * queue for the stream that they name, or in a common one if they name none, with kernels and copies apart. If a queue
 * has as many launches as there is work for it, the Nth belongs to the Nth. Otherwise the trace lacks some of either,
 * and time decides: work takes no launch that began after it, and passes over those that the host has waited for. */
#include "calltree/launches.h"

typedef struct {
    uint32_t first; /* the oldest launch that is not taken */
    uint32_t launches, work;
    uint64_t next_sync; /* while the calls are read backwards: the end of the next one that waits for this stream */
} launch_queue;

typedef struct {
    uint32_t next;  /* in its queue */
    uint64_t fence; /* by when its work must have run */
} queued_launch;

typedef struct {
    tmill__map places;
    TMILL_ARRAY(launch_queue) list;
    queued_launch *launches; /* by call */
} launch_queues;

static launch_queue *find_queue(const launch_queues *queues, bool of_copies, uint32_t stream) {
    const uint32_t place = tmill__map_get(&queues->places, (uint64_t)of_copies << 32 | stream);
    return place == TMILL_ABSENT ? NULL : &queues->list.at[place];
}

/* NULL when memory runs out. */
static launch_queue *add_queue(launch_queues *queues, bool of_copies, uint32_t stream) {
    if (!find_queue(queues, of_copies, stream) &&
        TMILL_PUSH(queues->list, (launch_queue){TMILL_ABSENT, 0, 0, UINT64_MAX}))
        (void)tmill__map_put(&queues->places, (uint64_t)of_copies << 32 | stream, (uint32_t)queues->list.count - 1);
    return find_queue(queues, of_copies, stream);
}

static launch_queue *queue_of_work(const launch_queues *queues, const tmill__device_work *work) {
    if (work->correlation != TMILL_NONE64) return NULL;
    launch_queue *own = find_queue(queues, work->kind == TMILL_COPY_WORK, work->location);
    return own && own->launches ? own : find_queue(queues, work->kind == TMILL_COPY_WORK, TMILL_ABSENT);
}

static bool fill_queues(const tmill__gpu_activity *activity, launch_queues *queues) {
    uint64_t next_sync = UINT64_MAX; /* of the whole device, as a blocking copy on the default stream is too */
    for (uint32_t i = (uint32_t)activity->calls.count; i--;) {
        const tmill__gpu_call *call = &activity->calls.at[i];
        if (call->role == TMILL_DEVICE_SYNC || call->role == TMILL_BLOCKING_COPY) next_sync = call->end;
        for (int of_copies = 0; call->role == TMILL_STREAM_SYNC && call->stream != TMILL_ABSENT && of_copies < 2;
             of_copies++) {
            launch_queue *queue = add_queue(queues, of_copies, call->stream);
            if (!queue) return false;
            queue->next_sync = call->end;
        }
        if (call->role < TMILL_KERNEL_LAUNCH || call->role > TMILL_BLOCKING_COPY) continue;
        launch_queue *queue = add_queue(queues, call->role != TMILL_KERNEL_LAUNCH, call->stream);
        if (!queue) return false;
        const uint64_t fence = TMILL_MIN(next_sync, queue->next_sync);
        queues->launches[i] = (queued_launch){queue->first, fence};
        queue->first = i;
        queue->launches++;
    }
    return true;
}

static bool link_by_order(tmill__gpu_activity *activity) {
    launch_queues queues = {.launches = calloc(activity->calls.count + 1, sizeof *queues.launches)};
    const tmill__gpu_call *calls = activity->calls.at;
    const bool ok = queues.launches && fill_queues(activity, &queues);
    for (size_t i = 0; ok && i < activity->work.count; i++) {
        launch_queue *queue = queue_of_work(&queues, &activity->work.at[i]);
        if (queue) queue->work++;
    }
    for (size_t i = 0; ok && i < activity->work.count; i++) {
        tmill__device_work *work = &activity->work.at[i];
        launch_queue *queue = queue_of_work(&queues, work);
        if (!queue || queue->first == TMILL_ABSENT) continue;
        if (queue->work != queue->launches) {
            if (calls[queue->first].start > work->start) continue;
            for (const queued_launch *own = NULL; (own = &queues.launches[queue->first])->fence <= work->start &&
                                                  own->next != TMILL_ABSENT && calls[own->next].start <= work->start;)
                queue->first = own->next;
        }
        work->launch = queue->first;
        queue->first = queues.launches[queue->first].next;
    }
    tmill__map_free(&queues.places);
    free(queues.list.at);
    free(queues.launches);
    return ok;
}

bool tmill__link_launches(tmill__gpu_activity *activity) {
    tmill__map by_id = {0};
    bool ok = activity->calls.count < TMILL_ABSENT, needs_order = false;
    for (uint32_t i = (uint32_t)activity->calls.count; ok && i--;) /* Of nested calls, the outermost stays. */
        if (activity->calls.at[i].correlation != TMILL_NONE64)
            ok = tmill__map_put(&by_id, activity->calls.at[i].correlation, i);
    for (size_t i = 0; ok && i < activity->work.count; i++) {
        tmill__device_work *work = &activity->work.at[i];
        if (!by_id.count) work->correlation = TMILL_NONE64;
        needs_order |= work->correlation == TMILL_NONE64;
        work->launch = tmill__map_get(&by_id, work->correlation);
    }
    tmill__map_free(&by_id);
    return ok && (!needs_order || link_by_order(activity));
}
