/* Chooses memory types and the queue family. These are plain functions of what the driver reports,
 * so they are tested without a device. */
#ifndef RUNTIME_VULKAN_CHOICE_H
#define RUNTIME_VULKAN_CHOICE_H

#include "runtime/vulkan/api.h"
#include "runtime/vulkan/backend.h"

#define NO_MEMORY_TYPE UINT32_MAX
#define NO_QUEUE_FAMILY UINT32_MAX

/* The memory type indices to try, best first. No two of them share a heap. */
typedef struct memory_choice {
    uint32_t types[VK_MAX_MEMORY_HEAPS];
    uint32_t count;
} memory_choice;

/* Returns the memory types for `kind`. `allowed` is the resource's memoryTypeBits, and `discrete`
 * says whether a bus lies between the GPU's memory and the system's. */
memory_choice choose_memory(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                            bool discrete, gpu_memory_kind kind);

/* Returns the bytes that a choice's heaps offer together, where `of_heap` has each heap's. A
 * discrete GPU's lesser heaps do not add to its largest, because they may be windows on it. */
uint64_t choice_capacity(const VkPhysicalDeviceMemoryProperties *memory,
                         const memory_choice *choice, bool discrete, const VkDeviceSize *of_heap);

/* Returns an `allowed` memory type in the heap of `type` that is device-local and also as good to
 * the host as staging memory would be: visible, coherent, and cached if any type is. Returns
 * NO_MEMORY_TYPE if there is none. */
uint32_t choose_unified_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                             uint32_t type);

/* Does the same, but the type need not be cached. A card that shows the host only a small window of
 * its memory reports the window as another heap, and so has no such type. */
uint32_t choose_mapped_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                            uint32_t type);

/* Returns the index of the family whose queues run all work, or NO_QUEUE_FAMILY if none can
 * compute. */
uint32_t choose_queue_family(const VkQueueFamilyProperties *families, uint32_t count);

#endif
