/* Columns to pages, in the encodings that pyarrow, DuckDB, Polars and fastparquet all read rightly.
 *
 * Pages are of version 1. Texts and the leading columns are indices into a dictionary. Integers are delta-coded, but a
 * block whose differences are too wide for fastparquet (see pack.h) goes in a PLAIN page, after which a new page goes
 * on with differences. Doubles are PLAIN, except for zeros at the start of a row group, which are a run of one index.
 * Within a column chunk no page uses the dictionary after one that did not, since readers may count on that. */
#include "tables/parquet/parquet.h"

#include "tables/parquet/pack.h"
#include "tables/parquet/thrift.h"

#include <assert.h>
#include <math.h>
#include <zstd.h>

enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, ZSTD_LEVEL = 1, USUAL_HEADER = 22, LONGEST_HEADER = 64 };

/* One column of a row group. */
typedef struct {
    tmill__parquet_encoder *encoder;
    tmill__row_group *group;
    size_t index;
    const tmill__column *column;
    const tmill__rows *rows; /* NULL at the group's end */
    tmill__column_chunk *chunk;
    tmill__words *entries;
    tmill__buffer *prefix, *out;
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
                      &encoder->prefix,
                      &group->pieces[2 * i + (rows != NULL)]};
}

void tmill__parquet_encoder_free(tmill__parquet_encoder *encoder) {
    ZSTD_freeCCtx(encoder->zstd);
    free(encoder->header.at);
    free(encoder->prefix.at);
    free(encoder->compressed.at);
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

/* A page is its header, a prefix such as the definition levels, and its values. The values are encoded straight into
 * the output, behind a gap for the other two, and move only if the gap turns out to have the wrong size.
 *
 * Returns where up to `bound` bytes of values go, or NULL when memory runs out. The prefix may shrink afterwards. */
static uint8_t *open_page(encoding *self, size_t bound) {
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

/* Field numbers are those of PageHeader in parquet.thrift. */
static void spell_header(encoding *self, size_t plain_size, size_t stored_size, size_t count, unsigned value_encoding) {
    tmill__thrift header = {&self->encoder->header, 0};
    header.out->count = 0;
    tmill__thrift_int(&header, 1, THRIFT_I32, self->rows ? DATA_PAGE : DICTIONARY_PAGE);
    tmill__thrift_int(&header, 2, THRIFT_I32, plain_size);
    tmill__thrift_int(&header, 3, THRIFT_I32, stored_size);
    tmill__thrift details = tmill__thrift_struct(&header, self->rows ? 5 : 7);
    tmill__thrift_int(&details, 1, THRIFT_I32, count);
    tmill__thrift_int(&details, 2, THRIFT_I32, value_encoding);
    if (self->rows) {
        tmill__thrift_int(&details, 3, THRIFT_I32, PARQUET_RLE); /* of the definition and repetition levels */
        tmill__thrift_int(&details, 4, THRIFT_I32, PARQUET_RLE);
    }
    tmill__thrift_end(&details);
    tmill__thrift_end(&header);
    assert(header.out->count <= LONGEST_HEADER);
}

/* Completes a page of `count` rows or dictionary entries, whose values run from open_page()'s result to `end`. */
static bool close_page(encoding *self, uint8_t *values, const uint8_t *end, size_t count, unsigned value_encoding) {
    tmill__parquet_encoder *encoder = self->encoder;
    const tmill__buffer *header = &encoder->header;
    uint8_t *body = values - self->prefix->count;
    const size_t plain_size = (size_t)(end - body);
    assert(plain_size); /* fastparquet takes a size of 0 for the rest of the column */
    if (self->prefix->count) memcpy(body, self->prefix->at, self->prefix->count);
    if (encoder->options.zstd && !compress(encoder, body, plain_size)) return false;
    const size_t size = encoder->options.zstd ? encoder->compressed.count : plain_size;
    spell_header(self, plain_size, size, count, value_encoding);
    if (header->failed || TMILL_MAX(plain_size, size) > INT32_MAX) return false;
    if (encoder->options.zstd) {
        tmill__buffer_add(self->out, header->at, header->count);
        tmill__buffer_add(self->out, encoder->compressed.at, size);
    } else {
        char *start = self->out->at + self->out->count;
        if (start + header->count != (char *)body) memmove(start + header->count, body, size);
        memcpy(start, header->at, header->count);
        self->out->count += header->count + size;
    }
    self->chunk->header_size = header->count;
    self->chunk->encodings |= 1U << value_encoding | 1U << PARQUET_RLE;
    self->chunk->plain_size += header->count + plain_size;
    return true;
}

/* Writes a page that is all prefix. */
static bool add_short_page(encoding *self, size_t count, unsigned value_encoding) {
    uint8_t *values = open_page(self, 0);
    return values && close_page(self, values, values, count, value_encoding);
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

/* Starts the prefix of a page with its definition levels. A column with nulls has one page for all the rows. */
static void start_prefix(encoding *self, size_t rows) {
    tmill__buffer *prefix = self->prefix;
    const size_t nulls = self->rows->nulls[self->index], groups = (rows + 7) / 8;
    assert(!nulls || rows == self->rows->count);
    prefix->count = 0;
    if (!self->column->nullable) return;
    tmill__buffer_add(prefix, "\0\0\0", 4);
    if (nulls == 0 || nulls == rows) {
        add_repeat(prefix, rows, !nulls, 1);
    } else {
        const uint64_t gather = 0x0102040810204080; /* the factor that moves each byte's low bit into the top byte */
        const uint8_t *marks = self->rows->marks[self->index];
        tmill__buffer_varint(prefix, groups << 1 | 1);
        uint8_t *bits = (uint8_t *)tmill__buffer_room(prefix, groups), last[8] = {1, 1, 1, 1, 1, 1, 1, 1};
        if (!bits) return;
        for (size_t i = 0; i + 1 < groups; i++) bits[i] = (uint8_t) ~(tmill__load_le64(marks + 8 * i) * gather >> 56);
        memcpy(last, marks + 8 * (groups - 1), rows - 8 * (groups - 1));
        bits[groups - 1] = (uint8_t) ~(tmill__load_le64(last) * gather >> 56);
        prefix->count += groups;
    }
    if (!prefix->failed) tmill__store_le32(prefix->at, (uint32_t)prefix->count - 4);
}

static bool all_equal(const uint64_t *values, size_t count) {
    return values[0] == values[count - 1] && !memcmp(values, values + 1, (count - 1) * sizeof *values);
}

/* Finds the place in the dictionary of each value. Entries stand in the order they first appear. */
static uint32_t *find_indices(encoding *self, const uint64_t *values, size_t count) {
    __auto_type known = &self->group->dictionaries[self->index].places;
    tmill__words *entries = self->entries;
    if (!TMILL_RESERVE(*entries, count) || !TMILL_RESERVE(self->encoder->indices, count + 8)) return NULL;
    uint32_t *const indices = self->encoder->indices.at;
    if (self->column->type != TMILL_COLUMN_TEXT) { /* zeros, or locations, of which none comes back */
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
#pragma GCC unroll 4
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

/* Starts the prefix of a page of indices, and returns their width. */
static unsigned start_indices(encoding *self) {
    unsigned width = self->entries->count < 2 ? 1 : tmill__pack_width(self->entries->count - 1);
    assert(width <= TMILL_WIDEST_INDEX); /* a row group has fewer rows than that */
    start_prefix(self, self->rows->count);
    tmill__buffer_byte(self->prefix, width);
    return width;
}

static bool encode_runs(encoding *self) {
    const tmill__rows *rows = self->rows;
    size_t count = rows->runs.count - (rows->runs.at[rows->runs.count - 1].first == rows->count);
    if (!TMILL_RESERVE(self->encoder->dense, count)) return false;
    for (size_t i = 0; i < count; i++) self->encoder->dense.at[i] = rows->runs.at[i].values[self->index];
    const uint32_t *indices = find_indices(self, self->encoder->dense.at, count);
    if (!indices) return false;
    unsigned width = start_indices(self);
    for (size_t i = 0; i < count; i++)
        add_repeat(self->prefix, tmill__run_end(rows, i) - rows->runs.at[i].first, indices[i], width);
    return add_short_page(self, rows->count, PARQUET_DICTIONARY);
}

/* A page of values that are all values[0], or of none. */
static bool encode_repeat(encoding *self, const uint64_t *values, size_t count) {
    const uint32_t *index = find_indices(self, values, count > 0);
    if (!index) return false;
    unsigned width = start_indices(self);
    if (count) add_repeat(self->prefix, count, *index, width);
    return add_short_page(self, self->rows->count, PARQUET_DICTIONARY);
}

static bool encode_texts(encoding *self, const uint64_t *values, size_t count) {
    if (!count || all_equal(values, count)) return encode_repeat(self, values, count);
    uint32_t *indices = find_indices(self, values, count);
    if (!indices) return false;
    const unsigned width = start_indices(self);
    const size_t groups = (count + 7) / 8;
    memset(indices + count, 0, 8 * sizeof *indices);
    tmill__buffer_varint(self->prefix, groups << 1 | 1);
    uint8_t *room = open_page(self, groups * width + TMILL_PACK_SLACK);
    return room && close_page(self, room, self->encoder->packer->pack(room, indices, 8 * groups, width),
                              self->rows->count, PARQUET_DICTIONARY);
}

static void start_deltas(encoding *self, uint64_t first, size_t count) {
    start_prefix(self, count + self->rows->nulls[self->index]);
    tmill__buffer_varint(self->prefix, TMILL_DELTA_BLOCK);
    tmill__buffer_varint(self->prefix, TMILL_MINIBLOCKS);
    tmill__buffer_varint(self->prefix, count);
    tmill__buffer_varint(self->prefix, tmill__zigzag((int64_t)first));
}

/* Writes as many of the values as fit a page of differences, and says how many in *taken. */
static bool add_delta_page(encoding *self, const uint64_t *values, size_t count, tmill__int_range *range,
                           size_t *taken) {
    const size_t nulls = self->rows->nulls[self->index];
    start_deltas(self, values[0], count);
    uint8_t *room = open_page(self, tmill__delta_bound(count)), *end = room;
    if (!room) return false;
    if (count % TMILL_DELTA_BLOCK != 1 && all_equal(values, count)) { /* the least differences and widths are 0 */
        end += (count + TMILL_DELTA_BLOCK - 1) / TMILL_DELTA_BLOCK * (1 + TMILL_MINIBLOCKS);
        memset(room, 0, (size_t)(end - room));
        *range = (tmill__int_range){TMILL_MIN(range->min, (int64_t)*values), TMILL_MAX(range->max, (int64_t)*values)};
        *taken = count;
    } else {
        *taken = tmill__delta_blocks(self->encoder->packer, &end, values, count, range);
    }
    if (nulls && *taken < count) *taken = 0;
    if (!*taken) return true;
    if (*taken < count) start_deltas(self, values[0], *taken);
    return close_page(self, room, end, *taken + nulls, PARQUET_DELTA);
}

/* How many values go in a PLAIN page: the first block, and those after it that are too wide as well. */
static size_t count_plain(encoding *self, const uint64_t *values, size_t count) {
    if (self->rows->nulls[self->index]) return count;
    uint8_t trial[TMILL_DELTA_BLOCK_BYTES + TMILL_PACK_SLACK];
    tmill__int_range unused = {0};
    for (size_t at = TMILL_DELTA_BLOCK; at + TMILL_DELTA_BLOCK < count; at += TMILL_DELTA_BLOCK)
        if (self->encoder->packer->delta_block(trial, values + at + 1, TMILL_DELTA_BLOCK, &unused)) return at;
    return count;
}

static bool add_plain_page(encoding *self, const uint64_t *values, size_t count, tmill__int_range *range) {
    const size_t rows = count + self->rows->nulls[self->index];
    start_prefix(self, rows);
    uint8_t *room = open_page(self, 8 * count);
    if (room) self->encoder->packer->plain_ints(room, values, count, range);
    return room && close_page(self, room, room + 8 * count, rows, PARQUET_PLAIN);
}

static bool encode_integers(encoding *self, const uint64_t *values, size_t count) {
    tmill__int_range range = {INT64_MAX, INT64_MIN};
    for (size_t at = 0; at < count;) {
        size_t taken = 0;
        if (!add_delta_page(self, values + at, count - at, &range, &taken)) return false;
        at += taken;
        if (at == count) break;
        taken = count_plain(self, values + at, count - at);
        if (!add_plain_page(self, values + at, taken, &range)) return false;
        at += taken;
    }
    if (self->column->type == TMILL_COLUMN_UINT && range.min < 0)
        for (size_t i = 0; i < count; i++) widen_extremes(self, values[i], values[i]);
    else
        widen_extremes(self, (uint64_t)range.min, (uint64_t)range.max);
    return true;
}

static bool encode_reals(encoding *self, const uint64_t *values, size_t count) {
    if (!(self->chunk->encodings >> PARQUET_PLAIN & 1) && !values[0] && all_equal(values, count)) {
        widen_extremes(self, tmill__real_bits(-0.0), tmill__real_bits(0.0));
        return encode_repeat(self, values, count);
    }
    if (self->column->type == TMILL_COLUMN_TIME) {
        uint64_t *seconds = self->encoder->dense.at;
        for (size_t i = 0; i < count; i++) seconds[i] = tmill__real_bits((double)(int64_t)values[i] / 1e9);
        values = seconds;
    }
    tmill__real_range range = {INFINITY, -INFINITY, false};
    start_prefix(self, self->rows->count);
    uint8_t *room = open_page(self, 8 * count);
    if (!room) return false;
    self->encoder->packer->plain_reals(room, values, count, &range);
    self->chunk->unordered |= range.has_nan; /* readers disagree on where NaN sorts */
    widen_extremes(self, tmill__real_bits(range.min == 0 ? -0.0 : range.min),
                   tmill__real_bits(range.max == 0 ? 0.0 : range.max));
    return close_page(self, room, room + 8 * count, self->rows->count, PARQUET_PLAIN);
}

static bool encode_column(encoding *self) {
    const tmill__rows *rows = self->rows;
    if (self->index < rows->schema.leading) return encode_runs(self);
    const uint64_t *values = rows->values[self->index];
    const size_t count = rows->count - rows->nulls[self->index];
    self->chunk->nulls += rows->nulls[self->index];
    if (!TMILL_RESERVE(self->encoder->dense, rows->count)) return false;
    if (count && count < rows->count) {
        self->encoder->packer->drop_nulls(self->encoder->dense.at, values, rows->marks[self->index], rows->count);
        values = self->encoder->dense.at;
    }
    unsigned type = tmill__parquet_type(self->column, self->encoder->options);
    if (type == PARQUET_BYTE_ARRAY) return encode_texts(self, values, count);
    if (count) return (type == PARQUET_INT64 ? encode_integers : encode_reals)(self, values, count);
    start_prefix(self, rows->count);
    return add_short_page(self, rows->count, PARQUET_PLAIN);
}

void tmill__parquet_add_rows(tmill__parquet_encoder *encoder, tmill__row_group *group, const tmill__rows *rows) {
    if (!encoder->packer) encoder->packer = tmill__best_packer();
    assert(rows->count);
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
    tmill__buffer_add(self->prefix, bytes, text ? 4 : 8);
    widen_extremes(self, entry, entry);
    if (!text) return;
    tmill__buffer_add(self->prefix, tmill__pool_text(texts, (uint32_t)entry), tmill__pool_size(texts, (uint32_t)entry));
    self->group->dictionaries[self->index].places.at[entry] = TMILL_ABSENT;
}

void tmill__parquet_end_group(tmill__parquet_encoder *encoder, tmill__row_group *group, const tmill__schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        encoding self = column_of(encoder, group, schema, i, NULL);
        if (!(self.chunk->encodings >> PARQUET_DICTIONARY & 1)) continue;
        self.prefix->count = 0;
        for (size_t k = 0; k < self.entries->count; k++) add_entry(&self, self.entries->at[k]);
        /* No page may be empty, so a column of nulls gets the empty text as an unused entry. */
        if (!self.entries->count) tmill__buffer_add(self.prefix, "\0\0\0", 4);
        if (!add_short_page(&self, TMILL_MAX(self.entries->count, 1), PARQUET_PLAIN)) self.out->failed = true;
        self.entries->count = 0;
    }
}
