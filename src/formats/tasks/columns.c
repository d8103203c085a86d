/* Decides what each row of a task list is. People edit these files in spreadsheets, so besides tasks there may be
 * titles, a header that reorders the columns, comments, a row of sums, and names with unquoted commas. A row that could
 * be read in two ways is refused, and never guessed at. */
#include "formats/tasks/columns.h"

#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistr.h>

#define DIGITS "0123456789"
#define REFUSE(kind, ...) (snprintf(columns->problem, sizeof columns->problem, __VA_ARGS__), TASK_ROW_##kind)

static const char *const names[TASK_COLUMNS] = {"name", "group", "start thread", "start", "end thread", "end"};

typedef char title[64];

/* A column's title in lower case, without spaces and punctuation. */
static void simplify(const char *text, title out) {
    size_t size = 0;
    for (; *text && size + 1 < sizeof(title); text++)
        if (isalnum((unsigned char)*text)) out[size++] = (char)tolower((unsigned char)*text);
    out[size] = '\0';
}

/* What a title may name besides the six columns. Each stands in for one of them where that is missing. */
enum { ANY_THREAD = TASK_COLUMNS, DURATION, UNKNOWN_TITLE };

static unsigned column_titled(const title text) {
    bool thread = strstr(text, "thread") || strstr(text, "tid") || strstr(text, "worker");
    if (!strncmp(text, "dur", 3) || strstr(text, "duration") || strstr(text, "elapsed") || !strncmp(text, "length", 6))
        return DURATION;
    if (strstr(text, "start") || strstr(text, "begin")) return thread ? TASK_START_THREAD : TASK_START;
    if (strstr(text, "end") || strstr(text, "stop") || strstr(text, "finish"))
        return thread ? TASK_END_THREAD : TASK_END;
    if (strstr(text, "group")) return TASK_GROUP;
    if (thread) return ANY_THREAD;
    return !strcmp(text, "name") || !strcmp(text, "task") || !strcmp(text, "taskname") ? TASK_NAME : UNKNOWN_TITLE;
}

static bool has_other_unit(const title text) {
    static const char *const units[] = {"ms",    "us",        "sec",  "seconds",  "starts", "ends",
                                        "times", "durations", "durs", "elapseds", "lengths"};
    for (size_t i = 0; i < TMILL_COUNT(units) && !strstr(text, "nano") && !strstr(text, "nsec"); i++)
        if (tmill__ends_with(text, units[i])) return true;
    return false;
}

/* A header that names all six columns says where they are. Any other must agree with the usual order. */
static tmill__task_row read_header(tmill__task_columns *columns, const tmill__csv_row *row) {
    size_t place[UNKNOWN_TITLE] = {0};
    unsigned found = 0;
    bool moved = false;
    title text;
    for (size_t i = 0; i < row->fields.count; i++) {
        simplify(tmill__csv_field_text(row, i), text);
        unsigned column = column_titled(text);
        if (column == UNKNOWN_TITLE || found >> column & 1) continue;
        found |= 1U << column;
        place[column] = i;
    }
    columns->has_durations = !(found >> TASK_END & 1) && found >> DURATION & 1;
    if (columns->has_durations) place[TASK_END] = place[DURATION], found |= 1U << TASK_END;
    if (!(found >> TASK_START_THREAD & 1) && found >> ANY_THREAD & 1)
        place[TASK_START_THREAD] = place[ANY_THREAD], found |= 1U << TASK_START_THREAD;
    for (unsigned column = 0; column < TASK_COLUMNS; column++) {
        if (!(found >> column & 1)) continue;
        simplify(tmill__csv_field_text(row, place[column]), text);
        if ((column == TASK_START || column == TASK_END) && has_other_unit(text))
            return REFUSE(FATAL, "times must be in nanoseconds, and column %zu is \"%.40s\"", place[column] + 1,
                          tmill__csv_field_text(row, place[column]));
        moved |= place[column] != column;
    }
    unsigned missing = (unsigned)__builtin_ctz(~found);
    if (missing < TASK_COLUMNS && moved)
        return REFUSE(FATAL, "the header has no column for the %s" TMILL_NO_TASK_LIST, names[missing]);
    for (unsigned column = 0; column < TASK_COLUMNS; column++) columns->place[column] = moved ? place[column] : column;
    columns->titled = row->fields.count;
    return missing >= TASK_COLUMNS || !columns->width ? TASK_ROW_HEADER : TASK_ROW_TITLE;
}

/* pandas calls columns without names 0, 1, 2 and so on, after an empty title for its index. Other tools start at 1. */
static bool read_numbered_header(tmill__task_columns *columns, const tmill__csv_row *row) {
    size_t first = !*tmill__csv_field_text(row, 0), count = row->fields.count;
    if (count < first + TASK_COLUMNS || (columns->width && !columns->numbered)) return false;
    size_t base = !strcmp(tmill__csv_field_text(row, first), "1");
    for (size_t i = first; i < count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i - first + base);
        if (strcmp(tmill__csv_field_text(row, i), number) != 0) return false;
    }
    for (unsigned column = 0; column < TASK_COLUMNS; column++) columns->place[column] = first + column;
    columns->titled = count;
    columns->numbered = true;
    return true;
}

/* Returns NULL, or what is wrong with the text. Tools that hold numbers as reals add ".0". */
static const char *read_number(const char *text, int64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (end > text && errno) return "does not fit a signed 64-bit number";
    if (end > text && (!*end || ((*end == '.' || *end == ',') && (!strcmp(end + 1, "0") || !strcmp(end + 1, "00")))))
        return NULL;
    if (end > text && strpbrk(end, "eE") && !end[strspn(end, DIGITS ".,eE+")])
        return "has an exponent, so it may be rounded; save it with all its digits";
    return "is not a whole number in plain digits";
}

/* Takes `extra` more fields as part of the name, whose commas were not quoted. */
static tmill__task_row read_task(tmill__task_columns *columns, const tmill__csv_row *row, size_t extra,
                                 tmill__task_line *task) {
    size_t name = columns->titled ? columns->place[TASK_NAME] : TASK_NAME;
    for (unsigned column = TASK_GROUP; column < TASK_COLUMNS; column++) {
        size_t place = columns->titled ? columns->place[column] : column;
        const char *text = tmill__csv_field_text(row, place > name ? place + extra : place);
        const char *problem = column == TASK_GROUP ? NULL : read_number(text, &task->numbers[column]);
        if (problem && !*text) return REFUSE(BAD, "the %s is missing", names[column]);
        if (problem) return REFUSE(BAD, "the %s, \"%.40s\", %s", names[column], text, problem);
        if (column == TASK_GROUP) task->group = text;
    }
    int64_t *end = &task->numbers[TASK_END];
    if (columns->has_durations && __builtin_add_overflow(*end, task->numbers[TASK_START], end))
        return REFUSE(BAD, "the start plus the duration does not fit a signed 64-bit number");
    while (extra && !*tmill__csv_field_text(row, name)) name++, extra--; /* empty columns on the left */
    task->name = tmill__csv_field_text(row, name);
    task->name_size = strlen(task->name);
    if (!extra) return TASK_ROW_TASK;
    size_t start = name ? row->fields.at[name - 1].raw_end : 0;
    task->name = row->raw.at + start;
    task->name_size = tmill__csv_trim(&task->name, row->fields.at[name + extra].raw_end - 1 - start);
    return TASK_ROW_TASK;
}

static bool holds_a_row(const char *text) {
    unsigned separators = 0;
    for (const char *at = text; (at = strpbrk(at, TMILL_TASK_SEPARATORS)); at++) separators++;
    return separators >= TASK_COLUMNS - 1 && strpbrk(text, DIGITS);
}

/* How many words are whole numbers, whatever stands between them. */
static unsigned count_numbers(const char *text, size_t size) {
    unsigned numbers = 0;
    for (size_t at = 0, start = 0; at <= size; at++) {
        if (at < size && !strchr(TMILL_TASK_SEPARATORS " \"\r\n", text[at])) continue;
        size_t digits = start += start < at && text[start] == '-';
        while (digits < at && isdigit((unsigned char)text[digits])) digits++;
        numbers += start < at && digits == at;
        start = at + 1;
    }
    return numbers;
}

/* A task with a mistake in it must not pass for a title or a header. Its numbers may have the wrong separators or a
 * unit, or be words such as NaN. */
static bool is_only_text(const tmill__csv_row *row) {
    size_t count = row->fields.count, like_numbers = 0;
    for (size_t i = 0; i < count; i++) {
        const char *text = tmill__csv_field_text(row, i);
        if (holds_a_row(text) || (i && isdigit((unsigned char)*text) && !text[strspn(text, DIGITS ".,eE+ ")]))
            return false;
        like_numbers += i >= TASK_START_THREAD && isdigit((unsigned char)text[*text == '-']);
    }
    if (*row->raw.at == '#') return true;
    if (count >= TASK_COLUMNS && *tmill__csv_field_text(row, TASK_END) &&
        !strcmp(tmill__csv_field_text(row, TASK_START), tmill__csv_field_text(row, TASK_END)))
        return false;
    return like_numbers < 2 && count_numbers(row->raw.at, row->raw.count) < 4;
}

static bool is_thousands(const char *text) { return strspn(text, DIGITS) == 3 && !text[3]; }

/* Fields after the sixth are ignored, unless there is a sign that the numbers are the last four. */
static bool is_ambiguous(const tmill__task_columns *columns, const tmill__csv_row *row, const tmill__task_line *task) {
    size_t count = row->fields.count;
    return (columns->width && columns->width != count) || task->numbers[TASK_END] < task->numbers[TASK_START] ||
           (count > TASK_COLUMNS + 1 && is_thousands(tmill__csv_field_text(row, TASK_START + 1)) &&
            is_thousands(tmill__csv_field_text(row, count - 1)));
}

/* Until a header or a task has shown how many columns there are, spare fields may be the name's or follow the end. */
static bool fits_shorter_name(tmill__task_columns *columns, const tmill__csv_row *row, size_t extra) {
    tmill__task_line task;
    while (!columns->titled && !columns->width && --extra)
        if (read_task(columns, row, extra, &task) == TASK_ROW_TASK) return true;
    return false;
}

static tmill__task_row read_fields(tmill__task_columns *columns, const tmill__csv_row *row, tmill__task_line *task) {
    size_t count = row->fields.count, usual = columns->titled ? columns->titled : TASK_COLUMNS;
    if (!columns->titled && columns->width && count > columns->width) usual = columns->width;
    tmill__task_line other = {0};
    bool has_other = count > usual && (columns->separator == ',' || !*tmill__csv_field_text(row, 0)) &&
                     read_task(columns, row, count - usual, &other) == TASK_ROW_TASK;
    tmill__task_row plain = read_task(columns, row, 0, task);
    if (has_other &&
        (plain == TASK_ROW_TASK ? is_ambiguous(columns, row, task) : fits_shorter_name(columns, row, count - usual)))
        return REFUSE(BAD,
                      "there are %zu fields, and it is not clear which are the times; quote a name that has commas, "
                      "and write numbers without them",
                      count);
    if (plain != TASK_ROW_TASK && has_other) *task = other;
    if (plain != TASK_ROW_TASK && count < TASK_COLUMNS) return REFUSE(BAD, "expected 6 fields, and found %zu", count);
    if (plain != TASK_ROW_TASK && !has_other) return plain;
    if (!columns->width) columns->width = plain == TASK_ROW_TASK ? count : usual;
    return TASK_ROW_TASK;
}

/* A spreadsheet's row of sums has the form of a task. */
static bool is_total(tmill__task_columns *columns, const tmill__task_line *task) {
    uint64_t start = (uint64_t)task->numbers[TASK_START], end = (uint64_t)task->numbers[TASK_END];
    if (columns->has_durations) end -= start;
    if (start == columns->starts && end == columns->ends && end && !*task->group &&
        (!strncasecmp(task->name, "total", 5) || !strncasecmp(task->name, "sum", 3)))
        return true;
    columns->starts += start;
    columns->ends += end;
    return false;
}

tmill__task_row tmill__read_task_row(tmill__task_columns *columns, const tmill__csv_row *row, tmill__task_line *task) {
    if (memchr(row->raw.at, 0, row->raw.count) || u8_check((const uint8_t *)row->raw.at, row->raw.count))
        return REFUSE(FATAL, "the text is not UTF-8; save the file in that encoding");
    if (row->raw.count > TMILL_LONGEST_ROW)
        return REFUSE(FATAL, "the line is longer than 1 MiB, or a quote in it is never closed");
    for (size_t i = 0; i < row->fields.count; i++) {
        const char *text = tmill__csv_field_text(row, i);
        if (strpbrk(text, "\r\n") && holds_a_row(text)) return REFUSE(BAD, "a quote is not closed at its field's end");
    }
    if (read_numbered_header(columns, row)) return TASK_ROW_HEADER;
    tmill__task_row kind = read_fields(columns, row, task);
    if (kind == TASK_ROW_TASK && is_total(columns, task)) return TASK_ROW_TITLE;
    if (kind == TASK_ROW_TASK || !is_only_text(row)) return kind;
    if (row->fields.count < TASK_COLUMNS) return !columns->width || *row->raw.at == '#' ? TASK_ROW_TITLE : kind;
    /* Files that were joined repeat their header. */
    tmill__task_columns headed = *columns;
    tmill__task_row header = read_header(&headed, row);
    if (columns->width && header != TASK_ROW_HEADER) return kind;
    *columns = headed;
    return header;
}
