// The error function and its relatives.
#if MILLRACE_WIDTH == 32
// Returns erfc(x) * e^(x * x), for an x of at least 0. The polynomial is a least-squares fit of
// that times x + 2, in the variable (x - 2) / (x + 2). It is within 3e-8 until erfc underflows.
float millrace_scaled_erfc_(float x)
{
    const float fit[] = {-3.81958242e-05, -0.000513079473, -0.000726398512, 0.00302963255,
                         0.0064316626,    -0.0214993511,   -0.0364349051,   0.27947122,
                         -0.687160982,    1.02158272};
    float reciprocal = 1 / (x + 2), place = fma(reciprocal, -4.0, 1.0), sum = fit[0];
    [[unroll]] for (int i = 1; i < fit.length(); i++)
        sum = fma(sum, place, fit[i]);
    return sum * reciprocal;
}

// Near 0, 1 - erfc(x) would cancel, so the Taylor series is used there.
float millrace_erf(float x)
{
    float sum = 0;
    [[unroll]] for (int n = 8; n >= 0; n--)
        sum = 1 / float(2 * n + 1) - sum * (x * x * (1 / float(n + 1)));
    float tail = millrace_scaled_erfc_(abs(x)) * exp2(x * x * -1.44269504);
    return abs(x) < 0.875 ? x * (sum * 1.128379167) : millrace_copysign(1 - tail, x);
}

// The hardware's exp2 is one instruction. Its error grows with its argument, as that of x * x does.
float millrace_gelu(float x)
{
    float below = millrace_scaled_erfc_(abs(x) * 0.707106781) * exp2(fma(x * x, -0.721347520, -1.0));
    return millrace_product_(x, x < 0 ? below : 1 - below);
}
#endif
