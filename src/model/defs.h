/* A trace's definitions and markers: kept in stored order, and found by id. A zeroed struct is an empty set.
 * Once it is filled, any thread may read it. Readers fill it through formats/common/builder.h, unless their format
 * stores these very records. */
#ifndef TMILL_MODEL_DEFS_H
#define TMILL_MODEL_DEFS_H

#include "base/buffer.h"
#include "base/map.h"
#include "model/limits.h"
#include "model/records.h"

typedef struct tmill__definition {
    uint8_t kind;
    size_t word; /* where its record starts in `words` */
} tmill__definition;

typedef struct tmill__defs {
    TMILL_ARRAY(tmill__definition) list;
    tmill__words words;
    tmill__buffer text;
    tmill__id_map by_id[TMILL_SPACE_COUNT]; /* from an id to its index in `list` */
    uint64_t paradigm_names[256];           /* by paradigm: the id of its name plus 1, or 0 if undefined */
    size_t locations;                       /* how many locations are in `list` */
    uint64_t most_bytes;                    /* a limit that readers of compressed files set; 0 for none */
    bool failed;                            /* memory ran out during an addition, or it was refused */
    const char *refusal;                    /* the first limit that was passed, in words; or NULL */
} tmill__defs;

/* Marks the set as past a limit. Opening the trace then fails with `refusal`, whatever its reader returns. */
void tmill__defs_refuse(tmill__defs *defs, const char *refusal);

/* Stores text for a TEXT field, and returns the field's value. */
uint64_t tmill__defs_add_text(tmill__defs *defs, const char *text, size_t size);

/* Appends a copy of a record. If two records have one id, lookups find the first. The exception is a group of type
 * COMM_LOCATIONS, which a later group replaces, because EZTrace gives the same id to the group of MPI_COMM_WORLD. */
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

/* Like tmill__defs_next(), but it skips records that a lookup of their id would not find. */
const void *tmill__defs_next_distinct(const tmill__defs *defs, unsigned kind, size_t *place);

/* Makes up a nameless thread for a location that has events but no definition. */
void tmill__add_missing_location(tmill__defs *defs, uint64_t id);

/* The text of a string, or NULL if it is not defined. */
const char *tmill__defs_string(const tmill__defs *defs, uint64_t id);

/* The class of `metric`, which is the id of a class or of an instance; NULL if it is not defined. */
const tmill__def_metric_class *tmill__defs_metric_class(const tmill__defs *defs, uint64_t metric);

#endif
