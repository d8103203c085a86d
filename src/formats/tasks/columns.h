/* What the rows of a task list mean: its titles, its header and its tasks. */
#ifndef TMILL_FORMATS_TASKS_COLUMNS_H
#define TMILL_FORMATS_TASKS_COLUMNS_H

#include "formats/tasks/rows.h"

enum { TASK_NAME, TASK_GROUP, TASK_START_THREAD, TASK_START, TASK_END_THREAD, TASK_END, TASK_COLUMNS };

#define TMILL_TASK_SEPARATORS ",;\t|"
#define TMILL_NO_TASK_LIST "; this is not a task list (name, group, start thread, start, end thread, end)"

/* What the rows so far have shown. At the start of a file, set `separator` and zero the rest. */
typedef struct tmill__task_columns {
    char separator;
    size_t place[TASK_COLUMNS], titled; /* where a header puts each column, and how many it has; 0 without one */
    size_t width;                       /* of the first task's row; 0 before it */
    uint64_t starts, ends;              /* the sums so far */
    bool numbered, has_durations;       /* whether the header is 0, 1, 2...; whether it has a duration for the end */
    char problem[200];
} tmill__task_columns;

/* One task's fields. The texts point into the row that it was read from. */
typedef struct tmill__task_line {
    const char *name, *group;
    size_t name_size;
    int64_t numbers[TASK_COLUMNS];
} tmill__task_line;

/* A title is any text above the tasks, a comment or a row of sums. After a bad row the others can still be read, but
 * not after a fatal one. Both fill in `problem`. */
typedef enum { TASK_ROW_TASK, TASK_ROW_HEADER, TASK_ROW_TITLE, TASK_ROW_BAD, TASK_ROW_FATAL } tmill__task_row;
tmill__task_row tmill__read_task_row(tmill__task_columns *columns, const tmill__csv_row *row, tmill__task_line *task);

#endif
