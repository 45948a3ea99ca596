/* Records an image's first layout transition, and copies of texels between images and buffers. */
#include "runtime/vulkan/commands.h"
#include "runtime/vulkan/layer_guard.h"

/* A millrace_region in Vulkan's terms, where z and depth are layers unless the image is 3-D. */
typedef struct image_box {
    VkImageSubresourceLayers layers;
    VkOffset3D offset;
    VkExtent3D extent;
} image_box;

static image_box image_box_of(const gpu_image *image, millrace_region box)
{
    bool is_3d = image->shape.dimensions == MILLRACE_DIMENSIONS_3D;
    return (image_box){{VK_IMAGE_ASPECT_COLOR_BIT, 0, is_3d ? 0 : box.z, is_3d ? 1 : box.depth},
                       {(int32_t)box.x, (int32_t)box.y, is_3d ? (int32_t)box.z : 0},
                       {box.width, box.height, is_3d ? box.depth : 1}};
}

void gpu_image_initialize(gpu_commands *commands, const gpu_image *image)
{
    if (commands->failure != VK_SUCCESS)
        return;
    VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = FROM_NATIVE(VkImage, image->native),
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, image->shape.layers},
    };
    commands->device->vk.vkCmdPipelineBarrier(commands->native, WORK_STAGES, WORK_STAGES, 0, 0,
                                              NULL, 0, NULL, 1, &barrier);
}

void gpu_copy_texels(gpu_commands *commands, const gpu_image *image, millrace_region box,
                     gpu_descriptor buffer, const pitched_layout *in_buffer, bool to_image)
{
    if (commands->failure != VK_SUCCESS)
        return;
    LAYER_GUARD(commands->device);
    const device_functions *vk = &commands->device->vk;
    VkImage native = FROM_NATIVE(VkImage, image->native);
    VkBuffer bytes = FROM_NATIVE(VkBuffer, buffer.buffer);
    uint64_t row_pitch = in_buffer->row_pitch, slice_pitch = in_buffer->slice_pitch;
    /* Vulkan takes a row pitch in texels and a slice pitch in rows, and both are limited. Pitches
     * that one copy cannot express take a copy for each slice, or for each row. */
    bool all_rows = row_pitch <= INT32_MAX;
    bool all_slices = all_rows && slice_pitch % row_pitch == 0 && slice_pitch <= INT32_MAX;
    millrace_region part = box;
    part.height = all_rows ? box.height : 1;
    part.depth = all_slices ? box.depth : 1;
    for (part.z = box.z; part.z < box.z + box.depth; part.z += part.depth) {
        for (part.y = box.y; part.y < box.y + box.height; part.y += part.height) {
            image_box at = image_box_of(image, part);
            VkBufferImageCopy copy = {
                buffer.offset + (part.z - box.z) * slice_pitch + (part.y - box.y) * row_pitch,
                all_rows ? (uint32_t)(row_pitch / formats[image->shape.format].texel_size) : 0,
                all_slices ? (uint32_t)(slice_pitch / row_pitch) : 0,
                at.layers,
                at.offset,
                at.extent};
            if (to_image)
                vk->vkCmdCopyBufferToImage(commands->native, bytes, native, VK_IMAGE_LAYOUT_GENERAL,
                                           1, &copy);
            else
                vk->vkCmdCopyImageToBuffer(commands->native, native, VK_IMAGE_LAYOUT_GENERAL, bytes,
                                           1, &copy);
        }
    }
}

void gpu_copy_image(gpu_commands *commands, const gpu_image *to, millrace_region to_box,
                    const gpu_image *from, millrace_region from_box)
{
    if (commands->failure != VK_SUCCESS)
        return;
    image_box source = image_box_of(from, from_box), target = image_box_of(to, to_box);
    VkImageCopy copy = {source.layers, source.offset, target.layers, target.offset, source.extent};
    LAYER_GUARD(commands->device);
    commands->device->vk.vkCmdCopyImage(commands->native, FROM_NATIVE(VkImage, from->native),
                                        VK_IMAGE_LAYOUT_GENERAL, FROM_NATIVE(VkImage, to->native),
                                        VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
}
