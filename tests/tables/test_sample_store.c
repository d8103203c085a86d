/* A store gives its samples back as a stable sort by name, time and source would, from memory and from its scratch
 * file. */
#include "support/check.h"

#include "tables/threads/sample_store.h"

enum { LOCATIONS = 28, NAMES = 4, BLOCKS = 5, MOST = LOCATIONS * NAMES * BLOCKS * TMILL_MOST_BLOCK_SAMPLES };

typedef struct {
    uint64_t name, time, source, order, value;
    tmill__number_kind kind;
} sample;

static sample expected[MOST];
static size_t added, taken;
static const uint64_t time_bias = 1ULL << 63; /* times are signed, and start below 0 */

static int by_name_and_time(const void *left, const void *right) {
    const sample *a = left, *b = right;
    if (a->name != b->name) return TMILL_ORDER(a->name, b->name);
    if (a->time != b->time) return TMILL_ORDER(a->time, b->time);
    return a->source != b->source ? TMILL_ORDER(a->source, b->source) : TMILL_ORDER(a->order, b->order);
}

static tmill_status take(void *context, const tmill__sample_block *block) {
    CHECK(block->count && block->count <= TMILL_MOST_BLOCK_SAMPLES && taken + block->count <= added);
    uint64_t times[TMILL_MOST_BLOCK_SAMPLES], values[TMILL_MOST_BLOCK_SAMPLES];
    tmill__unpack_samples(block, times, values);
    for (size_t i = 0; i < block->count; i++) {
        const sample *wanted = &expected[taken++];
        CHECK(block->name == wanted->name && block->kind == wanted->kind);
        CHECK((times[i] ^ time_bias) == wanted->time && values[i] == wanted->value);
    }
    return TMILL_OK;
}

/* Name 0 has many equal times, and name 3 has steps that do not fit 32 bits. */
static void add_series(tmill__packed_samples *packed, uint64_t name, size_t source) {
    static const unsigned step_bits[NAMES] = {1, 10, 32, 34};
    uint64_t times[TMILL_MOST_BLOCK_SAMPLES], values[TMILL_MOST_BLOCK_SAMPLES], time = (uint64_t)-1000, value = draw();
    for (unsigned k = 0; k < BLOCKS; k++) {
        const size_t count = k ? 1 + draw() % (k % 2 ? 3 : TMILL_MOST_BLOCK_SAMPLES) : TMILL_MOST_BLOCK_SAMPLES;
        const tmill__sample_block block = {name, (tmill__number_kind)(draw() % 3), count, times, values, false, false};
        const unsigned value_bits = 30 + (unsigned)(draw() % 4);
        for (size_t i = 0; i < count; i++, added++) {
            times[i] = time += draw() >> (64 - step_bits[name]);
            values[i] = value += (draw() >> (64 - value_bits)) - (1ULL << (value_bits - 1));
            expected[added] = (sample){name, time ^ time_bias, source, added, value, block.kind};
        }
        tmill__pack_samples(packed, &block);
    }
}

static void check_store(const tmill__stage *stage, unsigned locations, size_t most_held, bool spills) {
    tmill__sample_store store = tmill__sample_store_make(stage, time_bias, most_held);
    tmill__packed_samples packed = {0};
    added = taken = 0;
    for (unsigned location = 0; location < locations; location++) {
        const size_t source = location * 11 % LOCATIONS; /* each once, and out of order */
        for (uint64_t name = NAMES; name--;) {
            add_series(&packed, name, source);
            CHECK(tmill__sample_store_add(&store, &packed, source, NULL) == TMILL_OK);
        }
    }
    CHECK((store.spilled > 0) == spills);
    qsort(expected, added, sizeof *expected, by_name_and_time);
    CHECK(tmill__sample_store_drain(&store, take, NULL, NULL) == TMILL_OK);
    CHECK(taken == added);
    tmill__sample_store_free(&store);
    free(packed.bytes.at);
    free(packed.index.at);
}

int main(void) {
    tmill__stage stage = {0};
    CHECK(tmill__stage_open(&stage, "never-committed", false, NULL) == TMILL_OK);
    check_store(&stage, 1, 0, true);
    check_store(&stage, 3, 300 << 10, true);
    check_store(&stage, LOCATIONS, 16 << 20, false);
    tmill__stage_close(&stage);
    return 0;
}
