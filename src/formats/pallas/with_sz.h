/* SZ blocks, through the library SZ 2. A build has it only on request (TRACEMILL_SZ), because that library trusts its
 * input: a block that was changed in a way that is not noticed here can end the process. */
#ifndef TMILL_FORMATS_PALLAS_WITH_SZ_H
#define TMILL_FORMATS_PALLAS_WITH_SZ_H

#include "formats/pallas/input.h"

bool tmill__has_sz(void);

/* False if the bytes are not a stream of `count` values. */
bool tmill__sz_decode(const uint8_t *bytes, size_t size, size_t count, uint64_t *values);

#endif
