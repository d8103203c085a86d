/* The tables of all definitions, field by field, and of the processes that locations belong to. */
#include "api/job.h"

#include "engine/processes.h"
#include "tables/extract.h"

static const tmill__column definition_columns[] = {
    {.name = "definition", .type = TMILL_COLUMN_INT},
    {.name = "kind", .type = TMILL_COLUMN_TEXT},
    {.name = "field", .type = TMILL_COLUMN_TEXT},
    {.name = "value_int", .type = TMILL_COLUMN_INT, .nullable = true},
    {.name = "value_real", .type = TMILL_COLUMN_REAL, .nullable = true},
    {.name = "value_text", .type = TMILL_COLUMN_TEXT, .nullable = true},
};

static const tmill__column process_columns[] = {
    {.name = "location", .type = TMILL_COLUMN_UINT},
    {.name = "process", .type = TMILL_COLUMN_INT},
    {.name = "rank", .type = TMILL_COLUMN_INT, .nullable = true},
    {.name = "main_location", .type = TMILL_COLUMN_UINT},
};

/* A reference has both its id and its name, and an enumerated value both its number and its word. */
static void describe_field(tmill__texts *texts, const tmill__fields *at, tmill__cell cells[3]) {
    const tmill__defs *defs = &texts->selection->trace->defs;
    const uint64_t word = at->words[at->word];
    const tmill__meaning meaning = at->field->meaning, space = tmill__field_space(at);
    const bool refers = space != (tmill__meaning)TMILL_SPACE_COUNT;
    const char *name = refers ? tmill__stored_name(defs, space, word) : NULL;
    if (meaning == TMILL_IS_TEXT) name = tmill__defs_text(defs, word);
    if (name) cells[2] = tmill__cell_of(tmill__text(texts, name));
    if (tmill__is_enum(meaning)) cells[2] = tmill__cell_of(tmill__enum_text(texts, meaning, word));
    if (meaning == TMILL_IS_TEXT || (refers && word == tmill__no_id(space))) return;
    int64_t integer = (int64_t)word;
    double real = 0;
    bool whole = refers || meaning != TMILL_IS_VALUE ||
                 tmill__value_number(at->words[at->word - 1], word, &integer, &real) == TMILL_NUMBER_INTEGER;
    cells[!whole] = tmill__cell_of(whole ? (uint64_t)integer : tmill__real_bits(real));
}

static tmill_status produce_definitions(const tmill__arrow_producer *producer, tmill_error *err) {
    const tmill__defs *defs = &producer->run->selection->trace->defs;
    tmill__arrow_table table = tmill__arrow_table_make(producer, tmill__definitions_table.schema);
    for (size_t place = 0; place < defs->list.count; place++) {
        const tmill__record *record = &tmill__definitions[defs->list.at[place].kind];
        for (tmill__fields at = tmill__fields_of(record, tmill__defs_at(defs, place)); tmill__next_field(&at);) {
            if (at.field->meaning == TMILL_IS_LEGACY) continue;
            tmill__cell cells[] = {tmill__cell_of(place),
                                   tmill__cell_of(tmill__word_text(&table.texts, record->name)),
                                   tmill__cell_of(tmill__word_text(&table.texts, at.field->name)),
                                   TMILL_NULL,
                                   TMILL_NULL,
                                   TMILL_NULL};
            describe_field(&table.texts, &at, &cells[3]);
            tmill__rows_add(&table.rows, cells);
        }
    }
    return tmill__arrow_table_end(&table, TMILL_OK, err);
}

static tmill_status produce_processes(const tmill__arrow_producer *producer, tmill_error *err) {
    const tmill__selection *selection = producer->run->selection;
    tmill__arrow_table table = tmill__arrow_table_make(producer, tmill__processes_table.schema);
    tmill__processes processes = {0};
    table.rows.failed = !tmill__processes_find(&processes, selection->trace);
    for (size_t i = 0; !table.rows.failed && i < selection->locations.count; i++) {
        const tmill__location *location = selection->locations.at[i];
        const uint32_t process = processes.of[location->index];
        tmill__rows_add(&table.rows, (tmill__cell[]){tmill__cell_of(location->id), tmill__cell_of(process),
                                                     tmill__cell_32(processes.list.at[process].rank),
                                                     tmill__cell_of(tmill__main_thread(&processes, process)->id)});
    }
    tmill__processes_free(&processes);
    return tmill__arrow_table_end(&table, TMILL_OK, err);
}

const tmill__api_table tmill__definitions_table = {
    {"definitions", definition_columns, TMILL_COUNT(definition_columns), 0}, produce_definitions};
const tmill__api_table tmill__processes_table = {{"processes", process_columns, TMILL_COUNT(process_columns), 0},
                                                 produce_processes};
