/* What `tracemill record` tells the OTF2 library. */
#ifndef TMILL_RECORD_OTF2_VARIABLE_H
#define TMILL_RECORD_OTF2_VARIABLE_H

/* The folder to record into, in place of the one that the program names. */
#define TMILL_OUTPUT_VARIABLE "TRACEMILL_OTF2_OUTPUT"

#endif
