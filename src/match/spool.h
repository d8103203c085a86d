/* Runs of bytes that are written once and read later, in bounded memory. A spool is a list of chunks. Chunks stay in
 * memory while their store's budget lasts, and go to its scratch file after that. */
#ifndef TMILL_MATCH_SPOOL_H
#define TMILL_MATCH_SPOOL_H

#include "base/buffer.h"
#include "base/bytes.h"

#include <endian.h>
#include <pthread.h>

/* What all spools of one job share. It keeps the job's first failure, so that one check for each step is enough. */
typedef struct tmill__match_store {
    pthread_mutex_t lock;
    size_t budget, held; /* bytes of chunks in memory */
    size_t chunk_size;
    TMILL_ARRAY(char *) blocks; /* hold those chunks until the last of them is freed */
    char *unused, *block_end;   /* of the last block */
    int file;                   /* -1 until it is needed */
    uint64_t file_size;
    _Atomic(tmill_status) status;
    tmill_error err;
} tmill__match_store;

/* Chunks are smaller where many locations are read side by side. TRACEMILL_MATCH_MEMORY replaces the usual budget. */
void tmill__store_init(tmill__match_store *store, size_t locations);
void tmill__store_free(tmill__match_store *store);
void tmill__store_out_of_memory(tmill__match_store *store);

/* Yields `allocated`, and keeps the failure if that is false. */
static inline bool tmill__store_check(tmill__match_store *store, bool allocated) {
    if (TMILL_UNLIKELY(!allocated)) tmill__store_out_of_memory(store);
    return allocated;
}

static inline bool tmill__store_is_sound(const tmill__match_store *store) {
    return atomic_load_explicit(&store->status, memory_order_relaxed) == TMILL_OK;
}

/* The first failure so far, or TMILL_OK. */
tmill_status tmill__store_status(const tmill__match_store *store, tmill_error *err);

/* Sets aside room in the scratch file, and returns its offset. */
uint64_t tmill__store_reserve(tmill__match_store *store, size_t size);
void tmill__store_write(tmill__match_store *store, uint64_t offset, const void *bytes, size_t size);
bool tmill__store_read(tmill__match_store *store, uint64_t offset, void *bytes, size_t size);

typedef struct tmill__match_spool_chunk {
    char *bytes; /* NULL if it is in the scratch file */
    uint64_t offset;
    size_t size;
} tmill__match_spool_chunk;

/* All zeros is an empty spool. One thread at a time writes to it. */
typedef struct tmill__match_spool {
    TMILL_ARRAY(tmill__match_spool_chunk) chunks;
    tmill__buffer tail;
    tmill__match_store *store; /* once it has chunks */
} tmill__match_spool;

enum { TMILL_CHUNK_SLACK = 8 }; /* bytes after a chunk's end that may be read or written */

char *tmill__match_spool_grow(tmill__match_store *store, tmill__match_spool *spool, size_t size);

static inline bool tmill__match_spool_has_room(const tmill__match_spool *spool, size_t size) {
    return spool->tail.count + size + TMILL_CHUNK_SLACK <= spool->tail.capacity;
}

/* Where a record of up to `size` bytes may be written, or NULL. The caller adds what it wrote to `tail.count`. No
 * record is split between two chunks. */
static inline char *tmill__match_spool_room(tmill__match_store *store, tmill__match_spool *spool, size_t size) {
    if (TMILL_LIKELY(tmill__match_spool_has_room(spool, size))) return spool->tail.at + spool->tail.count;
    return tmill__match_spool_grow(store, spool, size);
}

/* Ends the writing, so that all can be read. */
void tmill__match_spool_close(tmill__match_store *store, tmill__match_spool *spool);
void tmill__match_spool_free(tmill__match_spool *spool);

/* The unread part of one chunk. A reader starts as all zeros, and is released with free(reader.loaded.at). */
typedef struct tmill__match_spool_reader {
    const char *start, *end;
    size_t chunks_read;
    tmill__buffer loaded;
} tmill__match_spool_reader;

/* Moves on to the next chunk, from the first or from the last. False at the end and after a failure. */
bool tmill__match_spool_read(tmill__match_store *store, const tmill__match_spool *spool,
                             tmill__match_spool_reader *reader, bool backwards);

static inline unsigned tmill__byte_width(uint64_t value) { return (tmill__bit_width(value | 1) + 7) / 8 - !value; }

enum { TMILL_READ_AHEAD = 256 };

/* Many spools are read side by side, which is more than a processor foresees. */
static inline void tmill__match_spool_prefetch(const tmill__match_spool_reader *reader) {
    if (reader->end - reader->start > TMILL_READ_AHEAD) __builtin_prefetch(reader->start + TMILL_READ_AHEAD);
}

/* Stores an even number of values, at most 16, in as few whole bytes as each needs. Their lengths come first, in half a
 * byte each. Neither this nor its inverse has a branch that depends on a value. Both return the end. */
enum { TMILL_PACKED_VALUE = 9 }; /* bytes for each value, at most */
TMILL_INLINE char *tmill__pack_values(char *out, const uint64_t *values, unsigned count) {
    char *next = out + count / 2;
#pragma GCC unroll 8
    for (unsigned i = 0; i < count; i += 2) {
        const unsigned first = tmill__byte_width(values[i]), second = tmill__byte_width(values[i + 1]);
        const uint64_t stored[] = {htole64(values[i]), htole64(values[i + 1])};
        out[i / 2] = (char)(first | second << 4);
        memcpy(next, &stored[0], sizeof *stored);
        memcpy(next + first, &stored[1], sizeof *stored);
        next += first + second;
    }
    return next;
}

TMILL_INLINE const char *tmill__unpack_values(const char *in, uint64_t *values, unsigned count) {
    static const uint64_t masks[16] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};
    const char *next = in + count / 2;
#pragma GCC unroll 16
    for (unsigned i = 0; i < count; i++) {
        const unsigned size = (unsigned char)in[i / 2] >> (i % 2 * 4) & 15;
        uint64_t stored = 0;
        memcpy(&stored, next, sizeof stored);
        values[i] = le64toh(stored) & masks[size];
        next += size;
    }
    return next;
}

#endif
