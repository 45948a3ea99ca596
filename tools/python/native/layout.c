/* Works with shapes and strides: broadcasting, reshaping and basic indexing, as NumPy has them. */
#include "tools/python/native/native.h"

int64_t layout_count(const layout *at)
{
    int64_t count = 1;
    for (uint32_t axis = 0; axis < at->rank; axis++)
        count *= at->shape[axis];
    return count;
}

bool layout_pack(layout *at, int64_t element_size, int64_t *size)
{
    /* An empty axis counts as 1 here, so that no product of the lengths can overflow later. */
    int64_t stride = element_size;
    for (uint32_t axis = at->rank; axis-- > 0;) {
        at->strides[axis] = stride;
        if (at->shape[axis] && __builtin_mul_overflow(stride, at->shape[axis], &stride)) {
            OWNED PyObject *shape = tuple_of(at->shape, at->rank);
            return FAIL_WITH(MILLRACE_ERROR_OUT_OF_RANGE, "the size of shape %R is over 2^63 bytes",
                             shape);
        }
    }
    *size = layout_count(at) * element_size;
    return true;
}

bool layout_is_packed(const layout *at, int64_t element_size)
{
    bool is_packed = true;
    int64_t stride = element_size;
    for (uint32_t axis = at->rank; axis-- > 0; stride *= at->shape[axis])
        is_packed &= at->shape[axis] == 1 || at->strides[axis] == stride;
    return is_packed || stride == 0;
}

static bool fail_for_rank(void)
{
    return FAIL_WITH(MILLRACE_ERROR_OUT_OF_RANGE, "an array cannot have over %d axes",
                     MILLRACE_MAX_RANK);
}

bool read_per_axis(PyObject *sequence, int64_t *values, uint32_t *count)
{
    OWNED PyObject *tuple = PySequence_Tuple(sequence);
    if (!tuple)
        return false;
    if (PyTuple_Size(tuple) > MILLRACE_MAX_RANK)
        return fail_for_rank();
    *count = (uint32_t)PyTuple_Size(tuple);
    for (uint32_t i = 0; i < *count; i++) {
        values[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
        if (values[i] == -1 && PyErr_Occurred())
            return false;
    }
    return true;
}

bool layout_read_shape(layout *at, PyObject *shape)
{
    at->start = 0;
    bool is_plain =
        (PyTuple_Check(shape) || PyList_Check(shape)) && read_per_axis(shape, at->shape, &at->rank);
    for (uint32_t axis = 0; is_plain && axis < at->rank; axis++)
        is_plain = at->shape[axis] >= 0;
    if (is_plain)
        return true;
    PyErr_Clear();
    OWNED PyObject *checked = PyObject_CallFunctionObjArgs(package.device_shape, shape, NULL);
    return checked && read_per_axis(checked, at->shape, &at->rank);
}

bool layout_broadcast(layout *all, const layout *one)
{
    layout both = {.rank = all->rank > one->rank ? all->rank : one->rank};
    for (uint32_t back = 1; back <= both.rank; back++) {
        int64_t a = back <= all->rank ? all->shape[all->rank - back] : 1;
        int64_t b = back <= one->rank ? one->shape[one->rank - back] : 1;
        if (a != b && a != 1 && b != 1) {
            OWNED PyObject *first = tuple_of(all->shape, all->rank);
            OWNED PyObject *second = tuple_of(one->shape, one->rank);
            return FAIL_WITH(MILLRACE_ERROR_INVALID_ARGUMENT,
                             "the shapes %R and %R could not be broadcast together", first, second);
        }
        both.shape[both.rank - back] = a == 1 ? b : a;
    }
    *all = both;
    return true;
}

PyObject *broadcast_shapes(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    layout all = {0}, one;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (is_array(args[i]))
            one = ((array_object *)args[i])->at;
        else if (!layout_read_shape(&one, args[i]))
            return NULL;
        if (!layout_broadcast(&all, &one))
            return NULL;
    }
    return tuple_of(all.shape, all.rank);
}

void array_span(const array_object *x, int64_t *start, int64_t *size)
{
    *start = x->at.start;
    *size = layout_count(&x->at) ? x->element.size : 0;
    for (uint32_t axis = 0; *size && axis < x->at.rank; axis++) {
        int64_t reach = (x->at.shape[axis] - 1) * x->at.strides[axis];
        *start += reach < 0 ? reach : 0;
        *size += llabs(reach);
    }
}

bool arrays_clash(const array_object *out, const array_object *x, bool is_element_wise)
{
    if (out->buffer != x->buffer)
        return false;
    bool is_same = is_element_wise && out->at.start == x->at.start && out->at.rank == x->at.rank &&
                   out->element.size == x->element.size;
    for (uint32_t axis = 0; is_same && axis < x->at.rank; axis++)
        is_same = out->at.shape[axis] == x->at.shape[axis] &&
                  (x->at.shape[axis] == 1 || out->at.strides[axis] == x->at.strides[axis]);
    int64_t out_start, out_size, start, size;
    array_span(out, &out_start, &out_size);
    array_span(x, &start, &size);
    return !is_same && start < out_start + out_size && out_start < start + size;
}

/* ---- Reshaping ------------------------------------------------------------------------------ */

/* Works out a negative length, and tells whether the shape then has `count` elements. */
static bool complete_shape(layout *at, int64_t count)
{
    int64_t known = 1, *unknown = NULL;
    for (int64_t *length = at->shape; length < at->shape + at->rank; length++) {
        if (*length < 0 ? unknown != NULL : __builtin_mul_overflow(known, *length, &known))
            return false;
        unknown = *length < 0 ? length : unknown;
    }
    if (!unknown)
        return known == count;
    *unknown = known ? count / known : 0;
    return known && count % known == 0;
}

/* From the last axis on, each new axis takes its elements from a run of old ones that are evenly
 * spaced. Returns false if some axis would cross the end of such a run. */
static bool find_strides(const layout *old, layout *at)
{
    uint32_t next = old->rank;
    int64_t left = 1, stride = 0; /* of the run */
    for (uint32_t axis = at->rank; axis-- > 0;) {
        if (at->shape[axis] == 1)
            continue;
        while (left % at->shape[axis] != 0 && next-- > 0) {
            if (left > 1 && old->shape[next] > 1 && old->strides[next] != left * stride)
                return false;
            stride = left == 1 ? old->strides[next] : stride;
            left *= old->shape[next];
        }
        at->strides[axis] = stride;
        stride *= at->shape[axis];
        left /= at->shape[axis];
    }
    return true;
}

PyObject *array_reshaped(PyObject *self, PyObject *shape)
{
    array_object *x = (array_object *)self;
    layout at = {.start = x->at.start};
    int64_t size;
    bool is_read = read_per_axis(shape, at.shape, &at.rank);
    if (!is_read && !PyErr_ExceptionMatches(PyExc_OverflowError))
        return NULL;
    PyErr_Clear();
    if (!is_read || !complete_shape(&at, layout_count(&x->at))) {
        OWNED PyObject *old = tuple_of(x->at.shape, x->at.rank);
        raise_error(MILLRACE_ERROR_INVALID_ARGUMENT, "cannot reshape %R into %R", old, shape);
        return NULL;
    }
    if (!layout_pack(&at, x->element.size, &size))
        return NULL;
    return size == 0 || find_strides(&x->at, &at) ? array_view(x, &at) : Py_NewRef(Py_None);
}

/* ---- Basic indexing ------------------------------------------------------------------------- */

typedef struct slicer {
    const layout *old;
    uint32_t axis; /* the next old one */
    layout at;
} slicer;

/* In older versions NumPy's bool passes for an integer, though as an index it is a mask. */
static bool is_numpy_bool(PyObject *part)
{
    element_type truth;
    OWNED PyObject *kind = element_of_number(MILLRACE_BOOL, &truth)
                               ? PyObject_GetAttrString(truth.dtype, "type")
                               : NULL;
    PyErr_Clear();
    return kind == (PyObject *)Py_TYPE(part);
}

/* NumPy's integers count, but arrays do not, whether they are the device's or NumPy's. */
static bool is_integer(PyObject *part)
{
    return PyLong_CheckExact(part) ||
           (PyIndex_Check(part) && !PyBool_Check(part) && !PySequence_Check(part) &&
            !is_array(part) && !is_numpy_bool(part));
}

static bool add_axis(slicer *s, int64_t length, int64_t stride)
{
    if (s->at.rank == MILLRACE_MAX_RANK)
        return fail_for_rank();
    s->at.shape[s->at.rank] = length;
    s->at.strides[s->at.rank++] = stride;
    return true;
}

static bool keep_axes(slicer *s, uint32_t count)
{
    for (; count > 0; count--, s->axis++) {
        if (!add_axis(s, s->old->shape[s->axis], s->old->strides[s->axis]))
            return false;
    }
    return true;
}

static bool take_integer_or_slice(slicer *s, PyObject *part)
{
    int64_t length = s->old->shape[s->axis], stride = s->old->strides[s->axis];
    Py_ssize_t start, stop, step;
    s->axis++;
    if (PySlice_Check(part)) {
        if (PySlice_Unpack(part, &start, &stop, &step) < 0)
            return false;
        int64_t count = PySlice_AdjustIndices((Py_ssize_t)length, &start, &stop, step);
        s->at.start += count ? start * stride : 0;
        return add_axis(s, count, count > 1 ? stride * step : stride);
    }
    start = PyNumber_AsSsize_t(part, PyExc_IndexError);
    if (start == -1 && PyErr_Occurred())
        return false;
    if (start < -length || start >= length) {
        PyErr_Format(PyExc_IndexError, "index %zd is out of range for axis %u, of length %lld",
                     start, s->axis - 1, (long long)length);
        return false;
    }
    s->at.start += (start < 0 ? start + length : start) * stride;
    return true;
}

PyObject *array_sliced(PyObject *self, PyObject *index)
{
    array_object *x = (array_object *)self;
    OWNED PyObject *parts = PyTuple_Check(index) ? Py_NewRef(index) : PyTuple_Pack(1, index);
    if (!parts)
        return NULL;
    Py_ssize_t count = PyTuple_Size(parts), indexed = 0, ellipses = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *part = PyTuple_GetItem(parts, i);
        if (part == Py_Ellipsis)
            ellipses++;
        else if (PySlice_Check(part) || is_integer(part))
            indexed++;
        else if (part != Py_None)
            Py_RETURN_NONE;
    }
    if (ellipses > 1)
        return PyErr_Format(PyExc_IndexError, "an index can have only one ellipsis");
    if (indexed > (Py_ssize_t)x->at.rank)
        return PyErr_Format(PyExc_IndexError, "too many indices: %zd for an array of %u axes",
                            indexed, x->at.rank);
    slicer s = {.old = &x->at, .at.start = x->at.start};
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *part = PyTuple_GetItem(parts, i);
        bool is_taken = part == Py_Ellipsis ? keep_axes(&s, x->at.rank - (uint32_t)indexed)
                        : part == Py_None   ? add_axis(&s, 1, 0)
                                            : take_integer_or_slice(&s, part);
        if (!is_taken)
            return NULL;
    }
    if (!keep_axes(&s, x->at.rank - s.axis))
        return NULL;
    /* An empty array may have no bytes to step over. */
    if (layout_count(&s.at) == 0)
        s.at.start = x->at.start;
    return array_view(x, &s.at);
}
