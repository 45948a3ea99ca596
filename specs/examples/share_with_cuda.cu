/* Millrace and CUDA take turns on the same bytes, with no copy and no wait on the host.
 * Build: nvcc share_with_cuda.cu $(pkg-config --cflags --libs millrace) */
#include <cuda_runtime.h>
#include <millrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GROUP_SIZE = 64,
    GROUPS = 4096,
    COUNT = GROUPS * GROUP_SIZE,
    TURNS = 200,
    STEPS = 30000
};

/* Each side reads a word, takes long over it, then writes it: a missing wait would lose a turn. */
static const char *source = R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(push_constant) uniform Push { uint steps; };
void main() {
    uint x = data[gl_GlobalInvocationID.x];
    for (uint k = 0; k < steps; k++)
        x = (x ^ x >> 7) * 5 + k;
    data[gl_GlobalInvocationID.x] = x;
})";

__host__ __device__ static uint32_t stir(uint32_t x, uint32_t factor)
{
    for (uint32_t k = 0; k < STEPS; k++)
        x = (x ^ x >> 7) * factor + k;
    return x;
}

__global__ static void stir_by_3(uint32_t *data)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = stir(data[i], 3);
}

static void fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static void check(millrace_status status)
{
    if (status != MILLRACE_OK)
        fail(millrace_last_error());
}

static void check(cudaError_t error)
{
    if (error != cudaSuccess)
        fail(cudaGetErrorString(error));
}

/* The two number their GPUs differently, but agree on the UUID. */
static void choose_the_same_gpu(millrace_device device)
{
    auto ours = millrace_desc<millrace_adapter_info>();
    int count = 0;
    check(millrace_device_describe(device, &ours));
    check(cudaGetDeviceCount(&count));
    for (int i = 0; i < count; i++) {
        cudaDeviceProp theirs;
        check(cudaGetDeviceProperties(&theirs, i));
        if (memcmp(&theirs.uuid, ours.uuid, sizeof ours.uuid) == 0)
            return check(cudaSetDevice(i));
    }
    fail("CUDA does not have this GPU");
}

/* An import takes over its descriptor. */
static cudaExternalMemory_t import_memory(millrace_buffer buffer, uint32_t **pointer)
{
    auto info = millrace_desc<millrace_buffer_export_info>();
    check(millrace_buffer_export(buffer, &info));
    cudaExternalMemoryHandleDesc what = {};
    what.type = cudaExternalMemoryHandleTypeOpaqueFd;
    what.handle.fd = info.fd;
    what.size = info.allocation_size;
    what.flags = info.dedicated ? cudaExternalMemoryDedicated : 0;
    cudaExternalMemoryBufferDesc range = {};
    range.offset = info.offset;
    range.size = info.size;
    cudaExternalMemory_t memory;
    check(cudaImportExternalMemory(&memory, &what));
    check(cudaExternalMemoryGetMappedBuffer((void **)pointer, memory, &range));
    return memory;
}

static cudaExternalSemaphore_t import_timeline(int fd)
{
    cudaExternalSemaphoreHandleDesc what = {};
    what.type = cudaExternalSemaphoreHandleTypeTimelineSemaphoreFd;
    what.handle.fd = fd;
    cudaExternalSemaphore_t timeline;
    check(cudaImportExternalSemaphore(&timeline, &what));
    return timeline;
}

int main()
{
    static uint32_t words[COUNT];
    auto stream_desc = millrace_desc<millrace_stream_desc>();
    stream_desc.flags = MILLRACE_STREAM_EXPORTABLE;
    stream_desc.slot_count = 8; /* each release and each acquire ends a batch */
    auto buffer_desc = millrace_desc<millrace_buffer_desc>();
    buffer_desc.flags = MILLRACE_BUFFER_EXPORTABLE;
    buffer_desc.size = sizeof words;
    buffer_desc.data = words;
    auto kernel_desc = millrace_desc<millrace_kernel_desc>();
    kernel_desc.glsl = source;

    millrace_device device;
    millrace_stream stream;
    millrace_buffer data;
    millrace_kernel stir_by_5;
    auto timelines = millrace_desc<millrace_stream_export_info>();
    check(millrace_device_open(NULL, &device));
    check(millrace_stream_create(device, &stream_desc, &stream));
    check(millrace_buffer_create(device, &buffer_desc, &data));
    check(millrace_kernel_create(device, &kernel_desc, &stir_by_5));
    check(millrace_stream_export(stream, &timelines));

    uint32_t *pointer, steps = STEPS;
    choose_the_same_gpu(device);
    cudaExternalMemory_t memory = import_memory(data, &pointer);
    cudaExternalSemaphore_t progress = import_timeline(timelines.progress_fd);
    cudaExternalSemaphore_t signal = import_timeline(timelines.signal_fd);

    millrace_arg arg = millrace_whole(data);
    for (uint64_t turn = 1; turn <= TURNS; turn++) {
        uint64_t released;
        check(millrace_launch(stream, stir_by_5, {GROUPS, 1, 1}, &arg, 1, &steps, sizeof steps));
        check(millrace_stream_release(stream, &data, 1, &released));

        cudaExternalSemaphoreWaitParams start = {};
        cudaExternalSemaphoreSignalParams end = {};
        start.params.fence.value = released;
        end.params.fence.value = turn;
        check(cudaWaitExternalSemaphoresAsync(&progress, &start, 1));
        stir_by_3<<<GROUPS, GROUP_SIZE>>>(pointer);
        check(cudaSignalExternalSemaphoresAsync(&signal, &end, 1));

        check(millrace_stream_acquire(stream, &data, 1, turn));
    }
    check(millrace_buffer_read(data, 0, words, sizeof words)); /* waits for both sides */

    uint32_t expected = 0, wrong = 0;
    for (int turn = 0; turn < TURNS; turn++)
        expected = stir(stir(expected, 5), 3);
    for (uint32_t word : words)
        wrong += word != expected;
    printf("%u wrong words after %d turns each\n", wrong, TURNS);

    check(cudaDeviceSynchronize());
    check(cudaFree(pointer));
    check(cudaDestroyExternalMemory(memory));
    check(cudaDestroyExternalSemaphore(progress));
    check(cudaDestroyExternalSemaphore(signal));
    check(millrace_device_close(device));
    return wrong != 0;
}
