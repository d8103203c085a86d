/* Rows as RFC 4180 text. */
#ifndef TMILL_TABLES_CSV_H
#define TMILL_TABLES_CSV_H

#include "base/pool.h"
#include "tables/rows.h"

/* Where a text stands in `quoted`, with its quotes. */
typedef struct tmill__csv_text {
    size_t start, size;
    bool bare; /* it may be written without them */
} tmill__csv_text;

/* All zeros to start with. It serves one pool of texts. */
typedef struct tmill__csv {
    TMILL_ARRAY(tmill__csv_text) texts;
    tmill__buffer quoted;
    tmill__buffer prefix;           /* the leading columns of the run at hand, each with its comma */
    struct tmill__csv_cells *cells; /* of the block at hand, for each of the other columns */
    bool vectors;
    bool met_formula; /* since the caller last cleared it */
} tmill__csv;

/* Whether a spreadsheet would run this text as a formula. */
bool tmill__is_formula(const char *text);

/* Appends one field, in quotes. A formula gets an apostrophe before it, which keeps it text. */
void tmill__csv_quote(tmill__buffer *out, const char *text);

void tmill__csv_header(const tmill__schema *schema, tmill__buffer *out);

/* Appends rows from `first` on, until `out` holds at least `enough` bytes. Returns the next row. */
size_t tmill__csv_encode(tmill__csv *csv, const tmill__rows *rows, size_t first, const tmill__pool *texts, bool seconds,
                         size_t enough, tmill__buffer *out);
void tmill__csv_free(tmill__csv *csv);

#endif
