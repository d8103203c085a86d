/* The vector packer writes the same bytes as its portable twin. */
#include "support/check.h"

#include "tables/parquet/pack.h"

#include <math.h>

enum { MOST = 1100 };

static uint8_t expected[16384], found[16384];

static void check_packing(const tmill__packer *best, size_t count) {
    for (unsigned bits = 1; bits <= 32; bits++) {
        uint32_t values[64];
        for (size_t i = 0; i < count; i++) values[i] = (uint32_t)((i < 2 ? UINT64_MAX : draw()) >> (64 - bits));
        unsigned width = tmill__pack_width(UINT64_MAX >> (64 - bits));
        size_t size = (size_t)(tmill__portable_packer.pack(expected, values, count, width) - expected);
        CHECK(size == count / 8 * width);
        CHECK(best->pack(found, values, count, width) == found + size);
        CHECK(!memcmp(expected, found, size));
        for (size_t bit = 0; bit < 8 * size; bit++)
            CHECK((expected[bit / 8] >> bit % 8 & 1) == (values[bit / width] >> bit % width & 1));
    }
}

static void check_deltas(const tmill__packer *best, const uint64_t *values, size_t count) {
    tmill__int_range portable = {INT64_MAX, INT64_MIN}, vector = portable;
    uint8_t *expected_end = expected, *found_end = found;
    const size_t held = tmill__delta_blocks(&tmill__portable_packer, &expected_end, values, count, &portable);
    const size_t size = (size_t)(expected_end - expected);
    const size_t steady = best->count_steady(values, count);
    CHECK(held % TMILL_DELTA_BLOCK != 1 && (!held || held == count || held >= TMILL_DELTA_BLOCK));
    CHECK(steady == tmill__portable_packer.count_steady(values, count) && steady >= 1 && steady <= count);
    CHECK(held || steady < TMILL_MIN(count, TMILL_DELTA_BLOCK) || count == 1);
    CHECK(size + TMILL_PACK_SLACK <= tmill__delta_bound(count));
    CHECK(tmill__delta_blocks(best, &found_end, values, count, &vector) == held);
    CHECK(found_end == found + size && !memcmp(expected, found, size));
    CHECK(portable.min == vector.min && portable.max == vector.max);
    for (size_t i = 0; i < held; i++) CHECK((int64_t)values[i] >= vector.min && (int64_t)values[i] <= vector.max);
}

static void check_plain(const tmill__packer *best, const uint64_t *values, size_t count) {
    tmill__int_range portable = {INT64_MAX, INT64_MIN}, vector = portable;
    tmill__portable_packer.plain_ints(expected, values, count, &portable);
    best->plain_ints(found, values, count, &vector);
    CHECK(!memcmp(expected, found, 8 * count) && portable.min == vector.min && portable.max == vector.max);

    tmill__real_range portable_reals = {INFINITY, -INFINITY, false}, vector_reals = portable_reals;
    memset(found, 0, 8 * count);
    tmill__portable_packer.plain_reals(expected, values, count, &portable_reals);
    best->plain_reals(found, values, count, &vector_reals);
    CHECK(!memcmp(expected, found, 8 * count) && portable_reals.has_nan == vector_reals.has_nan);
    CHECK(portable_reals.min == vector_reals.min && portable_reals.max == vector_reals.max);
}

static void check_nulls(const tmill__packer *packer, const uint64_t *values, size_t count) {
    uint8_t marks[MOST];
    uint64_t dense[MOST];
    for (size_t i = 0; i < count; i++) marks[i] = (uint8_t)(draw() >> 63);
    packer->drop_nulls(dense, values, marks, count);
    for (size_t i = 0, kept = 0; i < count; i++) CHECK(marks[i] || dense[kept++] == values[i]);
}

static void check_columns(const tmill__packer *best) {
    static const uint64_t bases[] = {0, 1ULL << 40, INT64_MAX - 1000, (uint64_t)INT64_MIN, UINT64_MAX - 1000};
    for (unsigned round = 0; round < 6000; round++) {
        uint64_t values[MOST], base = bases[round % 5];
        const uint64_t step = round % 7 < 3 ? draw_sized(64) * (round % 7 ? 1 : UINT64_MAX) : 0;
        size_t count = 1 + draw() % MOST;
        unsigned bits = 1 + (unsigned)(draw() % (round % 3 ? 33 : 64));
        for (size_t i = 0; i < count; i++) {
            values[i] = base + (round % 2 ? draw_sized(bits) : draw() >> (64 - bits));
            base = (round % 4 > 1 ? values[i] : base) + step;
        }
        check_deltas(best, values, count);
        check_plain(best, values, count);
        check_nulls(round % 2 ? best : &tmill__portable_packer, values, count);
    }
}

int main(void) {
    for (size_t count = 8; count <= 64; count += 8) check_packing(tmill__best_packer(), count);
    check_columns(tmill__best_packer());
    return 0;
}
