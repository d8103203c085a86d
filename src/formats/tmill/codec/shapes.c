/* Splitting events into shapes and values, as they are added to a block.
 *
 * split() does that for any event: it spells out the shape's words and looks them up by their hash. It runs about once
 * for each shape of a block, because quicker tables remember its answers:
 *
 * - An enter or leave without attributes is looked up by its region, in an array. With attributes, another array
 *   gives a guess, which holds if their ids and types are as they were last time.
 * - Most other kinds, such as messages and collectives, have at most two fixed fields and a few values. The kind and
 *   those two fields make one word, which is an exact key. A cache with one place for each key spares most searches.
 * - For metrics and all other events such a key gives only a guess. The event is compared with the guessed shape
 *   while its values are copied. Samples of one metric often come in long runs, which need no further lookup. */
#include "formats/tmill/codec/block.h"

#include "base/cpu.h"

#include <assert.h>

enum { RECENT_BITS = 10 };

static bool is_value(const tmill__field *field) {
    switch (field->meaning) {
    case TMILL_IS_NUMBER:
    case TMILL_IS_SIGNED:
    case TMILL_IS_TIME:
    case TMILL_IS_RANK:
    case TMILL_IS_VALUE:
    case TMILL_IS_STRING:
    case TMILL_IS_IO_FILE:
    case TMILL_IS_IO_HANDLE: return true;
    default: return false;
    }
}

static tmill__kind_layout layout_of(const tmill__record *record) {
    tmill__kind_layout layout = {.known = true, .fields = record->plain};
    size_t fixed = 0;
    uint64_t values = 0;
    for (uint8_t i = 0; i < record->plain; i++) {
        if (is_value(&record->fields[i])) {
            if (layout.value_count < TMILL_COUNT(layout.values)) layout.values[layout.value_count] = i;
            layout.value_count++;
            values |= 1ULL << i;
        } else if (fixed++ < TMILL_COUNT(layout.fixed)) {
            layout.fixed[fixed - 1] = i;
            layout.fixed_masks[fixed - 1] = UINT64_MAX;
        }
    }
    layout.is_short = record->plain == record->field_count && fixed <= TMILL_COUNT(layout.fixed) &&
                      layout.value_count <= TMILL_COUNT(layout.values);
    if (layout.is_short) layout.pattern = (uint8_t)(1U << record->plain | values);
    return layout;
}

/* Returns the shape whose words were just spelled out after the block's others, and adds it if it is new. */
static uint32_t intern_shape(tmill__block *block, tmill__shape shape) {
    const uint64_t *words = block->shape_words.at + shape.first_word;
    const size_t count = tmill__shape_words(&shape);
    uint64_t hash = tmill__hash_bytes(words, count * sizeof *words) + shape.kind;
    for (uint32_t known; (known = tmill__map_get(&block->index.by_hash, hash)) != TMILL_ABSENT; hash++) {
        const tmill__shape *other = &block->shapes.at[known];
        if (other->kind == shape.kind && other->fields == shape.fields && other->attributes == shape.attributes &&
            !memcmp(words, block->shape_words.at + other->first_word, count * sizeof *words))
            return known;
    }
    const uint32_t added = (uint32_t)block->shapes.count;
    block->shape_words.count += count;
    block->failed |= !TMILL_PUSH(block->shapes, shape) || !tmill__map_put(&block->index.by_hash, hash, added);
    return added;
}

/* Appends an event's values, and returns its shape. The result means nothing once the block has failed. */
static uint32_t split(tmill__block *block, const tmill__event *event) {
    const tmill__record *record = &tmill__events[event->kind];
    const uint64_t *fields = tmill__event_fields(event);
    const size_t count = tmill__record_words(record, fields);
    tmill__shape shape = {event->kind, (uint32_t)count, event->attribute_count, (uint32_t)block->shape_words.count, 0};
    const size_t all = tmill__shape_words(&shape);
    block->failed |= !TMILL_RESERVE(block->shape_words, all) || !TMILL_RESERVE(block->values, all);
    if (block->failed) return 0;
    uint64_t *word = block->shape_words.at + shape.first_word, *values = block->values.at + block->values.count;
    for (size_t i = 0, field = 0; i < count; i++, word++) {
        *word = is_value(&record->fields[field]) ? TMILL_VARIES : fields[i];
        if (*word == TMILL_VARIES) values[shape.values++] = fields[i];
        if (++field == record->field_count) field = record->plain; /* the next item of the list */
    }
    for (uint32_t i = 0; i < event->attribute_count; i++) {
        *word++ = event->attributes[i].attribute;
        *word++ = event->attributes[i].type;
        *word++ = TMILL_VARIES;
        values[shape.values++] = event->attributes[i].value;
    }
    block->values.count += shape.values;
    block->words += all;
    return intern_shape(block, shape);
}

/* The kind and two more words as one. It is exact if the first has at most 32 bits, and the second at most 24. */
static inline uint64_t key_of(unsigned kind, uint64_t first, uint64_t second) {
    return kind ^ first << 8 ^ second << 40;
}

static inline bool key_is_exact(uint64_t first, uint64_t second) { return !(first >> 32 | second >> 24); }

static inline uint64_t region_key(unsigned kind, uint64_t region) { return region << 1 | (kind & 1); }

/* Whether these attributes have the ids and types of a shape's, whose words are given. Either way, it copies the
 * values. */
TMILL_INLINE bool copy_attributes(const tmill__attribute *attributes, size_t count, const uint64_t *words,
                                  uint64_t *values) {
    uint64_t differences = 0;
    for (const tmill__attribute *const end = attributes + count; attributes < end; attributes++, words += 3) {
        differences |= (words[0] ^ attributes->attribute) | (words[1] ^ attributes->type);
        *values++ = attributes->value;
        __asm__("" : "+r"(values)); /* the lists are too short for vector code to pay */
    }
    return !differences;
}

/* Appends an event's values if it has the given shape. If it has not, this is false and the block is unchanged. */
TMILL_INLINE bool add_if_shape_is(tmill__block *block, const tmill__shape *shape, unsigned kind, const uint64_t *fields,
                                  const tmill__attribute *attributes, uint32_t attribute_count) {
    const size_t field_count = shape->fields, value_count = shape->values;
    if (shape->kind != kind || shape->attributes != attribute_count || !TMILL_RESERVE(block->values, value_count))
        return false;
    const uint64_t *word = block->shape_words.at + shape->first_word;
    uint64_t *value = block->values.at + block->values.count;
    /* The length of a list is a fixed field before the list, so this stops before it can pass the event's end. */
    for (size_t i = 0; i < field_count; i++, word++)
        if (*word == TMILL_VARIES)
            *value++ = fields[i];
        else if (*word != fields[i])
            return false;
    if (attribute_count && !copy_attributes(attributes, attribute_count, word, value)) return false;
    block->values.count += value_count;
    block->words += field_count + (size_t)3 * attribute_count;
    return true;
}

static __attribute__((noinline)) uint32_t split_and_remember(tmill__block *block, tmill__map *table, uint64_t key,
                                                             const tmill__event *event) {
    const uint32_t shape = split(block, event);
    block->failed = block->failed || !tmill__map_put(table, key, shape);
    return shape;
}

/* Adds the values of any event by way of a guess, and returns its shape. */
TMILL_INLINE uint32_t add_guessed(tmill__block *block, const tmill__batch *batch, size_t i,
                                  const tmill__attribute_list *list) {
    const unsigned kind = batch->kind[i];
    const uint64_t region = batch->ref[i], *fields = tmill__is_call_edge(kind) ? &region : batch->words.at + region;
    const tmill__attribute *attributes = list ? (const tmill__attribute *)(batch->words.at + list->word) : NULL;
    const uint32_t attribute_count = list ? list->count : 0;
    const tmill__kind_layout *layout = &block->index.kinds.at[kind];
    const uint64_t key = key_of(kind, layout->fixed_masks[0] ? fields[layout->fixed[0]] : 0,
                                attribute_count ? attribute_count ^ attributes->attribute << 8 : 0);
    const uint32_t guess = tmill__map_get(&block->index.guesses, key);
    if (TMILL_LIKELY(guess != TMILL_ABSENT &&
                     add_if_shape_is(block, &block->shapes.at[guess], kind, fields, attributes, attribute_count)))
        return guess;
    const tmill__event event = {.kind = (uint8_t)kind,
                                .attribute_count = attribute_count,
                                .region = region,
                                .words = fields,
                                .attributes = attributes};
    return split_and_remember(block, &block->index.guesses, key, &event);
}

/* Adds the events from `i` on, and before `end`, that are samples with the same shape as the metric event before them,
 * which has `members` values. Returns the place of the first event that is not. */
TMILL_INLINE size_t add_sample_run(tmill__block *block, const tmill__batch *batch, size_t i, size_t end,
                                   uint32_t *tokens, size_t members) {
    const uint8_t *const kinds = batch->kind;
    const uint32_t *const refs = batch->ref, shape = tokens[i - 1];
    const uint64_t *const words = batch->words.at;
    const tmill__ev_metric *const model = (const void *)(words + refs[i - 1]);
    const uint64_t metric = model->metric;
    const size_t first = i;
    end = TMILL_MIN(end, i + TMILL_BATCH_WORDS / members);
    if (!TMILL_RESERVE(block->values, (end - i) * members)) return i;
    uint64_t *values = block->values.at + block->values.count;
    for (; i < end && kinds[i] == TMILL_EV_METRIC; i++, values += members) {
        const tmill__ev_metric *sample = (const void *)(words + refs[i]);
        uint64_t differences = 0;
        if (sample->metric != metric || sample->count != members) break;
        for (size_t k = 0; k < members; k++) {
            differences |= sample->items[2 * k] ^ model->items[2 * k];
            values[k] = sample->items[2 * k + 1];
            __asm__("" : "+r"(differences)); /* as with attributes */
        }
        if (differences) break;
        tokens[i] = shape;
    }
    block->values.count += (i - first) * members;
    block->words += (i - first) * (2 + 2 * members);
    return i;
}

/* Adds events from `i` on, for as long as they are enters and leaves with the same attributes as the
 * last such event of their region. *list is the place of the first one's attributes. Returns where it stopped. */
static size_t add_calls_with_attributes(tmill__block *block, const tmill__batch *batch, size_t i, size_t *list,
                                        uint32_t *tokens) {
    const tmill__attribute_list *next = batch->lists.at + *list, *const last = batch->lists.at + batch->lists.count;
    const uint8_t *const kinds = batch->kind;
    const uint32_t *const refs = batch->ref;
    const uint64_t *const words = batch->words.at, *const shape_words = block->shape_words.at;
    const tmill__call_guess *const guesses = block->index.calls.at;
    const size_t regions = block->index.calls.count, first = i, first_value = block->values.count,
                 room = block->values.capacity, end = batch->count;
    uint64_t *const values = block->values.at;
    size_t value = first_value;
    for (; i < end && next < last && next->event == i && tmill__is_call_edge(kinds[i]); i++, next++) {
        const uint64_t key = region_key(kinds[i], refs[i]);
        if (key >= regions) break;
        const tmill__call_guess guess = guesses[key];
        const size_t count = next->count;
        if (guess.attributes != count || !count || value + count > room ||
            !copy_attributes((const void *)(words + next->word), count, shape_words + guess.first_word, values + value))
            break;
        value += count;
        tokens[i] = guess.shape;
    }
    *list = (size_t)(next - batch->lists.at);
    block->values.count = value;
    block->words += i - first + 3 * (value - first_value);
    return i;
}

/* Adds the values of an event with attributes at which the function above stopped, and returns its shape. */
static uint32_t add_with_attributes(tmill__block *block, const tmill__batch *batch, size_t i, size_t list) {
    enum { MOST_CALL_GUESSES = 1 << 14 };
    const uint32_t number = add_guessed(block, batch, i, &batch->lists.at[list]);
    const uint64_t key = region_key(batch->kind[i], batch->ref[i]);
    if (block->failed || !tmill__is_call_edge(batch->kind[i]) || key >= MOST_CALL_GUESSES) return number;
    const tmill__shape *shape = &block->shapes.at[number];
    block->failed = !TMILL_EXTEND(block->index.calls, key + 1);
    if (!block->failed)
        block->index.calls.at[key] = (tmill__call_guess){number, shape->attributes, shape->first_word + shape->fields};
    return number;
}

/* The patterns of MPI's records, and of most others. The lowest bit is the first field. */
enum { NO_FIELDS = 1, ONE_VALUE = 0x3, MESSAGE = 0x1d, MESSAGE_WITH_REQUEST = 0x3d, COLLECTIVE = 0x3c };

/* Copies an event's values, and finds its fixed fields. For a constant pattern this becomes a few moves. */
TMILL_INLINE void split_by_pattern(unsigned pattern, const uint64_t *fields, uint64_t *values, uint64_t fixed[2]) {
#pragma GCC unroll 6
    for (; pattern > 1; pattern >>= 1)
        if (pattern & 1)
            *values++ = *fields++;
        else
            *fixed++ = *fields++;
}

TMILL_INLINE void split_short(const tmill__kind_layout *layout, const uint64_t *words, uint32_t first_word,
                              uint64_t *values, uint64_t fixed[2]) {
    const unsigned pattern = layout->pattern;
    if (pattern == NO_FIELDS) return;
    const uint64_t *const fields = words + first_word;
    if (pattern == ONE_VALUE) {
        split_by_pattern(ONE_VALUE, fields, values, fixed);
    } else if (pattern == MESSAGE_WITH_REQUEST) {
        split_by_pattern(MESSAGE_WITH_REQUEST, fields, values, fixed);
    } else if (pattern == COLLECTIVE) {
        split_by_pattern(COLLECTIVE, fields, values, fixed);
    } else if (pattern == MESSAGE) {
        split_by_pattern(MESSAGE, fields, values, fixed);
    } else {
        /* Copying all four costs less than a loop over those that the kind has. */
        for (size_t k = 0; k < TMILL_COUNT(layout->values); k++) values[k] = fields[layout->values[k]];
        for (size_t k = 0; k < TMILL_COUNT(layout->fixed); k++)
            fixed[k] = fields[layout->fixed[k]] & layout->fixed_masks[k];
    }
}

/* Adds the events from `i` on, and before `end`, for as long as the two exact tables know their shapes. They have no
 * attributes, and the block has room for the values of short kinds. Returns the place of the first unknown event. */
static __attribute__((noinline)) size_t add_known(tmill__block *block, const tmill__batch *batch, size_t i, size_t end,
                                                  uint32_t *tokens) {
    const uint8_t *const kinds = batch->kind;
    const uint32_t *const refs = batch->ref, *const by_region = block->index.by_region.small;
    const size_t regions = block->index.by_region.small_count;
    const tmill__kind_layout *const layouts = block->index.kinds.at;
    tmill__map_slot *const recent = block->index.recent.at;
    uint64_t *value = block->values.at + block->values.count;
    const uint64_t *const batch_words = batch->words.at;
    size_t words = 0;
    for (; i < end; i++) {
        const unsigned kind = kinds[i];
        uint32_t shape = TMILL_ABSENT;
        if (tmill__is_call_edge(kind)) {
            const uint64_t key = region_key(kind, refs[i]);
            if (key >= regions || (shape = by_region[key]) == TMILL_ABSENT) break;
        } else {
            const tmill__kind_layout *layout = &layouts[kind];
            if (!layout->is_short) break;
            uint64_t fixed[2] = {0};
            split_short(layout, batch_words, refs[i], value, fixed);
            if (!key_is_exact(fixed[0], fixed[1])) break;
            const uint64_t key = key_of(kind, fixed[0], fixed[1]);
            tmill__map_slot *const slot = &recent[key * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
            if (TMILL_UNLIKELY(slot->key != key)) {
                if ((shape = tmill__map_get(&block->index.by_key, key)) == TMILL_ABSENT) break;
                *slot = (tmill__map_slot){key, shape};
            }
            shape = slot->value;
            value += layout->value_count;
            words += layout->fields;
        }
        tokens[i] = shape;
    }
    block->values.count = (size_t)(value - block->values.at);
    block->words += words;
    return i;
}

/* Adds the values of an event without attributes at which add_known() stopped, and returns its shape. */
static uint32_t add_unknown(tmill__block *block, const tmill__batch *batch, size_t i) {
    const unsigned kind = batch->kind[i];
    tmill__event event = {.kind = (uint8_t)kind, .region = batch->ref[i]};
    if (tmill__is_call_edge(kind)) {
        uint32_t shape = tmill__id_map_get(&block->index.by_region, region_key(kind, event.region));
        if (shape != TMILL_ABSENT) return shape;
        shape = split(block, &event);
        block->failed |= !tmill__id_map_put(&block->index.by_region, region_key(kind, event.region), shape);
        return shape;
    }
    const tmill__kind_layout *layout = &block->index.kinds.at[kind];
    if (layout->is_short) {
        event.words = batch->words.at + batch->ref[i];
        const uint64_t first = layout->fixed_masks[0] ? event.words[layout->fixed[0]] : 0,
                       second = layout->fixed_masks[1] ? event.words[layout->fixed[1]] : 0;
        if (key_is_exact(first, second))
            return split_and_remember(block, &block->index.by_key, key_of(kind, first, second), &event);
    }
    return add_guessed(block, batch, i, NULL);
}

static inline void learn_kind(tmill__block *block, unsigned kind) {
    if (TMILL_UNLIKELY(!block->index.kinds.at[kind].known))
        block->index.kinds.at[kind] = layout_of(&tmill__events[kind]);
}

/* Adds the events from `i` to before `end`, none of which has attributes. */
TMILL_INLINE void add_without_attributes(tmill__block *block, const tmill__batch *batch, size_t i, size_t end,
                                         uint32_t *tokens) {
    const size_t most_values = TMILL_COUNT(block->index.kinds.at->values);
    while (i < end && !(block->failed |= !TMILL_RESERVE(block->values, most_values * (end - i)))) {
        if ((i = add_known(block, batch, i, end, tokens)) == end) return;
        const unsigned kind = batch->kind[i];
        learn_kind(block, kind);
        tokens[i] = kind == TMILL_EV_METRIC ? add_guessed(block, batch, i, NULL) : add_unknown(block, batch, i);
        if (++i == end || kind != TMILL_EV_METRIC || batch->kind[i] != TMILL_EV_METRIC) continue;
        const size_t members = ((const tmill__ev_metric *)(batch->words.at + batch->ref[i - 1]))->count;
        if (members == 1)
            i = add_sample_run(block, batch, i, end, tokens, 1);
        else if (members)
            i = add_sample_run(block, batch, i, end, tokens, members);
    }
}

/* Copies the times, and notes along the way whether they are surely in order. They are if neither a time nor a gap has
 * its top bit set. */
TMILL_INLINE void copy_times(tmill__block *block, const tmill__batch *batch) {
    tmill__segment *segment = &block->segments.at[block->segments.count - 1];
    const uint64_t *const from = batch->time;
    uint64_t *const to = block->times.at + block->times.count;
    uint64_t bits = from[0] | (block->times.count > segment->first_event ? from[0] - to[-1] : 0);
    to[0] = from[0];
    for (size_t i = 1, count = batch->count; i < count; i++) {
        bits |= from[i] | (from[i] - from[i - 1]);
        to[i] = from[i];
    }
    if (bits >> 63) segment->may_run_backwards = true;
    block->times.count += batch->count;
}
TMILL_TWINS(add_times, copy_times, (tmill__block * block, const tmill__batch *batch), (block, batch))

void tmill__block_add_batch(tmill__block *block, const tmill__batch *batch) {
    const size_t count = batch->count;
    assert(block->failed || block->segments.count);
    block->failed |= !TMILL_RESERVE(block->tokens, count) || !TMILL_RESERVE(block->times, count) ||
                     !TMILL_EXTEND(block->index.kinds, TMILL_KINDS) ||
                     !TMILL_EXTEND(block->index.recent, 1 << RECENT_BITS);
    if (block->failed || !count) return;
    uint32_t *const tokens = block->tokens.at + block->tokens.count;
    for (size_t i = 0, list = 0; i < count;) {
        const size_t next_with_attributes =
            list < batch->lists.count ? TMILL_MIN(batch->lists.at[list].event, count) : count;
        if (i < next_with_attributes) add_without_attributes(block, batch, i, next_with_attributes, tokens);
        if (next_with_attributes == count) break;
        i = add_calls_with_attributes(block, batch, next_with_attributes, &list, tokens);
        if (i > next_with_attributes) continue;
        learn_kind(block, batch->kind[i]);
        tokens[i] = add_with_attributes(block, batch, i, list++);
        i++;
    }
    add_times(block->avx2, block, batch);
    block->tokens.count += count;
}
