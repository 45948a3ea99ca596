/* Matrix products against sums in long double, on the paths of a CPU driver and of a GPU. These
 * tests also run on a driver with cooperative matrices. */
#include "tests/kernels/products.h"
#include "tests/streams/stage.h"

#include <math.h>

static const product_case cases[] = {
    {64, 64, 64, .alpha = 1},
    {33, 17, 50, .transpose_a = true, .offset = 1, .gap = 3, .batch = 2, .alpha = 2, .beta = 3},
    {40, 72, 600, .transpose_b = true, .gap = 8, .batch = 3, .alpha = 1, .beta = 1, .wide = true},
    {1, 1, 1, .transpose_a = true, .offset = 1, .alpha = 3},
    {5, 7, 0, .alpha = 1, .beta = 2},
    {0, 7, 5, .alpha = 1},
    {130, 257, 1030, .transpose_a = true, .transpose_b = true, .offset = 3, .alpha = 1},
    {200, 64, 4200, .alpha = -1, .beta = 1},
    /* These have enough tiles for a GPU's largest. */
    {1536, 1536, 64, .alpha = 1},
    {1544, 1528, 40, .transpose_a = true, .transpose_b = true, .alpha = 1, .beta = 2},
};

TEST_REPEATED(products_match_the_reference_in_every_dtype_and_layout, 2)
{
    static const millrace_dtype dtypes[] = {MILLRACE_F32,  MILLRACE_F16, MILLRACE_F64,
                                            MILLRACE_BF16, MILLRACE_I32, MILLRACE_U32};
    /* Most cases are a pipeline each, so a dtype takes only some: a bit for each, first on the
     * device as it is, then on one that poses as a GPU. */
    static const uint32_t chosen[2][COUNT_OF(dtypes)] = {{0xff, 0x7f, 0x32, 0x3a, 0x34, 0x31},
                                                         {0x382, 0x100, 0x40}};
    if (_i)
        pose_as_a_gpu();
    fixture f = fixture_open();
    for (size_t type = 0; type < COUNT_OF(dtypes); type++) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            /* A faked adapter has no cooperative matrices, so their large tiles need this one. */
            bool may_use_matrices =
                !_i && dtypes[type] == MILLRACE_F16 && f.info.kind != MILLRACE_ADAPTER_CPU;
            if ((chosen[_i][type] >> i & 1 || may_use_matrices) && can_test_dtype(&f, dtypes[type]))
                product_run_case(&f, dtypes[type], &cases[i]);
        }
    }
    fixture_close(&f);
}
END_TEST

TEST(narrow_tiles_and_epilogues_of_f16_match_the_reference)
{
    static const typed_case narrow[] = {
        {MILLRACE_F16, {3, 200, 1104, .alpha = 1}},
        {MILLRACE_F16,
         {72, 8, 520, .transpose_b = true, .alpha = 2, .beta = 1, .epilogue = BIAS_AND_GELU}},
        {MILLRACE_F16,
         {33, 44, 50, .gap = 4, .batch = 2, .alpha = 2, .beta = 3,
          .epilogue = EVERY_KIND_OF_INPUT}},
    };
    product_run_cases(narrow, COUNT_OF(narrow));
}
END_TEST

TEST(a_product_of_doubles_fits_in_the_least_shared_memory)
{
    pose_as_a_gpu();
    spy_fake_least_limits(5);
    fixture f = fixture_open();
    require_feature(&f, "shaderFloat64");
    product_run_case(&f, MILLRACE_F64, &(product_case){8, 8, 20, .alpha = 1});
    product_run_case(&f, MILLRACE_F64, &(product_case){512, 512, 132, .alpha = 1});
    fixture_close(&f);
}
END_TEST

TEST(a_product_may_be_wider_than_a_grid_and_longer_than_a_drivers_loops)
{
    fixture f = fixture_open();
    product_run_case(&f, MILLRACE_F32, &(product_case){1, 2703360, 2, .alpha = 1});
    product_run_case(&f, MILLRACE_I32, &(product_case){3, 2, 200000, .alpha = 1});
    product_run_case(&f, MILLRACE_F32, &(product_case){3, 2, 200000, .alpha = 1});
    fixture_close(&f);
}
END_TEST

TEST(nan_and_infinity_spread_unless_their_factor_is_zero)
{
    fixture f = fixture_open();
    for (int i = 0; i < 8; i++) {
        millrace_dtype dtype = i & 4 ? MILLRACE_F16 : MILLRACE_F32;
        if (!can_test_dtype(&f, dtype))
            continue;
        product_case c = {19, 21, 23, .alpha = i & 1, .beta = i & 2};
        stored_matrices a = product_store(&f, dtype, &c, 0, c.m, c.k),
                        b = product_store(&f, dtype, &c, 0, c.k, c.n);
        stored_matrices out = product_store(&f, dtype, &c, 0, c.m, c.n);
        a.memory.values[c.k] = INFINITY;
        b.memory.values[c.k * c.n - 1] = out.memory.values[0] = NAN;
        array_put(&a.memory);
        array_put(&b.memory);
        array_put(&out.memory);
        product_multiply_and_check(&f, &c, &a, &b, &out);
    }
    fixture_close(&f);
}
END_TEST

TEST(a_graph_of_a_product_reads_its_scalars_at_each_replay)
{
    fixture f = fixture_open();
    millrace_stream stream = new_stream(&f, "recorder");
    test_array a = array_random(&f, MILLRACE_F32, SHAPE(2, 9000), 0, 1, 1);
    test_array out = array_random(&f, MILLRACE_F32, SHAPE(2, 2), 0, 1, 1);
    test_array factor = array_random(&f, MILLRACE_F32, NO_SHAPE, 5, 0, 0);
    OK(millrace_graph_begin(stream));
    OK(millrace_gemm(stream, out.array, millrace_number_at(factor.array, -1), a.array, a.array,
                     millrace_number_at(factor.array, 1),
                     MILLRACE_DESC(millrace_gemm_desc, .transpose_b = 1)));
    millrace_graph graph = end_graph(stream);
    for (int replay = 2; replay <= 3; replay++) {
        factor.values[0] = replay;
        array_put(&factor);
        OK(millrace_graph_launch(stream, graph));
    }
    array_get(&out);
    expect_near(out.values[3], -3 * 9000 + 3 * (-2 * 9000 + 2), 0, "the product", 3);
    array_free(&a);
    array_free(&out);
    array_free(&factor);
    fixture_close(&f);
}
END_TEST

TEST(a_product_that_does_not_fit_is_refused_naming_both_sides)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    fixture f = fixture_open();
    millrace_buffer x = new_words(&f, "x", 64, 0), y = new_words(&f, "y", 64, 0);
    millrace_array a = millrace_matrix(x, MILLRACE_F32, 2, 3),
                   b = millrace_matrix(x, MILLRACE_F32, 3, 2);
    millrace_array out = millrace_matrix(y, MILLRACE_F32, 2, 2);
#define GEMM(out, a, b, ...)                                                   \
    millrace_gemm(f.stream, out, millrace_number(1), a, b, millrace_number(0), \
                  MILLRACE_DESC(millrace_gemm_desc, __VA_ARGS__))
    FAILS(GEMM(out, a, a, 0), invalid, "gemm: `a` (f32 [2, 3]) does not fit `b` (f32 [2, 3])");
    FAILS(GEMM(out, b, a, 0), invalid, "`out` (f32 [2, 2]) does not fit `a` (f32 [3, 2])");
    FAILS(GEMM(out, a, millrace_matrix(x, MILLRACE_I32, 3, 2), 0), invalid, "the same dtype");
    FAILS(GEMM(out, a, millrace_vector(x, MILLRACE_F32, 3), 0), invalid, "is not a matrix");
    FAILS(GEMM(out, a, b, .flags = 6), MILLRACE_ERROR_UNSUPPORTED, "unknown flags: 0x6");
    OK(GEMM(out, a, b, .flags = MILLRACE_GEMM_TF32));
    FAILS(GEMM(out, a, b, .epilogue = {"product + bias"}), MILLRACE_ERROR_COMPILE,
          "no input `bias`");
    FAILS(GEMM(out, millrace_matrix(x, MILLRACE_BF16, 2, 3), millrace_matrix(x, MILLRACE_F16, 3, 2),
               0),
          invalid, "the same dtype");
    FAILS(
        GEMM(millrace_matrix(y, MILLRACE_BF16, 2, 2), a, millrace_matrix(x, MILLRACE_F16, 3, 2), 0),
        invalid, "`out` (bf16 [2, 2]) does not fit `b` (f16");
    FAILS(GEMM(out, a, b, .leading_a = 2), invalid, "leading dimension, 2");
    FAILS(GEMM(out, a, b, .leading_a = UINT64_MAX), MILLRACE_ERROR_OUT_OF_RANGE, "256 bytes");
    millrace_array batch = {y, 0, MILLRACE_F32, 3, {2, 2, 2}};
    FAILS(GEMM(batch, a, b, .stride_out = 3), invalid, "overlap at a stride of 3");

    millrace_array block = {x, 2, MILLRACE_F32, 2, {2, 2}};
    FAILS(GEMM(block, a, b, .leading_a = 8, .leading_b = 8, .leading_out = 8), invalid,
          "overlaps `a`");
    block.offset = 3;
    OK(GEMM(block, a, b, .leading_a = 8, .leading_b = 8, .leading_out = 8));
    fixture_close(&f);
}
END_TEST
