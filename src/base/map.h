/* A hash map from 64-bit keys to 32-bit values. A zeroed struct is an empty map. */
#ifndef TMILL_BASE_MAP_H
#define TMILL_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TMILL_ABSENT UINT32_MAX

typedef struct tmill__map_slot {
    uint64_t key;
    uint32_t value; /* TMILL_ABSENT in a free slot */
} tmill__map_slot;

typedef struct tmill__map {
    tmill__map_slot *slots;
    size_t count, mask;
} tmill__map;

static inline uint64_t tmill__hash(uint64_t key) {
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
    return key ^ key >> 32;
}

uint64_t tmill__hash_bytes(const void *bytes, size_t size);

static inline uint32_t tmill__map_get(const tmill__map *map, uint64_t key) {
    if (!map->slots) return TMILL_ABSENT;
    size_t at = tmill__hash(key) & map->mask;
    while (map->slots[at].key != key && map->slots[at].value != TMILL_ABSENT) at = (at + 1) & map->mask;
    return map->slots[at].value;
}

/* Adds or replaces; `value` is not TMILL_ABSENT. False when memory runs out. */
bool tmill__map_put(tmill__map *map, uint64_t key, uint32_t value);
void tmill__map_remove(tmill__map *map, uint64_t key);
void tmill__map_free(tmill__map *map); /* leaves it empty */

/* A map whose keys are the ids of definitions. Most ids are small, and those are looked up in a plain array. */
typedef struct tmill__id_map {
    uint32_t *small;
    size_t small_count;
    tmill__map large;
} tmill__id_map;

static inline uint32_t tmill__id_map_get(const tmill__id_map *map, uint64_t id) {
    return id < map->small_count ? map->small[id] : tmill__map_get(&map->large, id);
}

bool tmill__id_map_put(tmill__id_map *map, uint64_t id, uint32_t value);
void tmill__id_map_free(tmill__id_map *map);

#endif
