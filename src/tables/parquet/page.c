#include "tables/parquet/page.h"

#include "tables/parquet/thrift.h"

#include <assert.h>
#include <zstd.h>

enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, ZSTD_LEVEL = 1, USUAL_HEADER = 22, LONGEST_HEADER = 64 };

enum { WINDOW_BYTES = 7, WINDOW_BITS = 8 * WINDOW_BYTES }; /* of levels that one load gives, from any bit on */

static void pack_levels(uint8_t *bits, const uint8_t *marks, size_t rows) {
    const uint64_t gather = 0x0102040810204080; /* the factor that moves each byte's low bit into the top byte */
    const size_t groups = (rows + 7) / 8;
    uint8_t last[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (size_t i = 0; i + 1 < groups; i++) bits[i] = (uint8_t) ~(tmill__load_le64(marks + 8 * i) * gather >> 56);
    memcpy(last, marks + 8 * (groups - 1), rows - 8 * (groups - 1));
    bits[groups - 1] = (uint8_t) ~(tmill__load_le64(last) * gather >> 56);
}

/* Eight cycles fill whole bytes, which then repeat. */
static void pack_cycle_levels(uint8_t *bits, const uint8_t *marks, size_t period, size_t rows) {
    uint8_t eight_cycles[8 * TMILL_LONGEST_CYCLE];
    memcpy(eight_cycles, marks, period);
    tmill__repeat_bytes(eight_cycles, period, 8 * period);
    pack_levels(bits, eight_cycles, TMILL_MIN(8 * period, rows));
    tmill__repeat_bytes(bits, period, (rows + 7) / 8);
}

bool tmill__find_levels(tmill__page_writer *self) {
    const tmill__rows *rows = self->rows;
    const size_t nulls = rows->nulls[self->index], bytes = (rows->count + 7) / 8;
    self->values_left = rows->count - nulls;
    self->chunk->nulls += nulls;
    if (!nulls || !self->values_left) return true;
    uint8_t *bits = (uint8_t *)tmill__buffer_room(&self->encoder->levels, bytes + sizeof(uint64_t));
    if (!bits) return false;
    if (rows->cycles.period)
        pack_cycle_levels(bits, rows->marks[self->index], rows->cycles.period, rows->count);
    else
        pack_levels(bits, rows->marks[self->index], rows->count);
    memset(bits + bytes, 0, sizeof(uint64_t));
    return true;
}

static uint64_t levels_from(const tmill__page_writer *self, size_t row) {
    return tmill__load_le64(self->encoder->levels.at + row / 8) >> row % 8 & ((1ULL << WINDOW_BITS) - 1);
}

/* The rows that are left before the one with the value after the next `values`, which exists. */
static size_t count_rows_before(const tmill__page_writer *self, size_t values) {
    for (size_t rows = 0;; rows += WINDOW_BITS) {
        uint64_t present = levels_from(self, self->rows_done + rows);
        const size_t here = (size_t)__builtin_popcountll(present);
        if (here > values) {
            for (; values; values--) present &= present - 1;
            return rows + (size_t)__builtin_ctzll(present);
        }
        values -= here;
    }
}

static void add_packed_levels(tmill__page_writer *self) {
    const size_t groups = (self->page_rows + 7) / 8;
    tmill__buffer_varint(self->prefix, groups << 1 | 1);
    uint8_t *bits = (uint8_t *)tmill__buffer_room(self->prefix, groups + sizeof(uint64_t));
    if (!bits) return;
    for (size_t i = 0; i < groups; i += WINDOW_BYTES)
        tmill__store_le64(bits + i, levels_from(self, self->rows_done + 8 * i));
    bits[groups - 1] &= (uint8_t)(UINT8_MAX >> (8 * groups - self->page_rows));
    self->prefix->count += groups;
}

void tmill__add_hybrid_run(tmill__buffer *out, uint64_t count, uint64_t value, unsigned width) {
    uint8_t *room = (uint8_t *)tmill__buffer_room(out, TMILL_VARINT_MAX + sizeof value);
    if (!room) return;
    uint8_t *after_count = tmill__put_varint(room, count << 1);
    tmill__store_le64(after_count, value);
    out->count += (size_t)(after_count - room) + (width + 7) / 8;
}

void tmill__start_page(tmill__page_writer *self, size_t values) {
    const size_t nulls = self->rows->nulls[self->index];
    tmill__buffer *prefix = self->prefix;
    assert(values <= self->values_left);
    self->page_values = values;
    if (values == self->values_left)
        self->page_rows = self->rows->count - self->rows_done;
    else
        self->page_rows = nulls ? count_rows_before(self, values) : values;
    prefix->count = 0;
    if (!self->column->nullable) return;
    tmill__buffer_add(prefix, "\0\0\0", 4);
    if (nulls == 0 || nulls == self->rows->count)
        tmill__add_hybrid_run(prefix, self->page_rows, !nulls, 1);
    else
        add_packed_levels(self);
    if (!prefix->failed) tmill__store_le32(prefix->at, (uint32_t)prefix->count - 4);
}

uint8_t *tmill__open_page(tmill__page_writer *self, size_t bound) {
    if (!self->chunk->header_size) self->chunk->header_size = USUAL_HEADER;
    char *room = tmill__buffer_room(self->out, LONGEST_HEADER + self->prefix->count + bound);
    return room && !self->prefix->failed ? (uint8_t *)room + self->chunk->header_size + self->prefix->count : NULL;
}

static bool compress(tmill__parquet_encoder *encoder, const uint8_t *body, size_t size) {
    size_t bound = ZSTD_compressBound(size);
    encoder->compressed.count = 0;
    if (!encoder->zstd) encoder->zstd = ZSTD_createCCtx();
    char *room = encoder->zstd ? tmill__buffer_room(&encoder->compressed, bound) : NULL;
    if (!room) return false;
    size_t written = ZSTD_compressCCtx(encoder->zstd, room, bound, body, size, ZSTD_LEVEL);
    encoder->compressed.count = ZSTD_isError(written) ? 0 : written;
    return !ZSTD_isError(written);
}

/* A field of Thrift whose number is 1 more than that of the field before. */
static uint8_t *put_next_field(uint8_t *out, size_t value) {
    *out = 1 << 4 | THRIFT_I32;
    return tmill__put_varint(out + 1, tmill__zigzag((int64_t)value));
}

/* Writes a PageHeader of parquet.thrift, and returns its size. Its field 5 describes data, and 7 a dictionary. */
static size_t spell_header(const tmill__page_writer *self, uint8_t header[LONGEST_HEADER], size_t plain_size,
                           size_t stored_size, unsigned encoding) {
    uint8_t *out = put_next_field(header, self->rows ? DATA_PAGE : DICTIONARY_PAGE);
    out = put_next_field(out, plain_size);
    out = put_next_field(out, stored_size);
    *out++ = (uint8_t)(((self->rows ? 5 : 7) - 3) << 4 | THRIFT_STRUCT);
    out = put_next_field(out, self->page_rows);
    out = put_next_field(out, encoding);
    if (self->rows) {
        out = put_next_field(out, PARQUET_RLE); /* of the definition and repetition levels */
        out = put_next_field(out, PARQUET_RLE);
    }
    memset(out, 0, 2); /* the ends of the two structs */
    return (size_t)(out + 2 - header);
}

bool tmill__close_page(tmill__page_writer *self, uint8_t *values, const uint8_t *end, unsigned encoding) {
    tmill__parquet_encoder *encoder = self->encoder;
    if (self->prefix->failed) return false;
    uint8_t header[LONGEST_HEADER], *body = values - self->prefix->count;
    const size_t plain_size = (size_t)(end - body);
    assert(plain_size); /* fastparquet takes a size of 0 for the rest of the column */
    if (self->prefix->count) memcpy(body, self->prefix->at, self->prefix->count);
    if (encoder->options.zstd && !compress(encoder, body, plain_size)) return false;
    const size_t size = encoder->options.zstd ? encoder->compressed.count : plain_size;
    if (TMILL_MAX(plain_size, size) > INT32_MAX) return false;
    const size_t header_size = spell_header(self, header, plain_size, size, encoding);
    if (encoder->options.zstd) {
        tmill__buffer_add(self->out, header, header_size);
        tmill__buffer_add(self->out, encoder->compressed.at, size);
    } else {
        char *start = self->out->at + self->out->count;
        if (start + header_size != (char *)body) memmove(start + header_size, body, size);
        memcpy(start, header, header_size);
        self->out->count += header_size + size;
    }
    self->chunk->header_size = header_size;
    self->chunk->encodings |= 1U << encoding | 1U << PARQUET_RLE;
    self->chunk->plain_size += header_size + plain_size;
    self->rows_done += self->page_rows;
    self->values_left -= self->page_values;
    return true;
}

bool tmill__add_short_page(tmill__page_writer *self, unsigned encoding) {
    uint8_t *values = tmill__open_page(self, 0);
    return values && tmill__close_page(self, values, values, encoding);
}

bool tmill__add_plain_page(tmill__page_writer *self, const uint64_t *values, size_t count, tmill__int_range *range) {
    uint8_t *room = tmill__open_page(self, 8 * count);
    if (room) self->encoder->packer->plain_ints(room, values, count, range);
    return room && tmill__close_page(self, room, room + 8 * count, PARQUET_PLAIN);
}

static bool is_less(const tmill__page_writer *self, uint64_t a, uint64_t b) {
    const tmill__pool *texts = self->encoder->texts;
    switch (tmill__parquet_type(self->column, self->encoder->options)) {
    case PARQUET_BYTE_ARRAY:
        return strcmp(tmill__pool_text(texts, (uint32_t)a), tmill__pool_text(texts, (uint32_t)b)) < 0;
    case PARQUET_DOUBLE: return tmill__real(a) < tmill__real(b);
    default: return self->column->type == TMILL_COLUMN_UINT ? a < b : (int64_t)a < (int64_t)b;
    }
}

void tmill__widen_extremes(tmill__page_writer *self, uint64_t min, uint64_t max) {
    tmill__column_chunk *chunk = self->chunk;
    if (!chunk->has_extremes || is_less(self, min, chunk->min)) chunk->min = min;
    if (!chunk->has_extremes || is_less(self, chunk->max, max)) chunk->max = max;
    chunk->has_extremes = true;
}

void tmill__widen_to_integers(tmill__page_writer *self, const uint64_t *values, size_t count, tmill__int_range range) {
    if (self->column->type == TMILL_COLUMN_UINT && range.min < 0)
        for (size_t i = 0; i < count; i++) tmill__widen_extremes(self, values[i], values[i]);
    else
        tmill__widen_extremes(self, (uint64_t)range.min, (uint64_t)range.max);
}
