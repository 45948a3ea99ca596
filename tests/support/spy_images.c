/* Records what touches an image as a run of its texels, from the first to the last, in a memory of
 * its own. */
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_RECORD

typedef struct image_notes {
    uint64_t number;
    VkExtent3D extent;
    uint32_t texel_size;
} image_notes;

#define NOTES(type, TYPE, handle) ((type *)spy_notes(VK_OBJECT_TYPE_##TYPE, handle, sizeof(type)))

static uint32_t texel_size_of(VkFormat format)
{
    if (format != VK_FORMAT_R32_UINT && format != VK_FORMAT_R8G8B8A8_UNORM)
        ck_abort_msg("the spy records only r32ui and rgba8 images");
    return 4;
}

HOOK(VkResult, vkCreateImage, VkDevice device, const VkImageCreateInfo *info,
     spy_allocator allocator, VkImage *image)
{
    VkResult result = NEXT(vkCreateImage)(device, info, allocator, image);
    if (result == VK_SUCCESS && spy_is_recording())
        *NOTES(image_notes, IMAGE, *image) =
            (image_notes){spy_new_number(), info->extent, texel_size_of(info->format)};
    return result;
}

spy_access spy_whole_image(VkImage image)
{
    return (spy_access){.memory = NOTES(image_notes, IMAGE, image)->number, .end = UINT64_MAX};
}

HOOK(VkResult, vkCreateImageView, VkDevice device, const VkImageViewCreateInfo *info,
     spy_allocator allocator, VkImageView *view)
{
    VkResult result = NEXT(vkCreateImageView)(device, info, allocator, view);
    if (result == VK_SUCCESS && spy_is_recording())
        *NOTES(spy_access, IMAGE_VIEW, *view) = spy_whole_image(info->image);
    return result;
}

HOOK(VkResult, vkCreateBufferView, VkDevice device, const VkBufferViewCreateInfo *info,
     spy_allocator allocator, VkBufferView *view)
{
    VkResult result = NEXT(vkCreateBufferView)(device, info, allocator, view);
    if (result == VK_SUCCESS && spy_is_recording())
        *NOTES(spy_access, BUFFER_VIEW, *view) = spy_bytes(info->buffer, info->offset, info->range);
    return result;
}

spy_access spy_descriptor_access(VkDescriptorType type, const void *descriptor)
{
    const VkDescriptorBufferInfo *range = descriptor;
    switch (type) {
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
        return spy_bytes(range->buffer, range->offset, range->range);
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
        return *NOTES(spy_access, BUFFER_VIEW, *(const VkBufferView *)descriptor);
    case VK_DESCRIPTOR_TYPE_SAMPLER:
        return (spy_access){0};
    default:
        return *NOTES(spy_access, IMAGE_VIEW,
                      ((const VkDescriptorImageInfo *)descriptor)->imageView);
    }
}

static spy_access texels_of(VkImage image, VkImageSubresourceLayers layers, VkOffset3D at,
                            VkExtent3D size)
{
    const image_notes *notes = NOTES(image_notes, IMAGE, image);
    uint64_t row = notes->extent.width, slice = row * notes->extent.height;
    uint64_t first = (layers.baseArrayLayer + at.z) * slice + at.y * row + at.x;
    uint64_t count =
        (layers.layerCount * size.depth - 1) * slice + (size.height - 1) * row + size.width;
    return (spy_access){.memory = notes->number, .begin = first, .end = first + count};
}

static void note_copy(VkCommandBuffer commands, spy_access to, spy_access from)
{
    spy_command *command = spy_add_command(commands, SPY_COPY);
    to.writes = true;
    command->accesses[command->access_count++] = from;
    command->accesses[command->access_count++] = to;
}

static void note_buffer_copy(VkCommandBuffer commands, VkImage image, VkBuffer buffer,
                             const VkBufferImageCopy *copy, bool to_image)
{
    VkExtent3D size = copy->imageExtent;
    uint64_t row = copy->bufferRowLength ? copy->bufferRowLength : size.width;
    uint64_t slice = row * (copy->bufferImageHeight ? copy->bufferImageHeight : size.height);
    uint64_t count = (copy->imageSubresource.layerCount * size.depth - 1) * slice +
                     (size.height - 1) * row + size.width;
    spy_access bytes =
        spy_bytes(buffer, copy->bufferOffset, count * NOTES(image_notes, IMAGE, image)->texel_size);
    spy_access texels = texels_of(image, copy->imageSubresource, copy->imageOffset, size);
    note_copy(commands, to_image ? texels : bytes, to_image ? bytes : texels);
}

HOOK(void, vkCmdCopyBufferToImage, VkCommandBuffer commands, VkBuffer from, VkImage to,
     VkImageLayout layout, uint32_t count, const VkBufferImageCopy *copies)
{
    for (uint32_t i = 0; spy_is_recording() && i < count; i++)
        note_buffer_copy(commands, to, from, &copies[i], true);
    NEXT(vkCmdCopyBufferToImage)(commands, from, to, layout, count, copies);
}

HOOK(void, vkCmdCopyImageToBuffer, VkCommandBuffer commands, VkImage from, VkImageLayout layout,
     VkBuffer to, uint32_t count, const VkBufferImageCopy *copies)
{
    for (uint32_t i = 0; spy_is_recording() && i < count; i++)
        note_buffer_copy(commands, from, to, &copies[i], false);
    NEXT(vkCmdCopyImageToBuffer)(commands, from, layout, to, count, copies);
}

HOOK(void, vkCmdCopyImage, VkCommandBuffer commands, VkImage from, VkImageLayout from_layout,
     VkImage to, VkImageLayout to_layout, uint32_t count, const VkImageCopy *copies)
{
    for (const VkImageCopy *copy = copies; spy_is_recording() && copy < copies + count; copy++)
        note_copy(commands, texels_of(to, copy->dstSubresource, copy->dstOffset, copy->extent),
                  texels_of(from, copy->srcSubresource, copy->srcOffset, copy->extent));
    NEXT(vkCmdCopyImage)(commands, from, from_layout, to, to_layout, count, copies);
}
