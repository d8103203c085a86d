#include "formats/otf2/write_chunks.h"

size_t tmill__chunk_size_for(size_t record) {
    for (size_t size = OTF2_MIN_CHUNK; size <= OTF2_MAX_CHUNK; size *= 2)
        if (OTF2_HEADER_SIZE + record + OTF2_TRAILER_SIZE <= size) return size;
    return 0;
}

tmill_status tmill__chunks_open(tmill__chunks *file, const tmill__stage *stage, const char *name, size_t size,
                                tmill_error *err) {
    file->bytes.count = 0;
    if (!tmill__buffer_room(&file->bytes, size)) return tmill__no_memory(err);
    file->bytes.count = OTF2_HEADER_SIZE;
    file->size = size;
    file->events = file->earlier = 0;
    tmill_status status = tmill__stage_create(stage, name, &file->output, err);
    file->is_open = status == TMILL_OK;
    return status;
}

static tmill_status write_chunk(tmill__chunks *file, tmill_error *err) {
    char *header = file->bytes.at;
    header[0] = OTF2_CHUNK_HEADER;
    header[1] = OTF2_LITTLE_ENDIAN;
    tmill__store_le64(header + 2, file->earlier + 1);
    tmill__store_le64(header + 10, file->events);
    file->earlier = file->events;
    return tmill__output_write(&file->output, &file->bytes, err);
}

tmill_status tmill__chunks_next(tmill__chunks *file, tmill_error *err) {
    memset(file->bytes.at + file->bytes.count, OTF2_END_OF_CHUNK, file->size - file->bytes.count);
    file->bytes.count = file->size;
    tmill_status status = write_chunk(file, err);
    file->bytes.count = OTF2_HEADER_SIZE;
    return status;
}

tmill_status tmill__chunks_close(tmill__chunks *file, tmill_error *err) {
    tmill__buffer_byte(&file->bytes, OTF2_END_OF_FILE);
    tmill__buffer_byte(&file->bytes, OTF2_END_OF_BUFFER);
    tmill_status status = write_chunk(file, err);
    if (status != TMILL_OK) return status;
    file->is_open = false;
    return tmill__output_close(&file->output, err);
}

void tmill__chunks_free(tmill__chunks *file) {
    if (file->is_open) tmill__output_close(&file->output, NULL);
    free(file->bytes.at);
}
