/* Sums are made in double. Their tolerance is a share of the root of their terms' squares, which is
 * how rounding errors grow: a lost block of terms exceeds it, and so does TF32. */
#include "bench/kernels/reference.h"

#include <math.h>
#include <stdlib.h>

/* Those of f16 and bf16 are the output's own rounding, for a sum of 8 times the usual size. */
static const double tolerances[] = {
    [DATA_F32] = 1e-4, [DATA_F16] = 4e-3, [DATA_BF16] = 3.2e-2, [DATA_F64] = 1e-12};
#define TF32_TOLERANCE 8e-3    /* each input may lose all but 10 bits of its fraction */
#define SQUARES_TOLERANCE 2e-6 /* of a sum whose terms do not cancel */
#define SOLVER_TOLERANCE 2e-3  /* of the solution's root mean square */

enum {
    FEW_SAMPLES = 4 /* where each depends on millions of terms */
};

typedef struct sum {
    double total, squares;
} sum;

static inline void add(sum *to, double term)
{
    to->total += term;
    to->squares += term * term;
}

static inline double a_at(const kernels_problem *problem, uint32_t index)
{
    return data_number(problem->kind, DATA_SEED_A, index);
}

static inline double b_at(const kernels_problem *problem, uint32_t index)
{
    return data_number(problem->kind, DATA_SEED_B, index);
}

static void settle(const kernels_problem *problem, struct sample *sample, sum terms)
{
    sample->value = terms.total;
    sample->tolerance =
        sqrt(terms.squares) * (problem->job->tf32 ? TF32_TOLERANCE : tolerances[problem->kind]);
}

/* Rising, with the first element, the last, and one somewhere in each stretch between. */
static void choose_places(uint32_t elements, uint32_t most, reference *expected)
{
    expected->count = elements < most ? elements : most;
    uint32_t stretch = elements / expected->count;
    for (uint32_t i = 0; i < expected->count; i++)
        expected->samples[i].index = i * stretch + (i ? data_key(0, i) % stretch : 0);
    expected->samples[expected->count - 1].index = elements - 1;
}

/* A sum or a dot product is the last of its running sums. */
static void expect_running_sums(const kernels_problem *problem, reference *expected)
{
    kernels_work work = problem->job->work;
    sum terms = {0};
    uint32_t next = 0;
    for (struct sample *at = expected->samples; at < expected->samples + expected->count; at++) {
        for (uint32_t end = work == KERNELS_SCAN ? at->index + 1 : problem->size.m; next < end;
             next++)
            add(&terms, a_at(problem, next) * (work == KERNELS_DOT ? b_at(problem, next) : 1));
        settle(problem, at, terms);
    }
}

/* The least key of each range of keys stands right after all keys of the ranges below. */
static void expect_sorted(const kernels_problem *problem, reference *expected)
{
    uint32_t counts[REFERENCE_SAMPLES] = {0}, least[REFERENCE_SAMPLES];
    for (uint32_t i = 0; i < problem->size.m; i++) {
        uint32_t key = data_key(DATA_SEED_A, i), range = key / (UINT32_MAX / REFERENCE_SAMPLES + 1);
        if (!counts[range]++ || key < least[range])
            least[range] = key;
    }
    expected->count = 0;
    for (uint32_t range = 0, below = 0; range < REFERENCE_SAMPLES; below += counts[range++])
        if (counts[range])
            expected->samples[expected->count++] = (struct sample){below, least[range], 0};
}

static void expect_squared_error(const kernels_problem *problem, struct sample *only)
{
    only->value = 0;
    for (uint32_t i = 0; i < problem->size.m; i++) {
        double difference = a_at(problem, i) - b_at(problem, i);
        only->value += difference * difference;
    }
    only->tolerance = SQUARES_TOLERANCE * only->value;
}

static uint32_t index_at(const kernels_problem *problem, uint32_t i)
{
    return data_key(DATA_SEED_B, i) % problem->size.m;
}

/* Each stretch of the output has one sample, so one pass over the indices serves them all. */
static void expect_scattered(const kernels_problem *problem, reference *expected)
{
    sum terms[REFERENCE_SAMPLES] = {0};
    uint32_t stretch = problem->size.m / expected->count;
    for (uint32_t i = 0; i < problem->size.m; i++) {
        uint32_t index = index_at(problem, i), nth = index / stretch;
        nth = nth < expected->count ? nth : expected->count - 1;
        if (expected->samples[nth].index == index)
            add(&terms[nth], (problem->size.passes + 1.0) * a_at(problem, i));
    }
    for (uint32_t nth = 0; nth < expected->count; nth++)
        settle(problem, &expected->samples[nth], terms[nth]);
}

/* Returns the terms of the real or the imaginary part of one element of a transform. */
static sum terms_of_transform(const kernels_problem *problem, uint32_t index)
{
    uint32_t m = problem->size.m, n = problem->size.n, element = index / 2;
    uint32_t first = element - element % (m * n), down = element / n % m, across = element % n;
    double *cosines = bench_allocate(n, 2 * sizeof *cosines), *sines = cosines + n;
    for (uint32_t i = 0; i < n; i++) {
        /* A quarter turn more makes the imaginary part the real one. */
        double angle = 2 * M_PI * i / n + (index % 2 ? M_PI / 2 : 0);
        cosines[i] = cos(angle);
        sines[i] = sin(angle);
    }
    /* A transform in two dimensions is square, so one table serves both. */
    sum terms = {0};
    for (uint32_t row = 0, at = 2 * first; row < m; row++) {
        for (uint32_t column = 0; column < n; column++, at += 2) {
            uint32_t turn = (row * down + column * across) % n;
            add(&terms, a_at(problem, at) * cosines[turn] + a_at(problem, at + 1) * sines[turn]);
        }
    }
    free(cosines);
    return terms;
}

static double cholesky_element(const kernels_problem *problem, uint32_t index)
{
    uint32_t m = problem->size.m, first = index - index % (m * m);
    double *factor = bench_allocate((size_t)m * m, sizeof *factor);
    for (uint32_t row = 0; row < m; row++) {
        for (uint32_t column = 0; column <= row; column++) {
            double rest = a_at(problem, first + row * m + column) + (row == column ? m : 0);
            for (uint32_t i = 0; i < column; i++)
                rest -= factor[row * m + i] * factor[column * m + i];
            factor[row * m + column] =
                row == column ? sqrt(rest) : rest / factor[column * m + column];
        }
    }
    double element = factor[index - first];
    free(factor);
    return element;
}

static double gelu(double x)
{
    return 0.5 * x * erfc(-x / sqrt(2));
}

static sum terms_of_element(const kernels_problem *problem, uint32_t index)
{
    uint32_t m = problem->size.m, n = problem->size.n, k = problem->size.k;
    sum terms = {0}, row = {0};
    switch (problem->job->work) {
    case KERNELS_AXPY:
        add(&terms, b_at(problem, index));
        add(&terms, (problem->size.passes + 1.0) * KERNELS_ALPHA * a_at(problem, index));
        break;
    case KERNELS_GELU:
        add(&terms, gelu(a_at(problem, index)));
        break;
    case KERNELS_SOFTMAX:
        for (uint32_t i = 0; i < n; i++)
            add(&row, exp(a_at(problem, index / n * n + i)));
        add(&terms, exp(a_at(problem, index)) / row.total);
        break;
    case KERNELS_TRANSPOSE:
        terms.total = a_at(problem, index % m * n + index / m);
        break;
    case KERNELS_ADD_TURNED:
        add(&terms, a_at(problem, index));
        add(&terms, b_at(problem, index % m * n + index / m));
        break;
    case KERNELS_GATHER:
        terms.total = a_at(problem, index_at(problem, index));
        break;
    case KERNELS_FFT:
        return terms_of_transform(problem, index);
    case KERNELS_CHOLESKY: /* here and next, the errors are those of terms of about 1 */
        return (sum){cholesky_element(problem, index), 1};
    case KERNELS_LU_SOLVE:
        return (sum){b_at(problem, index), 1};
    case KERNELS_SPMV:
        for (uint32_t start = data_row_start(m, n, index), i = start;
             i < data_row_start(m, n, index + 1); i++) {
            uint32_t column = data_column(m, n, index, i - start);
            add(&terms, data_entry(n, index, column, i) * b_at(problem, column));
        }
        break;
    default:
        for (uint32_t i = 0, b_row = index / n / m * k; i < k; i++, b_row++)
            add(&terms, a_at(problem, index / n * k + i) * b_at(problem, b_row * n + index % n));
    }
    if (problem->job->work == KERNELS_LAYER)
        terms.total = gelu(terms.total + data_number(problem->kind, DATA_SEED_BIAS, index % n));
    return terms;
}

static double dot(const double *x, const double *y, uint32_t count)
{
    double total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += x[i] * y[i];
    return total;
}

/* From the grid itself, so that it checks data.h's matrix too. */
static void apply_stencil(double *out, const double *in, uint32_t side)
{
    for (uint32_t y = 0, i = 0; y < side; y++)
        for (uint32_t x = 0; x < side; x++, i++)
            out[i] = 4 * in[i] - (x ? in[i - 1] : 0) - (x + 1 < side ? in[i + 1] : 0) -
                     (y ? in[i - side] : 0) - (y + 1 < side ? in[i + side] : 0);
}

static void expect_solution(const kernels_problem *problem, reference *expected)
{
    uint32_t rows = problem->size.m;
    double *x = bench_allocate(rows, 4 * sizeof *x), *r = x + rows, *p = r + rows, *q = p + rows;
    for (uint32_t i = 0; i < rows; i++)
        r[i] = p[i] = b_at(problem, i);
    double residual = dot(r, r, rows);
    for (uint32_t left = (problem->size.passes + 1) * KERNELS_ITERATIONS; left; left--) {
        apply_stencil(q, p, problem->size.n);
        double step = residual / dot(p, q, rows), before = residual;
        for (uint32_t i = 0; i < rows; i++) {
            x[i] += step * p[i];
            r[i] -= step * q[i];
        }
        residual = dot(r, r, rows);
        for (uint32_t i = 0; i < rows; i++)
            p[i] = r[i] + residual / before * p[i];
    }
    double tolerance = SOLVER_TOLERANCE * sqrt(dot(x, x, rows) / rows);
    for (struct sample *at = expected->samples; at < expected->samples + expected->count; at++)
        *at = (struct sample){at->index, x[at->index], tolerance};
    free(x);
}

void reference_compute(const kernels_problem *problem, reference *expected)
{
    kernels_work work = problem->job->work;
    choose_places(problem->counts[KERNELS_OUT],
                  work == KERNELS_FFT && problem->size.m > 1 ? FEW_SAMPLES : REFERENCE_SAMPLES,
                  expected);
    if (work == KERNELS_SUM || work == KERNELS_DOT || work == KERNELS_SCAN)
        expect_running_sums(problem, expected);
    else if (work == KERNELS_SQUARED_ERROR)
        expect_squared_error(problem, expected->samples);
    else if (work == KERNELS_SCATTER_ADD)
        expect_scattered(problem, expected);
    else if (work == KERNELS_SORT)
        expect_sorted(problem, expected);
    else if (work == KERNELS_SOLVE)
        expect_solution(problem, expected);
    else
        for (struct sample *at = expected->samples; at < expected->samples + expected->count; at++)
            settle(problem, at, terms_of_element(problem, at->index));
}
