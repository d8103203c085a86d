/* The hash map against a plain array, under random additions and removals. */
#include "support/check.h"

#include "base/map.h"

enum { KEYS = 700 };

int main(void) {
    tmill__map map = {0};
    uint64_t keys[KEYS];
    uint32_t values[KEYS];
    for (size_t i = 0; i < KEYS; i++) keys[i] = (uint64_t)i << (i % 2 ? 0 : 32), values[i] = TMILL_ABSENT;
    for (uint32_t round = 0; round < 200000; round++) {
        size_t changed = draw() % KEYS, asked = draw() % KEYS;
        values[changed] = draw() % 2 ? round : TMILL_ABSENT;
        if (values[changed] == TMILL_ABSENT)
            tmill__map_remove(&map, keys[changed]);
        else
            CHECK(tmill__map_put(&map, keys[changed], round));
        CHECK(tmill__map_get(&map, keys[asked]) == values[asked]);
    }
    size_t present = 0;
    for (size_t i = 0; i < KEYS; i++) present += values[i] != TMILL_ABSENT;
    CHECK(map.count == present);
    tmill__map_free(&map);
    return 0;
}
