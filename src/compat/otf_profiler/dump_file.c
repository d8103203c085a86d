/* A dump as a whole: the order of its parts, and the numbers that belong to no call path. */
#include "compat/otf_profiler/dump_file.h"

#include "compat/otf_profiler/dump_parts.h"

#include <inttypes.h>
#include <stdio.h>

#define OWN_KEY "Tracemill"
enum { SCHEMA_VERSION = 1, ALL_ACCESS = TMILL_READ | TMILL_SEARCH | TMILL_WRITE | TMILL_EXECUTE };

static void write_meta_data(tmill__json *json, const tmill__profile_view *view) {
    char resolution[32];
    snprintf(resolution, sizeof resolution, "%" PRIu64 ".0", view->profile->trace->clock.resolution);
    tmill__json_open(json, "meta_data", '{');
    tmill__json_raw(json, "timerResolution", resolution);
    tmill__json_unsigned(json, "numRanks", 1);
    tmill__json_text(json, "input_file_name", view->file_name);
    tmill__json_close(json, '}');
}

static void read_meta_data(const tmill__dump_value *top) {
    if (!json_object_get(top->value, "meta_data"))
        tmill__item_fail(top, NULL, "not a dump: it has no meta_data. Only what --datadump writes can be read back");
    tmill__dump_value meta = tmill__item_member(top, "meta_data"), item = tmill__item_member(&meta, "timerResolution");
    double resolution = json_number_value(item.value);
    tmill__def_clock_properties clock = {.realtime_timestamp = TMILL_NONE64};
    if (resolution >= 1 && resolution <= 0x1p64)
        clock.timer_resolution = resolution < 0x1p64 ? (uint64_t)resolution : UINT64_MAX;
    if (!clock.timer_resolution || (double)clock.timer_resolution != resolution)
        tmill__item_fail(&item, NULL, "expected a whole number of ticks per second, above 0");
    tmill__item_define(&item, TMILL_DEF_CLOCK_PROPERTIES, &clock);
}

static void write_params(tmill__json *json, const char *input, const tmill__dump_params *params) {
    const char *dot = strrchr(input, '.');
    tmill__buffer stem = {0};
    tmill__buffer_add(&stem, input, dot && !strchr(dot, '/') ? (size_t)(dot - input) : strlen(input));
    tmill__json_open(json, "Params", '{');
    tmill__json_unsigned(json, "max_file_handles", params->file_handles);
    tmill__json_unsigned(json, "buffer_size", params->buffer_size);
    tmill__json_unsigned(json, "verbose_level", params->verbosity);
    tmill__json_flag(json, "read_metrics", params->metrics);
    tmill__json_flag(json, "output_type_set", true);
    tmill__json_flag(json, "create_cube", params->cube);
    tmill__json_flag(json, "create_json", params->json);
    tmill__json_flag(json, "data_dump", true);
    tmill__json_flag(json, "summarize_it", params->summarize);
    tmill__json_text(json, "input_file_name", input);
    tmill__json_text(json, "input_file_prefix", tmill__buffer_string(&stem));
    tmill__json_text(json, "output_file_prefix", params->prefix);
    tmill__json_close(json, '}');
    json->sink->text.failed |= stem.failed;
    free(stem.at);
}

static void write_wall_times(tmill__json *json, const tmill__profile *profile) {
    if (!profile->has_wall_times) {
        tmill__json_null(json, "wall_time");
        return;
    }
    tmill__json_open(json, "wall_time", '{');
    tmill__json_unsigned(json, "one_thread_active", profile->one_active);
    tmill__json_unsigned(json, "several_threads_active", profile->several_active);
    tmill__json_close(json, '}');
}

static void read_wall_times(const tmill__dump_value *own, tmill__profile *profile) {
    tmill__dump_value times = tmill__item_member(own, "wall_time");
    profile->has_wall_times = !json_is_null(times.value);
    if (!profile->has_wall_times) return;
    profile->one_active = tmill__item_unsigned(&times, "one_thread_active", UINT64_MAX);
    profile->several_active = tmill__item_unsigned(&times, "several_threads_active", UINT64_MAX);
}

static void write_io(tmill__json *json, const tmill__profile *profile) {
    const tmill__def_io_handle *handle = NULL;
    tmill__id_key key;
    tmill__json_open(json, "io_totals", '[');
    for (unsigned id = 0; id < TMILL_IO_PARADIGMS; id++) {
        const tmill__io_totals *totals = &profile->io[id];
        if (!totals->count) continue;
        tmill__json_open(json, tmill__dump_open_id(json, id, key), '{');
        tmill__json_unsigned(json, "count", totals->count);
        tmill__json_unsigned(json, "bytes", totals->bytes);
        tmill__json_unsigned(json, "transfer_time", totals->transfer_time);
        tmill__json_unsigned(json, "meta_time", totals->meta_time);
        tmill__json_close(json, '}');
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    tmill__json_open(json, "access_modes", '[');
    for (size_t next = 0; (handle = tmill__defs_next_distinct(&profile->trace->defs, TMILL_DEF_IO_HANDLE, &next));) {
        uint32_t bits = tmill__map_get(&profile->access, handle->self);
        if (bits == TMILL_ABSENT) continue;
        tmill__json_unsigned(json, tmill__dump_open_id(json, handle->self, key), bits);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

static void read_io(const tmill__dump_value *own, tmill__profile *profile) {
    tmill__dump_value paradigms = tmill__item_member(own, "io_totals"),
                      handles = tmill__item_member(own, "access_modes");
    uint64_t id = 0;
    for (tmill__dump_value each = {0}; tmill__item_next(&paradigms, &each);) {
        tmill__dump_value totals = tmill__item_by_id(&each, TMILL_IO_PARADIGMS - 1, &id);
        profile->io[id].count += tmill__item_unsigned(&totals, "count", UINT64_MAX);
        profile->io[id].bytes += tmill__item_unsigned(&totals, "bytes", UINT64_MAX);
        profile->io[id].transfer_time += tmill__item_unsigned(&totals, "transfer_time", UINT64_MAX);
        profile->io[id].meta_time += tmill__item_unsigned(&totals, "meta_time", UINT64_MAX);
    }
    for (tmill__dump_value each = {0}; tmill__item_next(&handles, &each);) {
        tmill__dump_value bits = tmill__item_by_id(&each, UINT32_MAX, &id);
        tmill__profile_add_access(profile, id, (unsigned)tmill__item_unsigned(&bits, NULL, ALL_ACCESS));
    }
}

void tmill__write_dump(const tmill__profile_view *view, const tmill__dump_params *params, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    tmill__json json = {.sink = sink};
    tmill__json_open(&json, NULL, '{');
    write_meta_data(&json, view);
    tmill__dump_write_definitions(&json, profile, params->metrics);
    write_params(&json, view->file_name, params);
    tmill__dump_write_system(&json, profile->trace);
    tmill__dump_write_calls(&json, profile);
    tmill__json_open(&json, OWN_KEY, '{');
    tmill__json_unsigned(&json, "schema_version", SCHEMA_VERSION);
    tmill__dump_write_records(&json, &profile->trace->defs, params->metrics);
    write_wall_times(&json, profile);
    write_io(&json, profile);
    tmill__dump_write_call_details(&json, profile);
    tmill__json_close(&json, '}');
    tmill__json_close(&json, '}');
}

static tmill_status open_dump(tmill__trace *trace, tmill_error *err) {
    tmill__dump *dump = trace->state = calloc(1, sizeof *dump);
    if (!dump) return tmill__no_memory(err);
    *dump = (tmill__dump){.trace = trace, .err = err};
    dump->status = tmill__dump_parse(dump);
    tmill__dump_value top = {.dump = dump, .value = dump->root};
    read_meta_data(&top);
    tmill__dump_read_definitions(&top);
    if (json_object_get(dump->root, OWN_KEY)) {
        tmill__dump_value own = tmill__item_member(&top, OWN_KEY);
        if (tmill__item_unsigned(&own, "schema_version", UINT64_MAX) != SCHEMA_VERSION)
            tmill__item_fail(&own, "schema_version", "this release reads only version %d", SCHEMA_VERSION);
        tmill__dump_read_records(&own);
    } else {
        tmill__dump_read_system(&top);
    }
    tmill__pool_free(&dump->strings);
    return dump->status;
}

static tmill_status stored_profile(tmill__trace *trace, tmill__profile *profile, bool *found, tmill_error *err) {
    tmill__dump *dump = trace->state;
    tmill__dump_value top = {.dump = dump, .value = dump->root};
    dump->err = err;
    *found = true;
    if (json_object_get(dump->root, OWN_KEY)) {
        tmill__dump_value own = tmill__item_member(&top, OWN_KEY);
        tmill__dump_read_calls(&top, &own, profile);
        read_wall_times(&own, profile);
        read_io(&own, profile);
    } else {
        tmill__dump_read_calls(&top, NULL, profile);
    }
    return dump->status;
}

static void close_dump(void *state) {
    json_decref(((tmill__dump *)state)->root);
    free(state);
}

static void measure_nothing(tmill__trace *trace, tmill__location *location) {}

static tmill_status seek_nothing(tmill__trace *trace, const tmill__range *range, void **cursor, tmill_error *err) {
    return TMILL_OK;
}

static tmill_status read_nothing(void *cursor, tmill__batch *batch, tmill_error *err) { return TMILL_OK; }

static void close_nothing(void *cursor) {}

const tmill__format tmill__dump_format = {.name = "otf-profiler dump",
                                          .extension = ".json",
                                          .open = open_dump,
                                          .close = close_dump,
                                          .measure = measure_nothing,
                                          .seek = seek_nothing,
                                          .next = read_nothing,
                                          .close_cursor = close_nothing,
                                          .stored_profile = stored_profile};
