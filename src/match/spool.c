#include "match/spool.h"

#include "base/scratch.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { USUAL_BUDGET = 64 << 20, LEAST_CHUNK = 4 << 10, LARGEST_CHUNK = 64 << 10, ALL_OPEN_CHUNKS = 8 << 20 };
enum { HUGE_PAGE = 2 << 20 };

void tmill__store_init(tmill__match_store *store, size_t locations) {
    const char *wanted = getenv("TRACEMILL_MATCH_MEMORY");
    const size_t share = ALL_OPEN_CHUNKS / TMILL_MAX(locations, 1);
    *store = (tmill__match_store){.budget = wanted && *wanted ? strtoull(wanted, NULL, 10) : USUAL_BUDGET,
                                  .chunk_size = TMILL_MIN(TMILL_MAX(share, LEAST_CHUNK), LARGEST_CHUNK),
                                  .file = -1};
    store->chunk_size = TMILL_MIN(store->chunk_size, store->budget + 256);
    pthread_mutex_init(&store->lock, NULL);
}

static void free_blocks(tmill__match_store *store) {
    while (store->blocks.count) free(store->blocks.at[--store->blocks.count]);
    store->unused = NULL;
}

void tmill__store_free(tmill__match_store *store) {
    if (store->file >= 0) close(store->file);
    free_blocks(store);
    free(store->blocks.at);
    pthread_mutex_destroy(&store->lock);
}

void tmill__store_out_of_memory(tmill__match_store *store) {
    pthread_mutex_lock(&store->lock);
    if (store->status == TMILL_OK) store->status = tmill__no_memory(&store->err);
    pthread_mutex_unlock(&store->lock);
}

/* errno has the cause. */
static void fail(tmill__match_store *store, const char *action) {
    const int cause = errno;
    pthread_mutex_lock(&store->lock);
    errno = cause;
    if (store->status == TMILL_OK) store->status = tmill__fail_system(&store->err, tmill__tmpdir(), action);
    pthread_mutex_unlock(&store->lock);
}

tmill_status tmill__store_status(const tmill__match_store *store, tmill_error *err) {
    const tmill_status status = store->status;
    if (status != TMILL_OK && err) *err = store->err;
    return status;
}

uint64_t tmill__store_reserve(tmill__match_store *store, size_t size) {
    pthread_mutex_lock(&store->lock);
    if (store->file < 0) store->file = tmill__open_scratch_file(tmill__tmpdir());
    const bool is_open = store->file >= 0;
    const uint64_t offset = store->file_size;
    store->file_size += size;
    pthread_mutex_unlock(&store->lock);
    if (!is_open) fail(store, "cannot make a scratch file in this folder, which TMPDIR chooses");
    return offset;
}

void tmill__store_write(tmill__match_store *store, uint64_t offset, const void *bytes, size_t size) {
    for (size_t done = 0; done < size && tmill__store_is_sound(store);) {
        const ssize_t count = pwrite(store->file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            fail(store, "cannot write a scratch file in this folder, which TMPDIR chooses");
    }
}

bool tmill__store_read(tmill__match_store *store, uint64_t offset, void *bytes, size_t size) {
    if (tmill__store_is_sound(store) &&
        tmill__read_at(store->file, tmill__tmpdir(), bytes, size, offset, NULL) != TMILL_OK)
        fail(store, "cannot read a scratch file in this folder");
    return tmill__store_is_sound(store);
}

/* Memory for a chunk, or NULL if it must go to the scratch file. The caller holds the lock. All blocks but the first
 * ask for huge pages, which cost far less to fault in. */
static char *hold(tmill__match_store *store, size_t size) {
    const size_t needed = size + TMILL_CHUNK_SLACK;
    if (store->held + size > store->budget || needed > HUGE_PAGE) return NULL;
    if (!store->unused || needed > (size_t)(store->block_end - store->unused)) {
        char *block = TMILL_RESERVE(store->blocks, 1) ? aligned_alloc(HUGE_PAGE, HUGE_PAGE) : NULL;
        if (!block) return NULL;
        if (store->blocks.count) madvise(block, HUGE_PAGE, MADV_HUGEPAGE);
        store->unused = store->blocks.at[store->blocks.count++] = block;
        store->block_end = block + HUGE_PAGE;
    }
    store->held += size;
    store->unused += needed;
    return store->unused - needed;
}

/* Makes a chunk of the tail. */
static void seal(tmill__match_store *store, tmill__match_spool *spool) {
    tmill__buffer *tail = &spool->tail;
    tmill__match_spool_chunk chunk = {.size = tail->count};
    if (!tail->count || !tmill__store_check(store, TMILL_RESERVE(spool->chunks, 1))) return;
    pthread_mutex_lock(&store->lock);
    chunk.bytes = hold(store, chunk.size);
    pthread_mutex_unlock(&store->lock);
    if (chunk.bytes) {
        memcpy(chunk.bytes, tail->at, chunk.size);
    } else {
        chunk.offset = tmill__store_reserve(store, chunk.size);
        tmill__store_write(store, chunk.offset, tail->at, chunk.size);
    }
    tail->count = 0;
    spool->store = store;
    spool->chunks.at[spool->chunks.count++] = chunk;
}

char *tmill__match_spool_grow(tmill__match_store *store, tmill__match_spool *spool, size_t size) {
    seal(store, spool);
    if (!tmill__store_is_sound(store)) return NULL;
    const size_t needed = TMILL_MAX(size + TMILL_CHUNK_SLACK, store->chunk_size);
    if (spool->tail.capacity < needed) {
        free(spool->tail.at);
        spool->tail.at = malloc(needed);
        spool->tail.capacity = tmill__store_check(store, spool->tail.at) ? needed : 0;
    }
    return spool->tail.at;
}

void tmill__match_spool_close(tmill__match_store *store, tmill__match_spool *spool) {
    seal(store, spool);
    free(spool->tail.at);
    spool->tail = (tmill__buffer){0};
    TMILL_FIT(spool->chunks);
}

void tmill__match_spool_free(tmill__match_spool *spool) {
    size_t held = 0;
    for (size_t i = 0; i < spool->chunks.count; i++) held += spool->chunks.at[i].bytes ? spool->chunks.at[i].size : 0;
    if (held) {
        pthread_mutex_lock(&spool->store->lock);
        spool->store->held -= held;
        if (!spool->store->held) free_blocks(spool->store);
        pthread_mutex_unlock(&spool->store->lock);
    }
    free(spool->chunks.at);
    free(spool->tail.at);
    *spool = (tmill__match_spool){0};
}

bool tmill__match_spool_read(tmill__match_store *store, const tmill__match_spool *spool,
                             tmill__match_spool_reader *reader, bool backwards) {
    if (reader->chunks_read == spool->chunks.count) return false;
    const size_t place = reader->chunks_read++;
    const tmill__match_spool_chunk *chunk = &spool->chunks.at[backwards ? spool->chunks.count - 1 - place : place];
    if (!chunk->bytes && !(tmill__store_check(store, TMILL_RESERVE(reader->loaded, chunk->size + TMILL_CHUNK_SLACK)) &&
                           tmill__store_read(store, chunk->offset, reader->loaded.at, chunk->size)))
        return false;
    reader->start = chunk->bytes ? chunk->bytes : reader->loaded.at;
    reader->end = reader->start + chunk->size;
    return true;
}
