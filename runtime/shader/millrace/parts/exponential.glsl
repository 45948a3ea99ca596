// Exponentials and logarithms, from their power series. GLSL's own functions take no doubles, and
// near their zeros they promise only an absolute error bound.

// Returns (e^x - 1 - x) / x^2, for an x of at most ln(2) / 2 either way.
MILLRACE_REAL millrace_exp_series_(MILLRACE_REAL x)
{
    const MILLRACE_REAL factorials[] = {
        1,    1,     2,      6,       24,       120,       720,
        5040, 40320, 362880, 3628800, 39916800, 479001600, MILLRACE_REAL(6227020800.0lf)};
    const int terms = MILLRACE_BY_WIDTH(7, 13);
    MILLRACE_REAL sum = 1 / factorials[terms];
    [[unroll]] for (int term = terms - 1; term >= 2; term--)
        sum = fma(sum, x, 1 / factorials[term]);
    return sum;
}

// Returns r and sets `exponent`, such that e^x = (1 + r) * 2^`exponent`.
MILLRACE_REAL millrace_exp_parts_(MILLRACE_REAL x, out int exponent)
{
    MILLRACE_REAL clamped = clamp(x, MILLRACE_REAL(-MILLRACE_BIAS), MILLRACE_REAL(MILLRACE_BIAS));
    MILLRACE_REAL steps = roundEven(clamped * MILLRACE_LOG2_E);
    precise MILLRACE_REAL rest = (clamped - steps * MILLRACE_LN2_HIGH) - steps * MILLRACE_LN2_LOW;
    exponent = int(steps);
    return isnan(x) ? x : fma(millrace_exp_series_(rest) * rest, rest, rest);
}

MILLRACE_REAL millrace_exp(MILLRACE_REAL x)
{
    int exponent;
    precise MILLRACE_REAL near_one = 1 + millrace_exp_parts_(x, exponent);
    return millrace_scaled_(near_one, exponent);
}

MILLRACE_REAL millrace_exp2(MILLRACE_REAL x)
{
    MILLRACE_REAL clamped =
        clamp(x, MILLRACE_REAL(2 - 2 * MILLRACE_BIAS), MILLRACE_REAL(2 * MILLRACE_BIAS));
    MILLRACE_REAL steps = roundEven(clamped);
    precise MILLRACE_REAL rest = (clamped - steps) * MILLRACE_LN2;
    precise MILLRACE_REAL near_one = 1 + fma(millrace_exp_series_(rest) * rest, rest, rest);
    return isnan(x) ? x : millrace_scaled_(near_one, int(steps));
}

MILLRACE_REAL millrace_expm1(MILLRACE_REAL x)
{
    int exponent;
    MILLRACE_REAL excess = millrace_exp_parts_(x, exponent);
    precise MILLRACE_REAL near =
        millrace_scaled_(excess, exponent) + (millrace_scaled_(MILLRACE_REAL(1), exponent) - 1);
    precise MILLRACE_REAL near_one = 1 + excess, far = millrace_scaled_(near_one, exponent) - 1;
    return x == 0 ? x : exponent == 0 ? excess : abs(exponent) > 60 ? far : near;
}

// Returns m and sets `exponent`, such that x = m * 2^`exponent` and m is within a factor of sqrt(2)
// of 1. x is positive and finite.
MILLRACE_REAL millrace_near_one_(MILLRACE_REAL x, out int exponent)
{
    bool subnormal = x < MILLRACE_LEAST_NORMAL;
    x = subnormal ? x * MILLRACE_TWO_TO(64) : x;
    uint word = MILLRACE_TOP_WORD(x);
    int shift = int(word - MILLRACE_TOP_WORD(MILLRACE_REAL(0.70710678))) >> MILLRACE_FIELD_SHIFT;
    exponent = shift - (subnormal ? 64 : 0);
    return MILLRACE_WITH_TOP_WORD(x, word - uint(shift << MILLRACE_FIELD_SHIFT));
}

// Returns x - 1 - ln(x), for an x from millrace_near_one_. The series is that of 2 atanh(ratio).
MILLRACE_REAL millrace_log_shortfall_(MILLRACE_REAL x)
{
    precise MILLRACE_REAL excess = x - 1, ratio = excess / (x + 1), sum = 0;
    [[unroll]] for (int term = MILLRACE_BY_WIDTH(4, 11); term >= 1; term--)
        sum = (sum + 2 / MILLRACE_REAL(2 * term + 1)) * (ratio * ratio);
    precise MILLRACE_REAL result = ratio * (excess - sum);
    return result;
}

// Returns the natural logarithm of x, which must be positive and finite.
MILLRACE_REAL millrace_logarithm_(MILLRACE_REAL x)
{
    int exponent;
    MILLRACE_REAL near_one = millrace_near_one_(x, exponent), steps = MILLRACE_REAL(exponent);
    precise MILLRACE_REAL low =
        (near_one - 1) - (millrace_log_shortfall_(near_one) - steps * MILLRACE_LN2_LOW);
    precise MILLRACE_REAL result = steps * MILLRACE_LN2_HIGH + low;
    return result;
}

// Returns `usual` if x is positive and finite, and otherwise x's logarithm to any base.
MILLRACE_REAL millrace_log_or_limit_(MILLRACE_REAL x, MILLRACE_REAL usual)
{
    return x < 0                  ? MILLRACE_NOT_A_NUMBER
           : x == 0               ? -MILLRACE_INFINITE
           : millrace_isfinite(x) ? usual
                                  : x;
}

MILLRACE_REAL millrace_log(MILLRACE_REAL x)
{
    return millrace_log_or_limit_(x, millrace_logarithm_(x));
}

MILLRACE_REAL millrace_log2(MILLRACE_REAL x)
{
    int exponent;
    MILLRACE_REAL near_one = millrace_near_one_(x, exponent);
    precise MILLRACE_REAL fraction =
        ((near_one - 1) - millrace_log_shortfall_(near_one)) * MILLRACE_LOG2_E;
    return millrace_log_or_limit_(x, MILLRACE_REAL(exponent) + fraction);
}

// The second term restores what was rounded away in 1 + x.
MILLRACE_REAL millrace_log1p(MILLRACE_REAL x)
{
    precise MILLRACE_REAL sum = 1 + x, lost = x - (sum - 1);
    return sum == 1 ? x : millrace_log(sum) + (sum > 0 && sum < 4 ? lost / sum : 0);
}

// The gap is a pair, because the exponential would magnify its rounding error. Equal arguments are
// a case of their own, because two infinities have no difference.
MILLRACE_REAL millrace_logaddexp(MILLRACE_REAL x, MILLRACE_REAL y)
{
    MILLRACE_PAIR gap = millrace_exact_sum_(millrace_min(x, y), -millrace_max(x, y));
    MILLRACE_REAL ratio = millrace_exp(gap.x);
    ratio = x == y ? 1 : ratio == 0 ? 0 : fma(ratio, gap.y, ratio);
    precise MILLRACE_REAL result = millrace_max(x, y) + millrace_log1p(ratio);
    return result;
}

MILLRACE_REAL millrace_sigmoid(MILLRACE_REAL x)
{
    MILLRACE_REAL small = millrace_exp(-abs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

MILLRACE_REAL millrace_silu(MILLRACE_REAL x) { return millrace_product_(x, millrace_sigmoid(x)); }
