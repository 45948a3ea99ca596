/* Lets exportable streams exist on any driver, so that the host can play the other API. */
#include "tests/support/spy_hook.h"

#include <fcntl.h>

#define SPY_LAYER SPY_LAYER_QUEUES
#define EXTENSION VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME

static bool faking;

void spy_fake_exportable_timelines(void)
{
    faking = true;
}

HOOK(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice adapter, const char *layer,
     uint32_t *count, VkExtensionProperties *extensions)
{
    uint32_t room = extensions ? *count : UINT32_MAX;
    VkResult result = NEXT(vkEnumerateDeviceExtensionProperties)(adapter, layer, count, extensions);
    if (!faking || result != VK_SUCCESS || *count == room)
        return result;
    if (extensions)
        extensions[*count] = (VkExtensionProperties){EXTENSION, 1};
    ++*count;
    return result;
}

HOOK(void, vkGetPhysicalDeviceExternalSemaphoreProperties, VkPhysicalDevice adapter,
     const VkPhysicalDeviceExternalSemaphoreInfo *info, VkExternalSemaphoreProperties *offer)
{
    NEXT(vkGetPhysicalDeviceExternalSemaphoreProperties)(adapter, info, offer);
    if (faking)
        offer->externalSemaphoreFeatures |= VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    if (!faking)
        return NEXT(vkCreateDevice)(adapter, info, allocator, device);
    const char *names[info->enabledExtensionCount + 1];
    VkDeviceCreateInfo real = *info;
    real.ppEnabledExtensionNames = names;
    real.enabledExtensionCount = 0;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (strcmp(info->ppEnabledExtensionNames[i], EXTENSION) != 0)
            names[real.enabledExtensionCount++] = info->ppEnabledExtensionNames[i];
    }
    return NEXT(vkCreateDevice)(adapter, &real, allocator, device);
}

HOOK(VkResult, vkCreateSemaphore, VkDevice device, const VkSemaphoreCreateInfo *info,
     spy_allocator allocator, VkSemaphore *semaphore)
{
    VkSemaphoreTypeCreateInfo *type =
        spy_find_in_chain(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    if (faking && type)
        type->pNext = NULL;
    return NEXT(vkCreateSemaphore)(device, info, allocator, semaphore);
}

bool spy_supplies(const char *name)
{
    return faking && strcmp(name, "vkGetSemaphoreFdKHR") == 0;
}

HOOK(VkResult, vkGetSemaphoreFdKHR, VkDevice device, const VkSemaphoreGetFdInfoKHR *info, int *fd)
{
    if (!faking)
        return NEXT(vkGetSemaphoreFdKHR)(device, info, fd);
    *fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? VK_ERROR_TOO_MANY_OBJECTS : VK_SUCCESS;
}
