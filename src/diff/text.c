/* The differences for a person at a terminal. */
#include "diff/diff.h"

#include "base/durations.h"
#include "base/input_copy.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum { USUAL_FUNCTIONS = 7, USUAL_PATHS = 4, NAMES_LISTED = 3, CALLERS_SHOWN = 8, PATH_WIDTH = 48, CELL = 32 };

static void add_signed(tmill__buffer *out, int64_t ns) {
    if (ns > 0) tmill__buffer_byte(out, '+');
    tmill__add_duration(out, (double)ns, false);
}

/* `before` is not 0. */
static const char *growth(int64_t before, int64_t after, char cell[CELL]) {
    double times = (double)after / (double)before;
    if (times >= 10)
        snprintf(cell, CELL, times < 1e6 ? "%.0fx" : "%.0ex", times);
    else
        snprintf(cell, CELL, "%+.1f%%", 100 * (times - 1));
    return cell;
}

void tmill__add_change(tmill__buffer *out, int64_t before, int64_t after) {
    char cell[CELL];
    tmill__add_duration(out, (double)before, false);
    tmill__buffer_text(out, " -> ");
    tmill__add_duration(out, (double)after, false);
    tmill__buffer_text(out, " (");
    add_signed(out, after - before);
    if (before) tmill__buffer_format(out, ", %s", growth(before, after, cell));
    tmill__buffer_byte(out, ')');
}

static void add_name(tmill__buffer *out, const tmill__diff *diff, const tmill__diff_item *item) {
    if (item->on_gpu) tmill__buffer_text(out, "[GPU] ");
    tmill__add_printable(out, tmill__pool_text(&diff->labels, item->label));
}

/* The name after its caller's, and as many further callers as fit. */
static void add_path(tmill__buffer *out, const tmill__diff *diff, const tmill__diff_item *item) {
    const tmill__diff_item *callers[CALLERS_SHOWN];
    size_t count = 0, width = tmill__pool_size(&diff->labels, item->label);
    uint32_t above = item->parent;
    for (; above != TMILL_ABSENT && count < CALLERS_SHOWN; above = diff->paths.at[above].parent) {
        width += tmill__pool_size(&diff->labels, diff->paths.at[above].label) + strlen(" > ");
        if (count && width > PATH_WIDTH) break;
        callers[count++] = &diff->paths.at[above];
    }
    if (above != TMILL_ABSENT) tmill__buffer_text(out, "... > ");
    while (count--) add_name(out, diff, callers[count]), tmill__buffer_text(out, " > ");
    add_name(out, diff, item);
}

static double calls_per_process(const tmill__diff *diff, const tmill__diff_item *item, unsigned side) {
    return item->in[side].calls ? (double)item->in[side].calls / (double)diff->runs[side].processes : 0;
}

static void add_time(tmill__buffer *out, const tmill__diff_numbers *numbers, int64_t ns) {
    numbers->processes ? tmill__add_duration(out, (double)ns, true) : tmill__buffer_format(out, "%7s   ", "-");
}

static void add_row(tmill__buffer *out, const tmill__diff *diff, const tmill__diff_item *item) {
    const tmill__diff_numbers *a = &item->in[TMILL_A], *b = &item->in[TMILL_B];
    char cell[CELL];
    const char *share = a->exclusive.mean ? growth(a->exclusive.mean, b->exclusive.mean, cell) : "";
    size_t start = out->count;
    tmill__add_duration(out, (double)tmill__diff_change(item), true);
    size_t spaces = strspn(tmill__buffer_string(out) + (out->failed ? 0 : start), " ");
    if (spaces && tmill__diff_change(item) > 0) out->at[start + spaces - 1] = '+';
    if (!a->processes || !b->processes) share = a->processes ? "gone" : "new";
    tmill__buffer_format(out, " %7s", share);
    add_time(out, a, a->exclusive.mean);
    add_time(out, b, b->exclusive.mean);
    add_time(out, a, a->exclusive.max);
    add_time(out, b, b->exclusive.max);
    for (unsigned side = 0; side < TMILL_SIDES; side++) {
        double calls = calls_per_process(diff, item, side);
        tmill__buffer_format(out, calls < 100 || calls >= 1e8 ? " %8.3g" : " %8.0f", calls);
    }
    tmill__buffer_text(out, "  ");
    add_path(out, diff, item);
    tmill__buffer_byte(out, '\n');
}

static bool differs(const tmill__diff *diff, const tmill__diff_item *item) {
    return tmill__diff_change(item) || item->in[TMILL_A].exclusive.max != item->in[TMILL_B].exclusive.max ||
           calls_per_process(diff, item, TMILL_A) != calls_per_process(diff, item, TMILL_B);
}

static void add_table(const tmill__diff *diff, const tmill__diff_items *items, const char *title, uint64_t top,
                      tmill__sink *sink) {
    size_t found = 0;
    for (size_t i = 0; i < items->count && tmill__sink_pass(sink); i++) {
        if (!differs(diff, &items->at[i])) continue;
        if (!found)
            tmill__buffer_format(&sink->text, "\n%10s%18s%10s%10s%10s%9s%9s  %s\n", "Change", "Mean A", "Mean B",
                                 "Max A", "Max B", "Calls A", "Calls B", title);
        if (found++ < top) add_row(&sink->text, diff, &items->at[i]);
    }
    if (found > top) tmill__buffer_format(&sink->text, "... and %" PRIu64 " more; --top N shows N\n", found - top);
    if (!found) tmill__buffer_format(&sink->text, "%s times and calls are the same.\n", title);
}

/* The functions of one side alone, which may be too small for the table. */
static void add_only_in(tmill__buffer *out, const tmill__diff *diff, unsigned side) {
    size_t found = 0;
    for (size_t i = 0; i < diff->functions.count; i++) {
        if (diff->functions.at[i].in[!side].processes || ++found > NAMES_LISTED) continue;
        found > 1 ? tmill__buffer_text(out, ", ") : tmill__buffer_format(out, "Only in %c: ", "AB"[side]);
        add_name(out, diff, &diff->functions.at[i]);
    }
    if (found > NAMES_LISTED) tmill__buffer_format(out, " and %zu more", found - NAMES_LISTED);
    if (found) tmill__buffer_byte(out, '\n');
}

static void add_gpu_times(tmill__buffer *out, const tmill__diff *diff) {
    static const char *const titles[] = {"GPU kernels", "GPU communication", "GPU copies", "Waiting for GPUs"};
    for (size_t i = 0; i < TMILL_COUNT(titles); i++) {
        if (!diff->runs[TMILL_A].gpu_times[i] && !diff->runs[TMILL_B].gpu_times[i]) continue;
        tmill__buffer_format(out, "%s: ", titles[i]);
        tmill__add_change(out, diff->runs[TMILL_A].gpu_times[i], diff->runs[TMILL_B].gpu_times[i]);
        tmill__buffer_byte(out, '\n');
    }
}

void tmill__write_diff_text(const tmill__diff *diff, uint64_t top, tmill__sink *sink) {
    tmill__buffer *out = &sink->text;
    for (unsigned side = 0; side < TMILL_SIDES; side++) {
        const tmill__diff_run *run = &diff->runs[side];
        tmill__buffer_format(out, "%c: ", "AB"[side]);
        tmill__add_printable(out, tmill__shown_path(run->trace->path));
        tmill__buffer_text(out, ", ");
        tmill__add_count(out, run->calls, "call on ", "calls on ");
        tmill__add_count(out, run->locations, "location of ", "locations of ");
        tmill__add_count(out, run->processes, "process\n", "processes\n");
    }
    tmill__buffer_text(out, "Run time: ");
    tmill__add_change(out, diff->runs[TMILL_A].duration, diff->runs[TMILL_B].duration);
    if (!diff->functions.count) {
        tmill__buffer_text(out, "\nThere are no calls to compare.\n");
        return;
    }
    tmill__buffer_text(out, ". Below: exclusive time and calls, per process.\n");
    add_gpu_times(out, diff);
    for (unsigned side = 0; side < TMILL_SIDES; side++) add_only_in(out, diff, side);
    add_table(diff, &diff->functions, "Function", top ? top : USUAL_FUNCTIONS, sink);
    add_table(diff, &diff->paths, "Call path", top ? top : USUAL_PATHS, sink);
    tmill__add_wait_diff_text(out, &diff->waits, top);
    tmill__add_diff_counters_text(out, diff, top);
    if (diff->rule.checks && !tmill__count_regressions(diff))
        tmill__buffer_format(out, "No regression above %g%%.\n", diff->rule.percent);
}
