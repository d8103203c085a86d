#include "api/event_view.h"

#include "formats/tmill/structure/tree.h"

#include <tracemill/structure.h>

#include <inttypes.h>

struct tmill_structure {
    tmill__event_view view;
    size_t next_location, end_location;
    bool reading;
    tmill__tree tree;
    tmill_item item;
    tmill__spare region;
    tmill_error unseen;
};

tmill_status tmill_structure_open(tmill_reader *reader, size_t location, tmill_structure **out, tmill_error *err) {
    size_t first = 0, count = 0;
    *out = NULL;
    tmill_status status = tmill__reader_range(reader, location, &first, &count, err);
    if (status != TMILL_OK) return status;
    if (!(*out = calloc(1, sizeof **out))) return tmill__no_memory(err);
    (*out)->view.reader = reader;
    (*out)->tree.blocks.selection = &reader->selection;
    (*out)->next_location = first;
    (*out)->end_location = first + count;
    return TMILL_OK;
}

static void describe_node(tmill_structure *self) {
    const tmill__structure *blocks = &self->tree.blocks;
    const tmill__structure_node *node = &self->tree.node;
    const tmill__sequence *sequence = tmill__symbol_sequence(blocks->block, node->symbol);
    const tmill__clock *clock = &self->view.reader->trace->clock;
    tmill_item *item = &self->item;
    *item = (tmill_item){.location = &self->view.reader->locations[blocks->location->index],
                         .type = sequence ? TMILL_ITEM_SEQUENCE : TMILL_ITEM_EVENT,
                         .depth = node->depth,
                         .iterations = node->count,
                         .events = node->events,
                         .kind = sequence ? NULL : tmill__events[blocks->block->shapes.at[node->symbol].kind].name,
                         .region = tmill__structure_region(blocks, node->symbol, self->region)};
    if (node->count > 1) item->type = TMILL_ITEM_LOOP;
    if (!sequence) return;
    item->sequence = blocks->serial << 32 | node->symbol;
    item->count = sequence->count;
    item->total = tmill__span_ns(clock, sequence->total);
    item->min = tmill__span_ns(clock, sequence->min);
    item->max = tmill__span_ns(clock, sequence->max);
}

tmill_status tmill_structure_next(tmill_structure *structure, const tmill_item **item, tmill_error *err) {
    tmill__tree *tree = &structure->tree;
    if (!err) err = &structure->unseen;
    *item = NULL;
    structure->view.event.value_count = 0;
    tmill_status status = structure->reading ? tmill__tree_next(tree, err) : TMILL_OK;
    while (status == TMILL_OK && !tree->node.depth && structure->next_location < structure->end_location) {
        status = tmill__tree_seek(tree, tree->blocks.selection->locations.at[structure->next_location++], err);
        if (status == TMILL_OK) status = tmill__tree_next(tree, err);
    }
    structure->reading = tree->node.depth > 0;
    if (structure->reading) {
        describe_node(structure);
        *item = &structure->item;
    } else {
        structure->next_location = structure->end_location;
    }
    return status;
}

void tmill_structure_enter(tmill_structure *structure) { tmill__tree_enter(&structure->tree); }

tmill_status tmill_structure_event(tmill_structure *structure, uint64_t number, const tmill_event **event,
                                   tmill_error *err) {
    tmill__tree *tree = &structure->tree;
    *event = NULL;
    structure->view.event.value_count = 0;
    if (number >= tree->node.events)
        return tmill__refuse(err, "there is no event number %" PRIu64 " among the item's %u", number,
                             tree->node.events);
    tmill_status status = tmill__structure_event(&tree->blocks, tree->node.first_event + (uint32_t)number,
                                                 &structure->view.inner, err ? err : &structure->unseen);
    if (status == TMILL_OK) *event = tmill__view_event(&structure->view, tree->blocks.location);
    return status;
}

void tmill_structure_close(tmill_structure *structure) {
    if (structure) tmill__tree_free(&structure->tree);
    free(structure);
}
