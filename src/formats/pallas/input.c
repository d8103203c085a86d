#include "formats/pallas/input.h"

#include <inttypes.h>
#include <unistd.h>

static tmill_status reopen(tmill__pallas_file *file, uint64_t *size, tmill_error *err) {
    tmill_status status = file->is_open ? TMILL_OK : tmill__open_input(file->path, &file->stamp, &file->fd, size, err);
    file->is_open = status == TMILL_OK;
    return status;
}

tmill_status tmill__pallas_open(tmill__pallas_file *file, const char *folder, const char *name, tmill__stamp stamp,
                                tmill_error *err) {
    tmill__path path;
    tmill__pallas_file_free(file);
    tmill_status status = tmill__make_path(path, err, "%s%s", folder, name);
    if (status != TMILL_OK) return status;
    file->stamp = stamp;
    file->path = strdup(path);
    return file->path ? reopen(file, &file->size, err) : tmill__no_memory(err);
}

void tmill__pallas_close(tmill__pallas_file *file) {
    if (file->is_open) close(file->fd);
    file->is_open = false;
}

void tmill__pallas_file_free(tmill__pallas_file *file) {
    tmill__pallas_close(file);
    free(file->path);
    *file = (tmill__pallas_file){0};
}

void tmill__pallas_skip(tmill__pallas_input *in, uint64_t size) {
    if (in->at > in->end || size > in->end - in->at)
        tmill__pallas_damage(in, TMILL_MIN(in->at, in->end), "%s",
                             in->end == in->file->size ? "the file is cut short" : "a field runs past its list");
    if (in->status == TMILL_OK) in->at += size;
}

const uint8_t *tmill__pallas_bytes(tmill__pallas_input *in, uint64_t size) {
    uint64_t start = in->at;
    tmill__pallas_skip(in, size);
    if (in->status != TMILL_OK) return NULL;
    if (!in->window.at || start < in->window_at || in->at > in->window_at + in->window.count) {
        size_t wanted = (size_t)TMILL_MIN(TMILL_MAX(size, in->step), in->end - start);
        in->window.count = 0;
        in->window_at = start;
        if (!tmill__pallas_got(in, tmill__buffer_room(&in->window, wanted))) return NULL;
        in->status = reopen(in->file, NULL, in->err);
        if (in->status == TMILL_OK)
            in->status =
                tmill__read_input(in->file->fd, in->file->path, in->file->stamp, in->window.at, wanted, start, in->err);
        if (in->status != TMILL_OK) return NULL;
        in->window.count = wanted;
    }
    return (const uint8_t *)in->window.at + (start - in->window_at);
}

uint64_t tmill__pallas_load(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size) value = value << 8 | bytes[--size];
    return value;
}

uint64_t tmill__pallas_number(tmill__pallas_input *in, size_t size) {
    const uint8_t *bytes = tmill__pallas_bytes(in, size);
    return bytes ? tmill__pallas_load(bytes, size) : 0;
}

uint64_t tmill__pallas_count(tmill__pallas_input *in, size_t size, size_t least, const char *items) {
    uint64_t count = tmill__pallas_number(in, size);
    if (count > (in->end - in->at) / least)
        tmill__pallas_damage(in, in->at - size, "the %" PRIu64 " bytes that follow cannot hold %" PRIu64 " %s",
                             in->end - in->at, count, items);
    return in->status == TMILL_OK ? count : 0;
}

void tmill__pallas_expect_end(tmill__pallas_input *in) {
    if (in->at != in->end) tmill__pallas_damage(in, in->at, "expected the end of the file");
}
