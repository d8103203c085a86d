#include "view/index/insights.h"

#include "analysis/wording.h"
#include "model/names.h"

/* The timeline shows each rank's own clock, which the analysis may have shifted. */
static tmill__span as_recorded(const tmill__analysis *analysis, uint32_t location, tmill__span span) {
    if (!analysis->corrections) return span;
    const tmill__correction *correction = &analysis->corrections[location];
    return (tmill__span){tmill__as_recorded(correction, span.from), tmill__as_recorded(correction, span.until)};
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

typedef struct {
    tmill__span span;
    uint32_t location, group;
} kept_wait;

typedef TMILL_ARRAY(kept_wait) kept_waits;

static tmill_status keep_wait(void *context, const tmill__analysis *analysis, const tmill__found_wait *wait,
                              tmill_error *err) {
    const kept_wait kept = {wait->span, wait->location, wait->group};
    return TMILL_PUSH(*(kept_waits *)context, kept) ? TMILL_OK : tmill__no_memory(err);
}

static int by_row(const void *left, const void *right) {
    const kept_wait *a = left, *b = right;
    return a->location != b->location ? TMILL_ORDER(a->location, b->location) : TMILL_ORDER(a->span.from, b->span.from);
}

static bool add_waits(tmill__insights *self, const tmill__analysis *analysis, const tmill__index *index,
                      kept_waits *waits) {
    if (waits->count) qsort(waits->at, waits->count, sizeof *waits->at, by_row);
    for (size_t i = 0; i < waits->count; i++) {
        const kept_wait *wait = &waits->at[i];
        const uint32_t finding = analysis->groups.at[wait->group].key, row = index->row_of[wait->location];
        if (finding < self->findings.count && row != TMILL_ABSENT &&
            !TMILL_PUSH(self->findings.at[finding].waits,
                        (tmill__shown_wait){as_recorded(analysis, wait->location, wait->span), row}))
            return false;
    }
    return true;
}

static bool add_notes(tmill__insights *self, const tmill__analysis *analysis) {
    tmill__buffer line = {0};
    bool ok = !tmill__add_verdict(&line, analysis) ||
              tmill__pool_add_text(&self->notes, tmill__buffer_string(&line)) != TMILL_ABSENT;
    for (unsigned note = 0; ok && note < TMILL_NOTES; note++) {
        line.count = 0;
        if (tmill__add_note(&line, analysis, note))
            ok = tmill__pool_add_text(&self->notes, tmill__buffer_string(&line)) != TMILL_ABSENT && !line.failed;
    }
    free(line.at);
    return ok;
}

tmill_status tmill__find_findings(const tmill__run *run, const tmill__index *index, tmill__insights *self,
                                  tmill_error *err) {
    tmill__analysis analysis;
    kept_waits waits = {0};
    const tmill__analysis_options options = {.clocks = TMILL_USUAL_CLOCKS, .on_wait = keep_wait, .context = &waits};
    const tmill_status status = tmill__analyze(run, &options, &analysis, err);
    const bool ok = status == TMILL_OK && add_findings(self, &analysis, index) && add_notes(self, &analysis) &&
                    add_waits(self, &analysis, index, &waits);
    free(waits.at);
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
