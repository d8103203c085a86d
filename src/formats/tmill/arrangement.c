#include "formats/tmill/arrangement.h"

#include "base/tally.h"

enum { FEW_SHAPES = 1024 };

/* No branch here depends on the kind of event, which would be hard to predict. The first event gets context 0. */
TMILL_INLINE bool find_contexts(tmill__arrangement *self, const tmill__block *block, const tmill__segment *segment,
                                tmill__map *known) {
    const uint32_t *const tokens = block->tokens.at;
    const size_t shapes = block->shapes.count, end = (size_t)segment->first_event + segment->events;
    uint32_t *const contexts = self->places.at, *const by_pair = self->by_pair.at;
    size_t before = tokens[segment->first_event];
    self->shapes[before].count++;
    contexts[segment->first_event] = 0;
    for (size_t event = segment->first_event + 1; event < end; before = tokens[event++]) {
        size_t pair = before * shapes + tokens[event];
        uint32_t number = known ? tmill__map_get(known, pair) + 1 : by_pair[pair];
        if (TMILL_UNLIKELY(!number)) {
            number = (uint32_t)self->contexts.count;
            if (!TMILL_PUSH(self->contexts, (tmill__context){(uint32_t)before, tokens[event], 0}) ||
                (known && !tmill__map_put(known, pair, number - 1)))
                return false;
            if (!known) by_pair[pair] = number;
        }
        contexts[event] = number;
    }
    return true;
}

static bool find_all_contexts(tmill__arrangement *self, const tmill__block *block) {
    size_t shapes = block->shapes.count, pairs = shapes <= FEW_SHAPES ? shapes * shapes : 0;
    tmill__map known = {0};
    if (pairs > self->by_pair.capacity) {
        free(self->by_pair.at);
        self->by_pair.at = calloc(2 * pairs, sizeof *self->by_pair.at);
        self->by_pair.capacity = self->by_pair.at ? 2 * pairs : 0;
    }
    bool ok =
        pairs <= self->by_pair.capacity && TMILL_PUSH(self->contexts, (tmill__context){TMILL_ABSENT, TMILL_ABSENT, 0});
    for (size_t i = 0; ok && i < block->segments.count; i++)
        ok = pairs ? find_contexts(self, block, &block->segments.at[i], NULL)
                   : find_contexts(self, block, &block->segments.at[i], &known);
    for (size_t i = 1; pairs && self->by_pair.at && i < self->contexts.count; i++)
        self->by_pair.at[self->contexts.at[i].before * shapes + self->contexts.at[i].after] = 0;
    tmill__map_free(&known);
    return ok;
}

/* Turns each event's context into the place of its time, and notes the events with values. */
static void place_times(tmill__arrangement *self, const tmill__block *block) {
    enum { RARE = 1 << 29, VALUED = 30 };
    uint32_t *const starts = self->counts.at, *const places = self->places.at, next = 0, shared = 0;
    const uint32_t *const ranks = self->ranks.at;
    for (size_t i = 0; i < self->contexts.count; i++) {
        const tmill__context *context = &self->contexts.at[i];
        bool rare = context->count < TMILL_LEAST_CONTEXT;
        starts[i] = !i ? 0 : (rare ? RARE : next) | (uint32_t)(block->shapes.at[context->after].values > 0) << VALUED;
        if (!i || !rare) next += context->count;
    }
    self->time_count = next;
    for (size_t first = 0, events = block->tokens.count; first < events; first += 64) {
        uint64_t valued = 0;
        for (size_t event = first, end = TMILL_MIN(first + 64, events); event < end; event++) {
            uint32_t start = starts[places[event]];
            valued |= (uint64_t)(start >> VALUED) << event % 64;
            places[event] = start % RARE + ranks[event];
            if (TMILL_UNLIKELY(start & RARE)) places[event] = shared++;
        }
        self->with_values.at[first / 64] = valued;
    }
    for (size_t i = 0; i < block->segments.count; i++) {
        uint32_t first = block->segments.at[i].first_event;
        self->with_values.at[first / 64] |= (uint64_t)(block->shapes.at[block->tokens.at[first]].values > 0)
                                            << first % 64;
    }
}

bool tmill__arrange(tmill__arrangement *self, const tmill__block *block) {
    size_t events = block->tokens.count;
    free(self->shapes);
    self->shapes = calloc(block->shapes.count + 1, sizeof *self->shapes);
    self->contexts.count = 0;
    if (!self->shapes || !TMILL_RESERVE(self->places, events) || !TMILL_RESERVE(self->ranks, events) ||
        !TMILL_RESERVE(self->with_values, events / 64 + 1) || !find_all_contexts(self, block) ||
        !TMILL_RESERVE(self->counts, self->contexts.count))
        return false;
    memset(self->counts.at, 0, self->contexts.count * sizeof *self->counts.at);
    tmill__count_places(self->places.at, events, self->counts.at, self->ranks.at);
    for (size_t i = 1; i < self->contexts.count; i++) {
        tmill__context *context = &self->contexts.at[i];
        self->shapes[context->after].count += context->count = self->counts.at[i];
        if (context->count < TMILL_LEAST_CONTEXT) self->contexts.at[0].count += context->count;
    }
    place_times(self, block);
    uint64_t next = self->time_count, words = 0;
    for (size_t i = 0; i < block->shapes.count; i++) {
        const tmill__shape *shape = &block->shapes.at[i];
        self->shapes[i].next = (uint32_t)next;
        next += (uint64_t)self->shapes[i].count * shape->values;
        words += self->shapes[i].count * (shape->fields + (uint64_t)3 * shape->attributes);
    }
    self->value_count = next - self->time_count;
    return words <= TMILL_MAX_BLOCK_WORDS && TMILL_RESERVE(self->numbers, next);
}

void tmill__arrangement_free(tmill__arrangement *self) {
    free(self->contexts.at);
    free(self->places.at);
    free(self->ranks.at);
    free(self->counts.at);
    free(self->with_values.at);
    free(self->by_pair.at);
    free(self->shapes);
    free(self->numbers.at);
}

/* Moves one segment's values, in one direction or the other. Returns the place after them. */
TMILL_INLINE size_t move_values(tmill__arrangement *self, const tmill__block *block, const tmill__segment *segment,
                                size_t place, bool gathering) {
    const size_t first = segment->first_event, end = first + segment->events;
    uint64_t *const values = block->values.at, *number = NULL;
    uint32_t token = TMILL_ABSENT; /* while it repeats, what belongs to it stays in registers */
    size_t each = 0, stride = 0;
    for (size_t word = first / 64; word * 64 < end; word++) {
        uint64_t bits = self->with_values.at[word] & (word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX);
        for (size_t event; bits && (event = word * 64 + (size_t)__builtin_ctzll(bits)) < end;
             bits &= bits - 1, number++) {
            if (!number || block->tokens.at[event] != token) {
                if (number) self->shapes[token].next = (uint32_t)(number - self->numbers.at);
                token = block->tokens.at[event];
                number = self->numbers.at + self->shapes[token].next;
                each = block->shapes.at[token].values;
                stride = self->shapes[token].count;
            }
            for (size_t i = 0; i < each; i++, place++)
                if (gathering)
                    values[place] = number[i * stride];
                else
                    number[i * stride] = values[place];
        }
    }
    if (number) self->shapes[token].next = (uint32_t)(number - self->numbers.at);
    return place;
}

void tmill__scatter(tmill__arrangement *self, const tmill__block *block) {
    uint64_t *const numbers = self->numbers.at;
    const uint64_t *const times = block->times.at;
    const uint32_t *const places = self->places.at;
    for (size_t i = 0, value = 0; i < block->segments.count; i++) {
        size_t event = block->segments.at[i].first_event + 1, end = event + block->segments.at[i].events - 1;
        for (; event + TMILL_AHEAD <= end; event += TMILL_AHEAD) {
            size_t ahead[TMILL_AHEAD];
#pragma GCC unroll 8
            for (size_t k = 0; k < TMILL_AHEAD; k++) ahead[k] = places[event + k];
#pragma GCC unroll 8
            for (size_t k = 0; k < TMILL_AHEAD; k++) numbers[ahead[k]] = times[event + k] - times[event + k - 1];
        }
        for (; event < end; event++) numbers[places[event]] = times[event] - times[event - 1];
        value = move_values(self, block, &block->segments.at[i], value, false);
    }
}

bool tmill__gather(tmill__arrangement *self, tmill__block *block, const uint64_t *first_times) {
    block->times.count = block->values.count = 0;
    if (!TMILL_RESERVE(block->times, block->tokens.count) || !TMILL_RESERVE(block->values, self->value_count))
        return false;
    const uint64_t *const numbers = self->numbers.at;
    const uint32_t *const places = self->places.at;
    uint64_t *const times = block->times.at;
    for (size_t i = 0; i < block->segments.count; i++) {
        tmill__segment *segment = &block->segments.at[i];
        uint64_t time = times[segment->first_event] = first_times[i];
        for (size_t event = segment->first_event + 1, end = event + segment->events - 1; event < end; event++)
            times[event] = time += numbers[places[event]];
        segment->first_value = (uint32_t)block->values.count;
        block->values.count = move_values(self, block, segment, block->values.count, true);
    }
    block->times.count = block->tokens.count;
    return true;
}
