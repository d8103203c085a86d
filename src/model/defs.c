#include "model/defs.h"

void tmill__defs_refuse(tmill__defs *defs, const char *refusal) {
    if (!defs->refusal) defs->refusal = refusal;
    defs->failed |= refusal != NULL;
}

static void check_room(tmill__defs *defs, size_t more) {
    size_t held = defs->list.count * sizeof *defs->list.at + defs->words.count * sizeof(uint64_t) + defs->text.count;
    if (defs->most_bytes && held + more > defs->most_bytes) tmill__defs_refuse(defs, TMILL_TOO_MUCH_HELD);
}

uint64_t tmill__defs_add_text(tmill__defs *defs, const char *text, size_t size) {
    uint64_t field = defs->text.count;
    if (size > TMILL_LONGEST_TEXT) tmill__defs_refuse(defs, TMILL_TEXT_TOO_LONG);
    check_room(defs, size);
    tmill__buffer_add(&defs->text, text, defs->refusal ? 0 : size);
    tmill__buffer_byte(&defs->text, 0);
    defs->failed |= defs->text.failed;
    return field;
}

static bool id_can_be_taken(const tmill__defs *defs, uint32_t place) {
    if (place == TMILL_ABSENT) return true;
    const tmill__def_group *group = tmill__defs_at(defs, place);
    return defs->list.at[place].kind == TMILL_DEF_GROUP && group->group_type == TMILL_GROUP_TYPE_COMM_LOCATIONS;
}

void tmill__defs_add(tmill__defs *defs, unsigned kind, const void *record) {
    const uint64_t *words = record;
    size_t count = tmill__record_words(&tmill__definitions[kind], words), place = defs->list.count;
    if (count - tmill__definitions[kind].plain > TMILL_LONGEST_LIST) tmill__defs_refuse(defs, TMILL_LIST_TOO_LONG);
    if (kind == TMILL_DEF_LOCATION && ++defs->locations > TMILL_MAX_LOCATIONS)
        tmill__defs_refuse(defs, TMILL_TOO_MANY_LOCATIONS);
    check_room(defs, count * sizeof *words);
    if (defs->failed || place >= TMILL_ABSENT || !TMILL_RESERVE(defs->words, count) ||
        !TMILL_PUSH(defs->list, (tmill__definition){(uint8_t)kind, defs->words.count})) {
        defs->failed = true;
        return;
    }
    memcpy(defs->words.at + defs->words.count, words, count * sizeof *words);
    defs->words.count += count;
    const tmill__def_paradigm *paradigm = record;
    if (kind == TMILL_DEF_PARADIGM && !defs->paradigm_names[paradigm->paradigm % 256])
        defs->paradigm_names[paradigm->paradigm % 256] = paradigm->name + 1;
    tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
    if (space < (tmill__meaning)TMILL_SPACE_COUNT && id_can_be_taken(defs, tmill__defs_place(defs, space, words[0])))
        defs->failed |= !tmill__id_map_put(&defs->by_id[space], words[0], (uint32_t)place);
}

void tmill__defs_free(tmill__defs *defs) {
    free(defs->list.at);
    free(defs->words.at);
    free(defs->text.at);
    for (unsigned space = 0; space < TMILL_SPACE_COUNT; space++) tmill__id_map_free(&defs->by_id[space]);
    *defs = (tmill__defs){0};
}

const void *tmill__defs_next(const tmill__defs *defs, unsigned kind, size_t *place) {
    while (*place < defs->list.count)
        if (defs->list.at[(*place)++].kind == kind) return tmill__defs_at(defs, *place - 1);
    return NULL;
}

const void *tmill__defs_next_distinct(const tmill__defs *defs, unsigned kind, size_t *place) {
    const uint64_t *record = tmill__defs_next(defs, kind, place);
    while (record && tmill__defs_find(defs, kind, record[0]) != record) record = tmill__defs_next(defs, kind, place);
    return record;
}

void tmill__add_missing_location(tmill__defs *defs, uint64_t id) {
    const tmill__def_location location = {id, TMILL_NONE32, TMILL_LOCATION_TYPE_CPU_THREAD, TMILL_NONE64, TMILL_NONE32};
    if (!tmill__defs_find(defs, TMILL_DEF_LOCATION, id)) tmill__defs_add(defs, TMILL_DEF_LOCATION, &location);
}

const char *tmill__defs_string(const tmill__defs *defs, uint64_t id) {
    const tmill__def_string *string = tmill__defs_find(defs, TMILL_DEF_STRING, id);
    return string ? tmill__defs_text(defs, string->string) : NULL;
}

const tmill__def_metric_class *tmill__defs_metric_class(const tmill__defs *defs, uint64_t metric) {
    const tmill__def_metric_instance *instance = tmill__defs_find(defs, TMILL_DEF_METRIC_INSTANCE, metric);
    return tmill__defs_find(defs, TMILL_DEF_METRIC_CLASS, instance ? instance->metric_class : metric);
}
