// Exponentials, logarithms and powers, from their power series. GLSL's own functions take no
// doubles, and near their zeros they promise only an absolute error bound.

// Returns r and sets `exponent`, such that e^x = (1 + r) * 2^`exponent`.
MILLRACE_REAL millrace_exp_parts_(MILLRACE_REAL x, out int exponent)
{
    const MILLRACE_REAL factorials[] = {1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800,
                            39916800, 479001600, MILLRACE_REAL(6227020800.0lf)};
    const int terms = MILLRACE_BY_WIDTH(7, 13);
    MILLRACE_REAL clamped = clamp(x, MILLRACE_REAL(-MILLRACE_BIAS), MILLRACE_REAL(MILLRACE_BIAS));
    MILLRACE_REAL steps = roundEven(clamped * MILLRACE_LOG2_E);
    precise MILLRACE_REAL rest = (clamped - steps * MILLRACE_LN2_HIGH) - steps * MILLRACE_LN2_LOW;
    MILLRACE_REAL sum = 1 / factorials[terms];
    [[unroll]] for (int n = terms - 1; n >= 2; n--)
        sum = fma(sum, rest, 1 / factorials[n]);
    exponent = int(steps);
    return isnan(x) ? x : fma(sum * rest, rest, rest);
}

MILLRACE_REAL millrace_exp(MILLRACE_REAL x)
{
    int exponent;
    precise MILLRACE_REAL near_one = 1 + millrace_exp_parts_(x, exponent);
    return millrace_scaled_(near_one, exponent);
}

MILLRACE_REAL millrace_expm1(MILLRACE_REAL x)
{
    int exponent;
    MILLRACE_REAL excess = millrace_exp_parts_(x, exponent);
    precise MILLRACE_REAL result = millrace_scaled_(excess, exponent) + (millrace_scaled_(MILLRACE_REAL(1), exponent) - 1);
    return exponent == 0 ? excess : abs(exponent) > 60 ? millrace_exp(x) - 1 : result;
}

// Returns the natural logarithm of x, which must be positive and finite.
MILLRACE_REAL millrace_logarithm_(MILLRACE_REAL x)
{
    bool subnormal = x < MILLRACE_LEAST_NORMAL;
    x = subnormal ? x * MILLRACE_TWO_TO(64) : x;
    uint word = MILLRACE_TOP_WORD(x);
    int exponent = int(word - MILLRACE_TOP_WORD(MILLRACE_REAL(0.70710678))) >> MILLRACE_FIELD_SHIFT;
    MILLRACE_REAL near_one = MILLRACE_WITH_TOP_WORD(x, word - uint(exponent << MILLRACE_FIELD_SHIFT));
    precise MILLRACE_REAL excess = near_one - 1, ratio = excess / (near_one + 1);
    MILLRACE_REAL sum = 0, steps = MILLRACE_REAL(exponent - (subnormal ? 64 : 0));
    [[unroll]] for (int n = MILLRACE_BY_WIDTH(4, 11); n >= 1; n--)
        sum = (sum + 2 / MILLRACE_REAL(2 * n + 1)) * (ratio * ratio);
    precise MILLRACE_REAL result = steps * MILLRACE_LN2_HIGH + (excess - (ratio * (excess - sum) - steps * MILLRACE_LN2_LOW));
    return result;
}

MILLRACE_REAL millrace_log(MILLRACE_REAL x)
{
    return x < 0 ? MILLRACE_NOT_A_NUMBER : x == 0 ? -MILLRACE_INFINITE : millrace_isfinite(x) ? millrace_logarithm_(x) : x;
}

// The second term restores what was rounded away in 1 + x.
MILLRACE_REAL millrace_log1p(MILLRACE_REAL x)
{
    precise MILLRACE_REAL sum = 1 + x, lost = x - (sum - 1);
    return sum == 1 ? x : millrace_log(sum) + (sum > 0 && sum < 4 ? lost / sum : 0);
}

MILLRACE_REAL millrace_tanh(MILLRACE_REAL x)
{
    precise MILLRACE_REAL shortfall = millrace_expm1(-2 * abs(x)), result = shortfall / (2 + shortfall);
    return millrace_copysign(result, x);
}

MILLRACE_REAL millrace_sigmoid(MILLRACE_REAL x)
{
    MILLRACE_REAL small = millrace_exp(-abs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

MILLRACE_REAL millrace_silu(MILLRACE_REAL x) { return millrace_product_(x, millrace_sigmoid(x)); }

MILLRACE_REAL millrace_power_by_logarithm_(MILLRACE_REAL x, MILLRACE_REAL y)
{
    MILLRACE_REAL magnitude = millrace_exp(millrace_product_(y, millrace_log(abs(x)))), half_y = y * 0.5;
    bool is_whole = y == floor(y), is_odd = is_whole && half_y != floor(half_y);
    MILLRACE_REAL result = is_odd ? millrace_copysign(magnitude, x) : magnitude;
    result = x < 0 && !isinf(x) && !is_whole ? MILLRACE_NOT_A_NUMBER : result;
    return x == 1 || (x == -1 && isinf(y)) ? 1 : result;
}

// Raises to a whole power by repeated squaring.
MILLRACE_REAL millrace_whole_power_(MILLRACE_REAL base, uint exponent)
{
    precise MILLRACE_REAL result = 1;
    for (; exponent != 0; exponent >>= 1) {
        result = (exponent & 1) != 0 ? result * base : result;
        base *= base;
    }
    return result;
}

// Small whole powers are computed by multiplying, which keeps 3 ** 4 exact. A negative power is the
// product's reciprocal, unless the product overflowed or underflowed: then it takes logarithms.
MILLRACE_REAL millrace_pow(MILLRACE_REAL x, MILLRACE_REAL y)
{
    bool by_products = y == floor(y) && abs(y) <= 64;
    MILLRACE_REAL product = y == 2 ? millrace_product_(x, x) : millrace_whole_power_(x, uint(by_products ? abs(y) : 0));
    bool in_range = abs(product) >= MILLRACE_LEAST_NORMAL && !isinf(product);
    MILLRACE_REAL result = y < 0 ? millrace_divide(MILLRACE_REAL(1), product) : product;
    return by_products && (y >= 0 || in_range) ? result : millrace_power_by_logarithm_(x, y);
}
