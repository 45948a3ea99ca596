/* Timestamps belong to their command buffer, so they are free again exactly when it is. */
#include "runtime/vulkan/commands.h"

uint32_t gpu_stamp(gpu_commands *commands)
{
    gpu *device = commands->device;
    INVARIANT(commands->stamp_count < GPU_MOST_STAMPS);
    uint32_t index = commands->stamp_count++;
    if (commands->failure == VK_SUCCESS && !commands->stamps) {
        VkQueryPoolCreateInfo info = {
            .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
            .queryType = VK_QUERY_TYPE_TIMESTAMP,
            .queryCount = GPU_MOST_STAMPS,
        };
        VkQueryPool pool;
        commands->failure = device->vk.vkCreateQueryPool(device->native, &info, NULL, &pool);
        if (commands->failure == VK_SUCCESS)
            commands->stamps = pool;
    }
    if (commands->failure == VK_SUCCESS) {
        device->vk.vkCmdResetQueryPool(commands->native, commands->stamps, index, 1);
        device->vk.vkCmdWriteTimestamp(commands->native, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                       commands->stamps, index);
    }
    return index;
}

millrace_status gpu_stamps_read(gpu_commands *commands, uint32_t first, uint32_t count,
                                uint64_t *ticks)
{
    gpu *device = commands->device;
    return vulkan_check(
        device->vk.vkGetQueryPoolResults(device->native, commands->stamps, first, count,
                                         count * sizeof *ticks, ticks, sizeof *ticks,
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read the device's clock");
}

int64_t gpu_stamps_difference(const gpu *device, uint64_t from, uint64_t to)
{
    const physical_device *physical = device->physical;
    unsigned unused_bits = 64 - physical->timestamp_bits;
    int64_t ticks = (int64_t)((to - from) << unused_bits) >> unused_bits;
    return (int64_t)((double)ticks * physical->properties.limits.timestampPeriod);
}
