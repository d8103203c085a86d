/* What `tracemill record` tells the tracer. */
#ifndef TMILL_TRACER_VARIABLES_H
#define TMILL_TRACER_VARIABLES_H

#define TRACER_FOLDER_VARIABLE "TRACEMILL_TRACER_FOLDER" /* an absolute path */

/* Four numbers: the id of the process that `record` became, the launcher's rank and number of ranks, and whether call
 * stacks are wanted. */
#define TRACER_RUN_VARIABLE "TRACEMILL_TRACER_RUN"

#endif
