/* Writing Parquet. Each set of rows gives a page, or a few, in every column of a row group. */
#ifndef TMILL_TABLES_PARQUET_PARQUET_H
#define TMILL_TABLES_PARQUET_PARQUET_H

#include "base/pool.h"
#include "tables/rows.h"

#define TMILL_PARQUET_MAGIC "PAR1"

enum { PARQUET_INT64 = 2, PARQUET_DOUBLE = 5, PARQUET_BYTE_ARRAY = 6 };
enum { PARQUET_PLAIN = 0, PARQUET_RLE = 3, PARQUET_DELTA = 5, PARQUET_DICTIONARY = 8 };

typedef struct tmill__parquet_options {
    bool zstd;
    bool seconds; /* times as doubles */
} tmill__parquet_options;

static inline unsigned tmill__parquet_type(const tmill__column *column, tmill__parquet_options options) {
    if (column->type == TMILL_COLUMN_TEXT) return PARQUET_BYTE_ARRAY;
    if (column->type == TMILL_COLUMN_TIME) return options.seconds ? PARQUET_DOUBLE : PARQUET_INT64;
    return column->type == TMILL_COLUMN_INT || column->type == TMILL_COLUMN_UINT ? PARQUET_INT64 : PARQUET_DOUBLE;
}

typedef struct tmill__column_chunk {
    uint64_t plain_size, nulls;
    unsigned encodings; /* one bit each */
    size_t header_size; /* of the last page, as a guess at the next */
    bool has_extremes, unordered;
    uint64_t min, max; /* values as in the rows */
} tmill__column_chunk;

/* A row group in the making; all zeros to start with. */
typedef struct tmill__row_group {
    uint64_t rows;
    tmill__column_chunk chunks[TMILL_MAX_COLUMNS];
    tmill__buffer pieces[2 * TMILL_MAX_COLUMNS]; /* each column's dictionary page and data pages, as in the file */
    struct {
        tmill__words entries;
        TMILL_ARRAY(uint32_t) places; /* of each text among the entries, or TMILL_ABSENT */
    } dictionaries[TMILL_MAX_COLUMNS];
} tmill__row_group;

/* One thread's working memory; all zeros, with the first two filled in. */
typedef struct tmill__parquet_encoder {
    tmill__parquet_options options;
    const tmill__pool *texts;
    const struct tmill__packer *packer;
    struct ZSTD_CCtx_s *zstd;
    tmill__buffer prefix, compressed; /* of the page being written */
    tmill__buffer levels;             /* a bit for each row of a column that has both nulls and values */
    tmill__words dense;               /* a column without its nulls, or in seconds */
    TMILL_ARRAY(uint32_t) indices;
} tmill__parquet_encoder;

/* Adds at least one row, and may end their cycles. With this and the next, a failure shows in the `failed` flag of a
 * piece. */
void tmill__parquet_add_rows(tmill__parquet_encoder *encoder, tmill__row_group *group, tmill__rows *rows);

/* Completes the pieces. */
void tmill__parquet_end_group(tmill__parquet_encoder *encoder, tmill__row_group *group, const tmill__schema *schema);
void tmill__parquet_encoder_free(tmill__parquet_encoder *encoder);
void tmill__row_group_free(tmill__row_group *group);

/* What a file's footer says of its row groups; all zeros to start with. */
typedef struct tmill__parquet_footer {
    tmill__buffer groups;
    uint64_t group_count, rows;
} tmill__parquet_footer;

/* Notes a complete group whose pieces are about to be written at `offset`, and starts its counts afresh. */
void tmill__parquet_add_group(tmill__parquet_footer *footer, const tmill__schema *schema,
                              const tmill__parquet_encoder *encoder, tmill__row_group *group, uint64_t offset);

/* Appends all that follows the last row group. `coverage` goes into the metadata, unless it is empty. */
void tmill__parquet_end(const tmill__parquet_footer *footer, const tmill__schema *schema,
                        tmill__parquet_options options, const tmill__buffer *coverage, tmill__buffer *out);

#endif
