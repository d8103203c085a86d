/* The comparison for a person at a terminal: a column for each run. */
#include "scaling/scaling.h"

#include "analysis/wording.h"
#include "base/durations.h"
#include "base/input_copy.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stddef.h>

enum { USUAL_ROWS = 5, TITLE_WIDTH = 24, CELL_WIDTH = 11 };
static const double least_excess = 0.0005; /* of the last run's time, for a row to be listed */
static const double notable_fall = 0.99;   /* of a factor from the first run to the last */
static const double same_work = 1.25;      /* Useful times per thread within this ratio look like weak scaling. */

#define FIELD(name) offsetof(tmill__scaling_run, name)

static double field_of(const tmill__scaling_run *run, size_t offset) {
    double value = 0;
    memcpy(&value, (const char *)run + offset, sizeof value);
    return value;
}

/* Names the one of the global efficiency's three factors that falls most. */
static void add_worst_factor(tmill__buffer *out, const tmill__scaling_run *first, const tmill__scaling_run *last) {
    static const struct {
        const char *name;
        size_t offset;
    } factors[] = {{"Load balance", FIELD(summary.overall.load_balance)},
                   {"Communication efficiency", FIELD(summary.overall.communication)},
                   {"Computation scaling", FIELD(computation)}};
    size_t worst = TMILL_COUNT(factors);
    double least = notable_fall;
    for (size_t i = 0; i < TMILL_COUNT(factors); i++) {
        const double kept = field_of(last, factors[i].offset) / field_of(first, factors[i].offset);
        if (kept < least) least = kept, worst = i;
    }
    if (worst < TMILL_COUNT(factors))
        tmill__buffer_format(out, "%s falls most, from %.1f%% to %.1f%%.\n", factors[worst].name,
                             100 * field_of(first, factors[worst].offset), 100 * field_of(last, factors[worst].offset));
}

static void add_heading(tmill__buffer *out, const tmill__scaling *self) {
    const tmill__scaling_run *first = &self->runs[0], *last = &self->runs[self->count - 1];
    if (first->summary.threads == last->summary.threads) {
        tmill__buffer_text(out, "All runs have ");
        tmill__add_count(out, last->summary.threads, "thread", "threads");
        tmill__buffer_text(out, ", so each is measured against the first that was given.\n");
    } else {
        tmill__buffer_format(out, "%s scaling from %zu to %zu threads: the speed-up is %.2f of an ideal %.2f.\n",
                             self->is_weak ? "Weak" : "Strong", first->summary.threads, last->summary.threads,
                             last->speedup, last->ideal_speedup);
    }
    add_worst_factor(out, first, last);
    if (!self->is_weak && last->ideal_speedup > same_work * same_work &&
        last->computation * last->ideal_speedup < same_work)
        tmill__buffer_text(out,
                           "Each thread's work hardly shrinks. If the problem grew with the threads, add --weak.\n");
    tmill__buffer_byte(out, '\n');
    for (size_t i = 0; i < self->count; i++) {
        const tmill__buffer *caveat = &self->runs[i].summary.caveat;
        tmill__buffer_format(out, "Run %zu: ", i + 1);
        tmill__add_printable(out, tmill__shown_path(self->runs[i].trace->path));
        tmill__buffer_byte(out, '\n');
        if (caveat->count) tmill__buffer_format(out, "   %.*s\n", (int)caveat->count, caveat->at);
    }
}

static void add_title(tmill__buffer *out, const char *title) {
    tmill__buffer_format(out, "\n%-*s", TITLE_WIDTH, title);
}

static void add_labels(tmill__buffer *out, const tmill__scaling *self) {
    for (size_t i = 1; i <= self->count; i++)
        tmill__buffer_format(out, "%*s %zu", CELL_WIDTH - 2 - (i > 9) - (i > 99), "Run", i);
}

static void add_time(tmill__buffer *out, double ns) {
    tmill__buffer cell = {0};
    tmill__add_duration(&cell, ns, false);
    tmill__buffer_format(out, " %*s", CELL_WIDTH - 1, tmill__buffer_string(&cell));
    out->failed |= cell.failed;
    free(cell.at);
}

static void add_ratios(tmill__buffer *out, const tmill__scaling *self, const char *title, size_t offset,
                       bool in_percent) {
    add_title(out, title);
    for (size_t i = 0; i < self->count; i++) {
        const double value = field_of(&self->runs[i], offset);
        if (!isfinite(value))
            tmill__buffer_format(out, "%*s", CELL_WIDTH, "-");
        else if (in_percent)
            tmill__buffer_format(out, " %*.1f%%", CELL_WIDTH - 2, 100 * value);
        else
            tmill__buffer_format(out, " %*.2f", CELL_WIDTH - 1, value);
    }
}

static void add_speedups(tmill__buffer *out, const tmill__scaling *self) {
    add_title(out, "");
    add_labels(out, self);
    add_title(out, "Processes");
    for (size_t i = 0; i < self->count; i++)
        tmill__buffer_format(out, "%*zu", CELL_WIDTH, self->runs[i].summary.processes);
    add_title(out, "Threads");
    for (size_t i = 0; i < self->count; i++)
        tmill__buffer_format(out, "%*zu", CELL_WIDTH, self->runs[i].summary.threads);
    add_title(out, "Run time");
    for (size_t i = 0; i < self->count; i++) add_time(out, (double)self->runs[i].summary.duration);
    add_ratios(out, self, self->is_weak ? "Scaled speed-up" : "Speed-up", FIELD(speedup), false);
    add_ratios(out, self, "Scaling efficiency", FIELD(efficiency), true);
}

static void add_efficiencies(tmill__buffer *out, const tmill__scaling *self) {
    const char *window = self->runs[0].summary.window;
    bool is_hybrid = false, calls_gpus = false;
    for (size_t i = 0; i < self->count; i++) {
        calls_gpus |= self->runs[i].summary.calls_gpus;
        is_hybrid |= self->runs[i].summary.is_hybrid;
        if (strcmp(self->runs[i].summary.window, self->runs[0].summary.window) != 0)
            window = "in each run's own window, as `analyze` names it";
    }
    tmill__buffer_format(out, "\n\nEfficiency %s", window);
    add_title(out, "Time");
    for (size_t i = 0; i < self->count; i++) add_time(out, (double)self->runs[i].summary.measured);
    add_ratios(out, self, "Global efficiency", FIELD(global), true);
    add_ratios(out, self, "  Parallel efficiency", FIELD(summary.overall.parallel), true);
    add_ratios(out, self, "    Load balance", FIELD(summary.overall.load_balance), true);
    add_ratios(out, self, calls_gpus ? "    Comm. and GPU calls" : "    Communication",
               FIELD(summary.overall.communication), true);
    if (is_hybrid) {
        add_ratios(out, self, "    or: MPI", FIELD(summary.mpi.parallel), true);
        add_ratios(out, self, "        OpenMP", FIELD(summary.threading.parallel), true);
    }
    add_ratios(out, self, "  Computation scaling", FIELD(computation), true);
    tmill__buffer_byte(out, '\n');
}

static void add_growth(const tmill__scaling *self, const tmill__time_table *table, uint64_t top, tmill__sink *sink) {
    tmill__buffer *out = &sink->text;
    const bool of_waits = table == &self->waits;
    const double duration = (double)self->runs[self->count - 1].summary.duration;
    size_t found = 0;
    for (; found < table->rows.count && table->rows.at[found].weight > duration * least_excess; found++) {
        const tmill__time_row *row = &table->rows.at[found];
        if (found >= top || !tmill__sink_pass(sink)) continue;
        if (!found) {
            tmill__buffer_format(
                out, "\n%s that grow: time per thread, and its excess over perfect scaling in run %zu\n%*s%*s",
                of_waits ? "Waits" : "Functions", self->count, CELL_WIDTH, "Excess", TITLE_WIDTH - CELL_WIDTH,
                "Of the run");
            add_labels(out, self);
            tmill__buffer_byte(out, '\n');
        }
        add_time(out, row->weight);
        tmill__buffer_format(out, "%*.1f%%", TITLE_WIDTH - CELL_WIDTH - 1, 100 * row->weight / duration);
        for (size_t i = 0; i < self->count; i++) add_time(out, tmill__time_per_thread(&self->runs[i], row));
        tmill__buffer_text(out, !of_waits && row->kind == TMILL_GPU_FUNCTION ? "  [GPU] " : "  ");
        if (of_waits)
            tmill__add_wait_name(out, table, row);
        else
            tmill__add_short_name(out, tmill__pool_text(&table->names, row->name));
        tmill__buffer_byte(out, '\n');
    }
    if (found > top) tmill__buffer_format(out, "... and %" PRIu64 " more; --top N shows N\n", found - top);
    if (!found) tmill__buffer_format(out, "\nNo %s grows.\n", of_waits ? "wait" : "function");
}

void tmill__write_scaling_text(const tmill__scaling *self, uint64_t top, tmill__sink *sink) {
    add_heading(&sink->text, self);
    add_speedups(&sink->text, self);
    add_efficiencies(&sink->text, self);
    add_growth(self, &self->functions, top ? top : USUAL_ROWS, sink);
    if (tmill__scaling_knows_waits(self)) add_growth(self, &self->waits, top ? top : USUAL_ROWS, sink);
}
