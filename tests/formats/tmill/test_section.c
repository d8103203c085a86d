/* Whatever is packed can be unpacked: what zstd shrinks too far for a reader is stored plain. */
#include "support/check.h"

#include "formats/tmill/container/section.h"

/* Packs that many equal bytes, reads them back, and returns what they took. */
static size_t round_trip(size_t size) {
    tmill__buffer plain = {.at = calloc(size, 1), .count = size}, packed = {0}, scratch = {0};
    struct ZSTD_CCtx_s *context = NULL;
    CHECK(plain.at);
    tmill__add_packed(&packed, &plain, 1, &context);
    tmill__unpack in = tmill__unpack_of(packed.at, packed.count);
    CHECK(!packed.failed && !tmill__expands_too_far(in));
    tmill__unpack back = tmill__take_packed(&in, &scratch);
    CHECK(!in.bad && in.at == in.end && tmill__unpack_left(&back) == size && !memcmp(back.at, plain.at, size));
    tmill__free_packer(context);
    free(plain.at);
    free(packed.at);
    free(scratch.at);
    return packed.count;
}

/* Parts of different letters shrink by having their own codes, and noise stays as it is. Returns the packed size. */
static size_t pack_parts(unsigned letters, size_t boundary_count) {
    enum { PART = 5000 };
    const size_t boundaries[] = {PART, (size_t)2 * PART};
    tmill__buffer plain = {0}, packed = {0}, scratch = {0};
    struct ZSTD_CCtx_s *context = NULL;
    for (unsigned i = 0; i < 3 * PART; i++)
        tmill__buffer_byte(&plain, (unsigned)((draw() >> 32) % letters) + i / PART * 64);
    tmill__add_packed_parts(&packed, &plain, boundaries, boundary_count, 5, &context);
    tmill__unpack in = tmill__unpack_of(packed.at, packed.count), back = tmill__take_packed(&in, &scratch);
    CHECK(!packed.failed && !in.bad && tmill__unpack_left(&back) == plain.count &&
          !memcmp(back.at, plain.at, plain.count));
    tmill__free_packer(context);
    free(plain.at);
    free(packed.at);
    free(scratch.at);
    return packed.count;
}

int main(void) {
    CHECK(pack_parts(64, 2) < pack_parts(64, 0) * 9 / 10);
    CHECK(pack_parts(256, 2) == pack_parts(256, 0));
    CHECK(round_trip(64 << 20) < 1 << 20);
    CHECK(round_trip(70 << 20) > 70 << 20);
    return 0;
}
