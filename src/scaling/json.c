/* The whole comparison as JSON, which docs/commands/scaling.md describes. */
#include "scaling/scaling.h"

#include "analysis/wording.h"
#include "base/input_copy.h"

#include <math.h>

static void add_run(tmill__json *json, const tmill__scaling_run *run) {
    tmill__json_open(json, NULL, '{');
    tmill__json_text(json, "path", tmill__shown_path(run->trace->path));
    tmill__json_unsigned(json, "processes", run->summary.processes);
    tmill__json_unsigned(json, "threads", run->summary.threads);
    tmill__json_signed(json, "duration_ns", run->summary.duration);
    tmill__json_real(json, "speedup", run->speedup);
    tmill__json_real(json, "ideal_speedup", run->ideal_speedup);
    tmill__json_real(json, "scaling_efficiency", run->efficiency);
    tmill__json_real(json, "global_efficiency", run->global);
    tmill__json_real(json, "computation_scaling", run->computation);
    tmill__add_efficiency_json(json, &run->summary);
    tmill__add_caveat_json(json, "caveat", &run->summary);
    tmill__json_close(json, '}');
}

static void add_rows(tmill__json *json, const char *key, const tmill__scaling *self, const tmill__time_table *table) {
    tmill__json_open(json, key, '[');
    for (size_t i = 0; i < table->rows.count && tmill__sink_pass(json->sink); i++) {
        const tmill__time_row *row = &table->rows.at[i];
        const bool is_wait = table == &self->waits;
        tmill__json_open(json, NULL, '{');
        if (is_wait) tmill__json_text(json, "state", tmill__state_keys[row->kind]);
        tmill__json_text(json, is_wait ? "function" : "name", tmill__pool_text(&table->names, row->name));
        if (!is_wait) tmill__json_flag(json, "on_gpu", row->kind == TMILL_GPU_FUNCTION);
        tmill__json_signed(json, "excess_ns", llround(row->weight));
        tmill__json_open(json, "per_thread_ns", '[');
        for (size_t run = 0; run < self->count; run++)
            tmill__json_signed(json, NULL, llround(tmill__time_per_thread(&self->runs[run], row)));
        tmill__json_close(json, ']');
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
}

void tmill__write_scaling_json(const tmill__scaling *self, tmill__sink *sink) {
    tmill__json json = {.sink = sink};
    tmill__json_open(&json, NULL, '{');
    tmill__json_unsigned(&json, "schema_version", 1);
    tmill__json_text(&json, "mode", self->is_weak ? "weak" : "strong");
    tmill__json_open(&json, "runs", '[');
    for (size_t i = 0; i < self->count; i++) add_run(&json, &self->runs[i]);
    tmill__json_close(&json, ']');
    add_rows(&json, "functions", self, &self->functions);
    if (tmill__scaling_knows_waits(self))
        add_rows(&json, "waits", self, &self->waits);
    else
        tmill__json_null(&json, "waits");
    tmill__json_close(&json, '}');
}
