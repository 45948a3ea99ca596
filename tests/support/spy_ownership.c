/* Checks Vulkan's rules for queue families, above all that the two halves of each transfer of
 * ownership match. The validation layer cannot, because it never sees the families that are faked.
 * This layer lies below the gate, so submissions arrive in an order in which they can run. */
#include "tests/support/spy_hook.h"

#include <stdatomic.h>

#define SPY_LAYER SPY_LAYER_ADAPTERS

/* One half of a transfer, or a barrier that discards an image. */
typedef struct transfer {
    const void *object;
    uint64_t offset, size; /* all of an image is 0 and 1 */
    uint32_t from, to;     /* equal for a discard */
    VkImageLayout old_layout, new_layout;
} transfer;

typedef struct transfer_list {
    transfer *items;
    size_t count;
} transfer_list;

typedef struct command_notes {
    uint32_t family;
    transfer_list transfers;
} command_notes;

static atomic_bool checking;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all below */
static transfer_list pending;                            /* released, and not yet acquired */
static size_t completed_count;

void spy_check_ownership(void)
{
    checking = true;
}

static size_t read_count(const size_t *count)
{
    pthread_mutex_lock(&lock);
    size_t value = *count;
    pthread_mutex_unlock(&lock);
    return value;
}

size_t spy_completed_transfers(void)
{
    return read_count(&completed_count);
}

size_t spy_pending_transfers(void)
{
    return read_count(&pending.count);
}

static void append(transfer_list *list, transfer item)
{
    list->items = test_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = item;
}

/* ---- Families ------------------------------------------------------------------------------- */

static command_notes *notes_of(VkCommandBuffer commands)
{
    return SPY_LAYER_NOTES(command_notes, COMMAND_BUFFER, commands);
}

uint32_t spy_family_of(VkCommandBuffer commands)
{
    return notes_of(commands)->family;
}

HOOK(void, vkGetDeviceQueue, VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    NEXT(vkGetDeviceQueue)(device, family, index, queue);
    *SPY_LAYER_NOTES(uint32_t, QUEUE, *queue) = family;
}

HOOK(VkResult, vkCreateCommandPool, VkDevice device, const VkCommandPoolCreateInfo *info,
     spy_allocator allocator, VkCommandPool *pool)
{
    VkResult result = NEXT(vkCreateCommandPool)(device, info, allocator, pool);
    if (result == VK_SUCCESS)
        *SPY_LAYER_NOTES(uint32_t, COMMAND_POOL, *pool) = info->queueFamilyIndex;
    return result;
}

HOOK(VkResult, vkAllocateCommandBuffers, VkDevice device, const VkCommandBufferAllocateInfo *info,
     VkCommandBuffer *buffers)
{
    VkResult result = NEXT(vkAllocateCommandBuffers)(device, info, buffers);
    for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++)
        notes_of(buffers[i])->family = *SPY_LAYER_NOTES(uint32_t, COMMAND_POOL, info->commandPool);
    return result;
}

/* ---- Objects -------------------------------------------------------------------------------- */

/* The caller holds the lock. */
static void forget(const void *object)
{
    for (size_t i = pending.count; i-- > 0;) {
        if (pending.items[i].object == object)
            pending.items[i] = pending.items[--pending.count];
    }
}

static bool *concurrency_of(const void *object)
{
    return SPY_LAYER_NOTES(bool, UNKNOWN, object);
}

#define FOLLOW(Type)                                                                       \
    HOOK(VkResult, vkCreate##Type, VkDevice device, const Vk##Type##CreateInfo *info,      \
         spy_allocator allocator, Vk##Type *object)                                        \
    {                                                                                      \
        VkResult result = NEXT(vkCreate##Type)(device, info, allocator, object);           \
        if (checking && result == VK_SUCCESS)                                              \
            *concurrency_of(*object) = info->sharingMode == VK_SHARING_MODE_CONCURRENT;    \
        return result;                                                                     \
    }                                                                                      \
    HOOK(void, vkDestroy##Type, VkDevice device, Vk##Type object, spy_allocator allocator) \
    {                                                                                      \
        if (checking) {                                                                    \
            pthread_mutex_lock(&lock);                                                     \
            forget(object);                                                                \
            pthread_mutex_unlock(&lock);                                                   \
        }                                                                                  \
        NEXT(vkDestroy##Type)(device, object, allocator);                                  \
    }

FOLLOW(Buffer)
FOLLOW(Image)

/* ---- Recording ------------------------------------------------------------------------------ */

HOOK(VkResult, vkBeginCommandBuffer, VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    if (checking)
        notes_of(commands)->transfers.count = 0;
    return NEXT(vkBeginCommandBuffer)(commands, info);
}

/* The other half of a transfer to or from another device is not looked for. */
static void note_barrier(VkCommandBuffer commands, transfer half, bool discards)
{
    command_notes *notes = notes_of(commands);
    if (half.from == half.to) {
        if (discards)
            append(&notes->transfers, half);
        return;
    }
    bool concurrent = *concurrency_of(half.object);
    if (concurrent && half.from != VK_QUEUE_FAMILY_IGNORED && half.to != VK_QUEUE_FAMILY_IGNORED)
        ck_abort_msg("a concurrent object is transferred from family %u to %u", half.from, half.to);
    if (!concurrent && half.from != notes->family && half.to != notes->family)
        ck_abort_msg("family %u records a transfer from %u to %u", notes->family, half.from,
                     half.to);
    if (!concurrent && (half.from == VK_QUEUE_FAMILY_IGNORED || half.to == VK_QUEUE_FAMILY_IGNORED))
        ck_abort_msg("a transfer of an exclusive object names only one family");
    if (half.from < VK_QUEUE_FAMILY_FOREIGN_EXT && half.to < VK_QUEUE_FAMILY_FOREIGN_EXT)
        append(&notes->transfers, half);
}

HOOK(void, vkCmdPipelineBarrier, VkCommandBuffer commands, VkPipelineStageFlags from,
     VkPipelineStageFlags to, VkDependencyFlags flags, uint32_t count,
     const VkMemoryBarrier *barriers, uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
     uint32_t image_count, const VkImageMemoryBarrier *images)
{
    for (uint32_t i = 0; checking && i < buffer_count; i++) {
        const VkBufferMemoryBarrier *it = &buffers[i];
        note_barrier(commands,
                     (transfer){it->buffer, it->offset, it->size, .from = it->srcQueueFamilyIndex,
                                .to = it->dstQueueFamilyIndex},
                     false);
    }
    for (uint32_t i = 0; checking && i < image_count; i++) {
        const VkImageMemoryBarrier *it = &images[i];
        note_barrier(commands,
                     (transfer){it->image, 0, 1, it->srcQueueFamilyIndex, it->dstQueueFamilyIndex,
                                it->oldLayout, it->newLayout},
                     it->oldLayout == VK_IMAGE_LAYOUT_UNDEFINED);
    }
    PFN_vkCmdPipelineBarrier next = NEXT(vkCmdPipelineBarrier);
    next(commands, from, to, flags, count, barriers, buffer_count, buffers, image_count, images);
}

/* ---- Running -------------------------------------------------------------------------------- */

static bool starts_within(const transfer *one, const transfer *other)
{
    return one->offset >= other->offset && one->offset - other->offset < other->size;
}

static transfer *find_pending(const transfer *half)
{
    for (size_t i = 0; i < pending.count; i++) {
        transfer *each = &pending.items[i];
        if (each->object == half->object &&
            (starts_within(each, half) || starts_within(half, each)))
            return each;
    }
    return NULL;
}

static void run_release(const transfer *half)
{
    const transfer *earlier = find_pending(half);
    if (earlier)
        ck_abort_msg("family %u releases what family %u has released and nobody has acquired",
                     half->from, earlier->from);
    append(&pending, *half);
}

static void run_acquire(const transfer *half)
{
    transfer *release = find_pending(half);
    if (!release)
        ck_abort_msg("family %u acquires what family %u has not released", half->to, half->from);
    else if (memcmp(release, half, sizeof *half) != 0)
        ck_abort_msg("an acquire differs from its release: families %u to %u and %u to %u, layouts "
                     "%d to %d and %d to %d, %ju bytes at %ju and %ju at %ju",
                     half->from, half->to, release->from, release->to, half->old_layout,
                     half->new_layout, release->old_layout, release->new_layout,
                     (uintmax_t)half->size, (uintmax_t)half->offset, (uintmax_t)release->size,
                     (uintmax_t)release->offset);
    else
        *release = pending.items[--pending.count];
    completed_count++;
}

static void run(VkQueue queue, VkCommandBuffer commands)
{
    const command_notes *notes = notes_of(commands);
    uint32_t family = *SPY_LAYER_NOTES(uint32_t, QUEUE, queue);
    if (family != notes->family)
        ck_abort_msg("commands for family %u went to a queue of family %u", notes->family, family);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < notes->transfers.count; i++) {
        const transfer *half = &notes->transfers.items[i];
        if (half->from == half->to)
            forget(half->object);
        else if (half->from == family)
            run_release(half);
        else
            run_acquire(half);
    }
    pthread_mutex_unlock(&lock);
}

HOOK(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *submit,
     VkFence fence)
{
    if (checking)
        run(queue, submit->pCommandBuffers[0]);
    return NEXT(vkQueueSubmit)(queue, count, submit, fence);
}
