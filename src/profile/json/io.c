#include "profile/json/parts.h"

#include "model/names.h"
#include "profile/json/accumulators.h"

enum { MODES, PARENT, PARADIGMS }; /* a file's values: the parent is its row plus 1, and paradigms take four words */
enum { DEEPEST_PARENT = 32 };

static void add_operations(tmill__json *json, const tmill__profile *profile) {
    static const char *const names[] = {"Bytes", "Count", "MetaOperationTime", "TransferOperationTime", NULL};
    tmill__named_sums accumulators = {0};
    for (unsigned paradigm = 0; paradigm < TMILL_IO_PARADIGMS; paradigm++) {
        const tmill__io_totals *io = &profile->io[paradigm];
        tmill__spare spare;
        if (!io->count) continue;
        uint64_t *row = tmill__accumulator_row(
            &accumulators, tmill__trace_name(profile->trace, TMILL_IS_IO_PARADIGM, paradigm, spare));
        row[0] += io->bytes;
        row[1] += io->count;
        row[2] += io->meta_time;
        row[3] += io->transfer_time;
    }
    tmill__accumulators_sort(&accumulators);
    tmill__add_sums(json, "IOOperations", &accumulators, 0, names, true);
    tmill__accumulators_end(&accumulators, json);
}

static uint64_t *file_row(tmill__named_sums *files, tmill__trace *trace, const tmill__def_io_handle *handle) {
    tmill__spare spare;
    bool named = tmill__defs_place(&trace->defs, TMILL_IS_IO_FILE, handle->file) != TMILL_ABSENT;
    return tmill__accumulator_row(files, tmill__trace_name(trace, named ? TMILL_IS_IO_FILE : TMILL_IS_IO_HANDLE,
                                                           named ? handle->file : handle->self, spare));
}

static uint32_t row_number(const uint64_t *row) {
    return ((const tmill__sums *)((const char *)row - offsetof(tmill__sums, values)))->name;
}

static void gather_files(tmill__named_sums *files, const tmill__profile *profile) {
    const tmill__defs *defs = &profile->trace->defs;
    const tmill__def_io_handle *handle = NULL;
    const tmill__def_io_pre_created_handle_state *state = NULL;
    for (size_t next = 0; (handle = tmill__defs_next_distinct(defs, TMILL_DEF_IO_HANDLE, &next));) {
        const tmill__def_io_handle *parent = tmill__defs_find(defs, TMILL_DEF_IO_HANDLE, handle->parent);
        uint32_t parent_row = row_number(file_row(files, profile->trace, parent ? parent : handle));
        uint32_t modes = tmill__map_get(&profile->access, handle->self);
        uint64_t *row = file_row(files, profile->trace, handle);
        row[MODES] |= modes == TMILL_ABSENT ? 0 : modes;
        row[PARADIGMS + handle->io_paradigm / 64 % 4] |= 1ULL << handle->io_paradigm % 64;
        if (!row[PARENT] && parent_row != row_number(row)) row[PARENT] = parent_row + 1;
    }
    for (size_t next = 0; (state = tmill__defs_next(defs, TMILL_DEF_IO_PRE_CREATED_HANDLE_STATE, &next));)
        if ((handle = tmill__defs_find(defs, TMILL_DEF_IO_HANDLE, state->io_handle)))
            file_row(files, profile->trace, handle)[MODES] |= tmill__access_bits(state->mode);
}

/* All of a file's keys but its parent. */
static void add_file(tmill__json *json, const tmill__profile *profile, const tmill__pool *names,
                     const tmill__sums *file) {
    tmill__named_sums paradigms = {0};
    char modes[5] = "", *next = modes;
    for (unsigned paradigm = 0; paradigm < TMILL_IO_PARADIGMS; paradigm++) {
        tmill__spare spare;
        if (file->values[PARADIGMS + paradigm / 64] >> paradigm % 64 & 1)
            tmill__accumulator_row(&paradigms,
                                   tmill__trace_name(profile->trace, TMILL_IS_IO_PARADIGM, paradigm, spare));
    }
    tmill__accumulators_sort(&paradigms);
    for (unsigned bit = 0; bit < 4; bit++)
        if (file->values[MODES] >> bit & 1) *next++ = "RSWX"[bit];
    tmill__json_text(json, "FileName", tmill__pool_text(names, file->name));
    tmill__json_open(json, "IoParadigm", '[');
    for (size_t i = 0; i < paradigms.rows.count; i++)
        tmill__json_text(json, NULL, tmill__pool_text(&paradigms.names, paradigms.rows.at[i].name));
    tmill__json_close(json, ']');
    tmill__json_text(json, "AccessModes", modes);
    tmill__accumulators_end(&paradigms, json);
}

static void add_lineage(tmill__json *json, const tmill__profile *profile, const tmill__named_sums *files,
                        const uint32_t *places, size_t place) {
    size_t ancestors[DEEPEST_PARENT + 1], depth = 0;
    for (bool more = true; more;) {
        const tmill__sums *file = &files->rows.at[ancestors[depth++] = place];
        tmill__json_open(json, depth > 1 ? "ParentFile" : NULL, '{');
        add_file(json, profile, &files->names, file);
        more = file->values[PARENT] && depth <= DEEPEST_PARENT;
        if (more) place = places[file->values[PARENT] - 1];
        for (size_t i = 0; i < depth; i++) more &= ancestors[i] != place; /* merging by name can close a loop */
    }
    tmill__json_null(json, "ParentFile");
    while (depth--) tmill__json_close(json, '}');
}

void tmill__add_io_json(tmill__json *json, const tmill__profile *profile) {
    tmill__named_sums files = {0};
    add_operations(json, profile);
    gather_files(&files, profile);
    tmill__accumulators_sort(&files);
    uint32_t *places = files.scratch.failed ? NULL : calloc(files.rows.count + 1, sizeof *places);
    for (uint32_t i = 0; places && i < files.rows.count; i++) places[files.rows.at[i].name] = i;
    tmill__json_open(json, "Files", '[');
    for (size_t i = 0; places && i < files.rows.count; i++) add_lineage(json, profile, &files, places, i);
    tmill__json_close(json, ']');
    files.scratch.failed = !places;
    free(places);
    tmill__accumulators_end(&files, json);
}
