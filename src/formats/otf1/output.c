#include "formats/otf1/output.h"

#include "formats/common/writing.h"
#include "formats/otf1/otf1.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <zlib.h>

/* Its extension may be in capitals. One in lower case is replaced all the same, since it names the same streams. */
static const char *master_name(const otf1_destination *place) {
    const char *slash = strrchr(place->options->path, '/');
    return slash ? slash + 1 : place->options->path;
}

static tmill_status claim_files(otf1_destination *place, tmill_error *err) {
    tmill__path name;
    tmill_status status = tmill__make_path(name, err, "%s.otf", place->stem);
    if (status == TMILL_OK) status = tmill__stage_claim(&place->stage, name, err);
    if (status == TMILL_OK && strcmp(name, master_name(place)) != 0)
        status = tmill__stage_claim(&place->stage, master_name(place), err);
    if (status == TMILL_OK) status = tmill__make_path(name, err, "%s.thumb", place->stem);
    if (status == TMILL_OK) status = tmill__stage_claim(&place->stage, name, err);
    DIR *listing = status == TMILL_OK ? opendir(place->stage.folder) : NULL;
    if (!listing) return status;
    for (struct dirent *entry; status == TMILL_OK && (entry = readdir(listing));) {
        uint32_t stream = 0;
        unsigned form = 0;
        otf1_file file = OTF1_EVENTS;
        if (tmill__otf1_is_stream_file(entry->d_name, place->stem, &stream, &file, &form))
            status = tmill__stage_claim(&place->stage, entry->d_name, err);
    }
    closedir(listing);
    return status;
}

static bool list_input(const tmill__trace *trace, tmill__pool *files) {
    bool ok = tmill__remember_file(files, AT_FDCWD, trace->path);
    if (trace->format != &tmill__otf1 && trace->format != &tmill__otf1_to_merge) return ok;
    const otf1_archive *archive = trace->state;
    for (size_t i = 0; i < archive->streams.count; i++) {
        const otf1_stream *stream = &archive->streams.at[i];
        tmill__path path;
        for (otf1_file file = 0; ok && file < OTF1_FILES; file++)
            if (stream->present[file] && tmill__otf1_path(archive, stream, file, path, NULL) == TMILL_OK)
                ok = tmill__remember_file(files, AT_FDCWD, path);
    }
    return ok;
}

tmill_status tmill__otf1_claim_place(otf1_destination *place, const tmill__trace *trace,
                                     const tmill__write_options *options, tmill_error *err) {
    size_t ending = strlen(tmill__otf1.extension);
    tmill__path copy;
    *place = (otf1_destination){.options = options};
    const char *name = master_name(place);
    if (!tmill__ends_with(name, tmill__otf1.extension) || strlen(name) == ending)
        return tmill__fail(err, TMILL_ERR_ARGUMENT, options->path, TMILL_NO_OFFSET,
                           "a master file needs a name such as trace.otf");
    tmill_status status = tmill__refuse_input(trace, options->path, err);
    if (status == TMILL_OK) status = tmill__make_path(copy, err, "%s", options->path);
    if (status == TMILL_OK) status = tmill__make_path(place->stem, err, "%.*s", (int)(strlen(name) - ending), name);
    if (status == TMILL_OK) status = tmill__stage_open(&place->stage, dirname(copy), options->force, err);
    if (status == TMILL_OK) status = claim_files(place, err);
    return status == TMILL_OK ? tmill__refuse_shared_files(&place->stage, trace, list_input, err) : status;
}

tmill_status tmill__otf1_write_whole(const otf1_destination *place, const char *ending, tmill__buffer *bytes,
                                     tmill_error *err) {
    tmill__path name;
    if (!strcmp(ending, tmill__otf1.extension)) ending = master_name(place) + strlen(place->stem);
    tmill_status status = tmill__make_path(name, err, "%s%s", place->stem, ending);
    if (status == TMILL_OK) status = tmill__stage_write(&place->stage, name, bytes, err);
    free(bytes->at);
    *bytes = (tmill__buffer){0};
    return status;
}

void tmill__otf1_start_output(otf1_output *out, const otf1_destination *place, uint32_t stream, otf1_file file) {
    *out = (otf1_output){.lines.long_form = place->options->long_form, .place = place, .stream = stream, .file = file};
}

static tmill_status create(otf1_output *out, tmill_error *err) {
    int level = out->place->options->zlib_level;
    tmill__path name;
    tmill_status status = tmill__make_path(name, err, "%s.%" PRIx32 ".%s%s", out->place->stem, out->stream,
                                           tmill__otf1_endings[out->file], level ? ".z" : "");
    if (status == TMILL_OK) status = tmill__stage_create(&out->place->stage, name, &out->output, err);
    out->is_open = status == TMILL_OK;
    if (status != TMILL_OK || !level) return status;
    out->zlib = calloc(1, sizeof *out->zlib);
    return out->zlib && deflateInit(out->zlib, level) == Z_OK ? TMILL_OK : tmill__no_memory(err);
}

/* The format's library reads nothing from a finished stream, and finds its way by the marks of full flushes. */
static void pack(otf1_output *out) {
    enum { STEP = 64 << 10 };
    z_stream *z = out->zlib;
    z->next_in = (Bytef *)out->lines.text.at;
    z->avail_in = (uInt)out->lines.text.count;
    do {
        z->next_out = (Bytef *)tmill__buffer_room(&out->packed, STEP);
        if (!z->next_out) break;
        z->avail_out = STEP;
        (void)deflate(z, Z_FULL_FLUSH); /* it fails only if there is nothing to add */
        out->packed.count += STEP - z->avail_out;
    } while (!z->avail_out);
    out->packed.failed |= out->lines.text.failed;
    out->lines.text.count = 0;
}

tmill_status tmill__otf1_flush(otf1_output *out, tmill_error *err) {
    tmill_status status = out->is_open ? TMILL_OK : create(out, err);
    if (status != TMILL_OK) return status;
    if (out->zlib) pack(out);
    return tmill__output_write(&out->output, out->zlib ? &out->packed : &out->lines.text, err);
}

tmill_status tmill__otf1_end_output(otf1_output *out, tmill_status status, tmill_error *err) {
    bool due = out->lines.text.count || out->lines.text.failed;
    if (status == TMILL_OK && due) status = tmill__otf1_flush(out, err);
    tmill_status closed = out->is_open ? tmill__output_close(&out->output, status == TMILL_OK ? err : NULL) : TMILL_OK;
    if (out->zlib) deflateEnd(out->zlib);
    free(out->zlib);
    free(out->packed.at);
    free(out->lines.text.at);
    *out = (otf1_output){0};
    return status == TMILL_OK ? closed : status;
}
