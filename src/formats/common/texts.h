/* One thread's pool of the texts that its output holds, each valid UTF-8 and looked up in the trace only once. */
#ifndef TMILL_FORMATS_COMMON_TEXTS_H
#define TMILL_FORMATS_COMMON_TEXTS_H

#include "engine/selection.h"
#include "model/names.h"

/* Set `selection`, and zero the rest. Each call below returns the number of a text in `pool`. */
typedef struct tmill__texts {
    const tmill__selection *selection;
    tmill__pool pool;
    tmill__id_map known[TMILL_SPACE_COUNT];
    tmill__map words;                /* by a literal's address, or an enum value with the top bit set */
    tmill__map samples;              /* by metric << 8 | position */
    tmill__pool names, shared_names; /* of communicators and windows, each after a byte for its space */
    tmill__buffer scratch;
    bool failed; /* memory ran out; the numbers given since are 0 */
} tmill__texts;

void tmill__texts_free(tmill__texts *texts);

uint32_t tmill__text(tmill__texts *texts, const char *text);
uint32_t tmill__word_text(tmill__texts *texts, const char *literal); /* looked up by its address */
uint32_t tmill__enum_text(tmill__texts *texts, tmill__meaning meaning, uint64_t value);
uint32_t tmill__look_up_text(tmill__texts *texts, tmill__meaning space, uint64_t id);

/* The name of a definition. Communicators and windows that share a name get their ids added, as in "name <3>". */
static inline uint32_t tmill__name_text(tmill__texts *texts, tmill__meaning space, uint64_t id) {
    uint32_t number = tmill__id_map_get(&texts->known[space], id);
    return TMILL_LIKELY(number != TMILL_ABSENT) ? number : tmill__look_up_text(texts, space, id);
}

static inline uint32_t tmill__group_text(tmill__texts *texts, const tmill__location *location) {
    tmill__spare spare;
    return tmill__text(texts, tmill__group_name(texts->selection->trace, location, spare));
}

#define TMILL_NOT_CHOSEN (TMILL_ABSENT - 1)
uint32_t tmill__look_up_sample(tmill__texts *texts, uint64_t metric, uint64_t position);

/* The name of a sample's value, or TMILL_NOT_CHOSEN if the selection leaves it out. */
static inline uint32_t tmill__sample_text(tmill__texts *texts, uint64_t metric, uint64_t position) {
    uint32_t number = tmill__map_get(&texts->samples, metric << 8 | position);
    return TMILL_LIKELY(number != TMILL_ABSENT) ? number : tmill__look_up_sample(texts, metric, position);
}

#endif
