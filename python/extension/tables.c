/* Tables: as capsules for other libraries, and gathered into whole columns for NumPy. */
#include "core.h"

#include <sys/mman.h>

#define STREAM "arrow_array_stream"
#define SCHEMA "arrow_schema"

static void free_stream(struct ArrowArrayStream *stream) {
    if (stream->release) stream->release(stream);
    PyMem_Free(stream);
}

static void free_schema(struct ArrowSchema *schema) {
    if (schema->release) schema->release(schema);
    PyMem_Free(schema);
}

static void drop_stream(PyObject *capsule) { free_stream(PyCapsule_GetPointer(capsule, STREAM)); }
static void drop_schema(PyObject *capsule) { free_schema(PyCapsule_GetPointer(capsule, SCHEMA)); }

PyObject *core_stream(core_job *self, PyObject *args) {
    struct ArrowArrayStream *stream = PyMem_Malloc(sizeof *stream);
    if (!stream) return PyErr_NoMemory();
    stream->release = NULL;
    core_watch(self, true);
    PyObject *capsule = core_open_table(self, args, stream) ? PyCapsule_New(stream, STREAM, drop_stream) : NULL;
    if (!capsule) free_stream(stream);
    return capsule;
}

static PyObject *column_names(const struct ArrowSchema *schema) {
    PyObject *names = PyTuple_New(schema->n_children);
    for (int64_t i = 0; names && i < schema->n_children; i++) {
        PyObject *name = core_text(schema->children[i]->name);
        if (!name || PyTuple_SetItem(names, i, name) < 0) Py_CLEAR(names);
    }
    return names;
}

/* The library's schemas have one pair of metadata at most: its number, then the key and the value after their sizes. */
static PyObject *coverage_of(const struct ArrowSchema *schema) {
    int32_t size = 0;
    if (!schema->metadata) return PyUnicode_FromString("");
    memcpy(&size, schema->metadata + sizeof size, sizeof size);
    const char *value = schema->metadata + 2 * sizeof size + size;
    memcpy(&size, value, sizeof size);
    return PyUnicode_DecodeUTF8(value + sizeof size, size, "replace");
}

PyObject *core_schema(core_job *self, PyObject *args) {
    struct ArrowArrayStream stream;
    if (!core_open_table(self, args, &stream)) return NULL;
    struct ArrowSchema *schema = PyMem_Malloc(sizeof *schema);
    bool made = schema && !stream.get_schema(&stream, schema);
    stream.release(&stream);
    if (!made) return PyMem_Free(schema), PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(schema, SCHEMA, drop_schema);
    if (!capsule) return free_schema(schema), NULL;
    return Py_BuildValue("NNN", capsule, column_names(schema), coverage_of(schema));
}

/* The parts of a gathered column. */
enum { NAME, FORMAT, VALUES, NULLS, TEXTS };

/* Where `size` more bytes go, after `kept`. NULL with an exception. */
static char *lengthen(PyObject *bytes, Py_ssize_t kept, Py_ssize_t size) {
    if (PyByteArray_Resize(bytes, kept + size) < 0) return NULL;
    char *room = PyByteArray_AsString(bytes) + kept;
#ifdef MADV_POPULATE_WRITE /* a fault for each page takes longer than reading the trace */
    madvise(room - (uintptr_t)room % (uintptr_t)getpagesize(), (size_t)size, MADV_POPULATE_WRITE);
#endif
    return room;
}

/* `nulls` has a byte for each row up to the last batch with a null. */
static bool add_nulls(PyObject *nulls, const struct ArrowArray *array, Py_ssize_t rows) {
    const Py_ssize_t kept = PyByteArray_Size(nulls);
    const uint8_t *valid = array->buffers[0];
    if (PyByteArray_Resize(nulls, rows + array->length) < 0) return false;
    char *to = PyByteArray_AsString(nulls) + kept;
    memset(to, 0, (size_t)(rows - kept));
    to += rows - kept;
    for (int64_t row = 0; row < array->length; row++) to[row] = (char)!(valid[row / 8] >> row % 8 & 1);
    return true;
}

/* The number of a text in the dict `texts`, to which a new one is added. -1 with an exception. */
static int32_t number_of(PyObject *texts, const char *bytes, Py_ssize_t size) {
    PyObject *text = PyUnicode_FromStringAndSize(bytes, size);
    PyObject *known = text ? PyDict_GetItemWithError(texts, text) : NULL;
    PyObject *number = known || PyErr_Occurred() ? Py_XNewRef(known) : PyLong_FromSsize_t(PyDict_Size(texts));
    long result = number && (known || !PyDict_SetItem(texts, text, number)) ? PyLong_AsLong(number) : -1;
    Py_XDECREF(number);
    Py_XDECREF(text);
    return (int32_t)result;
}

static bool add_codes(int32_t *to, const struct ArrowArray *array, PyObject *texts) {
    const struct ArrowArray *dictionary = array->dictionary;
    const int32_t *offsets = dictionary->buffers[1], *codes = array->buffers[1];
    const char *bytes = dictionary->buffers[2];
    int32_t *numbers = calloc((size_t)dictionary->length + 1, sizeof *numbers);
    bool ok = numbers || PyErr_NoMemory();
    for (int64_t i = 0; numbers && ok && i < dictionary->length; i++)
        ok = (numbers[i] = number_of(texts, bytes + offsets[i], offsets[i + 1] - offsets[i])) >= 0;
    for (int64_t row = 0; numbers && ok && row < array->length; row++) to[row] = numbers[codes[row]];
    free(numbers);
    return ok;
}

static bool add_column(PyObject *column, const struct ArrowArray *array, Py_ssize_t rows) {
    const Py_ssize_t width = array->dictionary ? sizeof(int32_t) : sizeof(int64_t);
    if (array->null_count && !add_nulls(PyTuple_GetItem(column, NULLS), array, rows)) return false;
    void *to = lengthen(PyTuple_GetItem(column, VALUES), rows * width, array->length * width);
    if (!to) return false;
    if (array->dictionary) return add_codes(to, array, PyTuple_GetItem(column, TEXTS));
    return memcpy(to, array->buffers[1], (size_t)(array->length * width));
}

static PyObject *empty_columns(struct ArrowArrayStream *stream) {
    struct ArrowSchema schema;
    if (stream->get_schema(stream, &schema)) return PyErr_NoMemory();
    PyObject *columns = PyTuple_New(schema.n_children);
    for (int64_t i = 0; columns && i < schema.n_children; i++) {
        PyObject *column = Py_BuildValue("ssNN{}", schema.children[i]->name, schema.children[i]->format,
                                         PyByteArray_FromStringAndSize("", 0), PyByteArray_FromStringAndSize("", 0));
        if (!column || PyTuple_SetItem(columns, i, column) < 0) Py_CLEAR(columns);
    }
    schema.release(&schema);
    return columns;
}

/* Each batch is let go once it is copied, so the whole table is never held twice. Without `columns` the rows are only
 * counted. Returns their number, or -1 with an exception. */
static Py_ssize_t gather(core_job *self, struct ArrowArrayStream *stream, PyObject *columns, Py_ssize_t enough) {
    Py_ssize_t rows = 0;
    while (rows < enough) {
        struct ArrowArray batch;
        PyThreadState *python = PyEval_SaveThread();
        int failed = stream->get_next(stream, &batch);
        PyEval_RestoreThread(python);
        tmill_error err = {TMILL_NO_OFFSET, "", "cannot start a thread"};
        if (failed) return core_raise(tmill_job_outcome(self->job, NULL, NULL, &err), &err), -1;
        bool ok = !PyErr_Occurred();
        if (!batch.release) return ok ? rows : -1;
        for (int64_t i = 0; ok && columns && i < batch.n_children; i++)
            ok = add_column(PyTuple_GetItem(columns, i), batch.children[i], rows);
        rows += batch.length;
        batch.release(&batch);
        if (!ok) return -1;
    }
    return rows;
}

PyObject *core_count(core_job *self, PyObject *args) {
    struct ArrowArrayStream stream;
    core_watch(self, false);
    if (!core_open_table(self, args, &stream)) return NULL;
    const Py_ssize_t rows = gather(self, &stream, NULL, PY_SSIZE_T_MAX);
    stream.release(&stream);
    return rows < 0 ? NULL : PyLong_FromSsize_t(rows);
}

PyObject *core_collect(core_job *self, PyObject *args) {
    struct ArrowArrayStream stream;
    PyObject *table = NULL;
    Py_ssize_t enough = 0;
    core_watch(self, false);
    if (!PyArg_ParseTuple(args, "O!n", &PyTuple_Type, &table, &enough) || !core_open_table(self, table, &stream))
        return NULL;
    PyObject *columns = empty_columns(&stream);
    if (columns && gather(self, &stream, columns, enough) < 0) Py_CLEAR(columns);
    stream.release(&stream);
    return columns;
}
