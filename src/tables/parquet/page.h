/* The frame of a page: its header, its definition levels and its compression.
 *
 * A page is its header, a prefix such as the definition levels, and its values. The values are encoded straight into
 * the output, behind a gap for the other two, and move only if the gap turns out to have the wrong size. */
#ifndef TMILL_TABLES_PARQUET_PAGE_H
#define TMILL_TABLES_PARQUET_PAGE_H

#include "tables/parquet/pack.h"
#include "tables/parquet/parquet.h"

/* Writes one column of a set of rows, or the column's dictionary. */
typedef struct tmill__page_writer {
    tmill__parquet_encoder *encoder;
    tmill__row_group *group;
    size_t index;
    const tmill__column *column;
    const tmill__rows *rows; /* NULL for the dictionary */
    tmill__column_chunk *chunk;
    tmill__buffer *prefix, *out;
    size_t rows_done, values_left; /* nulls are rows, but are not values */
    size_t page_rows, page_values; /* of the page being written; a dictionary's entries count as rows */
} tmill__page_writer;

/* Call this before a column's first page. False when memory runs out. */
bool tmill__find_levels(tmill__page_writer *self);

/* Starts the prefix of the page that holds the next `values` values, and the nulls among and after them. */
void tmill__start_page(tmill__page_writer *self, size_t values);

/* Returns where up to `bound` bytes of values go, or NULL when memory runs out. Afterwards the page may be started
 * again with fewer values. */
uint8_t *tmill__open_page(tmill__page_writer *self, size_t bound);

/* Completes a page whose values run from tmill__open_page()'s result to `end`. */
bool tmill__close_page(tmill__page_writer *self, uint8_t *values, const uint8_t *end, unsigned encoding);

/* Writes a page that is all prefix. */
bool tmill__add_short_page(tmill__page_writer *self, unsigned encoding);

/* Opens and closes a page of PLAIN integers, and widens *range to hold them. */
bool tmill__add_plain_page(tmill__page_writer *self, const uint64_t *values, size_t count, tmill__int_range *range);

/* Appends `count` times one value, in the hybrid of runs and bit packing. */
void tmill__add_hybrid_run(tmill__buffer *out, uint64_t count, uint64_t value, unsigned width);

/* Each widens the chunk's statistics. `range` is that of the integers, taken as signed. */
void tmill__widen_extremes(tmill__page_writer *self, uint64_t min, uint64_t max);
void tmill__widen_to_integers(tmill__page_writer *self, const uint64_t *values, size_t count, tmill__int_range range);

#endif
