/* Matrix products of the shapes and mixed dtypes that have kernels of their own, and of any shape.
 */
#include "tests/kernels/products.h"

#include <math.h>

TEST_REPEATED(a_few_rows_or_columns_match_the_reference, 2)
{
    static const typed_case thin[] = {
        {MILLRACE_F32, {3, 200, 1100, .alpha = 1}},
        {MILLRACE_F16, {8, 72, 521, .transpose_b = true, .alpha = 2, .beta = 1}},
        {MILLRACE_F32, {301, 2, 77, .transpose_a = true, .offset = 1, .batch = 2, .alpha = 1}},
        {MILLRACE_F64, {100, 5, 300, .gap = 4, .batch = 3, .alpha = 1, .beta = -1}},
        {MILLRACE_BF16, {13, 1001, 3, .transpose_a = true, .transpose_b = true, .alpha = 1}},
    };
    if (_i)
        pose_as_a_gpu();
    product_run_cases(thin, _i ? 2 : COUNT_OF(thin));
}
END_TEST

TEST_REPEATED(a_thin_product_is_right_where_registers_are_few, 2)
{
    fixture f = open_small_gpu(_i ? GPU_OF_RASPBERRY_PI : GPU_OF_INTEL);
    product_run_case(&f, MILLRACE_F32, &(product_case){13, 72, 200, .alpha = 1});
    fixture_close(&f);
}
END_TEST

TEST(a_product_leaves_its_epilogue_to_a_second_launch_if_bindings_are_few)
{
    spy_fake_least_limits(5);
    fixture f = fixture_open();
    product_run_case(&f, MILLRACE_F32,
                     &(product_case){4, 4, 4, .alpha = 2, .beta = 1, .epilogue = BIAS_AND_GELU});
    fixture_close(&f);
}
END_TEST

TEST(batches_of_small_matrices_match_the_reference)
{
    static const typed_case small[] = {
        {MILLRACE_F32, {4, 4, 4, .batch = 1000, .alpha = 1}},
        {MILLRACE_F16,
         {3, 5, 7, .transpose_b = true, .offset = 1, .batch = 300, .alpha = 2, .beta = 1}},
        {MILLRACE_I32, {12, 8, 16, .transpose_a = true, .gap = 4, .batch = 3, .alpha = 1}},
    };
    product_run_cases(small, COUNT_OF(small));
}
END_TEST

static uint64_t draw(uint64_t *state, uint64_t count)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 33) % count;
}

/* Returns a length from 1 to about `most`, with short ones as likely as long ones. */
static uint64_t draw_side(uint64_t *state, double most, uint64_t multiple)
{
    double side = pow(most, (double)draw(state, 1000) / 1000);
    return (uint64_t)ceil(side / (double)multiple) * multiple;
}

static product_case draw_case(uint64_t *state)
{
    uint64_t multiple = draw(state, 2) ? 8 : 1;
    product_case c = {.alpha = 1};
    c.batch = draw(state, 3) ? 0 : draw_side(state, 300, 1);
    double most = 3000 / sqrt((double)c.batch + 1);
    c.m = draw_side(state, most, draw(state, 2) ? multiple : 1);
    c.n = draw_side(state, most, multiple);
    c.k = draw_side(state, most, multiple);
    c.transpose_a = draw(state, 3) == 0;
    c.transpose_b = draw(state, 2);
    c.gap = multiple * draw(state, 2);
    c.offset = multiple * draw(state, 2);
    c.beta = (double)draw(state, 2);
    c.wide = draw(state, 3) == 0;
    uint64_t mixing = draw(state, 8);
    c.wide_a = mixing == 0;
    c.wide_b = mixing == 1;
    c.epilogue = draw(state, 8) ? NO_EPILOGUE : EVERY_KIND_OF_INPUT;
    return c;
}

/* Each case is a pipeline or two, so a CPU driver takes only a few. */
TEST_REPEATED(products_of_random_shapes_match_the_reference, 4)
{
    static const millrace_dtype dtypes[] = {MILLRACE_F16, MILLRACE_F32, MILLRACE_BF16,
                                            MILLRACE_F64};
    fixture f = fixture_open();
    uint64_t state = (uint64_t)_i;
    int count = f.info.kind == MILLRACE_ADAPTER_CPU ? 1 : 24;
    for (int i = 0; i < count && can_test_dtype(&f, dtypes[_i]); i++) {
        product_case c = draw_case(&state);
        product_run_case(&f, dtypes[_i], &c);
    }
    fixture_close(&f);
}
END_TEST

/* The bound is that of f32, which an input that was rounded to the narrow dtype would miss. */
TEST(an_f32_input_keeps_its_digits_beside_a_narrow_one)
{
    static const typed_case mixed[] = {
        {MILLRACE_F16, {4, 96, 200, .alpha = 1, .wide = true, .wide_a = true}},
        {MILLRACE_BF16, {2, 50, 33, .transpose_b = true, .alpha = 1, .beta = 1, .wide_a = true}},
        {MILLRACE_F16, {64, 64, 64, .alpha = 1, .wide = true, .wide_a = true}},
        {MILLRACE_BF16, {41, 35, 50, .alpha = 1, .wide = true, .wide_b = true}},
        {MILLRACE_F16, {4, 4, 8, .batch = 9, .alpha = 1, .wide = true, .wide_b = true}},
    };
    product_run_cases(mixed, COUNT_OF(mixed));
}
END_TEST
