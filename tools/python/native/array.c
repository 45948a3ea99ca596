/* Defines the base of arrays: their members, and the ways to make one. */
#include "tools/python/native/native.h"

PyTypeObject *array_type;

/* ---- Dtypes --------------------------------------------------------------------------------- */

static bool read_size(element_type *element)
{
    OWNED PyObject *size = PyObject_GetAttrString(element->dtype, "itemsize");
    element->size = size ? PyLong_AsLongLong(size) : -1;
    return element->size > 0;
}

bool element_of_number(int number, element_type *element)
{
    static element_type known[MILLRACE_C128 + 1];
    if (number < 0 || number > MILLRACE_C128)
        return FAIL_WITH(MILLRACE_ERROR_INVALID_ARGUMENT, "%d is no millrace_dtype", number);
    if (!known[number].dtype) {
        OWNED PyObject *key = PyLong_FromLong(number);
        element_type found = {key ? PyObject_GetItem(package.dtypes, key) : NULL, 0, number};
        if (!found.dtype || !read_size(&found))
            return false;
        known[number] = found;
    }
    *element = known[number];
    return true;
}

/* Reads anything that NumPy takes as a dtype. `*keeper` gets the reference that it may need. */
static bool read_element(PyObject *given, element_type *element, PyObject **keeper)
{
    /* What cannot be hashed, such as a list of fields, is not found. */
    PyObject *number = PyDict_GetItem(package.numbers, given);
    if (!number) {
        *keeper = PyObject_CallFunctionObjArgs(package.device_dtype, given, NULL);
        if (!*keeper)
            return false;
        number = PyDict_GetItem(package.numbers, *keeper);
    }
    if (number)
        return element_of_number((int)PyLong_AsLong(number), element);
    *element = (element_type){*keeper, 0, STRUCT_DTYPE};
    return read_size(element);
}

/* ---- Making arrays -------------------------------------------------------------------------- */

static array_object *make(PyTypeObject *kind, buffer_object *buffer, const element_type *element,
                          const layout *at)
{
    array_object *x = (array_object *)PyType_GenericAlloc(kind, 0);
    if (!x)
        return NULL;
    x->buffer = (buffer_object *)Py_NewRef(buffer);
    x->element = *element;
    Py_INCREF(element->dtype);
    x->at = *at;
    return x;
}

PyObject *array_view(array_object *x, const layout *at)
{
    return (PyObject *)make(Py_TYPE((PyObject *)x), x->buffer, &x->element, at);
}

array_object *array_create(PyTypeObject *kind, device_object *device, const element_type *element,
                           const layout *shape, millrace_stream stream)
{
    layout at = *shape;
    int64_t size;
    at.start = 0;
    if (!layout_pack(&at, element->size, &size))
        return NULL;
    OWNED buffer_object *buffer = buffer_create(device, (uint64_t)size, stream);
    return buffer ? make(kind, buffer, element, &at) : NULL;
}

array_object *array_copy_if(array_object *x, bool is_needed, const queue *q)
{
    millrace_view from, to;
    if (!queue_keep(q, x))
        return NULL;
    if (!is_needed)
        return (array_object *)Py_NewRef(x);
    if (!array_as_view(x, &from))
        return NULL;
    OWNED array_object *copy =
        array_create(Py_TYPE((PyObject *)x), device_of(x), &x->element, &x->at, q->stream);
    if (!copy || !queue_keep(q, copy) || !array_as_view(copy, &to) ||
        !SUCCEEDS(millrace_assign(q->stream, to, from)))
        return NULL;
    return (array_object *)Py_NewRef(copy);
}

bool array_is_on(const array_object *x, const device_object *device)
{
    if (device_of(x) != device)
        raise_error(MILLRACE_ERROR_INVALID_ARGUMENT,
                    "one array is on %R, and another on another device, %R; copy it with "
                    "array_api.asarray(x, device=...)",
                    device, device_of(x));
    return device_of(x) == device;
}

bool array_as_view(const array_object *x, millrace_view *view)
{
    if (x->element.number == STRUCT_DTYPE) {
        PyErr_Format(PyExc_TypeError,
                     "dtype %S is no number; take one of its fields, as in x['name']",
                     x->element.dtype);
        return false;
    }
    /* A number's size is a power of two. */
    int shift = __builtin_ctzll((uint64_t)x->element.size);
    int64_t places = x->at.start;
    *view = (millrace_view){.buffer = buffer_of(x),
                            .offset = (uint64_t)x->at.start >> shift,
                            .dtype = (uint32_t)x->element.number,
                            .rank = x->at.rank};
    for (uint32_t axis = 0; axis < x->at.rank; axis++) {
        view->shape[axis] = (uint64_t)x->at.shape[axis];
        view->strides[axis] = x->at.strides[axis] >> shift;
        places |= x->at.shape[axis] > 1 ? x->at.strides[axis] : 0;
    }
    return (places & (x->element.size - 1)) == 0 ||
           FAIL_WITH(
               MILLRACE_ERROR_INVALID_ARGUMENT,
               "the elements of this view of %S are not aligned; lay out the struct that they "
               "are part of with align=True",
               x->element.dtype);
}

bool before_write(PyObject *const *objects, Py_ssize_t count)
{
    if (PyList_Size(package.traces) == 0)
        return true;
    OWNED PyObject *tuple = tuple_of_objects(objects, count);
    OWNED PyObject *none = tuple ? PyObject_CallObject(package.save_inputs, tuple) : NULL;
    return none != NULL;
}

static PyObject *before_write_for_python(PyObject *Py_UNUSED(module), PyObject *const *objects,
                                         Py_ssize_t count)
{
    return before_write(objects, count) ? Py_NewRef(Py_None) : NULL;
}

static bool is_array_class(PyObject *kind)
{
    if (PyType_Check(kind) && PyType_IsSubtype((PyTypeObject *)kind, array_type))
        return true;
    PyErr_Format(PyExc_TypeError, "%R is no class of arrays", kind);
    return false;
}

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *kind, *device, *shape, *dtype, *stream = NULL;
    OWNED PyObject *keeper = NULL;
    element_type element;
    layout at;
    QUEUE(q);
    /* Taking memory is no work, so a recording loses nothing if this names no stream. */
    if (!PyArg_UnpackTuple(args, "empty", 4, 5, &kind, &device, &shape, &dtype, &stream) ||
        !is_array_class(kind) || !is_device(device) || !layout_read_shape(&at, shape) ||
        !read_element(dtype, &element, &keeper) ||
        !queue_choose(&q, (device_object *)device, stream, false))
        return NULL;
    return (PyObject *)array_create((PyTypeObject *)kind, (device_object *)device, &element, &at,
                                    q.stream);
}

static PyObject *wrap(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *kind, *shape, *dtype;
    buffer_object *buffer;
    OWNED PyObject *keeper = NULL;
    element_type element;
    layout at;
    int64_t size;
    if (!PyArg_ParseTuple(args, "OO!OO", &kind, buffer_type, &buffer, &shape, &dtype) ||
        !is_array_class(kind) || !is_device((PyObject *)buffer->member.device) ||
        !layout_read_shape(&at, shape) || !read_element(dtype, &element, &keeper) ||
        !layout_pack(&at, element.size, &size))
        return NULL;
    return (PyObject *)make((PyTypeObject *)kind, buffer, &element, &at);
}

/* The library checks every view against its buffer, so this need not. */
static PyObject *view(PyObject *self, PyObject *args)
{
    array_object *x = (array_object *)self;
    PyObject *shape, *strides = Py_None, *dtype = Py_None;
    OWNED PyObject *keeper = NULL;
    element_type element = x->element;
    long long offset = 0;
    layout at;
    int64_t size;
    if (!PyArg_ParseTuple(args, "O|OLO", &shape, &strides, &offset, &dtype) ||
        !layout_read_shape(&at, shape) ||
        (dtype != Py_None && !read_element(dtype, &element, &keeper)) ||
        !layout_pack(&at, element.size, &size))
        return NULL;
    uint32_t count = at.rank;
    if (strides != Py_None && !read_per_axis(strides, at.strides, &count))
        return NULL;
    if (count != at.rank)
        return PyErr_Format(PyExc_ValueError, "shape %R cannot have strides %R", shape, strides);
    at.start = x->at.start + (size ? offset : 0);
    return (PyObject *)make(Py_TYPE(self), x->buffer, &element, &at);
}

static PyObject *view_as_class(PyObject *self, PyObject *kind)
{
    array_object *x = (array_object *)self;
    if (!is_array_class(kind))
        return NULL;
    return (PyObject *)make((PyTypeObject *)kind, x->buffer, &x->element, &x->at);
}

/* ---- The type ------------------------------------------------------------------------------- */

#define GETTER(name, value)                                              \
    static PyObject *get_##name(PyObject *self, void *Py_UNUSED(unused)) \
    {                                                                    \
        const array_object *x = (array_object *)self;                    \
        return value;                                                    \
    }

/* clang-format off */
GETTER(device, Py_NewRef(device_of(x)))
GETTER(shape, tuple_of(x->at.shape, x->at.rank))
GETTER(strides, tuple_of(x->at.strides, x->at.rank))
GETTER(dtype, Py_NewRef(x->element.dtype))
GETTER(ndim, PyLong_FromUnsignedLong(x->at.rank))
GETTER(size, PyLong_FromLongLong(layout_count(&x->at)))
GETTER(nbytes, PyLong_FromLongLong(layout_count(&x->at) * x->element.size))
GETTER(buffer, Py_NewRef(x->buffer))
GETTER(start, PyLong_FromLongLong(x->at.start))
GETTER(is_packed, PyBool_FromLong(layout_is_packed(&x->at, x->element.size)))

static PyGetSetDef members[] = {
    {"device", get_device, NULL, "The device that holds the elements.", NULL},
    {"shape", get_shape, NULL, "The length of each axis.", NULL},
    {"strides", get_strides, NULL, "The bytes from one element to the next, on each axis.", NULL},
    {"dtype", get_dtype, NULL, "The NumPy dtype of the elements.", NULL},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"nbytes", get_nbytes, NULL, "The bytes of all the elements.", NULL},
    {"_buffer", get_buffer, NULL, NULL, NULL},
    {"_start", get_start, NULL, NULL, NULL},
    {"_is_packed", get_is_packed, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL}};
/* clang-format on */

static PyMethodDef methods[] = {
    {"item", array_item, METH_NOARGS,
     "item($self, /)\n--\n\nWaits for the only element, and returns it as a Python number."},
    {"_view", view, METH_VARARGS, NULL},
    {"_as", view_as_class, METH_O, NULL},
    {"_reshaped", array_reshaped, METH_O, NULL},
    {"_sliced", array_sliced, METH_O, NULL},
    {"_read", array_read, METH_O, NULL},
    {"_write", array_write, METH_O, NULL},
    {"_wait", array_wait, METH_O, NULL},
    {NULL, NULL, 0, NULL}};

static PyMethodDef functions[] = {
    {"empty", empty, METH_VARARGS, NULL},
    {"wrap", wrap, METH_VARARGS, NULL},
    {"before_write", AS_METHOD(before_write_for_python), METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL}};

static Py_ssize_t length(PyObject *self)
{
    const layout *at = &((array_object *)self)->at;
    if (at->rank == 0)
        PyErr_SetString(PyExc_TypeError, "an array with no axes has no length");
    return at->rank ? (Py_ssize_t)at->shape[0] : -1;
}

static PyObject *subscript(PyObject *self, PyObject *index)
{
    OWNED PyObject *sliced = array_sliced(self, index);
    return sliced == Py_None ? PyObject_CallMethod(self, "_index", "(O)", index)
                             : Py_XNewRef(sliced);
}

/* With this an array is a sequence, which reversed() and numpy.concatenate() ask for. */
static PyObject *row(PyObject *self, Py_ssize_t position)
{
    OWNED PyObject *index = PyLong_FromSsize_t(position);
    return index ? subscript(self, index) : NULL;
}

static PyObject *as_float(PyObject *self)
{
    OWNED PyObject *item = array_item(self, NULL);
    return item ? PyNumber_Float(item) : NULL;
}

static int traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((array_object *)self)->buffer);
    return 0;
}

static void array_free(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_CLEAR(((array_object *)self)->buffer);
    Py_CLEAR(((array_object *)self)->element.dtype);
    free_object(self);
}

bool add_array(PyObject *module)
{
    PyType_Slot own[] = {{Py_tp_getset, members},    {Py_tp_methods, methods},
                         {Py_tp_traverse, traverse}, {Py_tp_dealloc, array_free},
                         {Py_mp_length, length},     {Py_mp_subscript, subscript},
                         {Py_sq_length, length},     {Py_sq_item, row},
                         {Py_nb_float, as_float},    {0, NULL}};
    PyType_Slot slots[MOST_OPERATOR_SLOTS + sizeof own / sizeof *own];
    memcpy(operators_write_slots(slots), own, sizeof own);
    PyType_Spec spec = {"millrace._native.ArrayBase", sizeof(array_object), 0,
                        BASE_TYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return add_type(module, &spec, &array_type) && PyModule_AddFunctions(module, functions) == 0;
}
