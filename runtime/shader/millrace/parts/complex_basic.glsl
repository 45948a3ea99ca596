// Products, quotients, magnitudes and square roots of complex numbers.
MILLRACE_REAL millrace_cabs(MILLRACE_PAIR z) { return millrace_hypot(z.x, z.y); }

MILLRACE_PAIR millrace_cmultiply(MILLRACE_PAIR z, MILLRACE_PAIR w)
{
    precise MILLRACE_PAIR result = MILLRACE_PAIR(z.x * w.x + -(z.y * w.y), z.x * w.y + z.y * w.x);
    return result;
}

// Returns the exponent of a power of two that moves z away from overflow and from underflow.
int millrace_safe_shift_(MILLRACE_PAIR z)
{
    int exponent = millrace_common_exponent_(z);
    return exponent > MILLRACE_BIAS - 3                 ? -2
           : exponent < MILLRACE_DIGITS - MILLRACE_BIAS ? 2 * MILLRACE_DIGITS
                                                        : 0;
}

// This is Smith's method, which divides by the larger component of w first.
MILLRACE_PAIR millrace_cdivide(MILLRACE_PAIR z, MILLRACE_PAIR w)
{
    int z_shift = millrace_safe_shift_(z), w_shift = millrace_safe_shift_(w);
    precise MILLRACE_PAIR top = z * MILLRACE_TWO_TO(z_shift), bottom = w * MILLRACE_TWO_TO(w_shift);
    if (abs(w.x) < abs(w.y)) {
        top = MILLRACE_PAIR(top.y, -top.x);
        bottom = MILLRACE_PAIR(bottom.y, -bottom.x);
    }
    precise MILLRACE_REAL ratio = millrace_divide(bottom.y, bottom.x);
    precise MILLRACE_REAL divisor = bottom.x + bottom.y * ratio;
    precise MILLRACE_PAIR turned = MILLRACE_PAIR(top.x + top.y * ratio, top.y + -(top.x * ratio));
    precise MILLRACE_PAIR result =
        MILLRACE_PAIR(millrace_divide(turned.x, divisor), millrace_divide(turned.y, divisor));
    result =
        w.x == 0 && w.y == 0 ? z * MILLRACE_INFINITE : result * MILLRACE_TWO_TO(w_shift - z_shift);
    return result;
}

// One infinite component gives the direction of its axis.
MILLRACE_PAIR millrace_csign(MILLRACE_PAIR z)
{
    if (isnan(z.x) || isnan(z.y) || (isinf(z.x) && isinf(z.y)))
        return MILLRACE_PAIR(MILLRACE_NOT_A_NUMBER);
    if (isinf(z.x) || isinf(z.y))
        return MILLRACE_PAIR(millrace_copysign(MILLRACE_REAL(isinf(z.x)), z.x),
                             millrace_copysign(MILLRACE_REAL(isinf(z.y)), z.y));
    precise MILLRACE_PAIR moved = z * MILLRACE_TWO_TO(millrace_safe_shift_(z));
    MILLRACE_REAL size = millrace_cabs(moved);
    return size == 0
               ? MILLRACE_PAIR(0)
               : MILLRACE_PAIR(millrace_divide(moved.x, size), millrace_divide(moved.y, size));
}

// The larger component is a sum that cannot cancel, and the smaller one follows from it.
MILLRACE_PAIR millrace_csqrt(MILLRACE_PAIR z)
{
    int shift = millrace_safe_shift_(z);
    precise MILLRACE_PAIR moved = abs(z) * MILLRACE_TWO_TO(shift);
    precise MILLRACE_REAL large =
        millrace_sqrt((moved.x + millrace_cabs(moved)) * 0.5) * MILLRACE_TWO_TO(-shift / 2);
    MILLRACE_REAL small = large == 0 ? 0 : millrace_divide(abs(z.y), 2 * large);
    if (isinf(z.y))
        return MILLRACE_PAIR(MILLRACE_INFINITE, z.y);
    return z.x < 0 ? MILLRACE_PAIR(small, millrace_copysign(large, z.y))
                   : MILLRACE_PAIR(large, millrace_copysign(small, z.y));
}
