/* CUDA runs only on the card that Millrace has opened: a ratio between two cards says nothing. */
#include "bench/cuda_peer.h"

#include <cstring>

/* Returns NULL, or why the card cannot be used. */
extern "C" BENCH_SHARED const char *cuda_peer_select_card(const uint8_t *uuid)
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        return "there is no CUDA driver, or it is older than the nvcc that built the benchmark";
    if (status != cudaSuccess)
        return cudaGetErrorString(status);

    for (int card = 0; card < count; card++) {
        cudaDeviceProp properties;
        CUDA_REQUIRE(cudaGetDeviceProperties(&properties, card));
        if (std::memcmp(properties.uuid.bytes, uuid, sizeof properties.uuid.bytes) == 0) {
            CUDA_REQUIRE(cudaSetDevice(card));
            /* Its fastest wait, as polling the fence is Vulkan's. */
            CUDA_REQUIRE(cudaSetDeviceFlags(cudaDeviceScheduleSpin));
            return nullptr;
        }
    }
    return "no CUDA card has the adapter's UUID";
}
