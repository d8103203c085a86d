/* The table of matched messages, which takes a pass of its own over the whole trace. */
#ifndef TMILL_TABLES_MATCHES_H
#define TMILL_TABLES_MATCHES_H

#include "base/stage.h"
#include "tables/rows.h"
#include "tables/tables.h"

#define TMILL_MATCHES "matches"

#define TMILL_WAITS "waits"
#define TMILL_DELAY_COSTS "delay_costs"
#define TMILL_ITERATIONS "iterations"

extern const tmill__schema tmill__matches_schema;

/* A table that takes a pass of its own. `list` works as tmill__list_matches() does. */
typedef struct tmill__listed_table {
    tmill__schema schema;
    tmill_status (*list)(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                         tmill_status (*added)(void *context, tmill_error *err), void *context, tmill_error *err);
} tmill__listed_table;

#define TMILL_MATCHES_TABLE ((tmill__listed_table){tmill__matches_schema, tmill__list_matches})

/* Adds the rows, and after each calls `added`, which may clear them. For one member of a rank group. */
tmill_status tmill__list_matches(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                                 tmill_status (*added)(void *context, tmill_error *err), void *context,
                                 tmill_error *err);

/* Writes a table as the one part in its folder. For one member of a rank group. */
tmill_status tmill__write_listed_table(const tmill__run *run, const tmill__table_options *options,
                                       const tmill__stage *stage, const tmill__listed_table *table, tmill_error *err);

#endif
