#include "tables/arrow.h"

#include "engine/coverage.h"

#include <fnmatch.h>

/* A consumer may move any child out of its parent, so each schema and array owns its own memory. */
typedef struct {
    tmill__buffer metadata;
    struct ArrowSchema *pointers[TMILL_MAX_COLUMNS], inner[]; /* the children, or the dictionary */
} schema_parts;

typedef struct {
    void *buffers[3];
    struct ArrowArray *pointers[TMILL_MAX_COLUMNS], inner[];
} array_parts;

enum { VALIDITY, VALUES, BYTES };

void tmill__arrow_encoder_free(tmill__arrow_encoder *encoder) {
    free(encoder->codes.at);
    free(encoder->used.at);
}

static void release_schema(struct ArrowSchema *schema) {
    schema_parts *parts = schema->private_data;
    for (int64_t i = 0; i < schema->n_children + (schema->dictionary != NULL); i++)
        if (parts->inner[i].release) parts->inner[i].release(&parts->inner[i]);
    free(parts->metadata.at);
    free(parts);
    schema->release = NULL;
}

static bool start_schema(struct ArrowSchema *out, const char *format, const char *name, unsigned children, bool coded) {
    schema_parts *parts = calloc(1, sizeof *parts + (children + coded) * sizeof *out);
    *out = (struct ArrowSchema){.format = format, .name = name, .n_children = children, .private_data = parts};
    if (!parts) return false;
    for (unsigned i = 0; i < children; i++) parts->pointers[i] = &parts->inner[i];
    out->children = parts->pointers;
    out->dictionary = coded ? parts->inner : NULL;
    out->release = release_schema;
    return true;
}

/* Arrow's metadata is the number of pairs, and then each key and value after its size. Numbers are native int32. */
static bool add_coverage(struct ArrowSchema *schema, const tmill__buffer *coverage) {
    tmill__buffer *metadata = &((schema_parts *)schema->private_data)->metadata;
    const int32_t head[] = {1, sizeof TMILL_COVERAGE_KEY - 1}, size = (int32_t)coverage->count;
    tmill__buffer_add(metadata, head, sizeof head);
    tmill__buffer_text(metadata, TMILL_COVERAGE_KEY);
    tmill__buffer_add(metadata, &size, sizeof size);
    tmill__buffer_add(metadata, coverage->at, coverage->count);
    schema->metadata = metadata->at;
    return !metadata->failed;
}

bool tmill__arrow_schema(const tmill__schema *schema, const tmill__buffer *coverage, struct ArrowSchema *out) {
    static const char *const formats[] = {
        [TMILL_COLUMN_INT] = "l",  [TMILL_COLUMN_UINT] = "L",  [TMILL_COLUMN_TIME] = "l",
        [TMILL_COLUMN_REAL] = "g", [TMILL_COLUMN_FIXED] = "g", [TMILL_COLUMN_TEXT] = "i"};
    bool ok = start_schema(out, "+s", "", schema->count, false) && (!coverage->count || add_coverage(out, coverage));
    for (unsigned i = 0; ok && i < schema->count; i++) {
        const tmill__column *column = &schema->columns[i];
        struct ArrowSchema *field = out->children[i];
        ok = start_schema(field, formats[column->type], column->name, 0, column->type == TMILL_COLUMN_TEXT) &&
             (!field->dictionary || start_schema(field->dictionary, "u", "", 0, false));
        field->flags = column->nullable ? ARROW_FLAG_NULLABLE : 0;
    }
    if (!ok && out->release) out->release(out);
    return ok;
}

static void release_array(struct ArrowArray *array) {
    array_parts *parts = array->private_data;
    for (int64_t i = 0; i < array->n_children + (array->dictionary != NULL); i++)
        if (parts->inner[i].release) parts->inner[i].release(&parts->inner[i]);
    for (size_t i = 0; i < TMILL_COUNT(parts->buffers); i++) free(parts->buffers[i]);
    free(parts);
    array->release = NULL;
}

static bool start_array(struct ArrowArray *out, size_t length, int buffers, unsigned children, bool coded) {
    array_parts *parts = calloc(1, sizeof *parts + (children + coded) * sizeof *out);
    *out = (struct ArrowArray){
        .length = (int64_t)length, .n_buffers = buffers, .n_children = children, .private_data = parts};
    if (!parts) return false;
    for (unsigned i = 0; i < children; i++) parts->pointers[i] = &parts->inner[i];
    out->buffers = (const void **)parts->buffers;
    out->children = parts->pointers;
    out->dictionary = coded ? parts->inner : NULL;
    out->release = release_array;
    return true;
}

static void *add_buffer(struct ArrowArray *array, unsigned which, size_t size) {
    return ((array_parts *)array->private_data)->buffers[which] = malloc(size + 1);
}

static bool add_validity(struct ArrowArray *array, const uint8_t *marks, size_t count) {
    uint8_t *bits = add_buffer(array, VALIDITY, count / 8 + 1);
    if (!bits) return false;
    memset(bits, 0, count / 8 + 1);
    for (size_t row = 0; row < count; row++) bits[row / 8] |= (uint8_t)(!marks[row] << row % 8);
    return true;
}

/* The place of a null is 0, whatever the rows hold there. */
static bool add_numbers(struct ArrowArray *array, const tmill__rows *rows, unsigned column) {
    uint64_t *values = add_buffer(array, VALUES, rows->count * sizeof *values);
    if (!values) return false;
    for (size_t run = 0; column < rows->schema.leading && run < rows->runs.count; run++) {
        const uint64_t value = rows->runs.at[run].values[column];
        for (size_t row = rows->runs.at[run].first, end = tmill__run_end(rows, run); row < end; row++)
            values[row] = value;
    }
    if (column >= rows->schema.leading) memcpy(values, rows->values[column], rows->count * sizeof *values);
    for (size_t row = 0; rows->nulls[column] && row < rows->count; row++)
        if (rows->marks[column][row]) values[row] = 0;
    return true;
}

static inline uint32_t code_of(tmill__arrow_encoder *self, uint64_t text) {
    if (TMILL_UNLIKELY(!self->codes.at[text])) {
        self->used.at[self->used.count++] = (uint32_t)text;
        self->codes.at[text] = (uint32_t)self->used.count;
    }
    return self->codes.at[text] - 1;
}

static bool add_dictionary(const tmill__arrow_encoder *self, const tmill__pool *texts, struct ArrowArray *out) {
    size_t size = 0;
    for (size_t i = 0; i < self->used.count; i++) size += tmill__pool_size(texts, self->used.at[i]);
    if (size > INT32_MAX || !start_array(out, self->used.count, 3, 0, false)) return false;
    int32_t *offsets = add_buffer(out, VALUES, (self->used.count + 1) * sizeof *offsets);
    char *bytes = add_buffer(out, BYTES, size);
    if (!offsets || !bytes) return false;
    offsets[0] = 0;
    for (size_t i = 0; i < self->used.count; i++) {
        size = tmill__pool_size(texts, self->used.at[i]);
        memcpy(bytes + offsets[i], tmill__pool_text(texts, self->used.at[i]), size);
        offsets[i + 1] = offsets[i] + (int32_t)size;
    }
    return true;
}

static bool add_texts(tmill__arrow_encoder *self, struct ArrowArray *array, const tmill__rows *rows, unsigned column,
                      const tmill__pool *texts) {
    const size_t known = (size_t)tmill__pool_count(texts) + 1, count = rows->count;
    uint32_t *codes = add_buffer(array, VALUES, count * sizeof *codes);
    if (!codes || !TMILL_EXTEND(self->codes, known) || !TMILL_RESERVE(self->used, known)) return false;
    if (column < rows->schema.leading) {
        for (size_t run = 0; run < rows->runs.count && rows->runs.at[run].first < count; run++) {
            const uint32_t code = code_of(self, rows->runs.at[run].values[column]);
            for (size_t row = rows->runs.at[run].first, end = tmill__run_end(rows, run); row < end; row++)
                codes[row] = code;
        }
    } else {
        const uint8_t *nulls = rows->nulls[column] ? rows->marks[column] : NULL;
        const uint64_t *values = rows->values[column];
        for (size_t row = 0; row < count; row++) codes[row] = nulls && nulls[row] ? 0 : code_of(self, values[row]);
    }
    bool ok = add_dictionary(self, texts, array->dictionary);
    while (self->used.count) self->codes.at[self->used.at[--self->used.count]] = 0;
    return ok;
}

bool tmill__arrow_batch(tmill__arrow_encoder *encoder, const tmill__rows *rows, const tmill__pool *texts,
                        struct ArrowArray *out) {
    bool ok = start_array(out, rows->count, 1, rows->schema.count, false);
    for (unsigned i = 0; ok && i < rows->schema.count; i++) {
        struct ArrowArray *array = out->children[i];
        bool is_text = rows->schema.columns[i].type == TMILL_COLUMN_TEXT;
        ok = start_array(array, rows->count, 2, 0, is_text) &&
             (!rows->nulls[i] || add_validity(array, rows->marks[i], rows->count)) &&
             (is_text ? add_texts(encoder, array, rows, i, texts) : add_numbers(array, rows, i));
        array->null_count = (int64_t)rows->nulls[i];
    }
    if (!ok && out->release) out->release(out);
    return ok;
}

static void *buffer_of(const struct ArrowArray *array, unsigned which) {
    return ((array_parts *)array->private_data)->buffers[which];
}

static bool is_valid(const uint8_t *bits, size_t row) { return !bits || bits[row / 8] >> row % 8 & 1; }

/* `rows` rise, so each value moves only towards the start. */
static void keep_rows(struct ArrowArray *array, const uint32_t *rows, size_t count) {
    const size_t width = array->dictionary ? sizeof(uint32_t) : sizeof(uint64_t);
    char *values = buffer_of(array, VALUES);
    uint8_t *bits = buffer_of(array, VALIDITY);
    array->length = (int64_t)count;
    array->null_count = 0;
    for (size_t i = 0; i < count; i++) {
        const bool valid = is_valid(bits, rows[i]);
        memmove(values + i * width, values + rows[i] * width, width);
        if (bits) bits[i / 8] = (uint8_t)((bits[i / 8] & ~(1U << i % 8)) | (unsigned)valid << i % 8);
        array->null_count += !valid;
    }
}

bool tmill__arrow_keep_matching(struct ArrowArray *batch, unsigned column, const tmill__pool *patterns) {
    const struct ArrowArray *texts = batch->children[column], *dictionary = texts->dictionary;
    const int32_t *offsets = buffer_of(dictionary, VALUES);
    const uint32_t *codes = buffer_of(texts, VALUES);
    bool *matches = calloc((size_t)dictionary->length + 1, sizeof *matches);
    uint32_t *rows = calloc((size_t)batch->length + 1, sizeof *rows);
    bool ok = matches && rows;
    for (int64_t code = 0; ok && code < dictionary->length; code++) {
        char *text = strndup((const char *)buffer_of(dictionary, BYTES) + offsets[code],
                             (size_t)(offsets[code + 1] - offsets[code]));
        ok = text != NULL;
        for (uint32_t i = 0; ok && !matches[code] && i < tmill__pool_count(patterns); i++)
            matches[code] =
                !strcmp(tmill__pool_text(patterns, i), text) || !fnmatch(tmill__pool_text(patterns, i), text, 0);
        free(text);
    }
    size_t count = 0;
    for (uint32_t row = 0; ok && row < batch->length; row++)
        if (is_valid(buffer_of(texts, VALIDITY), row) && matches[codes[row]]) rows[count++] = row;
    for (int64_t i = 0; ok && i < batch->n_children; i++) keep_rows(batch->children[i], rows, count);
    if (ok) batch->length = (int64_t)count;
    free(matches);
    free(rows);
    return ok;
}
