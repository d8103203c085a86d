/* Reads the definitions and markers of all streams into one list of lines. Any stream may define ids of its own, so two
 * may use one id. If their lines are equal, the later is marked as repeated. If they differ, the later gets a new id,
 * which applies to all records of its stream. The spaces of ids are settled in the order of otf1_type, so that a line's
 * references are final before it is compared. */
#include "formats/otf1/input.h"

void tmill__otf1_stored_line(const otf1_archive *archive, size_t line, otf1_record *record) {
    otf1_why why;
    (void)tmill__otf1_parse(archive->text.at + archive->lines.at[line].text, record, why);
}

void tmill__otf1_apply_new_ids(const otf1_archive *archive, uint32_t stream, otf1_record *record) {
    const otf1_field *fields = tmill__otf1_syntax[record->kind].fields;
    for (unsigned i = 0; fields[i].label; i++) {
        if (fields[i].type >= OTF1_ID_SPACES || (fields[i].optional && !record->value[i])) continue;
        uint32_t id = tmill__map_get(&archive->new_ids[fields[i].type], (uint64_t)stream << 32 | record->value[i]);
        if (id != TMILL_ABSENT) record->value[i] = id;
    }
}

void tmill__otf1_line(const otf1_archive *archive, size_t line, otf1_record *record) {
    uint32_t stream = archive->lines.at[line].stream;
    tmill__otf1_stored_line(archive, line, record);
    if (archive->streams.at[stream].has_new_ids) tmill__otf1_apply_new_ids(archive, stream, record);
}

bool tmill__otf1_find(const otf1_archive *archive, otf1_type space, uint64_t id, otf1_record *record) {
    uint32_t line = tmill__map_get(&archive->defined[space], id);
    *record = (otf1_record){0};
    if (line != TMILL_ABSENT) tmill__otf1_line(archive, line, record);
    return line != TMILL_ABSENT;
}

static tmill_status read_lines(otf1_input *in, uint64_t *resolution, tmill_error *err) {
    otf1_archive *archive = in->archive;
    tmill__defs *defs = &archive->trace->defs;
    const otf1_record *record = &in->record;
    tmill_status status = TMILL_OK;
    const char *line = NULL;
    while (status == TMILL_OK && (status = tmill__otf1_next_line(in, &line, err)) == TMILL_OK && line) {
        otf1_why why;
        const char *fault = tmill__otf1_parse(line, &in->record, why) ? NULL : why;
        if (!fault && record->kind < OTF1_KEY) fault = "only definitions and markers belong in this file";
        if (!fault && record->kind == OTF1_DEF_RESOLUTION && record->value[0]) {
            if (*resolution && *resolution != record->value[0])
                fault = "a second timer resolution differs from the first";
            if (!*resolution) *resolution = record->value[0];
        }
        if (fault) {
            status = tmill__otf1_damage(in, line, fault, err);
            continue;
        }
        otf1_line kept = {archive->text.count, in->stream, (uint8_t)record->kind, (uint8_t)in->file, false};
        tmill__otf1_add(&archive->text, record, false);
        tmill__buffer_byte(&archive->text, 0);
        if (archive->text.count + archive->lines.count * sizeof kept > defs->most_bytes)
            tmill__defs_refuse(defs, TMILL_TOO_MUCH_HELD);
        if (defs->failed || archive->text.failed || !TMILL_PUSH(archive->lines, kept)) status = tmill__no_memory(err);
    }
    return status;
}

static bool are_equal(const otf1_record *a, const otf1_record *b) {
    for (unsigned i = 0; i < OTF1_MOST_FIELDS; i++)
        if (a->value[i] != b->value[i] ||
            (a->text[i] && b->text[i] && memcmp(a->text[i], b->text[i], a->value[i]) != 0))
            return false;
    return true;
}

/* Handles a line whose id another stream has defined. A process id is global, so it never changes. */
static bool resolve_clash(otf1_archive *archive, otf1_type space, size_t at, uint32_t *fresh) {
    otf1_line *line = &archive->lines.at[at];
    otf1_record own, first;
    tmill__otf1_line(archive, at, &own);
    uint32_t earlier = tmill__map_get(&archive->defined[space], own.value[0]);
    if (earlier == TMILL_ABSENT || archive->lines.at[earlier].stream == line->stream) return true;
    /* A long line is not parsed again for each short one. Equal ones differ at most in the digits of their ids. */
    size_t longest = strlen(archive->text.at + line->text) + (size_t)8 * OTF1_MOST_FIELDS;
    if (strnlen(archive->text.at + archive->lines.at[earlier].text, longest) < longest) {
        tmill__otf1_line(archive, earlier, &first);
        line->repeated = are_equal(&own, &first);
    }
    for (size_t key = at; line->repeated && key && otf1_is_key(archive->lines.at[key - 1].kind); key--)
        archive->lines.at[key - 1].repeated = true;
    if (line->repeated || space == OTF1_PROCESS_ID) return true;
    do ++*fresh;
    while (!*fresh || *fresh == TMILL_ABSENT || tmill__map_get(&archive->defined[space], *fresh) != TMILL_ABSENT ||
           (space == OTF1_GROUP_ID && tmill__id_map_get(&archive->member_of, *fresh) != TMILL_ABSENT));
    archive->streams.at[line->stream].has_new_ids = true;
    return tmill__map_put(&archive->new_ids[space], (uint64_t)line->stream << 32 | own.value[0], *fresh) &&
           tmill__map_put(&archive->defined[space], *fresh, (uint32_t)at);
}

static bool defines_in(const otf1_line *line, otf1_type space) {
    return otf1_defines_id(line->kind) && tmill__otf1_syntax[line->kind].fields[0].type == space;
}

static bool index_space(otf1_archive *archive, otf1_type space) {
    uint32_t fresh = 0;
    bool ok = true, repeats = false;
    for (size_t at = 0; ok && at < archive->lines.count; at++) {
        otf1_record record;
        if (!defines_in(&archive->lines.at[at], space)) continue;
        tmill__otf1_stored_line(archive, at, &record);
        fresh = TMILL_MAX(fresh, (uint32_t)record.value[0]);
        if (tmill__map_get(&archive->defined[space], record.value[0]) != TMILL_ABSENT)
            repeats = true;
        else
            ok = tmill__map_put(&archive->defined[space], record.value[0], (uint32_t)at);
    }
    for (size_t at = 0; ok && repeats && at < archive->lines.count; at++)
        if (defines_in(&archive->lines.at[at], space)) ok = resolve_clash(archive, space, at, &fresh);
    return ok;
}

tmill_status tmill__otf1_read_catalog(otf1_archive *archive, tmill_error *err) {
    otf1_input in = {0};
    uint64_t resolution = 0;
    tmill_status status = TMILL_OK;
    for (otf1_file file = OTF1_DEFINITIONS; file < OTF1_FILES; file++) {
        for (uint32_t stream = 0; status == TMILL_OK && stream < archive->streams.count; stream++) {
            status = tmill__otf1_open_file(&in, archive, stream, file, OTF1_WINDOW, err);
            if (status == TMILL_OK) status = read_lines(&in, &resolution, err);
        }
    }
    tmill__otf1_close_input(&in);
    for (unsigned space = 0; status == TMILL_OK && space < OTF1_ID_SPACES; space++)
        if (!index_space(archive, space)) status = tmill__no_memory(err);
    return status;
}
