/* The options that commands share, and the reading of any option's value. */
#include "commands/command.h"

#include "settings/values.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    JOBS,
    PROCESSES,
    PROCESS,
    LOCATION,
    METRICS,
    METRIC,
    UNIT,
    EXCLUDE,
    EXCLUDE_MPI,
    EXCLUDE_HIP,
    FROM,
    UNTIL,
    STEPS,
    STEP_FUNCTION,
    RESOLUTION,
    SALVAGE,
    FORCE,
    LOG,
    SHARED
};
_Static_assert(TMILL_MAX_OPTIONS + SHARED <= TMILL_OPTION_SLOTS, "each shared option needs a slot");

#define FILTERS TMILL_TAKES_FILTERS

/* The library takes one name at a time, because a name may hold a comma. */
static const struct {
    unsigned set;
    tmill__option option;
} shared[SHARED] = {
    [JOBS] = {TMILL_TAKES_THREADS,
              {"jobs", 'j', "N", "threads; by default one for each core", TMILL_NUMBER(1, TMILL_MAX_THREADS)}},
    [PROCESSES] = {FILTERS, {"processes", 0, "A,B", "only the processes of these names", TMILL_ANY_TEXT}},
    [PROCESS] = {FILTERS, {"process", 0, "NAME", NULL, TMILL_ANY_TEXT, .library_only = true}},
    [LOCATION] = {FILTERS, {"location", 0, "ID", "only the location with this id", TMILL_NUMBER(0, UINT64_MAX)}},
    [METRICS] = {FILTERS, {"metrics", 0, "A,B", "only the metrics that match these shell patterns", TMILL_ANY_TEXT}},
    [METRIC] = {FILTERS, {"metric", 0, "NAME", NULL, TMILL_ANY_TEXT, .library_only = true}},
    [UNIT] = {FILTERS,
              {"unit", 0, "PATTERN=UNIT", "the unit in which matching counters were recorded", TMILL_ANY_TEXT}},
    [EXCLUDE] = {FILTERS,
                 {"exclude", 0, "PATTERN", "drop the calls whose name matches this shell pattern", TMILL_ANY_TEXT}},
    [EXCLUDE_MPI] = {FILTERS, {"exclude-mpi", 0, NULL, "drop the calls whose name starts with mpi", TMILL_FLAG}},
    [EXCLUDE_HIP] = {FILTERS, {"exclude-hip", 0, NULL, "drop the calls whose name starts with hip", TMILL_FLAG}},
    [FROM] = {FILTERS, {"from", 0, "TIME", "start of the window, such as 1.5s", TMILL_DURATION}},
    [UNTIL] = {FILTERS, {"until", 0, "TIME", "end of the window", TMILL_DURATION}},
    [STEPS] = {FILTERS,
               {"steps", 0, "RANGE", "only these steps of the main loop, such as 7, 10-19 or 10-", TMILL_ANY_TEXT}},
    [STEP_FUNCTION] = {FILTERS,
                       {"step-function", 0, "PATTERN", "the function whose calls start the steps", TMILL_ANY_TEXT}},
    [RESOLUTION] = {TMILL_TAKES_CLOCK,
                    {"clock-resolution", 0, "N", "ticks per second, in place of the trace's own",
                     TMILL_NUMBER(1, UINT64_MAX)}},
    [SALVAGE] = {TMILL_TAKES_SALVAGE, {"salvage", 0, NULL, "read all that is sound in a damaged trace", TMILL_FLAG}},
    [FORCE] = {TMILL_TAKES_FORCE, {"force", 0, NULL, "replace earlier output", TMILL_FLAG}},
    [LOG] = {TMILL_TAKES_LOG,
             {"log", 0, "LEVEL", "none, error, warn (the default), info or debug",
              TMILL_CHOICE("none|error|warn|info|debug"), .command_line_only = true}},
};

static tmill_status take_steps(tmill__session *session, const char *text) {
    tmill__filter *filter = &session->filter;
    const char *dash = strchr(text, '-'), *last = dash ? dash + 1 : text;
    char *first = strndup(text, strcspn(text, "-"));
    if (!first) return tmill__no_memory(&session->err);
    filter->last_step = UINT64_MAX;
    filter->has_steps = tmill__parse_number(first, 0, INT64_MAX, &filter->first_step) &&
                        (!*last || tmill__parse_number(last, filter->first_step, INT64_MAX, &filter->last_step));
    free(first);
    if (filter->has_steps) return TMILL_OK;
    return tmill__usage(session, "%ssteps takes a step or a rising range, such as 7, 10-19 or 10-, not \"%s\"",
                        session->front ? "--" : "", text);
}

static tmill_status apply_shared(tmill__session *session, unsigned which, const char *text, tmill__option_value value) {
    tmill__filter *filter = &session->filter;
    switch (which) {
    case PROCESSES: return tmill__add_names(session, &filter->processes, text);
    case PROCESS: return tmill__add_name(session, &filter->processes, text);
    case LOCATION: return TMILL_PUSH(session->location_ids, value.number) ? TMILL_OK : tmill__no_memory(&session->err);
    case METRICS: filter->metric_patterns = true; return tmill__add_names(session, &filter->metrics, text);
    case UNIT:
        if (!strchr(text, '=')) return tmill__usage(session, "--unit takes PATTERN=UNIT, such as '*power*=mW'");
        return tmill__add_name(session, &filter->units, text);
    case METRIC: filter->metric_patterns = true; return tmill__add_name(session, &filter->metrics, text);
    case EXCLUDE: return tmill__add_name(session, &filter->exclusions, text);
    case EXCLUDE_MPI: return tmill__add_name(session, &filter->exclusions, TMILL_MPI_PATTERN);
    case EXCLUDE_HIP: return tmill__add_name(session, &filter->exclusions, TMILL_HIP_PATTERN);
    case STEPS: return take_steps(session, text);
    case STEP_FUNCTION:
        free(filter->step_function);
        filter->step_function = strdup(text);
        return filter->step_function ? TMILL_OK : tmill__no_memory(&session->err);
    case JOBS: session->threads_given = true, session->run.threads = (unsigned)value.number; break;
    case FROM: filter->has_from = true, filter->from_ns = value.ns; break;
    case UNTIL: filter->has_until = true, filter->until_ns = value.ns; break;
    case RESOLUTION: session->opening.clock_resolution = value.number; break;
    case SALVAGE: session->opening.salvage = true; break;
    case FORCE: session->force = true; break;
    default: assert(which == LOG), session->level = (tmill__log_level)value.number;
    }
    return TMILL_OK;
}

tmill_status tmill__add_name(tmill__session *session, tmill__pool *names, const char *name) {
    return tmill__pool_add_text(names, name) == TMILL_ABSENT ? tmill__no_memory(&session->err) : TMILL_OK;
}

tmill_status tmill__add_names(tmill__session *session, tmill__pool *names, const char *list) {
    while (list && *list) {
        list += strspn(list, ", \t\r\n");
        size_t size = strcspn(list, ","), kept = size;
        while (kept && isspace((unsigned char)list[kept - 1])) kept--;
        if (kept && tmill__pool_add(names, list, kept) == TMILL_ABSENT) return tmill__no_memory(&session->err);
        list += size;
    }
    return TMILL_OK;
}

static bool parse_percent(const char *text, uint64_t most, double *out) {
    char *end = NULL;
    *out = strtod(text, &end);
    return end != text && (!*end || !strcmp(end, "%")) && isfinite(*out) && *out >= 0 &&
           (!most || *out <= (double)most);
}

tmill_status tmill__parse_option(tmill__session *session, const tmill__option *option, const char *text,
                                 tmill__option_value *out) {
    char expected[128] = "a percentage from 0 up";
    unsigned choice = 0;
    switch (option->type) {
    case TMILL_OPTION_FLAG:
    case TMILL_OPTION_TEXT: return TMILL_OK;
    case TMILL_OPTION_NUMBER:
        if (tmill__parse_number(text, option->least, option->most, &out->number)) return TMILL_OK;
        snprintf(expected, sizeof expected, "a whole number from %" PRIu64 " to %" PRIu64, option->least, option->most);
        break;
    case TMILL_OPTION_DURATION:
        if (tmill__parse_duration(text, &out->ns)) return TMILL_OK;
        snprintf(expected, sizeof expected, TMILL_DURATION_FORM ", such as 1.5s");
        break;
    case TMILL_OPTION_PERCENT:
        if (parse_percent(text, option->most, &out->percent)) return TMILL_OK;
        if (option->most) snprintf(expected, sizeof expected, "a percentage from 0 to %" PRIu64, option->most);
        break;
    case TMILL_OPTION_CHOICE:
        if (tmill__parse_choice(text, option->choices, &choice)) return out->number = choice, TMILL_OK;
        snprintf(expected, sizeof expected, "%s", option->choices);
    }
    const char letter[] = {option->letter, '\0'};
    return tmill__usage(session, "%s%s takes %s, not \"%s\"",
                        session->front ? tmill__dashes(session->command, option) : "",
                        option->name ? option->name : letter, expected, text);
}

const tmill__option *tmill__option_at(const tmill__command *command, unsigned slot) {
    assert(command->option_count <= TMILL_MAX_OPTIONS);
    if (slot < TMILL_MAX_OPTIONS) return slot < command->option_count ? &command->options[slot] : NULL;
    slot -= TMILL_MAX_OPTIONS;
    return slot < SHARED && (shared[slot].set & command->shared) ? &shared[slot].option : NULL;
}

tmill_status tmill__take_option(tmill__session *session, unsigned slot, const char *text) {
    const tmill__option *option = tmill__option_at(session->command, slot);
    tmill__option_value value = {0};
    assert(option && (option->type == TMILL_OPTION_FLAG) == !option->value);
    if (slot < TMILL_MAX_OPTIONS) return session->given[slot] = text, TMILL_OK;
    tmill_status status = tmill__parse_option(session, option, text, &value);
    return status == TMILL_OK ? apply_shared(session, slot - TMILL_MAX_OPTIONS, text, value) : status;
}

static tmill_status take_listed(tmill__session *session, const tmill__command *allowed, const char *text) {
    const size_t size = strcspn(text, "=");
    const bool has_value = text[size] == '=';
    for (unsigned slot = 0; slot < TMILL_OPTION_SLOTS; slot++) {
        const tmill__option *option = tmill__option_at(allowed, slot);
        if (!option || option->command_line_only || has_value != (option->value != NULL)) continue;
        if (!strncmp(text, option->name, size) && !option->name[size])
            return tmill__take_option(session, slot, text + size + has_value);
    }
    return tmill__usage(session, "there is no option \"%s\" here", text);
}

tmill_status tmill__take_option_list(tmill__session *session, const char *const *options, unsigned refused) {
    tmill__command allowed = *session->command;
    tmill_status status = TMILL_OK;
    allowed.shared &= ~refused;
    for (; status == TMILL_OK && options && *options; options++) status = take_listed(session, &allowed, *options);
    return status == TMILL_OK ? tmill__finish_options(session) : status;
}

tmill_status tmill__finish_options(tmill__session *session) {
    const tmill__command *command = session->command;
    const tmill__filter *filter = &session->filter;
    tmill_status status = TMILL_OK;
    if (filter->has_steps && (filter->has_from || filter->has_until))
        return tmill__usage(session, "choose either steps or a window of time");
    if (filter->has_from && filter->has_until && filter->from_ns > filter->until_ns)
        return tmill__usage(session, "the window starts after it ends");
    for (size_t i = 0; status == TMILL_OK && i < command->option_count; i++)
        if (session->given[i])
            status = tmill__parse_option(session, &command->options[i], session->given[i], &session->values[i]);
    return status;
}
