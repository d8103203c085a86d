#include "view/viewer.h"

#include "base/scratch.h"
#include "engine/coverage.h"
#include "formats/common/writers.h"
#include "formats/otf2/otf2.h"
#include "formats/tasks/tasks.h"
#include "formats/tmill/tmill.h"

static void on_progress(void *context, uint64_t done, uint64_t total) {
    tmill__viewer *self = context;
    if (self->state == TMILL_LOADING && total)
        self->progress = (unsigned)((self->pass + (double)done / (double)total) * 1000 / self->passes);
    if (self->run->progress) self->run->progress(self->run->context, done, total);
}

static tmill__run run_over(tmill__viewer *self, const tmill__selection *selection) {
    return (tmill__run){.selection = selection,
                        .threads = self->run->threads,
                        .cancel = self->run->cancel,
                        .progress = on_progress,
                        .context = self};
}

static bool needs_copy(const tmill__selection *selection) {
    const tmill__format *format = selection->trace->format;
    return (format != &tmill__otf2 && format != &tmill__tmill && format != &tmill__tasks) || selection->cuts_calls ||
           tmill__filters_metrics(selection);
}

static tmill_status make_copy(tmill__viewer *self, tmill_error *err) {
    const tmill__run run = run_over(self, self->run->selection);
    tmill__path path;
    tmill__write_options options = {.path = path, .settings = TMILL_DEFAULT_SETTINGS};
    if (!tmill__make_scratch_folder(tmill__tmpdir(), "tracemill-view-", self->folder))
        return tmill__fail_system(err, tmill__tmpdir(), "cannot make a temporary folder here (see TMPDIR)");
    tmill_status status = tmill__make_path(path, err, "%s/trace.tmill", self->folder);
    if (status == TMILL_OK) status = tmill__write_copy(tmill__write_tmill, &run, &options, err);
    if (status != TMILL_OK) return status;
    return tmill__trace_open_as(&tmill__tmill, path, &run.selection->trace->options, &self->copy, err);
}

/* Adds the copy's diagnostics to the input's. Both have counted the calls that are never left, so the input's count is
 * dropped. */
static tmill_status take_over_diagnostics(tmill__viewer *self, tmill_error *err) {
    tmill__diagnostics *diagnostics = &self->run->selection->trace->diagnostics;
    tmill__buffer packed = {0};
    tmill__diagnostics_forget(diagnostics, 1U << TMILL_WARN_NEVER_LEFT);
    tmill__diagnostics_pack(&self->copy->diagnostics, &packed);
    const bool ok = !packed.failed && tmill__diagnostics_merge(diagnostics, &packed);
    free(packed.at);
    return ok ? TMILL_OK : tmill__no_memory(err);
}

/* The copy has all locations of the input, under the same indexes. */
static tmill_status index_copy(tmill__viewer *self, tmill_error *err) {
    const tmill__locations *chosen = &self->run->selection->locations;
    const tmill__filter units = {.units = self->run->selection->filter->units};
    tmill__selection selection = {0};
    const tmill__run run = run_over(self, &selection);
    self->passes = 2;
    tmill_status status = make_copy(self, err);
    self->pass = 1;
    if (status == TMILL_OK) selection = tmill__select_whole(self->copy);
    selection.filter = &units;
    for (size_t i = 0; status == TMILL_OK && i < chosen->count; i++)
        if (!TMILL_PUSH(selection.locations, &self->copy->locations.at[chosen->at[i]->index]))
            status = tmill__no_memory(err);
    if (status == TMILL_OK) status = tmill__index_build(&run, &self->index, err);
    tmill__selection_free(&selection);
    return status == TMILL_OK ? take_over_diagnostics(self, err) : status;
}

static tmill_status build_index(tmill__viewer *self, tmill_error *err) {
    const tmill__run run = run_over(self, self->run->selection);
    return needs_copy(run.selection) ? index_copy(self, err) : tmill__index_build(&run, &self->index, err);
}

static bool prepare_answers(tmill__viewer *self, unsigned threads) {
    return tmill__accumulator_update(&self->accumulator, &self->index.paths) &&
           tmill__replay_start(&self->replay, &self->index, threads);
}

static bool list_excluded(tmill__viewer *self) {
    const tmill__view_paths *paths = &self->unexcluded->index.paths;
    const tmill__pool *patterns = &self->run->selection->filter->exclusions;
    self->is_excluded = calloc(paths->functions.count + 1, sizeof *self->is_excluded);
    self->every_node = calloc(paths->tree.nodes.count, sizeof *self->every_node);
    if (!self->is_excluded || !self->every_node) return false;
    for (uint32_t node = 0; node < paths->tree.nodes.count; node++) self->every_node[node] = node;
    for (uint32_t function = 0; function < paths->functions.count; function++)
        for (uint32_t i = 0; i < tmill__pool_count(patterns); i++)
            self->is_excluded[function] |=
                tmill__name_matches(tmill__pool_text(patterns, i), tmill__function_name(paths, function));
    return true;
}

/* An excluded call's time goes to its caller, but stays the kind of time that it was. So the overview, which gives the
 * split by kind, and the colour of that time in the bars come from an index without the exclusions. */
static tmill_status restore_kinds(tmill__viewer *self, tmill_error *err) {
    tmill__selection all = *self->run->selection;
    tmill__filter filter = *all.filter;
    const tmill__run run = {.selection = &all, .threads = self->run->threads, .cancel = self->run->cancel};
    filter.exclusions = (tmill__pool){0};
    all.filter = &filter;
    all.excluded = (tmill__id_map){0};
    all.cuts_calls = filter.has_from || filter.has_until;
    tmill__viewer *unexcluded = self->unexcluded = calloc(1, sizeof *unexcluded);
    if (!unexcluded) return tmill__no_memory(err);
    unexcluded->run = &run;
    unexcluded->passes = 1;
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&all.trace->diagnostics);
    const tmill_status status = build_index(unexcluded, err);
    tmill__rewind_diagnostics(&all.trace->diagnostics, &before);
    self->index.overview = unexcluded->index.overview;
    unexcluded->run = NULL;
    if (status != TMILL_OK) return status;
    return prepare_answers(unexcluded, run.threads) && list_excluded(self) ? TMILL_OK : tmill__no_memory(err);
}

static tmill_status keep_coverage(tmill__viewer *self, tmill_error *err) {
    const tmill__selection *selection = self->run->selection;
    tmill__buffer text = {0};
    bool ok = true;
    self->is_partial = !tmill__selects_all(selection) || selection->trace->origin.notes ||
                       tmill__pool_count(&selection->trace->diagnostics.damage);
    tmill__describe_coverage(selection, true, &text);
    if (text.count) tmill__buffer_byte(&text, '\0');
    for (char *rest = text.count && !text.failed ? text.at : NULL; ok && rest;)
        ok = tmill__pool_add_text(&self->coverage, strsep(&rest, "\n")) != TMILL_ABSENT;
    free(text.at);
    return ok && !text.failed ? TMILL_OK : tmill__no_memory(err);
}

static tmill__readiness readiness(tmill__viewer *self, tmill_status status, const tmill_error *err) {
    if (status != TMILL_OK) tmill__error_text(err, self->error);
    return status == TMILL_OK ? TMILL_READY : TMILL_FAILED;
}

tmill_status tmill__viewer_load(tmill__viewer *self, tmill_error *err) {
    self->passes = 1;
    tmill_status status = build_index(self, err);
    if (status == TMILL_OK && tmill__pool_count(&self->run->selection->filter->exclusions))
        status = restore_kinds(self, err);
    if (status == TMILL_OK) status = keep_coverage(self, err);
    if (status == TMILL_OK) status = self->keep_warnings(self->context, &self->warnings);
    if (status == TMILL_OK && !prepare_answers(self, self->run->threads)) status = tmill__no_memory(err);
    if (status == TMILL_OK && self->loaded) self->loaded(self->context);
    self->state = readiness(self, status, err);
    return status;
}

tmill_status tmill__viewer_analyze(tmill__viewer *self, tmill_error *err) {
    const tmill__run run = {
        .selection = self->run->selection, .threads = self->run->threads, .cancel = self->run->cancel};
    tmill_status status = tmill__find_messages(&run, &self->index, &self->insights, err);
    self->messages_state = readiness(self, status, err);
    if (status == TMILL_OK) status = tmill__find_findings(&run, &self->index, &self->insights, err);
    self->findings_state = self->messages_state == TMILL_FAILED ? TMILL_FAILED : readiness(self, status, err);
    return status;
}

/* This recurses once at most, since the viewer without exclusions has no other. */
void tmill__viewer_free(tmill__viewer *self) {
    if (self->unexcluded) tmill__viewer_free(self->unexcluded);
    free(self->unexcluded);
    free(self->is_excluded);
    free(self->every_node);
    tmill__accumulator_free(&self->accumulator);
    tmill__replay_free(&self->replay);
    tmill__insights_free(&self->insights);
    tmill__pool_free(&self->warnings);
    tmill__pool_free(&self->coverage);
    tmill__index_free(&self->index);
    tmill__trace_close(self->copy);
    tmill__remove_scratch_folder(self->folder);
}
