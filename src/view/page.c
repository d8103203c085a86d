#include "view/page.h"

#include "base/file.h"

#include <ctype.h>

#define MODULE_PREFIX "tracemill/" /* a data: URL has no folder that "./" could be relative to */

const tmill__page_file *tmill__find_page_file(const char *name, size_t size) {
    for (const tmill__page_file *file = tmill__page_files; file->name; file++)
        if (strlen(file->name) == size && !memcmp(file->name, name, size)) return file;
    return NULL;
}

/* The file whose name starts at `text` and ends at a quote, or NULL. */
static const tmill__page_file *quoted_file(const char *text) {
    return tmill__find_page_file(text, strcspn(text, "\"'"));
}

static void add_module(tmill__buffer *out, const tmill__page_file *file) {
    tmill__buffer_format(out, "\"" MODULE_PREFIX "%s\":\"data:text/javascript;charset=utf-8,", file->name);
    for (const char *at = (const char *)file->bytes; *at; at++) {
        const unsigned char byte = (unsigned char)*at;
        if (byte == '.' && at[1] == '/' && quoted_file(at + 2))
            tmill__buffer_text(out, MODULE_PREFIX), at++;
        else if (byte < 0x80 && isprint(byte) && !strchr("\"#%<?\\", byte))
            tmill__buffer_byte(out, byte);
        else
            tmill__buffer_format(out, "%%%02x", byte);
    }
    tmill__buffer_byte(out, '"');
}

/* Without "<", nothing in the data can end its element or start another. */
static void add_scripts(tmill__buffer *out, const tmill__page_file *first, const tmill__buffer *json) {
    const char *separator = "";
    tmill__buffer_text(out, "<script type=\"application/json\" id=\"report-data\">");
    for (size_t i = 0; i < json->count; i++)
        tmill__buffer_add(out, json->at[i] == '<' ? "\\u003c" : json->at + i,
                          json->at[i] == '<' ? strlen("\\u003c") : 1);
    tmill__buffer_text(out, "</script>\n<script type=\"importmap\">{\"imports\":{");
    for (const tmill__page_file *file = tmill__page_files; file->name; file++) {
        if (!tmill__ends_with(file->name, ".js")) continue;
        tmill__buffer_text(out, separator);
        add_module(out, file);
        separator = ",\n";
    }
    tmill__buffer_format(out, "}}</script>\n<script type=\"module\">import \"" MODULE_PREFIX "%s\";", first->name);
}

/* The file that a tag names, if `text` starts with this much of the tag. */
static const tmill__page_file *file_of_tag(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) ? NULL : quoted_file(text + strlen(start));
}

void tmill__add_whole_page(tmill__buffer *out, const tmill__buffer *json) {
    const tmill__page_file *page = tmill__find_page_file("index.html", strlen("index.html"));
    for (const char *at = page ? (const char *)page->bytes : ""; *at; at++) {
        const tmill__page_file *style = file_of_tag(at, "<link rel=\"stylesheet\" href=\""),
                               *script = file_of_tag(at, "<script type=\"module\" src=\"");
        if (style) tmill__buffer_format(out, "<style>\n%s</style>", (const char *)style->bytes);
        if (script) add_scripts(out, script, json);
        if (style || script)
            at += strcspn(at, ">");
        else
            tmill__buffer_add(out, at, 1);
    }
}
