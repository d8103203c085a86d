/* OTF2's bytes: chunk headers, record frames and values. */
#ifndef TMILL_FORMATS_OTF2_WIRE_H
#define TMILL_FORMATS_OTF2_WIRE_H

#include "base/buffer.h"
#include "base/bytes.h"
#include "model/defs.h"

enum {
    OTF2_END_OF_CHUNK = 0,
    OTF2_END_OF_BUFFER = 1,
    OTF2_END_OF_FILE = 2,
    OTF2_CHUNK_HEADER = 3,
    OTF2_FIRST_RECORD = 5,
    OTF2_TIMESTAMP = 5, /* in event files */
    OTF2_ATTRIBUTES = 6,
    OTF2_FIRST_EVENT = 10,
    OTF2_LAST_EVENT = 92,
    OTF2_LAST_DEFINITION = 43,
    OTF2_MAPPING_TABLE = 5, /* in local definitions */
    OTF2_CLOCK_OFFSET = 6,
    OTF2_MARKER_DEFINITION = 5, /* in the marker file */
    OTF2_MARKER = 6,
    OTF2_LITTLE_ENDIAN = 0x42,
    OTF2_BIG_ENDIAN = 0x23,
    OTF2_ALL_ONES = 0xff, /* as a value's size; as a record's length, a u64 follows */
    OTF2_HEADER_SIZE = 18,
    OTF2_MIN_CHUNK = 256 << 10,
    OTF2_MAX_CHUNK = 16 << 20
};

/* The anchor's property for lossy times: their bound in nanoseconds, or the word for none. */
#define OTF2_MAX_ERROR_PROPERTY "TRACEMILL::MAX_ERROR_NS"
#define OTF2_NO_BOUND "unknown"

/* The events of OTF2 1.0 that hold one compressed value have no length. */
static inline bool tmill__otf2_has_length(unsigned id) {
    const uint32_t without = 1U << TMILL_EV_ENTER | 1U << TMILL_EV_LEAVE | 1U << TMILL_EV_MPI_ISEND_COMPLETE |
                             1U << TMILL_EV_MPI_IRECV_REQUEST | 1U << TMILL_EV_MPI_REQUEST_TEST |
                             1U << TMILL_EV_MPI_REQUEST_CANCELLED | 1U << TMILL_EV_OMP_FORK |
                             1U << TMILL_EV_OMP_TASK_CREATE | 1U << TMILL_EV_OMP_TASK_SWITCH |
                             1U << TMILL_EV_OMP_TASK_COMPLETE;
    return id >= 32 || !(without >> id & 1);
}

/* How a typed value is stored: its bytes if they are fixed, otherwise minus the most it can have. */
static inline int tmill__otf2_value_size(uint64_t type) {
    switch (type) {
    case TMILL_VALUE_TYPE_UINT8:
    case TMILL_VALUE_TYPE_INT8: return 1;
    case TMILL_VALUE_TYPE_UINT16:
    case TMILL_VALUE_TYPE_INT16: return 2;
    case TMILL_VALUE_TYPE_FLOAT: return 4;
    case TMILL_VALUE_TYPE_DOUBLE: return 8;
    case TMILL_VALUE_TYPE_UINT32:
    case TMILL_VALUE_TYPE_INT32: return -4;
    case TMILL_VALUE_TYPE_LOCATION: return -8;
    default: return tmill__value_space(type) == (tmill__meaning)TMILL_SPACE_COUNT ? -8 : -4;
    }
}

/* Bytes being read. Past `end`, or at a size that cannot be, `bad` is set and values are 0. */
typedef struct tmill__wire {
    const uint8_t *at, *end;
    bool big_endian, bad;
} tmill__wire;

static inline uint64_t tmill__wire_fixed(tmill__wire *wire, unsigned size) {
    size_t left = (size_t)(wire->end - wire->at);
    uint64_t value = 0;
    if (TMILL_UNLIKELY(size > left)) {
        wire->bad = true;
        return 0;
    }
    if (size == 1)
        value = *wire->at;
    else if (!wire->big_endian && left >= 8 && size)
        value = tmill__load_le64(wire->at) & UINT64_MAX >> (64 - 8 * size);
    else
        for (unsigned i = 0; i < size; i++) value = value << 8 | wire->at[wire->big_endian ? i : size - 1 - i];
    wire->at += size;
    return value;
}

static inline uint64_t tmill__wire_compressed(tmill__wire *wire, unsigned most) {
    unsigned size = (unsigned)tmill__wire_fixed(wire, 1);
    if (size <= most) return tmill__wire_fixed(wire, size);
    wire->bad |= size != OTF2_ALL_ONES;
    return most == 8 ? TMILL_NONE64 : TMILL_NONE32;
}

uint64_t tmill__wire_value(tmill__wire *wire, uint64_t type);

/* Copies a string into the definitions, and returns the value of its TEXT field. */
uint64_t tmill__wire_text(tmill__wire *wire, tmill__defs *defs);

/* Reads the mark and the byte order that open a chunk or an anchor. */
void tmill__wire_header(tmill__wire *wire);

/* Reads the length that follows a record's id, and leaves `wire` at the record's first field. */
uint64_t tmill__wire_length(tmill__wire *wire);

/* Reads fields into `words`, which has room for the plain ones and for one more than each byte left. From field
 * `optional` on, the bytes may end between two fields. Returns how many fields there were. `defs` takes the text. */
unsigned tmill__wire_record(tmill__wire *wire, const tmill__record *record, unsigned optional, uint64_t *words,
                            tmill__defs *defs);

#endif
