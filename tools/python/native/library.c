/* Calls the library's stream functions with Python's arrays and numbers, from one table. */
#include "tools/python/native/native.h"

enum {
    MOST_ARGUMENTS = 12,
    MOST_NAMED_INPUTS = 16 /* of an expression */
};

/* A letter in the table says how an argument is read. A capital marks an array that is written.
 *
 *   A  a row-major array      a  any array, which is copied if it is not row-major
 *   V  a view, or None        v  a view, which is copied if an output overlaps it
 *   B  a row-major array's    e  the same, but an output may be the very same elements
 *      bytes, of any dtype    b  as B, but only read
 *   i  an integer   u  an unsigned one   d  a float   l  a sequence of axes   y  bytes
 *   s  a number or an array of one element, as a millrace_scalar
 *   o  as a, or None          x  an expression or None, and a dict of its inputs, as a pair */
typedef union argument {
    millrace_array array;
    millrace_view view;
    millrace_scalar scalar;
    millrace_epilogue expression;
    struct {
        millrace_buffer buffer;
        uint64_t offset, size;
    } range;
    struct {
        char *data;
        Py_ssize_t size;
    } bytes;
    struct {
        int32_t values[MILLRACE_MAX_RANK];
        uint32_t count;
    } axes;
    int32_t i;
    uint64_t u;
    double d;
} argument;

static const millrace_array *optional(const argument *a)
{
    return a->array.buffer.id ? &a->array : NULL;
}

#define A(n) a[n].array
#define V(n) a[n].view
#define S(n) a[n].scalar
#define B(n) a[n].range.buffer, a[n].range.offset
#define I(n) a[n].i
#define U(n) a[n].u
#define D(n) a[n].d

/* Each row has a function's name, its letters, and what follows the stream in its call. */
/* clang-format off */
#define FUNCTIONS(F) \
    F(copy, "Bb", B(0), B(1), a[0].range.size) \
    F(fill, "By", B(0), a[0].range.size, a[1].bytes.data, (size_t)a[1].bytes.size) \
    /* NOLINTNEXTLINE(*int-to-ptr): NumPy gives an array's address as an integer. */ \
    F(upload, "Bu", B(0), (const void *)(uintptr_t)U(1), a[0].range.size) \
    F(assign, "Ve", V(0), V(1)) \
    F(axpy, "Asa", A(0), S(1), A(2)) \
    F(scale, "Asa", A(0), S(1), A(2)) \
    F(cast, "Aa", A(0), A(1)) \
    F(map, "Ax", A(0), a[1].expression.expression, a[1].expression.inputs, \
      a[1].expression.input_count) \
    F(reduce, "Aiai", A(0), (millrace_reduction)I(1), A(2), I(3)) \
    F(dot, "Aaai", A(0), A(1), A(2), I(3)) \
    F(scan, "Aaii", A(0), A(1), I(2), I(3)) \
    F(sort, "Aai", A(0), A(1), I(2)) \
    F(sort_pairs, "AAaai", A(0), A(1), A(2), A(3), I(4)) \
    F(sort_axis, "Veii", V(0), V(1), I(2), I(3)) \
    F(argsort, "Vvii", V(0), V(1), I(2), I(3)) \
    F(histogram, "Aadd", A(0), A(1), D(2), D(3)) \
    F(gather, "Vvvii", V(0), V(1), V(2), I(3), I(4)) \
    F(scatter, "Vvvii", V(0), V(1), V(2), I(3), I(4)) \
    F(scatter_add, "Vvvii", V(0), V(1), V(2), I(3), I(4)) \
    F(nonzero, "VVv", V(0), V(1), V(2)) \
    F(search_sorted, "Vvvi", V(0), V(1), V(2), I(3)) \
    F(fft, "Veiil", V(0), V(1), \
      MILLRACE_DESC(millrace_fft_desc, .flags = I(2), .norm = I(3), .axes = a[4].axes.values, \
                    .axis_count = a[4].axes.count)) \
    F(transpose, "Aa", A(0), A(1)) \
    F(gemv, "Asaasiixodo", A(0), S(1), A(2), A(3), S(4), \
      MILLRACE_DESC(millrace_gemv_desc, .transpose_a = I(5), .flags = I(6), \
                    .epilogue = a[7].expression, .norm_weight = optional(&a[8]), \
                    .norm_epsilon = D(9), .gate = optional(&a[10]))) \
    F(gemm, "Asaasiiix", A(0), S(1), A(2), A(3), S(4), \
      MILLRACE_DESC(millrace_gemm_desc, .transpose_a = I(5), .transpose_b = I(6), .flags = I(7), \
                    .epilogue = a[8].expression)) \
    F(spmv, "Asaaaas", A(0), S(1), &(millrace_csr){A(2), A(3), A(4)}, A(5), S(6)) \
    F(cholesky, "VVei", V(0), V(1), V(2), I(3)) \
    F(lu, "VVVe", V(0), V(1), V(2), V(3)) \
    F(solve, "VVve", V(0), V(1), V(2), V(3)) \
    F(softmax, "Aa", A(0), A(1)) \
    F(layer_norm, "Aaood", A(0), A(1), optional(&a[2]), optional(&a[3]), D(4)) \
    F(rms_norm, "Aaod", A(0), A(1), optional(&a[2]), D(3)) \
    F(random_uniform, "Auudd", A(0), U(1), U(2), D(3), D(4)) \
    F(random_normal, "Auudd", A(0), U(1), U(2), D(3), D(4))

#define DEFINE_CALLER(name, letters, ...) \
    static millrace_status call_##name(millrace_stream stream, const argument *a) \
    { \
        return millrace_##name(stream, __VA_ARGS__); \
    }
#define TABLE_ROW(name, letters, ...) {#name, letters, call_##name},

FUNCTIONS(DEFINE_CALLER)

static const struct function {
    const char *name, *letters;
    millrace_status (*call)(millrace_stream stream, const argument *arguments);
} functions[] = {FUNCTIONS(TABLE_ROW)};
/* clang-format on */

typedef struct reader {
    const char *name; /* of the function */
    queue *q;
    array_object *out;
    PyObject *held; /* a list of what must outlast the call, or NULL */
    millrace_map_input inputs[MOST_NAMED_INPUTS];
} reader;

static bool hold(reader *r, void *object)
{
    r->held = r->held ? r->held : PyList_New(0);
    return r->held && PyList_Append(r->held, object) == 0;
}

/* Returns the array that the call is to use, which is a copy if its letter asks for that. */
static array_object *take_array(reader *r, char letter, PyObject *given)
{
    if (!is_array(given)) {
        PyErr_Format(PyExc_TypeError, "%s takes a millrace Array, not %R; use Device.array()",
                     r->name, Py_TYPE(given));
        return NULL;
    }
    array_object *x = (array_object *)given;
    if (!array_is_on(x, device_of(r->out)))
        return NULL;
    bool is_packed = layout_is_packed(&x->at, x->element.size);
    if (!is_packed && strchr("ABb", letter)) {
        raise_error(MILLRACE_ERROR_INVALID_ARGUMENT,
                    "the output of %s must be row-major with no gaps; use copy()", r->name);
        return NULL;
    }
    if (letter <= 'Z' && !before_write(&given, 1))
        return NULL;
    bool needs_copy = letter == 'v' || letter == 'e' ? arrays_clash(r->out, x, letter == 'e')
                                                     : letter != 'V' && !is_packed;
    OWNED array_object *used = array_copy_if(x, needs_copy, r->q);
    return used && (!needs_copy || hold(r, used)) ? used : NULL;
}

static bool read_view(reader *r, char letter, PyObject *given, millrace_view *view)
{
    *view = (millrace_view){0};
    if (given == Py_None && (letter == 'V' || letter == 'o'))
        return true;
    array_object *x = take_array(r, letter, given);
    return x && array_as_view(x, view);
}

static bool read_array(reader *r, char letter, PyObject *given, millrace_array *array)
{
    millrace_view view;
    if (!read_view(r, letter, given, &view))
        return false;
    *array = (millrace_array){view.buffer, view.offset, view.dtype, view.rank, {0}};
    memcpy(array->shape, view.shape, sizeof view.shape);
    return true;
}

static bool read_double(PyObject *given, double *value)
{
    *value = PyFloat_AsDouble(given);
    return *value != -1 || !PyErr_Occurred();
}

static bool read_scalar(reader *r, PyObject *given, millrace_scalar *scalar)
{
    millrace_array array;
    *scalar = millrace_number(0);
    if (!is_array(given))
        return read_double(given, &scalar->value);
    if (!read_array(r, 'a', given, &array))
        return false;
    *scalar = millrace_number_at(array, 1);
    return true;
}

static bool read_text(const char *what, PyObject *given, const char **text)
{
    Py_ssize_t size;
    *text = PyUnicode_AsUTF8AndSize(given, &size);
    return *text && (strlen(*text) == (size_t)size ||
                     FAIL_WITH(MILLRACE_ERROR_INVALID_ARGUMENT, "%s holds a NUL character", what));
}

/* The dict must be the package's own, which no other thread changes during the call. */
static bool read_expression(reader *r, PyObject *given, millrace_epilogue *expression)
{
    PyObject *text, *inputs, *name, *value;
    *expression = (millrace_epilogue){.inputs = r->inputs};
    if (!PyArg_ParseTuple(given, "OO!", &text, &PyDict_Type, &inputs) ||
        (text != Py_None && !read_text("the expression", text, &expression->expression)))
        return false;
    /* The library refuses too many inputs before it looks at them. */
    expression->input_count = (size_t)PyDict_Size(inputs);
    millrace_map_input *input = r->inputs;
    for (Py_ssize_t place = 0;
         input < r->inputs + MOST_NAMED_INPUTS && PyDict_Next(inputs, &place, &name, &value);
         input++) {
        *input = (millrace_map_input){0};
        if (!read_text("an input's name", name, &input->name) ||
            !(is_array(value) ? read_array(r, 'a', value, &input->array)
                              : read_double(value, &input->value)))
            return false;
    }
    return true;
}

static bool read_range(reader *r, char letter, PyObject *given, argument *a)
{
    const array_object *x = take_array(r, letter, given);
    if (!x)
        return false;
    a->range.buffer = buffer_of(x);
    a->range.offset = (uint64_t)x->at.start;
    a->range.size = (uint64_t)(layout_count(&x->at) * x->element.size);
    return true;
}

static bool read_axes(PyObject *given, argument *a)
{
    int64_t axes[MILLRACE_MAX_RANK];
    if (!read_per_axis(given, axes, &a->axes.count))
        return false;
    for (uint32_t i = 0; i < a->axes.count; i++)
        a->axes.values[i] = (int32_t)axes[i];
    return true;
}

static bool read_argument(reader *r, char letter, PyObject *given, argument *a)
{
    switch (letter) {
    case 'A':
    case 'a':
    case 'o':
        return read_array(r, letter, given, &a->array);
    case 'B':
    case 'b':
        return read_range(r, letter, given, a);
    case 'i':
        return PyArg_Parse(given, "i", &a->i);
    case 'u':
        a->u = PyLong_AsUnsignedLongLong(given);
        return !PyErr_Occurred();
    case 'd':
        return read_double(given, &a->d);
    case 'l':
        return read_axes(given, a);
    case 'y':
        return PyBytes_AsStringAndSize(given, &a->bytes.data, &a->bytes.size) == 0;
    case 's':
        return read_scalar(r, given, &a->scalar);
    case 'x':
        return read_expression(r, given, &a->expression);
    default:
        return read_view(r, letter, given, &a->view);
    }
}

static const struct function *find_function(PyObject *const *args, Py_ssize_t count)
{
    const char *name =
        count > 2 && is_array(args[2]) ? PyUnicode_AsUTF8AndSize(args[0], NULL) : NULL;
    for (size_t i = 0; name && i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(name, functions[i].name) == 0 &&
            strlen(functions[i].letters) == (size_t)count - 2)
            return &functions[i];
    }
    PyErr_SetString(PyExc_TypeError,
                    "the library has no function with that name and those arguments");
    return NULL;
}

PyObject *library_run(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    const struct function *f = find_function(args, count);
    QUEUE(q);
    if (!f || !queue_choose(&q, device_of((array_object *)args[2]), args[1], true))
        return NULL;
    reader r; /* too large to clear on every call */
    r.name = f->name;
    r.q = &q;
    r.out = (array_object *)args[2];
    r.held = NULL;
    argument arguments[MOST_ARGUMENTS];
    bool is_right = true;
    for (Py_ssize_t i = 0; is_right && i < count - 2; i++)
        is_right = read_argument(&r, f->letters[i], args[2 + i], &arguments[i]);
    is_right = is_right && SUCCEEDS(f->call(q.stream, arguments));
    Py_XDECREF(r.held);
    return is_right ? Py_NewRef(args[2]) : NULL;
}
