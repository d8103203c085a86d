/* What the public job is inside. A piece of work runs on a thread of its own, so that the caller's can watch it. */
#ifndef TMILL_API_JOB_H
#define TMILL_API_JOB_H

#include "api/reader.h"
#include "tables/arrow_producer.h"

#include <tracemill/job.h>

/* A failure goes to job->session.err. */
typedef tmill_status tmill__work(tmill_job *job, void *context);

struct tmill_job {
    tmill_reader *reader;
    char *path;                      /* as the caller gave it */
    tmill__diagnostics_mark opening; /* the diagnostics before any work */
    bool (*stop)(void *context);
    void *stop_context;

    /* The latest work. */
    tmill__session session;
    char **operands;       /* of work with other jobs: its own path, and theirs. Otherwise NULL */
    tmill__trace **traces; /* likewise */
    atomic_int cancel;
    tmill__work *work;
    void *context;
    pthread_t thread;
    struct timespec next_poll; /* when to call `stop` again */

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    bool closed, streaming, ended;
    struct ArrowArray offered; /* by the work to its stream; without `release` if there is none */
    tmill_status status;
};

/* Forgets the work before, and starts a session of `command` with these options. */
tmill_status tmill__job_begin(tmill_job *job, const tmill__command *command, const char *const *options,
                              tmill_error *err);

/* The same, and applies the filters, for work that is no command of its own. */
tmill_status tmill__job_select(tmill_job *job, const tmill__command *command, const char *const *options,
                               tmill_error *err);

/* Start the work, wait for it, and join it once it has ended. Waiting returns true when the work offers a batch, which
 * it moves to *batch, and false when the work has ended. */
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
