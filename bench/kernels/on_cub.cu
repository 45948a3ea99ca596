/* Sums, scans and sorts with CUB. Its working memory is allocated before the clock starts. */
#include "bench/kernels/on_cuda.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

namespace
{

void *scratch;
size_t scratch_size;

/* Without `scratch`, CUB only sets its size. */
void pass(const kernels_problem *problem)
{
    int count = static_cast<int>(problem->size.m);
    float *in = cuda_floats(KERNELS_A), *out = cuda_floats(KERNELS_OUT);
    if (problem->job->work == KERNELS_SUM)
        CUDA_REQUIRE(cub::DeviceReduce::Sum(scratch, scratch_size, in, out, count, cuda_stream()));
    else if (problem->job->work == KERNELS_SCAN)
        CUDA_REQUIRE(
            cub::DeviceScan::InclusiveSum(scratch, scratch_size, in, out, count, cuda_stream()));
    else
        CUDA_REQUIRE(cub::DeviceRadixSort::SortKeys(
            scratch, scratch_size, static_cast<const uint32_t *>(cuda_array(KERNELS_A)),
            static_cast<uint32_t *>(cuda_array(KERNELS_OUT)), count, 0, 32, cuda_stream()));
}

void prepare(const bench_context *, const kernels_problem *problem)
{
    cuda_fill(problem);
    scratch = nullptr;
    pass(problem);
    scratch = cuda_scratch(scratch_size);
}

double run(const kernels_problem *problem, uint32_t passes)
{
    return cuda_time(pass, problem, passes);
}

} // namespace

extern "C" BENCH_SHARED double kernels_on_cub(const bench_context *context, const void *parameters)
{
    static const kernels_contestant contestant = {prepare, run, cuda_read, nullptr};
    return kernels_measure(context, parameters, &contestant);
}
