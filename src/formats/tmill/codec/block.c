#include "formats/tmill/codec/block.h"

#include "model/clock.h"

void tmill__block_clear(tmill__block *block) {
    block->segments.count = block->openings.count = block->shapes.count = block->shape_words.count = 0;
    block->tokens.count = block->times.count = block->values.count = block->sequences.count = block->items.count = 0;
    block->words = 0;
    tmill__id_map_free(&block->edges);
    tmill__map_free(&block->hashed);
}

void tmill__block_free(tmill__block *block) {
    tmill__block_clear(block);
    void *arrays[] = {block->segments.at,    block->openings.at,  block->shapes.at,
                      block->shape_words.at, block->tokens.at,    block->times.at,
                      block->values.at,      block->sequences.at, block->items.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    *block = (tmill__block){0};
}

void tmill__block_start_segment(tmill__block *block, uint64_t location, uint32_t entry) {
    tmill__segment segment = {.location = location,
                              .entry = entry,
                              .first_event = (uint32_t)block->tokens.count,
                              .first_value = (uint32_t)block->values.count,
                              .opening = (uint32_t)block->openings.count};
    block->failed |= !TMILL_PUSH(block->segments, segment);
}

static inline bool varies(const tmill__field *field) {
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

/* Adds the shape whose words were just spelled out, unless it is there. */
static uint32_t find_shape(tmill__block *block, tmill__shape shape, uint64_t hash) {
    const uint64_t *words = block->shape_words.at + shape.first_word;
    size_t count = shape.fields + (size_t)3 * shape.attributes;
    for (uint32_t known; (known = tmill__map_get(&block->hashed, hash)) != TMILL_ABSENT; hash++) {
        const tmill__shape *other = &block->shapes.at[known];
        const uint64_t *theirs = block->shape_words.at + other->first_word;
        size_t same = 0;
        if (other->kind != shape.kind || other->fields != shape.fields || other->attributes != shape.attributes)
            continue;
        while (same < count && words[same] == theirs[same]) same++;
        if (same == count) return known;
    }
    block->shape_words.count += count;
    block->failed |=
        !TMILL_PUSH(block->shapes, shape) || !tmill__map_put(&block->hashed, hash, (uint32_t)block->shapes.count - 1);
    return (uint32_t)block->shapes.count - 1;
}

/* Splits an event into its shape, which it returns, and its values. */
static uint32_t split(tmill__block *block, const tmill__event *event) {
    const tmill__record *record = &tmill__events[event->kind];
    const uint64_t *fields = tmill__event_fields(event);
    size_t plain = record->plain, count = event->kind == TMILL_EV_METRIC ? 2 + 2 * fields[1]
                                          : plain == record->field_count ? plain
                                                                         : tmill__record_words(record, fields);
    size_t all = count + (size_t)3 * event->attribute_count;
    block->failed |= !TMILL_RESERVE(block->shape_words, all) || !TMILL_RESERVE(block->values, all);
    if (block->failed) return 0;
    uint64_t *word = block->shape_words.at + block->shape_words.count, *const first_value =
                                                                           block->values.at + block->values.count;
    uint64_t *value = first_value, hash = event->kind;
    for (size_t i = 0, field = 0; i < count;
         i++, field = field + 1 < record->field_count ? field + 1 : plain) { /* an event's list comes last */
        if (varies(&record->fields[field])) {
            *value++ = fields[i];
            *word++ = TMILL_VARIES;
        } else {
            hash = hash * 1000003 + (*word++ = fields[i]);
        }
    }
    const tmill__attribute *attribute = event->attributes;
    for (uint32_t left = event->attribute_count; left; left--, attribute++) {
        hash = hash * 1000003 + (*word++ = attribute->attribute);
        hash = hash * 1000003 + (*word++ = attribute->type);
        *word++ = TMILL_VARIES;
        *value++ = attribute->value;
    }
    block->values.count += (size_t)(value - first_value);
    block->words += all;
    return find_shape(block,
                      (tmill__shape){event->kind, (uint32_t)count, event->attribute_count,
                                     (uint32_t)block->shape_words.count, (uint32_t)(value - first_value)},
                      tmill__hash(hash + all));
}

static inline uint32_t edge_shape(tmill__block *block, unsigned kind, uint64_t region) {
    uint32_t shape = tmill__id_map_get(&block->edges, region << 1 | (kind & 1));
    if (TMILL_LIKELY(shape != TMILL_ABSENT)) return shape;
    shape = split(block, &(tmill__event){.kind = (uint8_t)kind, .region = region});
    block->failed |= !tmill__id_map_put(&block->edges, region << 1 | (kind & 1), shape);
    return shape;
}

/* The tuned twin of split(), for a sample that has the shape of the one before. False if it has not. */
static inline bool repeats_sample(tmill__block *block, uint32_t shape, const tmill__ev_metric *sample) {
    const uint64_t count = sample->count, *words = block->shape_words.at + block->shapes.at[shape].first_word;
    if (words[0] != sample->metric || words[1] != count || !TMILL_RESERVE(block->values, count)) return false;
    uint64_t *values = block->values.at + block->values.count;
    for (size_t i = 0; i < count; i++) {
        if (words[2 + 2 * i] != sample->items[2 * i]) return false;
        values[i] = sample->items[2 * i + 1];
    }
    block->values.count += count;
    block->words += 2 + 2 * count;
    return true;
}

/* `sample` is the shape of the last sample without attributes. */
static __attribute__((noinline)) uint32_t other_shape(tmill__block *block, const tmill__batch *batch, uint32_t i,
                                                      size_t *list, uint32_t *sample) {
    if (batch->kind[i] == TMILL_EV_METRIC && !batch->lists.count && *sample != TMILL_ABSENT && !block->failed &&
        repeats_sample(block, *sample, (const void *)(batch->words.at + batch->ref[i])))
        return *sample;
    tmill__event event = tmill__batch_event(batch, i, list);
    uint32_t shape =
        !event.words && !event.attribute_count ? edge_shape(block, event.kind, event.region) : split(block, &event);
    if (event.kind == TMILL_EV_METRIC && !event.attribute_count) *sample = shape;
    return shape;
}

void tmill__block_add_batch(tmill__block *block, const tmill__batch *batch) {
    const uint32_t count = batch->count;
    size_t list = 0;
    block->failed |= !TMILL_RESERVE(block->tokens, count) || !TMILL_RESERVE(block->times, count);
    if (block->failed) return;
    uint32_t *const tokens = block->tokens.at + block->tokens.count, sample = TMILL_ABSENT;
    const uint8_t *const kinds = batch->kind;
    const uint32_t *const refs = batch->ref;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *const known = block->edges.small;
        const uint64_t known_count = batch->lists.count ? 0 : block->edges.small_count;
        for (uint64_t key;
             i < count && tmill__is_call_edge(kinds[i]) &&
             (key = 2 * (uint64_t)refs[i] + kinds[i] - TMILL_EV_ENTER) < known_count && known[key] != TMILL_ABSENT;
             i++)
            tokens[i] = known[key];
        if (i < count) tokens[i] = other_shape(block, batch, (uint32_t)i, &list, &sample);
    }
    memcpy(block->times.at + block->times.count, batch->time, count * sizeof *batch->time);
    block->tokens.count += count;
    block->times.count += count;
}

void tmill__block_close_segments(tmill__block *block) {
    for (size_t i = 0; i < block->segments.count; i++) {
        tmill__segment *segment = &block->segments.at[i];
        bool last = i + 1 == block->segments.count;
        const uint64_t *times = block->times.at + segment->first_event;
        segment->events = (uint32_t)(last ? block->tokens.count : segment[1].first_event) - segment->first_event;
        segment->opening_size = (uint32_t)(last ? block->openings.count : segment[1].opening) - segment->opening;
        segment->least_time = times[0];
        segment->greatest_time = times[segment->events - 1];
        for (size_t k = 0, end = tmill__surely_in_order(times, segment->events) ? 0 : segment->events; k < end; k++) {
            segment->least_time = TMILL_MIN(segment->least_time, times[k]);
            segment->greatest_time = TMILL_MAX(segment->greatest_time, times[k]);
        }
    }
}

void tmill__add_segments(const tmill__segment *segments, size_t count, tmill__buffer *out) {
    tmill__buffer_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        tmill__buffer_varint(out, tmill__zigzag((int64_t)(segments[i].location - (i ? segments[i - 1].location : 0))));
        tmill__buffer_varint(out, segments[i].events);
        tmill__buffer_varint(out, segments[i].entry);
        tmill__buffer_varint(out,
                             tmill__zigzag((int64_t)(segments[i].least_time - (i ? segments[i - 1].least_time : 0))));
        tmill__buffer_varint(out, segments[i].greatest_time - segments[i].least_time);
    }
}

void tmill__take_segment(tmill__unpack *in, tmill__segment *segment) {
    segment->first_event += segment->events;
    segment->location += (uint64_t)tmill__unzigzag(tmill__take_varint(in));
    segment->events = (uint32_t)tmill__take_at_most(in, TMILL_MAX_BLOCK_EVENTS - segment->first_event);
    segment->entry = (uint32_t)tmill__take_at_most(in, UINT32_MAX);
    segment->least_time += (uint64_t)tmill__unzigzag(tmill__take_varint(in));
    segment->greatest_time = segment->least_time + tmill__take_varint(in);
    in->bad |= !segment->events;
}
