/* Checks the application's buffers and images, and tells it of Millrace's in Vulkan's terms. */
#include "runtime/vulkan/application.h"
#include "runtime/vulkan/device.h"

#include <inttypes.h>
#include <string.h>

#define BUFFER(name) .of_buffer = VK_BUFFER_USAGE_##name, .buffer_name = "VK_BUFFER_USAGE_" #name
#define IMAGE(name) .of_image = VK_IMAGE_USAGE_##name, .image_name = "VK_IMAGE_USAGE_" #name

static const struct usage {
    VkFlags of_buffer, of_image;
    const char *buffer_name, *image_name;
} usages[GPU_USE_COUNT] = {
    [GPU_USE_STORAGE] = {BUFFER(STORAGE_BUFFER_BIT), IMAGE(STORAGE_BIT)},
    [GPU_USE_UNIFORM] = {BUFFER(UNIFORM_BUFFER_BIT)},
    [GPU_USE_STORAGE_TEXELS] = {BUFFER(STORAGE_TEXEL_BUFFER_BIT)},
    [GPU_USE_UNIFORM_TEXELS] = {BUFFER(UNIFORM_TEXEL_BUFFER_BIT)},
    [GPU_USE_SAMPLED] = {IMAGE(SAMPLED_BIT)},
    [GPU_USE_GRID] = {BUFFER(INDIRECT_BUFFER_BIT)},
    [GPU_USE_CONDITION] = {BUFFER(CONDITIONAL_RENDERING_BIT_EXT)},
    [GPU_USE_ADDRESS] = {BUFFER(SHADER_DEVICE_ADDRESS_BIT)},
    [GPU_USE_SOURCE] = {BUFFER(TRANSFER_SRC_BIT), IMAGE(TRANSFER_SRC_BIT)},
    [GPU_USE_TARGET] = {BUFFER(TRANSFER_DST_BIT), IMAGE(TRANSFER_DST_BIT)},
};

const char *gpu_use_name(gpu_use use, bool of_image)
{
    return of_image ? usages[use].image_name : usages[use].buffer_name;
}

/* Returns the uses whose flags are among the `missing` ones. */
static unsigned uses_of(VkFlags missing, bool of_image)
{
    unsigned uses = 0;
    for (gpu_use use = 0; use < GPU_USE_COUNT; use++)
        uses |= missing & (of_image ? usages[use].of_image : usages[use].of_buffer) ? 1U << use : 0;
    return uses;
}

static millrace_status check_sharing(const gpu *device, VkSharingMode mode, uint32_t count,
                                     const uint32_t *families, gpu_wrapping *terms)
{
    terms->concurrent = mode == VK_SHARING_MODE_CONCURRENT;
    bool reachable = !terms->concurrent;
    for (uint32_t i = 0; !reachable && families && i < count; i++)
        reachable = families[i] == device->physical->family;
    return reachable ? MILLRACE_OK
                     : FAIL_INVALID("its sharing is concurrent, but not with Millrace's queue "
                                    "family, %u",
                                    device->physical->family);
}

static millrace_status find_size(const millrace_vulkan_buffer_wrap_desc *desc, uint64_t *size)
{
    uint64_t whole = desc->create_info->size;
    if (desc->offset >= whole)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "offset %" PRIu64 " is outside the VkBuffer, which has %" PRIu64 " bytes",
                    desc->offset, whole);
    *size = desc->size == 0 || desc->size == MILLRACE_WHOLE ? whole - desc->offset : desc->size;
    if (*size > whole - desc->offset)
        return FAIL(MILLRACE_ERROR_OUT_OF_RANGE,
                    "%" PRIu64 " bytes at offset %" PRIu64
                    " reach outside the VkBuffer, which has %" PRIu64 " bytes",
                    *size, desc->offset, whole);
    if (desc->offset % MILLRACE_BINDING_ALIGNMENT != 0)
        return FAIL_INVALID("`offset` is %" PRIu64 "; it needs a multiple of %d, so wrap a larger "
                            "range and bind slices of it",
                            desc->offset, MILLRACE_BINDING_ALIGNMENT);
    return MILLRACE_OK;
}

millrace_status gpu_buffer_wrap(gpu *device, const millrace_vulkan_buffer_wrap_desc *desc,
                                gpu_buffer *buffer, uint64_t *size, gpu_wrapping *terms)
{
    const VkBufferCreateInfo *info = desc->create_info;
    if (!desc->buffer || !info)
        return FAIL_INVALID("`%s` is null", desc->buffer ? "create_info" : "buffer");
    if (!(info->usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT))
        return FAIL_INVALID(
            "its usage lacks VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, which kernels need");
    if (info->flags & VK_BUFFER_CREATE_PROTECTED_BIT)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "it is protected");
    TRY(find_size(desc, size));
    TRY(check_sharing(device, info->sharingMode, info->queueFamilyIndexCount,
                      info->pQueueFamilyIndices, terms));
    terms->lacking_uses = uses_of(gpu_buffer_usage(device) & ~info->usage, false);
    *buffer = (gpu_buffer){.native = TO_NATIVE(desc->buffer)};
    if (info->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        buffer->address = device_buffer_address(device, desc->buffer);
    return MILLRACE_OK;
}

static millrace_status find_shape(const VkImageCreateInfo *info, millrace_image_info *shape)
{
    uint32_t format = MILLRACE_FORMAT_NONE + 1;
    while (format < FORMAT_END && native_formats[format] != info->format)
        format++;
    if (format == FORMAT_END)
        return FAIL(
            MILLRACE_ERROR_UNSUPPORTED,
            "its format, VkFormat %d, is no millrace_format; copy or blit it to one that is",
            (int)info->format);
    VkExtent3D extent = info->extent;
    if (info->imageType > VK_IMAGE_TYPE_3D || !extent.width || !extent.height || !extent.depth ||
        !info->arrayLayers)
        return FAIL_INVALID("`create_info` lacks its imageType, its extent or its arrayLayers");
    bool cube = info->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT && info->arrayLayers % 6 == 0;
    *shape = (millrace_image_info){
        .struct_size = sizeof *shape,
        .format = format,
        .dimensions = cube ? MILLRACE_DIMENSIONS_CUBE : MILLRACE_DIMENSIONS_1D + info->imageType,
        .width = extent.width,
        .height = extent.height,
        .depth = extent.depth,
        .layers = info->arrayLayers,
        .size = (uint64_t)formats[format].texel_size * extent.width * extent.height * extent.depth *
                info->arrayLayers,
    };
    return MILLRACE_OK;
}

millrace_status gpu_image_wrap(gpu *device, const millrace_vulkan_image_wrap_desc *desc,
                               gpu_image *image, gpu_wrapping *terms)
{
    const VkImageCreateInfo *info = desc->create_info;
    if (!desc->image || !info)
        return FAIL_INVALID("`%s` is null", desc->image ? "create_info" : "image");
    if (info->tiling != VK_IMAGE_TILING_OPTIMAL)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "its tiling is not VK_IMAGE_TILING_OPTIMAL");
    if (info->samples != VK_SAMPLE_COUNT_1_BIT)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "it has %d samples; Millrace needs one",
                    (int)info->samples);
    if (info->flags & VK_IMAGE_CREATE_PROTECTED_BIT)
        return FAIL(MILLRACE_ERROR_UNSUPPORTED, "it is protected");
    *image = (gpu_image){.native = TO_NATIVE(desc->image), .usage = info->usage};
    TRY(find_shape(info, &image->shape));
    image->kernel_usage = info->usage & image_kernel_usage(device, image->shape.format);
    if (!image->kernel_usage && !(info->usage & IMAGE_TRANSFER_USAGE))
        return FAIL_INVALID("its usage allows neither kernels nor transfers; add a flag such as "
                            "VK_IMAGE_USAGE_STORAGE_BIT or VK_IMAGE_USAGE_SAMPLED_BIT");
    terms->lacking_uses = uses_of(~info->usage, true);
    return check_sharing(device, info->sharingMode, info->queueFamilyIndexCount,
                         info->pQueueFamilyIndices, terms);
}

VkFormat gpu_image_format(const gpu_image *image)
{
    return native_formats[image->shape.format];
}

millrace_vulkan_export_info gpu_describe_export(const gpu *device, const gpu_block *block,
                                                const gpu_image *image)
{
    bool addressed = device->on->features.has[FEATURE_bufferDeviceAddress];
    millrace_vulkan_export_info info = {
        .handle_type = EXPORT_HANDLE,
        .allocation_size = block->size,
        .memory_type_index = block->type,
        .allocate_flags = addressed ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0,
    };
    memcpy(info.device_uuid, device->on->info.uuid, sizeof info.device_uuid);
    memcpy(info.driver_uuid, device->physical->driver_uuid, sizeof info.driver_uuid);
    if (image)
        info.image_info = image_create_info(image);
    return info;
}
