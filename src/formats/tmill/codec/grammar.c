/* Finding sequences and loops. One pass over a segment's events keeps a list of items, and folds its tail after each
 * one: a call that ends becomes a sequence, a tail that repeats the body of the loop before it joins that loop, and two
 * equal runs become a new loop. Equal sequences get one symbol. No loop reaches across the enter of an open call.
 *
 * Two shortcuts compare the events' shapes directly. A call is first compared with the last call of its function, and
 * after an iteration of a loop the next events are compared with that iteration. Where they are equal, the occurrences
 * of sequences that were found in the earlier events are counted again, shifted, for the statistics. Failed comparisons
 * draw on a budget, so the time is linear on any input. */
#include "formats/tmill/codec/grammar.h"

#include <assert.h>

enum {
    CANDIDATES = 4,            /* earlier places of the newest symbol that are tried as the end of an equal run */
    BUDGET_FOR_EACH_EVENT = 16 /* items in failed comparisons */
};

typedef struct {
    uint32_t first_event;
    uint32_t earlier; /* place of the same symbol, plus 1 */
    uint32_t loop;    /* place of a loop whose next iteration would end here, plus 1; checked before use */
} item_facts;

typedef struct {
    uint32_t latest;                              /* place, plus 1 */
    uint32_t call;                                /* for an enter: the symbol of the last call that it began, or 0 */
    uint32_t first_event, first_found, end_found; /* of that call, and the occurrences in and of it */
} grammar_symbol;

/* One occurrence of a sequence, or several that are `period` events apart. */
typedef struct {
    uint32_t symbol, first_event, count, period;
} occurrence;

typedef struct {
    uint32_t floor, first_found;
} open_call;

typedef struct {
    tmill__block *block;
    const uint64_t *times;
    uint32_t shapes, longest_body;
    uint32_t end; /* the event after the last of the segment */
    tmill__grammar_item *list;
    item_facts *facts;
    uint32_t count; /* of the list */
    uint32_t floor; /* where in the list the items inside the innermost open call start */
    TMILL_ARRAY(grammar_symbol) symbols;
    occurrence *found; /* of sequences; fewer than the events, since each joins at least two items */
    uint32_t found_count;
    uint32_t cleared; /* how many of the facts have had their `loop` initialised */
    tmill__map by_hash;
    int64_t budget;
    bool failed;
} finder;

static inline bool same_items(const tmill__grammar_item *a, const tmill__grammar_item *b, uint32_t length,
                              int64_t *budget) {
    uint32_t left = length;
    while (left && a[left - 1].symbol == b[left - 1].symbol && a[left - 1].count == b[left - 1].count) left--;
    if (left) *budget -= length - left;
    return !left;
}

static inline tmill__sequence *sequence_of(const finder *self, uint32_t symbol) {
    return &self->block->sequences.at[symbol - self->shapes];
}

static inline bool tail_is(finder *self, uint32_t symbol, uint32_t length) {
    const tmill__sequence *sequence = sequence_of(self, symbol);
    return sequence->length == length && same_items(self->block->items.at + sequence->first_item,
                                                    self->list + self->count - length, length, &self->budget);
}

/* The symbol of the sequence that the last `length` items are; 0 after a failure. */
static uint32_t intern_tail(finder *self, uint32_t length, uint32_t events) {
    tmill__block *block = self->block;
    const tmill__grammar_item *tail = self->list + self->count - length;
    uint64_t hash = tmill__hash_bytes(tail, length * sizeof *tail);
    for (uint32_t known; (known = tmill__map_get(&self->by_hash, hash)) != TMILL_ABSENT; hash++)
        if (tail_is(self, known, length)) return known;
    uint32_t symbol = (uint32_t)self->symbols.count;
    self->failed = !TMILL_RESERVE(block->items, length) || !TMILL_PUSH(self->symbols, (grammar_symbol){0}) ||
                   !tmill__map_put(&self->by_hash, hash, symbol) ||
                   !TMILL_PUSH(block->sequences,
                               (tmill__sequence){(uint32_t)block->items.count, length, events, 0, 0, UINT64_MAX, 0});
    if (self->failed) return 0;
    memcpy(block->items.at + block->items.count, tail, length * sizeof *tail);
    block->items.count += length;
    return symbol;
}

static inline void add_occurrences(finder *self, occurrence found) {
    tmill__sequence *const sequence = sequence_of(self, found.symbol);
    const uint64_t *const firsts = self->times + found.first_event, *const lasts = firsts + sequence->events - 1;
    uint64_t total = sequence->total, min = sequence->min, max = sequence->max;
    size_t at = 0, left = found.count;
    do {
        const uint64_t duration = lasts[at] > firsts[at] ? lasts[at] - firsts[at] : 0;
        total += duration;
        min = TMILL_MIN(min, duration);
        max = TMILL_MAX(max, duration);
        at += found.period;
    } while (--left);
    sequence->count += found.count;
    sequence->total = total;
    sequence->min = min;
    sequence->max = max;
    self->found[self->found_count++] = found;
}

static inline void add_occurrence(finder *self, uint32_t symbol, uint32_t first_event) {
    add_occurrences(self, (occurrence){symbol, first_event, 1, 0});
}

/* Adds what was found before again, `shift` events later. */
static inline void add_shifted(finder *self, occurrence found, uint32_t shift) {
    found.first_event += shift;
    add_occurrences(self, found);
}

static inline void drop(finder *self, uint32_t count) {
    for (; count; count--) {
        self->count--;
        self->symbols.at[self->list[self->count].symbol].latest = self->facts[self->count].earlier;
    }
}

static inline void clear_facts(finder *self, uint32_t count) {
    while (TMILL_UNLIKELY(self->cleared < count)) self->facts[self->cleared++].loop = 0;
}

static inline void append(finder *self, uint32_t symbol, uint32_t count, uint32_t first_event) {
    if (self->longest_body && self->count > self->floor && self->list[self->count - 1].symbol == symbol) {
        self->list[self->count - 1].count += count;
        return;
    }
    clear_facts(self, self->count + 1);
    self->list[self->count] = (tmill__grammar_item){symbol, count};
    self->facts[self->count].first_event = first_event;
    self->facts[self->count].earlier = self->symbols.at[symbol].latest;
    self->symbols.at[symbol].latest = ++self->count;
}

/* If the items after a loop are its body, makes them one more iteration. */
static inline bool extend_loop(finder *self) {
    uint32_t after = self->facts[self->count - 1].loop, length = self->count - after;
    if (after <= self->floor || after >= self->count) return false;
    uint32_t body = self->list[after - 1].symbol;
    if (body < self->shapes || !tail_is(self, body, length)) return false;
    add_occurrence(self, body, self->facts[after].first_event);
    drop(self, length);
    self->list[after - 1].count++;
    return true;
}

/* If the list ends with two equal runs, makes them a loop. */
static inline bool start_loop(finder *self, uint32_t event) {
    uint32_t earlier = self->facts[self->count - 1].earlier;
    for (unsigned tries = CANDIDATES; tries && earlier > self->floor;
         tries--, earlier = self->facts[earlier - 1].earlier) {
        uint32_t length = self->count - earlier;
        if (length > self->longest_body || length > earlier - self->floor || self->budget < 0) return false;
        uint32_t first = self->facts[earlier - length].first_event, second = self->facts[earlier].first_event;
        if (second - first != event + 1 - second ||
            !same_items(self->list + earlier - length, self->list + earlier, length, &self->budget))
            continue;
        uint32_t body = intern_tail(self, length, second - first);
        if (self->failed) return false;
        add_occurrence(self, body, first);
        add_occurrence(self, body, second);
        drop(self, 2 * length);
        append(self, body, 2, first);
        clear_facts(self, self->count + length);
        self->facts[self->count + length - 1].loop = self->count;
        return true;
    }
    return false;
}

/* The number of tokens from `event` on, and before `end`, that equal those `period` events earlier. */
static inline uint32_t periodic_length(const uint32_t *tokens, uint32_t event, uint32_t end, uint32_t period) {
    enum { AT_ONCE = 8 };
    const uint32_t *const later = tokens + event, *const earlier = later - period, most = end - event;
    uint32_t length = 0;
    while (length + AT_ONCE <= most && !memcmp(later + length, earlier + length, AT_ONCE * sizeof *tokens))
        length += AT_ONCE;
    while (length < most && later[length] == earlier[length]) length++;
    return length;
}

/* Adds the occurrences from `first` to before `end` again for some later iterations of their loop, which are `period`
 * events apart. The first of those is `shift` events after them. */
static __attribute__((noinline)) void repeat_occurrences(finder *self, uint32_t first, uint32_t end, uint32_t shift,
                                                         uint32_t period, uint32_t iterations) {
    for (uint32_t i = first; i < end; i++) {
        const occurrence found = self->found[i];
        if (found.count == 1)
            add_occurrences(self, (occurrence){found.symbol, found.first_event + shift, iterations, period});
        else
            for (uint32_t k = 0; k < iterations; k++) add_shifted(self, found, shift + k * period);
    }
}

/* The last item is a loop, and its latest iteration ends with `event`. This adds the further iterations that follow at
 * once, and returns their number of events. */
static uint32_t skip_iterations(finder *self, uint32_t event) {
    enum { CACHED_EVENTS = 16 << 10 };
    tmill__grammar_item *loop = &self->list[self->count - 1];
    const uint32_t period = tmill__symbol_events(self->block, loop->symbol),
                   length = periodic_length(self->block->tokens.at, event + 1, self->end, period);
    if (length < period) return 0;
    assert(period);
    const uint32_t iterations = length / period, at_once = CACHED_EVENTS / period + 1;
    /* The occurrences in and of the latest iteration are the last that were found. */
    const uint32_t end = self->found_count;
    uint32_t first = end;
    while (first && self->found[first - 1].first_event + period > event) first--;
    for (uint32_t done = 0; first < end && done < iterations; done += at_once)
        repeat_occurrences(self, first, end, (done + 1) * period, period, TMILL_MIN(at_once, iterations - done));
    loop->count += iterations;
    return iterations * period;
}

/* Adds an item that ends with `event`, and folds the list's tail. Returns the last event that the list then covers. */
static inline uint32_t add_item(finder *self, uint32_t symbol, uint32_t first_event, uint32_t event) {
    append(self, symbol, 1, first_event);
    for (bool iterated = self->list[self->count - 1].count > 1;;) {
        if (iterated) event += skip_iterations(self, event);
        if (self->longest_body <= 1) return event;
        iterated = extend_loop(self);
        if (!iterated && !start_loop(self, event)) return event;
    }
}

/* If the call that starts at `event` has the same shapes as the last call of its function, this counts the occurrences
 * in it and returns its number of events. Otherwise it returns 0. */
static inline uint32_t repeat_call(finder *self, const grammar_symbol *last, uint32_t event, uint32_t end) {
    const uint32_t *tokens = self->block->tokens.at,
                   events = last->call && self->budget > 0 ? sequence_of(self, last->call)->events : 0;
    if (!events || events > end - event) return 0;
    const uint32_t shift = event - last->first_event;
    if (tokens[event + events - 1] != tokens[last->first_event + events - 1]) return 0;
    if (events > 2 && memcmp(tokens + event, tokens + last->first_event, events * sizeof *tokens) != 0) {
        self->budget -= events / 8;
        return 0;
    }
    for (const occurrence *next = self->found + last->first_found, *stop = self->found + last->end_found; next < stop;
         next++)
        add_shifted(self, *next, shift);
    return events;
}

/* `open` is room for the open calls. */
static void find_in_segment(finder *self, tmill__segment *segment, const uint8_t *edges, open_call *open) {
    enum { ENTER = 1, LEAVE = 2 };
    tmill__block *block = self->block;
    const uint32_t *const tokens = block->tokens.at, end = segment->first_event + segment->events;
    size_t depth = 0;
    self->end = end;
    for (uint32_t event = segment->first_event; event < end && !self->failed; event++) {
        uint32_t token = tokens[event], first = event, symbol = token;
        if (edges[token] == ENTER) {
            uint32_t events = repeat_call(self, &self->symbols.at[token], event, end);
            if (!events) {
                open[depth++] = (open_call){self->floor, self->found_count};
                self->floor = self->count;
                append(self, token, 1, event);
                self->floor = self->count;
                continue;
            }
            symbol = self->symbols.at[token].call;
            event += events - 1;
        } else if (edges[token] == LEAVE && depth) {
            uint32_t start = self->floor - 1, enter = self->list[start].symbol;
            append(self, token, 1, event);
            first = self->facts[start].first_event;
            symbol = intern_tail(self, self->count - start, event + 1 - first);
            if (self->failed) return;
            add_occurrence(self, symbol, first);
            drop(self, self->count - start);
            self->floor = open[--depth].floor;
            self->symbols.at[enter] = (grammar_symbol){self->symbols.at[enter].latest, symbol, first,
                                                       open[depth].first_found, self->found_count};
        }
        event = add_item(self, symbol, first, event);
    }
    self->failed |= !TMILL_RESERVE(block->items, self->count);
    if (self->failed) return;
    assert(self->found_count < end); /* each occurrence joins at least two items */
    segment->first_item = (uint32_t)block->items.count;
    segment->length = self->count;
    memcpy(block->items.at + block->items.count, self->list, self->count * sizeof *self->list);
    block->items.count += self->count;
    drop(self, self->count);
    self->floor = 0;
}

bool tmill__find_grammar(tmill__block *block, uint32_t max_loop_length, tmill__words *scratch) {
    size_t longest = 0, shapes = block->shapes.count;
    for (size_t i = 0; i < block->segments.count; i++) longest = TMILL_MAX(longest, block->segments.at[i].events);
    /* Four arrays lie in the scratch memory. Mostly only the start of each is touched. */
    const size_t most_found = block->tokens.count + 1, most_items = longest + 1,
                 bytes = most_found * sizeof(occurrence) +
                         most_items * (sizeof(tmill__grammar_item) + 2 * sizeof(item_facts) + sizeof(open_call));
    if (!TMILL_RESERVE_SCRATCH(*scratch, bytes / sizeof *scratch->at + 1)) return false;
    finder self = {.block = block,
                   .times = block->times.at,
                   .shapes = (uint32_t)shapes,
                   .longest_body = max_loop_length,
                   .found = (occurrence *)scratch->at,
                   .budget = (int64_t)block->tokens.count * BUDGET_FOR_EACH_EVENT};
    self.list = (tmill__grammar_item *)(self.found + most_found);
    self.facts = (item_facts *)(self.list + most_items);
    open_call *open = (open_call *)(self.facts + 2 * most_items);
    uint8_t *edges = calloc(shapes + 1, 1);
    self.failed = !edges || !TMILL_RESERVE(self.symbols, shapes);
    for (size_t i = 0; !self.failed && i < shapes; i++) {
        unsigned kind = block->shapes.at[i].kind;
        if (tmill__is_call_edge(kind) || (kind | 1) == TMILL_EV_CALLING_CONTEXT_LEAVE)
            edges[i] = (uint8_t)(1 + (kind & 1));
        self.symbols.at[self.symbols.count++] = (grammar_symbol){0};
    }
    for (size_t i = 0; !self.failed && i < block->segments.count; i++)
        find_in_segment(&self, &block->segments.at[i], edges, open);
    free(self.symbols.at);
    tmill__map_free(&self.by_hash);
    free(edges);
    return !self.failed;
}
