// The inverses of the complex trigonometric and hyperbolic functions. The sign of a zero chooses
// the side of a branch cut.

// Returns the magnitudes of the real part of sqrt(1 - z^2), and of the imaginary part of asin(z).
// These are Kahan's formulas, in whose products of square roots nothing cancels. For a large z,
// asin(z) is a logarithm of 2 z.
MILLRACE_PAIR millrace_arcsine_parts_(MILLRACE_PAIR z)
{
    MILLRACE_PAIR size = abs(z);
    bool is_large =
        size.x > MILLRACE_TWO_TO(MILLRACE_DIGITS) || size.y > MILLRACE_TWO_TO(MILLRACE_DIGITS);
    MILLRACE_PAIR below = millrace_csqrt(MILLRACE_PAIR(1 - size.x, size.y));
    MILLRACE_PAIR above = millrace_csqrt(MILLRACE_PAIR(1 + size.x, size.y));
    precise MILLRACE_REAL side = below.x * above.x + below.y * above.y;
    precise MILLRACE_REAL height =
        is_large ? millrace_cabs(size * 0.5) : below.x * above.y + below.y * above.x;
    height = millrace_asinh(height) + (is_large ? MILLRACE_LN2 : 0);
    // On the imaginary axis the side is positive, even if its size is not known.
    return MILLRACE_PAIR(z.x == 0 ? 1 : is_large ? size.y : side, height);
}

MILLRACE_PAIR millrace_casin(MILLRACE_PAIR z)
{
    MILLRACE_PAIR parts = millrace_arcsine_parts_(z);
    return MILLRACE_PAIR(millrace_atan2(z.x, parts.x), millrace_copysign(parts.y, z.y));
}

MILLRACE_PAIR millrace_cacos(MILLRACE_PAIR z)
{
    MILLRACE_PAIR parts = millrace_arcsine_parts_(z);
    return MILLRACE_PAIR(millrace_atan2(parts.x, z.x), millrace_copysign(parts.y, -z.y));
}

MILLRACE_PAIR millrace_casinh(MILLRACE_PAIR z) { return millrace_casin(z.yx).yx; }

MILLRACE_PAIR millrace_cacosh(MILLRACE_PAIR z)
{
    MILLRACE_PAIR angle = millrace_cacos(z);
    return MILLRACE_PAIR(abs(angle.y), millrace_copysign(angle.x, z.y));
}

// This is (ln(1 + z) - ln(1 - z)) / 2 in the first quadrant, with each part as one function's
// value.
MILLRACE_PAIR millrace_catanh(MILLRACE_PAIR z)
{
    MILLRACE_REAL x = abs(z.x), y = abs(z.y), across, up;
    if (x > MILLRACE_TWO_TO(MILLRACE_DIGITS) || y > MILLRACE_TWO_TO(MILLRACE_DIGITS)) {
        MILLRACE_REAL half_size = millrace_cabs(z * 0.5);
        across =
            isinf(half_size) ? 0 : 0.25 * millrace_divide(millrace_divide(x, half_size), half_size);
        up = isnan(y) || isnan(half_size) ? MILLRACE_NOT_A_NUMBER : MILLRACE_HALF_PI;
    } else {
        precise MILLRACE_REAL distance_squared = (1 - x) * (1 - x) + y * y;
        precise MILLRACE_REAL run = (1 - x) * (1 + x) - y * y;
        // Beside the pole, the square of the distance may underflow.
        bool is_at_pole = x == 1 && y < MILLRACE_TWO_TO(-MILLRACE_DIGITS);
        across = is_at_pole ? 0.5 * (MILLRACE_LN2 - millrace_log(y))
                            : 0.25 * millrace_log1p(millrace_divide(4 * x, distance_squared));
        up = 0.5 * millrace_atan2(2 * y, run);
    }
    return MILLRACE_PAIR(millrace_copysign(x == 0 ? 0 : across, z.x), millrace_copysign(up, z.y));
}

MILLRACE_PAIR millrace_catan(MILLRACE_PAIR z) { return millrace_catanh(z.yx).yx; }
