/* Fakes a device that gives no more than Vulkan demands: in its limits, memory and clock. */
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_QUEUES

enum {
    ATOM = 256, /* the largest that Vulkan allows */
    STALE_BYTE = 0xEE
};

static bool incoherent;
static uint32_t storage_buffer_limit, binding_limit, timestamp_bits;

/* ---- Limits --------------------------------------------------------------------------------- */

void spy_fake_least_limits(uint32_t storage_buffers)
{
    storage_buffer_limit = storage_buffers;
}

void spy_fake_binding_limit(uint32_t bytes)
{
    binding_limit = bytes;
}

__attribute__((constructor)) static void read_environment(void)
{
    const char *storage_buffers = getenv("MILLRACE_TEST_LEAST_LIMITS");
    if (storage_buffers)
        spy_fake_least_limits((uint32_t)strtoul(storage_buffers, NULL, 10));
}

HOOK(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice adapter,
     VkPhysicalDeviceProperties *properties)
{
    NEXT(vkGetPhysicalDeviceProperties)(adapter, properties);
    VkPhysicalDeviceLimits *limits = &properties->limits;
    if (binding_limit)
        limits->maxStorageBufferRange = binding_limit;
    if (storage_buffer_limit == 0)
        return;
    for (int axis = 0; axis < 3; axis++) {
        limits->maxComputeWorkGroupCount[axis] = 65535;
        limits->maxComputeWorkGroupSize[axis] = axis < 2 ? 128 : 64;
    }
    limits->maxComputeWorkGroupInvocations = 128;
    limits->maxComputeSharedMemorySize = 16384;
    limits->maxPerStageDescriptorStorageBuffers = storage_buffer_limit;
    limits->maxPerStageDescriptorStorageImages = 4;
    limits->maxPushConstantsSize = 128;
    limits->maxStorageBufferRange = binding_limit ? binding_limit : 1 << 27;
    limits->maxUniformBufferRange = 16384;
    limits->maxTexelBufferElements = 65536;
    limits->minStorageBufferOffsetAlignment = 256;
    limits->minUniformBufferOffsetAlignment = 256;
    limits->minTexelBufferOffsetAlignment = 256;
}

/* ---- Memory that is not coherent ------------------------------------------------------------ */
/* The first cached type is split in two: it loses its cache to a made-up type, the last possible,
 * which is not coherent. Mapping that gives a copy, which only invalidating brings up to date. */

static const uint32_t made_up_type = VK_MAX_MEMORY_TYPES - 1;
static uint32_t real_type;

typedef struct shadow {
    uint64_t size; /* 0: the memory is coherent */
    char *real, *copy;
} shadow;

/* The notes of the memory's own type belong to the record. */
static shadow *shadow_of(VkDeviceMemory memory)
{
    return spy_notes(VK_OBJECT_TYPE_PHYSICAL_DEVICE, memory, sizeof(shadow));
}

void spy_fake_incoherent_memory(void)
{
    incoherent = true;
}

HOOK(void, vkGetPhysicalDeviceMemoryProperties, VkPhysicalDevice adapter,
     VkPhysicalDeviceMemoryProperties *memory)
{
    NEXT(vkGetPhysicalDeviceMemoryProperties)(adapter, memory);
    if (!incoherent)
        return;
    VkMemoryType *types = memory->memoryTypes;
    for (uint32_t i = memory->memoryTypeCount; i-- > 0;) {
        if (!(types[i].propertyFlags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT))
            continue;
        real_type = i;
        types[made_up_type] = types[i];
        types[made_up_type].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
        types[i].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    }
    for (; memory->memoryTypeCount < made_up_type; memory->memoryTypeCount++)
        types[memory->memoryTypeCount] = (VkMemoryType){VK_MEMORY_PROPERTY_PROTECTED_BIT, 0};
    memory->memoryTypeCount++;
}

HOOK(void, vkGetBufferMemoryRequirements, VkDevice device, VkBuffer buffer,
     VkMemoryRequirements *needs)
{
    NEXT(vkGetBufferMemoryRequirements)(device, buffer, needs);
    needs->memoryTypeBits |= (uint32_t)incoherent << made_up_type;
}

HOOK(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
     spy_allocator allocator, VkDeviceMemory *memory)
{
    VkMemoryAllocateInfo real = *info;
    bool made_up = incoherent && info->memoryTypeIndex == made_up_type;
    if (made_up)
        real.memoryTypeIndex = real_type;
    VkResult result = NEXT(vkAllocateMemory)(device, &real, allocator, memory);
    if (result == VK_SUCCESS && made_up)
        shadow_of(*memory)->size = info->allocationSize;
    return result;
}

HOOK(VkResult, vkMapMemory, VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
     VkDeviceSize size, VkMemoryMapFlags flags, void **pointer)
{
    VkResult result = NEXT(vkMapMemory)(device, memory, offset, size, flags, pointer);
    if (result == VK_SUCCESS && incoherent && shadow_of(memory)->size) {
        shadow *s = shadow_of(memory);
        s->real = *pointer;
        *pointer = s->copy = memset(test_allocate(s->size), STALE_BYTE, s->size);
    }
    return result;
}

HOOK(VkResult, vkInvalidateMappedMemoryRanges, VkDevice device, uint32_t count,
     const VkMappedMemoryRange *ranges)
{
    for (const VkMappedMemoryRange *range = ranges; incoherent && range < ranges + count; range++) {
        const shadow *s = shadow_of(range->memory);
        uint64_t end = range->offset + range->size;
        ck_assert_msg(range->offset % ATOM == 0 && end <= s->size &&
                          (end % ATOM == 0 || end == s->size),
                      "a range to invalidate is not whole atoms of its memory");
        memcpy(s->copy + range->offset, s->real + range->offset, range->size);
    }
    return NEXT(vkInvalidateMappedMemoryRanges)(device, count, ranges);
}

HOOK(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory, spy_allocator allocator)
{
    if (incoherent) {
        free(shadow_of(memory)->copy);
        *shadow_of(memory) = (shadow){0};
    }
    NEXT(vkFreeMemory)(device, memory, allocator);
}

/* ---- A short clock -------------------------------------------------------------------------- */

void spy_fake_timestamp_bits(uint32_t bits)
{
    timestamp_bits = bits;
}

HOOK(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice adapter, uint32_t *count,
     VkQueueFamilyProperties *families)
{
    NEXT(vkGetPhysicalDeviceQueueFamilyProperties)(adapter, count, families);
    for (uint32_t i = 0; timestamp_bits && families && i < *count; i++)
        families[i].timestampValidBits = timestamp_bits;
}

HOOK(VkResult, vkGetQueryPoolResults, VkDevice device, VkQueryPool pool, uint32_t first,
     uint32_t count, size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
    static uint64_t origin;
    uint64_t *ticks = data;
    VkResult result =
        NEXT(vkGetQueryPoolResults)(device, pool, first, count, size, data, stride, flags);
    for (uint32_t i = 0; timestamp_bits && result == VK_SUCCESS && i < count; i++) {
        origin = origin ? origin : ticks[i] + 1;
        ticks[i] = (ticks[i] - origin) & ((UINT64_C(1) << timestamp_bits) - 1);
    }
    return result;
}
