#include "tables/csv.h"

#include "base/digits.h"

enum { SHORT = 64 }; /* up to this much is copied at a fixed size, which is faster than an exact copy */

void tmill__csv_header(const tmill__schema *schema, tmill__buffer *out) {
    for (unsigned i = 0; i < schema->count; i++) {
        tmill__buffer_text(out, schema->columns[i].title ? schema->columns[i].title : schema->columns[i].name);
        tmill__buffer_byte(out, i + 1 < schema->count ? ',' : '\n');
    }
}

void tmill__csv_free(tmill__csv *csv) {
    free(csv->texts.at);
    free(csv->quoted.at);
    free(csv->prefix.at);
}

void tmill__csv_quote(tmill__buffer *out, const char *text) {
    tmill__buffer_byte(out, '"');
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        tmill__buffer_add(out, text, (size_t)(quote - text) + 1);
        tmill__buffer_byte(out, '"');
    }
    tmill__buffer_text(out, text);
    tmill__buffer_byte(out, '"');
}

static bool quote_new_texts(tmill__csv *csv, const tmill__pool *texts) {
    while (csv->texts.count < tmill__pool_count(texts)) {
        const char *text = tmill__pool_text(texts, (uint32_t)csv->texts.count);
        tmill__csv_text entry = {.start = csv->quoted.count, .bare = *text && !strpbrk(text, "\",\r\n")};
        tmill__csv_quote(&csv->quoted, text);
        entry.size = csv->quoted.count - entry.start;
        if (!TMILL_PUSH(csv->texts, entry)) return false;
    }
    return tmill__buffer_room(&csv->quoted, SHORT) && !csv->quoted.failed;
}

TMILL_INLINE char *put_bytes(char *out, const char *bytes, size_t size) {
    if (TMILL_LIKELY(size <= SHORT))
        memcpy(out, bytes, SHORT);
    else
        memcpy(out, bytes, size);
    return out + size;
}

TMILL_INLINE char *put_cell(char *out, const tmill__csv *csv, tmill__column_type type, bool quoted, uint64_t value) {
    if (type == TMILL_COLUMN_TIME) return tmill__put_seconds(out, (int64_t)value);
    if (type == TMILL_COLUMN_INT) return tmill__put_signed(out, (int64_t)value);
    if (type == TMILL_COLUMN_FIXED) return tmill__put_fixed(out, tmill__real(value));
    if (type == TMILL_COLUMN_UINT) return tmill__put_unsigned(out, value);
    if (type == TMILL_COLUMN_REAL) return tmill__put_real(out, tmill__real(value));
    const tmill__csv_text *text = &csv->texts.at[value];
    size_t trim = text->bare && !quoted;
    return put_bytes(out, csv->quoted.at + text->start + trim, text->size - 2 * trim);
}

static size_t text_size(const tmill__csv *csv, tmill__column_type type, uint64_t value) {
    return type == TMILL_COLUMN_TEXT ? csv->texts.at[value].size : 0;
}

static void spell_prefix(tmill__csv *csv, const tmill__rows *rows, size_t run) {
    csv->prefix.count = 0;
    for (unsigned i = 0; i < rows->schema.leading; i++) {
        const tmill__column *column = &rows->schema.columns[i];
        uint64_t value = rows->runs.at[run].values[i];
        char *room = tmill__buffer_room(&csv->prefix, text_size(csv, column->type, value) + TMILL_REAL_ROOM);
        if (room) csv->prefix.count += (size_t)(put_cell(room, csv, column->type, column->quoted, value) - room);
        tmill__buffer_byte(&csv->prefix, ',');
    }
    tmill__buffer_room(&csv->prefix, SHORT);
}

typedef struct {
    const uint64_t *values;
    const uint8_t *marks; /* NULL if there is nothing to look at */
    tmill__column_type type;
    bool quoted;
} source;

static size_t encode_run(const tmill__csv *csv, const source *sources, unsigned count, size_t row, size_t end,
                         size_t enough, tmill__buffer *buffer) {
    /* No cell is longer than all texts together, and that bound is only worked out exactly when it is large. */
    const size_t fixed = csv->prefix.count + SHORT + (size_t)count * TMILL_REAL_ROOM, all_texts = csv->quoted.count;
    const tmill__csv local = *csv;
    while (row < end && buffer->count < enough) {
        size_t bound = fixed + count * all_texts, some = enough - buffer->count;
        if (all_texts > (1 << 20)) {
            bound = fixed;
            some = 1;
            for (unsigned i = 0; i < count; i++)
                if (!sources[i].marks || !sources[i].marks[row])
                    bound += text_size(csv, sources[i].type, sources[i].values[row]);
        }
        char *const start = tmill__buffer_room(buffer, bound + some), *out = start;
        if (!start) return end;
        for (const char *const stop = start + some; row < end && out < stop; row++) {
            out = put_bytes(out, local.prefix.at, local.prefix.count);
            for (const source *column = sources; column < sources + count; column++) {
                if (TMILL_LIKELY(!column->marks) || (column->type != TMILL_COLUMN_MIXED && !column->marks[row]))
                    out = put_cell(out, &local, column->type, column->quoted, column->values[row]);
                else if (column->type == TMILL_COLUMN_MIXED)
                    out = put_cell(out, &local, column->marks[row], false, column->values[row]);
                *out++ = ',';
            }
            out[-1] = '\n';
        }
        buffer->count += (size_t)(out - start);
    }
    return row;
}

size_t tmill__csv_encode(tmill__csv *csv, const tmill__rows *rows, size_t first, const tmill__pool *texts, bool seconds,
                         size_t enough, tmill__buffer *out) {
    source sources[TMILL_MAX_COLUMNS];
    unsigned count = 0;
    for (unsigned i = rows->schema.leading; i < rows->schema.count; i++) {
        const tmill__column *column = &rows->schema.columns[i];
        bool marked = rows->nulls[i] || column->type == TMILL_COLUMN_MIXED;
        tmill__column_type type = column->type == TMILL_COLUMN_TIME && !seconds ? TMILL_COLUMN_INT : column->type;
        sources[count++] = (source){rows->values[i], marked ? rows->marks[i] : NULL, type, column->quoted};
    }
    out->failed |= !quote_new_texts(csv, texts);
    for (size_t run = 0; first < rows->count && out->count < enough && !out->failed; run++) {
        size_t end = tmill__run_end(rows, run);
        if (end <= first) continue;
        spell_prefix(csv, rows, run);
        out->failed |= csv->prefix.failed;
        if (!out->failed) first = encode_run(csv, sources, count, first, end, enough, out);
    }
    return out->failed ? rows->count : first;
}
