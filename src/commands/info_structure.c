#include "commands/info_structure.h"

#include "base/durations.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "formats/tmill/structure/catalog.h"

#include <inttypes.h>

enum { SEQUENCES_SHOWN = 12, LOOPS_SHOWN = 8, NAME_BYTES = 40, CONTENT_BYTES = 60 };

typedef TMILL_ARRAY(uint32_t) entry_list;

typedef struct {
    tmill__session *session;
    tmill__catalog catalog;
    entry_list sequences, loops; /* heaviest first */
    uint32_t *ids;               /* by entry: a sequence's place in that order, from 1 */
    tmill__sink *sink;
    tmill__buffer *out; /* its text */
} report;

static int by_total(const void *left, const void *right, void *entries) {
    const tmill__catalog_entry *a = (tmill__catalog_entry *)entries + *(const uint32_t *)left;
    const tmill__catalog_entry *b = (tmill__catalog_entry *)entries + *(const uint32_t *)right;
    return a->total != b->total ? TMILL_ORDER(b->total, a->total) : TMILL_ORDER(a, b);
}

static int by_loop_time(const void *left, const void *right, void *entries) {
    const tmill__catalog_entry *a = (tmill__catalog_entry *)entries + *(const uint32_t *)left;
    const tmill__catalog_entry *b = (tmill__catalog_entry *)entries + *(const uint32_t *)right;
    if (a->loop_time != b->loop_time) return TMILL_ORDER(b->loop_time, a->loop_time);
    return a->iterations != b->iterations ? TMILL_ORDER(b->iterations, a->iterations) : TMILL_ORDER(a, b);
}

static bool put_in_order(report *self) {
    tmill__catalog_entry *entries = self->catalog.entries.at;
    size_t count = self->catalog.entries.count;
    self->ids = calloc(count + 1, sizeof *self->ids);
    if (!self->ids || !TMILL_RESERVE(self->sequences, count + 1) || !TMILL_RESERVE(self->loops, count + 1))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (entries[i].length) self->sequences.at[self->sequences.count++] = i;
        if (entries[i].loops) self->loops.at[self->loops.count++] = i;
    }
    qsort_r(self->sequences.at, self->sequences.count, sizeof(uint32_t), by_total, entries);
    qsort_r(self->loops.at, self->loops.count, sizeof(uint32_t), by_loop_time, entries);
    for (uint32_t i = 0; i < self->sequences.count; i++) self->ids[self->sequences.at[i]] = i + 1;
    return true;
}

static int64_t ns(const report *self, uint64_t ticks) { return tmill__span_ns(&self->session->trace->clock, ticks); }

static int64_t mean_ns(const report *self, const tmill__catalog_entry *entry) {
    return (int64_t)(((uint64_t)ns(self, entry->total) + entry->count / 2) / entry->count);
}

static const char *region_of(const report *self, const tmill__catalog_entry *entry) {
    return entry->region == TMILL_ABSENT ? NULL : tmill__pool_text(&self->catalog.names, entry->region);
}

static const char *name_of(const report *self, const tmill__catalog_entry *sequence) {
    return sequence->region == TMILL_ABSENT ? "loop body" : region_of(self, sequence);
}

static void add_item_json(const report *self, tmill__json *json, const char *key, tmill__grammar_item item) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[item.symbol];
    const char *region = entry->length ? NULL : region_of(self, entry);
    tmill__json_open(json, key, '{');
    if (entry->length)
        tmill__json_unsigned(json, "sequence", self->ids[item.symbol]);
    else
        tmill__json_text(json, "event", tmill__events[entry->kind].name);
    if (region) tmill__json_text(json, "region", region);
    if (item.count > 1) tmill__json_unsigned(json, "iterations", item.count);
    tmill__json_close(json, '}');
}

static void add_sequence_json(const report *self, tmill__json *json, uint32_t number) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[number];
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "id", self->ids[number]);
    tmill__json_text(json, "name", name_of(self, entry));
    tmill__json_flag(json, "is_call", region_of(self, entry));
    tmill__json_unsigned(json, "events", entry->events);
    tmill__json_unsigned(json, "count", entry->count);
    tmill__json_signed(json, "total_ns", ns(self, entry->total));
    tmill__json_signed(json, "min_ns", ns(self, entry->min));
    tmill__json_signed(json, "mean_ns", mean_ns(self, entry));
    tmill__json_signed(json, "max_ns", ns(self, entry->max));
    tmill__json_open(json, "content", '[');
    for (uint32_t i = 0; i < entry->length; i++)
        add_item_json(self, json, NULL, tmill__catalog_item(&self->catalog, number, i));
    tmill__json_close(json, ']');
    tmill__json_close(json, '}');
}

static void add_loop_json(const report *self, tmill__json *json, uint32_t number) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[number];
    tmill__json_open(json, NULL, '{');
    add_item_json(self, json, "body", (tmill__grammar_item){number, 1});
    tmill__json_unsigned(json, "occurrences", entry->loops);
    tmill__json_unsigned(json, "iterations", entry->iterations);
    tmill__json_unsigned(json, "min_iterations", entry->fewest);
    tmill__json_unsigned(json, "max_iterations", entry->most);
    tmill__json_signed(json, "time_ns", ns(self, entry->loop_time));
    tmill__json_flag(json, "time_is_exact", !entry->estimated);
    tmill__json_close(json, '}');
}

static void write_json(report *self) {
    tmill__json json = {.sink = self->sink, .layout = TMILL_JSON_INDENT_2, .deepest_line = 2};
    tmill__json_open(&json, NULL, '{');
    tmill__json_unsigned(&json, "schema_version", 1);
    tmill__json_unsigned(&json, "events", self->catalog.events);
    tmill__json_unsigned(&json, "blocks", self->catalog.blocks);
    tmill__json_open(&json, "sequences", '[');
    for (size_t i = 0; i < self->sequences.count && tmill__sink_pass(self->sink); i++)
        add_sequence_json(self, &json, self->sequences.at[i]);
    tmill__json_close(&json, ']');
    tmill__json_open(&json, "loops", '[');
    for (size_t i = 0; i < self->loops.count && tmill__sink_pass(self->sink); i++)
        add_loop_json(self, &json, self->loops.at[i]);
    tmill__json_close(&json, ']');
    tmill__json_close(&json, '}');
}

static void add_time(report *self, uint64_t ticks) { tmill__add_duration(self->out, (double)ns(self, ticks), true); }

static void add_name(report *self, const char *name) {
    char start[NAME_BYTES + 1] = "";
    size_t size = tmill__utf8_prefix(name, NAME_BYTES);
    memcpy(start, name, size);
    tmill__add_printable(self->out, start);
    if (name[size]) tmill__buffer_text(self->out, "...");
}

static void add_item(report *self, tmill__grammar_item item) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[item.symbol];
    const char *region = region_of(self, entry);
    if (item.count > 1) tmill__buffer_format(self->out, "%u x ", item.count);
    if (entry->length)
        tmill__buffer_format(self->out, "S%u", self->ids[item.symbol]);
    else
        tmill__buffer_text(self->out, tmill__events[entry->kind].name);
    if (!region) return;
    tmill__buffer_byte(self->out, ' ');
    add_name(self, region);
}

/* Its name and the start of its content, in which a call's own enter and leave go without saying. */
static void add_description(report *self, uint32_t number) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[number];
    const uint32_t edge = entry->region != TMILL_ABSENT;
    tmill__buffer_text(self->out, "  ");
    add_item(self, (tmill__grammar_item){number, 1});
    if (entry->length && !edge) tmill__buffer_format(self->out, " %s", name_of(self, entry));
    const size_t start = self->out->count;
    for (uint32_t i = edge; i + edge < entry->length; i++) {
        tmill__buffer_text(self->out, i > edge ? ", " : ": ");
        if (self->out->count - start > CONTENT_BYTES) {
            tmill__buffer_format(self->out, "and %u more", entry->length - edge - i);
            break;
        }
        add_item(self, tmill__catalog_item(&self->catalog, number, i));
    }
    tmill__buffer_byte(self->out, '\n');
}

static void add_rest(report *self, size_t count, size_t shown) {
    if (count > shown) tmill__buffer_format(self->out, "and %zu more; --json has all\n", count - shown);
}

static void write_text(report *self) {
    tmill__buffer *out = self->out;
    tmill__buffer_format(out, "Events      %" PRIu64 "\nBlocks      %" PRIu64 "\nSequences   %zu\nLoops       %zu\n",
                         self->catalog.events, self->catalog.blocks, self->sequences.count, self->loops.count);
    if (self->sequences.count)
        tmill__buffer_format(out, "\n%11s%10s%10s%10s%10s  Sequence\n", "Count", "Total", "Min", "Mean", "Max");
    for (size_t i = 0; i < TMILL_MIN(self->sequences.count, SEQUENCES_SHOWN); i++) {
        const tmill__catalog_entry *entry = &self->catalog.entries.at[self->sequences.at[i]];
        tmill__buffer_format(out, "%11" PRIu64, entry->count);
        add_time(self, entry->total);
        add_time(self, entry->min);
        tmill__add_duration(out, (double)mean_ns(self, entry), true);
        add_time(self, entry->max);
        add_description(self, self->sequences.at[i]);
    }
    add_rest(self, self->sequences.count, SEQUENCES_SHOWN);
    if (self->loops.count) tmill__buffer_format(out, "\n%11s%12s%12s  Loop of\n", "Occurrences", "Iterations", "Time");
    for (size_t i = 0; i < TMILL_MIN(self->loops.count, LOOPS_SHOWN); i++) {
        const tmill__catalog_entry *entry = &self->catalog.entries.at[self->loops.at[i]];
        tmill__buffer_format(out, "%11" PRIu64 "%12" PRIu64 " %c", entry->loops, entry->iterations,
                             entry->estimated ? '~' : ' ');
        add_time(self, entry->loop_time);
        add_description(self, self->loops.at[i]);
    }
    add_rest(self, self->loops.count, LOOPS_SHOWN);
}

tmill_status tmill__write_structure(tmill__session *session, bool json, tmill__sink *sink) {
    report self = {.session = session, .sink = sink, .out = &sink->text};
    tmill_status status = tmill__catalog_fill(&self.catalog, session->selection, &session->err);
    if (status == TMILL_OK && !put_in_order(&self)) status = tmill__no_memory(&session->err);
    if (status == TMILL_OK) (json ? write_json : write_text)(&self);
    tmill__catalog_free(&self.catalog);
    free(self.sequences.at);
    free(self.loops.at);
    free(self.ids);
    return status;
}
