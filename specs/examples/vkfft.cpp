/* Runs VkFFT, a Vulkan library that knows nothing of Millrace, between Millrace's launches.
 *
 * Wave packets swing in a parabolic well, by the split-step method for Schroedinger's equation. The
 * program moves them with millrace_fft, with VkFFT, and with VkFFT in a graph, and compares. It is
 * C++ because Debian 12's compilers do not accept VkFFT 1.2.26 as C. Build:
 * c++ vkfft.cpp $(pkg-config --cflags --libs millrace spirv vulkan) \
 *     -lglslang-default-resource-limits -Wl,--exclude-libs,ALL
 *
 * VkFFT compiles its shaders with glslang, and Millrace may load another version of that. The last
 * option keeps the program's copy to itself, or it would take the place of parts of the other. */
#include "vkfft_debian.h"

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <millrace_kernels.h>
#include <millrace_vulkan.h>
#include <vector>

/* Each packet has a row of its own. */
constexpr int PACKETS = 64, POINTS = 256, STEPS = 16;
using waves = std::vector<std::complex<float>>;
constexpr size_t BYTES = sizeof(waves::value_type) * PACKETS * POINTS;

/* Turns the phase at each point by the square of its distance from point 0, the well's bottom. On
 * positions that is the potential's part of a step, and on a spectrum it is the motion's. */
static const char *const turn_source = R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Waves { vec2 waves[]; };
layout(push_constant) uniform Push { uint points; };
void main() {
    uint i = gl_GlobalInvocationID.x, away = min(i % points, points - i % points);
    float angle = -0.001 * float(away * away);
    waves[i] = mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * waves[i];
})";

static millrace_device device;
static millrace_stream stream;
static millrace_kernel turn;

static void check(millrace_status status)
{
    if (status != MILLRACE_OK) {
        std::fprintf(stderr, "%s\n", millrace_last_error());
        std::exit(1);
    }
}

/* For the results of Vulkan and of VkFFT, which are both 0 on success. */
static void require(int result, const char *call)
{
    if (result != 0) {
        std::fprintf(stderr, "%s returned %d\n", call, result);
        std::exit(1);
    }
}

/* ---- VkFFT as stream work ------------------------------------------------------------------- */

/* VkFFT keeps pointers to the other members, so they all last as long as `application` does. */
static struct {
    millrace_vulkan_device_info vulkan;
    millrace_vulkan_buffer_info range;
    uint64_t range_end;
    VkCommandPool pool;
    VkFence fence;
    VkFFTApplication application;
} plan;

/* Plans transforms of the buffer's rows, in place. */
static void plan_create(millrace_buffer buffer)
{
    plan.vulkan = millrace_desc<millrace_vulkan_device_info>();
    plan.range = millrace_desc<millrace_vulkan_buffer_info>();
    check(millrace_vulkan_device_describe(device, &plan.vulkan));
    check(millrace_vulkan_buffer_describe(buffer, &plan.range));
    VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                 plan.vulkan.queue_family};
    VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr, 0};
    require(vkCreateCommandPool(plan.vulkan.device, &pool, nullptr, &plan.pool),
            "vkCreateCommandPool");
    require(vkCreateFence(plan.vulkan.device, &fence, nullptr, &plan.fence), "vkCreateFence");

    VkFFTConfiguration configuration{};
    configuration.FFTdim = 1;
    configuration.size[0] = POINTS;
    configuration.numberBatches = PACKETS;
    configuration.normalize = 1;
    configuration.useLUT = 1; /* A table of sines is more exact than the GPU's own. */
    configuration.physicalDevice = &plan.vulkan.physical_device;
    configuration.device = &plan.vulkan.device;
    configuration.queue = &plan.vulkan.queue;
    configuration.commandPool = &plan.pool;
    configuration.fence = &plan.fence;
    /* Millrace's buffer is a range of a VkBuffer. VkFFT binds that from byte 0 and adds the offset
     * in its shaders, so the size that it needs is the range's end. */
    plan.range_end = plan.range.offset + plan.range.size;
    configuration.buffer = &plan.range.buffer;
    configuration.bufferOffset = plan.range.offset;
    configuration.bufferSize = &plan.range_end;

    /* VkFFT uploads its table on Millrace's queue. It also creates pipelines, which NVIDIA's driver
     * can get wrong while another thread submits. */
    check(millrace_vulkan_lock_queues(device));
    VkFFTResult result = initializeVkFFT(&plan.application, configuration);
    check(millrace_vulkan_unlock_queues(device));
    require(result, "initializeVkFFT");
}

/* All the plan's work must have run, and no graph may hold any. */
static void plan_destroy()
{
    deleteVkFFT(&plan.application);
    vkDestroyFence(plan.vulkan.device, plan.fence, nullptr);
    vkDestroyCommandPool(plan.vulkan.device, plan.pool, nullptr);
}

/* Given a buffer here, VkFFT would rewrite descriptor sets that earlier commands still use. So the
 * plan stays with its own buffer, and this refuses any other. */
static VkResult append(VkCommandBuffer commands, const millrace_vulkan_arg *args, void *direction)
{
    if (args[0].buffer != plan.range.buffer || args[0].offset != plan.range.offset)
        return VK_ERROR_UNKNOWN;
    VkFFTLaunchParams launch{};
    launch.commandBuffer = &commands;
    launch.bufferOffset = args[0].offset;
    VkFFTResult result = VkFFTAppend(&plan.application, *static_cast<int *>(direction), &launch);
    return result == VKFFT_SUCCESS ? VK_SUCCESS : VK_ERROR_UNKNOWN;
}

static void transform_with_vkfft(millrace_buffer buffer, bool inverse)
{
    static int forward = -1, backward = 1; /* A graph keeps the pointer. */
    millrace_arg arg = millrace_whole(buffer);
    auto desc = millrace_desc<millrace_vulkan_record_desc>();
    desc.label = "VkFFT";
    desc.args = &arg;
    desc.arg_count = 1;
    desc.callback = append;
    desc.context = inverse ? &backward : &forward;
    /* Rows this short need no scratch buffer of VkFFT's, so it writes only the argument. */
    desc.flags = MILLRACE_VULKAN_RECORD_MAY_OVERLAP;
    check(millrace_vulkan_record(stream, &desc));
}

/* ---- The simulation ------------------------------------------------------------------------- */

static void transform_with_millrace(millrace_buffer buffer, bool inverse)
{
    millrace_view rows = millrace_view_of(millrace_matrix(buffer, MILLRACE_C64, PACKETS, POINTS));
    auto desc = millrace_desc<millrace_fft_desc>();
    desc.flags = inverse ? MILLRACE_FFT_INVERSE : 0;
    check(millrace_fft(stream, rows, rows, &desc));
}

static void launch_turn(millrace_buffer buffer)
{
    millrace_arg arg = millrace_whole(buffer);
    check(millrace_launch(stream, turn, {PACKETS * POINTS / 64, 1, 1}, &arg, 1, &POINTS,
                          sizeof POINTS));
}

/* Each of these needs the result of the one before it. Millrace sees that from their arguments. */
static void step(millrace_buffer buffer, void (*transform)(millrace_buffer, bool inverse))
{
    launch_turn(buffer);
    transform(buffer, false);
    launch_turn(buffer);
    transform(buffer, true);
}

/* Packet n starts at rest, n points up the side of the well. */
static waves packets_at_rest()
{
    waves start;
    for (int packet = 0; packet < PACKETS; packet++) {
        for (int point = 0; point < POINTS; point++) {
            double away = std::remainder(point - packet, POINTS);
            start.emplace_back(std::exp(-away * away / 80));
        }
    }
    return start;
}

static waves wait_for_result(millrace_buffer buffer)
{
    waves result(PACKETS * POINTS);
    check(millrace_buffer_read(buffer, 0, result.data(), BYTES));
    return result;
}

static bool report(const char *way, const waves &got, const waves &expected)
{
    int wrong = 0;
    for (size_t i = 0; i < got.size(); i++)
        wrong += !(std::abs(got[i] - expected[i]) < 1e-4f);
    std::printf("%s: %d points differ from millrace_fft's; the last packet has", way, wrong);
    for (int point : {12, 16, 20}) {
        std::complex<float> value = got[(PACKETS - 1) * POINTS + point];
        std::printf(" %.3f%+.3fi", value.real(), value.imag());
    }
    std::printf("\n");
    return wrong == 0;
}

int main()
{
    const waves start = packets_at_rest();
    auto contents = millrace_desc<millrace_buffer_desc>();
    contents.size = BYTES;
    contents.data = start.data();
    auto shader = millrace_desc<millrace_kernel_desc>();
    shader.glsl = turn_source;
    millrace_buffer reference, buffer;
    check(millrace_device_open(nullptr, &device));
    check(millrace_stream_create(device, nullptr, &stream));
    check(millrace_kernel_create(device, &shader, &turn));
    check(millrace_buffer_create(device, &contents, &reference));
    check(millrace_buffer_create(device, &contents, &buffer));
    plan_create(buffer);

    for (int i = 0; i < STEPS; i++)
        step(reference, transform_with_millrace);
    const waves expected = wait_for_result(reference);

    for (int i = 0; i < STEPS; i++)
        step(buffer, transform_with_vkfft);
    bool calls_match = report("VkFFT in calls", wait_for_result(buffer), expected);

    millrace_graph graph;
    check(millrace_graph_begin(stream));
    step(buffer, transform_with_vkfft);
    check(millrace_graph_end(stream, &graph));
    check(millrace_upload(stream, buffer, 0, start.data(), BYTES));
    for (int i = 0; i < STEPS; i++)
        check(millrace_graph_launch(stream, graph));
    bool graph_matches = report("VkFFT in a graph", wait_for_result(buffer), expected);

    check(millrace_graph_destroy(graph));
    plan_destroy();
    check(millrace_device_close(device));
    return !(calls_match && graph_matches);
}
