/* One launch of a job in plain Vulkan, for the peer and for the graphics side of a handover. */
#ifndef BENCH_LAUNCH_ON_VULKAN_H
#define BENCH_LAUNCH_ON_VULKAN_H

#include "bench/launch/job.h"
#include "bench/vulkan_peer.h"

typedef struct launch_target {
    vulkan_peer *peer;
    vulkan_kernel kernel;
    VkBuffer buffer;
    VkDeviceSize offset; /* of the first cell */
} launch_target;

static inline vulkan_kernel launch_create_kernel(vulkan_peer *peer)
{
    return vulkan_kernel_create(peer, launch_spirv, launch_spirv_size, 1, sizeof(launch_push));
}

static inline void launch_bind(const launch_target *target, VkCommandBuffer commands)
{
    target->peer->vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                     target->kernel.pipeline);
}

/* Records a launch, which must follow launch_bind. */
static inline void launch_record(const launch_target *target, const launch_job *job,
                                 VkCommandBuffer commands, uint32_t launch)
{
    const vulkan_functions *vk = &target->peer->vk;
    const vulkan_kernel *kernel = &target->kernel;
    launch_push push = launch_push_of(job, launch);
    VkDescriptorBufferInfo cell = {target->buffer, target->offset + launch_offset_of(job, launch),
                                   LAUNCH_CELL_SIZE};
    vk->CmdPushDescriptorSetWithTemplateKHR(commands, kernel->arguments, kernel->layout, 0, &cell);
    vk->CmdPushConstants(commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof push,
                         &push);
    vk->CmdDispatch(commands, 1, 1, 1);
}

#endif
