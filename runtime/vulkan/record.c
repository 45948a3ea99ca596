/* Records dispatches, copies, fills and barriers into a command buffer. A failure is kept for the
 * submission to report, so no caller has half a command to undo. */
#include "runtime/vulkan/commands.h"

#include <string.h>

static bool bind_pooled_set(gpu_commands *commands, const gpu_pipeline *pipeline,
                            const gpu_descriptor *descriptors)
{
    gpu *device = commands->device;
    VkDescriptorSet set;
    commands->failure =
        descriptor_pools_take_set(device, &commands->descriptor_pools, pipeline, &set);
    if (commands->failure != VK_SUCCESS)
        return false;
    device->vk.vkUpdateDescriptorSetWithTemplate(device->native, set, pipeline->update,
                                                 descriptors);
    device->vk.vkCmdBindDescriptorSets(commands->native, VK_PIPELINE_BIND_POINT_COMPUTE,
                                       pipeline->layout, 0, 1, &set, 0, NULL);
    return true;
}

/* vkCmdPushConstants takes whole words, but the caller's bytes may end inside one. */
static void push_constants(gpu_commands *commands, const gpu_pipeline *pipeline, const void *push)
{
    PFN_vkCmdPushConstants record = commands->device->vk.vkCmdPushConstants;
    uint32_t rest = pipeline->push_size % 4, whole = pipeline->push_size - rest;
    if (whole)
        record(commands->native, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, whole, push);
    if (rest) {
        uint32_t last = 0;
        memcpy(&last, (const char *)push + whole, rest);
        record(commands->native, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, whole, 4, &last);
    }
}

/* Records all that precedes a dispatch, and opens its debug label. Returns false if the recording
 * has failed. */
static bool bind_launch(gpu_commands *commands, const gpu_pipeline *pipeline,
                        const gpu_descriptor *descriptors, const void *push)
{
    const device_functions *vk = &commands->device->vk;
    if (commands->failure != VK_SUCCESS)
        return false;
    if (commands->bound != pipeline) {
        vk->vkCmdBindPipeline(commands->native, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->native);
        commands->bound = pipeline;
    }
    if (pipeline->update) {
        if (pipeline->pushes_descriptors)
            vk->vkCmdPushDescriptorSetWithTemplateKHR(commands->native, pipeline->update,
                                                      pipeline->layout, 0, descriptors);
        else if (!bind_pooled_set(commands, pipeline, descriptors))
            return false;
    }
    push_constants(commands, pipeline, push);
    commands_begin_label(commands, pipeline->label);
    return true;
}

void gpu_dispatch(gpu_commands *commands, const gpu_pipeline *pipeline,
                  const gpu_descriptor *descriptors, const void *push, millrace_grid groups)
{
    if (!bind_launch(commands, pipeline, descriptors, push))
        return;
    commands->device->vk.vkCmdDispatch(commands->native, groups.x, groups.y, groups.z);
    commands_end_label(commands, pipeline->label);
}

void gpu_dispatch_indirect(gpu_commands *commands, const gpu_pipeline *pipeline,
                           const gpu_descriptor *descriptors, const void *push, gpu_descriptor grid)
{
    if (!bind_launch(commands, pipeline, descriptors, push))
        return;
    commands->device->vk.vkCmdDispatchIndirect(commands->native, FROM_NATIVE(VkBuffer, grid.buffer),
                                               grid.offset);
    commands_end_label(commands, pipeline->label);
}

void gpu_condition_begin(gpu_commands *commands, gpu_descriptor word)
{
    if (commands->failure != VK_SUCCESS)
        return;
    commands->has_read_condition = true;
    VkConditionalRenderingBeginInfoEXT info = {
        .sType = VK_STRUCTURE_TYPE_CONDITIONAL_RENDERING_BEGIN_INFO_EXT,
        .buffer = FROM_NATIVE(VkBuffer, word.buffer),
        .offset = word.offset,
    };
    commands->device->vk.vkCmdBeginConditionalRenderingEXT(commands->native, &info);
}

void gpu_condition_end(gpu_commands *commands)
{
    if (commands->failure == VK_SUCCESS)
        commands->device->vk.vkCmdEndConditionalRenderingEXT(commands->native);
}

void gpu_execute_secondary(gpu_commands *commands, const gpu_commands *secondary)
{
    if (commands->failure != VK_SUCCESS)
        return;
    commands->device->vk.vkCmdExecuteCommands(commands->native, 1, &secondary->native);
    commands->bound = NULL; /* all state is undefined after a secondary command buffer */
    commands->has_read_condition |= secondary->has_read_condition;
}

void gpu_copy(gpu_commands *commands, gpu_descriptor to, gpu_descriptor from)
{
    if (commands->failure != VK_SUCCESS || from.size == 0)
        return;
    VkBufferCopy region = {.srcOffset = from.offset, .dstOffset = to.offset, .size = from.size};
    commands->device->vk.vkCmdCopyBuffer(commands->native, FROM_NATIVE(VkBuffer, from.buffer),
                                         FROM_NATIVE(VkBuffer, to.buffer), 1, &region);
}

void gpu_fill(gpu_commands *commands, gpu_descriptor to, uint32_t word)
{
    if (commands->failure != VK_SUCCESS || to.size == 0)
        return;
    commands->device->vk.vkCmdFillBuffer(commands->native, FROM_NATIVE(VkBuffer, to.buffer),
                                         to.offset, to.size, word);
}

void gpu_barrier(gpu_commands *commands, unsigned flags)
{
    if (commands->failure != VK_SUCCESS)
        return;
    VkPipelineStageFlags earlier = commands_earlier_stages(commands), later = WORK_STAGES;
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = WORK_WRITES,
        .dstAccessMask = WORK_READS | WORK_WRITES,
    };
    if (flags & GPU_BARRIER_HOST) {
        later |= VK_PIPELINE_STAGE_HOST_BIT;
        barrier.dstAccessMask |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
    }
    if (flags & GPU_BARRIER_INDIRECT) {
        later |= VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
        barrier.dstAccessMask |= VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
    }
    if (flags & GPU_BARRIER_CONDITION) {
        later |= VK_PIPELINE_STAGE_CONDITIONAL_RENDERING_BIT_EXT;
        barrier.dstAccessMask |= VK_ACCESS_CONDITIONAL_RENDERING_READ_BIT_EXT;
    }
    commands->has_read_condition = false;
    commands->device->vk.vkCmdPipelineBarrier(commands->native, earlier, later, 0, 1, &barrier, 0,
                                              NULL, 0, NULL);
}
