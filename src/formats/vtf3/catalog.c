/* Numbering activities, files and operations. Functions keep their ids. */
#include "formats/vtf3/conversion.h"

#include "model/classify.h"
#include "model/names.h"

static uint32_t add_to(tmill__vtf_catalog *catalog, tmill__pool *pool, const char *text, size_t size) {
    uint32_t number = tmill__pool_add(pool, text, size);
    catalog->failed |= number == TMILL_ABSENT;
    return catalog->failed ? 0 : number;
}

static int32_t token_of(tmill__vtf_catalog *catalog, tmill__pool *names, const char *name) {
    return (int32_t)add_to(catalog, names, name, strlen(name)) + 1;
}

static int32_t name_token(tmill__vtf_catalog *catalog, unsigned type, uint32_t token, const char *text, size_t size) {
    if (tmill__map_get(&catalog->named, (uint64_t)type << 32 | token) == TMILL_ABSENT) {
        tmill__vtf_name name = {type, (int32_t)token, add_to(catalog, &catalog->texts, text, size)};
        catalog->failed |=
            !tmill__map_put(&catalog->named, (uint64_t)type << 32 | token, 0) || !TMILL_PUSH(catalog->names, name);
    }
    return (int32_t)token;
}

static int32_t add_name(tmill__vtf_catalog *catalog, unsigned type, uint32_t token, const char *text) {
    return name_token(catalog, type, token, text, strlen(text));
}

/* The name of the region's group, or else of what it counts as. */
static const char *activity_name(const tmill__vtf_catalog *catalog, uint32_t region) {
    static const char *const by_category[TMILL_CATEGORIES] = {"Application",   "MPI", "OpenMP",     "Threads",
                                                              "Communication", "I/O", "Application"};
    const tmill__defs *defs = &catalog->trace->defs;
    uint32_t group = tmill__map_get(&catalog->group_of, region);
    const char *name = group == TMILL_ABSENT ? NULL : tmill__stored_name(defs, TMILL_IS_GROUP, group);
    if (name && *name && strcmp(name, "NOACT") != 0) return name;
    return by_category[tmill__classify_region(defs, region).category];
}

/* An id that is too large becomes a negative number. */
tmill__vtf_symbol tmill__vtf_symbol_of(tmill__vtf_catalog *catalog, uint32_t region) {
    uint32_t place = tmill__id_map_get(&catalog->symbol_of, region);
    if (place != TMILL_ABSENT) return catalog->symbols.at[place];
    place = (uint32_t)catalog->symbols.count;
    tmill__vtf_symbol symbol = {region, token_of(catalog, &catalog->activities, activity_name(catalog, region)),
                                (int32_t)(region <= INT32_MAX ? region : ~(place + 1))};
    catalog->failed |= !TMILL_PUSH(catalog->symbols, symbol) || !tmill__id_map_put(&catalog->symbol_of, region, place);
    return symbol;
}

size_t tmill__vtf_source(tmill__vtf_catalog *catalog, uint64_t file_name, uint64_t line, int32_t source[2]) {
    const char *file = tmill__defs_string(&catalog->trace->defs, file_name);
    if (!file || !*file) return 0;
    source[0] = token_of(catalog, &catalog->files, file);
    source[1] = line > INT32_MAX ? 0 : (int32_t)line;
    return 2;
}

int32_t tmill__vtf_operation(tmill__vtf_catalog *catalog, const tmill__event *end, uint64_t otf1_id) {
    tmill__spare name;
    unsigned code = (unsigned)end->words[0] % OTF1_NON_BLOCKING +
                    (end->kind == TMILL_EV_MPI_COLLECTIVE_END ? 0U : OTF1_NON_BLOCKING);
    uint32_t token = catalog->otf1.native ? catalog->otf1.codes.usual[code].id : code + 1;
    tmill__otf1_name_collective(code, name);
    return add_name(catalog, VTF_OPERATION_NAME, otf1_id == TMILL_NONE64 ? token : (uint32_t)otf1_id, name);
}

static int32_t add_file(tmill__vtf_catalog *catalog, uint64_t file) {
    tmill__spare spare;
    uint32_t token = (uint32_t)file - catalog->otf1.native; /* OTF 1 counts files from 1 */
    catalog->free_file = TMILL_MAX(catalog->free_file, token + 1);
    return add_name(catalog, VTF_IO_FILE, token, tmill__trace_name(catalog->trace, TMILL_IS_IO_FILE, file, spare));
}

int32_t tmill__vtf_io_file(tmill__vtf_catalog *catalog, uint64_t handle) {
    const tmill__defs *defs = &catalog->trace->defs;
    const tmill__def_io_handle *def = tmill__defs_find(defs, TMILL_DEF_IO_HANDLE, handle);
    tmill__spare spare;
    if (def && tmill__defs_place(defs, TMILL_IS_IO_FILE, def->file) != TMILL_ABSENT)
        return add_file(catalog, def->file);
    uint32_t token = tmill__map_get(&catalog->unfiled, handle);
    if (token != TMILL_ABSENT) return (int32_t)token;
    token = catalog->free_file++ & INT32_MAX;
    catalog->failed |= !tmill__map_put(&catalog->unfiled, handle, token);
    return add_name(catalog, VTF_IO_FILE, token, tmill__trace_name(catalog->trace, TMILL_IS_IO_HANDLE, handle, spare));
}

/* What OTF 1 says and the model does not: parents, and the ids and names of collectives. */
static void learn_otf1(tmill__vtf_catalog *catalog) {
    const tmill__defs *defs = &catalog->trace->defs;
    const tmill__def_otf1_definition *kept = NULL;
    otf1_record line;
    bool ok = tmill__otf1_find_origin(&catalog->otf1, defs);
    for (size_t next = 0; ok && (kept = tmill__defs_next(defs, TMILL_DEF_OTF1_DEFINITION, &next));) {
        if (!tmill__otf1_parse_kept(defs, kept->text, &line)) continue;
        uint32_t id = (uint32_t)line.value[0];
        if (line.kind == OTF1_DEF_COLLECTIVE) name_token(catalog, VTF_OPERATION_NAME, id, line.text[1], line.value[1]);
        if (line.kind != OTF1_DEF_PROCESS) continue;
        ok = TMILL_PUSH(catalog->processes, (tmill__vtf_process){id, (uint32_t)line.value[2]});
        if (ok && line.value[1] && tmill__map_get(&catalog->process_names, id) == TMILL_ABSENT)
            ok = tmill__map_put(&catalog->process_names, id,
                                add_to(catalog, &catalog->texts, line.text[1], line.value[1]));
    }
    catalog->failed |= !ok;
}

void tmill__vtf_catalog_start(tmill__vtf_catalog *catalog, tmill__trace *trace) {
    const tmill__defs *defs = &trace->defs;
    const tmill__def_group *group = NULL;
    catalog->trace = trace;
    learn_otf1(catalog);
    tmill__vtf_number_cpus(catalog);
    for (size_t next = 0; (group = tmill__defs_next_distinct(defs, TMILL_DEF_GROUP, &next));)
        for (uint64_t i = 0; group->group_type == TMILL_GROUP_TYPE_REGIONS && i < group->count; i++)
            if (tmill__map_get(&catalog->group_of, group->items[i]) == TMILL_ABSENT && group->self != TMILL_NONE32)
                catalog->failed |= !tmill__map_put(&catalog->group_of, group->items[i], (uint32_t)group->self);
    for (size_t place = 0; !catalog->failed && place < defs->list.count; place++) {
        uint64_t id = *(const uint64_t *)tmill__defs_at(defs, place);
        switch (defs->list.at[place].kind) {
        case TMILL_DEF_REGION: tmill__vtf_symbol_of(catalog, (uint32_t)id); break;
        case TMILL_DEF_IO_REGULAR_FILE:
        case TMILL_DEF_IO_DIRECTORY: add_file(catalog, id); break;
        case TMILL_DEF_COMM:
        case TMILL_DEF_INTER_COMM: tmill__vtf_add_communicator(catalog, id); break;
        default: break;
        }
    }
}

void tmill__vtf_catalog_free(tmill__vtf_catalog *catalog) {
    tmill__id_map_free(&catalog->symbol_of);
    tmill__map_free(&catalog->group_of);
    tmill__map_free(&catalog->communicators);
    tmill__map_free(&catalog->named);
    tmill__map_free(&catalog->unfiled);
    tmill__pool_free(&catalog->activities);
    tmill__pool_free(&catalog->files);
    tmill__pool_free(&catalog->texts);
    free(catalog->communicator_records.at);
    tmill__otf1_free_origin(&catalog->otf1);
    tmill__map_free(&catalog->process_names);
    free(catalog->processes.at);
    free(catalog->cpus);
    free(catalog->by_cpu.at);
    free(catalog->symbols.at);
    free(catalog->names.at);
}
