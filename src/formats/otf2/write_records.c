#include "formats/otf2/write_records.h"

enum { SHORT_FRAME = 2, LONG_FRAME = 10 }; /* an id and a length */

static uint8_t *put_value(uint8_t *at, uint64_t type, uint64_t bits) {
    int size = tmill__otf2_value_size(type);
    if (size > 0) return tmill__otf2_put_fixed(at, bits, (unsigned)size);
    uint64_t ones = size == -4 ? TMILL_NONE32 : TMILL_NONE64;
    if (type == TMILL_VALUE_TYPE_INT32 || type == TMILL_VALUE_TYPE_INT64) return tmill__otf2_put_sized(at, bits & ones);
    return tmill__otf2_put_compressed(at, bits, ones);
}

TMILL_INLINE uint8_t *put_field(uint8_t *at, unsigned width, const uint64_t *word, const char *texts) {
    switch (width) {
    case TMILL_U8: return tmill__otf2_put_fixed(at, *word, 1);
    case TMILL_U64: return tmill__otf2_put_fixed(at, *word, 8);
    case TMILL_C32: return tmill__otf2_put_compressed(at, *word, TMILL_NONE32);
    case TMILL_S64: return tmill__otf2_put_sized(at, *word);
    case TMILL_TYPED: return put_value(at, word[-1], *word);
    case TMILL_TEXT: return (uint8_t *)stpcpy((char *)at, texts + *word) + 1;
    default: return tmill__otf2_put_compressed(at, *word, TMILL_NONE64);
    }
}

static uint8_t *put_fields(uint8_t *at, const tmill__record *record, const uint64_t *words, const char *texts) {
    if (record->plain == record->field_count)
        for (unsigned i = 0; i < record->plain; i++) at = put_field(at, record->fields[i].width, &words[i], texts);
    else
        for (tmill__fields fields = tmill__fields_of(record, words); tmill__next_field(&fields);)
            at = put_field(at, fields.field->width, &words[fields.word], texts);
    return at;
}

/* Returns where the fields go, or NULL. */
static uint8_t *open_frame(tmill__buffer *out, unsigned id, size_t words, size_t text) {
    uint8_t *start = (uint8_t *)tmill__buffer_room(out, LONG_FRAME + OTF2_VALUE_ROOM * words + text);
    if (!start) return NULL;
    *start = (uint8_t)id;
    return start + SHORT_FRAME;
}

static void close_frame(tmill__buffer *out, uint8_t *fields, const uint8_t *end) {
    size_t length = (size_t)(end - fields);
    fields[-1] = (uint8_t)TMILL_MIN(length, OTF2_ALL_ONES);
    out->count += length + (length < OTF2_ALL_ONES ? SHORT_FRAME : LONG_FRAME);
    if (length < OTF2_ALL_ONES) return;
    memmove(fields + LONG_FRAME - SHORT_FRAME, fields, length);
    tmill__store_le64(fields, length);
}

static void add_attributes(tmill__buffer *out, const tmill__attribute *attributes, size_t count) {
    uint8_t *fields = open_frame(out, OTF2_ATTRIBUTES, 1 + 3 * count, 0);
    if (!fields) return;
    uint8_t *at = tmill__otf2_put_sized(fields, count);
    for (size_t i = 0; i < count; i++) {
        at = tmill__otf2_put_compressed(at, attributes[i].attribute, TMILL_NONE32);
        *at++ = (uint8_t)attributes[i].type;
        at = put_value(at, attributes[i].type, attributes[i].value);
    }
    close_frame(out, fields, at);
}

void tmill__otf2_add_event(tmill__buffer *out, const tmill__event *event) {
    const tmill__record *record = &tmill__events[event->kind];
    const uint64_t *words = tmill__event_fields(event);
    if (event->attribute_count) add_attributes(out, event->attributes, event->attribute_count);
    uint8_t *fields = open_frame(out, event->kind, tmill__record_words(record, words), 0);
    if (!fields) return;
    bool has_length = tmill__otf2_has_length(event->kind);
    uint8_t *end = put_fields(fields - !has_length, record, words, ""); /* events have no text */
    if (has_length)
        close_frame(out, fields, end);
    else
        out->count = (size_t)((char *)end - out->at);
}

void tmill__otf2_add_definition(tmill__buffer *out, unsigned id, unsigned kind, const uint64_t *words,
                                const tmill__defs *defs) {
    const tmill__record *record = &tmill__definitions[kind];
    size_t text = 0;
    for (tmill__fields fields = tmill__fields_of(record, words); tmill__next_field(&fields);)
        if (fields.field->width == TMILL_TEXT) text += strlen(tmill__defs_text(defs, words[fields.word]));
    uint8_t *fields = open_frame(out, id, tmill__record_words(record, words), text);
    if (fields) close_frame(out, fields, put_fields(fields, record, words, defs->text.at));
}
