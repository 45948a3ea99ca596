/* What the back end's files share of a command buffer. */
#ifndef RUNTIME_VULKAN_COMMANDS_H
#define RUNTIME_VULKAN_COMMANDS_H

#include "runtime/vulkan/pools.h"

enum {
    /* Adding the transfer stage to a barrier costs nothing; the indirect stage doubles its cost. */
    WORK_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT
};

typedef enum fence_state {
    FENCE_CLEAR,
    FENCE_SUBMITTED,
    FENCE_SIGNALLED
} fence_state;

struct gpu_commands {
    gpu *device;
    VkCommandBuffer native;
    const gpu_pipeline *bound;
    VkResult failure; /* the first since the begin, after which nothing is recorded */
    fence_state fence_state;
    VkFence fence; /* a bundle has none */
    VkCommandPool pool;
    pool_list descriptor_pools;
    VkQueryPool stamps; /* made on first use */
    uint32_t stamp_count;
};

#endif
