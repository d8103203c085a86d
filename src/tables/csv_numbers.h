/* One column of numbers as the text of CSV cells, a block of rows at a time. */
#ifndef TMILL_TABLES_CSV_NUMBERS_H
#define TMILL_TABLES_CSV_NUMBERS_H

#include "base/digits.h"
#include "tables/rows.h"

enum {
    TMILL_CSV_BLOCK = 64, /* rows; a set of them is one word, with the first row in the lowest bit */
    TMILL_CSV_SLOT = 32   /* bytes; this many can be read from the start of any cell, however short it is */
};

/* The cells of one column in one block. Those of numbers point into `slots` or `spill`. */
typedef struct tmill__csv_cells {
    const char *starts[TMILL_CSV_BLOCK];
    size_t sizes[TMILL_CSV_BLOCK];
    char slots[TMILL_CSV_BLOCK][TMILL_CSV_SLOT];         /* the vector code's text */
    char spill[(TMILL_CSV_BLOCK + 1) * TMILL_REAL_ROOM]; /* the portable code's text, one cell after another */
} tmill__csv_cells;

/* The set of the first `count` rows of a block. */
static inline uint64_t tmill__csv_first_rows(size_t count) {
    return count < TMILL_CSV_BLOCK ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

/* Prints one number of any type but TEXT and MIXED. `out` needs TMILL_REAL_ROOM. */
TMILL_INLINE char *tmill__csv_put_number(char *out, tmill__column_type type, uint64_t value) {
    if (type == TMILL_COLUMN_TIME) return tmill__put_seconds(out, (int64_t)value);
    if (type == TMILL_COLUMN_INT) return tmill__put_signed(out, (int64_t)value);
    if (type == TMILL_COLUMN_UINT) return tmill__put_unsigned(out, value);
    if (type == TMILL_COLUMN_FIXED) return tmill__put_fixed(out, tmill__real(value));
    return tmill__put_real(out, tmill__real(value));
}

/* Whether this processor can run the vector code. */
bool tmill__csv_has_vectors(void);

/* Fills the first `count` cells. Where `marks` is not NULL, a row with a mark is null and gets an empty cell; in a
 * MIXED column the mark is the row's type instead. Returns a size that no cell exceeds. */
size_t tmill__csv_print_numbers(tmill__csv_cells *cells, tmill__column_type type, const uint64_t *values,
                                const uint8_t *marks, size_t count, bool vectors);

/* The vector code: fills the cells of the usual values among the first `count`, and returns the set of their rows. */
uint64_t tmill__csv_print_avx2(tmill__csv_cells *cells, tmill__column_type type, const uint64_t *values, size_t count);

#endif
