/* Checks and binds the output of a matrix-vector product, y = alpha * sums + beta * y. The dense
 * and the sparse product share it, and output.glsl is the kernels' side. */
#ifndef KERNELS_LINEAR_OUTPUT_H
#define KERNELS_LINEAR_OUTPUT_H

#include "kernels/common/scalar.h"

/* Matches the first push constants in output.glsl. */
typedef struct output_push {
    scalar_push alpha, beta;
    uint32_t y_first, y_count, y_is_wide;
} output_push;

typedef struct matvec_output {
    operand y;
    millrace_arg alpha, beta;
    output_push push;
} matvec_output;

/* The arguments for bindings 0 to 2, which output.glsl declares. */
#define OUTPUT_ARGS(out) (out)->y.arg, (out)->alpha, (out)->beta

/* Like operand_init, but also fails unless the array has rank 1. */
millrace_status vector_init(operand *o, const adapter_traits *traits, const char *name,
                            millrace_array array, uint32_t dtypes);

/* Checks that y and the scalars suit the dtype of `a`, and that y overlaps neither `a` nor `x`.
 * Then fills in `out`. */
millrace_status output_init(matvec_output *out, const adapter_traits *traits, millrace_array y,
                            millrace_scalar alpha, const operand *a, const operand *x,
                            millrace_scalar beta);

/* Returns the argument to bind for an input. An empty input cannot be bound and is never read, so y
 * stands in for it. */
static inline millrace_arg input_arg(const matvec_output *out, const operand *input)
{
    return input->count ? input->arg : out->y.arg;
}

#endif
