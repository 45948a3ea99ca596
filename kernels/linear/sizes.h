/* The sizes of workgroups and teams, which are powers of two so that few pipelines are made. */
#ifndef KERNELS_LINEAR_SIZES_H
#define KERNELS_LINEAR_SIZES_H

#include "kernels/common/call.h"

static inline uint32_t group_threads(const call *c)
{
    return c->on->info.max_group_threads >= 256 ? 256 : 128;
}

/* The first power of two that reaches `wanted` or `limit`. */
static inline uint32_t power_of_two_for(uint64_t wanted, uint32_t limit)
{
    uint32_t power = 1;
    while (power < wanted && power < limit)
        power *= 2;
    return power;
}

#endif
