/* Maps each millrace_format to Vulkan's, and asks the driver, once for each, what it can be used
 * for. */
#include "runtime/vulkan/device.h"

enum {
    ASKED = 1 << 15 /* kept beside the GPU_FORMAT_... bits, so that a cached answer is never 0 */
};

const VkFormat native_formats[FORMAT_END] = {
    [MILLRACE_FORMAT_RGBA32F] = VK_FORMAT_R32G32B32A32_SFLOAT,
    [MILLRACE_FORMAT_RGBA16F] = VK_FORMAT_R16G16B16A16_SFLOAT,
    [MILLRACE_FORMAT_R32F] = VK_FORMAT_R32_SFLOAT,
    [MILLRACE_FORMAT_RGBA8] = VK_FORMAT_R8G8B8A8_UNORM,
    [MILLRACE_FORMAT_RGBA8_SNORM] = VK_FORMAT_R8G8B8A8_SNORM,
    [MILLRACE_FORMAT_RG32F] = VK_FORMAT_R32G32_SFLOAT,
    [MILLRACE_FORMAT_RG16F] = VK_FORMAT_R16G16_SFLOAT,
    [MILLRACE_FORMAT_R11F_G11F_B10F] = VK_FORMAT_B10G11R11_UFLOAT_PACK32,
    [MILLRACE_FORMAT_R16F] = VK_FORMAT_R16_SFLOAT,
    [MILLRACE_FORMAT_RGBA16] = VK_FORMAT_R16G16B16A16_UNORM,
    [MILLRACE_FORMAT_RGB10_A2] = VK_FORMAT_A2B10G10R10_UNORM_PACK32,
    [MILLRACE_FORMAT_RG16] = VK_FORMAT_R16G16_UNORM,
    [MILLRACE_FORMAT_RG8] = VK_FORMAT_R8G8_UNORM,
    [MILLRACE_FORMAT_R16] = VK_FORMAT_R16_UNORM,
    [MILLRACE_FORMAT_R8] = VK_FORMAT_R8_UNORM,
    [MILLRACE_FORMAT_RGBA16_SNORM] = VK_FORMAT_R16G16B16A16_SNORM,
    [MILLRACE_FORMAT_RG16_SNORM] = VK_FORMAT_R16G16_SNORM,
    [MILLRACE_FORMAT_RG8_SNORM] = VK_FORMAT_R8G8_SNORM,
    [MILLRACE_FORMAT_R16_SNORM] = VK_FORMAT_R16_SNORM,
    [MILLRACE_FORMAT_R8_SNORM] = VK_FORMAT_R8_SNORM,
    [MILLRACE_FORMAT_RGBA32I] = VK_FORMAT_R32G32B32A32_SINT,
    [MILLRACE_FORMAT_RGBA16I] = VK_FORMAT_R16G16B16A16_SINT,
    [MILLRACE_FORMAT_RGBA8I] = VK_FORMAT_R8G8B8A8_SINT,
    [MILLRACE_FORMAT_R32I] = VK_FORMAT_R32_SINT,
    [MILLRACE_FORMAT_RG32I] = VK_FORMAT_R32G32_SINT,
    [MILLRACE_FORMAT_RG16I] = VK_FORMAT_R16G16_SINT,
    [MILLRACE_FORMAT_RG8I] = VK_FORMAT_R8G8_SINT,
    [MILLRACE_FORMAT_R16I] = VK_FORMAT_R16_SINT,
    [MILLRACE_FORMAT_R8I] = VK_FORMAT_R8_SINT,
    [MILLRACE_FORMAT_RGBA32UI] = VK_FORMAT_R32G32B32A32_UINT,
    [MILLRACE_FORMAT_RGBA16UI] = VK_FORMAT_R16G16B16A16_UINT,
    [MILLRACE_FORMAT_RGBA8UI] = VK_FORMAT_R8G8B8A8_UINT,
    [MILLRACE_FORMAT_R32UI] = VK_FORMAT_R32_UINT,
    [MILLRACE_FORMAT_RGB10_A2UI] = VK_FORMAT_A2B10G10R10_UINT_PACK32,
    [MILLRACE_FORMAT_RG32UI] = VK_FORMAT_R32G32_UINT,
    [MILLRACE_FORMAT_RG16UI] = VK_FORMAT_R16G16_UINT,
    [MILLRACE_FORMAT_RG8UI] = VK_FORMAT_R8G8_UINT,
    [MILLRACE_FORMAT_R16UI] = VK_FORMAT_R16_UINT,
    [MILLRACE_FORMAT_R8UI] = VK_FORMAT_R8_UINT,
    [MILLRACE_FORMAT_RGBA8_SRGB] = VK_FORMAT_R8G8B8A8_SRGB,
};

static unsigned ask(const gpu *device, uint32_t format)
{
    const VkFormatFeatureFlags2 read = VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT,
                                write = VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT;
    VkFormatProperties3 wide = {.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3};
    VkFormatProperties2 offer = {
        .sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2,
        .pNext = device->on->features.has[FEATURE_formatFeatureFlags2] ? &wide : NULL};
    device->physical->instance->vk.vkGetPhysicalDeviceFormatProperties2(
        device->physical->native, native_formats[format], &offer);
    VkFormatFeatureFlags image = offer.formatProperties.optimalTilingFeatures,
                         texels = offer.formatProperties.bufferFeatures;
    unsigned uses = ASKED;
    uses |= image & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT ? GPU_FORMAT_STORAGE : 0;
    uses |= image & VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT ? GPU_FORMAT_SAMPLED : 0;
    uses |= image & VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT ? GPU_FORMAT_LINEAR : 0;
    uses |= texels & VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT ? GPU_FORMAT_STORAGE_TEXELS : 0;
    uses |= texels & VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT ? GPU_FORMAT_UNIFORM_TEXELS : 0;
    uses |= wide.optimalTilingFeatures & read ? GPU_FORMAT_UNDECLARED_READ : 0;
    uses |= wide.optimalTilingFeatures & write ? GPU_FORMAT_UNDECLARED_WRITE : 0;
    uses |= wide.bufferFeatures & read ? GPU_FORMAT_UNDECLARED_TEXEL_READ : 0;
    uses |= wide.bufferFeatures & write ? GPU_FORMAT_UNDECLARED_TEXEL_WRITE : 0;
    /* Few devices can do more than sample sRGB, and a program that works on one device should work
     * on all. */
    if (format == MILLRACE_FORMAT_RGBA8_SRGB)
        uses &= ASKED | GPU_FORMAT_SAMPLED | GPU_FORMAT_LINEAR;
    return uses;
}

unsigned gpu_format_uses(gpu *device, uint32_t format)
{
    unsigned uses = atomic_load_explicit(&device->format_uses[format], memory_order_relaxed);
    if (!uses) {
        uses = ask(device, format);
        atomic_store_explicit(&device->format_uses[format], uses, memory_order_relaxed);
    }
    return uses & ~ASKED;
}

gpu_texel_limits gpu_texel_buffer_limits(const gpu *device)
{
    const VkPhysicalDeviceLimits *limits = &device->physical->properties.limits;
    return (gpu_texel_limits){limits->maxTexelBufferElements,
                              (uint32_t)limits->minTexelBufferOffsetAlignment};
}
