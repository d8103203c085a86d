/* For modules that stand in front of the C library. Their functions may be called before any constructor has run. */
#ifndef TMILL_TRACER_COMMON_NEXT_H
#define TMILL_TRACER_COMMON_NEXT_H

#include "tracer/tracer.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

/* A module lists its functions as X(name, role), and makes a table of them. */
typedef struct tracer_wrapped {
    const char *name;
    unsigned role;
    uint32_t region;
    void *_Atomic next;
} tracer_wrapped;
#define TRACER_AS_NUMBER(name, role) CALL_##name,
#define TRACER_AS_WRAPPED(name, role) {#name, TMILL_ROLE_##role, 0, NULL},

/* The definition that the program would have reached without us. Before glibc 2.36, dlsym() gives the oldest version of
 * a symbol, and the oldest condition variables are of another kind. */
static inline void *tracer_next(tracer_wrapped *function) {
    if (TMILL_LIKELY(function->next)) return function->next;
    int saved = errno;
    void *next = strstr(function->name, "_cond_") ? dlvsym(RTLD_NEXT, function->name, "GLIBC_2.3.2") : NULL;
    function->next = next ? next : dlsym(RTLD_NEXT, function->name);
    errno = saved;
    return function->next;
}

/* Called by a constructor, so that no wrapper has to: a signal handler or a memory allocator may be its caller. Returns
 * whether the process is recorded. */
static inline bool tracer_prepare(tracer_wrapped *functions, size_t count, unsigned paradigm) {
    tracer_thread *thread = tmill__tracer_begin_quietly();
    for (size_t i = 0; i < count; i++) {
        tracer_next(&functions[i]);
        if (thread) functions[i].region = tmill__tracer_region(functions[i].name, functions[i].role, paradigm);
    }
    dlerror();
    if (thread) tmill__tracer_end(thread);
    return thread;
}

#endif
