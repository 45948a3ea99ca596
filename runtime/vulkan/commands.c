/* Creates, resets, submits and destroys command buffers. All that can be done ahead of time is done
 * in gpu_commands_begin, so that a launch and its submission make few driver calls. */
#include "runtime/vulkan/commands.h"

#include "runtime/vulkan/layer_fences.h"

#include <stdlib.h>

enum {
    /* A fence is signalled within microseconds of its timeline value, whereas sleeping on it takes
     * tens of microseconds. So it is polled this many times first. */
    FENCE_POLLS = 64
};

static millrace_status begin_secondary(gpu_commands *secondary)
{
    VkCommandBufferInheritanceInfo nothing = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
        .pInheritanceInfo = &nothing,
    };
    return vulkan_check(secondary->device->vk.vkBeginCommandBuffer(secondary->native, &info),
                        "begin a recording");
}

static millrace_status create_parts(gpu *device, bool secondary, gpu_commands *commands)
{
    VkCommandPoolCreateInfo pool_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = secondary ? 0 : VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
        .queueFamilyIndex = device->physical->family,
    };
    VkCommandPool pool;
    TRY(vulkan_check(device->vk.vkCreateCommandPool(device->native, &pool_info, NULL, &pool),
                     "create a command pool"));
    commands->pool = pool;

    VkCommandBufferAllocateInfo buffer_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .level = secondary ? VK_COMMAND_BUFFER_LEVEL_SECONDARY : VK_COMMAND_BUFFER_LEVEL_PRIMARY,
        .commandBufferCount = 1,
    };
    TRY(vulkan_check(
        device->vk.vkAllocateCommandBuffers(device->native, &buffer_info, &commands->native),
        "create a command buffer"));
    if (secondary)
        return begin_secondary(commands);

    VkFenceCreateInfo fence_info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    TRY(vulkan_check(device->vk.vkCreateFence(device->native, &fence_info, NULL, &fence),
                     "create a fence"));
    commands->fence = fence;
    return MILLRACE_OK;
}

static millrace_status create(gpu *device, bool secondary, gpu_commands **result)
{
    gpu_commands *commands = calloc(1, sizeof *commands);
    if (!commands)
        return FAIL_HOST_MEMORY("a command buffer");
    commands->device = device;
    millrace_status status = create_parts(device, secondary, commands);
    if (status == MILLRACE_OK)
        *result = commands;
    else
        gpu_commands_destroy(commands);
    return status;
}

millrace_status gpu_commands_create(gpu *device, gpu_commands **result)
{
    return create(device, false, result);
}

static VkResult reset(gpu_commands *commands)
{
    gpu *device = commands->device;
    commands->bound = NULL;
    commands->has_read_condition = commands->has_acquired = commands->callback_failed = false;
    VkResult result = device->vk.vkResetCommandPool(device->native, commands->pool, 0);
    return result == VK_SUCCESS ? descriptor_pools_reset(device, &commands->descriptor_pools)
                                : result;
}

millrace_status gpu_secondary_create(gpu *device, size_t command_count, gpu_commands **result)
{
    gpu_commands *spare = atomic_exchange(&device->spare_secondary, NULL);
    if (!spare || spare->command_count != command_count) {
        gpu_commands_destroy(spare);
        TRY(create(device, true, result));
        (*result)->command_count = command_count;
        return MILLRACE_OK;
    }
    millrace_status status = vulkan_check(reset(spare), "begin a recording");
    if (status == MILLRACE_OK)
        status = begin_secondary(spare);
    if (status == MILLRACE_OK)
        *result = spare;
    else
        gpu_commands_destroy(spare);
    return status;
}

void gpu_secondary_recycle(gpu_commands *secondary)
{
    gpu_commands_destroy(atomic_exchange(&secondary->device->spare_secondary, secondary));
}

void gpu_secondary_trim(gpu *device)
{
    gpu_commands_destroy(atomic_exchange(&device->spare_secondary, NULL));
}

/* Reports that the recording has failed in a callback of the application's. */
static millrace_status blame_callback(const gpu_commands *commands)
{
    return FAIL(vulkan_status(commands->failure, MILLRACE_ERROR_INVALID_ARGUMENT),
                "a callback of millrace_vulkan_record returned the VkResult %d",
                (int)commands->failure);
}

millrace_status gpu_secondary_end(gpu_commands *secondary)
{
    if (secondary->callback_failed)
        return blame_callback(secondary);
    if (secondary->failure == VK_SUCCESS)
        secondary->failure = secondary->device->vk.vkEndCommandBuffer(secondary->native);
    return vulkan_check(secondary->failure, "end a recording");
}

static VkResult await_fence(gpu_commands *commands)
{
    if (commands->fence_state != FENCE_SUBMITTED)
        return VK_SUCCESS;
    layer_fences_remove(commands);
    const gpu *device = commands->device;
    VkResult result = VK_NOT_READY;
    for (int i = 0; i < FENCE_POLLS && result == VK_NOT_READY; i++)
        result = device->vk.vkGetFenceStatus(device->native, commands->fence);
    while (result == VK_NOT_READY || result == VK_TIMEOUT)
        result =
            device->vk.vkWaitForFences(device->native, 1, &commands->fence, VK_TRUE, UINT64_MAX);
    if (result == VK_SUCCESS)
        commands->fence_state = FENCE_SIGNALLED;
    return result;
}

void gpu_commands_destroy(gpu_commands *commands)
{
    if (!commands)
        return;
    gpu *device = commands->device;
    /* The caller has only seen the timeline's value, and the fence may be an instant behind
     * that. */
    VkResult result = await_fence(commands);
    if (result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST)
        gpu_drain(device);
    if (commands->fence)
        device->vk.vkDestroyFence(device->native, commands->fence, NULL);
    if (commands->pool)
        device->vk.vkDestroyCommandPool(device->native, commands->pool, NULL);
    if (commands->timestamps)
        device->vk.vkDestroyQueryPool(device->native, commands->timestamps, NULL);
    descriptor_pools_destroy(device, &commands->descriptor_pools);
    free(commands);
}

static VkResult restart(gpu_commands *commands)
{
    static const VkCommandBufferBeginInfo once = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
    };
    gpu *device = commands->device;
    VkResult result = await_fence(commands);
    if (result == VK_SUCCESS && commands->fence_state == FENCE_SIGNALLED)
        result = device->vk.vkResetFences(device->native, 1, &commands->fence);
    if (result != VK_SUCCESS)
        return result;
    commands->fence_state = FENCE_CLEAR;
    result = reset(commands);
    return result == VK_SUCCESS ? device->vk.vkBeginCommandBuffer(commands->native, &once) : result;
}

millrace_status gpu_commands_begin(gpu_commands *commands)
{
    commands->timestamp_count = 0;
    commands->failure = restart(commands);
    return vulkan_check(commands->failure, "begin a batch");
}

void gpu_name_commands(const gpu_commands *commands, const char *label)
{
    device_name_object(commands->device, VK_OBJECT_TYPE_COMMAND_BUFFER, TO_NATIVE(commands->native),
                       label);
}

static VkResult submit(gpu_commands *commands, gpu_queue *queue, const gpu_point *waits,
                       uint32_t wait_count, gpu_point done)
{
    VkSemaphore semaphores[GPU_MOST_WAITS],
        signalled = FROM_NATIVE(VkSemaphore, done.timeline.native);
    uint64_t values[GPU_MOST_WAITS];
    VkPipelineStageFlags stages[GPU_MOST_WAITS];
    for (uint32_t i = 0; i < wait_count; i++) {
        semaphores[i] = FROM_NATIVE(VkSemaphore, waits[i].timeline.native);
        values[i] = waits[i].value;
        /* An ownership acquire has no stage, so only ALL_COMMANDS orders it after the wait. */
        stages[i] = commands->has_acquired ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
                                           : WORK_STAGES | VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
    }
    VkTimelineSemaphoreSubmitInfo points = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = wait_count,
        .pWaitSemaphoreValues = values,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &done.value,
    };
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .pNext = &points,
        .waitSemaphoreCount = wait_count,
        .pWaitSemaphores = semaphores,
        .pWaitDstStageMask = stages,
        .commandBufferCount = 1,
        .pCommandBuffers = &commands->native,
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &signalled,
    };
    queue_enter(commands->device, queue);
    VkResult result = commands->device->vk.vkQueueSubmit(queue->native, 1, &info, commands->fence);
    queue_leave(commands->device, queue);
    return result;
}

millrace_status gpu_submit(gpu_commands *commands, uint32_t queue, const gpu_point *waits,
                           uint32_t wait_count, gpu_point done)
{
    gpu *device = commands->device;
    INVARIANT(queue < device->on->info.queue_count && wait_count <= GPU_MOST_WAITS);
    if (commands->callback_failed)
        return blame_callback(commands);
    if (commands->failure == VK_SUCCESS)
        commands->failure = device->vk.vkEndCommandBuffer(commands->native);
    if (commands->failure == VK_SUCCESS)
        commands->failure = submit(commands, &device->queues[queue], waits, wait_count, done);
    /* A submission that fails leaves its fence as it was, or loses the device. */
    if (commands->failure != VK_SUCCESS)
        return FAIL(vulkan_status(commands->failure, MILLRACE_ERROR_OUT_OF_MEMORY), "%s",
                    vulkan_reason(commands->failure));
    commands->fence_state = FENCE_SUBMITTED;
    layer_fences_add(commands, done);
    return MILLRACE_OK;
}

millrace_status gpu_check_submission(gpu_commands *commands)
{
    const gpu *device = commands->device;
    INVARIANT(commands->fence_state == FENCE_SUBMITTED);
    VkResult result = device->vk.vkWaitForFences(device->native, 1, &commands->fence, VK_TRUE, 0);
    return result == VK_TIMEOUT ? MILLRACE_OK : vulkan_check(result, "wait for the device");
}
