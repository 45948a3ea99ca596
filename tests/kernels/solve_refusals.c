/* The calls that the dense solvers refuse. */
#include "tests/kernels/arrays.h"

#define NO_STATUS ((millrace_view){.rank = 0})
#define REFUSED(call, text) FAILS(call, MILLRACE_ERROR_INVALID_ARGUMENT, text)

enum {
    BUFFER_WORDS = 8192,
    BINDING_BYTES = 16384
};

/* Returns a view of a buffer of its own. */
static millrace_view new_view(const fixture *f, millrace_dtype dtype, millrace_array shape)
{
    shape.buffer = new_words(f, "view", BUFFER_WORDS, 0);
    shape.dtype = dtype;
    return millrace_view_of(shape);
}

static millrace_view floats(const fixture *f, millrace_array shape)
{
    return new_view(f, MILLRACE_F32, shape);
}

static void expect_nothing_queued(const fixture *f)
{
    millrace_counters_info counts = {.struct_size = sizeof counts};
    OK(millrace_stream_counters(f->stream, &counts));
    ck_assert_uint_eq(counts.launches, 0);
}

TEST(views_that_do_not_fit_are_refused_naming_both_sides)
{
    fixture f = fixture_open();
    millrace_stream s = f.stream;
    millrace_view a = floats(&f, SHAPE(2, 3, 3)), out = floats(&f, SHAPE(2, 3, 3));
    millrace_view b = floats(&f, SHAPE(2, 3)), pivots = new_view(&f, MILLRACE_I32, SHAPE(2, 3));
    REFUSED(millrace_cholesky(s, out, NO_STATUS, b, 0), "`a` (f32 [2, 3]) is not a square matrix");
    REFUSED(millrace_cholesky(s, b, NO_STATUS, a, 0),
            "`out` (f32 [2, 3]) does not fit `a` (f32 [2, 3, 3])");
    REFUSED(millrace_cholesky(s, out, NO_STATUS, pivots, 0), "is i32, but must be one of f32, f64");
    REFUSED(millrace_cholesky(s, out, NO_STATUS, a, MILLRACE_TRIANGLE_UNIT_DIAGONAL), "flags 0x2");
    REFUSED(millrace_cholesky(s, out, pivots, a, 0), "`status` (i32 [2, 3]) does not fit `a`");
    REFUSED(millrace_lu(s, out, b, NO_STATUS, a), "`pivots` is f32");
    REFUSED(millrace_solve_lu(s, out, a, new_view(&f, MILLRACE_U32, SHAPE(3)), out),
            "`pivots` (u32 [3]) does not fit `lu` (f32 [2, 3, 3])");
    REFUSED(millrace_solve(s, b, NO_STATUS, a, b),
            "`b` (f32 [2, 3]) does not fit `a` (f32 [2, 3, 3]): it needs as many rows");
    REFUSED(millrace_solve(s, out, NO_STATUS, a, floats(&f, NO_SHAPE)),
            "`b` (f32 []) does not fit");
    REFUSED(millrace_solve(s, out, NO_STATUS, a, floats(&f, SHAPE(4, 3, 3))), "must broadcast");
    REFUSED(millrace_solve(s, out, NO_STATUS, a, new_view(&f, MILLRACE_F64, SHAPE(3, 3))),
            "`b` (f64 [3, 3]) does not fit `a` (f32 [2, 3, 3]): they need the same dtype");
    REFUSED(millrace_solve_triangular(s, out, NO_STATUS, a, floats(&f, SHAPE(3)), 0),
            "`out` (f32 [2, 3, 3]) does not fit `a` (f32 [2, 3, 3]) and `b` (f32 [3]): it needs "
            "the shape of their `solution` (f32 [2, 3])");

    millrace_view transposed = a, within_a = pivots;
    OK(millrace_view_transpose(&transposed, -1, -2));
    within_a.buffer = a.buffer;
    REFUSED(millrace_cholesky(s, transposed, NO_STATUS, a, 0), "overlaps `a`");
    REFUSED(millrace_solve(s, transposed, NO_STATUS, out, a), "overlaps `b`");
    REFUSED(millrace_lu(s, out, within_a, NO_STATUS, a), "`pivots` (i32 [2, 3]) overlaps `a`");
    expect_nothing_queued(&f);
    fixture_close(&f);
}

TEST(a_call_past_the_limits_of_the_device_queues_nothing)
{
    test_disable("shaderFloat64");
    spy_fake_binding_limit(BINDING_BYTES);
    fixture f = fixture_open();
    millrace_view a = floats(&f, SHAPE(40, 40)), b = floats(&f, SHAPE(40, 200));
    FAILS(millrace_solve(f.stream, b, NO_STATUS, a, b), MILLRACE_ERROR_OUT_OF_RANGE,
          "`out` (f32 [40, 200]) needs a binding of 32000 bytes");
    millrace_view doubles = new_view(&f, MILLRACE_F64, SHAPE(40, 40));
    FAILS(millrace_cholesky(f.stream, new_view(&f, MILLRACE_F64, SHAPE(40, 40)), NO_STATUS, doubles,
                            0),
          MILLRACE_ERROR_UNSUPPORTED, "shaderFloat64");
    expect_nothing_queued(&f);
    fixture_close(&f);
}
