/* Decoding a block, and the recipes that turn its shapes into our events. */
#include "formats/tmill/archive.h"

#include <inttypes.h>

static bool add_recipe(tmill__loaded *self, const tmill__layouts *layouts, const tmill__shape *shape) {
    const tmill__layout *layout = &layouts->events[shape->kind];
    const tmill__record *record = &tmill__events[shape->kind];
    const uint64_t *stored = self->block.shape_words.at + shape->first_word;
    size_t attribute_words = (size_t)3 * shape->attributes, all = shape->fields + attribute_words;
    tmill__recipe recipe = {
        0, false, (uint32_t)self->words.count, 0, shape->attributes, (uint32_t)self->slots.count, shape->values};
    if (!layout->known) return layout->listed && TMILL_PUSH(self->recipes, recipe);
    if (!TMILL_RESERVE(self->words, TMILL_MAX_FIELDS + 3 * all) || !TMILL_RESERVE(self->slots, shape->values))
        return false;
    uint64_t *words = self->words.at + self->words.count;
    size_t fields = tmill__blank_record(layout, record, shape->fields, words);
    if (fields == SIZE_MAX) return false;
    for (size_t i = 0; i < all; i++) {
        static const uint64_t attribute_masks[] = {UINT32_MAX, UINT8_MAX, UINT64_MAX};
        uint64_t mask = i < shape->fields ? 0 : attribute_masks[(i - shape->fields) % 3];
        size_t place = i < shape->fields ? tmill__place_word(layout, record, i, &mask) : fields + i - shape->fields;
        if (stored[i] == TMILL_VARIES)
            self->slots.at[self->slots.count++] =
                (tmill__slot){(uint32_t)TMILL_MIN(place, fields + attribute_words), mask};
        if (place != SIZE_MAX) words[place] = stored[i] & mask;
    }
    recipe.kind = shape->kind;
    recipe.fields = (uint32_t)fields;
    recipe.plain = tmill__is_call_edge(shape->kind) && !shape->attributes && !shape->values;
    if (recipe.plain) recipe.first_word = (uint32_t)words[0];
    self->words.count += fields + attribute_words;
    return TMILL_PUSH(self->recipes, recipe);
}

tmill_status tmill__refuse_block(const tmill__archive *archive, const tmill__chunk *chunk, tmill_error *err) {
    const tmill__block_place *place = &archive->blocks.at[chunk->block];
    const tmill__file *file = &archive->files.at[place->file];
    if (file->has_unused_parity)
        return tmill__fail(err, TMILL_ERR_DAMAGED, file->path, file->sections.at[place->section].offset,
                           "the block that starts here is corrupt, but one damaged place can be repaired");
    return tmill__fail(err, TMILL_ERR_DAMAGED, file->path, file->sections.at[place->section].offset,
                       "the block that starts here is corrupt; %u events of location %" PRIu64 " are lost",
                       chunk->events, chunk->location);
}

static tmill__unpack separate_payload(const tmill__separated *separated, uint32_t segment) {
    const uint64_t start = separated->starts.at[segment] + TMILL_SECTION_HEADER;
    return tmill__unpack_of(separated->bytes.at + start, separated->starts.at[segment + 1] - start);
}

tmill_status tmill__load_block(const tmill__archive *archive, tmill__block_loader *loader, const tmill__chunk *chunk,
                               bool apart, tmill__depth depth, tmill__loaded *into, tmill_error *err) {
    const tmill__block_place *place = &archive->blocks.at[chunk->block];
    const tmill__file *file = &archive->files.at[place->file];
    tmill__unpack in = apart ? separate_payload(place->separated, chunk->segment) : (tmill__unpack){0};
    tmill_status status =
        apart ? TMILL_OK : tmill__read_file_section(file, &file->sections.at[place->section], &loader->bytes, &in, err);
    if (status != TMILL_OK) return status == TMILL_ERR_DAMAGED ? tmill__refuse_block(archive, chunk, err) : status;
    into->number = chunk->block;
    into->recipes.count = into->words.count = into->slots.count = 0;
    bool sound = tmill__decode_structure(&loader->decoder, &in, &into->block) &&
                 into->block.segments.count == (apart ? 1 : place->segments);
    for (size_t i = 0; sound && i < into->block.shapes.count; i++)
        sound = add_recipe(into, file->layouts, &into->block.shapes.at[i]);
    if (sound && depth >= TMILL_TO_COLUMNS) sound = tmill__decode_columns(&loader->decoder, &in, &into->block);
    if (sound && depth == TMILL_TO_EVENTS)
        sound = tmill__gather(&loader->decoder.arrangement, &into->block, loader->decoder.first_times.at);
    return sound ? TMILL_OK : tmill__refuse_block(archive, chunk, err);
}

void tmill__loader_free(tmill__block_loader *loader) {
    tmill__block_decoder_free(&loader->decoder);
    free(loader->bytes.at);
    memset(loader, 0, sizeof *loader);
}

void tmill__free_loaded(tmill__loaded *loaded) {
    if (!loaded) return;
    tmill__block_free(&loaded->block);
    free(loaded->recipes.at);
    free(loaded->words.at);
    free(loaded->slots.at);
    free(loaded);
}
