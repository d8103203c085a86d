#include "base/pool.h"

/* Strings whose hashes collide take the next free key. */
static uint32_t find(const tmill__pool *pool, const void *bytes, size_t size, uint64_t *key) {
    for (*key = tmill__hash_bytes(bytes, size);; ++*key) {
        uint32_t number = tmill__map_get(&pool->by_hash, *key);
        if (number == TMILL_ABSENT) return number;
        if (tmill__pool_size(pool, number) == size && (!size || !memcmp(tmill__pool_text(pool, number), bytes, size)))
            return number;
    }
}

uint32_t tmill__pool_find(const tmill__pool *pool, const void *bytes, size_t size) {
    uint64_t key = 0;
    return find(pool, bytes, size, &key);
}

uint32_t tmill__pool_add(tmill__pool *pool, const void *bytes, size_t size) {
    uint64_t key = 0;
    uint32_t number = find(pool, bytes, size, &key);
    if (number != TMILL_ABSENT) return number;
    number = tmill__pool_count(pool);
    if (!tmill__buffer_room(&pool->bytes, size + 1) || !TMILL_RESERVE(pool->ends, 1) ||
        !tmill__map_put(&pool->by_hash, key, number))
        return TMILL_ABSENT;
    tmill__buffer_add(&pool->bytes, bytes, size);
    tmill__buffer_byte(&pool->bytes, 0);
    pool->ends.at[pool->ends.count++] = pool->bytes.count;
    return number;
}

void tmill__pool_free(tmill__pool *pool) {
    free(pool->bytes.at);
    free(pool->ends.at);
    tmill__map_free(&pool->by_hash);
    *pool = (tmill__pool){0};
}
