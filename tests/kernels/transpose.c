/* millrace_transpose, against indices worked out on the host. */
#include "tests/kernels/arrays.h"

#include <math.h>

static void check_transpose(const fixture *f, millrace_dtype dtype, const uint64_t shape[3])
{
    uint64_t matrices = shape[0], rows = shape[1], columns = shape[2];
    test_array x = array_random(f, dtype, SHAPE(matrices, rows, columns), rows % 4, 0, 30000);
    test_array out = array_random(f, dtype, SHAPE(matrices, columns, rows), 4 + columns % 4, 0, 1);
    if (x.count > 1 && !is_integer(dtype)) {
        x.values[0] = NAN;
        x.values[1] = -INFINITY;
        array_put(&x);
    }
    OK(millrace_transpose(f->stream, out.array, x.array));
    array_get(&out);
    for (size_t i = 0; i < x.count; i++) {
        size_t matrix = i / (rows * columns), row = i / columns % rows, column = i % columns;
        expect_near(out.values[(matrix * columns + column) * rows + row], x.values[i], 0, "x", i);
    }
    array_free(&x);
    array_free(&out);
}

TEST(square_thin_small_and_empty_matrices_are_transposed)
{
    static const uint64_t shapes[][3] = {{1, 0, 5},    {0, 4, 4},    {1, 1, 1},   {2, 67, 33},
                                         {1, 3, 1500}, {1, 1500, 3}, {301, 3, 5}, {1, 1031, 1057},
                                         {3, 68, 132}, {1, 256, 64}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_transpose(&f, MILLRACE_F32, shapes[i]);
    fixture_close(&f);
}

TEST(elements_of_every_size_are_moved_exactly)
{
    static const millrace_dtype dtypes[] = {MILLRACE_F64, MILLRACE_F16, MILLRACE_BF16,
                                            MILLRACE_I32};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (can_test_dtype(&f, dtypes[i]))
            check_transpose(&f, dtypes[i], (const uint64_t[]){3, 35, 65});
    }
    fixture_close(&f);
}

TEST(matrices_past_a_binding_are_transposed)
{
    spy_fake_binding_limit(65536);
    fixture f = fixture_open();
    check_transpose(&f, MILLRACE_F32, (const uint64_t[]){2, 192, 128});
    fixture_close(&f);
}

TEST(a_transpose_that_does_not_fit_is_refused_naming_both_sides)
{
    fixture f = fixture_open();
    millrace_buffer one = new_words(&f, "one", WORDS, 0), other = new_words(&f, "other", WORDS, 0);
    millrace_array x = millrace_matrix(one, MILLRACE_F32, 2, 3);
    FAILS(millrace_transpose(f.stream, millrace_matrix(other, MILLRACE_F32, 2, 3), x),
          MILLRACE_ERROR_INVALID_ARGUMENT, "`out` (f32 [2, 3]) does not fit `x` (f32 [2, 3])");
    FAILS(millrace_transpose(f.stream, millrace_matrix(other, MILLRACE_I32, 3, 2), x),
          MILLRACE_ERROR_INVALID_ARGUMENT, "same dtype");
    FAILS(millrace_transpose(f.stream, millrace_matrix(one, MILLRACE_F32, 3, 2), x),
          MILLRACE_ERROR_INVALID_ARGUMENT, "`out` (f32 [3, 2]) overlaps `x`");
    FAILS(millrace_transpose(f.stream, x, millrace_vector(other, MILLRACE_F32, 6)),
          MILLRACE_ERROR_INVALID_ARGUMENT, "`x` (f32 [6]) is not a matrix");
    fixture_close(&f);
}
