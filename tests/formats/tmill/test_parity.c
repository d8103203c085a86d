/* A parity that was kept without knowing the file's size repairs a run of its final width, at any size. */
#include "support/check.h"

#include "base/map.h"
#include "formats/tmill/container/parity.h"

#include <sys/mman.h>
#include <unistd.h>

/* The bytes and their parity section, which is made from pieces of odd sizes. */
static tmill__buffer protected_bytes(size_t size, uint64_t room, size_t width) {
    tmill__buffer file = {0};
    tmill__parity parity;
    CHECK(TMILL_RESERVE(file, size + 8) && tmill__parity_start(&parity));
    for (size_t at = 0; at < size; at += 8) tmill__store_le64(file.at + at, tmill__hash(tmill__hash(at)));
    for (size_t part = 0; file.count < size; file.count += part) {
        part = TMILL_MIN(size - file.count, 1 + tmill__hash(file.count) % 50000);
        CHECK(tmill__parity_add(&parity, file.at + file.count, part));
    }
    CHECK(tmill__parity_finish(&parity, room) && parity.width == width);
    const size_t start = tmill__begin_section(&file);
    tmill__add_parity_payload(&parity, &file);
    tmill__end_section(&file, start, TMILL_TAG_PARITY);
    CHECK(!file.failed);
    tmill__parity_free(&parity);
    return file;
}

static void check_repair(size_t size, uint64_t room, size_t width) {
    const tmill__buffer file = protected_bytes(size, room, width);
    const size_t place = size - width - width / 3;
    const int fd = memfd_create("damaged", 0);
    char *zeros = calloc(width, 1);
    tmill__section section;
    tmill__patch patch = {0};
    uint64_t first_damaged = 0;
    CHECK(zeros && write(fd, file.at, file.count) == (ssize_t)file.count);
    CHECK(pwrite(fd, zeros, width, (off_t)place) == (ssize_t)width);
    CHECK(tmill__parse_section_header((const uint8_t *)file.at + size, size, &section));
    CHECK(tmill__find_repair(fd, "damaged", &section, &patch, &first_damaged, NULL) == TMILL_OK);
    CHECK(patch.offset <= place && patch.offset + patch.size >= place + width);
    CHECK(!memcmp(patch.bytes, file.at + patch.offset, patch.size));
    close(fd);
    free(patch.bytes);
    free(zeros);
    free(file.at);
}

int main(void) {
    check_repair(3000, 0, 512);
    check_repair(40001, 0, 1872); /* with 22 checks and the frame, that is 5% */
    check_repair(83 << 10, 0, 4096);
    check_repair(900001, 9000, 8192);
    check_repair(1 << 20, 0, 4096);
    check_repair(4000003, 40000, 32768);
    check_repair((16 << 20) + 4097, 0, 8192);
    return 0;
}
