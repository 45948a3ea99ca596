/* An epilogue on each kernel of the matrix product. epilogue.c tests its refusals. */
#include "tests/kernels/products.h"

TEST(every_kernel_applies_an_epilogue)
{
    static const typed_case fused[] = {
        {MILLRACE_F32, {64, 72, 64, .alpha = 1, .epilogue = BIAS_AND_GELU}},
        {MILLRACE_F16,
         {33, 41, 50, .offset = 1, .gap = 3, .batch = 2, .alpha = 2, .beta = 3,
          .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_F64,
         {70, 3, 40, .gap = 1, .batch = 2, .alpha = 1, .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_I32,
         {6, 8, 4, .gap = 4, .batch = 5, .alpha = 1, .epilogue = EVERY_KIND_OF_INPUT}},
        /* These three take one pipeline: after split-K, with no k, and with an alpha of 0. */
        {MILLRACE_F32, {4, 8, 9000, .batch = 2, .alpha = 1, .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_F32,
         {4, 8, 0, .batch = 2, .alpha = 1, .beta = 2, .epilogue = EVERY_KIND_OF_INPUT}},
        {MILLRACE_F32, {4, 8, 4, .batch = 2, .epilogue = EVERY_KIND_OF_INPUT}},
    };
    product_run_cases(fused, COUNT_OF(fused));
}
END_TEST

TEST_REPEATED(an_epilogues_input_may_have_only_some_of_the_batch_axes, 2)
{
    if (_i)
        spy_fake_binding_limit(4096);
    fixture f = fixture_open();
    test_array ones = array_random(&f, MILLRACE_F32, SHAPE(16, 16), 0, 1, 1);
    test_array out = array_random(&f, MILLRACE_F32, SHAPE(2, 5, 16, 16), 0, 0, 0);
    test_array outer = array_random(&f, MILLRACE_F32, SHAPE(2, 1, 16, 16), 0, 0, 1);
    test_array inner = array_random(&f, MILLRACE_F32, SHAPE(5, 1, 16), 0, 0, 1);
    const millrace_map_input inputs[] = {{"outer", outer.array, 0}, {"inner", inner.array, 0}};
    OK(millrace_gemm(
        f.stream, out.array, millrace_number(1), ones.array, ones.array, millrace_number(0),
        MILLRACE_DESC(millrace_gemm_desc, .epilogue = {"product * outer + inner", inputs, 2})));
    array_get(&out);
    for (size_t i = 0; i < out.count; i++)
        expect_near(out.values[i],
                    16 * outer.values[i / 1280 * 256 + i % 256] +
                        inner.values[i / 256 % 5 * 16 + i % 16],
                    4e-6, "the product", i);
    test_array *all[] = {&ones, &out, &outer, &inner};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        array_free(all[i]);
    fixture_close(&f);
}
END_TEST

/* The epilogue belongs to the last launch of a product whose k is split, or is cut into pieces. */
TEST_REPEATED(a_mistake_in_an_epilogue_is_refused_before_any_launch, 2)
{
    enum {
        LONG_K = 9000
    };
    if (_i)
        spy_fake_binding_limit(4096);
    fixture f = fixture_open();
    millrace_array out = millrace_matrix(new_words(&f, "out", 1, 0), MILLRACE_F32, 1, 1);
    millrace_array row = millrace_matrix(new_words(&f, "row", LONG_K, 0), MILLRACE_F32, 1, LONG_K);
    FAILS(millrace_gemm(
              f.stream, out, millrace_number(1), row, row, millrace_number(0),
              MILLRACE_DESC(millrace_gemm_desc, .transpose_b = true, .epilogue = {"product +"})),
          MILLRACE_ERROR_COMPILE, "column 10");
    FAILS(millrace_gemv(f.stream, millrace_vector(out.buffer, MILLRACE_F32, 1), millrace_number(1),
                        row, millrace_vector(row.buffer, MILLRACE_F32, LONG_K), millrace_number(0),
                        MILLRACE_DESC(millrace_gemv_desc, .epilogue = {"product +"})),
          MILLRACE_ERROR_COMPILE, "column 10");
    millrace_counters_info counters = {.struct_size = sizeof counters};
    OK(millrace_stream_counters(f.stream, &counters));
    ck_assert_uint_eq(counters.launches, 0);
    fixture_close(&f);
}
END_TEST
