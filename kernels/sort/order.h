/* Describes the order of each real dtype, for the kernels that compare keys by their bits. */
#ifndef KERNELS_SORT_ORDER_H
#define KERNELS_SORT_ORDER_H

#include "kernels/common/operand.h"

enum {
    ORDERED_DTYPES = FLOAT_DTYPES | INTEGER_DTYPES | BOOL_DTYPES
};

/* The constants SIGN and INFINITY of order.glsl. */
typedef struct key_order {
    uint32_t sign, infinity;
} key_order;

static inline key_order key_order_of(uint32_t dtype)
{
    static const uint32_t infinities[DTYPE_COUNT] = {[MILLRACE_F32] = 0x7f800000,
                                                     [MILLRACE_F64] = 0x7ff00000,
                                                     [MILLRACE_F16] = 0x7c00,
                                                     [MILLRACE_BF16] = 0x7f80};
    uint32_t is_signed = (DTYPE_BIT(dtype) & (FLOAT_DTYPES | SIGNED_DTYPES)) != 0;
    return (key_order){is_signed << (8 * smaller(dtype_bytes(dtype), 4) - 1), infinities[dtype]};
}

#endif
