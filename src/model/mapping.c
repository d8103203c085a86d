/* Id mapping and clock correction.
 *
 * A location's clock offsets are points of time with the offset measured there. A time is corrected along the line
 * through the two points around it, or through the nearest two if it lies outside them all. The arithmetic is in
 * doubles and rounds to nearest, as libotf2's does, so both give the same ticks. */
#include "model/mapping.h"

#include "base/bytes.h"
#include "base/cpu.h"

#include <assert.h>
#include <math.h>

bool tmill__mapping_add(tmill__mapping *mapping, tmill__meaning space, uint64_t local, uint64_t global) {
    assert((unsigned)space < TMILL_MAPPED_SPACES);
    global &= tmill__no_id(space);
    if (local == global || local > tmill__no_id(space)) return true;
    mapping->mapped_spaces |= 1U << space;
    if (space != TMILL_IS_LOCATION)
        return tmill__id_map_put(&mapping->tables[space].places, local, ~(uint32_t)(local ^ global));
    return TMILL_PUSH(mapping->tables[space].global, global) &&
           tmill__id_map_put(&mapping->tables[space].places, local, (uint32_t)mapping->tables[space].global.count - 1);
}

void tmill__mapping_free(tmill__mapping *mapping) {
    for (unsigned space = 0; space < TMILL_MAPPED_SPACES; space++) {
        tmill__id_map_free(&mapping->tables[space].places);
        free(mapping->tables[space].global.at);
    }
    free(mapping->offsets.at);
    *mapping = (tmill__mapping){0};
}

/* Each kind of record gets straight code of its own, but for its list. */
#define MAP_FIELD(name, width, meaning) *word = tmill__mapping_id(mapping, TMILL_IS_##meaning, *word), word++;
#define MAP_ITEM(name, width, meaning) listed |= (unsigned)TMILL_IS_##meaning < TMILL_MAPPED_SPACES;
/* NOLINTBEGIN(bugprone-macro-parentheses): `fields` is a list of statements */
#define MAP_RECORD(KIND, kind, number, fields)                                                                         \
    case number: fields break;
/* NOLINTEND(bugprone-macro-parentheses) */
TMILL_INLINE void map_fields(const tmill__mapping *mapping, unsigned kind, uint64_t *words) {
    uint64_t *word = words;
    bool listed = false;
    switch (kind) {
        TMILL_ALL_EVENTS(MAP_RECORD, MAP_FIELD, MAP_ITEM) /* NOLINT(bugprone-branch-clone) */
    default: break;
    }
    if (!listed) return;
    for (tmill__fields at = tmill__fields_of(&tmill__events[kind], words); tmill__next_field(&at);)
        if (at.field->item) words[at.word] = tmill__mapping_id(mapping, tmill__field_space(&at), words[at.word]);
}

void tmill__mapping_fields(const tmill__mapping *mapping, unsigned kind, uint64_t *words) {
    if (mapping->mapped_spaces) map_fields(mapping, kind, words);
}

static void map_ids(const tmill__mapping *mapping, tmill__batch *batch) {
    const tmill__id_map regions = mapping->tables[TMILL_IS_REGION].places; /* a copy, which the stores cannot alias */
    const uint8_t *const kinds = batch->kind;
    uint32_t *const refs = batch->ref;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        if (tmill__is_call_edge(kinds[i]))
            refs[i] = tmill__mapped_id32(&regions, refs[i]);
        else
            map_fields(mapping, kinds[i], batch->words.at + refs[i]);
    }
    for (size_t i = 0; i < batch->lists.count; i++) {
        tmill__attribute *attribute = (tmill__attribute *)(batch->words.at + batch->lists.at[i].word);
        for (uint32_t left = batch->lists.at[i].count; left; left--, attribute++) {
            attribute->attribute = tmill__mapping_id(mapping, TMILL_IS_ATTRIBUTE, attribute->attribute);
            attribute->value = tmill__mapping_id(mapping, tmill__value_space(attribute->type), attribute->value);
        }
    }
}

/* The line through two consecutive offsets, and the times that take it. */
typedef struct {
    uint64_t first, last, begin, offset;
    double slope;
} interval;

static interval interval_at(const tmill__mapping *mapping, uint64_t time) {
    const tmill__clock_offset *offsets = mapping->offsets.at;
    assert(mapping->offsets.count > 1);
    size_t low = 1, high = mapping->offsets.count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (offsets[middle].time >= time)
            high = middle;
        else
            low = middle + 1;
    }
    const tmill__clock_offset *from = &offsets[low - 1], *to = &offsets[low];
    return (interval){
        .first = low == 1 ? 0 : from->time + 1,
        .last = low == mapping->offsets.count - 1 ? UINT64_MAX : to->time,
        .begin = from->time,
        .offset = (uint64_t)from->offset,
        .slope = (double)(int64_t)((uint64_t)to->offset - (uint64_t)from->offset) / (double)(to->time - from->time),
    };
}

static inline uint64_t corrected(const tmill__mapping *mapping, interval *line, uint64_t time) {
    if (TMILL_UNLIKELY(time < line->first || time > line->last)) *line = interval_at(mapping, time);
    double since = time >= line->begin ? (double)(time - line->begin) : -(double)(line->begin - time);
    return time + line->offset + (uint64_t)llrint(line->slope * since);
}

/* The same for many times, if all take this line and are near its beginning. Adding 1.5 * 2^52 converts between a
 * double and a small integer exactly as the casts above do, in a way that becomes vector code. */
TMILL_INLINE void correct_on_line(interval line, uint64_t *times, size_t count, bool *done) {
    const double magic = 0x1.8p52;
    const uint64_t reach = 1ULL << 50, least = TMILL_MAX(line.first, line.begin - TMILL_MIN(line.begin, reach)),
                   most = TMILL_MIN(line.last, line.begin + TMILL_MIN(~line.begin, reach));
    uint64_t signs = 0; /* the range is narrower than 2^63, so a time outside it makes a difference negative */
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) signs |= (times[i] - least) | (most - times[i]);
    *done = !(signs >> 63) && fabs(line.slope) <= 1;
    if (!*done) return;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        double since = tmill__real(times[i] - line.begin + tmill__real_bits(magic)) - magic;
        times[i] += line.offset + tmill__real_bits(line.slope * since + magic) - tmill__real_bits(magic);
    }
}
TMILL_TWINS(correct_quickly, correct_on_line, (interval line, uint64_t *times, size_t count, bool *done),
            (line, times, count, done))

void tmill__mapping_correct_times(const tmill__mapping *mapping, tmill__batch *batch) {
    if (mapping->offsets.count < 2 || !batch->count) return;
    interval line = interval_at(mapping, batch->time[0]);
    bool done = false;
    if (!memchr(batch->kind, TMILL_EV_BUFFER_FLUSH, batch->count))
        correct_quickly(tmill__has_avx2(), line, batch->time, batch->count, &done);
    for (uint32_t i = 0; !done && i < batch->count; i++) {
        batch->time[i] = corrected(mapping, &line, batch->time[i]);
        if (TMILL_UNLIKELY(batch->kind[i] == TMILL_EV_BUFFER_FLUSH))
            batch->words.at[batch->ref[i]] = corrected(mapping, &line, batch->words.at[batch->ref[i]]);
    }
}

void tmill__mapping_apply(const tmill__mapping *mapping, tmill__batch *batch) {
    if (mapping->mapped_spaces) map_ids(mapping, batch);
    tmill__mapping_correct_times(mapping, batch);
}

uint64_t tmill__mapping_time(const tmill__mapping *mapping, uint64_t time) {
    if (mapping->offsets.count < 2) return time;
    interval line = interval_at(mapping, time);
    return corrected(mapping, &line, time);
}
