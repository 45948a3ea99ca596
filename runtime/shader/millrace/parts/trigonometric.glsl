// The trigonometric functions and their inverses, from their power series.

// Returns sin(`angle` + `quarters` * pi / 2). The angle is at most pi / 4 either way.
MILLRACE_REAL millrace_sine_(MILLRACE_REAL angle, uint quarters)
{
    MILLRACE_REAL odd = 1, even = 1, square = angle * angle;
    [[unroll]] for (int term = MILLRACE_BY_WIDTH(4, 8); term >= 1; term--) {
        odd = 1 - odd * (square * (1 / MILLRACE_REAL(2 * term * (2 * term + 1))));
        even = 1 - even * (square * (1 / MILLRACE_REAL(2 * term * (2 * term - 1))));
    }
    MILLRACE_REAL result = (quarters & 1) == 0 ? angle * odd : even;
    return (quarters & 2) == 0 ? result : -result;
}

// Returns cos(x) and sin(x).
MILLRACE_PAIR millrace_cos_sin_(MILLRACE_REAL x)
{
    if (!millrace_isfinite(x))
        return MILLRACE_PAIR(MILLRACE_NOT_A_NUMBER);
    uint quarters;
    MILLRACE_REAL angle = millrace_reduce_(abs(x), quarters);
    return MILLRACE_PAIR(millrace_sine_(angle, quarters + 1),
                         millrace_flip_sign_(millrace_sine_(angle, quarters), x));
}

MILLRACE_REAL millrace_cos(MILLRACE_REAL x) { return millrace_cos_sin_(x).x; }
MILLRACE_REAL millrace_sin(MILLRACE_REAL x) { return millrace_cos_sin_(x).y; }

MILLRACE_REAL millrace_tan(MILLRACE_REAL x)
{
    MILLRACE_PAIR point = millrace_cos_sin_(x);
    return millrace_divide(point.y, point.x);
}

// The angle is folded into the first eighth of a turn, and its upper half is turned back by pi / 4.
MILLRACE_REAL millrace_atan2(MILLRACE_REAL y, MILLRACE_REAL x)
{
    bool is_steep = abs(y) > abs(x);
    MILLRACE_REAL small = is_steep ? abs(x) : abs(y), large = is_steep ? abs(y) : abs(x);
    MILLRACE_REAL slope = large == 0 ? 0 : isinf(small) ? 1 : millrace_divide(small, large);
    bool is_upper = slope > 0.41421356;
    precise MILLRACE_REAL rest = is_upper ? millrace_divide(slope - 1, slope + 1) : slope;
    MILLRACE_REAL sum = 0, square = rest * rest;
    [[unroll]] for (int term = MILLRACE_BY_WIDTH(8, 20); term >= 1; term--)
        sum = fma(-sum, square, 1 / MILLRACE_REAL(2 * term + 1));
    precise MILLRACE_REAL angle = rest - rest * square * sum;
    int eighths = int(is_upper);
    if (is_steep)
        eighths = 2 - eighths;
    if (millrace_signbit(x))
        eighths = 4 - eighths;
    angle = is_steep != millrace_signbit(x) ? -angle : angle;
    const MILLRACE_REAL eighth_low = MILLRACE_BY_WIDTH(-2.18556950e-08, 3.061616997868383e-17lf);
    angle = MILLRACE_REAL(eighths) * (MILLRACE_HALF_PI / 2) +
            (angle + MILLRACE_REAL(eighths) * eighth_low);
    return isnan(x) || isnan(y) ? MILLRACE_NOT_A_NUMBER : millrace_copysign(angle, y);
}

// Returns sqrt(1 - x^2), without the cancellation near 1.
MILLRACE_REAL millrace_other_side_(MILLRACE_REAL x)
{
    precise MILLRACE_REAL square = abs(x) < 0.5 ? 1 - x * x : (1 - x) * (1 + x);
    return millrace_sqrt(square);
}

MILLRACE_REAL millrace_atan(MILLRACE_REAL x) { return millrace_atan2(x, MILLRACE_REAL(1)); }
MILLRACE_REAL millrace_asin(MILLRACE_REAL x) { return millrace_atan2(x, millrace_other_side_(x)); }
MILLRACE_REAL millrace_acos(MILLRACE_REAL x) { return millrace_atan2(millrace_other_side_(x), x); }
