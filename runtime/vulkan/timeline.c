/* Creates, signals, reads and waits for timeline semaphores. */
#include "runtime/vulkan/layer_fences.h"
#include "runtime/vulkan/layer_guard.h"

#include <inttypes.h>

static millrace_status create(gpu *device, const void *extension, gpu_timeline *timeline)
{
    VkSemaphoreTypeCreateInfo type = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .pNext = extension,
        .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE,
    };
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    VkSemaphore native;
    *timeline = (gpu_timeline){0};
    TRY(vulkan_check(device->vk.vkCreateSemaphore(device->native, &info, NULL, &native),
                     "create a timeline"));
    timeline->native = TO_NATIVE(native);
    return MILLRACE_OK;
}

millrace_status gpu_timeline_create(gpu *device, gpu_timeline *timeline)
{
    return create(device, NULL, timeline);
}

millrace_status gpu_timeline_create_exportable(gpu *device, gpu_timeline *timeline)
{
    VkExportSemaphoreCreateInfo exported = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
    };
    return create(device, &exported, timeline);
}

millrace_status gpu_timeline_signal(gpu *device, gpu_point point)
{
    VkSemaphoreSignalInfo info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
        .semaphore = FROM_NATIVE(VkSemaphore, point.timeline.native),
        .value = point.value,
    };
    return vulkan_check(device->vk.vkSignalSemaphore(device->native, &info), "signal a timeline");
}

void gpu_timeline_destroy(gpu *device, gpu_timeline *timeline)
{
    if (!timeline || !timeline->native)
        return;
    device->vk.vkDestroySemaphore(device->native, FROM_NATIVE(VkSemaphore, timeline->native), NULL);
    *timeline = (gpu_timeline){0};
}

millrace_status gpu_timeline_read(gpu *device, gpu_timeline timeline, uint64_t *value)
{
    VkSemaphore native = FROM_NATIVE(VkSemaphore, timeline.native);
    LAYER_GUARD(device);
    VkResult result = device->vk.vkGetSemaphoreCounterValue(device->native, native, value);
    if (result == VK_SUCCESS)
        result = layer_fences_await(device, (gpu_point){timeline, *value});
    return vulkan_check(result, "read the device's progress");
}

millrace_status gpu_timeline_check_reach(gpu *device, gpu_point point)
{
    uint64_t step = device->physical->max_timeline_step, present = 0;
    if (point.value > step)
        TRY(gpu_timeline_read(device, point.timeline, &present));
    if (point.value > present && point.value - present > step)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "the signal is at %" PRIu64 ", and %" PRIu64
                    " is further ahead than the %" PRIu64 " that this device allows",
                    present, point.value, step);
    return MILLRACE_OK;
}

millrace_status gpu_timeline_wait(gpu *device, gpu_point point, uint64_t timeout_ns)
{
    VkSemaphore native = FROM_NATIVE(VkSemaphore, point.timeline.native);
    VkSemaphoreWaitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
        .semaphoreCount = 1,
        .pSemaphores = &native,
        .pValues = &point.value,
    };
    VkResult result = device->vk.vkWaitSemaphores(device->native, &info, timeout_ns);
    return result == VK_TIMEOUT ? MILLRACE_NOT_READY : vulkan_check(result, "wait for the device");
}
