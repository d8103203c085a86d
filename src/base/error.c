#include "base/error.h"

#include "base/input_copy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tmill__set_error(tmill_error *err, const char *file, uint64_t offset, const char *format, ...) {
    if (!err) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    snprintf(err->file, sizeof err->file, "%s", file ? tmill__shown_path(file) : "");
    err->offset = offset;
}

void tmill__set_system_error(tmill_error *err, const char *file, const char *action) {
    tmill__set_error(err, file, TMILL_NO_OFFSET, "%s: %s", action, strerror(errno));
}

void tmill__error_text(const tmill_error *err, char out[TMILL_ERROR_TEXT]) {
    if (!err->file[0])
        snprintf(out, TMILL_ERROR_TEXT, "%s", err->message);
    else if (err->offset == TMILL_NO_OFFSET)
        snprintf(out, TMILL_ERROR_TEXT, "%s: %s", err->file, err->message);
    else
        snprintf(out, TMILL_ERROR_TEXT, "%s: byte %" PRIu64 ": %s", err->file, err->offset, err->message);
}
