/* How a process that knows neither its own number nor the other processes lists its threads. */
#ifndef TMILL_MODEL_OWN_THREADS_H
#define TMILL_MODEL_OWN_THREADS_H

/* A flag of a group in a part with own ids: its members are the numbers of threads of the part's process. A single
 * TMILL_NONE32 stands for all of them. No such flag is left once the parts are unified. */
#define TMILL_GROUP_OF_OWN_THREADS 0x80000000U

#endif
