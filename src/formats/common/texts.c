#include "formats/common/texts.h"

#include "base/text.h"

#include <inttypes.h>

void tmill__texts_free(tmill__texts *texts) {
    tmill__pool_free(&texts->pool);
    for (unsigned space = 0; space < TMILL_SPACE_COUNT; space++) tmill__id_map_free(&texts->known[space]);
    tmill__map_free(&texts->words);
    tmill__map_free(&texts->samples);
    tmill__pool_free(&texts->names);
    tmill__pool_free(&texts->shared_names);
    free(texts->scratch.at);
}

static uint32_t add_scratch(tmill__texts *texts, tmill__pool *pool) {
    uint32_t number = tmill__pool_add(pool, texts->scratch.at, texts->scratch.count);
    texts->failed |= texts->scratch.failed || number == TMILL_ABSENT;
    texts->scratch.count = 0;
    return texts->failed ? 0 : number;
}

uint32_t tmill__text(tmill__texts *texts, const char *text) {
    tmill__add_utf8(&texts->scratch, text);
    return add_scratch(texts, &texts->pool);
}

static uint32_t remember(tmill__texts *texts, uint64_t key, const char *text) {
    uint32_t number = tmill__text(texts, text);
    texts->failed |= !tmill__map_put(&texts->words, key, number);
    return number;
}

uint32_t tmill__word_text(tmill__texts *texts, const char *literal) {
    uint32_t number = tmill__map_get(&texts->words, (uintptr_t)literal);
    return number != TMILL_ABSENT ? number : remember(texts, (uintptr_t)literal, literal);
}

uint32_t tmill__enum_text(tmill__texts *texts, tmill__meaning meaning, uint64_t value) {
    tmill__spare spare;
    uint64_t key = 1ULL << 63 | (uint64_t)meaning << 32 | value;
    uint32_t number = tmill__map_get(&texts->words, key);
    return number != TMILL_ABSENT ? number : remember(texts, key, tmill__enum_name(meaning, value, spare));
}

static void spell_key(tmill__texts *texts, tmill__meaning space, const char *name) {
    tmill__buffer_byte(&texts->scratch, space);
    tmill__buffer_text(&texts->scratch, name);
}

static void find_shared_names(tmill__texts *texts) {
    const tmill__defs *defs = &texts->selection->trace->defs;
    add_scratch(texts, &texts->names); /* an entry that says this was done */
    for (size_t place = 0; place < defs->list.count; place++) {
        tmill__meaning space = tmill__record_space(&tmill__definitions[defs->list.at[place].kind]);
        if (space != TMILL_IS_COMM && space != TMILL_IS_RMA_WIN) continue;
        uint64_t id = *(const uint64_t *)tmill__defs_at(defs, place);
        const char *name = tmill__stored_name(defs, space, id);
        if (!name || tmill__defs_place(defs, space, id) != place) continue;
        spell_key(texts, space, name);
        bool seen = tmill__pool_find(&texts->names, texts->scratch.at, texts->scratch.count) != TMILL_ABSENT;
        add_scratch(texts, seen ? &texts->shared_names : &texts->names);
    }
}

static bool is_ambiguous(tmill__texts *texts, tmill__meaning space, const char *name) {
    if (space != TMILL_IS_COMM && space != TMILL_IS_RMA_WIN) return false;
    if (!tmill__pool_count(&texts->names)) find_shared_names(texts);
    spell_key(texts, space, name);
    bool shared = tmill__pool_find(&texts->shared_names, texts->scratch.at, texts->scratch.count) != TMILL_ABSENT;
    texts->scratch.count = 0;
    return shared || !*name;
}

uint32_t tmill__look_up_text(tmill__texts *texts, tmill__meaning space, uint64_t id) {
    tmill__spare spare;
    const char *name = tmill__trace_name(texts->selection->trace, space, id, spare);
    bool ambiguous = is_ambiguous(texts, space, name);
    tmill__add_utf8(&texts->scratch, name);
    if (ambiguous || (space == TMILL_IS_METRIC && !*name))
        tmill__buffer_format(&texts->scratch, "%s<%" PRIu64 ">", *name ? " " : "", id);
    uint32_t number = add_scratch(texts, &texts->pool);
    texts->failed |= !tmill__id_map_put(&texts->known[space], id, number);
    return number;
}

uint32_t tmill__look_up_sample(tmill__texts *texts, uint64_t metric, uint64_t position) {
    tmill__spare spare;
    const char *name = tmill__trace_sample_name(texts->selection->trace, metric, position, spare);
    uint32_t number = tmill__metric_is_chosen(texts->selection, name) ? tmill__text(texts, name) : TMILL_NOT_CHOSEN;
    texts->failed |= !tmill__map_put(&texts->samples, metric << 8 | position, number);
    return number;
}
