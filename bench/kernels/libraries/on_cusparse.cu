/* The sparse product with cuSPARSE, and the solver with it and cuBLAS. The solver's scalars stay on
 * the device, so it never waits. */
#include "bench/kernels/libraries/libraries.h"

#include <cusparse.h>

namespace
{

enum scalar {
    RESIDUAL, /* squared, and the next too: they take turns */
    OTHER_RESIDUAL,
    CURVATURE,
    QUOTIENT,
    MINUS_QUOTIENT,
    ONE
};

const float one = 1, zero = 0;
cusparseHandle_t sparse;
cublasHandle_t blas;
cusparseSpMatDescr_t matrix;
cusparseDnVecDescr_t in, out;
void *scratch;
cudaGraphExec_t replay;

#define PRODUCT                                                                         \
    sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out, CUDA_R_32F, \
        CUSPARSE_SPMV_ALG_DEFAULT

__global__ void divide(float *scalars, int dividend, int divisor)
{
    scalars[QUOTIENT] = scalars[dividend] / scalars[divisor];
    scalars[MINUS_QUOTIENT] = -scalars[QUOTIENT];
    scalars[ONE] = 1;
}

void iterate(int rows, int before, int after)
{
    float *x = cuda_floats(KERNELS_OUT), *r = cuda_floats(KERNELS_B);
    float *p = cuda_floats(KERNELS_DIRECTION), *q = cuda_floats(KERNELS_PRODUCT);
    float *scalars = cuda_floats(KERNELS_SCALARS);
    LIBRARY_REQUIRE(cusparseSpMV(PRODUCT, scratch));
    LIBRARY_REQUIRE(cublasSdot(blas, rows, p, 1, q, 1, scalars + CURVATURE));
    divide<<<1, 1, 0, cuda_stream()>>>(scalars, before, CURVATURE);
    LIBRARY_REQUIRE(cublasSaxpy(blas, rows, scalars + QUOTIENT, p, 1, x, 1));
    LIBRARY_REQUIRE(cublasSaxpy(blas, rows, scalars + MINUS_QUOTIENT, q, 1, r, 1));
    LIBRARY_REQUIRE(cublasSdot(blas, rows, r, 1, r, 1, scalars + after));
    divide<<<1, 1, 0, cuda_stream()>>>(scalars, after, before);
    /* One launch, where a scal and an axpy would be two. */
    LIBRARY_REQUIRE(cublasSgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, rows, 1, scalars + QUOTIENT, p,
                                rows, scalars + ONE, r, rows, p, rows));
}

void pass(const kernels_problem *problem)
{
    if (replay)
        CUDA_REQUIRE(cudaGraphLaunch(replay, cuda_stream()));
    else if (problem->job->work == KERNELS_SPMV)
        LIBRARY_REQUIRE(cusparseSpMV(PRODUCT, scratch));
    else
        for (int i = 0; i < KERNELS_ITERATIONS; i++)
            iterate(problem->size.m, i % 2, 1 - i % 2);
}

void start_solver(const kernels_problem *problem)
{
    float *r = cuda_floats(KERNELS_B);
    blas = blas_handle(CUBLAS_POINTER_MODE_DEVICE);
    LIBRARY_REQUIRE(
        cublasSdot(blas, problem->size.m, r, 1, r, 1, cuda_floats(KERNELS_SCALARS) + RESIDUAL));
    if (!problem->job->cuda_graph)
        return;
    cudaGraph_t graph;
    CUDA_REQUIRE(cudaStreamBeginCapture(cuda_stream(), cudaStreamCaptureModeRelaxed));
    pass(problem);
    CUDA_REQUIRE(cudaStreamEndCapture(cuda_stream(), &graph));
    CUDA_REQUIRE(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    CUDA_REQUIRE(cudaGraphDestroy(graph));
}

void prepare(const bench_context *, const kernels_problem *problem)
{
    bool solves = problem->job->work == KERNELS_SOLVE;
    int64_t rows = problem->size.m;
    cuda_fill(problem);
    if (!sparse) {
        LIBRARY_REQUIRE(cusparseCreate(&sparse));
        LIBRARY_REQUIRE(cusparseSetStream(sparse, cuda_stream()));
    }
    LIBRARY_REQUIRE(cusparseCreateCsr(&matrix, rows, rows, problem->counts[KERNELS_A],
                                      cuda_array(KERNELS_ROW_STARTS), cuda_array(KERNELS_COLUMNS),
                                      cuda_array(KERNELS_A), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                      CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    LIBRARY_REQUIRE(cusparseCreateDnVec(
        &in, rows, cuda_array(solves ? KERNELS_DIRECTION : KERNELS_B), CUDA_R_32F));
    LIBRARY_REQUIRE(cusparseCreateDnVec(
        &out, rows, cuda_array(solves ? KERNELS_PRODUCT : KERNELS_OUT), CUDA_R_32F));
    size_t size;
    LIBRARY_REQUIRE(cusparseSpMV_bufferSize(PRODUCT, &size));
    scratch = cuda_scratch(size);
#if CUSPARSE_VERSION >= 12300
    LIBRARY_REQUIRE(cusparseSpMV_preprocess(PRODUCT, scratch));
#endif
    if (solves)
        start_solver(problem);
}

double run(const kernels_problem *problem, uint32_t passes)
{
    return cuda_time(pass, problem, passes);
}

void finish()
{
    if (replay)
        CUDA_REQUIRE(cudaGraphExecDestroy(replay));
    replay = nullptr;
    LIBRARY_REQUIRE(cusparseDestroyDnVec(out));
    LIBRARY_REQUIRE(cusparseDestroyDnVec(in));
    LIBRARY_REQUIRE(cusparseDestroySpMat(matrix));
}

} // namespace

extern "C" BENCH_SHARED double kernels_on_cusparse(const bench_context *context,
                                                   const void *parameters)
{
    static const kernels_contestant contestant = {prepare, run, cuda_read, finish};
    return kernels_measure(context, parameters, &contestant);
}
