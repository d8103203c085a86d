/* A Parquet or CSV file that the tasks of one partition append to. They encode side by side, and write in turn. */
#ifndef TMILL_TABLES_TABLE_FILE_H
#define TMILL_TABLES_TABLE_FILE_H

#include "base/stage.h"
#include "formats/common/texts.h"
#include "tables/csv.h"
#include "tables/parquet/parquet.h"
#include "tables/tables.h"
#include "tables/write_behind.h"

/* All zeros is a file that has not been created; the first rows create it. */
typedef struct tmill__table_file {
    tmill__output *output;
    tmill__parquet_footer footer;
    tmill__write_behind *behind; /* if not NULL, it writes the rows; end it before the file is closed */
} tmill__table_file;

/* One thread's encoders. */
typedef struct tmill__encoder {
    const tmill__stage *stage;
    const tmill__table_options *options;
    const tmill__texts *texts;
    tmill__parquet_encoder parquet;
    tmill__csv csv;
} tmill__encoder;

tmill__encoder tmill__encoder_make(const tmill__stage *stage, const tmill__table_options *options,
                                   const tmill__texts *texts);

/* One table's rows on their way to a file; all zeros, with the first three filled in for each task. */
typedef struct tmill__pending_pages {
    tmill__rows *rows;
    tmill__table_file *file;
    const char *name;               /* of the file, without its extension */
    TMILL_ARRAY(tmill__rows) pages; /* the first `deferred` wait to be encoded; the others are spare memory */
    size_t deferred, unwritten_rows;
    tmill__buffer text;
    tmill__row_group group;
} tmill__pending_pages;

enum { TMILL_PAGE_ROWS = 6144 }; /* few enough to be encoded while they are in the cache */

/* Takes the rows if they fill a page. Here and below, `task` is NULL if the file is the caller's alone. */
tmill_status tmill__offer_rows(tmill__encoder *encoder, tmill__pending_pages *pending_pages, const tmill__task *task,
                               tmill_error *err);

/* Writes all that is left of `count` tables. It returns only when the task has its turn. */
tmill_status tmill__write_pending_pages(tmill__encoder *encoder, tmill__pending_pages *pending_pages, size_t count,
                                        const tmill__task *task, tmill_error *err);
void tmill__pending_pages_free(tmill__pending_pages *pending_pages);

/* Creates the file if no rows have. */
tmill_status tmill__table_file_open(tmill__encoder *encoder, tmill__pending_pages *pending_pages, tmill_error *err);

/* Ends the file if it was created. It is then all zeros again. */
tmill_status tmill__table_file_close(tmill__encoder *encoder, tmill__pending_pages *pending_pages, tmill_error *err);
void tmill__table_file_abandon(tmill__table_file *file);
void tmill__encoder_free(tmill__encoder *encoder);

static inline const char *tmill__table_extension(const tmill__table_options *options) {
    return options->csv ? ".csv" : ".parquet";
}

#endif
