/* A trace as tracks of slices, instants and counters, and the two encodings that Perfetto reads them in.
 * Times are nanoseconds and never negative. */
#ifndef TMILL_FORMATS_PERFETTO_TIMELINE_H
#define TMILL_FORMATS_PERFETTO_TIMELINE_H

#include "formats/common/lone_file.h"
#include "formats/common/texts.h"
#include "match/flows.h"

/* Perfetto holds 512 levels of slices, and an instant takes one below its call. */
enum { TMILL_DEEPEST_SLICE = 511 };

typedef struct tmill__timeline {
    const tmill__run *run;
    const struct tmill__encoding *encoding;
    tmill__lone_file file;
    tmill__flows *flows;
    tmill__buffer last; /* the encoded receives of tied flows, which end the file */
    uint32_t *pids;     /* by location: the tid of its process's first location */
    int64_t shift;      /* added to every time */
    int64_t earliest;   /* the earliest time before shifting, if negative; or 0 */
    tmill__losses losses;
} tmill__timeline;

static inline uint32_t tmill__tid(const tmill__location *location) { return (uint32_t)location->index + 1; }

/* Names and TEXT values are numbers in the encoder's `texts`. A LINE value is the content of the encoder's `line`. */
typedef enum {
    TMILL_ARGUMENT_SIGNED,
    TMILL_ARGUMENT_UNSIGNED,
    TMILL_ARGUMENT_REAL,
    TMILL_ARGUMENT_TEXT,
    TMILL_ARGUMENT_LINE
} tmill__argument_type;
typedef struct tmill__argument {
    uint32_t name;
    tmill__argument_type holds;
    uint64_t bits;
} tmill__argument;

typedef struct tmill__counter_track {
    uint32_t number; /* within its location */
    double factor, divisor;
    size_t at, size; /* the encoding's own bytes, in the track's `openings` */
} tmill__counter_track;

/* One location's state, which is handed from each of its tasks to the next. */
typedef struct tmill__timeline_track {
    TMILL_ARRAY(tmill__attribute) attributes; /* of the open calls' enters; each frame's `user` says how many */
    TMILL_ARRAY(tmill__counter_track) counters;
    tmill__map counter_of; /* metric << 8 | position */
    tmill__pool counter_names;
    tmill__buffer openings;
    tmill__buffer held; /* JSON of calls that have to follow their caller's */
    uint64_t held_end;
    uint64_t message_ends;
} tmill__timeline_track;

/* One thread's share of the work. */
typedef struct tmill__timeline_encoder {
    tmill__timeline *all;
    tmill__trace *trace;
    const tmill__location *location; /* NULL for what belongs to the whole trace */
    tmill__timeline_track *track;
    tmill__texts texts;
    tmill__buffer out, last, scratch, line;
    TMILL_ARRAY(tmill__argument) arguments; /* of the event being written */
    tmill__id_map name_uses;                /* how often each name is among them */
    tmill__losses losses;
    int64_t earliest;
    bool in_task, failed;

    /* These are for the encoding to use: each region's encoded bytes in `openings`, and what else it has interned. */
    tmill__id_map regions;
    tmill__buffer openings;
    tmill__map known;
    tmill__pool quoted;
    char thread[48];
    size_t thread_size;
} tmill__timeline_encoder;

/* Protobuf or JSON. Each call appends to the encoder's `out`, for its current location and `arguments`. */
typedef struct tmill__encoding {
    void (*start_file)(tmill__timeline_encoder *self);
    void (*add_process)(tmill__timeline_encoder *self, const char *name);
    void (*add_thread)(tmill__timeline_encoder *self, const char *name);
    void (*add_counter)(tmill__timeline_encoder *self, tmill__counter_track *counter, const char *name,
                        const char *unit);
    void (*switch_location)(tmill__timeline_encoder *self); /* called for each new location or task */

    /* `enter` may be NULL. The first `entered` arguments of a leave are those of the enter. */
    void (*enter)(tmill__timeline_encoder *self, const tmill__frame *frame);
    void (*leave)(tmill__timeline_encoder *self, const tmill__frame *frame, size_t depth, uint64_t time,
                  size_t entered);
    void (*instant)(tmill__timeline_encoder *self, uint64_t time, uint32_t name, uint64_t flow, bool ends_flow);
    void (*sample)(tmill__timeline_encoder *self, const tmill__counter_track *counter, uint64_t time, bool real,
                   uint64_t bits);
    void (*end_file)(tmill__buffer *out, const char *coverage);
} tmill__encoding;

/* How every protobuf file of ours starts: the packet that orders processes and threads. */
#define TMILL_PERFETTO_START "\x0a\x0d\x50\x01\xe2\x03\x08\x98\x01\x01\xa0\x01\x01"
#define TMILL_CHROME_START "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["

extern const tmill__encoding tmill__perfetto_protobuf, tmill__perfetto_json;

/* The paradigm of a region, as a text; TMILL_ABSENT if it has none. */
uint32_t tmill__region_category(tmill__timeline_encoder *self, uint32_t region);

/* arguments.c. The first two gather arguments. The third adds a number to each name that the event has twice. */
void tmill__add_attribute_arguments(tmill__timeline_encoder *self, const tmill__attribute *attributes, size_t count);
void tmill__add_field_arguments(tmill__timeline_encoder *self, const tmill__record *record, const uint64_t *words);
void tmill__make_arguments_distinct(tmill__timeline_encoder *self);

/* tracks.c */
void tmill__timeline_add_tracks(tmill__timeline_encoder *self);
void tmill__timeline_add_markers(tmill__timeline_encoder *self);
void tmill__timeline_add_samples(tmill__timeline_encoder *self, const tmill__ev_metric *sample, uint64_t time);

/* events.c */
tmill_status tmill__timeline_add_batch(tmill__timeline_encoder *self, tmill__location_state *location_state,
                                       tmill__batch *batch, tmill_error *err);
void tmill__timeline_close_calls(tmill__timeline_encoder *self, const tmill__location_state *location_state);

static inline void tmill__timeline_switch_to(tmill__timeline_encoder *self, const tmill__location *location) {
    if (self->in_task && self->location == location) return;
    self->location = location;
    self->all->encoding->switch_location(self);
    self->in_task = true;
}

/* Converts ticks to the nanoseconds that are written, and tracks the earliest, since none may be negative. */
static inline uint64_t tmill__timeline_time(tmill__timeline_encoder *self, uint64_t ticks) {
    int64_t time = tmill__time_ns(&self->trace->clock, ticks);
    self->earliest = TMILL_MIN(self->earliest, time);
    return (uint64_t)(time + self->all->shift);
}

#endif
