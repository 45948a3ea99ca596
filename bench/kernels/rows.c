/* The rows that time the numeric kernels. A run has passes for about 10 ms of a large GPU. */
#include "bench/kernels/portable.h"

#define CUB (1U << BENCH_CUB)
#define CUBLAS (1U << BENCH_CUBLAS)
#define CUSPARSE (1U << BENCH_CUSPARSE)
#define CUFFT (1U << BENCH_CUFFT)
#define PYTORCH (1U << BENCH_PYTORCH)

#define JOB(...) \
    .parameters = &(const kernels_job){__VA_ARGS__}, .millrace = kernels_on_millrace, .repeats = 3
#define TIMES_CUDA(factor) .targets = {{BENCH_AT_LEAST, factor, BENCH_CUDA}}
#define VECTOR(count) \
    .full = {1 << 28, 1, 1, .passes = (count)}, .quick = {20000, 1, 1, .passes = 2}

#define SOLVER(row, what, ...)                                                                \
    .name = (row), .unit = "1000 iter./s",                                                    \
    .method = "conjugate gradient on a 256 x 256 Poisson grid: " what, .libraries = CUSPARSE, \
    JOB(KERNELS_SOLVE, {256 * 256, 256, 1, .passes = 9}, {32 * 32, 32, 1, .passes = 1},       \
        __VA_ARGS__)

#define GEMM(type, data, suffix, m, n, k, count, ...)                  \
    .name = "gemm-" type "-" suffix, .unit = "TFLOP/s",                \
    .method = "a matrix product of " #m " x " #n " x " #k " in " type, \
    .libraries = CUBLAS | PYTORCH,                                     \
    JOB(KERNELS_GEMM, {m, n, k, .passes = (count)},                    \
        {(m) / 64 + (m) % 2, (n) / 64, (k) / 64, .passes = 1}, .kind = (data), __VA_ARGS__)
#define LIKE_4096(type) .relative_to = "gemm-" type "-4096", TIMES_CUDA(0.7)

#define FFT(row, what, ...)                                                      \
    .name = (row), .unit = "GB/s", .method = "Fourier transforms of c64: " what, \
    .libraries = CUFFT, JOB(KERNELS_FFT, __VA_ARGS__, .kind = DATA_F32)

#define INDEXED(row, what, work)                                                        \
    .name = (row), .unit = "G indices/s",                                               \
    .method = what " at 2^26 random indices into as many floats", .libraries = PYTORCH, \
    TIMES_CUDA(0.9),                                                                    \
    JOB(work, .full = {1 << 26, 1, 1, .passes = 5}, .quick = {10000, 1, 1, .passes = 1})

static const char *require_f64(const millrace_adapter_info *adapter)
{
    return bench_has_feature(adapter, "shaderFloat64") ? NULL : "the device lacks shaderFloat64";
}

/* Those without PyTorch come first, to give its import time. */
static const bench_row kernel_rows[] = {
    {SOLVER("solver-calls", "plain calls, beside a CUDA stream", .millrace_graph = false),
     TIMES_CUDA(1.5)},
    {SOLVER("solver-graph", "a graph, beside a CUDA stream", .millrace_graph = true),
     TIMES_CUDA(1.5)},
    {SOLVER("solver-both-graphs", "a graph, beside a CUDA graph", .millrace_graph = true,
            .cuda_graph = true),
     TIMES_CUDA(1.25)},
    {.name = "spmv-poisson",
     .unit = "GB/s",
     .method = "the 5-point Poisson matrix of a 4096 x 4096 grid, times a vector",
     JOB(KERNELS_SPMV, .full = {4096 * 4096, 4096, 1, .passes = 30},
         .quick = {64 * 64, 64, 1, .passes = 2}),
     .libraries = CUSPARSE,
     TIMES_CUDA(0.9)},
    {.name = "spmv-random",
     .unit = "GB/s",
     .method = "a random matrix of 2^20 rows with about 32 entries each, times a vector",
     JOB(KERNELS_SPMV, .full = {1 << 20, 0, 1, .passes = 30}, .quick = {1000, 0, 1, .passes = 2}),
     .libraries = CUSPARSE,
     TIMES_CUDA(0.9)},
    {FFT("fft-batched", "16,384 of 4,096 points", {1, 4096, 1, 25, 16384}, {1, 64, 1, 1, 5}),
     TIMES_CUDA(0.75)},
    {FFT("fft-2d", "one of 4096 x 4096 points", {4096, 4096, 1, .passes = 40},
         {64, 64, 1, .passes = 1}),
     TIMES_CUDA(0.75)},
    {FFT("fft-prime", "16,384 of 1,009 points", {1, 1009, 1, 40, 16384}, {1, 37, 1, 1, 5}),
     TIMES_CUDA(0.5)},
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
     JOB(KERNELS_GEMV, .full = {16384, 1, 16384, .passes = 30}, .quick = {96, 1, 160, .passes = 2}),
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.95)},
    {.name = "softmax",
     .unit = "GB/s",
     .method = "softmax of 65,536 rows of 4,096 floats",
     JOB(KERNELS_SOFTMAX, .full = {65536, 4096, 1, .passes = 12},
         .quick = {6, 512, 1, .passes = 2}),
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
     JOB(KERNELS_TRANSPOSE, .full = {16384, 16384, 1, .passes = 12},
         .quick = {96, 160, 1, .passes = 2}),
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.9)},
    {.name = "sort",
     .unit = "Gkeys/s",
     .method = "sorting 2^26 random u32 keys",
     JOB(KERNELS_SORT, .full = {1 << 26, 1, 1, .passes = 5}, .quick = {10000, 1, 1, .passes = 1},
         .kind = DATA_KEYS),
     .libraries = CUB | PYTORCH,
     TIMES_CUDA(0.9)},
    {.name = "gelu-f16",
     .unit = "GB/s",
     .method = "a map of GELU over 2^28 elements of f16",
     JOB(KERNELS_GELU, VECTOR(30), .kind = DATA_F16),
     .libraries = PYTORCH,
     TIMES_CUDA(0.85)},
    {.name = "map-strided",
     .unit = "GB/s",
     .method = "the sum of an 8192 x 8192 matrix and the transpose of another",
     JOB(KERNELS_ADD_TURNED, .full = {8192, 8192, 1, .passes = 30},
         .quick = {96, 96, 1, .passes = 1}),
     .libraries = PYTORCH,
     TIMES_CUDA(1.0)},
    {.name = "map-reduce",
     .unit = "GB/s",
     .method = "the sum of (x - y)^2 over 2^27 floats, beside three separate calls",
     JOB(KERNELS_SQUARED_ERROR, .full = {1 << 27, 1, 1, .passes = 25},
         .quick = {20000, 1, 1, .passes = 1}),
     .libraries = PYTORCH,
     TIMES_CUDA(2.0)},
    {INDEXED("gather", "reading", KERNELS_GATHER)},
    {INDEXED("scatter-add", "adding", KERNELS_SCATTER_ADD)},
    {.name = "cholesky-batched",
     .unit = "M matrices/s",
     .method = "the Cholesky factors of 16,384 matrices of 32 x 32",
     JOB(KERNELS_CHOLESKY, {32, 32, 1, 40, 16384}, {8, 8, 1, 1, 20}, .kind = DATA_F32),
     .libraries = PYTORCH,
     TIMES_CUDA(1.0)},
    {.name = "solve-4096",
     .unit = "TFLOP/s",
     .method = "solving 4,096 equations by LU factorization, with one right-hand side",
     JOB(KERNELS_LU_SOLVE, {4096, 4096, 1, .passes = 2}, {8, 8, 1, .passes = 1}, .kind = DATA_F32),
     .libraries = PYTORCH,
     TIMES_CUDA(0.4)},
    {GEMM("f32", DATA_F32, "4096", 4096, 4096, 4096, 4), TIMES_CUDA(0.85)},
    {GEMM("f32", DATA_F32, "1000", 1000, 1000, 1000, 150), LIKE_4096("f32")},
    {GEMM("f32", DATA_F32, "4097", 4097, 4097, 4097, 4), LIKE_4096("f32")},
    {GEMM("f32", DATA_F32, "64", 64, 4096, 4096, 150), LIKE_4096("f32")},
    {GEMM("f16", DATA_F16, "4096", 4096, 4096, 4096, 40), TIMES_CUDA(0.88)},
    {GEMM("f16", DATA_F16, "1000", 1000, 1000, 1000, 500), LIKE_4096("f16")},
    {GEMM("f16", DATA_F16, "4097", 4097, 4097, 4097, 20), LIKE_4096("f16")},
    {GEMM("f16", DATA_F16, "64", 64, 4096, 4096, 500), LIKE_4096("f16")},
    {GEMM("f16", DATA_F16, "2048", 2048, 2048, 2048, 300), TIMES_CUDA(0.75)},
    {.name = "gemm-f16-batched",
     .unit = "TFLOP/s",
     .method = "256 matrix products of 512 x 512 x 64 in f16",
     JOB(KERNELS_GEMM, {512, 512, 64, 150, 256}, {32, 32, 16, 1, 3}, .kind = DATA_F16),
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.75)},
    {.name = "gemm-f16-rows",
     .unit = "TFLOP/s",
     .method = "1 to 8 rows by a 4096 x 14336 matrix of f16; the worst of the eight",
     JOB(KERNELS_GEMM, {1, 14336, 4096, .passes = 200}, {1, 224, 64, .passes = 1},
         .kind = DATA_F16),
     .cases = 8,
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.85)},
    {.name = "gemm-f16-portable",
     .unit = "TFLOP/s",
     .method = "the product of gemm-f16-4096, with CUDA kernels disabled",
     .parameters = &portable_job,
     .open = portable_open,
     .millrace = portable_on_millrace,
     .repeats = 3,
     .libraries = CUBLAS | PYTORCH,
     TIMES_CUDA(0.43)},
    {.name = "gemm-epilogue",
     .unit = "TFLOP/s",
     .method = "an f16 product of 4096 x 4096 x 1024 with bias and GELU, beside addmm and gelu",
     JOB(KERNELS_LAYER, {4096, 4096, 1024, .passes = 100}, {64, 64, 16, .passes = 1},
         .kind = DATA_F16),
     .libraries = PYTORCH,
     TIMES_CUDA(1.0)},
    {GEMM("bf16", DATA_BF16, "4096", 4096, 4096, 4096, 40), TIMES_CUDA(0.88)},
    {GEMM("tf32", DATA_F32, "4096", 4096, 4096, 4096, 20, .tf32 = true), TIMES_CUDA(0.75)},
    {GEMM("f64", DATA_F64, "4096", 4096, 4096, 4096, 4), .open = require_f64, TIMES_CUDA(0.75)},
};

BENCH_ROWS(kernel_rows)
