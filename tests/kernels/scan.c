/* Running sums against long double ones, on each path. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const millrace_dtype dtypes[] = {MILLRACE_F32,  MILLRACE_F64, MILLRACE_F16,
                                        MILLRACE_BF16, MILLRACE_I32, MILLRACE_U32};

/* As specs/reference/kernels.md states it: a sum goes through at most this many additions. */
static double most_additions(size_t extent, size_t inner)
{
    return fmin((double)extent, inner == 1 ? 256 : 16384);
}

static void expect_sums(const test_array *out, const test_array *x, int32_t axis, bool exclusive)
{
    millrace_dtype dtype = x->array.dtype;
    size_t extent = x->count, inner = 1;
    if (axis != MILLRACE_ALL_AXES) {
        uint32_t along = axis < 0 ? axis + x->array.rank : (uint32_t)axis;
        extent = x->array.shape[along];
        for (uint32_t i = along + 1; i < x->array.rank; i++)
            inner *= x->array.shape[i];
    }
    char what[64];
    snprintf(what, sizeof what, "dtype %d, extent %zu, inner %zu", dtype, extent, inner);
    double error =
        most_additions(extent, inner) * fmin(unit_roundoff(dtype), unit_roundoff(MILLRACE_F32));
    for (size_t line = 0; line * extent < x->count; line++) {
        long double sum = 0, magnitude = 0;
        for (size_t i = 0; i < extent; i++) {
            size_t at = (line / inner * extent + i) * inner + line % inner;
            double wanted = (double)(exclusive ? sum : sum + x->values[at]);
            sum += x->values[at];
            magnitude += isfinite(x->values[at]) ? fabs(x->values[at]) : 0;
            double bound = error * (double)magnitude + unit_roundoff(dtype) * fabs(wanted) +
                           (dtype == MILLRACE_F16 ? 0x1p-25 : 0);
            expect_near(out->values[at], is_integer(dtype) ? round_to(dtype, wanted) : wanted,
                        bound, what, at);
        }
    }
}

static test_array random_input(const fixture *f, millrace_dtype dtype, millrace_array shape,
                               uint64_t offset)
{
    double scale = is_integer(dtype) ? 1e9 : 0.125;
    return array_random(f, dtype, shape, offset, -scale, 2 * scale);
}

static void check_scan(const fixture *f, test_array *x, int32_t axis, bool exclusive, bool in_place)
{
    test_array out = array_random(f, x->array.dtype, x->array, 2 * x->array.offset, 0, 1);
    if (in_place) {
        memcpy(out.values, x->values, x->count * sizeof *x->values);
        array_put(&out);
    }
    OK(millrace_scan(f->stream, out.array, in_place ? out.array : x->array, axis,
                     exclusive ? MILLRACE_SCAN_EXCLUSIVE : 0));
    array_get(&out);
    expect_sums(&out, x, axis, exclusive);
    array_free(&out);
}

static void check_shape(const fixture *f, millrace_dtype dtype, millrace_array shape, int32_t axis,
                        uint64_t offset)
{
    test_array x = random_input(f, dtype, shape, offset);
    check_scan(f, &x, axis, false, false);
    check_scan(f, &x, axis, true, true);
    array_free(&x);
}

static void check_long_rows(const fixture *f)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (can_test_dtype(f, dtypes[i]))
            check_shape(f, dtypes[i], SHAPE(2, 40004), 1, i % 2 ? 4 : 1);
    }
    check_shape(f, MILLRACE_U32, SHAPE(1100003), 0, 0);
}

TEST(scan_sums_every_dtype)
{
    fixture f = fixture_open();
    check_long_rows(&f);
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (can_test_dtype(&f, dtypes[i]))
            check_shape(&f, dtypes[i], SHAPE(2, 131, 3), 1, 1);
    }
    fixture_close(&f);
}

TEST(scan_takes_any_size_and_axis)
{
    static const uint64_t sizes[] = {0,    1,    32,   33,    256,   1023,
                                     1024, 1025, 2049, 12288, 12289, 24576};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_shape(&f, MILLRACE_I32, SHAPE(sizes[i]), 0, 0);
        check_shape(&f, MILLRACE_I32, SHAPE(3, sizes[i]), -1, 3);
        check_shape(&f, MILLRACE_I32, SHAPE(sizes[i], 3), -2, 0);
    }
    for (int32_t axis = 0; axis < 3; axis++)
        check_shape(&f, MILLRACE_I32, SHAPE(5, 70, 37), axis, 1);
    check_shape(&f, MILLRACE_I32, SHAPE(5, 70, 37), MILLRACE_ALL_AXES, 1);
    check_shape(&f, MILLRACE_I32, NO_SHAPE, MILLRACE_ALL_AXES, 1);
    fixture_close(&f);
}

TEST(scan_needs_no_subgroups)
{
    test_disable("subgroupSizeControl");
    fixture f = fixture_open();
    check_long_rows(&f);
    fixture_close(&f);
}

TEST_REPEATED(scan_keeps_to_the_limits_of_small_gpus, SMALL_GPU_COUNT)
{
    fixture f = open_small_gpu(_i);
    test_array x = random_input(&f, MILLRACE_I32, SHAPE(3000), 0);
    check_scan(&f, &x, 0, false, false);
    array_free(&x);
    fixture_close(&f);
}

/* With one thread, lavapipe runs workgroups in turn, and so never ends a wait early. */
TEST(scan_looks_back_where_workgroups_make_progress)
{
    const uint32_t nvidia = 0x10de;
    setenv("LP_NUM_THREADS", "1", 1);
    pose_as_a_gpu();
    spy_fake_vendor(nvidia);
    fixture f = fixture_open();
    ck_assert_uint_eq(f.info.vendor_id, nvidia);
    check_long_rows(&f);
    fixture_close(&f);
}

TEST(nan_and_infinities_reach_only_later_sums)
{
    static const size_t places[] = {5, 1023, 20001};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        test_array x = random_input(&f, MILLRACE_F32, SHAPE(40000), 0);
        x.values[places[i]] = INFINITY;
        x.values[places[i] + 9000] = i ? -INFINITY : NAN;
        array_put(&x);
        check_scan(&f, &x, 0, false, false);
        check_scan(&f, &x, 0, true, false);
        array_free(&x);
    }
    fixture_close(&f);
}

TEST(scan_gives_the_same_bits_at_each_launch_of_a_graph)
{
    fixture f = fixture_open();
    f.stream = new_stream(&f, "recorder");
    millrace_array shape = SHAPE(f.info.kind == MILLRACE_ADAPTER_CPU ? 50000 : 3000000);
    test_array x = random_input(&f, MILLRACE_F32, shape, 0);
    test_array first = random_input(&f, MILLRACE_F32, shape, 0);
    test_array again = random_input(&f, MILLRACE_F32, shape, 0);
    OK(millrace_graph_begin(f.stream));
    OK(millrace_scan(f.stream, again.array, x.array, 0, 0));
    millrace_graph graph = end_graph(f.stream);
    for (int round = 0; round < 3; round++) {
        /* New input shows up anything that the last launch left behind. */
        x.values[0] += 1000;
        array_put(&x);
        OK(millrace_scan(f.stream, first.array, x.array, 0, 0));
        OK(millrace_graph_launch(f.stream, graph));
        array_get(&first);
        array_get(&again);
        ck_assert(memcmp(first.values, again.values, x.count * sizeof *x.values) == 0);
    }
    expect_sums(&again, &x, 0, false);
    array_free(&x);
    array_free(&first);
    array_free(&again);
    OK(millrace_graph_destroy(graph));
    fixture_close(&f);
}

TEST(scan_refuses_what_does_not_fit)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    fixture f = fixture_open();
    millrace_buffer one = new_words(&f, "one", WORDS, 1), other = new_words(&f, "other", WORDS, 0);
    millrace_array x = millrace_matrix(one, MILLRACE_U32, 2, 3), shifted = x;
    millrace_array flat = millrace_vector(other, MILLRACE_U32, 6);
    shifted.offset = 1;
    FAILS(millrace_scan(f.stream, flat, x, 0, 0), invalid,
          "`out` (u32 [6]) does not fit `x` (u32 [2, 3])");
    FAILS(millrace_scan(f.stream, millrace_matrix(other, MILLRACE_F32, 2, 3), x, 0, 0), invalid,
          "`out` (f32 [2, 3]) does not fit `x` (u32 [2, 3])");
    FAILS(millrace_scan(f.stream, shifted, x, 0, 0), invalid, "overlaps `x`");
    FAILS(millrace_scan(f.stream, x, x, 2, 0), invalid, "has no axis 2");
    FAILS(millrace_scan(f.stream, x, x, -3, 0), invalid, "has no axis -3");
    FAILS(millrace_scan(f.stream, x, x, 0, 2), invalid, "flags 0x2");
    EXPECT_WORDS(one, 1);
    OK(millrace_scan(f.stream, flat, x, MILLRACE_ALL_AXES, 0));
    fixture_close(&f);
}
