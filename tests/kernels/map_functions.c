/* A map's operators, and the functions that have twins in PTX, against the C library in long
 * double. tests/runtime/shader/math.c checks the whole of the library that a map's GLSL calls. */
#include "tests/kernels/arrays.h"

#include <float.h>
#include <math.h>

typedef long double real;

static real floored_remainder(real x, real y)
{
    real rest = fmodl(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static real floored_quotient(real x, real y)
{
    real rest = fmodl(x, y);
    return y == 0 ? x / y : roundl((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
}

/* The expression, its value, and its bound in units of roundoff. */
#define CASES(X)                                                                              \
    X(divide, "x / y", x / y, 2)                                                              \
    X(remainder, "x % y", floored_remainder(x, y), 1)                                         \
    X(quotient, "x // y", floored_quotient(x, y), 4)                                          \
    X(pow, "x ** y", powl(x, y), 8 + fminl(fabsl(y), 64) + 4 * fabsl(y * logl(fabsl(x))))     \
    X(min, "min(x, y)", isnan(x) || isnan(y) ? NAN : fminl(x, y), 0)                          \
    X(clamp, "clamp(x, y, 3)", isnan(x) || isnan(y) ? NAN : fminl(fmaxl(x, y), 3), 0)         \
    X(choice, "where(y, -abs(x), max(x, 2))", y ? -fabsl(x) : x < 2 ? 2 : x, 0)               \
    X(relu, "relu(x)", x < 0 ? 0 : x, 0)                                                      \
    X(zero, "0 * x + (y - y)", 0 * x + (y + -y), 0)                                           \
    X(compare, "(x<y) + 2*(x<=y) + 4*(x==y) + 8*(x!=y) + 16*(x>=y) + 32*(x>y)",               \
      (x < y) + 2 * (x <= y) + 4 * (x == y) + 8 * (x != y) + 16 * (x >= y) + 32 * (x > y), 0) \
    X(logic, "(x && y) + 2*(x || y) + 4*!x + 8*isnan(x) + 16*isinf(x) + where(y, 32, 0)",     \
      (x && y) + 2 * (x || y) + 4 * !x + 8 * !!isnan(x) + 16 * !!isinf(x) + (y ? 32 : 0), 0)  \
    X(whole, "y < 0 ? floor(x) : y < 1 ? ceil(x) : y < 3 ? trunc(x) : round(x)",              \
      y < 0   ? floorl(x)                                                                     \
      : y < 1 ? ceill(x)                                                                      \
      : y < 3 ? truncl(x)                                                                     \
              : nearbyintl(x),                                                                \
      0)                                                                                      \
    X(sign, "sign(x) * abs(y)", (isnan(x) ? x : (x > 0) - (x < 0)) * fabsl(y), 0)             \
    X(sqrt, "sqrt(x)", sqrtl(x), 8)                                                           \
    X(rsqrt, "rsqrt(x)", 1 / sqrtl(x), 8)                                                     \
    X(exp, "exp(x)", expl(x), 8)                                                              \
    X(expm1, "expm1(x)", expm1l(x), 8)                                                        \
    X(log, "log(x)", logl(x), 8)                                                              \
    X(log1p, "log1p(x)", log1pl(x), 8)                                                        \
    X(tanh, "tanh(x)", tanhl(x), 8)                                                           \
    X(sigmoid, "sigmoid(x)", 1 / (1 + expl(-x)), 8)                                           \
    X(silu, "silu(x)", x / (1 + expl(-x)), 8)                                                 \
    X(erf, "erf(x)", erfl(x), 8)                                                              \
    X(gelu, "gelu(x)", erfcl(-x / sqrtl(2)) * x / 2, 16 + (x < 0 ? 2 * x * x : 0))            \
    X(sin, "sin(x)", sinl(x), 8)                                                              \
    X(cos, "cos(x)", cosl(x), 8)

#define DEFINE(name, text, value, units)                      \
    static real reference_##name(real x, real y, real *bound) \
    {                                                         \
        (void)y;                                              \
        *bound = (units);                                     \
        return (value);                                       \
    }
CASES(DEFINE)

#define ROW(name, text, value, units) {text, reference_##name},
static const struct {
    const char *text;
    real (*reference)(real x, real y, real *bound);
} cases[] = {CASES(ROW)};

static void fill(test_array *x, test_array *y)
{
    static const double special[] = {0,  1,  2,     3,    0.5, 2.5, 1e-30, 1e-5, 1.0001,   M_PI, 20,
                                     65, 88, 252.9, 1000, 709, 1e9, 1e30,  3e38, INFINITY, NAN};
    size_t kinds = 2 * COUNT_OF(special);
    for (size_t i = 0; i < x->count; i++) {
        if (i < kinds * kinds) {
            x->values[i] = special[i % kinds / 2] * (i % 2 ? -1 : 1);
            y->values[i] = special[i / kinds / 2] * (i / kinds % 2 ? -1 : 1);
        } else if (i % 3 == 0) {
            int reach = x->array.dtype == MILLRACE_F64 ? 1000 : 110;
            x->values[i] = ldexp(x->values[i], (int)(i % (2 * (size_t)reach)) - reach);
        } else if (i % 3 == 1) {
            x->values[i] /= 8;
        }
    }
    array_put(x);
    array_put(y);
}

/* Computes an expression as the epilogue of a product that it ignores. */
static millrace_status compute_as_epilogue(const fixture *f, millrace_array out, const char *text,
                                           const millrace_map_input inputs[2])
{
    millrace_buffer zeros = new_words(f, "zeros", 64 * out.shape[1], 0);
    return millrace_gemm(f->stream, out, millrace_number(1),
                         millrace_matrix(zeros, MILLRACE_F32, out.shape[0], 64),
                         millrace_matrix(zeros, MILLRACE_F32, out.shape[1], 64), millrace_number(0),
                         MILLRACE_DESC(millrace_gemm_desc, .transpose_b = true,
                                       .flags = MILLRACE_GEMM_TF32, .epilogue = {text, inputs, 2}));
}

/* The third round is for the operations' twins in PTX. */
TEST_REPEATED(map_functions_are_within_their_bounds_at_every_magnitude, 3)
{
    bool is_f64 = _i == 1, in_ptx = _i == 2;
    millrace_dtype dtype = is_f64 ? MILLRACE_F64 : MILLRACE_F32;
    fixture f = fixture_open();
    if (in_ptx && f.info.cuda_architecture != 90)
        test_skip("the device is no Hopper GPU with cudaKernels");
    if (dtype == MILLRACE_F64)
        require_feature(&f, "shaderFloat64");
    test_array x = array_random(&f, dtype, SHAPE(11, 1091), 0, -12, 12);
    test_array y = array_random(&f, dtype, SHAPE(11, 1091), 0, -12, 12);
    test_array out = array_random(&f, dtype, SHAPE(11, 1091), 0, 0, 1);
    fill(&x, &y);
    const millrace_map_input inputs[] = {{"x", x.array, 0}, {"y", y.array, 0}};
    double underflow = 1024 * (is_f64 ? DBL_MIN : FLT_MIN);
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        millrace_status status = in_ptx
                                     ? compute_as_epilogue(&f, out.array, cases[c].text, inputs)
                                     : millrace_map(f.stream, out.array, cases[c].text, inputs, 2);
        OK(status);
        array_get(&out);
        for (size_t i = 0; i < out.count; i++) {
            real units, exact = cases[c].reference(x.values[i], y.values[i], &units);
            double wanted = round_to(dtype, (double)exact), got = out.values[i];
            real bound = fminl(units, 1e4) * unit_roundoff(dtype) * fabsl(exact) + underflow;
            if (got != wanted && !(isnan(got) && isnan(wanted)) &&
                !(isfinite(wanted) && fabsl(got - exact) <= bound))
                ck_abort_msg("%s of %.17g, %.17g is %.17g, not %.17g", cases[c].text, x.values[i],
                             y.values[i], got, wanted);
        }
    }
    array_free(&x);
    array_free(&y);
    array_free(&out);
    fixture_close(&f);
}

TEST(gelu_of_every_f16_is_rounded_once_to_the_nearest)
{
    fixture f = fixture_open();
    require_feature(&f, "storageBuffer16BitAccess");
    test_array x = array_random(&f, MILLRACE_F16, SHAPE(1 << 16), 0, 0, 1);
    test_array out = array_random(&f, MILLRACE_F16, SHAPE(1 << 16), 0, 0, 1);
    static uint16_t patterns[1 << 16];
    for (size_t i = 0; i < x.count; i++)
        patterns[i] = (uint16_t)i;
    OK(millrace_buffer_write(x.array.buffer, 0, patterns, sizeof patterns));
    array_get(&x);
    OK(millrace_map(f.stream, out.array, "gelu(x)", &(millrace_map_input){"x", x.array, 0}, 1));
    array_get(&out);
    for (size_t i = 0; i < x.count; i++) {
        real units, exact = reference_gelu(x.values[i], 0, &units);
        real error = fminl(units, 1e4) * unit_roundoff(MILLRACE_F32);
        double one = round_to(MILLRACE_F16, (double)(exact * (1 - error)));
        double other = round_to(MILLRACE_F16, (double)(exact * (1 + error)));
        expect_near(out.values[i], out.values[i] == one ? one : other, 0, "gelu", i);
    }
    array_free(&x);
    array_free(&out);
    fixture_close(&f);
}

TEST(f64_rounds_to_whole_numbers_as_c_does_at_every_tie_and_signed_zero)
{
    static const double sizes[] = {0,
                                   0.3,
                                   0.49999999999999994,
                                   0.5,
                                   1.5,
                                   2.5,
                                   0x1p24 + 0.5,
                                   0x1p25 + 1.5,
                                   0x1p40 + 0.75,
                                   0x1p51 + 0.5,
                                   0x1p51 + 1.5,
                                   0x1p52 + 1,
                                   1e300,
                                   INFINITY};
    static const struct {
        const char *text;
        double (*reference)(double);
    } roundings[] = {
        {"floor(x)", floor}, {"ceil(x)", ceil}, {"trunc(x)", trunc}, {"round(x)", rint}};
    fixture f = fixture_open();
    require_feature(&f, "shaderFloat64");
    test_array x = array_random(&f, MILLRACE_F64, SHAPE(2 * COUNT_OF(sizes)), 0, 0, 1);
    test_array out = array_random(&f, MILLRACE_F64, SHAPE(2 * COUNT_OF(sizes)), 0, 0, 1);
    for (size_t i = 0; i < x.count; i++)
        x.values[i] = i % 2 ? -sizes[i / 2] : sizes[i / 2];
    array_put(&x);
    for (size_t r = 0; r < COUNT_OF(roundings); r++) {
        OK(millrace_map(f.stream, out.array, roundings[r].text,
                        &(millrace_map_input){"x", x.array, 0}, 1));
        array_get(&out);
        for (size_t i = 0; i < out.count; i++) {
            double wanted = roundings[r].reference(x.values[i]), got = out.values[i];
            ck_assert_msg(got == wanted && !signbit(got) == !signbit(wanted),
                          "%s of %.17g is %.17g, not %.17g", roundings[r].text, x.values[i], got,
                          wanted);
        }
    }
    array_free(&x);
    array_free(&out);
    fixture_close(&f);
}
END_TEST
