/* The I/O handle of the trace that each of the program's file descriptors stands for. */
#ifndef TMILL_TRACER_POSIXIO_HANDLES_H
#define TMILL_TRACER_POSIXIO_HANDLES_H

#include "tracer/tracer.h"

/* Defines the standard streams. */
void io_start_handles(void);

/* Whether the descriptor is a file's or a standard stream, and not a pipe's, a socket's or a device's. */
bool io_is_file(int fd);

/* TMILL_NONE32 for a descriptor that is no file's. One whose opening was not seen gets its handle here. */
uint32_t io_handle_of(tracer_thread *thread, int fd);

/* Each records its event. `thread` may be NULL, and the descriptor is then only forgotten. */
void io_opened(tracer_thread *thread, int fd, int flags);
void io_duplicated(tracer_thread *thread, int from, int to);
void io_closing(tracer_thread *thread, int fd);
void io_forget(unsigned first, unsigned last);

#endif
