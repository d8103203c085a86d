/* Decoded blocks, and the recipes that turn their shapes into our events. */
#include "formats/tmill/archive.h"

enum { IDLE_BYTES = 48 << 20, MOST_IDLE = 16 };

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

static tmill_status refuse_block(const tmill__archive *archive, uint32_t block, tmill_error *err) {
    const tmill__file *file = &archive->files.at[archive->blocks.at[block].file];
    return tmill__fail(err, TMILL_ERR_DAMAGED, file->path, file->sections.at[archive->blocks.at[block].section].offset,
                       "the block that starts here is corrupt, or memory ran out");
}

tmill_status tmill__load_block(const tmill__archive *archive, tmill__loader *loader, uint32_t block, tmill__depth depth,
                               tmill__loaded *into, tmill_error *err) {
    const tmill__file *file = &archive->files.at[archive->blocks.at[block].file];
    const tmill__section *section = &file->sections.at[archive->blocks.at[block].section];
    tmill__unpack in;
    tmill_status status = tmill__read_file_section(file, section, &loader->bytes, &in, err);
    if (status != TMILL_OK) return status;
    into->number = block;
    into->recipes.count = into->words.count = into->slots.count = 0;
    bool sound = tmill__decode_structure(&loader->decoder, &in, &into->block);
    for (size_t i = 0; sound && i < into->block.shapes.count; i++)
        sound = add_recipe(into, file->layouts, &into->block.shapes.at[i]);
    if (sound && depth >= TMILL_TO_COLUMNS) sound = tmill__decode_columns(&loader->decoder, &in, &into->block);
    if (sound && depth == TMILL_TO_EVENTS)
        sound = tmill__gather(&loader->decoder.arrangement, &into->block, loader->decoder.first_times.at);
    return sound ? TMILL_OK : refuse_block(archive, block, err);
}

void tmill__loader_free(tmill__loader *loader) {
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

static tmill__loaded *take_idle(tmill__archive *archive, size_t at) {
    tmill__loaded *loaded = archive->idle.at[at];
    memmove(archive->idle.at + at, archive->idle.at + at + 1, (--archive->idle.count - at) * sizeof(tmill__loaded *));
    return loaded;
}

static bool too_many_idle(const tmill__archive *archive, size_t spare) {
    size_t bytes = 0;
    for (size_t i = 0; i < archive->idle.count; i++)
        bytes += 12 * archive->idle.at[i]->block.tokens.capacity + 8 * archive->idle.at[i]->block.values.capacity;
    return archive->idle.count + spare > MOST_IDLE || (archive->idle.count > 1 && bytes > IDLE_BYTES);
}

/* Memory for another block. One that holds a single segment is not likely to be wanted again, so it goes first. */
static tmill__loaded *find_room(tmill__archive *archive) {
    size_t at = archive->idle.count;
    while (at && archive->idle.at[at - 1]->block.segments.count > 1) at--;
    if (!at && !too_many_idle(archive, 1)) return calloc(1, sizeof(tmill__loaded));
    tmill__loaded *loaded = take_idle(archive, at ? at - 1 : 0);
    archive->blocks.at[loaded->number].loaded = NULL;
    return loaded;
}

tmill_status tmill__acquire_block(tmill__archive *archive, tmill__loader *loader, uint32_t block, tmill__loaded **out,
                                  tmill_error *err) {
    tmill__block_place *place = &archive->blocks.at[block];
    tmill_status status = TMILL_OK;
    pthread_mutex_lock(&archive->lock);
    while (place->loaded && !place->loaded->ready) pthread_cond_wait(&archive->loaded, &archive->lock);
    for (size_t i = 0; place->loaded && !place->loaded->users && i < archive->idle.count; i++)
        if (archive->idle.at[i] == place->loaded) take_idle(archive, i);
    if (place->corrupt) {
        status = refuse_block(archive, block, err);
    } else if (!place->loaded && (place->loaded = find_room(archive))) {
        tmill__loaded *loaded = place->loaded;
        loaded->ready = false;
        pthread_mutex_unlock(&archive->lock);
        status = tmill__load_block(archive, loader, block, TMILL_TO_EVENTS, loaded, err);
        pthread_mutex_lock(&archive->lock);
        loaded->ready = true;
        place->corrupt = status == TMILL_ERR_DAMAGED;
        if (status != TMILL_OK) tmill__free_loaded(loaded), place->loaded = NULL;
        pthread_cond_broadcast(&archive->loaded);
    }
    if ((*out = place->loaded)) place->loaded->users++;
    pthread_mutex_unlock(&archive->lock);
    return *out || status != TMILL_OK ? status : tmill__no_memory(err);
}

void tmill__release_block(tmill__archive *archive, tmill__loaded *loaded) {
    if (!loaded) return;
    pthread_mutex_lock(&archive->lock);
    if (--loaded->users || TMILL_PUSH(archive->idle, loaded))
        loaded = too_many_idle(archive, 0) ? take_idle(archive, 0) : NULL;
    if (loaded) archive->blocks.at[loaded->number].loaded = NULL;
    pthread_mutex_unlock(&archive->lock);
    tmill__free_loaded(loaded);
}
