/* A wait is compared by its mean over the threads that could wait so: those that call MPI, or all for a wait among
 * threads. So 4 ranks of 4 threads compare with 16 ranks as their functions do. */
#include "diff/waits.h"

#include "analysis/wording.h"
#include "base/durations.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>

enum { SIDES = 2, USUAL_WAITS = 3 };

static double mean_wait(const tmill__wait_diff *diff, const tmill__time_row *row, unsigned side) {
    return row->times[side] ? round((double)row->times[side] / diff->runs[side].waiters[row->kind]) : 0;
}

static double change_of(const tmill__wait_diff *diff, const tmill__time_row *row) {
    return mean_wait(diff, row, 1) - mean_wait(diff, row, 0);
}

static bool knows_waits(const tmill__wait_diff *diff) { return diff->runs[0].shows_waits && diff->runs[1].shows_waits; }

static bool has_efficiency(const tmill__run_summary *run) { return run->threads && !isnan(run->overall.load_balance); }

tmill_status tmill__wait_diff_add(tmill__wait_diff *diff, unsigned side, const tmill__run *run, tmill_error *err) {
    tmill__diagnostics *diagnostics = &run->selection->trace->diagnostics;
    tmill__run_summary *summary = &diff->runs[side];
    tmill__analysis analysis = {0};
    const tmill__diagnostics_mark before = tmill__mark_diagnostics(diagnostics);
    tmill_status status = tmill__analyze(run, &(tmill__analysis_options){.clocks = TMILL_USUAL_CLOCKS}, &analysis, err);
    tmill__rewind_diagnostics(diagnostics, &before);
    if (status == TMILL_OK && !tmill__summarize_run(&analysis, side, SIDES, summary, &diff->waits))
        status = tmill__no_memory(err);
    tmill__analysis_free(&analysis);
    /* The analysis reads all of a trace, so it can meet damage that the selected calls do not have. */
    if (status == TMILL_ERR_DAMAGED || status == TMILL_ERR_LIMIT || status == TMILL_ERR_FORMAT) {
        tmill__buffer_text(&summary->caveat, "It cannot be analysed: ");
        tmill__add_printable(&summary->caveat, err->message);
        tmill__buffer_byte(&summary->caveat, '.');
        status = summary->caveat.failed ? tmill__no_memory(err) : TMILL_OK;
    }
    if (status != TMILL_OK || side + 1 < SIDES) return status;
    for (size_t i = 0; i < diff->waits.rows.count; i++)
        diff->waits.rows.at[i].weight = fabs(change_of(diff, &diff->waits.rows.at[i]));
    tmill__time_table_sort(&diff->waits);
    return TMILL_OK;
}

void tmill__wait_diff_free(tmill__wait_diff *diff) {
    for (unsigned side = 0; side < SIDES; side++) free(diff->runs[side].caveat.at);
    tmill__time_table_free(&diff->waits);
}

static void add_efficiencies(tmill__buffer *out, const tmill__run_summary *a, const tmill__run_summary *b) {
    if (!has_efficiency(a) || !has_efficiency(b) || (a->threads < 2 && b->threads < 2)) return;
    tmill__buffer_format(out, "\nEfficiency %s", a->window);
    if (strcmp(a->window, b->window) != 0) tmill__buffer_format(out, " in A, and %s in B", b->window);
    tmill__buffer_format(out,
                         "\n   Parallel %.1f%% -> %.1f%% = load balance %.1f%% -> %.1f%% x communication%s %.1f%% -> "
                         "%.1f%%\n   Useful time of all threads: ",
                         100 * a->overall.parallel, 100 * b->overall.parallel, 100 * a->overall.load_balance,
                         100 * b->overall.load_balance, a->calls_gpus || b->calls_gpus ? " and GPU calls" : "",
                         100 * a->overall.communication, 100 * b->overall.communication);
    tmill__add_duration(out, (double)a->useful, false);
    tmill__buffer_text(out, " -> ");
    tmill__add_duration(out, (double)b->useful, false);
    tmill__buffer_byte(out, '\n');
}

static void add_wait(tmill__buffer *out, const tmill__wait_diff *diff, const tmill__time_row *row) {
    const size_t start = out->count;
    tmill__add_duration(out, change_of(diff, row), true);
    const size_t spaces = strspn(tmill__buffer_string(out) + (out->failed ? 0 : start), " ");
    if (spaces && change_of(diff, row) > 0) out->at[start + spaces - 1] = '+';
    tmill__buffer_format(out, "%8s", "");
    for (unsigned side = 0; side < SIDES; side++) tmill__add_duration(out, mean_wait(diff, row, side), true);
    tmill__buffer_text(out, "  ");
    tmill__add_wait_name(out, &diff->waits, row);
    tmill__buffer_byte(out, '\n');
}

void tmill__add_wait_diff_text(tmill__buffer *out, const tmill__wait_diff *diff, uint64_t top) {
    size_t changed = 0;
    add_efficiencies(out, &diff->runs[0], &diff->runs[1]);
    if (!top) top = USUAL_WAITS;
    for (; knows_waits(diff) && changed < diff->waits.rows.count && diff->waits.rows.at[changed].weight > 0;
         changed++) {
        if (!changed) tmill__buffer_format(out, "\n%10s%18s%10s  Wait\n", "Change", "Mean A", "Mean B");
        if (changed < top) add_wait(out, diff, &diff->waits.rows.at[changed]);
    }
    if (changed > top) tmill__buffer_format(out, "... and %" PRIu64 " more; --top N shows N\n", changed - top);
    for (unsigned side = 0; side < SIDES; side++) {
        const tmill__buffer *caveat = &diff->runs[side].caveat;
        if (caveat->count) tmill__buffer_format(out, "Mind %c. %.*s\n", "AB"[side], (int)caveat -> count, caveat -> at);
    }
}

static void add_wait_json(tmill__json *json, const tmill__wait_diff *diff, const tmill__time_row *row) {
    tmill__json_open(json, NULL, '{');
    tmill__json_text(json, "state", tmill__state_keys[row->kind]);
    tmill__json_text(json, "function", tmill__pool_text(&diff->waits.names, row->name));
    tmill__json_signed(json, "change_ns", (int64_t)change_of(diff, row));
    for (unsigned side = 0; side < SIDES; side++) {
        tmill__json_open(json, side ? "b" : "a", '{');
        tmill__json_unsigned(json, "total_ns", row->times[side]);
        tmill__json_signed(json, "mean_ns", (int64_t)mean_wait(diff, row, side));
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
}

void tmill__add_wait_diff_json(tmill__json *json, const tmill__wait_diff *diff) {
    tmill__json_open(json, "efficiency", '{');
    for (unsigned side = 0; side < SIDES; side++) {
        if (!has_efficiency(&diff->runs[side])) {
            tmill__json_null(json, side ? "b" : "a");
            continue;
        }
        tmill__json_open(json, side ? "b" : "a", '{');
        tmill__json_unsigned(json, "threads", diff->runs[side].threads);
        tmill__add_efficiency_json(json, &diff->runs[side]);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, '}');
    tmill__json_open(json, "caveats", '{');
    for (unsigned side = 0; side < SIDES; side++) tmill__add_caveat_json(json, side ? "b" : "a", &diff->runs[side]);
    tmill__json_close(json, '}');
    if (!knows_waits(diff)) {
        tmill__json_null(json, "waits");
        return;
    }
    tmill__json_open(json, "waits", '[');
    for (size_t i = 0; i < diff->waits.rows.count; i++) add_wait_json(json, diff, &diff->waits.rows.at[i]);
    tmill__json_close(json, ']');
}
