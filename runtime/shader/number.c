/* Converts between doubles and the bits of a shader's scalar types. */
#include "runtime/shader/number.h"

#include <math.h>
#include <string.h>

enum {
    HALF_SIGN = 0x8000
};

/* Describes float16 or bfloat16. C11 has no type for either, so they are converted by
 * arithmetic. */
typedef struct half_format {
    int infinity; /* the bits of positive infinity */
    int fraction_bits;
    int least_exponent;
} half_format;

static const half_format halves[] = {
    [MILLRACE_F16] = {0x7C00, 10, -14}, [MILLRACE_BF16] = {0x7F80, 7, -126}};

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
    return dtype == MILLRACE_BOOL32 ? 1 : 8 * (int)dtype_bytes(dtype);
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

static double half_to_double(half_format format, uint64_t bits)
{
    int magnitude = (int)(bits & (HALF_SIGN - 1));
    int steps = magnitude >> format.fraction_bits ? (magnitude >> format.fraction_bits) - 1 : 0;
    double value = ldexp(magnitude - (steps << format.fraction_bits),
                         steps + format.least_exponent - format.fraction_bits);
    if (magnitude >= format.infinity)
        value = magnitude == format.infinity ? INFINITY : NAN;
    return bits & HALF_SIGN ? -value : value;
}

static bool half_from_double(half_format format, double value, uint64_t *bits)
{
    *bits = signbit(value) ? HALF_SIGN : 0;
    if (!isfinite(value)) {
        *bits |= isnan(value) ? format.infinity | 1 << (format.fraction_bits - 1) : format.infinity;
        return true;
    }
    int exponent =
        fabs(value) < ldexp(1, format.least_exponent) ? format.least_exponent : ilogb(value);
    /* The leading 1 adds to the exponent's field, and so does a carry from rounding. */
    uint64_t magnitude = ((uint64_t)(exponent - format.least_exponent) << format.fraction_bits) +
                         (uint64_t)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    *bits |= magnitude;
    return magnitude < (uint64_t)format.infinity;
}

double number_to_double(millrace_dtype dtype, uint64_t bits)
{
    if (dtype == MILLRACE_F16 || dtype == MILLRACE_BF16)
        return half_to_double(halves[dtype], bits);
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
    if (dtype == MILLRACE_F16 || dtype == MILLRACE_BF16)
        return half_from_double(halves[dtype], value, bits);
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
