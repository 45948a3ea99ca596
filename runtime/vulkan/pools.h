/* A command buffer's descriptor pools, for the pipelines that cannot push their descriptors. */
#ifndef RUNTIME_VULKAN_POOLS_H
#define RUNTIME_VULKAN_POOLS_H

#include "runtime/vulkan/pipeline.h"

/* All zero is an empty list. */
typedef struct pool_list {
    struct pool *first;
    struct pool *current; /* those before it are used up; NULL: none is in use */
} pool_list;

/* Gives a set for `pipeline` that lasts until the reset, from a new pool if need be. */
VkResult pools_take_set(gpu *device, pool_list *pools, const gpu_pipeline *pipeline,
                        VkDescriptorSet *set);

/* Takes back every set, and keeps the pools. */
VkResult pools_reset(gpu *device, pool_list *pools);
void pools_destroy(gpu *device, pool_list *pools);

#endif
