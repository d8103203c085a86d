/* Task CSV. */
#ifndef TMILL_FORMATS_TASKS_TASKS_H
#define TMILL_FORMATS_TASKS_TASKS_H

#include "engine/trace.h"

extern const tmill__format tmill__tasks;

#endif
