/* A device whose images need a type of memory that no buffer can have. The type is made up, and
 * stands for a real one that suits them. */
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_QUEUES

static bool apart;
static uint32_t made_up_type, real_type;
static VkDeviceMemory last_made_up;

void spy_keep_images_apart(bool wanted)
{
    apart = wanted;
}

HOOK(void, vkGetPhysicalDeviceMemoryProperties, VkPhysicalDevice adapter,
     VkPhysicalDeviceMemoryProperties *memory)
{
    NEXT(vkGetPhysicalDeviceMemoryProperties)(adapter, memory);
    /* The last possible type, so that it is the same for every adapter. */
    while (apart && memory->memoryTypeCount < VK_MAX_MEMORY_TYPES) {
        made_up_type = memory->memoryTypeCount++;
        memory->memoryTypes[made_up_type] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    }
}

HOOK(void, vkGetImageMemoryRequirements, VkDevice device, VkImage image,
     VkMemoryRequirements *needs)
{
    NEXT(vkGetImageMemoryRequirements)(device, image, needs);
    if (apart) {
        real_type = (uint32_t)__builtin_ctz(needs->memoryTypeBits);
        needs->memoryTypeBits = 1U << made_up_type;
    }
}

HOOK(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
     spy_allocator allocator, VkDeviceMemory *memory)
{
    if (!apart || info->memoryTypeIndex != made_up_type)
        return NEXT(vkAllocateMemory)(device, info, allocator, memory);
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = real_type;
    VkResult result = NEXT(vkAllocateMemory)(device, &real, allocator, memory);
    last_made_up = *memory;
    return result;
}

HOOK(VkResult, vkBindImageMemory, VkDevice device, VkImage image, VkDeviceMemory memory,
     VkDeviceSize offset)
{
    if (apart && memory != last_made_up)
        ck_abort_msg("an image was given memory of a type that does not suit it");
    return NEXT(vkBindImageMemory)(device, image, memory, offset);
}
