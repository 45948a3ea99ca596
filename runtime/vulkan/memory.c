/* Blocks and buffers. All buffers have the same usage, so Vulkan promises them all the same
 * alignment and memory types, and one probe at the start answers for every later one. */
#include "runtime/vulkan/device.h"

#include <inttypes.h>

static bool has_addresses(const gpu *device)
{
    return device->on->features.has[FEATURE_bufferDeviceAddress];
}

static millrace_status create_unbound(gpu *device, uint64_t size, VkBuffer *buffer,
                                      VkMemoryRequirements *needs)
{
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
                 VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    if (has_addresses(device))
        info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    TRY(vulkan_check(device->vk.vkCreateBuffer(device->native, &info, NULL, buffer),
                     "create a buffer"));
    device->vk.vkGetBufferMemoryRequirements(device->native, *buffer, needs);
    return MILLRACE_OK;
}

millrace_status memory_prepare(gpu *device)
{
    VkBuffer probe;
    VkMemoryRequirements needs;
    TRY(create_unbound(device, MILLRACE_BINDING_ALIGNMENT, &probe, &needs));
    device->vk.vkDestroyBuffer(device->native, probe, NULL);

    /* Vulkan caps the binding alignments and the non-coherent atom at 256. */
    device->alignment = larger_of(MILLRACE_BINDING_ALIGNMENT, needs.alignment);
    bool discrete = device->on->info.kind == MILLRACE_ADAPTER_DISCRETE;
    for (gpu_memory_kind kind = 0; kind < GPU_MEMORY_KIND_COUNT; kind++) {
        device->memory[kind] =
            choose_memory(&device->physical->memory, needs.memoryTypeBits, discrete, kind);
        if (device->memory[kind].count == 0)
            return FAIL(MILLRACE_ERROR_NO_DEVICE,
                        "\"%s\" has no coherent host memory for buffers, which Vulkan requires; "
                        "update its driver",
                        device->on->info.name);
    }
    return MILLRACE_OK;
}

uint64_t gpu_memory_alignment(const gpu *device)
{
    return device->alignment;
}

static VkResult allocate_type(gpu *device, uint32_t type, bool map, uint64_t size, gpu_block *block)
{
    const physical_device *physical = device->physical;
    const VkMemoryType *properties = &physical->memory.memoryTypes[type];
    if (size > physical->max_allocation ||
        size > physical->memory.memoryHeaps[properties->heapIndex].size)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;

    VkMemoryAllocateFlagsInfo addressed = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    };
    VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = has_addresses(device) ? &addressed : NULL,
        .allocationSize = size,
        .memoryTypeIndex = type,
    };
    VkDeviceMemory memory;
    VkResult result = device->vk.vkAllocateMemory(device->native, &info, NULL, &memory);
    if (result != VK_SUCCESS)
        return result;
    void *mapped = NULL;
    if (map)
        result = device->vk.vkMapMemory(device->native, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    if (result != VK_SUCCESS) {
        device->vk.vkFreeMemory(device->native, memory, NULL);
        return result;
    }
    *block = (gpu_block){
        .native = TO_NATIVE(memory),
        .mapped = mapped,
        .size = size,
        .coherent = properties->propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    };
    return VK_SUCCESS;
}

millrace_status gpu_block_allocate(gpu *device, gpu_memory_kind kind, uint64_t size,
                                   gpu_block *block)
{
    const memory_choice *choice = &device->memory[kind];
    bool map = kind != GPU_MEMORY_DEVICE;
    VkResult result = VK_ERROR_TOO_MANY_OBJECTS;
    *block = (gpu_block){0};
    /* A driver need not refuse allocations past its limit; it may misbehave instead. */
    if (atomic_fetch_add(&device->allocation_count, 1) <
        device->physical->properties.limits.maxMemoryAllocationCount) {
        for (uint32_t i = 0; i < choice->count && result != VK_ERROR_DEVICE_LOST; i++) {
            result = allocate_type(device, choice->types[i], map, size, block);
            if (result == VK_SUCCESS)
                return MILLRACE_OK;
        }
    }
    atomic_fetch_sub(&device->allocation_count, 1);
    return FAIL(vulkan_status(result, MILLRACE_ERROR_OUT_OF_MEMORY),
                "cannot allocate %" PRIu64 " bytes of %s memory: %s", size,
                map ? "mapped" : "device", vulkan_reason(result));
}

void gpu_block_free(gpu *device, gpu_block *block)
{
    if (!block || !block->native)
        return;
    device->vk.vkFreeMemory(device->native, FROM_NATIVE(VkDeviceMemory, block->native), NULL);
    atomic_fetch_sub(&device->allocation_count, 1);
    *block = (gpu_block){0};
}

millrace_status gpu_block_invalidate(gpu *device, const gpu_block *block, uint64_t offset,
                                     uint64_t size)
{
    if (block->coherent || size == 0)
        return MILLRACE_OK;
    uint64_t mask = device->alignment - 1;
    uint64_t start = offset & ~mask, end = smaller_of((offset + size + mask) & ~mask, block->size);
    VkMappedMemoryRange range = {
        .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
        .memory = FROM_NATIVE(VkDeviceMemory, block->native),
        .offset = start,
        .size = end - start,
    };
    return vulkan_check(device->vk.vkInvalidateMappedMemoryRanges(device->native, 1, &range),
                        "make the device's writes visible");
}

millrace_status gpu_buffer_create(gpu *device, const gpu_block *block, uint64_t offset,
                                  uint64_t size, gpu_buffer *buffer)
{
    VkBuffer native;
    VkMemoryRequirements needs;
    *buffer = (gpu_buffer){0};
    TRY(create_unbound(device, size, &native, &needs));
    /* Before maintenance4, nothing keeps a driver from wanting more bytes than the buffer has. */
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if (offset + needs.size <= block->size)
        result = device->vk.vkBindBufferMemory(device->native, native,
                                               FROM_NATIVE(VkDeviceMemory, block->native), offset);
    if (result != VK_SUCCESS) {
        device->vk.vkDestroyBuffer(device->native, native, NULL);
        return vulkan_check(result, "give a buffer its memory");
    }
    buffer->native = TO_NATIVE(native);
    if (has_addresses(device)) {
        VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = native};
        buffer->address = device->vk.vkGetBufferDeviceAddress(device->native, &info);
    }
    return MILLRACE_OK;
}

void gpu_buffer_destroy(gpu *device, gpu_buffer *buffer)
{
    if (!buffer || !buffer->native)
        return;
    device->vk.vkDestroyBuffer(device->native, FROM_NATIVE(VkBuffer, buffer->native), NULL);
    *buffer = (gpu_buffer){0};
}
