/* A trace's definitions and markers: kept in stored order, and found by id. All zeros is an empty set.
 * Once filled, any thread may read it. */
#ifndef TMILL_MODEL_DEFS_H
#define TMILL_MODEL_DEFS_H

#include "base/buffer.h"
#include "base/map.h"
#include "model/limits.h"
#include "model/records.h"

typedef struct tmill__definition {
    uint8_t kind;
    size_t word;
} tmill__definition;

typedef struct tmill__defs {
    TMILL_ARRAY(tmill__definition) list;
    tmill__words words;
    tmill__buffer text;
    tmill__id_map by_id[TMILL_SPACE_COUNT]; /* to the place in `list` */
    uint64_t paradigm_names[256];           /* by paradigm: the string of its first definition plus 1, or 0 */
    size_t locations;                       /* among `list` */
    uint64_t most_bytes;                    /* for a reader of compressed files to set; 0 for no bound */
    bool failed;                            /* memory ran out during an addition, or it was refused */
    const char *refusal;                    /* the first limit that was passed, in words; or NULL */
} tmill__defs;

/* Makes the set fail for passing a limit. Opening the trace then reports that, whatever its reader returns. */
void tmill__defs_refuse(tmill__defs *defs, const char *refusal);

/* Stores text for a TEXT field, and returns the field's value. */
uint64_t tmill__defs_add_text(tmill__defs *defs, const char *text, size_t size);

/* Appends a copy of a record. Of two with one id the first is found, except that a group of type COMM_LOCATIONS gives
 * way: EZTrace uses one id for that and for the world's group. */
void tmill__defs_add(tmill__defs *defs, unsigned kind, const void *record);
void tmill__defs_free(tmill__defs *defs);

static inline const char *tmill__defs_text(const tmill__defs *defs, uint64_t field) { return defs->text.at + field; }

static inline const void *tmill__defs_at(const tmill__defs *defs, size_t place) {
    return defs->words.at + defs->list.at[place].word;
}

/* The place in `list` of an id's definition, or TMILL_ABSENT. */
static inline uint32_t tmill__defs_place(const tmill__defs *defs, tmill__meaning space, uint64_t id) {
    return tmill__id_map_get(&defs->by_id[space], id);
}

/* The record with this id, if it is of this kind; otherwise NULL. */
static inline const void *tmill__defs_find(const tmill__defs *defs, unsigned kind, uint64_t id) {
    uint32_t place = tmill__defs_place(defs, tmill__definitions[kind].fields[0].meaning, id);
    return place != TMILL_ABSENT && defs->list.at[place].kind == kind ? tmill__defs_at(defs, place) : NULL;
}

/* The next record of a kind at or after *place, which then moves past it; NULL after the last. */
const void *tmill__defs_next(const tmill__defs *defs, unsigned kind, size_t *place);

/* The same, passing over those whose id was defined before. */
const void *tmill__defs_next_distinct(const tmill__defs *defs, unsigned kind, size_t *place);

/* Defines a location that has events, unless it is defined. */
void tmill__add_missing_location(tmill__defs *defs, uint64_t id);

/* NULL if the string is not defined. */
const char *tmill__defs_string(const tmill__defs *defs, uint64_t id);

/* The class of a metric, which may be an instance; or NULL. */
const tmill__def_metric_class *tmill__defs_metric_class(const tmill__defs *defs, uint64_t metric);

#endif
