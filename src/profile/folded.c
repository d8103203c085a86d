/* Folded stacks, for flame graphs. */
#include "profile/totals.h"

#include "base/digits.h"
#include "base/text.h"
#include "model/names.h"

enum { MOST_FRAMES = 2048 }; /* every line repeats its ancestors, so the text grows with the square of the depth */

void tmill__write_folded(const tmill__profile_view *view, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    size_t ends[MOST_FRAMES + 1] = {0}; /* of the stack's text at each depth */
    tmill__totals *all = tmill__total_nodes(profile, view->only);
    tmill__buffer stack = {.failed = !all};
    for (size_t i = 1, next; all && i < profile->tree.nodes.count && !stack.failed && tmill__sink_pass(sink);
         i = next) {
        const tmill__node *node = &profile->tree.nodes.at[i];
        tmill__spare spare;
        stack.count = ends[node->depth - 1];
        if (node->depth > 1) tmill__buffer_byte(&stack, ';');
        size_t start = stack.count;
        tmill__add_utf8(&stack, tmill__whole_name(&view->names, profile->trace, node->region, spare));
        for (size_t k = start; k < stack.count; k++) {
            if (stack.at[k] == ';') stack.at[k] = ':';
            if ((unsigned char)stack.at[k] < ' ' || stack.at[k] == 0x7f) stack.at[k] = ' ';
        }
        ends[node->depth] = stack.count;
        tmill__totals totals = all[i];
        next = node->depth < MOST_FRAMES ? i + 1 : node->end;
        tmill__warn(&profile->trace->diagnostics, TMILL_WARN_NOT_HELD, next - i - 1, 0, 0,
                    "a call path below frame %d of a folded stack; its time is counted in that frame", MOST_FRAMES);
        int64_t ns = tmill__span_ns(&profile->trace->clock,
                                    (node->depth < MOST_FRAMES ? totals.exclusive : totals.inclusive).sum);
        if (!ns) continue;
        tmill__buffer_add(&sink->text, stack.at, stack.count);
        tmill__buffer_byte(&sink->text, ' ');
        tmill__buffer_unsigned(&sink->text, (uint64_t)ns);
        tmill__buffer_byte(&sink->text, '\n');
    }
    sink->text.failed |= stack.failed;
    free(stack.at);
    free(all);
}
