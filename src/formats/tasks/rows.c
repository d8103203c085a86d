#include "formats/tasks/rows.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static size_t space_at(const char *text, size_t size) {
    if (size && (*text == ' ' || *text == '\t')) return 1;
    return size >= 2 && !memcmp(text, NO_BREAK_SPACE, 2) ? 2 : 0;
}

size_t tmill__csv_trim(const char **text, size_t size) {
    for (size_t space; (space = space_at(*text, size)); size -= space) *text += space;
    while (size && (space_at(*text + size - 1, 1) || (size >= 2 && space_at(*text + size - 2, 2) == 2)))
        size -= 2 - space_at(*text + size - 1, 1);
    return size;
}

static void on_field(void *bytes, size_t size, void *context) {
    tmill__csv_row *row = &((tmill__csv_reader *)context)->row;
    const char *text = bytes;
    size = tmill__csv_trim(&text, size);
    row->texts.failed |= !TMILL_PUSH(row->fields, (tmill__csv_field){row->texts.count, row->raw.count});
    tmill__buffer_add(&row->texts, text, size);
    tmill__buffer_byte(&row->texts, 0);
}

static void on_row(int ending, void *context) {
    tmill__csv_reader *reader = context;
    tmill__csv_row *row = &reader->row;
    if (row->texts.failed || row->raw.failed) reader->status = tmill__no_memory(reader->err);
    if (reader->status != TMILL_OK) return;
    while (row->fields.count && !*tmill__csv_field_text(row, row->fields.count - 1)) row->fields.count--;
    if (row->fields.count || row->raw.count > TMILL_LONGEST_ROW || memchr(row->raw.at, 0, row->raw.count))
        reader->status = reader->take(reader->context, row);
    row->fields.count = row->texts.count = row->raw.count = 0;
}

void tmill__csv_reader_start(tmill__csv_reader *reader, char separator, tmill__take_row *take, void *context,
                             tmill_error *err) {
    *reader = (tmill__csv_reader){.take = take, .context = context, .err = err};
    csv_init(&reader->parser, CSV_REPALL_NL);
    csv_set_delim(&reader->parser, (unsigned char)separator);
    csv_set_blk_size(&reader->parser, 1 << 16);
}

/* The parser gets the text up to each separator or line end, so that its callbacks know where they are. */
tmill_status tmill__csv_reader_feed(tmill__csv_reader *reader, const char *bytes, size_t size) {
    const char separator = (char)csv_get_delim(&reader->parser), *end = bytes + size;
    tmill__csv_row *row = &reader->row;
    for (const char *at = bytes; reader->status == TMILL_OK && at < end; bytes = at) {
        if (!row->raw.count) row->line = reader->lines + 1;
        if (!row->raw.count && end - at > 3 && !memcmp(at, BYTE_ORDER_MARK, 3)) bytes = at += 3;
        while (at + 1 < end && *at != separator && *at != '\n' && *at != '\r') at++;
        reader->lines += *at == '\r' || (*at == '\n' && (at > bytes || reader->last != '\r'));
        reader->last = *at++;
        size = (size_t)(at - bytes);
        tmill__buffer_add(&row->raw, bytes, size);
        if (csv_parse(&reader->parser, bytes, size, on_field, on_row, reader) != size)
            reader->status = tmill__no_memory(reader->err);
        if (row->raw.count > TMILL_LONGEST_ROW) on_row(0, reader);
    }
    return reader->status;
}

tmill_status tmill__csv_reader_end(tmill__csv_reader *reader, bool whole) {
    if (whole && reader->status == TMILL_OK) csv_fini(&reader->parser, on_field, on_row, reader);
    csv_free(&reader->parser);
    free(reader->row.fields.at);
    free(reader->row.texts.at);
    free(reader->row.raw.at);
    return reader->status;
}
