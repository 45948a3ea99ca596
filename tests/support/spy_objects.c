/* Counts the library's live Vulkan objects. Those that die with their pool are not counted. */
#include "tests/support/spy_hook.h"

#include <stdatomic.h>

#define SPY_LAYER SPY_LAYER_OBJECTS

enum {
    /* Types from extensions have huge numbers, and share the last counter. */
    LATER_TYPES = VK_OBJECT_TYPE_COMMAND_POOL + 1
};

static atomic_long live[LATER_TYPES + 1];
static _Atomic uint64_t live_bytes;
static _Atomic uint64_t byte_limit = UINT64_MAX;

static atomic_long *counter(VkObjectType type)
{
    return &live[(int)type < LATER_TYPES ? (int)type : LATER_TYPES];
}

long spy_live(VkObjectType type)
{
    return *counter(type);
}

uint64_t spy_live_bytes(void)
{
    return live_bytes;
}

void spy_limit_memory(uint64_t limit)
{
    byte_limit = limit;
}

static void count(VkObjectType type, long change)
{
    if (spy_in_application)
        return;
    *counter(type) += change;
    if (type != VK_OBJECT_TYPE_INSTANCE)
        *counter(VK_OBJECT_TYPE_UNKNOWN) += change;
}

static VkResult count_created(VkObjectType type, VkResult result)
{
    count(type, result == VK_SUCCESS);
    return result;
}

#define COUNT_DESTROYED(Type, TYPE)                                                        \
    HOOK(void, vkDestroy##Type, VkDevice device, Vk##Type object, spy_allocator allocator) \
    {                                                                                      \
        NEXT(vkDestroy##Type)(device, object, allocator);                                  \
        count(VK_OBJECT_TYPE_##TYPE, object ? -1 : 0);                                     \
    }

#define COUNT(Type, TYPE)                                                             \
    HOOK(VkResult, vkCreate##Type, VkDevice device, const Vk##Type##CreateInfo *info, \
         spy_allocator allocator, Vk##Type *object)                                   \
    {                                                                                 \
        return count_created(VK_OBJECT_TYPE_##TYPE,                                   \
                             NEXT(vkCreate##Type)(device, info, allocator, object));  \
    }                                                                                 \
    COUNT_DESTROYED(Type, TYPE)

COUNT(Buffer, BUFFER)
COUNT(BufferView, BUFFER_VIEW)
COUNT(CommandPool, COMMAND_POOL)
COUNT(DescriptorPool, DESCRIPTOR_POOL)
COUNT(DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT)
COUNT(DescriptorUpdateTemplate, DESCRIPTOR_UPDATE_TEMPLATE)
COUNT(Fence, FENCE)
COUNT(Image, IMAGE)
COUNT(ImageView, IMAGE_VIEW)
COUNT(PipelineCache, PIPELINE_CACHE)
COUNT(PipelineLayout, PIPELINE_LAYOUT)
COUNT(QueryPool, QUERY_POOL)
COUNT(Sampler, SAMPLER)
COUNT(Semaphore, SEMAPHORE)
COUNT(ShaderModule, SHADER_MODULE)
COUNT_DESTROYED(Pipeline, PIPELINE)

#define VkCuFunctionNVXCreateInfo VkCuFunctionCreateInfoNVX
#define VkCuModuleNVXCreateInfo VkCuModuleCreateInfoNVX
COUNT(CuFunctionNVX, CU_FUNCTION_NVX)
COUNT(CuModuleNVX, CU_MODULE_NVX)

HOOK(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache, uint32_t length,
     const VkComputePipelineCreateInfo *infos, spy_allocator allocator, VkPipeline *pipelines)
{
    VkResult result =
        NEXT(vkCreateComputePipelines)(device, cache, length, infos, allocator, pipelines);
    count(VK_OBJECT_TYPE_PIPELINE, result == VK_SUCCESS ? length : 0);
    return result;
}

HOOK(VkResult, vkCreateInstance, const VkInstanceCreateInfo *info, spy_allocator allocator,
     VkInstance *instance)
{
    return count_created(VK_OBJECT_TYPE_INSTANCE,
                         NEXT(vkCreateInstance)(info, allocator, instance));
}

HOOK(void, vkDestroyInstance, VkInstance instance, spy_allocator allocator)
{
    NEXT(vkDestroyInstance)(instance, allocator);
    count(VK_OBJECT_TYPE_INSTANCE, instance ? -1 : 0);
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    return count_created(VK_OBJECT_TYPE_DEVICE,
                         NEXT(vkCreateDevice)(adapter, info, allocator, device));
}

HOOK(void, vkDestroyDevice, VkDevice device, spy_allocator allocator)
{
    NEXT(vkDestroyDevice)(device, allocator);
    count(VK_OBJECT_TYPE_DEVICE, device ? -1 : 0);
}

/* The notes of the memory's own type belong to the record. */
static uint64_t *size_of(VkDeviceMemory memory)
{
    return spy_notes(VK_OBJECT_TYPE_UNKNOWN, memory, sizeof(uint64_t));
}

HOOK(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
     spy_allocator allocator, VkDeviceMemory *memory)
{
    if (spy_in_application)
        return NEXT(vkAllocateMemory)(device, info, allocator, memory);
    if (live_bytes + info->allocationSize > byte_limit)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkResult result = NEXT(vkAllocateMemory)(device, info, allocator, memory);
    if (result == VK_SUCCESS) {
        *size_of(*memory) = info->allocationSize;
        live_bytes += info->allocationSize;
    }
    return count_created(VK_OBJECT_TYPE_DEVICE_MEMORY, result);
}

HOOK(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory, spy_allocator allocator)
{
    live_bytes -= *size_of(memory);
    NEXT(vkFreeMemory)(device, memory, allocator);
    count(VK_OBJECT_TYPE_DEVICE_MEMORY, memory ? -1 : 0);
}
