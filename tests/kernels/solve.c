/* The dense solvers' results, against residuals in long double and examples worked by hand.
 *
 * On a CPU, one launch factors a matrix of up to 8 rows, and substitutes in up to 16. A panel of
 * more than 32 rows does not fit in registers there. */
#include "tests/kernels/solve_matrices.h"

#include <math.h>
#include <string.h>

#define NO_STATUS ((millrace_view){.rank = 0})

enum {
    UPPER = MILLRACE_TRIANGLE_UPPER,
    UNIT = MILLRACE_TRIANGLE_UNIT_DIAGONAL
};

typedef struct sizes {
    millrace_dtype dtype;
    uint64_t count, order, columns;
    matrix_layout layout;
} sizes;

static fixture open_device(void)
{
    return fixture_open();
}

static matrix_batch squares(const fixture *f, sizes s)
{
    return batch_random(f, s.dtype, SHAPE(s.count, s.order, s.order), 2, s.layout);
}

static matrix_batch right_sides(const fixture *f, sizes s)
{
    return batch_random(f, s.dtype, SHAPE(s.count, s.order, s.columns), 2, s.layout);
}

static matrix_batch pivots_for(const fixture *f, sizes s)
{
    return batch_random(f, MILLRACE_I32, SHAPE(s.count, s.order), 1, s.layout);
}

static matrix_batch statuses(const fixture *f, sizes s)
{
    return batch_random(f, MILLRACE_U32, SHAPE(s.count), 0, s.layout);
}

/* Checks the statuses, which are all 0 if `wanted` is NULL. Then it spoils them for the next
 * call. */
static void expect_statuses(matrix_batch *status, const int *wanted)
{
    batch_get(status);
    for (size_t i = 0; i < status->count; i++) {
        expect_near(*batch_at(status, i, 0, 0), wanted ? wanted[i] : 0, 0, "status", i);
        *batch_at(status, i, 0, 0) = 999;
    }
    batch_put(status);
}

static void check_cholesky(const fixture *f, sizes s, uint32_t flags)
{
    matrix_batch a = squares(f, s), out = squares(f, s), status = statuses(f, s);
    batch_make_triangular(&a, flags);
    OK(millrace_cholesky(f->stream, out.view, status.view, a.view, flags));
    expect_statuses(&status, NULL);
    batch_get(&out);
    for (size_t i = 0; i < s.count; i++)
        expect_cholesky(&out, &a, i, flags);
    FREE_BATCHES(&a, &out, &status);
}

static void check_triangular(const fixture *f, sizes s, uint32_t flags)
{
    matrix_batch a = squares(f, s), b = right_sides(f, s), x = right_sides(f, s);
    matrix_batch status = statuses(f, s);
    batch_make_triangular(&a, flags);
    OK(millrace_solve_triangular(f->stream, x.view, status.view, a.view, b.view, flags));
    expect_statuses(&status, NULL);
    batch_get(&x);
    for (size_t i = 0; i < s.count; i++)
        expect_triangular_solution(&x, &a, &b, i, flags);
    FREE_BATCHES(&a, &b, &x, &status);
}

/* Checks millrace_lu, and both ways to solve. */
static void check_lu(const fixture *f, sizes s)
{
    matrix_batch a = squares(f, s), lu = squares(f, s), pivots = pivots_for(f, s);
    matrix_batch b = right_sides(f, s), x = right_sides(f, s), y = right_sides(f, s);
    matrix_batch status = statuses(f, s);
    OK(millrace_lu(f->stream, lu.view, pivots.view, status.view, a.view));
    expect_statuses(&status, NULL);
    OK(millrace_solve_lu(f->stream, x.view, lu.view, pivots.view, b.view));
    OK(millrace_solve(f->stream, y.view, status.view, a.view, b.view));
    expect_statuses(&status, NULL);
    batch_get(&lu);
    batch_get(&pivots);
    batch_get(&x);
    batch_get(&y);
    for (size_t i = 0; i < s.count; i++) {
        expect_lu(&lu, &pivots, &a, i);
        expect_solution(&x, &a, &b, i, &lu, &pivots);
        expect_solution(&y, &a, &b, i, &lu, &pivots);
    }
    FREE_BATCHES(&a, &lu, &pivots, &b, &x, &y, &status);
}

static void check_all(const fixture *f, sizes s)
{
    check_cholesky(f, s, s.order % 2 ? UPPER : 0);
    check_triangular(f, s, s.order % 2 ? UPPER | UNIT : 0);
    check_lu(f, s);
}

/* Two matrices in the middle of each batch fail at this step, and one again at the last. */
static void check_failures(const fixture *f, uint64_t order, size_t step)
{
    sizes s = {MILLRACE_F32, 4, order, 3, ROW_MAJOR};
    matrix_batch a = squares(f, s), out = squares(f, s), pivots = pivots_for(f, s);
    matrix_batch b = right_sides(f, s), x = right_sides(f, s), status = statuses(f, s);
    const int wanted[] = {0, (int)step + 1, (int)step + 1, 0};

    /* One matrix is singular, and one holds a NaN. */
    for (size_t row = 0; row < order; row++)
        *batch_at(&a, 1, row, step) = *batch_at(&a, 1, row, order - 1) = 0;
    *batch_at(&a, 2, 1, step) = NAN;
    batch_put(&a);
    OK(millrace_lu(f->stream, out.view, pivots.view, status.view, a.view));
    expect_statuses(&status, wanted);
    batch_get(&out);
    batch_get(&pivots);
    expect_lu(&out, &pivots, &a, 1);
    for (int has_factors = 0; has_factors < 2; has_factors++) {
        OK(millrace_assign(f->stream, x.view, b.view));
        OK(has_factors ? millrace_solve_lu(f->stream, x.view, out.view, pivots.view, x.view)
                       : millrace_solve(f->stream, x.view, status.view, a.view, x.view));
        batch_get(&x);
        for (size_t i = 0; i < s.count; i++)
            wanted[i] ? expect_all_nan(&x, i) : expect_solution(&x, &a, &b, i, &out, &pivots);
    }
    expect_statuses(&status, wanted);

    batch_make_triangular(&a, UPPER);
    *batch_at(&a, 1, step, step) = *batch_at(&a, 1, order - 1, order - 1) = 0;
    *batch_at(&a, 2, step, step) = NAN;
    batch_put(&a);
    OK(millrace_solve_triangular(f->stream, x.view, status.view, a.view, b.view, UPPER));
    expect_statuses(&status, wanted);
    *batch_at(&a, 1, step, step) = -1;
    batch_put(&a);
    OK(millrace_cholesky(f->stream, out.view, status.view, a.view, UPPER));
    expect_statuses(&status, wanted);
    batch_get(&x);
    batch_get(&out);
    for (size_t i = 0; i < s.count; i++) {
        wanted[i] ? expect_all_nan(&x, i) : expect_triangular_solution(&x, &a, &b, i, UPPER);
        wanted[i] ? expect_all_nan(&out, i) : expect_cholesky(&out, &a, i, UPPER);
    }
    FREE_BATCHES(&a, &out, &pivots, &b, &x, &status);
}

/* Solves with batches that broadcast to the shape of x. */
static void check_broadcast(const fixture *f, millrace_array a_shape, millrace_array b_shape,
                            millrace_array x_shape, matrix_layout layout)
{
    uint32_t own_axes = b_shape.rank == 1 ? 1 : 2;
    millrace_array pivots_shape = a_shape, status_shape = a_shape;
    pivots_shape.rank -= 1;
    status_shape.rank -= 2;
    matrix_batch a = batch_random(f, MILLRACE_F32, a_shape, 2, layout);
    matrix_batch lu = batch_random(f, MILLRACE_F32, a_shape, 2, layout);
    matrix_batch pivots = batch_random(f, MILLRACE_U32, pivots_shape, 1, layout);
    matrix_batch status = batch_random(f, MILLRACE_I32, status_shape, 0, layout);
    matrix_batch b = batch_random(f, MILLRACE_F32, b_shape, own_axes, layout);
    matrix_batch x = batch_random(f, MILLRACE_F32, x_shape, own_axes, layout);
    OK(millrace_lu(f->stream, lu.view, pivots.view, NO_STATUS, a.view));
    OK(millrace_solve(f->stream, x.view, status.view, a.view, b.view));
    expect_statuses(&status, NULL);
    batch_get(&lu);
    batch_get(&pivots);
    batch_get(&x);
    for (size_t i = 0; i < x.count; i++)
        expect_solution(&x, &a, &b, i, &lu, &pivots);
    FREE_BATCHES(&a, &lu, &pivots, &status, &b, &x);
}

/* Each test's process compiles its own pipelines, so the cases that share those are in one test. */
TEST(small_matrices_are_solved_in_any_layout_and_batch_and_fail_each_by_itself)
{
    fixture f = open_device();
    for (uint64_t order = 1; order <= 8; order++)
        check_all(&f, (sizes){MILLRACE_F32, 37, order, 2 * order - 1, order % 3});
    check_cholesky(&f, (sizes){MILLRACE_F32, 2, 7, .layout = ROW_MAJOR}, 0);
    check_triangular(&f, (sizes){MILLRACE_F32, 2, 7, 150, ROW_MAJOR}, UNIT);
    check_failures(&f, 7, 2);
    check_broadcast(&f, SHAPE(5, 5), SHAPE(5), SHAPE(5), SCATTERED);
    check_broadcast(&f, SHAPE(5, 5, 5), SHAPE(5), SHAPE(5, 5), ROW_MAJOR);
    check_broadcast(&f, SHAPE(5, 5, 5), SHAPE(5, 5), SHAPE(5, 5, 5), ROW_MAJOR);
    check_broadcast(&f, SHAPE(2, 1, 3, 5, 5), SHAPE(4, 1, 5, 2), SHAPE(2, 4, 3, 5, 2), SCATTERED);
    fixture_close(&f);
}

TEST(blocked_matrices_are_solved_in_any_layout_and_batch_and_fail_each_by_itself)
{
    fixture f = open_device();
    check_all(&f, (sizes){MILLRACE_F32, 2, 44, 3, ROW_MAJOR});
    check_all(&f, (sizes){MILLRACE_F32, 2, 19, 3, SCATTERED});
    check_failures(&f, 20, 10);
    check_broadcast(&f, SHAPE(20, 20), SHAPE(3, 20, 1), SHAPE(3, 20, 1), ROW_MAJOR);
    fixture_close(&f);
}

TEST(doubles_are_solved_to_their_own_precision)
{
    fixture f = open_device();
    if (can_test_dtype(&f, MILLRACE_F64)) {
        check_all(&f, (sizes){MILLRACE_F64, 2, 12, 4, ROW_MAJOR});

        /* These candidates for the pivot differ only in their low words. */
        sizes s = {MILLRACE_F64, 2, 12, .layout = ROW_MAJOR};
        matrix_batch a = squares(&f, s), pivots = pivots_for(&f, s);
        *batch_at(&a, 0, 3, 0) = 2;
        *batch_at(&a, 0, 11, 0) = -2 - 0x1p-50;
        batch_put(&a);
        OK(millrace_lu(f.stream, a.view, pivots.view, NO_STATUS, a.view));
        batch_get(&pivots);
        expect_near(*batch_at(&pivots, 0, 0, 0), 11, 0, "pivot", 0);
        FREE_BATCHES(&a, &pivots);
    }
    fixture_close(&f);
}

TEST(a_gpu_with_the_least_limits_solves_too)
{
    spy_fake_least_limits(8);
    fixture f = open_small_gpu(GPU_OF_INTEL);
    check_all(&f, (sizes){MILLRACE_F32, 5, 32, 4, ROW_MAJOR});
    check_triangular(&f, (sizes){MILLRACE_F32, 3, 61, 9, ROW_MAJOR}, UPPER);
    fixture_close(&f);
}

static matrix_batch matrix_of(const fixture *f, millrace_dtype dtype, millrace_array shape,
                              const double *values)
{
    matrix_batch m = batch_random(f, dtype, shape, shape.rank, ROW_MAJOR);
    memcpy(m.memory.values, values, m.memory.count * sizeof *values);
    batch_put(&m);
    return m;
}

static void expect_values(matrix_batch *m, const double *wanted, size_t count)
{
    batch_get(m);
    ck_assert_uint_eq(m->memory.count, count);
    for (size_t i = 0; i < count; i++)
        expect_near(m->memory.values[i], wanted[i], 0, "element", i);
}

#define VALUES(...) ((const double[]){__VA_ARGS__})

TEST(worked_examples_come_out_exactly_in_place_and_in_each_launch_of_a_graph)
{
    fixture f = open_device();
    matrix_batch a = matrix_of(&f, MILLRACE_F32, SHAPE(3, 3), VALUES(9, 0, 0, 3, 5, 0, -6, 4, 62));
    OK(millrace_cholesky(f.stream, a.view, NO_STATUS, a.view, 0));
    expect_values(&a, VALUES(3, 0, 0, 1, 2, 0, -2, 3, 7), 9);

    /* The output may be the matrix itself, where it has that shape. */
    matrix_batch twice =
        matrix_of(&f, MILLRACE_F32, SHAPE(3, 3), VALUES(6, 0, 0, 2, 4, 0, -4, 6, 14));
    OK(millrace_solve_triangular(f.stream, a.view, NO_STATUS, a.view, twice.view, 0));
    expect_values(&a, VALUES(2, 0, 0, 0, 2, 0, 0, 0, 2), 9);

    /* Of the two equal candidates in the first column, the upper one is the pivot. */
    matrix_batch lu = matrix_of(&f, MILLRACE_F32, SHAPE(3, 3), VALUES(2, 1, 1, -4, 2, 0, 4, 2, 6));
    matrix_batch pivots = batch_random(&f, MILLRACE_I32, SHAPE(3), 1, ROW_MAJOR);
    matrix_batch x = matrix_of(&f, MILLRACE_F32, SHAPE(3), VALUES(0, 0, 0));
    OK(millrace_lu(f.stream, lu.view, pivots.view, NO_STATUS, lu.view));
    expect_values(&lu, VALUES(-4, 2, 0, -1, 4, 6, -0.5, 0.5, -2), 9);
    expect_values(&pivots, VALUES(1, 2, 2), 3);

    millrace_stream stream = new_stream(&f, "recording");
    OK(millrace_graph_begin(stream));
    OK(millrace_solve_lu(stream, x.view, lu.view, pivots.view, x.view));
    millrace_graph graph = end_graph(stream);
    /* A failure, here from a pivot out of range, does not outlast its launch. */
    for (int launch = 0; launch < 3; launch++) {
        memcpy(x.memory.values, VALUES(7, 0, 26), 3 * sizeof(double));
        *batch_at(&pivots, 0, 2, 0) = launch == 1 ? -1 : 2;
        batch_put(&x);
        batch_put(&pivots);
        OK(millrace_graph_launch(f.stream, graph));
        expect_values(&x, launch == 1 ? VALUES(NAN, NAN, NAN) : VALUES(1, 2, 3), 3);
    }
    OK(millrace_graph_destroy(graph));
    FREE_BATCHES(&a, &twice, &lu, &pivots, &x);

    /* Empty work still sets every status that there is. */
    check_all(&f, (sizes){MILLRACE_F32, 3, 0, 2, ROW_MAJOR});
    check_all(&f, (sizes){MILLRACE_F32, 0, 3, 2, ROW_MAJOR});
    check_all(&f, (sizes){MILLRACE_F32, 3, 3, 0, ROW_MAJOR});
    fixture_close(&f);
}
