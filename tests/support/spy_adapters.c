/* Fakes the list of adapters. A fake's handle is the address of its description, and every call on
 * it goes to the first real adapter. */
#include "tests/support/spy_hook.h"
#include "tests/support/spy_profile.h"

#include <stdio.h>

#define SPY_LAYER SPY_LAYER_ADAPTERS

enum {
    MOST_EXTENSIONS = 512
};

static const char portability_subset[] = "VK_KHR_portability_subset";
static const char pci_bus_info[] = "VK_EXT_pci_bus_info";

static const spy_adapter *fakes;
static uint32_t fake_count;
static VkPhysicalDevice first_real;
static bool portability_wanted;
static const uint8_t *pci_buses;

void spy_fake_adapters(const spy_adapter *adapters, uint32_t count)
{
    fakes = adapters;
    fake_count = count;
    unsetenv("MILLRACE_DEVICE");
}

void spy_fake_pci_buses(const uint8_t *buses)
{
    pci_buses = buses;
}

static VkPhysicalDevice real(VkPhysicalDevice adapter)
{
    return fakes ? first_real : adapter;
}

static const spy_adapter *fake(VkPhysicalDevice adapter)
{
    return (const spy_adapter *)adapter;
}

static bool is_portability_driver(VkPhysicalDevice adapter)
{
    return fakes ? fake(adapter)->portability : spy_faked.portability;
}

VkResult spy_give_list(const void *all, uint32_t total, size_t item_size, uint32_t *count,
                       void *items)
{
    if (!items || *count > total)
        *count = total;
    if (items)
        memcpy(items, all, *count * item_size);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

HOOK(VkResult, vkCreateInstance, const VkInstanceCreateInfo *info, spy_allocator allocator,
     VkInstance *instance)
{
    portability_wanted = info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    return NEXT(vkCreateInstance)(info, allocator, instance);
}

HOOK(VkResult, vkEnumeratePhysicalDevices, VkInstance instance, uint32_t *count,
     VkPhysicalDevice *adapters)
{
    if (!fakes)
        return NEXT(vkEnumeratePhysicalDevices)(instance, count, adapters);

    VkPhysicalDevice listed[16];
    uint32_t total = COUNT_OF(listed);
    ck_assert_int_ge(NEXT(vkEnumeratePhysicalDevices)(instance, &total, listed), VK_SUCCESS);
    first_real = listed[0];
    total = 0;
    for (uint32_t i = 0; i < fake_count && total < COUNT_OF(listed); i++) {
        if (!fakes[i].portability || portability_wanted)
            listed[total++] = (VkPhysicalDevice)&fakes[i];
    }
    return spy_give_list(listed, total, sizeof *listed, count, adapters);
}

static uint32_t faked_vendor;
static VkDriverId faked_driver_id;

void spy_fake_driver_id(VkDriverId driver_id)
{
    faked_driver_id = driver_id;
}

void spy_fake_vendor(uint32_t vendor_id)
{
    faked_vendor = vendor_id;
}

static void disguise(const spy_adapter *as, VkPhysicalDeviceProperties *properties)
{
    snprintf(properties->deviceName, sizeof properties->deviceName, "%s", as->name);
    properties->deviceType = as->type;
    if (faked_vendor)
        properties->vendorID = faked_vendor;
    if (as->api_version)
        properties->apiVersion = as->api_version;
}

HOOK(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice adapter,
     VkPhysicalDeviceProperties *properties)
{
    NEXT(vkGetPhysicalDeviceProperties)(real(adapter), properties);
    if (fakes)
        disguise(fake(adapter), properties);
}

HOOK(void, vkGetPhysicalDeviceProperties2, VkPhysicalDevice adapter,
     VkPhysicalDeviceProperties2 *properties)
{
    NEXT(vkGetPhysicalDeviceProperties2)(real(adapter), properties);
    if (!fakes)
        return;
    disguise(fake(adapter), &properties->properties);

    VkPhysicalDevicePCIBusInfoPropertiesEXT *pci = spy_find_in_chain(
        properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
    if (pci && pci_buses)
        pci->pciBus = pci_buses[fake(adapter) - fakes];

    /* The UUID and the driver's name each stand in two structs; the library may ask for either. */
    VkPhysicalDeviceVulkan11Properties *core11 =
        spy_find_in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    VkPhysicalDeviceIDProperties *id =
        spy_find_in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    VkPhysicalDeviceVulkan12Properties *core12 =
        spy_find_in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    VkPhysicalDeviceDriverProperties *driver =
        spy_find_in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    if (core11 || id)
        memset(core11 ? core11->deviceUUID : id->deviceUUID, fake(adapter)->uuid, VK_UUID_SIZE);
    if (core12 || driver)
        snprintf(core12 ? core12->driverName : driver->driverName, VK_MAX_DRIVER_NAME_SIZE, "%s",
                 fake(adapter)->driver);
    if ((core12 || driver) && faked_driver_id)
        *(core12 ? &core12->driverID : &driver->driverID) = faked_driver_id;
}

#define FORWARD(name, Type)                                 \
    HOOK(void, name, VkPhysicalDevice adapter, Type answer) \
    {                                                       \
        NEXT(name)(real(adapter), answer);                  \
    }

FORWARD(vkGetPhysicalDeviceFeatures, VkPhysicalDeviceFeatures *)
FORWARD(vkGetPhysicalDeviceFeatures2, VkPhysicalDeviceFeatures2 *)
FORWARD(vkGetPhysicalDeviceMemoryProperties, VkPhysicalDeviceMemoryProperties *)
FORWARD(vkGetPhysicalDeviceMemoryProperties2, VkPhysicalDeviceMemoryProperties2 *)

HOOK(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice adapter, uint32_t *count,
     VkQueueFamilyProperties *families)
{
    NEXT(vkGetPhysicalDeviceQueueFamilyProperties)(real(adapter), count, families);
}

#define FORWARD_TOOLS(name)                                         \
    HOOK(VkResult, name, VkPhysicalDevice adapter, uint32_t *count, \
         VkPhysicalDeviceToolProperties *tools)                     \
    {                                                               \
        return NEXT(name)(real(adapter), count, tools);             \
    }

FORWARD_TOOLS(vkGetPhysicalDeviceToolProperties)
FORWARD_TOOLS(vkGetPhysicalDeviceToolPropertiesEXT)

HOOK(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice adapter, const char *layer,
     uint32_t *count, VkExtensionProperties *extensions)
{
    if (!fakes && !is_portability_driver(adapter))
        return NEXT(vkEnumerateDeviceExtensionProperties)(adapter, layer, count, extensions);

    static VkExtensionProperties all[MOST_EXTENSIONS + 2];
    uint32_t real_count = MOST_EXTENSIONS;
    uint32_t total = 0;
    NEXT(vkEnumerateDeviceExtensionProperties)(real(adapter), layer, &real_count, all);
    /* Cooperative matrices come with queries of their own, which would get the fake handle. */
    for (uint32_t i = 0; i < real_count; i++) {
        if (!strstr(all[i].extensionName, "cooperative") &&
            strcmp(all[i].extensionName, pci_bus_info) != 0)
            all[total++] = all[i];
    }
    if (pci_buses)
        memcpy(all[total++].extensionName, pci_bus_info, sizeof pci_bus_info);
    if (is_portability_driver(adapter))
        memcpy(all[total++].extensionName, portability_subset, sizeof portability_subset);
    return spy_give_list(all, total, sizeof *all, count, extensions);
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    if (!is_portability_driver(adapter))
        return NEXT(vkCreateDevice)(real(adapter), info, allocator, device);

    const char *names[MOST_EXTENSIONS];
    VkDeviceCreateInfo plain = *info;
    plain.ppEnabledExtensionNames = names;
    plain.enabledExtensionCount = 0;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (strcmp(info->ppEnabledExtensionNames[i], portability_subset) != 0)
            names[plain.enabledExtensionCount++] = info->ppEnabledExtensionNames[i];
    }
    if (plain.enabledExtensionCount == info->enabledExtensionCount)
        ck_abort_msg("a device that offers %s must be opened with it", portability_subset);
    return NEXT(vkCreateDevice)(real(adapter), &plain, allocator, device);
}

static VkFormat faked_format;
static VkFormatFeatureFlags2 lacked_by_images, lacked_by_buffers;

void spy_fake_format_lacks(VkFormat format, VkFormatFeatureFlags2 in_images,
                           VkFormatFeatureFlags2 in_buffers)
{
    faked_format = format;
    lacked_by_images = in_images;
    lacked_by_buffers = in_buffers;
}

HOOK(void, vkGetPhysicalDeviceFormatProperties2, VkPhysicalDevice adapter, VkFormat format,
     VkFormatProperties2 *properties)
{
    NEXT(vkGetPhysicalDeviceFormatProperties2)(real(adapter), format, properties);
    VkFormatProperties3 *wide =
        spy_find_in_chain(properties, VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3);
    if (wide && (faked_format == format || faked_format == VK_FORMAT_UNDEFINED)) {
        wide->optimalTilingFeatures &= ~lacked_by_images;
        wide->bufferFeatures &= ~lacked_by_buffers;
    }
}

HOOK(VkResult, vkGetPhysicalDeviceImageFormatProperties, VkPhysicalDevice adapter, VkFormat format,
     VkImageType type, VkImageTiling tiling, VkImageUsageFlags usage, VkImageCreateFlags flags,
     VkImageFormatProperties *properties)
{
    return NEXT(vkGetPhysicalDeviceImageFormatProperties)(real(adapter), format, type, tiling,
                                                          usage, flags, properties);
}

HOOK(VkResult, vkGetPhysicalDeviceImageFormatProperties2, VkPhysicalDevice adapter,
     const VkPhysicalDeviceImageFormatInfo2 *info, VkImageFormatProperties2 *properties)
{
    return NEXT(vkGetPhysicalDeviceImageFormatProperties2)(real(adapter), info, properties);
}

HOOK(void, vkGetPhysicalDeviceExternalBufferProperties, VkPhysicalDevice adapter,
     const VkPhysicalDeviceExternalBufferInfo *info, VkExternalBufferProperties *offer)
{
    NEXT(vkGetPhysicalDeviceExternalBufferProperties)(real(adapter), info, offer);
}

HOOK(void, vkGetPhysicalDeviceExternalSemaphoreProperties, VkPhysicalDevice adapter,
     const VkPhysicalDeviceExternalSemaphoreInfo *info, VkExternalSemaphoreProperties *offer)
{
    NEXT(vkGetPhysicalDeviceExternalSemaphoreProperties)(real(adapter), info, offer);
}

/* Debian 12's headers have only the older of this function's two names. */
#define PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR \
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT
#define FORWARD_CLOCKS(name)                                                                 \
    HOOK(VkResult, name, VkPhysicalDevice adapter, uint32_t *count, VkTimeDomainEXT *clocks) \
    {                                                                                        \
        return NEXT(name)(real(adapter), count, clocks);                                     \
    }

FORWARD_CLOCKS(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT)
FORWARD_CLOCKS(vkGetPhysicalDeviceCalibrateableTimeDomainsKHR)
