// The hyperbolic functions and their inverses.

// Returns sinh(x) and cosh(x), both divided by 2^`exponent`. That is 0 until e^-|x| is too small to
// count, and from there it keeps them from overflowing.
MILLRACE_PAIR millrace_sinh_cosh_(MILLRACE_REAL x, out int exponent)
{
    MILLRACE_REAL large = millrace_pair_exp_(MILLRACE_PAIR(abs(x), 0), exponent);
    precise MILLRACE_REAL excess = millrace_expm1(abs(x)), inverse = 1 / (excess + 1);
    precise MILLRACE_PAIR small =
        MILLRACE_PAIR(excess + excess * inverse, excess + inverse + 1) * 0.5;
    MILLRACE_PAIR both = abs(x) > 20 ? MILLRACE_PAIR(large) : small;
    exponent = abs(x) > 20 ? exponent - 1 : 0;
    return MILLRACE_PAIR(millrace_copysign(both.x, x), both.y);
}

MILLRACE_REAL millrace_sinh(MILLRACE_REAL x)
{
    int exponent;
    MILLRACE_REAL part = millrace_sinh_cosh_(x, exponent).x;
    return millrace_scaled_(part, min(exponent, 2 * MILLRACE_BIAS));
}

MILLRACE_REAL millrace_cosh(MILLRACE_REAL x)
{
    int exponent;
    precise MILLRACE_REAL near_one = 1 + millrace_exp_parts_(abs(x), exponent);
    MILLRACE_REAL half_power = millrace_scaled_(near_one, exponent - 1);
    return half_power + 0.25 / half_power;
}

MILLRACE_REAL millrace_tanh(MILLRACE_REAL x)
{
    precise MILLRACE_REAL shortfall = millrace_expm1(-2 * abs(x));
    precise MILLRACE_REAL result = shortfall / (2 + shortfall);
    return millrace_copysign(result, x);
}

// For a large x, whose square might overflow, these two are ln(x) + ln(2).
MILLRACE_REAL millrace_asinh(MILLRACE_REAL x)
{
    bool is_large = abs(x) > MILLRACE_TWO_TO(MILLRACE_DIGITS);
    precise MILLRACE_REAL excess = abs(x) + (is_large ? 0 : x * x / (1 + sqrt(1 + x * x)));
    return millrace_copysign(millrace_log1p(excess) + (is_large ? MILLRACE_LN2 : 0), x);
}

MILLRACE_REAL millrace_acosh(MILLRACE_REAL x)
{
    bool is_large = x > MILLRACE_TWO_TO(MILLRACE_DIGITS);
    precise MILLRACE_REAL excess = (x - 1) + (is_large ? 0 : millrace_sqrt((x - 1) * (x + 1)));
    return x < 1 ? MILLRACE_NOT_A_NUMBER : millrace_log1p(excess) + (is_large ? MILLRACE_LN2 : 0);
}

MILLRACE_REAL millrace_atanh(MILLRACE_REAL x)
{
    precise MILLRACE_REAL excess = 2 * millrace_divide(abs(x), 1 - abs(x));
    return abs(x) > 1 ? MILLRACE_NOT_A_NUMBER : millrace_copysign(0.5 * millrace_log1p(excess), x);
}
