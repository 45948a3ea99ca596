/* Gives the name and the size of each millrace_dtype. */
#ifndef RUNTIME_BASE_DTYPE_H
#define RUNTIME_BASE_DTYPE_H

#include "millrace.h"

#define DTYPE_COUNT (MILLRACE_BOOL32 + 1)
#define DTYPE_BIT(dtype) (1U << (dtype))

/* Sets of dtypes, as masks of DTYPE_BIT. */
enum {
    NARROW_DTYPES = DTYPE_BIT(MILLRACE_F16) | DTYPE_BIT(MILLRACE_BF16),
    FLOAT_DTYPES = NARROW_DTYPES | DTYPE_BIT(MILLRACE_F32) | DTYPE_BIT(MILLRACE_F64)
};

/* Returns a dtype's name, such as "f32". Any value is allowed, so that messages can use it. */
const char *dtype_name(uint32_t dtype);

/* Returns the size of one element of a valid dtype. */
uint32_t dtype_bytes(uint32_t dtype);

#endif
