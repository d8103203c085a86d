/* CSV text to rows, through libcsv, with what it does not tell: a row's line, and its text as it was written. */
#ifndef TMILL_FORMATS_TASKS_ROWS_H
#define TMILL_FORMATS_TASKS_ROWS_H

#include "base/buffer.h"

#include <csv.h>

enum { TMILL_LONGEST_ROW = 1 << 20 };

typedef struct tmill__csv_field {
    size_t text;    /* in `texts` */
    size_t raw_end; /* in `raw`, after its separator */
} tmill__csv_field;

typedef struct tmill__csv_row {
    uint64_t line; /* where it starts */
    TMILL_ARRAY(tmill__csv_field) fields;
    tmill__buffer texts, raw;
} tmill__csv_row;

/* A field's text without quotes and outer spaces. It is empty past the last field. */
static inline const char *tmill__csv_field_text(const tmill__csv_row *row, size_t field) {
    return field < row->fields.count ? row->texts.at + row->fields.at[field].text : "";
}

/* Gets each row that is not blank, without the empty fields at its end; and one that has grown too long. */
typedef tmill_status tmill__take_row(void *context, tmill__csv_row *row);

typedef struct tmill__csv_reader {
    struct csv_parser parser;
    tmill__csv_row row;
    tmill__take_row *take;
    void *context;
    uint64_t lines;
    char last; /* the last byte that was fed */
    tmill_status status;
    tmill_error *err;
} tmill__csv_reader;

void tmill__csv_reader_start(tmill__csv_reader *reader, char separator, tmill__take_row *take, void *context,
                             tmill_error *err);

/* Takes the next bytes, and stops at the first row that is refused. */
tmill_status tmill__csv_reader_feed(tmill__csv_reader *reader, const char *bytes, size_t size);

/* Frees the reader. If the text is `whole`, a last line without an end is a row too. */
tmill_status tmill__csv_reader_end(tmill__csv_reader *reader, bool whole);

/* The size of a field's text without its outer spaces, which *text moves past. */
size_t tmill__csv_trim(const char **text, size_t size);

#endif
