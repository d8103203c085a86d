/* Pieces of bytes that are written once and read back from any thread. The first
 * `memory_size` bytes stay in memory, so that a small trace needs no file. The rest go to a scratch file in TMPDIR. */
#ifndef TMILL_BASE_SPOOL_H
#define TMILL_BASE_SPOOL_H

#include "base/file.h"

#include <pthread.h>

typedef struct tmill__extent {
    uint64_t offset, size;
} tmill__extent;
typedef TMILL_ARRAY(tmill__extent) tmill__extents;

typedef struct tmill__spool {
    pthread_mutex_t lock;
    char *memory;
    size_t memory_size, memory_used;
    int file; /* -1 until it is needed */
    uint64_t file_size;
    tmill__path folder;
} tmill__spool;

void tmill__spool_init(tmill__spool *spool, size_t memory_size);
void tmill__spool_free(tmill__spool *spool);

/* Moves the bytes, if there are any, out of the buffer into the spool, and appends their place to `extents`. */
tmill_status tmill__spool_write(tmill__spool *spool, tmill__buffer *bytes, tmill__extents *extents, tmill_error *err);

/* Reads bytes that lie within one extent. */
tmill_status tmill__spool_read(const tmill__spool *spool, void *out, size_t size, uint64_t offset, tmill_error *err);

/* The bytes at an offset, or NULL if they are in the file. */
static inline const void *tmill__spool_memory(const tmill__spool *spool, uint64_t offset) {
    return offset < spool->memory_size ? spool->memory + offset : NULL;
}

#endif
