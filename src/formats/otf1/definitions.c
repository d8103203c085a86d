/* Translates OTF 1's definitions into the model's. Each line is also kept as it is, so that it can be written again. */
#include "formats/otf1/input.h"
#include "formats/otf1/model.h"

#include <stdio.h>

uint32_t tmill__otf1_unused_id(const otf1_model *model, otf1_type space, uint32_t *last) {
    do ++*last;
    while (tmill__map_get(&model->archive->defined[space], *last) != TMILL_ABSENT);
    return *last;
}

bool tmill__otf1_next_defining(const otf1_archive *archive, unsigned kind, size_t *line, otf1_record *record) {
    const tmill__map *defined = &archive->defined[tmill__otf1_syntax[kind].fields[0].type];
    while (*line < archive->lines.count) {
        if (archive->lines.at[(*line)++].kind != kind) continue;
        tmill__otf1_line(archive, *line - 1, record);
        if (tmill__map_get(defined, record->value[0]) == *line - 1) return true;
    }
    return false;
}

static uint64_t string_of(otf1_model *model, const otf1_record *record, unsigned field) {
    return tmill__define_sized_string(&model->builder, record->text[field], record->value[field]);
}

/* The name of a function group, counter group, file group or source file. */
static uint64_t name_of(otf1_model *model, otf1_type space, uint64_t id) {
    otf1_record record;
    if (model->defs->failed || !tmill__otf1_find(model->archive, space, id, &record)) return TMILL_NONE32;
    model->name_bytes += record.value[1];
    if (model->name_bytes > model->defs->most_bytes) tmill__defs_refuse(model->defs, TMILL_TOO_MUCH_HELD);
    return string_of(model, &record, 1);
}

static const char *text_of(const otf1_model *model, uint64_t string) {
    const char *text = tmill__defs_string(model->defs, string);
    return text ? text : "";
}

static void add_archive_and_clock(otf1_model *model) {
    const otf1_archive *archive = model->archive;
    tmill__defs *defs = model->defs;
    tmill__buffer comments = {0};
    uint64_t empty = tmill__defs_add_text(defs, "", 0);
    tmill__def_archive about = {empty, empty, empty, 0};
    uint64_t resolution = OTF1_DEFAULT_RESOLUTION, first = UINT64_MAX, last = 0;
    snprintf(archive->trace->version, sizeof archive->trace->version, "1");
    for (size_t line = 0; line < archive->lines.count; line++) {
        otf1_record record;
        const uint64_t *value = record.value;
        unsigned kind = archive->lines.at[line].kind;
        if (kind < OTF1_DEF_VERSION || kind > OTF1_DEF_TIME_RANGE) continue;
        tmill__otf1_line(archive, line, &record);
        if (kind == OTF1_DEF_VERSION)
            snprintf(archive->trace->version, sizeof archive->trace->version, "%u.%u.%u", (uint8_t)value[0],
                     (uint8_t)value[1], (uint8_t)value[2]);
        if (kind == OTF1_DEF_UNIQUE_ID) about.trace_id = value[0];
        if (kind == OTF1_DEF_CREATOR) about.creator = tmill__defs_add_text(defs, record.text[0], value[0]);
        if (kind == OTF1_DEF_COMMENT && comments.count) tmill__buffer_byte(&comments, '\n');
        if (kind == OTF1_DEF_COMMENT) tmill__buffer_add(&comments, record.text[0], value[0]);
        if (kind == OTF1_DEF_RESOLUTION && value[0]) resolution = value[0];
        if (kind == OTF1_DEF_TIME_RANGE) first = TMILL_MIN(first, value[0]), last = TMILL_MAX(last, value[1]);
    }
    if (first > last) first = last = 0;
    about.description = tmill__defs_add_text(defs, comments.at, comments.count);
    tmill__defs_add(defs, TMILL_DEF_ARCHIVE, &about);
    tmill__define_clock(&model->builder, resolution, first, last - first);
    defs->failed |= comments.failed;
    free(comments.at);
}

static void add_function(otf1_model *model, const otf1_record *record) {
    otf1_record source = {0};
    uint64_t name = string_of(model, record, 2), group = name_of(model, OTF1_FUNCTION_GROUP_ID, record->value[1]);
    bool placed = record->value[3] && tmill__otf1_find(model->archive, OTF1_SOURCE_ID, record->value[3], &source);
    tmill__def_region region = {.self = record->value[0],
                                .name = name,
                                .canonical_name = name,
                                .description = tmill__define_string(&model->builder, ""),
                                .source_file =
                                    placed ? name_of(model, OTF1_SOURCE_FILE_ID, source.value[1]) : TMILL_NONE32,
                                .begin_line_number = source.value[2]};
    tmill__otf1_classify(text_of(model, name), text_of(model, group), &region);
    tmill__defs_add(model->defs, TMILL_DEF_REGION, &region);
}

/* The model has no groups of counters, so the name of a counter's group becomes its description. */
static void add_counter(otf1_model *model, const otf1_record *record) {
    uint64_t id = record->value[0];
    tmill__def_metric_member member = {.self = id, .name = string_of(model, record, 2), .base = TMILL_BASE_DECIMAL};
    member.description = name_of(model, OTF1_COUNTER_GROUP_ID, record->value[1]);
    member.unit = string_of(model, record, 4);
    if (!strncmp(text_of(model, member.name), "PAPI_", 5)) member.metric_type = TMILL_METRIC_TYPE_PAPI;
    tmill__otf1_describe_counter(record->value[3], &member);
    tmill__define_metric(&model->builder, member, TMILL_OCCURRENCE_SYNCHRONOUS_STRICT);
}

/* A file's group tells MPI's files from others. */
static void add_file(otf1_model *model, const otf1_record *record) {
    static const char *const paradigms[][2] = {{"POSIX", "POSIX I/O"}, {"MPI-IO", "MPI-IO"}};
    uint64_t id = record->value[0], name = string_of(model, record, 1);
    bool mpi = strstr(text_of(model, name_of(model, OTF1_FILE_GROUP_ID, record->value[2])), "MPI");
    for (unsigned i = 0; i <= mpi; i++) {
        if (tmill__defs_find(model->defs, TMILL_DEF_IO_PARADIGM, i)) continue;
        uint64_t key = tmill__define_string(&model->builder, paradigms[i][0]);
        uint64_t title = tmill__define_string(&model->builder, paradigms[i][1]);
        tmill__defs_add(model->defs, TMILL_DEF_IO_PARADIGM,
                        (uint64_t[]){i, key, title, i, i ? 0 : TMILL_IO_PARADIGM_FLAG_OS, 0});
    }
    tmill__defs_add(model->defs, TMILL_DEF_IO_REGULAR_FILE, (uint64_t[]){id, name, 0});
    tmill__defs_add(model->defs, TMILL_DEF_IO_HANDLE, (uint64_t[]){id, name, id, mpi, 0, TMILL_NONE32, TMILL_NONE32});
}

static void add_counterpart(otf1_model *model, const otf1_record *record) {
    tmill__defs *defs = model->defs;
    const uint64_t *value = record->value;
    uint64_t words[6] = {value[0]};
    switch (record->kind) {
    case OTF1_DEF_FUNCTION: add_function(model, record); break;
    case OTF1_DEF_COUNTER: add_counter(model, record); break;
    case OTF1_DEF_FILE: add_file(model, record); break;
    case OTF1_DEF_SOURCE:
        tmill__defs_add(defs, TMILL_DEF_SOURCE_CODE_LOCATION,
                        (uint64_t[]){value[0], name_of(model, OTF1_SOURCE_FILE_ID, value[1]), value[2]});
        break;
    case OTF1_DEF_KEY:
        words[1] = string_of(model, record, 2);
        words[2] = tmill__otf1_attribute_type(value[1]);
        words[3] = string_of(model, record, 3);
        if (words[2]) tmill__defs_add(defs, TMILL_DEF_ATTRIBUTE, words);
        break;
    case OTF1_DEF_MARKER: /* errors, warnings and hints are 1, 2 and 3 */
        words[1] = tmill__defs_add_text(defs, "OTF", 3);
        words[2] = tmill__defs_add_text(defs, record->text[1], value[1]);
        words[3] = value[2] && value[2] <= 3 ? TMILL_SEVERITY_HIGH + 1 - value[2] : TMILL_SEVERITY_NONE;
        tmill__defs_add(defs, TMILL_DEF_MARKER_DEFINITION, words);
        break;
    case OTF1_MARKER:
        tmill__defs_add(defs, TMILL_DEF_MARKER,
                        (uint64_t[]){value[1], 0, value[0],
                                     value[2] ? TMILL_MARKER_SCOPE_LOCATION : TMILL_MARKER_SCOPE_GLOBAL, value[2],
                                     tmill__defs_add_text(defs, record->text[3], value[3])});
        break;
    default: break;
    }
    defs->failed |= !tmill__otf1_learn(&model->codes, record);
}

static void add_function_groups(otf1_model *model) {
    tmill__words pairs = {0}; /* group << 32 | function */
    otf1_record record;
    for (size_t line = 0; tmill__otf1_next_defining(model->archive, OTF1_DEF_FUNCTION, &line, &record);)
        model->defs->failed |= !TMILL_PUSH(pairs, record.value[1] << 32 | record.value[0]);
    if (pairs.count) qsort(pairs.at, pairs.count, sizeof *pairs.at, tmill__by_unsigned);
    for (size_t i = 0; i < pairs.count; i++) {
        tmill__add_member(&model->builder, (uint32_t)pairs.at[i]);
        if (i + 1 < pairs.count && pairs.at[i + 1] >> 32 == pairs.at[i] >> 32) continue;
        tmill__def_group group = {.self = tmill__otf1_unused_id(model, OTF1_GROUP_ID, &model->last_group),
                                  .name = name_of(model, OTF1_FUNCTION_GROUP_ID, pairs.at[i] >> 32),
                                  .group_type = TMILL_GROUP_TYPE_REGIONS};
        tmill__define_group(&model->builder, group);
    }
    free(pairs.at);
}

static void add_extras(otf1_model *model) {
    uint32_t last = 0xffff; /* far from the keys that a trace may use without defining them */
    for (unsigned i = 0; i < OTF1_EXTRAS; i++) {
        uint64_t name = tmill__define_string(&model->builder, tmill__otf1_extra_names[i]);
        uint64_t type = i == OTF1_EXTRA_SOURCE ? TMILL_VALUE_TYPE_SOURCE_CODE_LOCATION : TMILL_VALUE_TYPE_UINT64;
        model->extras[i] = tmill__otf1_unused_id(model, OTF1_KEY_ID, &last);
        tmill__defs_add(model->defs, TMILL_DEF_ATTRIBUTE,
                        (uint64_t[]){model->extras[i], name, type, tmill__define_string(&model->builder, "")});
    }
}

/* Returns the TEXT field of a record's line. */
static uint64_t keep_line(tmill__defs *defs, const otf1_record *record) {
    uint64_t field = defs->text.count;
    tmill__otf1_add(&defs->text, record, false);
    defs->failed |= defs->text.failed;
    if (!defs->text.failed) defs->text.at[defs->text.count - 1] = '\0';
    return field;
}

static bool is_mapped(const otf1_record *record) {
    unsigned kind = record->kind;
    return !otf1_is_key(kind) && kind != OTF1_DEF_SUBSTITUTES && kind != OTF1_DEF_COUNTER_SCOPE &&
           kind != OTF1_DEF_SAMPLE_POINT && (kind != OTF1_DEF_KEY || tmill__otf1_attribute_type(record->value[1]));
}

bool tmill__otf1_build_model(otf1_archive *archive) {
    otf1_model *model = archive->model = calloc(1, sizeof *model);
    tmill__defs *defs = &archive->trace->defs;
    otf1_record record = {.kind = OTF1_DEF_RESOLUTION, .value = {OTF1_DEFAULT_RESOLUTION}};
    if (!model) return false;
    *model = (otf1_model){.archive = archive, .defs = defs, .builder.defs = defs};
    add_archive_and_clock(model);
    tmill__otf1_add_processes(model);
    add_extras(model);
    /* Writers know an OTF 1 trace by its lines, so there is always one. */
    if (!archive->lines.count)
        tmill__defs_add(defs, TMILL_DEF_OTF1_DEFINITION, (uint64_t[]){true, keep_line(defs, &record)});
    for (size_t line = 0; line < archive->lines.count && !defs->failed; line++) {
        if (archive->lines.at[line].repeated) continue;
        tmill__otf1_line(archive, line, &record);
        const tmill__map *defined =
            otf1_defines_id(record.kind) ? &archive->defined[tmill__otf1_syntax[record.kind].fields[0].type] : NULL;
        if (!defined || tmill__map_get(defined, record.value[0]) == line) add_counterpart(model, &record);
        tmill__defs_add(defs, TMILL_DEF_OTF1_DEFINITION, (uint64_t[]){is_mapped(&record), keep_line(defs, &record)});
    }
    add_function_groups(model);
    tmill__builder_free(&model->builder);
    return !defs->failed;
}

tmill_status tmill__otf1_add_summaries(otf1_archive *archive, tmill_error *err) {
    tmill__defs *defs = &archive->trace->defs;
    otf1_input in = {0};
    tmill_status status = TMILL_OK;
    for (otf1_file file = OTF1_SNAPSHOTS; file <= OTF1_STATISTICS; file++) {
        for (uint32_t stream = 1; status == TMILL_OK && stream < archive->streams.count; stream++) {
            status = tmill__otf1_open_file(&in, archive, stream, file, OTF1_WINDOW, err);
            while (status == TMILL_OK && !defs->failed && (status = otf1_next(&in, err)) == TMILL_OK && in.record.kind)
                tmill__defs_add(defs, file == OTF1_SNAPSHOTS ? TMILL_DEF_OTF1_SNAPSHOT : TMILL_DEF_OTF1_STATISTIC,
                                (uint64_t[]){in.time, in.process, keep_line(defs, &in.record)});
        }
    }
    tmill__otf1_close_input(&in);
    return status;
}

void tmill__otf1_free_model(otf1_model *model) {
    if (!model) return;
    tmill__otf1_free_codes(&model->codes);
    tmill__id_map_free(&model->place_of);
    tmill__map_free(&model->ranks);
    free(model->processes.at);
    free(model);
}
