/* Matrix products on arrays that are larger than one binding, whose limit is faked to be small. */
#include "tests/kernels/products.h"

TEST(products_of_arrays_past_a_binding_are_cut_along_every_axis)
{
    static const typed_case large[] = {
        {MILLRACE_F32, {40, 40, 40, .batch = 7, .alpha = 1}},
        {MILLRACE_F32, {192, 64, 32, .alpha = 2, .beta = 1}},
        {MILLRACE_F32, {32, 160, 64, .transpose_b = true, .batch = 3, .alpha = 1}},
        /* These are cut along k. The narrow output fits in a binding, but its f32 sums do not. */
        {MILLRACE_F32, {32, 64, 320, .alpha = 2, .beta = 3}},
        {MILLRACE_F16, {128, 64, 512, .transpose_a = true, .alpha = -1, .beta = 1}},
        /* Only the padded copies of these inputs would be too large. */
        {MILLRACE_F16, {192, 192, 17, .transpose_b = true, .offset = 1, .alpha = 1}},
        {MILLRACE_F32, {192, 64, 0, .alpha = 1, .beta = 2}},
    };
    spy_fake_binding_limit(16384 + 256);
    product_run_cases(large, COUNT_OF(large));
}
END_TEST

TEST(each_piece_of_a_large_product_gets_its_share_of_the_epilogues_arrays)
{
    static const typed_case large[] = {
        {MILLRACE_F32, {96, 64, 32, .batch = 2, .alpha = 1, .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_F32,
         {32, 192, 64, .transpose_b = true, .gap = 4, .batch = 2, .alpha = 1, .beta = 1,
          .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_F32, {32, 64, 192, .batch = 2, .alpha = 1, .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_F32, {96, 64, 32, .batch = 2, .beta = 2, .epilogue = EVERY_KIND_OF_INPUT}},
    };
    spy_fake_binding_limit(16384 + 256);
    product_run_cases(large, COUNT_OF(large));
}
END_TEST
