/* Encoding a block. The grammar finder turns the events' shapes into sequences and loops, which with the shapes make
 * the block's structure. The arrangement then sorts the gaps between events, and the events' values, into columns of
 * like numbers. Each column is coded by the steps that suit it. */
#include "formats/tmill/codec/codec.h"

#include "formats/tmill/codec/grammar.h"

enum { LEAST_PERIODIC = 128 }; /* from this many on, the gaps between samples are worth a search for steps */

static void add_items(const tmill__block *block, uint32_t first, uint32_t length, tmill__buffer *out) {
    tmill__buffer_varint(out, length);
    for (const tmill__grammar_item *item = block->items.at + first; length; length--, item++) {
        tmill__buffer_varint(out, (uint64_t)item->symbol << 1 | (item->count > 1));
        if (item->count > 1) tmill__buffer_varint(out, item->count);
    }
}

/* `boundaries` gets the offsets at which the shapes end and the statistics start. */
static void add_structure(const tmill__block *block, tmill__buffer *out, size_t boundaries[2]) {
    tmill__buffer_varint(out, block->shapes.count);
    for (size_t i = 0; i < block->shapes.count; i++) {
        const tmill__shape *shape = &block->shapes.at[i];
        tmill__buffer_varint(out, shape->kind);
        tmill__buffer_varint(out, shape->fields);
        tmill__buffer_varint(out, shape->attributes);
        for (size_t k = 0; k < tmill__shape_words(shape); k++)
            tmill__buffer_varint(out, block->shape_words.at[shape->first_word + k] + 1);
    }
    boundaries[0] = out->count;
    tmill__buffer_varint(out, block->sequences.count);
    for (size_t i = 0; i < block->sequences.count; i++)
        add_items(block, block->sequences.at[i].first_item, block->sequences.at[i].length, out);
    for (size_t i = 0; i < block->segments.count; i++) {
        const tmill__segment *segment = &block->segments.at[i];
        add_items(block, segment->first_item, segment->length, out);
        tmill__buffer_varint(out, block->times.at[segment->first_event] - segment->least_time);
        tmill__buffer_sized(out, segment->opening_size ? block->openings.at + segment->opening : "",
                            segment->opening_size);
    }
    boundaries[1] = out->count;
    for (size_t i = 0; i < block->sequences.count; i++) {
        const tmill__sequence *sequence = &block->sequences.at[i];
        tmill__buffer_varint(out, sequence->min);
        if (sequence->count > 1) tmill__buffer_varint(out, sequence->max - sequence->min);
        if (sequence->count > 2)
            tmill__buffer_varint(out, sequence->total - sequence->max - (sequence->count - 1) * sequence->min);
    }
}

static void add_columns(tmill__block_encoder *encoder, const tmill__block *block) {
    const tmill__arrangement *arrangement = &encoder->arrangement;
    const uint64_t *numbers = arrangement->numbers.at;
    for (size_t i = 0; i < arrangement->contexts.count; i++) {
        const tmill__context *context = &arrangement->contexts.at[i];
        if (i && context->count < TMILL_LEAST_CONTEXT) continue;
        bool periodic = i && context->count >= LEAST_PERIODIC &&
                        block->shapes.at[context->before].kind == TMILL_EV_METRIC &&
                        block->shapes.at[context->after].kind == TMILL_EV_METRIC;
        tmill__write_column(&encoder->columns, numbers, context->count,
                            periodic ? TMILL_RICH_COLUMN : TMILL_PLAIN_COLUMN);
        numbers += context->count;
    }
    for (size_t i = 0; i < block->shapes.count; i++) {
        const tmill__shape *shape = &block->shapes.at[i];
        const uint64_t *words = block->shape_words.at + shape->first_word;
        for (size_t k = 0; k < tmill__shape_words(shape); k++) {
            if (words[k] != TMILL_VARIES) continue;
            bool real =
                k && (shape->kind == TMILL_EV_METRIC || k >= shape->fields) && words[k - 1] == TMILL_VALUE_TYPE_DOUBLE;
            tmill__write_column(&encoder->columns, numbers, arrangement->shapes.at[i].count,
                                real ? TMILL_REAL_COLUMN : TMILL_RICH_COLUMN);
            numbers += arrangement->shapes.at[i].count;
        }
    }
}

void tmill__encode_block(tmill__block_encoder *encoder, tmill__block *block, tmill__buffer *out) {
    const tmill__settings *settings = encoder->columns.settings;
    const bool thorough = encoder->columns.thorough;
    out->failed |= block->failed || block->openings.failed;
    if (!out->failed) tmill__block_close_segments(block);
    out->failed = out->failed ||
                  !tmill__find_grammar(block, settings->max_loop_length, &encoder->arrangement.numbers) ||
                  !tmill__arrange(&encoder->arrangement, block);
    if (out->failed) return;
    size_t start = tmill__begin_section(out), boundaries[2];
    tmill__add_segments(block->segments.at, block->segments.count, out);
    encoder->structure.count = 0;
    add_structure(block, &encoder->structure, boundaries);
    tmill__add_packed_parts(out, &encoder->structure, boundaries, 2,
                            tmill__packing_level(settings->zstd_level, thorough, &encoder->structure),
                            &encoder->columns.zstd);
    encoder->columns.avx2 = tmill__has_avx2();
    tmill__scatter(&encoder->arrangement, block);
    encoder->columns.lent = block->values.at;
    encoder->columns.lent_count = block->values.count;
    add_columns(encoder, block);
    /* The steps are mostly noise, in which a long search finds little. */
    tmill__add_packed(out, &encoder->columns.steps,
                      tmill__packing_level((settings->zstd_level + 3) / 4, thorough, &encoder->columns.steps),
                      &encoder->columns.zstd);
    tmill__end_columns(&encoder->columns, out);
    tmill__end_section(out, start, TMILL_TAG_BLOCK);
}

void tmill__block_encoder_free(tmill__block_encoder *encoder) {
    tmill__arrangement_free(&encoder->arrangement);
    tmill__column_writer_free(&encoder->columns);
    free(encoder->structure.at);
}
