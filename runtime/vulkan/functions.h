/* Lists the Vulkan functions that the back end calls. Each instance and each device has a table of
 * its own, and nothing is global, because an application's instance may come from another loader.
 * A function of an extension that is not enabled may be NULL. */
#ifndef RUNTIME_VULKAN_FUNCTIONS_H
#define RUNTIME_VULKAN_FUNCTIONS_H

#include "runtime/vulkan/compat.h"

#define LOADER_FUNCTIONS(X)                   \
    X(vkCreateInstance)                       \
    X(vkEnumerateInstanceExtensionProperties) \
    X(vkEnumerateInstanceLayerProperties)     \
    X(vkEnumerateInstanceVersion)

#define INSTANCE_FUNCTIONS(X)                         \
    X(vkCmdBeginDebugUtilsLabelEXT)                   \
    X(vkCmdEndDebugUtilsLabelEXT)                     \
    X(vkCreateDebugUtilsMessengerEXT)                 \
    X(vkCreateDevice)                                 \
    X(vkDestroyDebugUtilsMessengerEXT)                \
    X(vkDestroyInstance)                              \
    X(vkEnumerateDeviceExtensionProperties)           \
    X(vkEnumeratePhysicalDevices)                     \
    X(vkGetDeviceProcAddr)                            \
    X(vkGetPhysicalDeviceExternalBufferProperties)    \
    X(vkGetPhysicalDeviceExternalSemaphoreProperties) \
    X(vkGetPhysicalDeviceFeatures2)                   \
    X(vkGetPhysicalDeviceFormatProperties2)           \
    X(vkGetPhysicalDeviceImageFormatProperties)       \
    X(vkGetPhysicalDeviceImageFormatProperties2)      \
    X(vkGetPhysicalDeviceMemoryProperties)            \
    X(vkGetPhysicalDeviceMemoryProperties2)           \
    X(vkGetPhysicalDeviceProperties)                  \
    X(vkGetPhysicalDeviceProperties2)                 \
    X(vkGetPhysicalDeviceQueueFamilyProperties)       \
    X(vkGetPhysicalDeviceToolProperties)              \
    X(vkGetPhysicalDeviceToolPropertiesEXT)           \
    X(vkSetDebugUtilsObjectNameEXT)

#define DEVICE_FUNCTIONS(X)                  \
    X(vkAllocateCommandBuffers)              \
    X(vkAllocateDescriptorSets)              \
    X(vkAllocateMemory)                      \
    X(vkBeginCommandBuffer)                  \
    X(vkBindBufferMemory)                    \
    X(vkBindImageMemory)                     \
    X(vkCmdBeginConditionalRenderingEXT)     \
    X(vkCmdBindDescriptorSets)               \
    X(vkCmdBindPipeline)                     \
    X(vkCmdCopyBuffer)                       \
    X(vkCmdCopyBufferToImage)                \
    X(vkCmdCopyImage)                        \
    X(vkCmdCopyImageToBuffer)                \
    X(vkCmdCuLaunchKernelNVX)                \
    X(vkCmdDispatch)                         \
    X(vkCmdDispatchIndirect)                 \
    X(vkCmdEndConditionalRenderingEXT)       \
    X(vkCmdExecuteCommands)                  \
    X(vkCmdFillBuffer)                       \
    X(vkCmdPipelineBarrier)                  \
    X(vkCmdPushConstants)                    \
    X(vkCmdPushDescriptorSetWithTemplateKHR) \
    X(vkCmdResetQueryPool)                   \
    X(vkCmdWriteTimestamp)                   \
    X(vkCreateBuffer)                        \
    X(vkCreateBufferView)                    \
    X(vkCreateCommandPool)                   \
    X(vkCreateComputePipelines)              \
    X(vkCreateCuFunctionNVX)                 \
    X(vkCreateCuModuleNVX)                   \
    X(vkCreateDescriptorPool)                \
    X(vkCreateDescriptorSetLayout)           \
    X(vkCreateDescriptorUpdateTemplate)      \
    X(vkCreateFence)                         \
    X(vkCreateImage)                         \
    X(vkCreateImageView)                     \
    X(vkCreatePipelineCache)                 \
    X(vkCreatePipelineLayout)                \
    X(vkCreateQueryPool)                     \
    X(vkCreateSampler)                       \
    X(vkCreateSemaphore)                     \
    X(vkCreateShaderModule)                  \
    X(vkDestroyBuffer)                       \
    X(vkDestroyBufferView)                   \
    X(vkDestroyCommandPool)                  \
    X(vkDestroyCuFunctionNVX)                \
    X(vkDestroyCuModuleNVX)                  \
    X(vkDestroyDescriptorPool)               \
    X(vkDestroyDescriptorSetLayout)          \
    X(vkDestroyDescriptorUpdateTemplate)     \
    X(vkDestroyFence)                        \
    X(vkDestroyImage)                        \
    X(vkDestroyImageView)                    \
    X(vkDestroyPipeline)                     \
    X(vkDestroyPipelineCache)                \
    X(vkDestroyPipelineLayout)               \
    X(vkDestroyQueryPool)                    \
    X(vkDestroySampler)                      \
    X(vkDestroySemaphore)                    \
    X(vkDestroyShaderModule)                 \
    X(vkEndCommandBuffer)                    \
    X(vkFreeMemory)                          \
    X(vkGetBufferDeviceAddress)              \
    X(vkGetBufferMemoryRequirements)         \
    X(vkGetCalibratedTimestampsEXT)          \
    X(vkGetDeviceFaultInfoEXT)               \
    X(vkGetDeviceQueue)                      \
    X(vkGetFenceStatus)                      \
    X(vkGetImageMemoryRequirements)          \
    X(vkGetMemoryFdKHR)                      \
    X(vkGetMemoryHostPointerPropertiesEXT)   \
    X(vkGetPipelineCacheData)                \
    X(vkGetQueryPoolResults)                 \
    X(vkGetSemaphoreCounterValue)            \
    X(vkGetSemaphoreFdKHR)                   \
    X(vkInvalidateMappedMemoryRanges)        \
    X(vkMapMemory)                           \
    X(vkQueueSubmit)                         \
    X(vkQueueWaitIdle)                       \
    X(vkResetCommandPool)                    \
    X(vkResetDescriptorPool)                 \
    X(vkResetFences)                         \
    X(vkSignalSemaphore)                     \
    X(vkUpdateDescriptorSetWithTemplate)     \
    X(vkWaitForFences)                       \
    X(vkWaitSemaphores)

#define DECLARE(name) PFN_##name name;

typedef struct instance_functions {
    PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr;
    LOADER_FUNCTIONS(DECLARE)
    INSTANCE_FUNCTIONS(DECLARE)
} instance_functions;

typedef struct device_functions {
    DEVICE_FUNCTIONS(DECLARE)
} device_functions;

#undef DECLARE

/* Starts a table with the functions that need no instance. */
void functions_load_loader(instance_functions *vk, PFN_vkGetInstanceProcAddr look_up);

/* Completes a table that functions_load_loader has started. */
void functions_load_instance(instance_functions *vk, VkInstance instance);

/* Fills a table whose calls go straight to the device's driver, or to its first layer. */
void functions_load_device(device_functions *vk, const instance_functions *from, VkDevice device);

#endif
