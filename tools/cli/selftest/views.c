/* Checks assign and evaluate, on views with strides. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

/* Returns the value at a view's index, which counts in row-major order. */
static double value_at(const tensor *x, const millrace_view *view, size_t index)
{
    int64_t place = (int64_t)(view->offset - x->array.offset);
    for (uint32_t axis = view->rank; axis-- > 0; index /= (size_t)view->shape[axis])
        place += (int64_t)(index % view->shape[axis]) * view->strides[axis];
    return x->values[place];
}

/* ---- Assign --------------------------------------------------------------------------------- */

enum {
    STEPS,
    TRANSPOSED
};

/* The sizes are those of the output. The input is i32. */
static const sample assignments[] = {
    {"every other column, backward", {3, 37, 29}, F32 | F64 | BF16 | U8, .variant = STEPS},
    {"a transpose that converts", {2, 67, 45}, F32 | U8, .variant = TRANSPOSED},
    {"the largest tiles", {1, 1501, 1003}, F32, TRANSPOSED, .flags = GPU_ONLY},
    {0},
};

static void check_assign(trial *t)
{
    const uint32_t *size = t->sample->size;
    bool turns = t->sample->variant == TRANSPOSED;
    tensor *out = tensor_blank(t, t->dtype, size);
    tensor *x = tensor_random(t, MILLRACE_I32,
                              turns ? SHAPE(size[0], size[2], size[1])
                                    : SHAPE(size[0], size[1], 2 * size[2] + 1));
    millrace_view view = tensor_view(t, x);
    must(t, turns ? millrace_view_transpose(&view, 1, 2)
                  : millrace_view_slice(&view, 2, -1, size[2], -2));
    must(t, millrace_assign(t->streams[0], tensor_view(t, out), view));
    for (size_t i = 0; i < out->count; i++)
        tensor_expect(t, out, i, value_at(x, &view, i), 0);
}

/* ---- Evaluate ------------------------------------------------------------------------------- */

enum {
    MIXED,
    FUNCTIONS,
    OVER_ALL,
    OVER_ROWS
};

#define SQUARES "d = x - y; squares = sum(d * d); largest = max(d + index())"

/* The sizes are the rows and the columns. Several workgroups share each of the reductions. */
static const sample formulas[] = {
    {"x * y + (index(-1) & 3)", {70, 101}, F32 | F64 | BF16 | I32, .variant = MIXED},
    {"sin(100 * x) + atan2(x, y) + erf(x) + abs(x) ** y + real(exp(complex(x, y)))",
     {9, 64},
     F64,
     .variant = FUNCTIONS},
    {SQUARES, {7, 14293}, F32 | BF16, OVER_ALL, .flags = EXACT_SUMS},
    {SQUARES, {4099, 21}, F32, OVER_ROWS, .flags = EXACT_SUMS},
    {0},
};

static double functions(double x, double y)
{
    return sin(100 * x) + atan2(x, y) + erf(x) + pow(fabs(x), y) + exp(x) * cos(y);
}

/* x is transposed, and y is one reversed row, which is i32 where the dtypes are mixed. */
static void check_elements(trial *t)
{
    const sample *s = t->sample;
    uint32_t columns = s->size[1];
    tensor *x = tensor_random(t, t->dtype, SHAPE(columns, s->size[0]));
    tensor *y = tensor_random(t, s->variant == MIXED ? MILLRACE_I32 : t->dtype, SHAPE(columns));
    tensor *out = tensor_blank(t, t->dtype, s->size);
    millrace_variable output = {"out", .view = tensor_view(t, out)};
    millrace_variable inputs[] = {{"x", .view = tensor_view(t, x)},
                                  {"y", .view = tensor_view(t, y)}};
    must(t, millrace_view_transpose(&inputs[0].view, 0, 1));
    must(t, millrace_view_slice(&inputs[1].view, 0, -1, columns, -1));
    must(t, millrace_evaluate(t->streams[0], &output, 1, s->what, inputs, 2));
    for (size_t i = 0; i < out->count; i++) {
        double a = value_at(x, &inputs[0].view, i), b = value_at(y, &inputs[1].view, i % columns);
        if (s->variant == MIXED)
            tensor_expect(t, out, i, a * b + (double)(i % columns & 3), roundings(t, 2) * fabs(b));
        else /* A function is within 8 roundings, and the magnitudes add up to less than 10. */
            tensor_expect(t, out, i, functions(a, b), roundings(t, 12) * 10);
    }
}

/* The workgroups count their arrivals in memory that later launches use again, so there are two. */
static void check_reductions(trial *t)
{
    const sample *s = t->sample;
    uint32_t results = s->variant == OVER_ROWS ? s->size[1] : 1;
    for (int launch = 0; launch < 2; launch++) {
        tensor *x = tensor_random(t, t->dtype, s->size), *y = tensor_random(t, t->dtype, s->size);
        tensor *squares = tensor_blank(t, MILLRACE_F32, SHAPE(results));
        tensor *largest = tensor_blank(t, MILLRACE_F32, SHAPE(results));
        const millrace_variable outputs[] = {{"squares", .view = tensor_view(t, squares)},
                                             {"largest", .view = tensor_view(t, largest)}};
        const millrace_variable inputs[] = {{"x", .view = tensor_view(t, x)},
                                            {"y", .view = tensor_view(t, y)}};
        must(t, millrace_evaluate(t->streams[0], outputs, 2, s->what, inputs, 2));
        for (size_t result = 0; result < results; result++) {
            double sum = 0, most = -INFINITY;
            for (size_t i = result; i < x->count; i += results) {
                double d = x->values[i] - y->values[i];
                sum += d * d;
                most = fmax(most, d + (double)i);
            }
            tensor_expect(t, squares, result, sum, 0);
            tensor_expect(t, largest, result, most, 0);
        }
    }
}

static void check_evaluate(trial *t)
{
    bool reduces = t->sample->variant == OVER_ALL || t->sample->variant == OVER_ROWS;
    (reduces ? check_reductions : check_elements)(t);
}

const family view_families[] = {
    {"assign", check_assign, assignments, .moves_bits = true},
    {"evaluate", check_evaluate, formulas, .needs_glsl = true},
    {0},
};
