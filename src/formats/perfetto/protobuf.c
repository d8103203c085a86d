/* Perfetto's own format. All packets are of one sequence. Each task clears its state and interns what it uses, so it
 * needs nothing from the tasks before. A location's track is the sequence's default. */
#include "engine/coverage.h"
#include "formats/perfetto/timeline.h"
#include "formats/perfetto/wire.h"
#include "model/classify.h"

enum { SEQUENCE = 1 };
enum { THREAD_SLOT, PROCESS_SLOT, FIRST_COUNTER_SLOT };

/* A region's opening is its size, then the fields that name it. A plain event is that and a few numbers. */
enum { OPENING = 24, PLAIN_ROOM = 64 };

/* Track ids count from 1, so that they take few bytes. The markers' track follows those of the threads. */
static uint64_t track_uuid(const tmill__timeline_encoder *self, uint64_t slot, uint64_t tid) {
    return slot * (self->trace->locations.count + 1) + tid;
}

static uint64_t own_track(const tmill__timeline_encoder *self) {
    return track_uuid(self, THREAD_SLOT,
                      self->location ? tmill__tid(self->location) : self->trace->locations.count + 1);
}

/* A packet that holds one message. */
typedef struct {
    size_t outer, inner;
} packet;

static packet open_packet(tmill__buffer *out, unsigned field, unsigned flags) {
    size_t outer = wire_open(out, TRACE_PACKET);
    wire_number(out, PACKET_SEQUENCE, SEQUENCE);
    if (flags) wire_number(out, PACKET_FLAGS, flags);
    return (packet){outer, wire_open(out, field)};
}

static void close_packet(tmill__buffer *out, packet open) {
    wire_close(out, open.inner);
    wire_close(out, open.outer);
}

static packet open_track(tmill__buffer *out, uint64_t uuid) {
    packet track = open_packet(out, PACKET_TRACK, 0);
    wire_number(out, TRACK_UUID, uuid);
    return track;
}

static void start_file(tmill__timeline_encoder *self) {
    packet root = open_packet(&self->out, PACKET_TRACK, 0);
    wire_number(&self->out, TRACK_PROCESS_ORDER, ORDER_EXPLICIT);
    wire_number(&self->out, TRACK_THREAD_ORDER, ORDER_EXPLICIT);
    wire_number(&self->out, TRACK_UUID, 0);
    close_packet(&self->out, root);
}

static void add_process(tmill__timeline_encoder *self, const char *name) {
    tmill__buffer *out = &self->out;
    uint32_t pid = tmill__tid(self->location);
    packet track = open_track(out, track_uuid(self, PROCESS_SLOT, pid));
    wire_number(out, TRACK_RANK, pid);
    size_t process = wire_open(out, TRACK_PROCESS);
    wire_number(out, PROCESS_PID, pid);
    wire_text(out, PROCESS_NAME, name);
    wire_close(out, process);
    close_packet(out, track);
}

static void add_thread(tmill__timeline_encoder *self, const char *name) {
    tmill__buffer *out = &self->out;
    uint32_t pid = self->all->pids[self->location->index], tid = tmill__tid(self->location);
    packet track = open_track(out, own_track(self));
    wire_number(out, TRACK_RANK, tid);
    if (tmill__kind_of_location(self->location->def) == TMILL_GPU_LOCATION) {
        wire_number(out, TRACK_PARENT, track_uuid(self, PROCESS_SLOT, pid));
        wire_text(out, TRACK_NAME, name);
        wire_number(out, TRACK_MERGING, MERGING_NONE);
    } else {
        size_t thread = wire_open(out, TRACK_THREAD);
        wire_number(out, THREAD_PID, pid);
        wire_number(out, THREAD_TID, tid);
        wire_text(out, THREAD_NAME, name);
        wire_close(out, thread);
    }
    close_packet(out, track);
}

static uint64_t counter_track(const tmill__timeline_encoder *self, const tmill__counter_track *counter) {
    return track_uuid(self, FIRST_COUNTER_SLOT + (uint64_t)counter->number, tmill__tid(self->location));
}

static void add_counter(tmill__timeline_encoder *self, tmill__counter_track *counter, const char *name,
                        const char *unit) {
    tmill__buffer *out = &self->out;
    packet track = open_track(out, counter_track(self, counter));
    wire_number(out, TRACK_PARENT, own_track(self));
    wire_text(out, TRACK_NAME, name);
    size_t details = wire_open(out, TRACK_COUNTER);
    if (*unit) wire_text(out, COUNTER_UNIT_NAME, unit);
    wire_close(out, details);
    close_packet(out, track);
}

static void switch_location(tmill__timeline_encoder *self) {
    tmill__buffer *out = &self->out;
    if (!self->in_task) {
        tmill__id_map_free(&self->regions);
        tmill__map_free(&self->known);
        self->openings.count = 0;
    }
    if (!self->location) {
        packet track = open_track(out, own_track(self));
        wire_text(out, TRACK_NAME, "Markers");
        close_packet(out, track);
    }
    packet defaults = open_packet(out, PACKET_DEFAULTS, self->in_task ? NEEDS_STATE : STATE_CLEARED);
    size_t event = wire_open(out, DEFAULTS_EVENT);
    wire_number(out, EVENT_TRACK, own_track(self));
    wire_close(out, event);
    close_packet(out, defaults);
}

/* The id of an entry in one of the interned tables, which is written if it is new. `key` tells entries apart. */
static uint32_t intern_entry(tmill__timeline_encoder *self, unsigned table, uint32_t key, uint32_t text,
                             uint64_t line) {
    tmill__buffer *out = &self->out;
    uint32_t id = tmill__map_get(&self->known, (uint64_t)table << 32 | key);
    if (id != TMILL_ABSENT || self->texts.failed) return id;
    id = (uint32_t)self->known.count + 1;
    self->failed |= !tmill__map_put(&self->known, (uint64_t)table << 32 | key, id);
    packet interned = open_packet(out, PACKET_INTERNED, NEEDS_STATE);
    size_t entry = wire_open(out, table);
    wire_number(out, ENTRY_ID, id);
    wire_text(out, ENTRY_TEXT, tmill__pool_text(&self->texts.pool, text));
    if (line) wire_number(out, SOURCE_LINE, line);
    wire_close(out, entry);
    close_packet(out, interned);
    return id;
}

static uint32_t intern(tmill__timeline_encoder *self, unsigned table, uint32_t text) {
    return intern_entry(self, table, text, text, 0);
}

static const uint8_t *add_opening(tmill__timeline_encoder *self, uint32_t region) {
    const tmill__def_region *def = tmill__defs_find(&self->trace->defs, TMILL_DEF_REGION, region);
    const char *file = def ? tmill__defs_string(&self->trace->defs, def->source_file) : NULL;
    uint32_t name = tmill__name_text(&self->texts, TMILL_IS_REGION, region);
    uint32_t category = tmill__region_category(self, region);
    uint8_t *opening = (uint8_t *)tmill__buffer_room(&self->openings, OPENING);
    self->failed |= !opening || !tmill__id_map_put(&self->regions, region, (uint32_t)(self->openings.count / OPENING));
    if (!opening) return NULL;
    memset(opening, 0, OPENING);
    uint8_t *at = wire_put_number(opening + 1, EVENT_NAME, intern(self, INTERNED_NAME, name));
    if (category != TMILL_ABSENT) at = wire_put_number(at, EVENT_CATEGORY, intern(self, INTERNED_CATEGORY, category));
    if (file && *file)
        at = wire_put_number(at, EVENT_SOURCE,
                             intern_entry(self, INTERNED_SOURCE, region, tmill__text(&self->texts, file),
                                          def->begin_line_number == TMILL_NONE32 ? 0 : def->begin_line_number));
    *opening = (uint8_t)(at - opening - 1);
    self->openings.count += OPENING;
    return opening;
}

/* The tuned path, for an event so short that each size is one byte. NULL when memory runs out. */
typedef struct {
    uint8_t *outer, *inner, *at;
} plain_event;

TMILL_INLINE plain_event open_plain(tmill__buffer *out, uint64_t time, unsigned type) {
    uint8_t *room = (uint8_t *)tmill__buffer_room(out, PLAIN_ROOM);
    if (!room) return (plain_event){0};
    uint8_t *outer = wire_put_tag(room, TRACE_PACKET, WIRE_SIZED) + 1;
    uint8_t *at = wire_put_number(outer, PACKET_TIMESTAMP, time);
    at = wire_put_number(wire_put_number(at, PACKET_SEQUENCE, SEQUENCE), PACKET_FLAGS, NEEDS_STATE);
    uint8_t *inner = wire_put_tag(at, PACKET_EVENT, WIRE_SIZED) + 1;
    return (plain_event){outer, inner, wire_put_number(inner, EVENT_TYPE, type)};
}

TMILL_INLINE void close_plain(tmill__buffer *out, plain_event event) {
    event.inner[-1] = (uint8_t)(event.at - event.inner);
    event.outer[-1] = (uint8_t)(event.at - event.outer);
    out->count = (size_t)((char *)event.at - out->at);
}

/* The general path: writes an event with the fields in `scratch`, and the arguments from `first` on. */
static void add_event(tmill__timeline_encoder *self, uint64_t time, unsigned type, size_t first) {
    tmill__buffer *fields = &self->scratch, *out = &self->out;
    for (size_t i = first; i < self->arguments.count; i++) {
        const tmill__argument *argument = &self->arguments.at[i];
        size_t open = wire_open(fields, EVENT_ARGUMENT);
        wire_number(fields, ARGUMENT_NAME, intern(self, INTERNED_ARGUMENT_NAME, argument->name));
        switch (argument->holds) {
        case TMILL_ARGUMENT_SIGNED: wire_number(fields, ARGUMENT_SIGNED, argument->bits); break;
        case TMILL_ARGUMENT_UNSIGNED: wire_number(fields, ARGUMENT_UNSIGNED, argument->bits); break;
        case TMILL_ARGUMENT_REAL: wire_fixed(fields, ARGUMENT_REAL, argument->bits); break;
        case TMILL_ARGUMENT_LINE: wire_text(fields, ARGUMENT_STRING, tmill__buffer_string(&self->line)); break;
        case TMILL_ARGUMENT_TEXT:
            wire_number(fields, ARGUMENT_TEXT, intern(self, INTERNED_TEXT, (uint32_t)argument->bits));
        }
        wire_close(fields, open);
    }
    packet event = open_packet(out, PACKET_EVENT, NEEDS_STATE);
    wire_number(out, EVENT_TYPE, type);
    tmill__buffer_add(out, fields->at, fields->count);
    wire_close(out, event.inner);
    wire_number(out, PACKET_TIMESTAMP, time);
    wire_close(out, event.outer);
    fields->count = 0;
}

static void enter(tmill__timeline_encoder *self, const tmill__frame *frame) {
    uint32_t place = tmill__id_map_get(&self->regions, frame->region);
    const uint8_t *opening = TMILL_LIKELY(place != TMILL_ABSENT)
                                 ? (const uint8_t *)self->openings.at + (size_t)place * OPENING
                                 : add_opening(self, frame->region);
    if (!opening) return;
    if (TMILL_UNLIKELY(self->arguments.count)) {
        tmill__buffer_add(&self->scratch, opening + 1, *opening);
        add_event(self, frame->start, TYPE_BEGIN, 0);
        return;
    }
    plain_event event = open_plain(&self->out, frame->start, TYPE_BEGIN);
    if (!event.at) return;
    memcpy(event.at, opening + 1, OPENING - 1);
    event.at += *opening;
    close_plain(&self->out, event);
}

static void leave(tmill__timeline_encoder *self, const tmill__frame *frame, size_t depth, uint64_t time,
                  size_t entered) {
    if (TMILL_UNLIKELY(self->arguments.count > entered)) {
        add_event(self, time, TYPE_END, entered);
        return;
    }
    plain_event event = open_plain(&self->out, time, TYPE_END);
    if (event.at) close_plain(&self->out, event);
}

/* A receive does not terminate its flow: Perfetto would drop one that skewed clocks put before its send. */
static void instant(tmill__timeline_encoder *self, uint64_t time, uint32_t name, uint64_t flow, bool ends_flow) {
    wire_number(&self->scratch, EVENT_NAME, intern(self, INTERNED_NAME, name));
    if (flow) wire_fixed(&self->scratch, EVENT_FLOW, flow);
    add_event(self, time, TYPE_INSTANT, 0);
}

static void sample(tmill__timeline_encoder *self, const tmill__counter_track *counter, uint64_t time, bool real,
                   uint64_t bits) {
    plain_event event = open_plain(&self->out, time, TYPE_COUNTER);
    if (!event.at) return;
    event.at = wire_put_number(event.at, EVENT_TRACK, counter_track(self, counter));
    event.at = real ? wire_put_fixed(event.at, EVENT_REAL, bits) : wire_put_number(event.at, EVENT_INTEGER, bits);
    close_plain(&self->out, event);
}

/* Perfetto lists Chrome's metadata with the other facts about a trace. */
static void end_file(tmill__buffer *out, const char *coverage) {
    if (!*coverage) return;
    packet bundle = open_packet(out, PACKET_CHROME_EVENTS, 0);
    size_t entry = wire_open(out, CHROME_METADATA);
    wire_text(out, METADATA_NAME, TMILL_COVERAGE_KEY);
    wire_text(out, METADATA_TEXT, coverage);
    wire_close(out, entry);
    close_packet(out, bundle);
}

const tmill__encoding tmill__perfetto_protobuf = {start_file, add_process, add_thread, add_counter, switch_location,
                                                  enter,      leave,       instant,    sample,      end_file};
