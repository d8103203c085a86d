/* Sorting a block's numbers into columns, and back. The gap before an event goes to the column of its context, which is
 * the pair of its shape and the shape before it. Each value of a shape has a column of its own.
 *
 * The contexts follow from the grammar. Only the first occurrence of a sequence is walked item by item, and it counts
 * its contexts for all occurrences. Later occurrences, and the further iterations of loops, copy the contexts from
 * there. The counts give each column its place in one array. Scattering then moves the numbers there, and gathering
 * brings them back into the order of the events. */
#include "formats/tmill/codec/arrangement.h"

#include "formats/tmill/codec/grammar.h"

#include <assert.h>

enum { AHEAD = 16 }; /* numbers of a column that are fetched into the cache before they are written */
enum { SHORT = 8 };  /* contexts that are copied at a fixed size */

/* A sequence whose first occurrence is being walked. */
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
} context_finder;

/* Finds or adds the context between two neighbouring symbols, and counts it `times` more. */
static inline uint32_t count_context(context_finder *finder, uint32_t left, uint32_t right, uint32_t times) {
    const uint32_t before = finder->symbols[left].last, after = finder->symbols[right].first;
    uint32_t number = tmill__map_get(&finder->known, (uint64_t)before << 32 | after);
    if (number == TMILL_ABSENT) {
        number = (uint32_t)finder->self->contexts.count;
        finder->failed |= !TMILL_PUSH(finder->self->contexts, (tmill__context){before, after, 0}) ||
                          !tmill__map_put(&finder->known, (uint64_t)before << 32 | after, number);
        if (finder->failed) return 0;
    }
    finder->self->contexts.at[number].count += times;
    return number;
}

/* Long copies go in parts, since the C library's code for them is several times slower on some processors when the two
 * ends are not aligned alike. */
static inline void copy_contexts(uint32_t *to, const uint32_t *from, size_t count) {
    enum { PART = 256 };
    uint32_t few[SHORT];
    if (count > SHORT)
        for (size_t done = 0; done < count; done += PART)
            memmove(to + done, from + done, TMILL_MIN(count - done, (size_t)PART) * sizeof *to);
    else if (count)
        memcpy(to, memcpy(few, from, sizeof few), sizeof few);
}

/* Fills in the contexts of an item's events, but for the first event's. An occurrence of its symbol that has them
 * starts at event `first`. With `has_first`, that is the item's own first iteration. */
static void fill_item(context_finder *finder, const tmill__grammar_item *item, uint32_t first, uint32_t occurrences,
                      bool has_first) {
    const uint32_t events = tmill__symbol_events(finder->block, item->symbol), count = item->count;
    const uint32_t between =
        count > 1 ? count_context(finder, item->symbol, item->symbol, occurrences * (count - 1)) : 0;
    uint32_t *const contexts = finder->self->context_of.at, *next = contexts + finder->event;
    if (!has_first) copy_contexts(next + 1, contexts + first + 1, events - 1);
    if (count > 1) {
        next += events;
        *next = between;
        copy_contexts(next + 1, contexts + first + 1, events - 1);
        /* All iterations after the first have the same contexts, so each copy can double those that are there. */
        for (size_t done = events, all = (size_t)(count - 1) * events; done < all; done *= 2)
            copy_contexts(next + done, next, TMILL_MIN(done, all - done));
    }
    finder->event += count * events;
}

static void walk_segment(context_finder *finder, const tmill__segment *segment) {
    const tmill__block *block = finder->block;
    const tmill__grammar_item *root = block->items.at + segment->first_item;
    open_sequence *top = finder->stack;
    bool has_context = true; /* a sequence's first event has that of the sequence, and a segment's has none */
    finder->self->context_of.at[finder->event] = finder->symbols[root->symbol].first;
    for (*top = (open_sequence){root, root + segment->length, 1}; top > finder->stack || top->next < top->end;) {
        bool resumes = top->next == top->end; /* the item above has had its first occurrence */
        const tmill__grammar_item *item = (top -= resumes)->next;
        uint32_t first = finder->event;
        if (!resumes && !has_context)
            finder->self->context_of.at[first] = count_context(finder, item[-1].symbol, item->symbol, top->occurrences);
        if (item->symbol >= block->shapes.count) {
            uint32_t *walked = &finder->symbols[item->symbol].walked;
            if ((has_context = !*walked)) {
                const tmill__sequence *sequence = &block->sequences.at[item->symbol - block->shapes.count];
                const tmill__grammar_item *items = block->items.at + sequence->first_item;
                *walked = first + 1;
                *++top = (open_sequence){items, items + sequence->length, (uint32_t)sequence->count};
                continue;
            }
            first = *walked - 1;
        }
        if (resumes) finder->event = first;
        fill_item(finder, item, first, top->occurrences, resumes);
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
    context_finder finder = {.self = self,
                             .block = block,
                             .symbols = calloc(block->shapes.count + sequences, sizeof *finder.symbols),
                             .stack = malloc(sequences * sizeof *finder.stack)};
    self->contexts.count = 0;
    finder.failed = !finder.symbols || !finder.stack ||
                    !TMILL_RESERVE_SCRATCH(self->context_of, tmill__block_events(block) + SHORT + 1) ||
                    !TMILL_PUSH(self->contexts, (tmill__context){0});
    if (!finder.failed) list_symbols(block, finder.symbols);
    for (size_t i = 0; !finder.failed && i < block->segments.count; i++) walk_segment(&finder, &block->segments.at[i]);
    assert(finder.failed || finder.event == tmill__block_events(block));
    tmill__map_free(&finder.known);
    free(finder.symbols);
    free(finder.stack);
    return !finder.failed;
}

bool tmill__arrange(tmill__arrangement *self, const tmill__block *block) {
    if (!find_contexts(self, block) || !TMILL_RESERVE(self->gaps, self->contexts.count) ||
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
    self->gap_count = tmill__block_events(block) - block->segments.count;
    self->value_count = 0;
    for (size_t i = 0; i < block->shapes.count; i++) {
        self->value_count += (uint64_t)shapes[i].count * shapes[i].values;
        words += shapes[i].count * (block->shapes.at[i].fields + (uint64_t)3 * block->shapes.at[i].attributes);
    }
    if (words > TMILL_MAX_BLOCK_WORDS ||
        !TMILL_RESERVE_SCRATCH(self->numbers, self->gap_count + self->value_count + AHEAD))
        return false;
    uint64_t *next = self->numbers.at;
    for (size_t i = 0; i < self->contexts.count; i++) {
        bool rare = i && contexts[i].count < TMILL_LEAST_CONTEXT;
        self->gaps.at[i] = (tmill__column_cursor){next, shapes[contexts[i].after].values, {.rare = rare}};
        if (!rare) next += contexts[i].count;
    }
    for (size_t i = 0; i < block->shapes.count; next += (size_t)shapes[i].count * shapes[i].values, i++)
        shapes[i].next = next;
    return true;
}

void tmill__arrangement_free(tmill__arrangement *self) {
    free(self->contexts.at);
    free(self->context_of.at);
    free(self->gaps.at);
    free(self->shapes.at);
    free(self->numbers.at);
}

/* Moves the gaps and values of `count` events from `event` on, which have the same shape as the event before them. */
static const uint64_t *scatter_run(tmill__arrangement *self, const tmill__block *block, size_t event, size_t count,
                                   const uint64_t *value) {
    tmill__column_cursor *const context = &self->gaps.at[self->context_of.at[event]],
                                *const shape = &self->shapes.at[block->tokens.at[event]];
    enum { TILE = 128 };
    const uint64_t *const times = block->times.at + event - 1;
    const size_t values = shape->values, stride = shape->count;
    uint64_t *const gaps = context->next, *const columns = shape->next;
    assert(!context->rare); /* a run is too long for its context to be rare */
    if (values == 1) {
        for (size_t i = 0; i < count; i++) gaps[i] = times[i + 1] - times[i], columns[i] = value[i];
    } else {
        for (size_t i = 0; i < count; i++) gaps[i] = times[i + 1] - times[i];
        /* A few events at a time, so that each column is written in whole cache lines. */
        for (size_t first = 0; first < count; first += TILE)
            for (size_t k = 0, end = TMILL_MIN(first + TILE, count); k < values; k++)
                for (size_t i = first; i < end; i++) columns[k * stride + i] = value[i * values + k];
    }
    context->next += count;
    shape->next += values ? count : 0;
    return value + count * values;
}

static inline tmill__column_cursor *gap_cursor(tmill__column_cursor *cursors, uint32_t context) {
    return cursors + (cursors[context].rare ? 0 : context);
}

/* Moves the gaps of the events from `event` to before `end`. Finding several places before writing to any keeps the
 * processor from waiting for each write. */
static void scatter_gaps(tmill__arrangement *self, const tmill__block *block, size_t event, size_t end) {
    enum { GROUP = 4 };
    const uint32_t *const contexts = self->context_of.at;
    const uint64_t *const times = block->times.at;
    tmill__column_cursor *const cursors = self->gaps.at;
    for (; event + GROUP <= end; event += GROUP) {
        tmill__column_cursor *found[GROUP];
        uint64_t *places[GROUP], gaps[GROUP];
        for (size_t k = 0; k < GROUP; k++) found[k] = gap_cursor(cursors, contexts[event + k]);
        for (size_t k = 0; k < GROUP; k++) gaps[k] = times[event + k] - times[event + k - 1];
        for (size_t k = 0; k < GROUP; k++) places[k] = found[k]->next++;
        for (size_t k = 0; k < GROUP; k++) *places[k] = gaps[k];
        for (size_t k = 0; k < GROUP; k++) __builtin_prefetch(places[k] + AHEAD, 1);
    }
    for (; event < end; event++) *gap_cursor(cursors, contexts[event])->next++ = times[event] - times[event - 1];
}

static inline void put_value(uint64_t *place, uint64_t value) {
    *place = value;
    __builtin_prefetch(place + AHEAD, 1);
}

/* Moves the values of the events from `event` to before `end`, and returns the place after them. */
static const uint64_t *scatter_values(tmill__arrangement *self, const tmill__block *block, size_t event, size_t end,
                                      const uint64_t *value) {
    const uint32_t *const tokens = block->tokens.at;
    tmill__column_cursor *const shapes = self->shapes.at;
    if (!self->value_count) return value;
    for (; event < end; event++) {
        tmill__column_cursor *const shape = &shapes[tokens[event]];
        const size_t values = shape->values, stride = shape->count;
        if (!values) continue;
        uint64_t *const place = shape->next++;
        put_value(place, value[0]);
        if (values > 1) put_value(place + stride, value[1]);
        if (values > 2) put_value(place + 2 * stride, value[2]);
        if (values > 3) put_value(place + 3 * stride, value[3]);
        for (size_t k = 4; k < values; k++) put_value(place + k * stride, value[k]);
        value += values;
    }
    return value;
}

void tmill__scatter(tmill__arrangement *self, const tmill__block *block) {
    static const uint64_t no_values[1];
    const uint64_t *const first_value = block->values.count ? block->values.at : no_values, *value = first_value;
    for (size_t i = 0; i < block->segments.count; i++) {
        const tmill__segment *segment = &block->segments.at[i];
        const tmill__grammar_item *item = block->items.at + segment->first_item, *const end = item + segment->length;
        size_t event = segment->first_event, moved = event + 1;
        value = scatter_values(self, block, event, moved, value);
        for (; item < end; event += (size_t)item->count * tmill__symbol_events(block, item->symbol), item++) {
            if (item->symbol >= block->shapes.count || item->count <= TMILL_LEAST_CONTEXT) continue;
            scatter_gaps(self, block, moved, event + 1);
            value = scatter_values(self, block, moved, event + 1, value);
            value = scatter_run(self, block, event + 1, item->count - 1, value);
            moved = event + item->count;
        }
        scatter_gaps(self, block, moved, event);
        value = scatter_values(self, block, moved, event, value);
    }
    assert(value == first_value + self->value_count);
}

/* Takes one event's values from the columns of its shape, and returns the place after them. */
TMILL_INLINE uint64_t *gather_values(tmill__column_cursor *shape, uint64_t *value) {
    const uint64_t *number = shape->next++;
    for (const uint64_t *end = value + shape->values; value < end; value++, number += shape->count) *value = *number;
    return value;
}

static uint64_t *gather_segment(tmill__arrangement *self, const tmill__block *block, const tmill__segment *segment,
                                uint64_t *value) {
    const uint32_t *const contexts = self->context_of.at;
    const tmill__context *const pairs = self->contexts.at;
    uint32_t *const tokens = block->tokens.at;
    tmill__column_cursor *const cursors = self->gaps.at, *const shapes = self->shapes.at;
    uint64_t *const times = block->times.at, time = times[segment->first_event];
    tokens[segment->first_event] = contexts[segment->first_event];
    value = gather_values(&shapes[tokens[segment->first_event]], value);
    for (size_t event = segment->first_event + 1, end = event + segment->events - 1; event < end; event++) {
        tmill__column_cursor *cursor = &cursors[contexts[event]];
        tokens[event] = pairs[contexts[event]].after;
        if (TMILL_UNLIKELY(cursor->values | cursor->rare)) {
            value = gather_values(&shapes[tokens[event]], value);
            if (cursor->rare) cursor = cursors;
        }
        times[event] = time += *cursor->next++;
    }
    return value;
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
        value = gather_segment(self, block, segment, value);
    }
    block->times.count = block->tokens.count = events;
    block->values.count = self->value_count;
    return true;
}
