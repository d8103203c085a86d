/* The events of rocprof. Its pids are headings, such as "CPU HIP API" or "GPU0", and its times are cut to whole
 * microseconds. The arguments have the true process, thread and device, and the times in nanoseconds, all as strings.
 */
#include "formats/chrome/events.h"

static uint64_t heading_of(const chrome_event *event) {
    return tmill__hash(tmill__hash_bytes(event->pid.at, event->pid.size)) +
           tmill__hash_bytes(event->tid.at, event->tid.size);
}

uint32_t tmill__rocprof_track(const chrome_reader *self, const chrome_event *event) {
    return self->rocprof_tracks.count ? tmill__map_get(&self->rocprof_tracks, heading_of(event)) : TMILL_ABSENT;
}

static bool find(const chrome_event *event, const char *key, int64_t *value) {
    return tmill__chrome_integer(chrome_argument(event, key), value);
}

static bool is_copy(chrome_value name) {
    static const char *const copies[] = {"CopyHostTo", "CopyDeviceTo", "CopyBuffer", "CopyImage",
                                         "FillBuffer", "FillImage",    "async-copy"};
    for (size_t i = 0; i < TMILL_COUNT(copies); i++)
        if (chrome_starts(name, copies[i])) return true;
    return false;
}

bool tmill__read_rocprof_call(chrome_reader *self, const chrome_event *event) {
    tmill__source *source = self->source;
    int64_t start = 0, end = 0, pid = 0, tid = 0, device = 0;
    if (!find(event, "BeginNs", &start) || !find(event, "EndNs", &end)) return false;
    uint32_t process = find(event, "pid", &pid) ? tmill__import_process(source, pid) : TMILL_MAIN_PROCESS;
    uint32_t name = chrome_string_id(self, event->name), track = 0;
    source->gpu_paradigm = TMILL_PARADIGM_HIP;
    for (const chrome_member *at = event->arguments; at < event->end_of_arguments; at++)
        tmill__add_chrome_argument(self, at, true);
    if (find(event, "dev-id", &device) || find(event, "gpu-id", &device) || is_copy(event->name)) {
        tmill__gpu_work work = {is_copy(event->name) ? TMILL_GPU_COPY : TMILL_GPU_KERNEL,
                                tmill__import_device(source, process, device), .start = start, .end = end,
                                .name = name};
        if (!find(event, "stream-id", &work.stream)) find(event, "queue-id", &work.stream);
        track = tmill__import_gpu_work(&self->gpu, &work);
    } else {
        if (!find(event, "tid", &tid)) tmill__chrome_integer(event->tid, &tid);
        track = tmill__import_track(source, process, TMILL_THREAD_TRACK, tid);
        if (chrome_starts(event->name, "hip") || chrome_starts(event->name, "__hip") ||
            chrome_starts(event->name, "hsa_"))
            tmill__import_gpu_api_call(&self->gpu, track, start, end, name, NULL);
        else /* a range of ROCTx */
            tmill__import_call(
                source, track, start, end,
                tmill__import_region(source, name, TMILL_NONE32, TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER));
    }
    if (source->status == TMILL_OK && !tmill__map_put(&self->rocprof_tracks, heading_of(event), track))
        source->status = tmill__no_memory(source->err);
    return true;
}
