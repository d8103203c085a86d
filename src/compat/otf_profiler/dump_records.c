/* The definitions that otf-profiler's layout loses, under the record table's names and with strings spelled out. */
#include "compat/otf_profiler/dump_parts.h"

#include <inttypes.h>

/* A record with a list of `only` fields completes one of `Definitions`. None of these kinds has items. */
typedef struct {
    unsigned kind;
    const char *only[6];
} kept_record;

static const kept_record kept[] = {
    {TMILL_DEF_ARCHIVE, {0}},
    {TMILL_DEF_ARCHIVE_PROPERTY, {0}},
    {TMILL_DEF_SYSTEM_TREE_NODE, {0}},
    {TMILL_DEF_SYSTEM_TREE_NODE_PROPERTY, {0}},
    {TMILL_DEF_LOCATION_GROUP, {0}},
    {TMILL_DEF_LOCATION_GROUP_PROPERTY, {0}},
    {TMILL_DEF_LOCATION, {0}},
    {TMILL_DEF_LOCATION_PROPERTY, {0}},
    {TMILL_DEF_IO_PRE_CREATED_HANDLE_STATE, {0}},
    {TMILL_DEF_REGION, {"self", "description", "end_line_number", "canonical_name", "region_role"}},
    {TMILL_DEF_METRIC_MEMBER, {"self", "metric_mode", "value_type"}},
};

static bool is_kept(const kept_record *record, const tmill__field *field) {
    for (const char *const *name = record->only; *name; name++)
        if (!strcmp(*name, field->name)) return true;
    return !record->only[0] && field->meaning != TMILL_IS_LEGACY;
}

/* A string is null if there is none, and false if its id is not defined. */
static void write_field(tmill__json *json, const tmill__defs *defs, const tmill__fields *fields) {
    const char *key = fields->field->name;
    uint64_t word = fields->words[fields->word];
    if (fields->field->width == TMILL_TEXT)
        tmill__json_text(json, key, tmill__defs_text(defs, word));
    else if (tmill__field_space(fields) != TMILL_IS_STRING)
        tmill__json_unsigned(json, key, word);
    else if (tmill__defs_string(defs, word))
        tmill__json_text(json, key, tmill__defs_string(defs, word));
    else
        tmill__json_raw(json, key, word == TMILL_NONE32 ? "null" : "false");
}

static uint64_t read_field(const tmill__dump_value *object, const tmill__fields *fields) {
    tmill__dump_value item = tmill__item_member(object, fields->field->name);
    unsigned width = fields->field->width;
    if (width == TMILL_TEXT) {
        const char *text = tmill__item_text(&item, NULL);
        return tmill__defs_add_text(&item.dump->trace->defs, text, strlen(text));
    }
    if (tmill__field_space(fields) != TMILL_IS_STRING)
        return tmill__item_unsigned(&item, NULL,
                                    width == TMILL_U8    ? UINT8_MAX
                                    : width == TMILL_C32 ? UINT32_MAX
                                                         : UINT64_MAX);
    if (json_is_null(item.value)) return TMILL_NONE32;
    return json_is_false(item.value) ? TMILL_NONE32 - 1 : tmill__item_string(&item, NULL);
}

void tmill__dump_write_records(tmill__json *json, const tmill__defs *defs, bool metrics) {
    tmill__json_open(json, "definitions", '{');
    for (const kept_record *record = kept; record < kept + TMILL_COUNT(kept); record++) {
        const tmill__record *layout = &tmill__definitions[record->kind];
        bool has_id = tmill__record_space(layout) < (tmill__meaning)TMILL_SPACE_COUNT;
        bool wanted = metrics || record->kind != TMILL_DEF_METRIC_MEMBER;
        const uint64_t *words = NULL;
        tmill__json_open(json, layout->name, '[');
        for (size_t next = 0;
             wanted && (words = tmill__defs_next(defs, record->kind, &next)) && tmill__sink_pass(json->sink);) {
            if (has_id && tmill__defs_find(defs, record->kind, words[0]) != words) continue;
            tmill__json_open(json, NULL, '{');
            for (tmill__fields fields = tmill__fields_of(layout, words); tmill__next_field(&fields);)
                if (is_kept(record, fields.field)) write_field(json, defs, &fields);
            tmill__json_close(json, '}');
        }
        tmill__json_close(json, ']');
    }
    tmill__json_close(json, '}');
}

static void read_record(const tmill__dump_value *item, const kept_record *record) {
    tmill__defs *defs = &item->dump->trace->defs;
    const tmill__record *layout = &tmill__definitions[record->kind];
    uint64_t words[TMILL_MAX_FIELDS] = {0};
    uint32_t place = TMILL_ABSENT;
    if (record->only[0]) {
        uint64_t id = tmill__item_unsigned(item, "self", UINT32_MAX);
        place = tmill__defs_place(defs, tmill__record_space(layout), id);
        if (place == TMILL_ABSENT) {
            tmill__item_fail(item, "self", "Definitions has no %s %" PRIu64, layout->name, id);
            return;
        }
        memcpy(words, tmill__defs_at(defs, place), layout->plain * sizeof *words);
    }
    for (tmill__fields fields = tmill__fields_of(layout, words); tmill__next_field(&fields);)
        if (is_kept(record, fields.field)) words[fields.word] = read_field(item, &fields);
    if (place == TMILL_ABSENT)
        tmill__item_define(item, record->kind, words);
    else
        memcpy(defs->words.at + defs->list.at[place].word, words, layout->plain * sizeof *words);
}

void tmill__dump_read_records(const tmill__dump_value *own) {
    tmill__dump_value definitions = tmill__item_member(own, "definitions");
    for (const kept_record *record = kept; record < kept + TMILL_COUNT(kept); record++) {
        tmill__dump_value list = tmill__item_member(&definitions, tmill__definitions[record->kind].name);
        for (tmill__dump_value each = {0}; tmill__item_next(&list, &each);) read_record(&each, record);
    }
}
