/* A set of byte strings, numbered from 0 in the order they were first added. A zeroed struct is an empty pool. */
#ifndef TMILL_BASE_POOL_H
#define TMILL_BASE_POOL_H

#include "base/buffer.h"
#include "base/map.h"

typedef struct tmill__pool {
    tmill__buffer bytes;      /* each string, then a NUL */
    TMILL_ARRAY(size_t) ends; /* one past each NUL */
    tmill__map by_hash;
} tmill__pool;

/* Returns the string's number, or TMILL_ABSENT when memory runs out. */
uint32_t tmill__pool_add(tmill__pool *pool, const void *bytes, size_t size);
uint32_t tmill__pool_find(const tmill__pool *pool, const void *bytes, size_t size);
void tmill__pool_free(tmill__pool *pool); /* leaves it empty */

static inline uint32_t tmill__pool_add_text(tmill__pool *pool, const char *text) {
    return tmill__pool_add(pool, text, strlen(text));
}

static inline uint32_t tmill__pool_count(const tmill__pool *pool) { return (uint32_t)pool->ends.count; }

/* The string with this number, which stays valid until the next addition. */
static inline const char *tmill__pool_text(const tmill__pool *pool, uint32_t number) {
    return pool->bytes.at + (number ? pool->ends.at[number - 1] : 0);
}

static inline size_t tmill__pool_size(const tmill__pool *pool, uint32_t number) {
    return pool->ends.at[number] - (number ? pool->ends.at[number - 1] : 0) - 1;
}

#endif
