/* Lets a test act while the library is creating a pipeline or a CUDA module. */
#include "tests/support/spy_hook.h"

#define SPY_LAYER SPY_LAYER_RECORD

static void (*action)(void);

void spy_during_pipeline_creation(void (*act)(void))
{
    action = act;
}

HOOK(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache, uint32_t count,
     const VkComputePipelineCreateInfo *infos, spy_allocator allocator, VkPipeline *pipelines)
{
    if (action)
        action();
    return NEXT(vkCreateComputePipelines)(device, cache, count, infos, allocator, pipelines);
}

HOOK(VkResult, vkCreateCuModuleNVX, VkDevice device, const VkCuModuleCreateInfoNVX *info,
     spy_allocator allocator, VkCuModuleNVX *module)
{
    if (action)
        action();
    return NEXT(vkCreateCuModuleNVX)(device, info, allocator, module);
}
