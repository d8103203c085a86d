/* The fields and attributes of a record as named values. */
#include "formats/perfetto/timeline.h"

#include "base/digits.h"
#include "base/text.h"

static void add(tmill__timeline_encoder *self, uint32_t name, tmill__argument_type holds, uint64_t bits) {
    self->failed |= !TMILL_PUSH(self->arguments, (tmill__argument){name, holds, bits});
}

static uint32_t scratch_text(tmill__timeline_encoder *self) {
    uint32_t text = tmill__text(&self->texts, tmill__buffer_string(&self->scratch));
    self->scratch.count = 0;
    return text;
}

static void add_reference(tmill__timeline_encoder *self, uint32_t name, tmill__meaning space, uint64_t id) {
    if (id == tmill__no_id(space)) return;
    const tmill__def_source_code_location *source =
        space == TMILL_IS_SOURCE ? tmill__defs_find(&self->trace->defs, TMILL_DEF_SOURCE_CODE_LOCATION, id) : NULL;
    uint32_t text = tmill__name_text(&self->texts, space, id);
    if (source && !self->texts.failed) {
        tmill__buffer_text(&self->scratch, tmill__pool_text(&self->texts.pool, text));
        tmill__buffer_byte(&self->scratch, ':');
        tmill__buffer_unsigned(&self->scratch, source->line_number);
        text = scratch_text(self);
    }
    add(self, name, TMILL_ARGUMENT_TEXT, text);
}

static void add_value(tmill__timeline_encoder *self, uint32_t name, uint64_t type, uint64_t bits) {
    int64_t integer = 0;
    double real = 0;
    tmill__number_kind kind = tmill__value_number(type, bits, &integer, &real);
    if (tmill__value_space(type) != (tmill__meaning)TMILL_SPACE_COUNT)
        add_reference(self, name, tmill__value_space(type), bits);
    else if (kind == TMILL_NUMBER_INTEGER)
        add(self, name, TMILL_ARGUMENT_SIGNED, (uint64_t)integer);
    else if (kind == TMILL_NUMBER_REAL)
        add(self, name, TMILL_ARGUMENT_REAL, tmill__real_bits(real));
    else
        add(self, name, TMILL_ARGUMENT_UNSIGNED, bits);
}

void tmill__add_attribute_arguments(tmill__timeline_encoder *self, const tmill__attribute *attributes, size_t count) {
    for (const tmill__attribute *at = attributes; count--; at++)
        add_value(self, tmill__name_text(&self->texts, TMILL_IS_ATTRIBUTE, at->attribute), at->type, at->value);
}

static void add_flags(tmill__timeline_encoder *self, uint32_t name, tmill__meaning meaning, uint64_t flags) {
    tmill__spare spare;
    if (!flags) return;
    for (; flags; flags &= flags - 1) {
        tmill__buffer_text(&self->scratch, tmill__enum_name(meaning, (uint64_t)__builtin_ctzll(flags), spare));
        if (flags & (flags - 1)) tmill__buffer_byte(&self->scratch, '|');
    }
    add(self, name, TMILL_ARGUMENT_TEXT, scratch_text(self));
}

/* The line of an OTF 1 record that the model has no event for. Such lines mostly differ, so they are not kept. */
static void add_line(tmill__timeline_encoder *self, const tmill__ev_otf1_record *line) {
    for (uint64_t i = 0; i < line->count; i++) tmill__buffer_byte(&self->scratch, (unsigned)line->items[i]);
    self->line.count = 0;
    tmill__add_utf8(&self->line, tmill__buffer_string(&self->scratch));
    self->scratch.count = 0;
    add(self, tmill__word_text(&self->texts, "text"), TMILL_ARGUMENT_LINE, 0);
}

void tmill__add_field_arguments(tmill__timeline_encoder *self, const tmill__record *record, const uint64_t *words) {
    if (record == &tmill__events[TMILL_EV_OTF1_RECORD]) {
        add_line(self, (const tmill__ev_otf1_record *)words);
        return;
    }
    for (tmill__fields at = tmill__fields_of(record, words); tmill__next_field(&at);) {
        tmill__meaning meaning = at.field->meaning;
        uint64_t value = words[at.word];
        uint32_t name = tmill__word_text(&self->texts, at.field->name);
        if (meaning == TMILL_IS_COUNT || meaning == TMILL_IS_LEGACY) continue;
        if (meaning < (tmill__meaning)TMILL_SPACE_COUNT)
            add_reference(self, name, meaning, value);
        else if (meaning == TMILL_IS_VALUE)
            add_value(self, name, words[at.word - 1], value);
        else if (meaning == TMILL_IS_SIGNED)
            add(self, name, TMILL_ARGUMENT_SIGNED, value);
        else if (meaning == TMILL_IS_TIME)
            add(self, name, TMILL_ARGUMENT_SIGNED,
                (uint64_t)(tmill__time_ns(&self->trace->clock, value) + self->all->shift));
        else if (tmill__is_flags(meaning))
            add_flags(self, name, meaning, value);
        else if (tmill__is_enum(meaning))
            add(self, name, TMILL_ARGUMENT_TEXT, tmill__enum_text(&self->texts, meaning, value));
        else if (meaning == TMILL_IS_RANK && value >= TMILL_ROOT_SELF - 1 && value < TMILL_NONE32)
            add(self, name, TMILL_ARGUMENT_TEXT,
                tmill__word_text(&self->texts, value == TMILL_ROOT_SELF ? "self" : "this_group"));
        else if (value != (at.field->width == TMILL_C32 ? TMILL_NONE32 : TMILL_NONE64))
            add_value(self, name, TMILL_VALUE_TYPE_UINT64, value);
    }
}

/* Counts a use of a name, and returns how many there have been. */
static uint32_t use(tmill__timeline_encoder *self, uint32_t name) {
    uint32_t before = tmill__id_map_get(&self->name_uses, name), uses = before == TMILL_ABSENT ? 1 : before + 1;
    self->failed |= !tmill__id_map_put(&self->name_uses, name, uses);
    return uses;
}

void tmill__make_arguments_distinct(tmill__timeline_encoder *self) {
    tmill__argument *const arguments = self->arguments.at;
    if (self->arguments.count < 2 || self->texts.failed) return;
    for (size_t i = 0; i < self->arguments.count; i++) {
        uint32_t name = arguments[i].name;
        for (uint32_t uses = use(self, name); uses > 1 && !self->texts.failed; uses = use(self, name)) {
            tmill__buffer_format(&self->scratch, "%s %u", tmill__pool_text(&self->texts.pool, name), uses);
            arguments[i].name = name = scratch_text(self);
        }
    }
    for (size_t i = 0; i < self->arguments.count; i++)
        self->failed |= !tmill__id_map_put(&self->name_uses, arguments[i].name, 0);
}
