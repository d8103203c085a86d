/* Where an unfinished run was, for the terminal and as JSON. */
#include "analysis/ending.h"

#include "analysis/json_statistics.h"
#include "analysis/wording.h"
#include "model/names.h"

enum { LINES_SHOWN = 8, RANKS_NAMED = 4, DEEPEST_PATH = 100 };

static const char *region_name(const tmill__analysis *analysis, uint32_t region, tmill__spare spare) {
    return tmill__trace_name(analysis->trace, TMILL_IS_REGION, region, spare);
}

static const tmill__def_source_code_location *source_of(const tmill__defs *defs, const tmill__last_state *state) {
    const tmill__def_source_code_location *source =
        tmill__defs_find(defs, TMILL_DEF_SOURCE_CODE_LOCATION, state->source);
    return source && tmill__defs_string(defs, source->file) ? source : NULL;
}

static const char *comm_name(const tmill__defs *defs, const tmill__open_wait *wait) {
    const char *name = tmill__stored_name(defs, TMILL_IS_COMM, wait->comm);
    return name && *name ? name : NULL;
}

/* The first thing that holds the call up, or NULL. A missing message is the likelier cause than a send. */
static const tmill__open_wait *unmet_wait(const tmill__last_state *state) {
    const tmill__open_wait *found = NULL;
    for (size_t i = 0; i < state->waits.count; i++) {
        const tmill__open_wait *wait = &state->waits.at[i];
        if (!wait->is_met && (!found || (found->kind == TMILL_AWAITS_RECEIVER && wait->kind != found->kind)))
            found = wait;
    }
    return found;
}

static void add_process(tmill__buffer *out, const tmill__analysis *analysis, uint32_t process) {
    tmill__add_who(out, analysis, (uint32_t)tmill__main_thread(&analysis->index.processes, process)->index);
}

/* "MPI_Recv under solve (solver.c:10)" */
static void add_place(tmill__buffer *out, const tmill__analysis *analysis, const tmill__last_state *state) {
    const tmill__defs *defs = &analysis->trace->defs;
    const tmill__def_source_code_location *source = source_of(defs, state);
    tmill__spare spare;
    if (!state->path.count) tmill__buffer_text(out, "no recorded call");
    for (size_t i = 1; i <= TMILL_MIN(state->path.count, 2); i++) {
        if (i > 1) tmill__buffer_text(out, " under ");
        tmill__add_short_name(out, region_name(analysis, state->path.at[state->path.count - i], spare));
    }
    if (!source) return;
    tmill__buffer_text(out, " (");
    tmill__add_short_name(out, basename(tmill__defs_string(defs, source->file)));
    tmill__buffer_format(out, ":%u)", (unsigned)source->line_number);
}

static void add_wait(tmill__buffer *out, const tmill__analysis *analysis, const tmill__open_wait *wait) {
    const char *comm = comm_name(&analysis->trace->defs, wait);
    tmill__buffer_text(out, wait->kind == TMILL_AWAITS_SENDER ? " for a message from " : " for ");
    if (wait->kind == TMILL_AWAITS_SENDER && wait->peer == TMILL_NONE32)
        tmill__buffer_text(out, "any rank");
    else if (wait->process != TMILL_NONE32)
        add_process(out, analysis, wait->process);
    else
        tmill__buffer_text(out,
                           wait->kind == TMILL_AWAITS_COLLECTIVE ? "the others" : "a rank that is not in the trace");
    if (wait->kind == TMILL_AWAITS_RECEIVER) tmill__buffer_text(out, " to receive a message");
    if (wait->kind == TMILL_AWAITS_COLLECTIVE) tmill__buffer_text(out, " to join it");
    if (wait->tag != TMILL_NONE32) tmill__buffer_format(out, " with tag %u", wait->tag);
    if (!comm || !strcmp(comm, "MPI_COMM_WORLD")) return;
    tmill__buffer_text(out, " on ");
    tmill__add_short_name(out, comm);
}

static void add_deadlock(tmill__buffer *out, const tmill__analysis *analysis, const tmill__ending *ending) {
    const size_t length = ending->cycle.count, others = ending->deadlocked.count - length;
    if (length == 1)
        tmill__buffer_text(out, "Deadlock: a rank waits for itself");
    else
        tmill__buffer_format(out, "Deadlock: %zu ranks wait for each other in a cycle", length);
    if (others) tmill__buffer_format(out, ", and %zu more cannot go on", others);
    tmill__buffer_text(out, ".\n");
    for (size_t i = 0; i < length; i++) {
        const tmill__cycle_step *step = &ending->cycle.at[i];
        if (length > LINES_SHOWN && i == LINES_SHOWN - 2) {
            tmill__buffer_format(out, "   (%zu more; --json has them)\n", length - 1 - i);
            i = length - 2;
            continue;
        }
        tmill__buffer_text(out, "   ");
        tmill__add_who(out, analysis, step->location);
        tmill__buffer_text(out, " waits in ");
        add_place(out, analysis, &ending->states[step->location]);
        add_wait(out, analysis, &step->wait);
        tmill__buffer_byte(out, '\n');
    }
}

/* Locations that were in the same place. */
typedef struct {
    uint32_t named[RANKS_NAMED], count;
    bool is_waiting, waits_alike;
} crowd;

static bool are_alike(const tmill__open_wait *a, const tmill__open_wait *b) {
    return a && b && a->kind == b->kind && a->comm == b->comm && a->process == b->process && a->tag == b->tag;
}

/* Those that wait for nobody are the likely cause, and so are the few. */
static int by_interest(const void *left, const void *right) {
    const crowd *a = left, *b = right;
    if (a->is_waiting != b->is_waiting) return TMILL_ORDER(a->is_waiting, b->is_waiting);
    return a->count != b->count ? TMILL_ORDER(a->count, b->count) : TMILL_ORDER(a->named[0], b->named[0]);
}

static void add_crowd(tmill__buffer *out, const tmill__analysis *analysis, const tmill__ending *ending,
                      const crowd *alike) {
    const tmill__last_state *state = &ending->states[alike->named[0]];
    for (uint32_t i = 0; i < TMILL_MIN(alike->count, RANKS_NAMED); i++) {
        tmill__buffer_text(out, i ? ", " : "   ");
        tmill__add_who(out, analysis, alike->named[i]);
    }
    if (alike->count > RANKS_NAMED) tmill__buffer_format(out, " and %u more", alike->count - RANKS_NAMED);
    tmill__buffer_text(out, ": in ");
    add_place(out, analysis, state);
    if (alike->is_waiting) tmill__buffer_text(out, ", waiting");
    if (alike->is_waiting && alike->waits_alike) add_wait(out, analysis, unmet_wait(state));
    tmill__buffer_byte(out, '\n');
}

static void add_positions(tmill__buffer *out, const tmill__analysis *analysis, const tmill__ending *ending) {
    TMILL_ARRAY(crowd) crowds = {0};
    tmill__map places = {0}, in_cycle = {0};
    for (size_t i = 0; i < ending->cycle.count; i++)
        out->failed |= !tmill__map_put(&in_cycle, ending->cycle.at[i].location, 0);
    for (size_t i = 0; i < ending->unfinished.count && !out->failed; i++) {
        const uint32_t location = ending->unfinished.at[i];
        const tmill__last_state *state = &ending->states[location];
        const tmill__open_wait *wait = unmet_wait(state);
        if (tmill__map_get(&in_cycle, location) != TMILL_ABSENT) continue;
        const uint64_t key = tmill__hash_bytes(state->path.at, state->path.count * sizeof *state->path.at) +
                             tmill__hash((uint64_t)state->source << 1 | !wait);
        uint32_t place = tmill__map_get(&places, key);
        if (place == TMILL_ABSENT) {
            place = (uint32_t)crowds.count;
            out->failed |= !TMILL_PUSH(crowds, (crowd){.is_waiting = wait, .waits_alike = true}) ||
                           !tmill__map_put(&places, key, place);
        }
        if (out->failed || !crowds.at) break;
        crowd *alike = &crowds.at[place];
        if (alike->count < RANKS_NAMED) alike->named[alike->count] = location;
        alike->count++;
        alike->waits_alike &= are_alike(wait, unmet_wait(&ending->states[alike->named[0]]));
    }
    if (crowds.count) {
        qsort(crowds.at, crowds.count, sizeof *crowds.at, by_interest);
        tmill__buffer_text(out, ending->cycle.count ? "The others were last seen here:\n"
                                                    : "The run did not finish. It was last seen here:\n");
    }
    for (size_t i = 0; i < TMILL_MIN(crowds.count, LINES_SHOWN); i++) add_crowd(out, analysis, ending, &crowds.at[i]);
    if (crowds.count > LINES_SHOWN)
        tmill__buffer_format(out, "   (%zu more places; --json has them)\n", crowds.count - LINES_SHOWN);
    free(crowds.at);
    tmill__map_free(&places);
    tmill__map_free(&in_cycle);
}

bool tmill__add_ending_text(const tmill__analysis *analysis, tmill__buffer *out) {
    const tmill__ending *ending = analysis->ending;
    if (!ending || !ending->unfinished.count) return false;
    if (ending->cycle.count) add_deadlock(out, analysis, ending);
    add_positions(out, analysis, ending);
    return ending->cycle.count;
}

static void add_wait_json(tmill__json *json, const tmill__analysis *analysis, const tmill__open_wait *wait) {
    static const char *const kinds[TMILL_AWAITS_KINDS] = {"sender", "receiver", "collective"};
    tmill__json_open(json, "waits_for", '{');
    tmill__json_text(json, "kind", kinds[wait->kind]);
    if (wait->process == TMILL_NONE32)
        tmill__json_null(json, "rank");
    else
        tmill__json_rank(json, "rank", analysis, wait->process);
    if (wait->tag == TMILL_NONE32)
        tmill__json_null(json, "tag");
    else
        tmill__json_unsigned(json, "tag", wait->tag);
    tmill__json_text(json, "communicator", comm_name(&analysis->trace->defs, wait));
    tmill__json_close(json, '}');
}

static void add_location_json(tmill__json *json, const tmill__analysis *analysis, const tmill__ending *ending,
                              uint32_t location, const tmill__open_wait *wait) {
    const tmill__defs *defs = &analysis->trace->defs;
    const tmill__last_state *state = &ending->states[location];
    const tmill__def_source_code_location *source = source_of(defs, state);
    const size_t depth = state->path.count;
    tmill__spare spare;
    tmill__json_open(json, NULL, '{');
    tmill__json_unsigned(json, "location", analysis->trace->locations.at[location].id);
    tmill__json_rank(json, "rank", analysis, analysis->index.processes.of[location]);
    tmill__json_text(json, "function", depth ? region_name(analysis, state->path.at[depth - 1], spare) : NULL);
    tmill__json_open(json, "call_path", '[');
    for (size_t i = depth - TMILL_MIN(depth, DEEPEST_PATH); i < depth; i++)
        tmill__json_text(json, NULL, region_name(analysis, state->path.at[i], spare));
    tmill__json_close(json, ']');
    tmill__json_text(json, "file", source ? tmill__defs_string(defs, source->file) : NULL);
    if (source)
        tmill__json_unsigned(json, "line", source->line_number);
    else
        tmill__json_null(json, "line");
    tmill__json_signed(json, "since_ns", state->since);
    if (wait)
        add_wait_json(json, analysis, wait);
    else
        tmill__json_null(json, "waits_for");
    tmill__json_close(json, '}');
}

void tmill__add_ending_json(const tmill__analysis *analysis, tmill__json *json) {
    static const tmill__ending finished;
    const tmill__ending *ending = analysis->ending ? analysis->ending : &finished;
    if (ending->cycle.count) {
        tmill__json_open(json, "deadlock", '{');
        tmill__json_open(json, "cycle", '[');
        for (size_t i = 0; i < ending->cycle.count; i++)
            add_location_json(json, analysis, ending, ending->cycle.at[i].location, &ending->cycle.at[i].wait);
        tmill__json_close(json, ']');
        tmill__json_open(json, "ranks", '[');
        for (size_t i = 0; i < ending->deadlocked.count; i++)
            tmill__json_rank(json, NULL, analysis, ending->deadlocked.at[i]);
        tmill__json_close(json, ']');
        tmill__json_close(json, '}');
    } else {
        tmill__json_null(json, "deadlock");
    }
    tmill__json_open(json, "unfinished", '[');
    for (size_t i = 0; i < ending->unfinished.count; i++)
        add_location_json(json, analysis, ending, ending->unfinished.at[i],
                          unmet_wait(&ending->states[ending->unfinished.at[i]]));
    tmill__json_close(json, ']');
}
