/* Growing arrays and byte buffers. */
#ifndef TMILL_BASE_BUFFER_H
#define TMILL_BASE_BUFFER_H

#include "base/error.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TMILL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TMILL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TMILL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TMILL_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define TMILL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TMILL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TMILL_INLINE static inline __attribute__((always_inline))

/* Comparisons of uint64_t and of int64_t, for qsort(). */
static inline int tmill__by_unsigned(const void *a, const void *b) {
    return TMILL_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}
static inline int tmill__by_signed(const void *a, const void *b) {
    return TMILL_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* A typed array that starts as all zeros and is released with free(array.at). */
#define TMILL_ARRAY(type)                                                                                              \
    struct {                                                                                                           \
        type *at; /* NOLINT(bugprone-macro-parentheses): a type */                                                     \
        size_t count, capacity;                                                                                        \
    }

/* Reallocates the pointer that `items` points to. On failure it and *capacity stay as they were. */
bool tmill__grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Each yields false when memory runs out. RESERVE makes room for `more` items after the present ones. */
#define TMILL_RESERVE(array, more)                                                                                     \
    (TMILL_LIKELY((array).at && (array).count + (more) <= (array).capacity) ||                                         \
     (tmill__grow(&(array).at, &(array).capacity, (array).count + (more), sizeof(__typeof__(*(array).at))) &&          \
      (array).at))
#define TMILL_PUSH(array, ...) (TMILL_RESERVE(array, 1) && ((array).at[(array).count++] = (__VA_ARGS__), true))

/* Gives back the room that an array does not use. */
void tmill__fit(void *items, size_t *capacity, size_t count, size_t item_size);
#define TMILL_FIT(array) tmill__fit(&(array).at, &(array).capacity, (array).count, sizeof(__typeof__(*(array).at)))

/* Lengthens an array to `size` items if it has fewer; the new ones are zeros. False when memory runs out. */
#define TMILL_EXTEND(array, size)                                                                                      \
    ((array).count >= (size) ||                                                                                        \
     (TMILL_RESERVE(array, (size) - (array).count) &&                                                                  \
      (memset((array).at + (array).count, 0, ((size) - (array).count) * sizeof(__typeof__(*(array).at))),              \
       (array).count = (size), true)))

typedef TMILL_ARRAY(uint64_t) tmill__words;

/* A growing run of bytes. After memory runs out, `failed` stays set, so one check at the end is enough. */
typedef struct tmill__buffer {
    char *at;
    size_t count, capacity;
    bool failed;
} tmill__buffer;

/* Returns where `more` bytes may be written, or NULL. The caller then adds what it wrote to `count`. */
static inline char *tmill__buffer_room(tmill__buffer *buffer, size_t more) {
    if (TMILL_RESERVE(*buffer, more)) return buffer->at + buffer->count;
    buffer->failed = true;
    return NULL;
}

static inline void tmill__buffer_add(tmill__buffer *buffer, const void *bytes, size_t size) {
    char *room = tmill__buffer_room(buffer, size);
    if (!room || !size) return;
    memcpy(room, bytes, size);
    buffer->count += size;
}

static inline void tmill__buffer_byte(tmill__buffer *buffer, unsigned byte) {
    unsigned char narrow = (unsigned char)byte;
    tmill__buffer_add(buffer, &narrow, 1);
}

static inline void tmill__buffer_text(tmill__buffer *buffer, const char *text) {
    tmill__buffer_add(buffer, text, strlen(text));
}

void tmill__buffer_format(tmill__buffer *buffer, const char *format, ...) TMILL_PRINTF(2, 3);

/* The contents as a C string, valid until the next addition; empty after a failure. */
const char *tmill__buffer_string(tmill__buffer *buffer);

/* Appends `value` as unsigned LEB128. */
void tmill__buffer_varint(tmill__buffer *buffer, uint64_t value);

#endif
