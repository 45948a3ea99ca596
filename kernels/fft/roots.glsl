// Multiplies complex numbers, and computes roots of unity to about one unit in the last place.
#if defined(DTYPE_f64)
#define COMPLEX dvec2
#else
#define COMPLEX vec2
#endif

COMPLEX times(COMPLEX a, COMPLEX b)
{
    return COMPLEX(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

COMPLEX conjugate(COMPLEX z)
{
    return COMPLEX(z.x, -z.y);
}

COMPLEX times_minus_i(COMPLEX z)
{
    return COMPLEX(z.y, -z.x);
}

// Returns z * (-i)^`quarters`, which takes no rounding.
COMPLEX turned(COMPLEX z, uint quarters)
{
    z = (quarters & 1) == 0 ? z : times_minus_i(z);
    return (quarters & 2) == 0 ? z : -z;
}

// The coefficients of one power of the angle's square, in the series of the cosine and the sine.
#define TERM(factorial, next) COMPLEX(1 / factorial, 1 / (factorial * next))

// Returns e^(-2 pi i k / n), where k is below n. The nearest quarter turn is taken out in integers,
// so a large n costs no accuracy.
COMPLEX root(uint k, uint n)
{
    // Vulkan lets a division be off by 2.5 units in the last place, which a step of Newton mends.
    NUMBER inverse = 1 / NUMBER(n);
    inverse = fma(fma(-NUMBER(n), inverse, 1), inverse, inverse);
    uint quarters = uint(float(k) * (4 * float(inverse)) + 0.5);
    NUMBER angle = NUMBER(int(4 * k - quarters * n)) * (inverse * NUMBER(1.5707963267948966lf));
    COMPLEX square = COMPLEX(-angle * angle);
#if defined(DTYPE_f64)
    COMPLEX sum = fma(TERM(20922789888000.0lf, 17), square, TERM(87178291200.0lf, 15));
    sum = fma(fma(sum, square, TERM(479001600.0lf, 13)), square, TERM(3628800.0lf, 11));
    sum = fma(sum, square, TERM(40320.0lf, 9));
#else
    // The last coefficient of the cosine is lowered to stand in for the term after it.
    COMPLEX sum = COMPLEX(1 / 40590.0, 1 / 362880.0);
#endif
    sum = fma(fma(sum, square, TERM(720.0lf, 7)), square, TERM(24.0lf, 5));
    sum = fma(sum, square, TERM(2.0lf, 3));
    return turned(fma(sum, square * COMPLEX(1, -angle), COMPLEX(1, -angle)), quarters);
}
