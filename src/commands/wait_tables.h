/* The tables `waits` and `delay_costs`. Each takes an analysis of its own. */
#ifndef TMILL_COMMANDS_WAIT_TABLES_H
#define TMILL_COMMANDS_WAIT_TABLES_H

#include "tables/matches.h"

enum { TMILL_WAITS_TABLE, TMILL_DELAY_COSTS_TABLE, TMILL_WAIT_TABLES };
extern const tmill__listed_table tmill__wait_tables[TMILL_WAIT_TABLES];

#endif
