/* Writes the records that come before the first event. */
#include "formats/vtf3/conversion.h"

#include "engine/copy_notes.h"
#include "model/names.h"

static void define(tmill__vtf_conversion *all, unsigned type, const int32_t *numbers, size_t count, const char *text) {
    tmill__vtf_add(all, &(tmill__vtf_record){.type = type, .numbers = numbers, .count = count, .text = text});
}

static void add_tokens(tmill__vtf_conversion *all, unsigned type, const tmill__pool *names) {
    for (uint32_t i = 0; i < tmill__pool_count(names); i++)
        define(all, type, &(int32_t){(int32_t)i + 1}, 1, tmill__pool_text(names, i));
}

/* Each line of the trace's description is a comment, and so is each note on what the copy covers. */
static void add_comments(tmill__vtf_conversion *all) {
    const tmill__defs *defs = &all->catalog.trace->defs;
    const tmill__def_archive *archive = tmill__defs_next(defs, TMILL_DEF_ARCHIVE, &(size_t){0});
    char *description = strdup(archive ? tmill__defs_text(defs, archive->description) : ""), *rest = NULL;
    all->catalog.failed |= !description;
    for (char *line = description ? strtok_r(description, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest))
        define(all, VTF_COMMENT, NULL, 0, line);
    free(description);
    tmill__pool notes = {0};
    all->catalog.failed |= !tmill__notes_as_comments(all->run, &notes);
    for (uint32_t i = 0; i < tmill__pool_count(&notes); i++)
        define(all, VTF_COMMENT, NULL, 0, tmill__pool_text(&notes, i));
    tmill__pool_free(&notes);
}

static void add_cpus(tmill__vtf_conversion *all) {
    tmill__vtf_catalog *catalog = &all->catalog;
    tmill__buffer name = {0};
    define(all, VTF_CPU_COUNTS, (int32_t[]){1, (int32_t)catalog->by_cpu.count}, 2, NULL);
    for (size_t cpu = 0; cpu < catalog->by_cpu.count; cpu++) {
        name.count = 0;
        tmill__vtf_cpu_name(catalog, catalog->by_cpu.at[cpu], &name);
        if (name.count) define(all, VTF_CPU_NAME, &(int32_t){(int32_t)cpu}, 1, tmill__buffer_string(&name));
    }
    catalog->failed |= name.failed;
    free(name.at);
}

/* Fills in a symbol's numbers, and says how many there are. */
static size_t symbol_numbers(tmill__vtf_catalog *catalog, const tmill__vtf_symbol *symbol, int32_t numbers[4]) {
    const tmill__def_region *region = tmill__defs_find(&catalog->trace->defs, TMILL_DEF_REGION, symbol->region);
    numbers[0] = symbol->activity;
    numbers[1] = symbol->number;
    return 2 + (region ? tmill__vtf_source(catalog, region->source_file, region->begin_line_number, numbers + 2) : 0);
}

static void add_symbols(tmill__vtf_conversion *all) {
    tmill__vtf_catalog *catalog = &all->catalog;
    int32_t numbers[4];
    tmill__spare spare;
    for (size_t i = 0; i < catalog->symbols.count; i++) symbol_numbers(catalog, &catalog->symbols.at[i], numbers);
    add_tokens(all, VTF_SOURCE_FILE, &catalog->files);
    add_tokens(all, VTF_ACTIVITY, &catalog->activities);
    for (size_t i = 0; i < catalog->symbols.count; i++) {
        const tmill__vtf_symbol *symbol = &catalog->symbols.at[i];
        define(all, VTF_SYMBOL, numbers, symbol_numbers(catalog, symbol, numbers),
               tmill__trace_name(catalog->trace, TMILL_IS_REGION, symbol->region, spare));
    }
}

static void add_names(tmill__vtf_conversion *all, unsigned type) {
    for (size_t i = 0; i < all->catalog.names.count; i++) {
        const tmill__vtf_name *name = &all->catalog.names.at[i];
        if (name->type == type)
            define(all, type, (int32_t[]){name->token, VTF_NO_COMMUNICATOR}, type == VTF_IO_FILE ? 2 : 1,
                   tmill__pool_text(&all->catalog.texts, name->text));
    }
}

void tmill__vtf_add_definitions(tmill__vtf_conversion *all) {
    const tmill__vtf_numbers *communicators = &all->catalog.communicator_records;
    define(all, VTF_VERSION, &(int32_t){1}, 1, NULL);
    define(all, VTF_CREATOR, NULL, 0, "otf2vtf3");
    tmill__vtf_add(all, &(tmill__vtf_record){VTF_CLOCK_PERIOD, .duration = all->catalog.trace->clock.resolution});
    add_cpus(all);
    add_symbols(all);
    for (size_t at = 0, count = 0; at < communicators->count; at += count) {
        count = 3 + 3 * (size_t)communicators->at[at + 2];
        define(all, VTF_COMMUNICATOR, communicators->at + at, count, NULL);
    }
    add_names(all, VTF_OPERATION_NAME);
    add_names(all, VTF_IO_FILE);
    add_comments(all);
}
