/* Each packet belongs to the sequence of one writer, which may intern names and set defaults for its later packets.
 * That state is valid from when the writer clears it until a packet is lost. */
#include "formats/perfetto/read/reader.h"

#include <inttypes.h>
#include <stdio.h>

/* clang-format off */
enum { CLOCK_SNAPSHOT = 6, TIMESTAMP = 8, SEQUENCE_ID = 10, TRACK_EVENT = 11,
       INTERNED_DATA = 12, SEQUENCE_FLAGS = 13, TRACE_CONFIG = 33, TRACE_STATS = 35, SYNCHRONIZATION_MARKER = 36,
       INCREMENTAL_STATE_CLEARED = 41, PREVIOUS_PACKET_DROPPED = 42, PROCESS_DESCRIPTOR = 43, THREAD_DESCRIPTOR = 44,
       SYSTEM_INFO = 45, TIMESTAMP_CLOCK_ID = 58, PACKET_DEFAULTS = 59, TRACK_DESCRIPTOR = 60, SERVICE_EVENT = 69,
       EXTENSION_DESCRIPTOR = 72, TRACE_UUID = 89 };
/* clang-format on */
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };

typedef struct {
    uint64_t stamp, clock, sequence, flags, other;
    bool has_stamp, follows_loss;
    tmill__unpack event, snapshot, defaults, thread; /* each has no `at` if it is absent */
    bool interns;
} packet_parts;

void tmill__skip_perfetto_packet(perfetto_reader *self, const char *what) {
    tmill__warn(&self->source->trace->diagnostics, TMILL_WARN_NOT_READ, 1, self->source->number, self->offset,
                "%s, at byte %" PRIu64, what, self->offset);
}

/* A repeated number comes as a field for each, or packed into one. */
void tmill__add_repeated(perfetto_reader *self, tmill__words *list, const proto_field *field, bool fixed) {
    tmill__unpack in = field->bytes;
    if (!field->is_sized) perfetto_check(self, TMILL_PUSH(*list, field->value));
    in.bad |= fixed && tmill__unpack_left(&in) % sizeof(uint64_t);
    while (in.at < in.end && !in.bad) {
        uint64_t value = fixed ? tmill__load_le64(in.at) : tmill__take_varint(&in);
        if (fixed) in.at += sizeof value;
        perfetto_check(self, TMILL_PUSH(*list, value));
    }
    self->bad |= in.bad;
}

static packet_parts split_packet(perfetto_reader *self, tmill__unpack in) {
    packet_parts parts = {0};
    for (proto_field field; proto_next(&in, &field, &self->bad);) {
        switch (field.number) {
        case TIMESTAMP: parts.stamp = field.value, parts.has_stamp = true; break;
        case TIMESTAMP_CLOCK_ID: parts.clock = field.value; break;
        case SEQUENCE_ID: parts.sequence = (uint32_t)field.value; break;
        case SEQUENCE_FLAGS: parts.flags |= field.value; break;
        case INCREMENTAL_STATE_CLEARED: parts.flags |= field.value ? STATE_CLEARED : 0; break;
        case PREVIOUS_PACKET_DROPPED: parts.follows_loss = field.value; break;
        case TRACK_EVENT: parts.event = field.bytes; break;
        case CLOCK_SNAPSHOT: parts.snapshot = field.bytes; break;
        case PACKET_DEFAULTS: parts.defaults = field.bytes; break;
        case THREAD_DESCRIPTOR: parts.thread = field.bytes; break;
        case INTERNED_DATA: parts.interns = true; break;
        /* The first pass has read these two, and the others are about the tracing itself. */
        case TRACK_DESCRIPTOR:
        case PROCESS_DESCRIPTOR:
        case TRACE_CONFIG:
        case TRACE_STATS:
        case SYNCHRONIZATION_MARKER:
        case SYSTEM_INFO:
        case SERVICE_EVENT:
        case EXTENSION_DESCRIPTOR:
        case TRACE_UUID: break;
        default: parts.other = field.is_sized ? field.number : parts.other;
        }
    }
    return parts;
}

static void read_descriptors(perfetto_reader *self, tmill__unpack in) {
    for (proto_field field; proto_next(&in, &field, &self->bad);) {
        if (field.number == TRACK_DESCRIPTOR) tmill__describe_perfetto_track(self, field.bytes);
        if (field.number == PROCESS_DESCRIPTOR)
            tmill__describe_perfetto_process(self, field.bytes, &(perfetto_track){0});
    }
}

void tmill__preview_perfetto_packet(perfetto_reader *self, tmill__unpack packet) {
    packet_parts parts = split_packet(self, packet);
    if (self->bad || parts.event.at) return;
    if (parts.snapshot.at) tmill__read_clock_snapshot(self, parts.sequence, parts.snapshot, true);
    read_descriptors(self, packet);
}

static void forget_state(perfetto_sequence *sequence) {
    for (size_t i = 0; i < PERFETTO_TABLES; i++) tmill__map_free(&sequence->interned[i]);
    for (size_t i = 0; i < TMILL_COUNT(sequence->counter_tracks); i++) free(sequence->counter_tracks[i].at);
    *sequence = (perfetto_sequence){sequence->id, .has_thread = sequence->has_thread, .pid = sequence->pid,
                                    .tid = sequence->tid, .microseconds = sequence->microseconds};
}

static perfetto_sequence *find_sequence(perfetto_reader *self, uint64_t id) {
    uint32_t index = tmill__map_get(&self->sequence_ids, id);
    if (index != TMILL_ABSENT) return &self->sequences.at[index];
    index = (uint32_t)self->sequences.count;
    bool ok =
        TMILL_PUSH(self->sequences, (perfetto_sequence){.id = id}) && tmill__map_put(&self->sequence_ids, id, index);
    return perfetto_check(self, ok) ? &self->sequences.at[index] : NULL;
}

static void intern(perfetto_reader *self, perfetto_sequence *sequence, tmill__unpack in) {
    enum { EVENT_CATEGORIES = 1, DEBUG_ANNOTATION_NAMES = 3, DEBUG_ANNOTATION_STRING_VALUES = 29, IID = 1, TEXT = 2 };
    for (proto_field entry, field; proto_next(&in, &entry, &self->bad);) {
        if (entry.number > DEBUG_ANNOTATION_NAMES && entry.number != DEBUG_ANNOTATION_STRING_VALUES) continue;
        size_t table = entry.number > DEBUG_ANNOTATION_NAMES ? PERFETTO_TEXTS : entry.number - EVENT_CATEGORIES;
        tmill__unpack text = tmill__unpack_of("", 0);
        uint64_t id = 0;
        while (proto_next(&entry.bytes, &field, &self->bad)) {
            if (field.number == IID) id = field.value;
            if (field.number == TEXT) text = field.bytes;
        }
        uint32_t string = perfetto_string(self, text);
        if (self->source->status == TMILL_OK)
            perfetto_check(self, tmill__map_put(&sequence->interned[table], id, string));
    }
}

static void set_defaults(perfetto_reader *self, perfetto_sequence *sequence, tmill__unpack in) {
    enum {
        TRACK_EVENT_DEFAULTS = 11,
        EVENT_TRACK_UUID = 11,
        EXTRA_COUNTER_TRACKS = 31,
        EXTRA_DOUBLE_COUNTER_TRACKS = 45
    };
    tmill__words *tracks = sequence->counter_tracks;
    sequence->clock = tracks[PERFETTO_INTEGERS].count = tracks[PERFETTO_REALS].count = 0;
    sequence->has_track = false;
    for (proto_field outer, field; proto_next(&in, &outer, &self->bad);) {
        if (outer.number == TIMESTAMP_CLOCK_ID) sequence->clock = outer.value;
        while (outer.number == TRACK_EVENT_DEFAULTS && proto_next(&outer.bytes, &field, &self->bad)) {
            if (field.number == EVENT_TRACK_UUID) sequence->track = field.value, sequence->has_track = true;
            if (field.number == EXTRA_COUNTER_TRACKS)
                tmill__add_repeated(self, &tracks[PERFETTO_INTEGERS], &field, false);
            if (field.number == EXTRA_DOUBLE_COUNTER_TRACKS)
                tmill__add_repeated(self, &tracks[PERFETTO_REALS], &field, false);
        }
    }
}

static void set_thread(perfetto_reader *self, perfetto_sequence *sequence, tmill__unpack in) {
    enum { REFERENCE_TIMESTAMP_US = 6 };
    perfetto_track thread = {0};
    tmill__describe_perfetto_thread(self, in, &thread);
    sequence->has_thread = true, sequence->pid = thread.pid, sequence->tid = thread.tid;
    for (proto_field field; proto_next(&in, &field, &self->bad);)
        if (field.number == REFERENCE_TIMESTAMP_US) sequence->microseconds = field.value;
}

void tmill__read_perfetto_packet(perfetto_reader *self, tmill__unpack packet) {
    packet_parts parts = split_packet(self, packet);
    perfetto_sequence *sequence = self->bad ? NULL : find_sequence(self, parts.sequence);
    if (!sequence) return;
    if (parts.flags & STATE_CLEARED) {
        forget_state(sequence);
        sequence->is_valid = true;
        sequence->generation = ++self->generations;
    } else if (parts.follows_loss) {
        sequence->is_valid = false;
    }
    if (parts.defaults.at) set_defaults(self, sequence, parts.defaults);
    for (proto_field field; parts.interns && proto_next(&packet, &field, &self->bad);)
        if (field.number == INTERNED_DATA) intern(self, sequence, field.bytes);
    if (parts.snapshot.at) tmill__read_clock_snapshot(self, sequence->id, parts.snapshot, false);
    if (parts.thread.at) set_thread(self, sequence, parts.thread);

    /* The stamp of every packet moves an incremental clock on. */
    int64_t time = 0;
    uint64_t clock = parts.clock ? parts.clock : sequence->clock;
    bool timed =
        parts.has_stamp && !parts.snapshot.at && tmill__perfetto_time(self, sequence->id, clock, parts.stamp, &time);
    if (!parts.event.at) {
        char what[64];
        if (!parts.other) return;
        snprintf(what, sizeof what, "a packet with field %" PRIu64 " of TracePacket", parts.other);
        tmill__skip_perfetto_packet(self, what);
    } else if (parts.flags & NEEDS_STATE && !sequence->is_valid) {
        tmill__skip_perfetto_packet(self, "an event that depends on packets which the tracer lost");
    } else if (parts.has_stamp && !timed) {
        tmill__skip_perfetto_packet(self, "an event whose time is negative, or on a clock that no snapshot gives");
    } else {
        tmill__read_track_event(self, sequence, parts.event, timed ? &time : NULL);
    }
}

void tmill__free_perfetto_reader(perfetto_reader *self) {
    for (size_t i = 0; i < self->sequences.count; i++) forget_state(&self->sequences.at[i]);
    for (size_t i = 0; i < self->clocks.count; i++) free(self->clocks.at[i].readings.at);
    for (size_t i = 0; i < TMILL_COUNT(self->counter_tracks); i++) {
        free(self->counter_tracks[i].at);
        free(self->counter_values[i].at);
    }
    tmill__map_free(&self->track_ids);
    tmill__map_free(&self->sequence_ids);
    tmill__map_free(&self->clock_ids);
    tmill__map_free(&self->known_ends);
    free(self->tracks.at);
    free(self->sequences.at);
    free(self->clocks.at);
    free(self->arguments.at);
    free(self->flows.at);
    free(self->ended_flows.at);
    free(self->text.at);
}
