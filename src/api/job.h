/* What the public job is inside. A piece of work runs on a thread of its own, so that the caller's can watch it. */
#ifndef TMILL_API_JOB_H
#define TMILL_API_JOB_H

#include "api/reader.h"
#include "tables/arrow_producer.h"

#include <tracemill/job.h>

typedef tmill_status tmill__work(tmill_job *job, void *context, tmill_error *err);

struct tmill_job {
    tmill_reader *reader;
    tmill__diagnostics_mark opening; /* what was noted before any work */
    bool (*stop)(void *context);
    void *stop_context;

    /* The latest work. */
    tmill__filter filter;
    tmill__selection selection;
    tmill__run run;
    atomic_int cancel;
    tmill__work *work;
    void *context;
    pthread_t thread;
    struct timespec next_look;
    tmill__buffer text, json;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    bool closed, streaming, ended;
    struct ArrowArray offered; /* by the work to its stream; without `release` if there is none */
    tmill_status status;
    tmill_error err;
};

/* Forgets the work before, and applies the filters among `options`. The others must be among the `count` `names`, in
 * which one with a value ends with "=". Their values go to `given`, where a flag's is empty. */
tmill_status tmill__job_begin(tmill_job *job, const char *const *options, const char *const *names, size_t count,
                              const char **given, tmill_error *err);

/* Between the parts: the reading of those options. */
tmill_status tmill__job_options(tmill_job *job, const char *const *options, const char *const *names, size_t count,
                                const char **given, tmill_error *err);

/* Work that was started is waited for, and joined once it has ended. Waiting is true when a batch is offered, which
 * it moves to *batch. */
tmill_status tmill__job_start(tmill_job *job, tmill__work *work, void *context, tmill_error *err);
bool tmill__job_wait(tmill_job *job, struct ArrowArray *batch);
void tmill__job_cancel(tmill_job *job);
tmill_status tmill__job_join(tmill_job *job, tmill_error *err);

/* All of that, for work without batches. */
tmill_status tmill__job_do(tmill_job *job, tmill__work *work, void *context, tmill_error *err);

/* For a producer whose context is the job. */
tmill_status tmill__job_offer(void *context, struct ArrowArray *batch, tmill_error *err);

/* A stream keeps its job until it ends here. */
void tmill__job_set_streaming(tmill_job *job, bool streaming);

/* A table, and those that only the API has. */
typedef struct tmill__api_table {
    tmill__schema schema;
    tmill_status (*producer)(const tmill__arrow_producer *producer, tmill_error *err);
} tmill__api_table;
extern const tmill__api_table tmill__definitions_table, tmill__processes_table, tmill__structure_table;

#endif
