/* Starting a thread that is to work beside the present one. */
#ifndef TMILL_BASE_THREAD_H
#define TMILL_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* The number of cores that this process may use. */
unsigned tmill__usable_cores(void);

/* False if there is no thread. */
bool tmill__start_thread(pthread_t *thread, void *(*work)(void *context), void *context);

#endif
