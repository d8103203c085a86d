#include "model/mapping.h"

#include <math.h>

bool tmill__mapping_add(tmill__mapping *mapping, tmill__meaning space, uint64_t local, uint64_t global) {
    global &= tmill__no_id(space);
    if (local == global) return true;
    mapping->mapped_spaces |= 1U << space;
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

static inline uint64_t global_id(const tmill__mapping *mapping, unsigned space, uint64_t id) {
    if (!(mapping->mapped_spaces >> space & 1)) return id;
    uint32_t place = tmill__id_map_get(&mapping->tables[space].places, id);
    return place == TMILL_ABSENT ? id : mapping->tables[space].global.at[place];
}

static void map_fields(const tmill__mapping *mapping, const tmill__record *record, uint64_t *words) {
    if (record->plain == record->field_count) {
        for (unsigned i = 0; i < record->plain; i++)
            if (record->fields[i].meaning < TMILL_MAPPED_SPACES)
                words[i] = global_id(mapping, record->fields[i].meaning, words[i]);
        return;
    }
    for (tmill__fields at = tmill__fields_of(record, words); tmill__next_field(&at);)
        words[at.word] = global_id(mapping, tmill__field_space(&at), words[at.word]);
}

static void map_ids(const tmill__mapping *mapping, tmill__batch *batch) {
    for (uint32_t i = 0; i < batch->count; i++) {
        unsigned kind = batch->kind[i];
        if (tmill__is_call_edge(kind)) {
            batch->ref[i] = (uint32_t)global_id(mapping, TMILL_IS_REGION, batch->ref[i]);
            continue;
        }
        uint64_t *words = batch->words.at + batch->ref[i];
        if (kind == TMILL_EV_METRIC)
            words[0] = global_id(mapping, TMILL_IS_METRIC, words[0]);
        else
            map_fields(mapping, &tmill__events[kind], words);
    }
    for (size_t i = 0; i < batch->lists.count; i++) {
        tmill__attribute *attribute = (tmill__attribute *)(batch->words.at + batch->lists.at[i].word);
        for (uint32_t left = batch->lists.at[i].count; left; left--, attribute++) {
            attribute->attribute = global_id(mapping, TMILL_IS_ATTRIBUTE, attribute->attribute);
            attribute->value = global_id(mapping, tmill__value_space(attribute->type), attribute->value);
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

static void correct_times(const tmill__mapping *mapping, tmill__batch *batch) {
    interval line = interval_at(mapping, 0);
    for (uint32_t i = 0; i < batch->count; i++) {
        batch->time[i] = corrected(mapping, &line, batch->time[i]);
        if (TMILL_UNLIKELY(batch->kind[i] == TMILL_EV_BUFFER_FLUSH))
            batch->words.at[batch->ref[i]] = corrected(mapping, &line, batch->words.at[batch->ref[i]]);
    }
}

void tmill__mapping_apply(const tmill__mapping *mapping, tmill__batch *batch) {
    if (mapping->mapped_spaces) map_ids(mapping, batch);
    if (mapping->offsets.count > 1) correct_times(mapping, batch);
}

uint64_t tmill__mapping_id(const tmill__mapping *mapping, tmill__meaning space, uint64_t id) {
    return global_id(mapping, space, id);
}

uint64_t tmill__mapping_time(const tmill__mapping *mapping, uint64_t time) {
    if (mapping->offsets.count < 2) return time;
    interval line = interval_at(mapping, time);
    return corrected(mapping, &line, time);
}
