/* Shows a validation layer that the application's work before an acquire has ended.
 *
 * Once the host has seen a batch complete, all that the batch waited for is complete too, so later
 * work on any queue needs no semaphore. The layer's synchronization checks draw that conclusion
 * from a fence, but not from a timeline semaphore, and would report a race with the application's
 * queue. So under the layer, whoever sees an acquire's timeline value also waits for its fence. */
#ifndef RUNTIME_VULKAN_LAYER_FENCES_H
#define RUNTIME_VULKAN_LAYER_FENCES_H

#include "runtime/vulkan/commands.h"

/* Notes a command buffer that has just been submitted, if it needs this. */
void layer_fences_add(gpu_commands *commands, gpu_point done);

/* Forgets a command buffer, before its fence is reset or destroyed. */
void layer_fences_remove(gpu_commands *commands);

/* Waits for the fences of the noted submissions that a timeline's value covers. */
VkResult layer_fences_await(gpu *device, gpu_point reached);

#endif
