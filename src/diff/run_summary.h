/* What `diff` and `scaling` keep of each run's analysis, so that only one analysis is in memory at a time. Times are
 * nanoseconds. */
#ifndef TMILL_DIFF_RUN_SUMMARY_H
#define TMILL_DIFF_RUN_SUMMARY_H

#include "analysis/analysis.h"
#include "base/json_writer.h"

typedef struct tmill__time_row {
    uint32_t kind, name; /* The owner says what the kinds are. The name is in the table's `names`. */
    uint64_t *times;     /* by run, added up over its threads */
    double weight;       /* by which the rows are sorted */
} tmill__time_row;

/* Times of several runs, matched by a kind and a name. All zeros to start with. */
typedef struct tmill__time_table {
    TMILL_ARRAY(tmill__time_row) rows;
    tmill__pool names;
    tmill__map places; /* kind << 32 | name -> row, until the rows are sorted */
} tmill__time_table;

/* The times of a row, which is added if it is new. NULL when memory runs out. */
uint64_t *tmill__times_of(tmill__time_table *table, size_t runs, uint32_t kind, const char *name);

/* Puts the greatest weight first. No row can be added afterwards. */
void tmill__time_table_sort(tmill__time_table *table);
void tmill__time_table_free(tmill__time_table *table);

/* All zeros if the run was not analysed. Release it with free(caveat.at). */
typedef struct tmill__run_summary {
    size_t processes, threads;
    int64_t duration;
    const char *window; /* of the efficiencies, in words */
    int64_t measured;   /* the length of that window */
    uint64_t useful;    /* in that window, over all threads */
    tmill__efficiency overall, mpi, threading;
    bool calls_gpus;                   /* The communication efficiency then includes the time in those calls. */
    bool is_hybrid;                    /* It has several MPI processes, and more threads than those. */
    bool shows_waits;                  /* The trace would show it if a thread had waited. */
    double waiters[TMILL_WAIT_STATES]; /* how many threads could wait in each state */
    tmill__buffer caveat;              /* a sentence on what the figures miss, or empty */
} tmill__run_summary;

/* Summarises the analysis of run `run` of `runs`, and adds its waits to the table, by state and function. False when
 * memory runs out. */
bool tmill__summarize_run(const tmill__analysis *analysis, size_t run, size_t runs, tmill__run_summary *summary,
                          tmill__time_table *waits);

/* Adds the keys parallel, load_balance, communication, mpi, openmp and those of their window to an open object. */
void tmill__add_efficiency_json(tmill__json *json, const tmill__run_summary *summary);

/* The caveat as a text, or null. */
void tmill__add_caveat_json(tmill__json *json, const char *key, const tmill__run_summary *summary);

/* Appends the likes of "Late sender in MPI_Recv". */
void tmill__add_wait_name(tmill__buffer *out, const tmill__time_table *waits, const tmill__time_row *row);

#endif
