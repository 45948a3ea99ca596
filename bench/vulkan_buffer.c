/* The Vulkan peer's buffers: each has an allocation of its own. */
#include "bench/vulkan_peer.h"

#include <string.h>

static bool find_memory_type(vulkan_peer *peer, uint32_t allowed, VkMemoryPropertyFlags kind,
                             uint32_t *type)
{
    VkPhysicalDeviceMemoryProperties memory;
    peer->vk.GetPhysicalDeviceMemoryProperties(peer->adapter, &memory);
    for (*type = 0; *type < memory.memoryTypeCount; ++*type)
        if ((allowed >> *type & 1) && (memory.memoryTypes[*type].propertyFlags & kind) == kind)
            return true;
    return false;
}

vulkan_buffer vulkan_buffer_create(vulkan_peer *peer, size_t size, VkMemoryPropertyFlags kind)
{
    vulkan_buffer buffer = {0};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = size,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    /* A buffer that two families share then needs no barriers to change hands. */
    const uint32_t families[] = {peer->compute_family, peer->graphics.family};
    if (peer->graphics.device && families[0] != families[1]) {
        info.sharingMode = VK_SHARING_MODE_CONCURRENT;
        info.queueFamilyIndexCount = 2;
        info.pQueueFamilyIndices = families;
    }
    VULKAN_REQUIRE(peer->vk.CreateBuffer(peer->device, &info, NULL, &buffer.handle));

    VkMemoryRequirements needs;
    peer->vk.GetBufferMemoryRequirements(peer->device, buffer.handle, &needs);
    VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size};
    bool mapped = kind & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    VkMemoryPropertyFlags best = kind | (mapped ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : 0);
    if (!find_memory_type(peer, needs.memoryTypeBits, best, &allocation.memoryTypeIndex) &&
        !find_memory_type(peer, needs.memoryTypeBits, kind, &allocation.memoryTypeIndex))
        bench_fail("no memory type has the properties %#x", (unsigned)kind);
    VULKAN_REQUIRE(peer->vk.AllocateMemory(peer->device, &allocation, NULL, &buffer.memory));
    VULKAN_REQUIRE(peer->vk.BindBufferMemory(peer->device, buffer.handle, buffer.memory, 0));
    if (mapped)
        VULKAN_REQUIRE(peer->vk.MapMemory(peer->device, buffer.memory, 0, size, 0, &buffer.mapped));
    return buffer;
}

void vulkan_buffer_destroy(vulkan_peer *peer, vulkan_buffer buffer)
{
    peer->vk.DestroyBuffer(peer->device, buffer.handle, NULL);
    peer->vk.FreeMemory(peer->device, buffer.memory, NULL);
}

void vulkan_full_barrier(const vulkan_peer *peer, VkCommandBuffer commands)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask =
                                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    peer->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0,
                                1, &barrier, 0, NULL, 0, NULL);
}

static void copy_and_wait(vulkan_peer *peer, VkBuffer to, VkBuffer from, VkBufferCopy region)
{
    vulkan_lane *lane = &peer->lanes[0];
    VkCommandBuffer commands = vulkan_lane_begin(lane);
    vulkan_full_barrier(peer, commands);
    peer->vk.CmdCopyBuffer(commands, from, to, 1, &region);
    vulkan_full_barrier(peer, commands);
    vulkan_lane_submit(lane, lane->queue);
    vulkan_lane_wait(lane, true);
}

static size_t chunk_size(size_t left)
{
    return left < VULKAN_STAGING_SIZE ? left : VULKAN_STAGING_SIZE;
}

void vulkan_buffer_write(vulkan_peer *peer, vulkan_buffer buffer, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += VULKAN_STAGING_SIZE) {
        VkBufferCopy region = {.dstOffset = done, .size = chunk_size(size - done)};
        memcpy(peer->staging.mapped, (const char *)data + done, region.size);
        copy_and_wait(peer, buffer.handle, peer->staging.handle, region);
    }
}

void vulkan_buffer_read(vulkan_peer *peer, vulkan_buffer buffer, void *data, size_t size)
{
    for (size_t done = 0; done < size; done += VULKAN_STAGING_SIZE) {
        VkBufferCopy region = {.srcOffset = done, .size = chunk_size(size - done)};
        copy_and_wait(peer, peer->staging.handle, buffer.handle, region);
        memcpy((char *)data + done, peer->staging.mapped, region.size);
    }
}
