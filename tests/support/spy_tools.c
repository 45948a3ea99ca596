/* Poses as a debugger that listens for names and labels, and as a driver with VK_EXT_device_fault.
 */
#include "tests/support/spy_tools.h"

#include "tests/support/spy_hook.h"

#include <stdio.h>

#define SPY_LAYER SPY_LAYER_QUEUES

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `labels` */
static char labels[8192];
static VkToolPurposeFlags tool_purposes;
static unsigned layer_version;
static bool fakes_faults, faults_turned_on;

void spy_fake_tool(VkToolPurposeFlags purposes)
{
    tool_purposes = purposes;
}

void spy_fake_foreign_layer(unsigned version)
{
    layer_version = version;
}

const char *spy_labels(void)
{
    return labels;
}

static void note(const char *before, const char *name, const char *after)
{
    pthread_mutex_lock(&lock);
    text_append(labels, sizeof labels, "%s%s%s", before, name, after);
    pthread_mutex_unlock(&lock);
}

static VkResult list_tool(const VkPhysicalDeviceToolProperties *tool, uint32_t *count,
                          VkPhysicalDeviceToolProperties *tools)
{
    return spy_give_list(tool, 1, sizeof *tool, count, tools);
}

HOOK(VkResult, vkGetPhysicalDeviceToolProperties, VkPhysicalDevice adapter, uint32_t *count,
     VkPhysicalDeviceToolProperties *tools)
{
    if (!tool_purposes)
        return NEXT(vkGetPhysicalDeviceToolProperties)(adapter, count, tools);
    return list_tool(&(VkPhysicalDeviceToolProperties){.purposes = tool_purposes}, count, tools);
}

HOOK(VkResult, vkGetPhysicalDeviceToolPropertiesEXT, VkPhysicalDevice adapter, uint32_t *count,
     VkPhysicalDeviceToolProperties *tools)
{
    VkPhysicalDeviceToolProperties tool = {.purposes = tool_purposes};
    if (layer_version) {
        tool.purposes = VK_TOOL_PURPOSE_VALIDATION_BIT | VK_TOOL_PURPOSE_DEBUG_MARKERS_BIT_EXT;
        snprintf(tool.version, sizeof tool.version, "%u", layer_version);
        snprintf(tool.layer, sizeof tool.layer, "VK_LAYER_KHRONOS_validation");
    }
    return tool.purposes ? list_tool(&tool, count, tools)
                         : NEXT(vkGetPhysicalDeviceToolPropertiesEXT)(adapter, count, tools);
}

HOOK(VkResult, vkSetDebugUtilsObjectNameEXT, VkDevice device,
     const VkDebugUtilsObjectNameInfoEXT *info)
{
    note("<", info->pObjectName, ">");
    return NEXT(vkSetDebugUtilsObjectNameEXT)(device, info);
}

HOOK(void, vkCmdBeginDebugUtilsLabelEXT, VkCommandBuffer buffer, const VkDebugUtilsLabelEXT *label)
{
    note("[", label->pLabelName, "");
    NEXT(vkCmdBeginDebugUtilsLabelEXT)(buffer, label);
}

HOOK(void, vkCmdEndDebugUtilsLabelEXT, VkCommandBuffer buffer)
{
    note("", "", "]");
    NEXT(vkCmdEndDebugUtilsLabelEXT)(buffer);
}

/* ---- Device faults -------------------------------------------------------------------------- */

void spy_fake_device_fault(void)
{
    fakes_faults = true;
}

HOOK(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice adapter, const char *layer,
     uint32_t *count, VkExtensionProperties *extensions)
{
    uint32_t room = extensions ? *count : 0;
    VkResult result = NEXT(vkEnumerateDeviceExtensionProperties)(adapter, layer, count, extensions);
    if (fakes_faults && !extensions)
        ++*count;
    else if (fakes_faults && *count < room)
        extensions[(*count)++] = (VkExtensionProperties){VK_EXT_DEVICE_FAULT_EXTENSION_NAME, 1};
    return result;
}

HOOK(void, vkGetPhysicalDeviceFeatures2, VkPhysicalDevice adapter,
     VkPhysicalDeviceFeatures2 *features)
{
    NEXT(vkGetPhysicalDeviceFeatures2)(adapter, features);
    VkPhysicalDeviceFaultFeaturesEXT *fault =
        spy_find_in_chain(features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FAULT_FEATURES_EXT);
    if (fakes_faults && fault)
        fault->deviceFault = VK_TRUE;
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    if (!fakes_faults)
        return NEXT(vkCreateDevice)(adapter, info, allocator, device);
    const char *names[64];
    VkDeviceCreateInfo plain = *info;
    plain.ppEnabledExtensionNames = names;
    plain.enabledExtensionCount = 0;
    for (uint32_t i = 0; i < info->enabledExtensionCount && i < COUNT_OF(names); i++) {
        if (strcmp(info->ppEnabledExtensionNames[i], VK_EXT_DEVICE_FAULT_EXTENSION_NAME) != 0)
            names[plain.enabledExtensionCount++] = info->ppEnabledExtensionNames[i];
    }
    for (VkBaseOutStructure *link = (VkBaseOutStructure *)&plain; link; link = link->pNext) {
        if (!link->pNext ||
            link->pNext->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FAULT_FEATURES_EXT)
            continue;
        faults_turned_on = ((VkPhysicalDeviceFaultFeaturesEXT *)link->pNext)->deviceFault &&
                           plain.enabledExtensionCount < info->enabledExtensionCount;
        link->pNext = link->pNext->pNext;
    }
    return NEXT(vkCreateDevice)(adapter, &plain, allocator, device);
}

/* The real device is never lost, so the question must not reach a driver that could answer it. */
static VkResult tell_fault(VkDevice device, VkDeviceFaultCountsEXT *counts,
                           VkDeviceFaultInfoEXT *info)
{
    (void)device;
    ck_assert(faults_turned_on == fakes_faults);
    counts->addressInfoCount = counts->vendorInfoCount = fakes_faults;
    if (!fakes_faults || !info)
        return VK_SUCCESS;
    snprintf(info->description, sizeof info->description, "page fault");
    info->pAddressInfos[0] = (VkDeviceFaultAddressInfoEXT){
        VK_DEVICE_FAULT_ADDRESS_TYPE_WRITE_INVALID_EXT, 0x7654321, 0x1000};
    info->pVendorInfos[0] = (VkDeviceFaultVendorInfoEXT){"unit 3", 0x1f, 0xabc};
    return VK_SUCCESS;
}

HOOK(PFN_vkVoidFunction, vkGetDeviceProcAddr, VkDevice device, const char *name)
{
    return strcmp(name, "vkGetDeviceFaultInfoEXT") == 0 ? (PFN_vkVoidFunction)tell_fault
                                                        : NEXT(vkGetDeviceProcAddr)(device, name);
}
