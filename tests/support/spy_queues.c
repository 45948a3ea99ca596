/* Fakes several queues on one real queue, and two families on one real family. With the gate the
 * queues really do run out of order. */
#include "tests/support/spy_hook.h"
#include "tests/support/spy_profile.h"

#include <stdatomic.h>

#define SPY_LAYER SPY_LAYER_QUEUES

enum {
    MOST_FAMILIES = 16,
    SEPARATED_FAMILIES = 2,
    SEPARATED_QUEUES = 2 /* in each family, unless another number is faked */
};

typedef struct queue_notes {
    VkQueue real;
    /* A fake's handle is the address of its dispatch key, as a real handle is. */
    void *fakes[SEPARATED_FAMILIES][SPY_MOST_QUEUES];
} queue_notes;

static uint32_t fake_count, count_if_single;
static atomic_bool separating;

void spy_fake_queues(uint32_t count)
{
    fake_count = count ? count : spy_faked.queue_count;
}

void spy_fake_queues_if_single(uint32_t count)
{
    count_if_single = count;
}

void spy_separate_families(void)
{
    separating = true;
    spy_check_ownership();
}

/* These notes are kept by the dispatch key, so that a command buffer leads to them too. */
static bool *separation_of(const void *device_or_commands)
{
    return SPY_LAYER_NOTES(bool, DEVICE, spy_dispatch_key(device_or_commands));
}

static bool is_separated(const void *device_or_commands)
{
    return separating && *separation_of(device_or_commands);
}

/* ---- Queues --------------------------------------------------------------------------------- */

static VkQueue real_queue(VkQueue queue)
{
    return SPY_LAYER_NOTES(queue_notes, QUEUE, queue)->real;
}

/* Returns 0 if the queues are real. */
static uint32_t faked_queues(bool separated)
{
    return separated && !fake_count ? SEPARATED_QUEUES : fake_count;
}

HOOK(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice adapter, uint32_t *count,
     VkQueueFamilyProperties *families)
{
    VkQueueFamilyProperties all[MOST_FAMILIES];
    uint32_t total = MOST_FAMILIES;
    NEXT(vkGetPhysicalDeviceQueueFamilyProperties)(adapter, &total, all);
    if (count_if_single && total == 1 && all[0].queueCount == 1)
        fake_count = count_if_single;
    uint32_t queue_count = faked_queues(separating && total == 1);
    if (separating && total == 1) {
        all[total] = all[0];
        all[total++].queueFlags &= ~VK_QUEUE_GRAPHICS_BIT;
    }
    for (uint32_t i = 0; queue_count && i < total; i++)
        all[i].queueCount = queue_count;
    spy_give_list(all, total, sizeof *all, count, families);
}

/* The validation layer sees none of what is faked, so its checks are made here. */
static void check_queue_request(const VkDeviceCreateInfo *info, bool separated)
{
    uint32_t seen = 0;
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        const VkDeviceQueueCreateInfo *family = &info->pQueueCreateInfos[i];
        if (family->queueCount > faked_queues(separated))
            ck_abort_msg("a device was opened with more queues than its family has");
        if (family->queueFamilyIndex >= (separated ? SEPARATED_FAMILIES : MOST_FAMILIES) ||
            seen >> family->queueFamilyIndex & 1)
            ck_abort_msg("a device was opened with family %u twice, or there is no such family",
                         family->queueFamilyIndex);
        seen |= 1U << family->queueFamilyIndex;
    }
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    uint32_t real_family_count = 0;
    NEXT(vkGetPhysicalDeviceQueueFamilyProperties)(adapter, &real_family_count, NULL);
    bool separated = separating && real_family_count == 1;
    VkDeviceCreateInfo real = *info;
    VkDeviceQueueCreateInfo families[MOST_FAMILIES];
    if (faked_queues(separated)) {
        check_queue_request(info, separated);
        real.queueCreateInfoCount = separated ? 1 : info->queueCreateInfoCount;
        real.pQueueCreateInfos = families;
        for (uint32_t i = 0; i < real.queueCreateInfoCount; i++) {
            families[i] = info->pQueueCreateInfos[i];
            families[i].queueCount = 1;
            families[i].queueFamilyIndex = separated ? 0 : families[i].queueFamilyIndex;
        }
    }
    VkResult result = NEXT(vkCreateDevice)(adapter, &real, allocator, device);
    if (result == VK_SUCCESS)
        *separation_of(*device) = separated;
    return result;
}

HOOK(void, vkGetDeviceQueue, VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    bool separated = is_separated(device), faked = faked_queues(separated);
    VkQueue real;
    NEXT(vkGetDeviceQueue)(device, separated ? 0 : family, faked ? 0 : index, &real);
    *queue = real;
    if (faked) {
        void **fake = &SPY_LAYER_NOTES(queue_notes, QUEUE, real)->fakes[separated && family][index];
        *fake = spy_dispatch_key(real);
        *queue = (VkQueue)fake;
    }
    SPY_LAYER_NOTES(queue_notes, QUEUE, *queue)->real = real;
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

/* ---- All else that names a family ----------------------------------------------------------- */

HOOK(VkResult, vkCreateCommandPool, VkDevice device, const VkCommandPoolCreateInfo *info,
     spy_allocator allocator, VkCommandPool *pool)
{
    VkCommandPoolCreateInfo real = *info;
    if (is_separated(device))
        real.queueFamilyIndex = 0;
    return NEXT(vkCreateCommandPool)(device, &real, allocator, pool);
}

#define MAKE_EXCLUSIVE(Type)                                                          \
    HOOK(VkResult, vkCreate##Type, VkDevice device, const Vk##Type##CreateInfo *info, \
         spy_allocator allocator, Vk##Type *object)                                   \
    {                                                                                 \
        Vk##Type##CreateInfo real = *info;                                            \
        if (is_separated(device))                                                     \
            real.sharingMode = VK_SHARING_MODE_EXCLUSIVE;                             \
        return NEXT(vkCreate##Type)(device, &real, allocator, object);                \
    }

MAKE_EXCLUSIVE(Buffer)
MAKE_EXCLUSIVE(Image)

/* Returns whether it was a transfer between the two faked families. */
static bool merge_families(uint32_t *from, uint32_t *to)
{
    bool between = *from < SEPARATED_FAMILIES && *to < SEPARATED_FAMILIES && *from != *to;
    if (*from != *to) {
        *from = *from < SEPARATED_FAMILIES || *from == VK_QUEUE_FAMILY_IGNORED ? 0 : *from;
        *to = *to < SEPARATED_FAMILIES || *to == VK_QUEUE_FAMILY_IGNORED ? 0 : *to;
    }
    if (*from == *to)
        *from = *to = VK_QUEUE_FAMILY_IGNORED;
    return between;
}

/* Both halves of a transfer name its change of layout, which happens once. The release makes it. */
HOOK(void, vkCmdPipelineBarrier, VkCommandBuffer commands, VkPipelineStageFlags from,
     VkPipelineStageFlags to, VkDependencyFlags flags, uint32_t count,
     const VkMemoryBarrier *barriers, uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
     uint32_t image_count, const VkImageMemoryBarrier *images)
{
    VkBufferMemoryBarrier real_buffers[buffer_count + 1];
    VkImageMemoryBarrier real_images[image_count + 1];
    if (buffer_count + image_count > 0 && is_separated(commands)) {
        for (uint32_t i = 0; i < buffer_count; i++) {
            VkBufferMemoryBarrier *real = &real_buffers[i];
            *real = buffers[i];
            merge_families(&real->srcQueueFamilyIndex, &real->dstQueueFamilyIndex);
        }
        for (uint32_t i = 0; i < image_count; i++) {
            VkImageMemoryBarrier *real = &real_images[i];
            *real = images[i];
            if (merge_families(&real->srcQueueFamilyIndex, &real->dstQueueFamilyIndex) &&
                images[i].dstQueueFamilyIndex == spy_family_of(commands))
                real->oldLayout = real->newLayout;
        }
        buffers = real_buffers;
        images = real_images;
    }
    PFN_vkCmdPipelineBarrier next = NEXT(vkCmdPipelineBarrier);
    next(commands, from, to, flags, count, barriers, buffer_count, buffers, image_count, images);
}
