#include "analysis/json_statistics.h"

#include "model/names.h"

void tmill__json_rank(tmill__json *json, const char *key, const tmill__analysis *analysis, uint32_t process) {
    uint32_t rank = analysis->index.processes.list.at[process].rank;
    rank == TMILL_NONE32 ? tmill__json_null(json, key) : tmill__json_unsigned(json, key, rank);
}

void tmill__json_omitted(tmill__json *json, const char *key, const char *sum_key, tmill__omitted omitted) {
    if (!omitted.count) return;
    tmill__json_open(json, key, '{');
    tmill__json_unsigned(json, "count", omitted.count);
    tmill__json_unsigned(json, sum_key, omitted.sum);
    tmill__json_close(json, '}');
}

static void add_matrix(const tmill__analysis *analysis, tmill__json *json) {
    const tmill__processes *processes = &analysis->index.processes;
    tmill__json_open(json, "communication_matrix", '[');
    for (size_t i = 0; i < analysis->matrix.count && tmill__sink_pass(json->sink); i++) {
        const tmill__matrix_cell *cell = &analysis->matrix.at[i];
        tmill__json_open(json, NULL, '{');
        tmill__json_unsigned(json, "sender", tmill__main_thread(processes, cell->sender)->id);
        tmill__json_unsigned(json, "receiver", tmill__main_thread(processes, cell->receiver)->id);
        tmill__json_rank(json, "sender_rank", analysis, cell->sender);
        tmill__json_rank(json, "receiver_rank", analysis, cell->receiver);
        tmill__json_unsigned(json, "messages", cell->count);
        tmill__json_unsigned(json, "bytes", cell->bytes);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

static void add_histogram(tmill__json *json, const char *key, const uint64_t *counts) {
    tmill__json_open(json, key, '[');
    for (unsigned i = 0; i < TMILL_BUCKETS; i++) {
        const uint64_t least = i ? (uint64_t)1 << (i - 1) : 0;
        if (!counts[i]) continue;
        tmill__json_open(json, NULL, '{');
        tmill__json_unsigned(json, "min", least);
        tmill__json_unsigned(json, "max", i ? least + (least - 1) : 0);
        tmill__json_unsigned(json, "count", counts[i]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

static void add_series(tmill__json *json, const char *key, const uint64_t *values, size_t count) {
    tmill__json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) tmill__json_unsigned(json, NULL, values[i]);
    tmill__json_close(json, ']');
}

static void add_functions(const tmill__analysis *analysis, tmill__json *json) {
    tmill__json_open(json, "functions", '[');
    for (size_t i = 0; i < analysis->functions.count && tmill__sink_pass(json->sink); i++) {
        const tmill__function_activity *activity = &analysis->functions.at[i];
        tmill__spare spare;
        tmill__json_open(json, NULL, '{');
        tmill__json_text(json, "function",
                         tmill__whole_name(&analysis->names, analysis->trace, activity->region, spare));
        tmill__json_unsigned(json, "exclusive_ns", activity->time);
        tmill__json_real(json, "contention", activity->contention);
        if (activity->contention > 0)
            tmill__json_unsigned(json, "contention_location", analysis->trace->locations.at[activity->contended].id);
        else
            tmill__json_null(json, "contention_location");
        add_histogram(json, "durations_ns", activity->durations);
        add_series(json, "over_time_ns", activity->bins, analysis->bins);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

void tmill__add_statistics_json(const tmill__analysis *analysis, tmill__json *json) {
    static const char *const series[TMILL_SERIES] = {"messages", "bytes", "collective_bytes"};
    add_matrix(analysis, json);
    tmill__json_omitted(json, "communication_matrix_omitted", "bytes", analysis->omitted_cells);
    add_histogram(json, "message_sizes", analysis->message_sizes);
    tmill__json_signed(json, "bin_ns", analysis->bin_length);
    tmill__json_open(json, "traffic_over_time", '{');
    for (size_t i = 0; i < TMILL_SERIES; i++) add_series(json, series[i], analysis->traffic_bins[i], analysis->bins);
    tmill__json_close(json, '}');
    add_functions(analysis, json);
    tmill__json_omitted(json, "functions_omitted", "exclusive_ns", analysis->omitted_functions);
}
