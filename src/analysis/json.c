/* The whole analysis as JSON, which docs/analysis.md describes. */
#include "analysis/wording.h"

#include "analysis/devices.h"
#include "analysis/ending.h"
#include "analysis/json_statistics.h"
#include "model/names.h"

enum { DEEPEST_PATH = 100 }; /* the innermost calls that a call path lists */

typedef struct {
    const tmill__analysis *analysis;
    tmill__json json;
    tmill__buffer text;
} analysis_writer;

static void add_sentence(analysis_writer *self, const char *key) {
    tmill__json_text(&self->json, key, tmill__buffer_string(&self->text));
    self->text.count = 0;
}

static void add_location(analysis_writer *self, uint32_t location) {
    tmill__json_unsigned(&self->json, "location", self->analysis->trace->locations.at[location].id);
    tmill__json_rank(&self->json, "rank", self->analysis, self->analysis->index.processes.of[location]);
}

static void add_path(analysis_writer *self, uint32_t node) {
    uint32_t way[DEEPEST_PATH], count = 0;
    tmill__spare spare;
    tmill__json_text(&self->json, "function", tmill__place_function(self->analysis, node, spare));
    for (; node && count < DEEPEST_PATH; node = self->analysis->paths.tree.nodes.at[node].parent) way[count++] = node;
    tmill__json_open(&self->json, "call_path", '[');
    while (count--) tmill__json_text(&self->json, NULL, tmill__node_name(self->analysis, way[count], spare));
    tmill__json_close(&self->json, ']');
}

static void open_place(analysis_writer *self, const char *key, const tmill__place *place) {
    tmill__json_open(&self->json, key, '{');
    add_location(self, place->location);
    add_path(self, place->node);
    tmill__json_unsigned(&self->json, "total_ns", place->time);
}

static void add_span(tmill__json *json, tmill__span span) {
    tmill__json_signed(json, "start_ns", span.from);
    tmill__json_signed(json, "end_ns", span.until);
    tmill__json_signed(json, "duration_ns", span.until - span.from);
}

static void add_cause(analysis_writer *self, const char *key, const tmill__finding *finding,
                      const tmill__place *place) {
    open_place(self, key, place);
    tmill__json_real(&self->json, "share", (double)place->time / (double)finding->time);
    tmill__json_flag(&self->json, "inferred", tmill__is_inferred(finding));
    tmill__json_close(&self->json, '}');
}

/* Whether the entry at this place of a list that starts with the largest is left out. */
static bool omits(tmill__omitted *omitted, size_t place, uint64_t time) {
    if (place < TMILL_MAX_LISTED) return false;
    *omitted = (tmill__omitted){omitted->count + 1, tmill__add_ticks(omitted->sum, time)};
    return true;
}

static void add_delay_costs(analysis_writer *self) {
    const tmill__analysis *analysis = self->analysis;
    tmill__json *json = &self->json;
    tmill__omitted costs = {0}, causes = {0};
    tmill__json_open(json, "root_causes", '[');
    for (size_t i = 0; i < analysis->root_causes.count && tmill__sink_pass(json->sink); i++) {
        const tmill__root_cause *cause = &analysis->root_causes.at[i];
        if (omits(&causes, i, cause->time)) continue;
        open_place(self, NULL, &(tmill__place){cause->largest.location, cause->largest.node, cause->time});
        tmill__json_unsigned(json, "locations", cause->locations);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_omitted(json, "root_causes_omitted", "total_ns", causes);
    tmill__json_open(json, "delay_costs", '[');
    for (size_t i = 0; i < analysis->delay_costs.count && tmill__sink_pass(json->sink); i++) {
        const tmill__delay_cost *cost = &analysis->delay_costs.at[i];
        if (omits(&costs, i, cost->place.time)) continue;
        open_place(self, NULL, &cost->place);
        tmill__json_text(json, "state", tmill__state_keys[cost->state]);
        tmill__json_unsigned(json, "short_term_ns", cost->short_term);
        tmill__json_unsigned(json, "long_term_ns", cost->place.time - cost->short_term);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_omitted(json, "delay_costs_omitted", "total_ns", costs);
}

static void add_losses(analysis_writer *self) {
#define AS_LOSS_KEY(PART, key, name) #key,
#define AS_DETAIL_KEY(KIND, key, name, description) #key "_ns",
    static const char *const losses[] = {TMILL_LOSSES(AS_LOSS_KEY)}, *const details[] = {TMILL_DETAILS(AS_DETAIL_KEY)};
    tmill__json *json = &self->json;
    tmill__json_open(json, "lost", '{');
    tmill__json_unsigned(json, "total_ns", self->analysis->lost_total);
    for (size_t i = 0; i < TMILL_LOSS_KINDS; i++) tmill__json_unsigned(json, losses[i], self->analysis->lost[i]);
    tmill__json_close(json, '}');
    tmill__json_open(json, "details", '{');
    for (size_t i = 0; i < TMILL_DETAIL_KINDS; i++)
        tmill__json_unsigned(json, details[i], self->analysis->detail_time[i]);
    tmill__json_close(json, '}');
}

static void add_findings(analysis_writer *self) {
    tmill__json *json = &self->json;
    tmill__json_open(json, "findings", '[');
    for (size_t i = 0; i < self->analysis->findings.count; i++) {
        const tmill__finding *finding = &self->analysis->findings.at[i];
        tmill__json_open(json, NULL, '{');
        tmill__add_finding(&self->text, self->analysis, finding);
        add_sentence(self, "text");
        if (tmill__add_device_advice(&self->text, self->analysis, finding)) add_sentence(self, "advice");
        tmill__json_text(json, "state", tmill__state_keys[finding->state]);
        add_path(self, finding->node);
        tmill__json_unsigned(json, "total_ns", finding->time);
        tmill__json_real(json, "share", finding->share);
        tmill__json_unsigned(json, "count", finding->count);
        tmill__json_unsigned(json, "locations", finding->locations);
        tmill__json_flag(json, "inferred", tmill__is_inferred(finding));
        const tmill__causes *causes = &self->analysis->causes[i];
        add_cause(self, "cause", finding, &causes->places[0]);
        tmill__json_open(json, "causes", '[');
        for (uint32_t k = 0; k < causes->count; k++) add_cause(self, NULL, finding, &causes->places[k]);
        tmill__json_close(json, ']');
        tmill__json_open(json, "worst", '{');
        add_location(self, finding->worst_location);
        add_span(json, finding->worst);
        tmill__json_close(json, '}');
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    if (self->analysis->findings.count)
        tmill__json_null(json, "why_no_findings");
    else
        tmill__json_text(json, "why_no_findings", tmill__why_no_findings(self->analysis));
}

static void add_waits(analysis_writer *self) {
    const tmill__analysis *analysis = self->analysis;
    tmill__json *json = &self->json;
    tmill__json_open(json, "waits", '{');
    for (size_t state = 0, at = 0; state < TMILL_WAIT_STATES; state++) {
        tmill__json_open(json, tmill__state_keys[state], '{');
        tmill__json_unsigned(json, "total_ns", analysis->state_time[state]);
        tmill__json_unsigned(json, "count", analysis->state_count[state]);
        tmill__json_real(json, "share", tmill__share_of_run(analysis, (unsigned)state, analysis->state_time[state]));
        tmill__json_open(json, "places", '[');
        tmill__omitted omitted = {0};
        for (const size_t first = at;
             at < analysis->rows.count && analysis->rows.at[at].state == state && tmill__sink_pass(json->sink); at++) {
            const tmill__wait_row *row = &analysis->rows.at[at];
            if (omits(&omitted, at - first, row->place.time)) continue;
            open_place(self, NULL, &row->place);
            tmill__json_unsigned(json, "count", row->count);
            tmill__json_open(json, "late", '[');
            for (uint32_t i = 0; i < row->late_count; i++) {
                open_place(self, NULL, &analysis->late.at[row->first_late + i].place);
                tmill__json_close(json, '}');
            }
            tmill__json_close(json, ']');
            tmill__json_close(json, '}');
        }
        tmill__json_close(json, ']');
        tmill__json_omitted(json, "places_omitted", "total_ns", omitted);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
}

static void add_matching(analysis_writer *self) {
#define AS_KEY(KIND, key, counted, consequence) #key,
    static const char *const keys[] = {TMILL_GAPS(AS_KEY)};
    const tmill__match_counts *counts = &self->analysis->counts;
    tmill__json_open(&self->json, "matching", '{');
    tmill__json_unsigned(&self->json, "matched_messages", counts->matched);
    for (unsigned gap = 0; gap < TMILL_GAP_KINDS; gap++)
        tmill__json_unsigned(&self->json, keys[gap], counts->gaps[gap]);
    tmill__json_signed(&self->json, "worst_clock_violation_ns", counts->worst_violation);
    tmill__json_signed(&self->json, "largest_clock_shift_ns", self->analysis->largest_shift);
    if (self->analysis->corrections)
        tmill__json_signed(&self->json, "worst_clock_violation_left_ns", self->analysis->violation_left);
    tmill__json_open(&self->json, "notes", '[');
    for (unsigned note = 0; note < TMILL_NOTES; note++)
        if (tmill__add_note(&self->text, self->analysis, note)) add_sentence(self, NULL);
    tmill__json_close(&self->json, ']');
    tmill__json_close(&self->json, '}');
}

static void add_critical_path(analysis_writer *self) {
    const tmill__analysis *analysis = self->analysis;
    tmill__json *json = &self->json;
    uint64_t length = 0;
    tmill__omitted omitted = {0};
    for (size_t i = 0; i < analysis->trace->locations.count; i++) length += analysis->threads[i].critical;
    tmill__json_open(json, "critical_path", '{');
    tmill__json_unsigned(json, "total_ns", length);
    tmill__json_open(json, "call_paths", '[');
    for (size_t i = 0; i < analysis->critical.count && tmill__sink_pass(json->sink); i++) {
        const uint32_t node = analysis->critical.at[i];
        if (omits(&omitted, i, analysis->path_times.at[node].critical)) continue;
        tmill__json_open(json, NULL, '{');
        add_path(self, node);
        tmill__json_unsigned(json, "total_ns", analysis->path_times.at[node].critical);
        tmill__json_unsigned(json, "imbalance_ns", analysis->path_times.at[node].imbalance);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_omitted(json, "call_paths_omitted", "total_ns", omitted);
    tmill__json_close(json, '}');
}

static void add_factors(tmill__json *json, tmill__efficiency efficiency) {
    tmill__json_real(json, "parallel", efficiency.parallel);
    tmill__json_real(json, "load_balance", efficiency.load_balance);
    tmill__json_real(json, "communication", efficiency.communication);
}

static void add_uses(tmill__json *json, const uint64_t *used) {
    static const char *const keys[TMILL_USES] = {"useful_ns", "mpi_ns", "threading_ns", "idle_ns", "offload_ns"};
    for (size_t use = 0; use < TMILL_USES; use++) tmill__json_unsigned(json, keys[use], used[use]);
}

static void add_efficiency(analysis_writer *self) {
    const tmill__analysis *analysis = self->analysis;
    tmill__json *json = &self->json;
    tmill__json_open(json, "efficiency", '{');
    tmill__json_text(json, "scheme", "POP, multiplicative");
    tmill__json_text(json, "useful", tmill__useful_time(analysis));
    tmill__json_text(json, "window", tmill__measured_window(analysis));
    add_span(json, analysis->measured);
    add_uses(json, analysis->used);
    add_factors(json, analysis->overall);
    tmill__json_real(json, "offload", analysis->offload);
    if (analysis->devices) {
        const tmill__device_efficiency found = tmill__find_device_efficiency(analysis);
        tmill__json_open(json, "devices", '{');
        add_factors(json, found.factors);
        tmill__json_real(json, "orchestration", found.orchestration);
        tmill__json_close(json, '}');
    }
    for (int i = 0; i < 2; i++) {
        tmill__json_open(json, i ? "openmp" : "mpi", '{');
        add_factors(json, i ? analysis->threading : analysis->mpi);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
}

static void add_device(analysis_writer *self, const tmill__device *device) {
    tmill__json *json = &self->json;
    const uint64_t *time = device->time;
    tmill__omitted omitted = {0};
    tmill__json_open(json, NULL, '{');
    tmill__json_text(json, "name", tmill__pool_text(&self->analysis->devices->names, device->name));
    tmill__json_rank(json, "rank", self->analysis, device->process);
    tmill__json_unsigned(json, "kernels", device->kernels);
    tmill__json_unsigned(json, "kernel_ns", time[TMILL_KERNEL_WORK]);
    tmill__json_unsigned(json, "communication_ns", time[TMILL_COMMUNICATION_WORK]);
    tmill__json_unsigned(json, "hidden_communication_ns", tmill__hidden_communication(device));
    tmill__json_unsigned(json, "copy_ns", time[TMILL_COPY_WORK]);
    tmill__json_unsigned(json, "hidden_copy_ns", time[TMILL_COPY_WORK] + time[TMILL_ANY_KERNEL] - time[TMILL_ANY_WORK]);
    tmill__json_unsigned(json, "idle_ns", device->idle);
    tmill__json_open(json, "active", '{');
    add_span(json, device->active);
    tmill__json_unsigned(json, "idle_ns",
                         (uint64_t)(device->active.until - device->active.from) - time[TMILL_ANY_WORK]);
    tmill__json_close(json, '}');
    tmill__json_open(json, "idle_causes", '[');
    for (size_t i = 0; i < device->idle_causes.count && tmill__sink_pass(json->sink); i++) {
        const tmill__place *cause = &device->idle_causes.at[i];
        if (omits(&omitted, i, cause->time)) continue;
        open_place(self, NULL, cause);
        tmill__json_real(json, "share", (double)cause->time / (double)device->idle);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_omitted(json, "idle_causes_omitted", "total_ns", omitted);
    tmill__json_close(json, '}');
}

static void add_devices(analysis_writer *self) {
    const tmill__devices *devices = self->analysis->devices;
    tmill__json_open(&self->json, "devices", '[');
    for (size_t i = 0; devices && i < devices->list.count; i++)
        if (devices->list.at[i].selected) add_device(self, &devices->list.at[i]);
    tmill__json_close(&self->json, ']');
}

/* The least useful time of a listed thread. *ties is set to how many threads with just that time are listed. */
static uint64_t least_listed(analysis_writer *self, size_t *ties) {
    const tmill__analysis *analysis = self->analysis;
    tmill__words times = {0};
    uint64_t least = 0;
    *ties = SIZE_MAX;
    for (size_t i = 0; i < analysis->trace->locations.count; i++)
        if (analysis->threads[i].counts && analysis->threads[i].selected)
            self->text.failed |= !TMILL_PUSH(times, analysis->threads[i].used[TMILL_USEFUL]);
    if (times.count > TMILL_MAX_LISTED) {
        qsort(times.at, times.count, sizeof *times.at, tmill__by_unsigned);
        least = times.at[times.count - TMILL_MAX_LISTED];
        *ties = 0;
        for (size_t i = times.count - TMILL_MAX_LISTED; i < times.count; i++) *ties += times.at[i] == least;
    }
    free(times.at);
    return least;
}

static void add_threads(analysis_writer *self) {
    const tmill__analysis *analysis = self->analysis;
    tmill__json *json = &self->json;
    tmill__omitted omitted = {0};
    size_t ties = 0;
    const uint64_t least = least_listed(self, &ties);
    tmill__json_open(json, "threads", '[');
    for (uint32_t i = 0; i < analysis->trace->locations.count && tmill__sink_pass(json->sink); i++) {
        if (!analysis->threads[i].counts || !analysis->threads[i].selected) continue;
        const uint64_t useful = analysis->threads[i].used[TMILL_USEFUL];
        if ((useful < least || (useful == least && !ties)) && omits(&omitted, TMILL_MAX_LISTED, useful)) continue;
        ties -= useful == least;
        tmill__json_open(json, NULL, '{');
        add_location(self, i);
        tmill__add_who(&self->text, analysis, i);
        add_sentence(self, "name");
        add_uses(json, analysis->threads[i].used);
        tmill__json_unsigned(json, "critical_ns", analysis->threads[i].critical);
        tmill__json_signed(json, "clock_shift_ns", analysis->corrections ? analysis->corrections[i].shift : 0);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_omitted(json, "threads_omitted", "useful_ns", omitted);
}

void tmill__write_analysis_json(const tmill__analysis *analysis, tmill__sink *sink) {
    analysis_writer self = {analysis, {.sink = sink}, {0}};
    tmill__json_open(&self.json, NULL, '{');
    tmill__json_unsigned(&self.json, "schema_version", 1);
    add_span(&self.json, analysis->window);
    tmill__json_unsigned(&self.json, "processes", analysis->selected_processes);
    if (tmill__add_verdict(&self.text, analysis))
        add_sentence(&self, "verdict");
    else
        tmill__json_null(&self.json, "verdict");
    tmill__add_ending_json(analysis, &self.json);
    add_findings(&self);
    add_losses(&self);
    add_matching(&self);
    add_efficiency(&self);
    add_waits(&self);
    add_delay_costs(&self);
    add_critical_path(&self);
    add_threads(&self);
    add_devices(&self);
    tmill__add_statistics_json(analysis, &self.json);
    tmill__json_close(&self.json, '}');
    sink->text.failed |= self.text.failed;
    free(self.text.at);
}
