/* Pages of indices into a column's dictionary, and the dictionary's own page. Each page of indices holds all the rows.
 * Each function returns false when memory runs out. */
#ifndef TMILL_TABLES_PARQUET_DICTIONARY_H
#define TMILL_TABLES_PARQUET_DICTIONARY_H

#include "tables/parquet/page.h"

/* Within a column chunk no page uses the dictionary after one that did not, since readers may count on that. */
static inline bool tmill__may_use_dictionary(const tmill__page_writer *self) {
    return !(self->chunk->encodings & (1U << PARQUET_PLAIN | 1U << PARQUET_DELTA));
}

bool tmill__encode_leading(tmill__page_writer *self);

/* For values that are all values[0], or for none. */
bool tmill__encode_constant(tmill__page_writer *self, const uint64_t *values);

/* For texts that repeat after `period` values, which may be all of them. */
bool tmill__encode_texts(tmill__page_writer *self, const uint64_t *texts, size_t period);

/* For numbers that each stand for `length` values. One takes about TMILL_RUN_BYTES, with its entry. */
enum { TMILL_RUN_BYTES = 11 };
bool tmill__encode_runs(tmill__page_writer *self, const uint64_t *numbers, size_t length);

/* Writes the dictionary if a page used it, and empties it. */
bool tmill__end_dictionary(tmill__page_writer *self);

#endif
