/* The pass that reads contacts, and hands each process on as soon as it is whole. */
#include "match/contacts.h"

#include "model/classify.h"
#include "model/names.h"

typedef struct {
    tmill__traffic *traffic;
    tmill__known_calls calls;
    uint32_t *unread; /* locations, by process */
    pthread_mutex_t lock;
} reading;

static bool start(void *worker, void *context) {
    *(void **)worker = context;
    return true;
}

static tmill__contact_reader *reader_of(const reading *all, const tmill__location_state *location_state) {
    tmill__contact_reader *reader = location_state->job_state;
    reader->traffic = all->traffic;
    reader->calls = (tmill__known_calls *)&all->calls;
    return reader;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    return tmill__contacts_feed(reader_of(*(void **)worker, location_state), location_state, batch, task->err);
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    reading *all = *(void **)worker;
    tmill__traffic *traffic = all->traffic;
    tmill__contact_reader *reader = reader_of(all, location_state);
    uint32_t process = traffic->processes.of[location_state->location->index];
    tmill__contacts_end(reader, location_state);
    bool ok = !reader->failed;
    pthread_mutex_lock(&all->lock);
    traffic->gaps[TMILL_GAP_UNSEEN_COLLECTIVES] += reader->unseen_collectives;
    reader->unseen_collectives = 0;
    if (ok && !--all->unread[process])
        ok = tmill__traffic_number(traffic, process) &&
             (!traffic->numbered || traffic->numbered(traffic, &traffic->processes.list.at[process]));
    pthread_mutex_unlock(&all->lock);
    return ok ? TMILL_OK : tmill__no_memory(task->err);
}

static bool find_known_calls(tmill__known_calls *calls, const tmill__defs *defs) {
    const tmill__def_region *region = NULL;
    for (size_t next = 0; (region = tmill__defs_next_distinct(defs, TMILL_DEF_REGION, &next));) {
        const tmill__region_class class = tmill__classify_region(defs, region->self);
        if (class.role == TMILL_CALL_PLAIN) continue;
        if (!tmill__id_map_put(&calls->places, region->self, (uint32_t)calls->list.count) ||
            !TMILL_PUSH(calls->list, (tmill__known_call){.region = (uint32_t)region->self,
                                                         .role = class.role,
                                                         .is_mpi = class.kind == TMILL_IN_MPI}))
            return false;
    }
    return true;
}

/* A call to MPI_PROC_NULL has no record either, so only functions that have none on any rank count. */
static bool count_silent_calls(tmill__traffic *traffic, const tmill__known_calls *calls) {
    tmill__pool heard = {0};
    uint64_t most = 0;
    bool ok = true;
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; ok && i < calls->list.count; i++) {
            const tmill__known_call *call = &calls->list.at[i];
            tmill__spare spare;
            const char *name = tmill__name(&traffic->selection->trace->defs, TMILL_IS_REGION, call->region, spare);
            if (call->heard) ok = tmill__pool_add_text(&heard, name) != TMILL_ABSENT;
            if (!pass || tmill__pool_find(&heard, name, strlen(name)) != TMILL_ABSENT) continue;
            if (traffic->gaps[TMILL_GAP_UNSEEN_POSTS] && strcasestr(name, "_irecv")) continue; /* counted there */
            traffic->gaps[TMILL_GAP_SILENT_CALLS] += call->silent;
            if (call->silent > most) most = call->silent, traffic->silent_region = call->region;
        }
    }
    tmill__pool_free(&heard);
    return ok;
}

/* By process, so that few are in hand at a time. */
static bool choose_locations(reading *all, bool all_processes, tmill__locations *chosen) {
    const tmill__traffic *traffic = all->traffic;
    const tmill__locations *selected = &traffic->selection->locations;
    bool *wanted = calloc(traffic->processes.list.count + 1, sizeof *wanted), ok = wanted;
    for (size_t i = 0; ok && i < selected->count; i++) wanted[traffic->processes.of[selected->at[i]->index]] = true;
    for (size_t i = 0; ok && i < traffic->selection->trace->locations.count; i++) {
        const tmill__location *location = traffic->processes.members[i];
        uint32_t process = traffic->processes.of[location->index];
        if (!tmill__has_calls(location) || !(all_processes || wanted[process])) continue;
        all->unread[process]++;
        ok = TMILL_PUSH(*chosen, location);
    }
    free(wanted);
    return ok;
}

tmill_status tmill__traffic_read(const tmill__run *run, bool all_processes, tmill__traffic *traffic, tmill_error *err) {
    static const tmill__job job = {.keeps_state = true,
                                   .worker_size = sizeof(void *),
                                   .state_size = sizeof(tmill__contact_reader),
                                   .start = start,
                                   .free_state = tmill__contact_reader_free,
                                   .feed = feed,
                                   .finish = finish};
    tmill__trace *trace = run->selection->trace;
    tmill__locations chosen = {0};
    reading all = {.traffic = traffic, .unread = calloc(trace->locations.count + 1, sizeof *all.unread)};
    pthread_mutex_init(&all.lock, NULL);
    traffic->selection = run->selection;
    traffic->lanes = calloc(trace->locations.count + 1, sizeof *traffic->lanes);
    bool ok = all.unread && traffic->lanes && tmill__processes_find(&traffic->processes, trace) &&
              find_known_calls(&all.calls, &trace->defs) && choose_locations(&all, all_processes, &chosen);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    tmill_status status = ok ? tmill__scan_unfiltered(run, &chosen, &job, &all, err) : tmill__no_memory(err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    if (status == TMILL_OK &&
        (!count_silent_calls(traffic, &all.calls) || (traffic->paths && traffic->paths->tree.failed)))
        status = tmill__no_memory(err);
    pthread_mutex_destroy(&all.lock);
    tmill__id_map_free(&all.calls.places);
    free(all.calls.list.at);
    free(all.unread);
    free(chosen.at);
    return status;
}

void tmill__traffic_free(tmill__traffic *traffic) {
    for (size_t i = 0; traffic->lanes && i < traffic->selection->trace->locations.count; i++)
        free(traffic->lanes[i].contacts.at);
    free(traffic->lanes);
    free(traffic->channels.at);
    free(traffic->slots);
    tmill__processes_free(&traffic->processes);
}
