/* A task list as a trace, in which each task is a call on its start thread. The separator is not declared, so the start
 * of the file is parsed once with each candidate, and the one that yields the most tasks is used for the whole file. */
#include "formats/tasks/tasks.h"

#include "formats/common/import/import.h"
#include "formats/common/task_attributes.h"
#include "formats/tasks/columns.h"

#include <inttypes.h>
#include <unistd.h>

enum { READ_SIZE = 2 * TMILL_LONGEST_ROW, TRIAL_ROWS = 200 };

/* The outcome of parsing the start of a file with one separator. */
typedef struct {
    tmill__task_columns columns;
    size_t rows, tasks, fields;
    bool has_header;
    tmill__task_row worst; /* the first row of the worst kind, */
    uint64_t line;         /* its line */
    char problem[sizeof(tmill__task_columns){0}.problem];
} trial;

static tmill_status try_row(void *context, tmill__csv_row *row) {
    trial *self = context;
    tmill__task_line task;
    tmill__task_row kind = tmill__read_task_row(&self->columns, row, &task);
    self->tasks += kind == TASK_ROW_TASK;
    self->has_header |= kind == TASK_ROW_HEADER;
    self->fields = TMILL_MAX(self->fields, row->fields.count);
    if (kind > self->worst) {
        self->worst = kind;
        self->line = row->line;
        memcpy(self->problem, self->columns.problem, sizeof self->problem);
    }
    return kind == TASK_ROW_FATAL || ++self->rows == TRIAL_ROWS ? TMILL_ERR_CANCELLED : TMILL_OK;
}

/* Picks the separator that gives the most tasks or, if none gives any, the most fields. */
static trial try_separators(const char *head, size_t size, bool whole) {
    trial best = {0};
    for (const char *separator = TMILL_TASK_SEPARATORS; *separator; separator++) {
        trial this = {.columns.separator = *separator};
        tmill__csv_reader reader;
        tmill__csv_reader_start(&reader, *separator, try_row, &this, NULL);
        tmill__csv_reader_feed(&reader, head, size);
        tmill__csv_reader_end(&reader, whole);
        if (!best.columns.separator || this.tasks > best.tasks || (!best.tasks && this.fields > best.fields))
            best = this;
    }
    return best;
}

static bool recognises(const char *head, size_t size) { return size && try_separators(head, size, false).tasks; }

typedef struct {
    tmill__source *source;
    tmill__task_columns columns;
    tmill_error *err;
    uint32_t attributes[TMILL_TASK_ATTRIBUTES];
    uint64_t tasks;
} list_reader;

static tmill_status add_task(list_reader *self, const tmill__task_line *line, uint64_t number) {
    tmill__source *source = self->source;
    if (self->tasks == INT32_MAX)
        return tmill__fail(self->err, TMILL_ERR_LIMIT, source->path, TMILL_NO_OFFSET,
                           "line %" PRIu64 ": a list may have at most %d tasks", number, INT32_MAX);
    int64_t start = line->numbers[TASK_START], end = line->numbers[TASK_END];
    if (end < start)
        tmill__warn(&source->trace->diagnostics, TMILL_WARN_BACKWARDS, 1, 0, number,
                    "line %" PRIu64 ", whose task ends before it starts", number);
    uint32_t track =
        tmill__import_track(source, TMILL_MAIN_PROCESS, TMILL_TASK_TRACK, line->numbers[TASK_START_THREAD]);
    uint32_t name = tmill__import_string(source, line->name, line->name_size);
    tmill__import_value(source, self->attributes[TMILL_TASK_GROUP], tmill__import_text(source, line->group));
    tmill__import_value(source, self->attributes[TMILL_TASK_END_THREAD], (uint64_t)line->numbers[TASK_END_THREAD]);
    tmill__import_value(source, self->attributes[TMILL_TASK_ORDER], ++self->tasks);
    tmill__import_call(source, track, start, TMILL_MAX(start, end),
                       tmill__import_region(source, name, TMILL_NONE32, TMILL_ROLE_TASK, TMILL_PARADIGM_USER));
    return source->status;
}

static tmill_status take_row(void *context, tmill__csv_row *row) {
    list_reader *self = context;
    tmill__task_line line = {0};
    tmill__task_row kind = tmill__read_task_row(&self->columns, row, &line);
    if (kind == TASK_ROW_TASK) return add_task(self, &line, row->line);
    if (kind < TASK_ROW_BAD) return TMILL_OK;
    tmill__set_error(self->err, self->source->path, TMILL_NO_OFFSET, "line %" PRIu64 ": %s", row->line,
                     self->columns.problem);
    return tmill__salvage(self->source->trace, kind == TASK_ROW_BAD ? TMILL_ERR_DAMAGED : TMILL_ERR_FORMAT, self->err);
}

/* A file with no task is an empty list only if it is blank, or has a header and nothing wrong. */
static tmill_status choose_separator(list_reader *self, const char *head, size_t size, bool whole) {
    trial best = try_separators(head, size, whole);
    self->columns.separator = best.columns.separator;
    if (best.tasks || best.worst == TASK_ROW_TASK || (best.has_header && best.worst < TASK_ROW_BAD)) return TMILL_OK;
    return tmill__fail(self->err, TMILL_ERR_FORMAT, self->source->path, TMILL_NO_OFFSET, "line %" PRIu64 ": %s%s",
                       best.line, best.problem, best.worst < TASK_ROW_FATAL ? TMILL_NO_TASK_LIST : "");
}

static tmill_status read_chunks(list_reader *self, int fd, tmill__stamp stamp, uint64_t size, char *chunk) {
    tmill__csv_reader reader;
    size_t some = TMILL_MIN(size, READ_SIZE);
    tmill_status status = tmill__read_input(fd, self->source->path, stamp, chunk, some, 0, self->err);
    if (status == TMILL_OK) status = choose_separator(self, chunk, some, some == size);
    if (status != TMILL_OK) return status;
    tmill__csv_reader_start(&reader, self->columns.separator, take_row, self, self->err);
    for (uint64_t at = some; status == TMILL_OK && some; at += some) {
        status = tmill__csv_reader_feed(&reader, chunk, some);
        some = TMILL_MIN(size - at, READ_SIZE);
        if (status == TMILL_OK) status = tmill__read_input(fd, self->source->path, stamp, chunk, some, at, self->err);
    }
    tmill_status ended = tmill__csv_reader_end(&reader, status == TMILL_OK);
    return status == TMILL_OK ? ended : status;
}

static tmill_status read_list(tmill__source *source) {
    static const char *const names[] = {TMILL_TASK_ATTRIBUTE_NAMES};
    static const uint8_t types[] = {TMILL_VALUE_TYPE_STRING, TMILL_VALUE_TYPE_INT64, TMILL_VALUE_TYPE_UINT64};
    list_reader self = {.source = source, .err = source->err};
    for (unsigned i = 0; i < TMILL_TASK_ATTRIBUTES; i++)
        self.attributes[i] = tmill__import_attribute(source, tmill__import_text(source, names[i]), types[i]);
    tmill__name_owner(source, TMILL_MAIN_PROCESS, tmill__import_text(source, "Tasks"));
    int fd = -1;
    uint64_t size = 0;
    tmill__stamp stamp = 0;
    tmill_status status = tmill__open_input(source->path, &stamp, &fd, &size, self.err);
    if (status != TMILL_OK) return status == TMILL_ERR_DAMAGED ? TMILL_ERR_IO : status;
    char *chunk = malloc(READ_SIZE);
    status = chunk ? read_chunks(&self, fd, stamp, size, chunk) : tmill__no_memory(self.err);
    free(chunk);
    close(fd);
    return status;
}

static tmill_status open_trace(tmill__trace *trace, tmill_error *err) { return tmill__import(trace, read_list, err); }

const tmill__format tmill__tasks = {
    .name = "task CSV", .extension = ".csv", .recognises = recognises, .open = open_trace, TMILL_IMPORTED_FORMAT};
