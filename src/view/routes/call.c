/* The route call: the stack at a point. */
#include "view/routes/answer.h"

enum { DEEPEST_STACK = 1000 }; /* the innermost calls that are listed */

typedef struct {
    tmill__answer *answer;
    const tmill__call_tree *tree;
    tmill__span reach;
    uint32_t function, depth; /* TMILL_ABSENT for any */
    tmill__shown_call found;
    const tmill__row_section *section, *found_in;
    tmill__shown_call stack[DEEPEST_STACK]; /* from the found call outwards */
} stack_search;

static void take_deepest(void *context, const tmill__shown_call *call) {
    stack_search *self = context;
    const int64_t time = self->answer->time;
    if (call->start > time || call->end <= time || call->node < self->found.node) return;
    const tmill__node *node = &self->tree->nodes.at[call->node];
    if (node->depth <= self->depth && !self->answer->hidden[node->function])
        self->found = *call, self->found_in = self->section;
}

static bool is_wanted(const stack_search *self, uint32_t node) {
    return self->tree->nodes.at[node].function == self->function &&
           (self->depth == TMILL_ABSENT || self->tree->nodes.at[node].depth == self->depth);
}

static void take_longest(void *context, const tmill__shown_call *call) {
    stack_search *self = context;
    if (call->start <= self->reach.until && call->end >= self->reach.from && is_wanted(self, call->node) &&
        (!self->found.node || call->end - call->start > self->found.end - self->found.start))
        self->found = *call, self->found_in = self->section;
}

static void take_caller(void *context, const tmill__shown_call *call) {
    stack_search *self = context;
    if (call->start > self->found.start || call->end < self->found.end) return;
    const uint32_t distance = self->tree->nodes.at[self->found.node].depth - self->tree->nodes.at[call->node].depth;
    if (distance && distance < DEEPEST_STACK && self->stack[distance].node == call->node) self->stack[distance] = *call;
}

static tmill_status visit(stack_search *self, const tmill__row_section *section, tmill__call_visitor *take) {
    self->section = section;
    return tmill__replay_calls(&self->answer->viewer->replay, section, true, take, self, self->answer->err);
}

/* The sections at both ends of the reach are read, and of those between them the one with the longest call. */
static tmill_status find_longest(stack_search *self, const tmill__row *row) {
    const tmill__row_section *first = tmill__section_at(row, self->reach.from), *best = NULL;
    if (first == row->end) return TMILL_OK;
    const tmill__row_section *last = TMILL_MIN(tmill__section_at(row, self->reach.until + 1), row->end - 1);
    uint64_t longest = 0;
    for (const tmill__row_section *section = first + 1; section < last; section++)
        for (size_t i = 0; i < section->entries.count; i++)
            if (is_wanted(self, section->entries.at[i].node) && section->entries.at[i].longest >= longest)
                longest = section->entries.at[i].longest + 1, best = section;
    tmill_status status = visit(self, first, take_longest);
    if (status == TMILL_OK && best) status = visit(self, best, take_longest);
    return status == TMILL_OK && last != first ? visit(self, last, take_longest) : status;
}

static tmill_status write_stack(stack_search *self, const tmill__row *row) {
    tmill__answer *answer = self->answer;
    const tmill__node *nodes = self->tree->nodes.at;
    size_t count = 0;
    for (uint32_t node = self->found.node; node && count < DEEPEST_STACK; node = nodes[node].parent)
        self->stack[count++] = (tmill__shown_call){self->found.start, self->found.end, node};
    tmill_status status = count ? visit(self, self->found_in, take_caller) : TMILL_OK;
    uint32_t unfinished = tmill__ancestor(self->tree, row->unfinished, nodes[self->found.node].depth);
    tmill__json_open(&answer->json, "stack", '[');
    while (count--) {
        const tmill__shown_call *call = &self->stack[count];
        tmill__json_open(&answer->json, NULL, '{');
        tmill__write_call(answer, call);
        tmill__json_flag(&answer->json, "unfinished",
                         call->end == row->span.until &&
                             tmill__ancestor(self->tree, unfinished, nodes[call->node].depth) == call->node);
        tmill__json_close(&answer->json, '}');
    }
    tmill__json_close(&answer->json, ']');
    return status;
}

tmill_status tmill__answer_call(tmill__answer *self) {
    const char *const *given = self->request->given;
    const int64_t *numbers = self->request->numbers;
    if (!given[TMILL_ASK_ROW] || !given[TMILL_ASK_TIME]) return TMILL_REFUSE(self, "give a row and a time");
    const tmill__row *row = &self->index->rows.at[numbers[TMILL_ASK_ROW]];
    const tmill__row_section *section = tmill__section_at(row, self->time + 1);
    stack_search search = {.answer = self,
                           .tree = &self->index->paths.tree,
                           .reach = {self->time - numbers[TMILL_ASK_SLACK], self->time + numbers[TMILL_ASK_SLACK]},
                           .function = (uint32_t)numbers[TMILL_ASK_FUNCTION],
                           .depth = given[TMILL_ASK_DEPTH] ? (uint32_t)numbers[TMILL_ASK_DEPTH] : TMILL_ABSENT};
    tmill_status status = given[TMILL_ASK_FUNCTION] ? find_longest(&search, row) : TMILL_OK;
    if (status == TMILL_OK && !search.found.node && section < row->end) status = visit(&search, section, take_deepest);
    tmill__json_open(&self->json, NULL, '{');
    tmill__json_signed(&self->json, "row", numbers[TMILL_ASK_ROW]);
    if (status == TMILL_OK) status = write_stack(&search, row);
    if (status == TMILL_OK) status = tmill__write_details(self, row, &search.found);
    tmill__json_close(&self->json, '}');
    return status;
}
