// Signs, comparisons, rounding, and the parts of a number.
//
// GLSL leaves many of its own functions undefined for NaN, for negative arguments or for large
// ones, so each such case is decided here. Subtractions whose operands may be the same are written
// x + -y, because lavapipe folds x - x to 0 even for a NaN.
bool millrace_isnan(MILLRACE_REAL x) { return isnan(x); }
bool millrace_isinf(MILLRACE_REAL x) { return isinf(x); }
bool millrace_isfinite(MILLRACE_REAL x) { return !isnan(x) && !isinf(x); }
bool millrace_signbit(MILLRACE_REAL x) { return int(MILLRACE_TOP_WORD(x)) < 0; }

// Returns whether x has an exponent: whether it is finite and not 0.
bool millrace_is_regular_(MILLRACE_REAL x) { return millrace_isfinite(x) && x != 0; }

MILLRACE_REAL millrace_abs(MILLRACE_REAL x) { return abs(x); }
MILLRACE_REAL millrace_floor(MILLRACE_REAL x) { return floor(x); }
MILLRACE_REAL millrace_ceil(MILLRACE_REAL x) { return ceil(x); }
MILLRACE_REAL millrace_sign(MILLRACE_REAL x)
{
    return isnan(x) ? x : MILLRACE_REAL(x > 0) - MILLRACE_REAL(x < 0);
}

// This selects instead of masking the sign bit, because lavapipe 22 miscompiles the masks inside
// another selection.
MILLRACE_REAL millrace_copysign(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = int(MILLRACE_TOP_WORD(y)) < 0 ? -abs(x) : abs(x);
    return result;
}

// Returns x, negated if y has its sign bit set.
MILLRACE_REAL millrace_flip_sign_(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = int(MILLRACE_TOP_WORD(y)) < 0 ? -x : x;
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

MILLRACE_REAL millrace_fmin(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = isnan(y) || x < y ? x : y;
    return result;
}

MILLRACE_REAL millrace_fmax(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = isnan(y) || x > y ? x : y;
    return result;
}

MILLRACE_REAL millrace_fdim(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL result = isnan(x) || isnan(y) || x > y ? x + -y : 0;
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

// Returns x * 2^`exponent`. It takes two steps, because the power itself may be out of range.
MILLRACE_REAL millrace_scaled_(MILLRACE_REAL x, int exponent)
{
    int part = exponent >> 1;
    precise MILLRACE_REAL result = x * MILLRACE_TWO_TO(part) * MILLRACE_TWO_TO(exponent - part);
    return result;
}

// Returns the exponent of a regular x, such that x / 2^exponent is from 1 up to 2 in magnitude.
int millrace_exponent_(MILLRACE_REAL x)
{
    bool subnormal = abs(x) < MILLRACE_LEAST_NORMAL;
    uint word = MILLRACE_TOP_WORD(subnormal ? x * MILLRACE_TWO_TO(64) : x) & 0x7fffffffu;
    return int(word >> MILLRACE_FIELD_SHIFT) - (subnormal ? MILLRACE_BIAS + 64 : MILLRACE_BIAS);
}

// Returns x * 2^`exponent` for any x, and for an exponent too large for millrace_scaled_.
MILLRACE_REAL millrace_ldexp_(MILLRACE_REAL x, int exponent)
{
    int own = millrace_exponent_(x);
    int total = clamp(own + exponent, 2 - 2 * MILLRACE_BIAS, 2 * MILLRACE_BIAS);
    return millrace_is_regular_(x) ? millrace_scaled_(millrace_scaled_(x, -own), total) : x;
}

MILLRACE_REAL millrace_ldexp(MILLRACE_REAL x, MILLRACE_REAL exponent)
{
    return isnan(exponent)
               ? exponent
               : millrace_ldexp_(x, int(clamp(exponent, MILLRACE_REAL(-4 * MILLRACE_BIAS),
                                              MILLRACE_REAL(4 * MILLRACE_BIAS))));
}

// This works on the bits alone, so that it is right even where arithmetic flushes subnormals. A
// float is treated as a double's top word.
MILLRACE_REAL millrace_nextafter(MILLRACE_REAL x, MILLRACE_REAL y)
{
#if MILLRACE_WIDTH == 64
    uvec2 from = unpackDouble2x32(x), to = unpackDouble2x32(y);
#else
    uvec2 from = uvec2(0, floatBitsToUint(x)), to = uvec2(0, floatBitsToUint(y));
#endif
    const uint sign_bit = 0x80000000u;
    if ((from.x | from.y << 1) == 0)
        from.y = to.y & sign_bit;
    bool grows = (from.y ^ to.y) < sign_bit && (from.y == to.y ? from.x < to.x : from.y < to.y);
    uint change = from == to ? 0u : grows ? 1u : ~0u;
    if (isnan(x) || isnan(y))
        return MILLRACE_NOT_A_NUMBER;
#if MILLRACE_WIDTH == 64
    bool carries = from.x == (grows ? ~0u : 0u);
    return packDouble2x32(from + uvec2(change, carries ? change : 0u));
#else
    return uintBitsToFloat(from.y + change);
#endif
}
