/* Keeps apart the Vulkan calls that corrupt an old validation layer when they overlap.
 *
 * Vulkan lets all of them overlap. But an old layer does these two things without a lock:
 *
 * - A message reads the table of objects' names, which naming an object changes. Even a correct
 *   program causes a message, about the general layout, with each copy to or from an image.
 * - Reading a timeline's value inserts into that timeline's list of waits. */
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
