/* The frames in flight. Each has a buffer of sprites, which Millrace fills, hands to the graphics
 * queue, and takes back when the frame's turn comes again. */
#include "example.h"

frames frames_create(const context *c, uint32_t star_count)
{
    frames f = {c, .timeline = context_create_semaphore(c, VK_SEMAPHORE_TYPE_TIMELINE)};
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = c->vulkan.graphics_family};
    CHECK_VULKAN(vkCreateCommandPool(c->vulkan.device, &pool, NULL, &f.pool));
    VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = f.pool, .commandBufferCount = 1};
    millrace_buffer_desc sprites = {sizeof sprites, "sprites", .size = star_count * sizeof(sprite)};
    for (frame *each = f.ring; each < f.ring + FRAMES_IN_FLIGHT; each++) {
        check(millrace_vulkan_buffer_create(c->device, &sprites, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                                            &each->sprites));
        CHECK_VULKAN(vkAllocateCommandBuffers(c->vulkan.device, &commands, &each->commands));
        each->image_is_free = context_create_semaphore(c, VK_SEMAPHORE_TYPE_BINARY);
    }
    return f;
}

void frames_destroy(const frames *f)
{
    VkDevice device = f->context->vulkan.device;
    /* The timeline must last until the stream has passed every acquire that names it. */
    check(millrace_stream_synchronize(f->context->stream));
    vkDestroySemaphore(device, f->timeline, NULL);
    for (const frame *each = f->ring; each < f->ring + FRAMES_IN_FLIGHT; each++)
        vkDestroySemaphore(device, each->image_is_free, NULL);
    vkDestroyCommandPool(device, f->pool, NULL);
}

frame *frames_wait_for_next(frames *f)
{
    frame *next = &f->ring[f->submitted % FRAMES_IN_FLIGHT];
    VkSemaphoreWaitInfo wait = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                .pSemaphores = &f->timeline, .pValues = &next->drawn.value};
    CHECK_VULKAN(vkWaitSemaphores(f->context->vulkan.device, &wait, UINT64_MAX));
    return next;
}

static void record(const frame *next, const target *onto,
                   const millrace_vulkan_handover_desc *handover)
{
    millrace_vulkan_buffer_info sprites = {.struct_size = sizeof sprites};
    check(millrace_vulkan_buffer_describe(next->sprites, &sprites));
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    CHECK_VULKAN(vkBeginCommandBuffer(next->commands, &begin));
    check(millrace_vulkan_cmd_acquire(next->commands, handover));
    pipeline_draw(onto->pipeline, next->commands, &onto->canvas, &sprites);
    check(millrace_vulkan_cmd_release(next->commands, handover));
    CHECK_VULKAN(vkEndCommandBuffer(next->commands));
}

static void submit(const context *c, const frame *next, const target *onto,
                   millrace_vulkan_point ready)
{
    /* The second semaphore of each pair is the swapchain's. It is binary, and so has no value. */
    uint32_t count = onto->may_present ? 2 : 1;
    VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = count,
        .pWaitSemaphoreValues = (uint64_t[]){ready.value, 0},
        .signalSemaphoreValueCount = count,
        .pSignalSemaphoreValues = (uint64_t[]){next->drawn.value, 0},
    };
    VkSubmitInfo info = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &values,
        .waitSemaphoreCount = count,
        .pWaitSemaphores = (VkSemaphore[]){ready.semaphore, next->image_is_free},
        .pWaitDstStageMask =
            (VkPipelineStageFlags[]){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                     VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT},
        .commandBufferCount = 1,
        .pCommandBuffers = &next->commands,
        .signalSemaphoreCount = count,
        .pSignalSemaphores = (VkSemaphore[]){next->drawn.semaphore, onto->may_present},
    };
    context_lock_queue(c);
    VkResult result = vkQueueSubmit(c->vulkan.graphics_queue, 1, &info, VK_NULL_HANDLE);
    context_unlock_queue(c);
    check_vulkan(result, "vkQueueSubmit");
}

static millrace_vulkan_handover_desc handover_of(const frames *f, const frame *which,
                                                 const target *onto)
{
    return (millrace_vulkan_handover_desc){
        sizeof(millrace_vulkan_handover_desc),
        .buffers = &which->sprites,
        .buffer_count = 1,
        .images = &onto->millrace,
        .image_count = onto->millrace.image.id ? 1 : 0,
        .queue_family = f->context->vulkan.graphics_family,
    };
}

void frames_take_back(const frames *f, const frame *which, const target *onto)
{
    millrace_vulkan_handover_desc handover = handover_of(f, which, onto);
    check(millrace_vulkan_acquire(f->context->stream, &handover, which->drawn));
}

void frames_draw(frames *f, frame *next, const galaxy *g, const target *onto)
{
    /* All the stream's later work waits for an acquire. Had the buffer been taken back as soon as
     * its drawing was submitted, the following step could not have overlapped that drawing. */
    if (next->drawn.semaphore)
        frames_take_back(f, next, onto);
    galaxy_project(g, next->sprites);

    millrace_vulkan_handover_desc handover = handover_of(f, next, onto);
    millrace_vulkan_point ready;
    check(millrace_vulkan_release(f->context->stream, &handover, &ready));
    next->drawn = (millrace_vulkan_point){f->timeline, ++f->submitted};
    record(next, onto, &handover);
    submit(f->context, next, onto, ready);
}
