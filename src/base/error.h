/* Filling in a tmill_error. Nothing here allocates. */
#ifndef TMILL_BASE_ERROR_H
#define TMILL_BASE_ERROR_H

#include <tracemill/error.h>

#include <stdatomic.h>
#include <stddef.h>

#define TMILL_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* `err` and `file` may be NULL. */
void tmill__set_error(tmill_error *err, const char *file, uint64_t offset, const char *format, ...) TMILL_PRINTF(4, 5);

/* Adds the text of errno after `action`. */
void tmill__set_system_error(tmill_error *err, const char *file, const char *action);

/* Fills *err and yields `status`. A macro, so that the analyser sees which status comes back. */
#define tmill__fail(err, status, file, offset, ...) (tmill__set_error(err, file, offset, __VA_ARGS__), (status))

static inline tmill_status tmill__fail_system(tmill_error *err, const char *file, const char *action) {
    tmill__set_system_error(err, file, action);
    return TMILL_ERR_IO;
}

static inline tmill_status tmill__no_memory(tmill_error *err) {
    return tmill__fail(err, TMILL_ERR_NOMEM, NULL, TMILL_NO_OFFSET, "out of memory");
}

/* TMILL_ERR_CANCELLED once *cancel is not 0. `cancel` may be NULL. */
static inline tmill_status tmill__check_cancel(const atomic_int *cancel, tmill_error *err) {
    if (!cancel || !atomic_load_explicit(cancel, memory_order_relaxed)) return TMILL_OK;
    return tmill__fail(err, TMILL_ERR_CANCELLED, NULL, TMILL_NO_OFFSET, "interrupted");
}

/* Writes "FILE: byte N: MESSAGE", leaving out the parts that are absent. */
enum { TMILL_ERROR_TEXT = sizeof(tmill_error) + 32 };
void tmill__error_text(const tmill_error *err, char out[TMILL_ERROR_TEXT]);

#endif
