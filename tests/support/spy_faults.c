/* Makes Vulkan calls fail. One table lists all that can, so a sweep can fail each in turn. */
#include "tests/support/report.h"
#include "tests/support/spy_hook.h"

#include <stdatomic.h>
#include <unistd.h>

#define SPY_LAYER SPY_LAYER_FAULTS

enum {
    MOST_DEVICES = 64
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all below */

static struct fault {
    const char *function;
    unsigned countdown; /* 0: none is planned */
    bool lasting;
    bool happened;
    bool inquired;  /* the test has asked whether it happened, and so judges that itself */
    unsigned calls; /* that counted towards it */
    VkResult result;
} fault;

static struct device {
    VkDevice handle;
    bool lost;
} devices[MOST_DEVICES], *newest;

static void plan(struct fault planned)
{
    pthread_mutex_lock(&lock);
    struct fault last = fault;
    fault = planned;
    pthread_mutex_unlock(&lock);
    if (last.countdown > 0 && !last.happened && !last.inquired)
        ck_abort_msg("the planned failure of %s never happened: it came to %u of %u calls",
                     last.function ? last.function : "a Vulkan call", last.calls,
                     last.calls + last.countdown);
}

void spy_fail(const char *function, unsigned nth, VkResult result)
{
    plan((struct fault){.function = function, .countdown = nth, .result = result});
}

void spy_keep_failing(const char *function, VkResult result)
{
    plan((struct fault){.function = function, .countdown = 1, .lasting = true, .result = result});
}

void spy_fail_from(unsigned nth, VkResult result)
{
    plan((struct fault){.countdown = nth, .lasting = true, .result = result});
}

void spy_stop_failing(void)
{
    plan((struct fault){0});
}

bool spy_has_failed(void)
{
    pthread_mutex_lock(&lock);
    bool happened = fault.happened;
    fault.inquired = true;
    pthread_mutex_unlock(&lock);
    return happened;
}

unsigned spy_counted_calls(void)
{
    pthread_mutex_lock(&lock);
    unsigned calls = fault.calls;
    pthread_mutex_unlock(&lock);
    return calls;
}

static VkResult planned_result(const char *function, bool reports_loss)
{
    VkResult result = VK_SUCCESS;
    if (spy_in_application)
        return result;
    pthread_mutex_lock(&lock);
    bool counts = fault.countdown > 0 &&
                  (fault.function ? strcmp(fault.function, function) == 0
                                  : reports_loss || fault.result != VK_ERROR_DEVICE_LOST);
    fault.calls += counts;
    if (counts && --fault.countdown == 0) {
        result = fault.result;
        fault.happened = true;
        fault.countdown = fault.lasting;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

/* ---- Lost devices --------------------------------------------------------------------------- */

void spy_lose_device(void)
{
    pthread_mutex_lock(&lock);
    newest->lost = true;
    VkDevice handle = newest->handle;
    pthread_mutex_unlock(&lock);
    spy_gate_drain(handle);
}

/* Returns where a queue's device is noted, since under Wine all devices have one dispatch key. A
 * device is its own owner. No other notes use this type. */
static VkDevice *owner_of(const void *device_or_queue)
{
    return spy_notes(VK_OBJECT_TYPE_MAX_ENUM, device_or_queue, sizeof(VkDevice));
}

HOOK(void, vkGetDeviceQueue, VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    NEXT(vkGetDeviceQueue)(device, family, index, queue);
    *owner_of(*queue) = device;
}

/* The real device lives on, so it must be idle before the library learns that it may free all. */
static VkResult unless_lost(const void *device_or_queue, VkResult result)
{
    if (spy_in_application)
        return result;
    VkDevice lost = NULL, owner = *owner_of(device_or_queue);
    pthread_mutex_lock(&lock);
    for (struct device *device = devices; device < devices + MOST_DEVICES; device++) {
        if (!device->handle || device->handle != owner)
            continue;
        device->lost |= result == VK_ERROR_DEVICE_LOST;
        lost = device->lost ? device->handle : NULL;
    }
    pthread_mutex_unlock(&lock);
    if (!lost)
        return result;
    spy_gate_drain(lost);
    return VK_ERROR_DEVICE_LOST;
}

static void replace_device(VkDevice old, VkDevice replacement)
{
    pthread_mutex_lock(&lock);
    struct device *device = devices;
    while (device->handle != old) {
        if (++device == devices + MOST_DEVICES)
            abort();
    }
    *device = (struct device){.handle = replacement};
    newest = replacement ? device : newest;
    pthread_mutex_unlock(&lock);
}

HOOK(VkResult, vkCreateDevice, VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
     spy_allocator allocator, VkDevice *device)
{
    VkResult result = planned_result("vkCreateDevice", false);
    if (result == VK_SUCCESS)
        result = NEXT(vkCreateDevice)(adapter, info, allocator, device);
    if (result == VK_SUCCESS) {
        *owner_of(*device) = *device;
        replace_device(NULL, *device);
        current_report->opened_a_device = true;
    }
    return result;
}

HOOK(void, vkDestroyDevice, VkDevice device, spy_allocator allocator)
{
    replace_device(device, NULL);
    NEXT(vkDestroyDevice)(device, allocator);
}

/* ---- The table ------------------------------------------------------------------------------ */

#define CAN_FAIL(name, count, ...)                                            \
    HOOK(VkResult, name, PARAMETERS_##count(__VA_ARGS__))                     \
    {                                                                         \
        VkResult result = planned_result(#name, false);                       \
        return result == VK_SUCCESS ? NEXT(name)(ARGUMENTS_##count) : result; \
    }

#define RETURN_UNLESS_LOST(name, count)                            \
    VkResult result = unless_lost(a, planned_result(#name, true)); \
    return result == VK_SUCCESS ? unless_lost(a, NEXT(name)(ARGUMENTS_##count)) : result

#define REPORTS_LOSS(name, count, ...)                    \
    HOOK(VkResult, name, PARAMETERS_##count(__VA_ARGS__)) \
    {                                                     \
        RETURN_UNLESS_LOST(name, count);                  \
    }

#define CREATES(Type) \
    CAN_FAIL(vkCreate##Type, 4, VkDevice, const Vk##Type##CreateInfo *, spy_allocator, Vk##Type *)

/* clang-format off */
CREATES(Buffer)
CREATES(BufferView)
CREATES(CommandPool)
CREATES(DescriptorPool)
CREATES(DescriptorSetLayout)
CREATES(DescriptorUpdateTemplate)
CREATES(Fence)
CREATES(Image)
CREATES(ImageView)
CREATES(PipelineCache)
CREATES(PipelineLayout)
CREATES(QueryPool)
CREATES(Sampler)
CREATES(Semaphore)
CREATES(ShaderModule)
CAN_FAIL(vkAllocateCommandBuffers, 3, VkDevice, const VkCommandBufferAllocateInfo *,
         VkCommandBuffer *)
CAN_FAIL(vkAllocateDescriptorSets, 3, VkDevice, const VkDescriptorSetAllocateInfo *,
         VkDescriptorSet *)
CAN_FAIL(vkAllocateMemory, 4, VkDevice, const VkMemoryAllocateInfo *, spy_allocator,
         VkDeviceMemory *)
CAN_FAIL(vkBeginCommandBuffer, 2, VkCommandBuffer, const VkCommandBufferBeginInfo *)
CAN_FAIL(vkBindBufferMemory, 4, VkDevice, VkBuffer, VkDeviceMemory, VkDeviceSize)
CAN_FAIL(vkBindImageMemory, 4, VkDevice, VkImage, VkDeviceMemory, VkDeviceSize)
CAN_FAIL(vkCreateComputePipelines, 6, VkDevice, VkPipelineCache, uint32_t,
         const VkComputePipelineCreateInfo *, spy_allocator, VkPipeline *)
CAN_FAIL(vkCreateCuFunctionNVX, 4, VkDevice, const VkCuFunctionCreateInfoNVX *, spy_allocator,
         VkCuFunctionNVX *)
CAN_FAIL(vkCreateCuModuleNVX, 4, VkDevice, const VkCuModuleCreateInfoNVX *, spy_allocator,
         VkCuModuleNVX *)
CAN_FAIL(vkCreateInstance, 3, const VkInstanceCreateInfo *, spy_allocator, VkInstance *)
CAN_FAIL(vkEndCommandBuffer, 1, VkCommandBuffer)
CAN_FAIL(vkEnumerateDeviceExtensionProperties, 4, VkPhysicalDevice, const char *, uint32_t *,
         VkExtensionProperties *)
CAN_FAIL(vkEnumerateInstanceExtensionProperties, 3, const char *, uint32_t *,
         VkExtensionProperties *)
CAN_FAIL(vkEnumerateInstanceLayerProperties, 2, uint32_t *, VkLayerProperties *)
CAN_FAIL(vkEnumerateInstanceVersion, 1, uint32_t *)
CAN_FAIL(vkEnumeratePhysicalDevices, 3, VkInstance, uint32_t *, VkPhysicalDevice *)
CAN_FAIL(vkFlushMappedMemoryRanges, 3, VkDevice, uint32_t, const VkMappedMemoryRange *)
CAN_FAIL(vkGetMemoryFdKHR, 3, VkDevice, const VkMemoryGetFdInfoKHR *, int *)
CAN_FAIL(vkGetMemoryHostPointerPropertiesEXT, 4, VkDevice, VkExternalMemoryHandleTypeFlagBits, const void *, VkMemoryHostPointerPropertiesEXT *)
CAN_FAIL(vkGetPhysicalDeviceImageFormatProperties, 7, VkPhysicalDevice, VkFormat, VkImageType, VkImageTiling, VkImageUsageFlags, VkImageCreateFlags, VkImageFormatProperties *)
CAN_FAIL(vkGetPhysicalDeviceImageFormatProperties2, 3, VkPhysicalDevice,
         const VkPhysicalDeviceImageFormatInfo2 *, VkImageFormatProperties2 *)
CAN_FAIL(vkGetPipelineCacheData, 4, VkDevice, VkPipelineCache, size_t *, void *)
CAN_FAIL(vkGetSemaphoreFdKHR, 3, VkDevice, const VkSemaphoreGetFdInfoKHR *, int *)
CAN_FAIL(vkInvalidateMappedMemoryRanges, 3, VkDevice, uint32_t, const VkMappedMemoryRange *)
CAN_FAIL(vkMapMemory, 6, VkDevice, VkDeviceMemory, VkDeviceSize, VkDeviceSize, VkMemoryMapFlags,
         void **)
CAN_FAIL(vkResetCommandBuffer, 2, VkCommandBuffer, VkCommandBufferResetFlags)
CAN_FAIL(vkResetCommandPool, 3, VkDevice, VkCommandPool, VkCommandPoolResetFlags)
CAN_FAIL(vkResetDescriptorPool, 3, VkDevice, VkDescriptorPool, VkDescriptorPoolResetFlags)
CAN_FAIL(vkResetFences, 3, VkDevice, uint32_t, const VkFence *)
CAN_FAIL(vkSignalSemaphore, 2, VkDevice, const VkSemaphoreSignalInfo *)
REPORTS_LOSS(vkDeviceWaitIdle, 1, VkDevice)
REPORTS_LOSS(vkGetFenceStatus, 2, VkDevice, VkFence)
REPORTS_LOSS(vkGetQueryPoolResults, 8, VkDevice, VkQueryPool, uint32_t, uint32_t, size_t, void *,
             VkDeviceSize, VkQueryResultFlags)
REPORTS_LOSS(vkQueueSubmit, 4, VkQueue, uint32_t, const VkSubmitInfo *, VkFence)
REPORTS_LOSS(vkQueueWaitIdle, 1, VkQueue)
REPORTS_LOSS(vkWaitForFences, 5, VkDevice, uint32_t, const VkFence *, VkBool32, uint64_t)
/* clang-format on */

static atomic_bool timelines_stall;

void spy_stall_timelines(void)
{
    timelines_stall = true;
}

HOOK(VkResult, vkGetSemaphoreCounterValue, VkDevice a, VkSemaphore b, uint64_t *c)
{
    if (timelines_stall && !spy_in_application) {
        *c = 0;
        return VK_SUCCESS;
    }
    RETURN_UNLESS_LOST(vkGetSemaphoreCounterValue, 3);
}

HOOK(VkResult, vkWaitSemaphores, VkDevice a, const VkSemaphoreWaitInfo *b, uint64_t c)
{
    if (timelines_stall && !spy_in_application) {
        usleep(1000);
        return VK_TIMEOUT;
    }
    RETURN_UNLESS_LOST(vkWaitSemaphores, 3);
}
