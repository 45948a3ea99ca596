/* Chooses how gemv.comp divides a product among its threads. */
#ifndef KERNELS_LINEAR_GEMV_PLAN_H
#define KERNELS_LINEAR_GEMV_PLAN_H

#include "kernels/common/traits.h"

typedef struct gemv_shape {
    uint64_t y_count, x_count;
    uint32_t chunk_length; /* elements of the matrix that a thread loads together: 4 or 8 */
    uint32_t sum_bytes;    /* the size of the dtype that is computed in */
    uint32_t matrices;     /* 2 with a gate */
    bool transposed, normalises;
} gemv_shape;

/* The first five are the constants that gemv.comp explains. The lengths are elements of x. */
typedef struct gemv_plan {
    uint32_t threads, team_size, outputs, steps, lanes;
    uint32_t subgroup_size; /* 0 if the teams add up in shared memory alone */
    uint32_t part_length, parts;
} gemv_plan;

/* y must not be empty. */
gemv_plan gemv_plan_for(const adapter_traits *traits, const gemv_shape *shape);

#endif
