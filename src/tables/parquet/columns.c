/* Columns to pages, in the encodings that pyarrow, DuckDB, Polars and fastparquet all read rightly.
 *
 * Pages are of version 1. Texts and the leading columns are indices into a dictionary. Integers are delta-coded, but a
 * page ends before a difference that is too wide for fastparquet (see pack.h). A page's first value may be any, so a
 * lone jump costs only a header. Where jumps are too close for that, the values go in a PLAIN page. Doubles are PLAIN.
 * At the start of a row group, zeros among doubles and integers that come in runs use the dictionary too. */
#include "tables/parquet/dictionary.h"

#include <assert.h>
#include <math.h>
#include <zstd.h>

static tmill__page_writer writer_of(tmill__parquet_encoder *encoder, tmill__row_group *group,
                                    const tmill__schema *schema, size_t i, const tmill__rows *rows) {
    return (tmill__page_writer){.encoder = encoder,
                                .group = group,
                                .index = i,
                                .column = &schema->columns[i],
                                .rows = rows,
                                .chunk = &group->chunks[i],
                                .prefix = &encoder->prefix,
                                .out = &group->pieces[2 * i + (rows != NULL)]};
}

void tmill__parquet_encoder_free(tmill__parquet_encoder *encoder) {
    ZSTD_freeCCtx(encoder->zstd);
    free(encoder->levels.at);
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

static bool all_equal(const uint64_t *values, size_t count) {
    return values[0] == values[count - 1] && !memcmp(values, values + 1, (count - 1) * sizeof *values);
}

static void start_deltas(tmill__page_writer *self, uint64_t first, size_t count) {
    tmill__start_page(self, count);
    uint8_t *const room = (uint8_t *)tmill__buffer_room(self->prefix, (size_t)4 * TMILL_VARINT_MAX);
    if (!room) return;
    uint8_t *end = tmill__put_varint(room, TMILL_DELTA_BLOCK);
    end = tmill__put_varint(end, TMILL_MINIBLOCKS);
    end = tmill__put_varint(end, count);
    end = tmill__put_varint(end, tmill__zigzag((int64_t)first));
    self->prefix->count += (size_t)(end - room);
}

/* Writes as many of the values that are left as fit a page of differences, which may be none. */
static bool add_delta_page(tmill__page_writer *self, const uint64_t *values, tmill__int_range *range) {
    const size_t count = self->values_left;
    size_t taken = count;
    start_deltas(self, values[0], count);
    uint8_t *room = tmill__open_page(self, tmill__delta_bound(count)), *end = room;
    if (!room) return false;
    if (count % TMILL_DELTA_BLOCK != 1 && all_equal(values, count)) { /* the least differences and widths are 0 */
        end += (count + TMILL_DELTA_BLOCK - 1) / TMILL_DELTA_BLOCK * (1 + TMILL_MINIBLOCKS);
        memset(room, 0, (size_t)(end - room));
        *range = (tmill__int_range){TMILL_MIN(range->min, (int64_t)*values), TMILL_MAX(range->max, (int64_t)*values)};
    } else {
        taken = tmill__delta_blocks(self->encoder->packer, &end, values, count, range);
    }
    if (!taken) return true;
    if (taken < count) start_deltas(self, values[0], taken);
    return tmill__close_page(self, room, end, PARQUET_DELTA);
}

/* How many values come before a block of steady ones, or a steady rest. Among many jumps it looks once a block. */
static size_t count_plain(const tmill__packer *packer, const uint64_t *values, size_t count) {
    enum { SHORTEST_REST = 16, CLOSE_LOOKS = 4 };
    for (size_t at = 0, looks = 0; at + SHORTEST_REST <= count; looks++) {
        const size_t wanted = TMILL_MIN(count - at, TMILL_DELTA_BLOCK);
        const size_t steady = packer->count_steady(values + at, wanted);
        if (steady == wanted) return at;
        at += looks < CLOSE_LOOKS || steady >= TMILL_MINIBLOCK ? steady : TMILL_DELTA_BLOCK;
    }
    return count;
}

static bool encode_integers(tmill__page_writer *self, const uint64_t *values) {
    const size_t count = self->values_left;
    const uint64_t *const end = values + count;
    tmill__int_range range = {INT64_MAX, INT64_MIN};
    for (bool steady = false; self->values_left; steady = true) {
        const size_t before = self->values_left;
        if (!add_delta_page(self, end - before, &range)) return false;
        assert(!steady || self->values_left < before);
        const size_t plain = count_plain(self->encoder->packer, end - self->values_left, self->values_left);
        if (!plain) continue;
        tmill__start_page(self, plain);
        if (!tmill__add_plain_page(self, end - self->values_left, plain, &range)) return false;
    }
    tmill__widen_to_integers(self, values, count, range);
    return true;
}

static bool encode_zeros(tmill__page_writer *self) {
    tmill__widen_extremes(self, tmill__real_bits(-0.0), tmill__real_bits(0.0));
    return tmill__encode_constant(self, &(uint64_t){0});
}

static bool encode_reals(tmill__page_writer *self, const uint64_t *values) {
    const size_t count = self->values_left;
    if (tmill__may_use_dictionary(self) && !values[0] && all_equal(values, count)) return encode_zeros(self);
    if (self->column->type == TMILL_COLUMN_TIME) {
        uint64_t *seconds = self->encoder->dense.at;
        for (size_t i = 0; i < count; i++) seconds[i] = tmill__real_bits((double)(int64_t)values[i] / 1e9);
        values = seconds;
    }
    tmill__real_range range = {INFINITY, -INFINITY, false};
    tmill__start_page(self, count);
    uint8_t *room = tmill__open_page(self, 8 * count);
    if (!room) return false;
    self->encoder->packer->plain_reals(room, values, count, &range);
    self->chunk->unordered |= range.has_nan; /* readers disagree on where NaN sorts */
    tmill__widen_extremes(self, tmill__real_bits(range.min == 0 ? -0.0 : range.min),
                          tmill__real_bits(range.max == 0 ? 0.0 : range.max));
    return tmill__close_page(self, room, room + 8 * count, PARQUET_PLAIN);
}

/* `values` has a word for each row that is not null. */
static bool encode_values(tmill__page_writer *self, const uint64_t *values) {
    const size_t count = self->values_left;
    const unsigned type = tmill__parquet_type(self->column, self->encoder->options);
    if (type == PARQUET_BYTE_ARRAY)
        return !count || all_equal(values, count) ? tmill__encode_constant(self, values)
                                                  : tmill__encode_texts(self, values, count);
    if (count) return (type == PARQUET_INT64 ? encode_integers : encode_reals)(self, values);
    tmill__start_page(self, 0);
    return tmill__add_short_page(self, PARQUET_PLAIN);
}

/* As differences, each value of a run would take about as many bits as the usual step between runs. */
static bool are_smaller_as_runs(const uint64_t *values, size_t runs, size_t length) {
    const unsigned width = tmill__bit_width((values[runs - 1] - values[0]) / runs);
    return length * (width > TMILL_WIDEST_DELTA ? 64 : width) > (size_t)8 * TMILL_RUN_BYTES;
}

static bool encode_cycles(tmill__page_writer *self, const uint64_t *values) {
    const size_t period = self->rows->cycles.period, count = self->rows->count;
    const unsigned type = tmill__parquet_type(self->column, self->encoder->options);
    const tmill__cycle_form form = self->rows->cycles.forms[self->index];
    if (form == TMILL_ALL_BUT_NULLS || (form == TMILL_ONE_PER_CYCLE && period == 1)) return encode_values(self, values);
    if (form == TMILL_FIRST_CYCLE && period > 1 && type == PARQUET_BYTE_ARRAY)
        return tmill__encode_texts(self, values, period);
    if (tmill__may_use_dictionary(self) && form == TMILL_FIRST_CYCLE && all_equal(values, period)) {
        if (type != PARQUET_DOUBLE) return tmill__encode_constant(self, values);
        if (!values[0]) return encode_zeros(self);
    }
    if (tmill__may_use_dictionary(self) && form == TMILL_ONE_PER_CYCLE && type == PARQUET_INT64 &&
        are_smaller_as_runs(values, count / period, period))
        return tmill__encode_runs(self, values, period);
    tmill__expand_cycles(self->encoder->dense.at, self->rows, (unsigned)self->index);
    return encode_values(self, self->encoder->dense.at);
}

static bool encode_column(tmill__page_writer *self) {
    const tmill__rows *rows = self->rows;
    if (!tmill__find_levels(self) || !TMILL_RESERVE(self->encoder->dense, rows->count)) return false;
    if (self->index < rows->schema.leading) return tmill__encode_leading(self);
    const uint64_t *values = rows->values[self->index];
    if (rows->cycles.period) return encode_cycles(self, values);
    if (!self->values_left || self->values_left == rows->count) return encode_values(self, values);
    self->encoder->packer->drop_nulls(self->encoder->dense.at, values, rows->marks[self->index], rows->count);
    return encode_values(self, self->encoder->dense.at);
}

void tmill__parquet_add_rows(tmill__parquet_encoder *encoder, tmill__row_group *group, tmill__rows *rows) {
    if (!encoder->packer) encoder->packer = tmill__best_packer();
    assert(rows->count);
    if (rows->cycles.first) tmill__rows_end_cycles(rows);
    group->rows += rows->count;
    for (size_t i = 0; i < rows->schema.count; i++) {
        tmill__page_writer self = writer_of(encoder, group, &rows->schema, i, rows);
        if (!encode_column(&self)) self.out->failed = true;
    }
}

void tmill__parquet_end_group(tmill__parquet_encoder *encoder, tmill__row_group *group, const tmill__schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        tmill__page_writer self = writer_of(encoder, group, schema, i, NULL);
        if (!tmill__end_dictionary(&self)) self.out->failed = true;
    }
}
