/* Records threads that work off tasks which the main thread created.
 *
 *   threads OUT.tmill */
#include <tracemill/writer.h>

#include <pthread.h>
#include <stdio.h>

enum { WORKERS = 4, TASKS = 100 };

typedef struct {
    tmill_process *process;
    uint32_t number;
    pthread_t handle;
} worker;

static void *work(void *argument) {
    const worker *self = argument;
    tmill_id solve = tmill_define_region(self->process, "solve"); /* every thread gets the same id */
    tmill_id size = tmill_define_attribute(self->process, "size", TMILL_UNSIGNED);
    tmill_id residual = tmill_define_metric(self->process, "residual", NULL, TMILL_REAL);
    tmill_thread *thread = NULL; /* if opening fails, the calls on it do nothing */
    tmill_thread_open(self->process, self->number, NULL, &thread, NULL);
    for (uint64_t task = self->number; task <= TASKS; task += WORKERS) {
        tmill_task_switch(thread, TMILL_NOW, task);
        tmill_attach(thread, size, tmill_unsigned(task * 64));
        tmill_enter(thread, TMILL_NOW, solve);
        tmill_sample(thread, TMILL_NOW, residual, tmill_real(1.0 / (double)task));
        tmill_leave(thread, TMILL_NOW, solve);
        tmill_task_complete(thread, TMILL_NOW, task);
    }
    tmill_thread_close(thread, NULL);
    return NULL;
}

static void run(tmill_process *process, tmill_thread *thread) {
    worker workers[WORKERS];
    uint32_t started = 0;
    for (uint64_t task = 1; task <= TASKS; task++) tmill_task_create(thread, TMILL_NOW, task);
    for (; started < WORKERS; started++) {
        workers[started] = (worker){.process = process, .number = started + 1};
        if (pthread_create(&workers[started].handle, NULL, work, &workers[started])) break;
    }
    while (started) pthread_join(workers[--started].handle, NULL);
    tmill_generic(thread, TMILL_NOW, tmill_define_string(process, "all done"));
}

int main(int argc, char **argv) {
    tmill_writer *writer = NULL;
    tmill_process *process = NULL;
    tmill_thread *thread = NULL;
    tmill_error err;
    tmill_status status = tmill_writer_open(argc > 1 ? argv[1] : "threads.tmill", 1, &writer, &err);
    if (status == TMILL_OK) status = tmill_process_open(writer, 0, "solver", &process, &err);
    if (status == TMILL_OK) status = tmill_thread_open(process, 0, "main", &thread, &err);
    if (status == TMILL_OK) run(process, thread);
    tmill_status closed = tmill_process_close(process, &err); /* and its main thread */
    tmill_writer_close(writer);
    if (status == TMILL_OK && closed == TMILL_OK) return 0;
    fprintf(stderr, "%s: %s\n", err.file, err.message);
    return 1;
}
