/* The profile for a person at a terminal. */
#include "profile/totals.h"

#include "base/durations.h"
#include "base/text.h"
#include "model/names.h"
#include "profile/counter_output.h"

#include <inttypes.h>

enum { USUAL_TOP = 20, DEEPEST_INDENT = 40, GROUP_WIDTH = 14 };

static const char *const kind_names[TMILL_REGION_KINDS] = {"",      "MPI",    "OpenMP", "threads", "other", "ISO C",
                                                           "POSIX", "MPI-IO", "netCDF", "HDF5",    "other"};

static void add_time(tmill__buffer *out, const tmill__profile *profile, double ticks) {
    tmill__add_duration(out, ticks * 1e9 / (double)profile->trace->clock.resolution, true);
}

static double percent(uint64_t part, uint64_t whole) { return whole ? 100 * (double)part / (double)whole : 0; }

static void add_split(tmill__buffer *out, const tmill__profile *profile, const tmill__flat_profile *flat,
                      const char *title, unsigned first, unsigned end) {
    uint64_t sum = 0, total = 0;
    for (unsigned kind = 0; kind < TMILL_REGION_KINDS; kind++) total = tmill__add_ticks(total, flat->by_kind[kind]);
    for (unsigned kind = first; kind < end; kind++) sum = tmill__add_ticks(sum, flat->by_kind[kind]);
    tmill__buffer_format(out, "  %-14s", title);
    add_time(out, profile, (double)sum);
    tmill__buffer_format(out, " %5.1f%%", percent(sum, total));
    for (unsigned kind = first, shown = 0; first && kind < end; kind++)
        if (flat->by_kind[kind])
            tmill__buffer_format(out, "%s%s %.1f%%", shown++ ? ", " : "   ", kind_names[kind],
                                 percent(flat->by_kind[kind], total));
    tmill__buffer_byte(out, '\n');
}

static void add_numbers(tmill__buffer *out, const tmill__profile *profile, const tmill__totals *totals,
                        uint64_t total) {
    const double times[] = {(double)totals->exclusive.min, (double)totals->exclusive.sum / (double)totals->locations,
                            (double)totals->exclusive.max};
    tmill__buffer_format(out, "%5.1f%% ", percent(totals->exclusive.sum, total));
    add_time(out, profile, (double)totals->exclusive.sum);
    add_time(out, profile, (double)totals->inclusive.sum);
    tmill__buffer_format(out, " %10" PRIu64 " ", totals->calls);
    for (size_t i = 0; i < TMILL_COUNT(times); i++) add_time(out, profile, times[i]);
}

static void add_name(tmill__buffer *out, const tmill__profile *profile, uint32_t region) {
    tmill__spare spare;
    tmill__add_printable(out, tmill__trace_name(profile->trace, TMILL_IS_REGION, region, spare));
    tmill__buffer_byte(out, '\n');
}

static void add_heading(tmill__buffer *out, const char *last) {
    tmill__buffer_format(out,
                         "\n%42s-- Exclusive per location --\n Share  Exclusive Inclusive      Calls        Min      "
                         "Mean       Max  %s\n",
                         "", last);
}

static void add_functions(const tmill__profile_view *view, const tmill__flat_profile *flat, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    size_t shown = 0;
    add_heading(&sink->text, "Max in        Function");
    for (; shown < flat->functions.count && shown < (view->top ? view->top : USUAL_TOP) && tmill__sink_pass(sink);
         shown++) {
        const tmill__function_totals *function = &flat->functions.at[shown];
        if (!tmill__passes_filter(view, function->totals.exclusive.sum, flat->total)) break;
        add_numbers(&sink->text, profile, &function->totals, flat->total);
        tmill__spare spare;
        size_t start = sink->text.count + 2;
        tmill__buffer_text(&sink->text, "  ");
        tmill__add_printable(
            &sink->text, tmill__group_name(profile->trace, &profile->trace->locations.at[function->heaviest], spare));
        size_t used = sink->text.failed ? 0 : sink->text.count - start;
        tmill__buffer_format(&sink->text, "%*s", used < GROUP_WIDTH ? (int)(GROUP_WIDTH - used) : 1, "");
        add_name(&sink->text, profile, function->region);
    }
    if (shown < flat->functions.count)
        tmill__buffer_format(&sink->text, "... and %zu more; --top N shows N\n", flat->functions.count - shown);
}

static void add_tree(const tmill__profile_view *view, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    tmill__chosen_paths chosen;
    sink->text.failed |= !tmill__choose_paths(view, &chosen);
    add_heading(&sink->text, "Call path");
    for (size_t i = 1; i < profile->tree.nodes.count && tmill__sink_pass(sink); i++) {
        uint32_t depth = profile->tree.nodes.at[i].depth;
        if (chosen.shown[i] == TMILL_HIDDEN || !chosen.totals[i].locations) continue;
        add_numbers(&sink->text, profile, &chosen.totals[i], chosen.total);
        tmill__buffer_format(&sink->text, "%*s", 2 * (int)TMILL_MIN(depth, DEEPEST_INDENT), "");
        if (depth > DEEPEST_INDENT) tmill__buffer_format(&sink->text, "[%u] ", depth);
        add_name(&sink->text, profile, profile->tree.nodes.at[i].region);
    }
    tmill__chosen_paths_free(&chosen);
}

void tmill__write_profile_text(const tmill__profile_view *view, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    tmill__buffer *out = &sink->text;
    tmill__flat_profile flat = {0};
    uint64_t calls = 0;
    out->failed |= !tmill__flatten_view(view, view->only, &flat);
    for (size_t i = 0; i < flat.functions.count; i++) calls += flat.functions.at[i].totals.calls;
    if (!flat.functions.count) {
        tmill__buffer_text(out, "There are no calls to profile.\n");
    } else {
        tmill__add_count(out, calls, "call of ", "calls of ");
        tmill__add_count(out, flat.functions.count, "function on ", "functions on ");
        tmill__add_count(out, flat.locations, "location", "locations");
        tmill__buffer_text(out, ". Time over all locations:\n");
        add_split(out, profile, &flat, "Computation", TMILL_COMPUTATION, TMILL_FIRST_COMMUNICATION);
        add_split(out, profile, &flat, "Communication", TMILL_FIRST_COMMUNICATION, TMILL_FIRST_IO);
        add_split(out, profile, &flat, "I/O", TMILL_FIRST_IO, TMILL_REGION_KINDS);
        view->tree ? add_tree(view, sink) : add_functions(view, &flat, sink);
    }
    if (view->counters) tmill__add_counters_text(view, &flat, sink);
    free(flat.functions.at);
}
