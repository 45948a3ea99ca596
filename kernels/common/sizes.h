/* The arithmetic that sizes workgroups, tiles and launches. */
#ifndef KERNELS_COMMON_SIZES_H
#define KERNELS_COMMON_SIZES_H

#include "runtime/base/arithmetic.h"

/* Returns count / divisor, rounded up. */
static inline uint64_t divide_up(uint64_t count, uint64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

static inline uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* Sizes saturate instead of wrapping, here and in saturating_sum(), so that an absurd shape fails
 * the check against its buffer. */
static inline uint64_t saturating_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a + smaller(b, UINT64_MAX - a);
}

/* Returns the smallest power of two that is at least `wanted`, but no more than `limit`, which is
 * itself a power of two. Each size of workgroup or tile is a pipeline of its own, so rounding the
 * sizes keeps the pipelines few. */
static inline uint32_t power_of_two_for(uint64_t wanted, uint32_t limit)
{
    uint32_t power = 1;
    while (power < wanted && power < limit)
        power *= 2;
    return power;
}

/* Returns the largest power of two that is at most `most` and at most `limit`, which is itself a
 * power of two. It is never below 1. */
static inline uint32_t power_of_two_within(uint64_t most, uint32_t limit)
{
    return power_of_two_for(most / 2 + 1, limit);
}

#endif
