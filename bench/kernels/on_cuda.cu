/* CUDA's arrays, filled by kernels, and its clock. */
#include "bench/kernels/on_cuda.h"

#include <chrono>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace
{

constexpr unsigned THREADS = 256;

struct allocation {
    void *memory;
    size_t size;
} arrays[KERNELS_ARRAYS], scratch;

__global__ void write_random(unsigned *words, unsigned kind, unsigned seed, unsigned count)
{
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= count)
        return;
    if (kind == DATA_F16)
        reinterpret_cast<__half2 *>(words)[i] =
            __floats2half2_rn(data_number(kind, seed, 2 * i), data_number(kind, seed, 2 * i + 1));
    else if (kind == DATA_BF16)
        reinterpret_cast<__nv_bfloat162 *>(words)[i] = __floats2bfloat162_rn(
            data_number(kind, seed, 2 * i), data_number(kind, seed, 2 * i + 1));
    else if (kind == DATA_F64)
        words[i] = __double_as_longlong(data_number(kind, seed, i / 2)) >> i % 2 * 32;
    else
        words[i] =
            kind == DATA_F32 ? __float_as_uint(data_number(kind, seed, i)) : data_key(seed, i);
}

__global__ void write_sparse(unsigned *starts, unsigned *columns, float *entries, unsigned rows,
                             unsigned side)
{
    unsigned row = blockIdx.x * THREADS + threadIdx.x;
    if (row > rows)
        return;
    unsigned start = starts[row] = data_row_start(rows, side, row);
    for (unsigned i = start; row < rows && i < data_row_start(rows, side, row + 1); i++) {
        columns[i] = data_column(rows, side, row, i - start);
        entries[i] = data_entry(side, row, columns[i], i);
    }
}

void *grow(allocation *grown, size_t size)
{
    if (!grown->memory || size > grown->size) {
        CUDA_REQUIRE(cudaFree(grown->memory));
        CUDA_REQUIRE(cudaMalloc(&grown->memory, size ? size : 1));
        grown->size = size;
    }
    return grown->memory;
}

unsigned *words_of(kernels_array array)
{
    return static_cast<unsigned *>(cuda_array(array));
}

void reserve(kernels_array array, size_t size)
{
    grow(&arrays[array], size);
}

void set_bytes(kernels_array array, uint8_t byte, size_t size)
{
    CUDA_REQUIRE(cudaMemsetAsync(cuda_array(array), byte, size, cuda_stream()));
}

void randomize(kernels_array array, uint32_t kind, uint32_t seed, uint32_t words)
{
    write_random<<<words / THREADS + 1, THREADS, 0, cuda_stream()>>>(words_of(array), kind, seed,
                                                                     words);
}

void make_sparse(uint32_t rows, uint32_t side)
{
    write_sparse<<<rows / THREADS + 1, THREADS, 0, cuda_stream()>>>(
        words_of(KERNELS_ROW_STARTS), words_of(KERNELS_COLUMNS), cuda_floats(KERNELS_A), rows,
        side);
}

} // namespace

cudaStream_t cuda_stream()
{
    static cudaStream_t stream;
    if (!stream)
        CUDA_REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void *cuda_array(kernels_array array)
{
    return arrays[array].memory;
}

void *cuda_scratch(size_t size)
{
    return grow(&scratch, size);
}

void cuda_fill(const kernels_problem *problem)
{
    static const kernels_filler filler = {reserve, set_bytes, randomize, make_sparse};
    kernels_fill(problem, &filler);
    CUDA_REQUIRE(cudaGetLastError());
}

double cuda_time(void (*pass)(const kernels_problem *), const kernels_problem *problem,
                 uint32_t passes)
{
    using clock = std::chrono::steady_clock;
    clock::time_point start = clock::now();
    for (uint32_t i = 0; i < passes; i++)
        pass(problem);
    CUDA_REQUIRE(cudaStreamSynchronize(cuda_stream()));
    return std::chrono::duration<double, std::micro>(clock::now() - start).count();
}

void cuda_read(const kernels_problem *problem, uint32_t index, void *element)
{
    size_t size = problem->element_size;
    CUDA_REQUIRE(cudaMemcpy(element, static_cast<char *>(cuda_array(KERNELS_OUT)) + index * size,
                            size, cudaMemcpyDeviceToHost));
}
