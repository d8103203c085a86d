/* Opening and closing writers, processes and threads. */
#include "api/writer.h"

#include "model/clock.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct tmill_writer {
    tmill__recorder_options options;
    char folder[];
};

tmill_status tmill_writer_open(const char *folder, uint32_t processes, tmill_writer **out, tmill_error *err) {
    *out = NULL;
    if (!folder || !*folder) return tmill__refuse(err, "the folder needs a name");
    tmill_writer *writer = malloc(sizeof *writer + strlen(folder) + 1);
    if (!writer) return tmill__no_memory(err);
    memcpy(writer->folder, folder, strlen(folder) + 1);
    writer->options = (tmill__recorder_options){
        .folder = writer->folder, .own_ids = true, .processes = processes, .flushes_by_itself = true};
    *out = writer;
    return TMILL_OK;
}

void tmill_writer_on_failure(tmill_writer *writer, void (*callback)(void *context, const tmill_error *err),
                             void *context) {
    if (!writer) return;
    writer->options.on_failure = callback;
    writer->options.context = context;
}

void tmill_writer_close(tmill_writer *writer) { free(writer); }

static void define_process(tmill_process *process, const char *name) {
    char host[HOST_NAME_MAX + 1] = "", numbered[32];
    gethostname(host, sizeof host - 1);
    snprintf(numbered, sizeof numbered, "process %" PRIu32, process->number);
    tmill__builder *builder = tmill__recorder_begin_definitions(process->recorder);
    if (!builder) return;
    tmill__define_clock(builder, TMILL_NS_PER_SECOND, TMILL_NONE64, 0);
    uint32_t node = tmill__define_node(builder, host, tmill__define_machine(builder));
    tmill__define_process(builder, process->number, name ? name : numbered, node);
    tmill__recorder_end_definitions(process->recorder);
}

static void define_thread(tmill_process *process, uint64_t location, uint32_t number, const char *name) {
    char numbered[32];
    snprintf(numbered, sizeof numbered, "thread %" PRIu32, number);
    tmill__builder *builder = tmill__recorder_begin_definitions(process->recorder);
    if (!builder) return;
    tmill__define_thread(builder, location, name ? name : numbered, process->number, 0);
    tmill__recorder_end_definitions(process->recorder);
}

tmill_status tmill_process_open(tmill_writer *writer, uint32_t number, const char *name, tmill_process **out,
                                tmill_error *err) {
    *out = NULL;
    if (!writer) return TMILL_OK;
    tmill__recorder_options options = writer->options;
    uint32_t limit = options.processes ? options.processes : UINT32_MAX;
    if (number >= limit) return tmill__refuse(err, "process %" PRIu32 " is not below %" PRIu32, number, limit);
    tmill_process *process = calloc(1, sizeof *process);
    if (!process) return tmill__no_memory(err);
    options.process = process->number = number;
    tmill_status status = tmill__recorder_open(&options, &process->recorder, err);
    if (status != TMILL_OK) {
        free(process);
        return status;
    }
    pthread_mutex_init(&process->lock, NULL);
    define_process(process, name);
    *out = process;
    return TMILL_OK;
}

tmill_status tmill_process_flush(tmill_process *process, tmill_error *err) {
    if (!process) return TMILL_OK;
    tmill__recorder_flush(process->recorder);
    return tmill__recorder_status(process->recorder, err);
}

static void free_thread(tmill_thread *thread) {
    tmill__track_close(thread->track);
    free(thread->attached.at);
    free(thread);
}

tmill_status tmill_process_close(tmill_process *process, tmill_error *err) {
    if (!process || tmill__recorder_is_inherited(process->recorder)) return TMILL_OK;
    for (tmill_thread *thread = process->threads, *next = NULL; thread; thread = next) {
        next = thread->next;
        free_thread(thread);
    }
    tmill_status status = tmill__recorder_close(process->recorder, err);
    if (status == TMILL_OK) status = tmill__report_wrong_id(process->wrong_id, process->number, err);
    pthread_mutex_destroy(&process->lock);
    free(process);
    return status;
}

tmill_status tmill_thread_open(tmill_process *process, uint32_t number, const char *name, tmill_thread **out,
                               tmill_error *err) {
    *out = NULL;
    if (!process) return TMILL_OK;
    uint64_t id = (uint64_t)number << 32 | process->number;
    tmill_thread *thread = calloc(1, sizeof *thread);
    if (!thread) return tmill__no_memory(err);
    tmill_status status = tmill__track_open(process->recorder, id, &thread->track, err);
    if (status != TMILL_OK) {
        free(thread);
        return status;
    }
    thread->process = process;
    *out = thread;
    if (tmill__recorder_is_inherited(process->recorder)) return TMILL_OK;
    define_thread(process, id, number, name);
    pthread_mutex_lock(&process->lock);
    thread->next = process->threads;
    if (thread->next) thread->next->link = &thread->next;
    thread->link = &process->threads;
    process->threads = thread;
    pthread_mutex_unlock(&process->lock);
    return TMILL_OK;
}

tmill_status tmill_thread_close(tmill_thread *thread, tmill_error *err) {
    if (!thread) return TMILL_OK;
    tmill_process *process = thread->process;
    if (!tmill__recorder_is_inherited(process->recorder)) {
        pthread_mutex_lock(&process->lock);
        *thread->link = thread->next;
        if (thread->next) thread->next->link = thread->link;
        pthread_mutex_unlock(&process->lock);
    }
    const tmill__wrong_id wrong_id = thread->wrong_id;
    free_thread(thread);
    const tmill_status status = tmill__recorder_status(process->recorder, err);
    return status == TMILL_OK ? tmill__report_wrong_id(wrong_id, process->number, err) : status;
}
