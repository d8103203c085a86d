#include "formats/pallas/with_sz.h"

#ifdef TMILL_SZ

#include "formats/pallas/with_zfp.h"

#include <pthread.h>
#include <sz.h>
#include <zstd.h>

/* SZ keeps the settings of the stream that it decodes in global variables. */
static pthread_mutex_t sz_lock = PTHREAD_MUTEX_INITIALIZER;

bool tmill__has_sz(void) { return true; }

/* A stream starts with SZ's version, and is wrapped in a zstd frame unless all its values are equal. */
static bool looks_sound(const uint8_t *bytes, size_t size) {
    enum { HEADER_BYTES = 40, MOST_BYTES = 64 << 10 };
    uint8_t inflated[MOST_BYTES];
    if (size >= HEADER_BYTES && bytes[0] == SZ_VER_MAJOR && bytes[1] == SZ_VER_MINOR) return true;
    size = ZSTD_decompress(inflated, sizeof inflated, bytes, size);
    return !ZSTD_isError(size) && size >= HEADER_BYTES && inflated[0] == SZ_VER_MAJOR && inflated[1] == SZ_VER_MINOR;
}

bool tmill__sz_decode(const uint8_t *bytes, size_t size, size_t count, uint64_t *values) {
    uint8_t padded[PALLAS_BLOCK_BYTES] = {0}; /* SZ reads on, wherever its input ends */
    if (!looks_sound(bytes, size)) return false;
    memcpy(padded, bytes, size);
    pthread_mutex_lock(&sz_lock);
    uint64_t *decoded = SZ_decompress(SZ_UINT64, padded, size, 0, 0, 0, 0, count);
    pthread_mutex_unlock(&sz_lock);
    if (!decoded) return false;
    memcpy(values, decoded, count * sizeof *values);
    free(decoded);
    return true;
}

#else

bool tmill__has_sz(void) { return false; }

bool tmill__sz_decode(const uint8_t *bytes, size_t size, size_t count, uint64_t *values) { return false; }

#endif
