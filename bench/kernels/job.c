/* What is the same for every contestant: the arrays' sizes and contents, the check, and the rate.
 */
#include "bench/kernels/reference.h"

#include <math.h>
#include <string.h>

kernels_problem kernels_problem_of(const bench_context *context, const kernels_job *job)
{
    static const uint32_t element_sizes[] = {
        [DATA_F32] = 4, [DATA_F16] = 2, [DATA_BF16] = 2, [DATA_F64] = 8, [DATA_KEYS] = 4};
    kernels_problem problem = {.job = job,
                               .size = context->quick ? job->quick : job->full,
                               .kind = job->kind,
                               .element_size = element_sizes[job->kind]};
    problem.size.m += context->case_index;
    if (problem.size.batch == 0)
        problem.size.batch = 1;
    uint32_t m = problem.size.m, n = problem.size.n, k = problem.size.k, *counts = problem.counts;
    if (kernels_is_sparse(&problem)) {
        counts[KERNELS_A] = counts[KERNELS_COLUMNS] = data_row_start(m, n, m);
        counts[KERNELS_ROW_STARTS] = m + 1;
        counts[KERNELS_B] = counts[KERNELS_OUT] = m;
    } else if (kernels_is_product(&problem)) {
        counts[KERNELS_A] = problem.size.batch * m * k;
        counts[KERNELS_B] = problem.size.batch * k * n;
        counts[KERNELS_OUT] = problem.size.batch * m * n;
        counts[KERNELS_BIAS] = job->work == KERNELS_LAYER ? n : 0;
    } else {
        bool has_b = job->work == KERNELS_DOT || job->work == KERNELS_SQUARED_ERROR ||
                     job->work == KERNELS_ADD_TURNED || kernels_is_indexed(&problem);
        counts[KERNELS_A] = problem.size.batch * m * n * (job->work == KERNELS_FFT ? 2 : 1);
        counts[KERNELS_B] = has_b ? counts[KERNELS_A] : 0;
        counts[KERNELS_OUT] = kernels_is_total(&problem) ? 1 : counts[KERNELS_A];
    }
    if (job->work == KERNELS_LU_SOLVE) {
        counts[KERNELS_B] = counts[KERNELS_OUT] = counts[KERNELS_PRODUCT] = m;
    }
    if (job->work == KERNELS_SOLVE) {
        counts[KERNELS_DIRECTION] = counts[KERNELS_PRODUCT] = m;
        counts[KERNELS_SCALARS] = KERNELS_SCALAR_COUNT;
    }
    return problem;
}

void kernels_fill(const kernels_problem *problem, const kernels_filler *filler)
{
    kernels_work work = problem->job->work;
    uint32_t words[KERNELS_ARRAYS];
    for (kernels_array array = 0; array < KERNELS_ARRAYS; array++) {
        words[array] = (uint32_t)(((size_t)problem->counts[array] * problem->element_size + 3) / 4);
        if (words[array])
            filler->reserve(array, words[array] * sizeof(uint32_t));
    }
    if (kernels_is_sparse(problem))
        filler->make_sparse(problem->size.m, problem->size.n);
    else
        filler->randomize(KERNELS_A, problem->kind, DATA_SEED_A, words[KERNELS_A]);
    if (words[KERNELS_B])
        filler->randomize(KERNELS_B, kernels_is_indexed(problem) ? DATA_INDICES : problem->kind,
                          DATA_SEED_B, words[KERNELS_B]);
    if (words[KERNELS_BIAS])
        filler->randomize(KERNELS_BIAS, problem->kind, DATA_SEED_BIAS, words[KERNELS_BIAS]);
    if (work == KERNELS_SOLVE)
        filler->randomize(KERNELS_DIRECTION, DATA_F32, DATA_SEED_B, words[KERNELS_DIRECTION]);
    if (work == KERNELS_AXPY)
        filler->randomize(KERNELS_OUT, DATA_F32, DATA_SEED_B, words[KERNELS_OUT]);
    else /* NaN, so that the run before cannot pass for this one */
        filler->set_bytes(KERNELS_OUT,
                          work == KERNELS_SOLVE || work == KERNELS_SCATTER_ADD ? 0 : 0xff,
                          words[KERNELS_OUT] * sizeof(uint32_t));
}

static double decode(uint32_t kind, uint64_t bits)
{
    if (kind == DATA_KEYS)
        return (double)bits;
    if (kind == DATA_F64) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (kind != DATA_F16) {
        uint32_t word = (uint32_t)(kind == DATA_BF16 ? bits << 16 : bits);
        float value;
        memcpy(&value, &word, sizeof value);
        return value;
    }
    int exponent = (int)(bits >> 10 & 31);
    double digits = (double)(bits & 1023);
    double size = exponent ? ldexp(1024 + digits, exponent - 25) : ldexp(digits, -24);
    return exponent == 31 ? NAN : copysign(size, bits >> 15 ? -1 : 1);
}

static void check(const kernels_problem *problem, const kernels_contestant *contestant)
{
    static kernels_problem known;
    static reference expected;
    if (known.job != problem->job || known.size.m != problem->size.m)
        reference_compute(problem, &expected);
    known = *problem;
    for (const struct sample *at = expected.samples; at < expected.samples + expected.count; at++) {
        uint64_t bits = 0;
        contestant->read(problem, at->index, &bits);
        bench_check_near(at->index, decode(problem->kind, bits), at->value, at->tolerance);
    }
}

/* In the row's unit times a microsecond. Bytes are those that must be read or written once. */
static double work_of_pass(const kernels_problem *problem)
{
    kernels_size size = problem->size;
    if (problem->job->work == KERNELS_GEMM || problem->job->work == KERNELS_LAYER)
        return 2e-6 * size.batch * size.m * size.n * size.k;
    if (problem->job->work == KERNELS_SORT || kernels_is_indexed(problem))
        return 1e-3 * size.m;
    if (problem->job->work == KERNELS_CHOLESKY)
        return size.batch;
    if (problem->job->work == KERNELS_LU_SOLVE)
        return 2e-6 / 3 * size.m * size.m * size.m;
    if (problem->job->work == KERNELS_SOLVE)
        return 1e3 * KERNELS_ITERATIONS;
    double elements = problem->job->work == KERNELS_AXPY ? size.m : 0;
    for (kernels_array array = 0; array < KERNELS_ARRAYS; array++)
        elements += problem->counts[array];
    return 1e-3 * elements * problem->element_size;
}

double kernels_measure(const bench_context *context, const void *parameters,
                       const kernels_contestant *contestant)
{
    kernels_problem problem = kernels_problem_of(context, parameters);
    contestant->prepare(context, &problem);
    contestant->run(&problem, 1);
    double microseconds = contestant->run(&problem, problem.size.passes);
    check(&problem, contestant);
    if (contestant->finish)
        contestant->finish();
    return work_of_pass(&problem) * problem.size.passes / microseconds;
}
