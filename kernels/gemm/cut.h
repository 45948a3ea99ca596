/* Launches a matrix product of any size. If an array, or scratch memory that the product may need,
 * is larger than one binding, the product is cut into pieces along its batch, m, n and k. */
#ifndef KERNELS_GEMM_CUT_H
#define KERNELS_GEMM_CUT_H

#include "kernels/gemm/product.h"

typedef enum product_axis {
    AXIS_BATCH,
    AXIS_M,
    AXIS_N,
    AXIS_K,
    PRODUCT_AXES
} product_axis;

/* A call of millrace_gemm whose arguments have been checked. */
typedef struct whole_product {
    operand a, b, out; /* an input that is one matrix has a stride of 0 */
    uint64_t extents[PRODUCT_AXES];
    uint32_t dtype;
    bool transpose_a, transpose_b, tf32;
    bound_scalar alpha, beta;
    bound_epilogue epilogue;
} whole_product;

/* The output must not be empty. This changes the operands and the epilogue. */
millrace_status cut_and_launch(call *c, whole_product *whole);

#endif
