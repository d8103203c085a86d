#include "profile/json/parts.h"

#include "model/names.h"
#include "profile/counter_output.h"
#include "profile/gpu_view.h"

static const char *const kind_keys[TMILL_REGION_KINDS] = {
    "computation", "mpi", "openmp", "threads", "other", "iso_c", "posix", "mpi_io", "netcdf", "hdf5", "other"};

static const char *const work_keys[] = {"kernel", "communication", "copy", "annotation"};

static void add_time(tmill__json *json, const tmill__profile *profile, const char *key, uint64_t ticks) {
    tmill__json_signed(json, key, tmill__span_ns(&profile->trace->clock, ticks));
}

/* Returns the nanoseconds, so that totals are the exact sums of their parts. */
static int64_t kinds_ns(const tmill__profile *profile, const tmill__flat_profile *flat, unsigned first, unsigned end) {
    int64_t total = 0;
    for (unsigned kind = first; kind < end; kind++)
        total = TMILL_MIN(total + tmill__span_ns(&profile->trace->clock, flat->by_kind[kind]), TMILL_MAX_NS);
    return total;
}

static void add_kinds(tmill__json *json, const tmill__profile *profile, const tmill__flat_profile *flat,
                      const char *key, unsigned first, unsigned end) {
    tmill__json_open(json, key, '{');
    tmill__json_signed(json, "total", kinds_ns(profile, flat, first, end));
    for (unsigned kind = first; kind < end; kind++) add_time(json, profile, kind_keys[kind], flat->by_kind[kind]);
    tmill__json_close(json, '}');
}

static void add_gpu_times(tmill__json *json, const tmill__profile *profile, const tmill__flat_profile *flat) {
    int64_t total = 0;
    for (unsigned kind = 0; kind < TMILL_WORK_KINDS; kind++)
        total = TMILL_MIN(total + tmill__span_ns(&profile->trace->clock, flat->by_work[kind]), TMILL_MAX_NS);
    tmill__json_open(json, "gpu_time_ns", '{');
    tmill__json_signed(json, "total", total);
    for (unsigned kind = 0; kind < TMILL_WORK_KINDS; kind++)
        add_time(json, profile, work_keys[kind], flat->by_work[kind]);
    tmill__json_close(json, '}');
}

static void add_function(tmill__json *json, const tmill__profile_view *view, const tmill__function_totals *function) {
    const tmill__profile *profile = view->profile;
    const tmill__def_region *region = tmill__defs_find(&profile->trace->defs, TMILL_DEF_REGION, function->region);
    tmill__spare spare;
    tmill__json_open(json, NULL, '{');
    tmill__json_text(json, "name", tmill__whole_name(&view->names, profile->trace, function->region, spare));
    tmill__json_text(json, "paradigm",
                     tmill__paradigm_label(&profile->trace->defs, region ? region->paradigm : TMILL_PARADIGM_UNKNOWN));
    tmill__json_text(json, "kind",
                     function->kind == TMILL_IN_OTHER_COMMUNICATION ? "other_communication"
                     : function->kind == TMILL_IN_OTHER_IO          ? "other_io"
                                                                    : kind_keys[function->kind]);
    if (function->on_gpu || function->waits_for_gpu)
        tmill__json_text(json, "gpu", function->on_gpu ? work_keys[function->work] : "waiting");
    tmill__json_unsigned(json, "calls", function->totals.calls);
    add_time(json, profile, "inclusive_ns", function->totals.inclusive.sum);
    add_time(json, profile, "exclusive_ns", function->totals.exclusive.sum);
    add_time(json, profile, "min_ns", function->totals.shortest);
    add_time(json, profile, "max_ns", function->totals.longest);
    tmill__json_unsigned(json, "locations", function->totals.locations);
    if (view->counters)
        tmill__add_function_counters_json(json, view, function);
    else if (!profile->counters.count)
        tmill__json_raw(json, "counters", "{}");
    tmill__json_close(json, '}');
}

static void add_counter(tmill__json *json, const tmill__defs *defs, const tmill__counter *counter,
                        const uint64_t *values) {
    const char *unit = tmill__defs_string(defs, counter->member->unit);
    tmill__spare spare;
    tmill__json_open(json, NULL, '{');
    tmill__json_text(json, "name", tmill__name(defs, TMILL_IS_METRIC_MEMBER, counter->member->self, spare));
    tmill__json_text(json, "unit", unit ? unit : "");
    tmill__json_text(json, "mode", tmill__enum_name(TMILL_IS_METRIC_MODE, counter->member->metric_mode, spare));
    if (counter->absolute) {
        tmill__json_real(json, "mean", tmill__real(values[TMILL_TOTAL]) / (double)values[TMILL_SAMPLES]);
        tmill__json_real(json, "min", tmill__real(values[TMILL_LEAST]));
        tmill__json_real(json, "max", tmill__real(values[TMILL_GREATEST]));
    } else if (counter->type == TMILL_VALUE_TYPE_DOUBLE) {
        tmill__json_real(json, "total", tmill__real(values[TMILL_TOTAL]));
    } else if (counter->type == TMILL_VALUE_TYPE_INT64) {
        tmill__json_signed(json, "total", (int64_t)values[TMILL_TOTAL]);
    } else {
        tmill__json_unsigned(json, "total", values[TMILL_TOTAL]);
    }
    tmill__json_close(json, '}');
}

/* As otf-profiler reads them: unscaled, and by what they declare. */
static void add_declared_counters(tmill__json *json, const tmill__profile *profile,
                                  const tmill__counter_totals *counters) {
    tmill__json_open(json, "counters", '[');
    for (size_t i = 0; i < profile->counters.count; i++)
        if (counters[i].seen[TMILL_TOTAL])
            add_counter(json, &profile->trace->defs, &profile->counters.at[i], counters[i].values);
    tmill__json_close(json, ']');
}

void tmill__add_summary_json(tmill__json *json, const tmill__profile_view *view,
                             const tmill__counter_totals *counters) {
    const tmill__profile *profile = view->profile;
    tmill__flat_profile flat = {0};
    json->sink->text.failed |= !tmill__flatten_view(view, NULL, &flat);
    tmill__json_open(json, "Summary", '{');
    tmill__json_unsigned(json, "schema_version", 1);
    tmill__json_open(json, "cpu_time_ns", '{');
    const int64_t waiting = tmill__span_ns(&profile->trace->clock, flat.waiting);
    tmill__json_signed(json, "total",
                       TMILL_MIN(kinds_ns(profile, &flat, 0, TMILL_REGION_KINDS) + waiting, TMILL_MAX_NS));
    if (profile->trace->origin.lacks_kinds) {
        tmill__json_null(json, "computation");
        tmill__json_null(json, "communication");
        tmill__json_null(json, "io");
    } else {
        add_time(json, profile, "computation", flat.by_kind[TMILL_COMPUTATION]);
        add_kinds(json, profile, &flat, "communication", TMILL_FIRST_COMMUNICATION, TMILL_FIRST_IO);
        add_kinds(json, profile, &flat, "io", TMILL_FIRST_IO, TMILL_REGION_KINDS);
        if (waiting || flat.has_gpus) tmill__json_signed(json, "waiting", waiting);
    }
    tmill__json_close(json, '}');
    if (flat.has_gpus) add_gpu_times(json, profile, &flat);
    if (profile->has_wall_times) {
        tmill__json_open(json, "wall_time_ns", '{');
        add_time(json, profile, "one_thread_active", profile->one_active);
        add_time(json, profile, "several_threads_active", profile->several_active);
        tmill__json_close(json, '}');
    } else {
        tmill__json_null(json, "wall_time_ns");
    }
    tmill__json_unsigned(json, "distinct_functions", flat.functions.count);
    tmill__json_open(json, "functions", '[');
    for (size_t i = 0; i < flat.functions.count; i++) add_function(json, view, &flat.functions.at[i]);
    tmill__json_close(json, ']');
    const tmill__profile_view paths = tmill__view_of_paths(view);
    if (view->tree) tmill__add_call_paths_json(json, &paths);
    view->counters ? tmill__add_counters_json(json, view->counters) : add_declared_counters(json, profile, counters);
    tmill__json_close(json, '}');
    free(flat.functions.at);
}
