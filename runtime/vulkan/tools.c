/* Detects attached tools, and decides what they are told of objects and commands. */
#include "runtime/vulkan/device.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TOOLS = 16, /* a process rarely has more than one or two attached */
    /* The last part of the validation layer's version, which goes on counting from 1.3 to 1.4. */
    FIRST_THREAD_SAFE_LAYER = 275
};

static void note_layer(physical_device *physical, unsigned long version)
{
    physical->has_old_layer = version < FIRST_THREAD_SAFE_LAYER;
    physical->has_new_layer = !physical->has_old_layer;
}

/* Returns whether a listed tool shows labels, and notes a validation layer among them. */
static bool inspect_tools(physical_device *physical, PFN_vkGetPhysicalDeviceToolProperties list)
{
    VkPhysicalDeviceToolProperties tools[MOST_TOOLS];
    uint32_t count = MOST_TOOLS;
    for (uint32_t i = 0; i < count; i++)
        tools[i] = (VkPhysicalDeviceToolProperties){
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TOOL_PROPERTIES};
    if (!physical->offer.has[PART_tooling] || !list || list(physical->native, &count, tools) < 0)
        return false;
    bool wants_labels = false;
    for (const VkPhysicalDeviceToolProperties *tool = tools; tool < tools + count; tool++) {
        if (tool->purposes & VK_TOOL_PURPOSE_DEBUG_MARKERS_BIT_EXT)
            wants_labels = true;
        if (strcmp(tool->layer, VALIDATION_LAYER_NAME) == 0)
            note_layer(physical, strtoul(tool->version, NULL, 10));
    }
    return wants_labels;
}

void tools_detect(physical_device *physical)
{
    const vulkan_instance *instance = physical->instance;
    bool wants_labels = renderdoc_is_attached();
    if (instance->layer_version) {
        note_layer(physical, VK_API_VERSION_PATCH(instance->layer_version));
    } else {
        /* Someone else may have loaded an old layer, which only the EXT function lists. */
        wants_labels |= inspect_tools(physical, instance->vk.vkGetPhysicalDeviceToolPropertiesEXT);
        if (physical->offer.version >= VK_API_VERSION_1_3)
            wants_labels |= inspect_tools(physical, instance->vk.vkGetPhysicalDeviceToolProperties);
    }
    physical->names_objects = instance->labelling || (instance->can_label && wants_labels);
    /* An old layer erases from its table of command labels without a lock, even on a thread of its
     * own. That does no harm as long as the table is empty. */
    physical->labels_commands = physical->names_objects && !physical->has_old_layer;
}
