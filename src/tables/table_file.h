/* A Parquet or CSV file that the tasks of one chain append to. They encode side by side, and write in turn. */
#ifndef TMILL_TABLES_TABLE_FILE_H
#define TMILL_TABLES_TABLE_FILE_H

#include "base/stage.h"
#include "tables/csv.h"
#include "tables/parquet/parquet.h"
#include "tables/tables.h"
#include "tables/texts.h"

/* All zeros is a file that has not been created; the first rows create it. */
typedef struct tmill__table_file {
    tmill__output *output;
    tmill__parquet_footer footer;
} tmill__table_file;

/* One thread's encoders; all zeros, with the first three filled in. */
typedef struct tmill__encoder {
    const tmill__stage *stage;
    const tmill__table_options *options;
    const tmill__texts *texts;
    tmill__parquet_encoder parquet;
    tmill__csv csv;
} tmill__encoder;

/* Rows on their way to a file; all zeros, with the first three filled in for each use. */
typedef struct tmill__delivery {
    tmill__rows *rows;
    tmill__table_file *file;
    const char *name; /* of the file, without its extension */
    tmill__buffer bytes;
    tmill__row_group group;
} tmill__delivery;

/* Encodes, writes and clears the rows of each delivery, and returns with the task's turn. `task` is NULL if the files
 * are the caller's alone. */
tmill_status tmill__deliver(tmill__encoder *encoder, tmill__delivery *deliveries, size_t count, const tmill__task *task,
                            tmill_error *err);

/* Creates the file if no rows have. */
tmill_status tmill__table_file_open(tmill__encoder *encoder, tmill__delivery *delivery, tmill_error *err);

/* Ends the file if it was created. It is then all zeros again. */
tmill_status tmill__table_file_close(tmill__encoder *encoder, tmill__delivery *delivery, tmill_error *err);
void tmill__table_file_abandon(tmill__table_file *file);
void tmill__encoder_free(tmill__encoder *encoder);

static inline const char *tmill__table_extension(const tmill__table_options *options) {
    return options->csv ? ".csv" : ".parquet";
}

#endif
