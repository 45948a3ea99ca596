// Computes logarithms, exponentials and sines of a float NUMBER from their power series. GLSL's own
// functions take no doubles, and near their zeros they promise only an absolute error bound.
#if defined(DTYPE_f64)
const int EXP_TERMS = 13, LOG_TERMS = 11, SINE_TERMS = 8, FRACTION_BITS = 52, BIAS = 1023;
// ln 2 is split in two. The high part has so few digits that its product with any exponent is
// exact.
const NUMBER LN2_HIGH = 0.6931471803691238164901733398437500lf, LN2_LOW = 1.9082149292705877e-10lf;
#define from_top_word(word) packDouble2x32(uvec2(0, word))
#define top_word(value) unpackDouble2x32(value).y
#define with_top_word(value, word) packDouble2x32(uvec2(unpackDouble2x32(value).x, word))
#else
const int EXP_TERMS = 7, LOG_TERMS = 4, SINE_TERMS = 4, FRACTION_BITS = 23, BIAS = 127;
const NUMBER LN2_HIGH = 0.693145751953125, LN2_LOW = 1.42860682e-6;
#define from_top_word uintBitsToFloat
#define top_word floatBitsToUint
#define with_top_word(value, word) uintBitsToFloat(word)
#endif

// The position of the exponent's field in a NUMBER's top word.
const int FIELD_SHIFT = FRACTION_BITS % 32;
const NUMBER HALF_PI = NUMBER(1.5707963267948966lf);
const NUMBER FACTORIALS[] = {1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800,
                             479001600, NUMBER(6227020800.0lf)};

#define power_of_two(exponent) from_top_word(uint((exponent) + BIAS) << FIELD_SHIFT)
#define INFINITE power_of_two(BIAS + 1)
#define NOT_A_NUMBER from_top_word(0x7ffc0000u)

// Returns r and sets `exponent`, such that e^x = (1 + r) * 2^`exponent`.
NUMBER exp_parts(NUMBER x, out int exponent)
{
    NUMBER clamped = clamp(x, NUMBER(-BIAS), NUMBER(BIAS));
    NUMBER steps = roundEven(clamped * NUMBER(1.4426950408889634lf));
    precise NUMBER rest = (clamped - steps * LN2_HIGH) - steps * LN2_LOW;
    NUMBER sum = NUMBER(1 / FACTORIALS[EXP_TERMS]);
    [[unroll]] for (int n = EXP_TERMS - 1; n >= 2; n--)
        sum = fma(sum, rest, NUMBER(1 / FACTORIALS[n]));
    exponent = int(steps);
    return isnan(x) ? x : fma(sum * rest, rest, rest);
}

// Returns x * 2^`exponent`. It takes two steps, because the power itself may be out of range.
NUMBER scaled(NUMBER x, int exponent)
{
    int part = exponent >> 1;
    precise NUMBER result = x * power_of_two(part) * power_of_two(exponent - part);
    return result;
}

// Returns the natural logarithm of x, which must be positive and finite.
NUMBER logarithm(NUMBER x)
{
    bool subnormal = x < power_of_two(1 - BIAS);
    x = subnormal ? x * power_of_two(64) : x;
    uint word = top_word(x);
    int exponent = int(word - top_word(NUMBER(0.70710678))) >> FIELD_SHIFT;
    NUMBER near_one = with_top_word(x, word - uint(exponent << FIELD_SHIFT));
    precise NUMBER excess = near_one - 1, ratio = excess / (near_one + 1);
    NUMBER sum = 0, steps = NUMBER(exponent - (subnormal ? 64 : 0));
    [[unroll]] for (int n = LOG_TERMS; n >= 1; n--)
        sum = (sum + 2 / NUMBER(2 * n + 1)) * (ratio * ratio);
    precise NUMBER result =
        steps * LN2_HIGH + (excess - (ratio * (excess - sum) - steps * LN2_LOW));
    return result;
}

// Returns sin(`angle` + `quarters` * pi / 2). The angle is at most pi / 4 either way.
NUMBER sine(NUMBER angle, uint quarters)
{
    NUMBER odd = 1, even = 1, square = angle * angle;
    [[unroll]] for (int n = SINE_TERMS; n >= 1; n--) {
        odd = 1 - odd * (square * (1 / NUMBER(2 * n * (2 * n + 1))));
        even = 1 - even * (square * (1 / NUMBER(2 * n * (2 * n - 1))));
    }
    NUMBER result = (quarters & 1) == 0 ? angle * odd : even;
    return (quarters & 2) == 0 ? result : -result;
}
