/* The Vulkan functions that the benchmark calls. Each device has a table of its own, so that its
 * calls go straight to the driver, past the loader. */
#ifndef BENCH_VULKAN_FUNCTIONS_H
#define BENCH_VULKAN_FUNCTIONS_H

#include <vulkan/vulkan_core.h>

#define VULKAN_INSTANCE_FUNCTIONS(X)      \
    X(CreateDevice)                       \
    X(DestroyInstance)                    \
    X(EnumerateDeviceExtensionProperties) \
    X(EnumeratePhysicalDevices)           \
    X(GetDeviceProcAddr)                  \
    X(GetPhysicalDeviceMemoryProperties)  \
    X(GetPhysicalDeviceProperties2)       \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define VULKAN_DEVICE_FUNCTIONS(X)         \
    X(AllocateCommandBuffers)              \
    X(AllocateMemory)                      \
    X(BeginCommandBuffer)                  \
    X(BindBufferMemory)                    \
    X(CmdBindPipeline)                     \
    X(CmdCopyBuffer)                       \
    X(CmdDispatch)                         \
    X(CmdFillBuffer)                       \
    X(CmdPipelineBarrier)                  \
    X(CmdPushConstants)                    \
    X(CmdPushDescriptorSetWithTemplateKHR) \
    X(CreateBuffer)                        \
    X(CreateCommandPool)                   \
    X(CreateComputePipelines)              \
    X(CreateDescriptorSetLayout)           \
    X(CreateDescriptorUpdateTemplate)      \
    X(CreateFence)                         \
    X(CreatePipelineLayout)                \
    X(CreateSemaphore)                     \
    X(CreateShaderModule)                  \
    X(DestroyBuffer)                       \
    X(DestroyCommandPool)                  \
    X(DestroyDescriptorSetLayout)          \
    X(DestroyDescriptorUpdateTemplate)     \
    X(DestroyDevice)                       \
    X(DestroyFence)                        \
    X(DestroyPipeline)                     \
    X(DestroyPipelineLayout)               \
    X(DestroySemaphore)                    \
    X(DestroyShaderModule)                 \
    X(DeviceWaitIdle)                      \
    X(EndCommandBuffer)                    \
    X(FreeMemory)                          \
    X(GetBufferMemoryRequirements)         \
    X(GetDeviceQueue)                      \
    X(GetFenceStatus)                      \
    X(GetSemaphoreCounterValue)            \
    X(MapMemory)                           \
    X(QueueSubmit)                         \
    X(ResetCommandPool)                    \
    X(ResetFences)                         \
    X(WaitForFences)

typedef struct vulkan_functions {
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    PFN_vkCreateInstance CreateInstance;
#define VULKAN_MEMBER(name) PFN_vk##name name;
    VULKAN_INSTANCE_FUNCTIONS(VULKAN_MEMBER)
    VULKAN_DEVICE_FUNCTIONS(VULKAN_MEMBER)
#undef VULKAN_MEMBER
} vulkan_functions;

/* These fill the table in three steps. Each fails if a function is missing. */
void vulkan_functions_load(vulkan_functions *vk);
void vulkan_functions_load_instance(vulkan_functions *vk, VkInstance instance);
void vulkan_functions_load_device(vulkan_functions *vk, VkDevice device);

#endif
