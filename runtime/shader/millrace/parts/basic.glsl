// Signs, rounding, division, remainders and square roots.
//
// GLSL leaves many of its own functions undefined for NaN, for negative arguments or for large
// ones, so each such case is decided here.
bool millrace_isnan(MILLRACE_REAL x) { return isnan(x); }
bool millrace_isinf(MILLRACE_REAL x) { return isinf(x); }
bool millrace_isfinite(MILLRACE_REAL x) { return !isnan(x) && !isinf(x); }
bool millrace_signbit(MILLRACE_REAL x) { return int(MILLRACE_TOP_WORD(x)) < 0; }

MILLRACE_REAL millrace_abs(MILLRACE_REAL x) { return abs(x); }
MILLRACE_REAL millrace_floor(MILLRACE_REAL x) { return floor(x); }
MILLRACE_REAL millrace_ceil(MILLRACE_REAL x) { return ceil(x); }
MILLRACE_REAL millrace_sign(MILLRACE_REAL x) { return isnan(x) ? x : MILLRACE_REAL(x > 0) - MILLRACE_REAL(x < 0); }
MILLRACE_REAL millrace_sqrt(MILLRACE_REAL x) { return x < 0 ? MILLRACE_NOT_A_NUMBER : x == 0 || isinf(x) ? x : sqrt(x); }

// This selects instead of masking the sign bit, because lavapipe 22 miscompiles the masks inside
// another selection.
MILLRACE_REAL millrace_copysign(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = int(MILLRACE_TOP_WORD(y)) < 0 ? -abs(x) : abs(x);
    return result;
}

MILLRACE_REAL millrace_min(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = isnan(x) || x < y ? x : y;
    return result;
}

MILLRACE_REAL millrace_max(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = isnan(x) || x > y ? x : y;
    return result;
}

#if MILLRACE_WIDTH == 64
// These two are built on floor. On a CPU without AVX-512, lavapipe 22's own trunc and roundEven
// return any double past 2^24 unchanged, and lose the sign of a zero.
double millrace_trunc(double x) { return millrace_copysign(floor(abs(x)), x); }

double millrace_round(double x)
{
    precise double below = floor(abs(x)), fraction = abs(x) - below;
    bool is_odd = below * 0.5 != floor(below * 0.5);
    return millrace_copysign(below + double(fraction > 0.5 || (fraction == 0.5 && is_odd)), x);
}
#else
float millrace_trunc(float x) { return trunc(x); }
float millrace_round(float x) { return roundEven(x); }
#endif

// Returns x * y, which the driver may not fuse with what follows.
MILLRACE_REAL millrace_product_(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = x * y;
    return result;
}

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

MILLRACE_REAL millrace_rsqrt(MILLRACE_REAL x) { return millrace_divide(MILLRACE_REAL(1), millrace_sqrt(x)); }

// This works by long division in binary, in which every step is exact.
MILLRACE_REAL millrace_fmod(MILLRACE_REAL x, MILLRACE_REAL y)
{
    if (!millrace_isfinite(x) || isnan(y) || y == 0)
        return MILLRACE_NOT_A_NUMBER;
    precise MILLRACE_REAL rest = abs(x), part = abs(y);
    int doublings = 0;
    for (; part + part <= rest; doublings++)
        part += part;
    for (; doublings >= 0; doublings--) {
        rest = rest >= part ? rest - part : rest;
        part *= 0.5;
    }
    return millrace_copysign(rest, x);
}

MILLRACE_REAL millrace_remainder(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL rest = millrace_fmod(x, y), wrapped = rest + y;
    return rest == 0 ? millrace_copysign(rest, y) : (rest < 0) != (y < 0) ? wrapped : rest;
}

MILLRACE_REAL millrace_floor_divide(MILLRACE_REAL x, MILLRACE_REAL y)
{
    MILLRACE_REAL rest = millrace_fmod(x, y);
    precise MILLRACE_REAL whole = millrace_divide(x - rest, y) - MILLRACE_REAL(rest != 0 && (rest < 0) != (y < 0));
    return y == 0 ? millrace_divide(x, y) : floor(whole) + MILLRACE_REAL(whole - floor(whole) > 0.5);
}

// Returns x * 2^`exponent`. It takes two steps, because the power itself may be out of range.
MILLRACE_REAL millrace_scaled_(MILLRACE_REAL x, int exponent)
{
    int part = exponent >> 1;
    precise MILLRACE_REAL result = x * MILLRACE_TWO_TO(part) * MILLRACE_TWO_TO(exponent - part);
    return result;
}
