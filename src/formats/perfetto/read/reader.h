/* What the files of the Perfetto reader share. file.c cuts a file into packets and goes through them twice, since a
 * track may be described after its events. The first pass collects the tracks (tracks.c). The second follows the state
 * of each writer's sequence (packets.c) and the clocks (clocks.c), and imports the events (events.c). */
#ifndef TMILL_FORMATS_PERFETTO_READ_READER_H
#define TMILL_FORMATS_PERFETTO_READ_READER_H

#include "base/unpack.h"
#include "formats/common/import/gpu.h"

/* A field of a protobuf message. A number has no bytes, and a sized field has the value 0. */
typedef struct proto_field {
    uint64_t number, value;
    tmill__unpack bytes;
    bool is_sized;
} proto_field;

/* False at the end of the message, and where it is malformed, which sets *bad. */
static inline bool proto_next(tmill__unpack *in, proto_field *field, bool *bad) {
    if (in->at == in->end) return false;
    uint64_t tag = tmill__take_varint(in), type = tag & 7;
    size_t fixed = type == 1 ? 8 : type == 5 ? 4 : 0;
    *field = (proto_field){tag >> 3, 0, {in->at, in->at, false}, type == 2};
    if (type == 0) {
        field->value = tmill__take_varint(in);
    } else if (type == 2) {
        field->bytes = tmill__take_sized(in);
    } else if (fixed && fixed <= tmill__unpack_left(in)) {
        field->value = fixed == 8 ? tmill__load_le64(in->at) : tmill__load_le32(in->at);
        in->at += fixed;
    } else {
        in->bad = true;
    }
    in->bad |= !field->number;
    *bad |= in->bad;
    return !in->bad;
}

typedef struct perfetto_track {
    uint64_t parent;
    uint32_t name, unit; /* strings, or TMILL_NONE32 */
    uint32_t imported;   /* the importer's track plus 1, once it is used */
    int64_t pid, tid;
    bool is_process, is_thread, is_incremental;
    int64_t multiplier;
    uint64_t total, generation; /* an incremental counter's sum, and the state of a sequence in which that holds */
    double real_total;
} perfetto_track;

/* A clock's readings in the snapshots, in nanoseconds, each with the trace's time then. */
typedef struct perfetto_reading {
    int64_t own, trace;
} perfetto_reading;

typedef struct perfetto_clock {
    TMILL_ARRAY(perfetto_reading) readings;
    uint64_t unit, latest;
    bool is_incremental;
} perfetto_clock;

enum { PERFETTO_CATEGORIES, PERFETTO_NAMES, PERFETTO_ARGUMENT_NAMES, PERFETTO_TEXTS, PERFETTO_TABLES };
enum { PERFETTO_INTEGERS, PERFETTO_REALS };

/* What one writer has said since it last cleared its state. */
typedef struct perfetto_sequence {
    uint64_t id, generation;
    bool is_valid;
    tmill__map interned[PERFETTO_TABLES];
    uint64_t clock, track;
    bool has_track;
    tmill__words counter_tracks[2];

    /* Older writers describe their thread here, and count microseconds from event to event. */
    bool has_thread;
    int64_t pid, tid;
    uint64_t microseconds;
} perfetto_sequence;

typedef struct perfetto_argument {
    uint32_t name, type;
    uint64_t value;
} perfetto_argument;

typedef struct perfetto_reader {
    tmill__source *source;
    tmill__gpu_importer gpu;
    uint64_t offset; /* of the packet */
    bool bad;        /* the packet is malformed */

    tmill__map track_ids, sequence_ids, clock_ids;
    TMILL_ARRAY(perfetto_track) tracks;
    TMILL_ARRAY(perfetto_sequence) sequences;
    TMILL_ARRAY(perfetto_clock) clocks;
    uint64_t trace_clock, generations;
    tmill__map known_ends; /* how many ends to pass over, by a hash of their track and time */

    /* These hold the parts of one event. */
    TMILL_ARRAY(perfetto_argument) arguments;
    tmill__words flows, ended_flows, counter_tracks[2], counter_values[2];
    tmill__buffer text;
} perfetto_reader;

/* Notes that memory ran out unless `ok`, and returns that. */
static inline bool perfetto_check(perfetto_reader *self, bool ok) {
    if (!ok && self->source->status == TMILL_OK) self->source->status = tmill__no_memory(self->source->err);
    return ok;
}

static inline uint32_t perfetto_string(perfetto_reader *self, tmill__unpack bytes) {
    return tmill__import_string(self->source, (const char *)bytes.at, tmill__unpack_left(&bytes));
}

/* packets.c */
void tmill__preview_perfetto_packet(perfetto_reader *self, tmill__unpack packet);
void tmill__read_perfetto_packet(perfetto_reader *self, tmill__unpack packet);
void tmill__skip_perfetto_packet(perfetto_reader *self, const char *what);
void tmill__add_repeated(perfetto_reader *self, tmill__words *list, const proto_field *field, bool fixed);
void tmill__free_perfetto_reader(perfetto_reader *self);

/* tracks.c. A track is its index in `tracks`, or TMILL_ABSENT when memory has run out. */
void tmill__describe_perfetto_track(perfetto_reader *self, tmill__unpack descriptor);
void tmill__describe_perfetto_process(perfetto_reader *self, tmill__unpack descriptor, perfetto_track *track);
void tmill__describe_perfetto_thread(perfetto_reader *self, tmill__unpack descriptor, perfetto_track *track);
uint32_t tmill__find_perfetto_track(perfetto_reader *self, uint64_t uuid);
uint32_t tmill__perfetto_process_of(perfetto_reader *self, uint64_t uuid);
uint32_t tmill__import_perfetto_track(perfetto_reader *self, uint64_t uuid);
void tmill__import_perfetto_sample(perfetto_reader *self, const perfetto_sequence *sequence, uint64_t uuid,
                                   int64_t time, bool real, uint64_t bits);

/* clocks.c. A preview keeps only the first reading of each global clock, for the events that come before it. */
enum { PERFETTO_MONOTONIC = 3, PERFETTO_BOOTTIME = 6 };
void tmill__read_clock_snapshot(perfetto_reader *self, uint64_t sequence, tmill__unpack snapshot, bool preview);
bool tmill__perfetto_time(perfetto_reader *self, uint64_t sequence, uint64_t clock, uint64_t stamp, int64_t *time);

/* events.c. `time` is NULL if the packet has none. */
void tmill__read_track_event(perfetto_reader *self, perfetto_sequence *sequence, tmill__unpack event,
                             const int64_t *time);

#endif
