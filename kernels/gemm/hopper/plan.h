/* Decides whether Hopper's own kernel takes a matrix product, and sizes its tiles and split-K. */
#ifndef KERNELS_GEMM_HOPPER_PLAN_H
#define KERNELS_GEMM_HOPPER_PLAN_H

#include "kernels/gemm/plan.h"

/* Tells whether the adapter is a Hopper GPU that takes CUDA kernels. */
bool hopper_is_there(const adapter_traits *traits);

/* Tells whether the kernel can multiply this shape on the adapter, and is the fastest way to. */
bool hopper_suits(const adapter_traits *traits, gemm_shape shape);

/* Returns the plan that is expected to take the least time. */
gemm_plan hopper_choose(const adapter_traits *traits, gemm_shape shape);

/* Returns how many stages fit in shared memory with the plan's tile. */
uint32_t hopper_stages(const gemm_plan *plan);

/* Returns the bytes of shared memory that product.ptx lays out for the plan's tile. */
uint32_t hopper_shared_size(const gemm_plan *plan, uint32_t stages);

#endif
