/* The tasks of a file, in the order of its lines. */
#ifndef TMILL_FORMATS_TASKS_LIST_H
#define TMILL_FORMATS_TASKS_LIST_H

#include "engine/trace.h"

typedef struct tmill__listed_task {
    int64_t thread, end_thread, start, end; /* the end is not before the start */
    uint32_t name, group;                   /* in the list's names and groups */
    uint32_t order, lane;                   /* from 1; for the reader to fill in */
} tmill__listed_task;

/* A zeroed struct is an empty list. */
typedef struct tmill__task_list {
    TMILL_ARRAY(tmill__listed_task) tasks;
    tmill__pool names, groups;
} tmill__task_list;

bool tmill__starts_task_list(const char *head, size_t size);

/* Reads the trace's main file. */
tmill_status tmill__read_task_list(tmill__trace *trace, tmill__task_list *list, tmill_error *err);

#endif
