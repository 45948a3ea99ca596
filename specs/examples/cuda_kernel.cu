// y = a * x + y in CUDA C++. cuda_kernel.c launches it, as the twin of a shader.
extern "C" __global__ void saxpy(const float *x, float *y, float a, unsigned count)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}
