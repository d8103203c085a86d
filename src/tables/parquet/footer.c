/* The file's metadata. Field numbers are those of parquet.thrift. */
#include "tables/parquet/parquet.h"

#include "engine/coverage.h"
#include "tables/parquet/thrift.h"

enum { UNCOMPRESSED = 0, ZSTD = 6, REQUIRED = 0, OPTIONAL = 1, UTF8 = 0, UINT_64 = 14, LONGEST_STATISTIC = 1024 };

static void add_extreme(tmill__thrift *statistics, unsigned id, const tmill__pool *texts, uint64_t value) {
    uint8_t bytes[8];
    tmill__store_le64(bytes, value);
    if (texts)
        tmill__thrift_binary(statistics, id, tmill__pool_text(texts, (uint32_t)value),
                             tmill__pool_size(texts, (uint32_t)value));
    else
        tmill__thrift_binary(statistics, id, bytes, sizeof bytes);
}

/* `texts` is NULL for a column of numbers. */
static void add_statistics(tmill__thrift *about, const tmill__column_chunk *chunk, const tmill__pool *texts) {
    tmill__thrift statistics = tmill__thrift_struct(about, 12);
    tmill__thrift_int(&statistics, 3, THRIFT_I64, chunk->nulls);
    if (chunk->has_extremes && !chunk->unordered &&
        (!texts || TMILL_MAX(tmill__pool_size(texts, (uint32_t)chunk->min),
                             tmill__pool_size(texts, (uint32_t)chunk->max)) <= LONGEST_STATISTIC)) {
        add_extreme(&statistics, 5, texts, chunk->max);
        add_extreme(&statistics, 6, texts, chunk->min);
    }
    tmill__thrift_end(&statistics);
}

void tmill__parquet_add_group(tmill__parquet_footer *footer, const tmill__schema *schema,
                              const tmill__parquet_encoder *encoder, tmill__row_group *group, uint64_t offset) {
    const tmill__parquet_options options = encoder->options;
    tmill__buffer *out = &footer->groups;
    tmill__thrift whole = {out, 0};
    uint64_t plain_size = 0, start = offset;
    tmill__thrift_list(&whole, 1, THRIFT_STRUCT, schema->count);
    for (unsigned i = 0; i < schema->count; i++) {
        const tmill__column *column = &schema->columns[i];
        const tmill__column_chunk *chunk = &group->chunks[i];
        uint64_t dictionary = group->pieces[(size_t)2 * i].count, size = dictionary + group->pieces[2 * i + 1].count;
        tmill__thrift entry = {out, 0};
        tmill__thrift_int(&entry, 2, THRIFT_I64, 0);
        tmill__thrift about = tmill__thrift_struct(&entry, 3);
        tmill__thrift_int(&about, 1, THRIFT_I32, tmill__parquet_type(column, options));
        tmill__thrift_list(&about, 2, THRIFT_I32, (uint64_t)__builtin_popcount(chunk->encodings));
        for (unsigned left = chunk->encodings; left; left &= left - 1)
            tmill__buffer_varint(out, tmill__zigzag(__builtin_ctz(left)));
        tmill__thrift_list(&about, 3, THRIFT_BINARY, 1);
        tmill__buffer_sized(out, column->name, strlen(column->name));
        tmill__thrift_int(&about, 4, THRIFT_I32, options.zstd ? ZSTD : UNCOMPRESSED);
        tmill__thrift_int(&about, 5, THRIFT_I64, group->rows);
        tmill__thrift_int(&about, 6, THRIFT_I64, chunk->plain_size);
        tmill__thrift_int(&about, 7, THRIFT_I64, size);
        tmill__thrift_int(&about, 9, THRIFT_I64, start + dictionary);
        if (dictionary) tmill__thrift_int(&about, 11, THRIFT_I64, start);
        add_statistics(&about, chunk, column->type == TMILL_COLUMN_TEXT ? encoder->texts : NULL);
        tmill__thrift_end(&about);
        tmill__thrift_end(&entry);
        plain_size += chunk->plain_size;
        start += size;
    }
    tmill__thrift_int(&whole, 2, THRIFT_I64, plain_size);
    tmill__thrift_int(&whole, 3, THRIFT_I64, group->rows);
    tmill__thrift_int(&whole, 5, THRIFT_I64, offset);
    tmill__thrift_int(&whole, 6, THRIFT_I64, start - offset);
    tmill__thrift_end(&whole);
    footer->group_count++;
    footer->rows += group->rows;
    group->rows = 0;
    memset(group->chunks, 0, sizeof group->chunks);
}

static void add_element(const tmill__column *column, tmill__parquet_options options, tmill__buffer *out) {
    bool text = column->type == TMILL_COLUMN_TEXT;
    tmill__thrift element = {out, 0};
    tmill__thrift_int(&element, 1, THRIFT_I32, tmill__parquet_type(column, options));
    tmill__thrift_int(&element, 3, THRIFT_I32, column->nullable ? OPTIONAL : REQUIRED);
    tmill__thrift_binary(&element, 4, column->name, strlen(column->name));
    if (text || column->type == TMILL_COLUMN_UINT) {
        tmill__thrift_int(&element, 6, THRIFT_I32, text ? UTF8 : UINT_64);
        tmill__thrift logical = tmill__thrift_struct(&element, 10);
        tmill__thrift choice = tmill__thrift_struct(&logical, text ? 1 : 10);
        if (!text) {
            tmill__thrift_field(&choice, 1, THRIFT_BYTE);
            tmill__buffer_byte(out, 64);
            tmill__thrift_field(&choice, 2, THRIFT_FALSE); /* not signed */
        }
        tmill__thrift_end(&choice);
        tmill__thrift_end(&logical);
    }
    tmill__thrift_end(&element);
}

void tmill__parquet_end(const tmill__parquet_footer *footer, const tmill__schema *schema,
                        tmill__parquet_options options, const tmill__buffer *coverage, tmill__buffer *out) {
    static const char creator[] = "tracemill version " TMILL_VERSION;
    size_t start = out->count;
    tmill__thrift file = {out, 0}, root = {out, 0};
    tmill__thrift_int(&file, 1, THRIFT_I32, 2);
    tmill__thrift_list(&file, 2, THRIFT_STRUCT, schema->count + 1);
    tmill__thrift_binary(&root, 4, "schema", 6);
    tmill__thrift_int(&root, 5, THRIFT_I32, schema->count);
    tmill__thrift_end(&root);
    for (unsigned i = 0; i < schema->count; i++) add_element(&schema->columns[i], options, out);
    tmill__thrift_int(&file, 3, THRIFT_I64, footer->rows);
    tmill__thrift_list(&file, 4, THRIFT_STRUCT, footer->group_count);
    tmill__buffer_add(out, footer->groups.at, footer->groups.count);
    if (coverage->count) {
        tmill__thrift entry = {out, 0};
        tmill__thrift_list(&file, 5, THRIFT_STRUCT, 1);
        tmill__thrift_binary(&entry, 1, TMILL_COVERAGE_KEY, strlen(TMILL_COVERAGE_KEY));
        tmill__thrift_binary(&entry, 2, coverage->at, coverage->count);
        tmill__thrift_end(&entry);
    }
    tmill__thrift_binary(&file, 6, creator, sizeof creator - 1);
    tmill__thrift_list(&file, 7, THRIFT_STRUCT, schema->count);
    for (unsigned i = 0; i < schema->count; i++) { /* statistics follow each type's own order */
        tmill__thrift order = {out, 0}, by_type = tmill__thrift_struct(&order, 1);
        tmill__thrift_end(&by_type);
        tmill__thrift_end(&order);
    }
    tmill__thrift_end(&file);
    uint8_t size[4];
    tmill__store_le32(size, (uint32_t)(out->count - start));
    tmill__buffer_add(out, size, sizeof size);
    tmill__buffer_text(out, TMILL_PARQUET_MAGIC);
    out->failed |= footer->groups.failed || coverage->failed;
}
