/* The tuned path of the reader: sound events in little-endian order. */
#ifndef TMILL_FORMATS_OTF2_QUICK_H
#define TMILL_FORMATS_OTF2_QUICK_H

#include "model/mapping.h"

/* Fields are read before their record is checked, so this many bytes after `end` must be readable. */
enum { OTF2_QUICK_SLACK = 16 + 9 * TMILL_MAX_FIELDS };

/* Adds events from `at` on, with their ids mapped and their times as stored. Returns where it stopped: at any other
 * record, near `end`, or when the batch is full. *time is the last timestamp. */
const uint8_t *tmill__otf2_decode_quickly(const uint8_t *at, const uint8_t *end, uint64_t *time,
                                          const tmill__mapping *mapping, tmill__batch *batch);

#endif
