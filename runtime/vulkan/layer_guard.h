/* Keeps apart the Vulkan calls that corrupt an old validation layer when they overlap.
 *
 * Vulkan lets all of them overlap. But a layer before version 1.3.275 does two things without the
 * lock that they need:
 *
 * - To word a message, it reads its table of object names, which vkSetDebugUtilsObjectNameEXT
 *   changes. Each copy to or from an image causes a message, because the layer advises against
 *   VK_IMAGE_LAYOUT_GENERAL.
 * - vkGetSemaphoreCounterValue adds to the layer's list of the waits for that semaphore. */
#ifndef RUNTIME_VULKAN_LAYER_GUARD_H
#define RUNTIME_VULKAN_LAYER_GUARD_H

#include "runtime/base/monitor.h"
#include "runtime/vulkan/device.h"

monitor *layer_guard_enter(void);

static inline void layer_guard_leave(monitor *const *entered)
{
    if (*entered)
        monitor_leave(*entered);
}

/* Guards the rest of the enclosing block, which must not wait for the device. */
#define LAYER_GUARD(device)                                                      \
    __attribute__((cleanup(layer_guard_leave), unused)) monitor *const entered = \
        (device)->physical->has_old_layer ? layer_guard_enter() : NULL

#endif
