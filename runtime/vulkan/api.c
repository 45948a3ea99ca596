/* Searches Vulkan's lists of names, and turns its results into words. */
#include "runtime/vulkan/api.h"

#include <string.h>

bool vulkan_has_extension(const VkExtensionProperties *offered, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(offered[i].extensionName, name) == 0)
            return true;
    }
    return false;
}

bool vulkan_lists_name(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return false;
}

millrace_status vulkan_check_names(const char *const *names, size_t count, const char *what)
{
    for (size_t i = 0; i < count; i++) {
        if (!names || !names[i])
            return FAIL_INVALID("`%s` has %zu names, but number %zu is NULL", what, count, i);
    }
    return MILLRACE_OK;
}

const char *vulkan_reason(VkResult result)
{
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return "out of host memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return "out of device memory";
    case VK_ERROR_DEVICE_LOST:
        return "the device is lost";
    case VK_ERROR_INITIALIZATION_FAILED:
        return "the driver failed to initialise";
    case VK_ERROR_MEMORY_MAP_FAILED:
        return "the memory cannot be mapped";
    case VK_ERROR_LAYER_NOT_PRESENT:
        return "a Vulkan layer is missing";
    case VK_ERROR_EXTENSION_NOT_PRESENT:
        return "the driver lacks an extension";
    case VK_ERROR_FEATURE_NOT_PRESENT:
        return "the driver lacks a feature";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return "there is no compatible driver";
    case VK_ERROR_TOO_MANY_OBJECTS:
        return "the driver has too many objects";
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_FRAGMENTED_POOL:
    case VK_ERROR_FRAGMENTATION:
        return "out of descriptor memory";
    case VK_ERROR_INVALID_EXTERNAL_HANDLE:
        return "the driver refuses this memory";
    case VK_ERROR_INVALID_SHADER_NV:
        return "the driver finds the shader invalid";
    default:
        return "the driver failed without giving a reason";
    }
}
