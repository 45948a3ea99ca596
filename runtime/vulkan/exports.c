/* Exports memory and timeline semaphores to another API. They leave as opaque file descriptors, the
 * one handle type that CUDA imports for both. */
#include "runtime/base/system/system.h"
#include "runtime/vulkan/device.h"

static bool exports_timelines(const physical_device *physical)
{
    VkSemaphoreTypeCreateInfo type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
    };
    VkPhysicalDeviceExternalSemaphoreInfo info = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
        .pNext = &type,
        .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    VkExternalSemaphoreProperties offer = {.sType =
                                               VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    physical->instance->vk.vkGetPhysicalDeviceExternalSemaphoreProperties(physical->native, &info,
                                                                          &offer);
    return offer.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
}

void exports_confirm(const physical_device *physical, feature_set *features)
{
    bool *memory = &features->has[FEATURE_externalMemoryFd];
    bool *timelines = &features->has[FEATURE_externalSemaphoreFd];
    *memory =
        *memory && (device_buffer_sharing(physical, device_buffer_usage(features), EXPORT_HANDLE) &
                    VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT);
    *timelines = *timelines && exports_timelines(physical);
}

static millrace_status check_export(VkResult result, const char *what)
{
    if (result == VK_ERROR_TOO_MANY_OBJECTS)
        return FAIL(MILLRACE_ERROR_OUT_OF_MEMORY,
                    "cannot %s: too many files are open; close some, or raise `ulimit -n`", what);
    return vulkan_check(result, what);
}

millrace_status gpu_block_export(gpu *device, const gpu_block *block, int *fd)
{
    system_reserve_standard_streams();
    VkMemoryGetFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
        .memory = FROM_NATIVE(VkDeviceMemory, block->native),
        .handleType = EXPORT_HANDLE,
    };
    return check_export(device->vk.vkGetMemoryFdKHR(device->native, &info, fd), "export memory");
}

millrace_status gpu_timeline_export(gpu *device, gpu_timeline timeline, int *fd)
{
    system_reserve_standard_streams();
    VkSemaphoreGetFdInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
        .semaphore = FROM_NATIVE(VkSemaphore, timeline.native),
        .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    return check_export(device->vk.vkGetSemaphoreFdKHR(device->native, &info, fd),
                        "export a timeline");
}
