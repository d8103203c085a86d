#include "base/map.h"

#include "base/buffer.h"
#include "base/bytes.h"

enum { SMALL_IDS = 1 << 16 };

uint64_t tmill__hash_bytes(const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    uint64_t hash = size;
    for (; size >= 8; size -= 8, at += 8) hash = tmill__hash(hash ^ tmill__load_le64(at));
    uint64_t tail = 0;
    while (size) tail = tail << 8 | at[--size];
    return tmill__hash(tmill__hash(hash) ^ tail);
}

static tmill__map_slot *find(const tmill__map *map, uint64_t key) {
    size_t at = tmill__hash(key) & map->mask;
    while (map->slots[at].value != TMILL_ABSENT && map->slots[at].key != key) at = (at + 1) & map->mask;
    return &map->slots[at];
}

static bool enlarge(tmill__map *map) {
    size_t size = map->slots ? 2 * (map->mask + 1) : 16;
    tmill__map larger = {reallocarray(NULL, size, sizeof *larger.slots), map->count, size - 1};
    if (!larger.slots) return false;
    memset(larger.slots, 0xff, size * sizeof *larger.slots);
    for (size_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].value != TMILL_ABSENT) *find(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool tmill__map_put(tmill__map *map, uint64_t key, uint32_t value) {
    if ((!map->slots || map->count * 2 > map->mask) && !enlarge(map)) return false;
    tmill__map_slot *slot = find(map, key);
    map->count += slot->value == TMILL_ABSENT;
    *slot = (tmill__map_slot){key, value};
    return true;
}

void tmill__map_remove(tmill__map *map, uint64_t key) {
    if (!map->slots) return;
    size_t hole = (size_t)(find(map, key) - map->slots);
    if (map->slots[hole].value == TMILL_ABSENT) return;
    /* Move back each later entry of the run that would no longer be found past the hole. */
    for (size_t at = (hole + 1) & map->mask; map->slots[at].value != TMILL_ABSENT; at = (at + 1) & map->mask) {
        size_t home = tmill__hash(map->slots[at].key) & map->mask;
        if (((at - home) & map->mask) < ((at - hole) & map->mask)) continue;
        map->slots[hole] = map->slots[at];
        hole = at;
    }
    map->slots[hole].value = TMILL_ABSENT;
    map->count--;
}

void tmill__map_free(tmill__map *map) {
    free(map->slots);
    *map = (tmill__map){0};
}

bool tmill__id_map_put(tmill__id_map *map, uint64_t id, uint32_t value) {
    if (id >= SMALL_IDS) return tmill__map_put(&map->large, id, value);
    if (id >= map->small_count) {
        size_t count = (size_t)1 << tmill__bit_width(id | 15);
        uint32_t *small = reallocarray(map->small, count, sizeof *small);
        if (!small) return false;
        memset(small + map->small_count, 0xff, (count - map->small_count) * sizeof *small);
        map->small = small;
        map->small_count = count;
    }
    map->small[id] = value;
    return true;
}

void tmill__id_map_free(tmill__id_map *map) {
    free(map->small);
    tmill__map_free(&map->large);
    *map = (tmill__id_map){0};
}
