#include "engine/coverage.h"

#include "base/text.h"

#include <inttypes.h>

enum { LOCATIONS_SHOWN = 16 };

static void start_item(tmill__buffer *out, size_t start) {
    if (out->count > start) tmill__buffer_text(out, "; ");
}

static void add_names(tmill__buffer *out, size_t start, const char *label, const tmill__pool *names) {
    for (uint32_t i = 0; i < tmill__pool_count(names); i++) {
        if (!i) start_item(out, start);
        tmill__buffer_text(out, i ? ", " : label);
        tmill__add_quoted(out, tmill__shown_pattern(tmill__pool_text(names, i)));
    }
}

void tmill__list_filters(const tmill__selection *selection, const char *opening, tmill__buffer *out) {
    const tmill__filter *filter = selection->filter;
    const size_t before = out->count;
    tmill__buffer_text(out, opening);
    const size_t start = out->count, chosen = selection->locations.count, all = selection->trace->locations.count;
    if (filter->has_steps) {
        start_item(out, start);
        tmill__buffer_format(out, "step%s %" PRIu64, filter->last_step > filter->first_step ? "s" : "",
                             filter->first_step);
        if (filter->last_step > filter->first_step) tmill__buffer_format(out, " to %" PRIu64, filter->last_step);
    }
    if (filter->has_from) {
        start_item(out, start);
        tmill__buffer_format(out, "from %" PRId64 " ns", filter->from_ns);
    }
    if (filter->has_until) {
        start_item(out, start);
        tmill__buffer_format(out, "until %" PRId64 " ns", filter->until_ns);
    }
    if (chosen < all) {
        start_item(out, start);
        tmill__buffer_format(out, "%zu of %zu locations", chosen, all);
        for (size_t i = 0; i < TMILL_MIN(chosen, LOCATIONS_SHOWN); i++)
            tmill__buffer_format(out, "%s%" PRIu64, i ? ", " : " (", selection->locations.at[i]->id);
        if (chosen) tmill__buffer_text(out, chosen > LOCATIONS_SHOWN ? ", ...)" : ")");
    }
    if (!filter->metric_patterns || tmill__pool_find(&filter->metrics, "*", 1) == TMILL_ABSENT)
        add_names(out, start, "the metrics ", &filter->metrics);
    if (selection->cuts_calls) add_names(out, start, "without the calls ", &filter->exclusions);
    if (out->count == start) out->count = before;
}

void tmill__describe_lossy_times(const tmill__trace *trace, tmill__buffer *out) {
    if (trace->lossy_unbounded)
        tmill__buffer_text(out, "the trace is lossy: its times may be off, by no known bound");
    else if (trace->max_error_ns)
        tmill__buffer_format(out, "the trace is lossy: each time may be off by %" PRId64 " ns", trace->max_error_ns);
}

static void end_line(tmill__buffer *out) {
    if (out->count && out->at[out->count - 1] != '\n') tmill__buffer_byte(out, '\n');
}

void tmill__describe_coverage(const tmill__selection *selection, bool all_read, tmill__buffer *out) {
    const tmill__trace *trace = selection->trace;
    tmill__list_filters(selection, "this covers part of the trace: ", out);
    end_line(out);
    for (uint32_t i = 0; i < tmill__pool_count(&trace->origin.lines); i++) {
        tmill__buffer_text(out, tmill__pool_text(&trace->origin.lines, i));
        end_line(out);
    }
    tmill__describe_lossy_times(trace, out);
    end_line(out);
    if (trace->has_stacks)
        tmill__buffer_text(
            out, "times and calls are estimates for functions that are known only from samples and call stacks");
    end_line(out);
    if (!all_read && trace->options.salvage)
        tmill__buffer_text(out, "the trace was read with --salvage, which leaves out any damaged part");
    else if (all_read && tmill__pool_count(&trace->diagnostics.damage))
        tmill__buffer_text(out, "the trace is damaged, and this covers what --salvage could read");
    end_line(out);
    if (out->count) out->count--;
}

tmill_status tmill__stage_coverage(const tmill__stage *stage, const char *name, const tmill__selection *selection,
                                   tmill_error *err) {
    tmill__buffer lines = {0};
    tmill__describe_coverage(selection, true, &lines);
    end_line(&lines);
    const tmill_status status = lines.count || lines.failed ? tmill__stage_write(stage, name, &lines, err) : TMILL_OK;
    free(lines.at);
    return status;
}
