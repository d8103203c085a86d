/* Hands records from one thread to a second, in order and in bounded memory. They go in blocks, so neither thread takes
 * a lock for a record. */
#ifndef TMILL_ENGINE_PIPELINE_H
#define TMILL_ENGINE_PIPELINE_H

#include "base/buffer.h"

/* Runs on the second thread, and gets whole records. */
typedef void tmill__consumer(void *context, const char *start, const char *end);

typedef struct tmill__pipeline {
    char *next, *end;                      /* the unused part of the block that is being filled */
    struct tmill__pipeline_blocks *blocks; /* NULL unless it has started */
} tmill__pipeline;

/* False if there is no memory or no thread for it. The caller then does the consumer's work itself. */
bool tmill__pipeline_start(tmill__pipeline *pipeline, tmill__consumer *consumer, void *context);

/* Returns when all records are consumed, and leaves all zeros. It accepts those too. */
void tmill__pipeline_finish(tmill__pipeline *pipeline);

void tmill__pipeline_next_block(tmill__pipeline *pipeline);

/* Where the next record is to be written. Its size is a multiple of 8, and at most a few KiB. */
static inline void *tmill__pipeline_room(tmill__pipeline *pipeline, size_t size) {
    if (TMILL_UNLIKELY((size_t)(pipeline->end - pipeline->next) < size)) tmill__pipeline_next_block(pipeline);
    pipeline->next += size;
    return pipeline->next - size;
}

#endif
