/* The tables and their columns, as docs/tables.md gives them. */
#ifndef TMILL_TABLES_SCHEMA_H
#define TMILL_TABLES_SCHEMA_H

#include "tables/rows.h"

typedef enum {
    TMILL_TABLE_CALLS,
    TMILL_TABLE_METRICS,
    TMILL_TABLE_MESSAGES,
    TMILL_TABLE_COLLECTIVES,
    TMILL_TABLE_TRANSFERS,
    TMILL_TABLE_IO,
    TMILL_TABLE_ATTRIBUTES, /* only with ids */
    TMILL_TABLE_LOCATIONS,
    TMILL_TABLE_REGIONS,
    TMILL_TABLE_METRIC_DEFINITIONS,
    TMILL_TABLES
} tmill__table_kind;
enum { TMILL_EVENT_TABLES = TMILL_TABLE_LOCATIONS };

tmill__schema tmill__table_schema(tmill__table_kind table, bool with_ids);

#endif
