// Arithmetic with twice the digits, and fma. A pair stands for the sum of its two components, of
// which the second is below the first one's last digit.
//
// Nothing here uses GLSL's fma, because a driver may or may not fuse it.

// Knuth's sum, whose second component is what the first lost to rounding.
MILLRACE_PAIR millrace_exact_sum_(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_REAL sum = x + y, from_y = sum - x, lost = (x - (sum - from_y)) + (y - from_y);
    return MILLRACE_PAIR(sum, lost);
}

// The same, for a `low` that is no larger than `high`.
MILLRACE_PAIR millrace_pair_(MILLRACE_REAL high, MILLRACE_REAL low)
{
    precise MILLRACE_REAL sum = high + low, lost = low - (sum - high);
    return MILLRACE_PAIR(sum, lost);
}

// Dekker's product, which splits each factor into halves whose products are exact. The factors must
// be well away from overflow.
MILLRACE_PAIR millrace_exact_product_(MILLRACE_REAL x, MILLRACE_REAL y)
{
    precise MILLRACE_PAIR both = MILLRACE_PAIR(x, y);
    precise MILLRACE_PAIR spread = both * MILLRACE_BY_WIDTH(4097.0, 134217729.0lf);
    precise MILLRACE_PAIR high = spread - (spread - both), low = both - high;
    precise MILLRACE_REAL product = x * y;
    precise MILLRACE_REAL lost =
        high.x * high.y - product + high.x * low.y + low.x * high.y + low.x * low.y;
    return MILLRACE_PAIR(product, lost);
}

MILLRACE_PAIR millrace_pair_add_(MILLRACE_PAIR first, MILLRACE_PAIR second)
{
    MILLRACE_PAIR sum = millrace_exact_sum_(first.x, second.x);
    precise MILLRACE_REAL low = sum.y + (first.y + second.y);
    return millrace_pair_(sum.x, low);
}

MILLRACE_PAIR millrace_pair_multiply_(MILLRACE_PAIR first, MILLRACE_PAIR second)
{
    MILLRACE_PAIR product = millrace_exact_product_(first.x, second.x);
    precise MILLRACE_REAL low = product.y + (first.x * second.y + first.y * second.x);
    return millrace_pair_(product.x, low);
}

// This is Boldo and Melquiond's method, on the significands. The exact result is a sum of three
// numbers. The two small ones are added with rounding to odd, so that their sum never looks like a
// tie to the last addition unless it is one.
MILLRACE_REAL millrace_fma(MILLRACE_REAL x, MILLRACE_REAL y, MILLRACE_REAL z)
{
    precise MILLRACE_REAL plain = x * y + z;
    if (!millrace_is_regular_(x) || !millrace_is_regular_(y))
        return plain;
    if (z == 0)
        return millrace_product_(x, y);
    int of_x = millrace_exponent_(x), of_y = millrace_exponent_(y), of_z = millrace_exponent_(z);
    int gap = of_z - of_x - of_y;
    if (!millrace_isfinite(z) || gap > MILLRACE_DIGITS + 3)
        return z;
    MILLRACE_PAIR product =
        millrace_exact_product_(millrace_scaled_(x, -of_x), millrace_scaled_(y, -of_y));
    // A z far below the product's last digit can only break a tie, for which its size is no matter.
    MILLRACE_PAIR large =
        millrace_exact_sum_(product.x, millrace_scaled_(z, max(gap, -2 * MILLRACE_DIGITS) - of_z));
    MILLRACE_PAIR small = millrace_exact_sum_(large.y, product.y);
    bool is_even =
        (MILLRACE_BY_WIDTH(floatBitsToUint(small.x), unpackDouble2x32(small.x).x) & 1) == 0;
    if (is_even && small.y != 0)
        small.x = millrace_nextafter(small.x, millrace_copysign(MILLRACE_INFINITE, small.y));
    precise MILLRACE_REAL sum = large.x + small.x;
    return millrace_ldexp_(sum, of_x + of_y);
}
