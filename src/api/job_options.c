/* The options that all of a job's work takes: its filters and threads. */
#include "api/job.h"

#include "settings/values.h"

#include <inttypes.h>

enum { JOBS, PROCESS, METRIC, EXCLUDE, EXCLUDE_MPI, EXCLUDE_HIP, FROM, UNTIL, LOCATION, SHARED };
static const char *const shared[SHARED] = {"jobs=",       "process=", "metric=", "exclude=", "exclude-mpi",
                                           "exclude-hip", "from=",    "until=",  "location="};

static tmill_status take_time(const char *value, bool *has, int64_t *ns, tmill_error *err) {
    *has = tmill__parse_duration(value, ns);
    return *has ? TMILL_OK : tmill__refuse(err, "expected " TMILL_DURATION_FORM ", such as 1.5s, not \"%s\"", value);
}

static tmill_status take_name(tmill__pool *names, const char *name, tmill_error *err) {
    return tmill__pool_add_text(names, name) == TMILL_ABSENT ? tmill__no_memory(err) : TMILL_OK;
}

typedef struct {
    tmill_job *job;
    uint64_t threads;
    tmill__map only; /* ids of locations */
} choices;

static tmill_status take_location(choices *self, const char *option, tmill_error *err) {
    uint64_t id = 0;
    tmill_status status = tmill__option_number(option, 0, UINT64_MAX, &id, err);
    if (status != TMILL_OK) return status;
    if (!tmill__trace_location(self->job->reader->trace, id))
        return tmill__refuse(err, "no location has the id %" PRIu64, id);
    return tmill__map_put(&self->only, id, 0) ? TMILL_OK : tmill__no_memory(err);
}

static tmill_status take_shared(choices *self, const char *option, tmill_error *err) {
    tmill__filter *filter = &self->job->filter;
    const char *value = NULL;
    switch (tmill__find_option(option, shared, SHARED, &value)) {
    case JOBS: return tmill__option_number(option, 1, TMILL_MAX_THREADS, &self->threads, err);
    case PROCESS: return take_name(&filter->processes, value, err);
    case METRIC: return take_name(&filter->metrics, value, err);
    case EXCLUDE: return take_name(&filter->exclusions, value, err);
    case EXCLUDE_MPI: return take_name(&filter->exclusions, TMILL_MPI_PATTERN, err);
    case EXCLUDE_HIP: return take_name(&filter->exclusions, TMILL_HIP_PATTERN, err);
    case FROM: return take_time(value, &filter->has_from, &filter->from_ns, err);
    case UNTIL: return take_time(value, &filter->has_until, &filter->until_ns, err);
    case LOCATION: return take_location(self, option, err);
    default: return tmill__refuse_option(option, err);
    }
}

static void keep_only(tmill__locations *locations, const tmill__map *ids) {
    size_t kept = 0;
    for (size_t i = 0; i < locations->count; i++)
        if (tmill__map_get(ids, locations->at[i]->id) != TMILL_ABSENT) locations->at[kept++] = locations->at[i];
    locations->count = kept;
}

tmill_status tmill__job_options(tmill_job *job, const char *const *options, const char *const *names, size_t count,
                                const char **given, tmill_error *err) {
    choices self = {job, tmill__usual_threads(), {0}};
    const tmill__filter *filter = &job->filter;
    tmill_status status = TMILL_OK;
    for (const char *value = NULL; status == TMILL_OK && options && *options; options++) {
        size_t own = tmill__find_option(*options, names, count, &value);
        if (own < count)
            given[own] = value;
        else
            status = take_shared(&self, *options, err);
    }
    if (status == TMILL_OK && filter->has_from && filter->has_until && filter->from_ns > filter->until_ns)
        status = tmill__refuse(err, "the window starts after it ends");
    if (status == TMILL_OK) status = tmill__select(&job->selection, job->reader->trace, filter, err);
    if (status == TMILL_OK && self.only.count) keep_only(&job->selection.locations, &self.only);
    tmill__map_free(&self.only);
    job->run = (tmill__run){.selection = &job->selection, .threads = (unsigned)self.threads, .cancel = &job->cancel};
    return status;
}
