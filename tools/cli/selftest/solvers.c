/* Checks the dense solvers. Each problem is multiplied out from its answer, and is so well
 * conditioned that the answer comes back with little more than the rounding error of a product. */
#include "tools/cli/selftest/tensor.h"

#include <math.h>

/* The sizes are the matrices, their order, and the right-hand sides. */
static const sample systems[] = {
    {"many small matrices", {70, 7, 3}, .dtypes = F32 | F64},
    {"several blocks", {2, 70, 5}, .dtypes = F32},
    {"the largest teams", {2, 520, 9}, F32 | F64, .flags = GPU_ONLY},
    {0},
};

typedef enum triangle {
    LOWER,
    UNIT_LOWER,
    UPPER
} triangle;

static tensor *new_matrices(trial *t, uint32_t columns)
{
    return tensor_random(t, t->dtype, SHAPE(t->sample->size[0], t->sample->size[1], columns));
}

/* Both triangles are small beside the diagonal, which is from 1 to 2. */
static tensor *new_factors(trial *t)
{
    uint32_t n = t->sample->size[1];
    tensor *factors = new_matrices(t, n);
    for (size_t i = 0; i < factors->count; i++) {
        double *value = &factors->values[i];
        *value = i / n % n == i % n ? 2 * fabs(*value) : *value / (2 * sqrt(n));
    }
    return factors;
}

/* Returns a triangle of each of the factors times its matrix of x. NULL stands for the identity. */
static tensor *multiply(trial *t, const tensor *factors, triangle part, const tensor *x)
{
    size_t n = t->sample->size[1], columns = x ? (size_t)x->array.shape[2] : n;
    tensor *product = new_matrices(t, (uint32_t)columns);
    for (size_t row = 0; row < factors->count / n; row++) {
        size_t i = row % n;
        double *sums = product->values + row * columns;
        for (size_t j = 0; j < columns; j++)
            sums[j] = 0;
        for (size_t k = part == UPPER ? i : 0; k < (part == UPPER ? n : i + 1); k++) {
            double factor = part == UNIT_LOWER && k == i ? 1 : factors->values[row * n + k];
            for (size_t j = 0; j < columns; j++)
                sums[j] += factor * (x ? x->values[(row - i + k) * columns + j] : k == j);
        }
    }
    return product;
}

static tensor *new_pivots(trial *t)
{
    uint32_t n = t->sample->size[1];
    tensor *pivots = tensor_random(t, MILLRACE_I32, SHAPE(t->sample->size[0], n));
    for (size_t i = 0; i < pivots->count; i++)
        pivots->values[i] = (double)(i % n + draw_below(t, n - i % n));
    return pivots;
}

/* Returns P L U x, with x as for multiply(). */
static tensor *multiply_lu(trial *t, const tensor *factors, const tensor *pivots, const tensor *x)
{
    tensor *product = multiply(t, factors, UNIT_LOWER, multiply(t, factors, UPPER, x));
    size_t n = t->sample->size[1], columns = (size_t)product->array.shape[2];
    for (size_t row = pivots->count; row-- > 0;) {
        double *first = product->values + row * columns;
        double *second = product->values + (row - row % n + (size_t)pivots->values[row]) * columns;
        for (size_t j = 0; j < columns; j++) {
            double held = first[j];
            first[j] = second[j];
            second[j] = held;
        }
    }
    return product;
}

/* Sends the matrices. In the run with NaN, the first of them fails at its first step. */
static millrace_view send_matrices(trial *t, tensor *a)
{
    if (t->non_finite)
        a->values[0] = NAN;
    return tensor_view(t, a);
}

static tensor *new_status(trial *t)
{
    return tensor_blank(t, MILLRACE_I32, SHAPE(t->sample->size[0]));
}

/* `status` may be NULL. The result of a matrix that failed is all NaN. */
static void expect_answer(trial *t, tensor *out, const tensor *answer, tensor *status)
{
    size_t failed = t->non_finite ? out->count / t->sample->size[0] : 0;
    for (size_t i = 0; i < out->count; i++)
        tensor_expect(t, out, i, i < failed ? NAN : answer->values[i],
                      roundings(t, 4 * (t->sample->size[1] + 4)));
    for (size_t i = 0; status && i < status->count; i++)
        tensor_expect(t, status, i, t->non_finite && i == 0, 0);
}

static void check_cholesky(trial *t)
{
    uint32_t n = t->sample->size[1];
    tensor *lower = multiply(t, new_factors(t), LOWER, NULL), *upper = new_matrices(t, n);
    for (size_t i = 0; i < upper->count; i++)
        upper->values[i] = lower->values[(i / n / n * n + i % n) * n + i / n % n];
    tensor *out = new_matrices(t, n), *status = new_status(t);
    must(t, millrace_cholesky(t->streams[0], tensor_view(t, out), tensor_view(t, status),
                              send_matrices(t, multiply(t, lower, LOWER, upper)), 0));
    expect_answer(t, out, lower, status);
}

static void check_lu(trial *t)
{
    tensor *factors = new_factors(t), *pivots = new_pivots(t), *status = new_status(t);
    tensor *out = new_matrices(t, t->sample->size[1]);
    tensor *out_pivots =
        tensor_blank(t, MILLRACE_I32, SHAPE(t->sample->size[0], t->sample->size[1]));
    must(t, millrace_lu(t->streams[0], tensor_view(t, out), tensor_view(t, out_pivots),
                        tensor_view(t, status),
                        send_matrices(t, multiply_lu(t, factors, pivots, NULL))));
    for (size_t i = 0; i < pivots->count; i++)
        tensor_expect(t, out_pivots, i, pivots->values[i], 0);
    expect_answer(t, out, factors, status);
}

static void check_solve_lu(trial *t)
{
    tensor *factors = new_factors(t), *pivots = new_pivots(t);
    tensor *x = new_matrices(t, t->sample->size[2]), *out = new_matrices(t, t->sample->size[2]);
    tensor *b = multiply_lu(t, factors, pivots, x);
    must(t, millrace_solve_lu(t->streams[0], tensor_view(t, out), send_matrices(t, factors),
                              tensor_view(t, pivots), tensor_view(t, b)));
    expect_answer(t, out, x, NULL);
}

static void check_solve_triangular(trial *t)
{
    tensor *factors = new_factors(t), *status = new_status(t);
    tensor *x = new_matrices(t, t->sample->size[2]), *out = new_matrices(t, t->sample->size[2]);
    tensor *b = multiply(t, factors, LOWER, x);
    must(t, millrace_solve_triangular(t->streams[0], tensor_view(t, out), tensor_view(t, status),
                                      send_matrices(t, factors), tensor_view(t, b), 0));
    expect_answer(t, out, x, status);
}

static void check_solve(trial *t)
{
    tensor *factors = new_factors(t), *pivots = new_pivots(t), *status = new_status(t);
    tensor *x = new_matrices(t, t->sample->size[2]), *out = new_matrices(t, t->sample->size[2]);
    tensor *a = multiply_lu(t, factors, pivots, NULL), *b = multiply_lu(t, factors, pivots, x);
    must(t, millrace_solve(t->streams[0], tensor_view(t, out), tensor_view(t, status),
                           send_matrices(t, a), tensor_view(t, b)));
    expect_answer(t, out, x, status);
}

const family solver_families[] = {
    {"cholesky", check_cholesky, systems, .takes_non_finite = true},
    {"lu", check_lu, .samples = systems},
    {"solve_lu", check_solve_lu, systems, .takes_non_finite = true},
    {"solve_triangular", check_solve_triangular, systems, .takes_non_finite = true},
    {"solve", check_solve, systems, .takes_non_finite = true},
    {0},
};
