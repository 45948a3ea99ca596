/* A launch job on CUDA streams that do not synchronize with the default one. */
#include "bench/cuda_peer.h"
#include "bench/launch/job.h"

namespace
{

struct job_state {
    uint32_t *words;
    cudaStream_t streams[LAUNCH_MAX_STREAMS];
};

/* The same as step.comp. */
__global__ void step(uint32_t *words, launch_push push)
{
    uint32_t word = words[threadIdx.x];
    for (uint32_t i = 0; i < push.rounds; i++)
        word = word * push.multiplier + push.increment;
    words[threadIdx.x] = word;
}

void *open_job(const bench_context *, const launch_job *job, const uint32_t *words)
{
    job_state *state = new job_state{};
    CUDA_REQUIRE(cudaMalloc(&state->words, launch_buffer_size(job)));
    CUDA_REQUIRE(cudaMemcpy(state->words, words, launch_buffer_size(job), cudaMemcpyHostToDevice));
    /* A copy from pageable memory may return before it has reached the device. */
    CUDA_REQUIRE(cudaDeviceSynchronize());
    for (uint32_t i = 0; i < job->streams; i++)
        CUDA_REQUIRE(cudaStreamCreateWithFlags(&state->streams[i], cudaStreamNonBlocking));
    return state;
}

void run_job(void *opaque, const launch_job *job, uint32_t count)
{
    const job_state *state = static_cast<job_state *>(opaque);
    for (uint32_t launch = 0; launch < count; launch++) {
        cudaStream_t stream = state->streams[launch % job->streams];
        uint32_t *cell = state->words + size_t{launch % job->cells} * LAUNCH_CELL_WORDS;
        step<<<1, LAUNCH_CELL_WORDS, 0, stream>>>(cell, launch_push_of(job, launch));
        if (job->wait_for_each)
            CUDA_REQUIRE(cudaStreamSynchronize(stream));
    }
    CUDA_REQUIRE(cudaGetLastError());
    for (uint32_t i = 0; i < job->streams; i++)
        CUDA_REQUIRE(cudaStreamSynchronize(state->streams[i]));
}

void close_job(void *opaque, const launch_job *job, uint32_t *words)
{
    job_state *state = static_cast<job_state *>(opaque);
    CUDA_REQUIRE(cudaMemcpy(words, state->words, launch_buffer_size(job), cudaMemcpyDeviceToHost));
    for (uint32_t i = 0; i < job->streams; i++)
        CUDA_REQUIRE(cudaStreamDestroy(state->streams[i]));
    CUDA_REQUIRE(cudaFree(state->words));
    delete state;
}

} // namespace

extern "C" BENCH_SHARED double launch_on_cuda(const bench_context *context, const void *parameters)
{
    static const launch_contestant contestant = {open_job, run_job, close_job};
    return launch_measure(context, static_cast<const launch_job *>(parameters), &contestant);
}
