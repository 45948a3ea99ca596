/* The work of every numeric row. The arrays are slow to allocate, so a contestant keeps them from
 * row to row, and fills them anew for each run. */
#ifndef BENCH_KERNELS_JOB_H
#define BENCH_KERNELS_JOB_H

#include "bench/bench.h"
#include "bench/kernels/data.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum kernels_work {
    KERNELS_AXPY,          /* out, which starts as b, += KERNELS_ALPHA * a; m elements */
    KERNELS_SUM,           /* of a */
    KERNELS_DOT,           /* of a and b */
    KERNELS_SCAN,          /* inclusive */
    KERNELS_SORT,          /* of u32 keys */
    KERNELS_GELU,          /* of each element of a */
    KERNELS_SOFTMAX,       /* m rows of n */
    KERNELS_TRANSPOSE,     /* of m x n */
    KERNELS_GEMV,          /* m x k, times k */
    KERNELS_GEMM,          /* m x k, times k x n */
    KERNELS_LAYER,         /* the GELU of that product plus a bias of n elements */
    KERNELS_ADD_TURNED,    /* a + the transpose of b; m x m */
    KERNELS_SQUARED_ERROR, /* the sum of (a - b)^2 */
    KERNELS_GATHER,        /* of a, at the m indices in b */
    KERNELS_SCATTER_ADD,   /* the reverse; out starts as 0 */
    KERNELS_FFT,           /* of m x n complex numbers, each of which counts as two elements */
    KERNELS_CHOLESKY,      /* of m x m, with m added to its diagonal */
    KERNELS_LU_SOLVE,      /* m x m, with m added at each [i, (5 i + 1) % m]; it gives b */
    KERNELS_SPMV,          /* m rows, with the entries in a, times b; n is data.h's `side` */
    KERNELS_SOLVE          /* the same matrix; out starts as 0, and the residual is in b */
} kernels_work;

#define KERNELS_ALPHA 0.5F

typedef struct kernels_size {
    uint32_t m, n, k;
    uint32_t passes; /* timed, after one that is not */
    uint32_t batch;  /* how many matrices; a row leaves it 0 for one */
} kernels_size;

typedef struct kernels_job {
    kernels_work work;
    kernels_size full, quick;
    uint32_t kind;                   /* a DATA_... */
    bool tf32;                       /* f32 may be multiplied as TF32 */
    bool millrace_graph, cuda_graph; /* a pass of the solver is one replay */
} kernels_job;

typedef enum kernels_array {
    KERNELS_A,
    KERNELS_B,
    KERNELS_OUT,
    KERNELS_BIAS,
    KERNELS_ROW_STARTS,
    KERNELS_COLUMNS,
    KERNELS_DIRECTION, /* the iterative solver's, like the next two */
    KERNELS_PRODUCT,   /* also the right-hand side of a dense solve */
    KERNELS_SCALARS,
    KERNELS_ARRAYS
} kernels_array;

enum {
    KERNELS_ITERATIONS = 20, /* in a pass of the solver; even, as two scalars take turns */
    KERNELS_SCALAR_COUNT = 8
};

typedef struct kernels_problem {
    const kernels_job *job;
    kernels_size size;
    uint32_t kind; /* the job's */
    uint32_t element_size;
    uint32_t counts[KERNELS_ARRAYS]; /* of elements; 0: not used */
} kernels_problem;

/* Returns a job's sizes. In a row with several cases, m grows by 1 from each to the next. */
kernels_problem kernels_problem_of(const bench_context *context, const kernels_job *job);

/* How a contestant with arrays of its own gives them their first contents. */
typedef struct kernels_filler {
    void (*reserve)(kernels_array array, size_t size);
    void (*set_bytes)(kernels_array array, uint8_t byte, size_t size);
    void (*randomize)(kernels_array array, uint32_t kind, uint32_t seed, uint32_t words);
    void (*make_sparse)(uint32_t rows, uint32_t side);
} kernels_filler;

BENCH_SHARED void kernels_fill(const kernels_problem *problem, const kernels_filler *filler);

typedef struct kernels_contestant {
    void (*prepare)(const bench_context *context, const kernels_problem *problem);
    /* Queues that many passes and waits. Returns the microseconds, as the host saw them. */
    double (*run)(const kernels_problem *problem, uint32_t passes);
    /* Copies one element of the output. */
    void (*read)(const kernels_problem *problem, uint32_t index, void *element);
    void (*finish)(void); /* may be NULL */
} kernels_contestant;

/* Measures the kernels_job that `parameters` points to, checks it, and returns its rate. */
BENCH_SHARED double kernels_measure(const bench_context *context, const void *parameters,
                                    const kernels_contestant *contestant);

extern const kernels_contestant kernels_millrace;
bench_function kernels_on_millrace, kernels_on_pytorch;

static inline bool kernels_is_product(const kernels_problem *problem)
{
    kernels_work work = problem->job->work;
    return work == KERNELS_GEMV || work == KERNELS_GEMM || work == KERNELS_LAYER;
}

static inline bool kernels_is_indexed(const kernels_problem *problem)
{
    return problem->job->work == KERNELS_GATHER || problem->job->work == KERNELS_SCATTER_ADD;
}

static inline bool kernels_is_total(const kernels_problem *problem)
{
    kernels_work work = problem->job->work;
    return work == KERNELS_SUM || work == KERNELS_DOT || work == KERNELS_SQUARED_ERROR;
}

static inline bool kernels_is_sparse(const kernels_problem *problem)
{
    return problem->job->work == KERNELS_SPMV || problem->job->work == KERNELS_SOLVE;
}

#ifdef __cplusplus
}
#endif

#endif
