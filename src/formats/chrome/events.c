#include "formats/chrome/events.h"

#include "model/names.h"

/* A pid or tid that is text gets a number from here up, which puts it after the real ones. */
#define FIRST_NAMED ((int64_t)1 << 48)

void tmill__free_chrome_reader(chrome_reader *self) {
    free(self->strings.at);
    free(self->text.at);
    tmill__map_free(&self->rocprof_tracks);
}

static void run_out_of_memory(chrome_reader *self) {
    if (self->source->status == TMILL_OK) self->source->status = tmill__no_memory(self->source->err);
}

/* NULL after a failure. */
static chrome_string *about_string(chrome_reader *self, uint32_t string) {
    if (!TMILL_EXTEND(self->strings, (size_t)string + 1)) run_out_of_memory(self);
    return self->source->status == TMILL_OK ? &self->strings.at[string] : NULL;
}

void tmill__add_chrome_argument(chrome_reader *self, const chrome_member *argument, bool as_number) {
    chrome_value value = argument->value;
    uint64_t bits = 0;
    if (value.kind == CHROME_WORD && chrome_is(value, "null")) return;
    unsigned type = value.kind == CHROME_WORD || as_number ? tmill__chrome_number(value, &bits) : TMILL_VALUE_TYPE_NONE;
    if (type == TMILL_VALUE_TYPE_NONE) {
        type = TMILL_VALUE_TYPE_STRING;
        bits = chrome_string_id(self, value);
    }
    uint32_t key = chrome_string_id(self, argument->key);
    chrome_string *about = about_string(self, key);
    if (!about) return;
    uint32_t *attribute = &about->attributes[(type > TMILL_VALUE_TYPE_UINT64) + (type > TMILL_VALUE_TYPE_INT64) +
                                             (type > TMILL_VALUE_TYPE_DOUBLE)];
    if (!*attribute) *attribute = tmill__import_attribute(self->source, key, type) + 1;
    tmill__import_value(self->source, *attribute - 1, bits);
}

static void add_arguments(chrome_reader *self, const chrome_event *event) {
    for (const chrome_member *at = event->arguments; at < event->end_of_arguments; at++)
        tmill__add_chrome_argument(self, at, false);
}

static int64_t number_of(chrome_reader *self, chrome_value id) {
    int64_t number = 0;
    return !id.kind || tmill__chrome_integer(id, &number) ? number : FIRST_NAMED + chrome_string_id(self, id);
}

/* The string that a number from number_of() stands for, or TMILL_ABSENT. */
static uint32_t name_in(chrome_reader *self, chrome_value id, int64_t number) {
    return number >= FIRST_NAMED && id.size ? chrome_string_id(self, id) : TMILL_ABSENT;
}

static uint32_t process_of(chrome_reader *self, const chrome_event *event) {
    if (tmill__has_pytorch_heading(event)) return TMILL_MAIN_PROCESS;
    int64_t pid = number_of(self, event->pid);
    uint32_t process = tmill__import_process(self->source, pid), name = name_in(self, event->pid, pid);
    if (name != TMILL_ABSENT) tmill__name_owner(self->source, process, name);
    return process;
}

uint32_t tmill__chrome_thread(chrome_reader *self, const chrome_event *event) {
    int64_t pid = number_of(self, event->pid), tid = number_of(self, event->tid);
    if (self->last.track && self->last.pid == pid && self->last.tid == tid && pid > 0) return self->last.track - 1;
    uint32_t track = tmill__import_track(self->source, process_of(self, event), TMILL_THREAD_TRACK, tid);
    if (tid >= FIRST_NAMED) {
        uint32_t name = name_in(self, event->tid, tid);
        tmill__name_track(self->source, track,
                          name != TMILL_ABSENT ? name : tmill__import_text(self->source, "Thread"));
    }
    self->last.pid = pid;
    self->last.tid = tid;
    self->last.track = track + 1;
    return track;
}

/* Tracemill's own JSON has a region's paradigm as its category. */
static unsigned paradigm_of(chrome_value category) {
    tmill__spare spare;
    if (chrome_is(category, "overhead")) return TMILL_PARADIGM_MEASUREMENT_SYSTEM;
    for (unsigned paradigm = TMILL_PARADIGM_USER; paradigm <= TMILL_PARADIGM_OPENMP_TARGET; paradigm++)
        if (chrome_is(category, tmill__enum_name(TMILL_IS_PARADIGM, paradigm, spare))) return paradigm;
    return TMILL_PARADIGM_USER;
}

static uint32_t region_of(chrome_reader *self, const chrome_event *event) {
    uint32_t name = chrome_string_id(self, event->name), category = chrome_string_id(self, event->category);
    chrome_string *about = about_string(self, name);
    if (!about) return 0;
    if (!about->region || about->region_category != category) {
        about->region =
            tmill__import_region(self->source, name, category, TMILL_ROLE_FUNCTION, paradigm_of(event->category)) + 1;
        about->region_category = category;
    }
    return about->region - 1;
}

static uint64_t hash_of(chrome_value value) { return tmill__hash_bytes(value.at, value.size); }

/* An id is a number, or any text. */
static uint64_t id_of(chrome_value id) {
    uint64_t bits = 0;
    unsigned type = tmill__chrome_number(id, &bits);
    return type == TMILL_VALUE_TYPE_INT64 || type == TMILL_VALUE_TYPE_UINT64 ? bits : hash_of(id);
}

static void add_call(chrome_reader *self, const chrome_event *event) {
    enum { NEVER_ENDED = 1 }; /* a key that no end has */
    bool ended = event->dur.kind && !chrome_is(event->dur, "-1");
    if (chrome_is(event->category, "Trace") && chrome_is(event->pid, "Spans")) {
        tmill__note_pytorch_span(self, event);
        return;
    }
    if (ended && (tmill__read_pytorch_call(self, event) || tmill__read_rocprof_call(self, event))) return;
    uint32_t track = tmill__chrome_thread(self, event);
    add_arguments(self, event);
    if (ended)
        tmill__import_call(self->source, track, event->start, event->end, region_of(self, event));
    else
        tmill__import_begin(self->source, track, event->start, NEVER_ENDED, region_of(self, event));
}

static void add_flow(chrome_reader *self, const chrome_event *event, tmill__flow_point point, chrome_value id) {
    uint32_t track = tmill__rocprof_track(self, event);
    if (track == TMILL_ABSENT) track = tmill__chrome_thread(self, event);
    tmill__import_flow(self->source, track, event->start, chrome_string_id(self, event->name), point, id_of(id));
}

/* A call may be an end of a flow by itself. */
static void add_bound_flow(chrome_reader *self, const chrome_event *event) {
    bool in = chrome_is(event->flow_in, "true"), out = chrome_is(event->flow_out, "true");
    if (in || out)
        add_flow(self, event, !in ? TMILL_FLOW_START : out ? TMILL_FLOW_STEP : TMILL_FLOW_END, event->bind_id);
}

static uint32_t take_text(chrome_reader *self) {
    if (self->text.failed) run_out_of_memory(self);
    size_t size = self->text.count;
    self->text.count = 0;
    return tmill__import_string(self->source, size ? self->text.at : "", size);
}

static void add_text(chrome_reader *self, const char *before, chrome_value value) {
    if (!value.size) return;
    if (self->text.count) tmill__buffer_text(&self->text, before);
    tmill__buffer_add(&self->text, value.at, value.size);
}

/* A process has a track for each category. A begin and an end belong together by their id and scope, and in the older
 * phases by their name too. An id that is global may begin in one process and end in another. */
static void add_async(chrome_reader *self, const chrome_event *event, char phase) {
    tmill__source *source = self->source;
    uint32_t process = chrome_starts(event->id2, "{\"global\"") ? TMILL_MAIN_PROCESS : process_of(self, event);
    uint32_t track = tmill__import_track(source, process, TMILL_ASYNC_TRACK, chrome_string_id(self, event->category));
    tmill__buffer_text(&self->text, "Async");
    add_text(self, " ", event->category);
    tmill__name_track(source, track, take_text(self));
    uint64_t key = id_of(event->id.kind ? event->id : event->id2) + hash_of(event->scope);
    if (phase == 'S' || phase == 'F') key += tmill__hash(hash_of(event->name));
    add_arguments(self, event);
    if (phase == 'b' || phase == 'S')
        tmill__import_begin(source, track, event->start, key, region_of(self, event));
    else if (phase == 'e' || phase == 'F')
        tmill__import_end(source, track, event->start, key);
    else
        tmill__import_instant(source, track, event->start, chrome_string_id(self, event->name));
}

/* Each argument is a counter of the process. One series may have both whole numbers and fractions. */
static const char *add_samples(chrome_reader *self, const chrome_event *event) {
    tmill__source *source = self->source;
    uint32_t track = tmill__import_track(source, process_of(self, event), TMILL_COUNTER_TRACK, 0);
    uint64_t bits = 0;
    tmill__name_track(source, track, tmill__import_text(source, "Counters"));
    for (const chrome_member *at = event->arguments; at < event->end_of_arguments; at++)
        if (!tmill__chrome_number(at->value, &bits) && !chrome_is(at->value, "null"))
            return "a counter's value is not a number";
    for (const chrome_member *at = event->arguments; at < event->end_of_arguments; at++) {
        unsigned type = tmill__chrome_number(at->value, &bits);
        if (type == TMILL_VALUE_TYPE_NONE) continue;
        if (type != TMILL_VALUE_TYPE_DOUBLE)
            bits = tmill__real_bits(type == TMILL_VALUE_TYPE_INT64 ? (double)(int64_t)bits : (double)bits);
        add_text(self, "", event->name);
        add_text(self, " id: ", event->id);
        add_text(self, " ", at->key);
        uint32_t counter = tmill__import_counter(source, take_text(self), TMILL_NONE32, TMILL_VALUE_TYPE_DOUBLE);
        tmill__import_sample(source, track, event->start, counter, bits);
    }
    return NULL;
}

static void read_metadata(chrome_reader *self, const chrome_event *event) {
    chrome_value name = chrome_argument(event, "name");
    while (name.size && name.at[name.size - 1] == ' ') name.size--;
    if (!name.size) return;
    if (chrome_is(event->name, "process_name"))
        tmill__name_owner(self->source, process_of(self, event), chrome_string_id(self, name));
    else if (chrome_is(event->name, "thread_name"))
        tmill__name_track(self->source, tmill__chrome_thread(self, event), chrome_string_id(self, name));
}

/* Samples, objects, memory dumps, clock marks and contexts are instants too, which keep their phase and id. */
static void add_instant(chrome_reader *self, const chrome_event *event, char phase) {
    if (phase != 'i' && phase != 'I') {
        tmill__add_chrome_argument(self, &(chrome_member){{"phase", 5, CHROME_STRING}, event->phase}, false);
        if (event->id.kind)
            tmill__add_chrome_argument(self, &(chrome_member){{"id", 2, CHROME_STRING}, event->id}, false);
    }
    add_arguments(self, event);
    uint32_t track = tmill__is_pytorch_mark(event) ? tmill__pytorch_marks(self) : tmill__chrome_thread(self, event);
    tmill__import_instant(self->source, track, event->start, chrome_string_id(self, event->name));
}

static chrome_value *field_of(chrome_event *event, chrome_value key) {
    if (chrome_is(key, "ph")) return &event->phase;
    if (chrome_is(key, "ts")) return &event->ts;
    if (chrome_is(key, "pid")) return &event->pid;
    if (chrome_is(key, "tid")) return &event->tid;
    if (chrome_is(key, "cat")) return &event->category;
    if (chrome_is(key, "dur")) return &event->dur;
    if (chrome_is(key, "name")) return &event->name;
    if (chrome_is(key, "id")) return &event->id;
    if (chrome_is(key, "id2")) return &event->id2;
    if (chrome_is(key, "scope")) return &event->scope;
    if (chrome_is(key, "bind_id")) return &event->bind_id;
    if (chrome_is(key, "flow_in")) return &event->flow_in;
    return chrome_is(key, "flow_out") ? &event->flow_out : NULL;
}

static const char *read_times(chrome_event *event, char phase) {
    int64_t length = 0;
    if (!event->ts.kind) return "the event has no time (\"ts\")";
    if (!tmill__chrome_time(event->ts, &event->start))
        return "the event's \"ts\" is not a number, or is past 146 years";
    if (phase == 'X' && event->dur.kind && !tmill__chrome_time(event->dur, &length))
        return "the event's \"dur\" is not a number, or is past 146 years";
    event->end = event->start + length;
    return NULL;
}

const char *tmill__read_chrome_event(chrome_reader *self, const chrome_objects *objects, const chrome_object *object) {
    chrome_event event = {0};
    if (object->first_member == object->end_member) return NULL; /* Writers use {} to be rid of the first comma. */
    if (object->first_argument < object->end_argument) {
        event.arguments = objects->arguments + object->first_argument;
        event.end_of_arguments = objects->arguments + object->end_argument;
    }
    for (uint32_t i = object->first_member; i < object->end_member; i++) {
        chrome_value *field = field_of(&event, objects->members[i].key), value = objects->members[i].value;
        if (field && !(value.kind == CHROME_WORD && chrome_is(value, "null"))) *field = value;
    }
    if (event.phase.size != 1) return "the event has no phase (\"ph\") of one letter";
    char phase = *event.phase.at;
    if (phase == 'M') return read_metadata(self, &event), NULL;
    bool is_flow = phase == 's' || phase == 't' || phase == 'f';
    if (is_flow && tmill__is_pytorch_launch_flow(&event)) return NULL;
    const char *problem = read_times(&event, phase);
    if (problem) return problem;
    switch (phase) {
    case 'X': add_call(self, &event); break;
    case 'B':
        add_arguments(self, &event);
        tmill__import_begin(self->source, tmill__chrome_thread(self, &event), event.start, 0, region_of(self, &event));
        break;
    case 'E':
        add_arguments(self, &event);
        tmill__import_end(self->source, tmill__chrome_thread(self, &event), event.start, 0);
        break;
    case 'C': return add_samples(self, &event);
    case 's':
    case 't':
    case 'f':
        add_arguments(self, &event);
        add_flow(self, &event,
                 phase == 's'   ? TMILL_FLOW_START
                 : phase == 't' ? TMILL_FLOW_STEP
                                : TMILL_FLOW_END,
                 event.id.kind ? event.id : event.id2);
        break;
    case 'b':
    case 'n':
    case 'e':
    case 'S':
    case 'T':
    case 'p':
    case 'F': add_async(self, &event, phase); break;
    default: add_instant(self, &event, phase);
    }
    if (event.bind_id.kind) add_bound_flow(self, &event);
    return NULL;
}
