/* Columns to pages. */
#include "tables/parquet/parquet.h"

#include "tables/parquet/pack.h"
#include "tables/parquet/thrift.h"

#include <math.h>
#include <zstd.h>

enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, ZSTD_LEVEL = 1 };

/* One column of a row group. */
typedef struct {
    tmill__parquet_encoder *encoder;
    tmill__row_group *group;
    size_t index;
    const tmill__column *column;
    const tmill__rows *rows; /* NULL at the group's end */
    tmill__column_chunk *chunk;
    tmill__words *entries;
    tmill__buffer *page, *out;
} encoding;

static encoding column_of(tmill__parquet_encoder *encoder, tmill__row_group *group, const tmill__schema *schema,
                          size_t i, const tmill__rows *rows) {
    return (encoding){encoder,
                      group,
                      i,
                      &schema->columns[i],
                      rows,
                      &group->chunks[i],
                      &group->dictionaries[i].entries,
                      &encoder->page,
                      &group->pieces[2 * i + (rows != NULL)]};
}

void tmill__parquet_encoder_free(tmill__parquet_encoder *encoder) {
    ZSTD_freeCCtx(encoder->zstd);
    free(encoder->page.at);
    free(encoder->packed.at);
    free(encoder->dense.at);
    free(encoder->indices.at);
}

void tmill__row_group_free(tmill__row_group *group) {
    for (size_t i = 0; i < TMILL_COUNT(group->pieces); i++) free(group->pieces[i].at);
    for (size_t i = 0; i < TMILL_MAX_COLUMNS; i++) {
        free(group->dictionaries[i].entries.at);
        free(group->dictionaries[i].places.at);
    }
}

static const tmill__buffer *compress(encoding *self) {
    tmill__parquet_encoder *encoder = self->encoder;
    size_t bound = ZSTD_compressBound(self->page->count);
    encoder->packed.count = 0;
    if (!encoder->zstd) encoder->zstd = ZSTD_createCCtx();
    char *room = encoder->zstd ? tmill__buffer_room(&encoder->packed, bound) : NULL;
    size_t size =
        room ? ZSTD_compressCCtx(encoder->zstd, room, bound, self->page->at, self->page->count, ZSTD_LEVEL) : 0;
    self->out->failed |= !room || ZSTD_isError(size);
    if (!self->out->failed) encoder->packed.count = size;
    return &encoder->packed;
}

/* Moves the page to the output, after its header. */
static void end_page(encoding *self, unsigned value_encoding) {
    const tmill__buffer *body = self->encoder->options.zstd ? compress(self) : self->page;
    size_t start = self->out->count;
    self->out->failed |= self->page->failed || TMILL_MAX(self->page->count, body->count) > INT32_MAX;
    tmill__thrift header = {self->out, 0};
    tmill__thrift_int(&header, 1, THRIFT_I32, self->rows ? DATA_PAGE : DICTIONARY_PAGE);
    tmill__thrift_int(&header, 2, THRIFT_I32, self->page->count);
    tmill__thrift_int(&header, 3, THRIFT_I32, body->count);
    tmill__thrift details = tmill__thrift_struct(&header, self->rows ? 5 : 7);
    tmill__thrift_int(&details, 1, THRIFT_I32, self->rows ? self->rows->count : self->entries->count);
    tmill__thrift_int(&details, 2, THRIFT_I32, value_encoding);
    if (self->rows) {
        tmill__thrift_int(&details, 3, THRIFT_I32, PARQUET_RLE); /* of the definition and repetition levels */
        tmill__thrift_int(&details, 4, THRIFT_I32, PARQUET_RLE);
    }
    tmill__thrift_end(&details);
    tmill__thrift_end(&header);
    self->chunk->encodings |= 1U << value_encoding | 1U << PARQUET_RLE;
    self->chunk->plain_size += self->out->count - start + self->page->count;
    tmill__buffer_add(self->out, body->at, body->count);
    self->page->count = 0;
}

static bool is_less(const encoding *self, uint64_t a, uint64_t b) {
    const tmill__pool *texts = self->encoder->texts;
    switch (tmill__parquet_type(self->column, self->encoder->options)) {
    case PARQUET_BYTE_ARRAY:
        return strcmp(tmill__pool_text(texts, (uint32_t)a), tmill__pool_text(texts, (uint32_t)b)) < 0;
    case PARQUET_DOUBLE: return tmill__real(a) < tmill__real(b);
    default: return self->column->type == TMILL_COLUMN_UINT ? a < b : (int64_t)a < (int64_t)b;
    }
}

static void widen_extremes(encoding *self, uint64_t min, uint64_t max) {
    tmill__column_chunk *chunk = self->chunk;
    if (!chunk->has_extremes || is_less(self, min, chunk->min)) chunk->min = min;
    if (!chunk->has_extremes || is_less(self, chunk->max, max)) chunk->max = max;
    chunk->has_extremes = true;
}

/* In the hybrid of runs and bit packing: `count` times one value. */
static void add_repeat(tmill__buffer *page, uint64_t count, uint64_t value, unsigned width) {
    tmill__buffer_varint(page, count << 1);
    for (unsigned bit = 0; bit < width; bit += 8) tmill__buffer_byte(page, (unsigned)(value >> bit));
}

static void add_levels(encoding *self) {
    tmill__buffer *page = self->page;
    size_t rows = self->rows->count, nulls = self->rows->nulls[self->index], groups = (rows + 7) / 8;
    tmill__buffer_add(page, "\0\0\0", 4);
    if (nulls == 0 || nulls == rows) {
        add_repeat(page, rows, !nulls, 1);
    } else {
        const uint8_t *marks = self->rows->marks[self->index];
        tmill__buffer_varint(page, groups << 1 | 1);
        for (size_t row = 0; row < rows; row += 8) {
            uint8_t eight[8] = {1, 1, 1, 1, 1, 1, 1, 1};
            memcpy(eight, marks + row, TMILL_MIN(rows - row, 8));
            tmill__buffer_byte(page, (unsigned)~(tmill__load_le64(eight) * 0x0102040810204080 >> 56));
        }
    }
    if (!page->failed) tmill__store_le32(page->at, (uint32_t)page->count - 4);
}

/* Finds the place in the dictionary of each value. Entries stand in the order they first appear. */
static uint32_t *find_indices(encoding *self, const uint64_t *values, size_t count) {
    __auto_type known = &self->group->dictionaries[self->index].places;
    tmill__words *entries = self->entries;
    if (!TMILL_RESERVE(*entries, count) || !TMILL_RESERVE(self->encoder->indices, count + 8)) return NULL;
    uint32_t *const indices = self->encoder->indices.at;
    if (self->column->type != TMILL_COLUMN_TEXT) { /* locations, none of which comes back after another */
        for (size_t i = 0; i < count; i++) {
            if (!entries->count || entries->at[entries->count - 1] != values[i])
                entries->at[entries->count++] = values[i];
            indices[i] = (uint32_t)entries->count - 1;
        }
        return indices;
    }
    while (!known->count || known->count < tmill__pool_count(self->encoder->texts))
        if (!TMILL_PUSH(*known, TMILL_ABSENT)) return NULL;
    uint32_t *const places = known->at;
    for (size_t i = 0; i < count; i++) {
        uint32_t place = places[values[i]];
        if (TMILL_UNLIKELY(place == TMILL_ABSENT)) {
            place = places[values[i]] = (uint32_t)entries->count;
            entries->at[entries->count++] = values[i];
        }
        indices[i] = place;
    }
    return indices;
}

static unsigned add_index_width(encoding *self) {
    unsigned width = self->entries->count < 2 ? 1 : tmill__pack_width(self->entries->count - 1);
    tmill__buffer_byte(self->page, width);
    return width;
}

static bool encode_runs(encoding *self) {
    const tmill__rows *rows = self->rows;
    size_t count = rows->runs.count - (rows->runs.at[rows->runs.count - 1].first == rows->count);
    if (!TMILL_RESERVE(self->encoder->dense, count)) return false;
    for (size_t i = 0; i < count; i++) self->encoder->dense.at[i] = rows->runs.at[i].values[self->index];
    const uint32_t *indices = find_indices(self, self->encoder->dense.at, count);
    if (!indices) return false;
    unsigned width = add_index_width(self);
    for (size_t i = 0; i < count; i++)
        add_repeat(self->page, tmill__run_end(rows, i) - rows->runs.at[i].first, indices[i], width);
    end_page(self, PARQUET_DICTIONARY);
    return true;
}

static bool encode_texts(encoding *self, const uint64_t *values, size_t count) {
    uint32_t *indices = find_indices(self, values, count);
    if (!indices) return false;
    unsigned width = add_index_width(self);
    if (count && self->entries->count == 1) {
        add_repeat(self->page, count, 0, width);
    } else if (count) {
        size_t groups = (count + 7) / 8;
        memset(indices + count, 0, 8 * sizeof *indices);
        tmill__buffer_varint(self->page, groups << 1 | 1);
        uint8_t *room = (uint8_t *)tmill__buffer_room(self->page, groups * width + TMILL_PACK_SLACK);
        if (!room) return false;
        self->page->count += (size_t)(self->encoder->packer->pack(room, indices, 8 * groups, width) - room);
    }
    end_page(self, PARQUET_DICTIONARY);
    return true;
}

static bool encode_integers(encoding *self, const uint64_t *values, size_t count) {
    tmill__delta_range extremes;
    uint8_t *room = (uint8_t *)tmill__buffer_room(self->page, tmill__delta_bound(count));
    if (!room) return false;
    self->page->count += (size_t)(tmill__delta_encode(self->encoder->packer, room, values, count, &extremes) - room);
    if (self->column->type == TMILL_COLUMN_UINT && extremes.min < 0)
        for (size_t i = 0; i < count; i++) widen_extremes(self, values[i], values[i]);
    else
        widen_extremes(self, (uint64_t)extremes.min, (uint64_t)extremes.max);
    end_page(self, PARQUET_DELTA);
    return true;
}

static bool encode_reals(encoding *self, const uint64_t *values, size_t count) {
    bool time = self->column->type == TMILL_COLUMN_TIME, unordered = false;
    double min = INFINITY, max = -INFINITY;
    char *room = tmill__buffer_room(self->page, 8 * count);
    if (!room) return false;
    for (size_t i = 0; i < count; i++) {
        double value = time ? (double)(int64_t)values[i] / 1e9 : tmill__real(values[i]);
        tmill__store_le64(room + 8 * i, tmill__real_bits(value));
        min = value < min ? value : min;
        max = value > max ? value : max;
        unordered |= isnan(value);
    }
    self->page->count += 8 * count;
    self->chunk->unordered |= unordered; /* readers disagree on where NaN sorts */
    widen_extremes(self, tmill__real_bits(min == 0 ? -0.0 : min), tmill__real_bits(max == 0 ? 0.0 : max));
    end_page(self, PARQUET_PLAIN);
    return true;
}

static bool encode_column(encoding *self) {
    const tmill__rows *rows = self->rows;
    const uint64_t *values = rows->values[self->index];
    size_t count = rows->count - rows->nulls[self->index];
    self->chunk->nulls += rows->nulls[self->index];
    if (self->column->nullable) add_levels(self);
    if (self->index < rows->schema.leading) return encode_runs(self);
    if (count && count < rows->count) {
        const uint8_t *marks = rows->marks[self->index];
        if (!TMILL_RESERVE(self->encoder->dense, count)) return false;
        uint64_t *dense = self->encoder->dense.at;
        for (size_t row = 0, end = rows->count; row < end; row++)
            if (!marks[row]) *dense++ = values[row];
        values = self->encoder->dense.at;
    }
    unsigned type = tmill__parquet_type(self->column, self->encoder->options);
    if (type == PARQUET_BYTE_ARRAY) return encode_texts(self, values, count);
    if (count) return (type == PARQUET_INT64 ? encode_integers : encode_reals)(self, values, count);
    end_page(self, PARQUET_PLAIN);
    return true;
}

void tmill__parquet_add_rows(tmill__parquet_encoder *encoder, tmill__row_group *group, const tmill__rows *rows) {
    if (!encoder->packer) encoder->packer = tmill__best_packer();
    group->rows += rows->count;
    for (size_t i = 0; i < rows->schema.count; i++) {
        encoding self = column_of(encoder, group, &rows->schema, i, rows);
        if (!encode_column(&self)) self.out->failed = true;
    }
}

static void add_entry(encoding *self, uint64_t entry) {
    const tmill__pool *texts = self->encoder->texts;
    bool text = self->column->type == TMILL_COLUMN_TEXT;
    uint8_t bytes[8];
    tmill__store_le64(bytes, text ? tmill__pool_size(texts, (uint32_t)entry) : entry);
    tmill__buffer_add(self->page, bytes, text ? 4 : 8);
    widen_extremes(self, entry, entry);
    if (!text) return;
    tmill__buffer_add(self->page, tmill__pool_text(texts, (uint32_t)entry), tmill__pool_size(texts, (uint32_t)entry));
    self->group->dictionaries[self->index].places.at[entry] = TMILL_ABSENT;
}

void tmill__parquet_end_group(tmill__parquet_encoder *encoder, tmill__row_group *group, const tmill__schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        encoding self = column_of(encoder, group, schema, i, NULL);
        if (!(self.chunk->encodings >> PARQUET_DICTIONARY & 1)) continue;
        for (size_t k = 0; k < self.entries->count; k++) add_entry(&self, self.entries->at[k]);
        end_page(&self, PARQUET_PLAIN);
        self.entries->count = 0;
    }
}
