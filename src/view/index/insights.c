/* Runs the analysis, and keeps what the page shows of it in terms of rows and functions. */
#include "view/index/insights.h"

#include "analysis/devices.h"
#include "analysis/priorities.h"
#include "analysis/wording.h"
#include "model/names.h"

enum { MOST_CAUSES = 3 };
static const double least_cause = 0.05;

/* The timeline shows each rank's own clock, which the analysis may have shifted. */
static tmill__span as_recorded(const tmill__analysis *analysis, uint32_t location, tmill__span span) {
    if (!analysis->corrections) return span;
    const tmill__correction *correction = &analysis->corrections[location];
    return (tmill__span){tmill__as_recorded(correction, span.from), tmill__as_recorded(correction, span.until)};
}

typedef struct {
    tmill__insights *insights;
    const tmill__analysis *analysis;
    const tmill__index *index;
    tmill__buffer line; /* the text that is being put together */
    bool failed;
} translator;

/* Moves `line` to a pool, and returns its place there. */
static uint32_t keep_line(translator *self, tmill__pool *pool) {
    const uint32_t text = tmill__pool_add_text(pool, tmill__buffer_string(&self->line));
    self->failed |= text == TMILL_ABSENT || self->line.failed;
    self->line.count = 0;
    return text;
}

static uint32_t row_of(const translator *self, uint32_t location) {
    return location < self->analysis->trace->locations.count ? self->index->row_of[location] : TMILL_ABSENT;
}

static uint32_t function_of(const translator *self, uint32_t node) {
    tmill__spare spare;
    return tmill__find_function(&self->index->paths, tmill__node_name(self->analysis, node, spare));
}

/* The cause's text is in `line`. One after the first is left out if its share is small. */
static void add_cause(translator *self, tmill__shown_causes *causes, const tmill__place *place, uint64_t time,
                      double share) {
    const tmill__shown_cause cause = {keep_line(self, &self->insights->texts), row_of(self, place->location),
                                      function_of(self, place->node), time, share};
    if (!causes->count || cause.share >= least_cause) self->failed |= !TMILL_PUSH(*causes, cause);
}

static void add_finding(translator *self, size_t number) {
    const tmill__analysis *analysis = self->analysis;
    const tmill__finding *finding = &analysis->findings.at[number];
    tmill__shown_finding *shown = &self->insights->findings.at[number];
    shown->finding = *finding;
    shown->worst =
        (tmill__shown_wait){as_recorded(analysis, finding->worst_location, finding->worst),
                            row_of(self, finding->worst_location), row_of(self, finding->worst_late.location)};
    shown->function = function_of(self, finding->node);
    tmill__add_finding(&self->line, analysis, finding);
    shown->text = keep_line(self, &self->insights->texts);
    const bool has_advice = tmill__add_device_advice(&self->line, analysis, finding);
    shown->advice = has_advice ? keep_line(self, &self->insights->texts) : TMILL_ABSENT;
    for (size_t i = 0; i < TMILL_MIN(analysis->causes[number].count, MOST_CAUSES); i++) {
        const tmill__place *place = &analysis->causes[number].places[i];
        tmill__add_activity(&self->line, analysis, place->node);
        tmill__buffer_text(&self->line, " on ");
        tmill__add_who(&self->line, analysis, place->location);
        add_cause(self, &shown->causes, place, place->time, (double)place->time / (double)finding->time);
    }
}

/* What the trace cannot show is said first. Where there is such a verdict, no cause is recommended. */
static void add_findings(translator *self) {
    const tmill__analysis *analysis = self->analysis;
    tmill__insights *insights = self->insights;
    const bool has_verdict = tmill__add_verdict(&insights->verdict, analysis);
    if (has_verdict) tmill__buffer_byte(&insights->verdict, 0);
    for (unsigned note = 0; note < TMILL_NOTES; note++)
        if (tmill__add_note(&self->line, analysis, note)) keep_line(self, &insights->notes);
    self->failed |= insights->verdict.failed || !TMILL_EXTEND(insights->findings, analysis->findings.count);
    for (size_t i = 0; i < insights->findings.count; i++) add_finding(self, i);
    if (!insights->findings.count) insights->why_none = tmill__why_no_findings(analysis);
    if (has_verdict) return;
    for (unsigned i = 0; i < TMILL_PROPORTIONS; i++)
        if (tmill__add_proportion(&self->line, analysis, i)) keep_line(self, &insights->proportions);
    tmill__fix fixes[TMILL_MAX_FIXES];
    for (size_t i = 0, count = tmill__list_fixes(analysis, fixes); i < count; i++) {
        tmill__add_fix(&self->line, analysis, &fixes[i]);
        add_cause(self, &insights->root_causes, &fixes[i].cause->largest, fixes[i].time, fixes[i].share);
    }
}

static void add_efficiency(tmill__insights *self, const tmill__analysis *analysis) {
    const double all = tmill__measured_time(analysis);
    self->efficiency = analysis->overall;
    self->measured = analysis->measured;
    self->measured_name = tmill__measured_window(analysis);
    for (size_t i = 0; all > 0 && i < TMILL_LOSS_KINDS; i++) self->lost[i] = (double)analysis->lost[i] / all;
}

static void add_devices(translator *self) {
    const tmill__analysis *analysis = self->analysis;
    const tmill__devices *devices = analysis->devices;
    const double window = (double)TMILL_MAX(analysis->window.until - analysis->window.from, 1);
    self->insights->device_efficiency = tmill__find_device_efficiency(analysis).factors.parallel;
    for (size_t i = 0; i < devices->list.count; i++) {
        const tmill__device *device = &devices->list.at[i];
        if (!device->selected) continue;
        tmill__add_who(&self->line, analysis, device->stream);
        const tmill__shown_device shown = {
            keep_line(self, &self->insights->texts),          row_of(self, device->stream),
            (double)device->time[TMILL_KERNEL_WORK] / window, (double)device->time[TMILL_COMMUNICATION_WORK] / window,
            (double)device->time[TMILL_COPY_WORK] / window,   (double)device->idle / window};
        self->failed |= !TMILL_PUSH(self->insights->devices, shown);
    }
}

/* Clocks that were shifted can make recorded stretches overlap, so each starts no earlier than the last one ended. */
static void add_critical_path(translator *self) {
    const tmill__analysis *analysis = self->analysis;
    int64_t reached = INT64_MIN;
    for (size_t i = analysis->is_matching_in_doubt ? 0 : analysis->critical_stretches.count; i--;) {
        const tmill__critical_stretch *found = &analysis->critical_stretches.at[i];
        tmill__row_stretch stretch = {as_recorded(analysis, found->location, found->span),
                                      row_of(self, found->location)};
        stretch.span.from = TMILL_MAX(stretch.span.from, reached);
        if (stretch.span.from >= stretch.span.until) continue;
        reached = stretch.span.until;
        self->failed |= !TMILL_PUSH(self->insights->critical_path, stretch);
    }
}

typedef struct {
    tmill__span span;
    uint32_t location, late_location, group;
} kept_wait;

typedef TMILL_ARRAY(kept_wait) kept_waits;

static tmill_status keep_wait(void *context, const tmill__analysis *analysis, const tmill__found_wait *wait,
                              tmill_error *err) {
    const kept_wait kept = {wait->span, wait->location, wait->late_location, wait->group};
    return TMILL_PUSH(*(kept_waits *)context, kept) ? TMILL_OK : tmill__no_memory(err);
}

static int by_row(const void *left, const void *right) {
    const kept_wait *a = left, *b = right;
    return a->location != b->location ? TMILL_ORDER(a->location, b->location) : TMILL_ORDER(a->span.from, b->span.from);
}

static void add_waits(translator *self, kept_waits *waits) {
    if (waits->count) qsort(waits->at, waits->count, sizeof *waits->at, by_row);
    for (size_t i = 0; i < waits->count; i++) {
        const kept_wait *wait = &waits->at[i];
        const uint32_t finding = self->analysis->groups.at[wait->group].key;
        const tmill__shown_wait shown = {as_recorded(self->analysis, wait->location, wait->span),
                                         row_of(self, wait->location), row_of(self, wait->late_location)};
        if (finding < self->insights->findings.count && shown.row != TMILL_ABSENT)
            self->failed |= !TMILL_PUSH(self->insights->findings.at[finding].waits, shown);
    }
}

tmill_status tmill__find_findings(const tmill__run *run, const tmill__index *index, tmill__insights *insights,
                                  tmill_error *err) {
    tmill__analysis analysis;
    kept_waits waits = {0};
    const tmill__analysis_options options = {
        .clocks = TMILL_USUAL_CLOCKS, .keep_critical_path = true, .on_wait = keep_wait, .context = &waits};
    translator self = {.insights = insights, .analysis = &analysis, .index = index};
    tmill_status status = tmill__analyze(run, &options, &analysis, err);
    if (status == TMILL_OK) status = tmill__find_shown_steps(run, &analysis, &insights->steps, err);
    if (status == TMILL_OK) {
        add_findings(&self);
        add_waits(&self, &waits);
        add_efficiency(insights, &analysis);
        if (analysis.devices) add_devices(&self);
        add_critical_path(&self);
    }
    free(waits.at);
    free(self.line.at);
    tmill__analysis_free(&analysis);
    return self.failed ? tmill__no_memory(err) : status;
}

void tmill__insights_free(tmill__insights *self) {
    tmill__shown_steps_free(&self->steps);
    for (size_t i = 0; i < self->findings.count; i++) {
        free(self->findings.at[i].causes.at);
        free(self->findings.at[i].waits.at);
    }
    void *const arrays[] = {self->messages.at,    self->launches.at,      self->parties.at,
                            self->party_of,       self->verdict.at,       self->findings.at,
                            self->root_causes.at, self->critical_path.at, self->devices.at};
    for (size_t i = 0; i < TMILL_COUNT(arrays); i++) free(arrays[i]);
    tmill__pool_free(&self->texts);
    tmill__pool_free(&self->notes);
    tmill__pool_free(&self->proportions);
}
