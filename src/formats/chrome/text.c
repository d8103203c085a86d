#include "formats/chrome/text.h"

#include <fcntl.h>
#include <unistd.h>

enum { READ_SIZE = 128 << 10, DAMAGE_LISTED = 100 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void tmill__open_chrome_text(chrome_text *text, tmill__source *source) {
    int fd = -1;
    uint64_t size = 0;
    *text = (chrome_text){source, .ended = true};
    source->status = tmill__open_input(source->path, &text->stamp, &fd, &size, source->err);
    if (source->status == TMILL_ERR_DAMAGED) source->status = TMILL_ERR_IO;
    if (source->status != TMILL_OK) return;
    if (!tmill__buffer_room(&text->window, READ_SIZE) || !(text->file = gzdopen(fd, "rb"))) {
        close(fd);
        source->status = tmill__no_memory(source->err);
        return;
    }
    gzbuffer(text->file, READ_SIZE / 4);
    text->ended = false;
    if (tmill__chrome_ahead(text, 3) >= 3 && !memcmp(chrome_here(text), BYTE_ORDER_MARK, 3)) text->next += 3;
}

void tmill__close_chrome_text(chrome_text *text) {
    tmill__source *source = text->source;
    if (text->file && tmill__check_stamp(&text->stamp, tmill__stamp_at(AT_FDCWD, source->path, NULL), source->path,
                                         source->err) != TMILL_OK)
        source->status = TMILL_ERR_IO;
    if (text->file) gzclose(text->file);
    free(text->window.at);
}

void tmill__chrome_damage(chrome_text *text, uint64_t offset, const char *why) {
    tmill__source *source = text->source;
    if (source->status != TMILL_OK || ++text->damaged > DAMAGE_LISTED) return;
    tmill__set_error(source->err, source->path, offset, "%s%s%s", why,
                     gzdirect(text->file) ? "" : " (bytes count in the unpacked text)",
                     text->damaged == DAMAGE_LISTED ? "; later damage in this file is not listed" : "");
    source->status = tmill__salvage(source->trace, TMILL_ERR_DAMAGED, source->err);
}

static void end_text(chrome_text *text) {
    tmill__source *source = text->source;
    int error = Z_OK;
    gzerror(text->file, &error);
    text->ended = true;
    text->broken = error != Z_OK;
    if (error == Z_ERRNO)
        source->status = tmill__fail_system(source->err, source->path, "cannot read");
    else if (error == Z_MEM_ERROR)
        source->status = tmill__no_memory(source->err);
    else if (error != Z_OK)
        tmill__chrome_damage(text, text->passed + text->window.count,
                             error == Z_BUF_ERROR ? "the gzip file is cut short" : "the gzip file is damaged");
}

size_t tmill__chrome_ahead(chrome_text *text, size_t size) {
    tmill__source *source = text->source;
    tmill__buffer *window = &text->window;
    while (window->count - text->next < size && !text->ended && source->status == TMILL_OK) {
        if (text->next) memmove(window->at, chrome_here(text), window->count - text->next);
        window->count -= text->next;
        text->passed += text->next;
        text->next = 0;
        char *room = tmill__buffer_room(window, READ_SIZE);
        source->status = room ? tmill__check_cancel(source->trace->cancel, source->err) : tmill__no_memory(source->err);
        if (source->status != TMILL_OK) break;
        int got = gzread(text->file, room, READ_SIZE);
        if (got > 0)
            window->count += (size_t)got;
        else
            end_text(text);
    }
    return source->status == TMILL_OK ? window->count - text->next : 0;
}

int tmill__chrome_peek(chrome_text *text) {
    for (; tmill__chrome_ahead(text, 1); text->next++) {
        unsigned char byte = (unsigned char)*chrome_here(text);
        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') return byte;
    }
    return -1;
}

typedef struct {
    uint64_t depth;
    bool in_string, escaped, done;
} value_scan;

/* Returns how many of the bytes belong to the value. */
static size_t scan(value_scan *self, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char byte = bytes[i];
        bool closes = false;
        if (self->in_string) {
            closes = byte == '"' && !self->escaped;
            self->in_string = !closes;
            self->escaped = byte == '\\' && !self->escaped;
        } else if (byte == '"') {
            self->in_string = true;
        } else if (byte == '{' || byte == '[') {
            self->depth++;
        } else if (!self->depth && (byte == ',' || byte == '}' || byte == ']')) {
            return self->done = true, i;
        } else if (byte == '}' || byte == ']') {
            closes = true;
            self->depth--;
        }
        if (closes && !self->depth) return self->done = true, i + 1;
    }
    return size;
}

bool tmill__measure_chrome_value(chrome_text *text, size_t most, size_t *size) {
    value_scan state = {0};
    *size = 0;
    for (size_t have; !state.done && *size < most && (have = tmill__chrome_ahead(text, *size + 1)) > *size;)
        *size += scan(&state, chrome_here(text) + *size, TMILL_MIN(have, most) - *size);
    return state.done;
}

bool tmill__skip_chrome_value(chrome_text *text) {
    value_scan state = {0};
    for (size_t have; !state.done && (have = tmill__chrome_ahead(text, 1));)
        text->next += scan(&state, chrome_here(text), have);
    return state.done;
}
