/* Launches the matrix product kernel for NVIDIA's Hopper GPUs, which is written in PTX. */
#ifndef KERNELS_GEMM_HOPPER_LAUNCH_H
#define KERNELS_GEMM_HOPPER_LAUNCH_H

#include "kernels/gemm/product.h"

/* Sets `*defers` to whether the kernel must leave an epilogue to a later launch. Fails for a
 * mistake in the expression. */
millrace_status hopper_defers(const bound_epilogue *e, bool *defers);

/* Launches the product with a plan from hopper_choose. The inputs' rows must be whole vectors of 16
 * bytes, and for TF32 must run along k. If the plan splits k, the output has a matrix for each
 * part. Any epilogue must be one that the kernel can apply. */
millrace_status hopper_multiply(const call *c, const product *p, const gemm_plan *plan);

#endif
