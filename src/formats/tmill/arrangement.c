#include "formats/tmill/arrangement.h"

#include "formats/tmill/grammar.h"

enum { SHORT = 8 }; /* contexts that are copied at a fixed size */

/* Only a sequence's first occurrence is walked, counting for all of them. The others copy its contexts. */
typedef struct {
    const tmill__item *next, *end;
    uint32_t occurrences;
} open_sequence;

typedef struct {
    tmill__arrangement *self;
    const tmill__block *block;
    tmill__map known;
    uint32_t *walked; /* by sequence: its first occurrence's first event, plus 1 */
    open_sequence *stack;
    uint32_t event;
    bool failed;
} walker;

/* The context of the event that comes next. */
static uint32_t count_context(walker *walk, uint32_t times) {
    const uint32_t before = walk->block->tokens.at[walk->event - 1], after = walk->block->tokens.at[walk->event];
    uint32_t number = tmill__map_get(&walk->known, (uint64_t)before << 32 | after);
    if (number == TMILL_ABSENT) {
        number = (uint32_t)walk->self->contexts.count;
        walk->failed |= !TMILL_PUSH(walk->self->contexts, (tmill__context){before, after, 0}) ||
                        !tmill__map_put(&walk->known, (uint64_t)before << 32 | after, number);
        if (walk->failed) return 0;
    }
    walk->self->contexts.at[number].count += times;
    return number;
}

/* Takes `count` occurrences of a symbol whose inner contexts stand after event `first`. Its own context is set. */
static void repeat(walker *walk, uint32_t first, uint32_t events, uint32_t count, uint32_t occurrences,
                   bool has_first) {
    uint32_t *const contexts = walk->self->context_of.at;
    for (uint32_t done = 0, between = 0; done < count; done++, walk->event += events) {
        if (done == 1) between = count_context(walk, occurrences * (count - 1));
        if (done) contexts[walk->event] = between;
        if (!done && has_first) continue;
        if (events <= SHORT)
            memmove(contexts + walk->event + 1, contexts + first + 1, SHORT * sizeof *contexts);
        else
            memcpy(contexts + walk->event + 1, contexts + first + 1, (events - 1) * sizeof *contexts);
    }
}

static void walk_segment(walker *walk, const tmill__segment *segment) {
    const tmill__block *block = walk->block;
    const tmill__item *root = block->items.at + segment->first_item;
    open_sequence *top = walk->stack;
    bool has_context = true; /* a sequence's first event has that of the sequence, and a segment's has none */
    for (*top = (open_sequence){root, root + segment->length, 1}; top > walk->stack || top->next < top->end;) {
        bool resumes = top->next == top->end; /* the item above has had its first occurrence */
        const tmill__item *item = (top -= resumes)->next;
        uint32_t events = tmill__symbol_events(block, item->symbol), first = walk->event;
        if (!resumes && !has_context) walk->self->context_of.at[first] = count_context(walk, top->occurrences);
        if (item->symbol >= block->shapes.count) {
            size_t number = item->symbol - block->shapes.count;
            if ((has_context = !walk->walked[number])) {
                const tmill__sequence *sequence = &block->sequences.at[number];
                const tmill__item *items = block->items.at + sequence->first_item;
                walk->walked[number] = first + 1;
                *++top = (open_sequence){items, items + sequence->length, (uint32_t)sequence->count};
                continue;
            }
            first = walk->walked[number] - 1;
        }
        if (resumes) walk->event = first;
        repeat(walk, first, events, item->count, top->occurrences, resumes);
        has_context = false;
        top->next++;
    }
}

static bool find_contexts(tmill__arrangement *self, const tmill__block *block) {
    size_t sequences = block->sequences.count + 1;
    walker walk = {self, block, {0}, calloc(sequences, sizeof *walk.walked), malloc(sequences * sizeof *walk.stack),
                   0,    false};
    self->contexts.count = 0;
    walk.failed = !walk.walked || !walk.stack || !TMILL_RESERVE(self->context_of, block->tokens.count + SHORT + 1) ||
                  !TMILL_PUSH(self->contexts, (tmill__context){0});
    for (size_t i = 0; !walk.failed && i < block->segments.count; i++) walk_segment(&walk, &block->segments.at[i]);
    tmill__map_free(&walk.known);
    free(walk.walked);
    free(walk.stack);
    return !walk.failed;
}

bool tmill__arrange(tmill__arrangement *self, const tmill__block *block) {
    if (!find_contexts(self, block) || !TMILL_RESERVE(self->times, self->contexts.count) ||
        !TMILL_RESERVE(self->shapes, block->shapes.count))
        return false;
    tmill__context *contexts = self->contexts.at;
    tmill__column_cursor *shapes = self->shapes.at;
    uint64_t words = 0;
    for (size_t i = 0; i < block->shapes.count; i++)
        shapes[i] = (tmill__column_cursor){.values = block->shapes.at[i].values};
    for (size_t i = 0; i < block->segments.count; i++)
        shapes[block->tokens.at[block->segments.at[i].first_event]].count++;
    for (size_t i = 1; i < self->contexts.count; i++) {
        shapes[contexts[i].after].count += contexts[i].count;
        if (contexts[i].count < TMILL_LEAST_CONTEXT) contexts[0].count += contexts[i].count;
    }
    self->time_count = block->tokens.count - block->segments.count;
    self->value_count = 0;
    for (size_t i = 0; i < block->shapes.count; i++) {
        self->value_count += (uint64_t)shapes[i].count * shapes[i].values;
        words += shapes[i].count * (block->shapes.at[i].fields + (uint64_t)3 * block->shapes.at[i].attributes);
    }
    if (words > TMILL_MAX_BLOCK_WORDS || !TMILL_RESERVE(self->numbers, self->time_count + self->value_count))
        return false;
    uint64_t *next = self->numbers.at;
    for (size_t i = 0; i < self->contexts.count; i++) {
        bool rare = i && contexts[i].count < TMILL_LEAST_CONTEXT;
        self->times.at[i] = (tmill__column_cursor){next, shapes[contexts[i].after].values, rare};
        if (!rare) next += contexts[i].count;
    }
    for (size_t i = 0; i < block->shapes.count; next += (size_t)shapes[i].count * shapes[i].values, i++)
        shapes[i].next = next;
    return true;
}

void tmill__arrangement_free(tmill__arrangement *self) {
    free(self->contexts.at);
    free(self->context_of.at);
    free(self->times.at);
    free(self->shapes.at);
    free(self->numbers.at);
}

/* These two move numbers in one direction or the other, and return the place after the values. */
TMILL_INLINE uint64_t *move_values(tmill__column_cursor *shape, uint64_t *value, bool gathering) {
    uint64_t *number = shape->next++;
    for (const uint64_t *end = value + shape->values; value < end; value++, number += shape->count)
        if (gathering)
            *value = *number;
        else
            *number = *value;
    return value;
}

TMILL_INLINE uint64_t *move_segment(tmill__arrangement *self, const tmill__block *block, const tmill__segment *segment,
                                    uint64_t *value, bool gathering) {
    const uint32_t *const tokens = block->tokens.at, *const contexts = self->context_of.at;
    tmill__column_cursor *const cursors = self->times.at, *const shapes = self->shapes.at;
    uint64_t *const times = block->times.at, time = times[segment->first_event];
    value = move_values(&shapes[tokens[segment->first_event]], value, gathering);
    for (size_t event = segment->first_event + 1, end = event + segment->events - 1; event < end; event++) {
        tmill__column_cursor *cursor = &cursors[contexts[event]];
        if (TMILL_UNLIKELY(cursor->values | cursor->count)) {
            value = move_values(&shapes[tokens[event]], value, gathering);
            if (cursor->count) cursor = cursors;
        }
        uint64_t *number = cursor->next++, next = gathering ? time + *number : times[event];
        *(gathering ? &times[event] : number) = gathering ? next : next - time;
        time = next;
    }
    return value;
}

void tmill__scatter(tmill__arrangement *self, const tmill__block *block) {
    uint64_t none = 0, *value = block->values.count ? block->values.at : &none;
    for (size_t i = 0; i < block->segments.count; i++)
        value = move_segment(self, block, &block->segments.at[i], value, false);
}

bool tmill__gather(tmill__arrangement *self, tmill__block *block, const uint64_t *first_times) {
    block->times.count = block->values.count = 0;
    if (!TMILL_RESERVE(block->times, block->tokens.count) || !TMILL_RESERVE(block->values, self->value_count))
        return false;
    uint64_t *value = block->values.at;
    for (size_t i = 0; i < block->segments.count; i++) {
        tmill__segment *segment = &block->segments.at[i];
        block->times.at[segment->first_event] = first_times[i];
        segment->first_value = (uint32_t)(value - block->values.at);
        value = move_segment(self, block, segment, value, true);
    }
    block->times.count = block->tokens.count;
    block->values.count = self->value_count;
    return true;
}
