// pow and log10, and the logarithm and exponential of pairs that they are built on. An exponential
// turns its argument's absolute error into a relative one, so a large argument needs more digits
// than the result has.

// Returns ln(x * 2^`shift`), for a positive and finite x. The series is that of 2 atanh(ratio), of
// which only the first two terms need pairs.
MILLRACE_PAIR millrace_pair_log_(MILLRACE_PAIR x, int shift)
{
    int exponent;
    MILLRACE_REAL near_one = millrace_near_one_(x.x, exponent);
    MILLRACE_REAL steps = MILLRACE_REAL(exponent + shift);
    MILLRACE_PAIR bottom = millrace_exact_sum_(near_one, MILLRACE_REAL(1));
    precise MILLRACE_REAL top = near_one - 1, reciprocal = 1 / bottom.x, rough = top * reciprocal;
    MILLRACE_PAIR back = millrace_exact_product_(rough, bottom.x);
    precise MILLRACE_REAL missed = (top - back.x - back.y - rough * bottom.y) * reciprocal;
    MILLRACE_PAIR ratio = millrace_pair_(rough, missed);
    MILLRACE_PAIR square = millrace_pair_multiply_(ratio, ratio);
    MILLRACE_REAL tail = 0;
    [[unroll]] for (int term = MILLRACE_BY_WIDTH(5, 12); term >= 2; term--)
        tail = (tail + 2 / MILLRACE_REAL(2 * term + 1)) * square.x;
    MILLRACE_PAIR series = millrace_pair_(MILLRACE_REAL(2.0lf / 3), tail);
    series.y += MILLRACE_BY_WIDTH(-1.98682155e-08, 3.700743415417188e-17lf);
    series = millrace_pair_multiply_(
        ratio, millrace_pair_add_(MILLRACE_PAIR(2, 0), millrace_pair_multiply_(square, series)));
    precise MILLRACE_REAL high = steps * MILLRACE_LN2_HIGH;
    precise MILLRACE_REAL low = steps * MILLRACE_LN2_LOW + (x.y == 0 ? 0 : x.y / x.x);
    return millrace_pair_add_(series, millrace_exact_sum_(high, low));
}

// Returns m and sets `exponent`, such that e^x = m * 2^`exponent` and m is near 1. The exponent is
// for millrace_ldexp_: it stops growing only where no factor could bring the result into range.
MILLRACE_REAL millrace_pair_exp_(MILLRACE_PAIR x, out int exponent)
{
    MILLRACE_REAL clamped =
        clamp(x.x, MILLRACE_REAL(-2 * MILLRACE_BIAS), MILLRACE_REAL(2 * MILLRACE_BIAS));
    MILLRACE_REAL steps = roundEven(clamped * MILLRACE_LOG2_E);
    precise MILLRACE_REAL high = clamped - steps * MILLRACE_LN2_HIGH;
    precise MILLRACE_REAL low = (clamped == x.x ? x.y : 0) - steps * MILLRACE_LN2_LOW;
    MILLRACE_PAIR rest = millrace_exact_sum_(high, low);
    MILLRACE_PAIR line = millrace_pair_(MILLRACE_REAL(1), rest.x);
    precise MILLRACE_REAL curve = millrace_exp_series_(rest.x) * rest.x * rest.x;
    precise MILLRACE_REAL result = line.x + (curve + (line.y + rest.y * line.x));
    exponent = int(steps);
    return isnan(x.x) ? x.x : result;
}

// Pairs make the result exact for a power of ten.
MILLRACE_REAL millrace_log10(MILLRACE_REAL x)
{
    const MILLRACE_PAIR factor =
        MILLRACE_PAIR(MILLRACE_LOG10_E, MILLRACE_BY_WIDTH(-1.010305e-08, 1.098319650216765e-17lf));
    return millrace_log_or_limit_(
        x, millrace_pair_multiply_(millrace_pair_log_(MILLRACE_PAIR(x, 0), 0), factor).x);
}

MILLRACE_REAL millrace_power_by_logarithm_(MILLRACE_REAL x, MILLRACE_REAL y)
{
    // Past this, every power of an x other than 1 is out of range.
    MILLRACE_REAL limit = MILLRACE_TWO_TO(MILLRACE_DIGITS + 12), half_y = y * 0.5;
    MILLRACE_PAIR logarithm = millrace_pair_multiply_(
        millrace_pair_log_(MILLRACE_PAIR(abs(x), 0), 0), MILLRACE_PAIR(clamp(y, -limit, limit), 0));
    int exponent;
    MILLRACE_REAL result = millrace_pair_exp_(logarithm, exponent);
    result = millrace_scaled_(result, clamp(exponent, 4 - 2 * MILLRACE_BIAS, 2 * MILLRACE_BIAS));
    if (x == 0 || isinf(x))
        result = (x == 0) == (y < 0) ? MILLRACE_INFINITE : 0;
    bool is_whole = y == floor(y), is_odd = is_whole && half_y != floor(half_y);
    bool is_undefined = isnan(x) || isnan(y) || (x < 0 && !isinf(x) && !is_whole);
    return x == 1         ? 1
           : is_undefined ? MILLRACE_NOT_A_NUMBER
           : is_odd       ? millrace_copysign(result, x)
                          : result;
}

// Small whole powers are computed by multiplying, so a constant one costs little. A negative power
// is the product's reciprocal, unless the product overflowed or underflowed.
MILLRACE_REAL millrace_pow(MILLRACE_REAL x, MILLRACE_REAL y)
{
    bool by_products = y == floor(y) && abs(y) <= 8;
    uint count = uint(by_products ? abs(y) : 0);
    precise MILLRACE_REAL product = (count & 1) != 0 ? x : 1, square = x;
    [[unroll]] for (int bit = 1; bit < 4; bit++) {
        square *= square;
        product = (count >> bit & 1) != 0 ? product * square : product;
    }
    bool in_range = abs(product) >= MILLRACE_LEAST_NORMAL && !isinf(product);
    MILLRACE_REAL result = y < 0 ? millrace_divide(MILLRACE_REAL(1), product) : product;
    return by_products && (y >= 0 || in_range) ? result : millrace_power_by_logarithm_(x, y);
}
