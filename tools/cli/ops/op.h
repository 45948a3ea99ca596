/* Describes an op, which is a built-in kernel as a batch calls it. Each op is a row in a table: its
 * keys, how to read them, and its call into the library. */
#ifndef CLI_OP_H
#define CLI_OP_H

#include "millrace_kernels.h"
#include "tools/cli/plan/buffers.h"

/* `value`; with a buffer, times its one element. */
typedef struct op_scalar {
    const char *name; /* of a map's input, which may be any array */
    double value;
    view source;
} op_scalar;

/* All that any op takes. An absent view has no buffer. */
typedef struct op {
    const struct op_kind *kind;
    const cJSON *node;
    view out, x, y, a, b;
    view values, out_values, row_starts, columns, weight, bias, gate;
    op_scalar alpha, beta;
    op_scalar *inputs;
    millrace_map_input *bound_inputs; /* filled in for each call */
    size_t input_count;
    const char *expression;
    int32_t axis;
    bool exclusive, descending, transpose_a, transpose_b, tf32, rms_norm;
    double low, high, mean, deviation, epsilon;
    uint64_t seed, counter;
} op;

typedef struct op_kind {
    const char *name;
    const char *const *keys;
    bool (*compile)(plan *batch, op *work);
    millrace_status (*call)(millrace_stream stream, const op *work);
    millrace_reduction reduction; /* for those that are one */
} op_kind;

#define OP_KEYS(...) KEYS("op", "out", "dtype", "stream", __VA_ARGS__)

/* Each ends with a row that has no name. */
extern const op_kind elementwise_ops[], axis_ops[], linear_ops[];

/* ---- Reading an op's keys. An optional key that is absent leaves the result as it was. --------
 */

bool op_view(plan *batch, const cJSON *node, view *read);
bool op_input(plan *batch, const op *work, const char *key, view *read);
bool op_optional_input(plan *batch, const op *work, const char *key, view *read);
bool op_real(const op *work, const char *key, double *read);
bool op_flag(const op *work, const char *key, bool *read);

/* Reads a number, or a buffer's name or a view. */
bool op_number_or_view(plan *batch, const cJSON *node, op_scalar *read);
bool op_scalar_compile(plan *batch, const op *work, const char *key, double absent,
                       op_scalar *read);

/* Reads "inputs", the numbers and arrays that an expression names. */
bool op_named_inputs(plan *batch, op *work);

/* Finds the output under `key`, and checks that it suits `wanted`; or creates it as that. */
bool op_output_at(plan *batch, const op *work, const char *key, millrace_dtype dtype, shape wanted,
                  view *read);

/* The same for "out", whose dtype the step's "dtype" overrides. */
bool op_output(plan *batch, op *work, millrace_dtype dtype, shape wanted);

/* Tells whether "out" is a buffer that exists already, and if so gives its shape. */
bool op_output_is_declared(plan *batch, const op *work, shape *declared);

/* Fails with "<one> does not fit <other>: <rule>". */
bool op_misfit(const view *one, const view *other, const char *rule);
bool op_check_same_dtype(const view *one, const view *other);
bool op_check_alike(const view *one, const view *other);

/* Gives the shape that both broadcast to, as in NumPy, in `sizes`. Records no failure. */
bool op_broadcast(const shape *one, const shape *other, uint64_t *sizes, shape *both);

/* ---- What the names stand for right now ----------------------------------------------------- */

millrace_array op_array(const view *source);
millrace_scalar op_number(const op_scalar *source);
const millrace_map_input *op_bind_inputs(const op *work);

#endif
