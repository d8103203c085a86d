/* The module, its one type, and the work that gives text or files. */
#include "core.h"

#include <pthread.h>

PyObject *core_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

PyObject *core_raise(tmill_status status, const tmill_error *err) {
    PyObject *errors = PyErr_Occurred() ? NULL : PyImport_ImportModule("tracemill._errors");
    if (!errors) return NULL;
    PyObject *error = PyObject_CallMethod(errors, "from_status", "iNyK", status, core_text(err->message), err->file,
                                          (unsigned long long)err->offset);
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_DECREF(errors);
    return NULL;
}

static int raise_later(void *error) {
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_DECREF(error);
    return -1;
}

static bool interrupted(void *unused) {
    PyGILState_STATE state = PyGILState_Ensure();
    bool raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return raised;
}

/* Another library may read on threads of its own while it holds the GIL, so those must not ask for it. */
static bool interrupted_elsewhere(void *python_thread) {
    if ((uintptr_t)python_thread != (uintptr_t)pthread_self()) return false;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type = NULL, *error = NULL, *traceback = NULL;
    bool raised = PyErr_CheckSignals() < 0;
    if (raised) {
        PyErr_Fetch(&type, &error, &traceback);
        PyErr_NormalizeException(&type, &error, &traceback);
        if (Py_AddPendingCall(raise_later, error) < 0) Py_DECREF(error);
        Py_XDECREF(type);
        Py_XDECREF(traceback);
    }
    PyGILState_Release(state);
    return raised;
}

void core_watch(core_job *self, bool for_another) {
    void *thread = (void *)pthread_self(); /* NOLINT(performance-no-int-to-ptr): it is only compared */
    tmill_job_watch(self->job, for_another ? interrupted_elsewhere : interrupted, thread);
}

/* For "O&": a tuple of bytes as a list for the library, which the caller frees with PyMem_Free(). */
static int as_options(PyObject *tuple, void *out) {
    const char ***list = out;
    if (!tuple) return PyMem_Free((void *)*list), 0;
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return 0;
    if (!(*list = PyMem_Malloc((size_t)(count + 1) * sizeof **list))) return PyErr_NoMemory(), 0;
    (*list)[count] = NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &(*list)[i])) return PyMem_Free((void *)*list), 0;
    return Py_CLEANUP_SUPPORTED;
}

static PyObject *job_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    const char *path = NULL, **options = NULL;
    tmill_job *job = NULL;
    tmill_error err;
    if (!PyArg_ParseTuple(args, "yO&", &path, as_options, &options)) return NULL;
    PyThreadState *python = PyEval_SaveThread();
    tmill_status status = tmill_job_open(path, options, &job, &err);
    PyEval_RestoreThread(python);
    PyMem_Free((void *)options);
    if (status != TMILL_OK) return core_raise(status, &err);
    core_job *self = (core_job *)PyType_GenericAlloc(type, 0);
    if (!self) return tmill_job_close(job), NULL;
    self->job = job;
    return &self->base;
}

static void job_free(core_job *self) {
    PyTypeObject *type = Py_TYPE(&self->base);
    tmill_events_close(self->events);
    tmill_job_close(self->job);
    PyObject_Free(self);
    Py_DECREF(type);
}

bool core_open_table(core_job *self, PyObject *args, struct ArrowArrayStream *out) {
    const char *name = NULL, **options = NULL;
    tmill_error err;
    if (!PyArg_ParseTuple(args, "sO&", &name, as_options, &options)) return false;
    tmill_status status = tmill_job_table(self->job, name, options, out, &err);
    PyMem_Free((void *)options);
    return status == TMILL_OK || core_raise(status, &err);
}

/* The job and then those that follow a report's name and options, for PyMem_Free(). NULL with an exception. */
static tmill_job **list_jobs(core_job *self, PyObject *args, size_t count) {
    tmill_job **jobs = (tmill_job **)PyMem_Malloc(count * sizeof(tmill_job *));
    if (!jobs) return PyErr_NoMemory(), NULL;
    jobs[0] = self->job;
    for (size_t i = 1; i < count; i++) {
        core_job *other = NULL;
        if (!PyArg_Parse(PyTuple_GetItem(args, (Py_ssize_t)i + 1), "O!", Py_TYPE(&self->base), &other))
            return PyMem_Free((void *)jobs), NULL;
        jobs[i] = other->job;
    }
    return jobs;
}

static PyObject *job_report(core_job *self, PyObject *args) {
    const char *name = NULL, **options = NULL, *text = NULL, *json = NULL;
    PyObject *first_two = PyTuple_GetSlice(args, 0, 2);
    tmill_error err;
    const bool parsed = first_two && PyArg_ParseTuple(first_two, "sO&", &name, as_options, &options);
    Py_XDECREF(first_two); /* `args` keeps the texts. */
    if (!parsed) return NULL;
    const size_t count = (size_t)PyTuple_Size(args) - 1;
    tmill_job **jobs = list_jobs(self, args, count);
    if (!jobs) return PyMem_Free((void *)options), NULL;
    core_watch(self, false);
    PyThreadState *python = PyEval_SaveThread();
    tmill_status status = tmill_job_compare(jobs, count, name, options, &text, &json, &err);
    PyEval_RestoreThread(python);
    PyMem_Free((void *)options);
    PyMem_Free((void *)jobs);
    if (status != TMILL_OK || PyErr_Occurred()) return core_raise(status, &err);
    return Py_BuildValue("NN", core_text(text), core_text(json));
}

static PyObject *job_convert(core_job *self, PyObject *args) {
    const char *path = NULL, **options = NULL;
    tmill_error err;
    if (!PyArg_ParseTuple(args, "yO&", &path, as_options, &options)) return NULL;
    core_watch(self, false);
    PyThreadState *python = PyEval_SaveThread();
    tmill_status status = tmill_job_convert(self->job, path, options, &err);
    PyEval_RestoreThread(python);
    PyMem_Free((void *)options);
    return status != TMILL_OK || PyErr_Occurred() ? core_raise(status, &err) : Py_NewRef(Py_None);
}

static void add_line(void *list, const char *line) {
    PyObject *text = PyErr_Occurred() ? NULL : core_text(line);
    if (text) PyList_Append(list, text);
    Py_XDECREF(text);
}

static PyObject *job_outcome(core_job *self, PyObject *unused) {
    PyObject *lines = PyList_New(0);
    tmill_error err;
    if (!lines) return NULL;
    tmill_status status = tmill_job_outcome(self->job, add_line, lines, &err);
    /* A stream that was released early is no failure. */
    if ((status == TMILL_OK || status == TMILL_ERR_CANCELLED) && !PyErr_Occurred()) return lines;
    Py_DECREF(lines);
    return core_raise(status, &err);
}

static PyObject *job_format(core_job *self, PyObject *unused) {
    return core_text(tmill_reader_format(tmill_job_reader(self->job)));
}

#define METHOD(name, function, flags)                                                                                  \
    { name, (PyCFunction)(function), flags, NULL }

static PyMethodDef methods[] = {METHOD("format", job_format, METH_NOARGS),
                                METHOD("stream", core_stream, METH_VARARGS),
                                METHOD("schema", core_schema, METH_VARARGS),
                                METHOD("collect", core_collect, METH_VARARGS),
                                METHOD("report", job_report, METH_VARARGS),
                                METHOD("convert", job_convert, METH_VARARGS),
                                METHOD("outcome", job_outcome, METH_NOARGS),
                                METHOD("seek", core_seek, METH_O),
                                METHOD("next_event", core_next_event, METH_NOARGS),
                                METHOD("count", core_count, METH_VARARGS),
                                {0}};

static int fill_module(PyObject *module) {
    static PyType_Slot slots[] = {{Py_tp_new, job_new}, {Py_tp_dealloc, job_free}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"tracemill._core.Job", sizeof(core_job), 0, Py_TPFLAGS_DEFAULT, slots};
    PyObject *type = PyType_FromSpec(&spec);
    int result = PyModule_AddObjectRef(module, "Job", type);
    Py_XDECREF(type);
    return result < 0 ? result : PyModule_AddStringConstant(module, "version", tmill_version());
}

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "tracemill._core", .m_slots = slots};
    return PyModuleDef_Init(&module);
}
