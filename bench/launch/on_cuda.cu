/* A launch job on CUDA streams that do not synchronize with the default one. */
#include "bench/cuda_peer.h"
#include "bench/launch/job.h"

#include <vector>

namespace
{

struct job_state {
    int card;
    uint32_t *words;
    cudaStream_t streams[LAUNCH_MAX_STREAMS];
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    std::vector<cudaGraphNode_t> nodes; /* for an update */
    uint32_t first_word;                /* what the buffer's should be, where the job reads it */
};

/* The same as step.comp. */
__global__ void step(uint32_t *words, launch_push push)
{
    uint32_t word = words[threadIdx.x];
    for (uint32_t i = 0; i < push.rounds; i++)
        word = word * push.multiplier + push.increment;
    words[threadIdx.x] = word;
}

uint32_t *cell_of(const job_state *state, const launch_job *job, uint32_t launch)
{
    return state->words + launch_offset_of(job, launch) / sizeof(uint32_t);
}

void queue_launch(const job_state *state, const launch_job *job, cudaStream_t stream,
                  uint32_t launch)
{
    step<<<1, LAUNCH_CELL_WORDS, 0, stream>>>(cell_of(state, job, launch),
                                              launch_push_of(job, launch));
}

void record_graph(job_state *state, const launch_job *job)
{
    cudaStream_t stream = state->streams[0];
    CUDA_REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (uint32_t position = 0; position < job->count; position++)
        queue_launch(state, job, stream, launch_recorded_at(job, position));
    CUDA_REQUIRE(cudaGetLastError());
    CUDA_REQUIRE(cudaStreamEndCapture(stream, &state->graph));
    CUDA_REQUIRE(cudaGraphInstantiateWithFlags(&state->executable, state->graph, 0));
}

void destroy_graph(const job_state *state)
{
    CUDA_REQUIRE(cudaGraphExecDestroy(state->executable));
    CUDA_REQUIRE(cudaGraphDestroy(state->graph));
}

/* CUDA promises no order for the nodes, so this suits only launches that are independent. */
void update_graph(const job_state *state, const launch_job *job)
{
    for (uint32_t launch = 0; launch < job->count; launch++) {
        uint32_t *cell = cell_of(state, job, launch);
        launch_push push = launch_push_of(job, launch);
        void *arguments[] = {&cell, &push};
        cudaKernelNodeParams node = {};
        node.func = reinterpret_cast<void *>(step);
        node.gridDim = dim3(1);
        node.blockDim = dim3(LAUNCH_CELL_WORDS);
        node.kernelParams = arguments;
        CUDA_REQUIRE(
            cudaGraphExecKernelNodeSetParams(state->executable, state->nodes[launch], &node));
    }
}

void *open_job(const bench_context *, const launch_job *job, const uint32_t *words)
{
    job_state *state = new job_state{};
    state->first_word = words[0];
    CUDA_REQUIRE(cudaGetDevice(&state->card));
    CUDA_REQUIRE(cudaMalloc(&state->words, launch_buffer_size(job)));
    CUDA_REQUIRE(cudaMemcpy(state->words, words, launch_buffer_size(job), cudaMemcpyHostToDevice));
    /* A copy from pageable memory may return before it has reached the device. */
    CUDA_REQUIRE(cudaDeviceSynchronize());
    for (uint32_t i = 0; i < job->streams; i++)
        CUDA_REQUIRE(cudaStreamCreateWithFlags(&state->streams[i], cudaStreamNonBlocking));
    if (launch_keeps_a_graph(job))
        record_graph(state, job);
    if (job->manner == LAUNCH_UPDATE) {
        size_t count = job->count;
        state->nodes.resize(count);
        CUDA_REQUIRE(cudaGraphGetNodes(state->graph, state->nodes.data(), &count));
    }
    return state;
}

void run_graph(job_state *state, const launch_job *job)
{
    if (job->manner == LAUNCH_REBUILD)
        record_graph(state, job);
    if (job->manner == LAUNCH_UPDATE)
        update_graph(state, job);
    for (uint32_t replay = 0; replay < job->replays; replay++)
        CUDA_REQUIRE(cudaGraphLaunch(state->executable, state->streams[0]));
    CUDA_REQUIRE(cudaStreamSynchronize(state->streams[0]));
    if (job->manner == LAUNCH_REBUILD)
        destroy_graph(state);
}

void run_job(void *opaque, const launch_job *job, uint32_t count)
{
    job_state *state = static_cast<job_state *>(opaque);
    if (job->manner >= LAUNCH_REPLAY) {
        run_graph(state, job);
        return;
    }
    /* A new thread starts on card 0. */
    CUDA_REQUIRE(cudaSetDevice(state->card));
    for (uint32_t launch = 0; launch < count; launch++) {
        cudaStream_t stream = state->streams[launch % job->streams];
        queue_launch(state, job, stream, launch);
        if (job->wait_for_each)
            CUDA_REQUIRE(cudaStreamSynchronize(stream));
        if (job->read_after_each) {
            /* A copy to ordinary memory returns only when it is complete. */
            uint32_t word;
            CUDA_REQUIRE(
                cudaMemcpyAsync(&word, state->words, sizeof word, cudaMemcpyDeviceToHost, stream));
            launch_check_word(job, launch, word, &state->first_word);
        }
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
    if (launch_keeps_a_graph(job))
        destroy_graph(state);
    CUDA_REQUIRE(cudaFree(state->words));
    delete state;
}

} // namespace

extern "C" BENCH_SHARED double launch_on_cuda(const bench_context *context, const void *parameters)
{
    static const launch_contestant contestant = {open_job, run_job, close_job};
    return launch_measure(context, static_cast<const launch_job *>(parameters), &contestant);
}
