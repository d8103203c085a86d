/* Uses each call of tracemill/job.h, also in the orders that are allowed but unusual. Usage: job TRACE OUTPUT */
#include <tracemill/job.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tmill_error err;

static void check(tmill_status status) {
    if (status != TMILL_OK) exit(printf("failed: %s\n", err.message));
}

static void count_rows(tmill_job *job, const char *name) {
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    struct ArrowSchema schema;
    long long rows = 0;
    check(tmill_job_table(job, name, (const char *[]){"jobs=2", NULL}, &stream, &err));
    if (stream.get_schema(&stream, &schema)) exit(1);
    for (; !stream.get_next(&stream, &batch) && batch.release; batch.release(&batch)) rows += batch.length;
    check(tmill_job_outcome(job, NULL, NULL, &err));
    printf("%s %lld x %lld\n", name, rows, (long long)schema.n_children);
    schema.release(&schema);
    stream.release(&stream);
}

/* A column outlives its batch, the stream and the job. */
static void keep_a_column(tmill_job *job) {
    struct ArrowArrayStream stream, second;
    struct ArrowArray batch;
    check(tmill_job_table(job, "calls", NULL, &stream, &err));
    printf("busy %d\n", tmill_job_table(job, "calls", NULL, &second, NULL));
    tmill_job_close(job);
    if (stream.get_next(&stream, &batch) || !batch.release) exit(1);
    struct ArrowArray names = *batch.children[4];
    batch.children[4]->release = NULL;
    batch.release(&batch);
    stream.release(&stream);
    const int32_t *offsets = names.dictionary->buffers[1];
    printf("first %.*s\n", offsets[1], (const char *)names.dictionary->buffers[2]);
    names.release(&names);
}

int main(int argc, char **argv) {
    static const char *const tables[] = {"calls", "matches", "regions", "definitions", "processes", "structure"};
    static const char *const reports[] = {"info", "profile", "analyze"};
    tmill_job *job = NULL, *other = NULL, *third = NULL;
    const char *text = NULL, *json = NULL;
    struct ArrowArrayStream stream;
    if (argc != 3) return 2;
    printf("unknown %d", tmill_job_open(argv[1], (const char *[]){"salvage=1", NULL}, &job, NULL));
    check(tmill_job_open(argv[1], NULL, &job, &err));
    check(tmill_job_open(argv[1], (const char *[]){"salvage", NULL}, &other, &err));
    printf(" %d", tmill_job_table(job, "cells", NULL, &stream, NULL));
    printf(" %d", tmill_job_report(job, "diff", NULL, NULL, &text, &json, NULL));
    printf(" %d\n", tmill_job_convert(job, argv[2], (const char *[]){"process", NULL}, NULL));
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) count_rows(job, tables[i]);
    for (size_t i = 0; i < sizeof reports / sizeof *reports; i++)
        check(tmill_job_report(job, reports[i], NULL, NULL, &text, &json, &err));
    check(tmill_job_report(job, "diff", other, NULL, &text, &json, &err));
    printf("diff %c %c\n", *text, *json);
    check(tmill_job_open(argv[1], NULL, &third, &err));
    check(tmill_job_compare((tmill_job *[]){job, other, third}, 3, "scaling", (const char *[]){"weak", NULL}, &text,
                            &json, &err));
    printf("scaling %d %d", strstr(text, "Run 3: ") != NULL, strstr(json, "\"weak\"") != NULL);
    printf(" %d", tmill_job_compare((tmill_job *[]){job, other, other}, 3, "scaling", NULL, &text, &json, NULL));
    printf(" %d\n", tmill_job_compare((tmill_job *[]){job, other, third}, 3, "diff", NULL, &text, &json, NULL));
    tmill_job_close(third);
    check(tmill_job_convert(job, argv[2], (const char *[]){"max-error=1us", NULL}, &err));
    printf("locations %zu\n", tmill_reader_location_count(tmill_job_reader(job)));
    tmill_job_close(other);
    keep_a_column(job);
    return 0;
}
