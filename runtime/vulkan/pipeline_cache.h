/* The driver's machine code in the cache. */
#ifndef RUNTIME_VULKAN_PIPELINE_CACHE_H
#define RUNTIME_VULKAN_PIPELINE_CACHE_H

#include "runtime/vulkan/pipeline.h"

/* As vkCreateComputePipelines. `info` holds the module, the layout and the constants of `code`. */
VkResult pipeline_cache_compile(gpu *device, const shader *code,
                                const VkComputePipelineCreateInfo *info, VkPipeline *native);

#endif
