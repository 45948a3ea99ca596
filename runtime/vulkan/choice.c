/* Ranks Vulkan's memory types for each kind of memory, and picks the queue family. */
#include "runtime/vulkan/choice.h"

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    /* The other flags mark memory for special uses, which needs features that are not on. */
    ORDINARY = LOCAL | VISIBLE | COHERENT | CACHED
};

/* What each kind of memory asks of a memory type.
 *
 * A fallback may be smaller than the first choice, but never many times slower. Running out of
 * memory is an error that the user sees, whereas a kernel that crawls is not. */
static const struct preference {
    VkMemoryPropertyFlags required;
    VkMemoryPropertyFlags preferred;      /* which of the flags in `by_priority` should be set */
    VkMemoryPropertyFlags by_priority[3]; /* flags to compare, the most important first */
    VkMemoryPropertyFlags fallback_keeps; /* flags that a fallback shares with the first choice */
} preferences[GPU_MEMORY_KIND_COUNT] = {
    [GPU_MEMORY_DEVICE] = {0, LOCAL, {LOCAL, VISIBLE}, 0},
    [GPU_MEMORY_UPLOAD] = {VISIBLE | COHERENT, 0, {LOCAL, CACHED}, 0},
    [GPU_MEMORY_READBACK] = {VISIBLE | COHERENT, CACHED, {CACHED, LOCAL}, CACHED},
    [GPU_MEMORY_DOWNLOAD] = {VISIBLE, CACHED | COHERENT, {CACHED, LOCAL, COHERENT}, CACHED},
};

static bool is_better(const VkPhysicalDeviceMemoryProperties *memory,
                      const struct preference *preference, const VkMemoryType *one,
                      const VkMemoryType *other)
{
    for (size_t i = 0; i < COUNT_OF(preference->by_priority); i++) {
        if ((one->propertyFlags ^ other->propertyFlags) & preference->by_priority[i])
            return !((one->propertyFlags ^ preference->preferred) & preference->by_priority[i]);
    }
    return memory->memoryHeaps[one->heapIndex].size > memory->memoryHeaps[other->heapIndex].size;
}

memory_choice choose_memory(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                            bool discrete, gpu_memory_kind kind)
{
    const struct preference *preference = &preferences[kind];
    const VkMemoryType *types = memory->memoryTypes, *first = NULL;
    /* On a discrete GPU a fallback must also stay on the same side of the bus. */
    VkMemoryPropertyFlags fallback_keeps = preference->fallback_keeps | (discrete ? LOCAL : 0);
    bool heap_taken[VK_MAX_MEMORY_HEAPS] = {0};
    memory_choice choice = {0};
    for (;;) {
        const VkMemoryType *best = NULL;
        for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
            VkMemoryPropertyFlags flags = types[i].propertyFlags;
            bool suits = (allowed >> i & 1) && !(flags & ~ORDINARY) &&
                         (flags & preference->required) == preference->required;
            if (!suits || heap_taken[types[i].heapIndex] ||
                (first && ((flags ^ first->propertyFlags) & fallback_keeps)))
                continue;
            if (!best || is_better(memory, preference, &types[i], best))
                best = &types[i];
        }
        if (!best)
            return choice;
        first = first ? first : best;
        heap_taken[best->heapIndex] = true;
        choice.types[choice.count++] = (uint32_t)(best - types);
    }
}

uint64_t choice_capacity(const VkPhysicalDeviceMemoryProperties *memory,
                         const memory_choice *choice, bool discrete, const VkDeviceSize *of_heap)
{
    uint64_t capacity = 0;
    for (uint32_t i = 0; i < choice->count; i++) {
        uint64_t bytes = of_heap[memory->memoryTypes[choice->types[i]].heapIndex];
        capacity = discrete ? larger(capacity, bytes) : capacity + bytes;
    }
    return capacity;
}

static uint32_t find_in_same_heap(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                                  uint32_t type, VkMemoryPropertyFlags required)
{
    const VkMemoryType *types = memory->memoryTypes;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        if ((allowed >> i & 1) && types[i].heapIndex == types[type].heapIndex &&
            !(types[i].propertyFlags & ~ORDINARY) &&
            (types[i].propertyFlags & required) == required)
            return i;
    }
    return NO_MEMORY_TYPE;
}

uint32_t choose_unified_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                             uint32_t type)
{
    VkMemoryPropertyFlags cached = 0;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++)
        cached |= memory->memoryTypes[i].propertyFlags & CACHED;
    return find_in_same_heap(memory, allowed, type, LOCAL | VISIBLE | COHERENT | cached);
}

uint32_t choose_mapped_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                            uint32_t type)
{
    return find_in_same_heap(memory, allowed, type, LOCAL | VISIBLE | COHERENT);
}

/* A compute-only family is preferred, because a graphics family's queues do not overlap their work,
 * and a submission costs half as much again there. */
uint32_t choose_queue_family(const VkQueueFamilyProperties *families, uint32_t count)
{
    uint32_t chosen = NO_QUEUE_FAMILY;
    for (uint32_t i = 0; i < count; i++) {
        if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) || families[i].queueCount == 0)
            continue;
        if (!(families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT))
            return i;
        if (chosen == NO_QUEUE_FAMILY)
            chosen = i;
    }
    return chosen;
}
