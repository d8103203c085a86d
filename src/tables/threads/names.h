/* FastOTF2Converter's groups and file names. */
#ifndef TMILL_TABLES_THREADS_NAMES_H
#define TMILL_TABLES_THREADS_NAMES_H

#include "engine/plan.h"

/* All zeros to start with. No name depends on the selection, and none has its extension. */
typedef struct tmill__thread_names {
    tmill__pool files;
    struct {
        uint32_t group, calls, metrics; /* the last two are in `files` */
    } * of;                             /* by the location's index */
} tmill__thread_names;

/* Also adds a partition to the plan for each selected group. False when memory runs out. */
bool tmill__name_threads(tmill__thread_names *names, const tmill__selection *selection, tmill__plan *plan);
void tmill__thread_names_free(tmill__thread_names *names);

#endif
