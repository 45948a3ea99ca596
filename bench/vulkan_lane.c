/* How the Vulkan peer records, submits and waits. */
#include "bench/vulkan_peer.h"

void vulkan_lane_init(vulkan_lane *lane, vulkan_peer *peer, uint32_t family, uint32_t queue)
{
    VkDevice device = peer->device;
    *lane = (vulkan_lane){.vk = &peer->vk,
                          .device = device,
                          .family = family,
                          .queue_lock = peer->shares_queues ? &peer->queue_lock : NULL};
    lane->vk->GetDeviceQueue(device, family, queue, &lane->queue);
    for (unsigned i = 0; i < 2; i++) {
        vulkan_slot *slot = &lane->slots[i];
        VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = family};
        VULKAN_REQUIRE(lane->vk->CreateCommandPool(device, &pool, NULL, &slot->pool));
        VkCommandBufferAllocateInfo commands = {.sType =
                                                    VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = slot->pool,
                                                .commandBufferCount = 1};
        VULKAN_REQUIRE(lane->vk->AllocateCommandBuffers(device, &commands, &slot->commands));
        VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        VULKAN_REQUIRE(lane->vk->CreateFence(device, &fence, NULL, &slot->fence));
    }
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo timeline = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                      .pNext = &type};
    if (peer->role != VULKAN_COMPUTES)
        VULKAN_REQUIRE(lane->vk->CreateSemaphore(device, &timeline, NULL, &lane->timeline));
}

void vulkan_lane_finish(vulkan_lane *lane)
{
    if (!lane->device)
        return;
    lane->vk->DestroySemaphore(lane->device, lane->timeline, NULL);
    for (unsigned i = 0; i < 2; i++) {
        lane->vk->DestroyFence(lane->device, lane->slots[i].fence, NULL);
        lane->vk->DestroyCommandPool(lane->device, lane->slots[i].pool, NULL);
    }
}

static void poll_fence(const vulkan_lane *lane, VkFence fence)
{
    VkResult status;
    do
        status = lane->vk->GetFenceStatus(lane->device, fence);
    while (status == VK_NOT_READY);
    if (status != VK_SUCCESS)
        bench_fail("vkGetFenceStatus returned VkResult %d", (int)status);
}

static void poll_slot(const vulkan_lane *lane, const vulkan_slot *slot)
{
    if (!slot->value)
        poll_fence(lane, slot->fence);
    for (uint64_t reached = 0; reached < slot->value;)
        VULKAN_REQUIRE(lane->vk->GetSemaphoreCounterValue(lane->device, lane->timeline, &reached));
}

static VkCommandBuffer begin_slot(vulkan_lane *lane, VkCommandBufferUsageFlags usage)
{
    vulkan_slot *slot = &lane->slots[lane->next];
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = usage};
    if (slot->in_flight)
        poll_slot(lane, slot);
    VULKAN_REQUIRE(lane->vk->ResetCommandPool(lane->device, slot->pool, 0));
    VULKAN_REQUIRE(lane->vk->BeginCommandBuffer(slot->commands, &info));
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
    VULKAN_REQUIRE(lane->vk->EndCommandBuffer(lane->slots[lane->next].commands));
    lane->next ^= 1;
}

/* Adds the slot's commands to `info`. They signal `value` if `info` says so, or else the fence. */
static void submit_slot(vulkan_lane *lane, VkQueue queue, VkSubmitInfo info, uint64_t value)
{
    vulkan_slot *slot = &lane->slots[lane->next];
    VkFence fence = value ? VK_NULL_HANDLE : slot->fence;
    info.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO;
    info.commandBufferCount = 1;
    info.pCommandBuffers = &slot->commands;
    if (fence)
        VULKAN_REQUIRE(lane->vk->ResetFences(lane->device, 1, &fence));
    if (lane->queue_lock)
        pthread_mutex_lock(lane->queue_lock);
    VULKAN_REQUIRE(lane->vk->QueueSubmit(queue, 1, &info, fence));
    if (lane->queue_lock)
        pthread_mutex_unlock(lane->queue_lock);
    slot->value = value;
    slot->in_flight = true;
    lane->next ^= 1;
}

void vulkan_lane_submit(vulkan_lane *lane, VkQueue queue)
{
    VULKAN_REQUIRE(lane->vk->EndCommandBuffer(lane->slots[lane->next].commands));
    submit_slot(lane, queue, (VkSubmitInfo){0}, 0);
}

millrace_vulkan_point vulkan_lane_submit_after(vulkan_lane *lane, millrace_vulkan_point after)
{
    /* This is the stage at which the manual tells an application to wait for a release. */
    static const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    millrace_vulkan_point done = {lane->timeline, ++lane->last_value};
    uint32_t wait_count = after.semaphore != VK_NULL_HANDLE;
    VkTimelineSemaphoreSubmitInfo values = {.sType =
                                                VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .waitSemaphoreValueCount = wait_count,
                                            .pWaitSemaphoreValues = &after.value,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &done.value};
    VkSubmitInfo info = {.pNext = &values,
                         .waitSemaphoreCount = wait_count,
                         .pWaitSemaphores = &after.semaphore,
                         .pWaitDstStageMask = &stage,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &done.semaphore};
    VULKAN_REQUIRE(lane->vk->EndCommandBuffer(lane->slots[lane->next].commands));
    submit_slot(lane, lane->queue, info, done.value);
    return done;
}

void vulkan_lane_replay(vulkan_lane *lane)
{
    if (lane->slots[lane->next].in_flight)
        poll_slot(lane, &lane->slots[lane->next]);
    submit_slot(lane, lane->queue, (VkSubmitInfo){0}, 0);
}

void vulkan_lane_wait(vulkan_lane *lane, bool asleep)
{
    for (unsigned age = 0; age < 2; age++) {
        vulkan_slot *slot = &lane->slots[lane->next ^ age];
        if (!slot->in_flight)
            continue;
        if (asleep && !slot->value)
            VULKAN_REQUIRE(
                lane->vk->WaitForFences(lane->device, 1, &slot->fence, VK_TRUE, UINT64_MAX));
        else
            poll_slot(lane, slot);
        slot->in_flight = false;
    }
}

void vulkan_kernel_barrier(const vulkan_peer *peer, VkCommandBuffer commands)
{
    static const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                            .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                            .dstAccessMask = VK_ACCESS_SHADER_READ_BIT |
                                                             VK_ACCESS_SHADER_WRITE_BIT};
    peer->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0,
                                NULL);
}
