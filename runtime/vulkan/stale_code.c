/* Works around a race in NVIDIA's driver between vkCreateComputePipelines and vkQueueSubmit.
 *
 * Vulkan allows the two calls to overlap. But if they do, that queue may later run whatever was in
 * the new pipeline's memory before: a destroyed kernel, which gives wrong results, or garbage,
 * which loses the device. This was seen with driver 580.
 *
 * Creating any further pipeline while no thread submits cures that, for all earlier pipelines. So
 * after an overlap we create a tiny one with every queue locked. Locking the queues for the real
 * pipeline would stop all streams for as long as it compiles. */
#include "runtime/vulkan/stale_code.h"

static const uint32_t tiny_code[] =
#include "runtime/vulkan/stale_code.inc"
    ;

static bool is_affected(const gpu *device)
{
    return device->physical->driver_id == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
}

static uint64_t count_queue_calls(gpu *device)
{
    uint64_t calls = 0;
    for (uint32_t i = 0; i < device->on->info.queue_count; i++) {
        uv_mutex_lock(&device->queues[i].lock);
        calls += device->queues[i].call_count;
        uv_mutex_unlock(&device->queues[i].lock);
    }
    return calls;
}

/* The tiny pipeline is destroyed under the locks too. Otherwise the driver might let another
 * thread's tiny pipeline share its code, and load nothing new. */
static VkResult load_with_queues_locked(gpu *device, VkPipelineLayout layout, VkShaderModule module)
{
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .stage.module = module,
        .stage.pName = "main",
        .layout = layout,
    };
    VkPipeline pipeline;
    device_lock_queues(device);
    if (device->lock_queues)
        device->lock_queues(device->lock_context);
    VkResult result = device->vk.vkCreateComputePipelines(device->native, VK_NULL_HANDLE, 1, &info,
                                                          NULL, &pipeline);
    if (result == VK_SUCCESS)
        device->vk.vkDestroyPipeline(device->native, pipeline, NULL);
    if (device->unlock_queues)
        device->unlock_queues(device->lock_context);
    device_unlock_queues(device);
    return result;
}

static VkResult load_with_layout(gpu *device, VkPipelineLayout layout)
{
    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = sizeof tiny_code,
                                     .pCode = tiny_code};
    VkShaderModule module;
    VkResult result = device->vk.vkCreateShaderModule(device->native, &info, NULL, &module);
    if (result != VK_SUCCESS)
        return result;
    result = load_with_queues_locked(device, layout, module);
    device->vk.vkDestroyShaderModule(device->native, module, NULL);
    return result;
}

static VkResult load_tiny_pipeline(gpu *device)
{
    VkDescriptorSetLayoutCreateInfo set_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 1,
        .pBindings =
            &(VkDescriptorSetLayoutBinding){
                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            },
    };
    VkDescriptorSetLayout set_layout;
    VkResult result =
        device->vk.vkCreateDescriptorSetLayout(device->native, &set_info, NULL, &set_layout);
    if (result != VK_SUCCESS)
        return result;
    VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &set_layout};
    VkPipelineLayout layout;
    result = device->vk.vkCreatePipelineLayout(device->native, &info, NULL, &layout);
    if (result == VK_SUCCESS) {
        result = load_with_layout(device, layout);
        device->vk.vkDestroyPipelineLayout(device->native, layout, NULL);
    }
    device->vk.vkDestroyDescriptorSetLayout(device->native, set_layout, NULL);
    return result;
}

/* The mark is what the sum of creations begun and queue calls will be at the end, if this creation
 * overlaps nothing: all earlier ones have ended, no other begins, and no queue is used. */
uint64_t stale_code_begin(gpu *device)
{
    if (!is_affected(device))
        return 0;
    uint64_t ended = atomic_load(&device->creations_ended);
    atomic_fetch_add(&device->creations_begun, 1);
    return ended + 1 + count_queue_calls(device);
}

/* Overlapping another creation counts as well, because a driver may share code between identical
 * pipelines, and the other one may have overlapped a submission. The submissions that an
 * application makes under a lock of its own are not counted, so one must be assumed. */
millrace_status stale_code_end(gpu *device, uint64_t mark, millrace_status created)
{
    if (!is_affected(device))
        return created;
    millrace_status status = created;
    if (status == MILLRACE_OK &&
        (device->lock_queues ||
         atomic_load(&device->creations_begun) + count_queue_calls(device) != mark))
        status =
            vulkan_check(load_tiny_pipeline(device), "bring the queues up to date with new code");
    atomic_fetch_add(&device->creations_ended, 1);
    return status;
}
