// Quotients and remainders.

#if MILLRACE_WIDTH == 32 && !defined(MILLRACE_EXACT_DIVISION)
// A GPU divides by multiplying with a reciprocal. That fails for the largest divisors, so those are
// scaled down first. It may also miss an exact quotient, which one step of Newton's method mends.
float millrace_divide(float x, float y)
{
    float shrink = abs(y) > MILLRACE_TWO_TO(MILLRACE_BIAS - 1) ? 0.25 : 1;
    precise float top = x * shrink, bottom = y * shrink, reciprocal = 1 / bottom;
    precise float rough = top * reciprocal;
    precise float better = fma(fma(-rough, bottom, top), reciprocal, rough);
    return millrace_isfinite(better) && rough != 0 ? better : rough;
}
#else
MILLRACE_REAL millrace_divide(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = x / y;
    return result;
}
#endif

// Returns fmod(x, y) * 2^`shift`, by long division of the significands. A step takes so few bits of
// the quotient that their products with the two halves of the divisor are exact, and so the
// remainder is exact too.
MILLRACE_REAL millrace_scaled_fmod_(MILLRACE_REAL x, MILLRACE_REAL y, int shift)
{
    if (!millrace_isfinite(x) || isnan(y) || y == 0)
        return MILLRACE_NOT_A_NUMBER;
    if (abs(x) < abs(y))
        return millrace_product_(x, MILLRACE_TWO_TO(shift));
    const int bits_per_step = MILLRACE_DIGITS / 2 - 2;
    int top = millrace_exponent_(x), bottom = millrace_exponent_(y), bits_left = top - bottom;
    precise MILLRACE_REAL rest = millrace_scaled_(abs(x), -top);
    precise MILLRACE_REAL divisor = millrace_scaled_(abs(y), -bottom);
    const MILLRACE_REAL units = MILLRACE_BY_WIDTH(2048, 67108864);
    precise MILLRACE_REAL high = floor(divisor * units) * (1 / units), low = divisor - high;
    MILLRACE_REAL reciprocal = 1 / divisor;
    do {
        int bits = min(bits_left, bits_per_step);
        bits_left -= bits;
        rest *= MILLRACE_TWO_TO(bits);
        MILLRACE_REAL quotient = floor(rest * reciprocal + 0.5);
        rest = (rest - quotient * high) - quotient * low;
    } while (bits_left > 0);
    rest = rest < 0 ? rest + divisor : rest;
    return millrace_copysign(millrace_scaled_(rest, bottom + shift), x);
}

MILLRACE_REAL millrace_fmod(MILLRACE_REAL x, MILLRACE_REAL y)
{
    return millrace_scaled_fmod_(x, y, 0);
}

// Returns the exponent of a power of two that makes every remainder by y normal. A device that
// flushed a remainder to 0 would take x for a multiple of y.
int millrace_remainder_shift_(MILLRACE_REAL y)
{
    return abs(y) < MILLRACE_TWO_TO(MILLRACE_DIGITS - MILLRACE_BIAS) ? MILLRACE_DIGITS : 0;
}

MILLRACE_REAL millrace_remainder(MILLRACE_REAL x, MILLRACE_REAL y)
{
    int shift = millrace_remainder_shift_(y);
    precise MILLRACE_REAL rest = millrace_scaled_fmod_(x, y, shift),
                          wrapped = rest + y * MILLRACE_TWO_TO(shift);
    MILLRACE_REAL result = rest == 0               ? millrace_copysign(rest, y)
                           : (rest < 0) != (y < 0) ? wrapped
                                                   : rest;
    return millrace_product_(result, MILLRACE_TWO_TO(-shift));
}

// x - rest is a multiple of y, so the quotient is within rounding errors of a whole number.
MILLRACE_REAL millrace_floor_divide(MILLRACE_REAL x, MILLRACE_REAL y)
{
    int shift = millrace_remainder_shift_(y);
    MILLRACE_REAL rest = millrace_scaled_fmod_(x, y, shift), scale = MILLRACE_TWO_TO(shift);
    precise MILLRACE_REAL quotient = millrace_divide(y == 0 ? x : x * scale - rest, y * scale);
    precise MILLRACE_REAL near = quotient - MILLRACE_REAL(rest != 0 && (rest < 0) != (y < 0));
    precise MILLRACE_REAL whole = floor(near) + MILLRACE_REAL(near - floor(near) > 0.5);
    return y == 0 ? quotient : millrace_flip_sign_(millrace_copysign(whole, x), y);
}
