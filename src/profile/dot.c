/* The call tree for Graphviz, as otf-profiler writes it. */
#include "profile/totals.h"

#include "base/text.h"
#include "model/names.h"

#include <ctype.h>
#include <inttypes.h>

enum { LONGEST_STRING = 4096 }; /* Graphviz refuses a quoted string of 16 KiB, but joins shorter ones */

/* Graphviz would read "&lt;" as "<". The & of a C++ reference stays as it is. */
static bool starts_entity(const char *at) {
    if (*at++ != '&') return false;
    while (isalnum((unsigned char)*at) || *at == '#') at++;
    return *at == ';';
}

static void add_label(tmill__buffer *out, tmill__buffer *scratch, const char *name) {
    scratch->count = 0;
    tmill__add_printable(scratch, name);
    size_t run = 0;
    for (const char *at = tmill__buffer_string(scratch); *at; at++, run++) {
        if (run >= LONGEST_STRING && tmill__starts_character(*at)) tmill__buffer_text(out, "\" + \""), run = 0;
        if (strchr("\"\\<>|{}", *at)) tmill__buffer_byte(out, '\\');
        tmill__buffer_byte(out, (unsigned char)*at);
        if (starts_entity(at)) tmill__buffer_text(out, "amp;");
    }
    out->failed |= scratch->failed;
}

/* The times keep otf-profiler's layout, since this file stands in for its own. */
static void add_times(tmill__buffer *out, const char *title, const tmill__spread *spread, uint64_t locations,
                      double resolution) {
    static const char *const names[] = {"min", "max", "sum", "avg"};
    const double ticks[] = {(double)spread->min, (double)spread->max, (double)spread->sum,
                            (double)spread->sum / (double)locations};
    tmill__buffer_format(out, "%s time:\\l\n", title);
    for (size_t i = 0; i < TMILL_COUNT(names); i++) {
        double seconds = ticks[i] / resolution, scale = seconds >= 1 ? 1 : seconds * 1e3 >= 1 ? 1e3 : 1e6;
        tmill__buffer_format(out, "\\   %s: %.3f%s\\l\n", names[i], seconds * scale,
                             scale == 1     ? "s"
                             : scale == 1e3 ? "ms"
                                            : "\u00b5s");
    }
}

static int colour(uint64_t ticks, uint64_t shortest, uint64_t longest) {
    int shade = 8;
    while (shade && (double)ticks < (double)(longest - shortest) / 9 * shade + (double)shortest) shade--;
    return 9 - shade;
}

void tmill__write_dot(const tmill__profile_view *view, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    const double resolution = (double)profile->trace->clock.resolution;
    tmill__buffer *out = &sink->text, scratch = {0};
    tmill__chosen_paths chosen;
    size_t count = tmill__choose_paths(view, &chosen) ? profile->tree.nodes.count : 0;
    uint64_t shortest = UINT64_MAX, longest = 0;
    out->failed |= !count;
    for (size_t node = 1; node < count; node++) {
        if (chosen.shown[node] != TMILL_IN_FULL) continue;
        shortest = TMILL_MIN(shortest, chosen.totals[node].exclusive.sum);
        longest = TMILL_MAX(longest, chosen.totals[node].exclusive.sum);
    }
    tmill__buffer_text(out, "digraph call_tree {\ngraph [splines=ortho, ranksep=1.5];\n"
                            "node [shape = record, fontname = \"Courier New\", colorscheme=spectral9];\nedge [];\n\n");
    for (size_t i = 0; i + 1 < count && tmill__sink_pass(sink); i++) {
        uint32_t node = chosen.by_time[i], parent = profile->tree.nodes.at[node].parent;
        const tmill__totals *totals = &chosen.totals[node];
        tmill__spare spare;
        if (chosen.shown[node] == TMILL_HIDDEN) continue;
        tmill__buffer_format(out, "\"%u\" [\n label = \"", node - 1);
        add_label(out, &scratch,
                  tmill__trace_name(profile->trace, TMILL_IS_REGION, profile->tree.nodes.at[node].region, spare));
        tmill__buffer_text(out, "\\l\n");
        if (chosen.shown[node] == TMILL_IN_FULL) {
            tmill__buffer_format(out, "invocations: %" PRIu64 "\\l\n", totals->calls);
            add_times(out, "include", &totals->inclusive, totals->locations, resolution);
            add_times(out, "exclude", &totals->exclusive, totals->locations, resolution);
            tmill__buffer_format(out, " \"\n fillcolor=%d,\n style=filled\n];\n",
                                 colour(totals->exclusive.sum, shortest, longest));
        } else {
            tmill__buffer_text(out, " \"\n];\n");
        }
        if (parent) tmill__buffer_format(out, "%u -> %u;\n\n", parent - 1, node - 1);
    }
    tmill__buffer_text(out, "}\n");
    free(scratch.at);
    tmill__chosen_paths_free(&chosen);
}
