/* One kernel with two bodies: CUDA code for NVIDIA's GPUs, and GLSL for every other device.
 * Its argument is the PTX or the cubin that nvcc has made of cuda_kernel.cu. */
#include <millrace.h>
#include <stdio.h>
#include <stdlib.h>

static const char *glsl = "#version 450\n"
                          "layout(local_size_x = 128) in;\n"
                          "layout(binding = 0) readonly buffer X { float x[]; };\n"
                          "layout(binding = 1) buffer Y { float y[]; };\n"
                          "layout(push_constant) uniform Push { float a; uint count; };\n"
                          "void main() {\n"
                          "    uint i = gl_GlobalInvocationID.x;\n"
                          "    if (i < count) y[i] += a * x[i];\n"
                          "}";

static const millrace_cuda_parameter parameters[] = {
    {.name = "x", .access = MILLRACE_ACCESS_READ},
    {.name = "y"},
    {.name = "a", .is_value = 1, .dtype = MILLRACE_F32},
    {.name = "count", .is_value = 1, .dtype = MILLRACE_U32}};

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        fprintf(stderr, "%s\n", millrace_last_error());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    static char code[1 << 20];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        fputs("give the path of cuda_kernel.ptx or cuda_kernel.cubin\n", stderr);
        return 1;
    }
    size_t code_size = fread(code, 1, sizeof code, file);
    fclose(file);

    float values[4] = {1, 2, 3, 4};
    millrace_device device;
    millrace_stream stream;
    millrace_kernel saxpy;
    millrace_buffer x, y;
    millrace_buffer_desc *desc = MILLRACE_DESC(millrace_buffer_desc, .size = 16, .data = values);
    millrace_cuda_desc *cuda =
        MILLRACE_DESC(millrace_cuda_desc, .code = code, .code_size = code_size, .entry = "saxpy",
                      .parameters = parameters, .parameter_count = 4, .block_size = {128});
    check(millrace_device_open(NULL, &device));
    check(millrace_stream_default(device, &stream));
    check(millrace_buffer_create(device, desc, &x));
    check(millrace_buffer_create(device, desc, &y));
    check(millrace_kernel_create(
        device, MILLRACE_DESC(millrace_kernel_desc, .label = "saxpy", .glsl = glsl, .cuda = cuda),
        &saxpy));

    millrace_arg args[] = {millrace_whole(x), millrace_whole(y)};
    struct {
        float a;
        uint32_t count;
    } push = {0.5f, 4};
    for (int i = 0; i < 100; i++)
        check(
            millrace_launch(stream, saxpy, (millrace_grid){1, 1, 1}, args, 2, &push, sizeof push));
    check(millrace_buffer_read(y, 0, values, sizeof values));
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
    check(millrace_device_close(device));
}
