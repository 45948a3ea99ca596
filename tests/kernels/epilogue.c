/* The epilogue's inputs and its refusals, through millrace_gemv. */
#include "tests/kernels/arrays.h"
#include "tests/support/heap.h"

#include <math.h>

#define INVALID MILLRACE_ERROR_INVALID_ARGUMENT

static millrace_status gemv_with(const fixture *f, millrace_array y, millrace_array a,
                                 millrace_array x, const char *expression,
                                 const millrace_map_input *inputs, size_t count)
{
    return millrace_gemv(
        f->stream, y, millrace_number(2), a, x, millrace_number(0),
        MILLRACE_DESC(millrace_gemv_desc, .epilogue = {expression, inputs, count}));
}

static double row_sum(const test_array *a, const test_array *x, size_t row)
{
    double sum = 0;
    for (size_t i = 0; i < x->count; i++)
        sum += a->values[row * x->count + i] * x->values[i];
    return sum;
}

static void check_inputs(const fixture *f, millrace_dtype dtype, millrace_dtype wide)
{
    enum {
        ROWS = 24
    };
    test_array a = array_random(f, dtype, SHAPE(ROWS, 16), 0, -3, 3);
    test_array x = array_random(f, dtype, SHAPE(16), 0, -3, 3);
    test_array y = array_random(f, dtype, SHAPE(ROWS), 3, -9, 9);
    test_array bias = array_random(f, wide, SHAPE(ROWS), 4, -9, 9);
    test_array scale = array_random(f, dtype, SHAPE(1, ROWS), 0, -9, 9);
    test_array single = array_random(f, wide, NO_SHAPE, 2, 1, 9);
    const millrace_map_input inputs[] = {{"bias", bias.array, 0},     {"shift", .value = 7},
                                         {"scale", scale.array, 0},   {"old", y.array, 0},
                                         {"single", single.array, 0}, {"unused", x.array, 0}};
    FAILS(gemv_with(f, y.array, a.array, x.array, "product", inputs, 6), INVALID,
          "[16]) does not fit `y`");
    OK(gemv_with(f, y.array, a.array, x.array,
                 "relu(product + bias) * scale + old * single - shift", inputs, 5));
    double wanted[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        wanted[i] = fmax(2 * row_sum(&a, &x, i) + bias.values[i], 0) * scale.values[i] +
                    y.values[i] * single.values[0] - 7;
    array_get(&y);
    for (size_t i = 0; i < ROWS; i++)
        expect_near(y.values[i], wanted[i],
                    unit_roundoff(dtype) * fabs(wanted[i]) + unit_roundoff(wide) * 2e4, "y", i);
    test_array *all[] = {&a, &x, &y, &bias, &scale, &single};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        array_free(all[i]);
}

TEST(an_epilogue_reads_numbers_arrays_of_both_dtypes_and_the_output_itself)
{
    static const millrace_dtype dtypes[][2] = {
        {MILLRACE_F16, MILLRACE_F32}, {MILLRACE_F64, MILLRACE_F64}, {MILLRACE_I32, MILLRACE_I32}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (can_test_dtype(&f, dtypes[i][0]))
            check_inputs(&f, dtypes[i][0], dtypes[i][1]);
    }
    fixture_close(&f);
}

TEST(an_epilogue_that_does_not_fit_is_refused_with_its_cause)
{
    fixture f = fixture_open();
    millrace_buffer outputs = new_words(&f, "outputs", WORDS, 0);
    millrace_array y = millrace_vector(outputs, MILLRACE_F32, 2), shifted = y, none = y;
    millrace_array a = millrace_matrix(new_words(&f, "a", WORDS, 0), MILLRACE_F32, 2, 3), flat = a;
    millrace_array x = millrace_vector(a.buffer, MILLRACE_F32, 3);
    shifted.offset = 1;
    none.shape[0] = flat.shape[0] = 0;
    FAILS(gemv_with(&f, y, a, x, "product + b", NULL, 0), MILLRACE_ERROR_COMPILE,
          "column 11 of the expression: there is no input `b`");
    FAILS(gemv_with(&f, none, flat, x, "product +", NULL, 0), MILLRACE_ERROR_COMPILE, "column 10");
    FAILS(gemv_with(&f, y, a, x, "gate", NULL, 0), MILLRACE_ERROR_COMPILE, "no input `gate`");
    millrace_map_input inputs[9] = {{"b", shifted, 0}};
    FAILS(gemv_with(&f, y, a, x, "b", inputs, 1), INVALID, "`y` (f32 [2]) overlaps `b`");
    FAILS(gemv_with(&f, y, a, x, NULL, inputs, 1), INVALID, "`expression` is NULL");
    FAILS(gemv_with(&f, y, a, x, "b", NULL, 1), INVALID, "`inputs` is NULL");
    FAILS(gemv_with(&f, y, a, x, "b", inputs, 9), INVALID, "9 inputs; the most is 8");
    inputs[0].array = millrace_vector(a.buffer, MILLRACE_I32, 2);
    FAILS(gemv_with(&f, y, a, x, "b", inputs, 1), INVALID, "`b` (i32 [2]) does not fit `a`");
    inputs[0] = (millrace_map_input){"product", .value = 1};
    FAILS(gemv_with(&f, y, a, x, "product", inputs, 1), INVALID, "the name of a product");
    y.dtype = a.dtype = x.dtype = MILLRACE_U32;
    inputs[0] = (millrace_map_input){"b", .value = -1};
    FAILS(gemv_with(&f, y, a, x, "max(product, b)", inputs, 1), INVALID, "the sign of -1");
    if (can_test_dtype(&f, MILLRACE_F64)) {
        static const char *const names[] = {"p", "q", "r", "s", "t"};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            inputs[i] = (millrace_map_input){.name = names[i]};
        y.dtype = a.dtype = x.dtype = MILLRACE_F64;
        FAILS(gemv_with(&f, y, a, x, "p", inputs, 5), INVALID, "each f64 number counted twice");
    }
    fixture_close(&f);
}

TEST(a_warm_epilogue_allocates_nothing_and_takes_new_numbers)
{
    heap_watch();
    fixture f = fixture_open();
    test_array a = array_random(&f, MILLRACE_I32, SHAPE(2, 3), 0, 1, 9);
    test_array x = array_random(&f, MILLRACE_I32, SHAPE(3), 0, 1, 9);
    test_array y = array_random(&f, MILLRACE_I32, SHAPE(2), 0, 1, 9);
    /* The first rounds warm up the kernel and each of the stream's slots. */
    for (int round = 0; round < 8; round++) {
        millrace_map_input shift = {"shift", .value = round};
        heap_fail(UINT32_MAX, false);
        OK(gemv_with(&f, y.array, a.array, x.array, "product - shift", &shift, 1));
        if (round == 7)
            ck_assert_uint_eq(heap_counted_requests(), 0);
        array_get(&y);
        expect_near(y.values[1], 2 * row_sum(&a, &x, 1) - round, 0, "y", 1);
    }
    array_free(&a);
    array_free(&x);
    array_free(&y);
    fixture_close(&f);
}
