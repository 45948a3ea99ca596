/* Creates, drains and destroys a VkDevice, and names its objects for debugging tools. */
#include "runtime/vulkan/device.h"
#include "runtime/base/system/system.h"
#include "runtime/vulkan/layer_guard.h"

#include <stdlib.h>

/* vkQueueWaitIdle may itself fail for lack of memory, which another thread may soon give back. So
 * it is tried again for one second. */
enum {
    DRAIN_ATTEMPTS = 100,
    DRAIN_PAUSE_NS = 10 * 1000 * 1000
};

static VkResult create_device(const adapter *on, const gpu_options *options, VkDevice *native)
{
    const physical_device *physical = on->native;
    feature_set wanted = on->features;
    if (!options->robust) {
        wanted.has[FEATURE_robustBufferAccess] = false;
        wanted.has[FEATURE_robustBufferAccess2] = false;
        wanted.has[FEATURE_robustImageAccess] = false;
    }
    feature_request request;
    features_request(&physical->offer, &wanted, &request);

    /* A driver need not tell apart any priorities but 0 and 1. */
    float priorities[GPU_MOST_QUEUES];
    for (uint32_t i = 0; i < GPU_MOST_QUEUES; i++)
        priorities[i] = i >= options->first_urgent_queue ? 1.0f : 0.0f;
    VkDeviceQueueCreateInfo queues = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = physical->family,
        .queueCount = on->info.queue_count,
        .pQueuePriorities = priorities,
    };
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &request.chain.core,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queues,
        .enabledExtensionCount = request.extension_count,
        .ppEnabledExtensionNames = request.extensions,
    };
    return vkCreateDevice(physical->native, &info, NULL, native);
}

millrace_status gpu_open(const adapter *on, const gpu_options *options, gpu **result)
{
    system_reserve_standard_streams();
    INVARIANT(!on->info.unusable);
    gpu *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL_HOST_MEMORY("a device");
    device->on = on;
    device->physical = on->native;
    device->robust = options->robust;
    VkResult created = create_device(on, options, &device->native);
    if (created != VK_SUCCESS) {
        free(device);
        return FAIL(vulkan_status(created, MILLRACE_ERROR_NO_DEVICE), "cannot open \"%s\" (%s): %s",
                    on->info.name, on->info.driver, vulkan_reason(created));
    }
    /* Each device has its own table of functions, whose calls go straight to its driver. */
    volkLoadDeviceTable(&device->vk, device->native);
    for (uint32_t i = 0; i < on->info.queue_count; i++) {
        gpu_queue *queue = &device->queues[i];
        INVARIANT(uv_mutex_init(&queue->lock) == 0);
        device->vk.vkGetDeviceQueue(device->native, device->physical->family, i, &queue->native);
    }
    millrace_status status = device_choose_memory(device);
    if (status == MILLRACE_OK)
        *result = device;
    else
        gpu_close(device);
    return status;
}

static bool drain_queue(const gpu *device, gpu_queue *queue)
{
    for (int attempt = 0; attempt < DRAIN_ATTEMPTS; attempt++) {
        uv_mutex_lock(&queue->lock);
        queue->call_count++;
        VkResult result = device->vk.vkQueueWaitIdle(queue->native);
        uv_mutex_unlock(&queue->lock);
        if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST)
            return true;
        system_sleep(DRAIN_PAUSE_NS);
    }
    return false;
}

bool gpu_drain(gpu *device)
{
    bool drained = true;
    for (uint32_t i = 0; i < device->on->info.queue_count; i++)
        drained &= drain_queue(device, &device->queues[i]);
    return drained;
}

void gpu_close(gpu *device)
{
    if (!device)
        return;
    samplers_destroy(device);
    device->vk.vkDestroyDevice(device->native, NULL);
    for (uint32_t i = 0; i < device->on->info.queue_count; i++)
        uv_mutex_destroy(&device->queues[i].lock);
    free(device);
}

void device_name_object(const gpu *device, VkObjectType type, uint64_t native, const char *name)
{
    if (!device->physical->names_objects || !name || !*name)
        return;
    VkDebugUtilsObjectNameInfoEXT info = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        .objectType = type,
        .objectHandle = native,
        .pObjectName = name,
    };
    LAYER_GUARD(device);
    VkResult result = vkSetDebugUtilsObjectNameEXT(device->native, &info);
    if (result != VK_SUCCESS)
        log_line(LOG_WARN, "cannot name \"%s\" for tools: %s", name, vulkan_reason(result));
}

void gpu_name_buffer(const gpu *device, const gpu_buffer *buffer, const char *label)
{
    device_name_object(device, VK_OBJECT_TYPE_BUFFER, buffer->native, label);
}
