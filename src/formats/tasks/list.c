/* Reads a task list into memory. The separator is not declared, so the start of the file is parsed once with each
 * candidate, and the one that yields the most tasks is used for the whole file. */
#include "formats/tasks/list.h"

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

bool tmill__starts_task_list(const char *head, size_t size) { return size && try_separators(head, size, false).tasks; }

typedef struct {
    tmill__trace *trace;
    tmill__task_list *list;
    tmill__task_columns columns;
    tmill_error *err;
} list_reader;

static tmill_status add_task(list_reader *self, const tmill__task_line *line, uint64_t number) {
    tmill__task_list *list = self->list;
    if (list->tasks.count == INT32_MAX)
        return tmill__fail(self->err, TMILL_ERR_LIMIT, self->trace->path, TMILL_NO_OFFSET,
                           "line %" PRIu64 ": a list may have at most %d tasks", number, INT32_MAX);
    tmill__listed_task task = {.thread = line->numbers[TASK_START_THREAD],
                               .end_thread = line->numbers[TASK_END_THREAD],
                               .start = line->numbers[TASK_START],
                               .end = TMILL_MAX(line->numbers[TASK_START], line->numbers[TASK_END]),
                               .name = tmill__pool_add(&list->names, line->name, line->name_size),
                               .group = tmill__pool_add_text(&list->groups, line->group),
                               .order = (uint32_t)list->tasks.count + 1};
    if (task.end != line->numbers[TASK_END])
        tmill__warn(&self->trace->diagnostics, TMILL_WARN_BACKWARDS, 1, 0, number,
                    "line %" PRIu64 ", whose task ends before it starts", number);
    bool added = task.name != TMILL_ABSENT && task.group != TMILL_ABSENT && TMILL_PUSH(list->tasks, task);
    return added ? TMILL_OK : tmill__no_memory(self->err);
}

static tmill_status take_row(void *context, tmill__csv_row *row) {
    list_reader *self = context;
    tmill__task_line line = {0};
    tmill__task_row kind = tmill__read_task_row(&self->columns, row, &line);
    if (kind == TASK_ROW_TASK) return add_task(self, &line, row->line);
    if (kind < TASK_ROW_BAD) return TMILL_OK;
    tmill__set_error(self->err, self->trace->path, TMILL_NO_OFFSET, "line %" PRIu64 ": %s", row->line,
                     self->columns.problem);
    return tmill__salvage(self->trace, kind == TASK_ROW_BAD ? TMILL_ERR_DAMAGED : TMILL_ERR_FORMAT, self->err);
}

/* A file with no task is an empty list only if it is blank, or has a header and nothing wrong. */
static tmill_status choose_separator(list_reader *self, const char *head, size_t size, bool whole) {
    trial best = try_separators(head, size, whole);
    self->columns.separator = best.columns.separator;
    if (best.tasks || best.worst == TASK_ROW_TASK || (best.has_header && best.worst < TASK_ROW_BAD)) return TMILL_OK;
    return tmill__fail(self->err, TMILL_ERR_FORMAT, self->trace->path, TMILL_NO_OFFSET, "line %" PRIu64 ": %s%s",
                       best.line, best.problem, best.worst < TASK_ROW_FATAL ? TMILL_NO_TASK_LIST : "");
}

static tmill_status read_chunks(list_reader *self, int fd, tmill__stamp stamp, uint64_t size, char *chunk) {
    tmill__csv_reader reader;
    size_t some = TMILL_MIN(size, READ_SIZE);
    tmill_status status = tmill__read_input(fd, self->trace->path, stamp, chunk, some, 0, self->err);
    if (status == TMILL_OK) status = choose_separator(self, chunk, some, some == size);
    if (status != TMILL_OK) return status;
    tmill__csv_reader_start(&reader, self->columns.separator, take_row, self, self->err);
    for (uint64_t at = some; status == TMILL_OK && some; at += some) {
        status = tmill__csv_reader_feed(&reader, chunk, some);
        some = TMILL_MIN(size - at, READ_SIZE);
        if (status == TMILL_OK) status = tmill__read_input(fd, self->trace->path, stamp, chunk, some, at, self->err);
    }
    tmill_status ended = tmill__csv_reader_end(&reader, status == TMILL_OK);
    return status == TMILL_OK ? ended : status;
}

tmill_status tmill__read_task_list(tmill__trace *trace, tmill__task_list *list, tmill_error *err) {
    int fd = -1;
    tmill__stamp stamp = 0;
    tmill_status status = tmill__open_input(trace->path, &stamp, &fd, &trace->bytes, err);
    if (status != TMILL_OK) return status == TMILL_ERR_DAMAGED ? TMILL_ERR_IO : status;
    char *chunk = malloc(READ_SIZE);
    list_reader self = {.trace = trace, .list = list, .err = err};
    status = chunk ? read_chunks(&self, fd, stamp, trace->bytes, chunk) : tmill__no_memory(err);
    free(chunk);
    close(fd);
    return status;
}
