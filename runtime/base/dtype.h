/* Gives the name and the size of each millrace_dtype. */
#ifndef RUNTIME_BASE_DTYPE_H
#define RUNTIME_BASE_DTYPE_H

#include "millrace.h"

#define DTYPE_COUNT (MILLRACE_C128 + 1)
#define DTYPE_BIT(dtype) (1U << (dtype))

/* Sets of dtypes, as masks of DTYPE_BIT. */
enum {
    NARROW_DTYPES = DTYPE_BIT(MILLRACE_F16) | DTYPE_BIT(MILLRACE_BF16),
    FLOAT_DTYPES = NARROW_DTYPES | DTYPE_BIT(MILLRACE_F32) | DTYPE_BIT(MILLRACE_F64),
    COMPLEX_DTYPES = DTYPE_BIT(MILLRACE_C64) | DTYPE_BIT(MILLRACE_C128),
    SIGNED_DTYPES = DTYPE_BIT(MILLRACE_I8) | DTYPE_BIT(MILLRACE_I16) | DTYPE_BIT(MILLRACE_I32) |
                    DTYPE_BIT(MILLRACE_I64),
    UNSIGNED_DTYPES = DTYPE_BIT(MILLRACE_U8) | DTYPE_BIT(MILLRACE_U16) | DTYPE_BIT(MILLRACE_U32) |
                      DTYPE_BIT(MILLRACE_U64),
    INTEGER_DTYPES = SIGNED_DTYPES | UNSIGNED_DTYPES,
    BOOL_DTYPES = DTYPE_BIT(MILLRACE_BOOL) | DTYPE_BIT(MILLRACE_BOOL32)
};

/* Returns the dtype of a complex number's two parts, and for any other dtype, that dtype itself. */
static inline uint32_t dtype_of_parts(uint32_t dtype)
{
    return dtype == MILLRACE_C64 ? MILLRACE_F32 : dtype == MILLRACE_C128 ? MILLRACE_F64 : dtype;
}

/* Returns a dtype's name, such as "f32". Any value is allowed, so that messages can use it. */
const char *dtype_name(uint32_t dtype);

/* Returns the size of one element of a valid dtype. */
uint32_t dtype_bytes(uint32_t dtype);

#endif
