/* Columns to pages. */
#include "tables/parquet/parquet.h"

#include "tables/parquet/pack.h"
#include "tables/parquet/thrift.h"

#include <math.h>
#include <zstd.h>

enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, ZSTD_LEVEL = 1 };

typedef struct {
    tmill__parquet_encoder *memory;
    const tmill__packer *packer;
    const tmill__rows *rows;
    const tmill__pool *texts;
    tmill__parquet_options options;
    tmill__buffer *page, *out;
    unsigned index;
    const tmill__column *column;
    tmill__column_chunk *chunk;
} encoding;

void tmill__parquet_encoder_free(tmill__parquet_encoder *encoder) {
    ZSTD_freeCCtx(encoder->zstd);
    free(encoder->page.at);
    free(encoder->packed.at);
    free(encoder->dense.at);
    free(encoder->dictionary.at);
    free(encoder->indices.at);
    free(encoder->places.at);
}

static const tmill__buffer *compress(encoding *self) {
    tmill__parquet_encoder *memory = self->memory;
    size_t bound = ZSTD_compressBound(self->page->count);
    memory->packed.count = 0;
    if (!memory->zstd) memory->zstd = ZSTD_createCCtx();
    char *room = memory->zstd ? tmill__buffer_room(&memory->packed, bound) : NULL;
    size_t size =
        room ? ZSTD_compressCCtx(memory->zstd, room, bound, self->page->at, self->page->count, ZSTD_LEVEL) : 0;
    self->out->failed |= !room || ZSTD_isError(size);
    if (!self->out->failed) memory->packed.count = size;
    return &memory->packed;
}

/* Moves the page to the output, after its header. */
static void end_page(encoding *self, unsigned type, size_t count, unsigned value_encoding) {
    const tmill__buffer *body = self->options.zstd ? compress(self) : self->page;
    size_t start = self->out->count;
    self->out->failed |= self->page->failed || TMILL_MAX(self->page->count, body->count) > INT32_MAX;
    tmill__thrift header = {self->out, 0};
    tmill__thrift_int(&header, 1, THRIFT_I32, type);
    tmill__thrift_int(&header, 2, THRIFT_I32, self->page->count);
    tmill__thrift_int(&header, 3, THRIFT_I32, body->count);
    tmill__thrift details = tmill__thrift_struct(&header, type == DATA_PAGE ? 5 : 7);
    tmill__thrift_int(&details, 1, THRIFT_I32, count);
    tmill__thrift_int(&details, 2, THRIFT_I32, value_encoding);
    if (type == DATA_PAGE) {
        tmill__thrift_int(&details, 3, THRIFT_I32, PARQUET_RLE); /* of the definition and repetition levels */
        tmill__thrift_int(&details, 4, THRIFT_I32, PARQUET_RLE);
        self->chunk->data_start = start;
        self->chunk->encoding = value_encoding;
    }
    tmill__thrift_end(&details);
    tmill__thrift_end(&header);
    self->chunk->plain_size += self->out->count - start + self->page->count;
    tmill__buffer_add(self->out, body->at, body->count);
    self->page->count = 0;
}

/* In the hybrid of runs and bit packing: `count` times one value. */
static void add_repeat(tmill__buffer *page, uint64_t count, uint64_t value, unsigned width) {
    tmill__buffer_varint(page, count << 1);
    for (unsigned bit = 0; bit < width; bit += 8) tmill__buffer_byte(page, (unsigned)(value >> bit));
}

static void add_levels(encoding *self) {
    tmill__buffer *page = self->page;
    size_t rows = self->rows->count, nulls = self->chunk->nulls, groups = (rows + 7) / 8;
    if (!self->column->nullable) return;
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

static void add_plain(tmill__buffer *page, uint64_t value) {
    uint8_t bytes[8];
    tmill__store_le64(bytes, value);
    tmill__buffer_add(page, bytes, sizeof bytes);
}

/* Writes the dictionary page, starts the data page, and returns the width of an index. */
static unsigned end_dictionary(encoding *self) {
    const tmill__words *entries = &self->memory->dictionary;
    tmill__column_chunk *chunk = self->chunk;
    bool text = self->column->type == TMILL_COLUMN_TEXT;
    for (size_t i = 0; i < entries->count; i++) {
        uint64_t entry = entries->at[i];
        if (!i) chunk->min = chunk->max = entry;
        if (!text) {
            add_plain(self->page, entry);
            chunk->min = TMILL_MIN(chunk->min, entry);
            chunk->max = TMILL_MAX(chunk->max, entry);
            continue;
        }
        const char *bytes = tmill__pool_text(self->texts, (uint32_t)entry);
        uint8_t size[4];
        tmill__store_le32(size, (uint32_t)tmill__pool_size(self->texts, (uint32_t)entry));
        tmill__buffer_add(self->page, size, sizeof size);
        tmill__buffer_add(self->page, bytes, tmill__pool_size(self->texts, (uint32_t)entry));
        if (strcmp(bytes, tmill__pool_text(self->texts, (uint32_t)chunk->min)) < 0) chunk->min = entry;
        if (strcmp(bytes, tmill__pool_text(self->texts, (uint32_t)chunk->max)) > 0) chunk->max = entry;
        self->memory->places.at[entry] = TMILL_ABSENT;
    }
    chunk->has_extremes = true;
    end_page(self, DICTIONARY_PAGE, entries->count, PARQUET_PLAIN);
    unsigned width = TMILL_MAX(tmill__pack_width(entries->count - 1), 1);
    add_levels(self);
    tmill__buffer_byte(self->page, width);
    return width;
}

/* Readies the dictionary for up to `count` values. */
static bool start_dictionary(encoding *self, size_t count) {
    tmill__parquet_encoder *memory = self->memory;
    memory->dictionary.count = 0;
    while (memory->places.count < tmill__pool_count(self->texts))
        if (!TMILL_PUSH(memory->places, TMILL_ABSENT)) return false;
    return TMILL_RESERVE(memory->dictionary, count) && TMILL_RESERVE(memory->indices, count + 8);
}

/* Entries stand in the order they first appear, whatever the pool has seen before. */
static inline uint32_t text_index(tmill__parquet_encoder *memory, uint32_t *places, uint64_t text) {
    if (TMILL_UNLIKELY(places[text] == TMILL_ABSENT)) {
        places[text] = (uint32_t)memory->dictionary.count;
        memory->dictionary.at[memory->dictionary.count++] = text;
    }
    return places[text];
}

static bool encode_runs(encoding *self) {
    tmill__parquet_encoder *memory = self->memory;
    const tmill__rows *rows = self->rows;
    size_t count = rows->runs.count - (rows->runs.at[rows->runs.count - 1].first == rows->count);
    if (!start_dictionary(self, count)) return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = rows->runs.at[i].values[self->index];
        if (self->column->type == TMILL_COLUMN_TEXT) {
            memory->indices.at[i] = text_index(memory, memory->places.at, value);
        } else { /* the location, of which each has one run */
            memory->indices.at[i] = (uint32_t)i;
            memory->dictionary.at[memory->dictionary.count++] = value;
        }
    }
    unsigned width = end_dictionary(self);
    for (size_t i = 0; i < count; i++)
        add_repeat(self->page, tmill__run_end(rows, i) - rows->runs.at[i].first, memory->indices.at[i], width);
    end_page(self, DATA_PAGE, rows->count, PARQUET_DICTIONARY);
    return true;
}

static bool encode_texts(encoding *self, const uint64_t *values, size_t count) {
    tmill__parquet_encoder *memory = self->memory;
    if (!start_dictionary(self, count)) return false;
    uint32_t *const indices = memory->indices.at, *const places = memory->places.at;
    for (size_t i = 0; i < count; i++) indices[i] = text_index(memory, places, values[i]);
    unsigned width = end_dictionary(self);
    if (memory->dictionary.count == 1) {
        add_repeat(self->page, count, 0, width);
    } else {
        size_t groups = (count + 7) / 8;
        memset(indices + count, 0, 8 * sizeof *indices);
        tmill__buffer_varint(self->page, groups << 1 | 1);
        uint8_t *room = (uint8_t *)tmill__buffer_room(self->page, groups * width + TMILL_PACK_SLACK);
        if (!room) return false;
        self->page->count += (size_t)(self->packer->pack(room, indices, 8 * groups, width) - room);
    }
    end_page(self, DATA_PAGE, self->rows->count, PARQUET_DICTIONARY);
    return true;
}

static bool encode_integers(encoding *self, const uint64_t *values, size_t count) {
    tmill__column_chunk *chunk = self->chunk;
    tmill__extremes extremes;
    add_levels(self);
    uint8_t *room = (uint8_t *)tmill__buffer_room(self->page, tmill__delta_bound(count));
    if (!room) return false;
    self->page->count += (size_t)(tmill__delta_encode(self->packer, room, values, count, &extremes) - room);
    chunk->has_extremes = true;
    chunk->min = (uint64_t)extremes.min;
    chunk->max = (uint64_t)extremes.max;
    for (size_t i = 0; self->column->type == TMILL_COLUMN_UINT && extremes.min < 0 && i < count; i++) {
        chunk->min = TMILL_MIN(chunk->min, values[i]);
        chunk->max = TMILL_MAX(chunk->max, values[i]);
    }
    end_page(self, DATA_PAGE, self->rows->count, PARQUET_DELTA);
    return true;
}

static bool encode_reals(encoding *self, const uint64_t *values, size_t count) {
    bool time = self->column->type == TMILL_COLUMN_TIME, ordered = true;
    double min = INFINITY, max = -INFINITY;
    add_levels(self);
    char *room = tmill__buffer_room(self->page, 8 * count);
    if (!room) return false;
    for (size_t i = 0; i < count; i++) {
        double value = time ? (double)(int64_t)values[i] / 1e9 : tmill__real(values[i]);
        tmill__store_le64(room + 8 * i, tmill__real_bits(value));
        min = value < min ? value : min;
        max = value > max ? value : max;
        ordered &= !isnan(value);
    }
    self->page->count += 8 * count;
    self->chunk->has_extremes = ordered; /* readers disagree on where NaN sorts */
    self->chunk->min = tmill__real_bits(min == 0 ? -0.0 : min);
    self->chunk->max = tmill__real_bits(max == 0 ? 0.0 : max);
    end_page(self, DATA_PAGE, self->rows->count, PARQUET_PLAIN);
    return true;
}

static bool encode_column(encoding *self) {
    const tmill__rows *rows = self->rows;
    const uint64_t *values = rows->values[self->index];
    size_t count = rows->count - self->chunk->nulls;
    if (self->index < rows->schema.leading) return encode_runs(self);
    if (!count) {
        add_levels(self);
        end_page(self, DATA_PAGE, rows->count, PARQUET_PLAIN);
        return true;
    }
    if (self->chunk->nulls) {
        const uint8_t *marks = rows->marks[self->index];
        if (!TMILL_RESERVE(self->memory->dense, count + 1)) return false;
        uint64_t *dense = self->memory->dense.at;
        for (size_t row = 0, end = rows->count; row < end; row++)
            if (!marks[row]) *dense++ = values[row];
        values = self->memory->dense.at;
    }
    switch (tmill__parquet_type(self->column, self->options)) {
    case PARQUET_BYTE_ARRAY: return encode_texts(self, values, count);
    case PARQUET_INT64: return encode_integers(self, values, count);
    default: return encode_reals(self, values, count);
    }
}

void tmill__parquet_encode(tmill__parquet_encoder *encoder, const tmill__rows *rows, const tmill__pool *texts,
                           tmill__parquet_options options, tmill__row_group *group, tmill__buffer *out) {
    encoding self = {encoder, tmill__best_packer(), rows, texts, options, &encoder->page, out, 0, NULL, NULL};
    group->rows = rows->count;
    for (; self.index < rows->schema.count && !out->failed; self.index++) {
        self.column = &rows->schema.columns[self.index];
        self.chunk = &group->chunks[self.index];
        *self.chunk = (tmill__column_chunk){.start = out->count, .nulls = rows->nulls[self.index]};
        if (!encode_column(&self)) out->failed = true;
        self.chunk->end = out->count;
    }
}
