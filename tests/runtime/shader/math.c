/* Each real function of the GLSL math library against the C library in long double, on every pair
 * of special values and on random ones of all magnitudes. */
#include "tests/runtime/shader/math_results.h"

#include <float.h>
#include <math.h>

static real floored_remainder(real x, real y)
{
    real rest = fmodl(x, y);
    return rest == 0 ? copysignl(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

static real floored_quotient(real x, real y)
{
    real rest = fmodl(x, y);
    real whole = roundl((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
    return y == 0 ? x / y : copysignl(whole, x / y);
}

static real log_of_sum(real x, real y)
{
    return x == y ? x + logl(2) : (x > y ? x : y) + log1pl(expl(-fabsl(x - y)));
}

/* NumPy's minimum and maximum take the second of two equal arguments, which decides between zeros.
 */
#define EITHER(takes_x) ((takes_x) ? x : y)
#define IN_TYPE(name, ...) (is_f64 ? name(__VA_ARGS__) : name##f(__VA_ARGS__))
/* Whole arguments give a whole result exactly. */
#define IS_WHOLE(value) ((value) == floorl(value) && fabsl(value) < 0x1p21)
#define UNLESS_WHOLE(units) (IS_WHOLE(x) && IS_WHOLE(y) && IS_WHOLE(exact) ? 0 : (units))

/* These results are x times a factor, which underflows a little before they do. */
#define UNLESS_TINY(units) (fabsl(exact) < 1000 * (is_f64 ? DBL_MIN : FLT_MIN) ? 1e17 : (units))

/* The function, its arguments, its value, and its bound in units of roundoff. A bound may use the
 * value as `exact`. */
#define FUNCTIONS(X)                                                                 \
    X(divide, (x, y), x / y, UNLESS_WHOLE(2))                                        \
    X(floor_divide, (x, y), floored_quotient(x, y), UNLESS_WHOLE(4))                 \
    X(remainder, (x, y), floored_remainder(x, y), 1)                                 \
    X(fmod, (x, y), fmodl(x, y), 0)                                                  \
    X(pow, (x, y), powl(x, y), UNLESS_WHOLE(8))                                      \
    X(min, (x, y), EITHER(isnan(x) || x < y), 0)                                     \
    X(max, (x, y), EITHER(isnan(x) || x > y), 0)                                     \
    X(fmin, (x, y), EITHER(isnan(y) || x < y), 0)                                    \
    X(fmax, (x, y), EITHER(isnan(y) || x > y), 0)                                    \
    X(fdim, (x, y), fdiml(x, y), 1)                                                  \
    X(abs, (x), fabsl(x), 0)                                                         \
    X(sign, (x), isnan(x) ? x : (x > 0) - (x < 0), 0)                                \
    X(floor, (x), floorl(x), 0)                                                      \
    X(ceil, (x), ceill(x), 0)                                                        \
    X(trunc, (x), truncl(x), 0)                                                      \
    X(round, (x), nearbyintl(x), 0)                                                  \
    X(copysign, (x, y), copysignl(x, y), 0)                                          \
    X(nextafter, (x, y), IN_TYPE(nextafter, x, y), 0)                                \
    X(fma, (x, y, z), IN_TYPE(fma, x, y, z), 0)                                      \
    X(ldexp, (x, y), isnan(y) ? y : ldexpl(x, (int)fminl(fmaxl(y, -9000), 9000)), 0) \
    X(isnan, (x), !!isnan(x), 0)                                                     \
    X(isinf, (x), !!isinf(x), 0)                                                     \
    X(isfinite, (x), !!isfinite(x), 0)                                               \
    X(signbit, (x), !!signbit(x), 0)                                                 \
    X(sqrt, (x), sqrtl(x), 8)                                                        \
    X(rsqrt, (x), 1 / sqrtl(x), 8)                                                   \
    X(cbrt, (x), cbrtl(x), UNLESS_WHOLE(2))                                          \
    X(hypot, (x, y), hypotl(x, y), UNLESS_WHOLE(4))                                  \
    X(exp, (x), expl(x), 8)                                                          \
    X(exp2, (x), exp2l(x), UNLESS_WHOLE(8))                                          \
    X(expm1, (x), expm1l(x), 8)                                                      \
    X(log, (x), logl(x), 8)                                                          \
    X(log2, (x), log2l(x), UNLESS_WHOLE(8))                                          \
    X(log10, (x), log10l(x), UNLESS_WHOLE(2))                                        \
    X(log1p, (x), log1pl(x), 8)                                                      \
    X(logaddexp, (x, y), log_of_sum(x, y), 8 * (1 + fabsl(fmaxl(x, y) / exact)))     \
    X(sin, (x), sinl(x), 8)                                                          \
    X(cos, (x), cosl(x), 8)                                                          \
    X(tan, (x), sinl(x) / cosl(x), 8)                                                \
    X(asin, (x), asinl(x), 8)                                                        \
    X(acos, (x), acosl(x), 8)                                                        \
    X(atan, (x), atanl(x), 8)                                                        \
    X(atan2, (x, y), atan2l(x, y), 8)                                                \
    X(sinh, (x), sinhl(x), 8)                                                        \
    X(cosh, (x), coshl(x), 8)                                                        \
    X(tanh, (x), tanhl(x), 8)                                                        \
    X(asinh, (x), asinhl(x), 8)                                                      \
    X(acosh, (x), acoshl(x), 8)                                                      \
    X(atanh, (x), atanhl(x), 8)                                                      \
    X(erf, (x), erfl(x), 8)                                                          \
    X(erfc, (x), erfcl(x), 16)                                                       \
    X(lgamma, (x), lgammal(x), x < 0 ? 8 * fmaxl(1, 1 / fabsl(exact)) : 8)           \
    X(tgamma, (x), tgammal(x), UNLESS_WHOLE(8))                                      \
    X(sigmoid, (x), 1 / (1 + expl(-x)), 8)                                           \
    X(silu, (x), x / (1 + expl(-x)), UNLESS_TINY(8))                                 \
    X(gelu, (x), erfcl(-x / sqrtl(2)) * x / 2, UNLESS_TINY(16 + (x < 0 && !is_f64 ? 2 * x * x : 0)))

#define DEFINE(name, arguments, value, bound)                                 \
    static real reference_##name(const real *point, bool is_f64, real *units) \
    {                                                                         \
        real x = point[0], y = point[1], z = point[2], exact = (value);       \
        (void)y, (void)z, (void)is_f64;                                       \
        *units = (bound);                                                     \
        return exact;                                                         \
    }
FUNCTIONS(DEFINE)

#define ROW(name, arguments, value, bound) {#name, reference_##name},
static const struct {
    const char *name;
    real (*reference)(const real *point, bool is_f64, real *units);
} functions[] = {FUNCTIONS(ROW)};

#define STATEMENT(name, arguments, value, bound) "put(millrace_" #name #arguments ");\n"
static const char statements[] =
    "#define x point[0]\n#define y point[1]\n#define z point[2]\n" FUNCTIONS(STATEMENT);

/* The C library of mingw-w64 is known by an fma that rounds twice. It gets these functions wrong.
 */
static bool has_reference(const char *name)
{
    static const char *const rough[] = {"fma", "fdim", "asin", "acos", "acosh", "lgamma", "tgamma"};
    volatile float large = 1e30F;
    for (size_t i = 0; i < COUNT_OF(rough); i++) {
        if (strcmp(name, rough[i]) == 0 && fmaf(large, 3, -1e9F) > 3e30) {
            test_skip_case("%s: the C library's is too rough to compare with", name);
            return false;
        }
    }
    return true;
}

static void judge(const math_results *results, size_t function)
{
    const char *name = functions[function].name;
    bool keeps_subnormals = strcmp(name, "nextafter") == 0;
    for (size_t i = 0; i < POINT_COUNT; i++) {
        const real *point = results->points[i];
        real units, exact = functions[function].reference(point, results->is_f64, &units);
        real got = results->values[i * COUNT_OF(functions) + function];
        if (!math_is_near(results, got, exact, units, fabsl(exact)) ||
            (keeps_subnormals && got != exact && !isnan(exact)) ||
            (got == 0 && !signbit(got) != !signbit(exact)))
            ck_abort_msg("%s of %.17g, %.17g, %.17g is %.17g, not %.17g", name, (double)point[0],
                         (double)point[1], (double)point[2], (double)got, (double)exact);
    }
}

TEST_REPEATED(real_functions_are_within_their_bounds_at_every_magnitude, 2)
{
    math_results results = math_run(_i == 1, statements, COUNT_OF(functions));
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (has_reference(functions[i].name))
            judge(&results, i);
    }
    math_free(&results);
}
END_TEST
