/* The vector code prints the usual values of a block and says which rows it did. The rest, which without vectors are
 * all of them, are printed here one by one with base/digits.h, whose text the vector code has to equal. */
#include "tables/csv_numbers.h"

#include <assert.h>

/* The set of the rows whose mark is `wanted`. */
static uint64_t rows_marked(const uint8_t *marks, size_t count, uint8_t wanted) {
    uint64_t rows = 0;
    size_t row = 0;
    for (; row + 8 <= count; row += 8) rows |= tmill__equal_among_eight(marks + row, wanted) << row;
    for (; row < count; row++) rows |= (uint64_t)(marks[row] == wanted) << row;
    return rows;
}

/* Prints a set of rows at `*spill`, which it advances. Returns the size of the longest. */
TMILL_INLINE size_t print_each_as(tmill__csv_cells *cells, tmill__column_type type, const uint64_t *values,
                                  uint64_t rows, char **spill) {
    size_t longest = 0;
    char *out = *spill;
    for (; rows; rows &= rows - 1) {
        unsigned row = (unsigned)__builtin_ctzll(rows);
        size_t size = (size_t)(tmill__csv_put_number(out, type, values[row]) - out);
        cells->starts[row] = out;
        cells->sizes[row] = size;
        longest = TMILL_MAX(longest, size);
        out += size;
    }
    *spill = out;
    return longest;
}

/* Gives each type a loop of its own. */
static size_t print_each(tmill__csv_cells *cells, tmill__column_type type, const uint64_t *values, uint64_t rows,
                         char **spill) {
    switch (type) {
    case TMILL_COLUMN_INT: return print_each_as(cells, TMILL_COLUMN_INT, values, rows, spill);
    case TMILL_COLUMN_UINT: return print_each_as(cells, TMILL_COLUMN_UINT, values, rows, spill);
    case TMILL_COLUMN_TIME: return print_each_as(cells, TMILL_COLUMN_TIME, values, rows, spill);
    case TMILL_COLUMN_FIXED: return print_each_as(cells, TMILL_COLUMN_FIXED, values, rows, spill);
    default: assert(type == TMILL_COLUMN_REAL); return print_each_as(cells, TMILL_COLUMN_REAL, values, rows, spill);
    }
}

size_t tmill__csv_print_numbers(tmill__csv_cells *cells, tmill__column_type type, const uint64_t *values,
                                const uint8_t *marks, size_t count, bool vectors) {
    assert(count > 0 && count <= TMILL_CSV_BLOCK && (marks || type != TMILL_COLUMN_MIXED));
    /* A mixed column is mostly of one type for many rows, so the type of its first row gets the vector code. */
    const bool mixed = type == TMILL_COLUMN_MIXED;
    if (mixed) type = marks[0];
    const uint64_t all = tmill__csv_first_rows(count);
    uint64_t rows = marks ? rows_marked(marks, count, mixed ? marks[0] : 0) : all, others = all & ~rows;
    if (rows && vectors) rows &= ~tmill__csv_print_avx2(cells, type, values, count);
    char *spill = cells->spill;
    size_t longest = rows ? print_each(cells, type, values, rows, &spill) : 0;
    while (mixed && others) {
        uint8_t mark = marks[__builtin_ctzll(others)];
        rows = rows_marked(marks, count, mark);
        size_t size = print_each(cells, mark, values, rows, &spill);
        longest = TMILL_MAX(longest, size);
        others &= ~rows;
    }
    for (; others; others &= others - 1) {
        cells->starts[__builtin_ctzll(others)] = cells->spill;
        cells->sizes[__builtin_ctzll(others)] = 0;
    }
    assert(spill + TMILL_REAL_ROOM <= cells->spill + sizeof cells->spill);
    return TMILL_MAX(longest, TMILL_CSV_SLOT);
}
