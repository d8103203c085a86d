/* A part: the file that one process of a run records into the run's folder. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_PART_H
#define TMILL_FORMATS_TMILL_CONTAINER_PART_H

#include "base/unpack.h"

#define TMILL_PART_EXTENSION ".tmill-part"

/* The payload of the PART section, but for `traced`. */
typedef struct tmill__part {
    bool own_ids;
    bool traced;                 /* for the writer, which then adds the TRCD section */
    uint32_t process, processes; /* `processes` is 0 if it was not known */
} tmill__part;

static inline void tmill__add_part(const tmill__part *part, tmill__buffer *out) {
    tmill__buffer_varint(out, part->own_ids);
    tmill__buffer_varint(out, part->process);
    tmill__buffer_varint(out, part->processes);
}

static inline bool tmill__take_part(tmill__unpack *in, tmill__part *part) {
    part->own_ids = tmill__take_at_most(in, 1);
    part->process = (uint32_t)tmill__take_at_most(in, UINT32_MAX - 1);
    part->processes = (uint32_t)tmill__take_at_most(in, UINT32_MAX);
    return !in->bad && (!part->processes || part->process < part->processes);
}

#endif
