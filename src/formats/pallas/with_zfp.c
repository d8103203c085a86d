#include "formats/pallas/with_zfp.h"

static tmill_status refuse(const char *path, const char *why, tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET,
                       "the times are compressed with ZFP, which needs libzfp: %s", why);
}

#ifdef TMILL_ZFP_LIBRARY

#include <dlfcn.h>
#include <zfp.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(stream_open) X(stream_close) X(zfp_stream_open) X(zfp_stream_close) X(zfp_stream_set_accuracy) \
    X(zfp_field_1d) X(zfp_field_free) X(zfp_decompress)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a name */
#define AS_MEMBER(name) __typeof__(name) *name;
#define AS_LOOKUP(name) found = found && (zfp->name = (__typeof__(zfp->name))dlsym(library, #name));
struct tmill__zfp { FUNCTIONS(AS_MEMBER) };
/* clang-format on */

tmill_status tmill__zfp_load(const char *path, tmill__zfp **out, tmill_error *err) {
    tmill__zfp *zfp = *out = calloc(1, sizeof *zfp);
    if (!zfp) return tmill__no_memory(err);
    /* Where the build found it, or else wherever the loader does. It stays loaded. */
    void *library = dlopen(TMILL_ZFP_LIBRARY, RTLD_NOW);
    if (!library) library = dlopen("libzfp.so.1", RTLD_NOW);
    bool found = library;
    FUNCTIONS(AS_LOOKUP)
    return found ? TMILL_OK : refuse(path, dlerror(), err);
}

bool tmill__zfp_decode(const tmill__zfp *zfp, tmill__pallas_input *in, const uint8_t *bytes, size_t size, size_t count,
                       uint64_t *values) {
    uint64_t padded[PALLAS_BLOCK_BYTES / 8] = {0}; /* libzfp reads on, wherever its input ends */
    memcpy(padded, bytes, size);
    bitstream *bits = zfp->stream_open(padded, sizeof padded);
    zfp_stream *stream = zfp->zfp_stream_open(bits);
    zfp_field *field = zfp->zfp_field_1d(values, zfp_type_int64, count);
    size_t used = 0;
    if (tmill__pallas_got(in, bits && stream && field)) {
        zfp->zfp_stream_set_accuracy(stream, 0.1);
        used = zfp->zfp_decompress(stream, field);
    }
    zfp->zfp_field_free(field);
    zfp->zfp_stream_close(stream);
    zfp->stream_close(bits);
    return used && (used + 7) / 8 == (size + 7) / 8; /* builds of libzfp pad to a byte or to a word */
}

#else

tmill_status tmill__zfp_load(const char *path, tmill__zfp **out, tmill_error *err) {
    return refuse(path, "this build was made without it", err);
}

bool tmill__zfp_decode(const tmill__zfp *zfp, tmill__pallas_input *in, const uint8_t *bytes, size_t size, size_t count,
                       uint64_t *values) {
    return false;
}

#endif
