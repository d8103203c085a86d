/* Decoding a block, in two stages. The structure comes first, and gives the shape of every event and the length of
 * every column. Then the columns are read. No count in the bytes is trusted beyond the limits of docs/format.md. */
#include "formats/tmill/codec/codec.h"

#include "formats/tmill/codec/grammar.h"

static bool take_shapes(tmill__unpack *in, size_t events, tmill__block *block) {
    for (size_t left = tmill__take_at_most(in, events); left && !in->bad; left--) {
        tmill__shape shape = {.kind = (uint8_t)tmill__take_at_most(in, TMILL_KINDS - 1),
                              .first_word = (uint32_t)block->shape_words.count};
        shape.fields = (uint32_t)tmill__take_count(in);
        shape.attributes = (uint32_t)tmill__take_count(in);
        size_t count = tmill__shape_words(&shape);
        if (count > tmill__unpack_left(in) || block->shape_words.count + count > TMILL_MAX_BLOCK_WORDS ||
            !TMILL_RESERVE(block->shape_words, count))
            return false;
        for (; count; count--)
            shape.values +=
                (block->shape_words.at[block->shape_words.count++] = tmill__take_varint(in) - 1) == TMILL_VARIES;
        if (!TMILL_PUSH(block->shapes, shape)) return false;
    }
    return !in->bad;
}

/* Items refer only to what came before them. Returns their events, or 0 if they are not sound. */
static uint32_t take_items(tmill__unpack *in, tmill__block *block, uint32_t *length) {
    uint64_t events = 0, symbols = block->shapes.count + block->sequences.count;
    *length = (uint32_t)tmill__take_at_most(in, TMILL_MAX_BLOCK_EVENTS);
    if (*length > tmill__unpack_left(in) || block->items.count > (size_t)4 * TMILL_MAX_BLOCK_EVENTS ||
        !TMILL_RESERVE(block->items, *length))
        return 0;
    for (uint32_t i = 0; i < *length; i++) {
        uint64_t code = tmill__take_varint(in), count = code & 1 ? tmill__take_at_most(in, TMILL_MAX_BLOCK_EVENTS) : 1;
        if (code >> 1 >= symbols || !count) return 0;
        block->items.at[block->items.count++] = (tmill__grammar_item){(uint32_t)(code >> 1), (uint32_t)count};
        events += count * tmill__symbol_events(block, (uint32_t)(code >> 1));
    }
    return in->bad || events > TMILL_MAX_BLOCK_EVENTS ? 0 : (uint32_t)events;
}

static void count_uses(tmill__block *block, uint32_t first, uint32_t length, uint64_t occurrences) {
    for (const tmill__grammar_item *item = block->items.at + first; length; length--, item++)
        if (item->symbol >= block->shapes.count)
            block->sequences.at[item->symbol - block->shapes.count].count += occurrences * item->count;
}

static void take_statistics(tmill__unpack *in, tmill__block *block) {
    for (size_t i = 0; i < block->segments.count; i++)
        count_uses(block, block->segments.at[i].first_item, block->segments.at[i].length, 1);
    for (size_t i = block->sequences.count; i--;)
        count_uses(block, block->sequences.at[i].first_item, block->sequences.at[i].length,
                   block->sequences.at[i].count);
    for (size_t i = 0; i < block->sequences.count; i++) {
        tmill__sequence *sequence = &block->sequences.at[i];
        sequence->min = tmill__take_varint(in);
        sequence->max = sequence->min + (sequence->count > 1 ? tmill__take_varint(in) : 0);
        sequence->total =
            sequence->max + (sequence->count - 1) * sequence->min + (sequence->count > 2 ? tmill__take_varint(in) : 0);
        in->bad |= !sequence->count;
    }
}

bool tmill__decode_structure(tmill__block_decoder *decoder, tmill__unpack *in, tmill__block *block) {
    tmill__segment segment = {0};
    tmill__block_clear(block);
    decoder->first_times.count = 0;
    for (size_t left = tmill__take_count(in); left && !in->bad; left--) {
        tmill__take_segment(in, &segment);
        if (!TMILL_PUSH(block->segments, segment)) return false;
    }
    tmill__unpack structure = tmill__take_packed(in, &decoder->scratch);
    size_t events = (size_t)segment.first_event + segment.events;
    if (in->bad || !events || !take_shapes(&structure, events, block)) return false;
    for (size_t left = tmill__take_at_most(&structure, events); left; left--) {
        tmill__sequence sequence = {.first_item = (uint32_t)block->items.count};
        sequence.events = take_items(&structure, block, &sequence.length);
        if (sequence.length < 2 || !sequence.events || !TMILL_PUSH(block->sequences, sequence)) return false;
    }
    for (tmill__segment *next = block->segments.at; next < block->segments.at + block->segments.count; next++) {
        next->first_item = (uint32_t)block->items.count;
        if (take_items(&structure, block, &next->length) != next->events ||
            !TMILL_PUSH(decoder->first_times, next->least_time + tmill__take_varint(&structure)))
            return false;
        tmill__unpack opening = tmill__take_sized(&structure);
        next->opening = (uint32_t)block->openings.count;
        next->opening_size = (uint32_t)tmill__unpack_left(&opening);
        tmill__buffer_add(&block->openings, opening.at, next->opening_size);
    }
    take_statistics(&structure, block);
    return !structure.bad && structure.at == structure.end && !block->openings.failed;
}

bool tmill__decode_columns(tmill__block_decoder *decoder, tmill__unpack *in, const tmill__block *block) {
    tmill__arrangement *arrangement = &decoder->arrangement;
    tmill__column_reader reader;
    tmill__unpack steps = tmill__take_packed(in, &decoder->scratch);
    if (in->bad || !tmill__arrange(arrangement, block)) return false;
    uint64_t *numbers = arrangement->numbers.at;
    tmill__column_reader_start(&reader, &steps, in, arrangement->gap_count + arrangement->value_count);
    for (size_t i = 0; i < arrangement->contexts.count; i++) {
        size_t count = arrangement->contexts.at[i].count;
        if (i && count < TMILL_LEAST_CONTEXT) continue;
        tmill__read_column(&reader, numbers, count);
        numbers += count;
    }
    for (size_t i = 0; i < block->shapes.count; i++)
        for (size_t k = 0; k < block->shapes.at[i].values; k++, numbers += arrangement->shapes.at[i].count)
            tmill__read_column(&reader, numbers, arrangement->shapes.at[i].count);
    return tmill__column_reader_end(&reader);
}

void tmill__block_decoder_free(tmill__block_decoder *decoder) {
    tmill__arrangement_free(&decoder->arrangement);
    free(decoder->scratch.at);
    free(decoder->first_times.at);
}
