#include "profile/info.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "calltree/counter_survey.h"
#include "engine/processes.h"
#include "model/names.h"
#include "profile/counter_output.h"

#include <inttypes.h>
#include <stdio.h>

enum { PROCESSES_SHOWN = 8, COUNTERS_SHOWN = 64 };

typedef struct {
    tmill__trace *trace;
    tmill__event_counts event_counts;
    uint64_t definitions[TMILL_KINDS], calls;
    size_t processes;
    tmill__buffer process_names; /* the first few */
    const tmill__locations *chosen;
    const char *creator;
    tmill__counters counters;
    int64_t start, end;
} facts;

static bool is_otf1(const tmill__trace *trace) { return !strcmp(trace->format->name, "otf"); }

static bool list_processes(facts *found) {
    tmill__processes all;
    bool *seen = tmill__processes_find(&all, found->trace) ? calloc(all.list.count + 1, sizeof *seen) : NULL, ok = seen;
    for (size_t i = 0; ok && i < found->chosen->count; i++) {
        const tmill__location *location = found->chosen->at[i];
        if (seen[all.of[location->index]]) continue;
        seen[all.of[location->index]] = true;
        tmill__spare spare;
        const char *name = tmill__group_name(found->trace, location, spare);
        if (found->processes++ < PROCESSES_SHOWN) {
            tmill__buffer_text(&found->process_names, found->processes > 1 ? ", " : ": ");
            tmill__add_printable(&found->process_names, name);
        }
    }
    tmill__processes_free(&all);
    free(seen);
    return ok && !found->process_names.failed;
}

static bool gather(const tmill__selection *selection, facts *found) {
    const tmill__defs *defs = &selection->trace->defs;
    size_t next = 0;
    const tmill__def_archive *archive = tmill__defs_next(defs, TMILL_DEF_ARCHIVE, &next);
    found->trace = selection->trace;
    found->creator = archive ? tmill__defs_text(defs, archive->creator) : "";
    found->calls =
        found->event_counts.kinds[TMILL_EV_ENTER] + found->event_counts.kinds[TMILL_EV_CALLING_CONTEXT_ENTER];
    found->start = tmill__time_ns(&selection->trace->clock, found->event_counts.first);
    found->end = tmill__time_ns(&selection->trace->clock, found->event_counts.last);
    found->chosen = &selection->locations;
    for (size_t i = 0; i < defs->list.count; i++) found->definitions[defs->list.at[i].kind]++;
    found->definitions[TMILL_DEF_ARCHIVE] = 0;
    return list_processes(found);
}

static const char *name_at(const facts *found, size_t i, tmill__spare spare) {
    return tmill__name(&found->trace->defs, TMILL_IS_LOCATION, found->chosen->at[i]->id, spare);
}

/* A row for each run of consecutive ids, with its first two names. */
static void add_process_runs(const facts *found, tmill__buffer *out) {
    const tmill__locations *chosen = found->chosen;
    tmill__buffer_text(out, "\nProcesses by id\n");
    for (size_t first = 0, end = 1; end <= chosen->count; end++) {
        if (end < chosen->count && chosen->at[end]->id == chosen->at[end - 1]->id + 1) continue;
        tmill__spare spare;
        int size = snprintf(spare, sizeof spare, "%" PRIu64, chosen->at[first]->id);
        if (end - first > 1)
            snprintf(spare + size, sizeof spare - (size_t)size, " - %" PRIu64, chosen->at[end - 1]->id);
        tmill__buffer_format(out, "%14s  ", spare);
        for (size_t i = first; i < TMILL_MIN(end, first + 2); i++) {
            if (i > first) tmill__buffer_byte(out, ',');
            tmill__add_quoted(out, name_at(found, i, spare));
        }
        tmill__buffer_text(out, end - first > 2 ? ",...\n" : "\n");
        first = end;
    }
}

static void write_kinds(tmill__json *json, const char *key, const tmill__record *records, const uint64_t *counts) {
    tmill__json_open(json, key, '{');
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++)
        if (counts[kind]) tmill__json_unsigned(json, records[kind].name, counts[kind]);
    tmill__json_close(json, '}');
}

/* OTF 1 calls each location a process, and its tools take their ids. */
static void write_process_list(tmill__json *json, const facts *found) {
    tmill__json_open(json, "process_list", '[');
    for (size_t i = 0; i < found->chosen->count; i++) {
        tmill__spare spare;
        tmill__json_open(json, NULL, '{');
        tmill__json_unsigned(json, "id", found->chosen->at[i]->id);
        tmill__json_text(json, "name", name_at(found, i, spare));
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

static void add_json(const facts *found, tmill__buffer *out) {
    const tmill__trace *trace = found->trace;
    tmill__sink sink = {.text = *out};
    tmill__json json = {.sink = &sink, .layout = TMILL_JSON_INDENT_2};
    tmill__json_open(&json, NULL, '{');
    tmill__json_unsigned(&json, "schema_version", 1);
    tmill__json_text(&json, "format", trace->format->name);
    tmill__json_text(&json, "format_version", trace->version);
    tmill__json_text(&json, "creator", found->creator);
    tmill__json_unsigned(&json, "bytes", trace->bytes);
    tmill__json_unsigned(&json, "processes", found->processes);
    tmill__json_unsigned(&json, "locations", found->chosen->count);
    tmill__json_unsigned(&json, "events", found->event_counts.events);
    tmill__json_unsigned(&json, "calls", found->calls);
    tmill__json_signed(&json, "start_ns", found->start);
    tmill__json_signed(&json, "end_ns", found->end);
    tmill__json_signed(&json, "duration_ns", found->end - found->start);
    tmill__json_unsigned(&json, "ticks_per_second", TMILL_MIN(trace->clock.resolution, INT64_MAX));
    tmill__json_signed(&json, "max_error_ns", trace->max_error_ns);
    tmill__json_flag(&json, "events_verified", !found->event_counts.from_summary);
    write_kinds(&json, "event_kinds", tmill__events, found->event_counts.kinds);
    write_kinds(&json, "definition_kinds", tmill__definitions, found->definitions);
    tmill__json_open(&json, "counters", '[');
    for (size_t i = 0; i < found->counters.list.count; i++) {
        tmill__json_open(&json, NULL, '{');
        tmill__add_declaration_json(&json, &found->counters, i);
        tmill__json_close(&json, '}');
    }
    tmill__json_close(&json, ']');
    if (is_otf1(trace)) write_process_list(&json, found);
    tmill__json_close(&json, '}');
    *out = sink.text;
}

static void add_kinds(const char *title, const tmill__record *records, const uint64_t *counts, tmill__buffer *out) {
    tmill__buffer_format(out, "\n%s\n", title);
    for (unsigned kind = 0; kind < TMILL_KINDS; kind++)
        if (counts[kind]) tmill__buffer_format(out, "%14" PRIu64 "  %s\n", counts[kind], records[kind].name);
}

static void add_counters(const tmill__counters *counters, tmill__buffer *out) {
    bool any_unread = false;
    if (counters->list.count) tmill__buffer_text(out, "\nCounters: unit, how it is read, name\n");
    for (uint32_t i = 0; i < counters->list.count && i < COUNTERS_SHOWN; i++) {
        const tmill__named_counter *counter = &counters->list.at[i];
        const tmill__counter_unit *unit = &counter->unit;
        tmill__buffer_format(out, "%*s", 14 - (int)TMILL_MIN(strlen(unit->name), 14), "");
        tmill__add_printable(out, unit->name);
        tmill__buffer_format(out, "  %s%c ", tmill__kind_name(counter->kind), counter->is_unread ? '?' : ' ');
        tmill__add_printable(out, tmill__pool_text(&counters->names, i));
        if (tmill__is_overruled(counter))
            tmill__buffer_format(out, " (declared a %s, but it %s%s",
                                 tmill__kind_name(tmill__declared_kind(counter->member)), tmill__why_overruled(counter),
                                 unit->assumed ? "; " : ")");
        else if (unit->assumed)
            tmill__buffer_text(out, " (");
        if (unit->assumed) tmill__buffer_format(out, "assumed to be recorded in %s)", unit->assumed);
        tmill__buffer_byte(out, '\n');
        any_unread |= counter->is_unread;
    }
    if (any_unread)
        tmill__buffer_text(out,
                           "? As declared. Its samples may overrule that: --recount without filters reads them all\n");
    if (counters->list.count > COUNTERS_SHOWN)
        tmill__buffer_format(out, "... and %zu more, which --json lists\n", counters->list.count - COUNTERS_SHOWN);
}

static void add_text(const facts *found, tmill__buffer *out) {
    const tmill__trace *trace = found->trace;
    tmill__buffer_format(out, "Format      %s %s%s", trace->format->name, trace->version,
                         *found->creator ? ", written by " : "");
    tmill__add_printable(out, found->creator);
    tmill__buffer_format(out, "\nDuration    %.9f s, at %" PRIu64 " ticks per second\nProcesses   %zu",
                         (double)(found->end - found->start) / 1e9, trace->clock.resolution, found->processes);
    tmill__buffer_add(out, found->process_names.at, found->process_names.count);
    tmill__buffer_format(
        out, "%s\nLocations   %zu\nEvents      %" PRIu64 "\nCalls       %" PRIu64 "\nBytes       %" PRIu64 "\n",
        found->processes > PROCESSES_SHOWN ? ", ..." : "", found->chosen->count, found->event_counts.events,
        found->calls, trace->bytes);
    if (found->event_counts.from_summary)
        tmill__buffer_text(out, "Verified    no: these are the stored counts; --recount reads the events\n");
    if (trace->max_error_ns)
        tmill__buffer_format(out, "Lossy       times are within %" PRId64 " ns\n", trace->max_error_ns);
    if (is_otf1(trace)) add_process_runs(found, out);
    add_counters(&found->counters, out);
    add_kinds("Events by kind", tmill__events, found->event_counts.kinds, out);
    add_kinds("Definitions by kind", tmill__definitions, found->definitions, out);
}

tmill_status tmill__write_info(const tmill__run *run, bool recount, tmill__buffer *text, tmill__buffer *json,
                               tmill_error *err) {
    facts found = {0};
    tmill_status status = tmill__count_and_survey(run, recount, &found.event_counts, &found.counters, err);
    if (status == TMILL_OK && !gather(run->selection, &found)) status = tmill__no_memory(err);
    if (status == TMILL_OK && text) add_text(&found, text);
    if (status == TMILL_OK && json) add_json(&found, json);
    free(found.process_names.at);
    tmill__counters_free(&found.counters);
    return status;
}
