#include "formats/otf1/write.h"

#include "engine/copy_notes.h"
#include "formats/otf1/otf1.h"

#include <inttypes.h>

uint32_t tmill__otf1_stream(const otf1_writing *writing, uint64_t location) {
    const tmill__location *found = tmill__trace_location(writing->trace, location);
    return found ? (uint32_t)found->index + 1 : 0;
}

uint32_t tmill__otf1_process(const otf1_writing *writing, uint64_t location) {
    if (!writing->keeps_locations) return tmill__otf1_stream(writing, location);
    return location <= UINT32_MAX ? (uint32_t)location : 0;
}

uint32_t tmill__otf1_file(const otf1_writing *writing, uint64_t handle) {
    const tmill__def_io_handle *about = tmill__defs_find(&writing->trace->defs, TMILL_DEF_IO_HANDLE, handle);
    if (writing->origin.native) return (uint32_t)handle;
    return about && about->file != TMILL_NONE32 ? otf1_id(writing, about->file)
                                                : writing->after_files + otf1_id(writing, handle);
}

/* A line that the model keeps, if it is sound and of a kind for this file. */
static bool parse_kept(const otf1_writing *writing, uint64_t text, bool timed, otf1_record *record) {
    return tmill__otf1_parse_kept(&writing->trace->defs, text, record) &&
           (timed ? record->kind <= OTF1_KEY_BYTES : record->kind >= OTF1_KEY);
}

static bool prepare(otf1_writing *writing) {
    const tmill__trace *trace = writing->trace;
    const tmill__defs *defs = &trace->defs;
    if (!tmill__otf1_find_origin(&writing->origin, defs)) return false;
    for (size_t i = 0; i < defs->list.count; i++) {
        const uint64_t *words = tmill__defs_at(defs, i);
        unsigned kind = defs->list.at[i].kind;
        if (kind == TMILL_DEF_IO_REGULAR_FILE || kind == TMILL_DEF_IO_DIRECTORY)
            writing->after_files = TMILL_MAX(writing->after_files, otf1_id(writing, words[0]));
    }
    size_t count = trace->locations.count;
    writing->keeps_locations = count && (writing->origin.native || trace->locations.at[0].id) &&
                               trace->locations.at[count - 1].id <= UINT32_MAX;
    return true;
}

void tmill__otf1_add_copy_notes(const otf1_writing *writing, otf1_output *out) {
    tmill__pool notes = {0};
    out->lines.text.failed |= !tmill__notes_as_comments(writing->run, &notes);
    for (uint32_t i = 0; i < tmill__pool_count(&notes); i++)
        otf1_add_line(&out->lines,
                      &(otf1_record){OTF1_DEF_COMMENT, {tmill__pool_size(&notes, i)}, {tmill__pool_text(&notes, i)}});
    tmill__pool_free(&notes);
}

/* Key-values go to the file of the record after them. The clock is the model's, whatever the lines say. */
static tmill_status write_kept_lines(otf1_writing *writing, otf1_file file, tmill_error *err) {
    const tmill__def_otf1_definition *line = NULL;
    tmill_status status = TMILL_OK;
    otf1_output out;
    otf1_record record;
    bool has_resolution = false;
    const uint64_t resolution = writing->trace->clock.resolution;
    tmill__otf1_start_output(&out, &writing->place, 0, file);
    for (size_t next = 0, keys = 0;
         status == TMILL_OK && (line = tmill__defs_next(&writing->trace->defs, TMILL_DEF_OTF1_DEFINITION, &next));) {
        if (!parse_kept(writing, line->text, false, &record)) {
            writing->lost_definitions[TMILL_DEF_OTF1_DEFINITION] += file == OTF1_DEFINITIONS;
            continue;
        }
        has_resolution |= record.kind == OTF1_DEF_RESOLUTION;
        if (record.kind == OTF1_DEF_RESOLUTION) record.value[0] = resolution;
        otf1_add_line(&out.lines, &record);
        if (otf1_is_key(record.kind)) continue;
        if ((record.kind >= OTF1_DEF_MARKER) != (file == OTF1_MARKERS)) out.lines.text.count = keys;
        status = otf1_flush_if_full(&out, err);
        keys = out.lines.text.count;
    }
    if (file == OTF1_DEFINITIONS) tmill__otf1_add_copy_notes(writing, &out);
    if (file == OTF1_DEFINITIONS && !has_resolution && resolution != OTF1_DEFAULT_RESOLUTION)
        otf1_add_line(&out.lines, &(otf1_record){.kind = OTF1_DEF_RESOLUTION, .value = {resolution}});
    return tmill__otf1_end_output(&out, status, err);
}

typedef struct {
    uint64_t location;
    size_t place;
} summary_line;

static int by_location(const void *left, const void *right) {
    const summary_line *a = left, *b = right;
    return a->location != b->location ? TMILL_ORDER(a->location, b->location) : TMILL_ORDER(a->place, b->place);
}

/* Writes one location's snapshots or statistics, as far as they lie in the window. */
static tmill_status write_summaries_of(otf1_writing *writing, const summary_line *first, const summary_line *end,
                                       otf1_file file, tmill_error *err) {
    const tmill__selection *selection = writing->run->selection;
    const tmill__defs *defs = &writing->trace->defs;
    tmill_status status = TMILL_OK;
    otf1_output out;
    otf1_record record;
    tmill__otf1_start_output(&out, &writing->place, tmill__otf1_stream(writing, first->location), file);
    for (; status == TMILL_OK && first < end; first++) {
        const tmill__def_otf1_snapshot *kept = tmill__defs_at(defs, first->place);
        if (kept->time < selection->from || kept->time > selection->until) continue;
        if (!parse_kept(writing, kept->text, true, &record)) {
            writing->lost_definitions[defs->list.at[first->place].kind]++;
            continue;
        }
        otf1_set_time_and_process(&out.lines, TMILL_MAX(kept->time, out.lines.time),
                                  tmill__otf1_process(writing, kept->location));
        otf1_add_line(&out.lines, &record);
        status = otf1_flush_if_full(&out, err);
    }
    return tmill__otf1_end_output(&out, status, err);
}

static tmill_status write_summaries(otf1_writing *writing, unsigned kind, otf1_file file, tmill_error *err) {
    const tmill__locations *chosen = &writing->run->selection->locations;
    const tmill__def_otf1_snapshot *kept = NULL;
    TMILL_ARRAY(summary_line) all = {0};
    tmill_status status = TMILL_OK;
    for (size_t next = 0; status == TMILL_OK && (kept = tmill__defs_next(&writing->trace->defs, kind, &next));)
        if (!TMILL_PUSH(all, (summary_line){kept->location, next - 1})) status = tmill__no_memory(err);
    if (all.count) qsort(all.at, all.count, sizeof *all.at, by_location);
    for (size_t i = 0, end = 0; status == TMILL_OK && i < chosen->count && end < all.count; i++) {
        while (end < all.count && all.at[end].location < chosen->at[i]->id) end++;
        size_t first = end;
        while (end < all.count && all.at[end].location == chosen->at[i]->id) end++;
        if (first < end) status = write_summaries_of(writing, all.at + first, all.at + end, file, err);
    }
    free(all.at);
    return status;
}

static tmill_status write_kept(otf1_writing *writing, tmill_error *err) {
    tmill_status status = write_kept_lines(writing, OTF1_DEFINITIONS, err);
    if (status == TMILL_OK) status = write_kept_lines(writing, OTF1_MARKERS, err);
    if (status == TMILL_OK) status = write_summaries(writing, TMILL_DEF_OTF1_SNAPSHOT, OTF1_SNAPSHOTS, err);
    return status == TMILL_OK ? write_summaries(writing, TMILL_DEF_OTF1_STATISTIC, OTF1_STATISTICS, err) : status;
}

static tmill_status write_master(const otf1_writing *writing, tmill_error *err) {
    const tmill__locations *chosen = &writing->run->selection->locations;
    tmill__buffer master = {0};
    for (size_t i = 0; i < chosen->count; i++)
        tmill__buffer_format(&master, "%zx:%" PRIx32 "\n", chosen->at[i]->index + 1,
                             tmill__otf1_process(writing, chosen->at[i]->id));
    return tmill__otf1_write_whole(&writing->place, ".otf", &master, err);
}

tmill_status tmill__write_otf1(const tmill__run *run, const tmill__write_options *options, tmill_error *err) {
    tmill__trace *trace = run->selection->trace;
    if (trace->format == &tmill__otf1 && tmill__selects_all(run->selection) && !trace->options.clock_resolution)
        return tmill__otf1_copy(run, options, NULL, err);
    otf1_writing writing = {.run = run, .trace = trace, .earliest = UINT64_MAX};
    tmill_status status = tmill__otf1_claim_place(&writing.place, trace, options, err);
    if (status == TMILL_OK && !prepare(&writing)) status = tmill__no_memory(err);
    if (status == TMILL_OK) status = tmill__otf1_write_events(&writing, err);
    if (status == TMILL_OK) status = (writing.origin.native ? write_kept : tmill__otf1_describe)(&writing, err);
    if (status == TMILL_OK) status = write_master(&writing, err);
    if (status == TMILL_OK)
        tmill__warn_lost_records(trace, writing.lost_definitions, writing.losses.events, writing.losses.location);
    status = tmill__run_commit(run, &writing.place.stage, status, err);
    tmill__stage_close(&writing.place.stage);
    tmill__otf1_free_origin(&writing.origin);
    return status;
}
