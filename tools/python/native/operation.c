/* Runs an operation: finds the formula for the kinds of its operands, makes its outputs, and calls
 * millrace_evaluate. millrace/_operation.py writes the formulas, and says what a kind is. */
#include "tools/python/native/native.h"

/* The first two are limits of a formula. */
enum {
    MOST_INPUTS = 16,
    MOST_OUTPUTS = 8,
    EXACT_BITS = 53, /* of an integer in a double */
    /* An operand's kind has two bytes: one of these or an array's dtype, and a detail. */
    KIND_BOOL = MILLRACE_C128 + 1,
    KIND_INTEGER,
    KIND_NEGATIVE_INTEGER,
    KIND_FLOAT,
    KIND_COMPLEX,
    DETAIL_TWO = 0xff
};

typedef struct operation_object {
    PyObject ob_base;
    PyObject *plans; /* by the device's defaults and the operands' kinds */
} operation_object;

typedef struct job {
    device_object *device;
    layout shape;          /* that the operands broadcast to */
    uint32_t reduced_axes; /* a mask */
    unsigned char key[1 + 2 * MOST_INPUTS];
    size_t input_count, output_count;
    millrace_variable inputs[3 * MOST_INPUTS], outputs[MOST_OUTPUTS];
    array_object *input_arrays[MOST_INPUTS]; /* borrowed, by operand; NULL for a number */
    size_t first_inputs[MOST_INPUTS];
    size_t held_count;
    PyObject *held[MOST_OUTPUTS + MOST_INPUTS]; /* the outputs, and then copies of inputs */
} job;

bool is_operand(PyObject *object)
{
    return is_array(object) || PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
           PyBool_Check(object) || PyComplex_CheckExact(object);
}

/* ---- Operands ------------------------------------------------------------------------------- */

typedef enum part {
    WHOLE,
    PART_A, /* a long integer's high half */
    PART_B  /* its low half, or an imaginary part */
} part;

static millrace_variable *add_input(job *j, size_t operand, part which, double value)
{
#define NAMES(n)                         \
    {                                    \
        "x" #n, "x" #n "_a", "x" #n "_b" \
    }
    static const char *const names[MOST_INPUTS][3] = {
        NAMES(0), NAMES(1), NAMES(2),  NAMES(3),  NAMES(4),  NAMES(5),  NAMES(6),  NAMES(7),
        NAMES(8), NAMES(9), NAMES(10), NAMES(11), NAMES(12), NAMES(13), NAMES(14), NAMES(15)};
    j->inputs[j->input_count] = (millrace_variable){.name = names[operand][which], .value = value};
    return &j->inputs[j->input_count++];
}

static bool add_integer(job *j, size_t operand, PyObject *given, unsigned char kind[2])
{
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(given, &overflow);
    double nearest = overflow ? PyLong_AsDouble(given) : (double)value;
    if (overflow && PyErr_Occurred())
        return false;
    uint64_t bits = overflow > 0 ? PyLong_AsUnsignedLongLong(given) : (uint64_t)value;
    bool is_huge = overflow < 0 || (overflow && PyErr_Occurred());
    PyErr_Clear();
    uint64_t magnitude = nearest < 0 ? ~bits : bits;
    int length = is_huge ? 65 : magnitude ? 64 - __builtin_clzll(magnitude) : 0;
    kind[0] = nearest < 0 ? KIND_NEGATIVE_INTEGER : KIND_INTEGER;
    kind[1] = (unsigned char)(nearest == 2 ? DETAIL_TWO : length);
    add_input(j, operand, WHOLE, nearest);
    if (length > EXACT_BITS && !is_huge) {
        add_input(j, operand, PART_A, nearest < 0 ? (double)(value >> 32) : (double)(bits >> 32));
        add_input(j, operand, PART_B, (uint32_t)bits);
    }
    return true;
}

static bool add_operand(job *j, size_t operand, PyObject *given)
{
    unsigned char *kind = &j->key[1 + 2 * operand];
    array_object *x = j->input_arrays[operand] = is_array(given) ? (array_object *)given : NULL;
    j->first_inputs[operand] = j->input_count;
    if (x) {
        kind[0] = (unsigned char)x->element.number;
        kind[1] = 0;
        j->device = j->device ? j->device : device_of(x);
        return array_is_on(x, j->device) &&
               array_as_view(x, &add_input(j, operand, WHOLE, 0)->view) &&
               layout_broadcast(&j->shape, &x->at);
    }
    if (PyLong_CheckExact(given))
        return add_integer(j, operand, given, kind);
    bool is_complex = PyComplex_CheckExact(given);
    double real = is_complex ? PyComplex_RealAsDouble(given) : PyFloat_AsDouble(given);
    double imaginary = is_complex ? PyComplex_ImagAsDouble(given) : 0;
    kind[0] = is_complex ? KIND_COMPLEX : PyBool_Check(given) ? KIND_BOOL : KIND_FLOAT;
    kind[1] = real == 2 && imaginary == 0 ? DETAIL_TWO : 0;
    add_input(j, operand, WHOLE, real);
    if (is_complex)
        add_input(j, operand, PART_B, imaginary);
    return true;
}

/* Returns the plan, which the operation's Python class writes on first use. */
static PyObject *find_plan(operation_object *o, job *j, PyObject *const *operands, size_t count)
{
    j->key[0] = j->device->defaults_key;
    OWNED PyObject *key = PyBytes_FromStringAndSize((char *)j->key, (Py_ssize_t)(1 + 2 * count));
    o->plans = o->plans ? o->plans : PyDict_New();
    if (!key || !o->plans)
        return NULL;
    PyObject *plan = PyDict_GetItem(o->plans, key);
    if (plan)
        return Py_NewRef(plan);
    OWNED PyObject *all = tuple_of_objects(operands, (Py_ssize_t)count);
    OWNED PyObject *made = PyObject_CallMethod((PyObject *)o, "_plan", "OO", j->device, all);
    return made && PyDict_SetItem(o->plans, key, made) == 0 ? Py_NewRef(made) : NULL;
}

/* ---- Outputs -------------------------------------------------------------------------------- */

static bool read_axes(PyObject *o, job *j, PyObject *axis)
{
    int64_t rank = j->shape.rank;
    j->reduced_axes = (1U << rank) - 1;
    if (!axis || axis == Py_None)
        return true;
    int overflow = 0;
    int64_t one = PyLong_CheckExact(axis) ? PyLong_AsLongLongAndOverflow(axis, &overflow) : rank;
    if (one >= -rank && one < rank && !overflow) {
        j->reduced_axes = 1U << (one < 0 ? one + rank : one);
        return true;
    }
    OWNED PyObject *mask = PyObject_CallMethod(o, "_mask_of", "Oi", axis, (int)rank);
    j->reduced_axes = mask ? (uint32_t)PyLong_AsUnsignedLong(mask) : 0;
    return mask != NULL;
}

static layout reduced_shape(const job *j, bool keeps_axes)
{
    layout at = {0};
    for (uint32_t axis = 0; axis < j->shape.rank; axis++) {
        bool is_reduced = j->reduced_axes >> axis & 1;
        if (!is_reduced || keeps_axes)
            at.shape[at.rank++] = is_reduced ? 1 : j->shape.shape[axis];
    }
    return at;
}

/* A formula reduces over the axes on which its output has a 1, and needs at least one such axis. */
static void restore_reduced_axes(const job *j, millrace_view *view, bool keeps_axes)
{
    millrace_view given = *view;
    uint32_t from = 0;
    view->rank = 0;
    if (j->reduced_axes == 0 && j->shape.rank < MILLRACE_MAX_RANK)
        view->shape[view->rank++] = 1;
    for (uint32_t axis = 0; axis < j->shape.rank; axis++, view->rank++) {
        bool is_given = keeps_axes || !(j->reduced_axes >> axis & 1);
        view->shape[view->rank] = is_given ? given.shape[from] : 1;
        view->strides[view->rank] = is_given ? given.strides[from++] : 0;
    }
}

static bool check_out(PyObject *o, const array_object *out, const layout *shape, int number)
{
    if (out->at.rank != shape->rank ||
        memcmp(out->at.shape, shape->shape, shape->rank * sizeof *shape->shape) != 0) {
        OWNED PyObject *given = tuple_of(out->at.shape, out->at.rank);
        OWNED PyObject *needed = tuple_of(shape->shape, shape->rank);
        return FAIL_WITH(MILLRACE_ERROR_INVALID_ARGUMENT,
                         "the output has shape %R, but the result has shape %R", given, needed);
    }
    if (out->element.number == number)
        return true;
    OWNED PyObject *none = PyObject_CallMethod(o, "_check_output", "iO", number, out);
    return none != NULL;
}

static bool add_output(PyObject *o, job *j, PyObject *planned, const operation_options *options,
                       const queue *q)
{
    millrace_variable *output = &j->outputs[j->output_count++];
    output->name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(planned, 0), NULL);
    int number = (int)PyLong_AsLong(PyTuple_GetItem(planned, 1));
    bool is_reduced = PyTuple_GetItem(planned, 2) == Py_True;
    int keeps_axes = options->keepdims ? PyObject_IsTrue(options->keepdims) : 0;
    element_type element;
    array_object *out = (array_object *)options->out;
    if (keeps_axes < 0 || !element_of_number(number, &element))
        return false;
    if (is_reduced ? !read_axes(o, j, options->axis)
                   : out && !layout_broadcast(&j->shape, &out->at))
        return false;
    layout shape = is_reduced ? reduced_shape(j, keeps_axes) : j->shape;
    if (out && !check_out(o, out, &shape, number))
        return false;
    out = out ? (array_object *)Py_NewRef(out)
              : array_create((PyTypeObject *)package.result_class, j->device, &element, &shape,
                             q->stream);
    if (!out)
        return false;
    j->held[j->held_count++] = (PyObject *)out;
    if (!queue_keep(q, out) || !array_as_view(out, &output->view))
        return false;
    if (is_reduced)
        restore_reduced_axes(j, &output->view, keeps_axes);
    output->value = 0;
    return true;
}

/* Has a recording keep the inputs, and replaces those that `out` would overwrite by copies. */
static bool secure_inputs(job *j, size_t count, const array_object *out, const queue *q)
{
    for (size_t i = 0; (out || q->recorded) && i < count; i++) {
        array_object *x = j->input_arrays[i];
        if (!x)
            continue;
        x = array_copy_if(x, out && arrays_clash(out, x, true), q);
        if (!x)
            return false;
        j->held[j->held_count++] = (PyObject *)x;
        if (!array_as_view(x, &j->inputs[j->first_inputs[i]].view))
            return false;
    }
    return true;
}

static PyObject *results_of(const job *j)
{
    return j->output_count == 1 ? Py_NewRef(j->held[0])
                                : tuple_of_objects(j->held, (Py_ssize_t)j->output_count);
}

/* ---- Running -------------------------------------------------------------------------------- */

static PyObject *run_job(PyObject *o, job *j, PyObject *const *operands, size_t count,
                         const operation_options *options)
{
    for (size_t i = 0; i < count; i++) {
        if (!add_operand(j, i, operands[i]))
            return NULL;
    }
    OWNED PyObject *default_device =
        j->device ? NULL : PyObject_CallMethod(o, "_default_device", NULL);
    if (!j->device && !(default_device && is_device(default_device)))
        return NULL;
    j->device = j->device ? j->device : (device_object *)default_device;

    OWNED PyObject *plan = find_plan((operation_object *)o, j, operands, count);
    QUEUE(q);
    if (!plan || !queue_choose(&q, j->device, NULL, true))
        return NULL;
    const char *text = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(plan, 0), NULL);
    PyObject *outputs = PyTuple_GetItem(plan, 1);
    if (PyTuple_Size(outputs) > (options->out ? 1 : MOST_OUTPUTS)) {
        raise_error(MILLRACE_ERROR_OUT_OF_RANGE, "one kernel can have at most %d outputs",
                    options->out ? 1 : MOST_OUTPUTS);
        return NULL;
    }
    for (Py_ssize_t i = 0; i < PyTuple_Size(outputs); i++) {
        if (!add_output(o, j, PyTuple_GetItem(outputs, i), options, &q))
            return NULL;
    }
    if (!secure_inputs(j, count, (array_object *)options->out, &q) ||
        !SUCCEEDS(millrace_evaluate(q.stream, j->outputs, j->output_count, text, j->inputs,
                                    j->input_count)))
        return NULL;
    return results_of(j);
}

PyObject *operation_run(PyObject *operation, PyObject *const *operands, size_t count,
                        operation_options options)
{
    options.out = options.out == Py_None ? NULL : options.out;
    if (options.out && !is_array(options.out))
        return PyErr_Format(PyExc_TypeError, "out must be a millrace array, not %R",
                            Py_TYPE(options.out));
    if (options.out && !before_write(&options.out, 1))
        return NULL;
    job j; /* too large to clear on every call */
    j.device = options.out ? device_of((array_object *)options.out) : NULL;
    j.shape.rank = 0;
    j.input_count = j.output_count = j.held_count = 0;
    PyObject *result = run_job(operation, &j, operands, count, &options);
    for (size_t i = 0; i < j.held_count; i++)
        Py_DECREF(j.held[i]);
    return result;
}

static bool read_options(PyObject *keywords, operation_options *options)
{
    PyObject *name, *value;
    for (Py_ssize_t place = 0; keywords && PyDict_Next(keywords, &place, &name, &value);) {
        PyObject **option = PyUnicode_CompareWithASCIIString(name, "axis") == 0 ? &options->axis
                            : PyUnicode_CompareWithASCIIString(name, "keepdims") == 0
                                ? &options->keepdims
                            : PyUnicode_CompareWithASCIIString(name, "out") == 0 ? &options->out
                                                                                 : NULL;
        if (!option) {
            PyErr_Format(PyExc_TypeError, "an operation has no option %R", name);
            return false;
        }
        *option = value;
    }
    return true;
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *operands[MOST_INPUTS];
    operation_options options = {0};
    size_t count = (size_t)PyTuple_Size(args);
    if (count > MOST_INPUTS) {
        raise_error(MILLRACE_ERROR_OUT_OF_RANGE,
                    "one kernel can take at most %d arrays and changing numbers, not %zu",
                    MOST_INPUTS, count);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        operands[i] = PyTuple_GetItem(args, (Py_ssize_t)i);
        if (!is_operand(operands[i])) {
            OWNED PyObject *method = PyObject_GetAttrString(self, "_call_with_others");
            return method ? PyObject_Call(method, args, keywords) : NULL;
        }
    }
    if (!read_options(keywords, &options))
        return NULL;
    return operation_run(self, operands, count, options);
}

/* The plans hold only text and numbers, so the collector need not know of them. */
static void operation_free(PyObject *self)
{
    Py_CLEAR(((operation_object *)self)->plans);
    free_object(self);
}

bool add_operation(PyObject *module)
{
    static PyTypeObject *operation_type;
    PyType_Slot slots[] = {{Py_tp_call, call}, {Py_tp_dealloc, operation_free}, {0, NULL}};
    PyType_Spec spec = {"millrace._native.OperationBase", sizeof(operation_object), 0, BASE_TYPE,
                        slots};
    return add_type(module, &spec, &operation_type);
}
