/* Entries stand in the order they first appear. A text has one entry. A number gets a new one with each of its runs,
 * which the format allows, because looking it up would cost more than it saves. */
#include "tables/parquet/dictionary.h"

#include <assert.h>

static tmill__words *entries_of(const tmill__page_writer *self) {
    return &self->group->dictionaries[self->index].entries;
}

/* Finds the place in the dictionary of each value, and leaves room for `room` indices and a group of padding. */
static uint32_t *find_indices(tmill__page_writer *self, const uint64_t *values, size_t count, size_t room) {
    __auto_type known = &self->group->dictionaries[self->index].places;
    tmill__words *entries = entries_of(self);
    if (!TMILL_RESERVE(*entries, count) || !TMILL_RESERVE(self->encoder->indices, room + 8)) return NULL;
    uint32_t *const indices = self->encoder->indices.at;
    if (self->column->type != TMILL_COLUMN_TEXT) {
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
static unsigned start_indices(tmill__page_writer *self) {
    const size_t entries = entries_of(self)->count;
    const unsigned width = entries < 2 ? 1 : tmill__pack_width(entries - 1);
    assert(width <= TMILL_WIDEST_INDEX); /* a row group has fewer rows than that */
    assert(tmill__may_use_dictionary(self));
    tmill__start_page(self, self->values_left);
    tmill__buffer_byte(self->prefix, width);
    return width;
}

bool tmill__encode_leading(tmill__page_writer *self) {
    const tmill__rows *rows = self->rows;
    size_t count = rows->runs.count - (rows->runs.at[rows->runs.count - 1].first == rows->count);
    if (!TMILL_RESERVE(self->encoder->dense, count)) return false;
    for (size_t i = 0; i < count; i++) self->encoder->dense.at[i] = rows->runs.at[i].values[self->index];
    const uint32_t *indices = find_indices(self, self->encoder->dense.at, count, count);
    if (!indices) return false;
    unsigned width = start_indices(self);
    for (size_t i = 0; i < count; i++)
        tmill__add_hybrid_run(self->prefix, tmill__run_end(rows, i) - rows->runs.at[i].first, indices[i], width);
    return tmill__add_short_page(self, PARQUET_DICTIONARY);
}

bool tmill__encode_constant(tmill__page_writer *self, const uint64_t *values) {
    const size_t count = self->values_left;
    const uint32_t *index = find_indices(self, values, count > 0, 1);
    if (!index) return false;
    unsigned width = start_indices(self);
    if (count) tmill__add_hybrid_run(self->prefix, count, *index, width);
    return tmill__add_short_page(self, PARQUET_DICTIONARY);
}

/* Eight periods fill whole bytes, so no more than those are packed. */
bool tmill__encode_texts(tmill__page_writer *self, const uint64_t *texts, size_t period) {
    const size_t groups = (self->values_left + 7) / 8, packed = TMILL_MIN(8 * period, self->values_left);
    uint32_t *indices = find_indices(self, texts, period, packed);
    if (!indices) return false;
    tmill__repeat_bytes(indices, period * sizeof *indices, packed * sizeof *indices);
    memset(indices + packed, 0, 8 * sizeof *indices);
    const unsigned width = start_indices(self);
    tmill__buffer_varint(self->prefix, groups << 1 | 1);
    uint8_t *room = tmill__open_page(self, groups * width + TMILL_PACK_SLACK);
    if (!room) return false;
    const uint8_t *end = self->encoder->packer->pack(room, indices, (packed + 7) / 8 * 8, width);
    tmill__repeat_bytes(room, (size_t)(end - room), groups * width);
    return tmill__close_page(self, room, room + groups * width, PARQUET_DICTIONARY);
}

bool tmill__encode_runs(tmill__page_writer *self, const uint64_t *numbers, size_t length) {
    tmill__words *entries = entries_of(self);
    const size_t count = self->values_left / length, first = entries->count;
    if (!TMILL_RESERVE(*entries, count)) return false;
    memcpy(entries->at + first, numbers, count * sizeof *numbers);
    entries->count += count;
    assert(length <= TMILL_LONGEST_CYCLE); /* so a run's head and index fit one word */
    uint8_t head[TMILL_VARINT_MAX] = {0};
    const size_t head_size = (size_t)(tmill__put_varint(head, length << 1) - head);
    const size_t run_size = head_size + (start_indices(self) + 7) / 8;
    uint8_t *const room = tmill__open_page(self, count * run_size + sizeof(uint64_t));
    if (!room) return false;
    const uint64_t next_index = 1ULL << 8 * head_size;
    uint64_t run = tmill__load_le64(head) + first * next_index;
    for (size_t i = 0; i < count; i++, run += next_index) tmill__store_le64(room + i * run_size, run);
    return tmill__close_page(self, room, room + count * run_size, PARQUET_DICTIONARY);
}

static bool write_texts(tmill__page_writer *self, const tmill__words *entries) {
    const tmill__pool *texts = self->encoder->texts;
    for (size_t i = 0; i < entries->count; i++) {
        const uint32_t text = (uint32_t)entries->at[i];
        uint8_t size[4];
        tmill__store_le32(size, (uint32_t)tmill__pool_size(texts, text));
        tmill__buffer_add(self->prefix, size, sizeof size);
        tmill__buffer_add(self->prefix, tmill__pool_text(texts, text), tmill__pool_size(texts, text));
        tmill__widen_extremes(self, text, text);
        self->group->dictionaries[self->index].places.at[text] = TMILL_ABSENT;
    }
    /* No page may be empty, so a column of nulls gets the empty text as an unused entry. */
    if (!entries->count) tmill__buffer_add(self->prefix, "\0\0\0", 4);
    return tmill__add_short_page(self, PARQUET_PLAIN);
}

/* The only double that gets an entry is 0, which the statistics hold already. */
static bool write_numbers(tmill__page_writer *self, const tmill__words *entries) {
    tmill__int_range range = {INT64_MAX, INT64_MIN};
    if (!tmill__add_plain_page(self, entries->at, entries->count, &range)) return false;
    if (tmill__parquet_type(self->column, self->encoder->options) == PARQUET_INT64)
        tmill__widen_to_integers(self, entries->at, entries->count, range);
    return true;
}

bool tmill__end_dictionary(tmill__page_writer *self) {
    if (!(self->chunk->encodings >> PARQUET_DICTIONARY & 1)) return true;
    tmill__words *entries = entries_of(self);
    self->prefix->count = 0;
    self->page_rows = TMILL_MAX(entries->count, 1);
    const bool written = (self->column->type == TMILL_COLUMN_TEXT ? write_texts : write_numbers)(self, entries);
    entries->count = 0;
    return written;
}
