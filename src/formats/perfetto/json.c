/* Chrome's JSON, one event to a line. A call is one complete event: Perfetto sorts ends before begins at equal times,
 * which would break a call that takes no time. */
#include "formats/perfetto/timeline.h"

#include "base/digits.h"
#include "base/json_writer.h"
#include "engine/coverage.h"

#include <math.h>

#define NEXT ",\n{\"ph\":"

enum { LINE_ROOM = 192 }; /* for a line without its texts */

#define PUT(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))

/* Each text is escaped once. */
static void add_text(tmill__timeline_encoder *self, tmill__buffer *out, uint32_t text) {
    uint32_t number = tmill__map_get(&self->known, text);
    if (number != TMILL_ABSENT) {
        tmill__buffer_add(out, tmill__pool_text(&self->quoted, number), tmill__pool_size(&self->quoted, number));
    } else if (!self->texts.failed) {
        size_t start = out->count;
        tmill__add_json_string(out, tmill__pool_text(&self->texts.pool, text));
        if (!out->failed) number = tmill__pool_add(&self->quoted, out->at + start, out->count - start);
        self->failed |= number == TMILL_ABSENT || !tmill__map_put(&self->known, text, number);
    }
}

TMILL_INLINE char *put_microseconds(char *at, uint64_t nanoseconds) {
    uint64_t whole = nanoseconds / 1000;
    unsigned rest = (unsigned)(nanoseconds - whole * 1000);
    at = tmill__put_unsigned(at, whole);
    tmill__store_le32(at, '.' | ('0' + rest / 100) << 8 | ('0' + rest / 10 % 10) << 16 | ('0' + rest % 10) << 24);
    return at + 4;
}

/* Starts an event on the encoder's current thread, and returns where to go on; NULL when memory runs out. */
TMILL_INLINE char *open_event(const tmill__timeline_encoder *self, tmill__buffer *out, char phase, uint64_t time,
                              size_t more) {
    char *at = tmill__buffer_room(out, LINE_ROOM + more);
    if (!at) return NULL;
    at = PUT(at, NEXT "\"?\"");
    at[-2] = phase;
    memcpy(at, self->thread, sizeof self->thread);
    return put_microseconds(at + self->thread_size, time);
}

static void keep(tmill__buffer *out, const char *end) { out->count = (size_t)(end - out->at); }

/* The list's first event has no comma before it. */
static void mend_start(tmill__timeline_encoder *self) {
    size_t first = sizeof TMILL_CHROME_START - 1;
    if (!self->all->file.output.size && self->out.count > first) self->out.at[first] = ' ';
}

static void start_file(tmill__timeline_encoder *self) { tmill__buffer_text(&self->out, TMILL_CHROME_START); }

static void add_track(tmill__timeline_encoder *self, const char *kind, const char *name) {
    uint32_t pid = self->all->pids[self->location->index], tid = tmill__tid(self->location);
    tmill__buffer_format(&self->out, NEXT "\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\",\"args\":{\"name\":", pid,
                         tid, kind);
    tmill__add_json_string(&self->out, name);
    tmill__buffer_format(
        &self->out, "}}" NEXT "\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%u}}",
        pid, tid, kind, tid);
    mend_start(self);
}

static void add_process(tmill__timeline_encoder *self, const char *name) { add_track(self, "process", name); }

static void add_thread(tmill__timeline_encoder *self, const char *name) { add_track(self, "thread", name); }

/* A counter belongs to a process and is known by its name, so that has to tell the threads apart. */
static void add_counter(tmill__timeline_encoder *self, tmill__counter_track *counter, const char *name,
                        const char *unit) {
    tmill__buffer *out = &self->track->openings;
    tmill__spare spare;
    tmill__buffer_format(&self->scratch, "%s [%s %u]", name,
                         tmill__name(&self->trace->defs, TMILL_IS_LOCATION, self->location->id, spare),
                         tmill__tid(self->location));
    tmill__buffer_text(out, ",\"name\":");
    tmill__add_json_string(out, tmill__buffer_string(&self->scratch));
    tmill__buffer_text(out, ",\"args\":{");
    tmill__add_json_string(out, *unit ? unit : "value");
    tmill__buffer_byte(out, ':');
    self->scratch.count = 0;
}

static void switch_location(tmill__timeline_encoder *self) {
    const tmill__location *location = self->location;
    char *at = tmill__put_unsigned(PUT(self->thread, ",\"pid\":"), location ? self->all->pids[location->index] : 0);
    at = tmill__put_unsigned(PUT(at, ",\"tid\":"), location ? tmill__tid(location) : 0);
    self->thread_size = (size_t)(PUT(at, ",\"ts\":") - self->thread);
}

/* JSON has no number for what is not finite, so that becomes a string. */
static void add_number(tmill__buffer *out, tmill__argument_type holds, uint64_t bits) {
    char *at = tmill__buffer_room(out, TMILL_REAL_ROOM);
    if (!at) return;
    if (holds != TMILL_ARGUMENT_REAL)
        at = holds == TMILL_ARGUMENT_SIGNED ? tmill__put_signed(at, (int64_t)bits) : tmill__put_unsigned(at, bits);
    else if (isfinite(tmill__real(bits)))
        at = tmill__put_real(at, tmill__real(bits));
    else
        at = PUT(tmill__put_real(PUT(at, "\""), tmill__real(bits)), "\"");
    keep(out, at);
}

static void close_with_arguments(tmill__timeline_encoder *self, tmill__buffer *out) {
    for (size_t i = 0; i < self->arguments.count; i++) {
        const tmill__argument *argument = &self->arguments.at[i];
        tmill__buffer_text(out, i ? "," : ",\"args\":{");
        add_text(self, out, argument->name);
        tmill__buffer_byte(out, ':');
        if (argument->holds == TMILL_ARGUMENT_TEXT)
            add_text(self, out, (uint32_t)argument->bits);
        else if (argument->holds == TMILL_ARGUMENT_LINE)
            tmill__add_json_string(out, tmill__buffer_string(&self->line));
        else
            add_number(out, argument->holds, argument->bits);
    }
    tmill__buffer_text(out, self->arguments.count ? "}}" : "}");
}

/* A region's name and category, as a number in `quoted`. */
static uint32_t add_opening(tmill__timeline_encoder *self, uint32_t region) {
    tmill__buffer *out = &self->scratch;
    uint32_t category = tmill__region_category(self, region);
    tmill__buffer_text(out, ",\"name\":");
    add_text(self, out, tmill__name_text(&self->texts, TMILL_IS_REGION, region));
    if (category != TMILL_ABSENT) {
        tmill__buffer_text(out, ",\"cat\":");
        add_text(self, out, category);
    }
    uint32_t number = out->failed ? TMILL_ABSENT : tmill__pool_add(&self->quoted, out->at, out->count);
    self->failed |= number == TMILL_ABSENT || !tmill__id_map_put(&self->regions, region, number);
    out->count = 0;
    return number;
}

/* Writes the held lines, the last first. */
static void release(tmill__timeline_encoder *self) {
    tmill__buffer *held = &self->track->held;
    self->failed |= held->failed;
    while (held->count && !held->failed) {
        const char *line = (const char *)memrchr(held->at, '\n', held->count) - 1;
        tmill__buffer_add(&self->out, line, (size_t)(held->at + held->count - line));
        keep(held, line);
    }
}

/* Of two calls with the same start and end, the first in the file is taken as the caller. So a call that starts with
 * its caller is held until it is known whether they end together too. */
static void leave(tmill__timeline_encoder *self, const tmill__frame *frame, size_t depth, uint64_t time,
                  size_t entered) {
    tmill__timeline_track *track = self->track;
    bool lasts = time > frame->start, is_held = lasts && depth > 1 && frame[-1].start == frame->start;
    tmill__buffer *out = is_held ? &track->held : &self->out;
    if (TMILL_UNLIKELY(track->held.count) && time != track->held_end) release(self);
    uint32_t opening = tmill__id_map_get(&self->regions, frame->region);
    if (TMILL_UNLIKELY(opening == TMILL_ABSENT)) opening = add_opening(self, frame->region);
    if (opening == TMILL_ABSENT) return;
    size_t size = tmill__pool_size(&self->quoted, opening);
    char *at = open_event(self, out, 'X', frame->start, size);
    self->failed |= !at;
    if (!at) return;
    at = put_microseconds(PUT(at, ",\"dur\":"), time - frame->start);
    at = mempcpy(at, tmill__pool_text(&self->quoted, opening), size);
    keep(out, self->arguments.count ? at : PUT(at, "}"));
    if (self->arguments.count) close_with_arguments(self, out);
    track->held_end = time;
    if (TMILL_UNLIKELY(track->held.count) && lasts && !is_held) release(self);
}

/* Perfetto binds this to the slice that it has met last on the thread, so it directly follows its instant. */
static void add_flow_end(tmill__timeline_encoder *self, uint64_t time, uint64_t flow, bool ends_flow) {
    char *at = open_event(self, &self->out, ends_flow ? 'f' : 's', time, 0);
    if (!at) return;
    at = tmill__put_unsigned(PUT(at, ",\"name\":\"message\",\"cat\":\"message\",\"id\":"), flow);
    keep(&self->out, ends_flow ? PUT(at, ",\"bp\":\"e\"}") : PUT(at, "}"));
}

static void instant(tmill__timeline_encoder *self, uint64_t time, uint32_t name, uint64_t flow, bool ends_flow) {
    char *at = open_event(self, &self->out, 'i', time, 0);
    if (!at) return;
    keep(&self->out, self->location ? PUT(at, ",\"s\":\"t\",\"name\":") : PUT(at, ",\"s\":\"g\",\"name\":"));
    add_text(self, &self->out, name);
    close_with_arguments(self, &self->out);
    if (flow) add_flow_end(self, time, flow, ends_flow);
    if (!self->track) mend_start(self);
}

static void sample(tmill__timeline_encoder *self, const tmill__counter_track *counter, uint64_t time, bool real,
                   uint64_t bits) {
    if (real && !isfinite(tmill__real(bits))) {
        tmill__lose(&self->losses, TMILL_EV_METRIC, self->location->id);
        return;
    }
    char *at = open_event(self, &self->out, 'C', time, counter->size + TMILL_REAL_ROOM);
    if (!at) return;
    at = mempcpy(at, self->track->openings.at + counter->at, counter->size);
    at = real ? tmill__put_real(at, tmill__real(bits)) : tmill__put_signed(at, (int64_t)bits);
    keep(&self->out, PUT(at, "}}"));
}

static void end_file(tmill__buffer *out, const char *coverage) {
    tmill__buffer_text(out, "\n]");
    if (*coverage) {
        tmill__buffer_text(out, ",\"metadata\":{\"" TMILL_COVERAGE_KEY "\":");
        tmill__add_json_string(out, coverage);
        tmill__buffer_byte(out, '}');
    }
    tmill__buffer_text(out, "}\n");
}

const tmill__encoding tmill__perfetto_json = {start_file, add_process, add_thread, add_counter, switch_location,
                                              NULL,       leave,       instant,    sample,      end_file};
