#include "formats/tmill/structure/catalog.h"

#include "base/bytes.h"

typedef struct {
    tmill__catalog *catalog;
    tmill__structure blocks;
    tmill__block_symbols symbols;
} merger;

typedef TMILL_ARRAY(tmill__grammar_item) item_list;

/* Finds or adds the entry of the block's next symbol. An event's content is its kind and region, with counts of 0. */
static bool add_symbol(tmill__catalog *catalog, const tmill__structure *blocks, tmill__block_symbols *symbols,
                       item_list *content) {
    const tmill__block *block = blocks->block;
    const uint32_t symbol = (uint32_t)symbols->count;
    const tmill__sequence *sequence = tmill__symbol_sequence(block, symbol);
    tmill__spare spare;
    const char *region = tmill__structure_region(blocks, symbol, spare);
    tmill__catalog_entry entry = {.region = TMILL_ABSENT, .events = 1, .min = UINT64_MAX, .fewest = UINT32_MAX};
    if (region && (entry.region = tmill__pool_add_text(&catalog->names, region)) == TMILL_ABSENT) return false;
    size_t length = sequence ? sequence->length : 2;
    if (!TMILL_RESERVE(*content, length)) return false;
    if (sequence) {
        entry.length = sequence->length;
        entry.events = sequence->events;
        for (size_t i = 0; i < length; i++) {
            const tmill__grammar_item *item = &block->items.at[sequence->first_item + i];
            content->at[i] = (tmill__grammar_item){symbols->at[item->symbol].entry, item->count};
        }
    } else {
        entry.kind = block->shapes.at[symbol].kind;
        content->at[0] = (tmill__grammar_item){entry.kind, 0};
        content->at[1] = (tmill__grammar_item){entry.region, 0};
    }
    uint32_t number = tmill__pool_add(&catalog->contents, content->at, length * sizeof(tmill__grammar_item));
    return number != TMILL_ABSENT && (number < catalog->entries.count || TMILL_PUSH(catalog->entries, entry)) &&
           TMILL_PUSH(*symbols, (tmill__block_symbol){number, 0});
}

bool tmill__catalog_symbols(tmill__catalog *catalog, const tmill__structure *blocks, tmill__block_symbols *symbols) {
    item_list content = {0};
    symbols->count = 0;
    bool ok = TMILL_RESERVE(*symbols, 1);
    while (ok && symbols->count < blocks->block->shapes.count + blocks->block->sequences.count)
        ok = add_symbol(catalog, blocks, symbols, &content);
    free(content.at);
    return ok;
}

static void count_loops(merger *self, uint32_t first_item, uint32_t length, uint64_t occurrences) {
    for (const tmill__grammar_item *item = self->blocks.block->items.at + first_item; length; length--, item++) {
        if (item->count < 2) continue;
        tmill__block_symbol *body = &self->symbols.at[item->symbol];
        tmill__catalog_entry *entry = &self->catalog->entries.at[body->entry];
        body->iterations += occurrences * item->count;
        entry->iterations += occurrences * item->count;
        entry->loops += occurrences;
        entry->fewest = TMILL_MIN(entry->fewest, item->count);
        entry->most = TMILL_MAX(entry->most, item->count);
    }
}

static void add_statistics(tmill__catalog_entry *entry, const tmill__sequence *sequence, uint64_t iterations) {
    entry->count += sequence->count;
    entry->total = tmill__add_ticks(entry->total, sequence->total);
    entry->min = TMILL_MIN(entry->min, sequence->min);
    entry->max = TMILL_MAX(entry->max, sequence->max);
    if (!iterations) return;
    entry->loop_time =
        tmill__add_ticks(entry->loop_time, (uint64_t)((tmill__u128)sequence->total * iterations / sequence->count));
    entry->estimated |= iterations < sequence->count && sequence->min < sequence->max;
}

static bool add_block(merger *self) {
    const tmill__block *block = self->blocks.block;
    self->catalog->blocks++;
    if (!tmill__catalog_symbols(self->catalog, &self->blocks, &self->symbols)) return false;
    for (size_t i = 0; i < block->segments.count; i++) {
        self->catalog->events += block->segments.at[i].events;
        count_loops(self, block->segments.at[i].first_item, block->segments.at[i].length, 1);
    }
    for (size_t i = block->sequences.count; i--;) { /* from the last, since only later ones can repeat it */
        const tmill__sequence *sequence = &block->sequences.at[i];
        const tmill__block_symbol *symbol = &self->symbols.at[block->shapes.count + i];
        count_loops(self, sequence->first_item, sequence->length, sequence->count);
        add_statistics(&self->catalog->entries.at[symbol->entry], sequence, symbol->iterations);
    }
    return true;
}

tmill_status tmill__catalog_fill(tmill__catalog *catalog, const tmill__selection *selection, tmill_error *err) {
    merger self = {.catalog = catalog, .blocks = {.selection = selection, .only_statistics = true}};
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < selection->locations.count; i++) {
        status = tmill__structure_seek(&self.blocks, selection->locations.at[i], err);
        while (status == TMILL_OK && (status = tmill__structure_next(&self.blocks, err)) == TMILL_OK &&
               self.blocks.segment)
            if (!add_block(&self)) status = tmill__no_memory(err);
    }
    tmill__structure_free(&self.blocks);
    free(self.symbols.at);
    return status;
}

void tmill__catalog_free(tmill__catalog *catalog) {
    free(catalog->entries.at);
    tmill__pool_free(&catalog->contents);
    tmill__pool_free(&catalog->names);
}
