/* The events to which PyTorch's profiler, Kineto, gives a meaning. Its categories were capitalised until 2022. */
#include "formats/chrome/events.h"

enum { API_CALL = -1, NO_MEANING = -2 };

/* A tmill__gpu_work_kind, or one of the two above. */
static int meaning_of(chrome_value category) {
    if (chrome_is(category, "cuda_runtime") || chrome_is(category, "cuda_driver") || chrome_is(category, "Runtime"))
        return API_CALL;
    if (chrome_is(category, "kernel") || chrome_is(category, "Kernel")) return TMILL_GPU_KERNEL;
    if (chrome_is(category, "gpu_memcpy") || chrome_is(category, "gpu_memset") || chrome_is(category, "Memcpy") ||
        chrome_is(category, "Memset"))
        return TMILL_GPU_COPY;
    if (chrome_is(category, "gpu_user_annotation")) return TMILL_GPU_ANNOTATION;
    return chrome_is(category, "cuda_sync") ? TMILL_GPU_SYNC : NO_MEANING;
}

static uint64_t element_size(chrome_value type) {
    static const struct {
        const char *start;
        uint8_t size;
    } types[] = {{"Float8", 1}, {"Float", 4},        {"Half", 2},           {"BFloat16", 2},   {"Double", 8},
                 {"Long", 8},   {"Int", 4},          {"Short", 2},          {"Byte", 1},       {"Char", 1},
                 {"Bool", 1},   {"ComplexFloat", 8}, {"ComplexDouble", 16}, {"ComplexHalf", 4}};
    for (size_t i = 0; i < TMILL_COUNT(types); i++)
        if (chrome_starts(type, types[i].start)) return types[i].size;
    return 0;
}

/* A group's name is a count that each rank keeps for itself, so its ranks are needed too to tell groups apart. */
static void describe_collective(chrome_reader *self, const chrome_event *event, chrome_value operation,
                                tmill__gpu_work *work) {
    chrome_value group = chrome_argument(event, "Process Group Name"),
                 ranks = chrome_argument(event, "Process Group Ranks");
    uint64_t size = element_size(chrome_argument(event, "dtype"));
    int64_t count = 0;
    if (tmill__chrome_integer(chrome_argument(event, "In msg nelems"), &count) && count > 0)
        work->sent = (uint64_t)count * size;
    if (tmill__chrome_integer(chrome_argument(event, "Out msg nelems"), &count) && count > 0)
        work->received = (uint64_t)count * size;
    tmill__buffer *text = &self->text;
    tmill__buffer_add(text, operation.at, operation.size);
    tmill__buffer_byte(text, 0);
    tmill__buffer_text(text, "NCCL group ");
    tmill__buffer_add(text, group.at, group.size);
    if (group.size && ranks.size) tmill__buffer_byte(text, ' ');
    tmill__buffer_add(text, ranks.at, ranks.size);
    work->operation = tmill__buffer_string(text);
    if (text->failed) self->source->status = tmill__no_memory(self->source->err);
    if (!text->failed && (group.size || ranks.size)) work->communicator = work->operation + operation.size + 1;
    text->count = 0;
}

bool tmill__read_pytorch_call(chrome_reader *self, const chrome_event *event) {
    int meaning = meaning_of(event->category);
    int64_t correlation = 0, device = 0, bytes = 0;
    if (meaning == NO_MEANING) return false;
    /* Other programs use some of these categories too, but without correlation ids. */
    bool correlated = tmill__chrome_integer(chrome_argument(event, "correlation"), &correlation);
    if (!correlated && meaning != TMILL_GPU_ANNOTATION) return false;
    bool has_bytes =
        meaning == TMILL_GPU_COPY && tmill__chrome_integer(chrome_argument(event, "bytes"), &bytes) && bytes >= 0;
    chrome_value operation = {0};
    for (const chrome_member *at = event->arguments; at < event->end_of_arguments; at++) {
        if (chrome_is(at->key, "Collective name")) operation = at->value;
        if (!(correlated && chrome_is(at->key, "correlation")) && !(has_bytes && chrome_is(at->key, "bytes")))
            tmill__add_chrome_argument(self, at, false);
    }
    uint32_t name = chrome_string_id(self, event->name);
    if (meaning == API_CALL) {
        tmill__import_gpu_api_call(&self->gpu, tmill__chrome_thread(self, event), event->start, event->end, name,
                                   &(uint64_t){(uint64_t)correlation});
        return true;
    }
    tmill__gpu_work work = {(tmill__gpu_work_kind)meaning,
                            .start = event->start,
                            .end = event->end,
                            .name = name,
                            .has_correlation = correlated,
                            .has_bytes = has_bytes,
                            .correlation = (uint64_t)correlation,
                            .bytes = (uint64_t)bytes};
    /* The pid is the device's number, and the tid the stream's, which older files spell "stream 7". */
    if (!tmill__chrome_integer(event->pid, &device)) tmill__chrome_integer(chrome_argument(event, "device"), &device);
    if (!tmill__chrome_integer(event->tid, &work.stream))
        tmill__chrome_integer(chrome_argument(event, "stream"), &work.stream);
    work.device = tmill__import_device(self->source, TMILL_MAIN_PROCESS, device);
    if (operation.size) describe_collective(self, event, operation, &work);
    tmill__import_gpu_work(&self->gpu, &work);
    return true;
}

bool tmill__is_pytorch_launch_flow(const chrome_event *event) {
    return chrome_is(event->category, "ac2g") || chrome_is(event->category, "async_cpu_to_gpu") ||
           chrome_is(event->category, "async_gpu") ||
           (chrome_is(event->category, "async") && chrome_is(event->name, "launch"));
}

bool tmill__is_pytorch_mark(const chrome_event *event) {
    return event->pid.kind == CHROME_STRING &&
           (chrome_is(event->pid, "Traces") || (!event->pid.size && chrome_is(event->name, "Record Window End")));
}

uint32_t tmill__pytorch_marks(chrome_reader *self) {
    uint32_t track = tmill__import_track(self->source, TMILL_MAIN_PROCESS, TMILL_COUNTER_TRACK, 0);
    tmill__name_track(self->source, track, tmill__import_text(self->source, "Profiler"));
    return track;
}

/* As a call, it would be a thread that works all the time. */
void tmill__note_pytorch_span(chrome_reader *self, const chrome_event *event) {
    tmill__source *source = self->source;
    uint32_t length =
        tmill__import_attribute(source, tmill__import_text(source, "duration_ns"), TMILL_VALUE_TYPE_INT64);
    tmill__import_value(source, length, (uint64_t)(event->end - event->start));
    for (const chrome_member *at = event->arguments; at < event->end_of_arguments; at++)
        tmill__add_chrome_argument(self, at, false);
    tmill__import_instant(source, tmill__pytorch_marks(self), event->start, chrome_string_id(self, event->name));
}

/* Python's functions have pid 0 on a thread that was running before the profiler started. */
bool tmill__has_pytorch_heading(const chrome_event *event) {
    return (chrome_is(event->pid, "-1") && chrome_is(event->category, "overhead")) ||
           (chrome_is(event->pid, "0") && chrome_is(event->category, "python_function"));
}
