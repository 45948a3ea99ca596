/* Makes arguments of all kinds for the GLSL math library, and runs a shader on them. */
#include "tests/runtime/shader/math_results.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

real math_round(const math_results *results, real value)
{
    return results->is_f64 ? (real)(double)value : (real)(float)value;
}

bool math_is_near(const math_results *results, real got, real exact, real units, real scale)
{
    real wanted = math_round(results, exact);
    if (got == wanted || isnan(got) || isnan(wanted))
        return got == wanted || (isnan(got) && isnan(wanted));
    if (isinf(exact))
        return false;
    /* An infinity stands for the numbers past the largest, which the bound may reach. */
    real error = isinf(got) ? 4 / results->least - (got < 0 ? -exact : exact) : fabsl(got - exact);
    return error <= units * results->unit * scale + 2 * results->least;
}

/* Returns a number from -1 up to 1. */
static double draw(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 10) * 0x1p-53 - 1;
}

static real random_argument(bool is_f64)
{
    double value = draw(), other = draw(), sign = value < 0 ? -1 : 1;
    switch ((int)(fabs(draw()) * 9)) {
    case 0:
        return ldexp(value + sign, (int)(other * (is_f64 ? 1022 : 126)));
    case 1:
        return ldexp(value + sign, (int)(other * 30));
    case 2:
        return sign * (1 + ldexp(draw(), -(int)(fabs(other) * (is_f64 ? 52 : 23))));
    case 3:
        return round(value * exp2(fabs(other) * 24)) * M_PI_2;
    case 4:
        return round(value * 24) / 2;
    case 5:
        return value * other * (is_f64 ? 800 : 110);
    case 6:
        return value * 12;
    default:
        return value * 2.2;
    }
}

static void choose_points(math_results *results)
{
    double largest = results->is_f64 ? DBL_MAX : FLT_MAX, least = (double)results->least;
    /* No number of the type is nearer to a multiple of pi / 2. */
    double hardest = results->is_f64 ? 0x1.6ac5b262ca1ffp849 : 0x1.f37c8ap95;
    const double special[] = {
        0,  1,     2,   3,   0.5,  2.5, 1e-30, 1e-5,  1.0001,      M_PI,    20,      65,       88,
        89, 252.9, 709, 710, 1000, 1e9, 1e30,  least, 3.3 * least, largest, hardest, INFINITY, NAN};
    size_t kinds = 2 * COUNT_OF(special);
    for (size_t i = 0; i < POINT_COUNT; i++) {
        real *point = results->points[i];
        size_t picks[] = {i, i / kinds, (size_t)(fabs(draw()) * 1e6), (size_t)(fabs(draw()) * 1e6)};
        for (size_t k = 0; k < 4; k++) {
            real pick = special[picks[k] % kinds / 2] * (picks[k] % 2 ? -1 : 1);
            point[k] = i < kinds * kinds ? pick : random_argument(results->is_f64);
            point[k] = math_round(results, point[k]);
        }
        /* Some third arguments cancel the product of the first two, as only a true fma survives. */
        real cancelling = math_round(results, -point[0] * point[1]);
        if (i % 7 == 0 && fabsl(cancelling) >= least)
            point[2] = cancelling;
    }
}

static millrace_buffer upload_points(const fixture *f, const math_results *results, size_t size)
{
    void *bytes = test_allocate((size_t)POINT_COUNT * 4 * size);
    for (size_t i = 0; i < (size_t)POINT_COUNT * 4; i++) {
        if (results->is_f64)
            ((double *)bytes)[i] = (double)results->points[i / 4][i % 4];
        else
            ((float *)bytes)[i] = (float)results->points[i / 4][i % 4];
    }
    millrace_buffer buffer = new_words(f, "points", POINT_COUNT * size, 0);
    OK(millrace_buffer_write(buffer, 0, bytes, (size_t)POINT_COUNT * 4 * size));
    free(bytes);
    return buffer;
}

static millrace_kernel make_kernel(const fixture *f, bool is_f64, const char *statements,
                                   size_t value_count)
{
    static char glsl[8192];
    const char *type = is_f64 ? "double" : "float", *prefix = is_f64 ? "d" : "";
    snprintf(glsl, sizeof glsl,
             "#version 450\n"
             "#include <millrace/complex.glsl>\n"
             "layout(local_size_x = %d) in;\n"
             "layout(binding = 0) readonly buffer Points { %svec4 points[]; };\n"
             "layout(binding = 1) writeonly buffer Values { %s values[]; };\n"
             "uint at = gl_GlobalInvocationID.x * %u;\n"
             "void put(%s value) { values[at++] = value; }\n"
             "void put(bool value) { put(value ? 1.0 : 0.0); }\n"
             "void put(%svec2 value) { put(value.x); put(value.y); }\n"
             "void main() { %svec4 point = points[gl_GlobalInvocationID.x];\n%s}\n",
             GROUP_SIZE, prefix, type, (unsigned)value_count, type, prefix, prefix, statements);
    millrace_kernel kernel;
    OK(millrace_kernel_create(f->device,
                              MILLRACE_DESC(millrace_kernel_desc, .glsl = glsl,
                                            .flags = MILLRACE_KERNEL_PRESERVE_INF_NAN),
                              &kernel));
    return kernel;
}

math_results math_run(bool is_f64, const char *statements, size_t value_count)
{
    test_needs_default_path();
    if (is_f64 && LDBL_MANT_DIG <= DBL_MANT_DIG)
        test_skip("long double has no more digits than double");
    fixture f = fixture_open();
    if (is_f64)
        require_feature(&f, "shaderFloat64");
    millrace_kernel kernel = make_kernel(&f, is_f64, statements, value_count);
    size_t count = POINT_COUNT * value_count, size = is_f64 ? sizeof(double) : sizeof(float);
    math_results results = {
        is_f64, (is_f64 ? DBL_EPSILON : FLT_EPSILON) / 2, is_f64 ? DBL_MIN : FLT_MIN,
        test_allocate(POINT_COUNT * sizeof *results.points), test_allocate(count * sizeof(real))};
    choose_points(&results);
    millrace_buffer values = new_words(&f, "values", count * size / 4, 0);
    const millrace_arg args[] = {millrace_whole(upload_points(&f, &results, size)),
                                 millrace_whole(values)};
    OK(millrace_launch(f.stream, kernel, (millrace_grid){POINT_COUNT / GROUP_SIZE, 1, 1}, args, 2,
                       NULL, 0));
    void *bytes = test_allocate(count * size);
    OK(millrace_buffer_read(values, 0, bytes, count * size));
    for (size_t i = 0; i < count; i++)
        results.values[i] = is_f64 ? ((double *)bytes)[i] : ((float *)bytes)[i];
    free(bytes);
    fixture_close(&f);
    return results;
}

void math_free(math_results *results)
{
    free(results->points);
    free(results->values);
}
