#include "formats/tmill/structure/tree.h"

#include "formats/tmill/codec/grammar.h"

tmill_status tmill__tree_seek(tmill__tree *tree, const tmill__location *location, tmill_error *err) {
    tree->node = (tmill__structure_node){0};
    tree->entered = false;
    tree->levels.count = 0;
    return tmill__structure_seek(&tree->blocks, location, err);
}

static tmill__structure_level level_inside(const tmill__block *block, const tmill__structure_node *node) {
    if (node->count > 1) return (tmill__structure_level){NULL, node->count, node->symbol};
    const tmill__sequence *sequence = &block->sequences.at[node->symbol - block->shapes.count];
    return (tmill__structure_level){block->items.at + sequence->first_item, sequence->length, 0};
}

tmill_status tmill__tree_next(tmill__tree *tree, tmill_error *err) {
    const tmill__structure *blocks = &tree->blocks;
    const tmill__structure_node before = tree->node;
    const bool entered = tree->entered;
    tree->node = (tmill__structure_node){0};
    tree->entered = false;
    if (entered && !TMILL_PUSH(tree->levels, level_inside(blocks->block, &before))) return tmill__no_memory(err);
    uint32_t first_event = before.first_event + (entered ? 0 : before.events);
    while (tree->levels.count && !tree->levels.at[tree->levels.count - 1].left) tree->levels.count--;
    if (!tree->levels.count) {
        tmill_status status = tmill__structure_next(&tree->blocks, err);
        if (status != TMILL_OK || !blocks->segment) return status;
        tmill__structure_level root = {blocks->block->items.at + blocks->segment->first_item, blocks->segment->length,
                                       0};
        if (!TMILL_PUSH(tree->levels, root)) return tmill__no_memory(err);
        first_event = 0;
    }
    tmill__structure_level *level = &tree->levels.at[tree->levels.count - 1];
    tmill__grammar_item item = level->next ? *level->next++ : (tmill__grammar_item){level->symbol, 1};
    tree->node = (tmill__structure_node){.symbol = item.symbol,
                                         .count = item.count,
                                         .first_event = first_event,
                                         .events = item.count * tmill__symbol_events(blocks->block, item.symbol),
                                         .depth = tree->levels.count,
                                         .last = !--level->left};
    return TMILL_OK;
}

void tmill__tree_free(tmill__tree *tree) {
    tmill__structure_free(&tree->blocks);
    free(tree->levels.at);
}
