/* Writing Parquet. Each set of rows is a row group, and each of its columns one data page after any dictionary. */
#ifndef TMILL_TABLES_PARQUET_H
#define TMILL_TABLES_PARQUET_H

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

/* Offsets count from the start of the row group. */
typedef struct tmill__column_chunk {
    uint64_t start, data_start, end, plain_size, nulls;
    unsigned encoding;
    bool has_extremes;
    uint64_t min, max; /* values as in the rows */
} tmill__column_chunk;

typedef struct tmill__row_group {
    uint64_t rows;
    tmill__column_chunk chunks[TMILL_MAX_COLUMNS];
} tmill__row_group;

/* One thread's working memory; all zeros to start with. */
typedef struct tmill__parquet_encoder {
    struct ZSTD_CCtx_s *zstd;
    tmill__buffer page, packed;
    tmill__words dense, dictionary;
    TMILL_ARRAY(uint32_t) indices;
    TMILL_ARRAY(uint32_t) places; /* of each text in the dictionary; all TMILL_ABSENT between columns */
} tmill__parquet_encoder;

/* Encodes at least one row into `out`, which starts empty. A failure shows in out->failed. */
void tmill__parquet_encode(tmill__parquet_encoder *encoder, const tmill__rows *rows, const tmill__pool *texts,
                           tmill__parquet_options options, tmill__row_group *group, tmill__buffer *out);
void tmill__parquet_encoder_free(tmill__parquet_encoder *encoder);

/* What a file's footer says of its row groups; all zeros to start with. */
typedef struct tmill__parquet_footer {
    tmill__buffer groups;
    uint64_t group_count, rows;
} tmill__parquet_footer;

void tmill__parquet_add_group(tmill__parquet_footer *footer, const tmill__schema *schema, const tmill__pool *texts,
                              tmill__parquet_options options, const tmill__row_group *group, uint64_t offset);

/* Appends all that follows the last row group. */
void tmill__parquet_end(const tmill__parquet_footer *footer, const tmill__schema *schema,
                        tmill__parquet_options options, tmill__buffer *out);

#endif
