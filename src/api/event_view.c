#include "api/event_view.h"

const tmill_event *tmill__view_event(tmill__event_view *view, const tmill__location *location) {
    const tmill__event *inner = &view->inner;
    const tmill__record *record = &tmill__events[inner->kind];
    const uint64_t *words = tmill__event_fields(inner);
    view->field_count = inner->kind == TMILL_EV_METRIC ? 1 + words[1] : tmill__record_words(record, words);
    view->event = (tmill_event){&view->reader->locations[location->index],
                                tmill__time_ns(&view->reader->trace->clock, inner->time), record->name,
                                view->field_count + inner->attribute_count};
    return &view->event;
}

static void set_number(tmill_value *value, uint64_t type, uint64_t bits) {
    int64_t integer = 0;
    double real = 0;
    if (tmill__value_number(type, bits, &integer, &real) == TMILL_NUMBER_REAL) {
        value->type = TMILL_VALUE_REAL;
        value->number.as_real = real;
    } else if (type >= TMILL_VALUE_TYPE_INT8 && type <= TMILL_VALUE_TYPE_INT64) {
        value->type = TMILL_VALUE_SIGNED;
        value->number.as_signed = integer;
    } else {
        value->number.as_unsigned = bits;
    }
}

static void set_text(tmill__event_view *view, tmill__meaning meaning) {
    uint64_t number = view->value.number.as_unsigned;
    if (meaning < (tmill__meaning)TMILL_SPACE_COUNT && meaning != TMILL_IS_METRIC && number != tmill__no_id(meaning))
        view->value.text = tmill__trace_name(view->reader->trace, meaning, number, view->text);
    else if (tmill__is_enum(meaning))
        view->value.text = tmill__enum_name(meaning, number, view->text);
}

const tmill_value *tmill_event_value(const tmill_event *event, size_t number) {
    tmill__event_view *view = (tmill__event_view *)event;
    tmill__trace *trace = view->reader->trace;
    tmill_value *value = &view->value;
    if (number >= view->event.value_count) return NULL;
    const tmill__record *record = &tmill__events[view->inner.kind];
    const uint64_t *words = tmill__event_fields(&view->inner);
    *value = (tmill_value){.is_attribute = number >= view->field_count};
    if (value->is_attribute) {
        const tmill__attribute *attribute = &view->inner.attributes[number - view->field_count];
        value->name = tmill__trace_name(trace, TMILL_IS_ATTRIBUTE, attribute->attribute, view->name);
        set_number(value, attribute->type, attribute->value);
        set_text(view, tmill__value_space(attribute->type));
    } else if (view->inner.kind == TMILL_EV_METRIC && number) {
        value->name = tmill__trace_sample_name(trace, words[0], number - 1, view->name);
        set_number(value, words[2 * number], words[2 * number + 1]);
    } else {
        const tmill__field *field = &record->fields[TMILL_MIN(number, record->field_count - 1U)];
        bool time = field->meaning == TMILL_IS_TIME;
        value->name = field->name;
        set_number(value, time || field->meaning == TMILL_IS_SIGNED ? TMILL_VALUE_TYPE_INT64 : TMILL_VALUE_TYPE_UINT64,
                   time ? (uint64_t)tmill__time_ns(&trace->clock, words[number]) : words[number]);
        set_text(view, field->meaning);
    }
    return value;
}
