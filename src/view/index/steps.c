#include "view/index/steps.h"

/* Keeps the statistics, and takes the times of the steps again without the analysis's corrections. */
static tmill_status undo_corrections(const tmill__run *run, tmill__iterations *list, tmill_error *err) {
    tmill__iterations recorded;
    const tmill_status status = tmill__find_steps(run, NULL, &recorded, err);
    const tmill__iterations corrected = *list;
    for (size_t i = 0; i < list->outliers.count; i++) {
        tmill__step *step = &list->outliers.at[i].step;
        step->start = tmill__as_recorded(&list->corrections[list->location], step->start);
        step->end = tmill__as_recorded(&list->corrections[list->location], step->end);
    }
    list->spool = recorded.spool, list->pages = recorded.pages, list->corrections = NULL;
    recorded.spool = corrected.spool, recorded.pages = corrected.pages;
    tmill__iterations_free(&recorded);
    return status;
}

tmill_status tmill__find_shown_steps(const tmill__run *run, const tmill__analysis *analysis, tmill__shown_steps *self,
                                     tmill_error *err) {
    const tmill_status status = tmill__analyze_iterations(run, analysis, &self->list, err);
    if (status != TMILL_OK) return status;
    for (size_t i = 0; i < self->list.outliers.count && i < TMILL_MAX_EXPLAINED; i++) {
        tmill__add_outlier_cause(&self->causes[i], analysis, &self->list, &self->list.outliers.at[i]);
        tmill__buffer_byte(&self->causes[i], 0);
        if (self->causes[i].failed) return tmill__no_memory(err);
    }
    return self->list.count && analysis->corrections ? undo_corrections(run, &self->list, err) : TMILL_OK;
}

void tmill__shown_steps_free(tmill__shown_steps *self) {
    tmill__iterations_free(&self->list);
    for (size_t i = 0; i < TMILL_MAX_EXPLAINED; i++) free(self->causes[i].at);
}
