/* Columns and blocks come back as they went in, also where the writer's shortcuts do not hold. */
#include "support/check.h"

#include "formats/tmill/codec/codec.h"
#include "formats/tmill/codec/grammar.h"

static uint64_t random_below(uint64_t limit) { return draw() % limit; }
static uint64_t random_bits(unsigned width) { return width ? draw() >> (64 - width) : 0; }

enum {
    ANY_WIDTH,
    OUTLIERS,
    MULTIPLES,
    LATE_ODD_ONE,
    FEW_DISTINCT,
    DECIMALS,
    LARGE_REALS,
    FAR_BELOW,
    RISING,
    DISTRIBUTIONS
};

static uint64_t number_of(unsigned distribution, unsigned width, size_t i, size_t count) {
    switch (distribution) {
    case ANY_WIDTH: return random_bits((unsigned)random_below(width + 1));
    case OUTLIERS: return random_below(200) ? 5000 + random_bits(3) : random_bits(width);
    case MULTIPLES: return 7 + random_bits(width / 2) * 3000;
    case LATE_ODD_ONE: return random_bits(width / 2) * 3000 + (i + 1 == count ? 15 : 0);
    case FEW_DISTINCT: return tmill__hash(random_below(width + 1));
    case DECIMALS: return tmill__real_bits(((double)random_bits(width / 2) - 100) / 1000);
    case LARGE_REALS: return tmill__real_bits(i % 97 == 96 ? -0x1p55 * width : (double)random_bits(8));
    case FAR_BELOW: return i ? (uint64_t)INT64_MAX - random_bits(width) / 2 : (uint64_t)INT64_MIN;
    default: return i * 1000 + random_bits(width / 8);
    }
}

static void write_columns(const uint64_t *values, size_t count, bool avx2, tmill__buffer *steps, tmill__buffer *rest) {
    const tmill__settings settings = TMILL_DEFAULT_SETTINGS;
    tmill__column_writer writer = {.settings = &settings, .avx2 = avx2};
    for (unsigned hint = TMILL_PLAIN_COLUMN; hint <= TMILL_REAL_COLUMN; hint++)
        tmill__write_column(&writer, values + hint * count, count, (tmill__column_hint)hint);
    tmill__buffer_add(steps, writer.steps.at, writer.steps.count);
    tmill__end_columns(&writer, rest);
    tmill__buffer_add(rest, (const char[TMILL_PAYLOAD_SLACK]){0}, TMILL_PAYLOAD_SLACK);
    tmill__column_writer_free(&writer);
    CHECK(!steps->failed && !rest->failed);
}

static bool same_bytes(const tmill__buffer *a, const tmill__buffer *b) {
    return a->count == b->count && !memcmp(a->at, b->at, a->count);
}

/* One column for each hint. The vector code and its portable twin write the same bytes. */
static void check_columns(unsigned distribution, unsigned width, size_t count) {
    uint64_t *values = calloc(6 * count, sizeof *values), *back = values + 3 * count;
    tmill__buffer steps[2] = {{0}}, rest[2] = {{0}};
    tmill__column_reader reader;
    CHECK(values);
    for (size_t i = 0; i < 3 * count; i++) values[i] = number_of(distribution, width, i % count, count);
    for (size_t i = 0; i < 2; i++) write_columns(values, count, i && tmill__has_avx2(), &steps[i], &rest[i]);
    CHECK(same_bytes(&steps[0], &steps[1]) && same_bytes(&rest[0], &rest[1]));
    tmill__unpack steps_in = tmill__unpack_of(steps->at, steps->count),
                  in = tmill__unpack_of(rest->at, rest->count - TMILL_PAYLOAD_SLACK);
    tmill__column_reader_start(&reader, &steps_in, &in, 3 * count);
    for (size_t i = 0; i < 3; i++) tmill__read_column(&reader, back + i * count, count);
    CHECK(tmill__column_reader_end(&reader) && !memcmp(values, back, 3 * count * sizeof *values));
    for (size_t i = 0; i < 2; i++) free(steps[i].at), free(rest[i].at);
    free(values);
}

/* The first sample of a counter is often 0.0, whose bits are far from those of any other double. */
static void check_far_outlier(void) {
    enum { COUNT = 4000, WIDTH = 8 };
    static uint64_t values[3 * COUNT];
    tmill__buffer steps = {0}, rest = {0};
    for (size_t i = 0; i < TMILL_COUNT(values); i++)
        values[i] = i % COUNT ? tmill__real_bits(1000.1) + random_bits(WIDTH) : 0;
    write_columns(values, COUNT, false, &steps, &rest);
    CHECK(8 * (steps.count + rest.count) < (WIDTH + 1) * TMILL_COUNT(values));
    free(steps.at);
    free(rest.at);
}

/* Events with the same `choice` have the same shape. Those of different choices often differ only where the writer's
 * keys do not look: in a later member's type, in the second attribute, or in the high bits of an id. */
static void add_event(tmill__batch *batch, uint64_t choice, uint64_t time) {
    static const uint8_t kinds[] = {TMILL_EV_ENTER,    TMILL_EV_LEAVE, TMILL_EV_METRIC, TMILL_EV_METRIC,
                                    TMILL_EV_MPI_SEND, TMILL_EV_ENTER, TMILL_EV_LEAVE,  TMILL_EV_MPI_COLLECTIVE_END};
    const uint64_t id = choice >> 3 & 1 ? 1 << 24 : 0,
                   type = choice >> 4 & 1 ? TMILL_VALUE_TYPE_INT64 : TMILL_VALUE_TYPE_UINT64;
    const tmill__attribute attributes[] = {{0, TMILL_VALUE_TYPE_UINT64, time}, {choice >> 5 & 1, type, draw()}};
    const uint64_t sample[] = {id, 1 + (choice >> 5 & 1), choice & 1 ? type : TMILL_VALUE_TYPE_UINT64, time, type, 9};
    const uint64_t message[] = {random_bits(2), id, random_bits(2), random_bits(9), random_bits(9)};
    const uint64_t collective[] = {choice >> 4 & 1, id, random_bits(2), random_bits(9), random_bits(9)};
    tmill__event event = {.kind = kinds[choice & 7], .time = time, .region = id, .attributes = attributes};
    event.words = event.kind == TMILL_EV_METRIC ? sample : event.kind == TMILL_EV_MPI_SEND ? message : collective;
    event.attribute_count = choice >> 6 & 1 ? 0 : (uint32_t)(choice >> 7) % 3;
    CHECK(tmill__batch_add(batch, &event));
}

/* Adds loops of random bodies, some of them long. */
static void add_events(tmill__batch *batch) {
    for (uint64_t time = 0; batch->count < 3000;) {
        const uint64_t seed = draw(), length = 1 + random_below(4);
        for (uint64_t i = 0, count = 1 + random_below(random_below(4) ? 9 : 200); i < count; i++)
            add_event(batch, tmill__hash(seed + i % length) >> 40, time += random_bits(6));
    }
}

/* Adds loops inside loops, as deep as `depth`. The same seed gives the same shapes. */
static void add_nest(tmill__batch *batch, uint64_t seed, unsigned depth, uint64_t *time) {
    add_event(batch, tmill__hash(seed) >> 40, *time += random_bits(6));
    for (uint64_t left = depth ? 3 + tmill__hash(seed) % 5 : 0; left; left--)
        add_nest(batch, seed + 1, depth - 1, time);
}

static void check_events(const tmill__block *block, const tmill__batch *batch) {
    const uint64_t *value = block->values.at;
    size_t list = 0;
    CHECK(block->tokens.count == batch->count);
    for (uint32_t i = 0; i < batch->count; i++) {
        const tmill__event event = tmill__batch_event(batch, i, &list);
        const tmill__shape *shape = &block->shapes.at[block->tokens.at[i]];
        const uint64_t *word = block->shape_words.at + shape->first_word, *fields = tmill__event_fields(&event);
        CHECK(shape->kind == event.kind && shape->attributes == event.attribute_count);
        CHECK(block->times.at[i] == event.time);
        CHECK(shape->fields == tmill__record_words(&tmill__events[event.kind], fields));
        for (size_t k = 0; k < shape->fields; k++, word++)
            CHECK(fields[k] == (*word == TMILL_VARIES ? *value++ : *word));
        for (size_t k = 0; k < event.attribute_count; k++, word += 3, value++)
            CHECK(word[0] == event.attributes[k].attribute && word[1] == event.attributes[k].type &&
                  *value == event.attributes[k].value);
    }
}

/* Works out the statistics of the sequences among these items afresh, by going through every occurrence. */
static void measure(const tmill__block *block, uint32_t first_item, uint32_t length, uint32_t event,
                    tmill__sequence *measured) {
    for (const tmill__grammar_item *item = block->items.at + first_item; length; length--, item++) {
        const uint32_t events = tmill__symbol_events(block, item->symbol);
        for (uint32_t i = 0; i < item->count; i++, event += events) {
            if (item->symbol < block->shapes.count) continue;
            const size_t number = item->symbol - block->shapes.count;
            const uint64_t ticks = block->times.at[event + events - 1] - block->times.at[event];
            tmill__sequence *own = &measured[number];
            own->min = own->count++ ? TMILL_MIN(own->min, ticks) : ticks;
            own->max = TMILL_MAX(own->max, ticks);
            own->total += ticks;
            measure(block, block->sequences.at[number].first_item, block->sequences.at[number].length, event, measured);
        }
    }
}

static void check_statistics(const tmill__block *block) {
    tmill__sequence *measured = calloc(block->sequences.count + 1, sizeof *measured);
    CHECK(measured);
    measure(block, block->segments.at->first_item, block->segments.at->length, 0, measured);
    for (size_t i = 0; i < block->sequences.count; i++) {
        const tmill__sequence *stored = &block->sequences.at[i];
        CHECK(stored->count == measured[i].count && stored->total == measured[i].total &&
              stored->min == measured[i].min && stored->max == measured[i].max);
    }
    free(measured);
}

/* The blocks and the encoder are used again and again, as a conversion does. */
static void check_blocks(unsigned rounds) {
    const tmill__settings settings = TMILL_DEFAULT_SETTINGS;
    tmill__block_encoder encoder = {.columns.settings = &settings};
    tmill__block_decoder decoder = {0};
    tmill__block block = {0}, back = {0};
    tmill__batch batch = {0};
    tmill__buffer bytes = {0};
    for (; rounds; rounds--, bytes.count = 0) {
        CHECK(tmill__batch_reset(&batch, TMILL_BATCH_EVENTS));
        if (rounds % 4)
            add_events(&batch);
        else
            add_nest(&batch, draw(), rounds % 20 ? 4 : 6, &(uint64_t){0});
        tmill__block_clear(&block);
        tmill__block_start_segment(&block, 0, 0);
        tmill__block_add_batch(&block, &batch);
        tmill__encode_block(&encoder, &block, &bytes);
        const size_t size = bytes.count - TMILL_SECTION_HEADER;
        tmill__buffer_add(&bytes, (const char[TMILL_PAYLOAD_SLACK]){0}, TMILL_PAYLOAD_SLACK);
        CHECK(!bytes.failed);
        tmill__unpack in = tmill__unpack_of(bytes.at + TMILL_SECTION_HEADER, size);
        CHECK(tmill__decode_structure(&decoder, &in, &back) && tmill__decode_columns(&decoder, &in, &back) &&
              tmill__gather(&decoder.arrangement, &back, decoder.first_times.at));
        check_events(&back, &batch);
        check_statistics(&back);
    }
    tmill__block_encoder_free(&encoder);
    tmill__block_decoder_free(&decoder);
    tmill__block_free(&block);
    tmill__block_free(&back);
    tmill__batch_free(&batch);
    free(bytes.at);
}

int main(void) {
    static const size_t counts[] = {1, 3, 8, 13, 47, 95, 383, 2051};
    static const unsigned widths[] = {1, 5, 15, 30, 52, 53, 64};
    for (unsigned distribution = 0; distribution < DISTRIBUTIONS; distribution++) {
        for (size_t i = 0; i < TMILL_COUNT(counts); i++)
            for (size_t k = 0; k < TMILL_COUNT(widths); k++) check_columns(distribution, widths[k], counts[i]);
        check_columns(distribution, 64, 130001);
    }
    check_far_outlier();
    check_blocks(100);
    return 0;
}
