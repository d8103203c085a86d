/* How a location's operations are stored in its spool.
 *
 * Most operations differ from an earlier one only in their times and their request. The writer and the reader keep the
 * same table of recent operations, and such a repeat is four 32-bit words: a head, and three differences of times. The
 * head has the place in that table, a bit for each thing that follows in full, and the change of the request. */
#ifndef TMILL_MATCH_OP_CODING_H
#define TMILL_MATCH_OP_CODING_H

#include "match/spool.h"
#include "match/sync_op.h"

#include <stddef.h>

enum {
    TMILL_RECENT_OP_BITS = 6,
    TMILL_OP_WORDS = 5,                                               /* that are not times, from `bytes` on */
    TMILL_REQUEST_WORD = 1,                                           /* among those */
    TMILL_LONG_TIMES_BIT = TMILL_RECENT_OP_BITS + TMILL_OP_WORDS,     /* of the head: the times' upper halves follow */
    TMILL_REQUEST_SHIFT = TMILL_LONG_TIMES_BIT + 1,                   /* of the head */
    TMILL_REQUEST_BIAS = 1 << (31 - TMILL_REQUEST_SHIFT),             /* so that a request may also fall */
    TMILL_PACKED_OP = (4 + 3 + 2 * TMILL_OP_WORDS) * sizeof(uint32_t) /* bytes, at most */
};

/* It starts as all zeros. */
typedef struct tmill__op_coder {
    uint64_t time; /* of the latest operation */
    uint64_t recent[1 << TMILL_RECENT_OP_BITS][TMILL_OP_WORDS];
} tmill__op_coder;

_Static_assert(sizeof(tmill__sync_op) == offsetof(tmill__sync_op, bytes) + TMILL_OP_WORDS * sizeof(uint64_t) &&
                   offsetof(tmill__sync_op, request) ==
                       offsetof(tmill__sync_op, bytes) + TMILL_REQUEST_WORD * sizeof(uint64_t),
               "the words are those of an operation");

TMILL_INLINE uint64_t tmill__op_word(const tmill__sync_op *op, unsigned word) {
    uint64_t value = 0;
    memcpy(&value, (const char *)op + offsetof(tmill__sync_op, bytes) + word * sizeof value, sizeof value);
    return value;
}

/* Returns the end. The place does not depend on the tag or the length, which may be new each time. */
TMILL_INLINE char *tmill__pack_op(tmill__op_coder *coder, char *out, const tmill__sync_op *op) {
    const uint64_t time = (uint64_t)op->time;
    const uint64_t times[] = {time - coder->time, time - (uint64_t)op->enter, (uint64_t)op->leave - time};
    const uint64_t identity = tmill__op_word(op, 2) + (uint64_t)op->peer * 67 + tmill__op_word(op, 4) * 8209;
    uint64_t head = identity * 0x9e3779b97f4a7c15 >> (64 - TMILL_RECENT_OP_BITS);
    uint64_t *recent = coder->recent[head], changes[TMILL_OP_WORDS], any_change = 0;
    const uint64_t step = op->request - recent[TMILL_REQUEST_WORD] + TMILL_REQUEST_BIAS;
    char *end = out + 4 * sizeof(uint32_t);
    coder->time = time;
    for (unsigned i = 0; i < TMILL_OP_WORDS; i++) {
        changes[i] = i == TMILL_REQUEST_WORD ? step >> (32 - TMILL_REQUEST_SHIFT) : tmill__op_word(op, i) ^ recent[i];
        any_change |= changes[i];
    }
    recent[TMILL_REQUEST_WORD] = op->request;
    for (unsigned i = 0; any_change && i < TMILL_OP_WORDS; i++) {
        tmill__store_le64(end, recent[i] = tmill__op_word(op, i));
        end += (changes[i] != 0) * sizeof(uint64_t);
        head |= (uint64_t)(changes[i] != 0) << (TMILL_RECENT_OP_BITS + i);
    }
    if (TMILL_UNLIKELY((times[0] | times[1] | times[2]) >> 32)) {
        head |= 1 << TMILL_LONG_TIMES_BIT;
        for (unsigned i = 0; i < 3; i++, end += sizeof(uint32_t)) tmill__store_le32(end, (uint32_t)(times[i] >> 32));
    }
    tmill__store_le32(out, (uint32_t)(head | step << TMILL_REQUEST_SHIFT));
    for (unsigned i = 0; i < 3; i++) tmill__store_le32(out + (i + 1) * sizeof(uint32_t), (uint32_t)times[i]);
    return end;
}

/* Returns the end. It may read TMILL_CHUNK_SLACK bytes beyond that. */
TMILL_INLINE const char *tmill__unpack_op(tmill__op_coder *coder, const char *in, tmill__sync_op *op) {
    const uint32_t head = tmill__load_le32(in);
    uint64_t *recent = coder->recent[head % TMILL_COUNT(coder->recent)], words[TMILL_OP_WORDS], times[3];
    for (unsigned i = 0; i < 3; i++) times[i] = tmill__load_le32(in + (i + 1) * sizeof(uint32_t));
    for (unsigned i = 0; i < TMILL_OP_WORDS; i++) words[i] = recent[i];
    words[TMILL_REQUEST_WORD] += (head >> TMILL_REQUEST_SHIFT) - (uint64_t)TMILL_REQUEST_BIAS;
    in += 4 * sizeof(uint32_t);
    if (head % (1 << TMILL_REQUEST_SHIFT) >> TMILL_RECENT_OP_BITS) {
        for (unsigned i = 0; i < TMILL_OP_WORDS; i++) {
            const uint64_t follows = head >> (TMILL_RECENT_OP_BITS + i) & 1;
            recent[i] = words[i] ^= (words[i] ^ tmill__load_le64(in)) & -follows;
            in += follows * sizeof(uint64_t);
        }
        for (unsigned i = 0; TMILL_UNLIKELY(head >> TMILL_LONG_TIMES_BIT & 1) && i < 3; i++, in += sizeof(uint32_t))
            times[i] |= (uint64_t)tmill__load_le32(in) << 32;
    }
    const uint64_t time = coder->time += times[0];
    recent[TMILL_REQUEST_WORD] = words[TMILL_REQUEST_WORD];
    op->time = (int64_t)time;
    op->enter = (int64_t)(time - times[1]);
    op->leave = (int64_t)(time + times[2]);
    for (unsigned i = 0; i < TMILL_OP_WORDS; i++)
        memcpy((char *)op + offsetof(tmill__sync_op, bytes) + i * sizeof *words, &words[i], sizeof *words);
    return in;
}

#endif
