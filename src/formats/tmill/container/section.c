#include "formats/tmill/container/section.h"

#include "model/limits.h"

#include <zlib.h>
#include <zstd.h>

enum { SIZE_AT = 4, PAYLOAD_SUM_AT = 12, HEADER_SUM_AT = 16 };
enum { LEAST_PART = 2048 };

static uint64_t most_plain(uint64_t stored) { return (64 << 20) + TMILL_MOST_EXPANSION * stored; }

uint32_t tmill__checksum(const void *bytes, size_t size) { return (uint32_t)crc32_z(0, bytes, size); }

void tmill__add_file_header(tmill__buffer *out) {
    uint8_t header[TMILL_FILE_HEADER] = TMILL_MAGIC;
    tmill__store_le32(header + TMILL_MAGIC_SIZE, TMILL_FORMAT_VERSION);
    tmill__store_le32(header + 12, tmill__checksum(header, 12));
    tmill__buffer_add(out, header, sizeof header);
}

size_t tmill__begin_section(tmill__buffer *out) {
    tmill__buffer_add(out, (const uint8_t[TMILL_SECTION_HEADER]){0}, TMILL_SECTION_HEADER);
    return out->count;
}

void tmill__end_section(tmill__buffer *out, size_t start, uint32_t tag) {
    out->failed |= out->count - start > TMILL_MAX_SECTION;
    if (out->failed) return;
    char *header = out->at + start - TMILL_SECTION_HEADER;
    tmill__store_le32(header, tag);
    tmill__store_le64(header + SIZE_AT, out->count - start);
    tmill__store_le32(header + PAYLOAD_SUM_AT, tmill__checksum(out->at + start, out->count - start));
    tmill__store_le32(header + HEADER_SUM_AT, tmill__checksum(header, HEADER_SUM_AT));
}

bool tmill__parse_section_header(const uint8_t *bytes, uint64_t offset, tmill__section *section) {
    *section = (tmill__section){tmill__load_le32(bytes), tmill__load_le32(bytes + PAYLOAD_SUM_AT), offset,
                                tmill__load_le64(bytes + SIZE_AT)};
    return section->size <= TMILL_MAX_SECTION &&
           tmill__load_le32(bytes + HEADER_SUM_AT) == tmill__checksum(bytes, HEADER_SUM_AT);
}

tmill_status tmill__read_patched(tmill__section_source from, void *out, size_t size, uint64_t offset,
                                 tmill_error *err) {
    const uint64_t end = offset + size, first = TMILL_MAX(offset, from.patch.offset),
                   last = TMILL_MIN(end, from.patch.offset + from.patch.size);
    uint8_t *bytes = out;
    if (first >= last) return tmill__read_input(from.fd, from.path, from.stamp, out, size, offset, err);
    memcpy(bytes + (first - offset), from.patch.bytes + (first - from.patch.offset), last - first);
    const tmill_status status = tmill__read_input(from.fd, from.path, from.stamp, bytes, first - offset, offset, err);
    if (status != TMILL_OK) return status;
    return tmill__read_input(from.fd, from.path, from.stamp, bytes + (last - offset), end - last, last, err);
}

tmill_status tmill__read_section(tmill__section_source from, const tmill__section *section, tmill__buffer *bytes,
                                 tmill__unpack *payload, tmill_error *err) {
    tmill__section found;
    bytes->count = 0;
    uint8_t *room = (uint8_t *)tmill__buffer_room(bytes, TMILL_SECTION_HEADER + section->size + TMILL_PAYLOAD_SLACK);
    if (!room) return tmill__no_memory(err);
    tmill_status status = tmill__read_patched(from, room, TMILL_SECTION_HEADER + section->size, section->offset, err);
    if (status != TMILL_OK) return status;
    memset(room + TMILL_SECTION_HEADER + section->size, 0, TMILL_PAYLOAD_SLACK);
    *payload = tmill__unpack_of(room + TMILL_SECTION_HEADER, section->size);
    if (tmill__parse_section_header(room, section->offset, &found) && found.tag == section->tag &&
        found.size == section->size && (from.stamp || found.sum == section->sum) &&
        found.sum == tmill__checksum(room + TMILL_SECTION_HEADER, section->size))
        return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_DAMAGED, from.path, section->offset,
                       "the section that starts here fails its checksum");
}

/* Makes one frame, in which each part that is long enough to pay for its codes starts a new block. Returns its size or
 * an error of zstd's. */
static size_t compress_parts(ZSTD_CCtx *context, ZSTD_outBuffer out, const tmill__buffer *plain,
                             const size_t *boundaries, size_t count, int level) {
    ZSTD_inBuffer in = {plain->at, 0, 0};
    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setPledgedSrcSize(context, plain->count);
    for (size_t i = 0; i < count; i++) {
        if (boundaries[i] < in.size + LEAST_PART || boundaries[i] + LEAST_PART > plain->count) continue;
        in.size = boundaries[i];
        const size_t result = ZSTD_compressStream2(context, &out, &in, ZSTD_e_flush);
        if (ZSTD_isError(result)) return result;
    }
    if (!in.size) return ZSTD_compressCCtx(context, out.dst, out.size, plain->at, plain->count, level);
    in.size = plain->count;
    const size_t unwritten = ZSTD_compressStream2(context, &out, &in, ZSTD_e_end);
    return ZSTD_isError(unwritten) ? unwritten : out.pos + unwritten; /* if any is, the plain bytes are shorter */
}

void tmill__add_packed(tmill__buffer *out, const tmill__buffer *plain, int level, struct ZSTD_CCtx_s **context) {
    tmill__add_packed_parts(out, plain, NULL, 0, level, context);
}

void tmill__add_packed_parts(tmill__buffer *out, const tmill__buffer *plain, const size_t *boundaries, size_t count,
                             int level, struct ZSTD_CCtx_s **context) {
    size_t bound = ZSTD_compressBound(plain->count), size = plain->count, head = (size_t)2 * TMILL_VARINT_MAX;
    char *room = tmill__buffer_room(out, head + bound);
    if (level && !*context) *context = ZSTD_createCCtx();
    out->failed |= plain->failed || plain->count > TMILL_MAX_SECTION || (level && !*context);
    if (!room || out->failed) return;
    if (level)
        size = compress_parts(*context, (ZSTD_outBuffer){room + head, bound, 0}, plain, boundaries, count, level);
    out->failed |= ZSTD_isError(size);
    if (out->failed) return;
    if (size > plain->count || plain->count > most_plain(size)) size = plain->count; /* which says: not compressed */
    uint8_t *start = tmill__put_varint(tmill__put_varint((uint8_t *)room, plain->count), size);
    if (size) memmove(start, size < plain->count ? room + head : plain->at, size);
    out->count = (size_t)((char *)start - out->at) + size;
}

void tmill__free_packer(struct ZSTD_CCtx_s *context) { ZSTD_freeCCtx(context); }

bool tmill__expands_too_far(tmill__unpack in) {
    uint64_t size = tmill__take_at_most(&in, TMILL_MAX_SECTION), stored = tmill__take_count(&in);
    return !in.bad && size > most_plain(stored);
}

tmill__unpack tmill__take_packed(tmill__unpack *in, tmill__buffer *scratch) {
    size_t size = tmill__take_at_most(in, TMILL_MAX_SECTION);
    tmill__unpack stored = tmill__take_sized(in);
    size_t stored_size = tmill__unpack_left(&stored);
    if (in->bad || stored_size == size) return stored;
    scratch->count = 0;
    /* zstd cannot expand a byte past 32768, so a false size asks for little memory. */
    char *room = size <= most_plain(stored_size) && size / 32768 <= stored_size &&
                         ZSTD_getFrameContentSize(stored.at, stored_size) == size
                     ? tmill__buffer_room(scratch, size)
                     : NULL;
    in->bad = !room || ZSTD_decompress(room, size, stored.at, stored_size) != size;
    tmill__unpack plain = tmill__unpack_of(room, in->bad ? 0 : size);
    plain.bad = in->bad;
    return plain;
}
