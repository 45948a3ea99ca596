// The gamma function and its logarithm. Both come from Stirling's series, which is summed in pairs
// so that neither its cancellations nor its exponential cost digits.

// Returns sin(pi * x), for an x of at least 0.
MILLRACE_REAL millrace_sin_pi_(MILLRACE_REAL x)
{
    precise MILLRACE_REAL turn = x - 2 * floor(x * 0.5), quarters = floor(2 * turn + 0.5);
    precise MILLRACE_REAL angle = (2 * turn - quarters) * MILLRACE_HALF_PI;
    return millrace_sine_(angle, uint(quarters));
}

// Returns ln |gamma(x)|, for an x that is no pole, and is neither tiny nor huge.
MILLRACE_PAIR millrace_pair_lgamma_(MILLRACE_REAL x)
{
    // The series needs a large argument, so gamma(z) = gamma(z + 1) / z moves it up. A negative x
    // is reflected: gamma(x) = -pi / (sin(pi |x|) gamma(1 + |x|)).
    MILLRACE_PAIR product = MILLRACE_PAIR(1, 0);
    MILLRACE_PAIR z = millrace_exact_sum_(abs(x), MILLRACE_REAL(x < 0));
    while (z.x < MILLRACE_BY_WIDTH(6, 10)) {
        product = millrace_pair_multiply_(product, z);
        z = millrace_pair_add_(z, MILLRACE_PAIR(1, 0));
    }
    // These are B(2n) / (2n (2n - 1)), of the Bernoulli numbers B.
    const MILLRACE_REAL tops[] = {1, -1, 1, -1, 1, -691, 1, -3617, 43867};
    const MILLRACE_REAL bottoms[] = {12, 360, 1260, 1680, 1188, 360360, 156, 122400, 244188};
    MILLRACE_REAL reciprocal = 1 / z.x, sum = 0;
    [[unroll]] for (int term = MILLRACE_BY_WIDTH(3, 8); term >= 0; term--)
        sum = fma(sum, reciprocal * reciprocal, tops[term] / bottoms[term]);
    const MILLRACE_PAIR half_log_two_pi = MILLRACE_BY_WIDTH(
        vec2(0.918938518, 1.56341766e-08), dvec2(0.9189385332046728lf, -3.8782941580672e-17lf));
    MILLRACE_PAIR total = millrace_pair_multiply_(millrace_pair_add_(z, MILLRACE_PAIR(-0.5, 0)),
                                                  millrace_pair_log_(z, 0));
    total = millrace_pair_add_(total, -z);
    total = millrace_pair_add_(total, half_log_two_pi);
    total = millrace_pair_add_(total, MILLRACE_PAIR(sum * reciprocal, 0));
    if (x < 0) {
        MILLRACE_REAL sine = abs(millrace_sin_pi_(-x));
        product = MILLRACE_PAIR(millrace_divide(product.x * (2 * MILLRACE_HALF_PI), sine), 0);
    }
    total = millrace_pair_add_(total, -millrace_pair_log_(product, 0));
    return x < 0 ? -total : total;
}

// Returns lgamma(2 + x) for an x of at most 1 / 16 either way. The coefficient of x is 1 minus
// Euler's constant, and that of (-x)^n is (zeta(n) - 1) / n.
MILLRACE_REAL millrace_lgamma_near_two_(MILLRACE_REAL x)
{
    const MILLRACE_REAL series[] = {
        MILLRACE_REAL(0.42278433509846713lf),     MILLRACE_REAL(0.3224670334241132lf),
        MILLRACE_REAL(-0.0673523010531981lf),     MILLRACE_REAL(0.020580808427784546lf),
        MILLRACE_REAL(-0.007385551028673986lf),   MILLRACE_REAL(0.0028905103307415234lf),
        MILLRACE_REAL(-0.001192753911703261lf),   MILLRACE_REAL(0.0005096695247430425lf),
        MILLRACE_REAL(-0.00022315475845357939lf), MILLRACE_REAL(9.945751278180853e-05lf),
        MILLRACE_REAL(-4.492623673813314e-05lf)};
    MILLRACE_REAL sum = 0;
    [[unroll]] for (int term = MILLRACE_BY_WIDTH(4, 10); term >= 0; term--)
        sum = fma(sum, x, series[term]);
    return sum * x;
}

MILLRACE_REAL millrace_lgamma(MILLRACE_REAL x)
{
    if (isnan(x))
        return x;
    if (isinf(x) || (x <= 0 && x == floor(x)))
        return MILLRACE_INFINITE;
    if (abs(x) < MILLRACE_TWO_TO(-MILLRACE_DIGITS) || x > MILLRACE_TWO_TO(MILLRACE_DIGITS)) {
        MILLRACE_REAL logarithm = millrace_logarithm_(abs(x));
        return x > 1 ? x * (logarithm - 1) : -logarithm;
    }
    // The result is 0 at 1 and at 2, so near them even pairs have too few digits.
    precise MILLRACE_REAL offset = x < 1.5 ? x - 1 : x - 2;
    if (abs(offset) <= 0.0625)
        return millrace_lgamma_near_two_(offset) - (x < 1.5 ? millrace_log1p(offset) : 0);
    return millrace_pair_lgamma_(x).x;
}

MILLRACE_REAL millrace_tgamma(MILLRACE_REAL x)
{
    if (isnan(x) || (x < 0 && x == floor(x)))
        return MILLRACE_NOT_A_NUMBER;
    if (abs(x) < MILLRACE_TWO_TO(-MILLRACE_DIGITS))
        return millrace_divide(MILLRACE_REAL(1), x);
    int exponent;
    MILLRACE_REAL near_one =
        millrace_pair_exp_(millrace_pair_lgamma_(min(x, MILLRACE_REAL(200))), exponent);
    bool is_negative = x < 0 && floor(x) * 0.5 != floor(x * 0.5);
    return millrace_ldexp_(is_negative ? -near_one : near_one, exponent);
}
