/* Rows on their way into a file that several tasks share.
 *
 * A full page of rows is encoded at once, while it is in the cache. The exception is a task whose location another
 * thread is waiting to go on with: it defers its pages, so that it can hand the location over sooner. Encoded pages
 * gather in a row group, which is written when the task has its turn. CSV needs no row group, and is written in pieces
 * as soon as the turn has come. */
#include "tables/table_file.h"
#include "engine/coverage.h"

#include <assert.h>

enum {
    GROUP_ROWS = 1 << 18,  /* a row group ends with its task, or with the page that reaches this */
    CSV_PIECE = 256 << 10, /* written while it is still in the cache */
    CSV_HELD = 32 << 20    /* the most that waits for its turn */
};

tmill__encoder tmill__encoder_make(const tmill__stage *stage, const tmill__table_options *options,
                                   const tmill__texts *texts) {
    return (tmill__encoder){.stage = stage,
                            .options = options,
                            .texts = texts,
                            .parquet = {.options = {options->zstd, options->seconds}, .texts = &texts->pool}};
}

tmill_status tmill__table_file_open(tmill__encoder *encoder, tmill__pending_pages *pending_pages, tmill_error *err) {
    tmill__table_file *file = pending_pages->file;
    tmill__path name;
    tmill__buffer head = {0};
    if (file->output) return TMILL_OK;
    tmill_status status =
        tmill__make_path(name, err, "%s%s", pending_pages->name, tmill__table_extension(encoder->options));
    if (status != TMILL_OK) return status;
    if (!(file->output = malloc(sizeof *file->output))) return tmill__no_memory(err);
    if (encoder->options->csv)
        tmill__csv_header(&pending_pages->rows->schema, &head);
    else
        tmill__buffer_text(&head, TMILL_PARQUET_MAGIC);
    status = tmill__stage_create(encoder->stage, name, file->output, err);
    if (status == TMILL_OK) status = tmill__output_write(file->output, &head, err);
    free(head.at);
    return status;
}

static tmill_status write_pieces(tmill__table_file *file, tmill__buffer *pieces, size_t count, tmill_error *err) {
    if (file->behind) return tmill__write_behind_add(file->behind, file->output, pieces, count, err);
    return tmill__output_write_pieces(file->output, pieces, count, err);
}

static tmill_status write_encoded(tmill__encoder *encoder, tmill__pending_pages *pending_pages, tmill_error *err) {
    tmill__table_file *file = pending_pages->file;
    if (pending_pages->text.failed) return tmill__no_memory(err);
    if (!pending_pages->text.count && !pending_pages->group.rows) return TMILL_OK;
    tmill_status status = tmill__table_file_open(encoder, pending_pages, err);
    if (status != TMILL_OK) return status;
    if (encoder->options->csv) return write_pieces(file, &pending_pages->text, 1, err);
    const tmill__schema *schema = &pending_pages->rows->schema;
    tmill__parquet_add_group(&file->footer, schema, &encoder->parquet, &pending_pages->group, file->output->size);
    return write_pieces(file, pending_pages->group.pieces, (size_t)2 * schema->count, err);
}

static tmill_status encode_page(tmill__encoder *encoder, tmill__pending_pages *pending_pages, tmill__rows *page,
                                const tmill__task *task, tmill_error *err) {
    tmill_status status = TMILL_OK;
    if (page->failed || encoder->texts->failed) return tmill__no_memory(err);
    if (page->count && !encoder->options->csv) tmill__parquet_add_rows(&encoder->parquet, &pending_pages->group, page);
    for (size_t row = 0; status == TMILL_OK && encoder->options->csv && row < page->count;) {
        row = tmill__csv_encode(&encoder->csv, page, row, &encoder->texts->pool, encoder->options->seconds,
                                pending_pages->text.count + CSV_PIECE, &pending_pages->text);
        if (task && pending_pages->text.count >= CSV_HELD) status = tmill__task_wait_turn(task);
        if (status == TMILL_OK && (!task || tmill__task_has_turn(task)))
            status = write_encoded(encoder, pending_pages, err);
    }
    if (encoder->csv.met_formula)
        tmill__warn(&encoder->texts->selection->trace->diagnostics, TMILL_WARN_FORMULA, 1, 0, 0, "%s", "");
    encoder->csv.met_formula = false;
    tmill__rows_clear(page);
    return status;
}

static tmill_status encode_pages(tmill__encoder *encoder, tmill__pending_pages *pending_pages, const tmill__task *task,
                                 tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < pending_pages->deferred; i++)
        status = encode_page(encoder, pending_pages, &pending_pages->pages.at[i], task, err);
    pending_pages->deferred = 0;
    return status == TMILL_OK ? encode_page(encoder, pending_pages, pending_pages->rows, task, err) : status;
}

/* Swaps the full page for an empty one that goes on with the same leading values. */
static bool defer_page(tmill__pending_pages *pending_pages) {
    tmill__rows full = *pending_pages->rows;
    if (pending_pages->deferred == pending_pages->pages.count &&
        !TMILL_PUSH(pending_pages->pages, (tmill__rows){.schema = full.schema}))
        return false;
    *pending_pages->rows = pending_pages->pages.at[pending_pages->deferred];
    pending_pages->pages.at[pending_pages->deferred++] = full;
    if (full.runs.count) tmill__rows_lead_all(pending_pages->rows, full.runs.at[full.runs.count - 1].values);
    return true;
}

tmill_status tmill__offer_rows(tmill__encoder *encoder, tmill__pending_pages *pending_pages, const tmill__task *task,
                               tmill_error *err) {
    if (pending_pages->rows->count < TMILL_PAGE_ROWS) return TMILL_OK;
    pending_pages->unwritten_rows += pending_pages->rows->count;
    if (pending_pages->unwritten_rows >= GROUP_ROWS)
        return tmill__write_pending_pages(encoder, pending_pages, 1, task, err);
    if (task && tmill__task_is_awaited(task)) return defer_page(pending_pages) ? TMILL_OK : tmill__no_memory(err);
    return encode_pages(encoder, pending_pages, task, err);
}

tmill_status tmill__write_pending_pages(tmill__encoder *encoder, tmill__pending_pages *pending_pages, size_t count,
                                        const tmill__task *task, tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (tmill__pending_pages *next = pending_pages; status == TMILL_OK && next < pending_pages + count; next++) {
        status = encode_pages(encoder, next, task, err);
        tmill__parquet_end_group(&encoder->parquet, &next->group, &next->rows->schema);
        next->unwritten_rows = 0;
    }
    if (status == TMILL_OK && task) status = tmill__task_wait_turn(task);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) status = write_encoded(encoder, &pending_pages[i], err);
    return status;
}

void tmill__pending_pages_free(tmill__pending_pages *pending_pages) {
    for (size_t i = 0; i < pending_pages->pages.count; i++) tmill__rows_free(&pending_pages->pages.at[i]);
    free(pending_pages->pages.at);
    free(pending_pages->text.at);
    tmill__row_group_free(&pending_pages->group);
}

tmill_status tmill__table_file_close(tmill__encoder *encoder, tmill__pending_pages *pending_pages, tmill_error *err) {
    tmill__table_file *file = pending_pages->file;
    assert(!pending_pages->deferred && !pending_pages->group.rows && !file->behind); /* all rows have been written */
    if (!file->output) return TMILL_OK;
    if (!encoder->options->csv) {
        tmill__buffer coverage = {0};
        tmill__describe_coverage(encoder->texts->selection, false, &coverage);
        tmill__parquet_end(&file->footer, &pending_pages->rows->schema, encoder->parquet.options, &coverage,
                           &pending_pages->text);
        free(coverage.at);
    }
    tmill_status status = tmill__output_write(file->output, &pending_pages->text, err);
    if (status == TMILL_OK) status = tmill__output_close(file->output, err);
    tmill__table_file_abandon(file);
    return status;
}

void tmill__table_file_abandon(tmill__table_file *file) {
    if (file->output) tmill__output_close(file->output, NULL);
    free(file->output);
    free(file->footer.groups.at);
    *file = (tmill__table_file){0};
}

void tmill__encoder_free(tmill__encoder *encoder) {
    tmill__parquet_encoder_free(&encoder->parquet);
    tmill__csv_free(&encoder->csv);
}
