/* The vector packer writes the same bytes as its portable twin. */
#include "support/check.h"

#include "tables/parquet/pack.h"

enum { MOST = 1100 };

static uint8_t expected[16384], found[16384];

static void check_packing(const tmill__packer *best) {
    for (unsigned bits = 1; bits <= 32; bits++) {
        uint32_t values[64];
        for (size_t i = 0; i < 64; i++) values[i] = (uint32_t)(draw() >> (64 - bits));
        unsigned width = tmill__pack_width(UINT64_MAX >> (64 - bits));
        size_t size = (size_t)(tmill__portable_packer.pack(expected, values, 64, width) - expected);
        CHECK(size == (size_t)8 * width);
        CHECK(best->pack(found, values, 64, width) == found + size);
        CHECK(!memcmp(expected, found, size));
        for (size_t bit = 0; bit < 8 * size; bit++)
            CHECK((expected[bit / 8] >> bit % 8 & 1) == (values[bit / width] >> bit % width & 1));
    }
}

static void check_deltas(const tmill__packer *best) {
    static const uint64_t bases[] = {0, 1ULL << 40, INT64_MAX - 1000, (uint64_t)INT64_MIN, UINT64_MAX - 1000};
    for (unsigned round = 0; round < 6000; round++) {
        uint64_t values[MOST], base = bases[round % 5];
        size_t count = 1 + draw() % MOST;
        unsigned bits = 1 + (unsigned)(draw() % (round % 3 ? 33 : 64));
        for (size_t i = 0; i < count; i++) {
            values[i] = base + (round % 2 ? draw_sized(bits) : draw() >> (64 - bits));
            if (round % 4 > 1) base = values[i];
        }
        tmill__delta_range portable, vector;
        size_t size =
            (size_t)(tmill__delta_encode(&tmill__portable_packer, expected, values, count, &portable) - expected);
        CHECK(size + TMILL_PACK_SLACK <= tmill__delta_bound(count));
        CHECK(tmill__delta_encode(best, found, values, count, &vector) == found + size);
        CHECK(!memcmp(expected, found, size));
        CHECK(portable.min == vector.min && portable.max == vector.max);
        for (size_t i = 0; i < count; i++) CHECK((int64_t)values[i] >= vector.min && (int64_t)values[i] <= vector.max);
    }
}

int main(void) {
    check_packing(tmill__best_packer());
    check_deltas(tmill__best_packer());
    return 0;
}
