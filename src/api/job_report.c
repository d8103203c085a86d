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

/* The second job lends its trace to the first, and then has that trace's warnings as its own outcome. */
static tmill_status run_with_other(tmill_job *job, tmill_job *other, tmill_error *err) {
    tmill_status status = tmill__job_begin(other, job->session.command, NULL, err);
    if (status != TMILL_OK) return status;
    job->operands[1] = other->path;
    job->traces[1] = other->reader->trace;
    job->session.operand_count = 2;
    status = tmill__job_do(job, run_command, NULL, err);
    if (status != TMILL_OK) return status;
    tmill__pool *warnings = &job->session.inputs[1].selection.warnings;
    other->session.warnings = *warnings;
    *warnings = (tmill__pool){0};
    other->ended = true;
    return TMILL_OK;
}

tmill_status tmill_job_report(tmill_job *job, const char *name, tmill_job *other, const char *const *options,
                              const char **text, const char **json, tmill_error *err) {
    const tmill__command *command = find_report(name);
    *text = *json = NULL;
    if (!command) return tmill__refuse(err, "there is no report \"%s\"", name);
    if ((command->least_operands == 2) != (other != NULL) || other == job)
        return tmill__refuse(err, "a diff needs a second job, and other reports take none");
    tmill_status status = tmill__job_begin(job, command, options, err);
    if (status == TMILL_OK)
        status = other ? run_with_other(job, other, err) : tmill__job_do(job, run_command, NULL, err);
    if (status != TMILL_OK) return status;
    *text = job->session.text.at;
    *json = job->session.json.at;
    return TMILL_OK;
}

tmill_status tmill_job_convert(tmill_job *job, const char *path, const char *const *options, tmill_error *err) {
    tmill_status status = tmill__job_begin(job, &tmill__convert_command, options, err);
    if (status != TMILL_OK) return status;
    job->session.given[TMILL_CONVERT_OUTPUT] = path;
    return tmill__job_do(job, run_command, NULL, err);
}
