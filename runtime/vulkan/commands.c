/* Recording and submitting. All that can be done ahead is done at the begin, so that a launch and
 * its submission make as few driver calls as they can. */
#include "runtime/vulkan/pools.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Adding the transfer stage to a barrier costs nothing; the indirect stage doubles its cost. */
    WORK_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    WORK_WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
    WORK_READS =
        VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
    /* A fence follows its timeline value within microseconds; sleeping on it takes tens of them. */
    FENCE_POLLS = 64
};

typedef enum fence_state {
    FENCE_CLEAR,
    FENCE_SUBMITTED,
    FENCE_SIGNALLED
} fence_state;

struct gpu_commands {
    gpu *device;
    VkCommandBuffer native;
    const gpu_pipeline *bound;
    VkResult failure; /* the first since the begin, after which nothing is recorded */
    fence_state fence_state;
    VkFence fence;
    VkCommandPool pool;
    pool_list descriptor_pools;
};

static millrace_status create_parts(gpu *device, gpu_commands *commands)
{
    VkCommandPoolCreateInfo pool_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
        .queueFamilyIndex = device->physical->family,
    };
    VkCommandPool pool;
    TRY(vulkan_check(device->vk.vkCreateCommandPool(device->native, &pool_info, NULL, &pool),
                     "create a command pool"));
    commands->pool = pool;

    VkCommandBufferAllocateInfo buffer_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
        .commandBufferCount = 1,
    };
    TRY(vulkan_check(
        device->vk.vkAllocateCommandBuffers(device->native, &buffer_info, &commands->native),
        "create a command buffer"));

    VkFenceCreateInfo fence_info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    TRY(vulkan_check(device->vk.vkCreateFence(device->native, &fence_info, NULL, &fence),
                     "create a fence"));
    commands->fence = fence;
    return MILLRACE_OK;
}

millrace_status gpu_commands_create(gpu *device, gpu_commands **result)
{
    gpu_commands *commands = calloc(1, sizeof *commands);
    if (!commands)
        return FAIL_HOST_MEMORY("a command buffer");
    commands->device = device;
    millrace_status status = create_parts(device, commands);
    if (status == MILLRACE_OK)
        *result = commands;
    else
        gpu_commands_destroy(commands);
    return status;
}

static VkResult await_fence(gpu_commands *commands)
{
    if (commands->fence_state != FENCE_SUBMITTED)
        return VK_SUCCESS;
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
    /* The caller knows only of the timeline, and the fence may be an instant behind it. */
    VkResult result = await_fence(commands);
    if (result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST)
        gpu_drain(device);
    if (commands->fence)
        device->vk.vkDestroyFence(device->native, commands->fence, NULL);
    if (commands->pool)
        device->vk.vkDestroyCommandPool(device->native, commands->pool, NULL);
    pools_destroy(device, &commands->descriptor_pools);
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
    result = device->vk.vkResetCommandPool(device->native, commands->pool, 0);
    if (result == VK_SUCCESS)
        result = pools_reset(device, &commands->descriptor_pools);
    return result == VK_SUCCESS ? device->vk.vkBeginCommandBuffer(commands->native, &once) : result;
}

millrace_status gpu_commands_begin(gpu_commands *commands)
{
    commands->bound = NULL;
    commands->failure = restart(commands);
    return vulkan_check(commands->failure, "begin a batch");
}

static bool bind_pooled_set(gpu_commands *commands, const gpu_pipeline *pipeline,
                            const gpu_descriptor *descriptors)
{
    gpu *device = commands->device;
    VkDescriptorSet set;
    commands->failure = pools_take_set(device, &commands->descriptor_pools, pipeline, &set);
    if (commands->failure != VK_SUCCESS)
        return false;
    device->vk.vkUpdateDescriptorSetWithTemplate(device->native, set, pipeline->update,
                                                 descriptors);
    device->vk.vkCmdBindDescriptorSets(commands->native, VK_PIPELINE_BIND_POINT_COMPUTE,
                                       pipeline->layout, 0, 1, &set, 0, NULL);
    return true;
}

/* Vulkan takes whole words, and the caller's bytes may end inside one. */
static void push_constants(gpu_commands *commands, const gpu_pipeline *pipeline, const void *push)
{
    PFN_vkCmdPushConstants record = commands->device->vk.vkCmdPushConstants;
    uint32_t rest = pipeline->push_size % 4, whole = pipeline->push_size - rest;
    if (whole)
        record(commands->native, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, whole, push);
    if (rest) {
        uint32_t last = 0;
        memcpy(&last, (const char *)push + whole, rest);
        record(commands->native, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, whole, 4, &last);
    }
}

void gpu_dispatch(gpu_commands *commands, const gpu_pipeline *pipeline,
                  const gpu_descriptor *descriptors, const void *push, millrace_grid groups)
{
    const struct VolkDeviceTable *vk = &commands->device->vk;
    if (commands->failure != VK_SUCCESS)
        return;
    if (commands->bound != pipeline) {
        vk->vkCmdBindPipeline(commands->native, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->native);
        commands->bound = pipeline;
    }
    if (pipeline->update) {
        if (pipeline->pushes_descriptors)
            vk->vkCmdPushDescriptorSetWithTemplateKHR(commands->native, pipeline->update,
                                                      pipeline->layout, 0, descriptors);
        else if (!bind_pooled_set(commands, pipeline, descriptors))
            return;
    }
    push_constants(commands, pipeline, push);
    vk->vkCmdDispatch(commands->native, groups.x, groups.y, groups.z);
}

void gpu_copy(gpu_commands *commands, gpu_descriptor to, gpu_descriptor from)
{
    if (commands->failure != VK_SUCCESS || from.size == 0)
        return;
    VkBufferCopy region = {.srcOffset = from.offset, .dstOffset = to.offset, .size = from.size};
    commands->device->vk.vkCmdCopyBuffer(commands->native, FROM_NATIVE(VkBuffer, from.buffer),
                                         FROM_NATIVE(VkBuffer, to.buffer), 1, &region);
}

void gpu_fill(gpu_commands *commands, gpu_descriptor to, uint32_t word)
{
    if (commands->failure != VK_SUCCESS || to.size == 0)
        return;
    commands->device->vk.vkCmdFillBuffer(commands->native, FROM_NATIVE(VkBuffer, to.buffer),
                                         to.offset, to.size, word);
}

void gpu_barrier(gpu_commands *commands, unsigned flags)
{
    if (commands->failure != VK_SUCCESS)
        return;
    VkPipelineStageFlags later = WORK_STAGES;
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = WORK_WRITES,
        .dstAccessMask = WORK_READS | WORK_WRITES,
    };
    if (flags & GPU_BARRIER_HOST) {
        later |= VK_PIPELINE_STAGE_HOST_BIT;
        barrier.dstAccessMask |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
    }
    if (flags & GPU_BARRIER_INDIRECT) {
        later |= VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
        barrier.dstAccessMask |= VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
    }
    commands->device->vk.vkCmdPipelineBarrier(commands->native, WORK_STAGES, later, 0, 1, &barrier,
                                              0, NULL, 0, NULL);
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
        stages[i] = WORK_STAGES | VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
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
    pthread_mutex_lock(&queue->lock);
    VkResult result = commands->device->vk.vkQueueSubmit(queue->native, 1, &info, commands->fence);
    pthread_mutex_unlock(&queue->lock);
    return result;
}

millrace_status gpu_submit(gpu_commands *commands, uint32_t queue, const gpu_point *waits,
                           uint32_t wait_count, gpu_point done)
{
    gpu *device = commands->device;
    INVARIANT(queue < device->on->info.queue_count && wait_count <= GPU_MOST_WAITS);
    if (commands->failure == VK_SUCCESS)
        commands->failure = device->vk.vkEndCommandBuffer(commands->native);
    if (commands->failure == VK_SUCCESS)
        commands->failure = submit(commands, &device->queues[queue], waits, wait_count, done);
    /* A submission that fails leaves its fence as it was, or loses the device. */
    if (commands->failure != VK_SUCCESS)
        return FAIL(vulkan_status(commands->failure, MILLRACE_ERROR_OUT_OF_MEMORY), "%s",
                    vulkan_reason(commands->failure));
    commands->fence_state = FENCE_SUBMITTED;
    return MILLRACE_OK;
}
