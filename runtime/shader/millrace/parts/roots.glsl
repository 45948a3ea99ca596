// Square roots, cube roots and hypot.
MILLRACE_REAL millrace_sqrt(MILLRACE_REAL x)
{
    return x < 0 ? MILLRACE_NOT_A_NUMBER : x == 0 || isinf(x) ? x : sqrt(x);
}
MILLRACE_REAL millrace_rsqrt(MILLRACE_REAL x)
{
    return millrace_divide(MILLRACE_REAL(1), millrace_sqrt(x));
}

// Newton's method improves a float's guess. Its last step knows the error exactly, so a cube's root
// is exact.
MILLRACE_REAL millrace_cbrt(MILLRACE_REAL x)
{
    int third = int(uint(millrace_exponent_(x) + 6 * MILLRACE_BIAS) / 3) - 2 * MILLRACE_BIAS;
    MILLRACE_REAL cube = millrace_scaled_(abs(x), -3 * third);
    precise MILLRACE_REAL root = exp2(log2(float(cube)) * (1.0 / 3));
#if MILLRACE_WIDTH == 64
    root -= (root - cube / (root * root)) * (1.0lf / 3);
#endif
    MILLRACE_PAIR square = millrace_exact_product_(root, root);
    MILLRACE_PAIR cubed = millrace_pair_multiply_(square, MILLRACE_PAIR(root, 0));
    root -= ((cubed.x - cube) + cubed.y) / (3 * square.x);
    return millrace_is_regular_(x) ? millrace_copysign(root * MILLRACE_TWO_TO(third), x) : x;
}

// Returns the exponent of the larger of z's components, kept to where 2^-exponent is normal too.
int millrace_common_exponent_(MILLRACE_PAIR z)
{
    uint word = max(MILLRACE_TOP_WORD(z.x) & 0x7fffffffu, MILLRACE_TOP_WORD(z.y) & 0x7fffffffu);
    return clamp(int(word >> MILLRACE_FIELD_SHIFT) - MILLRACE_BIAS, 1 - MILLRACE_BIAS,
                 MILLRACE_BIAS - 1);
}

// A step of Newton's method mends a GPU's rough square root, so that 3 and 4 give 5.
MILLRACE_REAL millrace_hypot(MILLRACE_REAL x, MILLRACE_REAL y)
{
    int exponent = millrace_common_exponent_(MILLRACE_PAIR(x, y));
    precise MILLRACE_PAIR sides = MILLRACE_PAIR(x, y) * MILLRACE_TWO_TO(-exponent);
    precise MILLRACE_REAL square = sides.x * sides.x + sides.y * sides.y, root = sqrt(square);
    precise MILLRACE_REAL result =
        (root + fma(-root, root, square) / (2 * root)) * MILLRACE_TWO_TO(exponent);
    return isinf(x) || isinf(y) ? MILLRACE_INFINITE : square == 0 ? 0 : result;
}
