#include "api/reader.h"

#include "engine/stream.h"
#include "model/names.h"

struct tmill_events {
    tmill_reader *reader;
    tmill__stream *stream;
    tmill__event inner;
    size_t field_count;
    tmill_event event;
    tmill_value value;
    tmill__spare name, text;
    tmill_error unseen;
};

tmill_status tmill_events_open(tmill_reader *reader, size_t location, tmill_events **out, tmill_error *err) {
    size_t first = 0, count = 0;
    tmill_events *events = calloc(1, sizeof *events);
    *out = NULL;
    if (!events) return tmill__no_memory(err);
    events->reader = reader;
    tmill_status status = tmill__reader_range(reader, location, &first, &count, err);
    if (status == TMILL_OK)
        status = tmill__stream_open(&reader->selection, count ? reader->selection.locations.at + first : NULL, count,
                                    false, &events->stream, err ? err : &events->unseen);
    if (status == TMILL_OK)
        *out = events;
    else
        free(events);
    return status;
}

tmill_status tmill_events_next(tmill_events *events, const tmill_event **event, tmill_error *err) {
    const tmill__location *location = NULL;
    const tmill__event *inner = &events->inner;
    tmill_status status = tmill__stream_next(events->stream, &location, &events->inner, err ? err : &events->unseen);
    events->event.value_count = 0;
    *event = location ? &events->event : NULL;
    if (!location) return status;
    const tmill__record *record = &tmill__events[inner->kind];
    const uint64_t *words = tmill__event_fields(inner);
    events->field_count = inner->kind == TMILL_EV_METRIC ? 1 + words[1] : tmill__record_words(record, words);
    events->event = (tmill_event){&events->reader->locations[location->index],
                                  tmill__time_ns(&events->reader->trace->clock, inner->time), record->name,
                                  events->field_count + inner->attribute_count};
    return TMILL_OK;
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

static void set_text(tmill_events *events, tmill__meaning meaning) {
    uint64_t number = events->value.number.as_unsigned;
    if (meaning < (tmill__meaning)TMILL_SPACE_COUNT && meaning != TMILL_IS_METRIC && number != tmill__no_id(meaning))
        events->value.text = tmill__trace_name(events->reader->trace, meaning, number, events->text);
    else if (tmill__is_enum(meaning))
        events->value.text = tmill__enum_name(meaning, number, events->text);
}

const tmill_value *tmill_events_value(tmill_events *events, size_t number) {
    tmill__trace *trace = events->reader->trace;
    tmill_value *value = &events->value;
    if (number >= events->event.value_count) return NULL;
    const tmill__record *record = &tmill__events[events->inner.kind];
    const uint64_t *words = tmill__event_fields(&events->inner);
    *value = (tmill_value){.is_attribute = number >= events->field_count};
    if (value->is_attribute) {
        const tmill__attribute *attribute = &events->inner.attributes[number - events->field_count];
        value->name = tmill__trace_name(trace, TMILL_IS_ATTRIBUTE, attribute->attribute, events->name);
        set_number(value, attribute->type, attribute->value);
        set_text(events, tmill__value_space(attribute->type));
    } else if (events->inner.kind == TMILL_EV_METRIC && number) {
        value->name = tmill__trace_sample_name(trace, words[0], number - 1, events->name);
        set_number(value, words[2 * number], words[2 * number + 1]);
    } else {
        const tmill__field *field = &record->fields[TMILL_MIN(number, record->field_count - 1U)];
        bool time = field->meaning == TMILL_IS_TIME;
        value->name = field->name;
        set_number(value, time || field->meaning == TMILL_IS_SIGNED ? TMILL_VALUE_TYPE_INT64 : TMILL_VALUE_TYPE_UINT64,
                   time ? (uint64_t)tmill__time_ns(&trace->clock, words[number]) : words[number]);
        set_text(events, field->meaning);
    }
    return value;
}

void tmill_events_close(tmill_events *events) {
    if (events) tmill__stream_close(events->stream);
    free(events);
}
