/* Softmax and the norms against their formulas in long doubles. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdlib.h>

typedef enum kind {
    SOFTMAX,
    LAYER_NORM,
    RMS_NORM,
    KIND_COUNT
} kind;

enum {
    ROUNDINGS = 64,
    LONG_ROW = 33001 /* more than any team holds */
};

static const double epsilon = 1e-5;

typedef struct inputs {
    kind kind;
    test_array x, weight, bias;
} inputs;

static millrace_status run(millrace_stream stream, const inputs *in, millrace_array out)
{
    if (in->kind == SOFTMAX)
        return millrace_softmax(stream, out, in->x.array);
    if (in->kind == RMS_NORM)
        return millrace_rms_norm(stream, out, in->x.array, &in->weight.array, epsilon);
    return millrace_layer_norm(stream, out, in->x.array, &in->weight.array, &in->bias.array,
                               epsilon);
}

static void expect_row(const inputs *in, const double *x, const double *got, millrace_dtype dtype)
{
    size_t length = in->weight.count;
    long double top = -INFINITY, mean = 0, total = 0;
    for (size_t i = 0; i < length; i++) {
        top = isnan(x[i]) || x[i] > top ? x[i] : top;
        mean += in->kind == LAYER_NORM ? x[i] : 0;
    }
    mean /= length;
    for (size_t i = 0; i < length; i++)
        total += in->kind == SOFTMAX ? expl(x[i] - top) : (x[i] - mean) * (x[i] - mean);
    double computed = ROUNDINGS * unit_roundoff(dtype == MILLRACE_F64 ? dtype : MILLRACE_F32);
    double smallest = dtype == MILLRACE_F16 ? 0x1p-24 : 0;
    for (size_t i = 0; i < length; i++) {
        long double normal = (x[i] - mean) / sqrtl(total / length + epsilon);
        double bias = in->kind == LAYER_NORM ? in->bias.values[i] : 0;
        double wanted = (double)(in->kind == SOFTMAX ? expl(x[i] - top) / total
                                                     : normal * in->weight.values[i] + bias);
        double size = in->kind == SOFTMAX ? wanted : 1 + fabs(wanted);
        expect_near(got[i], wanted,
                    computed * size + unit_roundoff(dtype) * fabs(wanted) + smallest, "element", i);
    }
}

/* A second run, in place and from a graph, must give the same bits. Frees x. */
static void check(const fixture *f, kind k, test_array x)
{
    millrace_array shape = SHAPE(x.array.shape[1]);
    inputs in = {k, x, array_random(f, x.array.dtype, shape, x.array.offset * 2, -1, 1),
                 array_random(f, x.array.dtype, shape, x.array.offset * 3, -1, 1)};
    test_array out = array_random(f, x.array.dtype, x.array, x.array.offset, 5, 9);
    OK(run(f->stream, &in, out.array));
    array_get(&out);
    for (size_t start = 0; start < x.count; start += in.weight.count)
        expect_row(&in, x.values + start, out.values + start, x.array.dtype);

    millrace_stream stream = new_stream(f, "recorded");
    OK(millrace_graph_begin(stream));
    OK(run(stream, &in, x.array));
    millrace_graph graph = end_graph(stream);
    OK(millrace_graph_launch(stream, graph));
    array_get(&x);
    for (size_t i = 0; i < x.count; i++)
        expect_near(x.values[i], out.values[i], 0, "in place", i);
    OK(millrace_graph_destroy(graph));
    OK(millrace_stream_destroy(stream));
    array_free(&x);
    array_free(&out);
    array_free(&in.weight);
    array_free(&in.bias);
}

TEST(rows_of_any_length_are_right)
{
    static const uint64_t cases[][3] = {/* rows, length, offset */
                                        {3, 0, 0},   {0, 3, 0},    {1, 1, 0},    {301, 7, 1},
                                        {9, 100, 0}, {2, 4096, 0}, {2, 33004, 0}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (kind k = 0; k < KIND_COUNT; k++)
            check(&f, k,
                  array_random(&f, MILLRACE_F32, SHAPE(cases[i][0], cases[i][1]), cases[i][2], -4,
                               9));
    }
    fixture_close(&f);
}

TEST(a_row_with_more_parts_than_a_team_has_threads_is_right)
{
    fixture f = fixture_open();
    check(&f, LAYER_NORM, array_random(&f, MILLRACE_F32, SHAPE(1, (1 << 20) + 4), 0, -4, 9));
    fixture_close(&f);
}

TEST(rows_are_right_without_subgroups)
{
    test_disable("subgroupSizeControl");
    fixture f = fixture_open();
    for (kind k = 0; k < KIND_COUNT; k++)
        check(&f, k, array_random(&f, MILLRACE_F32, SHAPE(3, k ? 200 : 33004), 0, -4, 9));
    fixture_close(&f);
}

TEST_REPEATED(rows_keep_to_the_limits_of_small_gpus, SMALL_GPU_COUNT)
{
    fixture f = open_small_gpu(_i);
    check(&f, SOFTMAX, array_random(&f, MILLRACE_F32, SHAPE(2, 4100), 0, -4, 9));
    fixture_close(&f);
}

TEST(rows_of_every_float_dtype_are_right)
{
    static const millrace_dtype dtypes[] = {MILLRACE_F16, MILLRACE_BF16, MILLRACE_F64};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        for (kind k = 0; k < KIND_COUNT && can_test_dtype(&f, dtypes[i]); k++)
            check(&f, k, array_random(&f, dtypes[i], SHAPE(5, 60), (i + k + 1) % 2, -4, 9));
    }
    fixture_close(&f);
}

TEST(rows_of_f32_can_be_stored_as_a_narrower_dtype)
{
    static const struct {
        kind kind;
        millrace_dtype dtype;
        uint64_t length, offset;
    } cases[] = {{RMS_NORM, MILLRACE_F16, 768, 4},
                 {LAYER_NORM, MILLRACE_BF16, 61, 1},
                 {SOFTMAX, MILLRACE_F16, 61, 3},
                 {RMS_NORM, MILLRACE_BF16, 33004, 0}};
    fixture f = fixture_open();
    require_feature(&f, "storageBuffer16BitAccess");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t length = cases[i].length;
        inputs in = {cases[i].kind, array_random(&f, MILLRACE_F32, SHAPE(3, length), 0, -4, 9),
                     array_random(&f, MILLRACE_F32, SHAPE(length), 0, -1, 1),
                     array_random(&f, MILLRACE_F32, SHAPE(length), 0, -1, 1)};
        test_array out = array_random(&f, cases[i].dtype, in.x.array, cases[i].offset, 5, 9);
        OK(run(f.stream, &in, out.array));
        array_get(&out);
        for (size_t start = 0; start < out.count; start += length)
            expect_row(&in, in.x.values + start, out.values + start, cases[i].dtype);
        array_free(&out);
        array_free(&in.x);
        array_free(&in.weight);
        array_free(&in.bias);
    }
    fixture_close(&f);
}

TEST(values_far_from_zero_lose_nothing_to_cancellation_or_overflow)
{
    fixture f = fixture_open();
    for (kind k = SOFTMAX; k <= LAYER_NORM; k++) {
        check(&f, k, array_random(&f, MILLRACE_F32, SHAPE(9, 100), 0, 1e6, 1e6 + 2));
        check(&f, k, array_random(&f, MILLRACE_F32, SHAPE(2, 33004), 0, -1e6 - 2, -1e6));
    }
    fixture_close(&f);
}

TEST(norms_are_right_for_values_whose_squares_overflow)
{
    fixture f = fixture_open();
    for (kind k = LAYER_NORM; k < KIND_COUNT; k++) {
        check(&f, k, array_random(&f, MILLRACE_F32, SHAPE(9, 100), 0, -3e38, 3e38));
        check(&f, k, array_random(&f, MILLRACE_F32, SHAPE(9, 100), 0, 1e30, 1e30));
        /* Each part of a long row has a scale of its own. */
        test_array x = array_random(&f, MILLRACE_F32, SHAPE(2, 33004), 0, 1, 2);
        for (size_t i = 0; i < x.count; i++)
            x.values[i] *= i < 33004 ? 1e16 * (double)i : pow(10, (double)(i - 33004) / 600 - 25);
        array_put(&x);
        check(&f, k, x);
    }
    if (can_test_dtype(&f, MILLRACE_F64))
        check(&f, LAYER_NORM, array_random(&f, MILLRACE_F64, SHAPE(5, 60), 0, -1e300, 1e300));
    fixture_close(&f);
}

static test_array special_rows(const fixture *f, millrace_dtype dtype, size_t length)
{
    static const double rows[][2] = {/* all elements, and the last */
                                     {-INFINITY, 3}, {1, -INFINITY}, {-INFINITY, -INFINITY},
                                     {1, INFINITY},  {1, NAN},       {-INFINITY, NAN},
                                     {-1e30, 0}};
    test_array x = array_random(f, dtype, SHAPE(COUNT_OF(rows), length), 0, 0, 1);
    for (size_t i = 0; i < x.count; i++)
        x.values[i] = rows[i / length][i % length == length - 1];
    array_put(&x);
    return x;
}

TEST(softmax_treats_infinities_and_nan_as_its_formula_does)
{
    fixture f = fixture_open();
    check(&f, SOFTMAX, special_rows(&f, MILLRACE_F32, 7));
    check(&f, SOFTMAX, special_rows(&f, MILLRACE_F32, LONG_ROW));
    if (can_test_dtype(&f, MILLRACE_F64))
        check(&f, SOFTMAX, special_rows(&f, MILLRACE_F64, LONG_ROW));
    fixture_close(&f);
}

TEST(a_norm_needs_no_weight_or_bias)
{
    fixture f = fixture_open();
    setenv("MILLRACE_LOG", "warn", 1);
    capture_start();
    test_array x = array_random(&f, MILLRACE_F32, SHAPE(2), 0, 0, 1);
    x.values[0] = 1e-30; /* With no epsilon, squares that underflow would matter. */
    x.values[1] = 7e-30;
    array_put(&x);
    OK(millrace_rms_norm(f.stream, x.array, x.array, NULL, 0));
    array_get(&x);
    expect_near(x.values[1], 7.0 / 5, 1e-6, "rms_norm", 1);
    OK(millrace_layer_norm(f.stream, x.array, x.array, NULL, NULL, 0));
    array_get(&x);
    expect_near(x.values[0], -1, 1e-6, "layer_norm", 0);
    const char *warnings = capture_end();
    ck_assert_str_eq(warnings, "");
    array_free(&x);
    fixture_close(&f);
}

TEST(rows_that_do_not_fit_are_refused_by_name)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    fixture f = fixture_open();
    millrace_array x = millrace_matrix(new_words(&f, "x", WORDS, 0), MILLRACE_F32, 3, 4);
    millrace_array other = millrace_vector(new_words(&f, "other", WORDS, 0), MILLRACE_F32, 3);
    millrace_array shifted = x, one = millrace_element(x.buffer, MILLRACE_F32, 0);
    shifted.offset = 1;
    FAILS(millrace_softmax(f.stream, other, x), invalid,
          "`out` (f32 [3]) does not fit `x` (f32 [3, 4])");
    FAILS(millrace_softmax(f.stream, shifted, x), invalid, "overlaps `x`");
    millrace_array narrow = millrace_matrix(x.buffer, MILLRACE_F16, 3, 4);
    FAILS(millrace_rms_norm(f.stream, narrow, x, NULL, 0), invalid, "overlaps `x`");
    FAILS(millrace_rms_norm(f.stream, x, narrow, NULL, 0), invalid, "or f16 or bf16 for f32");
    FAILS(millrace_softmax(f.stream, one, one), invalid, "has no axis");
    FAILS(millrace_layer_norm(f.stream, x, x, NULL, &other, 0), invalid,
          "`bias` (f32 [3]) does not fit `x` (f32 [3, 4])");
    FAILS(millrace_rms_norm(f.stream, x, x, NULL, -1), invalid, "`epsilon` is -1");
    fixture_close(&f);
}
