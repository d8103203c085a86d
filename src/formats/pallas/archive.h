/* What the parts of the Pallas reader share. */
#ifndef TMILL_FORMATS_PALLAS_ARCHIVE_H
#define TMILL_FORMATS_PALLAS_ARCHIVE_H

#include "engine/trace.h"
#include "formats/pallas/with_sz.h"
#include "formats/pallas/with_zfp.h"

enum { PALLAS_PLAIN, PALLAS_ZSTD, PALLAS_HISTOGRAM, PALLAS_SZ, PALLAS_ZFP, PALLAS_ZSTD_HISTOGRAM };
enum { PALLAS_ABI_WITH_MAPS = 20 };

/* A scope is where an id has its meaning: the main file, or an archive, which is numbered by its place plus 1. */
enum { PALLAS_MAIN_SCOPE = 0 };

static inline uint64_t tmill__pallas_key(uint64_t scope, uint64_t id) { return scope << 32 | id; }

typedef struct tmill__pallas_thread {
    uint32_t scope, archive, id, name; /* as stored */
    uint32_t name_scope;
    uint64_t events; /* TMILL_NONE64 if they cannot be counted */
    uint64_t estimated_bytes, bytes, last_time;
    tmill__stamp grammar_stamp, times_stamp;
} tmill__pallas_thread;

typedef struct tmill__pallas_trace {
    tmill__path folder; /* empty, or with a final slash */
    unsigned abi, compression;
    bool masked;
    tmill__zfp *zfp;
    TMILL_ARRAY(tmill__pallas_thread) threads;
    tmill__map thread_of;                    /* location -> place in `threads` */
    tmill__map renamed[TMILL_MAPPED_SPACES]; /* key -> the model's id, where that is not the stored one */
} tmill__pallas_trace;

/* The model's id for a stored one. */
static inline uint64_t tmill__pallas_id(const tmill__pallas_trace *pallas, uint32_t scope, tmill__meaning space,
                                        uint64_t id) {
    if ((unsigned)space >= TMILL_MAPPED_SPACES) return id;
    uint32_t renamed = tmill__map_get(&pallas->renamed[space], tmill__pallas_key(scope, id));
    return renamed == TMILL_ABSENT ? id : renamed;
}

/* tables.c: the definitions of all files, as the model's records with the ids that are stored. A location group's
 * parent stands in `creating_location_group`. It starts zeroed. */
typedef struct tmill__pallas_tables {
    tmill__defs defs;
    TMILL_ARRAY(uint32_t) scopes;   /* by place in `defs` */
    TMILL_ARRAY(uint32_t) archives; /* their ids, by scope less 1 */
} tmill__pallas_tables;

void tmill__pallas_read_tables(tmill__pallas_tables *tables, uint32_t scope, tmill__pallas_input *in);
bool tmill__pallas_keep(tmill__pallas_tables *tables, uint32_t scope, unsigned kind, const void *record);

/* definitions.c: gives the trace its definitions, from the tables and the threads. False when memory runs out. */
bool tmill__pallas_define(tmill__trace *trace, const tmill__pallas_tables *tables, const char *description);

/* records.c: appends the model's fields for a record, and returns its kind; 0 when memory runs out. */
unsigned tmill__pallas_record(const tmill__pallas_trace *pallas, uint32_t scope, uint64_t kind, const uint8_t *payload,
                              size_t size, tmill__words *out);

/* Reads the rest of an attribute list, after its occurrence, for the event that the batch gets next. */
void tmill__pallas_attributes(const tmill__trace *trace, uint32_t scope, tmill__pallas_input *in, tmill__batch *batch);

/* events.c */
tmill_status tmill__pallas_seek(tmill__trace *trace, const tmill__range *range, void **opaque, tmill_error *err);
tmill_status tmill__pallas_next(void *opaque, tmill__batch *batch, tmill_error *err);
void tmill__pallas_close_cursor(void *opaque);

#endif
