/* OTF2_IdMap_*: a mapping table on its way to a definition writer. */
#include "record/otf2/abi.h"

enum { DENSE, SPARSE };

/* Where the pair of `local` is, or belongs. */
static size_t place_of(const otf2_id_map *map, uint64_t local) {
    size_t low = 0, high = map->pairs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->pairs.at[middle].local < local)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static otf2_id_pair *find(const otf2_id_map *map, uint64_t local) {
    size_t at = place_of(map, local);
    return at < map->pairs.count && map->pairs.at[at].local == local ? &map->pairs.at[at] : NULL;
}

OTF2_API otf2_id_map *OTF2_IdMap_Create(uint8_t mode, uint64_t capacity) {
    otf2_id_map *map = mode <= SPARSE ? calloc(1, sizeof *map) : NULL;
    if (map) map->mode = mode;
    return map;
}

OTF2_API void OTF2_IdMap_Free(otf2_id_map *map) {
    if (map) free(map->pairs.at);
    free(map);
}

OTF2_API otf2_code OTF2_IdMap_AddIdPair(otf2_id_map *map, uint64_t local, uint64_t global) {
    if (!map) return OTF2_REFUSE(INVALID_ARGUMENT);
    if (map->mode == DENSE && local != map->pairs.count) return OTF2_REFUSE(INVALID_DATA);
    if (!TMILL_RESERVE(map->pairs, 1)) return OTF2_REFUSE(MEM_ALLOC_FAILED);
    size_t at = place_of(map, local);
    otf2_id_pair *pair = &map->pairs.at[at];
    if (!find(map, local)) memmove(pair + 1, pair, (map->pairs.count++ - at) * sizeof *pair);
    *pair = (otf2_id_pair){local, global};
    return OTF2_SUCCESS;
}

/* An undefined id stays one when it is widened. */
static uint64_t item(const void *ids, bool wide, uint64_t i) {
    if (wide) return ((const uint64_t *)ids)[i];
    uint32_t id = ((const uint32_t *)ids)[i];
    return id == TMILL_NONE32 ? TMILL_NONE64 : id;
}

/* A small map leaves out the ids that do not change, if those are most, and is NULL if none changes. */
static otf2_id_map *from_array(uint64_t length, const void *ids, bool wide, bool small) {
    uint64_t changed = 0;
    if (!ids || !length) return NULL;
    for (uint64_t i = 0; i < length; i++) changed += item(ids, wide, i) != i;
    if (small && !changed) return NULL;
    otf2_id_map *map = OTF2_IdMap_Create(small && 2 * changed < length ? SPARSE : DENSE, length);
    for (uint64_t i = 0; map && i < length; i++) {
        uint64_t global = item(ids, wide, i);
        if ((map->mode == SPARSE && global == i) || OTF2_IdMap_AddIdPair(map, i, global) == OTF2_SUCCESS) continue;
        OTF2_IdMap_Free(map);
        return NULL;
    }
    return map;
}

OTF2_API otf2_id_map *OTF2_IdMap_CreateFromUint64Array(uint64_t length, const uint64_t *ids, bool small) {
    return from_array(length, ids, true, small);
}

OTF2_API otf2_id_map *OTF2_IdMap_CreateFromUint32Array(uint64_t length, const uint32_t *ids, bool small) {
    return from_array(length, ids, false, small);
}

OTF2_API otf2_code OTF2_IdMap_GetSize(const otf2_id_map *map, uint64_t *size) {
    return OTF2_GIVE(map, size, map->pairs.count);
}

OTF2_API otf2_code OTF2_IdMap_GetMode(const otf2_id_map *map, uint8_t *mode) { return OTF2_GIVE(map, mode, map->mode); }

OTF2_API otf2_code OTF2_IdMap_Clear(otf2_id_map *map) {
    if (map) map->pairs.count = 0;
    return OTF2_ACCEPT(map);
}

OTF2_API otf2_code OTF2_IdMap_GetGlobalId(const otf2_id_map *map, uint64_t local, uint64_t *global) {
    const otf2_id_pair *pair = map ? find(map, local) : NULL;
    return OTF2_GIVE(map, global, pair ? pair->global : local);
}

OTF2_API otf2_code OTF2_IdMap_GetGlobalIdSave(const otf2_id_map *map, uint64_t local, uint64_t *global) {
    if (map && !find(map, local)) return OTF2_ERROR_INDEX_OUT_OF_BOUNDS;
    return OTF2_IdMap_GetGlobalId(map, local, global);
}

OTF2_API otf2_code OTF2_IdMap_Traverse(const otf2_id_map *map, void (*visit)(uint64_t, uint64_t, void *), void *data) {
    if (!map || !visit) return OTF2_REFUSE(INVALID_ARGUMENT);
    for (size_t i = 0; i < map->pairs.count; i++) visit(map->pairs.at[i].local, map->pairs.at[i].global, data);
    return OTF2_SUCCESS;
}
