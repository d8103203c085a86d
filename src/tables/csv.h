/* Rows as RFC 4180 text. */
#ifndef TMILL_TABLES_CSV_H
#define TMILL_TABLES_CSV_H

#include "base/pool.h"
#include "tables/rows.h"

/* A text in quotes, and whether it needs them. */
typedef struct tmill__csv_text {
    size_t start, size;
    bool bare;
} tmill__csv_text;

/* All zeros to start with. It serves one pool of texts. */
typedef struct tmill__csv {
    TMILL_ARRAY(tmill__csv_text) texts;
    tmill__buffer quoted, prefix;
} tmill__csv;

/* Appends one field, in quotes. */
void tmill__csv_quote(tmill__buffer *out, const char *text);

void tmill__csv_header(const tmill__schema *schema, tmill__buffer *out);

/* Appends rows from `first` on, until `out` holds `enough` bytes. Returns the next row. */
size_t tmill__csv_encode(tmill__csv *csv, const tmill__rows *rows, size_t first, const tmill__pool *texts, bool seconds,
                         size_t enough, tmill__buffer *out);
void tmill__csv_free(tmill__csv *csv);

#endif
