/* The functions that derive views, and the rule for views that share a buffer. */
#include "kernels/common/strided.h"
#include "tests/kernels/arrays.h"

enum {
    ARENA = 4096 /* bytes, which hold any random view */
};

static void expect_view(const millrace_view *got, millrace_view wanted)
{
    ck_assert_uint_eq(got->offset, wanted.offset);
    ck_assert_uint_eq(got->rank, wanted.rank);
    for (uint32_t axis = 0; axis < wanted.rank; axis++) {
        ck_assert_uint_eq(got->shape[axis], wanted.shape[axis]);
        ck_assert_int_eq(got->strides[axis], wanted.strides[axis]);
    }
}

TEST(views_are_sliced_transposed_and_broadcast_as_in_numpy)
{
    millrace_view v = millrace_view_of(SHAPE(4, 1, 10));
    expect_view(&v, (millrace_view){.rank = 3, {4, 1, 10}, {10, 10, 1}});
    OK(millrace_view_slice(&v, -1, -2, 3, -4));
    OK(millrace_view_slice(&v, 0, 1, 2, 2));
    expect_view(&v, (millrace_view){.offset = 18, .rank = 3, {2, 1, 3}, {20, 10, -4}});
    OK(millrace_view_transpose(&v, 0, -1));
    OK(millrace_view_broadcast(&v, (const uint64_t[]){5, 3, 7, 2}, 4));
    const millrace_view last = {.offset = 18, .rank = 4, {5, 3, 7, 2}, {0, -4, 0, 20}};
    expect_view(&v, last);

    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    FAILS(millrace_view_slice(&v, 1, 1, 2, 2), MILLRACE_ERROR_OUT_OF_RANGE, "axis 1, which has 3");
    FAILS(millrace_view_slice(&v, 1, -4, 1, 1), MILLRACE_ERROR_OUT_OF_RANGE, "from -4");
    FAILS(millrace_view_slice(&v, 1, 2, 3, INT64_MIN), MILLRACE_ERROR_OUT_OF_RANGE, "3 indices");
    FAILS(millrace_view_slice(&v, 4, 0, 1, 1), invalid, "no axis 4");
    FAILS(millrace_view_slice(NULL, 0, 0, 1, 1), invalid, "NULL");
    FAILS(millrace_view_transpose(&v, 0, -5), invalid, "no axis -5");
    FAILS(millrace_view_broadcast(&v, (const uint64_t[]){5, 3, 7, 4}, 4), invalid, "axis 3");
    FAILS(millrace_view_broadcast(&v, (const uint64_t[]){5, 3, 7}, 3), invalid, "`rank` is 3");
    expect_view(&v, last);
}

static uint32_t below(uint32_t bound)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 8) % bound;
}

/* Adds `mark` to each of a random view's bytes in `marks`. */
static millrace_view mark_random_view(millrace_buffer buffer, unsigned char *marks, int mark)
{
    static const millrace_dtype dtypes[] = {MILLRACE_U8, MILLRACE_F16, MILLRACE_F32, MILLRACE_F64};
    millrace_view v = {buffer, .dtype = dtypes[below(4)]};
    uint64_t bytes = dtype_bytes(v.dtype), count = 1;
    v.offset = (ARENA / 2 + below(64)) / bytes;
    for (uint32_t rank = below(4); v.rank < rank; v.rank++) {
        count *= v.shape[v.rank] = below(6);
        v.strides[v.rank] = (int64_t)below(33) - 16;
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = v.offset;
        for (uint64_t axis = 0, rest = i; axis < v.rank; rest /= v.shape[axis++])
            at += rest % v.shape[axis] * (uint64_t)v.strides[axis];
        for (uint64_t byte = 0; byte < bytes; byte++)
            marks[at * bytes + byte] |= (unsigned char)mark;
    }
    return v;
}

TEST(two_views_overlap_exactly_if_they_share_a_byte)
{
    fixture f = fixture_open();
    const adapter_traits traits = traits_describe(&f.info);
    millrace_buffer buffer = new_words(&f, "arena", ARENA / 4, 0);
    for (int round = 0; round < 50000; round++) {
        unsigned char marks[ARENA] = {0};
        strided views[2];
        for (int i = 0; i < 2; i++) {
            millrace_view v = mark_random_view(buffer, marks, 1 << i);
            if (strided_init(&views[i], &traits, "view", &v, ALL_DTYPES) != MILLRACE_OK)
                ck_abort_msg("round %d: %s", round, millrace_last_error());
        }
        bool is_refused = strided_check_no_overlap(&views[0], &views[1], false) != MILLRACE_OK;
        if (is_refused != (memchr(marks, 3, sizeof marks) != NULL))
            ck_abort_msg("round %d: the views were %s", round, is_refused ? "refused" : "accepted");
    }
    fixture_close(&f);
}

/* Returns a view of f32 with no negative stride, in a buffer that need not exist. */
static strided unbound(uint64_t offset, millrace_array shape, const int64_t *strides)
{
    strided s = {.o = {"view", shape, .count = 1, .span = 1}};
    s.o.array.offset = offset;
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        s.strides[axis] = strides[axis];
        s.o.count *= shape.shape[axis];
        s.o.span += (shape.shape[axis] - 1) * (uint64_t)strides[axis];
    }
    return s;
}

#define AT(offset, shape, ...) unbound(offset, shape, (const int64_t[]){__VA_ARGS__})

/* The search gives up after far fewer steps than these grids have rows, and then refuses. */
TEST(interleaved_slices_of_very_large_grids_are_apart)
{
    const int64_t n = 1 << 19, half = n / 2, odd = n + 1;
    const strided pairs[][2] = {
        /* red and black, by rows and then whole */
        {AT(odd + 1, SHAPE(half, half), 2 * odd, 2), AT(1, SHAPE(half, half), 2 * odd, 2)},
        {AT(0, SHAPE(half, 2, half), 2 * n, n + 1, 2),
         AT(1, SHAPE(half, 2, half), 2 * n, n - 1, 2)},
        {AT(0, SHAPE(half, half, half), 2 * n * n, 2 * n, 2),
         AT(n, SHAPE(half, half, half), 2 * n * n, 2 * n, 2)},
        /* every other row on the left, and every row on the right */
        {AT(0, SHAPE(half, half), 2 * n, 1), AT(half, SHAPE(n, half), n, 1)},
        /* a coarse grid between the points of a finer one */
        {AT(0, SHAPE(half / 2, half / 2), 4 * n, 4), AT(n, SHAPE(half, half), 2 * n, 2)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        strided moved = pairs[i][1];
        moved.o.array.offset = pairs[i][0].o.array.offset;
        ck_assert_msg(strided_check_no_overlap(&pairs[i][0], &pairs[i][1], false) == MILLRACE_OK &&
                          strided_check_no_overlap(&pairs[i][1], &pairs[i][0], false) ==
                              MILLRACE_OK,
                      "pair %zu was refused", i);
        FAILS(strided_check_no_overlap(&pairs[i][0], &moved, false),
              MILLRACE_ERROR_INVALID_ARGUMENT, "overlaps");
    }
}
