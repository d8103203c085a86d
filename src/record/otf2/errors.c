/* OTF2_Error_*: the names of the codes, and the program's error callback. */
#include "record/otf2/abi.h"

#include <errno.h>
#include <stdarg.h>

typedef otf2_code (*error_callback)(void *data, const char *file, uint64_t line, const char *function, otf2_code code,
                                    const char *format, va_list arguments);

static error_callback callback;
static void *callback_data;

#define AS_SYSTEM_ROW(name) {#name, NULL, name},
#define AS_OWN_ROW(name, text) {#name, text, 0},
static const struct row {
    const char *name, *text;
    int number;
} rows[] = {{"DEPRECATED", "Deprecated", 0},
            {"ABORT", "Aborted", 0},
            {"WARNING", "Warning", 0},
            {"SUCCESS", "Success", 0},
            {"INVALID", "No such error code", 0},
            OTF2_SYSTEM_ERRORS(AS_SYSTEM_ROW) OTF2_OWN_ERRORS(AS_OWN_ROW)};

static const struct row *row_of(otf2_code code) {
    bool known = code >= OTF2_DEPRECATED && code <= OTF2_ERROR_HINT_INVALID_VALUE;
    return &rows[(known ? code : OTF2_ERROR_INVALID) - OTF2_DEPRECATED];
}

OTF2_API const char *OTF2_Error_GetName(otf2_code code) { return row_of(code)->name; }

OTF2_API const char *OTF2_Error_GetDescription(otf2_code code) {
    const struct row *row = row_of(code);
    return row->text ? row->text : strerror(row->number);
}

OTF2_API error_callback OTF2_Error_RegisterCallback(error_callback next, void *data) {
    error_callback before = callback;
    callback = next;
    callback_data = data;
    return before;
}

static otf2_code call_back(const char *function, otf2_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    code = callback(callback_data, "tracemill", 0, function, code, format, arguments);
    va_end(arguments);
    return code;
}

otf2_code tmill__otf2_refuse(const char *function, otf2_code code) {
    if (callback) call_back(function, code, "%s", OTF2_Error_GetDescription(code));
    return code;
}
