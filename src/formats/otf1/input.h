/* The lines of one file, plain or packed, or of one process's part of it; and the records in those lines. */
#ifndef TMILL_FORMATS_OTF1_INPUT_H
#define TMILL_FORMATS_OTF1_INPUT_H

#include "formats/otf1/archive.h"

/* With a window under OTF1_WINDOW, an input keeps no file open between reads. */
enum { OTF1_LEAN_WINDOW = 4 << 10, OTF1_WINDOW = 64 << 10, OTF1_LONGEST_LINE = 16 << 20 };

/* In the scratch file, this line marks where damaged lines were skipped. */
#define OTF1_GAP_LINE "!\n"

/* A zeroed struct is a closed input. */
typedef struct otf1_input {
    const char *at, *end; /* the whole lines in `window` that are still to be read */
    uint64_t line, time;
    uint32_t process, member;
    bool careful; /* every line needs the general parser */
    bool has_time, has_process, renames;
    bool gap; /* damage was skipped; the reader clears this */
    otf1_record record;
    const char *spelled; /* if not NULL, the record's text with its time and process, up to `at` */

    otf1_archive *archive;
    uint32_t stream;
    otf1_file file; /* OTF1_FILES for the master */
    tmill__buffer window;
    size_t step;
    uint64_t passed, damaged; /* bytes of text before the window; damaged places so far */
    bool is_open, ended;
    int fd;
    uint64_t offset, size; /* in the file, or in the part's current extent */
    const tmill__extents *part;
    size_t extent;
    struct otf1_inflater *inflater;
} otf1_input;

/* Each takes a closed input or one used before. A file that is absent is empty, unless it is one of events. */
tmill_status tmill__otf1_open_file(otf1_input *in, otf1_archive *archive, uint32_t stream, otf1_file file,
                                   size_t window, tmill_error *err);
/* Opens the records of one process. The stream's file is split first if it holds other processes too, or if it is
 * compressed and the window is OTF1_LEAN_WINDOW. */
tmill_status tmill__otf1_open_member(otf1_input *in, otf1_archive *archive, uint32_t member, otf1_file file,
                                     size_t window, tmill_error *err);
void tmill__otf1_close_input(otf1_input *in);

/* The next line that is not blank, which ends in '\n' and is valid until the next call; NULL after the last. */
tmill_status tmill__otf1_next_line(otf1_input *in, const char **line, tmill_error *err);

/* Reports damage in the line last read. When salvaging, the result is TMILL_OK. */
tmill_status tmill__otf1_damage(otf1_input *in, const char *line, const char *why, tmill_error *err);

/* How much has been read, from 0 to 1. */
double tmill__otf1_progress(const otf1_input *in);

/* Makes `process` the current one. Returns false if it does not belong to the stream. */
static inline bool otf1_switch_to(otf1_input *in, uint64_t process) {
    const otf1_stream *stream = &in->archive->streams.at[in->stream];
    uint32_t member = tmill__id_map_get(&in->archive->member_of, process);
    if (member - stream->first >= stream->count) return false;
    in->process = (uint32_t)process;
    in->member = member;
    return true;
}

/* The general parser, to which otf1_next() falls back. */
tmill_status tmill__otf1_next_slowly(otf1_input *in, tmill_error *err);

/* Reads the next record of a timed file into `record`, `time`, `process` and `member`. Its kind is OTF1_NONE after the
 * last. This is the tuned path: times, the process, enters, leaves and counters, as the short form has them. */
TMILL_INLINE tmill_status otf1_next(otf1_input *in, tmill_error *err) {
    const char *at = in->at, *end = NULL;
    uint64_t value = 0;
    if (TMILL_UNLIKELY(in->careful || in->end - at <= 16)) return tmill__otf1_next_slowly(in, err);
    const char *start = NULL;
    in->spelled = NULL;
    if (tmill__otf1_digits[(uint8_t)*at]) {
        start = at;
        end = otf1_take_sixteen(at, &value);
        if (*end != '\n' || end + 1 == in->end) return tmill__otf1_next_slowly(in, err);
        in->time = value;
        in->at = at = end + 1;
        in->line++;
    }
    if (*at == '*') {
        end = otf1_take_digits(at + 1, &value);
        if (*end != '\n' || (size_t)(end - at - 2) > 7 || end + 1 == in->end ||
            (value != in->process && !otf1_switch_to(in, value)))
            return tmill__otf1_next_slowly(in, err);
        in->spelled = start;
        in->at = at = end + 1;
        in->line++;
    }
    if (*at == 'E' || *at == 'L') {
        end = otf1_take_digits(at + 1, &in->record.value[0]);
        if (*end != '\n' || end - at > 9 || (end == at + 1 && *at == 'E')) return tmill__otf1_next_slowly(in, err);
        in->record.kind = *at == 'E' ? OTF1_ENTER : OTF1_LEAVE;
        in->record.value[1] = 0;
    } else if (at[0] == 'C' && at[1] == 'N' && at[2] == 'T') {
        const char *label = otf1_take_digits(at + 3, &in->record.value[0]);
        if (*label != 'V' || (size_t)(label - at - 4) > 7) return tmill__otf1_next_slowly(in, err);
        end = otf1_take_digits(label + 1, &in->record.value[1]);
        if (*end != '\n' || (size_t)(end - label - 2) > 15) return tmill__otf1_next_slowly(in, err);
        in->record.kind = OTF1_COUNTER;
    } else {
        return tmill__otf1_next_slowly(in, err);
    }
    in->at = end + 1;
    in->line++;
    return TMILL_OK;
}

#endif
