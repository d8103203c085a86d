#include "tables/table_file.h"

enum {
    CSV_PIECE = 256 << 10, /* written while it is still in the cache */
    CSV_HELD = 32 << 20    /* the most that waits for its turn */
};

static tmill__parquet_options parquet_options(const tmill__encoder *encoder) {
    return (tmill__parquet_options){encoder->options->zstd, encoder->options->seconds};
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
    if (delivery->bytes.failed) return tmill__no_memory(err);
    if (!delivery->bytes.count) return TMILL_OK;
    tmill_status status = tmill__table_file_open(encoder, delivery, err);
    if (status != TMILL_OK) return status;
    if (!encoder->options->csv)
        tmill__parquet_add_group(&file->footer, &delivery->rows->schema, &encoder->texts->pool,
                                 parquet_options(encoder), &delivery->group, file->output->size);
    return tmill__output_write(file->output, &delivery->bytes, err);
}

static tmill_status encode_csv(tmill__encoder *encoder, tmill__delivery *delivery, const tmill__task *task,
                               tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (size_t row = 0; status == TMILL_OK && row < delivery->rows->count;) {
        row = tmill__csv_encode(&encoder->csv, delivery->rows, row, &encoder->texts->pool, encoder->options->seconds,
                                delivery->bytes.count + CSV_PIECE, &delivery->bytes);
        if (task && delivery->bytes.count >= CSV_HELD) status = tmill__task_wait_turn(task);
        if (status == TMILL_OK && (!task || tmill__task_has_turn(task))) status = write_encoded(encoder, delivery, err);
    }
    return status;
}

tmill_status tmill__deliver(tmill__encoder *encoder, tmill__delivery *deliveries, size_t count, const tmill__task *task,
                            tmill_error *err) {
    tmill_status status = TMILL_OK;
    for (tmill__delivery *next = deliveries; status == TMILL_OK && next < deliveries + count; next++) {
        if (next->rows->failed || encoder->texts->failed)
            status = tmill__no_memory(err);
        else if (encoder->options->csv)
            status = encode_csv(encoder, next, task, err);
        else if (next->rows->count)
            tmill__parquet_encode(&encoder->parquet, next->rows, &encoder->texts->pool, parquet_options(encoder),
                                  &next->group, &next->bytes);
        tmill__rows_clear(next->rows);
    }
    if (status == TMILL_OK && task) status = tmill__task_wait_turn(task);
    for (size_t i = 0; status == TMILL_OK && i < count; i++) status = write_encoded(encoder, &deliveries[i], err);
    return status;
}

tmill_status tmill__table_file_close(tmill__encoder *encoder, tmill__delivery *delivery, tmill_error *err) {
    tmill__table_file *file = delivery->file;
    if (!file->output) return TMILL_OK;
    if (!encoder->options->csv)
        tmill__parquet_end(&file->footer, &delivery->rows->schema, parquet_options(encoder), &delivery->bytes);
    tmill_status status = tmill__output_write(file->output, &delivery->bytes, err);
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
