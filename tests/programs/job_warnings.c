/* Prints the warnings of a report, one on each line. Usage: job_warnings REPORT TRACE [OPTION...] */
#include <tracemill/job.h>

#include <stdio.h>

static void print_line(void *context, const char *line) { fprintf(context, "%s\n", line); }

int main(int argc, char **argv) {
    tmill_job *job = NULL;
    tmill_error err;
    const char *text = NULL, *json = NULL;
    if (argc < 3) return 2;
    tmill_status status = tmill_job_open(argv[2], (const char *[]){"salvage", NULL}, &job, &err);
    if (status == TMILL_OK) status = tmill_job_report(job, argv[1], NULL, (const char **)argv + 3, &text, &json, &err);
    if (status == TMILL_OK) status = tmill_job_outcome(job, print_line, stdout, &err);
    if (status != TMILL_OK) fprintf(stderr, "%s\n", err.message);
    tmill_job_close(job);
    return status != TMILL_OK;
}
