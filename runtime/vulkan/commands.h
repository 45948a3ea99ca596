/* Defines a command buffer's state, for the back end's files that record into it. */
#ifndef RUNTIME_VULKAN_COMMANDS_H
#define RUNTIME_VULKAN_COMMANDS_H

#include "runtime/vulkan/descriptor_pools.h"

enum {
    /* Adding the transfer stage to a barrier costs nothing; the indirect stage doubles its cost. */
    WORK_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    WORK_WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
    WORK_READS =
        VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT
};

typedef enum fence_state {
    FENCE_CLEAR,
    FENCE_SUBMITTED,
    FENCE_SIGNALLED
} fence_state;

/* It has no lock: only one thread uses it at a time. */
struct gpu_commands {
    gpu *device;
    VkCommandBuffer native;
    const gpu_pipeline *bound; /* the pipeline that is bound now; NULL if none is */
    VkResult failure;          /* the recording's first failure, after which nothing is recorded */
    bool has_read_condition;   /* since its last barrier */
    bool has_acquired;         /* it takes objects from another API or from the application */
    bool callback_failed;      /* `failure` is what the application's callback returned */
    fence_state fence_state;
    VkFence fence;  /* a secondary command buffer has none */
    gpu_point done; /* These two are for layer_fences.c, under its lock. */
    _Atomic(gpu_commands *) next_unseen;
    VkCommandPool pool;
    pool_list descriptor_pools;
    VkQueryPool timestamps; /* made on first use */
    uint32_t timestamp_count;
    size_t command_count; /* of a secondary command buffer, as gpu_secondary_create was told */
};

/* Returns the stages that a barrier must wait for, to follow all the work so far. Vulkan gives the
 * stage that reads conditions no place among the others, so waiting for those does not cover it. */
static inline VkPipelineStageFlags commands_earlier_stages(const gpu_commands *commands)
{
    return WORK_STAGES |
           (commands->has_read_condition ? VK_PIPELINE_STAGE_CONDITIONAL_RENDERING_BIT_EXT : 0);
}

/* These enclose a launch in its kernel's label, which is NULL unless a tool is listening. */
static inline void commands_begin_label(gpu_commands *commands, const char *label)
{
    if (label)
        commands->device->physical->instance->vk.vkCmdBeginDebugUtilsLabelEXT(
            commands->native,
            &(VkDebugUtilsLabelEXT){.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
                                    .pLabelName = label});
}

static inline void commands_end_label(gpu_commands *commands, const char *label)
{
    if (label)
        commands->device->physical->instance->vk.vkCmdEndDebugUtilsLabelEXT(commands->native);
}

#endif
