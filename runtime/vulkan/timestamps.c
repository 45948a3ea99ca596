/* Writes and reads timestamp queries, and relates the device's clock to the host's. Each command
 * buffer has its own query pool, so its queries are free again exactly when it is. */
#include "runtime/vulkan/commands.h"

#include "runtime/base/process.h"

enum {
    MOST_CLOCKS = 16 /* several times the time domains that Vulkan defines */
};

uint32_t gpu_timestamp_write(gpu_commands *commands)
{
    gpu *device = commands->device;
    INVARIANT(commands->timestamp_count < GPU_MOST_TIMESTAMPS);
    uint32_t index = commands->timestamp_count++;
    if (commands->failure == VK_SUCCESS && !commands->timestamps) {
        VkQueryPoolCreateInfo info = {
            .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
            .queryType = VK_QUERY_TYPE_TIMESTAMP,
            .queryCount = GPU_MOST_TIMESTAMPS,
        };
        VkQueryPool pool;
        commands->failure = device->vk.vkCreateQueryPool(device->native, &info, NULL, &pool);
        if (commands->failure == VK_SUCCESS)
            commands->timestamps = pool;
    }
    if (commands->failure == VK_SUCCESS) {
        /* Queries are reset in runs that double in length, so that few resets stand between the
         * kernels of a traced batch. */
        if ((index & (index - 1)) == 0)
            device->vk.vkCmdResetQueryPool(commands->native, commands->timestamps, index,
                                           index ? index : 1);
        device->vk.vkCmdWriteTimestamp(commands->native, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                       commands->timestamps, index);
    }
    return index;
}

millrace_status gpu_timestamps_read(gpu_commands *commands, uint32_t first, uint32_t count,
                                    uint64_t *ticks)
{
    gpu *device = commands->device;
    return vulkan_check(
        device->vk.vkGetQueryPoolResults(device->native, commands->timestamps, first, count,
                                         count * sizeof *ticks, ticks, sizeof *ticks,
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read the device's clock");
}

int64_t gpu_timestamps_difference(const gpu *device, uint64_t from, uint64_t to)
{
    const physical_device *physical = device->physical;
    unsigned unused_bits = 64 - physical->timestamp_bits;
    int64_t ticks = (int64_t)((to - from) << unused_bits) >> unused_bits;
    return (int64_t)((double)ticks * physical->properties.limits.timestampPeriod);
}

void calibration_confirm(const physical_device *physical, feature_set *features)
{
    if (!features->has[FEATURE_calibratedTimestamps])
        return;
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list =
        (PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)
            physical->instance->vk.vkGetInstanceProcAddr(
                physical->instance->native, physical->offer.has[PART_calibration]
                                                ? "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"
                                                : "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT");
    VkTimeDomainEXT clocks[MOST_CLOCKS];
    uint32_t count = MOST_CLOCKS;
    if (!list || list(physical->native, &count, clocks) < VK_SUCCESS)
        count = 0;
    bool found = false;
    for (uint32_t i = 0; i < count; i++)
        found |= clocks[i] == VK_TIME_DOMAIN_DEVICE_EXT;
    features->has[FEATURE_calibratedTimestamps] = found;
}

/* Not every driver can sample the host's clock together with its own, so the host times the call
 * instead. The quickest of three calls is the one that was least disturbed. */
bool gpu_clock_read(gpu *device, uint64_t *ticks, uint64_t *time)
{
    PFN_vkGetCalibratedTimestampsEXT read_clock = device->vk.vkGetCalibratedTimestampsEXT;
    if (device->physical->offer.has[PART_calibration])
        read_clock =
            (PFN_vkGetCalibratedTimestampsEXT)device->physical->instance->vk.vkGetDeviceProcAddr(
                device->native, "vkGetCalibratedTimestampsKHR");
    VkCalibratedTimestampInfoEXT info = {.sType = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                         .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT};
    uint64_t quickest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = process_now(), seen, deviation;
        if (!read_clock || read_clock(device->native, 1, &info, &seen, &deviation) != VK_SUCCESS)
            return false;
        uint64_t taken = process_now() - before;
        if (taken < quickest) {
            quickest = taken;
            *ticks = seen;
            *time = before + taken / 2;
        }
    }
    return true;
}
