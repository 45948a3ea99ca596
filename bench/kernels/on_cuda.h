/* The stream and the arrays that CUDA's libraries share. They live in the CUDA module. */
#ifndef BENCH_KERNELS_ON_CUDA_H
#define BENCH_KERNELS_ON_CUDA_H

#include "bench/cuda_peer.h"
#include "bench/kernels/job.h"

BENCH_SHARED cudaStream_t cuda_stream();
BENCH_SHARED void *cuda_array(kernels_array array);

/* Returns working memory, which lasts until the next call. */
BENCH_SHARED void *cuda_scratch(size_t size);

/* The parts of a kernels_contestant. `pass` queues one pass. */
BENCH_SHARED void cuda_fill(const kernels_problem *problem);
BENCH_SHARED double cuda_time(void (*pass)(const kernels_problem *), const kernels_problem *problem,
                              uint32_t passes);
BENCH_SHARED void cuda_read(const kernels_problem *problem, uint32_t index, void *element);

static inline float *cuda_floats(kernels_array array)
{
    return static_cast<float *>(cuda_array(array));
}

#endif
