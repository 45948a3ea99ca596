/* The peer's own device, on Millrace's adapter and on the queue family that submits fastest. */
#define VOLK_IMPLEMENTATION
#include "bench/vulkan_peer.h"

#include <stdlib.h>
#include <string.h>

static bool has_push_descriptors(VkPhysicalDevice adapter)
{
    uint32_t count = 0;
    VULKAN_REQUIRE(vkEnumerateDeviceExtensionProperties(adapter, NULL, &count, NULL));
    VkExtensionProperties *extensions = bench_allocate(count + 1, sizeof *extensions);
    VULKAN_REQUIRE(vkEnumerateDeviceExtensionProperties(adapter, NULL, &count, extensions));
    bool found = false;
    for (uint32_t i = 0; i < count && !found; i++)
        found = strcmp(extensions[i].extensionName, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME) == 0;
    free(extensions);
    return found;
}

static VkInstance create_instance(void)
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance instance;
    VULKAN_REQUIRE(volkInitialize());
    VULKAN_REQUIRE(vkCreateInstance(&info, NULL, &instance));
    volkLoadInstance(instance);
    return instance;
}

/* Two drivers of one GPU may give the same UUID, so the name has to match too. */
static bool is_same_adapter(VkPhysicalDevice candidate, const millrace_adapter_info *wanted)
{
    VkPhysicalDeviceIDProperties identity = {.sType =
                                                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &identity};
    vkGetPhysicalDeviceProperties2(candidate, &all);
    return memcmp(identity.deviceUUID, wanted->uuid, sizeof wanted->uuid) == 0 &&
           strcmp(all.properties.deviceName, wanted->name) == 0;
}

static VkPhysicalDevice find_adapter(VkInstance instance, const millrace_adapter_info *wanted)
{
    uint32_t count = 0;
    VULKAN_REQUIRE(vkEnumeratePhysicalDevices(instance, &count, NULL));
    VkPhysicalDevice *adapters = bench_allocate(count + 1, sizeof *adapters);
    VULKAN_REQUIRE(vkEnumeratePhysicalDevices(instance, &count, adapters));
    VkPhysicalDevice found = VK_NULL_HANDLE;
    for (uint32_t i = 0; i < count && !found; i++)
        if (is_same_adapter(adapters[i], wanted))
            found = adapters[i];
    free(adapters);
    return found;
}

/* Prefers a family without graphics: its queues overlap, and its submissions cost less. */
static uint32_t choose_family(VkPhysicalDevice adapter, uint32_t *queue_count)
{
    uint32_t count = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, NULL);
    VkQueueFamilyProperties *families = bench_allocate(count, sizeof *families);
    vkGetPhysicalDeviceQueueFamilyProperties(adapter, &count, families);
    uint32_t chosen = count;
    for (uint32_t i = 0; i < count; i++) {
        if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT))
            continue;
        if (chosen == count ||
            (families[chosen].queueFlags & ~families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT))
            chosen = i;
    }
    if (chosen == count)
        bench_fail("the adapter has no compute queue");
    *queue_count = families[chosen].queueCount;
    free(families);
    return chosen;
}

static void create_device(vulkan_peer *peer)
{
    uint32_t queue_count;
    uint32_t family = choose_family(peer->adapter, &queue_count);
    if (queue_count > VULKAN_LANES)
        queue_count = VULKAN_LANES;
    float priorities[VULKAN_LANES];
    for (unsigned i = 0; i < VULKAN_LANES; i++)
        priorities[i] = 1;

    const char *extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
    VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = family,
                                      .queueCount = queue_count,
                                      .pQueuePriorities = priorities};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues,
                               .enabledExtensionCount = 1,
                               .ppEnabledExtensionNames = &extension};
    VULKAN_REQUIRE(vkCreateDevice(peer->adapter, &info, NULL, &peer->device));
    /* Calls then go straight to the driver, past the loader. */
    volkLoadDevice(peer->device);
    static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
    for (uint32_t i = 0; i < VULKAN_LANES; i++) {
        vulkan_lane_init(&peer->lanes[i], peer->device, family, i % queue_count);
        peer->lanes[i].queue_lock = queue_count < VULKAN_LANES ? &queue_lock : NULL;
    }
}

vulkan_peer *vulkan_peer_open(const millrace_adapter_info *adapter, const char **absent)
{
    VkInstance instance = create_instance();
    VkPhysicalDevice found = find_adapter(instance, adapter);
    if (!found || !has_push_descriptors(found)) {
        *absent = found ? "the adapter lacks " VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME
                        : "no conformant Vulkan device has the adapter's UUID and name";
        vkDestroyInstance(instance, NULL);
        return NULL;
    }

    vulkan_peer *peer = bench_allocate(1, sizeof *peer);
    peer->instance = instance;
    peer->adapter = found;
    create_device(peer);
    peer->staging = vulkan_buffer_create(peer, VULKAN_STAGING_SIZE,
                                         VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                             VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    return peer;
}

void vulkan_peer_close(vulkan_peer *peer)
{
    VULKAN_REQUIRE(vkDeviceWaitIdle(peer->device));
    vulkan_buffer_destroy(peer, peer->staging);
    for (unsigned i = 0; i < VULKAN_KEPT_BUFFERS; i++)
        vulkan_buffer_destroy(peer, peer->kept[i]);
    for (unsigned i = 0; i < VULKAN_LANES; i++)
        vulkan_lane_finish(&peer->lanes[i]);
    vkDestroyDevice(peer->device, NULL);
    vkDestroyInstance(peer->instance, NULL);
    free(peer);
}
