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
} product;

/* Launches out = epilogue(alpha * a * b + beta * out), in one or more kernels. The output must not
 * be empty. */
millrace_status product_launch(call *c, const product *p);

#endif
