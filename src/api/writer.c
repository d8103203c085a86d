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
    writer->options = (tmill__recorder_options){.folder = writer->folder, .own_ids = true, .processes = processes};
    *out = writer;
    return TMILL_OK;
}

void tmill_writer_on_failure(tmill_writer *writer, void (*say)(void *context, const tmill_error *err), void *context) {
    if (!writer) return;
    writer->options.on_failure = say;
    writer->options.context = context;
}

void tmill_writer_close(tmill_writer *writer) { free(writer); }

static tmill_id define_name(tmill_process *process, const char *name, const char *noun, uint32_t number) {
    char numbered[32];
    snprintf(numbered, sizeof numbered, "%s %" PRIu32, noun, number);
    return tmill_define_string(process, name ? name : numbered);
}

static tmill_id define_node(tmill_process *process, const char *name, const char *class_name, tmill_id parent) {
    tmill__def_system_tree_node node = {.name = tmill_define_string(process, name), .parent = parent};
    node.class_name = tmill_define_string(process, class_name);
    return tmill__process_define(process, TMILL_DEF_SYSTEM_TREE_NODE, &node, NULL);
}

static void define_process(tmill_process *process, const char *name) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    tmill__def_clock_properties clock = {TMILL_NS_PER_SECOND, TMILL_NONE64, 0, TMILL_NONE64};
    tmill__process_define(process, TMILL_DEF_CLOCK_PROPERTIES, &clock, NULL);
    tmill_id node = define_node(process, host, "node", define_node(process, "machine", "machine", TMILL_NO_ID));
    tmill__def_location_group group = {process->number, define_name(process, name, "process", process->number),
                                       TMILL_LOCATION_GROUP_TYPE_PROCESS, node, TMILL_NONE32};
    tmill__process_define(process, TMILL_DEF_LOCATION_GROUP, &group, NULL);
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
    tmill__catalogue_free(&process->catalogue);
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
    tmill__def_location location = {id, define_name(process, name, "thread", number), TMILL_LOCATION_TYPE_CPU_THREAD, 0,
                                    process->number};
    tmill__process_define(process, TMILL_DEF_LOCATION, &location, NULL);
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
    free_thread(thread);
    return tmill__recorder_status(process->recorder, err);
}
