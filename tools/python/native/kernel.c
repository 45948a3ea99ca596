/* Defines the base of kernels, which launches those that take only arrays and numbers.
 *
 * It raises nothing about the arguments. Whatever it cannot take goes to the Python class's
 * _launch_checked, which takes all the rest and names each mistake. */
#include "tools/python/native/native.h"

#include <math.h>
#include <structmember.h>

enum {
    MOST_PARAMETERS = 64, /* so that a mask holds them */
    MOST_PUSH_SIZE = 256,
    ANY_DTYPE = -1
};

typedef struct parameter {
    int is_array, is_required;
    int place; /* the index of an array's argument, or a number's offset among the push values */
    int dtype;
    const millrace_resource *resource; /* to check an array's fit against, or NULL */
    PyObject *structs; /* the set of structured dtypes that are known to fit; `described` owns it */
    /* The dtype and the shape of the last array of numbers that was found to fit. */
    struct {
        bool exists;
        int dtype;
        uint32_t rank;
        int64_t shape[MILLRACE_MAX_RANK];
    } fitted;
} parameter;

typedef struct kernel_object {
    device_member member;
    PyObject *places; /* each name's index among the parameters; NULL if all launches are checked */
    PyObject *described; /* the list that `parameters` was read from */
    uint64_t required;
    size_t arg_count;
    Py_ssize_t push_size;
    unsigned group_size[3];
    parameter parameters[MOST_PARAMETERS];
} kernel_object;

typedef struct packed_launch {
    millrace_grid grid;
    PyObject *stream;
    millrace_arg args[MOST_PARAMETERS];
    unsigned char push[MOST_PUSH_SIZE];
} packed_launch;

static PyObject *stream_name, *threads_name;

static bool is_named(PyObject *name, PyObject *wanted)
{
    return name == wanted || PyUnicode_Compare(name, wanted) == 0;
}

/* Reads one to three counts, and divides each by its `per_group`, rounding up. */
static bool pack_grid(PyObject *given, const unsigned per_group[3], millrace_grid *grid)
{
    uint64_t counts[3] = {1, 1, 1};
    bool is_tuple = PyTuple_CheckExact(given);
    Py_ssize_t count = is_tuple ? PyTuple_Size(given) : 1;
    if (count < 1 || count > 3)
        return false;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *each = is_tuple ? PyTuple_GetItem(given, i) : given;
        long long value = PyLong_CheckExact(each) ? PyLong_AsLongLong(each) : -1;
        counts[i] = ((uint64_t)value + per_group[i] - 1) / per_group[i];
        if (value < 0 || counts[i] > UINT32_MAX)
            return false;
    }
    *grid = (millrace_grid){(uint32_t)counts[0], (uint32_t)counts[1], (uint32_t)counts[2]};
    return true;
}

static bool fits(parameter *p, const array_object *x, uint64_t size)
{
    millrace_data_desc data = {.struct_size = sizeof data, .size = size};
    size_t shape_size = x->at.rank * sizeof *x->at.shape;
    if (x->element.number == STRUCT_DTYPE)
        return millrace_resource_check(p->resource, &data) == MILLRACE_OK;
    if (p->fitted.exists && p->fitted.dtype == x->element.number && p->fitted.rank == x->at.rank &&
        memcmp(p->fitted.shape, x->at.shape, shape_size) == 0)
        return true;
    data.shape = (const uint64_t *)x->at.shape;
    data.rank = p->fitted.rank = x->at.rank;
    data.dtype = (uint32_t)(p->fitted.dtype = x->element.number);
    memcpy(p->fitted.shape, x->at.shape, shape_size);
    p->fitted.exists = millrace_resource_check(p->resource, &data) == MILLRACE_OK;
    return p->fitted.exists;
}

static bool pack_array(parameter *p, PyObject *given, millrace_arg *arg)
{
    const array_object *x = (array_object *)given;
    if (!is_array(given) || !layout_is_packed(&x->at, x->element.size))
        return false;
    bool is_struct = x->element.number == STRUCT_DTYPE;
    if (is_struct ? PySet_Contains(p->structs, x->element.dtype) != 1
                  : p->dtype != ANY_DTYPE && p->dtype != x->element.number)
        return false;
    uint64_t size = (uint64_t)(layout_count(&x->at) * x->element.size);
    *arg = millrace_slice(buffer_of(x), (uint64_t)x->at.start, size);
    return !p->resource || fits(p, x, size);
}

static bool pack_number(const parameter *p, PyObject *given, unsigned char *to)
{
    if (is_array(given) || (p->dtype == MILLRACE_BOOL32 && !PyBool_Check(given)))
        return false;
    if (p->dtype == MILLRACE_F32 || p->dtype == MILLRACE_F64) {
        double value = PyFloat_AsDouble(given);
        float single = (float)value;
        if (p->dtype == MILLRACE_F32)
            memcpy(to, &single, sizeof single);
        else
            memcpy(to, &value, sizeof value);
        return (value != -1 || !PyErr_Occurred()) &&
               (p->dtype == MILLRACE_F64 || isinf(single) == isinf(value));
    }
    int64_t value = PyLong_AsLongLong(given);
    if (value == -1 && PyErr_Occurred())
        return false;
    if (p->dtype == MILLRACE_I64 || p->dtype == MILLRACE_U64) {
        memcpy(to, &value, sizeof value);
        return p->dtype == MILLRACE_I64 || value >= 0;
    }
    memcpy(to, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    return p->dtype == MILLRACE_I32 ? value >= INT32_MIN && value <= INT32_MAX
                                    : value >= 0 && value <= UINT32_MAX;
}

static bool pack_parameter(kernel_object *k, PyObject *index, PyObject *given, packed_launch *l,
                           uint64_t *seen)
{
    size_t which = PyLong_AsSize_t(index);
    if (which >= MOST_PARAMETERS || *seen >> which & 1)
        return false;
    *seen |= (uint64_t)1 << which;
    parameter *p = &k->parameters[which];
    return p->is_array ? pack_array(p, given, &l->args[p->place])
                       : pack_number(p, given, &l->push[p->place]);
}

static bool pack(kernel_object *k, PyObject *const *args, Py_ssize_t count, PyObject *names,
                 packed_launch *l)
{
    bool has_grid = count > 0;
    uint64_t seen = 0;
    if (!k->places || count > 2 ||
        (has_grid && !pack_grid(args[0], (unsigned[]){1, 1, 1}, &l->grid)))
        return false;
    l->stream = count == 2 ? args[1] : NULL;
    memset(l->args, 0, k->arg_count * sizeof *l->args);
    memset(l->push, 0, (size_t)k->push_size);
    for (Py_ssize_t i = 0, end = names ? PyTuple_Size(names) : 0; i < end; i++) {
        PyObject *name = PyTuple_GetItem(names, i), *given = args[count + i], *index;
        if (!has_grid && is_named(name, threads_name)) {
            has_grid = true;
            if (!pack_grid(given, k->group_size, &l->grid))
                return false;
        } else if ((index = PyDict_GetItem(k->places, name))) {
            if (!pack_parameter(k, index, given, l, &seen))
                return false;
        } else if (!l->stream && is_named(name, stream_name)) {
            l->stream = given;
        } else {
            return false;
        }
    }
    return has_grid && (seen & k->required) == k->required;
}

static PyObject *launch_checked(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *names)
{
    OWNED PyObject *method = PyObject_GetAttrString(self, "_launch_checked");
    OWNED PyObject *positional = tuple_of_objects(args, count);
    OWNED PyObject *keywords = PyDict_New();
    if (!method || !positional || !keywords)
        return NULL;
    for (Py_ssize_t i = 0; names && i < PyTuple_Size(names); i++) {
        if (PyDict_SetItem(keywords, PyTuple_GetItem(names, i), args[count + i]) < 0)
            return NULL;
    }
    return PyObject_Call(method, positional, keywords);
}

static PyObject *launch(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
    kernel_object *k = (kernel_object *)self;
    packed_launch l;
    if (names && !before_write(args + count, PyTuple_Size(names)))
        return NULL;
    if (!pack(k, args, count, names, &l)) {
        PyErr_Clear();
        return launch_checked(self, args, count, names);
    }
    QUEUE(q);
    if (!is_device((PyObject *)k->member.device) ||
        !queue_choose(&q, k->member.device, l.stream, true))
        return NULL;
    /* A graph notes each launch's arrays and push values, for its updates. */
    if (q.recorded)
        return launch_checked(self, args, count, names);
    bool is_queued = SUCCEEDS(millrace_launch(q.stream, (millrace_kernel){k->member.id}, l.grid,
                                              l.args, k->arg_count, l.push, (size_t)k->push_size));
    return is_queued ? Py_NewRef(Py_None) : NULL;
}

static PyObject *launch_packed(PyObject *self, PyObject *given)
{
    unsigned long long stream;
    millrace_grid grid;
    PyObject *bound, *block;
    millrace_kernel kernel = {((device_member *)self)->id};
    if (!PyArg_ParseTuple(given, "K(III)SS", &stream, &grid.x, &grid.y, &grid.z, &bound, &block))
        return NULL;
    const void *args = PyBytes_AsString(bound), *push = PyBytes_AsString(block);
    size_t count = (size_t)PyBytes_Size(bound) / sizeof(millrace_arg);
    size_t push_size = (size_t)PyBytes_Size(block);
    bool is_queued = SUCCEEDS(
        millrace_launch((millrace_stream){stream}, kernel, grid, args, count, push, push_size));
    return is_queued ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_parameters(PyObject *self, PyObject *args)
{
    kernel_object *k = (kernel_object *)self;
    PyObject *places, *list;
    Py_ssize_t push_size;
    if (!PyArg_ParseTuple(args, "(III)nO!O!", &k->group_size[0], &k->group_size[1],
                          &k->group_size[2], &push_size, &PyDict_Type, &places, &PyList_Type,
                          &list))
        return NULL;
    if (PyList_Size(list) > MOST_PARAMETERS || push_size > MOST_PUSH_SIZE)
        Py_RETURN_NONE;
    size_t arg_count = 0;
    OWNED PyObject *old_places = k->places;
    OWNED PyObject *old_list = k->described;
    k->places = NULL;
    k->described = Py_NewRef(list);
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
        parameter *p = &k->parameters[i];
        PyObject *resource;
        if (!PyArg_ParseTuple(PyList_GetItem(list, i), "ppiiO!O!", &p->is_array, &p->is_required,
                              &p->place, &p->dtype, &PyLong_Type, &resource, &PySet_Type,
                              &p->structs))
            return NULL;
        p->resource = PyLong_AsVoidPtr(resource);
        k->required |= (uint64_t)p->is_required << i;
        arg_count += (size_t)p->is_array;
    }
    k->arg_count = arg_count;
    k->push_size = push_size;
    k->places = Py_NewRef(places);
    Py_RETURN_NONE;
}

static void kernel_free(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_CLEAR(((kernel_object *)self)->places);
    Py_CLEAR(((kernel_object *)self)->described);
    member_free(self);
}

static PyMemberDef members[] = {{"_handle", T_ULONGLONG, offsetof(device_member, id), 0, NULL},
                                {"device", T_OBJECT_EX, offsetof(device_member, device), 0, NULL},
                                {NULL, 0, 0, 0, NULL}};

static PyMethodDef methods[] = {
    {"launch", AS_METHOD(launch), METH_FASTCALL | METH_KEYWORDS,
     "launch($self, groups=None, /, stream=None, **arguments)\n--\n\n"
     "Queues `groups` workgroups, with resources and push values by name.\n\n"
     "In place of `groups`, `threads=` asks for enough workgroups to hold that many threads."},
    {"_launch_packed", launch_packed, METH_VARARGS, NULL},
    {"_set_parameters", set_parameters, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL}};

bool add_kernel(PyObject *module)
{
    static PyTypeObject *kernel_type;
    stream_name = PyUnicode_InternFromString("stream");
    threads_name = PyUnicode_InternFromString("threads");
    PyType_Slot slots[] = {{Py_tp_members, members},
                           {Py_tp_methods, methods},
                           {Py_tp_traverse, member_traverse},
                           {Py_tp_dealloc, kernel_free},
                           {0, NULL}};
    PyType_Spec spec = {"millrace._native.KernelBase", sizeof(kernel_object), 0,
                        BASE_TYPE | Py_TPFLAGS_HAVE_GC, slots};
    return stream_name && threads_name && add_type(module, &spec, &kernel_type);
}
