#include "formats/tmill/arrangement.h"

static bool find_contexts(tmill__arrangement *self, const tmill__block *block) {
    const uint32_t *const tokens = block->tokens.at;
    uint32_t *const context_of = self->context_of.at;
    struct tmill__shape_columns *const shapes = self->shapes;
    tmill__map known = {0};
    bool ok = TMILL_PUSH(self->contexts, (tmill__context){TMILL_ABSENT, TMILL_ABSENT, 0, 0});
    for (size_t i = 0; ok && i < block->segments.count; i++) {
        const uint32_t first = block->segments.at[i].first_event, end = first + block->segments.at[i].events;
        tmill__context *contexts = self->contexts.at;
        shapes[tokens[first]].count++;
        for (uint32_t event = first + 1; event < end; event++) {
            uint32_t before = tokens[event - 1], after = tokens[event], number = shapes[before].guess;
            if (contexts[number].after != after) {
                number = tmill__map_get(&known, (uint64_t)before << 32 | after);
                if (TMILL_UNLIKELY(number == TMILL_ABSENT)) {
                    number = (uint32_t)self->contexts.count;
                    ok = TMILL_PUSH(self->contexts, (tmill__context){before, after, 0, 0}) &&
                         tmill__map_put(&known, (uint64_t)before << 32 | after, number);
                    contexts = self->contexts.at;
                    if (!ok) break;
                }
                shapes[before].guess = number;
            }
            contexts[context_of[event] = number].count++;
        }
    }
    tmill__map_free(&known);
    return ok;
}

bool tmill__arrange(tmill__arrangement *self, const tmill__block *block) {
    free(self->shapes);
    self->shapes = calloc(block->shapes.count + 1, sizeof *self->shapes);
    self->contexts.count = self->context_of.count = self->numbers.count = 0;
    if (!self->shapes || !TMILL_RESERVE(self->context_of, block->tokens.count) || !find_contexts(self, block))
        return false;
    tmill__context *contexts = self->contexts.at;
    uint64_t next = 0, words = 0;
    for (size_t i = 1; i < self->contexts.count; i++) {
        self->shapes[contexts[i].after].count += contexts[i].count;
        if (contexts[i].count < TMILL_LEAST_CONTEXT) contexts[0].count += contexts[i].count;
    }
    for (size_t i = 0; i < self->contexts.count; i++) {
        contexts[i].next = (uint32_t)next;
        if (!i || contexts[i].count >= TMILL_LEAST_CONTEXT) next += contexts[i].count;
    }
    self->time_count = next;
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
    free(self->context_of.at);
    free(self->shapes);
    free(self->numbers.at);
}

static inline uint32_t next_time(tmill__context *contexts, uint32_t number) {
    return contexts[contexts[number].count < TMILL_LEAST_CONTEXT ? 0 : number].next++;
}

/* Moves one segment's numbers, in one direction or the other. Returns the place after its values. */
TMILL_INLINE size_t move(tmill__arrangement *self, const tmill__block *block, const tmill__segment *segment,
                         size_t value, bool gathering) {
    uint64_t *const numbers = self->numbers.at, *const times = block->times.at, *const values = block->values.at;
    const uint32_t *const tokens = block->tokens.at, *const context_of = self->context_of.at;
    const uint32_t first = segment->first_event, end = first + segment->events;
    const tmill__shape *const shapes = block->shapes.at;
    tmill__context *const contexts = self->contexts.at;
    uint64_t time = times[first];
    for (uint32_t event = first; event < end; event++) {
        if (TMILL_LIKELY(event > first) && gathering) {
            times[event] = time += numbers[next_time(contexts, context_of[event])];
        } else if (event > first) {
            numbers[next_time(contexts, context_of[event])] = times[event] - time;
            time = times[event];
        }
        uint32_t left = shapes[tokens[event]].values;
        if (!left) continue;
        struct tmill__shape_columns *columns = &self->shapes[tokens[event]];
        for (uint64_t *number = numbers + columns->next++; left; left--, number += columns->count, value++)
            if (gathering)
                values[value] = *number;
            else
                *number = values[value];
    }
    return value;
}

void tmill__scatter(tmill__arrangement *self, const tmill__block *block) {
    for (size_t i = 0, value = 0; i < block->segments.count; i++)
        value = move(self, block, &block->segments.at[i], value, false);
}

bool tmill__gather(tmill__arrangement *self, tmill__block *block, const uint64_t *first_times) {
    block->times.count = block->values.count = 0;
    if (!TMILL_RESERVE(block->times, block->tokens.count) || !TMILL_RESERVE(block->values, self->value_count))
        return false;
    for (size_t i = 0; i < block->segments.count; i++) {
        tmill__segment *segment = &block->segments.at[i];
        block->times.at[segment->first_event] = first_times[i];
        segment->first_value = (uint32_t)block->values.count;
        block->values.count = move(self, block, segment, block->values.count, true);
    }
    block->times.count = block->tokens.count;
    return true;
}
