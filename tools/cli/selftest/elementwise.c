/* Checks axpy, scale, cast and map. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

/* ---- Axpy and scale ------------------------------------------------------------------------- */

enum {
    ALPHA = 3,
    ALPHA_ON_DEVICE = 1 /* a variant */
};

static const sample vectors[] = {
    {"aligned", {10007}, .dtypes = ARITHMETIC},
    {"unaligned, alpha on the device", {1001}, F32, ALPHA_ON_DEVICE, .flags = OFF_ALIGNMENT},
    {0},
};

static void check_multiple(trial *t, bool adds)
{
    tensor *x = tensor_random(t, t->dtype, t->sample->size);
    tensor *y = (adds ? tensor_random : tensor_blank)(t, t->dtype, t->sample->size);
    tensor_spoil(t, x, 100, 1);
    millrace_scalar alpha = millrace_number(ALPHA);
    double factor = ALPHA;
    if (t->sample->variant == ALPHA_ON_DEVICE) {
        tensor *element = tensor_random(t, t->dtype, SHAPE(1));
        alpha = millrace_number_at(tensor_send(t, element), ALPHA);
        factor *= element->values[0];
    }
    must(t, (adds ? millrace_axpy : millrace_scale)(t->streams[0], tensor_send(t, y), alpha,
                                                    tensor_send(t, x)));
    for (size_t i = 0; i < x->count; i++)
        tensor_expect(t, y, i, factor * x->values[i] + (adds ? y->values[i] : 0),
                      roundings(t, 3) * (ALPHA + 1));
}

static void check_axpy(trial *t)
{
    check_multiple(t, true);
}

static void check_scale(trial *t)
{
    check_multiple(t, false);
}

/* ---- Cast ----------------------------------------------------------------------------------- */

static const sample casts[] = {{"from f32 and back", {4099}, .dtypes = EVERY_DTYPE & ~F32}, {0}};

static double cast_value(millrace_dtype to, double value)
{
    if (dtype_is_float(to))
        return value;
    if (to == MILLRACE_BOOL32)
        return value != 0;
    double largest = (double)dtype_largest(to);
    double lowest = dtype_describe(to)->kind == 'i' ? -largest - 1 : 0;
    return isnan(value) ? 0 : fmin(fmax(trunc(value), lowest), largest);
}

/* The magnitudes reach from below f16's subnormal numbers to beyond every integer. */
static tensor *wide_ranging(trial *t, millrace_dtype dtype)
{
    tensor *x = tensor_random(t, dtype, t->sample->size);
    for (size_t i = 0; i < x->count; i++)
        x->values[i] = ldexp(x->values[i], (int)draw_below(t, 96) - 28);
    x->values[0] = NAN;
    x->values[1] = INFINITY;
    x->values[2] = -INFINITY;
    x->values[3] = 0;
    return x;
}

static void check_cast(trial *t)
{
    tensor *x = wide_ranging(t, MILLRACE_F32), *y = tensor_blank(t, t->dtype, t->sample->size);
    must(t, millrace_cast(t->streams[0], y->array, tensor_send(t, x)));
    for (size_t i = 0; i < x->count; i++)
        tensor_expect(t, y, i, cast_value(t->dtype, x->values[i]), 0);

    /* An f64 that came from an f32 would need no rounding on the way back. */
    if (t->dtype == MILLRACE_F64)
        y = wide_ranging(t, t->dtype);
    tensor *back = tensor_blank(t, MILLRACE_F32, t->sample->size);
    must(t, millrace_cast(t->streams[0], back->array, tensor_send(t, y)));
    for (size_t i = 0; i < x->count; i++)
        tensor_expect(t, back, i, tensor_results(t, y)[i], 0);
}

/* ---- Map ------------------------------------------------------------------------------------ */

enum {
    OPERATORS,
    FUNCTIONS,
    F32_FUNCTIONS
};

/* The sizes are the rows and columns of x. The one row of y is broadcast. */
static const sample expressions[] = {
    {"a * x * y + max(x, y) + abs(y) // 7", {37, 101}, ARITHMETIC, .variant = OPERATORS},
    {"exp(x) + tanh(x) / y + sqrt(x * x) + log(abs(x))", {9, 256}, F32 | F64, .variant = FUNCTIONS},
    {"sin(a * x) + cos(y) + erf(x)", {9, 256}, F32, .variant = F32_FUNCTIONS},
    {0},
};

static double evaluate(unsigned expression, double x, double y)
{
    if (expression == OPERATORS)
        return ALPHA * x * y + (x < y ? y : x) + floor(fabs(y) / 7);
    if (expression == FUNCTIONS)
        return exp(x) + tanh(x) / y + fabs(x) + log(fabs(x));
    return sin(ALPHA * x) + cos(y) + erf(x);
}

static void check_map(trial *t)
{
    const sample *s = t->sample;
    tensor *x = tensor_random(t, t->dtype, s->size), *out = tensor_blank(t, t->dtype, s->size);
    tensor *y = tensor_random(t, t->dtype, SHAPE(s->size[1]));
    tensor_spoil(t, x, s->size[1], 1);
    millrace_map_input inputs[] = {{.name = "x", .array = tensor_send(t, x)},
                                   {.name = "y", .array = tensor_send(t, y)},
                                   {.name = "a", .value = ALPHA}};
    must(t, millrace_map(t->streams[0], out->array, s->what, inputs, 3));
    /* A function is within 8 roundings, and the terms' magnitudes add up to less than 8. */
    for (size_t i = 0; i < x->count; i++)
        tensor_expect(t, out, i, evaluate(s->variant, x->values[i], y->values[i % y->count]),
                      roundings(t, 12) * 8);
}

const family elementwise_families[] = {
    {"axpy", check_axpy, vectors, .takes_non_finite = true},
    {"scale", check_scale, vectors, .takes_non_finite = true},
    {"cast", check_cast, casts, .moves_bits = true},
    {"map", check_map, expressions, .needs_glsl = true, .takes_non_finite = true},
    {0},
};
