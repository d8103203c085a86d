/* The file up to its parity section is cut into stripes of one width. The section stores their XOR, and a short check
 * of each. The checks tell which stripes are damaged, and the stored XOR differs from that of the stripes by exactly
 * the bits that changed. So any run of damaged bytes up to the width can be repaired, at the cost of one stripe.
 * Smaller blocks would cost far more, since a block's columns refer to those of its other locations.
 *
 * A run that crosses from one stripe into the next takes the last columns of the first and the first columns of the
 * second. Where it starts is not known, so a stripe is corrected from its end backwards until its check fits. Each byte
 * of the XOR is stored at an offset of its own column, and the checks come after them. So a run that crosses into the
 * parity section is no special case, and no run reaches both a stripe and the checks.
 *
 * The best width depends on the file's size, which a recorder does not know until its end. So a writer keeps a wide XOR
 * and the sums of short stripes. The halves of the first can be folded, and neighbours of the second added up, to give
 * any power of two between. A file that is shorter than the wide XOR is held whole by it, and may have any width. */
#include "formats/tmill/container/parity.h"

#include <assert.h>

enum { SECTOR = 512, LARGE_SECTOR = 4096, WIDEST = 1 << 20, READ_BYTES = 256 << 10 };
enum { CHECK_SIZE = 4, TRAILER_SIZE = 8 /* the width, and a checksum */, INDEX_ENTRY_SIZE = 8 };

static uint64_t stripes_in(uint64_t size, size_t width) { return (size + width - 1) / width; }
static uint32_t check_of(uint64_t sum) { return (uint32_t)(sum * UINT64_C(0x9E3779B97F4A7C15) >> 32); }
static uint64_t weigh(uint8_t byte, size_t column) { return (uint64_t)byte << column % 8 * 8; }

static bool start_with(tmill__parity *parity, size_t width, size_t stripe) {
    assert(stripe % 8 == 0 && width % stripe == 0);
    *parity = (tmill__parity){.width = width, .stripe = stripe, .columns = calloc(1, width)};
    return parity->columns;
}

bool tmill__parity_start(tmill__parity *parity) { return start_with(parity, WIDEST, LARGE_SECTOR); }

void tmill__parity_free(tmill__parity *parity) {
    free(parity->columns);
    free(parity->sums.at);
    *parity = (tmill__parity){0};
}

static uint64_t add_words(uint8_t *restrict columns, const uint8_t *restrict bytes, size_t size) {
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at += 8) {
        const uint64_t word = tmill__load_le64(bytes + at);
        tmill__store_le64(columns + at, tmill__load_le64(columns + at) ^ word);
        sum += word;
    }
    return sum;
}

static void double_stripes(tmill__parity *parity) {
    tmill__words *sums = &parity->sums;
    for (size_t i = 0; i < sums->count; i += 2)
        sums->at[i / 2] = sums->at[i] + (i + 1 < sums->count ? sums->at[i + 1] : 0);
    sums->count = (sums->count + 1) / 2;
    parity->stripe *= 2;
}

bool tmill__parity_add(tmill__parity *parity, const void *bytes, size_t size) {
    /* Stripes grow with the root of the size, so that the checks take about as much room as the XOR. */
    while (parity->stripe < parity->width && stripes_in(parity->size + size, parity->stripe) > parity->stripe)
        double_stripes(parity);
    if (!size) return true;
    if (!parity->columns || !TMILL_EXTEND(parity->sums, stripes_in(parity->size + size, parity->stripe))) return false;
    assert(parity->sums.at);
    for (const uint8_t *at = bytes; size;) {
        const size_t column = parity->size % parity->width;
        uint64_t *sum = &parity->sums.at[parity->size / parity->stripe];
        size_t taken = 1;
        if (column % 8 || size < 8) {
            parity->columns[column] ^= *at;
            *sum += weigh(*at, column);
        } else {
            taken = TMILL_MIN(size / 8 * 8, parity->stripe - column % parity->stripe);
            *sum += add_words(parity->columns + column, at, taken);
        }
        at += taken;
        size -= taken;
        parity->size += taken;
    }
    return true;
}

/* What a parity of this width adds to the file. */
static uint64_t added_bytes(uint64_t size, size_t width) {
    return TMILL_SECTION_HEADER + width + CHECK_SIZE * stripes_in(size, width) + TRAILER_SIZE + INDEX_ENTRY_SIZE;
}

static size_t choose_width(const tmill__parity *parity, uint64_t room) {
    const uint64_t size = parity->size;
    size_t width = parity->stripe;
    while (width < parity->width && added_bytes(size, 2 * width) <= room) width *= 2;
    while (width > SECTOR && added_bytes(size, width) > size / 20) width -= 8; /* at most 5% */
    return width;
}

bool tmill__parity_finish(tmill__parity *parity, uint64_t room) {
    const size_t width = choose_width(parity, room);
    if (parity->size <= parity->width) {
        tmill__parity whole = *parity;
        const bool ok = start_with(parity, width, width) && tmill__parity_add(parity, whole.columns, whole.size);
        tmill__parity_free(&whole);
        return ok;
    }
    while (parity->stripe < width) double_stripes(parity);
    assert(parity->stripe == width);
    for (size_t at = width; at < parity->width; at += width) add_words(parity->columns, parity->columns + at, width);
    parity->width = width;
    return true;
}

static void add_u32(tmill__buffer *out, uint32_t value) {
    uint8_t bytes[4];
    tmill__store_le32(bytes, value);
    tmill__buffer_add(out, bytes, sizeof bytes);
}

void tmill__add_parity_payload(const tmill__parity *parity, tmill__buffer *out) {
    const size_t first_column = (parity->size + TMILL_SECTION_HEADER) % parity->width;
    assert(parity->stripe == parity->width && stripes_in(parity->size, parity->width) == parity->sums.count);
    tmill__buffer_add(out, parity->columns + first_column, parity->width - first_column);
    tmill__buffer_add(out, parity->columns, first_column);
    const size_t checks = out->count;
    for (size_t i = 0; i < parity->sums.count; i++) add_u32(out, check_of(parity->sums.at[i]));
    add_u32(out, (uint32_t)parity->width);
    if (!out->failed) add_u32(out, tmill__checksum(out->at + checks, out->count - checks));
}

typedef struct {
    int fd;
    const char *path;
    uint8_t *payload;
    const uint8_t *checks; /* in the payload */
    tmill__parity found;   /* of the file as it is; its columns then become the bits that changed */
} repair;

/* A disk refuses to read a damaged sector, which is then taken as zeros. */
static void read_forgivingly(const repair *self, uint8_t *out, size_t size, uint64_t offset) {
    tmill_error ignored;
    if (tmill__read_at(self->fd, self->path, out, size, offset, &ignored) == TMILL_OK) return;
    for (size_t at = 0, part = 0; at < size; at += part) {
        part = TMILL_MIN(size - at, SECTOR - (offset + at) % SECTOR);
        if (tmill__read_at(self->fd, self->path, out + at, part, offset + at, &ignored) != TMILL_OK)
            memset(out + at, 0, part);
    }
}

/* 0 if the checks or the width are damaged themselves. */
static size_t stored_width(const uint8_t *payload, const tmill__section *section) {
    const uint8_t *trailer = payload + section->size - TRAILER_SIZE;
    const size_t width = tmill__load_le32(trailer);
    const bool sound = width >= SECTOR && width % 8 == 0 &&
                       section->size == width + CHECK_SIZE * stripes_in(section->offset, width) + TRAILER_SIZE &&
                       tmill__load_le32(trailer + 4) == tmill__checksum(payload + width, section->size - width - 4);
    return sound ? width : 0;
}

static bool find_changed_bits(repair *self, size_t width, uint64_t size) {
    uint8_t *bytes = start_with(&self->found, width, width) ? malloc(READ_BYTES) : NULL;
    bool ok = bytes;
    for (uint64_t offset = 0; ok && offset < size; offset += READ_BYTES) {
        const size_t part = TMILL_MIN(size - offset, READ_BYTES);
        read_forgivingly(self, bytes, part, offset);
        ok = tmill__parity_add(&self->found, bytes, part);
    }
    free(bytes);
    if (!ok) return false;
    for (size_t i = 0; i < width; i++)
        self->found.columns[(size + TMILL_SECTION_HEADER + i) % width] ^= self->payload[i];
    self->checks = self->payload + width;
    return true;
}

static bool is_sound(const repair *self, size_t stripe) {
    return check_of(self->found.sums.at[stripe]) == tmill__load_le32(self->checks + CHECK_SIZE * stripe);
}

/* Uses up the changed bits that it applies. Returns the last column that it reached. */
static size_t correct_stripe(repair *self, size_t stripe, uint8_t *bytes, size_t size) {
    size_t column = size;
    while (column && !is_sound(self, stripe)) {
        column--;
        const uint8_t right = bytes[column] ^ self->found.columns[column];
        self->found.sums.at[stripe] += weigh(right, column) - weigh(bytes[column], column);
        bytes[column] = right;
        self->found.columns[column] = 0;
    }
    return column;
}

/* False when memory runs out. */
static bool make_patch(repair *self, tmill__patch *patch, uint64_t *first_damaged) {
    const size_t width = self->found.width, stripes = self->found.sums.count;
    size_t first = 0;
    while (first < stripes && is_sound(self, first)) first++;
    if (first == stripes) return true;
    const uint64_t offset = (uint64_t)first * width;
    const size_t size = TMILL_MIN(2 * width, self->found.size - offset);
    assert(size);
    uint8_t *bytes = malloc(size);
    if (!bytes) return false;
    read_forgivingly(self, bytes, size, offset);
    *first_damaged = offset + correct_stripe(self, first, bytes, TMILL_MIN(size, width));
    if (size > width) correct_stripe(self, first + 1, bytes + width, size - width);
    if (is_sound(self, first) && (size <= width || is_sound(self, first + 1)))
        *patch = (tmill__patch){offset, size, bytes};
    else
        free(bytes);
    return true;
}

tmill_status tmill__find_repair(int fd, const char *path, const tmill__section *section, tmill__patch *patch,
                                uint64_t *first_damaged, tmill_error *err) {
    if (section->size < TRAILER_SIZE) return TMILL_OK;
    repair self = {.fd = fd, .path = path, .payload = malloc(section->size)};
    if (!self.payload) return tmill__no_memory(err);
    read_forgivingly(&self, self.payload, section->size, section->offset + TMILL_SECTION_HEADER);
    const size_t width = stored_width(self.payload, section);
    const bool ok =
        !width || (find_changed_bits(&self, width, section->offset) && make_patch(&self, patch, first_damaged));
    tmill__parity_free(&self.found);
    free(self.payload);
    return ok ? TMILL_OK : tmill__no_memory(err);
}
