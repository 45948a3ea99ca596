/* This folder is a module of its own, so that no other row needs cuBLAS, cuSPARSE or cuFFT. */
#ifndef BENCH_KERNELS_LIBRARIES_H
#define BENCH_KERNELS_LIBRARIES_H

#include "bench/kernels/on_cuda.h"

#include <cublas_v2.h>

/* For all three, 0 is success. */
#define LIBRARY_REQUIRE(call)                           \
    do {                                                \
        int status = (call);                            \
        if (status != 0)                                \
            bench_fail("%s: status %d", #call, status); \
    } while (0)

/* Returns the handle, which works on cuda_stream() and now takes its scalars as `mode` says. */
cublasHandle_t blas_handle(cublasPointerMode_t mode);

#endif
