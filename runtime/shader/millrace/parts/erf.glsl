// The error function, its complement, and gelu.

// Returns erfc(x) * e^(x * x), for an x of at least 0. The polynomial approximates that times
// x + center, in the variable (x - center) / (x + center), until erfc underflows.
MILLRACE_REAL millrace_scaled_erfc_(MILLRACE_REAL x)
{
#if MILLRACE_WIDTH == 64
    // This interpolates at Chebyshev's nodes, and is within 2e-17.
    const double center = 3;
    const double fit[] = {
        -1.6131849000325598e-09lf, -6.384304468234438e-09lf,  2.4829562265305744e-09lf,
        4.8813017932609656e-08lf,  4.009259410305053e-08lf,   -2.3318719338409497e-07lf,
        -4.0247942021736004e-07lf, 9.995012088631186e-07lf,   2.76233565354979e-06lf,
        -4.74978324582527e-06lf,   -1.7469493531903413e-05lf, 3.0398391001005668e-05lf,
        0.00010756124911146757lf,  -0.0002767778983471239lf,  -0.000548309659577885lf,
        0.003034062007973329lf,    -0.0012124166297047625lf,  -0.026827234624950198lf,
        0.11952776128738794lf,     -0.3104672619005527lf,     0.5902283571041004lf,
        -0.8833944531698837lf,     1.0740069070883398lf};
#else
    // This is a least-squares fit, and is within 3e-8.
    const float center = 2;
    const float fit[] = {-3.81958242e-05, -0.000513079473, -0.000726398512, 0.00302963255,
                         0.0064316626,    -0.0214993511,   -0.0364349051,   0.27947122,
                         -0.687160982,    1.02158272};
#endif
    MILLRACE_REAL reciprocal = 1 / (x + center);
    MILLRACE_REAL place = fma(reciprocal, -2 * center, MILLRACE_REAL(1)), sum = fit[0];
    [[unroll]] for (int index = 1; index < fit.length(); index++)
        sum = fma(sum, place, fit[index]);
    return sum * reciprocal;
}

// Returns factor * e^(-rate * x^2), where `rate` is a power of two. The square is a pair, or its
// error would grow with x.
MILLRACE_REAL millrace_times_bell_(MILLRACE_REAL factor, MILLRACE_REAL x, MILLRACE_REAL rate)
{
    MILLRACE_REAL size = millrace_min(abs(x), MILLRACE_REAL(40));
    int exponent;
    MILLRACE_REAL near_one =
        millrace_pair_exp_(millrace_exact_product_(size, size) * -rate, exponent);
    return millrace_scaled_(factor * near_one, max(exponent, 4 - 2 * MILLRACE_BIAS));
}

// Near 0, 1 - erfc(x) would cancel, so the Taylor series is used there.
MILLRACE_REAL millrace_erf(MILLRACE_REAL x)
{
    MILLRACE_REAL sum = 0;
    [[unroll]] for (int term = MILLRACE_BY_WIDTH(8, 17); term >= 0; term--)
        sum = 1 / MILLRACE_REAL(2 * term + 1) - sum * (x * x * (1 / MILLRACE_REAL(term + 1)));
    MILLRACE_REAL tail = millrace_scaled_erfc_(abs(x)) *
                         MILLRACE_BY_WIDTH(exp2(x * x * -1.44269504), millrace_exp(-x * x));
    return abs(x) < 0.875 ? x * (sum * MILLRACE_REAL(1.1283791670955126lf))
                          : millrace_copysign(1 - tail, x);
}

MILLRACE_REAL millrace_erfc(MILLRACE_REAL x)
{
    MILLRACE_REAL tail = millrace_times_bell_(millrace_scaled_erfc_(abs(x)), x, MILLRACE_REAL(1));
    return x == 0 ? 1 : x < 0 ? 2 - tail : tail;
}

MILLRACE_REAL millrace_gelu(MILLRACE_REAL x)
{
    MILLRACE_REAL below = millrace_scaled_erfc_(abs(x) * MILLRACE_REAL(0.7071067811865476lf));
#if MILLRACE_WIDTH == 64
    below = millrace_times_bell_(below * 0.5, x, 0.5lf);
#else
    // The hardware's exp2 is one instruction. Its error grows with its argument, as x * x's does.
    below *= exp2(fma(x * x, -0.721347520, -1.0));
#endif
    return millrace_product_(x, x < 0 ? below : 1 - below);
}
