/* Encodes numbers for kernels, and binds the scalars that come from a buffer. */
#include "kernels/common/scalar.h"

#include <math.h>
#include <string.h>

/* Where a scalar comes from, as in scalar.glsl. This is a push constant and not a specialization
 * constant, so that one pipeline serves every case. */
enum {
    SCALAR_ON_HOST, /* only the factor in the push constants */
    SCALAR_STORED,  /* times an element of the inputs' dtype */
    SCALAR_WIDE     /* times an f32 element, where the inputs are f16 or bf16 */
};

millrace_status scalar_encode(const char *name, double value, uint32_t dtype, uint32_t bits[2])
{
    bits[1] = 0;
    if (dtype == MILLRACE_F64) {
        memcpy(bits, &value, sizeof value);
    } else if (DTYPE_BIT(dtype) & FLOAT_DTYPES) {
        memcpy(bits, &(float){(float)value}, sizeof(float));
    } else {
        /* An unsigned dtype also takes the negative numbers of its width, which wrap around. */
        double half = ldexp(1, 8 * (int)dtype_bytes(dtype) - 1);
        double limit = DTYPE_BIT(dtype) & SIGNED_DTYPES ? half : 2 * half;
        if (value != floor(value) || value < -half || value >= limit)
            return FAIL_INVALID("`%s` is %.17g, which %s cannot hold", name, value,
                                dtype_name(dtype));
        uint64_t whole = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        memcpy(bits, &whole, dtype_bytes(dtype) == 8 ? 8 : 4);
    }
    return MILLRACE_OK;
}

millrace_status scalar_bind(bound_scalar *s, const adapter_traits *traits, const char *name,
                            millrace_scalar given, const operand *like, const operand *out)
{
    *s = (bound_scalar){.arg = out->arg, .on_host = given.buffer.id == 0, .value = given.value};
    if (out->needs_cutting)
        s->arg.size = traits->info.max_storage_binding;
    if (given.reserved)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "`%s` has a reserved member that is not 0", name);
    TRY(scalar_encode(name, given.value, like->array.dtype, s->push.bits));
    if (s->on_host)
        return MILLRACE_OK;
    operand element;
    TRY(operand_init(&element, traits, name,
                     millrace_element(given.buffer, given.dtype, given.offset), NUMBER_DTYPES));
    TRY(operand_check_result_dtype(&element, like));
    TRY(operand_check_no_overlap(out, &element, false));
    s->arg = element.arg;
    s->push.first = element.first;
    s->push.source = given.dtype == like->array.dtype ? SCALAR_STORED : SCALAR_WIDE;
    return MILLRACE_OK;
}
