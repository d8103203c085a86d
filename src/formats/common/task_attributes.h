/* A task of a task list is a call in the model. These attributes, names and properties hold the rest of its line, so
 * that the nvprof writer can restore it. */
#ifndef TMILL_FORMATS_COMMON_TASK_ATTRIBUTES_H
#define TMILL_FORMATS_COMMON_TASK_ATTRIBUTES_H

/* The attributes of a task's enter: a string, a signed number, and its place in the list from 1. */
enum { TMILL_TASK_GROUP, TMILL_TASK_END_THREAD, TMILL_TASK_ORDER, TMILL_TASK_ATTRIBUTES };
#define TMILL_TASK_ATTRIBUTE_NAMES "task_group", "task_end_thread", "task_order"

/* A location's name is this, and then the number of the thread on which its tasks start. */
#define TMILL_TASK_THREAD "Thread "

/* Ticks cannot be negative. Where a list's times are, this archive property has the time of tick 0. */
#define TMILL_TASK_ORIGIN "TRACEMILL::TASK_ORIGIN"

#endif
