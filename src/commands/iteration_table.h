/* The table of the main loop's steps. */
#ifndef TMILL_COMMANDS_ITERATION_TABLE_H
#define TMILL_COMMANDS_ITERATION_TABLE_H

#include "tables/matches.h"

extern const tmill__listed_table tmill__iteration_table;

#endif
