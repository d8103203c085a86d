#include "tables/table_file.h"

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

tmill_status tmill__table_file_open(tmill__encoder *encoder, tmill__delivery *delivery, tmill_error *err) {
    tmill__table_file *file = delivery->file;
    tmill__path name;
    tmill__buffer head = {0};
    if (file->output) return TMILL_OK;
    tmill_status status = tmill__make_path(name, err, "%s%s", delivery->name, tmill__table_extension(encoder->options));
    if (status != TMILL_OK) return status;
    if (!(file->output = malloc(sizeof *file->output))) return tmill__no_memory(err);
    if (encoder->options->csv)
        tmill__csv_header(&delivery->rows->schema, &head);
    else
        tmill__buffer_text(&head, TMILL_PARQUET_MAGIC);
    status = tmill__stage_create(encoder->stage, name, file->output, err);
    if (status == TMILL_OK) status = tmill__output_write(file->output, &head, err);
    free(head.at);
    return status;
}

static tmill_status write_encoded(tmill__encoder *encoder, tmill__delivery *delivery, tmill_error *err) {
    tmill__table_file *file = delivery->file;
    if (delivery->text.failed) return tmill__no_memory(err);
    if (!delivery->text.count && !delivery->group.rows) return TMILL_OK;
    tmill_status status = tmill__table_file_open(encoder, delivery, err);
    if (status != TMILL_OK) return status;
    if (encoder->options->csv) return tmill__output_write(file->output, &delivery->text, err);
    const tmill__schema *schema = &delivery->rows->schema;
    tmill__parquet_add_group(&file->footer, schema, &encoder->parquet, &delivery->group, file->output->size);
    return tmill__output_write_pieces(file->output, delivery->group.pieces, (size_t)2 * schema->count, err);
}

static tmill_status encode_page(tmill__encoder *encoder, tmill__delivery *delivery, tmill__rows *page,
                                const tmill__task *task, tmill_error *err) {
    tmill_status status = TMILL_OK;
    if (page->failed || encoder->texts->failed) return tmill__no_memory(err);
    if (page->count && !encoder->options->csv) tmill__parquet_add_rows(&encoder->parquet, &delivery->group, page);
    for (size_t row = 0; status == TMILL_OK && encoder->options->csv && row < page->count;) {
        row = tmill__csv_encode(&encoder->csv, page, row, &encoder->texts->pool, encoder->options->seconds,
                                delivery->text.count + CSV_PIECE, &delivery->text);
        if (task && delivery->text.count >= CSV_HELD) status = tmill__task_wait_turn(task);
        if (status == TMILL_OK && (!task || tmill__task_has_turn(task))) status = write_encoded(encoder, delivery, err);
    }
    tmill__rows_clear(page);
    return status;
}

static tmill_status encode_pages(tmill__encoder *encoder, tmill__delivery *delivery, const tmill__task *task,
                                 tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < delivery->waiting; i++)
        status = encode_page(encoder, delivery, &delivery->pages.at[i], task, err);
    delivery->waiting = 0;
    return status == TMILL_OK ? encode_page(encoder, delivery, delivery->rows, task, err) : status;
}

/* Swaps the full page for an empty one that goes on with the same leading values. */
static bool put_off(tmill__delivery *delivery) {
    tmill__rows full = *delivery->rows;
    if (delivery->waiting == delivery->pages.count &&
        !TMILL_PUSH(delivery->pages, (tmill__rows){.schema = full.schema}))
        return false;
    *delivery->rows = delivery->pages.at[delivery->waiting];
    delivery->pages.at[delivery->waiting++] = full;
    if (full.runs.count) tmill__rows_lead_all(delivery->rows, full.runs.at[full.runs.count - 1].values);
    return true;
}

tmill_status tmill__offer_rows(tmill__encoder *encoder, tmill__delivery *delivery, const tmill__task *task,
                               tmill_error *err) {
    if (delivery->rows->count < TMILL_PAGE_ROWS) return TMILL_OK;
    delivery->unwritten_rows += delivery->rows->count;
    if (delivery->unwritten_rows >= GROUP_ROWS) return tmill__deliver(encoder, delivery, 1, task, err);
    if (task && tmill__task_is_awaited(task)) return put_off(delivery) ? TMILL_OK : tmill__no_memory(err);
    return encode_pages(encoder, delivery, task, err);
}

tmill_status tmill__deliver(tmill__encoder *encoder, tmill__delivery *deliveries, size_t count, const tmill__task *task,
                            tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (tmill__delivery *next = deliveries; status == TMILL_OK && next < deliveries + count; next++) {
        status = encode_pages(encoder, next, task, err);
        tmill__parquet_end_group(&encoder->parquet, &next->group, &next->rows->schema);
        next->unwritten_rows = 0;
    }
    if (status == TMILL_OK && task) status = tmill__task_wait_turn(task);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) status = write_encoded(encoder, &deliveries[i], err);
    return status;
}

void tmill__delivery_free(tmill__delivery *delivery) {
    for (size_t i = 0; i < delivery->pages.count; i++) tmill__rows_free(&delivery->pages.at[i]);
    free(delivery->pages.at);
    free(delivery->text.at);
    tmill__row_group_free(&delivery->group);
}

tmill_status tmill__table_file_close(tmill__encoder *encoder, tmill__delivery *delivery, tmill_error *err) {
    tmill__table_file *file = delivery->file;
    if (!file->output) return TMILL_OK;
    if (!encoder->options->csv)
        tmill__parquet_end(&file->footer, &delivery->rows->schema, encoder->parquet.options, &delivery->text);
    tmill_status status = tmill__output_write(file->output, &delivery->text, err);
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
