/* Rows for an output that takes them in order, from one thread at a time, while the other threads decode ahead. */
#ifndef TMILL_TABLES_ORDERED_SINK_H
#define TMILL_TABLES_ORDERED_SINK_H

#include "engine/scan.h"
#include "tables/extract.h"

typedef struct tmill__ordered_sink {
    const tmill__run *run; /* of a process on its own */
    bool with_ids;
    unsigned tables;       /* a bit for each that is wanted */
    unsigned most_threads; /* more would only wait for their turn */
    size_t most_rows;      /* that a thread holds before they are taken */

    /* Takes and clears the rows. It waits for the task's turn, if there is a task. `own` is the thread's state, which
     * starts as `own_size` zeros. */
    tmill_status (*take)(void *context, void *own, tmill__extractor *rows, const tmill__task *task, tmill_error *err);
    void *context;
    size_t own_size;
    void (*free_own)(void *own); /* may be NULL */
} tmill__ordered_sink;

/* The tables of events, and then those of definitions. */
tmill_status tmill__feed_ordered_sink(const tmill__ordered_sink *sink, tmill_error *err);

#endif
