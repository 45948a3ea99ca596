/* The Fourier transforms with cuFFT. Its plan and its working memory are made before the timing. */
#include "bench/kernels/libraries/libraries.h"

#include <cufft.h>

namespace
{

cufftHandle plan;

void prepare(const bench_context *, const kernels_problem *problem)
{
    kernels_size size = problem->size;
    cuda_fill(problem);
    LIBRARY_REQUIRE(size.m == 1 ? cufftPlan1d(&plan, size.n, CUFFT_C2C, size.batch)
                                : cufftPlan2d(&plan, size.m, size.n, CUFFT_C2C));
    LIBRARY_REQUIRE(cufftSetStream(plan, cuda_stream()));
}

void pass(const kernels_problem *)
{
    LIBRARY_REQUIRE(cufftExecC2C(plan, static_cast<cufftComplex *>(cuda_array(KERNELS_A)),
                                 static_cast<cufftComplex *>(cuda_array(KERNELS_OUT)),
                                 CUFFT_FORWARD));
}

double run(const kernels_problem *problem, uint32_t passes)
{
    return cuda_time(pass, problem, passes);
}

void finish()
{
    LIBRARY_REQUIRE(cufftDestroy(plan));
}

} // namespace

extern "C" BENCH_SHARED double kernels_on_cufft(const bench_context *context,
                                                const void *parameters)
{
    static const kernels_contestant contestant = {prepare, run, cuda_read, finish};
    return kernels_measure(context, parameters, &contestant);
}
