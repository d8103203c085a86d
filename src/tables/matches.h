/* The table of matched messages, which takes a pass of its own over the whole trace. */
#ifndef TMILL_TABLES_MATCHES_H
#define TMILL_TABLES_MATCHES_H

#include "base/stage.h"
#include "tables/rows.h"
#include "tables/tables.h"

#define TMILL_MATCHES "matches"

extern const tmill__schema tmill__matches_schema;

/* Adds the rows, and after each calls `added`, which may clear them. For one member of a rank group. */
tmill_status tmill__list_matches(const tmill__run *run, tmill__rows *rows, tmill__texts *texts,
                                 tmill_status (*added)(void *context, tmill_error *err), void *context,
                                 tmill_error *err);

/* Writes the table as one file, whose name lacks its extension. For one member of a rank group. */
tmill_status tmill__write_matches(const tmill__run *run, const tmill__table_options *options, const tmill__stage *stage,
                                  const char *name, tmill_error *err);

#endif
