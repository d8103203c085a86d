/* A block as the payload of a section. */
#ifndef TMILL_FORMATS_TMILL_CODEC_CODEC_H
#define TMILL_FORMATS_TMILL_CODEC_CODEC_H

#include "formats/tmill/codec/arrangement.h"
#include "formats/tmill/codec/column.h"

/* One thread's working memory: all zeros, with columns.settings filled in. */
typedef struct tmill__block_encoder {
    tmill__arrangement arrangement;
    tmill__column_writer columns;
    tmill__buffer structure;
} tmill__block_encoder;

/* Appends a whole section for a block that has events, and overwrites its values. A failure shows in out->failed. */
void tmill__encode_block(tmill__block_encoder *encoder, tmill__block *block, tmill__buffer *out);
void tmill__block_encoder_free(tmill__block_encoder *encoder);

/* All zeros to start with. */
typedef struct tmill__block_decoder {
    tmill__arrangement arrangement;
    tmill__buffer scratch;
    tmill__words first_times;
} tmill__block_decoder;

/* Reads the segments, shapes, sequences and loops, which is quick. False if the bytes are not sound or memory runs out.
 */
bool tmill__decode_structure(tmill__block_decoder *decoder, tmill__unpack *in, tmill__block *block);

/* Goes on from there to the numbers of the arrangement, and fails in the same way. */
bool tmill__decode_columns(tmill__block_decoder *decoder, tmill__unpack *in, const tmill__block *block);
void tmill__block_decoder_free(tmill__block_decoder *decoder);

/* A section for each segment of a block. */
typedef struct tmill__separated {
    tmill__buffer bytes;
    tmill__words starts; /* of each, and then the end of the last */
} tmill__separated;

/* For a block with its events. NULL when memory runs out. */
tmill__separated *tmill__separate(const tmill__block *block);
void tmill__separated_free(tmill__separated *separated); /* accepts NULL */

#endif
