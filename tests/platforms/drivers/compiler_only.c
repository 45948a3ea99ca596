/* Stands between the library and a driver that runs on Mesa's drm-shim. Such a driver has the real
 * compiler and the real limits, but no GPU, so its timelines would never advance.
 *
 * So submissions complete at once and run nothing. Each new pipeline of a shared kernel prints a
 * line of these fields, with tabs between them: "pipeline", the kernel's label, its constants, and
 * NAME=VALUE for each of the driver's statistics that is an integer.
 *
 * The program is linked with the library's objects. That lets this file wrap uv_dlsym, to be the
 * library's vkGetInstanceProcAddr, and millrace_kernel_shared, to learn each kernel's label. */
#include "millrace.h"
#include "runtime/base/status.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>
#include <vulkan/vulkan_core.h>

enum {
    MOST_EXTENSIONS = 128,
    MOST_STATISTICS = 64
};

static PFN_vkGetInstanceProcAddr loader_function;
static PFN_vkCreateDevice driver_create_device;
static PFN_vkGetDeviceProcAddr driver_function;
#define DRIVER(device, name) ((PFN_##name)driver_function(device, #name))

/* ---- Statistics ----------------------------------------------------------------------------- */

static const millrace_kernel_desc *being_made;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
millrace_status __real_millrace_kernel_shared(millrace_device device, const void *key,
                                              size_t key_size, const millrace_kernel_desc *desc,
                                              millrace_kernel *kernel);

millrace_status __wrap_millrace_kernel_shared(millrace_device device, const void *key,
                                              size_t key_size, const millrace_kernel_desc *desc,
                                              millrace_kernel *kernel)
{
    being_made = desc;
    millrace_status status = __real_millrace_kernel_shared(device, key, key_size, desc, kernel);
    being_made = NULL;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static VkResult create_device(VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *device)
{
    const char *extensions[MOST_EXTENSIONS] = {
        VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME};
    if (info->enabledExtensionCount >= MOST_EXTENSIONS)
        return VK_ERROR_TOO_MANY_OBJECTS;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        extensions[i + 1] = info->ppEnabledExtensionNames[i];
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
        (void *)info->pNext, VK_TRUE};
    VkDeviceCreateInfo extended = *info;
    extended.pNext = &statistics;
    extended.ppEnabledExtensionNames = extensions;
    extended.enabledExtensionCount++;
    return driver_create_device(adapter, &extended, allocator, device);
}

static void print_statistics(VkDevice device, VkPipeline pipeline)
{
    VkPipelineExecutableInfoKHR executable = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline};
    static VkPipelineExecutableStatisticKHR statistics[MOST_STATISTICS];
    uint32_t count = MOST_STATISTICS;
    for (uint32_t i = 0; i < count; i++)
        statistics[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
    if (DRIVER(device, vkGetPipelineExecutableStatisticsKHR)(device, &executable, &count,
                                                             statistics) != VK_SUCCESS)
        return;
    for (uint32_t i = 0; i < count; i++) {
        if (statistics[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
            printf("\t%s=%" PRIu64, statistics[i].name, statistics[i].value.u64);
    }
}

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                 const VkComputePipelineCreateInfo *infos,
                                 const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    if (count != 1)
        return VK_ERROR_TOO_MANY_OBJECTS;
    VkComputePipelineCreateInfo info = *infos;
    info.flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    VkResult result =
        DRIVER(device, vkCreateComputePipelines)(device, cache, 1, &info, allocator, pipelines);
    if (result != VK_SUCCESS || !being_made)
        return result;
    printf("pipeline\t%s\t", being_made->label);
    for (size_t i = 0; i < being_made->constant_count; i++) {
        const millrace_constant *constant = &being_made->constants[i];
        printf("%s%u:%" PRIu64, i ? " " : "", constant->id,
               constant->use_bits ? constant->bits : (uint64_t)constant->value);
    }
    print_statistics(device, *pipelines);
    puts("");
    return VK_SUCCESS;
}

/* ---- Work that completes at once ------------------------------------------------------------ */
/* A semaphore's handle is the address of its value. */

static VkResult create_semaphore(VkDevice device, const VkSemaphoreCreateInfo *info,
                                 const VkAllocationCallbacks *allocator, VkSemaphore *semaphore)
{
    (void)device, (void)info, (void)allocator;
    atomic_uint_least64_t *value = calloc(1, sizeof *value);
    *semaphore = (VkSemaphore)value;
    return value ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void destroy_semaphore(VkDevice device, VkSemaphore semaphore,
                              const VkAllocationCallbacks *allocator)
{
    (void)device, (void)allocator;
    free(semaphore);
}

static VkResult read_semaphore(VkDevice device, VkSemaphore semaphore, uint64_t *value)
{
    (void)device;
    *value = atomic_load((atomic_uint_least64_t *)semaphore);
    return VK_SUCCESS;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    (void)queue, (void)fence;
    for (const VkSubmitInfo *info = infos; info < infos + count; info++) {
        const VkTimelineSemaphoreSubmitInfo *points = info->pNext;
        for (uint32_t i = 0; i < info->signalSemaphoreCount; i++)
            atomic_store((atomic_uint_least64_t *)info->pSignalSemaphores[i],
                         points->pSignalSemaphoreValues[i]);
    }
    return VK_SUCCESS;
}

/* Stands in for every wait, whatever its parameters. */
static VkResult succeed(void)
{
    return VK_SUCCESS;
}

/* ---- Standing in for the loader ------------------------------------------------------------- */

static PFN_vkVoidFunction find_function(VkDevice device, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } replaced[] = {{"vkCreateComputePipelines", (PFN_vkVoidFunction)create_pipelines},
                    {"vkCreateSemaphore", (PFN_vkVoidFunction)create_semaphore},
                    {"vkDestroySemaphore", (PFN_vkVoidFunction)destroy_semaphore},
                    {"vkGetSemaphoreCounterValue", (PFN_vkVoidFunction)read_semaphore},
                    {"vkQueueSubmit", (PFN_vkVoidFunction)submit},
                    {"vkWaitSemaphores", (PFN_vkVoidFunction)succeed},
                    {"vkWaitForFences", (PFN_vkVoidFunction)succeed},
                    {"vkGetFenceStatus", (PFN_vkVoidFunction)succeed},
                    {"vkResetFences", (PFN_vkVoidFunction)succeed},
                    {"vkQueueWaitIdle", (PFN_vkVoidFunction)succeed}};
    for (size_t i = 0; i < COUNT_OF(replaced); i++) {
        if (strcmp(name, replaced[i].name) == 0)
            return replaced[i].function;
    }
    return driver_function(device, name);
}

static PFN_vkVoidFunction find_instance_function(VkInstance instance, const char *name)
{
    PFN_vkVoidFunction found = loader_function(instance, name);
    if (found && strcmp(name, "vkCreateDevice") == 0) {
        driver_create_device = (PFN_vkCreateDevice)found;
        return (PFN_vkVoidFunction)create_device;
    }
    if (found && strcmp(name, "vkGetDeviceProcAddr") == 0) {
        driver_function = (PFN_vkGetDeviceProcAddr)found;
        return (PFN_vkVoidFunction)find_function;
    }
    return found;
}

int __real_uv_dlsym(uv_lib_t *library, const char *name, void **found);

int __wrap_uv_dlsym(uv_lib_t *library, const char *name, void **found)
{
    int error = __real_uv_dlsym(library, name, found);
    if (!error && strcmp(name, "vkGetInstanceProcAddr") == 0) {
        loader_function = (PFN_vkGetInstanceProcAddr)*found;
        *found = (void *)find_instance_function;
    }
    return error;
}
