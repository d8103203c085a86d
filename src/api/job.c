/* A job's life, and the thread that does its work. */
#include "api/job.h"

#include <time.h>

enum { POLL_NS = 50 * 1000 * 1000 };

tmill_status tmill_job_open(const char *path, const char *const *options, tmill_job **out, tmill_error *err) {
    tmill_job *job = calloc(1, sizeof *job);
    *out = NULL;
    if (!job) return tmill__no_memory(err);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&job->changed, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&job->lock, NULL);
    job->path = strdup(path);
    tmill_status status = job->path ? tmill_reader_open(path, options, &job->reader, err) : tmill__no_memory(err);
    if (status != TMILL_OK) return tmill_job_close(job), status;
    job->opening = tmill__mark_diagnostics(&job->reader->trace->diagnostics);
    *out = job;
    return TMILL_OK;
}

static void forget_work(tmill_job *job) {
    tmill__session_end(&job->session);
    free((void *)job->operands);
    free((void *)job->traces);
    job->operands = NULL;
    job->traces = NULL;
    job->cancel = 0;
    job->ended = false;
    job->status = TMILL_OK;
}

/* Frees the job once its caller has closed it and no stream uses it. */
static void set_use(tmill_job *job, bool *flag, bool value) {
    pthread_mutex_lock(&job->lock);
    *flag = value;
    bool unused = job->closed && !job->streaming;
    pthread_mutex_unlock(&job->lock);
    if (!unused) return;
    forget_work(job);
    tmill_reader_close(job->reader);
    pthread_cond_destroy(&job->changed);
    pthread_mutex_destroy(&job->lock);
    free(job->path);
    free(job);
}

void tmill_job_close(tmill_job *job) {
    if (job) set_use(job, &job->closed, true);
}

void tmill__job_set_streaming(tmill_job *job, bool streaming) { set_use(job, &job->streaming, streaming); }

tmill_reader *tmill_job_reader(tmill_job *job) {
    static const tmill__command reading = {0};
    if (tmill__job_begin(job, &reading, NULL, NULL) == TMILL_OK) job->ended = true;
    return job->reader;
}

void tmill_job_watch(tmill_job *job, bool (*stop)(void *context), void *context) {
    job->stop = stop;
    job->stop_context = context;
}

static tmill_status pass_error(const tmill_job *job, tmill_status status, tmill_error *err) {
    if (status != TMILL_OK && err) *err = job->session.err;
    return status;
}

tmill_status tmill__job_begin(tmill_job *job, const tmill__command *command, const char *const *options,
                              tmill_error *err) {
    tmill__session *session = &job->session;
    pthread_mutex_lock(&job->lock);
    bool busy = job->streaming;
    pthread_mutex_unlock(&job->lock);
    if (busy) return tmill__refuse(err, "the job's stream has not been released");
    forget_work(job);
    tmill__rewind_diagnostics(&job->reader->trace->diagnostics, &job->opening);
    tmill__session_start(session, command, NULL);
    session->operands = &job->path;
    session->operand_count = 1;
    session->lent = &job->reader->trace;
    session->run.cancel = &job->cancel;
    return pass_error(job, tmill__take_option_list(session, options, TMILL_TAKES_OPENING), err);
}

tmill_status tmill__job_select(tmill_job *job, const tmill__command *command, const char *const *options,
                               tmill_error *err) {
    tmill_status status = tmill__job_begin(job, command, options, err);
    return status == TMILL_OK ? pass_error(job, tmill__open_operands(&job->session), err) : status;
}

static void *do_work(void *argument) {
    tmill_job *job = argument;
    job->reader->trace->cancel = &job->cancel;
    tmill_status status = job->work(job, job->context);
    job->reader->trace->cancel = NULL;
    pthread_mutex_lock(&job->lock);
    job->status = status;
    job->ended = true;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

static void plan_poll(tmill_job *job) {
    clock_gettime(CLOCK_MONOTONIC, &job->next_poll);
    long ns = job->next_poll.tv_nsec + POLL_NS;
    job->next_poll.tv_sec += ns / (long)TMILL_NS_PER_SECOND;
    job->next_poll.tv_nsec = ns % (long)TMILL_NS_PER_SECOND;
}

static bool poll_is_due(const tmill_job *job) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec != job->next_poll.tv_sec ? now.tv_sec > job->next_poll.tv_sec
                                               : now.tv_nsec >= job->next_poll.tv_nsec;
}

tmill_status tmill__job_start(tmill_job *job, tmill__work *work, void *context, tmill_error *err) {
    job->work = work;
    job->context = context;
    plan_poll(job);
    if (!pthread_create(&job->thread, NULL, do_work, job)) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_NOMEM, NULL, TMILL_NO_OFFSET, "cannot start a thread");
}

void tmill__job_cancel(tmill_job *job) {
    pthread_mutex_lock(&job->lock);
    job->cancel = 1;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
}

bool tmill__job_wait(tmill_job *job, struct ArrowArray *batch) {
    for (bool waiting = true; waiting;) {
        if (poll_is_due(job)) {
            if (job->stop && !job->cancel && job->stop(job->stop_context)) tmill__job_cancel(job);
            plan_poll(job);
        }
        pthread_mutex_lock(&job->lock);
        for (int late = 0; !late && !job->offered.release && !job->ended;)
            late = pthread_cond_timedwait(&job->changed, &job->lock, &job->next_poll);
        *batch = job->offered;
        waiting = !batch->release && !job->ended;
        job->offered.release = NULL;
        pthread_cond_broadcast(&job->changed);
        pthread_mutex_unlock(&job->lock);
    }
    return batch->release != NULL;
}

tmill_status tmill__job_offer(void *context, struct ArrowArray *batch, tmill_error *err) {
    tmill_job *job = context;
    pthread_mutex_lock(&job->lock);
    while (job->offered.release && !job->cancel) pthread_cond_wait(&job->changed, &job->lock);
    tmill_status status = tmill__run_check(&job->session.run, err);
    if (status == TMILL_OK) job->offered = *batch;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
    if (status != TMILL_OK) batch->release(batch);
    return status;
}

tmill_status tmill__job_join(tmill_job *job, tmill_error *err) {
    pthread_join(job->thread, NULL);
    if (job->offered.release) job->offered.release(&job->offered);
    return pass_error(job, job->status, err);
}

tmill_status tmill__job_do(tmill_job *job, tmill__work *work, void *context, tmill_error *err) {
    struct ArrowArray none;
    tmill_status status = tmill__job_start(job, work, context, err);
    if (status != TMILL_OK) return status;
    tmill__job_wait(job, &none);
    return tmill__job_join(job, err);
}

tmill_status tmill_job_outcome(tmill_job *job, void (*callback)(void *context, const char *line), void *context,
                               tmill_error *err) {
    pthread_mutex_lock(&job->lock);
    bool ended = job->ended;
    pthread_mutex_unlock(&job->lock);
    if (callback) tmill__read_early_warnings(&job->session, callback, context);
    if (!ended) return TMILL_OK;
    if (job->status != TMILL_OK || !callback) return pass_error(job, job->status, err);
    return tmill__read_event_warnings(job->reader->trace, callback, context, err);
}
