/* Describes a matrix product whose arguments have been checked, and launches it. */
#ifndef KERNELS_GEMM_PRODUCT_H
#define KERNELS_GEMM_PRODUCT_H

#include "kernels/common/call.h"
#include "kernels/common/scalar.h"
#include "kernels/gemm/plan.h"
#include "kernels/map/epilogue.h"

/* Where matrices lie in their binding, in elements: the first one's start, and the distances from
 * row to row and from matrix to matrix. Matches `placement` in product.glsl. */
typedef struct placement {
    uint32_t first, leading, stride;
} placement;

/* A batch of `count` matrices, as they are stored. */
typedef struct matrices {
    millrace_arg arg;
    placement at; /* the stride is 0 where one matrix serves the batch */
    uint32_t count, rows, columns;
} matrices;

/* Tells whether every row starts and ends at a multiple of `elements`. */
static inline bool matrices_are_aligned(const matrices *m, uint32_t elements)
{
    return (m->at.first | m->at.leading | m->at.stride | m->columns) % elements == 0;
}

typedef struct product {
    gemm_shape shape;
    matrices a, b, out;
    bool wide_out; /* the output has the dtype that is computed in, such as f32 for f16 */
    bound_scalar alpha, beta;
    const bound_epilogue *epilogue; /* may be NULL, or have no expression */
    uint32_t whole_m, whole_n;      /* of the call's output, of which this may be a piece */
} product;

/* Launches out = epilogue(alpha * a * b + beta * out), in one or more kernels. The output must not
 * be empty. */
millrace_status product_launch(call *c, const product *p);

/* Changes a product so that it writes its plain sums to `sums`, or with `adds`, adds them to those.
 * They have the dtype that is computed in, and rows that start at multiples of 4. */
millrace_status product_redirect(product *p, const matrices *sums, bool adds);

/* Launches out = epilogue(alpha * the sum of the parts + beta * out). `partial` has `parts`
 * matrices of such sums for each one of the output. */
millrace_status product_finish(const call *c, const product *p, const matrices *partial,
                               uint32_t parts);

#endif
