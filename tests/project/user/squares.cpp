// A C++ program that squares four numbers on the device.
#include <array>
#include <cstdio>
#include <millrace.h>
#include <millrace_kernels.h>
#include <stdexcept>

static void check(millrace_status status)
{
    if (status != MILLRACE_OK)
        throw std::runtime_error(millrace_last_error());
}

int main()
{
    std::array<int, 4> values{1, 2, 3, 4};
    auto contents = millrace_desc<millrace_buffer_desc>();
    contents.size = sizeof values;
    contents.data = values.data();
    auto shader = millrace_desc<millrace_kernel_desc>();
    shader.glsl = R"(#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer X { int x[]; };
        void main() { x[gl_LocalInvocationIndex] *= x[gl_LocalInvocationIndex]; })";

    millrace_device device;
    millrace_stream stream;
    millrace_buffer buffer;
    millrace_kernel square;
    check(millrace_device_open(nullptr, &device));
    check(millrace_stream_default(device, &stream));
    check(millrace_buffer_create(device, &contents, &buffer));
    check(millrace_kernel_create(device, &shader, &square));
    millrace_arg argument = millrace_whole(buffer);
    check(millrace_launch(stream, square, {1, 1, 1}, &argument, 1, nullptr, 0));
    check(millrace_buffer_read(buffer, 0, values.data(), sizeof values));
    std::printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
    check(millrace_device_close(device));
}
