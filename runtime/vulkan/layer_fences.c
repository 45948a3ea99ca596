/* Keeps a device's list of the acquires whose fences the validation layer has yet to see. The layer
 * guard's lock guards it. */
#include "runtime/vulkan/layer_fences.h"

#include "runtime/vulkan/layer_guard.h"

void layer_fences_add(gpu_commands *commands, gpu_point done)
{
    gpu *device = commands->device;
    if (!commands->has_acquired || !device->physical->has_new_layer)
        return;
    monitor *guard = layer_guard_enter();
    commands->done = done;
    commands->next_unseen = atomic_exchange(&device->first_unseen, commands);
    monitor_leave(guard);
}

static void unlink_unseen(gpu_commands *commands)
{
    _Atomic(gpu_commands *) *link = &commands->device->first_unseen;
    while (*link && *link != commands)
        link = &(*link)->next_unseen;
    if (*link)
        *link = commands->next_unseen;
}

void layer_fences_remove(gpu_commands *commands)
{
    if (!commands->has_acquired || !commands->device->physical->has_new_layer)
        return;
    monitor *guard = layer_guard_enter();
    unlink_unseen(commands);
    monitor_leave(guard);
}

VkResult layer_fences_await(gpu *device, gpu_point reached)
{
    VkResult result = VK_SUCCESS;
    if (!atomic_load(&device->first_unseen))
        return result;
    monitor *guard = layer_guard_enter();
    for (gpu_commands *each = device->first_unseen; each && result == VK_SUCCESS;
         each = each->next_unseen) {
        if (each->done.timeline.native != reached.timeline.native ||
            each->done.value > reached.value)
            continue;
        /* The fence follows its timeline value at once. */
        result = device->vk.vkWaitForFences(device->native, 1, &each->fence, VK_TRUE, UINT64_MAX);
        if (result == VK_SUCCESS)
            unlink_unseen(each);
    }
    monitor_leave(guard);
    return result;
}
