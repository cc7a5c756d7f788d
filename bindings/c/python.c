//go:build cgo

/* A put that CPython calls as a built-in function. Through ctypes, checking and converting the
 * arguments takes three times as long as the put.
 *
 * It uses only CPython's stable ABI, so one library serves every version, and is built without
 * Python's headers. The symbols are weak, and stay null in a program that is not Python. */
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

#include "sheaf.h"

typedef struct PyObject PyObject;

typedef struct {
    void *buf;
    PyObject *obj;
    ssize_t len, itemsize;
    int readonly, ndim;
    char *format;
    ssize_t *shape, *strides, *suboffsets;
    void *internal;
} Py_buffer;

typedef struct {
    const char *name;
    PyObject *(*function)(PyObject *self, PyObject *const *args, ssize_t count);
    int flags;
    const char *doc;
} PyMethodDef;

enum { METH_FASTCALL = 0x80, PyBUF_FORMAT = 0x4, PyBUF_STRIDES = 0x18 };

#define PYTHON extern __attribute__((weak))
PYTHON PyObject _Py_NoneStruct, PyList_Type, PyTuple_Type;
PYTHON PyObject *PyBool_FromLong(long), *PyObject_Type(PyObject *), *PySequence_GetItem(PyObject *, ssize_t);
PYTHON PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module);
PYTHON ssize_t PySequence_Size(PyObject *), PyNumber_AsSsize_t(PyObject *, PyObject *overflow);
PYTHON long long PyLong_AsLongLong(PyObject *);
PYTHON const char *PyUnicode_AsUTF8AndSize(PyObject *, ssize_t *);
PYTHON int PyObject_GetBuffer(PyObject *, Py_buffer *, int flags), PyBuffer_IsContiguous(const Py_buffer *, char order);
PYTHON int PyObject_IsTrue(PyObject *);
PYTHON void PyBuffer_Release(Py_buffer *), Py_DecRef(PyObject *), PyErr_Clear(void);
PYTHON void *PyEval_SaveThread(void), PyEval_RestoreThread(void *);

/* A larger block is written at once, which Ctrl-C must be able to interrupt. */
enum { COPIED_BELOW = 128 << 10 };

/* Returns the type of a buffer's elements, or -1 unless they are numbers in the machine's own form. */
static int type_of(const Py_buffer *cells) {
    static const int integers[] = {[1] = SHEAF_INT8, [2] = SHEAF_INT16, [4] = SHEAF_INT32, [8] = SHEAF_INT64};
    const char *format = cells->format;
    if (!strcmp(format, "d")) return SHEAF_FLOAT64;
    if (!strcmp(format, "f")) return SHEAF_FLOAT32;
    if (!strcmp(format, "Zd")) return SHEAF_COMPLEX128;
    if (!strcmp(format, "Zf")) return SHEAF_COMPLEX64;
    if (!format[0] || format[1]) return -1;
    if (strchr("bhilq", format[0])) return integers[cells->itemsize];
    if (strchr("BHILQ", format[0])) return integers[cells->itemsize] + SHEAF_UINT8 - SHEAF_INT8;
    return -1;
}

/* Takes a list or a tuple of so many integers, none of them negative or too large. */
static int take_list(PyObject *list, int axes, int64_t *numbers) {
    PyObject *type = PyObject_Type(list);
    Py_DecRef(type);
    if ((type != &PyList_Type && type != &PyTuple_Type) || PySequence_Size(list) != axes) return 0;
    for (int d = 0; d < axes; d++) {
        PyObject *item = PySequence_GetItem(list, d);
        if (!item) return 0;
        numbers[d] = PyNumber_AsSsize_t(item, NULL); /* which gives the largest number for a larger one */
        Py_DecRef(item);
        if (numbers[d] < 0 || numbers[d] == INT64_MAX) return 0;
    }
    return 1;
}

enum { WRITER, NAME, ARRAY, SHAPE, START, JOINED, ARGUMENTS };

static int put_cells(PyObject *const *args, const Py_buffer *cells) {
    int axes = cells->ndim, type = type_of(cells), global = args[SHAPE] != &_Py_NoneStruct;
    if (type < 0 || cells->len >= COPIED_BELOW || axes > SHEAF_MAX_AXES) return 0;
    int64_t shape[SHEAF_MAX_AXES], start[SHEAF_MAX_AXES];
    const int64_t *count = cells->shape;
    memset(start, 0, axes * sizeof *start);
    if (global && !take_list(args[SHAPE], axes, shape)) return 0;
    if (args[START] != &_Py_NoneStruct && !(global && take_list(args[START], axes, start))) return 0;
    for (int d = 0; global && d < axes; d++)
        if (count[d] > shape[d] - start[d]) return 0;
    int joined = PyObject_IsTrue(args[JOINED]);
    if (joined < 0) return 0;
    ssize_t length;
    const char *name = PyUnicode_AsUTF8AndSize(args[NAME], &length);
    if (!name || strlen(name) != (size_t)length) return 0;
    sheaf_handle writer = PyLong_AsLongLong(args[WRITER]);
    const int64_t *whole = global ? shape : NULL, *corner = global ? start : NULL;
    int packed = PyBuffer_IsContiguous(cells, 'C'), flags = SHEAF_NOW | (joined ? SHEAF_JOINED : 0);

    /* Another thread may have the writer's turn, and need the interpreter to give it up. */
    void *thread = PyEval_SaveThread();
    int status = packed ? sheaf_put(writer, name, type, cells->buf, axes, whole, corner, count, flags)
                        : sheaf_put_strided(writer, name, type, cells->buf, axes, whole, corner, count, cells->strides, flags);
    PyEval_RestoreThread(thread);
    return status == SHEAF_OK;
}

/* Takes a handle and the arguments of Step.put, and returns whether it has put the array. It does so only
 * if that is small, and nothing is wrong. The package does the rest, and raises all errors. */
static PyObject *try_put(PyObject *self, PyObject *const *args, ssize_t count) {
    (void)self;
    Py_buffer cells;
    int done = 0;
    if (count == ARGUMENTS && PyObject_GetBuffer(args[ARRAY], &cells, PyBUF_STRIDES | PyBUF_FORMAT) == 0) {
        done = put_cells(args, &cells);
        PyBuffer_Release(&cells);
    }
    if (!done) PyErr_Clear();
    return PyBool_FromLong(done);
}

/* Returns try_put as a Python function. The caller holds the interpreter's lock. It returns
 * null if the library was loaded where Python's symbols are not visible. */
void *sheaf_python_try_put(void) {
    static PyMethodDef method = {"try_put", try_put, METH_FASTCALL, NULL};
    return PyCFunction_NewEx ? PyCFunction_NewEx(&method, NULL, NULL) : NULL;
}
