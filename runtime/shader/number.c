/* Halves are converted by arithmetic, since C11 has no type for them. */
#include "runtime/shader/number.h"

#include <math.h>
#include <string.h>

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7C00,
    HALF_NAN = 0x7E00,
    HALF_FRACTION_BITS = 10,
    HALF_LEAST_EXPONENT = -14
};

const char *number_type_name(millrace_dtype dtype)
{
    static const char *const names[] = {
        [MILLRACE_F32] = "float",       [MILLRACE_F64] = "double",   [MILLRACE_F16] = "float16_t",
        [MILLRACE_BF16] = "bfloat16_t", [MILLRACE_I8] = "int8_t",    [MILLRACE_U8] = "uint8_t",
        [MILLRACE_I16] = "int16_t",     [MILLRACE_U16] = "uint16_t", [MILLRACE_I32] = "int",
        [MILLRACE_U32] = "uint",        [MILLRACE_I64] = "int64_t",  [MILLRACE_U64] = "uint64_t",
        [MILLRACE_BOOL32] = "bool"};
    return names[dtype];
}

static int width_of(millrace_dtype dtype)
{
    return dtype == MILLRACE_BOOL32 ? 1 : 8 * (int)dtype_size(dtype);
}

static bool is_signed(millrace_dtype dtype)
{
    return dtype == MILLRACE_I8 || dtype == MILLRACE_I16 || dtype == MILLRACE_I32 ||
           dtype == MILLRACE_I64;
}

uint64_t number_truncate(millrace_dtype dtype, uint64_t bits)
{
    return bits & (UINT64_MAX >> (64 - width_of(dtype)));
}

int64_t number_sign_extend(millrace_dtype dtype, uint64_t bits)
{
    uint64_t sign = UINT64_C(1) << (width_of(dtype) - 1);
    return (int64_t)((bits ^ sign) - sign);
}

static double half_to_double(uint64_t bits)
{
    int magnitude = (int)(bits & (HALF_SIGN - 1));
    int steps = magnitude >> HALF_FRACTION_BITS ? (magnitude >> HALF_FRACTION_BITS) - 1 : 0;
    double value = ldexp(magnitude - (steps << HALF_FRACTION_BITS),
                         steps + HALF_LEAST_EXPONENT - HALF_FRACTION_BITS);
    if (magnitude >= HALF_INFINITY)
        value = magnitude == HALF_INFINITY ? INFINITY : NAN;
    return bits & HALF_SIGN ? -value : value;
}

static bool half_from_double(double value, uint64_t *bits)
{
    *bits = signbit(value) ? HALF_SIGN : 0;
    if (!isfinite(value)) {
        *bits |= isnan(value) ? HALF_NAN : HALF_INFINITY;
        return true;
    }
    int exponent = fabs(value) < ldexp(1, HALF_LEAST_EXPONENT) ? HALF_LEAST_EXPONENT : ilogb(value);
    /* The leading 1 adds to the exponent's field, and so does a carry from rounding. */
    uint64_t magnitude = ((uint64_t)(exponent - HALF_LEAST_EXPONENT) << HALF_FRACTION_BITS) +
                         (uint64_t)nearbyint(ldexp(fabs(value), HALF_FRACTION_BITS - exponent));
    *bits |= magnitude;
    return magnitude < HALF_INFINITY;
}

double number_to_double(millrace_dtype dtype, uint64_t bits)
{
    if (dtype == MILLRACE_F16)
        return half_to_double(bits);
    if (dtype == MILLRACE_F32) {
        float single;
        memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
        return single;
    }
    if (dtype == MILLRACE_F64) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    return is_signed(dtype) ? (double)number_sign_extend(dtype, bits) : (double)bits;
}

bool number_from_double(millrace_dtype dtype, double value, uint64_t *bits)
{
    if (dtype == MILLRACE_F16)
        return half_from_double(value, bits);
    if (dtype == MILLRACE_F32) {
        float single = (float)value;
        uint32_t word;
        memcpy(&word, &single, sizeof word);
        *bits = word;
        return isfinite(single) || !isfinite(value);
    }
    if (dtype == MILLRACE_F64) {
        memcpy(bits, &value, sizeof value);
        return true;
    }
    double past_highest = ldexp(1, width_of(dtype) - is_signed(dtype));
    double lowest = is_signed(dtype) ? -past_highest : 0;
    if (!(value >= lowest && value < past_highest) || value != trunc(value))
        return false;
    *bits = number_truncate(dtype, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
    return true;
}

uint64_t number_of_literal(millrace_dtype dtype, instruction at)
{
    if (opcode_of(at) == SpvOpConstantTrue || opcode_of(at) == SpvOpSpecConstantTrue)
        return 1;
    return number_truncate(dtype, word_of(at, 3) | (uint64_t)word_of(at, 4) << 32);
}
