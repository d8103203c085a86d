/* The table of each occurrence of an event, a sequence or a loop, in the order they end. */
#include "api/job.h"

#include "formats/tmill/structure/catalog.h"
#include "formats/tmill/structure/tree.h"

static const tmill__column columns[] = {
    {.name = "location", .type = TMILL_COLUMN_UINT},
    {.name = "type", .type = TMILL_COLUMN_TEXT},
    {.name = "id", .type = TMILL_COLUMN_INT},
    {.name = "record", .type = TMILL_COLUMN_TEXT, .nullable = true},
    {.name = "name", .type = TMILL_COLUMN_TEXT, .nullable = true},
    {.name = "iterations", .type = TMILL_COLUMN_INT},
    {.name = "inner_rows", .type = TMILL_COLUMN_INT},
    {.name = "start_time", .type = TMILL_COLUMN_TIME},
    {.name = "duration", .type = TMILL_COLUMN_TIME},
    {.name = "exclusive", .type = TMILL_COLUMN_TIME},
};

typedef struct {
    tmill__structure_node node;
    uint32_t entry;
    uint64_t first_row;
    int64_t start, in_calls;
} open_item;

typedef struct {
    tmill__arrow_table table;
    tmill__tree tree;
    tmill__catalog catalog;
    tmill__block_symbols symbols;
    TMILL_ARRAY(uint32_t) names; /* the number among `texts` of each of the catalog's names */
    TMILL_ARRAY(open_item) open;
    int64_t now;
    uint64_t written;
} lister;

static bool name_symbols(lister *self) {
    const tmill__pool *names = &self->catalog.names;
    bool ok = tmill__catalog_symbols(&self->catalog, &self->tree.blocks, &self->symbols);
    for (uint32_t i = (uint32_t)self->names.count; ok && i < tmill__pool_count(names); i++)
        ok = TMILL_PUSH(self->names, tmill__text(&self->table.texts, tmill__pool_text(names, i)));
    return ok;
}

/* Ends the open items from this depth on, at the latest event. */
static void end_items(lister *self, size_t depth) {
    for (; self->open.count >= depth; self->open.count--) {
        const open_item *item = &self->open.at[self->open.count - 1];
        const tmill__catalog_entry *entry = &self->catalog.entries.at[item->entry];
        const bool is_loop = item->node.count > 1, named = entry->region != TMILL_ABSENT;
        const int64_t duration = TMILL_MAX(self->now - item->start, 0), in_calls = TMILL_MIN(item->in_calls, duration);
        const tmill__cell cells[] = {
            tmill__cell_of(tmill__word_text(&self->table.texts, is_loop         ? "loop"
                                                                : entry->length ? "sequence"
                                                                                : "event")),
            tmill__cell_of(item->entry),
            entry->length ? TMILL_NULL
                          : tmill__cell_of(tmill__word_text(&self->table.texts, tmill__events[entry->kind].name)),
            named ? tmill__cell_of(self->names.at[entry->region]) : TMILL_NULL,
            tmill__cell_of(item->node.count),
            tmill__cell_of(self->written++ - item->first_row),
            tmill__cell_of((uint64_t)item->start),
            tmill__cell_of((uint64_t)duration),
            tmill__cell_of((uint64_t)(duration - in_calls))};
        tmill__rows_add(&self->table.rows, cells);
        if (self->open.count == 1) continue;
        int64_t *outer = &self->open.at[self->open.count - 2].in_calls;
        *outer += TMILL_MIN(named && !is_loop ? duration : in_calls, INT64_MAX - *outer);
    }
}

static tmill_status begin_item(lister *self, tmill_error *err) {
    const tmill__structure_node *node = &self->tree.node;
    tmill__event first;
    end_items(self, node->depth);
    if (node->depth == 1 && !node->first_event && !name_symbols(self)) return tmill__no_memory(err);
    tmill_status status = tmill__structure_event(&self->tree.blocks, node->first_event, &first, err);
    if (status != TMILL_OK) return status;
    self->now = tmill__time_ns(&self->table.texts.selection->trace->clock, first.time);
    tmill__tree_enter(&self->tree);
    const open_item item = {*node, self->symbols.at[node->symbol].entry, self->written, self->now, 0};
    return TMILL_PUSH(self->open, item) ? TMILL_OK : tmill__no_memory(err);
}

static tmill_status list_location(lister *self, const tmill__location *location, tmill_error *err) {
    tmill__rows_lead(&self->table.rows, (const uint64_t[TMILL_MAX_LEADING]){location->id});
    tmill_status status = tmill__tree_seek(&self->tree, location, err);
    while (status == TMILL_OK && (status = tmill__tree_next(&self->tree, err)) == TMILL_OK && self->tree.node.depth) {
        status = begin_item(self, err);
        if (status == TMILL_OK) status = tmill__arrow_table_offer(&self->table, err);
    }
    end_items(self, 1);
    return status;
}

static tmill_status produce_structure(const tmill__arrow_producer *producer, tmill_error *err) {
    const tmill__selection *selection = producer->run->selection;
    lister self = {.table = tmill__arrow_table_make(producer, tmill__structure_table.schema),
                   .tree.blocks.selection = selection};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < selection->locations.count; i++)
        status = list_location(&self, selection->locations.at[i], err);
    tmill__tree_free(&self.tree);
    tmill__catalog_free(&self.catalog);
    free(self.symbols.at);
    free(self.names.at);
    free(self.open.at);
    return tmill__arrow_table_end(&self.table, status, err);
}

const tmill__api_table tmill__structure_table = {{"structure", columns, TMILL_COUNT(columns), 1}, produce_structure};
