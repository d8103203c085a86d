/* What the importer's files share. source.c gathers a file's events, queue.c sorts them, lanes.c lays them out as
 * locations, define.c joins the sources' definitions, and cursor.c turns the stored events into batches.
 *
 * From when it is added until it is decoded, an event is a payload of varints: its kind, its region, name or counter,
 * the fields of its kind, the number of its attributes, and an id and a value for each. */
#ifndef TMILL_FORMATS_COMMON_IMPORT_STATE_H
#define TMILL_FORMATS_COMMON_IMPORT_STATE_H

#include "base/spool.h"
#include "formats/common/import/import.h"

/* The kinds of payload, and their fields. */
enum {
    IMPORT_ENTER,            /* also a whole call, until it is on its lane */
    IMPORT_LEAVE,            /* has no attributes, nor their number */
    IMPORT_INSTANT,          /* none */
    IMPORT_SAMPLE,           /* the value */
    IMPORT_HALF_BEGIN,       /* the key */
    IMPORT_HALF_END,         /* the key */
    IMPORT_COLLECTIVE,       /* a whole call: the fields of IMPORT_COLLECTIVE_END */
    IMPORT_COLLECTIVE_BEGIN, /* none */
    IMPORT_COLLECTIVE_END    /* the communicator, the operation, and the bytes sent and received */
};
enum { IMPORT_COLLECTIVE_FIELDS = 4 };

typedef struct import_item {
    int64_t start;
    uint64_t length;
    uint32_t payload, size; /* where it is in the source's payloads */
} import_item;

/* Items on their way into order: the latest in memory, and the earlier ones in the spool as sorted runs. */
typedef struct import_queue {
    TMILL_ARRAY(import_item) held;
    tmill__extents runs;
    enum { IMPORT_AS_ADDED, IMPORT_LONGEST_FIRST, IMPORT_EMPTY_FIRST } ties; /* the order of items with one start */
} import_queue;

typedef struct import_track {
    uint32_t owner, name;
    tmill__track_kind kind;
    int64_t number;
    import_queue items, halves;
} import_track;

typedef struct import_owner {
    int64_t number;
    uint32_t process; /* of a device; a process has its own id here */
    uint32_t name, rank;
    uint64_t events;
    uint32_t group; /* its id in the trace plus 1, once it is defined */
} import_owner;

/* Each chunk holds events as the time since the one before, or since 0, and a payload. */
typedef struct import_lane {
    struct import_source *source;
    uint32_t track, number; /* the number counts from 0 on its track */
    uint64_t events;
    tmill__extents chunks;
} import_lane;

/* A region, an attribute or a counter. The bytes of this struct are its key in a pool. */
typedef struct import_name {
    uint32_t name, detail; /* the detail is a category or a unit */
    uint16_t space, paradigm;
    uint32_t type; /* or role */
} import_name;

typedef struct import_value {
    uint32_t attribute;
    uint64_t value;
} import_value;

typedef struct import_source {
    tmill__source public;
    tmill__spool *spool;
    tmill_error error;
    uint64_t bytes;

    tmill__pool strings, names, owner_keys, track_keys;
    TMILL_ARRAY(import_owner) owners;
    TMILL_ARRAY(import_track) tracks;
    tmill__map communicators; /* a process's or device's id << 32 | the name of one that it uses */

    TMILL_ARRAY(import_value) values;  /* for the next event */
    TMILL_ARRAY(uint32_t) value_place; /* by attribute: where it last was in `values` */
    tmill__buffer payloads;
    size_t held_items;
    int64_t first, last;    /* first is above last while there is no event */
    int64_t first_not_zero; /* of the starts and ends; INT64_MAX while there is none */

    TMILL_ARRAY(import_lane) lanes;

    /* The trace's ids for the source's, and what makes a time a tick. */
    uint32_t *string_ids;
    struct import_id {
        uint32_t id, type;
    } * name_ids;
    tmill__map communicator_ids; /* by name */
    uint64_t tick_of_zero;
} import_source;

typedef struct import_trace {
    tmill__spool spool;
    tmill__pool paths;
    TMILL_ARRAY(import_source) sources;
    TMILL_ARRAY(const import_lane *) locations; /* by id */
} import_trace;

/* Notes that memory ran out unless `ok`, and returns whether the source is still sound. */
static inline bool import_check(import_source *self, bool ok) {
    if (!ok && self->public.status == TMILL_OK) self->public.status = tmill__no_memory(self->public.err);
    return ok && self->public.status == TMILL_OK;
}

/* source.c */
void tmill__start_source(import_source *self);
void tmill__free_source_names(import_source *self);
void tmill__free_source(import_source *self);

/* queue.c. Moves all held items into runs. */
void tmill__spill_queues(import_source *self);

/* Calls `take` for the items of the runs in order, and then forgets the runs. */
typedef void import_take(void *context, int64_t start, uint64_t length, tmill__unpack payload);
void tmill__drain_queue(import_source *self, tmill__extents *runs, unsigned ties, import_take *take, void *context);

/* halves.c. Turns a track's begins and ends into calls. */
void tmill__pair_halves(import_source *self, uint32_t track);

/* lanes.c. Turns a track's items into lanes. */
void tmill__lay_out_track(import_source *self, uint32_t track);

/* define.c */
tmill_status tmill__define_imported(tmill__trace *trace, import_trace *self, tmill_error *err);

#endif
