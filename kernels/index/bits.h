/* Chooses the variant of a kernel that includes bits.glsl, and bounds how many elements it
 * takes. */
#ifndef KERNELS_INDEX_BITS_H
#define KERNELS_INDEX_BITS_H

#include "kernels/common/call.h"

/* Returns the launch with the variant that asks the least of the device. `sizes` is the bitwise or
 * of the sizes of its elements, in bytes. */
static inline launch bits_launch(uint32_t sizes, launch l)
{
    l.dtype = sizes & 1 ? MILLRACE_U8 : MILLRACE_U32;
    l.option = sizes & 2;
    return l;
}

/* Fails unless an i32 can count the operand's elements. The kernels' 32-bit arithmetic then has
 * room to round that count up to whole workgroups. */
static inline millrace_status check_countable(const operand *o)
{
    if (o->count > INT32_MAX)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE, "%s has 2^31 elements or more",
                    operand_describe(o).text);
    return MILLRACE_OK;
}

#endif
