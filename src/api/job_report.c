/* Reports, as text and as JSON from one reading; and conversion. */
#include "api/job.h"

#include "analysis/analysis.h"
#include "calltree/profiler.h"
#include "commands/conversion.h"
#include "diff/diff.h"
#include "profile/info.h"
#include "profile/outputs.h"
#include "settings/values.h"

enum { OWN_OPTIONS = 2 };

typedef struct {
    tmill_job *other;
    const char *given[OWN_OPTIONS];
    tmill__sink text, json;
} report;

static tmill_status make_info(tmill_job *job, void *context, tmill_error *err) {
    report *self = context;
    return tmill__write_info(&job->run, self->given[0] != NULL, &self->text.text, &self->json.text, err);
}

static tmill_status make_profile(tmill_job *job, void *context, tmill_error *err) {
    report *self = context;
    tmill__profile profile = {0};
    const tmill__profile_view view = {.profile = &profile,
                                      .selection = &job->selection,
                                      .file_name = job->reader->trace->path,
                                      .tree = self->given[0]};
    tmill_status status = tmill__profile_trace(&job->run, (tmill__profile_options){.wall_times = true}, &profile, err);
    if (status == TMILL_OK) {
        tmill__write_profile_text(&view, &self->text);
        tmill__write_profile_json(&view, &self->json);
    }
    tmill__profile_free(&profile);
    return status;
}

static tmill_status make_analysis(tmill_job *job, void *context, tmill_error *err) {
    report *self = context;
    tmill__analysis analysis = {0};
    uint64_t bins = TMILL_USUAL_BINS;
    unsigned clocks = TMILL_USUAL_CLOCKS;
    if (self->given[0] && !tmill__parse_number(self->given[0], 1, TMILL_MAX_BINS, &bins))
        return tmill__refuse(err, "bins takes a whole number from 1 to %d, not \"%s\"", TMILL_MAX_BINS, self->given[0]);
    if (self->given[1] && !tmill__parse_choice(self->given[1], "recorded|aligned", &clocks))
        return tmill__refuse(err, "clocks takes recorded|aligned, not \"%s\"", self->given[1]);
    tmill_status status = tmill__analyze(&job->run, (unsigned)bins, clocks, &analysis, err);
    if (status == TMILL_OK) {
        tmill__write_analysis_text(&analysis, &self->text);
        tmill__write_analysis_json(&analysis, &self->json);
    }
    tmill__analysis_free(&analysis);
    return status;
}

static tmill_status make_diff(tmill_job *job, void *context, tmill_error *err) {
    report *self = context;
    tmill__diff diff = {0};
    self->other->run.cancel = &job->cancel;
    tmill_status status = tmill__diff_add(&diff, TMILL_A, &job->run, err);
    if (status == TMILL_OK) status = tmill__diff_add(&diff, TMILL_B, &self->other->run, err);
    if (status == TMILL_OK) status = tmill__diff_finish(&diff, err);
    if (status == TMILL_OK) {
        tmill__write_diff_text(&diff, 0, &self->text);
        tmill__write_diff_json(&diff, &self->json);
    }
    tmill__diff_free(&diff);
    return status;
}

static const struct {
    const char *name, *options[OWN_OPTIONS];
    tmill__work *make;
} reports[] = {{"info", {"recount"}, make_info},
               {"profile", {"tree"}, make_profile},
               {"analyze", {"bins=", "clocks="}, make_analysis},
               {"diff", {NULL}, make_diff}};

/* Gives the job a sink's text. */
static tmill_status keep(tmill__buffer *kept, const tmill__sink *sink, tmill_status status, tmill_error *err) {
    *kept = sink->text;
    tmill__buffer_byte(kept, 0);
    if (status == TMILL_OK) status = sink->status;
    return status == TMILL_OK && kept->failed ? tmill__no_memory(err) : status;
}

tmill_status tmill_job_report(tmill_job *job, const char *name, tmill_job *other, const char *const *options,
                              const char **text, const char **json, tmill_error *err) {
    report self = {.other = other, .text.err = err, .json.err = err};
    size_t which = 0;
    *text = *json = NULL;
    while (which < TMILL_COUNT(reports) && strcmp(reports[which].name, name) != 0) which++;
    if (which == TMILL_COUNT(reports)) return tmill__refuse(err, "there is no report \"%s\"", name);
    if ((reports[which].make == make_diff) != (other != NULL) || other == job)
        return tmill__refuse(err, "a diff needs a second job, and other reports take none");
    tmill_status status = tmill__job_begin(job, options, reports[which].options, OWN_OPTIONS, self.given, err);
    if (status == TMILL_OK && other) status = tmill__job_begin(other, options, NULL, 0, NULL, err);
    if (status != TMILL_OK) return status;
    status = tmill__job_do(job, reports[which].make, &self, err);
    status = keep(&job->json, &self.json, keep(&job->text, &self.text, status, err), err);
    if (status != TMILL_OK) return status;
    if (other) other->ended = true;
    *text = job->text.at;
    *json = job->json.at;
    return TMILL_OK;
}

static tmill_status convert(tmill_job *job, void *context, tmill_error *err) {
    return tmill__convert(&job->run, context, err);
}

static tmill_status load_settings(tmill_job *job, const char *const *given, tmill__settings *out, tmill_error *err) {
    tmill__configuration found = {0};
    tmill_status status = tmill__configuration_load(&found, given, given[TMILL_CONVERT_CONFIG], err);
    for (uint32_t i = 0; status == TMILL_OK && i < tmill__pool_count(&found.warnings); i++)
        if (tmill__pool_add_text(&job->selection.warnings, tmill__pool_text(&found.warnings, i)) == TMILL_ABSENT)
            status = tmill__no_memory(err);
    *out = found.settings;
    tmill__configuration_free(&found);
    return status;
}

tmill_status tmill_job_convert(tmill_job *job, const char *path, const char *const *options, tmill_error *err) {
    enum { FORCE = TMILL_CONVERT_OPTIONS };
    const char *names[FORCE + 1] = {[FORCE] = "force"}, *given[FORCE + 1] = {0};
    tmill__conversion conversion;
    tmill_error unseen;
    if (!err) err = &unseen;
    memcpy(names, tmill__conversion_options, sizeof tmill__conversion_options);
    tmill_status status = tmill__job_begin(job, options, names, TMILL_COUNT(names), given, err);
    given[TMILL_CONVERT_OUTPUT] = path;
    if (status == TMILL_OK) status = tmill__conversion_prepare(&conversion, given, given[FORCE] != NULL, err);
    if (status == TMILL_OK && conversion.has_settings)
        status = load_settings(job, given, &conversion.writing.settings, err);
    return status == TMILL_OK ? tmill__job_do(job, convert, &conversion, err) : status;
}
