/* How the Vulkan peer records, submits and waits. */
#include "bench/vulkan_peer.h"

void vulkan_lane_init(vulkan_lane *lane, VkDevice device, uint32_t family, uint32_t queue)
{
    *lane = (vulkan_lane){.device = device};
    vkGetDeviceQueue(device, family, queue, &lane->queue);
    for (unsigned i = 0; i < 2; i++) {
        vulkan_slot *slot = &lane->slots[i];
        VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = family};
        VULKAN_REQUIRE(vkCreateCommandPool(device, &pool, NULL, &slot->pool));
        VkCommandBufferAllocateInfo commands = {.sType =
                                                    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = slot->pool,
                                                .commandBufferCount = 1};
        VULKAN_REQUIRE(vkAllocateCommandBuffers(device, &commands, &slot->commands));
        VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        VULKAN_REQUIRE(vkCreateFence(device, &fence, NULL, &slot->fence));
    }
}

void vulkan_lane_finish(vulkan_lane *lane)
{
    for (unsigned i = 0; i < 2; i++) {
        vkDestroyFence(lane->device, lane->slots[i].fence, NULL);
        vkDestroyCommandPool(lane->device, lane->slots[i].pool, NULL);
    }
}

static void poll_fence(VkDevice device, VkFence fence)
{
    VkResult status;
    do
        status = vkGetFenceStatus(device, fence);
    while (status == VK_NOT_READY);
    if (status != VK_SUCCESS)
        bench_fail("vkGetFenceStatus returned VkResult %d", (int)status);
}

static VkCommandBuffer begin_slot(vulkan_lane *lane, VkCommandBufferUsageFlags usage)
{
    vulkan_slot *slot = &lane->slots[lane->next];
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = usage};
    if (slot->in_flight)
        poll_fence(lane->device, slot->fence);
    VULKAN_REQUIRE(vkResetCommandPool(lane->device, slot->pool, 0));
    VULKAN_REQUIRE(vkBeginCommandBuffer(slot->commands, &info));
    return slot->commands;
}

VkCommandBuffer vulkan_lane_begin(vulkan_lane *lane)
{
    return begin_slot(lane, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
}

VkCommandBuffer vulkan_lane_begin_kept(vulkan_lane *lane)
{
    return begin_slot(lane, 0);
}

void vulkan_lane_keep(vulkan_lane *lane)
{
    VULKAN_REQUIRE(vkEndCommandBuffer(lane->slots[lane->next].commands));
    lane->next ^= 1;
}

static void submit_slot(vulkan_lane *lane, VkQueue queue)
{
    vulkan_slot *slot = &lane->slots[lane->next];
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &slot->commands};
    VULKAN_REQUIRE(vkResetFences(lane->device, 1, &slot->fence));
    if (lane->queue_lock)
        pthread_mutex_lock(lane->queue_lock);
    VULKAN_REQUIRE(vkQueueSubmit(queue, 1, &info, slot->fence));
    if (lane->queue_lock)
        pthread_mutex_unlock(lane->queue_lock);
    slot->in_flight = true;
    lane->next ^= 1;
}

void vulkan_lane_submit(vulkan_lane *lane, VkQueue queue)
{
    VULKAN_REQUIRE(vkEndCommandBuffer(lane->slots[lane->next].commands));
    submit_slot(lane, queue);
}

void vulkan_lane_replay(vulkan_lane *lane)
{
    if (lane->slots[lane->next].in_flight)
        poll_fence(lane->device, lane->slots[lane->next].fence);
    submit_slot(lane, lane->queue);
}

void vulkan_lane_wait(vulkan_lane *lane, bool asleep)
{
    for (unsigned age = 0; age < 2; age++) {
        vulkan_slot *slot = &lane->slots[lane->next ^ age];
        if (!slot->in_flight)
            continue;
        if (asleep)
            VULKAN_REQUIRE(vkWaitForFences(lane->device, 1, &slot->fence, VK_TRUE, UINT64_MAX));
        else
            poll_fence(lane->device, slot->fence);
        slot->in_flight = false;
    }
}

void vulkan_kernel_barrier(VkCommandBuffer commands)
{
    static const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                            .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                            .dstAccessMask = VK_ACCESS_SHADER_READ_BIT |
                                                             VK_ACCESS_SHADER_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}
