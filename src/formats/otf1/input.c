/* Reads a file through a window that holds whole lines, inflating it on the way if it is compressed. In a timed file,
 * lines that set the time and the process stand between the records. otf1_next() in input.h parses the common lines;
 * this file has the general parser, which also reports damage and finds where to go on after it. */
#include "formats/otf1/input.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

enum { DAMAGE_LISTED = 100, FLUSH_MARK = 0x0000ffff };

#define BARE_RETURNS "lines end in a carriage return alone; save the file with LF or CRLF"

typedef struct otf1_inflater {
    z_stream z;
    int result;
    uint32_t last_bytes; /* of the file so far */
    Bytef packed[16 << 10];
} otf1_inflater;

static void path_of(const otf1_input *in, tmill__path path) {
    if (in->file == OTF1_FILES)
        memcpy(path, in->archive->trace->path, sizeof(tmill__path));
    else
        (void)tmill__otf1_path(in->archive, &in->archive->streams.at[in->stream], in->file, path, NULL);
}

static tmill__stamp *stamp_of(const otf1_input *in) { return &in->archive->streams.at[in->stream].stamps[in->file]; }

static void close_file(otf1_input *in) {
    if (in->is_open) close(in->fd);
    in->is_open = false;
}

static void release(otf1_input *in) {
    close_file(in);
    if (in->inflater) inflateEnd(&in->inflater->z);
    free(in->inflater);
    in->inflater = NULL;
}

void tmill__otf1_close_input(otf1_input *in) {
    release(in);
    free(in->window.at);
    *in = (otf1_input){0};
}

static void start(otf1_input *in, otf1_archive *archive, uint32_t stream, otf1_file file, size_t window) {
    const otf1_stream *about = &archive->streams.at[stream];
    release(in);
    in->window.count = 0;
    *in = (otf1_input){.careful = true,
                       .renames = about->has_new_ids,
                       .archive = archive,
                       .stream = stream,
                       .file = file,
                       .window = in->window,
                       .step = window,
                       .member = about->first};
    in->has_process = about->count == 1;
    if (in->has_process) in->process = archive->members.at[about->first].process;
}

tmill_status tmill__otf1_open_file(otf1_input *in, otf1_archive *archive, uint32_t stream, otf1_file file,
                                   size_t window, tmill_error *err) {
    const otf1_stream *about = &archive->streams.at[stream];
    unsigned form = file == OTF1_FILES ? OTF1_PLAIN : about->present[file];
    tmill__path path;
    start(in, archive, stream, file, window);
    in->ended = true;
    if (!form && (file != OTF1_EVENTS || !about->count)) return TMILL_OK;
    path_of(in, path);
    tmill_status status = tmill__open_input(path, stamp_of(in), &in->fd, &in->size, err);
    if (status == TMILL_ERR_DAMAGED && file == OTF1_FILES) return TMILL_ERR_FORMAT; /* nothing to salvage */
    if (status != TMILL_OK) return tmill__salvage(archive->trace, status, err);
    in->is_open = true;
    in->ended = !in->size;
    if (window < OTF1_WINDOW) close_file(in);
    if (!in->size && file == OTF1_EVENTS)
        return tmill__salvage(archive->trace, tmill__fail(err, TMILL_ERR_DAMAGED, path, 0, "the file is empty"), err);
    if (form != OTF1_PACKED) return TMILL_OK;
    in->inflater = calloc(1, sizeof *in->inflater);
    return in->inflater && inflateInit(&in->inflater->z) == Z_OK ? TMILL_OK : tmill__no_memory(err);
}

tmill_status tmill__otf1_open_member(otf1_input *in, otf1_archive *archive, uint32_t member, otf1_file file,
                                     size_t window, tmill_error *err) {
    const otf1_member *own = &archive->members.at[member];
    const otf1_stream *stream = &archive->streams.at[own->stream];
    if (stream->count == 1 && (stream->present[file] != OTF1_PACKED || window > OTF1_LEAN_WINDOW))
        return tmill__otf1_open_file(in, archive, own->stream, file, window, err);
    start(in, archive, own->stream, file, window);
    in->part = &own->parts[file];
    in->member = member;
    in->process = own->process;
    in->has_process = true;
    in->renames = false; /* splitting does that */
    return tmill__otf1_split(archive, own->stream, file, err);
}

double tmill__otf1_progress(const otf1_input *in) {
    double within = in->size ? (double)in->offset / (double)in->size : 1;
    return in->part && in->extent ? ((double)in->extent - 1 + within) / (double)in->part->count : within;
}

tmill_status tmill__otf1_damage(otf1_input *in, const char *line, const char *why, tmill_error *err) {
    tmill__path path;
    uint64_t offset = in->passed + (line ? (uint64_t)(line - in->window.at) : 0);
    in->gap = true;
    if (++in->damaged > DAMAGE_LISTED) return TMILL_OK;
    const char *cr = line ? memchr(line, '\r', (size_t)(in->at - line)) : NULL;
    if (cr && *otf1_skip_blanks(cr) != '\n') why = BARE_RETURNS;
    path_of(in, path);
    tmill__set_error(err, path, in->inflater ? in->inflater->z.total_in : offset, "line %" PRIu64 ": %s%s", in->line,
                     why, in->damaged == DAMAGE_LISTED ? "; later damage in this file is not listed" : "");
    return tmill__salvage(in->archive->trace, TMILL_ERR_DAMAGED, err);
}

/* Reads up to *size bytes as they are stored. *size comes back as 0 only at the end of the file. */
static tmill_status read_stored(otf1_input *in, void *out, size_t *size, tmill_error *err) {
    tmill__path path;
    tmill_status status = tmill__check_cancel(in->archive->trace->cancel, err);
    if (status != TMILL_OK) return status;
    if (in->part && in->offset == in->size && in->extent < in->part->count) {
        in->offset = 0;
        in->size = in->part->at[in->extent++].size;
    }
    *size = TMILL_MIN(*size, in->size - in->offset);
    if (!*size) return TMILL_OK;
    uint64_t offset = in->offset;
    in->offset += *size;
    if (in->part)
        return tmill__spool_read(&in->archive->spool, out, *size, in->part->at[in->extent - 1].offset + offset, err);
    path_of(in, path);
    if (!in->is_open) status = tmill__open_input(path, stamp_of(in), &in->fd, NULL, err);
    in->is_open = status == TMILL_OK;
    if (status == TMILL_OK) status = tmill__read_input(in->fd, path, *stamp_of(in), out, *size, offset, err);
    if (in->step < OTF1_WINDOW) close_file(in);
    return status;
}

/* Inflates up to *size bytes of text. The format's library never finishes a stream, but flushes each piece. */
static tmill_status unpack(otf1_input *in, char *out, size_t *size, const char **why, tmill_error *err) {
    otf1_inflater *from = in->inflater;
    from->z.next_out = (Bytef *)out;
    from->z.avail_out = (uInt)*size;
    while (from->result == Z_OK && from->z.avail_out == *size) {
        size_t got = from->z.avail_in ? 0 : sizeof from->packed;
        tmill_status status = read_stored(in, from->packed, &got, err);
        if (status != TMILL_OK) return status;
        for (size_t i = got - TMILL_MIN(got, 4); i < got; i++)
            from->last_bytes = from->last_bytes << 8 | from->packed[i];
        if (got) from->z.next_in = from->packed;
        from->z.avail_in += (uInt)got;
        from->result = inflate(&from->z, Z_SYNC_FLUSH);
    }
    *size -= from->z.avail_out;
    if (from->result == Z_MEM_ERROR) return tmill__no_memory(err);
    if (*size) return TMILL_OK;
    if (from->result == Z_BUF_ERROR)
        *why = from->last_bytes == FLUSH_MARK ? NULL : "the compressed data is cut short";
    else if (from->result != Z_STREAM_END || from->z.total_in != in->size)
        *why = "the compressed data is corrupt";
    return TMILL_OK;
}

/* Handles the end of the file. In a timed file the last line needs its line end, because a number that was cut short
 * would read as another number. */
static tmill_status meet_end(otf1_input *in, const char *why, tmill_error *err) {
    tmill__buffer *window = &in->window;
    size_t size = window->count;
    while (size && strchr(" \t\r", window->at[size - 1]) && window->at[size - 1]) size--;
    in->ended = true;
    if (!why && size && in->file < (otf1_file)OTF1_TIMED_FILES)
        why = memchr(window->at, '\r', size)
                  ? BARE_RETURNS
                  : "the last line has no line end, so the file may be cut short; add one if it is whole";
    window->at[size] = '\n';
    window->count = why ? 0 : size + 1;
    in->end = window->at + window->count;
    in->line += why != NULL;
    tmill_status status = why ? tmill__otf1_damage(in, NULL, why, err) : TMILL_OK;
    release(in);
    return status;
}

/* Replaces the lines that were read with at least one more, unless the file has ended. */
static tmill_status refill(otf1_input *in, tmill_error *err) {
    tmill__buffer *window = &in->window;
    size_t used = in->end ? (size_t)(in->end - window->at) : 0;
    if (used) memmove(window->at, in->end, window->count - used);
    window->count -= used;
    in->passed += used;
    for (;;) {
        const char *why = NULL;
        size_t size = window->count < in->step / 2 ? in->step - window->count - 1 : window->count;
        size = TMILL_MIN(size, OTF1_LONGEST_LINE + 1 - window->count);
        char *room = tmill__buffer_room(window, size + 1);
        if (!room) return tmill__no_memory(err);
        in->at = in->end = window->at;
        if (window->count > OTF1_LONGEST_LINE) return meet_end(in, "the line is longer than 16 MiB", err);
        tmill_status status = in->inflater ? unpack(in, room, &size, &why, err) : read_stored(in, room, &size, err);
        if (status != TMILL_OK) return status;
        if (!size) return meet_end(in, why, err);
        window->count += size;
        const char *last = memrchr(room, '\n', size);
        if (last) return in->end = last + 1, TMILL_OK;
    }
}

tmill_status tmill__otf1_next_line(otf1_input *in, const char **line, tmill_error *err) {
    static const char mark[] = "\xef\xbb\xbf";
    for (*line = NULL; in->at != in->end || !in->ended;) {
        tmill_status status = in->at == in->end ? refill(in, err) : TMILL_OK;
        if (status != TMILL_OK) return status;
        if (in->at == in->end) continue;
        const char *start = in->at;
        in->at = (const char *)rawmemchr(start, '\n') + 1;
        if (!in->line++ && !strncmp(start, mark, TMILL_MIN(strlen(mark), (size_t)(in->at - start))))
            start += strlen(mark);
        start = otf1_skip_blanks(start);
        if (*start == '\n') continue;
        if (!memchr(start, 0, (size_t)(in->at - start))) return *line = start, TMILL_OK;
        in->has_time = false;
        status = tmill__otf1_damage(in, start, "zero bytes; OTF 1 is ASCII or UTF-8 text", err);
        if (status != TMILL_OK) return status;
    }
    return TMILL_OK;
}

static bool set_process(otf1_input *in, const char *number, otf1_why why) {
    uint64_t process = 0;
    const char *end = tmill__otf1_take_number(number, UINT32_MAX, &process);
    in->has_process = end && *end == '\n' && otf1_switch_to(in, process);
    if (!in->has_process) snprintf(why, sizeof(otf1_why), "not a process that the master file lists for this stream");
    return in->has_process;
}

/* Parses one line, and returns false if it is damaged. A line that only sets the time or the process leaves the
 * record's kind as OTF1_NONE. */
static bool take_line(otf1_input *in, const char *line, otf1_why why) {
    in->record.kind = OTF1_NONE;
    if (*line == '*') return set_process(in, line + 1, why);
    if (in->part && *line == *OTF1_GAP_LINE) return in->gap = true;
    if (tmill__otf1_digits[(uint8_t)*line]) {
        const char *end = tmill__otf1_take_number(line, UINT64_MAX, &in->time);
        in->has_time = end && *end == '\n';
        if (!in->has_time)
            snprintf(why, sizeof(otf1_why), "a time is a lower-case hexadecimal number of up to 64 bits");
        return in->has_time;
    }
    bool placed = in->has_time && in->has_process;
    if (!placed && in->damaged) return true; /* it goes with the damage before it */
    if (!tmill__otf1_parse(line, &in->record, why)) return false;
    if (in->renames) tmill__otf1_apply_new_ids(in->archive, in->stream, &in->record);
    if (placed && in->record.kind <= OTF1_KEY_BYTES) return true;
    snprintf(why, sizeof(otf1_why),
             placed ? "a definition does not belong in this file"
                    : "a record before the lines that give its time and process");
    return false;
}

tmill_status tmill__otf1_next_slowly(otf1_input *in, tmill_error *err) {
    tmill_status status = TMILL_OK;
    const char *line = NULL;
    otf1_why why;
    in->spelled = NULL;
    while (status == TMILL_OK && (status = tmill__otf1_next_line(in, &line, err)) == TMILL_OK && line) {
        if (!take_line(in, line, why)) {
            /* The damaged line may have set the time or the process, so skip records until both are set again. */
            in->has_time = false;
            in->has_process &= in->archive->streams.at[in->stream].count == 1;
            status = tmill__otf1_damage(in, line, why, err);
        } else if (in->record.kind) {
            in->careful = in->renames;
            return TMILL_OK;
        }
    }
    in->careful = true;
    in->record.kind = OTF1_NONE;
    return status;
}
