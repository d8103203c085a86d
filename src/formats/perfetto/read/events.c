/* A track event is taken apart first, and imported only if all of it is well formed. */
#include "formats/perfetto/read/reader.h"

#include <inttypes.h>

enum { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3, COUNTER = 4, COMPLETE = 1 << 8 /* only in a legacy event */ };
enum { DEEPEST_ARGUMENT = 16, NS_PER_US = 1000 };

typedef struct {
    perfetto_sequence *sequence;
    uint64_t type, uuid, value, microseconds;
    bool has_uuid, is_real, has_microseconds;
    uint32_t name, category;
    int64_t time;

    /* A legacy event is one of Chrome's JSON, with its phase. */
    uint64_t phase, duration, id;
} track_event;

static uint32_t interned(perfetto_reader *self, const track_event *event, size_t table, uint64_t id) {
    uint32_t string = tmill__map_get(&event->sequence->interned[table], id);
    if (string != TMILL_ABSENT) return string;
    tmill__warn(&self->source->trace->diagnostics, TMILL_WARN_UNDEFINED, 1, self->source->number, self->offset,
                "interned string %" PRIu64 ", at byte %" PRIu64, id, self->offset);
    return tmill__import_format(self->source, "<string %" PRIu64 ">", id);
}

static void add_argument(perfetto_reader *self, unsigned type, uint64_t value) {
    uint32_t name = tmill__import_text(self->source, tmill__buffer_string(&self->text));
    perfetto_check(self, !self->text.failed && TMILL_PUSH(self->arguments, (perfetto_argument){name, type, value}));
}

/* `text` holds the path of the annotation's parent. Nested values are named as Perfetto names them: "a.b" and "a[0]".
 */
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static void read_annotation(perfetto_reader *self, const track_event *event, tmill__unpack annotation, unsigned depth) {
    /* clang-format off */
    enum { NAME_IID = 1, BOOL = 2, UINT = 3, INT = 4, DOUBLE = 5, STRING = 6, POINTER = 7, JSON = 9, NAME = 10,
           DICT_ENTRY = 11, ARRAY_VALUE = 12, STRING_IID = 17 };
    /* clang-format on */
    tmill__buffer *path = &self->text;
    proto_field field;
    for (tmill__unpack in = annotation; proto_next(&in, &field, &self->bad);) {
        if (field.number != NAME && field.number != NAME_IID) continue;
        uint32_t name = field.number == NAME ? perfetto_string(self, field.bytes)
                                             : interned(self, event, PERFETTO_ARGUMENT_NAMES, field.value);
        if (depth) tmill__buffer_byte(path, '.');
        tmill__buffer_text(path, tmill__imported_text(self->source, name));
        break;
    }
    for (size_t size = path->count, index = 0; proto_next(&annotation, &field, &self->bad); path->count = size) {
        switch (field.number) {
        case BOOL:
        case UINT:
        case POINTER: add_argument(self, TMILL_VALUE_TYPE_UINT64, field.value); break;
        case INT: add_argument(self, TMILL_VALUE_TYPE_INT64, field.value); break;
        case DOUBLE: add_argument(self, TMILL_VALUE_TYPE_DOUBLE, field.value); break;
        case STRING:
        case JSON: add_argument(self, TMILL_VALUE_TYPE_STRING, perfetto_string(self, field.bytes)); break;
        case STRING_IID:
            add_argument(self, TMILL_VALUE_TYPE_STRING, interned(self, event, PERFETTO_TEXTS, field.value));
            break;
        case ARRAY_VALUE:
        case DICT_ENTRY:
            if (field.number == ARRAY_VALUE) tmill__buffer_format(path, "[%zu]", index++);
            if (depth < DEEPEST_ARGUMENT && self->source->status == TMILL_OK)
                read_annotation(self, event, field.bytes, depth + 1);
            else
                tmill__skip_perfetto_packet(self, "an argument that is nested more than 16 deep");
            break;
        default: break;
        }
    }
}

/* An event may list several categories, of which the first is kept. */
static void set_category(perfetto_reader *self, track_event *event, const proto_field *field, bool is_interned) {
    tmill__unpack packed = field->bytes;
    if (event->category != TMILL_NONE32 || (field->is_sized && packed.at == packed.end)) return;
    event->category = is_interned ? interned(self, event, PERFETTO_CATEGORIES,
                                             field->is_sized ? tmill__take_varint(&packed) : field->value)
                                  : perfetto_string(self, field->bytes);
}

static void read_legacy_event(perfetto_reader *self, track_event *event, tmill__unpack in) {
    enum { NAME_IID = 1, PHASE = 2, DURATION_US = 3, UNSCOPED_ID = 6, LOCAL_ID = 10, GLOBAL_ID = 11 };
    for (proto_field field; proto_next(&in, &field, &self->bad);) {
        if (field.number == NAME_IID) event->name = interned(self, event, PERFETTO_NAMES, field.value);
        if (field.number == PHASE) event->phase = field.value;
        if (field.number == DURATION_US) event->duration = field.value * NS_PER_US;
        if (field.number == UNSCOPED_ID || field.number == LOCAL_ID || field.number == GLOBAL_ID)
            event->id = field.value;
    }
}

static void read_fields(perfetto_reader *self, track_event *event, tmill__unpack in) {
    /* clang-format off */
    enum { DELTA_US = 1, CATEGORY_IID = 3, ANNOTATION = 4, LEGACY_EVENT = 6, TYPE = 9, NAME_IID = 10, EVENT_TRACK_UUID = 11,
           EXTRA_VALUE = 12, ABSOLUTE_US = 16, CATEGORY = 22, NAME = 23, VALUE = 30, EXTRA_TRACK = 31, OLD_FLOW = 36,
           OLD_ENDED_FLOW = 42, DOUBLE_VALUE = 44, EXTRA_DOUBLE_TRACK = 45, EXTRA_DOUBLE_VALUE = 46, FLOW = 47,
           ENDED_FLOW = 48 };
    /* clang-format on */
    for (proto_field field; proto_next(&in, &field, &self->bad);) {
        switch (field.number) {
        case TYPE: event->type = (uint8_t)field.value; break;
        case EVENT_TRACK_UUID: event->uuid = field.value, event->has_uuid = true; break;
        case NAME: event->name = perfetto_string(self, field.bytes); break;
        case NAME_IID: event->name = interned(self, event, PERFETTO_NAMES, field.value); break;
        case CATEGORY:
        case CATEGORY_IID: set_category(self, event, &field, field.number == CATEGORY_IID); break;
        case ANNOTATION: self->text.count = 0, read_annotation(self, event, field.bytes, 0); break;
        case LEGACY_EVENT: read_legacy_event(self, event, field.bytes); break;
        case DELTA_US:
            event->microseconds = event->sequence->microseconds += field.value, event->has_microseconds = true;
            break;
        case ABSOLUTE_US: event->microseconds = field.value, event->has_microseconds = true; break;
        case VALUE:
        case DOUBLE_VALUE: event->value = field.value, event->is_real = field.number == DOUBLE_VALUE; break;
        case FLOW:
        case OLD_FLOW: tmill__add_repeated(self, &self->flows, &field, field.number == FLOW); break;
        case ENDED_FLOW:
        case OLD_ENDED_FLOW: tmill__add_repeated(self, &self->ended_flows, &field, field.number == ENDED_FLOW); break;
        case EXTRA_TRACK: tmill__add_repeated(self, &self->counter_tracks[PERFETTO_INTEGERS], &field, false); break;
        case EXTRA_VALUE: tmill__add_repeated(self, &self->counter_values[PERFETTO_INTEGERS], &field, false); break;
        case EXTRA_DOUBLE_TRACK: tmill__add_repeated(self, &self->counter_tracks[PERFETTO_REALS], &field, false); break;
        case EXTRA_DOUBLE_VALUE: tmill__add_repeated(self, &self->counter_values[PERFETTO_REALS], &field, true); break;
        default: break;
        }
    }
}

static void import_arguments(perfetto_reader *self) {
    for (size_t i = 0; i < self->arguments.count; i++) {
        const perfetto_argument *argument = &self->arguments.at[i];
        if (argument->name == TMILL_NONE32) continue;
        tmill__import_value(self->source, tmill__import_attribute(self->source, argument->name, argument->type),
                            argument->value);
    }
}

static perfetto_argument *find_number(perfetto_reader *self, const char *name) {
    for (size_t i = 0; i < self->arguments.count; i++) {
        perfetto_argument *argument = &self->arguments.at[i];
        if (argument->name != TMILL_NONE32 && argument->type != TMILL_VALUE_TYPE_STRING &&
            !strcmp(tmill__imported_text(self->source, argument->name), name))
            return argument;
    }
    return NULL;
}

/* Takes an argument that the model holds elsewhere. */
static bool take_number(perfetto_reader *self, const char *name, uint64_t *value) {
    perfetto_argument *argument = find_number(self, name);
    if (argument) *value = argument->value, argument->name = TMILL_NONE32;
    return argument;
}

static uint64_t end_key(uint64_t uuid, uint64_t time) { return tmill__hash(tmill__hash(uuid) + time); }

/* rocprofv3 names a kernel by the symbol of its descriptor, which has an ending that the kernel's name lacks. */
static uint32_t kernel_name(perfetto_reader *self, uint32_t symbol) {
    static const char *const endings[] = {" [clone .kd]", ".kd"};
    const char *text = tmill__imported_text(self->source, symbol);
    for (size_t i = 0; i < TMILL_COUNT(endings); i++)
        if (tmill__ends_with(text, endings[i]))
            return tmill__import_format(self->source, "%.*s", (int)(strlen(text) - strlen(endings[i])), text);
    return symbol;
}

/* rocprofv3's calls, kernels and copies become those of the other GPU formats. Their begins say when they end, so each
 * is imported whole, and its end is passed over. Returns the track, or TMILL_ABSENT for any other slice. */
static uint32_t import_rocprof_slice(perfetto_reader *self, const track_event *event) {
    tmill__source *source = self->source;
    if (event->category == TMILL_NONE32) return TMILL_ABSENT;
    const char *category = tmill__imported_text(source, event->category);
    bool is_kernel = !strcmp(category, "kernel_dispatch"), is_copy = !strcmp(category, "memory_copy");
    if (!is_kernel && !is_copy && strcmp(category, "hip_api") != 0 && strcmp(category, "hsa_api") != 0)
        return TMILL_ABSENT;
    const perfetto_argument *begin = find_number(self, "begin_ns");
    uint64_t end = 0, number = 0, correlation = 0;
    if (!begin || begin->value != (uint64_t)event->time || !take_number(self, "end_ns", &end)) return TMILL_ABSENT;
    take_number(self, "begin_ns", &number);
    take_number(self, "delta_ns", &number);
    bool correlated = take_number(self, "corr_id", &correlation);
    uint32_t ends = tmill__map_get(&self->known_ends, end_key(event->uuid, end));
    perfetto_check(self,
                   tmill__map_put(&self->known_ends, end_key(event->uuid, end), ends == TMILL_ABSENT ? 1 : ends + 1));
    source->gpu_paradigm = TMILL_PARADIGM_HIP;
    if (!is_kernel && !is_copy) {
        uint32_t track = tmill__import_perfetto_track(self, event->uuid);
        import_arguments(self);
        tmill__import_gpu_api_call(&self->gpu, track, event->time, (int64_t)end, event->name,
                                   correlated ? &correlation : NULL);
        return track;
    }
    tmill__gpu_work work = {is_kernel ? TMILL_GPU_KERNEL : TMILL_GPU_COPY,
                            .start = event->time,
                            .end = (int64_t)end,
                            .name = event->name,
                            .has_correlation = correlated,
                            .correlation = correlation};
    if (is_kernel) work.name = kernel_name(self, event->name);
    bool to_host = tmill__ends_with(tmill__imported_text(source, event->name), "TO_HOST");
    const perfetto_argument *agent = find_number(self, is_kernel ? "agent" : to_host ? "src_agent" : "dst_agent");
    const perfetto_argument *stream = find_number(self, "stream_ID");
    if (!stream) stream = find_number(self, "queue");
    work.device =
        tmill__import_device(source, tmill__perfetto_process_of(self, event->uuid), agent ? (int64_t)agent->value : 0);
    work.stream = stream ? (int64_t)stream->value : 0;
    work.has_bytes = take_number(self, "copy_bytes", &work.bytes);
    import_arguments(self);
    return tmill__import_gpu_work(&self->gpu, &work);
}

static bool is_known_end(perfetto_reader *self, const track_event *event) {
    uint64_t key = end_key(event->uuid, (uint64_t)event->time);
    uint32_t ends = tmill__map_get(&self->known_ends, key);
    if (ends == TMILL_ABSENT) return false;
    if (ends == 1)
        tmill__map_remove(&self->known_ends, key);
    else
        perfetto_check(self, tmill__map_put(&self->known_ends, key, ends - 1));
    return true;
}

/* Gives a legacy event its type, and returns whether it is asynchronous. A point of a flow becomes an instant. */
static bool translate_phase(perfetto_reader *self, track_event *event) {
    static const struct {
        const char *phases;
        uint64_t type;
    } types[] = {{"BbS", SLICE_BEGIN}, {"EeF", SLICE_END}, {"X", COMPLETE}, {"IiRnTpstf", INSTANT}};
    if (event->type || !event->phase || event->phase > 'z') return false;
    for (size_t i = 0; i < TMILL_COUNT(types); i++)
        if (strchr(types[i].phases, (int)event->phase)) event->type = types[i].type;
    if (event->phase == 's' || event->phase == 't') perfetto_check(self, TMILL_PUSH(self->flows, event->id));
    if (event->phase == 'f') perfetto_check(self, TMILL_PUSH(self->ended_flows, event->id));
    return strchr("benSFTp", (int)event->phase);
}

static uint32_t track_of(perfetto_reader *self, const track_event *event, bool is_async) {
    tmill__source *source = self->source;
    const perfetto_sequence *sequence = event->sequence;
    bool by_thread = !event->has_uuid && sequence->has_thread;
    if (!by_thread && !is_async) return tmill__import_perfetto_track(self, event->uuid);
    uint32_t process =
        by_thread ? tmill__import_process(source, sequence->pid) : tmill__perfetto_process_of(self, event->uuid);
    if (!is_async) return tmill__import_track(source, process, TMILL_THREAD_TRACK, sequence->tid);
    uint32_t track = tmill__import_track(source, process, TMILL_ASYNC_TRACK, -1);
    tmill__name_track(source, track, tmill__import_text(source, "Async"));
    return track;
}

/* Which point of a flow comes first is known only once all are sorted, so each is a step unless it ends the flow. */
static void import_flows(perfetto_reader *self, const track_event *event, uint32_t track) {
    for (size_t i = 0; i < self->flows.count; i++)
        tmill__import_flow(self->source, track, event->time, event->name, TMILL_FLOW_STEP, self->flows.at[i]);
    for (size_t i = 0; i < self->ended_flows.count; i++)
        tmill__import_flow(self->source, track, event->time, event->name, TMILL_FLOW_END, self->ended_flows.at[i]);
}

static void import_slice(perfetto_reader *self, const track_event *event, bool is_async) {
    tmill__source *source = self->source;
    uint32_t track = event->type == SLICE_BEGIN ? import_rocprof_slice(self, event) : TMILL_ABSENT;
    if (event->type == SLICE_END && is_known_end(self, event)) return;
    if (track == TMILL_ABSENT) {
        uint64_t key = is_async ? tmill__hash(event->id) + event->category : 0;
        track = track_of(self, event, is_async);
        import_arguments(self);
        if (event->type == SLICE_END) {
            tmill__import_end(source, track, event->time, key);
        } else if (event->type != INSTANT) {
            uint32_t region =
                tmill__import_region(source, event->name, event->category, TMILL_ROLE_FUNCTION, TMILL_PARADIGM_USER);
            if (event->type == COMPLETE)
                tmill__import_call(source, track, event->time, (int64_t)((uint64_t)event->time + event->duration),
                                   region);
            else
                tmill__import_begin(source, track, event->time, key, region);
        } else if (!self->flows.count && !self->ended_flows.count) { /* Otherwise its first point stands for it. */
            tmill__import_instant(source, track, event->time, event->name);
        }
    }
    import_flows(self, event, track);
}

static void import_extra_samples(perfetto_reader *self, const track_event *event, size_t kind) {
    const tmill__words *values = &self->counter_values[kind], *tracks = &self->counter_tracks[kind];
    if (!tracks->count) tracks = &event->sequence->counter_tracks[kind];
    if (values->count > tracks->count) tmill__skip_perfetto_packet(self, "a counter's value without a track");
    for (size_t i = 0; i < TMILL_MIN(values->count, tracks->count); i++)
        tmill__import_perfetto_sample(self, event->sequence, tracks->at[i], event->time, kind == PERFETTO_REALS,
                                      values->at[i]);
}

void tmill__read_track_event(perfetto_reader *self, perfetto_sequence *sequence, tmill__unpack in,
                             const int64_t *time) {
    track_event event = {sequence,
                         .uuid = sequence->has_track ? sequence->track : 0,
                         .has_uuid = sequence->has_track,
                         .name = TMILL_NONE32,
                         .category = TMILL_NONE32,
                         .time = time ? *time : 0};
    self->arguments.count = self->flows.count = self->ended_flows.count = 0;
    for (size_t i = 0; i < TMILL_COUNT(self->counter_tracks); i++)
        self->counter_tracks[i].count = self->counter_values[i].count = 0;
    read_fields(self, &event, in);
    if (self->bad || self->source->status != TMILL_OK) return;
    if (event.has_microseconds
            ? !tmill__perfetto_time(self, sequence->id, PERFETTO_MONOTONIC, event.microseconds * NS_PER_US, &event.time)
            : !time) {
        tmill__skip_perfetto_packet(self, "an event without a time");
        return;
    }
    bool is_async = translate_phase(self, &event);
    if (event.name == TMILL_NONE32) event.name = tmill__import_text(self->source, "");
    if (event.type == COUNTER)
        tmill__import_perfetto_sample(self, sequence, event.uuid, event.time, event.is_real, event.value);
    else if ((event.type >= SLICE_BEGIN && event.type <= INSTANT) || event.type == COMPLETE)
        import_slice(self, &event, is_async);
    else
        tmill__skip_perfetto_packet(self, "a track event that is no slice, instant, counter or flow");
    import_extra_samples(self, &event, PERFETTO_INTEGERS);
    import_extra_samples(self, &event, PERFETTO_REALS);
}
