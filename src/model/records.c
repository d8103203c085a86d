#include "model/records.h"

#include "base/bytes.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and lists */
#define PLAIN(name, width, meaning) {#name, TMILL_##width, TMILL_IS_##meaning, false},
#define ITEM(name, width, meaning) {#name, TMILL_##width, TMILL_IS_##meaning, true},
#define EVENT_FIELDS(KIND, kind, number, ...) static const tmill__field ev_##kind[] = {__VA_ARGS__{0}};
#define DEFINITION_FIELDS(KIND, kind, number, ...) static const tmill__field def_##kind[] = {__VA_ARGS__{0}};
#define ROW(name, list) {name, list, sizeof list / sizeof *list - 1, sizeof(tmill__##list) / sizeof(uint64_t)},
#define EVENT_ROW(KIND, kind, number, fields) [number] = ROW(#kind, ev_##kind)
#define DEFINITION_ROW(KIND, kind, number, fields) [number] = ROW(#kind, def_##kind)
/* NOLINTEND(bugprone-macro-parentheses) */

TMILL_ALL_EVENTS(EVENT_FIELDS, PLAIN, ITEM)
TMILL_ALL_DEFINITIONS(DEFINITION_FIELDS, PLAIN, ITEM)

const tmill__record tmill__events[TMILL_KINDS] = {TMILL_ALL_EVENTS(EVENT_ROW, TMILL_NO_FIELD, TMILL_NO_FIELD)};
const tmill__record tmill__definitions[TMILL_KINDS] = {
    TMILL_ALL_DEFINITIONS(DEFINITION_ROW, TMILL_NO_FIELD, TMILL_NO_FIELD)};

size_t tmill__record_words(const tmill__record *record, const uint64_t *words) {
    size_t item_words = record->field_count - record->plain, count_at = 0;
    if (!item_words) return record->plain;
    while (record->fields[count_at].meaning != TMILL_IS_COUNT) count_at++;
    return record->plain + item_words * words[count_at];
}

tmill__meaning tmill__record_space(const tmill__record *record) {
    bool has_id = record->field_count && !strcmp(record->fields[0].name, "self");
    return (tmill__meaning)(has_id ? record->fields[0].meaning : TMILL_SPACE_COUNT);
}

bool tmill__next_field(tmill__fields *fields) {
    const tmill__field *all = fields->record->fields; /* ends with an entry of zeros */
    if (fields->field && fields->field->meaning == TMILL_IS_COUNT) {
        fields->items_left = fields->words[fields->word];
        fields->list_start = fields->next_field;
        while (!fields->items_left && all[fields->next_field].item) fields->next_field++;
    } else if (fields->field && fields->field->item && !all[fields->next_field].item && --fields->items_left) {
        fields->next_field = fields->list_start;
    }
    if (fields->next_field == fields->record->field_count) return false;
    fields->field = &all[fields->next_field++];
    fields->word = fields->field->item ? fields->next_item++ : fields->next_plain++;
    return true;
}

tmill__meaning tmill__field_space(const tmill__fields *fields) {
    if (fields->field->width == TMILL_TYPED) return tmill__value_space(fields->words[fields->word - 1]);
    return (tmill__meaning)(fields->field->meaning < TMILL_SPACE_COUNT ? fields->field->meaning : TMILL_SPACE_COUNT);
}

tmill__number_kind tmill__value_number(uint64_t type, uint64_t bits, int64_t *integer, double *real) {
    uint32_t low = (uint32_t)bits;
    float single = 0;
    switch (type) {
    case TMILL_VALUE_TYPE_DOUBLE: *real = tmill__real(bits); return TMILL_NUMBER_REAL;
    case TMILL_VALUE_TYPE_FLOAT:
        memcpy(&single, &low, sizeof single);
        *real = single;
        return TMILL_NUMBER_REAL;
    case TMILL_VALUE_TYPE_INT8: *integer = (int64_t)(bits << 56) >> 56; break;
    case TMILL_VALUE_TYPE_INT16: *integer = (int16_t)bits; break;
    case TMILL_VALUE_TYPE_INT32: *integer = (int32_t)bits; break;
    case TMILL_VALUE_TYPE_INT64: *integer = (int64_t)bits; break;
    default:
        *real = (double)bits;
        if (bits > INT64_MAX) return TMILL_NUMBER_HUGE;
        *integer = (int64_t)bits;
    }
    *real = (double)*integer;
    return TMILL_NUMBER_INTEGER;
}
