/* Dense work with cuBLAS. Its matrices are in columns, so it is given the transposed problem. */
#include "bench/kernels/libraries/libraries.h"

namespace
{

constexpr size_t WORKSPACE_SIZE = 32 << 20; /* what its manual advises for Hopper */
cublasHandle_t blas;

void multiply(const kernels_problem *problem)
{
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF,
                                         CUDA_R_64F}; /* by kind */
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    bool is_f64 = problem->kind == DATA_F64;
    const void *zero = is_f64 ? static_cast<const void *>(&doubles[0]) : &floats[0];
    const void *one = is_f64 ? static_cast<const void *>(&doubles[1]) : &floats[1];
    int m = problem->size.m, n = problem->size.n, k = problem->size.k;
    void *a = cuda_array(KERNELS_A), *b = cuda_array(KERNELS_B), *out = cuda_array(KERNELS_OUT);
    cudaDataType type = types[problem->kind];
    cublasComputeType_t sums = is_f64               ? CUBLAS_COMPUTE_64F
                               : problem->job->tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                    : CUBLAS_COMPUTE_32F;
    if (problem->size.batch == 1)
        LIBRARY_REQUIRE(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, one, b, type, n, a,
                                     type, k, zero, out, type, n, sums, CUBLAS_GEMM_DEFAULT));
    else
        LIBRARY_REQUIRE(cublasGemmStridedBatchedEx(
            blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, one, b, type, n, k * n, a, type, k, m * k,
            zero, out, type, n, m * n, problem->size.batch, sums, CUBLAS_GEMM_DEFAULT));
}

void pass(const kernels_problem *problem)
{
    const float one = 1, zero = 0, alpha = KERNELS_ALPHA;
    int m = problem->size.m, n = problem->size.n, k = problem->size.k;
    float *a = cuda_floats(KERNELS_A), *b = cuda_floats(KERNELS_B), *out = cuda_floats(KERNELS_OUT);
    switch (problem->job->work) {
    case KERNELS_AXPY:
        LIBRARY_REQUIRE(cublasSaxpy(blas, m, &alpha, a, 1, out, 1));
        break;
    case KERNELS_DOT:
        LIBRARY_REQUIRE(cublasSdot(blas, m, a, 1, b, 1, out));
        break;
    case KERNELS_TRANSPOSE:
        LIBRARY_REQUIRE(
            cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, m, n, &one, a, n, &zero, out, m, out, m));
        break;
    case KERNELS_GEMV:
        LIBRARY_REQUIRE(cublasSgemv(blas, CUBLAS_OP_T, k, m, &one, a, k, b, 1, &zero, out, 1));
        break;
    default:
        multiply(problem);
    }
}

void prepare(const bench_context *, const kernels_problem *problem)
{
    cuda_fill(problem);
    /* A result on the host would make each pass wait. */
    blas_handle(problem->job->work == KERNELS_DOT ? CUBLAS_POINTER_MODE_DEVICE
                                                  : CUBLAS_POINTER_MODE_HOST);
}

double run(const kernels_problem *problem, uint32_t passes)
{
    return cuda_time(pass, problem, passes);
}

} // namespace

cublasHandle_t blas_handle(cublasPointerMode_t mode)
{
    if (!blas) {
        void *workspace;
        CUDA_REQUIRE(cudaMalloc(&workspace, WORKSPACE_SIZE));
        LIBRARY_REQUIRE(cublasCreate(&blas));
        LIBRARY_REQUIRE(cublasSetStream(blas, cuda_stream()));
        LIBRARY_REQUIRE(cublasSetWorkspace(blas, workspace, WORKSPACE_SIZE));
        /* No TF32 unless a call asks for it, and no partial sums in f16. */
        LIBRARY_REQUIRE(cublasSetMathMode(blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    }
    LIBRARY_REQUIRE(cublasSetPointerMode(blas, mode));
    return blas;
}

extern "C" BENCH_SHARED double kernels_on_cublas(const bench_context *context,
                                                 const void *parameters)
{
    static const kernels_contestant contestant = {prepare, run, cuda_read, nullptr};
    return kernels_measure(context, parameters, &contestant);
}
