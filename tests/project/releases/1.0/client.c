/* A program as written against release 1.0, whose headers lie beside it. Neither may change: every
 * later library must run it. */
#include "millrace_kernels.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                           \
    do {                                                      \
        if ((call) != MILLRACE_OK) {                          \
            printf("%s: %s\n", #call, millrace_last_error()); \
            exit(1);                                          \
        }                                                     \
    } while (0)

static const char source[] = "#version 450\n"
                             "layout(local_size_x = 4) in;\n"
                             "layout(binding = 0) buffer Data { float data[]; };\n"
                             "layout(push_constant) uniform Push { float factor; };\n"
                             "void main() { data[gl_GlobalInvocationID.x] *= factor; }\n";

/* Descriptions that end early, as a client's do once the library's have grown. What follows them
 * must not be read. */
static millrace_buffer create_with_short_description(millrace_device device, const float *values,
                                                     uint64_t size)
{
    millrace_buffer_desc desc = {.struct_size = offsetof(millrace_buffer_desc, memory),
                                 .size = size,
                                 .data = values,
                                 .memory = UINT64_MAX};
    millrace_buffer buffer;
    CHECK(millrace_buffer_create(device, &desc, &buffer));
    return buffer;
}

int main(void)
{
    const float values[4] = {1, 2, 3, 4}, two = 2, three = 3;
    millrace_device device;
    millrace_stream stream;
    millrace_kernel kernel;
    millrace_graph graph;
    CHECK(millrace_device_open(MILLRACE_DESC(millrace_device_desc, .flags = 0), &device));
    CHECK(millrace_stream_create(device, MILLRACE_DESC(millrace_stream_desc, .slot_count = 3),
                                 &stream));
    CHECK(millrace_kernel_create(device, MILLRACE_DESC(millrace_kernel_desc, .glsl = source),
                                 &kernel));
    millrace_buffer data = create_with_short_description(device, values, sizeof values);
    millrace_buffer total = create_with_short_description(device, values, sizeof(float));

    millrace_arg arg = millrace_whole(data);
    CHECK(millrace_graph_begin(stream));
    CHECK(millrace_launch(stream, kernel, ((millrace_grid){1, 1, 1}), &arg, 1, &two, sizeof two));
    CHECK(millrace_reduce(stream, millrace_element(total, MILLRACE_F32, 0), MILLRACE_REDUCE_SUM,
                          millrace_vector(data, MILLRACE_F32, 4), MILLRACE_ALL_AXES));
    CHECK(millrace_graph_end(stream, &graph));
    CHECK(millrace_graph_launch(stream, graph));
    millrace_push_update push = {0, &three, sizeof three};
    CHECK(millrace_graph_update(
        graph, MILLRACE_DESC(millrace_graph_update_desc, .pushes = &push, .push_count = 1)));
    CHECK(millrace_graph_launch(stream, graph));

    float sum = 0;
    millrace_graph_info info = {.struct_size = offsetof(millrace_graph_info, level_count),
                                .level_count = 77};
    CHECK(millrace_buffer_read(total, 0, &sum, sizeof sum));
    CHECK(millrace_graph_describe(graph, &info));
    CHECK(millrace_device_close(device));
    printf("sum %g, untouched %zu, then %s\n", sum, info.level_count,
           millrace_status_name(millrace_stream_synchronize(stream)));
    return 0;
}
