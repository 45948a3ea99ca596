// Complex exponentials, logarithms and powers, and the functions that are sums of exponentials.
MILLRACE_REAL millrace_carg(MILLRACE_PAIR z) { return millrace_atan2(z.y, z.x); }

// Returns size * 2^`exponent` * direction. The power comes last, so that a small direction can keep
// the result finite. If either factor is 0, so is the result, even if the other is NaN.
MILLRACE_REAL millrace_component_(MILLRACE_REAL size, int exponent, MILLRACE_REAL direction)
{
    // A NaN's sign bit means nothing, so it must not choose the sign of the zero.
    if (size == 0 || direction == 0)
        return millrace_flip_sign_(millrace_copysign(MILLRACE_REAL(0), isnan(size) ? 1 : size),
                                   isnan(direction) ? 1 : direction);
    // The product is made large, so that a subnormal factor loses no digits in it.
    return millrace_ldexp_(millrace_product_(size * MILLRACE_TWO_TO(64), direction), exponent - 64);
}

// Returns the components of e^z, sinh(z) or cosh(z), from the factors that depend on z's real part.
MILLRACE_PAIR millrace_turned_(MILLRACE_PAIR sizes, int exponent, MILLRACE_PAIR z)
{
    MILLRACE_PAIR direction = millrace_cos_sin_(z.y);
    if (isinf(z.x) && !millrace_isfinite(z.y))
        return exponent < 0 ? MILLRACE_PAIR(0, millrace_copysign(MILLRACE_REAL(0), z.y))
                            : MILLRACE_PAIR(MILLRACE_INFINITE, MILLRACE_NOT_A_NUMBER);
    return MILLRACE_PAIR(millrace_component_(sizes.x, exponent, direction.x),
                         millrace_component_(sizes.y, exponent, direction.y));
}

MILLRACE_PAIR millrace_cexp(MILLRACE_PAIR z)
{
    int exponent;
    MILLRACE_REAL near_one = millrace_pair_exp_(MILLRACE_PAIR(z.x, 0), exponent);
    return millrace_turned_(MILLRACE_PAIR(near_one), exponent, z);
}

// Where e^x is near 1, the real part is (e^x - 1) cos(y) - (1 - cos(y)).
MILLRACE_PAIR millrace_cexpm1(MILLRACE_PAIR z)
{
    MILLRACE_PAIR power = millrace_cexp(z), direction = millrace_cos_sin_(z.y);
    precise MILLRACE_REAL versine =
        direction.x > 0 ? direction.y * direction.y / (1 + direction.x) : 1 - direction.x;
    precise MILLRACE_REAL near = (z.x == 0 ? 0 : millrace_expm1(z.x)) * direction.x - versine;
    return MILLRACE_PAIR(abs(z.x) < 1 ? near : power.x - 1, power.y);
}

MILLRACE_PAIR millrace_csinh(MILLRACE_PAIR z)
{
    int exponent;
    MILLRACE_PAIR sizes = millrace_sinh_cosh_(z.x, exponent);
    return millrace_turned_(sizes, exponent, z);
}

MILLRACE_PAIR millrace_ccosh(MILLRACE_PAIR z)
{
    int exponent;
    MILLRACE_PAIR sizes = millrace_sinh_cosh_(z.x, exponent);
    return millrace_turned_(sizes.yx, exponent, z);
}

// This is (sinh(x) cosh(x) + i sin(y) cos(y)) / (sinh(x)^2 + cos(y)^2), in which nothing cancels.
MILLRACE_PAIR millrace_ctanh(MILLRACE_PAIR z)
{
    if (isinf(z.x))
        return MILLRACE_PAIR(millrace_copysign(MILLRACE_REAL(1), z.x),
                             millrace_copysign(MILLRACE_REAL(0), z.y));
    int exponent;
    MILLRACE_PAIR sizes = millrace_sinh_cosh_(z.x, exponent), direction = millrace_cos_sin_(z.y);
    precise MILLRACE_REAL divisor =
        sizes.x * sizes.x + (exponent == 0 ? direction.x * direction.x : 0);
    precise MILLRACE_REAL across = millrace_divide(sizes.x * sizes.y, divisor);
    precise MILLRACE_REAL up =
        millrace_ldexp_(millrace_divide(direction.x * direction.y, divisor), -2 * exponent);
    across = !millrace_isfinite(z.y) ? MILLRACE_NOT_A_NUMBER
             : exponent == 0         ? across
                                     : millrace_copysign(MILLRACE_REAL(1), z.x);
    return MILLRACE_PAIR(z.x == 0 ? z.x : across, z.y == 0 ? z.y : up);
}

MILLRACE_PAIR millrace_times_i_(MILLRACE_PAIR z) { return MILLRACE_PAIR(-z.y, z.x); }

MILLRACE_PAIR millrace_csin(MILLRACE_PAIR z)
{
    return -millrace_times_i_(millrace_csinh(millrace_times_i_(z)));
}
MILLRACE_PAIR millrace_ccos(MILLRACE_PAIR z) { return millrace_ccosh(millrace_times_i_(z)); }
MILLRACE_PAIR millrace_ctan(MILLRACE_PAIR z)
{
    return -millrace_times_i_(millrace_ctanh(millrace_times_i_(z)));
}

// The square of |z| is a pair, so the real part keeps its digits near the unit circle.
MILLRACE_PAIR millrace_clog(MILLRACE_PAIR z)
{
    int exponent = millrace_common_exponent_(z);
    precise MILLRACE_PAIR sides = z * MILLRACE_TWO_TO(-exponent);
    MILLRACE_PAIR square = millrace_pair_add_(millrace_exact_product_(sides.x, sides.x),
                                              millrace_exact_product_(sides.y, sides.y));
    MILLRACE_REAL size = isinf(z.x) || isinf(z.y) ? MILLRACE_INFINITE : square.x;
    return MILLRACE_PAIR(
        millrace_log_or_limit_(size, 0.5 * millrace_pair_log_(square, 2 * exponent).x),
        millrace_carg(z));
}

MILLRACE_PAIR millrace_clog2(MILLRACE_PAIR z) { return millrace_clog(z) * MILLRACE_LOG2_E; }
MILLRACE_PAIR millrace_clog10(MILLRACE_PAIR z) { return millrace_clog(z) * MILLRACE_LOG10_E; }

MILLRACE_PAIR millrace_clog1p(MILLRACE_PAIR z)
{
    precise MILLRACE_REAL sum = 1 + z.x, excess = z.x * (2 + z.x) + z.y * z.y;
    MILLRACE_PAIR result = millrace_clog(MILLRACE_PAIR(sum, z.y));
    return abs(z.x) < 0.5 && abs(z.y) < 1 ? MILLRACE_PAIR(0.5 * millrace_log1p(excess), result.y)
                                          : result;
}

// Small whole powers are computed by multiplying, which keeps (1 + i)^2 exact. A result that left
// the normal range on the way is computed again, from the logarithm.
MILLRACE_PAIR millrace_cpow(MILLRACE_PAIR z, MILLRACE_PAIR w)
{
    if (w.x == 0 && w.y == 0)
        return MILLRACE_PAIR(1, 0);
    if (z.x == 0 && z.y == 0)
        return MILLRACE_PAIR(w.x > 0 ? 0 : MILLRACE_NOT_A_NUMBER);
    if (w.y == 0 && w.x == floor(w.x) && abs(w.x) <= 64) {
        uint count = uint(abs(w.x));
        MILLRACE_PAIR product = z;
        for (int bit = findMSB(count) - 1; bit >= 0; bit--) {
            product = millrace_cmultiply(product, product);
            product = (count >> bit & 1) != 0 ? millrace_cmultiply(product, z) : product;
        }
        if (millrace_isfinite(product.x) && millrace_isfinite(product.y) &&
            millrace_safe_shift_(product) <= 0)
            return w.x < 0 ? millrace_cdivide(MILLRACE_PAIR(1, 0), product) : product;
    }
    MILLRACE_PAIR logarithm = millrace_clog(z);
    return millrace_cexp(w.y == 0 ? logarithm * w.x : millrace_cmultiply(logarithm, w));
}
