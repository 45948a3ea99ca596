/* What the files of the CUDA module share. */
#ifndef BENCH_CUDA_PEER_H
#define BENCH_CUDA_PEER_H

#include "bench/bench.h"

#include <cuda_runtime.h>

/* Other rows than the launch rows launch too. */
extern "C" BENCH_SHARED double launch_on_cuda(const bench_context *context, const void *parameters);

#define CUDA_REQUIRE(call)                                          \
    do {                                                            \
        cudaError_t error = (call);                                 \
        if (error != cudaSuccess)                                   \
            bench_fail("%s: %s", #call, cudaGetErrorString(error)); \
    } while (0)

#endif
