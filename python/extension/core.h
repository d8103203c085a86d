/* tracemill._core: the public C API's job, for the package's Python code. _core.pyi describes it. */
#ifndef TRACEMILL_EXTENSION_CORE_H
#define TRACEMILL_EXTENSION_CORE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <tracemill/job.h>

typedef struct {
    PyObject base;
    tmill_job *job;
    tmill_events *events; /* the cursor, if one is open */
} core_job;

/* Raises the package's exception, unless a signal's handler has raised its own. Returns NULL. */
PyObject *core_raise(tmill_status status, const tmill_error *err);

/* Text from a trace, which may not be UTF-8; None for NULL. */
PyObject *core_text(const char *text);

/* Opens the table that the arguments name. False with an exception. */
bool core_open_table(core_job *self, PyObject *args, struct ArrowArrayStream *out);

/* From here on, signals are handled while this thread waits for the job. An exception from a handler stops the work. It
 * is then set, or, if another library waits, raised once that has returned. */
void core_watch(core_job *self, bool for_another);

PyObject *core_stream(core_job *self, PyObject *args);
PyObject *core_schema(core_job *self, PyObject *args);
PyObject *core_collect(core_job *self, PyObject *args);
PyObject *core_count(core_job *self, PyObject *args);
PyObject *core_seek(core_job *self, PyObject *location);
PyObject *core_next_event(core_job *self, PyObject *unused);

#endif
