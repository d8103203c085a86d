/* A job's options: the command line's, as "NAME=VALUE". */
#include "api/job.h"

#include "engine/settings_values.h"

#include <inttypes.h>
#include <sched.h>

enum { JOBS, PROCESS, METRIC, EXCLUDE, EXCLUDE_MPI, EXCLUDE_HIP, FROM, UNTIL, LOCATION, SHARED };
static const char *const shared[SHARED] = {"jobs=",       "process=", "metric=", "exclude=", "exclude-mpi",
                                           "exclude-hip", "from=",    "until=",  "location="};

/* The place of an option among the names, or `count`. */
static size_t find(const char *option, const char *const *names, size_t count, const char **value) {
    size_t size = strcspn(option, "="), which = 0;
    size += option[size] == '=';
    while (which < count && (!names[which] || strncmp(option, names[which], size) != 0 || names[which][size])) which++;
    *value = option + size;
    return which;
}

static tmill_status refuse_unknown(const char *option, tmill_error *err) {
    return tmill__refuse_job(err, "there is no option \"%s\" here", option);
}

static tmill_status take_number(const char *option, uint64_t least, uint64_t most, uint64_t *out, tmill_error *err) {
    const char *value = option + strcspn(option, "=") + 1;
    if (tmill__parse_number(value, least, most, out)) return TMILL_OK;
    return tmill__refuse_job(err, "%.*s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                             (int)(value - 1 - option), option, least, most, value);
}

static tmill_status take_time(const char *value, bool *has, int64_t *ns, tmill_error *err) {
    *has = tmill__parse_duration(value, ns);
    return *has ? TMILL_OK
                : tmill__refuse_job(err, "expected " TMILL_DURATION_FORM ", such as 1.5s, not \"%s\"", value);
}

static tmill_status take_name(tmill__pool *names, const char *name, tmill_error *err) {
    return tmill__pool_add_text(names, name) == TMILL_ABSENT ? tmill__no_memory(err) : TMILL_OK;
}

tmill_status tmill__opening_options(const char *const *options, tmill__open_options *out, tmill_error *err) {
    static const char *const names[] = {"salvage", "clock-resolution="};
    tmill_status status = TMILL_OK;
    for (const char *value = NULL; status == TMILL_OK && options && *options; options++) {
        switch (find(*options, names, TMILL_COUNT(names), &value)) {
        case 0: out->salvage = true; break;
        case 1: status = take_number(*options, 1, UINT64_MAX, &out->clock_resolution, err); break;
        default: status = refuse_unknown(*options, err);
        }
    }
    return status;
}

typedef struct {
    tmill_job *job;
    uint64_t threads;
    const tmill__location *only;
} choices;

static tmill_status take_location(choices *self, const char *option, tmill_error *err) {
    uint64_t id = 0;
    tmill_status status = take_number(option, 0, UINT64_MAX, &id, err);
    if (status != TMILL_OK || (self->only = tmill__trace_location(self->job->reader->trace, id))) return status;
    return tmill__refuse_job(err, "no location has the id %" PRIu64, id);
}

static tmill_status take_shared(choices *self, const char *option, tmill_error *err) {
    tmill__filter *filter = &self->job->filter;
    const char *value = NULL;
    switch (find(option, shared, SHARED, &value)) {
    case JOBS: return take_number(option, 1, TMILL_MAX_THREADS, &self->threads, err);
    case PROCESS: return take_name(&filter->processes, value, err);
    case METRIC: return take_name(&filter->metrics, value, err);
    case EXCLUDE: return take_name(&filter->exclusions, value, err);
    case EXCLUDE_MPI: return take_name(&filter->exclusions, TMILL_MPI_PATTERN, err);
    case EXCLUDE_HIP: return take_name(&filter->exclusions, TMILL_HIP_PATTERN, err);
    case FROM: return take_time(value, &filter->has_from, &filter->from_ns, err);
    case UNTIL: return take_time(value, &filter->has_until, &filter->until_ns, err);
    case LOCATION: return take_location(self, option, err);
    default: return refuse_unknown(option, err);
    }
}

static void keep_only(tmill__locations *locations, uint64_t id) {
    size_t kept = 0;
    for (size_t i = 0; i < locations->count; i++)
        if (locations->at[i]->id == id) locations->at[kept++] = locations->at[i];
    locations->count = kept;
}

tmill_status tmill__job_options(tmill_job *job, const char *const *options, const char *const *names, size_t count,
                                const char **given, tmill_error *err) {
    cpu_set_t cores;
    choices self = {job, sched_getaffinity(0, sizeof cores, &cores) ? 1 : (uint64_t)CPU_COUNT(&cores), NULL};
    const tmill__filter *filter = &job->filter;
    tmill_status status = TMILL_OK;
    for (const char *value = NULL; status == TMILL_OK && options && *options; options++) {
        size_t own = find(*options, names, count, &value);
        if (own < count)
            given[own] = value;
        else
            status = take_shared(&self, *options, err);
    }
    if (status == TMILL_OK && filter->has_from && filter->has_until && filter->from_ns > filter->until_ns)
        status = tmill__refuse_job(err, "the window starts after it ends");
    if (status == TMILL_OK) status = tmill__select(&job->selection, job->reader->trace, filter, err);
    if (status == TMILL_OK && self.only) keep_only(&job->selection.locations, self.only->id);
    job->run = (tmill__run){.selection = &job->selection, .threads = (unsigned)self.threads, .cancel = &job->cancel};
    return status;
}
