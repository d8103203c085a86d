/* The call tree of the summary. */
#include "profile/json/parts.h"

#include "model/names.h"

void tmill__add_call_paths_json(tmill__json *json, const tmill__profile_view *view) {
    const tmill__profile *profile = view->profile;
    const tmill__clock *clock = &profile->trace->clock;
    tmill__totals *totals = tmill__total_nodes(profile, NULL);
    json->sink->text.failed |= !totals;
    tmill__json_open(json, "call_paths", '[');
    for (size_t at = 1; totals && at < profile->tree.nodes.count && tmill__sink_pass(json->sink); at++) {
        const tmill__node *node = &profile->tree.nodes.at[at];
        tmill__spare spare;
        tmill__json_open(json, NULL, '{');
        tmill__json_text(json, "name", tmill__whole_name(&view->names, profile->trace, node->region, spare));
        node->parent ? tmill__json_unsigned(json, "parent", node->parent - 1) : tmill__json_null(json, "parent");
        tmill__json_unsigned(json, "depth", node->depth - 1);
        tmill__json_unsigned(json, "calls", totals[at].calls);
        tmill__json_signed(json, "inclusive_ns", tmill__span_ns(clock, totals[at].inclusive.sum));
        tmill__json_signed(json, "exclusive_ns", tmill__span_ns(clock, totals[at].exclusive.sum));
        tmill__json_unsigned(json, "locations", totals[at].locations);
        tmill__json_close(json, '}');
    }
    tmill__json_close(json, ']');
    free(totals);
}
