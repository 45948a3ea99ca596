/* Detects attached tools: debuggers, profilers and validation layers. */
#include "runtime/vulkan/device.h"

enum {
    MOST_TOOLS = 16 /* a process rarely has more than one or two attached */
};

VkToolPurposeFlags tools_attached(const physical_device *physical)
{
    VkToolPurposeFlags purposes =
        renderdoc_is_attached() ? VK_TOOL_PURPOSE_DEBUG_MARKERS_BIT_EXT : 0;
    PFN_vkGetPhysicalDeviceToolProperties list = physical->offer.version >= VK_API_VERSION_1_3
                                                     ? vkGetPhysicalDeviceToolProperties
                                                     : vkGetPhysicalDeviceToolPropertiesEXT;
    VkPhysicalDeviceToolProperties tools[MOST_TOOLS];
    uint32_t count = MOST_TOOLS;
    for (uint32_t i = 0; i < count; i++)
        tools[i] = (VkPhysicalDeviceToolProperties){
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TOOL_PROPERTIES};
    if (!physical->offer.has[PART_tooling] || !list || list(physical->native, &count, tools) < 0)
        return purposes;
    for (uint32_t i = 0; i < count; i++)
        purposes |= tools[i].purposes;
    return purposes;
}
