/* Starting the threads of a job. */
#ifndef TMILL_ENGINE_THREADS_H
#define TMILL_ENGINE_THREADS_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread on another core than the caller's, if there is one. False if the system grants no more threads. */
bool tmill__start_thread(pthread_t *thread, void *(*function)(void *), void *argument);

#endif
