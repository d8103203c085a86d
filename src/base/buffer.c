#include "base/buffer.h"

#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>

bool tmill__grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
    /* A large array is often wanted a little larger next. Spare room costs nothing until it is touched; a move does. */
    size_t spare = needed < (64 << 10) / item_size || needed > (16 << 20) / item_size ? 0 : needed / 4;
    size_t wanted = TMILL_MAX(needed + spare, *capacity + *capacity / 2 + 8);
    void *old = NULL;
    memcpy(&old, items, sizeof old);
    void *grown = reallocarray(old, wanted, item_size);
    if (!grown) return false;
    memcpy(items, &grown, sizeof grown);
    *capacity = wanted;
    return true;
}

void tmill__buffer_format(tmill__buffer *buffer, const char *format, ...) {
    for (size_t wanted = 64;;) {
        char *room = tmill__buffer_room(buffer, wanted);
        if (!room) return;
        size_t free_bytes = buffer->capacity - buffer->count;
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(room, free_bytes, format, arguments);
        va_end(arguments);
        if (size < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)size < free_bytes) {
            buffer->count += (size_t)size;
            return;
        }
        wanted = (size_t)size + 1;
    }
}

const char *tmill__buffer_string(tmill__buffer *buffer) {
    char *end = tmill__buffer_room(buffer, 1);
    if (!end || buffer->failed) return "";
    *end = '\0';
    return buffer->at;
}

void tmill__buffer_varint(tmill__buffer *buffer, uint64_t value) {
    uint8_t *room = (uint8_t *)tmill__buffer_room(buffer, TMILL_VARINT_MAX);
    if (room) buffer->count += (size_t)(tmill__put_varint(room, value) - room);
}

void tmill__fit(void *items, size_t *capacity, size_t count, size_t item_size) {
    void *old = NULL;
    memcpy(&old, items, sizeof old);
    void *fitted = count ? realloc(old, count * item_size) : NULL;
    if (!fitted) return;
    memcpy(items, &fitted, sizeof fitted);
    *capacity = count;
}
