/* tracemill/job.h: what the commands do, for programs: tables as Arrow streams, reports, and conversion.
 *
 * A job is an open trace that does one piece of work at a time, on threads of its own. Use it from one thread at a
 * time. `options` is NULL, or a list that ends with NULL and is not kept. Each is "NAME=VALUE" or a flag's "NAME".
 * docs/library.md lists the options, tables and reports. */
#ifndef TRACEMILL_JOB_H
#define TRACEMILL_JOB_H

#include <tracemill/arrow.h>
#include <tracemill/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tmill_job tmill_job;

/* Opens a trace as tmill_reader_open() does, with its options. */
TMILL_API tmill_status tmill_job_open(const char *path, const char *const *options, tmill_job **out, tmill_error *err);
TMILL_API void tmill_job_close(tmill_job *job); /* accepts NULL */

/* The whole trace, which stays the job's. What its cursors read from here on counts as the job's latest work. */
TMILL_API tmill_reader *tmill_job_reader(tmill_job *job);

/* A thread that waits for the job's work calls `stop` about 20 times a second. If that is true, the work ends with
 * TMILL_ERR_CANCELLED and leaves no output. It must not use the job. NULL removes it. */
TMILL_API void tmill_job_watch(tmill_job *job, bool (*stop)(void *context), void *context);

/* A table, which is read as the stream is. Until the stream is released the job takes no other work, but it may be
 * closed. Batches outlive both. On failure out->release is NULL. */
TMILL_API tmill_status tmill_job_table(tmill_job *job, const char *name, const char *const *options,
                                       struct ArrowArrayStream *out, tmill_error *err);

/* What the command `name` prints, without and with --json. `other` is the second run of "diff", and otherwise NULL.
 * Both texts are the job's until its next work, and NULL on failure. */
TMILL_API tmill_status tmill_job_report(tmill_job *job, const char *name, tmill_job *other, const char *const *options,
                                        const char **text, const char **json, tmill_error *err);

/* The same for a command that takes several runs, such as "scaling", with a job of its own for each. The texts and the
 * watching are the first job's, and each job's outcome has the warnings about its own trace. Since 0.2. */
TMILL_API tmill_status tmill_job_compare(tmill_job *const *jobs, size_t count, const char *name,
                                         const char *const *options, const char **text, const char **json,
                                         tmill_error *err);

/* As `tracemill convert -o path`. */
TMILL_API tmill_status tmill_job_convert(tmill_job *job, const char *path, const char *const *options,
                                         tmill_error *err);

/* How the latest work ended, which is how a stream's failure is told in full. Calls `callback`, unless it is NULL, with
 * each warning. Before a stream has ended this is TMILL_OK, with only the warnings about filters. Any thread may ask,
 * also while another reads the stream. */
TMILL_API tmill_status tmill_job_outcome(tmill_job *job, void (*callback)(void *context, const char *line),
                                         void *context, tmill_error *err);

#ifdef __cplusplus
}
#endif

#endif
