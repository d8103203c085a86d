/* ZFP blocks, through libzfp. It is loaded only for a trace that needs it: it brings an OpenMP runtime along, which
 * under OMP_PROC_BIND would confine every run to one core. */
#ifndef TMILL_FORMATS_PALLAS_WITH_ZFP_H
#define TMILL_FORMATS_PALLAS_WITH_ZFP_H

#include "formats/pallas/input.h"

/* No coding makes a block this large. */
enum { PALLAS_BLOCK_BYTES = 12 << 10 };

typedef struct tmill__zfp tmill__zfp;

/* *out is released with free(), even on failure. `path` is the trace's, for the message. */
tmill_status tmill__zfp_load(const char *path, tmill__zfp **out, tmill_error *err);

/* False if the bytes are not a stream of `count` values, or memory ran out, which `in` is told. */
bool tmill__zfp_decode(const tmill__zfp *zfp, tmill__pallas_input *in, const uint8_t *bytes, size_t size, size_t count,
                       uint64_t *values);

#endif
