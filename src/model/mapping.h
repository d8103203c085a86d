/* What turns one location's own ids and clock into the trace's: mapping tables and clock offsets.
 * All zeros changes nothing. */
#ifndef TMILL_MODEL_MAPPING_H
#define TMILL_MODEL_MAPPING_H

#include "base/map.h"
#include "model/batch.h"

typedef struct tmill__clock_offset {
    uint64_t time;
    int64_t offset;
} tmill__clock_offset;

typedef struct tmill__mapping {
    /* For a space of 32-bit ids, `places` holds ~(local ^ global). TMILL_ABSENT then means "unchanged", so a lookup
     * needs no test. Locations have 64-bit ids: for them it holds the place of the global id in `global`. */
    struct {
        tmill__id_map places;
        tmill__words global;
    } tables[TMILL_MAPPED_SPACES];
    unsigned mapped_spaces;                   /* one bit each */
    TMILL_ARRAY(tmill__clock_offset) offsets; /* by rising time */
} tmill__mapping;

/* False when memory runs out. */
bool tmill__mapping_add(tmill__mapping *mapping, tmill__meaning space, uint64_t local, uint64_t global);

static inline uint32_t tmill__mapped_id32(const tmill__id_map *table, uint32_t id) {
    if (TMILL_LIKELY(id < table->small_count)) return id ^ ~table->small[id];
    return TMILL_LIKELY(!table->large.slots) ? id : id ^ ~tmill__map_get(&table->large, id);
}

/* The global id. `space` may be any meaning; what is not mapped stays as it is. */
static inline uint64_t tmill__mapping_id(const tmill__mapping *mapping, tmill__meaning space, uint64_t id) {
    if ((unsigned)space >= TMILL_MAPPED_SPACES) return id;
    const tmill__id_map *table = &mapping->tables[space].places;
    if (space != TMILL_IS_LOCATION) return id > UINT32_MAX ? id : tmill__mapped_id32(table, (uint32_t)id);
    const uint32_t place = tmill__id_map_get(table, id);
    return place == TMILL_ABSENT ? id : mapping->tables[space].global.at[place];
}

/* Maps a batch's ids and corrects its times. */
void tmill__mapping_apply(const tmill__mapping *mapping, tmill__batch *batch);

/* The two halves of that, for a reader that maps each event's ids as it decodes the event. */
void tmill__mapping_fields(const tmill__mapping *mapping, unsigned kind, uint64_t *words);
void tmill__mapping_correct_times(const tmill__mapping *mapping, tmill__batch *batch);

uint64_t tmill__mapping_time(const tmill__mapping *mapping, uint64_t time);
void tmill__mapping_free(tmill__mapping *mapping);

#endif
