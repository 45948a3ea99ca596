/* Reductions and dot products against long doubles, over shapes that reach each variant. */
#include "tests/kernels/arrays.h"

#include <math.h>

enum {
    DOT = MILLRACE_REDUCE_NORM + 1,
    ROUNDINGS = 80 /* bounds the additions that any element passes through, at these sizes */
};

typedef struct extent {
    uint64_t outer, length, inner, offset;
} extent;

static bool gives_index(int operation)
{
    return operation == MILLRACE_REDUCE_ARGMIN || operation == MILLRACE_REDUCE_ARGMAX;
}

static millrace_status run(millrace_stream stream, int operation, const test_array *out,
                           const test_array *x, const test_array *y)
{
    return operation == DOT ? millrace_dot(stream, out->array, x->array, y->array, -2)
                            : millrace_reduce(stream, out->array, operation, x->array, 1);
}

static double first_extreme(int operation, const double *x, uint64_t length, uint64_t step)
{
    double sign = operation == MILLRACE_REDUCE_MIN || operation == MILLRACE_REDUCE_ARGMIN ? -1 : 1;
    uint64_t best = 0;
    for (uint64_t i = 1; i < length && !isnan(x[best * step]); i++) {
        if (isnan(x[i * step]) || sign * x[i * step] > sign * x[best * step])
            best = i;
    }
    return gives_index(operation) ? (double)best : x[best * step];
}

static void expect_result(int operation, const test_array *out, size_t index, const test_array *x,
                          const test_array *y)
{
    uint64_t length = x->array.shape[1], inner = x->array.shape[2];
    size_t start = index / inner * length * inner + index % inner;
    if (operation != MILLRACE_REDUCE_SUM && operation < MILLRACE_REDUCE_NORM) {
        expect_near(out->values[index], first_extreme(operation, x->values + start, length, inner),
                    0, "extreme", index);
        return;
    }
    bool is_norm = operation == MILLRACE_REDUCE_NORM;
    long double sum = 0, size = 0;
    for (size_t at = start; at < start + length * inner; at += inner) {
        long double term = x->values[at];
        term *= operation == DOT ? y->values[at] : is_norm ? term : 1;
        sum += term;
        size += fabsl(term);
    }
    millrace_dtype dtype = out->array.dtype;
    double wanted = (double)(is_norm ? sqrtl(sum) : sum);
    double computed = unit_roundoff(dtype == MILLRACE_F64 ? dtype : MILLRACE_F32);
    double bound = ROUNDINGS * computed * (is_norm ? wanted : (double)size) +
                   unit_roundoff(dtype) * fabs(wanted);
    expect_near(out->values[index], is_integer(dtype) ? round_to(dtype, wanted) : wanted,
                is_integer(dtype) || !isfinite(bound) ? 0 : bound, "sum", index);
}

/* A second run, from a graph, must give the same bits. */
static void check(const fixture *f, int operation, const test_array *x, const test_array *y)
{
    millrace_dtype dtype = x->array.dtype;
    bool widens = x->array.offset == 0 && (dtype == MILLRACE_F16 || dtype == MILLRACE_BF16);
    dtype = gives_index(operation) ? MILLRACE_U32 : widens ? MILLRACE_F32 : dtype;
    const uint64_t *shape = x->array.shape;
    test_array out = array_random(f, dtype, SHAPE(shape[0], shape[2]), 1, 5, 9);
    test_array again = array_random(f, dtype, SHAPE(shape[0], 1, shape[2]), 0, 5, 9);
    millrace_stream stream = new_stream(f, "recorded");
    OK(run(f->stream, operation, &out, x, y));
    OK(millrace_graph_begin(stream));
    OK(run(stream, operation, &again, x, y));
    millrace_graph graph = end_graph(stream);
    OK(millrace_graph_launch(stream, graph));
    OK(millrace_graph_launch(stream, graph));
    array_get(&out);
    array_get(&again);
    for (size_t i = 0; i < out.count; i++) {
        expect_result(operation, &out, i, x, y);
        expect_near(again.values[i], out.values[i], 0, "the second run", i);
    }
    OK(millrace_graph_destroy(graph));
    OK(millrace_stream_destroy(stream));
    array_free(&out);
    array_free(&again);
}

static void check_random(const fixture *f, int operation, millrace_dtype dtype, extent e)
{
    double high = is_integer(dtype) ? 90000 : 1, low = dtype == MILLRACE_U32 ? 0 : -high / 2;
    millrace_array shape = SHAPE(e.outer, e.length, e.inner);
    test_array x = array_random(f, dtype, shape, e.offset, low, high);
    test_array y = array_random(f, dtype, shape, e.offset * 2, low, high);
    check(f, operation, &x, &y);
    array_free(&x);
    array_free(&y);
}

static void check_shapes(void)
{
    static const extent extents[] = {
        {1, 1, 1, 0},     {0, 5, 1, 0},      {301, 7, 1, 1}, {9, 1000, 1, 0}, {1, 4099, 1, 0},
        {1, 65536, 1, 0}, {2, 140001, 1, 3}, {5, 3, 67, 0},  {2, 130, 3, 1},  {1, 4501, 33, 0}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(extents); i++) {
        check_random(&f, DOT, MILLRACE_F32, extents[i]);
        check_random(&f, (int)i % DOT, MILLRACE_F32, extents[i]);
    }
    fixture_close(&f);
}

TEST(reductions_are_right_along_inner_and_outer_axes)
{
    check_shapes();
}

TEST(reductions_are_right_without_subgroups)
{
    test_disable("subgroupSizeControl");
    check_shapes();
}

TEST(a_gpu_with_small_subgroups_gets_no_more_of_them_than_it_allows)
{
    pose_as_a_gpu();
    fixture f = fixture_open();
    check_random(&f, DOT, MILLRACE_F32, (extent){1, 16384, 1, 0});
    check_random(&f, MILLRACE_REDUCE_ARGMIN, MILLRACE_F32, (extent){1, 1000, 40, 0});
    fixture_close(&f);
}

/* Each dtype adds, and seeks an extreme; each kind of number has both ends of its range. */
TEST(every_dtype_is_reduced_and_integers_wrap)
{
    static const struct {
        millrace_dtype dtype;
        int operation;
        uint64_t length, offset;
    } cases[] = {{MILLRACE_F64, DOT, 140003, 0},
                 {MILLRACE_F64, MILLRACE_REDUCE_ARGMIN, 140003, 1},
                 {MILLRACE_F64, MILLRACE_REDUCE_NORM, 140003, 1},
                 {MILLRACE_F64, MILLRACE_REDUCE_MAX, 203, 0},
                 {MILLRACE_F16, DOT, 140003, 0},
                 {MILLRACE_F16, MILLRACE_REDUCE_SUM, 203, 1},
                 {MILLRACE_F16, MILLRACE_REDUCE_ARGMAX, 203, 1},
                 {MILLRACE_BF16, MILLRACE_REDUCE_NORM, 203, 1},
                 {MILLRACE_BF16, MILLRACE_REDUCE_MIN, 203, 0},
                 {MILLRACE_I32, DOT, 140003, 1},
                 {MILLRACE_I32, MILLRACE_REDUCE_MIN, 203, 0},
                 {MILLRACE_I32, MILLRACE_REDUCE_ARGMAX, 203, 1},
                 {MILLRACE_U32, DOT, 203, 0},
                 {MILLRACE_U32, MILLRACE_REDUCE_ARGMIN, 203, 1},
                 {MILLRACE_U32, MILLRACE_REDUCE_MAX, 203, 0}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (can_test_dtype(&f, cases[i].dtype))
            check_random(&f, cases[i].operation, cases[i].dtype,
                         (extent){1, cases[i].length, 1, cases[i].offset});
    }
    fixture_close(&f);
}

TEST(ties_infinities_and_nan_reduce_as_in_numpy)
{
    static const double rows[][3] = {/* all elements, but for two */
                                     {1, NAN, NAN},
                                     {1, INFINITY, NAN},
                                     {1, INFINITY, -INFINITY},
                                     {1, INFINITY, INFINITY},
                                     {1, 0, 0},
                                     {-INFINITY, -INFINITY, -INFINITY},
                                     {INFINITY, INFINITY, INFINITY}};
    const size_t length = 140001;
    fixture f = fixture_open();
    test_array x = array_random(&f, MILLRACE_F32, SHAPE(COUNT_OF(rows), length, 1), 0, 0, 1);
    for (size_t i = 0; i < x.count; i++)
        x.values[i] = rows[i / length][i % length == 1031 ? 1 : i % length == 65536 ? 2 : 0];
    array_put(&x);
    for (int operation = 0; operation <= DOT; operation++)
        check(&f, operation, &x, &x);
    array_free(&x);
    fixture_close(&f);
}

TEST(a_norm_neither_overflows_nor_underflows_early)
{
    static const double sizes[] = {1e37, 1e-30, 0, 1e306, 1e-290};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        millrace_dtype dtype = i < 3 ? MILLRACE_F32 : MILLRACE_F64;
        if (!can_test_dtype(&f, dtype))
            continue;
        test_array x = array_random(&f, dtype, SHAPE(2, 301, 1), 0, -sizes[i], sizes[i]);
        check(&f, MILLRACE_REDUCE_NORM, &x, &x);
        array_free(&x);
    }
    fixture_close(&f);
}

TEST(a_sum_of_nothing_is_zero_and_all_axes_count_as_flat)
{
    fixture f = fixture_open();
    check_random(&f, MILLRACE_REDUCE_SUM, MILLRACE_F16, (extent){3, 0, 1, 1});
    check_random(&f, MILLRACE_REDUCE_NORM, MILLRACE_F32, (extent){1, 0, 2, 0});
    check_random(&f, DOT, MILLRACE_I32, (extent){1, 0, 1, 0});
    test_array x = array_random(&f, MILLRACE_F32, SHAPE(4, 5), 0, 0, 1);
    test_array out = array_random(&f, MILLRACE_I32, NO_SHAPE, 0, 0, 1);
    x.values[13] = 2;
    array_put(&x);
    OK(millrace_reduce(f.stream, out.array, MILLRACE_REDUCE_ARGMAX, x.array, MILLRACE_ALL_AXES));
    array_get(&out);
    expect_near(out.values[0], 13, 0, "flat index", 0);
    array_free(&x);
    array_free(&out);
    fixture_close(&f);
}

TEST(an_index_may_have_64_bits)
{
    static const extent extents[] = {{301, 16, 1, 0}, {2, 130, 3, 1}, {2, 140001, 1, 3}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(extents); i++) {
        extent e = extents[i];
        int operation = i % 2 ? MILLRACE_REDUCE_ARGMAX : MILLRACE_REDUCE_ARGMIN;
        test_array x =
            array_random(&f, MILLRACE_F32, SHAPE(e.outer, e.length, e.inner), e.offset, 0, 1);
        millrace_buffer words = new_words(&f, "out", 2 * (e.outer * e.inner + 1), UINT32_MAX);
        millrace_array out =
            millrace_matrix(words, i % 2 ? MILLRACE_U64 : MILLRACE_I64, e.outer, e.inner);
        out.offset = 1;
        OK(millrace_reduce(f.stream, out, operation, x.array, 1));
        for (size_t k = 0; k < e.outer * e.inner; k++) {
            const double *line = x.values + k / e.inner * e.length * e.inner + k % e.inner;
            uint64_t index;
            OK(millrace_buffer_read(words, (k + 1) * sizeof index, &index, sizeof index));
            ck_assert_uint_eq(index, (uint64_t)first_extreme(operation, line, e.length, e.inner));
        }
        array_free(&x);
    }
    fixture_close(&f);
}

TEST(a_reduction_that_does_not_fit_is_refused_by_name)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    fixture f = fixture_open();
    millrace_array x = millrace_matrix(new_words(&f, "x", WORDS, 0), MILLRACE_F32, 3, 4);
    millrace_array out = millrace_vector(new_words(&f, "out", WORDS, 0), MILLRACE_F32, 3);
    millrace_array inside = millrace_vector(x.buffer, MILLRACE_F32, 3);
    millrace_array empty = millrace_matrix(x.buffer, MILLRACE_F32, 3, 0);
    FAILS(millrace_reduce(f.stream, out, MILLRACE_REDUCE_SUM, x, 0), invalid,
          "`out` (f32 [3]) does not fit `x` (f32 [3, 4])");
    FAILS(millrace_reduce(f.stream, out, MILLRACE_REDUCE_SUM, x, 2), invalid, "has no axis 2");
    FAILS(millrace_reduce(f.stream, out, MILLRACE_REDUCE_ARGMAX, x, 1), invalid, "i32, u32");
    FAILS(millrace_reduce(f.stream, out, MILLRACE_REDUCE_MIN, empty, 1), invalid, "no elements");
    FAILS(millrace_reduce(f.stream, out, (millrace_reduction)DOT, x, 1), invalid, "6 is not a");
    FAILS(millrace_reduce(f.stream, inside, MILLRACE_REDUCE_SUM, x, 1), invalid, "overlaps `x`");
    FAILS(millrace_dot(f.stream, out, x, inside, 1), invalid, "does not fit `y` (f32 [3])");
    fixture_close(&f);
}
