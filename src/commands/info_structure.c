#include "commands/info_structure.h"

#include "base/json.h"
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

static json_t *item_as_json(const report *self, tmill__grammar_item item) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[item.symbol];
    const char *region = entry->length ? NULL : region_of(self, entry);
    json_t *object = entry->length ? json_pack("{sI}", "sequence", (json_int_t)self->ids[item.symbol])
                                   : json_pack("{ss}", "event", tmill__events[entry->kind].name);
    if ((!region || !json_object_set_new(object, "region", tmill__json_string(region))) &&
        (item.count < 2 || !json_object_set_new(object, "iterations", json_integer(item.count))))
        return object;
    json_decref(object);
    return NULL;
}

static void add_sequence_json(report *self, uint32_t number) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[number];
    tmill__buffer *out = self->out;
    tmill__buffer_format(out, "{\"id\": %u, \"name\": ", self->ids[number]);
    tmill__json_add_text(out, name_of(self, entry));
    tmill__buffer_format(out,
                         ", \"is_call\": %s, \"events\": %u, \"count\": %" PRIu64 ", \"total_ns\": %" PRId64
                         ", \"min_ns\": %" PRId64 ", \"mean_ns\": %" PRId64 ", \"max_ns\": %" PRId64 ", \"content\": [",
                         region_of(self, entry) ? "true" : "false", entry->events, entry->count, ns(self, entry->total),
                         ns(self, entry->min), mean_ns(self, entry), ns(self, entry->max));
    for (uint32_t i = 0; i < entry->length; i++) {
        if (i) tmill__buffer_text(out, ", ");
        tmill__json_add(out, item_as_json(self, tmill__catalog_item(&self->catalog, number, i)), 0);
    }
    tmill__buffer_text(out, "]}");
}

static void add_loop_json(report *self, uint32_t number) {
    const tmill__catalog_entry *entry = &self->catalog.entries.at[number];
    tmill__buffer_text(self->out, "{\"body\": ");
    tmill__json_add(self->out, item_as_json(self, (tmill__grammar_item){number, 1}), 0);
    tmill__buffer_format(self->out,
                         ", \"occurrences\": %" PRIu64 ", \"iterations\": %" PRIu64 ", \"min_iterations\": %u"
                         ", \"max_iterations\": %u, \"time_ns\": %" PRId64 ", \"time_is_exact\": %s}",
                         entry->loops, entry->iterations, entry->fewest, entry->most, ns(self, entry->loop_time),
                         entry->estimated ? "false" : "true");
}

static void write_list(report *self, const char *key, const entry_list *list, void (*add)(report *, uint32_t)) {
    tmill__buffer_format(self->out, ",\n  \"%s\": [", key);
    for (size_t i = 0; i < list->count && tmill__sink_pass(self->sink); i++) {
        tmill__buffer_text(self->out, i ? ",\n    " : "\n    ");
        add(self, list->at[i]);
    }
    tmill__buffer_text(self->out, list->count ? "\n  ]" : "]");
}

static void write_json(report *self) {
    tmill__buffer_format(self->out, "{\n  \"schema_version\": 1,\n  \"events\": %" PRIu64 ",\n  \"blocks\": %" PRIu64,
                         self->catalog.events, self->catalog.blocks);
    write_list(self, "sequences", &self->sequences, add_sequence_json);
    write_list(self, "loops", &self->loops, add_loop_json);
    tmill__buffer_text(self->out, "\n}\n");
}

static void add_time(report *self, int64_t time) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)time;
    size_t unit = 0;
    for (; value >= 999.95 && unit + 1 < TMILL_COUNT(units); unit++) value /= 1000;
    tmill__buffer_format(self->out, " %6.*f %-2s", unit ? 1 + (value < 99.995) : 0, value, units[unit]);
}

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
        add_time(self, ns(self, entry->total));
        add_time(self, ns(self, entry->min));
        add_time(self, mean_ns(self, entry));
        add_time(self, ns(self, entry->max));
        add_description(self, self->sequences.at[i]);
    }
    add_rest(self, self->sequences.count, SEQUENCES_SHOWN);
    if (self->loops.count) tmill__buffer_format(out, "\n%11s%12s%12s  Loop of\n", "Occurrences", "Iterations", "Time");
    for (size_t i = 0; i < TMILL_MIN(self->loops.count, LOOPS_SHOWN); i++) {
        const tmill__catalog_entry *entry = &self->catalog.entries.at[self->loops.at[i]];
        tmill__buffer_format(out, "%11" PRIu64 "%12" PRIu64 " %c", entry->loops, entry->iterations,
                             entry->estimated ? '~' : ' ');
        add_time(self, ns(self, entry->loop_time));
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
