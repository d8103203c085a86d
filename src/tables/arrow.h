/* Rows as Arrow record batches. Text is dictionary-coded, and each batch has the dictionaries of its own rows. */
#ifndef TMILL_TABLES_ARROW_H
#define TMILL_TABLES_ARROW_H

#include "base/pool.h"
#include "tables/rows.h"

#include <tracemill/arrow.h>

/* One thread's scratch space. All zeros to start with. */
typedef struct tmill__arrow_encoder {
    TMILL_ARRAY(uint32_t) codes; /* by a text's number: its place in `used` plus 1, or 0 */
    TMILL_ARRAY(uint32_t) used;
} tmill__arrow_encoder;

void tmill__arrow_encoder_free(tmill__arrow_encoder *encoder);

/* Each is false when memory runs out, and then out->release is NULL. The schema's names must be literals.
 * `coverage` goes into its metadata, unless it is empty. */
bool tmill__arrow_schema(const tmill__schema *schema, const tmill__buffer *coverage, struct ArrowSchema *out);
bool tmill__arrow_batch(tmill__arrow_encoder *encoder, const tmill__rows *rows, const tmill__pool *texts,
                        struct ArrowArray *out);

/* Keeps those rows of such a batch whose text in `column` is one of the patterns, or matches one as in the shell. False
 * when memory runs out. */
bool tmill__arrow_keep_matching(struct ArrowArray *batch, unsigned column, const tmill__pool *patterns);

#endif
