/* Writing Thrift's compact protocol, in which Parquet keeps its metadata. */
#ifndef TMILL_TABLES_PARQUET_THRIFT_H
#define TMILL_TABLES_PARQUET_THRIFT_H

#include "base/unpack.h"

enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_BYTE = 3,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12
};

/* An open struct. Its fields are written in rising order, less than 16 apart. */
typedef struct tmill__thrift {
    tmill__buffer *out;
    unsigned last;
} tmill__thrift;

static inline void tmill__thrift_field(tmill__thrift *self, unsigned id, unsigned type) {
    tmill__buffer_byte(self->out, (id - self->last) << 4 | type);
    self->last = id;
}

/* `type` is THRIFT_I32 or THRIFT_I64. */
static inline void tmill__thrift_int(tmill__thrift *self, unsigned id, unsigned type, uint64_t value) {
    tmill__thrift_field(self, id, type);
    tmill__buffer_varint(self->out, tmill__zigzag((int64_t)value));
}

static inline void tmill__thrift_binary(tmill__thrift *self, unsigned id, const void *bytes, size_t size) {
    tmill__thrift_field(self, id, THRIFT_BINARY);
    tmill__buffer_sized(self->out, bytes, size);
}

/* The items follow without field headers. */
static inline void tmill__thrift_list(tmill__thrift *self, unsigned id, unsigned item_type, uint64_t count) {
    tmill__thrift_field(self, id, THRIFT_LIST);
    tmill__buffer_byte(self->out, (unsigned)TMILL_MIN(count, 15) << 4 | item_type);
    if (count >= 15) tmill__buffer_varint(self->out, count);
}

static inline tmill__thrift tmill__thrift_struct(tmill__thrift *self, unsigned id) {
    tmill__thrift_field(self, id, THRIFT_STRUCT);
    return (tmill__thrift){self->out, 0};
}

static inline void tmill__thrift_end(tmill__thrift *self) { tmill__buffer_byte(self->out, 0); }

#endif
