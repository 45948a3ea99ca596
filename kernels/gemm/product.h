/* A matrix product whose arguments have been checked. */
#ifndef KERNELS_GEMM_PRODUCT_H
#define KERNELS_GEMM_PRODUCT_H

#include "kernels/common/call.h"
#include "kernels/common/scalar.h"
#include "kernels/gemm/plan.h"

/* As in product.glsl, in elements. */
typedef struct placement {
    uint32_t first, leading, stride;
} placement;

typedef struct matrices {
    millrace_arg arg;
    placement at; /* the stride is 0 where one matrix serves the batch */
    uint32_t count, rows, columns;
} matrices;

typedef struct product {
    gemm_shape shape;
    matrices a, b, out;
    bool a_along_k, b_along_k;
    bool wide_out;
    bound_scalar alpha, beta;
} product;

/* The output is not empty. */
millrace_status product_queue(call *c, const product *p);

#endif
