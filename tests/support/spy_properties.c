/* Reports the properties, features, extensions and clock of the profile in force, and fails a test
 * that opens a device with more. The validation layer then holds shaders to those features. */
#include "runtime/base/arithmetic.h"
#include "tests/support/spy_hook.h"
#include "tests/support/spy_profile.h"

#include <stdio.h>

#define SPY_LAYER SPY_LAYER_PROFILE

enum {
    MOST_VALUES = 256,
    MOST_EXTENSIONS = 512
};

spy_profile spy_faked;
static uint32_t timestamp_bits;

/* ---- Values --------------------------------------------------------------------------------- */

void spy_fake_values(const spy_value *values)
{
    static spy_value all[MOST_VALUES];
    const spy_value *lists[] = {spy_faked.values, values};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const spy_value *each = lists[i]; each && each->rule != SPY_END; each++) {
            if (count == MOST_VALUES - 1)
                abort();
            all[count++] = *each;
        }
    }
    all[count] = (spy_value){SPY_END};
    spy_faked.values = all;
}

/* Returns the value's member among the structs of a chain, or NULL if its struct is not there. */
static void *find_member(const void *chain, const spy_value *value)
{
    char *holder = spy_find_in_chain(chain, value->in);
    return holder ? holder + value->offset : NULL;
}

static uint64_t read_member(const void *member, const spy_value *value)
{
    return value->size == sizeof(uint64_t) ? *(const uint64_t *)member : *(const uint32_t *)member;
}

static uint64_t by_rule(const spy_value *value, uint64_t real)
{
    switch (value->rule) {
    case SPY_AT_MOST:
        return smaller(real, value->value);
    case SPY_AT_LEAST:
        return larger(real, value->value);
    case SPY_ONLY_BITS:
        return real & value->value;
    default:
        return value->value;
    }
}

static void apply_values(void *chain)
{
    for (const spy_value *each = spy_faked.values; each && each->rule != SPY_END; each++) {
        void *member = find_member(chain, each);
        if (member && each->size == sizeof(uint64_t))
            *(uint64_t *)member = by_rule(each, read_member(member, each));
        else if (member)
            *(uint32_t *)member = (uint32_t)by_rule(each, read_member(member, each));
    }
}

/* Applies the values to a chain of real properties, and notes what the library is thereby told. */
static void report(VkPhysicalDevice adapter, VkPhysicalDeviceProperties2 *head)
{
    if (!spy_faked.values)
        return;
    spy_reported *reported = SPY_PROFILE_NOTES(spy_reported, PHYSICAL_DEVICE, adapter);
    uint32_t real_vendor = head->properties.vendorID;
    apply_values(head);
    reported->vendor_difference = real_vendor ^ head->properties.vendorID;
    reported->limits = head->properties.limits;
#define NOTED(member, TYPE)                                                                  \
    {                                                                                        \
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE, &reported->member, sizeof reported->member \
    }
    const struct {
        VkStructureType type;
        void *copy;
        size_t size;
    } noted[] = {
        NOTED(version11, VULKAN_1_1_PROPERTIES),
        NOTED(subgroups, SUBGROUP_SIZE_CONTROL_PROPERTIES),
        NOTED(push, PUSH_DESCRIPTOR_PROPERTIES_KHR),
        NOTED(maintenance4, MAINTENANCE_4_PROPERTIES),
        NOTED(host, EXTERNAL_MEMORY_HOST_PROPERTIES_EXT),
    };
#undef NOTED
    for (size_t i = 0; i < COUNT_OF(noted); i++) {
        const void *found = spy_find_in_chain(head, noted[i].type);
        if (found)
            memcpy(noted[i].copy, found, noted[i].size);
    }
}

HOOK(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice adapter,
     VkPhysicalDeviceProperties *properties)
{
    VkPhysicalDeviceProperties2 head = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    NEXT(vkGetPhysicalDeviceProperties)(adapter, &head.properties);
    report(adapter, &head);
    *properties = head.properties;
}

HOOK(void, vkGetPhysicalDeviceProperties2, VkPhysicalDevice adapter,
     VkPhysicalDeviceProperties2 *properties)
{
    NEXT(vkGetPhysicalDeviceProperties2)(adapter, properties);
    report(adapter, properties);
}

HOOK(void, vkGetPhysicalDeviceFeatures2, VkPhysicalDevice adapter,
     VkPhysicalDeviceFeatures2 *features)
{
    NEXT(vkGetPhysicalDeviceFeatures2)(adapter, features);
    apply_values(features);
}

HOOK(VkResult, vkGetPhysicalDeviceImageFormatProperties, VkPhysicalDevice adapter, VkFormat format,
     VkImageType type, VkImageTiling tiling, VkImageUsageFlags usage, VkImageCreateFlags flags,
     VkImageFormatProperties *most)
{
    VkResult result = NEXT(vkGetPhysicalDeviceImageFormatProperties)(adapter, format, type, tiling,
                                                                     usage, flags, most);
    if (result != VK_SUCCESS || !spy_faked.values)
        return result;
    const VkPhysicalDeviceLimits *limits =
        &SPY_PROFILE_NOTES(spy_reported, PHYSICAL_DEVICE, adapter)->limits;
    const uint32_t sides[] = {[VK_IMAGE_TYPE_1D] = limits->maxImageDimension1D,
                              [VK_IMAGE_TYPE_2D] = limits->maxImageDimension2D,
                              [VK_IMAGE_TYPE_3D] = limits->maxImageDimension3D};
    most->maxExtent.width = smaller(most->maxExtent.width, sides[type]);
    most->maxExtent.height = smaller(most->maxExtent.height, sides[type]);
    most->maxExtent.depth = smaller(most->maxExtent.depth, sides[type]);
    most->maxArrayLayers = smaller(most->maxArrayLayers, limits->maxImageArrayLayers);
    return result;
}

/* ---- Extensions ----------------------------------------------------------------------------- */

static bool may_have_extension(const char *name)
{
    char word[VK_MAX_EXTENSION_NAME_SIZE + 2];
    snprintf(word, sizeof word, " %s ", name + strlen("VK_"));
    return !spy_faked.extensions || strstr(spy_faked.extensions, word);
}

HOOK(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice adapter, const char *layer,
     uint32_t *count, VkExtensionProperties *extensions)
{
    if (!spy_faked.extensions)
        return NEXT(vkEnumerateDeviceExtensionProperties)(adapter, layer, count, extensions);
    uint32_t real_count = MOST_EXTENSIONS, total = 0;
    VkExtensionProperties *all = test_allocate(real_count * sizeof *all);
    VkResult result = NEXT(vkEnumerateDeviceExtensionProperties)(adapter, layer, &real_count, all);
    for (uint32_t i = 0; result == VK_SUCCESS && i < real_count; i++) {
        if (may_have_extension(all[i].extensionName))
            all[total++] = all[i];
    }
    if (result == VK_SUCCESS)
        result = spy_give_list(all, total, sizeof *all, count, extensions);
    free(all);
    return result;
}

/* ---- Opening a device ----------------------------------------------------------------------- */

/* These notes are kept by the dispatch key, so that a command buffer leads to them too. They
 * point to the adapter's, because the library asks about an adopted device after its creation. */
static spy_reported **reported_by(const void *handle)
{
    return SPY_PROFILE_NOTES(spy_reported *, COMMAND_BUFFER, spy_dispatch_key(handle));
}

const spy_reported *spy_reported_by(const void *handle)
{
    return spy_faked.values ? *reported_by(handle) : NULL;
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        SPY_DEMAND(may_have_extension(info->ppEnabledExtensionNames[i]), "enabled %s",
                   info->ppEnabledExtensionNames[i]);
    for (const spy_value *each = spy_faked.values; each && each->rule != SPY_END; each++) {
        const void *flag = find_member(info, each);
        SPY_DEMAND(!flag || read_member(flag, each) <= each->value, "enabled %s", each->name);
    }
    VkResult result = NEXT(vkCreateDevice)(adapter, info, allocator, device);
    if (result == VK_SUCCESS && spy_faked.values)
        *reported_by(*device) = SPY_PROFILE_NOTES(spy_reported, PHYSICAL_DEVICE, adapter);
    return result;
}

/* ---- Pipeline caches, whose data names the vendor ------------------------------------------- */

/* Turns the real vendor into the faked one in a cache's header, and the faked into the real. */
static void swap_vendor(VkDevice device, void *data, size_t size)
{
    VkPipelineCacheHeaderVersionOne header;
    if (size < sizeof header)
        return;
    memcpy(&header, data, sizeof header);
    header.vendorID ^= spy_reported_by(device)->vendor_difference;
    memcpy(data, &header, sizeof header);
}

HOOK(VkResult, vkGetPipelineCacheData, VkDevice device, VkPipelineCache cache, size_t *size,
     void *data)
{
    VkResult result = NEXT(vkGetPipelineCacheData)(device, cache, size, data);
    if (result == VK_SUCCESS && data && spy_faked.values)
        swap_vendor(device, data, *size);
    return result;
}

HOOK(VkResult, vkCreatePipelineCache, VkDevice device, const VkPipelineCacheCreateInfo *info,
     spy_allocator allocator, VkPipelineCache *cache)
{
    size_t size = info->initialDataSize;
    if (!spy_faked.values || size == 0)
        return NEXT(vkCreatePipelineCache)(device, info, allocator, cache);
    void *data = memcpy(test_allocate(size), info->pInitialData, size);
    swap_vendor(device, data, size);
    VkPipelineCacheCreateInfo real = *info;
    real.pInitialData = data;
    VkResult result = NEXT(vkCreatePipelineCache)(device, &real, allocator, cache);
    free(data);
    return result;
}

/* ---- A short clock -------------------------------------------------------------------------- */

void spy_fake_timestamp_bits(uint32_t bits)
{
    timestamp_bits = bits;
}

HOOK(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice adapter, uint32_t *count,
     VkQueueFamilyProperties *families)
{
    NEXT(vkGetPhysicalDeviceQueueFamilyProperties)(adapter, count, families);
    for (uint32_t i = 0; timestamp_bits && families && i < *count; i++)
        families[i].timestampValidBits = timestamp_bits;
}

HOOK(VkResult, vkGetQueryPoolResults, VkDevice device, VkQueryPool pool, uint32_t first,
     uint32_t count, size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
    static uint64_t origin;
    uint64_t *ticks = data;
    VkResult result =
        NEXT(vkGetQueryPoolResults)(device, pool, first, count, size, data, stride, flags);
    for (uint32_t i = 0; timestamp_bits && result == VK_SUCCESS && i < count; i++) {
        origin = origin ? origin : ticks[i] + 1;
        ticks[i] = (ticks[i] - origin) & ((UINT64_C(1) << timestamp_bits) - 1);
    }
    return result;
}
