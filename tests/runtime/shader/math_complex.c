/* Each complex function of the GLSL math library against the C library in long double, on every
 * pair of special values and on random ones of all magnitudes. */
#include "tests/runtime/shader/math_results.h"

#include <complex.h>
#include <math.h>

typedef long double complex number;

/* x + y * I would turn an infinite y into a NaN real part. */
static number make(real x, real y)
{
    return (union {
               real parts[2];
               number whole;
           }){{x, y}}
        .whole;
}

static bool is_finite(number z)
{
    return isfinite(creall(z)) && isfinite(cimagl(z));
}

static number exp_minus_one(number z)
{
    real x = creall(z), y = cimagl(z), half_sine = sinl(y / 2);
    real near = (x == 0 ? 0 : expm1l(x)) * cosl(y) - 2 * half_sine * half_sine;
    return make(fabsl(x) < 1 ? near : creall(cexpl(z)) - 1, cimagl(cexpl(z)));
}

static number log_of_one_plus(number z)
{
    real x = creall(z), y = cimagl(z);
    number far = clogl(make(1 + x, y));
    return cabsl(z) < 0.5 ? make(log1pl(x * (2 + x) + y * y) / 2, cimagl(far)) : far;
}

static number direction(number z)
{
    real x = creall(z), y = cimagl(z);
    if (isnan(x) || isnan(y) || (isinf(x) && isinf(y)))
        return make(NAN, NAN);
    if (!is_finite(z))
        return make(copysignl(!!isinf(x), x), copysignl(!!isinf(y), y));
    return z == 0 ? 0 : make(x / cabsl(z), y / cabsl(z));
}

/* Where the Array API standard differs from C, tanh(inf + y i) is 1 + 0 i for every positive y. It
 * also has C23's tanh(0 + inf i), which is 0 + NaN i. */
static number standard_tanh(number z)
{
    real x = creall(z), y = cimagl(z);
    number result = isinf(x) ? make(copysignl(1, x), copysignl(0, y)) : ctanhl(z);
    return make(x == 0 ? x : creall(result), cimagl(result));
}

static number swapped(number z)
{
    return make(cimagl(z), creall(z));
}

static number times(number z, real factor)
{
    return make(creall(z) * factor, cimagl(z) * factor);
}

typedef enum judging {
    EACH_PART, /* the bound is relative to each component */
    WHOLE,     /* it is relative to the magnitude */
    ARITHMETIC /* the same, but only for finite operands, as C's infinities differ from NumPy's */
} judging;

/* The function, its call, its value, its bound in units of roundoff, and how that is meant. */
#define FUNCTIONS(X)                                                                    \
    X(multiply, "(z, w)", z *w, 3, ARITHMETIC)                                          \
    X(divide, "(z, w)", z / w, 8, ARITHMETIC)                                           \
    X(pow, "(z, w)", cpowl(z, w), 8 + 4 * cabsl(w) * (1 + cabsl(clogl(z))), ARITHMETIC) \
    X(abs, "(z)); put(0.0", cabsl(z), 4, EACH_PART)                                     \
    X(arg, "(z)); put(0.0", cargl(z), 8, EACH_PART)                                     \
    X(sign, "(z)", direction(z), 8, EACH_PART)                                          \
    X(sqrt, "(z)", csqrtl(z), 8, EACH_PART)                                             \
    X(exp, "(z)", cexpl(z), 8, EACH_PART)                                               \
    X(expm1, "(z)", exp_minus_one(z), 16, WHOLE)                                        \
    X(log, "(z)", clogl(z), 8, WHOLE)                                                   \
    X(log2, "(z)", times(clogl(z), 1 / logl(2)), 8, WHOLE)                              \
    X(log10, "(z)", times(clogl(z), 1 / logl(10)), 8, WHOLE)                            \
    X(log1p, "(z)", log_of_one_plus(z), 8, WHOLE)                                       \
    X(sin, "(z)", csinl(z), 16, EACH_PART)                                              \
    X(cos, "(z)", ccosl(z), 16, EACH_PART)                                              \
    X(tan, "(z)", swapped(standard_tanh(swapped(z))), 16, EACH_PART)                    \
    X(sinh, "(z)", csinhl(z), 16, EACH_PART)                                            \
    X(cosh, "(z)", ccoshl(z), 16, EACH_PART)                                            \
    X(tanh, "(z)", standard_tanh(z), 16, EACH_PART)                                     \
    X(asin, "(z)", casinl(z), 16, EACH_PART)                                            \
    X(acos, "(z)", cacosl(z), 16, EACH_PART)                                            \
    X(atan, "(z)", catanl(z), 16, EACH_PART)                                            \
    X(asinh, "(z)", casinhl(z), 16, EACH_PART)                                          \
    X(acosh, "(z)", cacoshl(z), 16, EACH_PART)                                          \
    X(atanh, "(z)", catanhl(z), 16, EACH_PART)

#define DEFINE(name, call, value, bound, how)                       \
    static number reference_##name(number z, number w, real *units) \
    {                                                               \
        (void)w;                                                    \
        *units = (bound);                                           \
        return (value);                                             \
    }
FUNCTIONS(DEFINE)

#define ROW(name, call, value, bound, how) {#name, reference_##name, how},
static const struct function {
    const char *name;
    number (*reference)(number z, number w, real *units);
    judging how;
} functions[] = {FUNCTIONS(ROW)};

#define STATEMENT(name, call, value, bound, how) "put(millrace_c" #name call ");\n"
static const char statements[] = "#define z point.xy\n#define w point.zw\n" FUNCTIONS(STATEMENT);

static void judge(const math_results *results, const struct function *f, const real *point,
                  const real *values)
{
    number z = make(point[0], point[1]), w = make(point[2], point[3]);
    real units;
    number exact = f->reference(z, w, &units);
    bool is_in_range = isfinite(math_round(results, 2 * cabsl(exact)));
    bool has_digits = units * results->unit < 0.01;
    if (f->how == ARITHMETIC && !(is_finite(z) && is_finite(w) && is_in_range && has_digits))
        return;
    /* The standards leave some signs open where a NaN is involved, and where an infinite argument
     * gives two zeros or -1 + 0 i. */
    bool has_signs = f->how != ARITHMETIC && !isnan(creall(exact)) && !isnan(cimagl(exact)) &&
                     !isnan(point[0]) && !isnan(point[1]) && !(isinf(point[0]) && isinf(point[1]));
    for (int part = 0; part < 2; part++) {
        real got = values[part], wanted = part ? cimagl(exact) : creall(exact);
        real scale = f->how != EACH_PART && is_finite(exact) ? cabsl(exact) : fabsl(wanted);
        if (!has_signs && f->how != ARITHMETIC && (wanted == 0 || !is_finite(exact)))
            got = copysignl(got, wanted);
        if (!math_is_near(results, got, wanted, units, scale) ||
            (has_signs && got == 0 && wanted == 0 && !signbit(got) != !signbit(wanted)))
            ck_abort_msg("part %d of c%s of %.17g%+.17gi, %.17g%+.17gi is %.17g, not %.17g", part,
                         f->name, (double)point[0], (double)point[1], (double)point[2],
                         (double)point[3], (double)got, (double)wanted);
    }
}

TEST_REPEATED(complex_functions_are_within_their_bounds_at_every_magnitude, 2)
{
    volatile real large = 1e22;
    if (fabsl(creall(cexpl(make(0, large))) - cosl(large)) > 1e-15)
        test_skip("the C library's complex functions lose digits at large arguments");
    math_results results = math_run(_i == 1, statements, 2 * COUNT_OF(functions));
    for (size_t i = 0; i < POINT_COUNT * COUNT_OF(functions); i++)
        judge(&results, &functions[i % COUNT_OF(functions)],
              results.points[i / COUNT_OF(functions)], &results.values[2 * i]);
    math_free(&results);
}
END_TEST

/* These are the values of NumPy, where C has others or promises none. */
TEST(complex_arithmetic_is_numpys_at_zeros_infinities_and_small_whole_powers)
{
    static const real wanted[] = {INFINITY, NAN, 0, 0,   3,   -2, INFINITY, NAN, 1,
                                  0,        0,   0, NAN, NAN, 0,  32,       0,   -0.5};
    /* The first point is all zeros, which the driver cannot know. */
    math_results results =
        math_run(false,
                 "vec2 zero = point.xy, one = point.xy + vec2(1, 0), both = point.xy + 1;\n"
                 "vec2 infinite = vec2(1 / point.x, point.y);\n"
                 "put(millrace_cdivide(one, zero));\n"
                 "put(millrace_cdivide(one, infinite));\n"
                 "put(millrace_cdivide(zero + vec2(5, 1), both));\n"
                 "put(millrace_cmultiply(infinite, one));\n"
                 "put(millrace_cpow(zero, zero));\n"
                 "put(millrace_cpow(zero, one * 0.5));\n"
                 "put(millrace_cpow(zero, -one));\n"
                 "put(millrace_cpow(both, one * 10));\n"
                 "put(millrace_cpow(both, one * -2));\n",
                 COUNT_OF(wanted));
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        ck_assert_msg(math_is_near(&results, results.values[i], wanted[i], 0, 0),
                      "value %d is %g, not %g", (int)i, (double)results.values[i],
                      (double)wanted[i]);
    math_free(&results);
}
END_TEST
