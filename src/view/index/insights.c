#include "view/index/insights.h"

#include "analysis/steps.h"
#include "analysis/wording.h"
#include "model/names.h"

/* The timeline shows each rank's own clock, which the analysis may have shifted. */
static tmill__span as_recorded(const tmill__analysis *analysis, uint32_t location, tmill__span span) {
    const int64_t shift = analysis->traffic.lanes[location].shift;
    return (tmill__span){span.from - shift, span.until - shift};
}

static bool add_findings(tmill__insights *self, const tmill__analysis *analysis, const tmill__index *index) {
    if (!TMILL_EXTEND(self->findings, analysis->findings.count)) return false;
    for (size_t i = 0; i < self->findings.count; i++) {
        tmill__shown_finding *shown = &self->findings.at[i];
        tmill__spare spare;
        shown->finding = analysis->findings.at[i];
        shown->finding.worst = as_recorded(analysis, shown->finding.worst_location, shown->finding.worst);
        shown->function = tmill__find_function(&index->paths, tmill__node_name(analysis, shown->finding.node, spare));
        tmill__add_finding(&shown->text, analysis, &analysis->findings.at[i]);
        tmill__buffer_byte(&shown->text, 0);
        if (shown->text.failed) return false;
    }
    if (!self->findings.count) self->why_none = tmill__why_no_findings(analysis);
    return true;
}

static bool add_waits(tmill__insights *self, const tmill__analysis *analysis, const tmill__waits *waits, uint32_t row) {
    for (size_t i = 1; row != TMILL_ABSENT && i < waits->count; i++) {
        const tmill__wait *wait = &waits->at[i];
        for (size_t k = 0; k < self->findings.count; k++) {
            tmill__shown_finding *shown = &self->findings.at[k];
            if (shown->finding.state != tmill__state_of(wait) ||
                shown->finding.node != tmill__shown_node(analysis, wait->contact) ||
                !tmill__overlap(tmill__wait_span(wait), analysis->window))
                continue;
            const tmill__span span = as_recorded(analysis, wait->contact->location, tmill__wait_span(wait));
            if (!TMILL_PUSH(shown->waits, (tmill__shown_wait){span, row})) return false;
        }
    }
    return true;
}

static bool add_notes(tmill__insights *self, const tmill__analysis *analysis) {
    tmill__buffer line = {0};
    bool ok = true;
    for (unsigned gap = 0; ok && gap < TMILL_GAP_KINDS; gap++) {
        if (!analysis->traffic.gaps[gap]) continue;
        line.count = 0;
        tmill__add_gap(&line, analysis, gap);
        ok = tmill__pool_add_text(&self->notes, tmill__buffer_string(&line)) != TMILL_ABSENT && !line.failed;
    }
    free(line.at);
    return ok;
}

tmill_status tmill__find_findings(const tmill__run *run, const tmill__index *index, tmill__insights *self,
                                  tmill_error *err) {
    tmill__analysis analysis;
    tmill_status status = tmill__analyze(run, 1, TMILL_USUAL_CLOCKS, &analysis, err);
    bool ok = status == TMILL_OK && add_findings(self, &analysis, index) && add_notes(self, &analysis);
    for (size_t i = 0; ok && i < analysis.trace->locations.count; i++)
        ok = add_waits(self, &analysis, &analysis.waits[i], index->row_of[i]);

    self->efficiency = analysis.overall;
    tmill__analysis_free(&analysis);

    return ok || status != TMILL_OK ? status : tmill__no_memory(err);
}

void tmill__insights_free(tmill__insights *self) {
    for (size_t i = 0; i < self->findings.count; i++)
        free(self->findings.at[i].text.at), free(self->findings.at[i].waits.at);
    free(self->findings.at);
    free(self->messages.at);
    tmill__pool_free(&self->notes);
}
