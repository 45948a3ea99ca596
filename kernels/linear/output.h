/* Checks and binds the output of a matrix-vector product, y = alpha * sums + beta * y. The dense
 * and the sparse product share it, and output.glsl is the kernels' side. */
#ifndef KERNELS_LINEAR_OUTPUT_H
#define KERNELS_LINEAR_OUTPUT_H

#include "kernels/common/scalar.h"
#include "kernels/map/epilogue.h"

/* Matches the first push constants in output.glsl. */
typedef struct output_push {
    scalar_push alpha, beta;
    uint32_t y_first, y_count, y_is_wide;
} output_push;

typedef struct matvec_output {
    uint32_t dtype; /* the matrix's */
    operand y;
    bound_scalar alpha, beta;
} matvec_output;

/* Like operand_init, but also fails unless the array has rank 1. */
millrace_status vector_init(operand *o, const adapter_traits *traits, const char *name,
                            millrace_array array, uint32_t dtypes);

/* Checks that `out->y` and the scalars suit the dtype of `a`, and that y overlaps neither `a` nor
 * `x`. Then fills in the rest of `out`. */
millrace_status output_init(matvec_output *out, const adapter_traits *traits, millrace_scalar alpha,
                            const operand *a, const operand *x, millrace_scalar beta);

static inline output_push output_push_of(const matvec_output *out)
{
    return (output_push){out->alpha.push, out->beta.push, out->y.first, (uint32_t)out->y.count,
                         out->y.array.dtype != out->dtype};
}

/* The arguments for bindings 0 to 2, which output.glsl declares. */
#define OUTPUT_ARGS(out) (out)->y.arg, scalar_arg(out, &(out)->alpha), scalar_arg(out, &(out)->beta)

/* These return the argument to bind. A scalar from the host and an empty input cannot be bound and
 * are never read, so y stands in for them. */
static inline millrace_arg scalar_arg(const matvec_output *out, const bound_scalar *scalar)
{
    return scalar->on_host ? out->y.arg : scalar->arg;
}

static inline millrace_arg input_arg(const matvec_output *out, const operand *input)
{
    return input->count ? input->arg : out->y.arg;
}

/* Launches the kernel that adds up `parts` vectors of partial sums, and sets y from the total. If
 * the epilogue, which may be NULL, has a gate, each vector is followed by the gate's. */
millrace_status output_finish(const call *c, const matvec_output *out, const operand *partial,
                              uint32_t parts, const bound_epilogue *epilogue);

#endif
