/* Events one at a time. Making their objects is most of the work, so this keeps the GIL. */
#include "core.h"

PyObject *core_seek(core_job *self, PyObject *location) {
    const size_t number = location == Py_None ? TMILL_ALL_LOCATIONS : PyLong_AsSize_t(location);
    tmill_error err;
    if (PyErr_Occurred()) return NULL;
    tmill_events_close(self->events);
    PyThreadState *python = PyEval_SaveThread();
    tmill_status status = tmill_events_open(tmill_job_reader(self->job), number, &self->events, &err);
    PyEval_RestoreThread(python);
    return status == TMILL_OK ? Py_NewRef(Py_None) : core_raise(status, &err);
}

static PyObject *number_of(const tmill_value *value) {
    if (value->type == TMILL_VALUE_REAL) return PyFloat_FromDouble(value->number.as_real);
    return value->type == TMILL_VALUE_SIGNED ? PyLong_FromLongLong(value->number.as_signed)
                                             : PyLong_FromUnsignedLongLong(value->number.as_unsigned);
}

static PyObject *values_of(const tmill_event *event) {
    PyObject *values = PyTuple_New((Py_ssize_t)event->value_count);
    for (size_t i = 0; values && i < event->value_count; i++) {
        const tmill_value *value = tmill_event_value(event, i);
        PyObject *item = Py_BuildValue("NNNO", core_text(value->name), number_of(value),
                                       value->text ? core_text(value->text) : Py_NewRef(Py_None),
                                       value->is_attribute ? Py_True : Py_False);
        if (!item || PyTuple_SetItem(values, (Py_ssize_t)i, item) < 0) Py_CLEAR(values);
    }
    return values;
}

PyObject *core_next_event(core_job *self, PyObject *unused) {
    const tmill_event *event = NULL;
    tmill_error err;
    tmill_status status = self->events ? tmill_events_next(self->events, &event, &err) : TMILL_OK;
    if (status != TMILL_OK) return core_raise(status, &err);
    if (event)
        return Py_BuildValue("KLsN", (unsigned long long)event->location->id, (long long)event->time, event->kind,
                             values_of(event));
    tmill_events_close(self->events);
    self->events = NULL;
    return Py_NewRef(Py_None);
}
