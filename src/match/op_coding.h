/* How a location's operations are stored in its spool.
 *
 * Most operations differ from an earlier one only in their times and their request. The writer and the reader keep the
 * same table of recent operations, and such a repeat is four 32-bit words: its request's change with its place in that
 * table, and three differences of times. Any other operation is a byte with its place, and then all its values. */
#ifndef TMILL_MATCH_OP_CODING_H
#define TMILL_MATCH_OP_CODING_H

#include "match/spool.h"
#include "match/sync_op.h"

enum {
    TMILL_RECENT_OP_BITS = 5,
    TMILL_OP_IN_FULL = 1 << TMILL_RECENT_OP_BITS, /* in the first byte */
    TMILL_REQUEST_BIAS = 1 << 23,
    TMILL_OP_VALUES = 10,
    TMILL_PACKED_OP = 1 + TMILL_OP_VALUES * TMILL_PACKED_VALUE /* bytes, at most */
};

/* It starts as all zeros. */
typedef struct tmill__op_coder {
    uint64_t time; /* of the latest operation */
    struct tmill__recent_op {
        uint64_t bytes, request;
        uint64_t rest[3]; /* as they lie in the operation, from `node` on */
    } recent[1 << TMILL_RECENT_OP_BITS];
} tmill__op_coder;

_Static_assert(sizeof(tmill__sync_op) == offsetof(tmill__sync_op, node) + 3 * sizeof(uint64_t),
               "`rest` holds the rest");

/* Returns the end. */
TMILL_INLINE char *tmill__pack_op(tmill__op_coder *coder, char *out, const tmill__sync_op *op) {
    const uint64_t time = (uint64_t)op->time, since = time - coder->time, before = time - (uint64_t)op->enter,
                   after = (uint64_t)op->leave - time;
    uint64_t rest[3];
    memcpy(rest, (const char *)op + offsetof(tmill__sync_op, node), sizeof rest);
    const uint64_t place =
        (rest[0] + rest[1] * 67 + rest[2] * 8209) * 0x9e3779b97f4a7c15 >> (64 - TMILL_RECENT_OP_BITS);
    struct tmill__recent_op *recent = &coder->recent[place];
    const uint64_t head = op->request - recent->request + TMILL_REQUEST_BIAS;
    coder->time = time;
    recent->request = op->request;
    if (TMILL_LIKELY(!((since | before | after) >> 32 | head >> 24 | (op->bytes ^ recent->bytes) |
                       (rest[0] ^ recent->rest[0]) | (rest[1] ^ recent->rest[1]) | (rest[2] ^ recent->rest[2])))) {
        const uint64_t first = htole64(place | head << 8 | since << 32), second = htole64(before | after << 32);
        memcpy(out, &first, sizeof first);
        memcpy(out + sizeof first, &second, sizeof second);
        return out + 2 * sizeof first;
    }
    recent->bytes = op->bytes;
    memcpy(recent->rest, rest, sizeof rest);
    *out = (char)(place | TMILL_OP_IN_FULL);
    const uint64_t values[TMILL_OP_VALUES] = {since,    before,        after,         op->bytes, op->request,
                                              op->node, op->comm + 1U, op->peer + 1U, op->tag,   rest[2]};
    return tmill__pack_values(out + 1, values, TMILL_OP_VALUES);
}

/* Returns the end. */
TMILL_INLINE const char *tmill__unpack_op(tmill__op_coder *coder, const char *in, tmill__sync_op *op) {
    struct tmill__recent_op *recent = &coder->recent[(unsigned char)*in % TMILL_OP_IN_FULL];
    uint64_t values[TMILL_OP_VALUES];
    if (TMILL_LIKELY(!(*in & TMILL_OP_IN_FULL))) {
        const uint64_t first = tmill__load_le64((const uint8_t *)in),
                       second = tmill__load_le64((const uint8_t *)in + 8);
        recent->request += ((uint32_t)first >> 8) - (uint64_t)TMILL_REQUEST_BIAS;
        values[0] = first >> 32;
        values[1] = (uint32_t)second;
        values[2] = second >> 32;
        in += 2 * sizeof first;
    } else {
        in = tmill__unpack_values(in + 1, values, TMILL_OP_VALUES);
        const uint32_t ids[] = {(uint32_t)values[5], (uint32_t)values[6] - 1, (uint32_t)values[7] - 1,
                                (uint32_t)values[8]};
        *recent = (struct tmill__recent_op){values[3], values[4], {[2] = values[9]}};
        memcpy(recent->rest, ids, sizeof ids);
    }
    const uint64_t time = coder->time += values[0];
    op->time = (int64_t)time;
    op->enter = (int64_t)(time - values[1]);
    op->leave = (int64_t)(time + values[2]);
    op->bytes = recent->bytes;
    op->request = recent->request;
    memcpy((char *)op + offsetof(tmill__sync_op, node), recent->rest, sizeof recent->rest);
    return in;
}

#endif
