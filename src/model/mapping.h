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
    struct {
        tmill__id_map places; /* local id -> place in `global` */
        tmill__words global;
    } tables[TMILL_MAPPED_SPACES];
    unsigned mapped_spaces;                   /* one bit each */
    TMILL_ARRAY(tmill__clock_offset) offsets; /* by rising time */
} tmill__mapping;

/* False when memory runs out. */
bool tmill__mapping_add(tmill__mapping *mapping, tmill__meaning space, uint64_t local, uint64_t global);
void tmill__mapping_apply(const tmill__mapping *mapping, tmill__batch *batch);
uint64_t tmill__mapping_id(const tmill__mapping *mapping, tmill__meaning space, uint64_t id);
uint64_t tmill__mapping_time(const tmill__mapping *mapping, uint64_t time);
void tmill__mapping_free(tmill__mapping *mapping);

#endif
