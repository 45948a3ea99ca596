/* CUDA's stream-ordered allocator, with a pool that never gives memory back. */
#include "bench/cuda_peer.h"
#include "bench/memory/job.h"

namespace
{

cudaStream_t native(memory_stream stream)
{
    return static_cast<cudaStream_t>(stream.cuda);
}

memory_stream create_stream(const bench_context *)
{
    cudaStream_t created;
    CUDA_REQUIRE(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    memory_stream stream;
    stream.cuda = created;
    return stream;
}

void destroy_stream(memory_stream stream)
{
    CUDA_REQUIRE(cudaStreamDestroy(native(stream)));
}

void wait_for(memory_stream stream)
{
    CUDA_REQUIRE(cudaStreamSynchronize(native(stream)));
}

memory_buffer create_buffer(const bench_context *, memory_stream stream, size_t size)
{
    memory_buffer buffer;
    CUDA_REQUIRE(cudaMallocAsync(&buffer.cuda, size, native(stream)));
    return buffer;
}

void destroy_buffer(memory_stream stream, memory_buffer buffer)
{
    CUDA_REQUIRE(cudaFreeAsync(buffer.cuda, native(stream)));
}

void round_trip(memory_stream stream, memory_buffer buffer, const uint32_t *words,
                uint32_t *returned, size_t size)
{
    CUDA_REQUIRE(cudaMemcpyAsync(buffer.cuda, words, size, cudaMemcpyHostToDevice, native(stream)));
    CUDA_REQUIRE(
        cudaMemcpyAsync(returned, buffer.cuda, size, cudaMemcpyDeviceToHost, native(stream)));
    wait_for(stream);
}

void keep_pool_warm()
{
    int card;
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX;
    CUDA_REQUIRE(cudaGetDevice(&card));
    CUDA_REQUIRE(cudaDeviceGetDefaultMemPool(&pool, card));
    CUDA_REQUIRE(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

} // namespace

extern "C" BENCH_SHARED double memory_on_cuda(const bench_context *context, const void *parameters)
{
    static const memory_contestant contestant = {create_stream, destroy_stream, wait_for,
                                                 create_buffer, destroy_buffer, round_trip,
                                                 launch_on_cuda};
    keep_pool_warm();
    return memory_measure(context, parameters, &contestant);
}
