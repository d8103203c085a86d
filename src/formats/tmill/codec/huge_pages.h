/* Room for a block's long arrays in huge pages. Page faults and misses of the TLB otherwise take 5% to 8% of a
 * conversion. A recorder does without, since it would take more memory from the program. */
#ifndef TMILL_FORMATS_TMILL_CODEC_HUGE_PAGES_H
#define TMILL_FORMATS_TMILL_CODEC_HUGE_PAGES_H

#include "formats/tmill/codec/codec.h"

/* Call these before adding the batch, and before encoding the block. They are only hints, and so cannot fail. */
void tmill__prepare_block(tmill__block *block, const tmill__batch *batch);
void tmill__prepare_encoder(tmill__block_encoder *encoder, const tmill__block *block);

#endif
