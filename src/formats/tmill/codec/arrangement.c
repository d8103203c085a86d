#include "formats/tmill/codec/arrangement.h"

#include "formats/tmill/codec/grammar.h"

enum { SHORT = 8 }; /* contexts that are copied at a fixed size */

/* Only a sequence's first occurrence is walked, counting for all of them. The others copy its contexts. */
typedef struct {
    const tmill__grammar_item *next, *end;
    uint32_t occurrences;
} open_sequence;

typedef struct {
    uint32_t first, last; /* shapes */
    uint32_t walked;      /* of a sequence: its first occurrence's first event, plus 1 */
} symbol_facts;

typedef struct {
    tmill__arrangement *self;
    const tmill__block *block;
    tmill__map known;
    symbol_facts *symbols;
    open_sequence *stack;
    uint32_t event;
    bool failed;
} walker;

/* The context between two symbols. */
static inline uint32_t count_context(walker *walk, uint32_t left, uint32_t right, uint32_t times) {
    const uint32_t before = walk->symbols[left].last, after = walk->symbols[right].first;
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

static inline void copy_contexts(uint32_t *to, const uint32_t *from, size_t count) {
    uint32_t few[SHORT];
    if (count > SHORT)
        memcpy(to, from, count * sizeof *to);
    else if (count)
        memcpy(to, memcpy(few, from, sizeof few), sizeof few);
}

/* Takes an item whose own context is set, and whose symbol's inner contexts stand after event `first`. */
static void repeat(walker *walk, const tmill__grammar_item *item, uint32_t first, uint32_t occurrences,
                   bool has_first) {
    const uint32_t events = tmill__symbol_events(walk->block, item->symbol), count = item->count;
    const uint32_t between = count > 1 ? count_context(walk, item->symbol, item->symbol, occurrences * (count - 1)) : 0;
    uint32_t *const contexts = walk->self->context_of.at, *next = contexts + walk->event;
    if (!has_first) copy_contexts(next + 1, contexts + first + 1, events - 1);
    for (uint32_t left = count - 1; left; left--) {
        *(next += events) = between;
        copy_contexts(next + 1, contexts + first + 1, events - 1);
    }
    walk->event += count * events;
}

static void walk_segment(walker *walk, const tmill__segment *segment) {
    const tmill__block *block = walk->block;
    const tmill__grammar_item *root = block->items.at + segment->first_item;
    open_sequence *top = walk->stack;
    bool has_context = true; /* a sequence's first event has that of the sequence, and a segment's has none */
    walk->self->context_of.at[walk->event] = walk->symbols[root->symbol].first;
    for (*top = (open_sequence){root, root + segment->length, 1}; top > walk->stack || top->next < top->end;) {
        bool resumes = top->next == top->end; /* the item above has had its first occurrence */
        const tmill__grammar_item *item = (top -= resumes)->next;
        uint32_t first = walk->event;
        if (!resumes && !has_context)
            walk->self->context_of.at[first] = count_context(walk, item[-1].symbol, item->symbol, top->occurrences);
        if (item->symbol >= block->shapes.count) {
            uint32_t *walked = &walk->symbols[item->symbol].walked;
            if ((has_context = !*walked)) {
                const tmill__sequence *sequence = &block->sequences.at[item->symbol - block->shapes.count];
                const tmill__grammar_item *items = block->items.at + sequence->first_item;
                *walked = first + 1;
                *++top = (open_sequence){items, items + sequence->length, (uint32_t)sequence->count};
                continue;
            }
            first = *walked - 1;
        }
        if (resumes) walk->event = first;
        repeat(walk, item, first, top->occurrences, resumes);
        has_context = false;
        top->next++;
    }
}

static void list_symbols(const tmill__block *block, symbol_facts *symbols) {
    for (uint32_t i = 0; i < block->shapes.count; i++) symbols[i] = (symbol_facts){i, i, 0};
    for (size_t i = 0; i < block->sequences.count; i++) {
        const tmill__grammar_item *items = block->items.at + block->sequences.at[i].first_item;
        symbols[block->shapes.count + i] = (symbol_facts){
            symbols[items[0].symbol].first, symbols[items[block->sequences.at[i].length - 1].symbol].last, 0};
    }
}

static bool find_contexts(tmill__arrangement *self, const tmill__block *block) {
    size_t sequences = block->sequences.count + 1;
    walker walk = {.self = self,
                   .block = block,
                   .symbols = calloc(block->shapes.count + sequences, sizeof *walk.symbols),
                   .stack = malloc(sequences * sizeof *walk.stack)};
    self->contexts.count = 0;
    walk.failed = !walk.symbols || !walk.stack ||
                  !TMILL_RESERVE(self->context_of, tmill__block_events(block) + SHORT + 1) ||
                  !TMILL_PUSH(self->contexts, (tmill__context){0});
    if (!walk.failed) list_symbols(block, walk.symbols);
    for (size_t i = 0; !walk.failed && i < block->segments.count; i++) walk_segment(&walk, &block->segments.at[i]);
    tmill__map_free(&walk.known);
    free(walk.symbols);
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
        shapes[self->context_of.at[block->segments.at[i].first_event]].count++;
    for (size_t i = 1; i < self->contexts.count; i++) {
        shapes[contexts[i].after].count += contexts[i].count;
        if (contexts[i].count < TMILL_LEAST_CONTEXT) contexts[0].count += contexts[i].count;
    }
    self->time_count = tmill__block_events(block) - block->segments.count;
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
    const uint32_t *const contexts = self->context_of.at;
    const tmill__context *const pairs = self->contexts.at;
    uint32_t *const tokens = block->tokens.at;
    tmill__column_cursor *const cursors = self->times.at, *const shapes = self->shapes.at;
    uint64_t *const times = block->times.at, time = times[segment->first_event];
    if (gathering) tokens[segment->first_event] = contexts[segment->first_event];
    value = move_values(&shapes[tokens[segment->first_event]], value, gathering);
    for (size_t event = segment->first_event + 1, end = event + segment->events - 1; event < end; event++) {
        tmill__column_cursor *cursor = &cursors[contexts[event]];
        if (gathering) tokens[event] = pairs[contexts[event]].after;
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
    const size_t events = tmill__block_events(block);
    if (!TMILL_RESERVE(block->tokens, events) || !TMILL_RESERVE(block->times, events) ||
        !TMILL_RESERVE(block->values, self->value_count))
        return false;
    uint64_t *value = block->values.at;
    for (size_t i = 0; i < block->segments.count; i++) {
        tmill__segment *segment = &block->segments.at[i];
        block->times.at[segment->first_event] = first_times[i];
        segment->first_value = (uint32_t)(value - block->values.at);
        value = move_segment(self, block, segment, value, true);
    }
    block->times.count = block->tokens.count = events;
    block->values.count = self->value_count;
    return true;
}
