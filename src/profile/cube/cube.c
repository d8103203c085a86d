/* The .cubex container: a tar archive with the rows of each metric, and anchor.xml last. */
#include "profile/cube/cube.h"

#include <inttypes.h>
#include <stdio.h>

enum { TAR_BLOCK = 512 };
#define MOST_OCTAL_SIZE UINT64_C(077777777777)

static void add_zeros(tmill__buffer *out, size_t count) {
    char *room = tmill__buffer_room(out, count);
    if (room) memset(room, 0, count), out->count += count;
}

static void add_header(tmill__buffer *out, const char *name, char type, uint64_t size) {
    enum { MODE = 100, OWNER = 108, GROUP = 116, SIZE = 124, TIME = 136, CHECKSUM = 148, TYPE = 156, MAGIC = 257 };
    char header[TAR_BLOCK] = "";
    unsigned checksum = 0;
    snprintf(header, MODE, "%s", name);
    memcpy(header + MODE, "0000644", 8);
    memcpy(header + OWNER, "0000000", 8);
    memcpy(header + GROUP, "0000000", 8);
    memcpy(header + TIME, "00000000000", 12);
    snprintf(header + SIZE, 12, "%011" PRIo64, size & MOST_OCTAL_SIZE);
    memset(header + CHECKSUM, ' ', 8);
    header[TYPE] = type;
    memcpy(header + MAGIC, "ustar\00000", 9);
    for (size_t i = 0; i < sizeof header; i++) checksum += (unsigned char)header[i];
    snprintf(header + CHECKSUM, 7, "%06o", checksum & 0777777);
    tmill__buffer_add(out, header, sizeof header);
}

static void end_member(tmill__buffer *out, uint64_t size) { add_zeros(out, -size % TAR_BLOCK); }

/* A size past eleven octal digits goes in a PAX header before the member's own. Cube reads no other form. */
void tmill__cube_start_member(tmill__buffer *out, size_t id, const char *ending, uint64_t size) {
    char name[32], record[48];
    snprintf(name, sizeof name, "%zu%s", id, ending);
    if (*ending != '.') snprintf(name, sizeof name, "%s", ending);
    if (size > MOST_OCTAL_SIZE) {
        /* A record starts with its own length, which here has two digits. */
        const int length = snprintf(NULL, 0, "00 size=%" PRIu64 "\n", size);
        snprintf(record, sizeof record, "%d size=%" PRIu64 "\n", length, size);
        add_header(out, "PaxHeader", 'x', (uint64_t)length);
        tmill__buffer_text(out, record);
        end_member(out, (uint64_t)length);
    }
    add_header(out, name, '0', size > MOST_OCTAL_SIZE ? 0 : size);
}

static void add_row(const tmill__cube *cube, const tmill__cube_metric *metric, size_t node, tmill__buffer *out) {
    add_zeros(out, 8 * cube->columns);
    if (!out->failed) tmill__cube_fill_row(cube, metric, node, out->at + out->count - 8 * cube->columns);
}

/* A row's number is its place in pre-order. */
static void add_metric(const tmill__cube *cube, size_t id, tmill__sink *sink) {
    static const char data_magic[] = "CUBEX.DATA", index_head[] = "CUBEX.INDEX\1\0\0\0\0\0\1\0\0\0\0";
    const tmill__cube_metric *metric = &cube->metrics.at[id];
    size_t nodes = cube->view->profile->tree.nodes.count;
    tmill__buffer index = {0};
    tmill__buffer_add(&index, index_head, sizeof index_head - 1);
    for (size_t node = 0; node < nodes; node++) {
        uint8_t number[4];
        tmill__store_le32(number, (uint32_t)node - !cube->has_root);
        if (tmill__cube_has_row(cube, metric, node)) tmill__buffer_add(&index, number, sizeof number);
    }
    sink->text.failed |= index.failed;
    size_t rows = index.failed ? 0 : (index.count - (sizeof index_head - 1)) / 4;
    uint64_t size = sizeof data_magic - 1 + (uint64_t)rows * cube->columns * 8;
    if (rows) {
        tmill__cube_start_member(&sink->text, id, ".data", size);
        tmill__buffer_text(&sink->text, data_magic);
        for (size_t node = 0; node < nodes && tmill__sink_pass(sink); node++)
            if (tmill__cube_has_row(cube, metric, node)) add_row(cube, metric, node, &sink->text);
        end_member(&sink->text, size);
        tmill__store_le32(index.at + sizeof index_head - 5, (uint32_t)rows);
        tmill__cube_start_member(&sink->text, id, ".index", index.count);
        tmill__buffer_add(&sink->text, index.at, index.count);
        end_member(&sink->text, index.count);
    }
    free(index.at);
}

void tmill__write_cube(const tmill__profile_view *view, tmill__sink *sink) {
    const tmill__profile *profile = view->profile;
    size_t nodes = profile->tree.nodes.count;
    tmill__buffer anchor = {0};
    tmill__cube cube = {
        .view = view,
        .paradigm_of = calloc(nodes, sizeof *cube.paradigm_of),
        .column_of = calloc(profile->trace->locations.count + 1, sizeof *cube.column_of),
        .has_root = nodes == 1 || profile->tree.nodes.at[1].end < nodes || profile->first_measure[1] > 0,
    };
    cube.failed = !cube.paradigm_of || !cube.column_of;
    if (!cube.failed) tmill__cube_list_metrics(&cube);
    if (!cube.failed) tmill__cube_anchor(&cube, &anchor);
    if (!cube.failed) tmill__cube_gather(&cube);
    sink->text.failed |= cube.failed || anchor.failed;
    for (size_t id = 0; cube.columns && id < cube.metrics.count && tmill__sink_pass(sink); id++)
        add_metric(&cube, id, sink);
    tmill__cube_start_member(&sink->text, 0, "anchor.xml", anchor.count);
    tmill__buffer_add(&sink->text, anchor.at, anchor.count);
    end_member(&sink->text, anchor.count);
    add_zeros(&sink->text, (size_t)2 * TAR_BLOCK);
    free(anchor.at);
    tmill__arena_free(&cube.arena);
    free(cube.metrics.at);
    free(cube.paradigm_of);
    free(cube.column_of);
    tmill__pool_free(&cube.texts);
    tmill__pool_free(&cube.unique_names);
    tmill__pool_free(&cube.paradigms);
}
