#include "model/describe.h"

#include "base/digits.h"
#include "base/text.h"
#include "model/names.h"

static void add_time(const tmill__describer *how, uint64_t time, tmill__buffer *out) {
    char *room = tmill__buffer_room(out, TMILL_INTEGER_ROOM);
    if (!room) return;
    char *end = how->raw ? tmill__put_unsigned(room, time) : tmill__put_seconds(room, tmill__time_ns(how->clock, time));
    out->count += (size_t)(end - room);
}

static void add_reference(const tmill__defs *defs, tmill__meaning space, uint64_t id, tmill__buffer *out) {
    tmill__spare spare;
    if (id == tmill__no_id(space)) {
        tmill__buffer_text(out, "none");
        return;
    }
    if (space != TMILL_IS_METRIC) tmill__add_quoted(out, tmill__name(defs, space, id, spare));
    tmill__buffer_byte(out, '<');
    tmill__buffer_unsigned(out, id);
    tmill__buffer_byte(out, '>');
}

static void add_number(uint64_t type, uint64_t bits, tmill__buffer *out) {
    int64_t integer = 0;
    double real = 0;
    char *room = tmill__buffer_room(out, TMILL_REAL_ROOM), *end = NULL;
    if (!room) return;
    switch (tmill__value_number(type, bits, &integer, &real)) {
    case TMILL_NUMBER_INTEGER: end = tmill__put_signed(room, integer); break;
    case TMILL_NUMBER_REAL: end = tmill__put_real(room, real); break;
    case TMILL_NUMBER_HUGE: end = tmill__put_unsigned(room, bits); break;
    }
    out->count += (size_t)(end - room);
}

static void add_flags(tmill__meaning meaning, uint64_t flags, tmill__buffer *out) {
    tmill__spare spare;
    if (!flags) tmill__buffer_text(out, "none");
    for (; flags; flags &= flags - 1) {
        const char *name = tmill__enum_name(meaning, (uint64_t)__builtin_ctzll(flags), spare);
        tmill__buffer_format(out, "%s%s%s", *name <= '9' ? "bit" : "", name, flags & (flags - 1) ? "|" : "");
    }
}

static void add_rank(const tmill__describer *how, const tmill__fields *at, uint64_t own, tmill__buffer *out) {
    uint64_t rank = at->words[at->word], comm = TMILL_NONE32;
    for (unsigned i = 0; i < at->record->plain; i++) {
        if (at->record->fields[i].meaning == TMILL_IS_COMM) comm = at->words[i];
        if (at->record->fields[i].meaning == TMILL_IS_RMA_WIN)
            comm = tmill__window_comm(how->ranks->defs, at->words[i]);
    }
    if (rank >= TMILL_ROOT_SELF - 1) {
        static const char *const special[] = {"none", "self", "this_group"};
        tmill__buffer_text(out, special[(TMILL_NONE32 - rank) % TMILL_COUNT(special)]);
        return;
    }
    tmill__buffer_unsigned(out, rank);
    uint64_t location = tmill__rank_location(how->ranks, comm, rank, own);
    if (location == TMILL_NONE64) return;
    tmill__buffer_text(out, " (location ");
    tmill__buffer_unsigned(out, location);
    tmill__buffer_byte(out, ')');
}

static void add_field(const tmill__describer *how, const tmill__fields *at, uint64_t own, tmill__buffer *out) {
    tmill__spare spare;
    const tmill__defs *defs = how->ranks->defs;
    tmill__meaning meaning = at->field->meaning, space = tmill__field_space(at);
    uint64_t value = at->words[at->word];
    bool own_id = at->word == 0 && !strcmp(at->field->name, "self");
    bool undefined = value == (at->field->width == TMILL_C32 ? TMILL_NONE32 : TMILL_NONE64);
    if (meaning == TMILL_IS_TEXT)
        tmill__add_quoted(out, tmill__defs_text(defs, value));
    else if (how->raw || own_id || (meaning == TMILL_IS_NUMBER && !undefined) || meaning == TMILL_IS_COUNT)
        tmill__buffer_unsigned(out, value);
    else if (space != (tmill__meaning)TMILL_SPACE_COUNT)
        add_reference(defs, space, value, out);
    else if (meaning == TMILL_IS_VALUE)
        add_number(at->words[at->word - 1], value, out);
    else if (meaning == TMILL_IS_SIGNED)
        add_number(TMILL_VALUE_TYPE_INT64, value, out);
    else if (meaning == TMILL_IS_TIME)
        add_time(how, value, out);
    else if (meaning == TMILL_IS_RANK)
        add_rank(how, at, own, out);
    else if (tmill__is_flags(meaning))
        add_flags(meaning, value, out);
    else
        tmill__buffer_text(out, tmill__is_enum(meaning) ? tmill__enum_name(meaning, value, spare) : "none");
}

static void add_record(const tmill__describer *how, const tmill__record *record, const uint64_t *words, uint64_t own,
                       tmill__buffer *out) {
    tmill__buffer_text(out, record->name);
    for (tmill__fields at = tmill__fields_of(record, words); tmill__next_field(&at);) {
        if (at.field->meaning == TMILL_IS_LEGACY) continue;
        tmill__buffer_byte(out, ' ');
        tmill__buffer_text(out, at.field->name);
        tmill__buffer_byte(out, '=');
        add_field(how, &at, own, out);
    }
}

/* NAME=TYPE:VALUE, for a sample or an attribute whose name has been added. */
static void add_value(const tmill__defs *defs, uint64_t type, uint64_t bits, bool may_refer, tmill__buffer *out) {
    tmill__spare spare;
    tmill__meaning space = tmill__value_space(type);
    tmill__buffer_byte(out, '=');
    tmill__buffer_text(out, tmill__enum_name(TMILL_IS_VALUE_TYPE, type, spare));
    tmill__buffer_byte(out, ':');
    if (may_refer && space != (tmill__meaning)TMILL_SPACE_COUNT)
        add_reference(defs, space, bits, out);
    else
        add_number(type, bits, out);
}

static void add_samples(const tmill__defs *defs, const tmill__ev_metric *sample, tmill__buffer *out) {
    tmill__spare spare;
    tmill__buffer_text(out, "metric metric=");
    tmill__buffer_unsigned(out, sample->metric);
    for (uint64_t i = 0; i < sample->count; i++) {
        tmill__buffer_byte(out, ' ');
        tmill__add_quoted(out, tmill__sample_name(defs, sample->metric, i, spare));
        add_value(defs, sample->items[2 * i], sample->items[2 * i + 1], false, out);
    }
}

static void add_otf1_line(const tmill__ev_otf1_record *line, tmill__buffer *out) {
    tmill__buffer text = {0};
    for (uint64_t i = 0; i < line->count; i++) tmill__buffer_byte(&text, (unsigned)line->items[i]);
    tmill__buffer_text(out, "otf1_record text=");
    tmill__add_quoted(out, tmill__buffer_string(&text));
    out->failed |= text.failed;
    free(text.at);
}

static void add_attribute(const tmill__describer *how, const tmill__attribute *attribute, tmill__buffer *out) {
    if (how->raw) {
        tmill__buffer_text(out, " attribute=");
        tmill__buffer_unsigned(out, attribute->attribute);
        tmill__buffer_text(out, " type=");
        tmill__buffer_unsigned(out, attribute->type);
        tmill__buffer_text(out, " value=");
        tmill__buffer_unsigned(out, attribute->value);
        return;
    }
    tmill__buffer_text(out, " @");
    add_reference(how->ranks->defs, TMILL_IS_ATTRIBUTE, attribute->attribute, out);
    add_value(how->ranks->defs, attribute->type, attribute->value, true, out);
}

void tmill__describe_event(const tmill__describer *how, uint64_t location, const tmill__event *event,
                           tmill__buffer *out) {
    add_time(how, event->time, out);
    tmill__buffer_byte(out, ' ');
    tmill__buffer_unsigned(out, location);
    tmill__buffer_byte(out, ' ');
    if (event->kind == TMILL_EV_METRIC && !how->raw)
        add_samples(how->ranks->defs, (const tmill__ev_metric *)event->words, out);
    else if (event->kind == TMILL_EV_OTF1_RECORD && !how->raw)
        add_otf1_line((const tmill__ev_otf1_record *)event->words, out);
    else
        add_record(how, &tmill__events[event->kind], tmill__event_fields(event), location, out);
    for (uint32_t i = 0; i < event->attribute_count; i++) add_attribute(how, &event->attributes[i], out);
    tmill__buffer_byte(out, '\n');
}

void tmill__describe_definition(const tmill__describer *how, size_t place, tmill__buffer *out) {
    const tmill__defs *defs = how->ranks->defs;
    add_record(how, &tmill__definitions[defs->list.at[place].kind], tmill__defs_at(defs, place), TMILL_NONE64, out);
    tmill__buffer_byte(out, '\n');
}
