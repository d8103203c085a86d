/* Adding the lines of a timed file to a buffer. */
#ifndef TMILL_FORMATS_OTF1_LINES_H
#define TMILL_FORMATS_OTF1_LINES_H

#include "formats/otf1/input.h"

enum { OTF1_LINE_ROOM = 64 };

/* A zeroed struct is empty, and writes the short form. */
typedef struct otf1_lines {
    tmill__buffer text;
    uint64_t time;
    uint32_t process;
    bool started, long_form;
} otf1_lines;

/* Sets the time and the process for the records that follow. The format's library wants the process after each time. */
TMILL_INLINE void otf1_set_time_and_process(otf1_lines *lines, uint64_t time, uint32_t process) {
    bool moves = time != lines->time || !lines->started;
    char *at = moves || process != lines->process ? tmill__buffer_room(&lines->text, OTF1_LINE_ROOM) : NULL;
    if (!at) return;
    if (moves) {
        at = otf1_put_number(at, time);
        *at++ = '\n';
    }
    *at++ = '*';
    at = otf1_put_number(at, process);
    *at++ = '\n';
    lines->text.count = (size_t)(at - lines->text.at);
    lines->time = time;
    lines->process = process;
    lines->started = true;
}

/* Ends a file of events. The format's library reads no events at all if one stream's file is empty or missing. */
static inline void otf1_ensure_not_empty(otf1_lines *lines, uint32_t process) {
    if (!lines->started) otf1_set_time_and_process(lines, 0, process);
}

/* tmill__otf1_add(), tuned for the records that otf1_next() is tuned for. */
TMILL_INLINE void otf1_add_line(otf1_lines *lines, const otf1_record *record) {
    unsigned kind = record->kind;
    uint64_t first = record->value[0], second = record->value[1];
    if (lines->long_form || kind > OTF1_COUNTER || (kind != OTF1_COUNTER && second)) {
        tmill__otf1_add(&lines->text, record, lines->long_form);
        return;
    }
    char *at = tmill__buffer_room(&lines->text, OTF1_LINE_ROOM);
    if (!at) return;
    if (kind == OTF1_COUNTER) {
        at = otf1_put_number(mempcpy(at, "CNT", 3), first);
        *at++ = 'V';
        at = otf1_put_number(at, second);
    } else {
        *at++ = kind == OTF1_ENTER ? 'E' : 'L';
        if (first || kind == OTF1_ENTER) at = otf1_put_number(at, first);
    }
    *at++ = '\n';
    lines->text.count = (size_t)(at - lines->text.at);
}

/* Appends the input's current record with the given time. Its text is copied if printing would give the same. */
TMILL_INLINE void otf1_copy_record(otf1_lines *lines, const otf1_input *in, uint64_t time) {
    bool same = in->spelled && in->end - in->spelled >= OTF1_LINE_ROOM && !lines->long_form && time == in->time &&
                time != lines->time;
    char *at = same ? tmill__buffer_room(&lines->text, OTF1_LINE_ROOM) : NULL;
    if (!at) {
        otf1_set_time_and_process(lines, time, in->process);
        otf1_add_line(lines, &in->record);
        return;
    }
    memcpy(at, in->spelled, OTF1_LINE_ROOM);
    lines->text.count += (size_t)(in->at - in->spelled);
    lines->time = time;
    lines->process = in->process;
    lines->started = true;
}

#endif
