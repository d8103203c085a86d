#include "diff/diff.h"

#include "base/input_copy.h"
#include "base/json_writer.h"

#include <math.h>

static const char *const side_keys[TMILL_SIDES] = {"a", "b"};

static void add_change(tmill__json *json, int64_t before, int64_t after) {
    tmill__json_signed(json, "change_ns", after - before);
    tmill__json_real(json, "change_percent", before ? 100 * (double)(after - before) / (double)before : (double)NAN);
}

static void add_run(tmill__json *json, const char *key, const tmill__diff_run *run) {
    tmill__json_open(json, key, '{');
    tmill__json_text(json, "path", tmill__shown_path(run->trace->path));
    tmill__json_text(json, "format", run->trace->format->name);
    tmill__json_unsigned(json, "processes", run->processes);
    tmill__json_unsigned(json, "locations", run->locations);
    tmill__json_unsigned(json, "calls", run->calls);
    if (run->has_gpus) {
        static const char *const keys[] = {"kernel_ns", "communication_ns", "copy_ns", "waiting_ns"};
        tmill__json_open(json, "gpu", '{');
        for (size_t i = 0; i < TMILL_COUNT(keys); i++) tmill__json_signed(json, keys[i], run->gpu_times[i]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
}

static void add_numbers(tmill__json *json, const char *key, const tmill__diff_numbers *numbers) {
    if (!numbers->processes) {
        tmill__json_null(json, key);
        return;
    }
    tmill__json_open(json, key, '{');
    tmill__json_unsigned(json, "calls", numbers->calls);
    tmill__json_unsigned(json, "processes", numbers->processes);
    tmill__json_signed(json, "exclusive_mean_ns", numbers->exclusive.mean);
    tmill__json_signed(json, "exclusive_max_ns", numbers->exclusive.max);
    tmill__json_signed(json, "inclusive_mean_ns", numbers->inclusive.mean);
    tmill__json_signed(json, "inclusive_max_ns", numbers->inclusive.max);
    tmill__json_close(json, '}');
}

static const char *status_of(const tmill__diff_item *item) {
    int64_t change = tmill__diff_change(item);
    if (!item->in[TMILL_A].processes && item->in[TMILL_B].processes) return "appeared";
    if (item->in[TMILL_A].processes && !item->in[TMILL_B].processes) return "vanished";
    if (!change) return "same";
    return change > 0 ? "slower" : "faster";
}

static void add_items(tmill__json *json, const char *key, const tmill__diff *diff, const tmill__diff_items *items) {
    tmill__json_open(json, key, '[');
    for (size_t i = 0; i < items->count && tmill__sink_pass(json->sink); i++) {
        const tmill__diff_item *item = &items->at[i];
        tmill__json_open(json, NULL, '{');
        tmill__json_text(json, "name", tmill__pool_text(&diff->names, item->name));
        if (item->on_gpu) tmill__json_flag(json, "on_gpu", true);
        if (item->parent != TMILL_ABSENT)
            tmill__json_unsigned(json, "parent", item->parent);
        else if (items == &diff->paths)
            tmill__json_null(json, "parent");
        tmill__json_text(json, "status", status_of(item));
        add_change(json, item->in[TMILL_A].exclusive.mean, item->in[TMILL_B].exclusive.mean);
        for (unsigned side = 0; side < TMILL_SIDES; side++) add_numbers(json, side_keys[side], &item->in[side]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

static void add_check(tmill__json *json, const tmill__diff *diff) {
    tmill__json_open(json, "check", '{');
    tmill__json_real(json, "fail_above_percent", diff->rule.percent);
    tmill__json_signed(json, "noise_ns", tmill__diff_noise(diff));
    tmill__json_flag(json, "passed", !tmill__count_regressions(diff));
    tmill__json_flag(json, "run_time_regressed", tmill__run_time_regressed(diff));
    tmill__json_open(json, "regressed_functions", '[');
    for (size_t i = 0; i < diff->functions.count; i++)
        if (tmill__function_regressed(diff, &diff->functions.at[i]))
            tmill__json_text(json, NULL, tmill__pool_text(&diff->names, diff->functions.at[i].name));
    tmill__json_close(json, ']');
    tmill__json_close(json, '}');
}

void tmill__write_diff_json(const tmill__diff *diff, tmill__sink *sink) {
    tmill__json json = {.sink = sink};
    tmill__json_open(&json, NULL, '{');
    tmill__json_unsigned(&json, "schema_version", 1);
    for (unsigned side = 0; side < TMILL_SIDES; side++) add_run(&json, side_keys[side], &diff->runs[side]);
    tmill__json_open(&json, "run_time", '{');
    tmill__json_signed(&json, "a_ns", diff->runs[TMILL_A].duration);
    tmill__json_signed(&json, "b_ns", diff->runs[TMILL_B].duration);
    add_change(&json, diff->runs[TMILL_A].duration, diff->runs[TMILL_B].duration);
    tmill__json_close(&json, '}');
    diff->rule.checks ? add_check(&json, diff) : tmill__json_null(&json, "check");
    add_items(&json, "functions", diff, &diff->functions);
    add_items(&json, "call_paths", diff, &diff->paths);
    tmill__add_wait_diff_json(&json, &diff->waits);
    tmill__add_diff_counters_json(&json, diff);
    tmill__json_close(&json, '}');
}
