/* The frame of a .tmill file: its header, and checksummed sections. */
#ifndef TMILL_FORMATS_TMILL_CONTAINER_SECTION_H
#define TMILL_FORMATS_TMILL_CONTAINER_SECTION_H

#include "base/bytes.h"
#include "base/file.h"
#include "base/unpack.h"

#define TMILL_MAGIC "\x89TMILL\r\n"
enum { TMILL_FORMAT_VERSION = 1, TMILL_MAGIC_SIZE = 8, TMILL_FILE_HEADER = 16, TMILL_SECTION_HEADER = 20 };
enum { TMILL_TAIL_SIZE = TMILL_SECTION_HEADER + 8, TMILL_PAYLOAD_SLACK = 16 };
#define TMILL_MAX_SECTION ((uint64_t)1 << 31) /* bytes, packed or not */

/* A reader may skip a section whose tag starts with a small letter. */
#define TMILL_TAG(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)
enum {
    TMILL_TAG_LAYOUTS = TMILL_TAG('L', 'A', 'Y', 'S'),
    TMILL_TAG_DEFINITIONS = TMILL_TAG('D', 'E', 'F', 'S'),
    TMILL_TAG_MAPPING = TMILL_TAG('M', 'A', 'P', 'S'),
    TMILL_TAG_BLOCK = TMILL_TAG('B', 'L', 'C', 'K'),
    TMILL_TAG_LOSSY = TMILL_TAG('L', 'O', 'S', 'S'),
    TMILL_TAG_PART = TMILL_TAG('P', 'A', 'R', 'T'),
    TMILL_TAG_TRACED = TMILL_TAG('T', 'R', 'C', 'D'),
    TMILL_TAG_INDEX = TMILL_TAG('I', 'N', 'D', 'X'),
    TMILL_TAG_TAIL = TMILL_TAG('T', 'A', 'I', 'L'),
    TMILL_TAG_EVENT_COUNTS = TMILL_TAG('c', 'e', 'n', 's'),
    TMILL_TAG_PROFILE = TMILL_TAG('p', 'r', 'o', 'f'),
    TMILL_TAG_PARITY = TMILL_TAG('p', 'r', 't', 'y'),
    TMILL_TAG_PADDING = TMILL_TAG('p', 'a', 'd', 's'),
    TMILL_TAG_UNBOUNDED = TMILL_TAG('U', 'N', 'B', 'D'),
    TMILL_TAG_ATTACHMENT_COUNTS = TMILL_TAG('s', 'n', 'a', 'p'),
    TMILL_TAG_ATTACHMENT = TMILL_TAG('a', 't', 'c', 'h')
};

static inline bool tmill__is_optional(uint32_t tag) { return tag & 0x20; }

typedef struct tmill__section {
    uint32_t tag, sum;     /* the checksum of its payload, if its header was read */
    uint64_t offset, size; /* of its header; of its payload */
} tmill__section;

/* Repaired bytes, which stand in for those of the file. All zeros is none. */
typedef struct tmill__patch {
    uint64_t offset;
    size_t size;
    uint8_t *bytes;
} tmill__patch;

/* An open file. With a stamp of 0 it may have changed since it was first seen. */
typedef struct tmill__section_source {
    int fd;
    const char *path;
    tmill__stamp stamp;
    tmill__patch patch;
} tmill__section_source;

/* Like tmill__read_input(). It never asks the disk for what the patch holds. */
tmill_status tmill__read_patched(tmill__section_source from, void *out, size_t size, uint64_t offset, tmill_error *err);

uint32_t tmill__checksum(const void *bytes, size_t size);

void tmill__add_file_header(tmill__buffer *out);

/* Everything added to `out` between these two is the payload. `start` is what tmill__begin_section() returned. */
size_t tmill__begin_section(tmill__buffer *out);
void tmill__end_section(tmill__buffer *out, size_t start, uint32_t tag);

/* False if the bytes are no sound header. */
bool tmill__parse_section_header(const uint8_t *bytes, uint64_t offset, tmill__section *section);

/* Reads and checks a section. *payload then points into `bytes`, and has TMILL_PAYLOAD_SLACK bytes after it.
 * With a stamp of 0, the section must have the checksum that is given. */
tmill_status tmill__read_section(tmill__section_source from, const tmill__section *section, tmill__buffer *bytes,
                                 tmill__unpack *payload, tmill_error *err);

/* Bytes that may be compressed. `level` 0 leaves them as they are. *context is NULL or was used before. */
struct ZSTD_CCtx_s;
void tmill__add_packed(tmill__buffer *out, const tmill__buffer *plain, int level, struct ZSTD_CCtx_s **context);

/* The same for bytes whose character changes at these rising offsets. Each part then gets codes of its own. */
void tmill__add_packed_parts(tmill__buffer *out, const tmill__buffer *plain, const size_t *boundaries, size_t count,
                             int level, struct ZSTD_CCtx_s **context);

/* With `thorough`, short bytes get a higher level. That takes a few milliseconds, and they are much of a small file. */
static inline int tmill__packing_level(int level, bool thorough, const tmill__buffer *plain) {
    enum { SHORT_BYTES = 64 << 10, THOROUGH_LEVEL = 14 };
    return thorough && level && plain->count <= SHORT_BYTES ? TMILL_MAX(level, THOROUGH_LEVEL) : level;
}

void tmill__free_packer(struct ZSTD_CCtx_s *context);

/* Whether the packed bytes that come next claim more than 64 MiB plus 1024 times what they take. No writer's do. */
bool tmill__expands_too_far(tmill__unpack in);

/* The plain bytes, in `in` or in `scratch`. If they are not sound, `bad` is set in `in` and in the result. */
tmill__unpack tmill__take_packed(tmill__unpack *in, tmill__buffer *scratch);

#endif
