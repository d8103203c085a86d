/* Some rows of a table, as columns of 64-bit words. Every encoder reads these.
 *
 * The leading columns, such as the location, are the same for long runs of rows, and are stored once for each run. A
 * nullable column has a byte for each row, its mark. Marks past the last row are 0, so adding a value that is not null
 * touches none. The word of a null is undefined.
 *
 * The last rows may be kept as cycles, such as the rows that each sample of one metric gives. Of those, only what
 * differs from cycle to cycle is stored. The Parquet encoder reads them as they are, and no other encoder does. */
#ifndef TMILL_TABLES_ROWS_H
#define TMILL_TABLES_ROWS_H

#include "formats/common/texts.h"

typedef enum {
    TMILL_COLUMN_INT,
    TMILL_COLUMN_UINT,
    TMILL_COLUMN_TIME,  /* nanoseconds */
    TMILL_COLUMN_REAL,  /* the bits of a double */
    TMILL_COLUMN_FIXED, /* the same, shown with 15 decimals */
    TMILL_COLUMN_TEXT,  /* a number in the writer's pool of texts */
    TMILL_COLUMN_MIXED  /* CSV only: INT, UINT or FIXED, as its mark says */
} tmill__column_type;

typedef struct tmill__column {
    const char *name;
    tmill__column_type type;
    bool nullable;
    bool quoted;       /* in CSV, even where it need not be */
    const char *title; /* in CSV, if not the name */
} tmill__column;

enum { TMILL_MAX_COLUMNS = 12, TMILL_MAX_LEADING = 3 };

typedef struct tmill__schema {
    const char *name;
    const tmill__column *columns;
    unsigned count;
    unsigned leading; /* the first columns, which change only with the location and are kept as runs */
} tmill__schema;

typedef struct tmill__rows_run {
    size_t first;
    uint64_t values[TMILL_MAX_LEADING];
} tmill__rows_run;

/* Which words a column holds for the cycles. Only the first form can have nulls. */
typedef enum {
    TMILL_ALL_BUT_NULLS, /* one for each row that is not null */
    TMILL_FIRST_CYCLE,   /* those of the first cycle, which the others repeat */
    TMILL_ONE_PER_CYCLE  /* one that all the rows of a cycle share */
} tmill__cycle_form;

enum { TMILL_LONGEST_CYCLE = 255 };

/* The words start at row `first` of each column. So do the marks of the first cycle, which the others repeat. */
typedef struct tmill__cycles {
    size_t first;
    unsigned period; /* rows in a cycle; all zeros if there are no cycles */
    tmill__cycle_form forms[TMILL_MAX_COLUMNS];
} tmill__cycles;

/* All zeros, with `schema` filled in, is empty. */
typedef struct tmill__rows {
    tmill__schema schema;
    size_t count, capacity;
    uint64_t *values[TMILL_MAX_COLUMNS];
    uint8_t *marks[TMILL_MAX_COLUMNS]; /* 1 for a null; only for nullable and mixed columns */
    size_t nulls[TMILL_MAX_COLUMNS];
    TMILL_ARRAY(tmill__rows_run) runs; /* none but the last is empty */
    tmill__cycles cycles;              /* they count in `count` and `nulls`, and have room as any rows do */
    bool failed;                       /* memory ran out */
} tmill__rows;

bool tmill__rows_enlarge(tmill__rows *rows, size_t more);

static inline bool tmill__rows_reserve(tmill__rows *rows, size_t more) {
    return TMILL_LIKELY(rows->count + more <= rows->capacity) || tmill__rows_enlarge(rows, more);
}

/* Sets the leading columns of the rows that follow. */
void tmill__rows_lead(tmill__rows *rows, const uint64_t values[TMILL_MAX_LEADING]);

/* The same for the rows that are there, too. */
void tmill__rows_lead_all(tmill__rows *rows, const uint64_t values[TMILL_MAX_LEADING]);

static inline size_t tmill__run_end(const tmill__rows *rows, size_t run) {
    return run + 1 < rows->runs.count ? rows->runs.at[run + 1].first : rows->count;
}

static inline void tmill__rows_set_null(tmill__rows *rows, unsigned column, size_t row) {
    rows->marks[column][row] = 1;
    rows->nulls[column]++;
}

typedef struct tmill__cell {
    uint64_t value;
    bool null;
} tmill__cell;

static inline tmill__cell tmill__cell_of(uint64_t value) { return (tmill__cell){value, false}; }
static inline tmill__cell tmill__cell_if(bool present, uint64_t value) { return (tmill__cell){value, !present}; }
#define TMILL_NULL ((tmill__cell){0, true})

/* The name of a definition, or null for "none". */
static inline tmill__cell tmill__name_cell(tmill__texts *texts, tmill__meaning space, uint64_t id) {
    return id == tmill__no_id(space) ? TMILL_NULL : tmill__cell_of(tmill__name_text(texts, space, id));
}

/* Appends a row from the cells of the columns after the leading ones; any more are ignored. */
void tmill__rows_add(tmill__rows *rows, const tmill__cell *cells);

/* The same for a table of events, whose one leading column is the location, and whose last is the call's id if it has
 * ids. `count` includes that cell and is a constant, so that each cell becomes a single store. */
TMILL_INLINE void tmill__rows_add_event(tmill__rows *rows, const tmill__cell *cells, unsigned count) {
    if (!tmill__rows_reserve(rows, 1)) return;
    const size_t row = rows->count++;
#pragma GCC unroll 12
    for (unsigned i = 1; i <= count; i++) {
        if (i == count && rows->schema.count == count) break;
        rows->values[i][row] = cells[i - 1].value;
        if (cells[i - 1].null) tmill__rows_set_null(rows, i, row);
    }
}

/* Writes a word for each row of the cycles in one column. `out` may be where they are stored. */
void tmill__expand_cycles(uint64_t *out, const tmill__rows *rows, unsigned column);

/* Turns any cycles into ordinary rows, after which others can be added. */
void tmill__rows_end_cycles(tmill__rows *rows);

/* Repeats the first `period` bytes, which are at least one, until there are `size`. */
static inline void tmill__repeat_bytes(void *bytes, size_t period, size_t size) {
    for (; period < size; period *= 2) memcpy((char *)bytes + period, bytes, TMILL_MIN(period, size - period));
}

/* Drops the rows, and keeps the leading values. */
void tmill__rows_clear(tmill__rows *rows);
void tmill__rows_free(tmill__rows *rows);

#endif
