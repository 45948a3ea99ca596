/* The rows that time the numeric kernels. A run has passes for about 10 ms of a large GPU. */
#include "bench/kernels/job.h"

#define CUB (1U << BENCH_CUB)
#define CUBLAS (1U << BENCH_CUBLAS)
#define CUSPARSE (1U << BENCH_CUSPARSE)
#define PYTORCH (1U << BENCH_PYTORCH)

#define JOB(...) \
    .parameters = &(const kernels_job){__VA_ARGS__}, .millrace = kernels_on_millrace, .repeats = 3
#define TIMES_CUDA(factor) .targets = {{BENCH_AT_LEAST, factor, BENCH_CUDA}}
#define VECTOR(passes) .full = {1 << 28, 1, 1, passes}, .quick = {20000, 1, 1, 2}

#define SOLVER(row, what, ...)                                                                \
    .name = (row), .unit = "1000 iter./s",                                                    \
    .method = "conjugate gradient on a 256 x 256 Poisson grid: " what, .libraries = CUSPARSE, \
    JOB(KERNELS_SOLVE, {256 * 256, 256, 1, 9}, {32 * 32, 32, 1, 1}, __VA_ARGS__)

#define GEMM(type, is_half, suffix, m, n, k, passes)                                  \
    .name = "gemm-" type "-" suffix, .unit = "TFLOP/s",                               \
    .method = "an " type " matrix product of " #m " x " #n " x " #k,                  \
    .libraries = CUBLAS | PYTORCH,                                                    \
    JOB(KERNELS_GEMM, {m, n, k, passes}, {(m) / 64 + (m) % 2, (n) / 64, (k) / 64, 1}, \
        .half = (is_half))
#define LIKE_4096(type) .relative_to = "gemm-" type "-4096", TIMES_CUDA(0.7)

/* Those without PyTorch come first, to give its import time. */
static const bench_row kernel_rows[] = {
    {SOLVER("solver-calls", "plain calls, beside a CUDA stream", .millrace_graph = false),
     TIMES_CUDA(1.5)},
    {SOLVER("solver-graph", "a graph, beside a CUDA stream", .millrace_graph = true),
     TIMES_CUDA(1.5)},
    {SOLVER("solver-both-graphs", "a graph, beside a CUDA graph", .millrace_graph = true,
            .cuda_graph = true)},
    {.name = "spmv-poisson",
     .unit = "GB/s",
     .method = "the 5-point Poisson matrix of a 4096 x 4096 grid, times a vector",
     JOB(KERNELS_SPMV, .full = {4096 * 4096, 4096, 1, 30}, .quick = {64 * 64, 64, 1, 2}),
     .libraries = CUSPARSE,
     TIMES_CUDA(0.9)},
    {.name = "spmv-random",
     .unit = "GB/s",
     .method = "a random matrix of 2^20 rows with about 32 entries each, times a vector",
     JOB(KERNELS_SPMV, .full = {1 << 20, 0, 1, 30}, .quick = {1000, 0, 1, 2}),
     .libraries = CUSPARSE,
     TIMES_CUDA(0.9)},
    {.name = "axpy",
     .unit = "GB/s",
     .method = "y += a * x on 2^28 floats",
     JOB(KERNELS_AXPY, VECTOR(10)),
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.95)},
    {.name = "sum",
     .unit = "GB/s",
     .method = "the sum of 2^28 floats",
     JOB(KERNELS_SUM, VECTOR(30)),
     .libraries = CUB | PYTORCH,
     TIMES_CUDA(0.95)},
    {.name = "dot",
     .unit = "GB/s",
     .method = "the dot product of 2^28 floats",
     JOB(KERNELS_DOT, VECTOR(15)),
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.95)},
    {.name = "gemv",
     .unit = "GB/s",
     .method = "a 16384 x 16384 matrix times a vector",
     JOB(KERNELS_GEMV, .full = {16384, 1, 16384, 30}, .quick = {96, 1, 160, 2}),
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.95)},
    {.name = "softmax",
     .unit = "GB/s",
     .method = "softmax of 65,536 rows of 4,096 floats",
     JOB(KERNELS_SOFTMAX, .full = {65536, 4096, 1, 12}, .quick = {6, 512, 1, 2}),
     .libraries = PYTORCH,
     TIMES_CUDA(0.95)},
    {.name = "scan",
     .unit = "GB/s",
     .method = "the running sums of 2^28 floats",
     JOB(KERNELS_SCAN, VECTOR(12)),
     .libraries = CUB | PYTORCH,
     TIMES_CUDA(0.9)},
    {.name = "transpose",
     .unit = "GB/s",
     .method = "transposing a 16384 x 16384 matrix",
     JOB(KERNELS_TRANSPOSE, .full = {16384, 16384, 1, 12}, .quick = {96, 160, 1, 2}),
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.9)},
    {.name = "sort",
     .unit = "Gkeys/s",
     .method = "sorting 2^26 random u32 keys",
     JOB(KERNELS_SORT, .full = {1 << 26, 1, 1, 5}, .quick = {10000, 1, 1, 1}),
     .libraries = CUB | PYTORCH,
     TIMES_CUDA(0.6)},
    {GEMM("f32", false, "4096", 4096, 4096, 4096, 4), TIMES_CUDA(0.85)},
    {GEMM("f32", false, "1000", 1000, 1000, 1000, 150), LIKE_4096("f32")},
    {GEMM("f32", false, "4097", 4097, 4097, 4097, 4), LIKE_4096("f32")},
    {GEMM("f32", false, "64", 64, 4096, 4096, 150), LIKE_4096("f32")},
    {GEMM("f16", true, "4096", 4096, 4096, 4096, 40), TIMES_CUDA(0.55)},
    {GEMM("f16", true, "1000", 1000, 1000, 1000, 500), LIKE_4096("f16")},
    {GEMM("f16", true, "4097", 4097, 4097, 4097, 20), LIKE_4096("f16")},
    {GEMM("f16", true, "64", 64, 4096, 4096, 500), LIKE_4096("f16")},
};

BENCH_ROWS(kernel_rows)
