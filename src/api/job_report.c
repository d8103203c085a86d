/* The commands for programs: reports, as text and as JSON from one reading; and conversion. */
#include "api/job.h"

#include "commands/convert.h"

static tmill_status run_command(tmill_job *job, void *context) { return job->session.command->run(&job->session); }

static const tmill__command *find_report(const char *name) {
    static const tmill__command *const commands[] = {TMILL_COMMANDS(TMILL_COMMAND_ADDRESS)};
    for (size_t i = 0; i < TMILL_COUNT(commands); i++)
        if (commands[i]->is_report && !strcmp(commands[i]->name, name)) return commands[i];
    return NULL;
}

/* The other jobs lend their traces to the first. */
static tmill_status borrow_traces(tmill_job *const *jobs, size_t count, tmill_error *err) {
    tmill_job *job = jobs[0];
    job->operands = (char **)calloc(count, sizeof(char *));
    job->traces = (tmill__trace **)calloc(count, sizeof(tmill__trace *));
    tmill_status status = job->operands && job->traces ? TMILL_OK : tmill__no_memory(err);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) {
        if (i) status = tmill__job_begin(jobs[i], job->session.command, NULL, err);
        job->operands[i] = jobs[i]->path;
        job->traces[i] = jobs[i]->reader->trace;
    }
    if (status != TMILL_OK) return status;
    job->session.operands = job->operands;
    job->session.lent = job->traces;
    job->session.operand_count = (unsigned)count;
    return TMILL_OK;
}

tmill_status tmill_job_compare(tmill_job *const *jobs, size_t count, const char *name, const char *const *options,
                               const char **text, const char **json, tmill_error *err) {
    const tmill__command *command = find_report(name);
    *text = *json = NULL;
    if (!command) return tmill__refuse(err, "there is no report \"%s\"", name);
    if (count < command->least_operands || count > command->most_operands)
        return tmill__refuse(err, "the report \"%s\" takes %u%s, and not %zu", name, command->least_operands,
                             command->most_operands > command->least_operands ? " or more runs"
                             : command->least_operands > 1                    ? " runs"
                                                                              : " run",
                             count);
    for (size_t i = 1; i < count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (jobs[i] == jobs[earlier]) return tmill__refuse(err, "each run needs a job of its own");
    tmill_job *job = jobs[0];
    tmill_status status = tmill__job_begin(job, command, options, err);
    if (status == TMILL_OK) status = borrow_traces(jobs, count, err);
    if (status == TMILL_OK) status = tmill__job_do(job, run_command, NULL, err);
    if (status != TMILL_OK) return status;
    for (size_t i = 1; i < count; i++) { /* Each job has its own trace's warnings as its outcome. */
        tmill__pool *warnings = &job->session.inputs[i].selection.warnings;
        jobs[i]->session.warnings = *warnings;
        *warnings = (tmill__pool){0};
        jobs[i]->ended = true;
    }
    *text = job->session.text.at;
    *json = job->session.json.at;
    return TMILL_OK;
}

tmill_status tmill_job_report(tmill_job *job, const char *name, tmill_job *other, const char *const *options,
                              const char **text, const char **json, tmill_error *err) {
    return tmill_job_compare((tmill_job *const[]){job, other}, other ? 2 : 1, name, options, text, json, err);
}

tmill_status tmill_job_convert(tmill_job *job, const char *path, const char *const *options, tmill_error *err) {
    tmill_status status = tmill__job_begin(job, &tmill__convert_command, options, err);
    if (status != TMILL_OK) return status;
    job->session.given[TMILL_CONVERT_OUTPUT] = path;
    return tmill__job_do(job, run_command, NULL, err);
}
