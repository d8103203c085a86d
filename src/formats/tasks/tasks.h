/* Task lists: CSV files with one task to a line, giving its name, its group, and the thread and time of its start and
 * of its end. */
#ifndef TMILL_FORMATS_TASKS_TASKS_H
#define TMILL_FORMATS_TASKS_TASKS_H

#include "engine/trace.h"

extern const tmill__format tmill__tasks;

#endif
