#include "settings/file.h"

#include "base/buffer.h"

#include <stdio.h>

enum { LARGEST_FILE = 1 << 20 };

static char *trim(char *text) {
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    if (end - text < 2 || (*text != '"' && *text != '\'') || end[-1] != *text) return text;
    end[-1] = '\0';
    return text + 1;
}

static tmill_status split_lines(const char *path, char *text, tmill__take_line *take, void *context, tmill_error *err) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    tmill_status status = TMILL_OK;
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark))) text += strlen(byte_order_mark);
    /* No-break spaces come with text copied from a web page, and no message could show them. */
    for (char *space = text; (space = strstr(space, "\u00a0"));) space[0] = space[1] = ' ';
    for (unsigned number = 1; status == TMILL_OK && *text; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        text += *text == '\r';
        text += *text == '\n';
        line[strcspn(line, "#;\r\n")] = '\0';
        char *value = line, *key = trim(strsep(&value, "="));
        if (value)
            status = take(context, number, key, trim(value));
        else if (*key)
            status = tmill__fail(err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET,
                                 "line %u: expected KEY = VALUE, not \"%.100s\"", number, key);
    }
    return status;
}

tmill_status tmill__read_settings_file(const char *path, tmill__take_line *take, void *context, tmill_error *err) {
    FILE *file = fopen(path, "re"); /* it may be a pipe, or /dev/null */
    if (!file) return tmill__fail_system(err, path, "cannot open");
    char *text = calloc(LARGEST_FILE + 1, 1);
    size_t size = text ? fread(text, 1, LARGEST_FILE, file) : 0;
    tmill_status status = TMILL_OK;
    if (!text)
        status = tmill__no_memory(err);
    else if (ferror(file))
        status = tmill__fail_system(err, path, "cannot read");
    else if (strlen(text) < size)
        status = tmill__fail(err, TMILL_ERR_FORMAT, path, strlen(text),
                             "a zero byte, as in UTF-16; save the settings as UTF-8 text");
    else if (size == LARGEST_FILE)
        status = tmill__fail(err, TMILL_ERR_LIMIT, path, TMILL_NO_OFFSET, "1 MiB is too large for a file of settings");
    else
        status = split_lines(path, text, take, context, err);
    free(text);
    fclose(file);
    return status;
}
