/* Defines the extension's module, takes the package's objects, and raises its exceptions. */
#include "tools/python/native/native.h"

struct package package;

bool fail(millrace_status status)
{
    OWNED PyObject *error = PyObject_CallFunction(package.last_error, "i", (int)status);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    return false;
}

void raise_error(millrace_status status, const char *format, ...)
{
    OWNED PyObject *number = PyLong_FromLong(status);
    OWNED PyObject *kind = number ? PyObject_GetItem(package.errors, number) : NULL;
    va_list values;
    va_start(values, format);
    if (kind)
        PyErr_FormatV(kind, format, values);
    va_end(values);
}

bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

void free_object(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

PyObject *tuple_of(const int64_t *values, uint32_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (uint32_t i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *tuple_of_objects(PyObject *const *objects, Py_ssize_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(objects[i]));
    return tuple;
}

/* The objects are kept for the life of the process, so that a finalizer can still use them. */
static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args),
                           PyObject *keywords)
{
    PyObject *given;
#define TAKE(name)                                                   \
    if (keywords && (given = PyDict_GetItemString(keywords, #name))) \
        package.name = Py_NewRef(given);
    PACKAGE_OBJECTS(TAKE)
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"configure", AS_METHOD(configure), METH_VARARGS | METH_KEYWORDS, NULL},
    {"broadcast_shapes", AS_METHOD(broadcast_shapes), METH_FASTCALL, NULL},
    {"run", AS_METHOD(library_run), METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL}};

__attribute__((visibility("default"))) PyObject *PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "millrace._native",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(add_handles(module) && add_array(module) && add_operation(module) && add_kernel(module)))
        Py_CLEAR(module);
    return module;
}
