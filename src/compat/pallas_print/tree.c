/* pallas_print's tree of sequences and loops. */
#include "compat/pallas_print/pallas_print.h"

#include "base/text.h"
#include "formats/tmill/structure/tree.h"

#include <stdio.h>

enum { TOKEN_COLUMNS = 15, LEVELS_DRAWN = 128 };

typedef struct {
    cli_pallas *print;
    tmill__tree tree;
    bool ended[LEVELS_DRAWN + 1]; /* by depth: whether the node that is open there is the last */
} drawing;

static void add_token(drawing *self, bool opens) {
    const tmill__structure_node *node = &self->tree.node;
    const uint32_t shapes = (uint32_t)self->tree.blocks.block->shapes.count;
    const size_t depth = TMILL_MIN(node->depth, LEVELS_DRAWN), columns = depth > 1 ? depth : 0;
    tmill__buffer *out = &self->print->out;
    for (size_t level = 2; level < depth; level++) tmill__buffer_text(out, self->ended[level] ? " " : "│");
    if (depth > 1) tmill__buffer_format(out, "%s%s", node->last ? "╰" : "├", opens ? "┬" : "─");
    self->ended[depth] = node->last;
    char token[16];
    if (node->count > 1)
        snprintf(token, sizeof token, "L%u", node->symbol);
    else if (node->symbol < shapes)
        snprintf(token, sizeof token, "E%u", node->symbol);
    else
        snprintf(token, sizeof token, "S%u", node->symbol - shapes + 1); /* Pallas's S0 is the whole thread */
    tmill__buffer_format(out, "%-*s", (int)(TOKEN_COLUMNS - TMILL_MIN(columns, TOKEN_COLUMNS)), token);
}

static void add_label(drawing *self) {
    const tmill__structure_node *node = &self->tree.node;
    tmill__buffer *out = &self->print->out;
    tmill__spare spare;
    const char *region = tmill__structure_region(&self->tree.blocks, node->symbol, spare);
    if (node->count > 1) {
        tmill__buffer_format(out, "    %u iterations", node->count);
    } else if (region) {
        cli_pallas_blank(self->print, 4);
        tmill__add_printable(out, region);
    }
    tmill__buffer_byte(out, '\n');
}

static tmill_status add_node(drawing *self, tmill_error *err) {
    cli_pallas *print = self->print;
    tmill__tree *tree = &self->tree;
    const tmill__structure_node *node = &tree->node;
    const tmill__clock *clock = &print->session->trace->clock;
    const bool is_event = node->events == 1;
    tmill__event first = {0}, last = {0};
    tmill_status status = TMILL_OK;
    if (is_event || print->times || print->durations)
        status = tmill__structure_event(&tree->blocks, node->first_event, &first, err);
    if (status == TMILL_OK && print->durations)
        status = tmill__structure_event(&tree->blocks, node->first_event + node->events - 1, &last, err);
    if (status != TMILL_OK) return status;
    if (!(node->count > 1 ? print->folds_loops : print->folds_sequences)) tmill__tree_enter(tree);
    add_token(self, tree->entered);
    if (print->times) cli_pallas_time(print, tmill__time_ns(clock, first.time));
    if (print->durations && is_event) cli_pallas_blank(print, CLI_PALLAS_TIME_COLUMNS);
    if (print->durations && !is_event)
        cli_pallas_time(print, tmill__span_ns(clock, last.time - TMILL_MIN(first.time, last.time)));
    if (is_event)
        cli_pallas_event(print, tree->blocks.location, &first);
    else
        add_label(self);
    return TMILL_OK;
}

tmill_status cli_pallas_trees(cli_pallas *print, const tmill__locations *chosen) {
    tmill_error *err = &print->session->err;
    drawing self = {.print = print, .tree.blocks.selection = print->session->selection};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && cli_pallas_pass(print) && i < chosen->count; i++) {
        cli_pallas_thread_heading(print, chosen->at[i]);
        status = tmill__tree_seek(&self.tree, chosen->at[i], err);
        while (status == TMILL_OK && cli_pallas_pass(print) &&
               (status = tmill__tree_next(&self.tree, err)) == TMILL_OK && self.tree.node.depth)
            status = add_node(&self, err);
    }
    tmill__tree_free(&self.tree);
    return status;
}
