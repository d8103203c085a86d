/* Reads each location to its last event. Only a trace of our own making with calls left open takes this extra scan: it
 * alone says what those calls wait for, and other tracers leave calls open in runs that went well. */
#include "analysis/ending.h"

#include "model/classify.h"
#include "model/clock.h"
#include "model/names.h"

enum { DEEPEST_CONTEXT = 1024 };

typedef struct {
    const tmill__trace *trace;
    tmill__last_state *states;
} ending_scan;

/* Where a location is, while it is read. */
typedef struct {
    TMILL_ARRAY(uint32_t) regions; /* of plain enters */
    uint32_t context;
    bool has_context, has_left_context;
} position;

static bool is_named(const tmill__defs *defs, tmill__meaning space, uint64_t id, const char *name) {
    const char *stored = space == TMILL_IS_STRING ? tmill__defs_string(defs, id) : tmill__stored_name(defs, space, id);
    return stored && !strcmp(stored, name);
}

static bool add_wait(const tmill__defs *defs, tmill__last_state *state, const tmill__event *event) {
    static const char *const kinds[TMILL_AWAITS_KINDS] = {"sender", "receiver", "collective"};
    tmill__open_wait wait = {0, TMILL_NONE32, TMILL_NONE32, TMILL_NONE32, TMILL_NONE32, false};
    if (!is_named(defs, TMILL_IS_PARAMETER, event->words[0], "waits for")) return true;
    while (!is_named(defs, TMILL_IS_STRING, event->words[1], kinds[wait.kind]))
        if (++wait.kind == TMILL_AWAITS_KINDS) return true;
    for (size_t i = 0; i < event->attribute_count; i++) {
        const tmill__attribute *attribute = &event->attributes[i];
        const uint32_t value = (uint32_t)attribute->value;
        if (is_named(defs, TMILL_IS_ATTRIBUTE, attribute->attribute, "communicator")) wait.comm = value;
        if (is_named(defs, TMILL_IS_ATTRIBUTE, attribute->attribute, "peer")) wait.peer = value;
        if (is_named(defs, TMILL_IS_ATTRIBUTE, attribute->attribute, "tag")) wait.tag = value;
    }
    return TMILL_PUSH(state->waits, wait);
}

static bool count(tmill__last_state *state, tmill__awaits kind, uint64_t comm, uint64_t peer, uint64_t tag) {
    const uint64_t key = tmill__hash_bytes((uint64_t[]){kind, comm, peer, tag}, 4 * sizeof(uint64_t));
    uint32_t place = tmill__map_get(&state->channel_places, key);
    if (place == TMILL_ABSENT) {
        place = (uint32_t)state->channels.count;
        if (!TMILL_PUSH(state->channels,
                        (tmill__channel_count){kind, (uint32_t)comm, (uint32_t)peer, (uint32_t)tag, 0}) ||
            !tmill__map_put(&state->channel_places, key, place))
            return false;
    }
    state->channels.at[place].count++;
    return true;
}

static bool read_event(const tmill__trace *trace, tmill__last_state *state, position *at, const tmill__event *event) {
    const uint64_t *words = tmill__event_fields(event);
    switch (event->kind) {
    case TMILL_EV_PROGRAM_BEGIN: state->has_begun = true; return true;
    case TMILL_EV_PROGRAM_END: state->has_ended = true; return true;
    case TMILL_EV_PARAMETER_STRING: return add_wait(&trace->defs, state, event);
    case TMILL_EV_MPI_SEND:
    case TMILL_EV_MPI_ISEND: return count(state, TMILL_AWAITS_RECEIVER, words[1], words[0], words[2]);
    case TMILL_EV_MPI_IRECV_REQUEST: state->open_receives++; return true;
    case TMILL_EV_MPI_IRECV: state->open_receives--; /* falls through */
    case TMILL_EV_MPI_RECV: return count(state, TMILL_AWAITS_SENDER, words[1], words[0], words[2]);
    case TMILL_EV_MPI_PROBE: /* One that names its message has taken it. */
        return words[3] == TMILL_NONE64 || count(state, TMILL_AWAITS_SENDER, words[1], words[0], words[2]);
    case TMILL_EV_MPI_COLLECTIVE_BEGIN: state->is_in_collective = true; return true;
    case TMILL_EV_MPI_COLLECTIVE_END: state->is_in_collective = false; /* falls through */
    case TMILL_EV_NON_BLOCKING_COLLECTIVE_COMPLETE:
        return count(state, TMILL_AWAITS_COLLECTIVE, words[1], TMILL_NONE32, TMILL_NONE32);
    case TMILL_EV_ENTER:
        if (!TMILL_PUSH(at->regions, (uint32_t)words[0])) return false;
        break;
    case TMILL_EV_LEAVE: at->regions.count -= at->regions.count > 0; break;
    case TMILL_EV_CALLING_CONTEXT_ENTER:
    case TMILL_EV_CALLING_CONTEXT_LEAVE:
    case TMILL_EV_CALLING_CONTEXT_SAMPLE:
        at->context = (uint32_t)words[0];
        at->has_context = true;
        at->has_left_context = event->kind == TMILL_EV_CALLING_CONTEXT_LEAVE;
        break;
    default: return true;
    }
    state->is_in_call = event->kind == TMILL_EV_ENTER || event->kind == TMILL_EV_CALLING_CONTEXT_ENTER;
    state->waits.count = 0;
    if (event->kind != TMILL_EV_CALLING_CONTEXT_SAMPLE) state->since = tmill__time_ns(&trace->clock, event->time);
    return true;
}

static bool start(void *worker, void *context) {
    *(ending_scan *)worker = *(const ending_scan *)context;
    return true;
}

static tmill_status feed(void *worker, const tmill__task *task, tmill__location_state *location_state,
                         tmill__batch *batch) {
    const ending_scan *self = worker;
    size_t list = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        const tmill__event event = tmill__batch_event(batch, i, &list);
        if (!read_event(self->trace, &self->states[location_state->location->index], location_state->job_state, &event))
            return tmill__no_memory(task->err);
    }
    return TMILL_OK;
}

static tmill_status finish(void *worker, const tmill__task *task, tmill__location_state *location_state) {
    const ending_scan *self = worker;
    const tmill__defs *defs = &self->trace->defs;
    const position *at = location_state->job_state;
    tmill__last_state *state = &self->states[location_state->location->index];
    const tmill__def_calling_context *way[DEEPEST_CONTEXT];
    size_t depth = 0;
    for (uint64_t context = at->has_context ? at->context : TMILL_NONE32;
         depth < DEEPEST_CONTEXT && (way[depth] = tmill__defs_find(defs, TMILL_DEF_CALLING_CONTEXT, context));)
        context = way[depth++]->parent;
    state->source = depth && state->is_in_call ? (uint32_t)way[0]->source_code_location : TMILL_NONE32;
    if (!TMILL_RESERVE(state->path, at->regions.count + depth)) return tmill__no_memory(task->err);
    for (size_t i = 0; i < at->regions.count; i++) state->path.at[state->path.count++] = at->regions.at[i];
    while (depth > at->has_left_context) state->path.at[state->path.count++] = (uint32_t)way[--depth]->region;
    state->is_finalizing =
        state->is_in_call && state->path.count &&
        tmill__classify_region(defs, state->path.at[state->path.count - 1]).role == TMILL_CALL_FINALIZE;
    return TMILL_OK;
}

static void free_position(void *state) { free(((position *)state)->regions.at); }

static bool may_be_unfinished(const tmill__analysis *analysis) {
    const tmill__defs *defs = &analysis->trace->defs;
    const tmill__def_archive *archive = tmill__defs_next(defs, TMILL_DEF_ARCHIVE, &(size_t){0});
    return analysis->trace->diagnostics.counts[TMILL_WARN_NEVER_LEFT].count && archive &&
           !strncmp(tmill__defs_text(defs, archive->creator), "Tracemill ", strlen("Tracemill "));
}

/* Each unfinished process's main thread, and those of its others that wait in MPI. */
static bool list_unfinished(const tmill__analysis *analysis, tmill__ending *ending) {
    const tmill__processes *processes = &analysis->index.processes;
    for (size_t at = 0; at < processes->list.count; at++) {
        const tmill__process *process = &processes->list.at[at];
        const tmill__last_state *first = &ending->states[processes->members[process->first]->index];
        for (uint32_t i = 0; first->has_begun && !first->has_ended && i < process->count; i++) {
            const uint32_t location = (uint32_t)processes->members[process->first + i]->index;
            const tmill__last_state *state = &ending->states[location];
            const bool is_shown = !i || state->waits.count || (processes->list.count == 1 && state->path.count);
            if (is_shown && !TMILL_PUSH(ending->unfinished, location)) return false;
        }
    }
    return true;
}

tmill_status tmill__find_ending(const tmill__run *run, tmill__analysis *analysis, tmill_error *err) {
    static const tmill__job job = {.as_stored = true,
                                   .worker_size = sizeof(ending_scan),
                                   .state_size = sizeof(position),
                                   .start = start,
                                   .free_state = free_position,
                                   .feed = feed,
                                   .finish = finish};
    if (!may_be_unfinished(analysis)) return TMILL_OK;
    tmill__trace *trace = analysis->trace;
    tmill__ending *ending = analysis->ending = calloc(1, sizeof *ending);
    if (!ending) return tmill__no_memory(err);
    tmill__locations all = {0};
    ending->states = calloc(trace->locations.count + 1, sizeof *ending->states);
    bool ok = ending->states;
    for (size_t i = 0; ok && i < trace->locations.count; i++) ok = TMILL_PUSH(all, &trace->locations.at[i]);
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(&trace->diagnostics);
    const tmill_status status = ok ? tmill__scan_unfiltered(run, &all, &job, &(ending_scan){trace, ending->states}, err)
                                   : tmill__no_memory(err);
    tmill__rewind_diagnostics(&trace->diagnostics, &before);
    free(all.at);
    if (!ok || status != TMILL_OK) return status;
    if (!list_unfinished(analysis, ending) || !tmill__find_deadlock(analysis, ending)) return tmill__no_memory(err);
    return TMILL_OK;
}

void tmill__ending_free(tmill__analysis *analysis) {
    tmill__ending *ending = analysis->ending;
    if (!ending) return;
    for (size_t i = 0; ending->states && i < analysis->trace->locations.count; i++) {
        free(ending->states[i].path.at);
        free(ending->states[i].waits.at);
        free(ending->states[i].channels.at);
        tmill__map_free(&ending->states[i].channel_places);
    }
    free(ending->states);
    free(ending->unfinished.at);
    free(ending->deadlocked.at);
    free(ending->cycle.at);
    free(ending);
    analysis->ending = NULL;
}
