/* The profile for a person at a terminal. */
#include "profile/totals.h"

#include "base/durations.h"
#include "base/text.h"
#include "model/names.h"
#include "profile/counter_output.h"
#include "profile/gpu_view.h"

#include <inttypes.h>

enum { USUAL_TOP = 20, DEEPEST_INDENT = 40, GROUP_WIDTH = 14, NUMBERS_WIDTH = 69 };

static const char *const kind_names[TMILL_REGION_KINDS] = {"",      "MPI",    "OpenMP", "threads", "other", "ISO C",
                                                           "POSIX", "MPI-IO", "netCDF", "HDF5",    "other"};

static void add_time(tmill__buffer *out, const tmill__profile *profile, double ticks) {
    tmill__add_duration(out, ticks * 1e9 / (double)profile->trace->clock.resolution, true);
}

static double percent(uint64_t part, uint64_t whole) { return whole ? 100 * (double)part / (double)whole : 0; }

static uint64_t host_time(const tmill__flat_profile *flat) {
    uint64_t total = flat->waiting;
    for (unsigned kind = 0; kind < TMILL_REGION_KINDS; kind++) total = tmill__add_ticks(total, flat->by_kind[kind]);
    return total;
}

static void add_part(tmill__buffer *out, const tmill__profile *profile, const char *title, uint64_t time,
                     uint64_t total) {
    tmill__buffer_format(out, "  %-14s", title);
    add_time(out, profile, (double)time);
    tmill__buffer_format(out, " %5.1f%%", percent(time, total));
}

static void add_gpu_split(tmill__buffer *out, const tmill__profile *profile, const tmill__flat_profile *flat) {
    static const char *const titles[TMILL_WORK_KINDS] = {"Kernels", "Communication", "Copies"};
    uint64_t total = 0;
    if (flat->waiting || flat->has_gpus) {
        add_part(out, profile, "Waiting", flat->waiting, host_time(flat));
        tmill__buffer_text(out, "   for GPUs\n");
    }
    if (!flat->has_gpus) return;
    tmill__buffer_text(out, "Time over all GPU streams:\n");
    for (unsigned kind = 0; kind < TMILL_WORK_KINDS; kind++) total = tmill__add_ticks(total, flat->by_work[kind]);
    for (unsigned kind = 0; kind < TMILL_WORK_KINDS; kind++) {
        if (kind == TMILL_COPY_WORK && !flat->by_work[kind]) continue;
        add_part(out, profile, titles[kind], flat->by_work[kind], total);
        tmill__buffer_byte(out, '\n');
    }
}

static void add_split(tmill__buffer *out, const tmill__profile *profile, const tmill__flat_profile *flat,
                      const char *title, unsigned first, unsigned end) {
    uint64_t sum = 0, total = host_time(flat);
    for (unsigned kind = first; kind < end; kind++) sum = tmill__add_ticks(sum, flat->by_kind[kind]);
    add_part(out, profile, title, sum, total);
    for (unsigned kind = first, shown = 0; first && kind < end; kind++)
        if (flat->by_kind[kind])
            tmill__buffer_format(out, "%s%s %.1f%%", shown++ ? ", " : "   ", kind_names[kind],
                                 percent(flat->by_kind[kind], total));
    tmill__buffer_byte(out, '\n');
}

static void add_kinds_of_time(tmill__buffer *out, const tmill__profile *profile, const tmill__flat_profile *flat) {
    tmill__buffer_format(out, ". Time over all %s:\n", flat->has_gpus ? "host threads" : "locations");
    add_split(out, profile, flat, "Computation", TMILL_COMPUTATION, TMILL_FIRST_COMMUNICATION);
    add_split(out, profile, flat, "Communication", TMILL_FIRST_COMMUNICATION, TMILL_FIRST_IO);
    add_split(out, profile, flat, "I/O", TMILL_FIRST_IO, TMILL_REGION_KINDS);
    add_gpu_split(out, profile, flat);
}

static void add_numbers(tmill__buffer *out, const tmill__profile *profile, const tmill__totals *totals, uint64_t total,
                        bool has_share) {
    const double times[] = {(double)totals->exclusive.min, (double)totals->exclusive.sum / (double)totals->locations,
                            (double)totals->exclusive.max};
    has_share ? tmill__buffer_format(out, "%5.1f%% ", percent(totals->exclusive.sum, total))
              : tmill__buffer_text(out, "     - ");
    add_time(out, profile, (double)totals->exclusive.sum);
    add_time(out, profile, (double)totals->inclusive.sum);
    tmill__buffer_format(out, " %10" PRIu64 " ", totals->calls);
    for (size_t i = 0; i < TMILL_COUNT(times); i++) add_time(out, profile, times[i]);
}

static void add_name(tmill__buffer *out, const tmill__profile_view *view, uint32_t region) {
    tmill__spare spare;
    tmill__add_printable(out, tmill__screen_name(&view->names, view->profile->trace, region, spare));
    tmill__buffer_byte(out, '\n');
}

static void add_heading(tmill__buffer *out, const char *last) {
    tmill__buffer_format(out,
                         "\n%42s-- Exclusive per location --\n Share  Exclusive Inclusive      Calls        Min      "
                         "Mean       Max  %s\n",
                         "", last);
}

static void add_functions(const tmill__profile_view *view, const tmill__flat_profile *flat, bool on_gpu,
                          tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    const uint64_t total = on_gpu ? flat->gpu_total : flat->total,
                   top = view->top ? view->top : USUAL_TOP / (1U + flat->has_gpus);
    size_t shown = 0, found = 0;
    /* A second round lists what is no work on a stream, such as annotations, which would crowd out the kernels. */
    for (size_t i = 0, count = flat->functions.count; i < 2 * count && tmill__sink_pass(sink); i++) {
        const tmill__function_totals *function = &flat->functions.at[i % count];
        const bool has_share = !function->on_gpu || function->work != TMILL_NO_WORK;
        if (function->on_gpu != on_gpu || has_share != (i < count)) continue;
        if (!found++) add_heading(&sink->text, on_gpu ? "Max in        On GPUs" : "Max in        Function");
        if (shown == top || !tmill__passes_filter(view, function->totals.exclusive.sum, total)) continue;
        shown++;
        add_numbers(&sink->text, profile, &function->totals, total, has_share);
        tmill__spare spare;
        size_t start = sink->text.count + 2;
        tmill__buffer_text(&sink->text, "  ");
        tmill__add_printable(
            &sink->text, tmill__group_name(profile->trace, &profile->trace->locations.at[function->heaviest], spare));
        size_t used = sink->text.failed ? 0 : sink->text.count - start;
        tmill__buffer_format(&sink->text, "%*s", used < GROUP_WIDTH ? (int)(GROUP_WIDTH - used) : 1, "");
        add_name(&sink->text, view, function->region);
    }
    if (shown < found) tmill__buffer_format(&sink->text, "... and %zu more; --top N shows N\n", found - shown);
}

/* A kernel's share is of the GPUs' time. Its launch has no numbers if that lies outside the window. */
static void add_tree(const tmill__profile_view *view, const tmill__flat_profile *flat, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    bool *on_gpu = tmill__nodes_on_gpus(profile);
    tmill__chosen_paths chosen;
    sink->text.failed |= !tmill__choose_paths(view, &chosen) || !on_gpu;
    add_heading(&sink->text, "Call path");
    for (size_t i = 1; on_gpu && i < profile->tree.nodes.count && tmill__sink_pass(sink); i++) {
        uint32_t depth = profile->tree.nodes.at[i].depth;
        const uint32_t region = profile->tree.nodes.at[i].region;
        if (chosen.shown[i] == TMILL_HIDDEN) continue;
        if (chosen.totals[i].locations)
            add_numbers(&sink->text, profile, &chosen.totals[i], on_gpu[i] ? flat->gpu_total : flat->total,
                        !on_gpu[i] || tmill__work_kind_of(&profile->trace->defs, region) != TMILL_NO_WORK);
        else
            tmill__buffer_format(&sink->text, "%*s", NUMBERS_WIDTH, "");
        tmill__buffer_format(&sink->text, "%*s", 2 * (int)TMILL_MIN(depth, DEEPEST_INDENT), "");
        if (depth > DEEPEST_INDENT) tmill__buffer_format(&sink->text, "[%u] ", depth);
        if (on_gpu[i]) tmill__buffer_text(&sink->text, "[GPU] ");
        add_name(&sink->text, view, region);
    }
    tmill__chosen_paths_free(&chosen);
    free(on_gpu);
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
        profile->trace->origin.lacks_kinds ? tmill__buffer_text(out, ".\n") : add_kinds_of_time(out, profile, &flat);
        const tmill__profile_view paths = tmill__view_of_paths(view);
        if (view->tree) add_tree(&paths, &flat, sink);
        for (int on_gpu = 0; !view->tree && on_gpu < 2; on_gpu++) add_functions(view, &flat, on_gpu, sink);
    }
    if (view->counters) tmill__add_counters_text(view, &flat, sink);
    free(flat.functions.at);
}
