/* Describes an op, which is a built-in kernel as a batch calls it. Each op is a row in the table of
 * its family: its keys, how to read them, and its call into the library. */
#ifndef CLI_OP_H
#define CLI_OP_H

#include "millrace_kernels.h"
#include "tools/cli/plan/buffers.h"

/* An array that an op uses. The functions that read one add it to the op's list. */
typedef struct op_operand {
    struct op_operand *next;
    view *place;
    bool is_output;
    view original; /* with a buffer, it is strided, and `place` is its dense copy */
} op_operand;

typedef struct op {
    plan *batch;
    const struct op_kind *kind; /* its compile function may put another in its place */
    const cJSON *node;
    const cJSON *out_node; /* the value of "out", if there is one */
    view out;
    op_operand *operands;
    void *details; /* the family's own */
} op;

typedef enum op_layout {
    OP_DENSE, /* the call takes millrace_arrays, so it gets dense copies of strided views */
    OP_STRIDED
} op_layout;

typedef struct op_kind {
    const char *name;
    const char *const *keys;
    bool (*compile)(op *work);
    millrace_status (*call)(millrace_stream stream, const op *work);
    op_layout layout;
    const void *variant; /* tells apart the rows that share their functions */
} op_kind;

#define OP_KEYS(...) KEYS("op", "out", "dtype", "stream", __VA_ARGS__)

typedef struct op_family {
    const op_kind *kinds; /* ends with a row that has no name */
    size_t details_size;
} op_family;

extern const op_family elementwise_ops, formula_ops, reduction_ops, axis_ops, indexing_ops, fft_ops,
    linear_ops, solver_ops, random_ops;

/* ---- Inputs (operands.c) -------------------------------------------------------------------- */
/* An optional key that is absent leaves the result as it was. An absent view has no buffer. A view
 * that is read must stay where it is for as long as the op. */

/* `value`; with a buffer, times its one element. */
typedef struct op_scalar {
    const char *name; /* of a formula's input, which may be any array */
    double value;
    view source;
} op_scalar;

typedef struct op_inputs {
    op_scalar *each;
    size_t count;
} op_inputs;

bool op_input(op *work, const char *key, view *read);
bool op_optional_input(op *work, const char *key, view *read);

/* Reads an array with at least two axes. */
bool op_matrices(op *work, const char *key, view *read);

/* Tells whether a node names an array, and is not a number. */
bool op_is_place(const op *work, const cJSON *node);

/* Reads an array, or a number, which becomes one element of `dtype` on the device. */
bool op_input_or_constant(op *work, const char *key, millrace_dtype dtype, view *read);

bool op_scalar_compile(op *work, const char *key, double absent, op_scalar *read);

/* Reads "inputs", the numbers and arrays that a formula names. */
bool op_named_inputs(op *work, op_inputs *read);

bool op_real(const op *work, const char *key, double *read);
bool op_flag(const op *work, const char *key, bool *read);

/* Adds `bit` to `flags` if the key is true. */
bool op_flag_bit(const op *work, const char *key, uint32_t bit, uint32_t *flags);

typedef struct op_axes {
    int32_t each[MILLRACE_MAX_RANK]; /* counted from the first */
    uint32_t count;
} op_axes;

/* Reads one axis of an array that messages call `name`, or a list of different ones. */
bool op_read_axes(const cJSON *node, const char *name, shape of, op_axes *read);

/* Reads "axis", as counted from the first. Without that key, x needs the axis that `axis` holds,
 * unless that is MILLRACE_ALL_AXES. */
bool op_axis(const op *work, const view *x, int32_t *axis);

/* Reads a buffer's name or a view object, which may be strided (strides.c). It adds no operand. */
bool op_view_compile(plan *batch, const cJSON *node, view *read);

/* ---- Outputs (operands.c) ------------------------------------------------------------------- */

/* Finds the output that `node` names, and checks that it suits `wanted`; or creates it as that. An
 * absent node fails, as field_require has recorded. */
bool op_output_at(op *work, const cJSON *node, millrace_dtype dtype, shape wanted, view *read);

/* The same for "out", whose dtype the step's "dtype" overrides. */
bool op_output(op *work, millrace_dtype dtype, shape wanted);
bool op_require_out(const op *work);

/* Reads the step's "dtype". */
bool op_dtype(const op *work, millrace_dtype *read);

/* Tells whether an output is a buffer that exists already, and if so gives its view. */
bool op_is_declared(const op *work, const cJSON *node, view *declared);

/* Makes an array of zeros that no step can name. */
bool op_scratch(op *work, const char *label, millrace_dtype dtype, shape sizes, view *made);

/* ---- Shapes and dtypes (arrays.c) ----------------------------------------------------------- */

/* Fails with "<one> does not fit <other>: <rule>". */
bool op_misfit(const view *one, const view *other, const char *rule);
bool op_check_same_dtype(const view *one, const view *other);
bool op_check_same_shape(const view *one, const view *other);
bool op_check_alike(const view *one, const view *other);

/* Gives the shape that both broadcast to, as in NumPy, in `sizes`. Records no failure. */
bool op_broadcast(const shape *one, const shape *other, uint64_t *sizes, shape *both);

/* Fails unless `in` broadcasts to the shape of `out`. */
bool op_check_broadcast(const view *in, const view *out);

/* ---- Formulas (formula.c, formula_dtypes.c) ------------------------------------------------- */

/* Tells whether the library's precompiled arithmetic takes a view: it is dense, and has one of the
 * six arithmetic dtypes. An op that is given any other becomes a formula. */
bool op_is_plain(const view *source);

bool op_any_is_strided(op_inputs inputs);

typedef struct op_result {
    millrace_dtype dtype;
    bool is_reduced;
} op_result;

/* Finds what a formula gives to a name. The second does so for the "out" of a map. */
bool op_formula_result(const char *text, op_inputs inputs, const char *name, op_result *found);
bool op_map_result(op *work, const char *text, op_inputs inputs, op_result *found);

/* Makes the op compute a formula, whose result goes to "out" as that of a map does. With `like`,
 * the formula has no reduction, and a new "out" has that view's dtype. The list of inputs is
 * copied. */
bool op_become_formula(op *work, const char *text, op_inputs inputs, const view *like);

/* ---- What the names stand for right now (arrays.c) ------------------------------------------ */

millrace_array op_array(const view *source);
millrace_view op_view(const view *source);
millrace_scalar op_number(const op_scalar *source);

/* Fills in `bound`, which has room for the inputs, and returns it. */
const millrace_map_input *op_bind_inputs(op_inputs inputs, millrace_map_input *bound);

#endif
