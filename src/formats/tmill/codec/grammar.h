/* Finding a block's sequences and loops. */
#ifndef TMILL_FORMATS_TMILL_CODEC_GRAMMAR_H
#define TMILL_FORMATS_TMILL_CODEC_GRAMMAR_H

#include "formats/tmill/codec/block.h"

/* From the tokens and times of a block whose segments are closed. `scratch` is an empty array that it may grow and
 * overwrite. False when memory runs out. */
bool tmill__find_grammar(tmill__block *block, uint32_t max_loop_length, tmill__words *scratch);

/* The events in one occurrence of a symbol. */
static inline uint32_t tmill__symbol_events(const tmill__block *block, uint32_t symbol) {
    return symbol < block->shapes.count ? 1 : block->sequences.at[symbol - block->shapes.count].events;
}

#endif
