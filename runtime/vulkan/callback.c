/* Lets the application record commands of its own into one of Millrace's command buffers. */
#include "runtime/vulkan/commands.h"

_Static_assert(GPU_MOST_CALLBACK_ARGUMENTS == MILLRACE_VULKAN_MAX_ARGS, "backend.h cannot name it");

/* Millrace's ordinary barriers cover only dispatches and transfers, and only declared memory gets
 * one at all. */
static void record_full_barrier(const gpu_commands *commands)
{
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
    };
    commands->device->vk.vkCmdPipelineBarrier(commands->native, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                              VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &barrier, 0,
                                              NULL, 0, NULL);
}

void gpu_record_callback(gpu_commands *commands, const gpu_callback *callback, const char *label,
                         const gpu_object *arguments, size_t count)
{
    if (commands->failure != VK_SUCCESS)
        return;
    millrace_vulkan_arg args[GPU_MOST_CALLBACK_ARGUMENTS];
    for (size_t i = 0; i < count; i++) {
        const gpu_descriptor *range = &arguments[i].range;
        args[i] = (millrace_vulkan_arg){FROM_NATIVE(VkBuffer, range->buffer), range->offset,
                                        range->size, FROM_NATIVE(VkImage, arguments[i].image)};
    }
    label = commands->device->physical->labels_commands ? label : NULL;
    if (!callback->may_overlap)
        record_full_barrier(commands);
    commands_begin_label(commands, label);
    commands->failure = ((millrace_vulkan_record_callback)callback->function)(
        commands->native, args, callback->context);
    commands->bound = NULL;
    commands->callback_failed = commands->failure != VK_SUCCESS;
    if (commands->callback_failed)
        return;
    commands_end_label(commands, label);
    if (!callback->may_overlap)
        record_full_barrier(commands);
}
