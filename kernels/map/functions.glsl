// Defines the operations of a map's expression on floats. expression.c writes calls to them, as
// op_NAME.
//
// GLSL leaves many of its own functions undefined for NaN, for negative arguments or for large
// ones, so each such case is decided here.
#define op_abs abs
#define op_floor floor
#define op_ceil ceil
#define op_isnan(x) NUMBER(isnan(x))
#define op_isinf(x) NUMBER(isinf(x))
#define op_sign(x) (isnan(x) ? x : NUMBER(x > 0) - NUMBER(x < 0))
#define op_sqrt(x) (x < 0 ? NOT_A_NUMBER : x == 0 || isinf(x) ? x : sqrt(x))
#define op_rsqrt(x) op_divide(NUMBER(1), op_sqrt(x))
#define op_silu(x) op_multiply(x, op_sigmoid(x))

BINARY(op_min, isnan(a) || a < b ? a : b)
BINARY(op_max, isnan(a) || a > b ? a : b)
// C's copysign. It selects instead of masking the sign bit, because lavapipe 22 miscompiles the
// masks inside another selection.
BINARY(with_sign_of, int(top_word(b)) < 0 ? -abs(a) : abs(a))

#if defined(DTYPE_f64)
// These two are built on floor. On a CPU without AVX-512, lavapipe 22's own trunc and roundEven
// return any f64 past 2^24 unchanged, and lose the sign of a zero.
#define op_trunc(x) with_sign_of(floor(abs(x)), x)

NUMBER op_round(NUMBER x)
{
    precise NUMBER below = floor(abs(x)), fraction = abs(x) - below;
    bool is_odd = below * 0.5 != floor(below * 0.5);
    return with_sign_of(below + NUMBER(fraction > 0.5 || (fraction == 0.5 && is_odd)), x);
}
#else
#define op_trunc trunc
#define op_round roundEven
#endif

bool is_finite(NUMBER x)
{
    return !isnan(x) && !isinf(x);
}

#if defined(ROUGH_DIVISION)
// A GPU divides by multiplying with a reciprocal. That fails for the largest divisors, so those are
// scaled down first. It may also miss an exact quotient, which one step of Newton's method mends.
NUMBER op_divide(NUMBER a, NUMBER b)
{
    NUMBER shrink = abs(b) > power_of_two(BIAS - 1) ? 0.25 : 1;
    precise NUMBER top = a * shrink, bottom = b * shrink, reciprocal = 1 / bottom;
    precise NUMBER rough = top * reciprocal;
    precise NUMBER better = fma(fma(-rough, bottom, top), reciprocal, rough);
    return is_finite(better) && rough != 0 ? better : rough;
}
#else
BINARY(op_divide, a / b)
#endif

// C's fmod. It works by long division in binary, in which every step is exact.
NUMBER truncated_remainder(NUMBER a, NUMBER b)
{
    if (!is_finite(a) || isnan(b) || b == 0)
        return NOT_A_NUMBER;
    precise NUMBER rest = abs(a), part = abs(b);
    int doublings = 0;
    for (; part + part <= rest; doublings++)
        part += part;
    for (; doublings >= 0; doublings--) {
        rest = rest >= part ? rest - part : rest;
        part *= NUMBER(0.5);
    }
    return with_sign_of(rest, a);
}

NUMBER op_remainder(NUMBER a, NUMBER b)
{
    NUMBER rest = truncated_remainder(a, b);
    return rest == 0 ? with_sign_of(rest, b) : (rest < 0) != (b < 0) ? op_add(rest, b) : rest;
}

NUMBER op_floor_divide(NUMBER a, NUMBER b)
{
    NUMBER rest = truncated_remainder(a, b);
    precise NUMBER whole = op_divide(a - rest, b) - NUMBER(rest != 0 && (rest < 0) != (b < 0));
    return b == 0 ? op_divide(a, b) : floor(whole) + NUMBER(whole - floor(whole) > 0.5);
}

NUMBER op_exp(NUMBER x)
{
    int exponent;
    precise NUMBER near_one = 1 + exp_parts(x, exponent);
    return scaled(near_one, exponent);
}

NUMBER op_expm1(NUMBER x)
{
    int exponent;
    NUMBER excess = exp_parts(x, exponent);
    precise NUMBER result = scaled(excess, exponent) + (scaled(NUMBER(1), exponent) - 1);
    return exponent == 0 ? excess : abs(exponent) > 60 ? op_exp(x) - 1 : result;
}

NUMBER op_log(NUMBER x)
{
    return x < 0 ? NOT_A_NUMBER : x == 0 ? -INFINITE : is_finite(x) ? logarithm(x) : x;
}

// The second term restores what was rounded away in 1 + x.
NUMBER op_log1p(NUMBER x)
{
    precise NUMBER sum = 1 + x, lost = x - (sum - 1);
    return sum == 1 ? x : op_log(sum) + (sum > 0 && sum < 4 ? lost / sum : 0);
}

NUMBER op_tanh(NUMBER x)
{
    precise NUMBER shortfall = op_expm1(-2 * abs(x)), result = shortfall / (2 + shortfall);
    return with_sign_of(result, x);
}

NUMBER op_sigmoid(NUMBER x)
{
    NUMBER small = op_exp(-abs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

NUMBER power_by_logarithm(NUMBER x, NUMBER y)
{
    NUMBER magnitude = op_exp(op_multiply(y, op_log(abs(x)))), half_y = y * NUMBER(0.5);
    bool is_whole = y == floor(y), is_odd = is_whole && half_y != floor(half_y);
    NUMBER result = is_odd ? with_sign_of(magnitude, x) : magnitude;
    result = x < 0 && !isinf(x) && !is_whole ? NOT_A_NUMBER : result;
    return x == 1 || (x == -1 && isinf(y)) ? 1 : result;
}

// Small whole powers are computed by multiplying, which keeps 3 ** 4 exact. A negative power is the
// product's reciprocal, unless the product overflowed or underflowed: then it takes logarithms.
NUMBER op_pow(NUMBER x, NUMBER y)
{
    bool by_products = y == floor(y) && abs(y) <= 64;
    NUMBER product = y == 2 ? op_multiply(x, x) : whole_power(x, uint(by_products ? abs(y) : 0));
    bool in_range = abs(product) >= power_of_two(1 - BIAS) && !isinf(product);
    NUMBER result = y < 0 ? op_divide(NUMBER(1), product) : product;
    return by_products && (y >= 0 || in_range) ? result : power_by_logarithm(x, y);
}

#if !defined(DTYPE_f64)
// Returns erfc(x) * e^(x * x), for an x of at least 0. The polynomial is a least-squares fit of
// that times x + 2, in the variable (x - 2) / (x + 2). It is within 3e-8 until erfc underflows.
float scaled_erfc(float x)
{
    const float FIT[] = {-3.81958242e-05, -0.000513079473, -0.000726398512, 0.00302963255,
                         0.0064316626,    -0.0214993511,   -0.0364349051,   0.27947122,
                         -0.687160982,    1.02158272};
    float reciprocal = 1 / (x + 2), place = fma(reciprocal, -4.0, 1.0), sum = FIT[0];
    [[unroll]] for (int i = 1; i < FIT.length(); i++)
        sum = fma(sum, place, FIT[i]);
    return sum * reciprocal;
}

// Near 0, 1 - erfc(x) would cancel, so the Taylor series is used there.
float op_erf(float x)
{
    float sum = 0;
    [[unroll]] for (int n = 8; n >= 0; n--)
        sum = 1 / float(2 * n + 1) - sum * (x * x * (1 / float(n + 1)));
    float tail = scaled_erfc(abs(x)) * exp2(x * x * -1.44269504);
    return abs(x) < 0.875 ? x * (sum * 1.128379167) : with_sign_of(1 - tail, x);
}

// The hardware's exp2 is one instruction. Its error grows with its argument, as that of x * x does.
float op_gelu(float x)
{
    float below = scaled_erfc(abs(x) * 0.707106781) * exp2(fma(x * x, -0.721347520, -1.0));
    return op_multiply(x, x < 0 ? below : 1 - below);
}

// The bits of 2 / pi, starting 32 places before the binary point.
const uint TWO_OVER_PI[] = {0u,          0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
                            0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};

// Splits a large x into `quarters` of a turn and the remaining angle, which it returns. This is
// Payne and Hanek's reduction: it multiplies the digits of x by only those 96 bits of 2 / pi that
// decide the angle.
float reduce_large(float x, out uint quarters)
{
    uint bits = floatBitsToUint(x), place = (bits >> 23) - 120, shift = place % 32;
    uvec3 window, high, low;
    [[unroll]] for (uint i = 0; i < 3; i++)
        window[i] = TWO_OVER_PI[place / 32 + i] << shift |
                    TWO_OVER_PI[place / 32 + i + 1] >> 1 >> (31 - shift);
    umulExtended(window, uvec3(bits & 0x7fffffu | 0x800000u), high, low);
    uint second = low.y + high.z, top = low.x + high.y + uint(second < low.y);
    quarters = (top + 0x20000000u) >> 30;
    top -= quarters << 30;
    uint flip = uint(int(top) >> 31);
    float angle =
        (float(top ^ flip) + float(second ^ flip) / 4294967296.0) * (HALF_PI / 1073741824.0);
    return flip == 0 ? angle : -angle;
}

// Returns sin(x + `shift` * pi / 2), for an x of at least 0.
float shifted_sine(float x, uint shift)
{
    if (!is_finite(x))
        return NOT_A_NUMBER;
    float steps = roundEven(x * (1 / HALF_PI));
    uint quarters = uint(steps);
    // Pi / 2 is split in three. For an x of up to 200, the products of `steps` with the first two
    // are exact.
    precise float angle = x - steps * (51471.0 / 32768.0) - steps * (55970.0 / 2147483648.0) -
                          steps * 6.07710051e-11;
    if (x > 200)
        angle = reduce_large(x, quarters);
    return sine(angle, quarters + shift);
}

#define op_sin(x) op_multiply(shifted_sine(abs(x), 0u), with_sign_of(1.0, x))
#define op_cos(x) shifted_sine(abs(x), 1u)
#endif
