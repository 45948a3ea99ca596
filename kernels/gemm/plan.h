/* Chooses the kernel for a matrix product, and the sizes of its tiles. The choice is a plain
 * function of the adapter's traits and the product's shape, and needs no device. */
#ifndef KERNELS_GEMM_PLAN_H
#define KERNELS_GEMM_PLAN_H

#include "kernels/common/traits.h"

/* How a or b lies in memory. */
typedef struct gemm_input {
    bool along_k; /* its rows run along k; without transposes, a's do and b's do not */
    bool wide;    /* it holds f32, and the product has the other input's narrow dtype */
    bool aligned; /* its rows start and end at multiples of 16 bytes */
} gemm_input;

/* `batch` products of an m x k matrix and a k x n matrix. */
typedef struct gemm_shape {
    uint32_t dtype;
    uint32_t m, n, k, batch;
    bool tf32; /* the caller permits f32 to be multiplied as TF32 */
    gemm_input a, b;
} gemm_shape;

typedef enum gemm_path {
    GEMM_REGISTER_TILES,     /* gemm_registers.comp */
    GEMM_COOPERATIVE_MATRIX, /* gemm_fragments.comp */
    GEMM_HOPPER,             /* hopper/product.ptx */
    GEMM_THIN,               /* gemm_thin.comp */
    GEMM_SMALL               /* gemm_small.comp, in which a tile is one thread's */
} gemm_path;

typedef struct gemm_plan {
    uint32_t threads; /* of a workgroup */
    /* A workgroup computes tile_m x tile_n of the output, and goes along k in steps of tile_k. */
    uint32_t tile_m, tile_n, tile_k;
    /* The piece of that tile that one thread sums, or with cooperative matrices one subgroup. */
    uint32_t block_m, block_n;
    uint32_t fragment; /* the side of a fragment, for GEMM_COOPERATIVE_MATRIX */
    /* Split-K: k is split into `parts` parts of `part_k`, whose products run in parallel and are
     * added up afterwards. No part may be empty: its length would wrap around to nearly 2^32. */
    uint32_t parts, part_k;
    gemm_path path;
    /* The kernel cannot apply an epilogue, so gemm_finish.comp does, even if there is one part. */
    bool defers_epilogue;
} gemm_plan;

/* Returns the plan for a product. None of the shape's sizes may be 0. */
gemm_plan gemm_choose(const adapter_traits *traits, gemm_shape shape);

/* Does the same, but never chooses CUDA code. */
gemm_plan gemm_choose_shader(const adapter_traits *traits, gemm_shape shape);

/* Returns how many parts k must be split into. A plan has more only if their sums fit in a binding.
 */
uint64_t gemm_fewest_parts(const adapter_traits *traits, uint64_t k);

#endif
