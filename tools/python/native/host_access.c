/* Reads and writes arrays from the host. The wait comes first, in slices, so that Ctrl-C ends it.
 */
#include "tools/python/native/native.h"

/* As SLICE_SECONDS in _calls.py. */
static const uint64_t SLICE_NS = 50000000;

static bool wait_for(const array_object *x, uint32_t access)
{
    QUEUE(q);
    if (!queue_choose(&q, device_of(x), NULL, false))
        return false;
    if (q.recorded)
        return FAIL_WITH(MILLRACE_ERROR_INVALID_ARGUMENT,
                         "the host cannot read or write an array while the current stream is "
                         "recording, because the recorded work has not run; do that outside the "
                         "recording, as well as any call whose result's shape depends on values");
    if (access & MILLRACE_ACCESS_WRITE && !before_write((PyObject *[]){(PyObject *)x}, 1))
        return false;
    int64_t start, size;
    array_span(x, &start, &size);
    for (;;) {
        PyThreadState *saved = PyEval_SaveThread();
        millrace_status status =
            millrace_buffer_wait(buffer_of(x), (uint64_t)start, (uint64_t)size, access, SLICE_NS);
        PyEval_RestoreThread(saved);
        if (status != MILLRACE_NOT_READY)
            return status == MILLRACE_OK || fail(status);
        if (PyErr_CheckSignals() < 0)
            return false;
    }
}

static bool transfer(const array_object *x, uint32_t access, void *data)
{
    uint64_t start = (uint64_t)x->at.start,
             size = (uint64_t)(layout_count(&x->at) * x->element.size);
    return wait_for(x, access) &&
           SUCCEEDS(access == MILLRACE_ACCESS_READ
                        ? millrace_buffer_read(buffer_of(x), start, data, size)
                        : millrace_buffer_write(buffer_of(x), start, data, size));
}

static PyObject *transfer_at(PyObject *self, uint32_t access, PyObject *address)
{
    void *data = PyLong_AsVoidPtr(address);
    bool is_done = !PyErr_Occurred() && transfer((array_object *)self, access, data);
    return is_done ? Py_NewRef(Py_None) : NULL;
}

PyObject *array_read(PyObject *self, PyObject *address)
{
    return transfer_at(self, MILLRACE_ACCESS_READ, address);
}

PyObject *array_write(PyObject *self, PyObject *address)
{
    return transfer_at(self, MILLRACE_ACCESS_WRITE, address);
}

PyObject *array_wait(PyObject *self, PyObject *access)
{
    uint32_t bits = (uint32_t)PyLong_AsUnsignedLong(access);
    return !PyErr_Occurred() && wait_for((array_object *)self, bits) ? Py_NewRef(Py_None) : NULL;
}

PyObject *array_item(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const array_object *x = (array_object *)self;
    if (layout_count(&x->at) != 1) {
        OWNED PyObject *shape = tuple_of(x->at.shape, x->at.rank);
        raise_error(MILLRACE_ERROR_INVALID_ARGUMENT,
                    "an array of shape %R is not one element, so it is no Python number", shape);
        return NULL;
    }
    union {
        float f32;
        double f64;
        int32_t i32;
        uint32_t u32;
        int64_t i64;
        uint8_t truth;
    } item;
    int number = x->element.number;
    if (number != MILLRACE_F32 && number != MILLRACE_F64 && number != MILLRACE_I32 &&
        number != MILLRACE_U32 && number != MILLRACE_I64 && number != MILLRACE_BOOL) {
        /* NumPy converts the rarer dtypes. */
        OWNED PyObject *host = PyObject_CallMethod(self, "numpy", NULL);
        return host ? PyObject_CallMethod(host, "item", NULL) : NULL;
    }
    if (!transfer(x, MILLRACE_ACCESS_READ, &item))
        return NULL;
    return number == MILLRACE_F32   ? PyFloat_FromDouble(item.f32)
           : number == MILLRACE_F64 ? PyFloat_FromDouble(item.f64)
           : number == MILLRACE_I32 ? PyLong_FromLongLong(item.i32)
           : number == MILLRACE_U32 ? PyLong_FromLongLong(item.u32)
           : number == MILLRACE_I64 ? PyLong_FromLongLong(item.i64)
                                    : PyBool_FromLong(item.truth);
}
