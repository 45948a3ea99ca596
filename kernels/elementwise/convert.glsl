// Converts one value between two dtypes that are not complex. It needs numbers.glsl.
//
// A value is its bits, in a uvec2 of a low and a high word. It is unpacked to an `exact_number`,
// and then packed in the other format. All this is 32-bit integer arithmetic, so it rounds only
// once, keeps subnormal numbers, and needs no 64-bit feature of the device. The dtypes are ordinary
// arguments, and where they are constants, the compiler keeps only the code for that pair.

// The values of millrace_dtype.
const uint MILLRACE_F32 = 0, MILLRACE_F64 = 1, MILLRACE_F16 = 2, MILLRACE_BF16 = 3;
const uint MILLRACE_I8 = 4, MILLRACE_U8 = 5, MILLRACE_I16 = 6, MILLRACE_U16 = 7;
const uint MILLRACE_I32 = 8, MILLRACE_U32 = 9, MILLRACE_I64 = 10, MILLRACE_U64 = 11;
const uint MILLRACE_BOOL32 = 12, MILLRACE_BOOL = 13, MILLRACE_C64 = 14, MILLRACE_C128 = 15;

#define DTYPE_IS_FLOAT(d) (d <= MILLRACE_BF16)
#define DTYPE_IS_BOOL(d) (d == MILLRACE_BOOL32 || d == MILLRACE_BOOL)
#define DTYPE_IS_SIGNED(d) \
    (d == MILLRACE_I8 || d == MILLRACE_I16 || d == MILLRACE_I32 || d == MILLRACE_I64)
// Each hexadecimal digit, from the right, is the base-2 logarithm of one dtype's bits.
#define DTYPE_WIDTH(d) int(1u << ((d < 8u ? 0x44334465u : 0x76356655u) >> d % 8u * 4u & 15u))
#define DTYPE_FRACTION_BITS(d) \
    (d == MILLRACE_F32 ? 23 : d == MILLRACE_F64 ? 52 : d == MILLRACE_F16 ? 10 : 7)
#define DTYPE_BIAS(d) (d == MILLRACE_F64 ? 1023 : d == MILLRACE_F16 ? 15 : 127)

// The names that start with `words` are 64-bit arithmetic on pairs of words.
const uvec2 WORDS_ZERO = uvec2(0), WORDS_ONE = uvec2(1, 0);

uvec2 words_shift_up(uvec2 v, int n)
{
    return n == 0    ? v
           : n >= 64 ? WORDS_ZERO
           : n >= 32 ? uvec2(0, v.x << (n - 32))
                     : uvec2(v.x << n, v.y << n | v.x >> (32 - n));
}

uvec2 words_shift_down(uvec2 v, int n)
{
    return n == 0    ? v
           : n >= 64 ? WORDS_ZERO
           : n >= 32 ? uvec2(v.y >> (n - 32), 0)
                     : uvec2(v.x >> n | v.y << (32 - n), v.y >> n);
}

uvec2 words_add(uvec2 a, uvec2 b)
{
    uvec2 sum = a + b;
    return uvec2(sum.x, sum.y + uint(sum.x < a.x));
}

uvec2 words_low_bits(int n)
{
    return ~words_shift_up(~WORDS_ZERO, n);
}

int words_top_bit(uvec2 v)
{
    return v.y != 0 ? 32 + findMSB(v.y) : findMSB(v.x);
}

// A value in no particular format: `digits` * 2^`exponent`.
struct exact_number {
    bool negative, is_nan;
    uvec2 digits;
    int exponent;
};

// Stands for an infinity or a NaN. It is past every dtype's range, so the writers treat it as an
// overflow.
const int EXACT_SPECIAL_EXPONENT = 2000;

// Extends an integer or a bool to 64 bits, with its sign if it has one.
uvec2 words_extend(uvec2 bits, uint from)
{
    if (DTYPE_IS_BOOL(from))
        return uvec2(bits.x != 0, 0);
    int width = DTYPE_WIDTH(from);
    bool negative = DTYPE_IS_SIGNED(from) && words_shift_down(bits, width - 1) != WORDS_ZERO;
    return negative ? bits | ~words_low_bits(width) : bits;
}

exact_number exact_from_integer(uvec2 bits, uint from)
{
    bits = words_extend(bits, from);
    bool negative = DTYPE_IS_SIGNED(from) && int(bits.y) < 0;
    return exact_number(negative, false, negative ? words_add(~bits, WORDS_ONE) : bits, 0);
}

exact_number exact_from_float(uvec2 bits, uint from)
{
    int width = DTYPE_FRACTION_BITS(from), bias = DTYPE_BIAS(from);
    int field = int(words_shift_down(bits, width).x) & (2 * bias + 1);
    uvec2 fraction = bits & words_low_bits(width);
    bool special = field == 2 * bias + 1;
    return exact_number(words_shift_down(bits, DTYPE_WIDTH(from) - 1) != WORDS_ZERO,
                        special && fraction != WORDS_ZERO,
                        field == 0 ? fraction : fraction | words_shift_up(WORDS_ONE, width),
                        special ? EXACT_SPECIAL_EXPONENT : max(field, 1) - bias - width);
}

// Rounds to the nearest, ties to even. A number that is too large becomes an infinity.
uvec2 exact_to_float(exact_number n, uint to)
{
    int width = DTYPE_FRACTION_BITS(to), bias = DTYPE_BIAS(to);
    uvec2 sign_bit = n.negative ? words_shift_up(WORDS_ONE, DTYPE_WIDTH(to) - 1) : WORDS_ZERO;
    int leading = max(words_top_bit(n.digits) + n.exponent, 1 - bias);
    if (n.digits == WORDS_ZERO)
        return sign_bit;
    if (leading > bias)
        return sign_bit | words_shift_up(uvec2(2 * bias + 1, 0), width) |
               (n.is_nan ? words_shift_up(WORDS_ONE, width - 1) : WORDS_ZERO);
    int dropped = leading - width - n.exponent;
    uvec2 kept =
        dropped > 0 ? words_shift_down(n.digits, dropped) : words_shift_up(n.digits, -dropped);
    if (dropped > 0 && (words_shift_down(n.digits, dropped - 1).x & 1) != 0 &&
        ((kept.x & 1) != 0 || (n.digits & words_low_bits(dropped - 1)) != WORDS_ZERO))
        kept = words_add(kept, WORDS_ONE);
    // The leading digit of `kept`, and any carry from the rounding, add to the exponent's field.
    return sign_bit | words_add(words_shift_up(uvec2(leading + bias - 1, 0), width), kept);
}

// Rounds toward zero. A number out of range gives the nearest end of the range, and NaN gives 0.
uvec2 exact_to_integer(exact_number n, uint to)
{
    int width = DTYPE_WIDTH(to) - int(DTYPE_IS_SIGNED(to));
    if (n.is_nan || (n.negative && !DTYPE_IS_SIGNED(to)))
        return WORDS_ZERO;
    if (words_top_bit(n.digits) + n.exponent >= width)
        return n.negative ? ~words_low_bits(width) : words_low_bits(width);
    uvec2 whole = n.exponent < 0 ? words_shift_down(n.digits, -n.exponent)
                                 : words_shift_up(n.digits, n.exponent);
    return n.negative ? words_add(~whole, WORDS_ONE) : whole;
}

// Returns the converted value. The argument's bits above the width of `from` are ignored, and the
// result's bits above the width of `to` are arbitrary.
uvec2 convert(uvec2 bits, uint from, uint to)
{
    if (from == to)
        return bits;
    // The common conversions between f32 and the 16-bit floats have shorter ways.
    if (from == MILLRACE_F32 && (to == MILLRACE_F16 || to == MILLRACE_BF16)) {
        float value = uintBitsToFloat(bits.x);
        return uvec2(to == MILLRACE_F16 ? float_to_f16(value) : float_to_bf16(value), 0);
    }
    if (from == MILLRACE_BF16 && to == MILLRACE_F32)
        return bits << 16;
    if (from == MILLRACE_F16 && to == MILLRACE_F32 && (bits.x & 0x7c00u) != 0)
        return uvec2(floatBitsToUint(f16_to_float(bits.x)), 0);
    bits &= words_low_bits(DTYPE_WIDTH(from));
    exact_number n =
        DTYPE_IS_FLOAT(from) ? exact_from_float(bits, from) : exact_from_integer(bits, from);
    if (DTYPE_IS_BOOL(to))
        return uvec2(n.digits != WORDS_ZERO, 0);
    return DTYPE_IS_FLOAT(to)     ? exact_to_float(n, to)
           : DTYPE_IS_FLOAT(from) ? exact_to_integer(n, to)
                                  : words_extend(bits, from);
}
