/* Marks the application's calls that must reach the record, which lies above the layers that count
 * objects and make calls fail. Those layers let a marked call pass. */
#include "tests/support/spy_hook.h"

#include <stdatomic.h>

#define SPY_LAYER SPY_LAYER_APPLICATION

_Thread_local bool spy_in_application;
static atomic_long device_count;

long spy_application_devices(void)
{
    return device_count;
}

#define MARK(call) (spy_in_application = true, (call), spy_in_application = false)

#define MARKED(name, count, ...)                          \
    HOOK(VkResult, name, PARAMETERS_##count(__VA_ARGS__)) \
    {                                                     \
        VkResult result;                                  \
        MARK(result = NEXT(name)(ARGUMENTS_##count));     \
        return result;                                    \
    }

#define CREATES(Type) \
    MARKED(vkCreate##Type, 4, VkDevice, const Vk##Type##CreateInfo *, spy_allocator, Vk##Type *)

/* clang-format off */
CREATES(Buffer)
CREATES(BufferView)
CREATES(Image)
CREATES(ImageView)
CREATES(Semaphore)
CREATES(ShaderModule)
MARKED(vkAllocateMemory, 4, VkDevice, const VkMemoryAllocateInfo *, spy_allocator, VkDeviceMemory *)
MARKED(vkBeginCommandBuffer, 2, VkCommandBuffer, const VkCommandBufferBeginInfo *)
MARKED(vkBindBufferMemory, 4, VkDevice, VkBuffer, VkDeviceMemory, VkDeviceSize)
MARKED(vkCreateComputePipelines, 6, VkDevice, VkPipelineCache, uint32_t,
       const VkComputePipelineCreateInfo *, spy_allocator, VkPipeline *)
MARKED(vkGetSemaphoreCounterValue, 3, VkDevice, VkSemaphore, uint64_t *)
MARKED(vkMapMemory, 6, VkDevice, VkDeviceMemory, VkDeviceSize, VkDeviceSize, VkMemoryMapFlags,
       void **)
MARKED(vkQueueSubmit, 4, VkQueue, uint32_t, const VkSubmitInfo *, VkFence)
MARKED(vkSignalSemaphore, 2, VkDevice, const VkSemaphoreSignalInfo *)
MARKED(vkWaitSemaphores, 3, VkDevice, const VkSemaphoreWaitInfo *, uint64_t)
/* clang-format on */

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    VkResult result;
    MARK(result = NEXT(vkCreateDevice)(adapter, info, allocator, device));
    device_count += result == VK_SUCCESS;
    return result;
}

HOOK(void, vkDestroyDevice, VkDevice device, spy_allocator allocator)
{
    MARK(NEXT(vkDestroyDevice)(device, allocator));
    device_count--;
}

HOOK(void, vkGetDeviceQueue, VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    MARK(NEXT(vkGetDeviceQueue)(device, family, index, queue));
}
