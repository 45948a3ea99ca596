/* Fakes several queues on one real queue. With the gate they really do run out of order. */
#include "tests/support/spy_hook.h"
#include "tests/support/spy_profile.h"

#define SPY_LAYER SPY_LAYER_QUEUES

enum {
    MOST_FAMILIES = 8
};

typedef struct fake_queue {
    void *dispatch_key; /* first, as in a real handle */
    VkQueue real;
} fake_queue;

static uint32_t fake_count, count_if_single;

void spy_fake_queues(uint32_t count)
{
    fake_count = count ? count : spy_faked.queue_count;
}

void spy_fake_queues_if_single(uint32_t count)
{
    count_if_single = count;
}

static VkQueue real_queue(VkQueue queue)
{
    return fake_count ? ((const fake_queue *)queue)->real : queue;
}

HOOK(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice adapter, uint32_t *count,
     VkQueueFamilyProperties *families)
{
    NEXT(vkGetPhysicalDeviceQueueFamilyProperties)(adapter, count, families);
    if (count_if_single && families && *count == 1 && families[0].queueCount == 1)
        fake_count = count_if_single;
    for (uint32_t i = 0; fake_count && families && i < *count; i++)
        families[i].queueCount = fake_count;
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    VkDeviceCreateInfo real = *info;
    VkDeviceQueueCreateInfo families[MOST_FAMILIES];
    for (uint32_t i = 0; fake_count && i < info->queueCreateInfoCount; i++) {
        families[i] = info->pQueueCreateInfos[i];
        if (families[i].queueCount > fake_count)
            ck_abort_msg("a device was opened with more queues than its family has");
        families[i].queueCount = 1;
        real.pQueueCreateInfos = families;
    }
    return NEXT(vkCreateDevice)(adapter, &real, allocator, device);
}

HOOK(void, vkGetDeviceQueue, VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    NEXT(vkGetDeviceQueue)(device, family, fake_count ? 0 : index, queue);
    if (!fake_count)
        return;
    fake_queue *fakes = spy_notes(VK_OBJECT_TYPE_QUEUE, *queue, fake_count * sizeof *fakes);
    fakes[index] = (fake_queue){spy_dispatch_key(*queue), *queue};
    *queue = (VkQueue)&fakes[index];
}

HOOK(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *submits,
     VkFence fence)
{
    return NEXT(vkQueueSubmit)(real_queue(queue), count, submits, fence);
}

HOOK(VkResult, vkQueueWaitIdle, VkQueue queue)
{
    return NEXT(vkQueueWaitIdle)(real_queue(queue));
}
