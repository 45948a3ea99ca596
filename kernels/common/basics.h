/* Failures and small sums, for a library that sees nothing of the runtime but its public header. */
#ifndef KERNELS_COMMON_BASICS_H
#define KERNELS_COMMON_BASICS_H

#include "kernels/millrace_kernels.h"

#include <inttypes.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FAIL(status, ...) (millrace_set_last_error(__VA_ARGS__), (status))
#define FAIL_INVALID(...) FAIL(MILLRACE_ERROR_INVALID_ARGUMENT, __VA_ARGS__)
#define TRY(call)                            \
    do {                                     \
        millrace_status try_status = (call); \
        if (try_status != MILLRACE_OK)       \
            return try_status;               \
    } while (0)

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t count, uint64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

/* Copies a description as the runtime does its own: NULL and missing members are zero. */
millrace_status options_read(const void *given, void *copy, size_t size);

#endif
