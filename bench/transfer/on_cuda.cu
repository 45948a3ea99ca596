/* Transfers on a CUDA stream, with pinned memory for the places that map. */
#include "bench/cuda_peer.h"
#include "bench/transfer/job.h"

namespace
{

cudaStream_t stream;
void *places[TRANSFER_PLACES];

void open_buffers(const bench_context *, size_t size, void **pointers)
{
    CUDA_REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CUDA_REQUIRE(cudaMallocHost(&pointers[TRANSFER_UPLOAD], size));
    CUDA_REQUIRE(cudaMalloc(&pointers[TRANSFER_DEVICE_SOURCE], size));
    CUDA_REQUIRE(cudaMalloc(&pointers[TRANSFER_DEVICE_TARGET], size));
    CUDA_REQUIRE(cudaMallocHost(&pointers[TRANSFER_READBACK], size));
}

void wait_for_stream()
{
    CUDA_REQUIRE(cudaStreamSynchronize(stream));
}

void copy(transfer_place to, transfer_place from, size_t offset, size_t size)
{
    cudaMemcpyKind kind = !transfer_is_on_device(from) ? cudaMemcpyHostToDevice
                          : transfer_is_on_device(to)  ? cudaMemcpyDeviceToDevice
                                                       : cudaMemcpyDeviceToHost;
    CUDA_REQUIRE(cudaMemcpyAsync(static_cast<char *>(places[to]) + offset,
                                 static_cast<char *>(places[from]) + offset, size, kind, stream));
    if (to == TRANSFER_HOST_TARGET)
        wait_for_stream();
}

void fill(uint8_t byte, size_t size)
{
    CUDA_REQUIRE(cudaMemsetAsync(places[TRANSFER_DEVICE_TARGET], byte, size, stream));
}

} // namespace

extern "C" BENCH_SHARED double transfer_on_cuda(const bench_context *context,
                                                const void *parameters)
{
    static const transfer_contestant contestant = {open_buffers,    copy,           fill,
                                                   wait_for_stream, launch_on_cuda, places};
    return transfer_measure(context, parameters, &contestant);
}
