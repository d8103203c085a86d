/* Rows become text in blocks small enough to stay in the first-level cache, and in two passes.
 *
 * The first pass goes down each column and finds the start and size of every cell: numbers are printed, and texts point
 * at a copy that was quoted when it was first seen. Its loops see one type each, so they can use vectors. The second
 * pass joins the cells into lines. It copies a fixed number of bytes for a cell and then advances by the true size, so
 * that no branch depends on the length of a number or of a usual name; the next cell overwrites the excess. The leading
 * columns are the same for a whole run of rows, and are printed once for it. */
#include "tables/csv.h"

#include "base/cpu.h"
#include "tables/csv_numbers.h"

#include <assert.h>

enum {
    WIDE_COPY = 2 * TMILL_CSV_SLOT, /* the fixed copy in a column whose cells may be longer than a slot */
    MOST_BLOCK_BYTES = 1 << 20      /* a block that may have more text than this is made with fewer rows */
};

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
    free(csv->cells);
}

/* Spreadsheets may skip blanks first. A sign that stands alone or before a plain number starts no formula. */
bool tmill__is_formula(const char *text) {
    text += strspn(text, " \t\r\n");
    if (*text == '+' || *text == '-') return text[1 + strspn(text + 1, "0123456789.")] != '\0';
    return *text == '=' || *text == '@';
}

void tmill__csv_quote(tmill__buffer *out, const char *text) {
    tmill__buffer_text(out, tmill__is_formula(text) ? "\"'" : "\"");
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
        csv->met_formula |= tmill__is_formula(text);
        entry.size = csv->quoted.count - entry.start;
        if (!TMILL_PUSH(csv->texts, entry)) return false;
    }
    return tmill__buffer_room(&csv->quoted, WIDE_COPY) && !csv->quoted.failed;
}

/* Compilers split a memcpy() of this size in two even where one instruction can do it. */
TMILL_INLINE void copy_slot(char *out, const char *bytes) {
    typedef char slot __attribute__((vector_size(TMILL_CSV_SLOT), aligned(1), may_alias));
    *(slot *)out = *(const slot *)bytes;
}

/* Copies at least WIDE_COPY bytes. */
TMILL_INLINE void copy_wide(char *out, const char *bytes, size_t size) {
    copy_slot(out, bytes);
    copy_slot(out + TMILL_CSV_SLOT, bytes + TMILL_CSV_SLOT);
    if (TMILL_UNLIKELY(size > WIDE_COPY)) memcpy(out + WIDE_COPY, bytes + WIDE_COPY, size - WIDE_COPY);
}

/* Returns where the cell of a text starts. */
TMILL_INLINE const char *find_text(const tmill__csv *csv, uint64_t number, bool always_quoted, size_t *size) {
    const tmill__csv_text *text = &csv->texts.at[number];
    size_t trim = text->bare && !always_quoted;
    *size = text->size - 2 * trim;
    return csv->quoted.at + text->start + trim;
}

/* Fills the cells of a column of texts, and returns a size that none exceeds. */
static size_t find_texts(const tmill__csv *csv, tmill__csv_cells *restrict cells, bool always_quoted,
                         const uint64_t *values, const uint8_t *nulls, size_t count) {
    size_t bits_of_sizes = 0;
    for (size_t row = 0; row < count; row++) {
        size_t size = 0;
        cells->starts[row] = nulls && nulls[row] ? csv->quoted.at : find_text(csv, values[row], always_quoted, &size);
        cells->sizes[row] = size;
        bits_of_sizes |= size;
    }
    return bits_of_sizes;
}

static tmill__column_type printed_type(const tmill__column *column, bool seconds) {
    return column->type == TMILL_COLUMN_TIME && !seconds ? TMILL_COLUMN_INT : column->type;
}

static bool print_prefix(tmill__csv *csv, const tmill__rows *rows, size_t run, bool seconds) {
    csv->prefix.count = 0;
    for (unsigned i = 0; i < rows->schema.leading; i++) {
        const tmill__column *column = &rows->schema.columns[i];
        uint64_t value = rows->runs.at[run].values[i];
        char number[TMILL_REAL_ROOM];
        const char *start = number;
        size_t size = 0;
        if (column->type == TMILL_COLUMN_TEXT)
            start = find_text(csv, value, column->quoted, &size);
        else
            size = (size_t)(tmill__csv_put_number(number, printed_type(column, seconds), value) - number);
        tmill__buffer_add(&csv->prefix, start, size);
        tmill__buffer_byte(&csv->prefix, ',');
    }
    return tmill__buffer_room(&csv->prefix, WIDE_COPY) && !csv->prefix.failed;
}

/* What the first pass tells the second. */
typedef struct {
    size_t rows;
    size_t most_bytes;
    unsigned columns; /* after the leading ones */
    unsigned wide;    /* a bit for each column that needs copy_wide() */
} block;

static block find_cells(tmill__csv *csv, const tmill__rows *rows, size_t first, size_t count, bool seconds) {
    block found = {.rows = count, .most_bytes = count * (csv->prefix.count + rows->schema.count)};
    for (unsigned i = rows->schema.leading; i < rows->schema.count; i++, found.columns++) {
        const tmill__column *column = &rows->schema.columns[i];
        const uint64_t *values = rows->values[i] + first;
        const uint8_t *marks = rows->nulls[i] || column->type == TMILL_COLUMN_MIXED ? rows->marks[i] + first : NULL;
        tmill__csv_cells *cells = &csv->cells[found.columns];
        size_t longest =
            column->type == TMILL_COLUMN_TEXT
                ? find_texts(csv, cells, column->quoted, values, marks, count)
                : tmill__csv_print_numbers(cells, printed_type(column, seconds), values, marks, count, csv->vectors);
        found.most_bytes += count * longest;
        found.wide |= (unsigned)(longest > TMILL_CSV_SLOT) << found.columns;
    }
    return found;
}

/* Writes the block's lines at `*end`, which it advances. The loop over the columns is unrolled so that each column has
 * branches of its own, which then go the same way in every row. */
TMILL_INLINE void join_cells_inline(const tmill__csv *csv, block found, char **end) {
    const tmill__csv_cells *cells = csv->cells;
    const char *prefix = csv->prefix.at;
    const size_t prefix_size = csv->prefix.count;
    char *out = *end;
    for (size_t row = 0; row < found.rows; row++) {
        if (prefix_size > TMILL_CSV_SLOT)
            copy_wide(out, prefix, prefix_size);
        else
            copy_slot(out, prefix);
        out += prefix_size;
#pragma GCC unroll 12
        for (unsigned i = 0; i < TMILL_MAX_COLUMNS; i++) {
            if (i == found.columns) break;
            const char *start = cells[i].starts[row];
            size_t size = cells[i].sizes[row];
            if (found.wide >> i & 1)
                copy_wide(out, start, size);
            else
                copy_slot(out, start);
            out[size] = ',';
            out += size + 1;
        }
        out[-1] = '\n';
    }
    *end = out;
}
TMILL_TWINS(join_cells, join_cells_inline, (const tmill__csv *csv, block found, char **end), (csv, found, end))

/* Appends a block of at most `count` rows of one run, and returns how many it had. */
static size_t encode_block(tmill__csv *csv, const tmill__rows *rows, size_t first, size_t count, bool seconds,
                           tmill__buffer *out) {
    block found = find_cells(csv, rows, first, count, seconds);
    while (found.most_bytes > MOST_BLOCK_BYTES && found.rows > 1)
        found = find_cells(csv, rows, first, found.rows / 2, seconds);
    char *const start = tmill__buffer_room(out, found.most_bytes + WIDE_COPY), *end = start;
    if (!start) return 0;
    join_cells(csv->vectors, csv, found, &end);
    assert((size_t)(end - start) <= found.most_bytes);
    out->count += (size_t)(end - start);
    return found.rows;
}

size_t tmill__csv_encode(tmill__csv *csv, const tmill__rows *rows, size_t first, const tmill__pool *texts, bool seconds,
                         size_t enough, tmill__buffer *out) {
    assert(rows->schema.leading < rows->schema.count && rows->schema.count <= TMILL_MAX_COLUMNS);
    if (!csv->cells) {
        csv->cells = malloc(TMILL_MAX_COLUMNS * sizeof *csv->cells);
        csv->vectors = tmill__csv_has_vectors();
    }
    out->failed |= !csv->cells || !quote_new_texts(csv, texts);
    for (size_t run = 0; first < rows->count && out->count < enough && !out->failed; run++) {
        size_t end = tmill__run_end(rows, run);
        if (end <= first) continue;
        out->failed |= !print_prefix(csv, rows, run, seconds);
        while (first < end && out->count < enough && !out->failed)
            first += encode_block(csv, rows, first, TMILL_MIN(end - first, TMILL_CSV_BLOCK), seconds, out);
    }
    return out->failed ? rows->count : first;
}
