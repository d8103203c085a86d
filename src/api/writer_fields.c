/* Any definition, from fields that are given by name. */
#include "api/writer.h"

#include "model/names.h"

#include <inttypes.h>

typedef struct {
    tmill_process *process;
    const tmill__record *record;
    uint64_t *words;
    size_t count;                        /* of words so far */
    size_t count_at;                     /* the place of the list's count, if there is a list */
    const char *texts[TMILL_MAX_FIELDS]; /* by word */
    bool has_self;
    tmill_error *err;
} draft;

static void start(draft *self) {
    for (const tmill__field *field = self->record->fields; field->name; field++) {
        if (field->item) continue;
        if (field->meaning == TMILL_IS_COUNT) self->count_at = self->count;
        if (field->width == TMILL_TEXT) self->texts[self->count] = "";
        self->words[self->count++] = field->meaning < TMILL_SPACE_COUNT ? tmill__no_id(field->meaning) : 0;
    }
}

/* The field of that name and its word: a plain one, or the next of the list. NULL if there is none to be given. */
static const tmill__field *find_field(draft *self, const char *name, size_t *word) {
    size_t item_words = self->record->field_count - self->record->plain, plain = 0, item = 0;
    for (const tmill__field *field = self->record->fields; field->name; field++) {
        bool in_turn = !field->item || item++ == (self->count - self->record->plain) % item_words;
        *word = field->item ? self->count : plain++;
        if (!in_turn || strcmp(field->name, name) != 0 || field->meaning == TMILL_IS_COUNT) continue;
        self->count += field->item;
        return field;
    }
    return NULL;
}

static tmill_status take_text(draft *self, const tmill__field *field, size_t word, const char *text) {
    tmill__spare spare;
    if (field->width == TMILL_TEXT) {
        self->texts[word] = text;
        return TMILL_OK;
    }
    if (field->width == TMILL_TYPED) self->words[word - 1] = TMILL_VALUE_TYPE_STRING;
    if (field->width == TMILL_TYPED || field->meaning == TMILL_IS_STRING) {
        self->words[word] = tmill_define_string(self->process, text);
        return TMILL_OK;
    }
    for (self->words[word] = 0; tmill__is_enum(field->meaning) && self->words[word] <= UINT8_MAX; self->words[word]++)
        if (!strcmp(tmill__enum_name(field->meaning, self->words[word], spare), text)) return TMILL_OK;
    return tmill__refuse(self->err, "%s of %s cannot be \"%s\"", field->name, self->record->name, text);
}

static tmill_status take_field(draft *self, const tmill_field *given) {
    size_t word = 0;
    const char *name = given->name ? given->name : "";
    const tmill__field *field = find_field(self, name, &word);
    bool is_self = field && !strcmp(name, "self");
    if (!field || (is_self && !tmill__has_chosen_ids(field->meaning)))
        return tmill__refuse(self->err, "%s takes no field \"%s\" here", self->record->name, name);
    self->has_self |= is_self;
    if (given->text) return take_text(self, field, word, given->text);
    self->words[word] = given->number;
    if (tmill__fit_field(field, &self->words[word])) return TMILL_OK;
    return tmill__refuse(self->err, "%" PRIu64 " is too large for %s of %s", given->number, name, self->record->name);
}

static tmill_status close_list(draft *self) {
    size_t item_words = self->record->field_count - self->record->plain, listed = self->count - self->record->plain;
    if (!item_words) return TMILL_OK;
    self->words[self->count_at] = listed / item_words;
    if (listed % item_words || !tmill__fit_field(&self->record->fields[self->count_at], &self->words[self->count_at]))
        return tmill__refuse(self->err, "the list of %s is too long, or its last item is not whole",
                             self->record->name);
    return TMILL_OK;
}

static tmill_status check_references(draft *self, const tmill__builder *builder) {
    tmill_status status = TMILL_OK;
    for (tmill__fields at = tmill__fields_of(self->record, self->words);
         status == TMILL_OK && tmill__next_field(&at);) {
        tmill__meaning space = tmill__field_space(&at);
        uint64_t id = self->words[at.word];
        if (space != (tmill__meaning)TMILL_SPACE_COUNT && !tmill__has_chosen_ids(space) && id != TMILL_NONE32 &&
            id >= builder->next_id[space])
            status = tmill__refuse(self->err, "%s of %s is %" PRIu64 ", which is not defined", at.field->name,
                                   self->record->name, id);
    }
    return status;
}

static tmill_status fill(draft *self, const tmill_field *fields, size_t count) {
    tmill_status status = TMILL_OK;
    start(self);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) status = take_field(self, &fields[i]);
    if (status == TMILL_OK && tmill__has_chosen_ids(tmill__record_space(self->record)) && !self->has_self)
        status = tmill__refuse(self->err, "%s needs the field \"self\"", self->record->name);
    return status == TMILL_OK ? close_list(self) : status;
}

static tmill_status define(draft *self, unsigned kind, tmill_id *id) {
    tmill__recorder *recorder = self->process->recorder;
    size_t texts = 0;
    for (size_t word = 0; word < TMILL_MAX_FIELDS; word++)
        if (self->texts[word]) self->texts[texts++] = self->texts[word];
    tmill__builder *builder = tmill__recorder_begin_definitions(recorder);
    if (!builder) return tmill__recorder_status(recorder, self->err);
    tmill_status status = check_references(self, builder);
    uint64_t defined = status == TMILL_OK ? tmill__define(builder, kind, self->words, self->texts) : TMILL_NO_ID;
    if (tmill__recorder_end_definitions(recorder) && id && defined < TMILL_NO_ID) *id = (tmill_id)defined;
    return status == TMILL_OK ? tmill__recorder_status(recorder, self->err) : status;
}

tmill_status tmill_define(tmill_process *process, const char *kind, const tmill_field *fields, size_t count,
                          tmill_id *id, tmill_error *err) {
    unsigned number = 0;
    if (id) *id = TMILL_NO_ID;
    while (kind && number < TMILL_KINDS &&
           (!tmill__definitions[number].name || strcmp(tmill__definitions[number].name, kind) != 0))
        number++;
    if (!kind || number == TMILL_KINDS || number == TMILL_DEF_CLOCK_PROPERTIES)
        return tmill__refuse(err, "\"%s\" is no kind of definition that a program can give", kind ? kind : "");
    if (!process) return TMILL_OK;
    if (!tmill__recorder_is_running(process->recorder)) return tmill__recorder_status(process->recorder, err);
    draft self = {.process = process, .record = &tmill__definitions[number], .err = err};
    self.words = calloc(TMILL_MAX_FIELDS + count, sizeof *self.words);
    if (!self.words) return tmill__no_memory(err);
    tmill_status status = fill(&self, fields, count);
    if (status == TMILL_OK) status = define(&self, number, id);
    free(self.words);
    return status;
}
