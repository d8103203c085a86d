/* Any record as one line of text, with every field. */
#ifndef TMILL_MODEL_DESCRIBE_H
#define TMILL_MODEL_DESCRIBE_H

#include "model/batch.h"
#include "model/clock.h"
#include "model/ranks.h"

typedef struct tmill__describer {
    const tmill__ranks *ranks; /* the definitions are reached through it too */
    const tmill__clock *clock;
    bool raw; /* prints ticks and stored numbers instead of seconds and names */
} tmill__describer;

/* Each appends a line with its newline. */
void tmill__describe_event(const tmill__describer *how, uint64_t location, const tmill__event *event,
                           tmill__buffer *out);
void tmill__describe_definition(const tmill__describer *how, size_t place, tmill__buffer *out);

#endif
