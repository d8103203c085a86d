/* Where a trace's locations go in a profile, and whether the trace was a task list. */
#ifndef TMILL_FORMATS_NVPROF_LAYOUT_H
#define TMILL_FORMATS_NVPROF_LAYOUT_H

#include "formats/common/task_attributes.h"
#include "formats/nvprof/markers.h"

typedef struct tmill__nvprof_place {
    uint32_t rank;
    int64_t thread;
} tmill__nvprof_place;

typedef struct tmill__nvprof_layout {
    tmill__nvprof_place *places; /* by location; the caller frees them */
    bool has_tasks;
    uint64_t attributes[TMILL_TASK_ATTRIBUTES]; /* their ids */
    int64_t origin;
} tmill__nvprof_layout;

/* Fills in a layout of all zeros, and writes the names of the selected processes and threads. */
tmill_status tmill__nvprof_lay_out(tmill__nvprof_layout *layout, const tmill__selection *selection,
                                   tmill__markers *markers, tmill_error *err);

#endif
