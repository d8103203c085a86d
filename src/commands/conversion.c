#include "commands/conversion.h"

#include "settings/values.h"

#define OPTION(name) (1 << TMILL_CONVERT_##name)
#define REFUSE(...) tmill__fail(err, TMILL_ERR_ARGUMENT, NULL, TMILL_NO_OFFSET, __VA_ARGS__)

const char *const tmill__conversion_options[TMILL_CONVERT_OPTIONS] = {
    [TMILL_SET_MAX_ERROR] = "max-error=",
    [TMILL_SET_COMPRESSION] = "compression=",
    [TMILL_SET_ZSTD_LEVEL] = "zstd-level=",
    [TMILL_SET_ENCODING] = "encoding=",
    [TMILL_SET_MAX_LOOP_LENGTH] = "max-loop-length=",
    [TMILL_CONVERT_CONFIG] = "config=",
    [TMILL_CONVERT_TO] = "to=",
    [TMILL_CONVERT_LAYOUT] = "layout=",
    [TMILL_CONVERT_TIME_UNIT] = "time-unit=",
    [TMILL_CONVERT_WITH_IDS] = "with-ids",
    [TMILL_CONVERT_WITH_MATCHES] = "with-matches",
    [TMILL_CONVERT_LONG_FORM] = "long-form",
    [TMILL_CONVERT_ZLIB_LEVEL] = "zlib-level=",
    [TMILL_CONVERT_BINARY] = "binary",
};

enum { PARQUET, CSV, SQLITE, TMILL, OTF2, OTF1, VTF3, PERFETTO, NVPROF, UNKNOWN };
enum {
    FOR_ALL = OPTION(OUTPUT) | OPTION(TO),
    FOR_TABLES = FOR_ALL | OPTION(TIME_UNIT) | OPTION(WITH_IDS) | OPTION(WITH_MATCHES),
    FOR_FOLDERS = FOR_TABLES | OPTION(LAYOUT) | 1 << TMILL_SET_COMPRESSION,
    FOR_TMILL = FOR_ALL | (OPTION(OUTPUT) - 1)
};

static const struct {
    const char *name, *extensions[3];
    unsigned options;           /* a bit for each that applies */
    tmill__trace_writer *write; /* NULL for tables */
} formats[UNKNOWN] = {
    [PARQUET] = {"parquet", {".parquet"}, FOR_FOLDERS, NULL},
    [CSV] = {"csv", {".csv"}, FOR_FOLDERS, NULL},
    [SQLITE] = {"sqlite", {".sqlite", ".sqlite3", ".db"}, FOR_TABLES, NULL},
    [TMILL] = {"tmill", {".tmill"}, FOR_TMILL, tmill__write_tmill},
    [OTF2] = {"otf2", {".otf2"}, FOR_ALL, tmill__write_otf2},
    [OTF1] = {"otf", {".otf"}, FOR_ALL | OPTION(LONG_FORM) | OPTION(ZLIB_LEVEL), tmill__write_otf1},
    [VTF3] = {"vtf3", {".vtf", ".vtf3", ".vpt"}, FOR_ALL | OPTION(BINARY), tmill__write_vtf3},
    [PERFETTO] = {"perfetto", {".pftrace", ".perfetto-trace", ".json"}, FOR_ALL, tmill__write_perfetto},
    [NVPROF] = {"nvprof", {".nvprof"}, FOR_ALL, tmill__write_nvprof},
};

static unsigned format_by_extension(const char *path) {
    for (unsigned format = 0; format < UNKNOWN; format++)
        for (size_t i = 0; i < TMILL_COUNT(formats->extensions) && formats[format].extensions[i]; i++)
            if (tmill__ends_with(path, formats[format].extensions[i])) return format;
    return UNKNOWN;
}

static tmill_status choose(const char *option, const char *text, const char *choices, unsigned *out, tmill_error *err) {
    if (!text || tmill__parse_choice(text, choices, out)) return TMILL_OK;
    return REFUSE("%s takes %s, not \"%s\"", option, choices, text);
}

tmill_status tmill__table_choices(const char *compression, const char *time_unit, tmill__table_options *options,
                                  tmill_error *err) {
    unsigned zstd = 0, seconds = options->csv;
    tmill_status status = choose("--compression", compression, "none|zstd", &zstd, err);
    if (status == TMILL_OK) status = choose("--time-unit", time_unit, "ns|s", &seconds, err);
    options->zstd = zstd;
    options->seconds = seconds;
    if (status == TMILL_OK && zstd && options->csv) return REFUSE("--compression is for Parquet");
    return status;
}

static tmill_status prepare_tables(tmill__conversion *out, const char *const *given, bool force, tmill_error *err) {
    unsigned by_thread = 0;
    tmill_status status = choose("--layout", given[TMILL_CONVERT_LAYOUT], "tables|threads", &by_thread, err);
    if (status != TMILL_OK) return status;
    for (unsigned i = TMILL_CONVERT_WITH_IDS; by_thread && i <= TMILL_CONVERT_WITH_MATCHES; i++)
        if (given[i]) return REFUSE("--%s is for --layout tables", tmill__conversion_options[i]);
    out->by_thread = by_thread;
    out->tables = (tmill__table_options){.folder = given[TMILL_CONVERT_OUTPUT],
                                         .force = force,
                                         .csv = out->format == CSV,
                                         .with_ids = given[TMILL_CONVERT_WITH_IDS] != NULL,
                                         .with_matches = given[TMILL_CONVERT_WITH_MATCHES] != NULL};
    return tmill__table_choices(given[TMILL_SET_COMPRESSION], given[TMILL_CONVERT_TIME_UNIT], &out->tables, err);
}

static tmill_status prepare_trace(tmill__conversion *out, const char *const *given, bool force, tmill_error *err) {
    const char *zlib_level = given[TMILL_CONVERT_ZLIB_LEVEL];
    uint64_t level = 0;
    if (zlib_level && !tmill__parse_number(zlib_level, 0, 9, &level))
        return REFUSE("--zlib-level takes a whole number from 0 to 9, not \"%s\"", zlib_level);
    out->has_settings = out->format == TMILL;
    out->writing = (tmill__write_options){.path = given[TMILL_CONVERT_OUTPUT],
                                          .force = force,
                                          .settings = TMILL_DEFAULT_SETTINGS,
                                          .long_form = given[TMILL_CONVERT_LONG_FORM] != NULL,
                                          .zlib_level = (int)level,
                                          .binary = given[TMILL_CONVERT_BINARY] != NULL};
    return TMILL_OK;
}

static bool is_folder(unsigned format) { return format == PARQUET || format == CSV; }

static tmill_status check_file_name(unsigned format, const char *path, tmill_error *err) {
    if (tmill__ends_with(path, "/"))
        return REFUSE("-o takes the name of a file, such as %strace%s", path, formats[format].extensions[0]);
    if (format == OTF2 && !tmill__ends_with(path, ".otf2"))
        return REFUSE("-o takes the anchor file, such as out/traces.otf2");
    if (format == OTF1 && !tmill__ends_with(path, ".otf"))
        return REFUSE("-o takes the master file, such as out/trace.otf");
    return TMILL_OK;
}

tmill_status tmill__conversion_prepare(tmill__conversion *out, const char *const *given, bool force, tmill_error *err) {
    const char *path = given[TMILL_CONVERT_OUTPUT];
    if (!path || !*path) return REFUSE("say where to write, with -o OUT");
    *out = (tmill__conversion){.format = format_by_extension(path)};
    tmill_status status = choose("--to", given[TMILL_CONVERT_TO], TMILL_CONVERT_FORMATS, &out->format, err);
    if (status != TMILL_OK) return status;
    if (out->format == UNKNOWN) return REFUSE("say what to write, with --to " TMILL_CONVERT_FORMATS);
    for (unsigned i = 0; i < TMILL_CONVERT_OPTIONS; i++) {
        const char *name = tmill__conversion_options[i];
        if (name && given[i] && !(formats[out->format].options >> i & 1))
            return REFUSE("--%.*s does not apply to %s", (int)strcspn(name, "="), name, formats[out->format].name);
    }
    status = (formats[out->format].write ? prepare_trace : prepare_tables)(out, given, force, err);
    return status != TMILL_OK || is_folder(out->format) ? status : check_file_name(out->format, path, err);
}

tmill_status tmill__convert(const tmill__run *run, const tmill__conversion *conversion, tmill_error *err) {
    if (is_folder(conversion->format))
        return (conversion->by_thread ? tmill__write_thread_tables : tmill__write_tables)(run, &conversion->tables,
                                                                                          err);
    tmill__run alone = *run; /* the first rank writes a file or an archive */
    tmill_status status = TMILL_OK;
    alone.rank_group = NULL;
    if (tmill__is_leader(run->rank_group))
        status = conversion->format == SQLITE ? tmill__write_sqlite(&alone, &conversion->tables, err)
                                              : formats[conversion->format].write(&alone, &conversion->writing, err);
    return tmill__ranks_agree(run->rank_group, status, err);
}
