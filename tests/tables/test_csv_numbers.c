/* Blocks of numbers, with and without vectors, against the same numbers printed one by one. */
#include "support/check.h"

#include "tables/csv_numbers.h"

#include <math.h>

static tmill__csv_cells cells;

/* Any size, with many values at or beside a multiple of a power of ten, where a digit carries. */
static uint64_t draw_integer(void) {
    uint64_t value = draw_sized(draw() % 8 ? 53 : 64), power = 1;
    if (draw() % 2) return value;
    for (uint64_t zeros = draw() % 17; zeros; zeros--) power *= 10;
    return value / power * power + draw() % 3 - 1;
}

static double draw_real(void) {
    static const double edges[] = {0, -0.0, 0x1p-1074, 1e7, 0x1p52, 0x1p53, 1e308, INFINITY, NAN};
    double integer = (double)draw_integer();
    switch (draw() % 7) {
    case 0: return integer;
    case 1: return integer / pow(10, (double)(draw() % 17));
    case 2: return ldexp(integer, -(int)(draw() % 70)); /* these have ties */
    case 3: return nextafter((double)draw_sized(8), draw() % 2 ? 0 : INFINITY);
    case 4: return edges[draw() % TMILL_COUNT(edges)];
    case 5: return tmill__real(draw());
    default: return integer / (double)(1 + draw_sized(40));
    }
}

static void check_block(tmill__column_type type, bool vectors) {
    static const uint8_t mixed[] = {TMILL_COLUMN_INT, TMILL_COLUMN_UINT, TMILL_COLUMN_FIXED};
    uint64_t values[TMILL_CSV_BLOCK];
    uint8_t marks[TMILL_CSV_BLOCK], types[TMILL_CSV_BLOCK];
    const size_t count = draw() % 2 ? TMILL_CSV_BLOCK : 1 + draw() % TMILL_CSV_BLOCK;
    const bool is_mixed = type == TMILL_COLUMN_MIXED, marked = is_mixed || draw() % 2;
    const uint64_t nulls_in_four = marked ? draw() % 5 : 0;
    for (size_t row = 0; row < count; row++) {
        types[row] = is_mixed ? mixed[draw() % TMILL_COUNT(mixed)] : (uint8_t)type;
        marks[row] = is_mixed ? types[row] : draw() % 4 < nulls_in_four;
        bool real = types[row] == TMILL_COLUMN_REAL || types[row] == TMILL_COLUMN_FIXED;
        values[row] = real ? tmill__real_bits(draw_real()) : draw_integer();
    }
    size_t longest = tmill__csv_print_numbers(&cells, type, values, marked ? marks : NULL, count, vectors);
    for (size_t row = 0; row < count; row++) {
        char text[TMILL_REAL_ROOM];
        size_t size = (size_t)(tmill__csv_put_number(text, types[row], values[row]) - text);
        if (!is_mixed && marks[row]) size = 0;
        CHECK(cells.sizes[row] == size && size <= longest && !memcmp(cells.starts[row], text, size));
    }
}

int main(void) {
    static const tmill__column_type types[] = {TMILL_COLUMN_INT,  TMILL_COLUMN_UINT,  TMILL_COLUMN_TIME,
                                               TMILL_COLUMN_REAL, TMILL_COLUMN_FIXED, TMILL_COLUMN_MIXED};
    const bool vectors = tmill__csv_has_vectors();
    for (size_t i = 0; i < TMILL_COUNT(types); i++) {
        for (unsigned round = 0; round < 2000; round++) check_block(types[i], vectors && round % 8);
        if (!vectors || types[i] == TMILL_COLUMN_MIXED) continue;
        /* The vector code does not pass by leaving usual values to the portable code. */
        bool real = types[i] == TMILL_COLUMN_REAL || types[i] == TMILL_COLUMN_FIXED;
        uint64_t usual[TMILL_CSV_BLOCK];
        for (size_t row = 0; row < TMILL_CSV_BLOCK; row++)
            usual[row] = real ? tmill__real_bits((double)draw_sized(24) / 1000) : draw_sized(52);
        CHECK(tmill__csv_print_avx2(&cells, types[i], usual, TMILL_CSV_BLOCK) == UINT64_MAX);
    }
    return 0;
}
