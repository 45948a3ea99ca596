/* Fakes the heaps, memory types and memory requirements of the profile in force, and fails a test
 * that does not keep to them. */
#include "tests/support/spy_hook.h"
#include "tests/support/spy_profile.h"

#include <stdatomic.h>

#define SPY_LAYER SPY_LAYER_PROFILE

enum {
    PAGE = 4096,
    ATOM = 256, /* the largest nonCoherentAtomSize that Vulkan allows */
    STALE_BYTE = 0xEE,
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

typedef struct device_notes {
    VkPhysicalDeviceMemoryProperties real;
    uint32_t real_types[VK_MAX_MEMORY_TYPES]; /* by faked type */
} device_notes;

typedef struct memory_notes {
    uint64_t size;
    uint32_t type;
    char *real, *copy; /* the two mappings of memory that is not coherent */
} memory_notes;

#define DEVICE_NOTES(device) SPY_PROFILE_NOTES(device_notes, DEVICE, device)
#define MEMORY_NOTES(memory) SPY_PROFILE_NOTES(memory_notes, DEVICE_MEMORY, memory)
#define NEEDS_OF(TYPE, object) SPY_PROFILE_NOTES(VkMemoryRequirements, TYPE, object)

static _Atomic uint64_t heap_use[VK_MAX_MEMORY_HEAPS];

static VkMemoryType faked_type(uint32_t type)
{
    return spy_faked.memory->layout.memoryTypes[type];
}

uint64_t spy_heap_use(uint32_t heap)
{
    return heap_use[heap];
}

uint64_t spy_buffer_padding(void)
{
    return spy_faked.memory ? spy_faked.memory->page_padding : 0;
}

/* ---- Types and heaps ------------------------------------------------------------------------ */

HOOK(void, vkGetPhysicalDeviceMemoryProperties, VkPhysicalDevice adapter,
     VkPhysicalDeviceMemoryProperties *memory)
{
    NEXT(vkGetPhysicalDeviceMemoryProperties)(adapter, memory);
    if (spy_faked.memory)
        *memory = spy_faked.memory->layout;
}

HOOK(void, vkGetPhysicalDeviceMemoryProperties2, VkPhysicalDevice adapter,
     VkPhysicalDeviceMemoryProperties2 *memory)
{
    NEXT(vkGetPhysicalDeviceMemoryProperties2)(adapter, memory);
    if (!spy_faked.memory)
        return;
    memory->memoryProperties = spy_faked.memory->layout;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget =
        spy_find_in_chain(memory, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    for (uint32_t i = 0; budget && i < VK_MAX_MEMORY_HEAPS; i++) {
        budget->heapBudget[i] = memory->memoryProperties.memoryHeaps[i].size;
        budget->heapUsage[i] = heap_use[i];
    }
}

/* Returns the first real type with all of `flags`, or VK_MAX_MEMORY_TYPES if there is none. */
static uint32_t find_real_type(const VkPhysicalDeviceMemoryProperties *real, uint32_t flags)
{
    for (uint32_t i = 0; i < real->memoryTypeCount; i++) {
        if ((real->memoryTypes[i].propertyFlags & flags) == flags)
            return i;
    }
    return VK_MAX_MEMORY_TYPES;
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    VkResult result = NEXT(vkCreateDevice)(adapter, info, allocator, device);
    if (result != VK_SUCCESS || !spy_faked.memory)
        return result;
    device_notes *notes = DEVICE_NOTES(*device);
    NEXT(vkGetPhysicalDeviceMemoryProperties)(adapter, &notes->real);
    uint32_t host = find_real_type(&notes->real, VISIBLE | COHERENT | CACHED);
    if (host == VK_MAX_MEMORY_TYPES)
        host = find_real_type(&notes->real, VISIBLE | COHERENT);
    for (uint32_t i = 0; i < spy_faked.memory->layout.memoryTypeCount; i++)
        notes->real_types[i] =
            faked_type(i).propertyFlags & VISIBLE ? host : find_real_type(&notes->real, LOCAL);
    return result;
}

/* Returns those of the `allowed` faked types that stand for one of `real_types`. */
static uint32_t fake_type_bits(VkDevice device, uint32_t real_types, uint32_t allowed)
{
    const device_notes *notes = DEVICE_NOTES(device);
    uint32_t types = 0;
    for (uint32_t i = 0; i < spy_faked.memory->layout.memoryTypeCount; i++)
        types |= (real_types >> notes->real_types[i] & 1) << i;
    return types & allowed;
}

HOOK(VkResult, vkGetMemoryHostPointerPropertiesEXT, VkDevice device,
     VkExternalMemoryHandleTypeFlagBits handle, const void *pointer,
     VkMemoryHostPointerPropertiesEXT *offer)
{
    const spy_reported *reported = spy_reported_by(device);
    SPY_DEMAND(!reported ||
                   (uintptr_t)pointer % reported->host.minImportedHostPointerAlignment == 0,
               "imported memory that does not start on a page");
    VkResult result = NEXT(vkGetMemoryHostPointerPropertiesEXT)(device, handle, pointer, offer);
    if (result == VK_SUCCESS && spy_faked.memory)
        offer->memoryTypeBits = fake_type_bits(device, offer->memoryTypeBits, UINT32_MAX);
    return result;
}

/* ---- Allocating ----------------------------------------------------------------------------- */

/* Whether the driver of the profile, and the real one, would allocate this much at once. */
static bool is_possible(VkDevice device, const VkMemoryAllocateInfo *real)
{
    const VkPhysicalDeviceMemoryProperties *memory = &DEVICE_NOTES(device)->real;
    const spy_reported *reported = spy_reported_by(device);
    uint32_t heap = memory->memoryTypes[real->memoryTypeIndex].heapIndex;
    return real->allocationSize <= memory->memoryHeaps[heap].size &&
           (!reported || real->allocationSize <= reported->version11.maxMemoryAllocationSize);
}

HOOK(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
     spy_allocator allocator, VkDeviceMemory *memory)
{
    if (!spy_faked.memory)
        return NEXT(vkAllocateMemory)(device, info, allocator, memory);
    uint32_t heap = faked_type(info->memoryTypeIndex).heapIndex;
    uint64_t size = info->allocationSize, room = spy_faked.memory->layout.memoryHeaps[heap].size;
    SPY_DEMAND(size <= room, "asked for more than the whole of heap %u", heap);
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = DEVICE_NOTES(device)->real_types[info->memoryTypeIndex];
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (atomic_fetch_add(&heap_use[heap], size) + size <= room && is_possible(device, &real))
        result = NEXT(vkAllocateMemory)(device, &real, allocator, memory);
    if (result == VK_SUCCESS)
        *MEMORY_NOTES(*memory) = (memory_notes){.size = size, .type = info->memoryTypeIndex};
    else
        heap_use[heap] -= size;
    return result;
}

HOOK(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory, spy_allocator allocator)
{
    if (spy_faked.memory) {
        memory_notes *notes = MEMORY_NOTES(memory);
        heap_use[faked_type(notes->type).heapIndex] -= notes->size;
        free(notes->copy);
        *notes = (memory_notes){0};
    }
    NEXT(vkFreeMemory)(device, memory, allocator);
}

/* ---- Binding -------------------------------------------------------------------------------- */

HOOK(VkResult, vkCreateBuffer, VkDevice device, const VkBufferCreateInfo *info,
     spy_allocator allocator, VkBuffer *buffer)
{
    const spy_reported *reported = spy_reported_by(device);
    uint64_t largest = reported ? reported->maintenance4.maxBufferSize : 0;
    SPY_DEMAND(!largest || info->size <= largest, "created a buffer past maxBufferSize");
    VkResult result = NEXT(vkCreateBuffer)(device, info, allocator, buffer);
    if (result == VK_SUCCESS && spy_faked.memory)
        NEEDS_OF(BUFFER, *buffer)->size =
            info->size + (info->size % PAGE == 0 ? spy_buffer_padding() : 0);
    return result;
}

HOOK(void, vkGetBufferMemoryRequirements, VkDevice device, VkBuffer buffer,
     VkMemoryRequirements *needs)
{
    NEXT(vkGetBufferMemoryRequirements)(device, buffer, needs);
    if (!spy_faked.memory)
        return;
    VkMemoryRequirements *noted = NEEDS_OF(BUFFER, buffer);
    needs->size = needs->size > noted->size ? needs->size : noted->size;
    needs->memoryTypeBits =
        fake_type_bits(device, needs->memoryTypeBits, spy_faked.memory->buffer_types);
    *noted = *needs;
}

HOOK(void, vkGetImageMemoryRequirements, VkDevice device, VkImage image,
     VkMemoryRequirements *needs)
{
    NEXT(vkGetImageMemoryRequirements)(device, image, needs);
    if (!spy_faked.memory)
        return;
    needs->memoryTypeBits =
        fake_type_bits(device, needs->memoryTypeBits, spy_faked.memory->image_types);
    *NEEDS_OF(IMAGE, image) = *needs;
}

static void check_binding(const VkMemoryRequirements *needs, VkDeviceMemory memory, uint64_t offset)
{
    const memory_notes *notes = MEMORY_NOTES(memory);
    SPY_DEMAND(needs->memoryTypeBits >> notes->type & 1, "bound memory of type %u", notes->type);
    SPY_DEMAND(offset + needs->size <= notes->size, "bound too little memory");
}

HOOK(VkResult, vkBindBufferMemory, VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
     VkDeviceSize offset)
{
    if (spy_faked.memory)
        check_binding(NEEDS_OF(BUFFER, buffer), memory, offset);
    return NEXT(vkBindBufferMemory)(device, buffer, memory, offset);
}

HOOK(VkResult, vkBindImageMemory, VkDevice device, VkImage image, VkDeviceMemory memory,
     VkDeviceSize offset)
{
    if (spy_faked.memory)
        check_binding(NEEDS_OF(IMAGE, image), memory, offset);
    return NEXT(vkBindImageMemory)(device, image, memory, offset);
}

/* ---- Mapping -------------------------------------------------------------------------------- */

HOOK(VkResult, vkMapMemory, VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
     VkDeviceSize size, VkMemoryMapFlags flags, void **pointer)
{
    VkResult result = NEXT(vkMapMemory)(device, memory, offset, size, flags, pointer);
    if (result != VK_SUCCESS || !spy_faked.memory)
        return result;
    memory_notes *notes = MEMORY_NOTES(memory);
    VkMemoryPropertyFlags properties = faked_type(notes->type).propertyFlags;
    SPY_DEMAND(properties & VISIBLE, "mapped memory of type %u", notes->type);
    if (!(properties & COHERENT)) {
        notes->real = *pointer;
        *pointer = notes->copy = memset(test_allocate(notes->size), STALE_BYTE, notes->size);
    }
    return result;
}

HOOK(VkResult, vkInvalidateMappedMemoryRanges, VkDevice device, uint32_t count,
     const VkMappedMemoryRange *ranges)
{
    for (uint32_t i = 0; spy_faked.memory && i < count; i++) {
        const memory_notes *notes = MEMORY_NOTES(ranges[i].memory);
        uint64_t start = ranges[i].offset, end = start + ranges[i].size;
        SPY_DEMAND(start % ATOM == 0 && end <= notes->size &&
                       (end % ATOM == 0 || end == notes->size),
                   "invalidated a range that is not whole atoms of its memory");
        if (notes->copy)
            memcpy(notes->copy + start, notes->real + start, end - start);
    }
    return NEXT(vkInvalidateMappedMemoryRanges)(device, count, ranges);
}
